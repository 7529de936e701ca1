"""What one core can do, and how much of it CKY uses.

A step is one add and one max on float32 operands from memory, in one lane.
"""

import time

import numpy as np

from grammarlab.kernels.cky import Chart
from grammarlab.kernels.jit import kernel
from grammarlab.kernels.simd import BLOCK, VECTORS, add, load, maximum, splat, store

_FLOATS, _ROUNDS = 4096, 100_000  # 16 kB stay in the first-level cache


@kernel
def _spin(floats: np.ndarray) -> None:
    half = _FLOATS // 2
    best = splat(np.float32(0))
    for _ in range(_ROUNDS):
        for at in range(0, half, BLOCK):
            best = maximum(add(load(floats, at), load(floats, half + at)), best)
    store(floats, 0, best, VECTORS)


def peak_rate() -> float:
    """Steps a CPU second with aligned loads, full vectors and nothing else to do."""
    floats = np.ones(_FLOATS + 16, np.float32)
    floats, times = floats[-floats.ctypes.data % 64 // 4 :], []
    for _ in range(20):
        began = time.process_time()
        _spin(floats)
        times.append(time.process_time() - began)
    return _ROUNDS * _FLOATS / 2 / min(times)


def steps(chart: Chart) -> int:
    """Those of binary rules, hooks and splits, without dead rows and the padding of live ones."""
    live, trimmed, words = chart.rows != 0, chart.trimmed, chart.rows.shape[1] - 1
    lefts, rights = live[trimmed.pair_left[1:]], live[trimmed.pair_right[1:]]
    rules, total = np.bincount(trimmed.parents.entry, minlength=len(lefts) + 1)[1:], 0
    for width in range(2, words + 1):
        total += live[trimmed.hooks.entry, width].sum() * (words - width + 1)
        splits = np.count_nonzero(lefts[:, 1:width] & rights[:, width - 1 : 0 : -1], axis=1)
        total += (splits.sum() + rules[splits > 0].sum()) * (words - width + 1)
    return int(total)

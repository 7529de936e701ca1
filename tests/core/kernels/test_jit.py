"""A kernel gives what its Python function gives, and holds no GIL."""

import pickle
import threading
from typing import NamedTuple

import numpy as np
import pytest

from grammarlab.kernels.jit import inlined, kernel


class Pair(NamedTuple):
    first: object
    second: object


@inlined
def share(pair):
    return pair.first / pair.second


@kernel
def shares(size, pair, times=1):
    return np.full(size, share(pair) * times)


@kernel
def doubled(pair):
    return shares(1, pair, 2)[0]


@kernel
def meet(flags):
    """Ends only if another thread runs meanwhile. Allocating makes it read the flag anew."""
    flags[0] = 1
    for _ in range(10**8):
        if np.sort(flags)[0]:
            break
    return flags[1] == 1


def test_kernels_call_each_other_and_divide_as_numpy_does():
    assert shares(2, Pair(1, 4)).tolist() == [0.25, 0.25]
    assert [doubled(Pair(1, 4)), doubled(pair=Pair(1.0, 0.0))] == [0.5, np.inf]


def test_a_kernel_travels_by_its_name():
    assert pickle.loads(pickle.dumps(shares)) is shares


def test_a_lack_of_memory_is_an_exception():
    with pytest.raises(MemoryError):
        shares(2**58, Pair(1, 4))


def test_other_threads_run_beside_a_kernel():
    flags, ended = np.zeros(2, np.int64), []
    thread = threading.Thread(target=lambda: ended.append(meet(flags)))
    thread.start()
    while not flags[0] and thread.is_alive():
        thread.join(0.01)
    flags[1] = 1
    thread.join()
    assert ended == [True]

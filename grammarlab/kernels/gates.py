"""Sum the log-factors that strong patterns give each span, in the columns of `engine.gating`.

    logs[column, width, start]   = sum over the column's terms of log * passing[group, width, start]
    losses[width, start, column] = min(logs, cap) - best[column]

A sum that is not above a column's `low`, or is above its `high`, becomes minus infinity. `best` is
the most that the column has under its cap.
"""

import numpy as np

from grammarlab.kernels.jit import kernel


@kernel
def weigh_spans(
    passing: np.ndarray, column: np.ndarray, group: np.ndarray, log: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`logs`, `losses` and `best`, given the terms, and for each column its low, high and cap."""
    _, widths, starts = passing.shape
    size, best = widths * starts, np.full(len(bounds), -np.inf, np.float32)
    logs, losses = np.zeros((len(bounds), size)), np.zeros((size, len(bounds)), np.float32)
    passes = passing.reshape((len(passing), size))
    spans = [np.uint32(w * starts + at) for w in range(1, widths) for at in range(widths - w)]
    for term in range(len(log)):
        sums, own, gain = logs[column[term]], passes[group[term]], log[term]
        for span in range(size):
            sums[span] += gain * own[span]
    for i in range(len(bounds)):
        (low, high, cap), sums, most = bounds[i], logs[i], -np.inf
        for span in range(size):
            sums[span] = sums[span] if (low < sums[span]) & (sums[span] <= high) else -np.inf
        for cell in spans:
            most = max(most, sums[cell])
        best[i] = min(most, cap)
        for cell in spans:
            losses[cell, i] = np.float32(min(sums[cell], cap)) - best[i] if most > -np.inf else 0
    return logs.reshape((-1, widths, starts)), losses.reshape((widths, starts, -1)), best

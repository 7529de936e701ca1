"""Bracket decoding: the tree of a forest with the greatest sum of (posterior - threshold).

A bracket's key packs its label, whether it is a tag, and its span. `labels[symbol]` is -1 for the
symbols that show in no tree. Posteriors are expected counts, so a label that a unary chain
repeats gains only what is left above 1.
"""

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.table import enter, new_table


@inlined
def bracket_key(label: int, tag: bool, start: int, end: int) -> int:
    return ((int64(label) << 1 | tag) << 12 | start) << 12 | end


@kernel
def bracket_keys(phrases: np.ndarray) -> np.ndarray:
    """From rows of label, start and end."""
    keys = np.empty(len(phrases), np.int64)
    for i in range(len(keys)):
        keys[i] = bracket_key(phrases[i, 0], False, phrases[i, 1], phrases[i, 2])
    return keys


@kernel
def edge_brackets(forest: Forest, labels: np.ndarray) -> np.ndarray:
    """The key of the bracket that each edge builds, or -1."""
    keys = np.full(len(forest.step), -1, np.int64)
    for node in range(len(forest.symbol)):
        label = labels[forest.symbol[node]]
        for edge in range(forest.first[node], forest.first[node + 1] if label >= 0 else 0):
            tag = forest.left[edge] < 0
            keys[edge] = bracket_key(label, tag, forest.start[node], forest.end[node])
    return keys


@kernel
def pool(keys: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """For each entry, the sum of `uses` over all entries with its key."""
    table = new_table(len(keys))
    leader, sums = np.arange(len(keys)), np.zeros(len(keys))
    for i in range(len(keys)):
        if keys[i] >= 0:
            leader[i] = leader[i - 1] if i and keys[i] == keys[i - 1] else enter(table, keys[i], i)
            sums[leader[i]] += uses[i]
    return sums[leader]


@kernel
def decode(
    forest: Forest, keys: np.ndarray, posteriors: np.ndarray, uses: np.ndarray, threshold: float
) -> tuple[float, np.ndarray]:
    """The best sum and the best edge at each node. Edges that no derivation uses are left out."""
    nodes = len(forest.symbol)
    best, choice = np.full(nodes, -np.inf), np.full(nodes, -1, np.int32)
    for node in range(nodes):
        for edge in range(forest.first[node], forest.first[node + 1]):
            if uses[edge] <= 0:
                continue
            one, two = forest.left[edge], forest.right[edge]
            gain, repeats = 1e-9 * uses[edge], 0  # among equal brackets, the likelier edge
            if one >= 0:
                gain += best[one] + (best[two] if two >= 0 else 0.0)
            while one >= 0 and two < 0 and choice[one] >= 0:
                repeats += keys[choice[one]] == keys[edge]
                one, two = forest.left[choice[one]], forest.right[choice[one]]
            if keys[edge] >= 0:
                gain += min(max(posteriors[edge] - repeats, 0.0), 1.0) - threshold
            if gain > best[node]:
                best[node], choice[node] = gain, edge
    return best[-1], choice


@kernel
def walk(forest: Forest, choice: np.ndarray) -> np.ndarray:
    """The chosen tree, children first, as rows of symbol, start, edge, and number of children."""
    rows = np.empty((len(choice), 4), np.int32)
    stack = np.empty(len(choice) + 1, np.int32)
    stack[0], top, row = len(choice) - 1, 1, len(choice)
    while top:
        top -= 1
        row -= 1
        node = stack[top]
        edge = choice[node]
        children = 0 if forest.left[edge] < 0 else 1 if forest.right[edge] < 0 else 2
        rows[row, 0], rows[row, 1] = forest.symbol[node], forest.start[node]
        rows[row, 2], rows[row, 3] = edge, children
        stack[top], stack[top + 1] = forest.left[edge], forest.right[edge]
        top += children
    return rows[row:]

"""Bracket decoding: the tree of a forest with the greatest sum of (posterior - threshold).

A bracket's key packs its label, whether it is a tag, and its span. `labels[symbol]` is -1 for the
symbols that show in no tree. Posteriors are expected counts, so a label that a unary chain
repeats gains only what is left above 1. That holds for the likely brackets, those above the
threshold. Any other is a loss each time.

What a node adds thus depends on the unary chain under it, and the best chain for a node alone may
be one that has claimed its parent's bracket, as the VP of (S (VP (S (VP ...)))) has. So a node
keeps the best chain for each claim, the multiset of likely phrases that it has gained by:

    sums[node, claim + its bracket] = max over unary edges of gain + sums[child, claim]
    sums[node, its bracket]         = max over the others of gain + best[left] + best[right]
"""

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.table import enter, new_table

_CHAINS = 64  # the most that a node keeps: all the sets of six likely brackets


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
    """The best sum and its tree's edge at each node. Edges that no derivation uses are left out."""
    room = 2 * (len(forest.symbol) + _CHAINS)
    while True:
        total, choice = _decode(forest, keys, posteriors, uses, threshold, room)
        if len(choice):
            return total, choice
        room *= 4


@kernel
def _decode(
    forest: Forest,
    keys: np.ndarray,
    posteriors: np.ndarray,
    uses: np.ndarray,
    threshold: float,
    room: int,
) -> tuple[float, np.ndarray]:
    """No choice if `room` chains are too few."""
    nodes = len(forest.symbol)
    # Chain 0 is the empty one, under an edge that is not unary. Node n has those from first[n] on.
    sums, claims = np.empty(room), np.empty(room, np.int64)
    top, below = np.empty(room, np.int32), np.empty(room, np.int32)
    first, best = np.ones(nodes + 1, np.int32), np.zeros(nodes, np.int32)
    sums[0], claims[0] = -np.inf, 0
    for node in range(nodes):
        low = high = first[node]
        if low + _CHAINS > room:
            return -np.inf, np.empty(0, np.int32)
        for edge in range(forest.first[node], forest.first[node + 1]):
            if uses[edge] <= 0:
                continue
            one, two, key = forest.left[edge], forest.right[edge], keys[edge]
            is_unary = one >= 0 and two < 0
            is_likely = one >= 0 and key >= 0 and posteriors[edge] > threshold
            for under in range(first[one] if is_unary else 0, first[one + 1] if is_unary else 1):
                gain = 1e-9 * uses[edge]  # among equal brackets, the likelier edge
                if one >= 0:
                    gain += sums[under] if is_unary else sums[best[one]] + sums[best[two]]
                repeats, link = 0, under
                while is_likely and link:
                    repeats += keys[top[link]] == key
                    link = below[link]
                share = min(max(posteriors[edge] - repeats, 0.0), 1.0)
                gain += share - threshold if key >= 0 else 0.0
                claim = claims[under] + (_hashed(key) if is_likely and share else 0)
                chain = _place(sums, claims, low, high, claim)
                if chain == high or gain > sums[chain]:
                    sums[chain], claims[chain], top[chain], below[chain] = gain, claim, edge, under
                    high += chain == high
        first[node + 1] = high
        for chain in range(low, high):
            if sums[chain] > sums[best[node]]:
                best[node] = chain
    return sums[best[-1]], _choices(forest, best, top, below)


@inlined
def _hashed(key: int) -> int:
    """Sums of these tell sets of brackets apart, and cannot overflow along a chain."""
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    return int64((mixed ^ mixed >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(12))


@inlined
def _place(sums: np.ndarray, claims: np.ndarray, low: int, high: int, claim: int) -> int:
    """The chain that a new one competes with: that of the same claim, or if all places are taken,
    the worst. Otherwise `high`, which is free."""
    worst = low
    for chain in range(low, high):
        if claims[chain] == claim:
            return chain
        if sums[chain] < sums[worst]:
            worst = chain
    return high if high - low < _CHAINS else worst


@kernel
def _choices(forest: Forest, best: np.ndarray, top: np.ndarray, below: np.ndarray) -> np.ndarray:
    choice, taken = np.full(len(best), -1, np.int32), np.zeros(len(best), np.int32)
    taken[-1] = best[-1]
    for node in range(len(best) - 1, -1, -1):
        if taken[node]:
            choice[node] = edge = top[taken[node]]
            one, two = forest.left[edge], forest.right[edge]
            if one >= 0 and two >= 0:
                taken[one], taken[two] = best[one], best[two]
            elif one >= 0:
                taken[one] = below[taken[node]]
    return choice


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

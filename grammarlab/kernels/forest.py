"""Read a pruned forest off a chart.

An edge is kept if the best tree through it is within a beam of the best of all. Going down from
the root, a node's slack is what is left of the beam on the best way to it; an edge that loses
less than that against the node's best is kept, and hands the remainder to its children.

A node is a span, a symbol and the number of unary edges right above it, so that unary cycles
unroll and the forest has none. Nodes stand children first, the root last; node n has the edges
from `first[n]` on. A unary edge has `right` -1. A word's edge has `left` -1, and in `right` its
entry in the leaves. `gold[n]` is the edge that a given tree takes at n, or -1.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.binarize import Nodes
from grammarlab.kernels.cky import NEVER, Chart, Leaves
from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.table import enter, new_table
from grammarlab.kernels.trim import Rules

MAX_CHAIN = 255
_ROUNDING = 2e-6  # of the chart's float32 sums, relative
_START, _END, _SYMBOL, _DEPTH, _GOLD, _NEXT, _RANK = range(7)


class Forest(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    symbol: np.ndarray
    gold: np.ndarray
    first: np.ndarray
    step: np.ndarray
    left: np.ndarray
    right: np.ndarray


class Gold(NamedTuple):
    """Binarized trees, with each node's step and the number of words under it."""

    nodes: Nodes
    step: np.ndarray
    width: np.ndarray


@inlined
def _reach(
    table: np.ndarray,
    nodes: np.ndarray,
    queues: np.ndarray,
    start: int,
    end: int,
    symbol: int,
    depth: int,
) -> int:
    """Find or make a node. `queues[w]` holds the first and last of width w, `queues[0]` a count."""
    count = queues[0, 0]
    node = enter(table, (((int64(symbol) << 8 | depth) << 12 | start) << 12) | end, count)
    if node == count:
        nodes[node, _START], nodes[node, _END] = start, end
        nodes[node, _SYMBOL], nodes[node, _DEPTH] = symbol, depth
        nodes[node, _GOLD] = nodes[node, _NEXT] = -1
        if queues[end - start, 0] < 0:
            queues[end - start, 0] = node
        else:
            nodes[queues[end - start, 1], _NEXT] = node
        queues[end - start, 1] = node
        queues[0, 0] += 1
    return node


@kernel
def prune(
    rules: Rules,
    weights: np.ndarray,
    leaves: Leaves,
    chart: Chart,
    top: tuple[int, int, int],
    beam: float,
    gold: Gold,
    gold_root: int,
    room: int,
    first_only: bool,
) -> tuple[Forest, np.ndarray]:
    """The forest under `top` (start, end, symbol), with the tree at `gold_root` unless that is -1.

    With it comes the rule that built each edge, or -1 for a word. Both are empty if there would be
    more than `room` edges. `first_only` keeps one edge a node.
    """
    scores, rows, shortest, longest, joined, pair_rows, trimmed = chart
    most = room // 2 + 2  # nodes
    table = new_table(most)
    nodes, slacks = np.empty((most, 7), np.int32), np.zeros(most)
    queues = np.full((top[1] - top[0] + 1, 2), -1, np.int32)
    queues[0, 0] = 0
    _reach(table, nodes, queues, top[0], top[1], top[2], int64(0))
    slacks[0], nodes[0, _GOLD] = beam, gold_root
    # Filled from the back, so that children, which are reached later, come first.
    order, taken = np.empty(most, np.int32), np.empty(most, np.int32)
    first, built = np.empty(most + 1, np.int32), np.empty(room, np.int32)
    left, right = np.empty(room, np.int32), np.empty(room, np.int32)
    rank, edge = most, room
    first[rank] = edge
    for width in range(top[1] - top[0], 0, -1):
        node = queues[width, 0]
        while node >= 0:
            start, end = int64(nodes[node, _START]), int64(nodes[node, _END])
            symbol, depth, wanted = nodes[node, _SYMBOL], nodes[node, _DEPTH], nodes[node, _GOLD]
            inside = np.float64(scores[rows[symbol, width] + start])
            floor = np.float32(inside - slacks[node] - _ROUNDING * (1 + abs(inside)))
            wanted_step = gold.step[wanted] if wanted >= 0 else -1
            rank -= 1
            order[rank], nodes[node, _RANK], taken[rank] = node, rank, -1
            for leaf in range(leaves.first[start], leaves.first[end] if width == 1 else 0):
                if leaves.symbol[leaf] != symbol:
                    continue
                if leaves.weight[leaf] >= floor or leaves.step[leaf] == wanted_step:
                    if edge == 0:
                        return _nothing()
                    edge -= 1
                    built[edge], left[edge], right[edge] = -1, -1, leaf
                    if leaves.step[leaf] == wanted_step:
                        taken[rank] = edge
            for i in range(trimmed.first[symbol], trimmed.first[symbol + 1]):
                # The pair's row tells at once whether any split will do.
                best = joined[np.uint32(pair_rows[np.uint32(width), trimmed.pair[i]] + start)]
                if best + trimmed.weight[i] < floor and (
                    wanted < 0 or rules.step[trimmed.rule[i]] != wanted_step
                ):
                    continue
                rule = trimmed.rule[i]
                b, c = rules.left[rule], rules.right[rule]
                if c < 0:
                    low, high = width, width if depth < MAX_CHAIN else 0
                else:
                    low = max(shortest[b], width - longest[np.uint32(c)])
                    high = min(longest[b], width - shortest[np.uint32(c)])
                if low > high:
                    continue
                wanted_split = -1
                if rules.step[rule] == wanted_step:
                    wanted_split = gold.width[gold.nodes.left[wanted]]
                for k in range(low, high + 1):
                    score = scores[np.uint32(rows[b, np.uint32(k)] + start)]
                    if c >= 0:
                        row = rows[np.uint32(c), np.uint32(width - k)]
                        score += scores[np.uint32(row + start + k)]
                    score += weights[rule]
                    if (score < floor and k != wanted_split) or score == NEVER:
                        continue
                    if first_only and edge < first[rank + 1] and k != wanted_split:
                        continue
                    if edge == 0 or queues[0, 0] + 2 >= most:
                        return _nothing()
                    edge -= 1
                    slack = max(slacks[node] + score - inside, 0.0)
                    below = depth + 1 if c < 0 else 0
                    one = _reach(table, nodes, queues, start, start + k, int64(b), below)
                    slacks[one] = max(slacks[one], slack)
                    two = -1
                    if c >= 0:
                        two = _reach(table, nodes, queues, start + k, end, int64(c), int64(0))
                        slacks[two] = max(slacks[two], slack)
                    built[edge], left[edge], right[edge] = rule, one, two
                    if k == wanted_split:
                        taken[rank] = edge
                        nodes[one, _GOLD] = gold.nodes.left[wanted]
                        if two >= 0:
                            nodes[two, _GOLD] = gold.nodes.right[wanted]
            first[rank] = edge
            node = nodes[node, _NEXT]
    step = np.empty(room - edge, np.int32)
    for e in range(edge, room):
        step[e - edge] = rules.step[built[e]] if left[e] >= 0 else leaves.step[right[e]]
        if left[e] >= 0:
            left[e] = nodes[left[e], _RANK] - rank
            if right[e] >= 0:
                right[e] = nodes[right[e], _RANK] - rank
    count = most - rank
    forest = Forest(
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.zeros(count + 1, np.int32),
        step,
        left[edge:].copy(),
        right[edge:].copy(),
    )
    for n in range(count):
        node = order[rank + n]
        forest.start[n], forest.end[n] = nodes[node, _START], nodes[node, _END]
        forest.symbol[n] = rules.symbol[nodes[node, _SYMBOL]]
        forest.gold[n] = max(taken[rank + n] - edge, -1)
        forest.first[n + 1] = first[rank + n + 1] - edge
    return forest, built[edge:].copy()


@kernel
def _nothing() -> tuple[Forest, np.ndarray]:
    none = np.empty(0, np.int32)
    return Forest(none, none, none, none, none, none, none, none), none


@kernel
def count_words(nodes: Nodes) -> np.ndarray:
    width = np.ones(len(nodes.symbol), np.int32)
    for node in range(len(width)):
        if nodes.left[node] >= 0:
            width[node] = width[nodes.left[node]]
        if nodes.right[node] >= 0:
            width[node] += width[nodes.right[node]]
    return width

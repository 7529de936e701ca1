"""Find the steps and the recurring fragments of some trees."""

from __future__ import annotations

import numpy as np

from grammarlab.engine.binarization import Symbols, cut, step_keys, step_symbols
from grammarlab.engine.encoding import Encoding
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Child, Node, Rule
from grammarlab.kernels.binarize import Nodes


def mine(
    trees: Encoding, backbone: Backbone, size: int, licensed: np.ndarray | None = None
) -> tuple[list[Rule], np.ndarray]:
    """The rules and counts of all steps, and of all fragments up to `size` that occur twice.

    Fragments grow size by size: one that occurs twice is a step over smaller ones that do.
    Nodes that are not `licensed` (see `binarized`) count for nothing.
    """
    nodes, symbols = binarized(trees, backbone)
    keys = step_keys(nodes)
    inner = np.flatnonzero(keys >= 0 if licensed is None else (keys >= 0) & licensed)
    steps, step, counts = np.unique(keys[inner], return_inverse=True, return_counts=True)
    # Fragment 0 is an open node. `found[k]` lists, by node, the frequent fragments of size k.
    parts = [(np.arange(len(steps)), np.zeros(len(steps), int), np.zeros(len(steps), int))]
    tallies = [counts]
    everywhere = np.arange(len(keys) + 1)  # the extra node stands for a missing child
    inner, step = inner[counts[step] > 1], step[counts[step] > 1]
    found = [(everywhere, np.zeros_like(everywhere)), (inner, step + 1)]
    lefts, rights = nodes.left[inner], nodes.right[inner] % len(everywhere)
    total = len(steps) + 1
    for grown in range(2, size + 1):
        joined = [_join(found[k], lefts, found[grown - 1 - k], rights) for k in range(grown)]
        where, left, right = map(np.concatenate, zip(*joined, strict=True))
        shape = (len(steps), total, total)
        distinct, which, counts = np.unique(
            np.ravel_multi_index((step[where], left, right), shape),
            return_inverse=True,
            return_counts=True,
        )
        frequent = counts > 1
        kept = np.flatnonzero(frequent[which])
        kept = kept[np.argsort(where[kept], kind="stable")]
        found.append((inner[where[kept]], (np.cumsum(frequent) - 1 + total)[which[kept]]))
        new_step, new_left, new_right = np.unravel_index(distinct[frequent], shape)
        parts.append((new_step, new_left, new_right))
        tallies.append(counts[frequent])
        total += int(frequent.sum())
    rules = _as_rules(symbols, steps, *map(np.concatenate, zip(*parts, strict=True)))
    return rules, np.concatenate(tallies).astype(float)


def binarized(trees: Encoding, backbone: Backbone) -> tuple[Nodes, Symbols]:
    return cut(trees, backbone, np.arange(len(trees.head)), trees.heads, trees.head)


def _join(
    ones: tuple[np.ndarray, np.ndarray],
    lefts: np.ndarray,
    twos: tuple[np.ndarray, np.ndarray],
    rights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each i, every fragment of `ones` at `lefts[i]` with each of `twos` at `rights[i]`."""

    def runs(listed: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.bincount(listed, minlength=wanted.max(initial=0) + 1)
        return (np.cumsum(sizes) - sizes)[wanted], sizes[wanted]

    (first_one, width), (first_two, height) = runs(ones[0], lefts), runs(twos[0], rights)
    sizes = width * height
    where = np.repeat(np.arange(len(lefts)), sizes)
    row, column = np.divmod(np.arange(len(where)) - (np.cumsum(sizes) - sizes)[where], width[where])
    return where, ones[1][first_one[where] + column], twos[1][first_two[where] + row]


def _as_rules(
    symbols: Symbols, steps: np.ndarray, step: np.ndarray, left: np.ndarray, right: np.ndarray
) -> list[Rule]:
    parent, one, two = (column[step].tolist() for column in step_symbols(steps))
    opened = [(child,) for child in symbols.as_child]
    left_sides = {symbol: symbols.as_left_side(symbol) for symbol in set(parent)}
    rules = []
    # What each fragment comes to among the children of a larger one.
    within: list[tuple[Child, ...]] = [()]
    for top, b, c, below_b, below_c in zip(
        parent, one, two, left.tolist(), right.tolist(), strict=True
    ):
        children = within[below_b] or opened[b]
        if c:
            children += within[below_c] or opened[c]
        label, _, ancestors, siblings, _ = left_sides[top]
        rules.append(Rule(label, children, ancestors, siblings))
        within.append(children if siblings else (Node(label, children),))
    return rules

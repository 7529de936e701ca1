"""Follow given trees through a compiled voice, without compiling it again.

The trees are cut into steps by the kernel that cut the rules. That numbers their symbols afresh,
so each is then looked up among the voice's own by its definition.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarlab.engine.binarization import Symbols, cut, step_keys
from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import Encoding
from grammarlab.grammar.rules import ANY_START, Child
from grammarlab.kernels.binarize import PAIR, Nodes
from grammarlab.kernels.forest import Forest, count_words
from grammarlab.kernels.fragments import match
from grammarlab.tree import ROOT, Tree, escape_brackets


def rooted(tree: Tree, start: str) -> Tree:
    """The tree under a grammar's start symbol, which takes the place of a treebank's TOP."""
    if tree.label == start:
        return tree
    children = tree.children if tree.label == ROOT else (tree,)
    only = children[0]
    if len(children) == 1 and isinstance(only, Tree) and start in (only.label, ANY_START):
        return only
    return Tree(ROOT if start == ANY_START else start, children)


def other_spellings(word: str) -> tuple[str, str]:
    """Treebanks write -LRB- where a hand-written grammar has '('. Either fits the other."""
    return escape_brackets(word), word.replace("-LRB-", "(").replace("-RRB-", ")")


def children_first(tree: Tree) -> list[Tree]:
    """The nodes of a tree in the order in which a `Trace` has them."""
    nodes, stack = [], [tree]
    while stack:
        nodes.append(stack.pop())
        stack += [child for child in nodes[-1].children if isinstance(child, Tree)]
    return nodes[::-1]


class Trace(NamedTuple):
    """Trees as one forest with one edge a node. A word's edge has its position in `right`.

    Where the voice lacks a step, `lacking` is set and the step is UNLISTED. `owner` numbers the
    tree node that each step belongs to, children first and running on from tree to tree.
    """

    forest: Forest
    lacking: np.ndarray
    owner: np.ndarray


class Tracer:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @cached_property
    def _symbol_of_key(self) -> dict[int, int]:
        names = len(self.engine.encoding.names)
        return {key: s for s, key in enumerate(self.engine.symbols.keys[names:].tolist(), names)}

    @cached_property
    def _step_of_key(self) -> dict[int, int]:
        engine = self.engine
        keys = engine.parent << 42 | engine.left << 21 | engine.right  # as in `step_keys`
        return {key: step for step, key in enumerate(keys.tolist()) if key}

    def trace(self, trees: Encoding) -> Trace:
        engine = self.engine
        trees = trees.with_classes(engine.classes)
        names = [self._name(name) for name in trees.names]
        # Which labels remember their ancestors is for the grammar to say, not for the trees.
        trees.annotated = engine.encoding.annotated[names]
        every = np.arange(len(trees.head))
        nodes, symbols = cut(trees, engine.backbone, every, trees.heads, trees.head)
        symbol = self._translate(symbols, names)[nodes.symbol]
        keys = step_keys(nodes._replace(symbol=symbol)).tolist()
        step = np.array([self._step_of_key.get(key, -1) for key in keys])

        is_leaf = nodes.left < 0
        is_tag = ~is_leaf & (nodes.right < 0) & is_leaf[nodes.left]
        # A binary step with an unknown right child has the key of a unary one.
        lacking = ~is_leaf & ((step < 0) | ((nodes.right >= 0) & (symbol[nodes.right] == 0)))
        step[lacking | is_leaf] = UNLISTED
        start, end = _spans(nodes)
        kept = np.ones(len(symbol), bool)
        kept[nodes.left[is_tag]] = False
        number = np.append(np.cumsum(kept) - 1, -1)
        left = np.where(is_tag, -1, number[nodes.left])
        right = np.where(is_tag | is_leaf, start, number[nodes.right])
        edges = np.arange(kept.sum() + 1)
        columns = [start[kept], end[kept], symbol[kept], edges[:-1], edges]
        columns += [step[kept], left[kept], right[kept]]
        whole = ~is_leaf & (symbols.shown[nodes.symbol] >= 0)
        return Trace(
            Forest(*(column.astype(np.int32) for column in columns)),
            lacking[kept],
            (np.cumsum(whole) - whole)[kept],
        )

    def uncovered(self, trace: Trace) -> np.ndarray:
        """Which steps lie in no rule that fits there. A step may exist only inside fragments."""
        found = match(self.engine.fragments, trace.forest)
        used = self.engine.weights[found.fragment] > 0
        while True:
            links = used[found.item]
            parts = np.append(found.left[links], found.right[links])
            parts = parts[(found.fragment[parts] > 0) & ~used[parts]]
            if not len(parts):
                break
            used[parts] = True
        covered = np.logical_or.reduceat(used, found.first_item[:-1].astype(np.int64))
        return trace.lacking | ~covered

    def _name(self, name: Child) -> int:
        number = self.engine.encoding.number
        if name in number or not isinstance(name, str):
            return number.get(name, 0)
        return max(number.get(other, 0) for other in other_spellings(name))

    def _translate(self, symbols: Symbols, names: Sequence[int]) -> np.ndarray:
        """The voice's number for each of the trees' symbols, or 0."""
        own = list(names)
        for key in symbols.keys[len(names) :].tolist():
            base, item, kind = own[key >> 32], own[(key & 0xFFFFFFFF) >> 2], key & 3
            known = base and (item or kind != PAIR)
            own.append(self._symbol_of_key.get(base << 32 | item << 2 | kind, 0) if known else 0)
        return np.array(own, np.int32)


def _spans(nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
    """Where each node starts and ends, with the words numbered on from tree to tree."""
    first = np.where(nodes.left < 0, np.arange(len(nodes.left)), nodes.left)
    while (first != first[first]).any():
        first = first[first]
    start = (np.cumsum(nodes.left < 0) - 1)[first]
    return start, start + count_words(nodes)

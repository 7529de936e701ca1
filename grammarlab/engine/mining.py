"""Read rules off trees: whole, or cut into the steps of a backbone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from grammarlab.engine.binarization import cut, step_keys, step_symbols
from grammarlab.engine.encoding import Encoding
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Rule
from grammarlab.tree import Tree


def read_off(trees: Sequence[Tree], backbone: Backbone, recombines: bool) -> Counter[Rule]:
    """The lines of a treebank's grammar. One that `recombines` its rules lists them whole."""
    if recombines or backbone.horizontal is None:
        return whole_rules(trees, backbone.vertical)
    return steps_in(Encoding(trees, trees[0].label), backbone)


def whole_rules(trees: Sequence[Tree], vertical: int = 1) -> Counter[Rule]:
    """A phrase's rule names `vertical` - 1 of its ancestors."""
    if vertical == 1:
        return Counter(Rule.at(node) for tree in trees for node in tree.subtrees())
    tags = {node.label for tree in trees for node in tree.subtrees() if node.is_tag}
    counts: Counter[Rule] = Counter()
    stack: list[tuple[Tree, tuple[str, ...]]] = [(tree, ()) for tree in trees]
    while stack:
        node, above = stack.pop()
        path = (node.label, *(() if node.label in tags else above))
        counts[Rule(node.label, Rule.at(node).children, path[1:])] += 1
        stack += [(c, path[: vertical - 1]) for c in node.children if isinstance(c, Tree)]
    return counts


def steps_in(trees: Encoding, backbone: Backbone) -> Counter[Rule]:
    nodes, symbols = cut(trees, backbone, np.arange(len(trees.head)), trees.heads, trees.head)
    keys = step_keys(nodes)
    steps, times = np.unique(keys[keys >= 0], return_counts=True)
    counts: Counter[Rule] = Counter()
    for parent, left, right, seen in np.column_stack((*step_symbols(steps), times)).tolist():
        children = tuple(symbols.as_child[child] for child in (left, right) if child)
        counts[symbols.as_left_side(parent)._replace(children=children)] = seen
    return counts

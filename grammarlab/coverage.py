"""Which rules a grammar would need in order to derive some trees."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grammarlab.engine.binarization import Spelling
from grammarlab.engine.compiled import Engine, spell
from grammarlab.engine.forbidding import Automaton
from grammarlab.engine.tracing import Tracer, banned_nodes, children_first, rooted
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import flat_rule, whole_rule
from grammarlab.tree import Tree

_BATCH = 200


def missing_rules(grammar: Grammar, trees: Sequence[Tree]) -> list[list[str]]:
    """For each tree its flat rules, lexical ones too, that are forbidden or that no voice builds.

    Each rule is listed once for a tree, children before parents.
    """
    return [list(dict.fromkeys(map(flat_rule, nodes))) for nodes in missing_nodes(grammar, trees)]


def needs_unseen_rule(grammar: Grammar, trees: Sequence[Tree]) -> list[bool]:
    """Which trees need a phrase rule that the grammar lacks. Unknown words do not count."""
    return [any(not node.is_tag for node in nodes) for nodes in missing_nodes(grammar, trees)]


def missing_nodes(
    grammar: Grammar, trees: Sequence[Tree], tracers: Sequence[Tracer] = ()
) -> list[list[Tree]]:
    """The nodes behind `missing_rules`. Pass the voices' `tracers` if they are compiled already."""
    if not tracers:
        spelling = spell(grammar)
        tracers = [Tracer(Engine(grammar, v, spelling)) for v in range(len(grammar.voices))]
    automaton = Automaton(grammar.forbidden)
    # A rule without ancestors holds under any, also under one that only a missing rule supplies.
    usable = (grammar.counts * grammar.factors > 0).any(axis=0)

    def listed(node: Tree) -> bool:
        position = grammar.index.get(flat_rule(node))
        return position is not None and usable[position]

    missing = []
    for first in range(0, len(trees), _BATCH):
        batch = [rooted(tree, grammar.start) for tree in trees[first : first + _BATCH]]
        nodes = [children_first(tree) for tree in batch]
        unbuilt = iter(_unbuilt(batch, sum(map(len, nodes)), tracers).tolist())
        for tree, own in zip(batch, nodes, strict=True):
            banned = dict(banned_nodes(automaton, tree)) if grammar.forbidden else {}
            missing.append(
                [n for i, n in enumerate(own) if (next(unbuilt) and not listed(n)) or i in banned]
            )
    return missing


def _unbuilt(trees: Sequence[Tree], nodes: int, tracers: Sequence[Tracer]) -> np.ndarray:
    """For each node of the trees, whether every voice lacks one of its steps."""
    spelling = Spelling([whole_rule(tree) for tree in trees], trees[0].label)
    unbuilt = np.ones(nodes, bool)
    for tracer in tracers:
        trace = tracer.trace(spelling)
        unbuilt &= np.bincount(trace.owner[tracer.uncovered(trace)], minlength=nodes) > 0
    return unbuilt

"""Which rules a grammar would need in order to derive some trees."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import Encoding, encode
from grammarlab.engine.tracing import Tracer, children_first, rooted
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.tree import Tree

_BATCH = 200


def missing_rules(grammar: Grammar, trees: Sequence[Tree]) -> list[list[str]]:
    """For each tree its flat rules, lexical ones too, that are banned or that no voice builds.

    Each rule is listed once for a tree, children before parents.
    """
    distinct = (dict.fromkeys(map(Rule.at, nodes)) for nodes in missing_nodes(grammar, trees))
    return [list(map(str, rules)) for rules in distinct]


def needs_unseen_rule(grammar: Grammar, trees: Sequence[Tree]) -> list[bool]:
    """Which trees need a phrase rule that the grammar lacks. Unknown words do not count."""
    return [any(not node.is_tag for node in nodes) for nodes in missing_nodes(grammar, trees)]


def missing_nodes(
    grammar: Grammar, trees: Sequence[Tree], tracers: Sequence[Tracer] = ()
) -> list[list[Tree]]:
    """The nodes behind `missing_rules`. Pass the voices' `tracers` if they are compiled already."""
    if not tracers:
        encoding = encode(grammar)
        tracers = [Tracer(Engine(grammar, v, encoding)) for v in range(len(grammar.voices))]
    bans = Matcher(grammar.bans)
    # A rule without ancestors holds under any, also under one that only a missing rule supplies.
    usable = (grammar.rules.counts * grammar.rules.factors > 0).any(axis=0)

    def listed(node: Tree) -> bool:
        position = grammar.rules.position(Rule.at(node))
        return position >= 0 and usable[position]

    missing = []
    for first in range(0, len(trees), _BATCH):
        batch = [rooted(tree, grammar.start) for tree in trees[first : first + _BATCH]]
        nodes = [children_first(tree) for tree in batch]
        unfolded = [*map(grammar.derivation, batch)]
        unbuilt = iter(_unbuilt(unfolded, sum(map(len, nodes)), tracers).tolist())
        for tree, own in zip(batch, nodes, strict=True):
            banned = {id(match.node) for match in bans.matches(tree)}
            missing.append([n for n in own if (next(unbuilt) and not listed(n)) or id(n) in banned])
    return missing


def _unbuilt(trees: Sequence[Tree], nodes: int, tracers: Sequence[Tracer]) -> np.ndarray:
    """For each node of the trees, whether every voice lacks one of its steps."""
    encoding = Encoding(trees, trees[0].label)
    unbuilt = np.ones(nodes, bool)
    for tracer in tracers:
        trace = tracer.trace(encoding)
        unbuilt &= np.bincount(trace.owner[tracer.uncovered(trace)], minlength=nodes)[:nodes] > 0
    return unbuilt

"""Every rule that any agent knows, compiled once for all of them.

An agent is then a count for each rule. What the grammar lacks has no count to raise, so a rule
that was deleted by hand cannot come back through a lesson.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.memory import remembered
from grammarlab.errors import LimitError
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.game import Memory, PackedForests, RuleArrays
from grammarlab.kernels.substructure import blank, set_spans
from grammarlab.parser.analyser import BEAM, EXACT_BEAM
from grammarlab.tree import Tree

# A cached forest has to hold the parses of agents who know little, so its beam is wide, and only
# the cap on its size narrows it.
_BEAM, _EDGES_A_WORD = 12.0, 50


class CommonGrammar:
    """Of the `trees`, the grammar has counted all but the `uncounted`."""

    def __init__(
        self,
        grammar: Grammar,
        trees: Sequence[Tree],
        uncounted: np.ndarray,
        stores_parse: bool = True,
    ) -> None:
        table, settings = grammar.rules, grammar.settings
        self.rules = len(table)
        plainly = grammar.with_settings(memory=None, frequency=None)
        self.engine = engine = Engine(plainly, 0, encode(grammar, trees))
        fragments = len(engine.fragments.step)
        self.owner = np.full(fragments, self.rules)
        self.owner[engine.entry_fragment] = engine.entry_rule

        self.fixed = table.is_pattern | table.pinned
        if grammar.forbidden:
            self.fixed |= ~np.fromiter(map(Matcher(grammar.forbidden).allows, table), bool)
        # A rule whose count was changed by hand gains in the same proportion, so the edit holds.
        counted = np.setdiff1d(np.arange(len(trees)), uncounted)
        self.seen = self.by_rule(engine.occurrences(counted))
        self.stated = np.nan_to_num(table.counts[0])
        self.gain = np.divide(self.stated, self.seen, out=np.ones(self.rules), where=self.seen > 0)
        self.gain[self.fixed | (self.stated == 0)] = 0

        deep, discounted = np.zeros((2, self.rules + 1), bool)
        position = np.flatnonzero(~table.is_pattern)
        deep[position] = engine.encoding.is_deep[: len(position)]
        if settings.has_memory:
            discounted[position] = remembered(engine.encoding, len(position))
        plain = np.where(engine.symbols.label[engine.parent] > 0, 0, -1)
        flat = engine.entry_fragment[~deep[engine.entry_rule]]
        plain[engine.fragments.step[flat]] = flat
        plain[UNLISTED] = 0
        with np.errstate(divide="ignore"):
            log_factor = np.log(np.append(table.factors[0], 1.0))[self.owner]
        # With this beam, a hearer searches what `parse` would with its grammar.
        self.beam = EXACT_BEAM if engine.is_exact and not settings.has_memory else BEAM
        self.arrays = RuleArrays(
            engine.fragments,
            np.where((deep & discounted)[self.owner], 0, engine.fragment_symbol).astype(np.uint32),
            log_factor,
            np.append(self.gain, 0.0)[self.owner],
            discounted[self.owner],
            float(settings.memory or 0) if settings.has_memory else -1.0,
            float(settings.frequency or 0),
            plain.astype(np.int32),
            engine.symbols.shown,
            engine.symbols.is_intermediate,
            stores_parse,
        )

    def by_rule(self, by_fragment: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, by_fragment, self.rules + 1)[:-1]

    def counts_in(self, trees: np.ndarray) -> np.ndarray:
        """What an agent learns from holding these trees."""
        if not len(trees):
            return np.zeros(self.rules)
        return self.by_rule(self.engine.occurrences(trees)) * self.gain

    def weights(self, counts: np.ndarray) -> Memory:
        """For counts by rule."""
        counts = self.engine.by_fragment(counts)
        totals = np.bincount(self.arrays.side, counts, len(self.engine.symbols))
        logs = np.log(counts, out=np.full(len(counts), -np.inf), where=counts > 0)
        log_totals = np.log(np.where(totals > 0, totals, 1.0))
        return Memory(
            counts, logs + self.arrays.log_factor, np.zeros(len(counts)), totals, log_totals
        )

    def tree(self, number: int) -> Forest:
        tree = self.engine.tree_forest([number])
        tree = tree._replace(end=tree.end.copy())
        set_spans(tree)
        return tree

    def chart_weights(self, counts: np.ndarray) -> np.ndarray:
        """For counts by fragment."""
        weights = self.engine.normalize(counts * np.exp(self.arrays.log_factor), counts)
        return self.engine.chart_weights(counts, weights)

    def forest(self, weights: np.ndarray, sentence: int, beam: float, **options: Any) -> Forest:
        """Empty where there is no parse. The `options` are those of `ChartGrammar.forest`."""
        chart, leaves = self.engine.chart, self.engine.tree_leaves(sentence)
        try:
            filled = chart.fill(weights, leaves)
        except LimitError:
            return blank(0)
        return chart.forest(weights, leaves, filled, beam, **options) or blank(0)


def pack(forests: Sequence[Forest]) -> PackedForests:
    nodes = np.cumsum([0, *(len(forest.symbol) for forest in forests)])
    edges = np.cumsum([0, *(len(forest.step) for forest in forests)])
    return PackedForests(nodes, edges, Forest(*map(np.concatenate, zip(*forests, strict=True))))


def join(*parts: PackedForests) -> PackedForests:
    nodes = np.cumsum(np.concatenate([[0], *(np.diff(one.nodes) for one in parts)]))
    edges = np.cumsum(np.concatenate([[0], *(np.diff(one.edges) for one in parts)]))
    return pack([one.forests for one in parts])._replace(nodes=nodes, edges=edges)


def pack_trees(common: CommonGrammar, sentences: range) -> PackedForests:
    return pack([common.tree(i) for i in sentences])


def grow_forests(
    common: CommonGrammar, pooled: np.ndarray, spoken: int, sentences: range
) -> PackedForests:
    """Forests under the counts of all agents together.

    The first `spoken` sentences are for games. The rest validate, and get no help from trees.
    """
    weights, gold = common.chart_weights(common.engine.by_fragment(pooled)), common.engine.gold
    grow = partial(common.forest, weights, beam=_BEAM, gold=gold, edges_per_word=_EDGES_A_WORD)
    roots = gold.nodes.roots.tolist()
    return pack([grow(i, gold_root=roots[i] if i < spoken else -1) for i in sentences])

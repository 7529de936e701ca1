"""One voice at work: from a lattice of tags to an analysis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.conditions import FeatureIndex
from grammarlab.engine.tagging import Lattice
from grammarlab.kernels.cky import Leaves, best_chunks
from grammarlab.kernels.conditions import score_edges
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import match
from grammarlab.kernels.table import index_table

_CHUNK_COST = 3.0


class TaggedSentence(NamedTuple):
    """A sentence as all voices get it: its words, also as names, its tags, and `values`."""

    words: Sequence[str]
    names: np.ndarray
    is_given: bool
    lattice: Lattice
    values: np.ndarray


class VoiceParser:
    """`keys` and `logs` are the voice's patterns."""

    def __init__(
        self, engine: Engine, features: FeatureIndex, keys: np.ndarray, logs: np.ndarray
    ) -> None:
        self.engine = engine
        self.chart_weights = engine.chart_weights(engine.counts, engine.weights)
        self.on_nodes, self.on_edges = features.templates_for(engine, keys)
        self.table, self.logs = index_table(keys, len(keys)), logs
        self.is_exact = engine.is_exact and not len(self.on_nodes.rows) + len(self.on_edges.rows)
        # Words that rules hold though the lexicon does not: as bare children, or within fragments.
        self._unlisted: dict[int, list[tuple[int, int]]] = defaultdict(list)
        children = np.append(engine.left[~engine.is_lexical], engine.right)
        for word in np.unique(children[engine.encoding.is_word[engine.symbols.label[children]]]):
            self._unlisted[int(word)].append((int(word), UNLISTED))
        weightless = engine.weights[: len(engine.parent)] == 0
        for step in np.flatnonzero(engine.is_lexical & weightless).tolist():
            self._unlisted[int(engine.left[step])].append((int(engine.parent[step]), step))

    def knows(self, word: int) -> bool:
        return word in self._unlisted

    def leaves(self, tagged: TaggedSentence) -> tuple[Leaves, np.ndarray]:
        """The chart's leaves, and the log-factor of each one's edge.

        The lattice says what a tag over its word weighs. The edge's factor makes the lexical rule
        come to that, and scorer the fragments that hold the rule alike.
        """
        position, symbol, weight, _ = tagged.lattice
        step = self.engine.lexical_steps(symbol, tagged.names[position])
        step[self.engine.weights[step] == 0] = UNLISTED
        score = weight - np.log(self.engine.weights[step])
        if self._unlisted and (extra := self._unlisted_leaves(tagged)):
            columns = np.column_stack((position, symbol, step, weight, score))
            columns = np.vstack((columns, extra))
            columns = columns[np.argsort(columns[:, 0], kind="stable")].T
            (position, symbol, step), (weight, score) = columns[:3].astype(int), columns[3:]
        leaves, entries = self.engine.chart.leaves(
            len(tagged.words), position, symbol, step, weight
        )
        return leaves, score[entries]

    def _unlisted_leaves(self, tagged: TaggedSentence) -> list[tuple[int, int, int, float, float]]:
        lattice, extra = tagged.lattice, []
        for i, word in enumerate(tagged.names.tolist()):
            here = lattice.position == i
            for symbol, step in self._unlisted.get(word, ()):
                if symbol == word:
                    extra.append((i, symbol, step, 0.0, 0.0))
                elif not tagged.is_given or symbol in lattice.name[here]:
                    extra.append((i, symbol, step, max(lattice.score[here], default=0.0), 0.0))
        return extra

    def analyse(self, tagged: TaggedSentence, beam: float) -> Analysis | None:
        leaves, leaf_scores = self.leaves(tagged)
        grammar = self.engine.chart
        chart = grammar.fill(self.chart_weights, leaves)
        forest = grammar.forest(self.chart_weights, leaves, chart, beam)
        return self.weigh(forest, tagged.values, leaf_scores) if forest else None

    def weigh(self, forest: Forest, values: np.ndarray, leaf_scores: np.ndarray) -> Analysis | None:
        """None if the steps of the forest make up no derivation."""
        engine = self.engine
        scores = score_edges(
            forest, self.on_nodes, self.on_edges, values, self.table, self.logs, leaf_scores
        )
        analysis = Analysis(
            engine.symbols, forest, match(engine.fragments, forest), engine.weights, scores
        )
        return analysis if analysis.expectations.total > -np.inf else None

    def chunks(self, tagged: TaggedSentence, beam: float) -> list[tuple[int, int, Analysis | None]]:
        """The best cover of a sentence that has no parse, as start, end and analysis."""
        engine, grammar = self.engine, self.engine.chart
        leaves, leaf_scores = self.leaves(tagged)
        chart = grammar.fill(self.chart_weights, leaves)
        mass = np.bincount(engine.fragment_symbol, engine.counts, len(engine.symbols)) + 1e-9
        symbol = grammar.rules.symbol
        whole = (engine.symbols.shown[symbol] >= 0) & (np.arange(len(symbol)) != grammar.start)
        priors = np.where(whole, np.log(mass[symbol] / mass.sum()) - _CHUNK_COST, -np.inf)
        cover = []
        for start, end, top in best_chunks(chart, priors).tolist():
            span = start, end, top
            forest = (
                grammar.forest(self.chart_weights, leaves, chart, beam, top=span)
                if top >= 0
                else None
            )
            cover.append(
                (start, end, self.weigh(forest, tagged.values, leaf_scores) if forest else None)
            )
        return cover

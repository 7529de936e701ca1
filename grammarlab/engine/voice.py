"""One voice at work: from a lattice of tags to an analysis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.bracketing import with_brackets
from grammarlab.engine.chart_patterns import ChartPatterns, SentenceGrammar
from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import distinct
from grammarlab.engine.forest_patterns import ForestPatterns
from grammarlab.engine.hinting import PhrasePatterns
from grammarlab.engine.keyed_lines import KeyedLines
from grammarlab.engine.tagging import Lattice
from grammarlab.grammar.table import log_of
from grammarlab.kernels.cky import Chart, Leaves, best_chunks
from grammarlab.kernels.forest import Forest
from grammarlab.tree.constraints import NO_CONSTRAINTS, Constraints

_CHUNK_COST = 3.0


class TaggedSentence(NamedTuple):
    """A sentence as all voices get it: its words, also as names, its tags, and `values`."""

    words: Sequence[str]
    names: np.ndarray
    is_given: bool
    lattice: Lattice
    values: np.ndarray
    constraints: Constraints = NO_CONSTRAINTS


class VoiceParser:
    """`in_chart` are the voice's bans and strong patterns; `weak` are its other patterns."""

    def __init__(
        self, engine: Engine, in_chart: ChartPatterns, weak: ForestPatterns, weak_lines: KeyedLines
    ) -> None:
        self.engine, self.in_chart = engine, in_chart
        self.weak, self.weak_lines = weak, weak_lines
        self.chart_weights = engine.chart_weights(engine.counts, engine.weights)
        self._on_phrases = PhrasePatterns(engine, weak)
        self._step_logs = None if engine.has_fragments else log_of(engine.weights)
        self.is_exact = engine.is_exact and in_chart.is_exact and not len(weak.keys)
        self._is_chunk = engine.symbols.shown[engine.chart.rules.symbol] >= 0
        self._is_chunk[engine.chart.start] = False
        # Words that rules hold though the lexicon does not: as bare children, or within fragments.
        self._unlisted: dict[int, list[tuple[int, int]]] = defaultdict(list)
        children = np.append(engine.left[~engine.is_lexical], engine.right)
        for word in distinct(children[engine.encoding.is_word[engine.symbols.label[children]]]):
            self._unlisted[int(word)].append((int(word), UNLISTED))
        weightless = engine.weights[: len(engine.parent)] == 0
        for step in np.flatnonzero(engine.is_lexical & weightless).tolist():
            self._unlisted[int(engine.left[step])].append((int(engine.parent[step]), step))

    def knows(self, word: int) -> bool:
        return word in self._unlisted

    def leaves(self, tagged: TaggedSentence) -> tuple[Leaves, np.ndarray]:
        """The chart's leaves, and the log-factor of each one's edge.

        The lattice says what a tag over its word weighs. The edge's factor makes the lexical rule
        come to that, and scales the fragments that hold the rule alike.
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
        lattice, extra, fixed = tagged.lattice, [], dict(tagged.constraints.tags)
        for i, word in enumerate(tagged.names.tolist()):
            here = lattice.position == i
            for symbol, step in self._unlisted.get(word, ()):
                if symbol == word:
                    extra += [] if i in fixed else [(i, symbol, step, 0.0, 0.0)]
                elif not (tagged.is_given or i in fixed) or symbol in lattice.name[here]:
                    extra.append((i, symbol, step, max(lattice.score[here], default=0.0), 0.0))
        return extra

    def grammar_for(self, tagged: TaggedSentence, with_gates: bool = True) -> SentenceGrammar:
        chart = self.engine.chart
        grammar = SentenceGrammar(
            chart, self.chart_weights, *self.leaves(tagged), chart.start, self._is_chunk
        )
        if self.in_chart:
            grammar = self.in_chart.apply(grammar, tagged.words, tagged.lattice.tags, with_gates)
        if tagged.constraints.brackets:
            grammar = with_brackets(grammar, self.engine.symbols, tagged.constraints)
        return grammar

    def analyse(self, tagged: TaggedSentence, beam: float, **options: Any) -> Analysis | None:
        """`options` are those of `ChartGrammar.pruned`."""
        grammar = self.grammar_for(tagged)
        top = 0, len(tagged.words), grammar.root
        return self._under(grammar, self._fill(grammar, tagged), tagged, beam, top=top, **options)

    def _fill(self, grammar: SentenceGrammar, tagged: TaggedSentence) -> Chart:
        if grammar.gates:
            hints = grammar.gates.hints(self._on_phrases.hints(grammar.gates.hinted, tagged.values))
        else:
            hints = self._on_phrases.hints(grammar.chart.rules.symbol, tagged.values)
        return grammar.chart.fill(grammar.weights, grammar.leaves, grammar.guards, hints)

    def _under(
        self,
        grammar: SentenceGrammar,
        chart: Chart,
        tagged: TaggedSentence,
        beam: float,
        **options: Any,
    ) -> Analysis | None:
        found = grammar.chart.pruned(grammar.weights, grammar.leaves, chart, beam, **options)
        if found is None:
            return None
        forest, rule = found
        scores, is_word = np.empty(len(rule)), rule < 0
        scores[is_word] = grammar.leaf_scores[forest.right[is_word]]
        scores[~is_word] = grammar.chart.logs[rule[~is_word]]
        if grammar.gates:
            parents = np.append(grammar.chart.rules.parent, 0)[rule]
            forest, scores = grammar.gates.spliced(forest, scores, parents)
        return self.weigh(forest, scores, tagged, beam)

    def weigh(
        self, forest: Forest, scores: np.ndarray, tagged: TaggedSentence, beam: float = np.inf
    ) -> Analysis | None:
        """`scores` are the edges' log-factors so far. None if the steps make up no derivation."""
        forest, scores = self.weak.weigh(forest, scores, tagged.values, self._step_logs, beam)
        return Analysis.of(self.engine, forest, self.engine.weights, scores)

    def chunks(self, tagged: TaggedSentence, beam: float) -> list[tuple[int, int, Analysis | None]]:
        """The best cover of a sentence that has no parse, as start, end and analysis."""
        engine, grammar = self.engine, self.grammar_for(tagged)
        chart = self._fill(grammar, tagged)
        mass = np.bincount(engine.fragment_symbol, engine.counts, len(engine.symbols)) + 1e-9
        priors = np.log(mass[grammar.chart.rules.symbol] / mass.sum()) - _CHUNK_COST
        cover = best_chunks(chart, np.where(grammar.is_chunk, priors, -np.inf)).tolist()
        return [
            (i, j, self._under(grammar, chart, tagged, beam, top=(i, j, top)) if top >= 0 else None)
            for i, j, top in cover
        ]

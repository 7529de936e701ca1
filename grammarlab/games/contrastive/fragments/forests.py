"""The rules and forests that all agents of one voice share."""

from __future__ import annotations

import numpy as np

from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import encode
from grammarlab.errors import LimitError
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.fragments.backbones import Source
from grammarlab.games.edits import is_fresh
from grammarlab.games.occurrences import remaining
from grammarlab.grammar import Grammar
from grammarlab.kernels.conditions import Templates
from grammarlab.kernels.forest import Forest
from grammarlab.parser import BEAM
from grammarlab.society import Genes

# The kinds of pattern that lessons may bring in, for phrases and for steps.
_ON_PHRASES = (
    *("length", "before", "first", "last", "after"),
    *("before.tag first.tag", "last.tag after.tag", "before.tag after.tag", "first.tag last.tag"),
)
_ON_STEPS = (
    *("length", "first", "split", "second", "last"),
    *("before.tag", "after.tag", "split.tag second.tag"),
)
# Where tags carry morphology, each is rare, and their classes say what the tags cannot.
_MANY_TAGS = 100
_PHRASES_BY_CLASS = (
    *("before.class first.class", "last.class after.class", "before.class after.class"),
    *("first.class last.class", "first.class", "last.class", "before.class", "after.class"),
)
_STEPS_BY_CLASS = ("first.class", "last.class", "split.class second.class")
TEMPLATES = (*_ON_PHRASES, *_ON_STEPS, *_PHRASES_BY_CLASS, *_STEPS_BY_CLASS)

VALIDATION = -1  # as the number of a fold

# Narrow forests make quick games. But a step that is dearer than the beam would then show only
# where the speaker's tree has it, and its factor would soar: so some forests are wide.
_GAME_BEAMS = (9.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0)
_EDGES_A_WORD = 150
_FORGOTTEN = 0.2  # the count of a step that the hearer knows only from the present fold


def adopts_patterns(grammar: Grammar) -> bool:
    """A plain grammar stays plain, so that other tools can take it. An evolved one has its
    patterns: one that it lacks may have been deleted."""
    is_evolved = not is_fresh(grammar) and grammar.rules.is_pattern.any()
    return grammar.settings.model == "fragments" and not is_evolved


def _wanted_templates(corpus: Corpus) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not adopts_patterns(corpus.grammar):
        return (), ()
    if len({tag for sentence in corpus.sentences for tag in sentence.tags or ()}) < _MANY_TAGS:
        return _ON_PHRASES, _ON_STEPS
    return _ON_PHRASES + _PHRASES_BY_CLASS, _ON_STEPS + _STEPS_BY_CLASS


class Forests:
    """The arrays `pinned`, `still`, `droppable` and `size` go by the engine's fragments."""

    def __init__(self, corpus: Corpus, source: Source, genes: Genes) -> None:
        grammar = source.in_voice(genes)
        engine, table = Engine(grammar, 0, encode(grammar, corpus.trees)), grammar.rules
        self.grammar, self.engine, self.index = grammar, engine, corpus.index.copy()
        self.index.templates_for(engine, np.zeros(0, np.int64))  # numbers this backbone's subjects
        self._wanted = _wanted_templates(corpus)

        self._seen = np.zeros(len(engine.counts))
        self._seen_in = []
        for trees in (*corpus.folds, corpus.held_out):
            seen = engine.occurrences(trees)
            self._seen += seen
            self._seen_in.append((np.flatnonzero(seen), seen[seen > 0]))

        is_step = np.arange(len(engine.counts)) < len(engine.parent)
        self._is_word = is_step & engine.is_lexical[engine.fragments.step]
        self.pinned = self.fragments_of(table.pinned)
        # What is there only for having occurred twice vanishes if it would not have.
        self._optional = ~is_step & ~self.fragments_of(table.among(source.kept))
        self._optional &= grammar.settings.model == "fragments"
        self.droppable = self._optional & is_fresh(corpus.grammar) & (engine.counts > 0)
        # Lessons could only ever lower a mutant that no tree shows, and say nothing on words.
        self.still = self._is_word | (self.fragments_of(table.is_mutant) & (self._seen == 0))
        self.still[UNLISTED] = True
        self.size = np.zeros(len(engine.counts), int)
        for _ in range(corpus.grammar.settings.fragment_size or 0):
            self.size = 1 + self.size[engine.fragments.left] + self.size[engine.fragments.right]
            self.size[0] = 0

        self._forests: dict[int, Forest] = {}
        for fold, trees in enumerate(corpus.folds):
            self._grow(fold, trees)
        self._grow(VALIDATION, corpus.validation)

    def fragments_of(self, rules: np.ndarray) -> np.ndarray:
        """From a mask of rules to one of fragments."""
        return self.engine.by_fragment(rules.astype(float)) > 0

    def counts_in(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The hearer's counts during a fold, and the fragments that it knows from no other."""
        fragments, times = self._seen_in[fold]
        counts, forgotten = self.engine.counts.copy(), np.zeros(len(self._seen), bool)
        forgotten[fragments] = times == self._seen[fragments]
        left = remaining(counts[fragments], self._seen[fragments], times)
        floor = _FORGOTTEN * (self._is_word[fragments] | (fold != VALIDATION))
        least = np.minimum(counts[fragments], floor)
        optional = self._optional[fragments]
        counts[fragments] = np.where(optional, left * (left >= 2), np.maximum(left, least))
        return counts, forgotten

    def _grow(self, fold: int, trees: np.ndarray) -> None:
        engine, (counts, _) = self.engine, self.counts_in(fold)
        weights = engine.chart_weights(counts, engine.normalize(counts, counts))
        for tree in trees.tolist():
            leaves = engine.tree_leaves(tree)
            try:
                chart = engine.chart.fill(weights, leaves)
            except LimitError:
                continue
            told = fold != VALIDATION
            forest = engine.chart.forest(
                weights,
                leaves,
                chart,
                _GAME_BEAMS[tree % len(_GAME_BEAMS)] if told else BEAM,
                gold=engine.gold,
                gold_root=int(engine.gold.nodes.roots[tree]) if told else -1,
                edges_per_word=_EDGES_A_WORD,
            )
            if forest:  # Forests are most of the memory, and few need more than 16 bits.
                packed = (a.astype(np.int16) if a.max() < 1 << 15 else a for a in forest)
                self._forests[tree] = Forest(*packed)

    def get(self, tree: int) -> Forest | None:
        """None where the backbone has no parse."""
        packed = self._forests.get(tree)
        return Forest(*(array.astype(np.int32) for array in packed)) if packed else None

    def templates(self, keys: np.ndarray) -> tuple[Templates, Templates]:
        """For these patterns and new ones. Lessons put none on a pinned or deleted step."""
        on_nodes, on_edges = self.index.templates_for(self.engine, keys, self._wanted)
        steps = len(on_edges.subjects)
        barred = self.pinned[:steps] | (self.engine.counts[:steps] == 0)
        on_edges.subjects[barred & ~np.isin(on_edges.subjects, self.index.subject_of(keys))] = -1
        return on_nodes, on_edges

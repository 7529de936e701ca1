"""The rules and forests that all agents of one voice share."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.features import Wanted, kind_of
from grammarlab.games.contrastive.corpus import Corpus, read_corpus
from grammarlab.games.contrastive.forests import FORGOTTEN, VALIDATION, Packed, grow
from grammarlab.games.contrastive.fragments.backbones import Source
from grammarlab.games.edits import is_fresh
from grammarlab.games.occurrences import remaining
from grammarlab.grammar.rules import Gap, Rule
from grammarlab.kernels.sites import NODE, NODE_PART, ONE, TWO, TWO_PART, Lookup
from grammarlab.parser.analyser import BEAM
from grammarlab.society import Genes, Society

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
_PHRASES_BY_CLASS = (
    *("before.class first.class", "last.class after.class", "before.class after.class"),
    *("first.class last.class", "first.class", "last.class", "before.class", "after.class"),
)
_STEPS_BY_CLASS = ("first.class", "last.class", "split.class second.class")

# Narrow forests make quick games. But a step that is dearer than the beam would then show only
# where the speaker's tree has it, and its factor would soar: so some forests are wide.
_GAME_BEAMS = (9.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0)


def prepare(society: Society) -> tuple[Corpus, Source]:
    corpus = read_corpus(society, [_templates(by_class=True)])
    return corpus, Source.of(society, corpus.grammar)


def _templates(by_class: bool) -> Wanted:
    phrases, steps = (
        _ON_PHRASES + _PHRASES_BY_CLASS * by_class,
        _ON_STEPS + _STEPS_BY_CLASS * by_class,
    )
    unary = [name for name in steps if "split" not in name and "second" not in name]
    by_shape = {NODE: phrases, NODE_PART: phrases, ONE: unary, TWO: steps, TWO_PART: steps}
    return {kind_of(shape): names for shape, names in by_shape.items()}


class Forests:
    """The arrays `pinned`, `still`, `droppable` and `size` go by the engine's fragments."""

    def __init__(self, corpus: Corpus, source: Source, genes: Genes) -> None:
        grammar = source.in_voice(genes)
        engine, table = Engine(grammar, 0, encode(grammar, corpus.trees)), grammar.rules
        self.grammar, self.engine, self.index = grammar, engine, corpus.index.copy()
        self._wanted = _templates(corpus.has_many_tags) if corpus.adopts else {}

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

        self._subjects = self.index.number_subjects(self._adoptable(corpus))
        self.games = Packed()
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
        floor = FORGOTTEN * (self._is_word[fragments] | (fold != VALIDATION))
        least = np.minimum(counts[fragments], floor)
        optional = self._optional[fragments]
        counts[fragments] = np.where(optional, left * (left >= 2), np.maximum(left, least))
        return counts, forgotten

    def _grow(self, fold: int, trees: np.ndarray) -> None:
        engine, (counts, _) = self.engine, self.counts_in(fold)
        weights = engine.chart_weights(counts, engine.normalize(counts, counts))
        for tree in trees.tolist():
            beam = BEAM if fold == VALIDATION else _GAME_BEAMS[tree % len(_GAME_BEAMS)]
            if forest := grow(engine, weights, tree, beam, fold != VALIDATION):
                self.games.put(tree, forest)

    def _adoptable(self, corpus: Corpus) -> Iterator[Rule]:
        """Subjects forget ancestors and siblings. Lessons put none on a pinned or deleted step."""
        engine, symbols = self.engine, self.engine.symbols
        for parent, left, right, step in engine.phrasal_steps.tolist() if corpus.adopts else ():
            if label := engine.encoding.labels[symbols.label[parent]]:
                side = Rule(label, siblings=(Gap.REST,) if symbols.is_intermediate[parent] else ())
                if side.siblings or label not in corpus.tags:
                    yield side
                if engine.counts[step] > 0 and not self.pinned[step]:
                    children = (left, right) if right >= 0 else (left,)
                    yield side._replace(children=tuple(symbols.as_child[c] for c in children))

    def lookup(self, keys: np.ndarray) -> Lookup:
        """For these patterns and new ones."""
        subjects = self._subjects[self.index.kinds()[self._subjects] >= 0]
        templates = self.index.templates_for(keys, self._wanted, subjects)
        return self.index.lookup(self.engine.symbols, templates)

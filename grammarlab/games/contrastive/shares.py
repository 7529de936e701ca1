"""The games over phrases, as shares of the objective. Each has the forests of some trees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from grammarlab.engine.chart import forget_charts
from grammarlab.engine.layout import lookup_for, templates_for
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.growing import VALIDATION, Grower, Packed
from grammarlab.games.contrastive.objective import Objective, Patterns, table_of
from grammarlab.kernels.contexts import Contexts
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.objective import Game, doubtful
from grammarlab.kernels.sites import find_sites
from grammarlab.tree import Tree
from grammarlab.workers import Shared, Workers

# The hearer plays with a handicap: wrong brackets gain this many nats, and right ones lose them.
_HANDICAP = 1.2
# Wider than the parser's: a step beyond this beam is seen only where it is right, and so overrated.
_BEAM = 9.5
_DOUBT = 5e-4  # the least expected use of an edge that stays in a game
# The speaker of a lesson from text is a parser, and may be wrong.
_HEARSAY_WEIGHT = 0.5
_SHARE = 512  # trees


class Hearer:
    """The rules of one voice with some `known` patterns. `lookup` has all that may be proposed."""

    def __init__(self, corpus: Corpus, grower: Grower, known: Patterns) -> None:
        index, engine = corpus.index, grower.engine
        wanted = corpus.wanted(engine.backbone.direction)
        found = templates_for(index, known.keys, wanted, corpus.subjects)
        self.grower, self.lookup = grower, lookup_for(index, engine.symbols, found)
        self._own = self.lookup._replace(templates=templates_for(index, known.keys))
        self._known = table_of(known.keys), known.logs

    def doubts(self, forest: Forest, values: np.ndarray, fold: int) -> tuple[Contexts, np.ndarray]:
        labels, steps = self.grower.engine.symbols.shown, self.grower.step_logs[fold]
        return doubtful(forest, labels, self._own, values, steps, _HANDICAP, *self._known, _DOUBT)


class PhraseShare:
    def __init__(
        self, hearer: Hearer, fold: int, told: Iterable[tuple[Forest | None, np.ndarray]]
    ) -> None:
        self.weight = _HEARSAY_WEIGHT if fold == VALIDATION else 1.0
        self._naming, self.templates = hearer.lookup
        self._forests = Packed()
        self._rest: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        for whole, values in told:
            if whole:
                (forest, context, _), scores = hearer.doubts(whole, values, fold)
                self._forests.put(len(self._rest), forest)
                self._rest.append((context.astype(np.int16), scores, values))
        forget_charts()

    def games(self) -> Iterator[Game]:
        for number, (context, scores, values) in enumerate(self._rest):
            if forest := self._forests.get(number):
                contexts = Contexts(forest, context.astype(np.int32), forest.step)
                sites = find_sites(contexts, self._naming, self.templates)
                base, heard = scores.astype(float)
                yield Game(forest, sites, base, heard, values)


def share_of_trees(corpus: Corpus, hearer: Hearer, fold: int, trees: list[int]) -> PhraseShare:
    forests = (hearer.grower.told(fold, tree, corpus.trees[tree], _BEAM) for tree in trees)
    return PhraseShare(hearer, fold, zip(forests, (corpus.values[i] for i in trees), strict=True))


def share_of_lessons(corpus: Corpus, hearer: Hearer, lessons: list[Tree]) -> PhraseShare:
    def told() -> Iterator[tuple[Forest | None, np.ndarray]]:
        for tree in lessons:
            words, tags = tree.sentence()
            yield hearer.grower.lesson(tree), corpus.index.describe(words, tags or ())

    return PhraseShare(hearer, VALIDATION, told())


def phrase_shares(
    corpus: Corpus,
    shared: Shared[Corpus],
    grower: Shared[Grower],
    lessons: list[Tree],
    workers: Workers,
    known: Patterns,
    every: int = 1,
) -> Objective:
    """Those of one tree in `every` so many, and then those of the lessons from text."""
    hearer = workers.keep(Hearer, shared, grower, known)
    shares = [
        workers.keep(share_of_trees, shared, hearer, fold, some[::every].tolist())
        for fold, trees in enumerate(corpus.folds)
        for some in np.array_split(trees, -(-len(trees) // every // _SHARE))
    ]
    for start in range(0, len(lessons), every * _SHARE):
        some = lessons[start : start + every * _SHARE : every]
        shares.append(workers.keep(share_of_lessons, shared, hearer, some))
    return Objective(workers, shares)

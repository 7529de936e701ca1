"""The games over phrases, as shares of the objective. Each has the forests of some trees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from grammarlab.engine.chart import forget_charts
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.growing import VALIDATION, Grower, Packed
from grammarlab.games.contrastive.objective import Patterns, table_of
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.objective import Game, doubtful
from grammarlab.kernels.sites import Lookup, Templates
from grammarlab.tree import Tree

# The hearer plays with a handicap: wrong brackets gain this many nats, and right ones lose them.
_HANDICAP = 1.35
_DOUBT = 5e-4  # the least expected use of an edge that stays in a game
# The speaker of a lesson from text is a parser, and may be wrong.
_HEARSAY_HANDICAP, _HEARSAY_WEIGHT = 0.75, 0.5


class PhraseShare:
    def __init__(
        self,
        grower: Grower,
        lookup: Lookup,
        fold: int,
        told: Iterable[tuple[Forest | None, np.ndarray]],
    ) -> None:
        self._labels, self._steps = grower.engine.symbols.shown, grower.step_logs[fold]
        self._lookup, self._forests = lookup, Packed()
        self._values: list[np.ndarray] = []
        for forest, values in told:
            if forest:
                self._forests.put(len(self._values), forest)
                self._values.append(values)
        is_hearsay = fold == VALIDATION
        self._handicap = _HEARSAY_HANDICAP if is_hearsay else _HANDICAP
        self.weight = _HEARSAY_WEIGHT if is_hearsay else 1.0
        forget_charts()

    @property
    def templates(self) -> Templates:
        return self._lookup.templates

    def games(self, known: Patterns) -> Iterator[Game]:
        table = table_of(known.keys)
        for number, values in enumerate(self._values):
            if forest := self._forests.get(number):
                stage = self._labels, self._lookup, values, self._steps, self._handicap
                yield doubtful(forest, *stage, table, known.logs, _DOUBT)


def share_of_trees(
    corpus: Corpus, grower: Grower, lookup: Lookup, fold: int, trees: list[int]
) -> PhraseShare:
    told = ((grower.told(fold, tree, corpus.trees[tree]), corpus.values[tree]) for tree in trees)
    return PhraseShare(grower, lookup, fold, told)


def share_of_lessons(
    corpus: Corpus, grower: Grower, lookup: Lookup, lessons: list[Tree]
) -> PhraseShare:
    def told() -> Iterator[tuple[Forest | None, np.ndarray]]:
        for tree in lessons:
            words, tags = tree.sentence()
            yield grower.lesson(tree), corpus.index.describe(words, tags or ())

    return PhraseShare(grower, lookup, VALIDATION, told())

"""What one agent does in a generation: speak, hear, and parse the validation trees.

These are tasks for workers. `forests` is None where agents fill charts of their own.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, get_args

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import match
from grammarlab.kernels.game import GARBLED, LESSONS, Grove, attempt, best_parse, forest_at, play
from grammarlab.paper.arena import Arena, grove
from grammarlab.paper.population import Stock
from grammarlab.paper.settings import Settings, Substructure
from grammarlab.scoring import Counts


class Outcome(NamedTuple):
    """`garbled` has rows of a sentence and a node of the speaker's tree."""

    stock: Stock
    game_f1: float
    validation_f1: float
    garbled: np.ndarray


class Listener:
    """An agent with its counts spread out for the kernels."""

    def __init__(self, arena: Arena, forests: Grove | None, stock: Stock) -> None:
        self.arena, self.forests = arena, forests
        self._counts, self._usage = stock.dense(arena.rules)
        self.mind = arena.mind(self._counts)
        self._before = self.mind.counts.copy()
        self._weights: np.ndarray | None = None

    def stock(self) -> Stock:
        gained = self.arena.by_rule(self.mind.counts - self._before)
        return Stock.of(self._counts + gained, self._usage + self.arena.by_rule(self.mind.usage))

    def forest(self, sentence: int) -> Forest:
        if self.forests is not None:
            return forest_at(self.forests, sentence)
        if self._weights is None:
            self._weights = self.arena.chart_weights(self.mind.counts)
        return self.arena.own_forest(self._weights, sentence)

    def parse(self, sentence: int) -> tuple[Forest, np.ndarray]:
        book, forest = self.arena.book, self.forest(sentence)
        return best_parse(book, self.mind, forest, match(book.fragments, forest))

    def attempts(
        self, told: Forest, sentence: int, reading: int, luck: np.ndarray, outcome: np.ndarray
    ) -> Iterator[tuple[Forest, np.ndarray]]:
        """One game step by step, as each parse with the lesson that follows it."""
        book = self.arena.book
        while True:
            forest = self.forest(sentence)
            found = match(book.fragments, forest)
            parse, lesson = attempt(book, self.mind, told, forest, found, reading, luck, outcome)
            yield parse, lesson
            if not lesson.any():
                return
            self._weights = None

    def hear(
        self, trees: Grove, sentences: np.ndarray, reading: int, luck: np.ndarray
    ) -> np.ndarray:
        """The outcomes of some games; see `kernels.game`."""
        outcomes = new_outcomes(luck)
        if self.forests is not None:
            play(
                self.arena.book, self.mind, trees, self.forests, sentences, reading, luck, outcomes
            )
            return outcomes
        for sentence, row, outcome in zip(sentences.tolist(), luck, outcomes, strict=True):
            list(self.attempts(forest_at(trees, sentence), sentence, reading, row, outcome))
        return outcomes


def new_outcomes(luck: np.ndarray) -> np.ndarray:
    outcomes = np.full((len(luck), GARBLED + luck.shape[1]), -1, np.int32)
    outcomes[:, :GARBLED] = 0
    return outcomes


def reading_of(settings: Settings) -> int:
    return get_args(Substructure).index(settings.substructure)


def draw_games(
    shares: list[np.ndarray], hearer: int, games: int, rng: np.random.Generator
) -> np.ndarray:
    """For each game another agent, and one of its sentences."""
    speakers = [share for place, share in enumerate(shares) if place != hearer and len(share)]
    if not speakers:
        return np.zeros(0, np.int64)
    sizes = np.array([*map(len, speakers)])
    drawn = rng.integers(len(speakers), size=games)
    return np.concatenate(speakers)[(np.cumsum(sizes) - sizes)[drawn] + rng.integers(sizes[drawn])]


def speak(
    arena: Arena, trees: Grove, forests: Grove | None, stock: Stock, share: np.ndarray
) -> tuple[Stock, Grove]:
    """An agent's own parses of its sentences; the treebank's tree where it finds none."""
    speaker, said = Listener(arena, forests, stock), []
    for sentence in share.tolist():
        parse, used = speaker.parse(sentence)
        np.add.at(speaker.mind.usage, used, 1)
        said.append(parse if len(parse.step) else forest_at(trees, sentence))
    return speaker.stock(), grove(said)


def hear(
    arena: Arena,
    trees: Grove,
    forests: Grove | None,
    told: Grove,
    stock: Stock,
    sentences: np.ndarray,
    luck: np.ndarray,
    validation: np.ndarray,
    reading: int,
) -> Outcome:
    """Games on what speakers have `told`, then the validation sentences against their `trees`."""
    hearer = Listener(arena, forests, stock)
    games = hearer.hear(told, sentences, reading, luck)
    stock = hearer.stock()
    tests = hearer.hear(trees, validation, reading, np.zeros((len(validation), 0)))
    game, turn = np.nonzero(games[:, GARBLED:] >= 0)
    garbled = np.column_stack((sentences[game], games[game, GARBLED + turn]))
    return Outcome(stock, _f1(games), _f1(tests), garbled)


def _f1(outcomes: np.ndarray) -> float:
    return Counts(*outcomes[:, :LESSONS].sum(axis=0).tolist()).f1

"""What one agent does in a generation: speak, hear, and parse the validation trees.

These are tasks for workers. `forests` is None where agents fill charts of their own.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grammarlab.games.generations import Outcome
from grammarlab.games.trace import Minutes, Watch
from grammarlab.kernels import game
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import match
from grammarlab.kernels.game import GARBLED, LESSONS, PackedForests, forest_at
from grammarlab.kernels.substructure import numbered_brackets
from grammarlab.paper.games.common import CommonGrammar, pack
from grammarlab.paper.games.knowledge import Knowledge
from grammarlab.paper.games.trace import Scribe
from grammarlab.scoring import Counts


class Player:
    """An agent with its counts spread out for the kernels."""

    def __init__(
        self, common: CommonGrammar, forests: PackedForests | None, knowledge: Knowledge
    ) -> None:
        self.common, self.forests = common, forests
        self._counts, self._usage = knowledge.dense(common.rules)
        self.weights = common.weights(self._counts)
        self._before = self.weights.counts.copy()
        self._chart_weights: np.ndarray | None = None

    def knowledge(self) -> Knowledge:
        gained = self.common.by_rule(self.weights.counts - self._before)
        return Knowledge.of(
            self._counts + gained, self._usage + self.common.by_rule(self.weights.usage)
        )

    def forest(self, sentence: int) -> Forest:
        if self.forests is not None:
            return forest_at(self.forests, sentence)
        if self._chart_weights is None:
            self._chart_weights = self.common.chart_weights(self.weights.counts)
        return self.common.forest(self._chart_weights, sentence, self.common.beam)

    def parse(self, sentence: int) -> tuple[Forest, np.ndarray]:
        arrays, forest = self.common.arrays, self.forest(sentence)
        return game.best_parse(arrays, self.weights, forest, match(arrays.fragments, forest))

    def attempts(
        self, told: Forest, sentence: int, reading: int, luck: np.ndarray, outcome: np.ndarray
    ) -> Iterator[tuple[Forest, np.ndarray]]:
        """One game in slow motion, as each parse with the lesson that follows it."""
        arrays = self.common.arrays
        while True:
            forest = self.forest(sentence)
            found = match(arrays.fragments, forest)
            parse, lesson = game.attempt(
                arrays, self.weights, told, forest, found, reading, luck, outcome
            )
            if len(luck):
                self._chart_weights = None
            yield parse, lesson
            if not lesson.any():
                return

    def hear(
        self,
        trees: PackedForests,
        sentences: np.ndarray,
        reading: int,
        luck: np.ndarray,
        witness: Scribe | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outcomes of some games, and what `kernels.game.play` returns."""
        arrays, outcomes = self.common.arrays, new_outcomes(luck)
        if self.forests is not None and witness is None:
            games = trees, self.forests, sentences, reading, luck, outcomes
            return outcomes, game.play(arrays, self.weights, *games)
        found = [np.zeros(0, np.int64)]
        for number, sentence in enumerate(sentences.tolist()):
            told, outcome = forest_at(trees, sentence), outcomes[number]
            attempts = list(self.attempts(told, sentence, reading, luck[number], outcome))
            if not luck.shape[1]:
                found.append(numbered_brackets(attempts[0][0], arrays.shown, number))
            if witness:
                witness.see(sentence, told, attempts, outcome)
        return outcomes, np.concatenate(found)


def new_outcomes(luck: np.ndarray) -> np.ndarray:
    outcomes = np.full((len(luck), GARBLED + luck.shape[1]), -1, np.int32)
    outcomes[:, :GARBLED] = 0
    return outcomes


def draw_games(shares: list[np.ndarray], hearer: int, games: range, seed: list[int]) -> np.ndarray:
    """The sentences of a hearer's games: the others' in random order, and then in a new order."""
    others = np.concatenate([share for place, share in enumerate(shares) if place != hearer])
    if not len(others):
        return others
    first, skipped = divmod(games.start, len(others))
    passes = range(first, games.stop // len(others) + 1)
    orders = [np.random.default_rng([*seed, one]).permutation(others) for one in passes]
    return np.concatenate(orders)[skipped : skipped + len(games)]


def speak(
    common: CommonGrammar,
    trees: PackedForests,
    forests: PackedForests | None,
    knowledge: Knowledge,
    share: np.ndarray,
) -> tuple[Knowledge, PackedForests]:
    """An agent's own parses of its sentences; the treebank's tree where it finds none."""
    speaker, said = Player(common, forests, knowledge), []
    for sentence in share.tolist():
        parse, used = speaker.parse(sentence)
        np.add.at(speaker.weights.usage, used, 1)
        said.append(parse if len(parse.step) else forest_at(trees, sentence))
    return speaker.knowledge(), pack(said)


def hear(
    common: CommonGrammar,
    trees: PackedForests,
    forests: PackedForests | None,
    told: PackedForests,
    knowledge: Knowledge,
    sentences: np.ndarray,
    luck: np.ndarray,
    validation: np.ndarray,
    reading: int,
    watch: Watch | None,
) -> Outcome[Knowledge]:
    """Games on what speakers have `told`, then the validation sentences against their `trees`.

    What was garbled comes as rows of a sentence and a node of the speaker's tree.
    """
    hearer = Player(common, forests, knowledge)
    witness = Scribe(watch, common) if watch else None
    games, _ = hearer.hear(told, sentences, reading, luck, witness)
    knowledge = hearer.knowledge()
    tests, brackets = hearer.hear(trees, validation, reading, np.zeros((len(validation), 0)))
    hit, lesson = np.nonzero(games[:, GARBLED:] >= 0)
    garbled = np.column_stack((sentences[hit], games[hit, GARBLED + lesson]))
    minutes = witness.minutes() if witness else Minutes()
    return Outcome(knowledge, len(sentences), _f1(games), _f1(tests), garbled, brackets, minutes)


def _f1(outcomes: np.ndarray) -> float:
    return Counts(*outcomes[:, :LESSONS].sum(axis=0).tolist()).f1

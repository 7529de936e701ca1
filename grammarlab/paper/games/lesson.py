"""The paper's lesson as the loop of generations sees it: it hands each hearer's work to workers.

What speakers present stands still during a generation, so no hearer waits for another.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.games.generations import Outcome
from grammarlab.games.population import Population
from grammarlab.games.trace import Watch
from grammarlab.grammar import Grammar
from grammarlab.paper.games.common import CommonGrammar, grow_forests, join, pack_trees
from grammarlab.paper.games.knowledge import Knowledge, bring, endow, pooled, rescale, scale
from grammarlab.paper.games.player import draw_games, hear, speak
from grammarlab.society import Agent, Society
from grammarlab.workers import Shared, Workers

# Each agent parses the validation trees in each generation, so more would cost more than the games.
MAX_VALIDATION = 300
# The streams of random numbers in a generation.
BIRTHS, GAMES, NOISE, ORDER = range(4)
_MOST_GAMES = 1000
_SENTENCES_A_TASK = 500


class Play(NamedTuple):
    """How games go. See `paper.settings.Settings`; `reading` is one of `kernels.substructure`."""

    games: int | None
    attempts: int
    reading: int
    exhaustive: bool
    stores_parse: bool = True
    noise: float = 0.0
    # Whether speakers present their own parses, and not the treebank's trees.
    own_parses: bool = False


class PaperLesson:
    """Sentences stand share by share, then those that validate, then all held-out ones."""

    state_type = Knowledge
    runs_ahead = False

    def __init__(self, society: Society, how: Play, seed: int, workers: Workers) -> None:
        if len(society.agents) < 2:
            raise GrammarlabError("a game takes two agents; use `distribute --agents 2` or more")
        self.seed, self.workers, self._how = seed, workers, how
        self._first_generation = society.generation + 1
        trees, free = society.grammar.trees, ~society.held_out
        owned = [np.flatnonzero((society.owners == a.share) & free) for a in society.agents]
        self._places = np.concatenate(owned).tolist()
        self.spoken = [trees[i] for i in self._places]
        self.shares = np.split(np.arange(len(self.spoken)), np.cumsum([*map(len, owned)])[:-1])
        held_out = [trees[i] for i in np.flatnonzero(society.held_out).tolist()]
        judging = society.validation_trees
        chosen = np.random.default_rng(seed).permutation(len(judging))[:MAX_VALIDATION]
        validation = [judging[i] for i in chosen.tolist()]
        self._validation = len(self.spoken) + np.arange(len(validation))
        self._trees = workers.share([*self.spoken, *validation, *held_out])

        self.grammar, brought = bring(society)
        self.compile(self.grammar)
        unclaimed = workers.share(pooled(brought.states, self.rules) == 0)
        calls = [
            (self.common, known, share, unclaimed, len(owned))
            for known, share in zip(brought.states, self.shares, strict=True)
        ]
        self._founders = replace(brought, states=tuple(workers.map(endow, calls)))
        self.grow_forests(self._founders)

    def compile(self, grammar: Grammar) -> None:
        self.rules, shared = len(grammar.rules), self.workers.share(grammar)
        self.common = self.workers.keep(
            CommonGrammar, shared, self._trees, self._validation, self._how.stores_parse
        )
        self.gold = self.told = self._by_sentence(pack_trees)

    def grow_forests(self, population: Population[Knowledge]) -> None:
        self.forests = None
        if not self._how.exhaustive:
            together = self.workers.share(pooled(population.states, self.rules))
            self.forests = self._by_sentence(grow_forests, together, len(self.spoken))

    def _by_sentence(self, task: Callable[..., Any], *arguments: Any) -> Shared:
        sentences = range(len(self.spoken) + len(self._validation))
        runs = (sentences[i : i + _SENTENCES_A_TASK] for i in sentences[::_SENTENCES_A_TASK])
        parts = [self.workers.keep(task, self.common, *arguments, run) for run in runs]
        return self.workers.keep(join, *parts)

    def founders(self) -> Population[Knowledge]:
        founders, self._founders = self._founders, Population((), ())  # as they are large
        return founders

    def prepare(self, population: Population[Knowledge], generation: int) -> Population[Knowledge]:
        return self._speak(population) if self._how.own_parses else population

    def _speak(self, population: Population[Knowledge]) -> Population[Knowledge]:
        states, parses = list(population.states), []
        seats = [seat for seat, share in enumerate(self.shares) if len(share)]
        calls = [(self.common, self.gold, self.forests, states[s], self.shares[s]) for s in seats]
        for seat, (known, said) in zip(seats, self.workers.map(speak, calls), strict=True):
            states[seat] = known
            parses.append(said)
        self.told = self.workers.share(join(*parses))
        return replace(population, states=tuple(states))

    def rescaled(self, population: Population[Knowledge]) -> Population[Knowledge]:
        """With counts on the scale of the spoken trees, where an agent has stored those often."""
        asked = self.common, len(self.spoken), self.grammar.rules.is_mutant
        once, stays = self.workers.submit(scale, *asked).result()
        return replace(population, states=tuple(rescale(k, once, stays) for k in population.states))

    def _draw(self, seat: int, generation: int) -> tuple[np.ndarray, np.ndarray]:
        """A hearer's sentences, and its luck with each lesson: one below 1 is garbled."""
        how, rng = self._how, np.random.default_rng([self.seed, generation, GAMES, seat])
        games = how.games or min(-(-len(self.spoken) // 2), _MOST_GAMES)
        heard = (generation - self._first_generation) * games
        order = [self.seed, seat, self._first_generation, ORDER]
        sentences = draw_games(self.shares, seat, range(heard, heard + games), order)
        luck = rng.random((len(sentences), how.attempts))
        return sentences, luck / how.noise if how.noise else luck + 1

    def play(
        self, seat: int, agent: Agent, state: Knowledge, generation: int, watch: Watch | None
    ) -> Future[Outcome]:
        if watch:
            watch = watch._replace(speakers=[watch.speakers[i] for i in self._places])
        shared, drawn = (self.common, self.gold, self.forests), self._draw(seat, generation)
        return self.workers.submit(
            hear, *shared, self.told, state, *drawn, self._validation, self._how.reading, watch
        )

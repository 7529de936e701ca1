"""GRAEL-1 as the paper has it: games, fitness, procreation and halting."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import whole_rule
from grammarlab.paper.arena import Arena, join, plant_forests, plant_trees
from grammarlab.paper.founding import found, settle
from grammarlab.paper.games import Outcome, draw_games, hear, reading_of
from grammarlab.paper.population import Life, Population, endow, matches, procreate
from grammarlab.paper.settings import Settings
from grammarlab.paper.trace import Game, watch
from grammarlab.running import Run
from grammarlab.society import Record, Society
from grammarlab.workers import Shared

# Each agent parses the validation trees in each generation, so more would cost more than the games.
MAX_VALIDATION = 300
TRACED_GAMES = 5
_TRACED_HEARERS = 4
_SENTENCES_A_TASK = 500
_BIRTHS, _GAMES = range(2)

Trace = Callable[[Game], None]


def evolve(
    society: Society,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    *,
    seed: int = 0,
    run: Run | None = None,
    trace: Trace | None = None,
) -> Society:
    """The society as it stood in its fittest generation. `trace` gets a few of the first games."""
    return Evolution(society, settings, seed, run or Run(), trace).result()


class Evolution:
    """One phase of a society's life.

    A speaker's trees stand still during a generation, so no hearer waits for another: each is a
    task, with random numbers of its own.
    """

    phase = "evolve"

    def __init__(
        self, society: Society, settings: Settings, seed: int, run: Run, trace: Trace | None
    ) -> None:
        if len(society.agents) < 2:
            raise GrammarlabError("a game takes two agents; use `distribute --agents 2` or more")
        self.society, self.settings, self.seed, self.trace = society, settings, seed, trace
        self.run, self.workers = run, run.workers
        # Sentences stand share by share, then those that validate, then all held-out ones.
        trees, free = society.grammar.trees, ~society.held_out
        owned = [np.flatnonzero((society.owners == a.share) & free) for a in society.agents]
        self.spoken = [trees[i] for i in np.concatenate(owned).tolist()]
        self.shares = np.split(np.arange(len(self.spoken)), np.cumsum([*map(len, owned)])[:-1])
        held_out = [trees[i] for i in np.flatnonzero(society.held_out).tolist()]
        judging = society.validation_trees
        chosen = np.random.default_rng(seed).permutation(len(judging))[:MAX_VALIDATION]
        validation = [judging[i] for i in chosen.tolist()]
        self.validation = len(self.spoken) + np.arange(len(validation))
        self.texts = [whole_rule(tree) for tree in (*self.spoken, *validation, *held_out)]
        self.grammar, self.founders = found(society)

    def result(self) -> Society:
        settings, first = self.settings, self.society.generation + 1
        self.run.report(0.0, "growing forests")
        now = best = self.begin()
        if saved := self.run.checkpoints.load():
            now = Population.from_arrays(saved, "now")
            best = Population.from_arrays(saved, "best") if "best" in saved else now
        while (done := len(now.history) // len(now.lives)) < settings.generations:
            stale = (len(now.history) - len(best.history)) // len(now.lives)
            if 0 < settings.patience <= stale:
                break
            if done:
                self.renew(now)
                now = self._next_generation(now, first + done)
            judged, now = self.play(now, first + done)
            if not (done and settings.patience) or judged.fitness.max() > best.fitness.max():
                best = judged
            self.run.checkpoints.save(partial(_checkpoint, now, best))
            status = f"generation {first + done}, best fitness {best.fitness.max():.2f}"
            self.run.report((done + 1) / settings.generations, status)
        step = " ".join([self.phase, "--method paper", *settings.flags(), f"--seed {self.seed}"])
        games = sum(record.games for record in now.history)
        step += f": {games} games in {done} generations"
        return settle(self.society, self.grammar, best, step)

    def compile(self, grammar: Grammar) -> None:
        self.rules = len(grammar.rules)
        shared = self.workers.share(grammar), self.workers.share(self.texts)
        self.arena = self.workers.keep(Arena, *shared, self.validation)
        self.trees = self._plant(plant_trees)

    def renew(self, population: Population) -> None:
        """Between generations. No rule comes or goes in GRAEL-1, so its arena and forests last."""

    def grow_forests(self, population: Population) -> None:
        self.forests = None
        if not self.settings.exhaustive:
            pooled = self.workers.share(population.pooled(self.rules))
            self.forests = self._plant(plant_forests, pooled, len(self.spoken))

    def _plant(self, task: Callable[..., Any], *arguments: Any) -> Shared:
        sentences = range(len(self.spoken) + len(self.validation))
        parts = (sentences[i : i + _SENTENCES_A_TASK] for i in sentences[::_SENTENCES_A_TASK])
        groves = [self.workers.keep(task, self.arena, *arguments, part) for part in parts]
        return self.workers.keep(join, *groves)

    def begin(self) -> Population:
        """Set up for the first generation, and give its agents."""
        self.compile(self.grammar)
        stocks = self.founders.stocks
        unclaimed = self.workers.share(self.founders.pooled(self.rules) == 0)
        calls = [
            (self.arena, stock, share, unclaimed, len(stocks))
            for stock, share in zip(stocks, self.shares, strict=True)
        ]
        population = replace(self.founders, stocks=tuple(self.workers.map(endow, calls)))
        self.grow_forests(population)
        return population

    def _next_generation(self, population: Population, generation: int) -> Population:
        """The weakest agents give way to children of the fit."""
        lives, stocks = list(population.lives), list(population.stocks)
        rng = np.random.default_rng([self.seed, generation, _BIRTHS])
        families = matches(population.fitness, self.settings.births, rng)
        calls = [
            (self.arena, stocks[one], stocks[two], self.settings.inheritance, self.shares[weak])
            for weak, one, two in families
        ]
        # A child's number is above all before it, so the highest is always a living agent's.
        number, departed = max(life.id for life in lives), list(population.departed)
        for (weak, *parents), child in zip(
            families, self.workers.map(procreate, calls), strict=True
        ):
            number += 1
            departed.append(lives[weak]._replace(died=generation))
            ids = tuple(population.lives[parent].id for parent in parents)
            lives[weak], stocks[weak] = Life(number, lives[weak].share, ids, generation), child
        return replace(population, lives=(*lives,), stocks=(*stocks,), departed=(*departed,))

    def play(self, population: Population, generation: int) -> tuple[Population, Population]:
        """The population as its fitness was taken, and as it enters the next generation."""
        judged, _ = self.games(population, generation, self.trees, noise=0.0)
        return judged, judged

    def games(
        self, population: Population, generation: int, told: Shared, noise: float
    ) -> tuple[Population, list[Outcome]]:
        settings, reading = self.settings, reading_of(self.settings)
        drawn = []
        for place, stock in enumerate(population.stocks):
            rng = np.random.default_rng([self.seed, generation, _GAMES, place])
            sentences = draw_games(self.shares, place, settings.games_for(len(self.spoken)), rng)
            luck = rng.random((len(sentences), settings.attempts))
            drawn.append((stock, sentences, luck / noise if noise else luck + 1))
        if self.trace and not population.history:
            for game in self._traced(population, told, drawn):
                self.trace(game)
        common = self.arena, self.trees, self.forests, told
        outcomes = list(
            self.workers.map(hear, [(*common, *d, self.validation, reading) for d in drawn])
        )
        weight = settings.game_weight if len(self.validation) else 1.0
        records = []
        for life, (_, sentences, _), outcome in zip(population.lives, drawn, outcomes, strict=True):
            scores = outcome.game_f1, outcome.validation_f1
            fitness = weight * outcome.game_f1 + (1 - weight) * outcome.validation_f1
            records.append(
                Record(generation, self.phase, life.id, len(sentences), *scores, fitness)
            )
        stocks = tuple(outcome.stock for outcome in outcomes)
        return replace(population, stocks=stocks, history=(*population.history, *records)), outcomes

    def _traced(self, population: Population, told: Shared, drawn: list) -> Iterator[Game]:
        """Games on different sentences, first those that go from a wrong parse to the right one."""
        ids = np.array([life.id for life in population.lives])
        speakers, reading = np.repeat(ids, [*map(len, self.shares)]), reading_of(self.settings)
        calls = [
            (self.arena, self.forests, told, stock, heard, luck, reading, speakers[heard], hearer)
            for hearer, (stock, heard, luck) in zip(
                ids.tolist(), drawn[:_TRACED_HEARERS], strict=False
            )
        ]
        games = [game for seen in self.workers.map(watch, calls) for game in seen]
        games.sort(key=lambda game: (game.parses[0] is None, game.parses[-1] != game.told))
        distinct = {game.told: game for game in reversed(games)}
        yield from [game for game in games if distinct[game.told] is game][:TRACED_GAMES]


def _checkpoint(now: Population, best: Population) -> dict[str, np.ndarray]:
    """The best is saved apart only where it is not the latest, as a society can be large."""
    return now.to_arrays("now") | ({} if best is now else best.to_arrays("best"))

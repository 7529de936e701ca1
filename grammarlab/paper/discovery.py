"""GRAEL-2 as the paper has it: noisy lessons, from speakers who present their own parses."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from grammarlab.engine.forbidding import Automaton
from grammarlab.grammar.rules import flat_rule
from grammarlab.paper.arena import join
from grammarlab.paper.channel import Channel, transmit
from grammarlab.paper.evolution import Evolution, Trace
from grammarlab.paper.founding import with_mutants
from grammarlab.paper.games import speak
from grammarlab.paper.population import Mutant, Population, Stock
from grammarlab.paper.settings import Settings
from grammarlab.running import Run
from grammarlab.society import Knowledge, Society

_NOISE = 2


def mutate(
    society: Society,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    *,
    seed: int = 0,
    run: Run | None = None,
    trace: Trace | None = None,
) -> Society:
    """As `evolution.evolve`, with new rules in `mutants` and their parents in `origins`."""
    if society.grammar.model is None:
        society = _with_own_rules(society)
    return Discovery(society, settings, seed, run or Run(), trace).result()


def _with_own_rules(society: Society) -> Society:
    """Agents know the trees that they hold, also where a hand-written grammar falls short."""
    grammar = society.with_mutants()
    held = (tree for tree, out in zip(grammar.trees, society.held_out, strict=True) if not out)
    seen = Counter(flat_rule(node) for tree in held for node in tree.subtrees())
    allows = Automaton(grammar.forbidden).allows
    rules = tuple(rule for rule in seen if rule not in grammar.index and allows(rule))
    counts = np.array([seen[rule] for rule in rules], float)
    lacking = Knowledge(rules, counts, np.ones(len(rules)), np.zeros(len(rules)))
    return replace(society, mutants=society.mutants.joined(lacking))


class Discovery(Evolution):
    """Rules are compiled between generations, so a mutant comes into play in the next one."""

    phase = "mutate"

    def begin(self) -> Population:
        with_trees = replace(self.grammar, trees=self.society.grammar.trees)
        self.channel = self.workers.share(Channel(with_trees, self.spoken))
        return super().begin()

    def renew(self, population: Population) -> None:
        first = len(self.grammar.rules)
        alive = population.pooled(first + len(population.mutants))[first:] > 0
        self.compile(with_mutants(self.grammar, population.mutants, alive))
        self.grow_forests(population)

    def play(self, population: Population, generation: int) -> tuple[Population, Population]:
        workers, stocks = self.workers, list(population.stocks)
        speakers = [place for place, share in enumerate(self.shares) if len(share)]
        calls = [
            (self.arena, self.trees, self.forests, stocks[p], self.shares[p]) for p in speakers
        ]
        groves = []
        for place, (stock, said) in zip(speakers, workers.map(speak, calls), strict=True):
            stocks[place] = stock
            groves.append(said)
        told = workers.share(join(*groves))
        population = replace(population, stocks=tuple(stocks))
        population, outcomes = self.games(population, generation, told, self.settings.noise)
        judged = self._without_unused(population, generation)
        rngs = np.random.default_rng([self.seed, generation, _NOISE]).spawn(len(outcomes))
        garbled = [
            (self.arena, self.channel, told, outcome.garbled, rng)
            for outcome, rng in zip(outcomes, rngs, strict=True)
        ]
        return judged, self._with_heard(judged, list(workers.map(transmit, garbled)), generation)

    def _without_unused(self, population: Population, generation: int) -> Population:
        """A mutant dies once its lifespan is over, unless it has been in a parse."""
        dying = np.zeros(self.rules, bool)
        age = generation - np.array([mutant.born for mutant in population.mutants], int)
        dying[len(self.grammar.rules) :] = age >= self.settings.lifespan
        for stock in population.stocks:
            dying[stock.rules[stock.usage > 0]] = False
        stocks = (Stock(*(column[~dying[s.rules]] for column in s)) for s in population.stocks)
        return replace(population, stocks=tuple(stocks))

    def _with_heard(
        self, population: Population, heard: list[list[tuple[str, str]]], generation: int
    ) -> Population:
        """Each hearer stores what the channel made of its lessons."""
        grammar, mutants = self.grammar, list(population.mutants)
        first = len(grammar.rules)
        numbers = {mutant.rule: number for number, mutant in enumerate(mutants, first)}
        alive = set((np.flatnonzero(population.pooled(self.rules)[first:]) + first).tolist())
        stocks = []
        for stock, got in zip(population.stocks, heard, strict=True):
            counts, usage = stock.dense(first + len(mutants) + len(got))
            for rule, origin in got:
                if (number := grammar.index.get(rule)) is not None:
                    # The noise has hit on a rule of the grammar. A hand edit to that one holds.
                    if rule not in grammar.pinned:
                        counts[number] += min(grammar.counts[0, number], 1.0)
                    continue
                number = numbers.setdefault(rule, first + len(mutants))
                if number not in alive:
                    mutants[number - first : number - first + 1] = [
                        Mutant(rule, origin, generation)
                    ]
                    alive.add(number)
                counts[number] += 1
            stocks.append(Stock.of(counts, usage))
        return replace(population, stocks=tuple(stocks), mutants=tuple(mutants))

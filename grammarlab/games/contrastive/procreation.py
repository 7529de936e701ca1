"""The genes of founders and children, and who has children with whom."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

from grammarlab.games.population import Birth, Population, State
from grammarlab.society import Agent, Genes

# A consensus has at most this many voices: each costs parsing time, and later ones add little.
VOICES = 3
_DRIFT = 0.15  # the spread of a gene's logarithm from parents to child


@dataclass(frozen=True)
class Breeding(Generic[State]):
    """Once, halfway or when the society stalls, the weakest give way to children of the fit.

    `inherit` makes a child's state from its genes, its mother's best state, and its father's
    genes and best state.
    """

    inherit: Callable[[Genes, State, Genes, State], Future[State]]
    children: int
    generations: int
    seed: int

    def is_due(self, now: Population[State], played: int, is_stalled: bool) -> bool:
        is_time = is_stalled or 2 * played >= self.generations
        return is_time and self.children > 0 and not now.departed

    def births(
        self, now: Population[State], best: Population[State], generation: int
    ) -> list[Birth[State]]:
        rng, seats = np.random.default_rng([self.seed, generation]), best.ranked()
        states, expected = dict(zip(best.agents, best.states, strict=True)), []
        couples = _couples([best.agents[seat] for seat in seats], self.children, rng)
        for number, (mother, father) in enumerate(couples):
            genes = _cross(mother.genes, father.genes, rng)
            child = self.inherit(genes, states[mother], father.genes, states[father])
            expected.append((seats[number - self.children], genes, (mother.id, father.id), child))
        return [Birth(seat, genes, ids, child.result()) for seat, genes, ids, child in expected]


def found(agents: Sequence[Agent], kinds: Sequence[Genes], rng: np.random.Generator) -> list[Agent]:
    """Make agents differ before their first games: they take the `kinds` in order, and drift."""
    return [
        replace(agent, genes=_drift(kinds[seat % len(kinds)], rng))
        for seat, agent in enumerate(agents)
    ]


def _drift(genes: Genes, rng: np.random.Generator) -> Genes:
    rate, keep = np.array([genes.rate, genes.keep]) * rng.lognormal(0, _DRIFT, 2)
    return replace(
        genes,
        rate=round(float(np.clip(rate, 0.05, 1.5)), 3),
        keep=round(float(np.clip(keep, 0.05, 1.0)), 3),
    )


def _cross(mother: Genes, father: Genes, rng: np.random.Generator) -> Genes:
    """The mother's voice, as the child has her factors; the rest from both."""
    rate, keep = (mother.rate * father.rate) ** 0.5, (mother, father)[rng.integers(2)].keep
    return _drift(replace(mother, rate=rate, keep=keep), rng)


def leaders(ranked: Sequence[Agent], most: int = VOICES) -> list[Agent]:
    """The fittest agent of each of the best voices. `ranked` has the fittest first."""
    first: dict[tuple, Agent] = {}
    for agent in ranked:
        first.setdefault(agent.genes.voice, agent)
    return list(first.values())[:most]


def _couples(
    ranked: Sequence[Agent], births: int, rng: np.random.Generator
) -> list[tuple[Agent, Agent]]:
    """A mother and a father for each child who replaces one of the last `births` of `ranked`.

    A leader who goes leaves a child, so that the voices of a consensus live on. Other parents are
    drawn with a chance that goes by their rank; the least fit has none.
    """
    fit = ranked[: max(len(ranked) - 1, 2)]
    mothers = [agent for agent in leaders(ranked) if agent in ranked[len(ranked) - births :]]

    def draw(among: Sequence[Agent]) -> Agent:
        chances = np.arange(len(among), 0.0, -1)
        return among[rng.choice(len(among), p=chances / chances.sum())]

    mothers += [
        draw(leaders(ranked) if len(leaders(ranked)) > 1 else fit)
        for _ in range(births - len(mothers))
    ]
    return [(mother, draw([agent for agent in fit if agent is not mother])) for mother in mothers]

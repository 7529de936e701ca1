"""The genes of founders and children, and who has children with whom."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.games.edits import Edits, is_fresh
from grammarlab.grammar import Backbone, Grammar
from grammarlab.society import Agent, Genes

# A consensus has at most this many voices: each costs parsing time, and later ones add little.
VOICES = 3
# For the founders after the first, who keeps the grammar's own.
BACKBONES = (
    Backbone("left", 0, 1),
    Backbone("right", 0, 2),
    Backbone("left", 0, 2),
    Backbone("left", 1, 1),
    Backbone("right", 1, 1),
    Backbone("right", 1, 2),
    Backbone("left", 1, 2),
    Backbone("right", 0, 1),
)
_DRIFT = 0.15  # the spread of a gene's logarithm from parents to child
_SIZE_DRIFT = 0.2  # the chance that a spare agent does without the largest fragments


def found(
    agents: Sequence[Agent], grammar: Grammar, edits: Edits, rng: np.random.Generator
) -> list[Agent]:
    """Make agents differ before their first contrastive games."""
    backbones = [voice.backbone for voice in grammar.voices]
    if is_fresh(grammar):
        backbones = list(dict.fromkeys([*backbones, *edits.fit(BACKBONES, grammar.start)]))
    founders = []
    for seat, agent in enumerate(agents):
        size = grammar.fragment_size or Genes.fragment_size
        genes = _drift(Genes(backbones[seat % len(backbones)], fragment_size=size), seat, rng)
        founders.append(replace(agent, genes=genes))
    return founders


def _drift(genes: Genes, seat: int, rng: np.random.Generator) -> Genes:
    step, keep = np.array([genes.step, genes.keep]) * rng.lognormal(0, _DRIFT, 2)
    smaller = rng.random() < _SIZE_DRIFT and seat >= VOICES and genes.fragment_size > 2
    return replace(
        genes,
        step=round(float(np.clip(step, 0.05, 1.5)), 3),
        keep=round(float(np.clip(keep, 0.05, 1.0)), 3),
        fragment_size=genes.fragment_size - bool(smaller),
    )


def cross(mother: Genes, father: Genes, seat: int, rng: np.random.Generator) -> Genes:
    """The mother's backbone and fragments, as the child has her factors; the rest from both."""
    step, keep = (mother.step * father.step) ** 0.5, (mother, father)[rng.integers(2)].keep
    return _drift(replace(mother, step=step, keep=keep), seat, rng)


def leaders(ranked: Sequence[Agent], most: int = VOICES) -> list[Agent]:
    """The fittest agent of each of the best backbones. `ranked` has the fittest first."""
    first: dict[Backbone, Agent] = {}
    for agent in ranked:
        first.setdefault(agent.genes.backbone, agent)
    return list(first.values())[:most]


def couples(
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

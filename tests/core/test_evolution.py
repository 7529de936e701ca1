"""Contrastive evolution: births, halting, fitness, and a second round."""

from dataclasses import replace

import numpy as np
import pytest
from pipelines import TREES, pipe, text_of

from grammarlab.errors import GrammarlabError
from grammarlab.evolution import evolve
from grammarlab.formats.load import loads
from grammarlab.induction import induce
from grammarlab.selection import select


@pytest.fixture(scope="module")
def induced(run):
    return pipe(run, "induce --model pcfg", text_of(TREES))


@pytest.fixture(scope="module")
def evolved():
    return evolve(induce(TREES), 2)


def best_by_generation(society):
    generations = range(1, society.generation + 1)
    return [max(r.fitness for r in society.history if r.generation == g) for g in generations]


@pytest.mark.parametrize("births", [0, 1, 3, 9])
def test_the_weakest_give_way_halfway(run, induced, births):
    society = loads(pipe(run, f"evolve --generations 4 --patience 0 --births {births}", induced))
    children = [agent for agent in society.agents if agent.parents]
    assert len(society.agents) == 4 and len(children) == len(society.departed) == min(births, 4)
    assert {child.born for child in children} == {gone.died for gone in society.departed} <= {3}
    assert {child.share for child in children} == {gone.share for gone in society.departed}
    fitness = [max(r.fitness for r in society.history[:8] if r.agent == n) for n in range(4)]
    weakest = sorted(fitness)[:births]
    assert sorted(fitness[gone.id] for gone in society.departed) == weakest


@pytest.mark.parametrize("patience", [1, 3])
def test_the_society_halts_when_its_patience_is_spent(run, induced, patience):
    line = "evolve --generations 20 --births 0 --patience"
    whole, halted = (
        best_by_generation(loads(pipe(run, f"{line} {n}", induced))) for n in (0, patience)
    )
    stall = next(n for n in range(1, 20) if n - 1 - np.argmax(whole[:n]) == patience)
    assert len(whole) == 20 and halted == whole[:stall]


def test_a_stalled_society_has_children_before_it_halts(run, induced):
    childless, society = (
        loads(pipe(run, f"evolve --generations 40 --patience 1 --births {n}", induced))
        for n in (0, 4)
    )
    assert {agent.born for agent in society.agents} == {childless.generation + 1}
    assert society.generation < 20


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_fitness_weighs_games_against_validation(run, induced, weight):
    society = loads(pipe(run, f"evolve --generations 1 --game-weight {weight}", induced))
    for record in society.history:
        assert record.game_f1 != record.validation_f1
        expected = weight * record.game_f1 + (1 - weight) * record.validation_f1
        assert record.fitness == pytest.approx(expected)


@pytest.mark.parametrize("options", [{"births": -1}, {"patience": -1}, {"game_weight": np.nan}])
def test_settings_out_of_range_are_refused(evolved, options):
    with pytest.raises(GrammarlabError, match=next(iter(options)).replace("_", ".")):
        evolve(evolved, **options)


def test_the_fittest_agent_is_that_of_the_latest_round(run, induced):
    """The first round's scores are of knowledge that the agents no longer have."""
    first = loads(pipe(run, "evolve --generations 1 --births 0", induced))
    records = evolve(first, 1, births=0).history[4:]
    best, worst = (pick(records, key=lambda record: record.fitness) for pick in (max, min))
    assert best.fitness > worst.fitness
    flattered = tuple(replace(r, fitness=100.0 * (r.agent == worst.agent)) for r in first.history)
    second = evolve(replace(first, history=flattered), 1, births=0)
    assert select(second, fittest=True).provenance.log[-1].endswith(f"agent {best.agent}")

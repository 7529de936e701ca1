"""The agents between two generations, and their checkpoint."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Rule, open_node
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Agent, Genes, Record, Society

# What a lesson keeps of one agent: a named tuple of arrays, which no task changes in place.
State = TypeVar("State", bound=tuple)


class Mutant(NamedTuple):
    """A plain rule that the channel made."""

    rule: Rule
    origin: str
    born: int


class Birth(NamedTuple, Generic[State]):
    """A child, who takes over the seat and the share of an agent that goes."""

    seat: int
    genes: Genes
    parents: tuple[int, ...]
    state: State


@dataclass(frozen=True, eq=False, repr=False)
class Population(Generic[State]):
    """One stage's agents, who stand here without their knowledge.

    `agents`, `states` and `records` go by seat. A record tells how that state did.
    """

    agents: tuple[Agent, ...]
    states: tuple[State, ...]
    records: tuple[Record, ...] = ()
    departed: tuple[Agent, ...] = ()
    history: tuple[Record, ...] = ()
    mutants: tuple[Mutant, ...] = ()

    @classmethod
    def of(cls, agents: Iterable[Agent], states: Iterable[State]) -> Population[State]:
        return cls(tuple(replace(a, knowledge=RuleTable.of()) for a in agents), tuple(states))

    @property
    def generations(self) -> int:
        return len(self.history) // len(self.agents)

    def ranked(self) -> list[int]:
        """The seats, fittest first."""
        return sorted(range(len(self.agents)), key=lambda seat: -self.records[seat].fitness)

    def fittest(self) -> Record:
        return max(self.records, key=lambda record: record.fitness)

    def with_children(self, births: Sequence[Birth[State]], generation: int) -> Population[State]:
        agents, states, departed = list(self.agents), list(self.states), list(self.departed)
        # A child's number is above all before it, so the highest is always a living agent's.
        first = max(agent.id for agent in agents) + 1
        for number, (seat, genes, parents, state) in enumerate(births, first):
            departed.append(replace(agents[seat], died=generation))
            agents[seat] = Agent(
                number, agents[seat].share, genes, parents=parents, born=generation
            )
            states[seat] = state
        return replace(self, agents=(*agents,), states=(*states,), departed=(*departed,))

    def settle(self, society: Society, method: str, knowledge: Iterable[RuleTable]) -> Society:
        """The society that these agents leave, given each one's state as rules."""
        agents = zip(self.agents, knowledge, strict=True)
        return replace(
            society,
            agents=tuple(replace(agent, knowledge=known) for agent, known in agents),
            departed=society.departed + self.departed,
            method=method,
            history=society.history + self.history,
            earlier_generations=society.generation,
        )


def to_arrays(*populations: Population) -> dict[str, np.ndarray]:
    """A state that several populations hold is saved once, as a society can be large."""
    arrays, numbers = {}, {}
    for state in (state for population in populations for state in population.states):
        number = numbers.setdefault(id(state), len(numbers))
        arrays |= {f"{number}-{part}": array for part, array in enumerate(state)}
    described = [
        {
            "agents": [*map(_describe, population.agents)],
            "states": [[numbers[id(state)], len(state)] for state in population.states],
            "records": [*map(astuple, population.records)],
            "departed": [*map(_describe, population.departed)],
            "history": [*map(astuple, population.history)],
            "mutants": population.mutants,
        }
        for population in populations
    ]
    return arrays | {"populations": np.frombuffer(json.dumps(described).encode(), np.uint8)}


def from_arrays(
    arrays: Mapping[str, np.ndarray], state: Callable[..., State]
) -> list[Population[State]]:
    return [
        Population(
            tuple(map(_agent, own["agents"])),
            tuple(state(*(arrays[f"{n}-{i}"] for i in range(size))) for n, size in own["states"]),
            tuple(Record(*row) for row in own["records"]),
            tuple(map(_agent, own["departed"])),
            tuple(Record(*row) for row in own["history"]),
            tuple(Mutant(_plain_rule(*rule[:2]), *rest) for rule, *rest in own["mutants"]),
        )
        for own in json.loads(arrays["populations"].tobytes())
    ]


def _describe(agent: Agent) -> list:
    return [agent.id, agent.share, asdict(agent.genes), agent.parents, agent.born, agent.died]


def _agent(described: list) -> Agent:
    number, share, genes, parents, born, died = described
    genes = Genes(**genes | {"backbone": Backbone(**genes["backbone"])})
    return Agent(number, share, genes, parents=tuple(parents), born=born, died=died)


def _plain_rule(label: str, children: list[Any]) -> Rule:
    return Rule(label, tuple(c if isinstance(c, str) else open_node(c[0]) for c in children))

"""All that changes in contrastive evolution from one generation to the next."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field

import numpy as np

from grammarlab.games.mind import Mind
from grammarlab.grammar import Backbone
from grammarlab.society import Agent, Genes, Knowledge, Record


@dataclass
class Census:
    """Agents stand here without their knowledge. `minds` are their latest, `best` their fittest."""

    agents: list[Agent]
    departed: list[Agent] = field(default_factory=list)
    history: list[Record] = field(default_factory=list)
    minds: dict[int, Mind] = field(default_factory=dict)
    best: dict[int, Mind] = field(default_factory=dict)

    def peak(self, agent: Agent) -> Record:
        own = [record for record in self.history if record.agent == agent.id]
        return max(reversed(own), key=lambda record: record.fitness)

    def ranked(self) -> list[Agent]:
        return sorted(self.agents, key=lambda agent: -self.peak(agent).fitness)

    def peak_generation(self) -> int | None:
        """When the living were fittest; None while some have yet to play."""
        played = {record.agent for record in self.history}
        if any(agent.id not in played for agent in self.agents):
            return None
        return self.peak(self.ranked()[0]).generation

    def enter(self, agent: Agent, record: Record, mind: Mind) -> None:
        self.history.append(record)
        self.minds[agent.id] = mind
        if self.peak(agent) is record:
            self.best[agent.id] = mind

    def save(self) -> dict[str, np.ndarray]:
        agents, departed = ([*map(_describe, group)] for group in (self.agents, self.departed))
        lists = json.dumps([agents, departed, [*map(astuple, self.history)]])
        arrays = {"lists": np.frombuffer(lists.encode(), np.uint8)}
        for kind, minds in (("minds", self.minds), ("best", self.best)):
            for agent, mind in minds.items():
                arrays |= {f"{kind}-{agent}-{name}": part for name, part in mind._asdict().items()}
        return arrays

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray]) -> Census:
        agents, departed, history = json.loads(arrays["lists"].tobytes())
        records = [Record(*row) for row in history]
        census = cls([*map(_revive, agents)], [*map(_revive, departed)], records)
        for kind, minds in (("minds", census.minds), ("best", census.best)):
            for agent in census.agents:
                parts = (arrays[f"{kind}-{agent.id}-{name}"] for name in Mind._fields)
                minds[agent.id] = Mind(*parts)
        return census


def _describe(agent: Agent) -> dict:
    return {**vars(agent), "genes": asdict(agent.genes), "knowledge": None}


def _revive(fields: dict) -> Agent:
    genes = Genes(**{**fields["genes"], "backbone": Backbone(**fields["genes"]["backbone"])})
    revived = {"genes": genes, "knowledge": Knowledge(), "parents": tuple(fields["parents"])}
    return Agent(**{**fields, **revived})

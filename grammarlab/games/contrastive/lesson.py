"""The lesson as the loop of generations sees it: it hands each hearer's work to the workers."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future
from copy import copy

import numpy as np

from grammarlab.games.contrastive import hearer
from grammarlab.games.contrastive.corpus import read_corpus
from grammarlab.games.contrastive.forests import Forests, founders
from grammarlab.games.contrastive.procreation import found
from grammarlab.games.contrastive.weights import Weights
from grammarlab.games.generations import Outcome
from grammarlab.games.population import Population
from grammarlab.games.trace import Watch
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Agent, Genes, Society
from grammarlab.workers import Shared, Workers


class ContrastiveLesson:
    """Forests are grown when an agent of their voice first needs them, and go with the last."""

    state_type = Weights
    runs_ahead = True

    def __init__(self, society: Society, seed: int, workers: Workers) -> None:
        self._seed, self._workers = seed, workers
        corpus = read_corpus(society)
        self._corpus = workers.share(corpus)
        self._agents, self._known = society.agents, [a.knowledge for a in society.agents]
        if not society.games.shares_counts:
            self._agents = (*found(society.agents, founders(corpus), np.random.default_rng(seed)),)
            self._known = [RuleTable.of()] * len(self._agents)
        self._forests: dict[tuple, Shared] = {}

    def _forests_of(self, genes: Genes) -> Shared:
        if genes.voice not in self._forests:
            # The first founder's, so that a resumed run grows the same forests for its children.
            genes = next(agent.genes for agent in self._agents if agent.genes.voice == genes.voice)
            self._forests[genes.voice] = self._workers.keep(Forests, self._corpus, genes)
        return self._forests[genes.voice]

    def _start(self, agents: tuple[Agent, ...]) -> None:
        """The long tasks go first, so that no thread is taken by one that only waits for them."""
        self._forests = {agent.genes.voice: self._forests_of(agent.genes) for agent in agents}

    def founders(self) -> Population[Weights]:
        self._start(self._agents)
        calls = [
            (self._forests_of(agent.genes), self._corpus, known)
            for agent, known in zip(self._agents, self._known, strict=True)
        ]
        first = Population.of(self._agents, self._workers.map(hearer.recall, calls))
        for voice, forests in self._forests.items():
            self._forests[voice] = self._workers.keep(_without_scout, forests)
        return first

    def prepare(self, population: Population[Weights], generation: int) -> Population[Weights]:
        self._start(population.agents)
        return population

    def play(
        self, seat: int, agent: Agent, state: Weights, generation: int, watch: Watch | None
    ) -> Future[Outcome]:
        forests, seed = self._forests_of(agent.genes), [self._seed, generation, agent.id]
        return self._workers.submit(hearer.learn, forests, self._corpus, agent, state, seed, watch)

    def inherit(self, genes: Genes, hers: Weights, father: Genes, his: Weights) -> Future[Weights]:
        parents = hers, his, father.voice == genes.voice
        forests = self._forests_of(genes)
        return self._workers.submit(hearer.inherit, forests, genes, *parents)

    def write_up(self, population: Population[Weights]) -> Iterator[RuleTable]:
        self._start(population.agents)
        calls = [
            (self._forests_of(agent.genes), self._corpus, state)
            for agent, state in zip(population.agents, population.states, strict=True)
        ]
        return self._workers.map(hearer.write_up, calls)


def _without_scout(forests: object) -> object:
    """What a scout has learned is as large as an agent, and only founders start from it."""
    forests = copy(forests)
    vars(forests).pop("scouted", None)
    return forests

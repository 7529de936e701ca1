"""The systems that an experiment compares. A cell is one of them on one split with one seed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from grammarlab import evolution, mutation
from grammarlab.distribution import distribute
from grammarlab.grammar import Grammar
from grammarlab.induction import induce
from grammarlab.paper import committee
from grammarlab.paper.discovery import mutate
from grammarlab.paper.evolution import evolve
from grammarlab.paper.settings import Settings
from grammarlab.parser import Decoding, Parser
from grammarlab.running import Run
from grammarlab.scoring import score
from grammarlab.selection import select
from grammarlab.society import Society
from grammarlab.tree import Tree
from grammarlab.workers import Workers

BASELINE = "Baseline PMPG"


class Split(NamedTuple):
    train: tuple[Tree, ...]
    test: tuple[Tree, ...]

    def __repr__(self) -> str:
        return f"<Split: {len(self.train):,} trees to train on, {len(self.test):,} to test>"


class Cell(NamedTuple):
    """`agents` is 0 for a system whose society has no size to choose."""

    system: str
    agents: int
    fold: int
    seed: int


class Result(NamedTuple):
    """One row's share of a cell.

    `brackets` has, for each test sentence, the numbers of matched, gold and parsed brackets, and
    `curve`, for each generation, its phase and the agents' mean F-score in games and on validation.
    """

    name: str
    decoding: Decoding
    brackets: Sequence[Sequence[int]]
    curve: Sequence[tuple[str, float, float]] = ()


class _Trial:
    """The test trees are seen only by `tested`, which parses them from their gold tags."""

    def __init__(self, cell: Cell, split: Split, settings: Settings, run: Run) -> None:
        self.agents, self.seed, self.settings, self.run = cell.agents, cell.seed, settings, run
        self.train, self._test = split
        self._sentences = [tree.sentence() for tree in split.test]

    def tested(self, name: str, grammar: Grammar, decoding: Decoding) -> Result:
        parser = Parser(grammar, decoding)
        return self._scored(name, decoding, [parser.parse(s).tree for s in self._sentences])

    def _scored(self, name: str, decoding: Decoding, parses: Sequence[Tree | None]) -> Result:
        scores = score(self._test, parses)
        brackets = np.column_stack((scores.matched, scores.gold, scores.test))
        return Result(name, decoding, brackets.tolist())

    def _fittest(self, name: str, society: Society) -> Result:
        grammar = select(society, fittest=True, jobs=1)
        generations = ([*r] for _, r in groupby(society.history, lambda record: record.generation))
        curve = [
            (own[0].phase, fmean(r.game_f1 for r in own), fmean(r.validation_f1 for r in own))
            for own in generations
        ]
        result = self.tested(f"{name}, {self.agents} agents", grammar, "viterbi")
        return result._replace(curve=curve)

    def _society(self) -> Society:
        return distribute(induce(self.train, "pmpg"), self.agents, seed=self.seed)

    def _voted(self, name: str, voters: committee.Committee) -> Result:
        parses = voters.parse(self._sentences, self.run.workers)
        return self._scored(f"{name} ({len(voters.grammars)})", "viterbi", parses)

    def _ours(self, name: str, society: Society) -> Result:
        evolved = evolution.evolve(society, seed=self.seed, run=self.run)
        return self.tested(name, select(evolved, jobs=1), "brackets")

    def baseline(self) -> Iterator[Result]:
        yield self.tested(BASELINE, induce(self.train, "pmpg"), "viterbi")

    def grael_1(self) -> Iterator[Result]:
        society = evolve(self._society(), self.settings, seed=self.seed, run=self.run)
        yield self._fittest("GRAEL-1", society)

    def grael_2(self) -> Iterator[Result]:
        society = mutate(self._society(), self.settings, seed=self.seed, run=self.run)
        yield self._fittest("GRAEL-2", society)
        society = evolve(society, self.settings, seed=self.seed, run=self.run)
        yield self._fittest("GRAEL-2+1", society)

    def bagging(self) -> Iterator[Result]:
        yield self._voted("Bagging", committee.bag(self.train, np.random.default_rng(self.seed)))

    def boosting(self) -> Iterator[Result]:
        rng = np.random.default_rng(self.seed)
        yield self._voted("Boosting", committee.boost(self.train, rng, workers=self.run.workers))

    def induce(self) -> Iterator[Result]:
        yield self.tested("Default induce", induce(self.train), "brackets")

    def evolve(self) -> Iterator[Result]:
        yield self._ours("Default evolve", distribute(induce(self.train), seed=self.seed))

    def mutate(self) -> Iterator[Result]:
        society = mutation.mutate(distribute(induce(self.train), seed=self.seed), run=self.run)
        yield self._ours("Default mutate and evolve", society)


SYSTEMS: dict[str, Callable[[_Trial], Iterator[Result]]] = {
    "baseline": _Trial.baseline,
    "grael-1": _Trial.grael_1,
    "bagging": _Trial.bagging,
    "boosting": _Trial.boosting,
    "grael-2": _Trial.grael_2,
    "induce": _Trial.induce,
    "evolve": _Trial.evolve,
    "mutate": _Trial.mutate,
}


def run_cell(cell: Cell, split: Split, settings: Settings) -> list[Result]:
    """On one thread, as cells run side by side."""
    with Workers(1) as workers:
        return list(SYSTEMS[cell.system](_Trial(cell, split, settings, Run(workers))))

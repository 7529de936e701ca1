"""Bagging and boosting with constituent voting, after Henderson and Brill (2000)."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.models import ModelName
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.tree import Sentence, Tree
from grammarlab.workers import Workers

MEMBERS = 15
# A grammar that is never wrong, or more often wrong than right, still gets a finite, positive vote.
_ODDS = (1e-3, 1 - 1e-3)


class Constituent(NamedTuple):
    """`repeat` counts the constituents below it that have the same label and span."""

    start: int
    end: int
    label: str
    repeat: int


@dataclass(frozen=True, eq=False, repr=False)
class Committee:
    """Grammars that parse with Viterbi and vote on each constituent."""

    grammars: tuple[Grammar, ...]
    weights: tuple[float, ...]

    def __repr__(self) -> str:
        return f"<Committee of {counted(len(self.grammars), 'grammar')}>"

    def parse(self, sentences: Sequence[Sentence], workers: Workers | None = None) -> list[Tree]:
        workers = workers or Workers()
        shared = workers.share(sentences)
        ballots = [workers.submit(viterbi_parses, grammar, shared) for grammar in self.grammars]
        parses = zip(*(ballot.result() for ballot in ballots), strict=True)
        return [vote(trees, self.weights) for trees in parses]


def viterbi_parses(grammar: Grammar, sentences: Sequence[Sentence]) -> list[Tree]:
    parser = Parser(grammar, "viterbi")
    return [parser.parse(sentence).tree or Tree(grammar.start, ()) for sentence in sentences]


def bag(
    trees: Sequence[Tree],
    rng: np.random.Generator,
    members: int = MEMBERS,
    model: ModelName = "pmpg",
) -> Committee:
    """Each grammar comes from as many trees as there are, drawn with replacement."""
    _check(trees, members)
    grammars = (_induce_from_sample(trees, None, model, rng) for _ in range(members))
    return Committee(tuple(grammars), (1.0,) * members)


def boost(
    trees: Sequence[Tree],
    rng: np.random.Generator,
    members: int = MEMBERS,
    model: ModelName = "pmpg",
    workers: Workers | None = None,
) -> Committee:
    """Each grammar's trees are drawn by how badly those before it parsed them."""
    _check(trees, members)
    workers = workers or Workers()
    sentences = workers.share([tree.sentence() for tree in trees])
    wanted = [constituents(tree).keys() for tree in trees]
    chances = np.full(len(trees), 1 / len(trees))
    grammars, weights = [], []
    for _ in range(members):
        grammars.append(_induce_from_sample(trees, chances, model, rng))
        parses = workers.submit(viterbi_parses, grammars[-1], sentences).result()
        found = (constituents(parse).keys() for parse in parses)
        wrong = [len(a ^ b) / max(len(a | b), 1) for a, b in zip(wanted, found, strict=True)]
        chances, weight = reweigh(chances, np.array(wrong))
        weights.append(weight)
    return Committee(tuple(grammars), tuple(weights))


def reweigh(chances: np.ndarray, wrong: np.ndarray) -> tuple[np.ndarray, float]:
    """AdaBoost's update, from each tree's share of wrong constituents: new chances, and a vote."""
    error = float(chances @ wrong)
    odds = float(np.clip(error / max(1 - error, 1e-12), *_ODDS))
    chances = chances * (wrong + odds * (1 - wrong))
    return chances / chances.sum(), -float(np.log(odds))


def _check(trees: Sequence[Tree], members: int) -> None:
    if not trees or members < 1:
        raise GrammarlabError("a committee needs at least one tree and one member")


def _induce_from_sample(
    trees: Sequence[Tree], chances: np.ndarray | None, model: ModelName, rng: np.random.Generator
) -> Grammar:
    return induce([trees[i] for i in rng.choice(len(trees), len(trees), p=chances)], model)


def constituents(tree: Tree) -> dict[Constituent, int]:
    """The phrases below the root, each with its height."""
    found: dict[Constituent, int] = {}
    repeats: Counter[tuple[int, int, str]] = Counter()

    def visit(node: Tree | str, start: int) -> tuple[int, int]:
        if isinstance(node, str) or node.is_tag:
            return start + 1, 0
        end, height = start, 0
        for child in node.children:
            end, below = visit(child, end)
            height = max(height, below + 1)
        if node is not tree:
            found[Constituent(start, end, node.label, repeats[start, end, node.label])] = height
            repeats[start, end, node.label] += 1
        return end, height

    visit(tree, 0)
    return found


def vote(parses: Sequence[Tree], weights: Sequence[float]) -> Tree:
    """The tree of the constituents that have more than half of the votes.

    Any two of these share a voter, so they never cross. Each word gets its most voted tag.
    """
    votes: dict[Constituent, float] = defaultdict(float)
    heights: dict[Constituent, float] = defaultdict(float)
    words = parses[0].sentence().words
    tags: list[dict[str, float]] = [defaultdict(float) for _ in words]
    for parse, weight in zip(parses, weights, strict=True):
        for constituent, height in constituents(parse).items():
            votes[constituent] += weight
            heights[constituent] += weight * height
        for tally, tag in zip(tags, parse.sentence().tags or (), strict=True):
            tally[tag] += weight
    majority = sum(weights) * (0.5 + 1e-9)
    # Sorted so that parents come off the end before their children.
    waiting = sorted(
        (constituent for constituent in votes if votes[constituent] > majority),
        key=lambda c: (-c.start, c.end, heights[c] / votes[c]),
    )

    def children(start: int, end: int) -> Iterator[Tree]:
        while start < end:
            if waiting and waiting[-1].start == start:
                _, stop, label, _ = waiting.pop()
                yield Tree(label, tuple(children(start, stop)))
            else:
                stop = start + 1
                yield Tree(max(tags[start], key=tags[start].__getitem__), (words[start],))
            start = stop

    return Tree(parses[0].label, tuple(children(0, len(words))))

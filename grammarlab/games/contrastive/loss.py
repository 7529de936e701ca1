"""The games' loss for a fixed list of patterns, as a function of their log-factors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from grammarlab.kernels.objective import Batch, Game, loss_of, patterns_at
from grammarlab.kernels.sites import Templates
from grammarlab.workers import Shared, Workers


class Held(NamedTuple):
    """One share's games, whose loss counts `weight` times."""

    weight: float
    batches: list[Batch]
    uses: np.ndarray


class Loss:
    def __init__(self, workers: Workers, held: Sequence[Shared[Held]]) -> None:
        self._workers, self._held = workers, held

    def __call__(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient."""
        total, gradient = 0.0, np.zeros(len(logs))
        for loss, own in self._workers.map(_evaluate, [(held, logs) for held in self._held]):
            total += loss
            gradient += own
        return total, gradient

    def among(self, chosen: np.ndarray) -> Loss:
        """For some of the patterns, with the others' log-factors at 0."""
        if chosen.all():
            return self
        return Loss(self._workers, [self._workers.keep(_among, one, chosen) for one in self._held])

    def by_groups(self, logs: np.ndarray, groups: int) -> np.ndarray:
        """The gradients in so many groups of games, a column for each."""
        calls = [(held, logs, groups) for held in self._held]
        return sum(self._workers.map(_by_groups, calls), np.zeros((len(logs), groups)))

    def uses(self) -> np.ndarray:
        """How often each pattern holds in the speakers' trees."""
        return np.sum(list(self._workers.map(attrgetter("uses"), zip(self._held))), axis=0)


def cut_down(
    batches: Iterable[list[Game]], templates: Templates, table: np.ndarray, size: int, weight: float
) -> Held:
    """For the `size` patterns in the `table`."""
    uses, told, done = np.zeros(size, np.float32), 0, []
    for games in batches:
        done.append(
            _batch(games, [patterns_at(one, templates, table, uses) for one in games], told)
        )
        told += len(games)
    return Held(weight, done, weight * uses)


def _batch(games: list[Game], found: list[tuple], first_game: int) -> Batch:
    shapes: list[np.ndarray] = []
    links, held, edges, sites = [], [], 0, 0
    for (forest, *_), (count, own_links, own) in zip(games, found, strict=True):
        shapes += forest.first, forest.left, forest.right, forest.gold
        links.append(own_links + np.array([[edges], [sites]]))
        held.append(own[0] << 32 | own[1] + sites)
        edges, sites = edges + len(forest.left), sites + count
    # These numbers are most of the memory.
    small = np.uint16 if max(edges, sites) < 1 << 16 else np.uint32
    pairs = np.sort(np.concatenate(held))
    starts = np.flatnonzero(np.diff(pairs >> 32, prepend=-1, append=-1))
    numbers = np.arange(first_game, first_game + len(games), dtype=np.uint16)
    return Batch(
        shapes=np.concatenate(shapes),
        bounds=np.cumsum([0, *map(len, shapes)]),
        base=np.concatenate([game.base for game in games], dtype=np.float32),
        links=np.concatenate(links, axis=1).astype(small, order="C"),
        game=np.repeat(numbers, [count for count, _, _ in found]),
        patterns=(pairs[starts[:-1]] >> 32).astype(np.uint32),
        starts=np.append(0, starts[1:]).astype(np.uint32),
        sites=pairs.astype(small),
    )


def _among(held: Held, chosen: np.ndarray) -> Held:
    number, batches = (np.cumsum(chosen) - 1).astype(np.uint32), []
    for batch in held.batches:
        kept, sizes = chosen[batch.patterns], np.diff(batch.starts)
        starts = np.append(0, np.cumsum(sizes[kept])).astype(np.uint32)
        patterns, sites = number[batch.patterns[kept]], batch.sites[np.repeat(kept, sizes)]
        batches.append(batch._replace(patterns=patterns, starts=starts, sites=sites))
    return Held(held.weight, batches, held.uses[chosen])


def _evaluate(held: Held, logs: np.ndarray) -> tuple[float, np.ndarray]:
    gradient = np.zeros(len(logs))
    loss = sum(loss_of(batch, logs, gradient)[0] for batch in held.batches)
    return held.weight * loss, held.weight * gradient


def _by_groups(held: Held, logs: np.ndarray, groups: int) -> np.ndarray:
    gradients = np.zeros((len(logs), groups))
    for batch in held.batches:
        pulls = loss_of(batch, logs, np.zeros(len(logs)))[1][batch.sites]
        patterns = np.repeat(batch.patterns, np.diff(batch.starts))
        cells = patterns * groups + batch.game[batch.sites] % groups
        gradients += np.bincount(cells, pulls, gradients.size).reshape(gradients.shape)
    return held.weight * gradients

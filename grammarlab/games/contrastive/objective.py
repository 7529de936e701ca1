"""The games' loss over all trees. Each share of them stays with a worker, who sends only sums."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from grammarlab.kernels.objective import Game, Games, errors, loss_of, patterns_at, pooled
from grammarlab.kernels.sites import Templates
from grammarlab.kernels.table import index_table
from grammarlab.workers import Shared, Workers

_BATCH = 64  # games
_NOTICED = 0.05  # the least error in an expected count that counts towards a proposal
_PROPOSED = 0.2  # the least sum of such errors in one batch


class Patterns(NamedTuple):
    """Distinct keys, and their log-factors."""

    keys: np.ndarray = np.zeros(0, np.int64)
    logs: np.ndarray = np.zeros(0)

    def take(self, chosen: np.ndarray) -> Patterns:
        return Patterns(self.keys[chosen], self.logs[chosen])


class Proposals(NamedTuple):
    """By key, the loss's gradient, and the sum of its squares over the games."""

    keys: np.ndarray
    gradients: np.ndarray
    squares: np.ndarray


class Share(Protocol):
    """Some speakers' sentences. Their loss counts `weight` times."""

    weight: float

    @property
    def templates(self) -> Templates:
        """Of all the patterns that the games may hold."""

    def games(self, known: Patterns) -> Iterator[Game]:
        """As a hearer with these patterns meets them, without what it rules out."""


class Objective:
    """The shares are fixed and summed in order, so the number of workers has no say."""

    def __init__(self, workers: Workers, shares: Sequence[Shared[Share]]) -> None:
        self._workers, self._shares = workers, shares

    def every(self, nth: int) -> Objective:
        """Over a part of the shares."""
        return Objective(self._workers, self._shares[::nth])

    def proposals(self, known: Patterns) -> Proposals:
        """Every pattern that holds where a hearer with the `known` ones errs."""
        calls = [(share, known) for share in self._shares]
        return _pooled(list(self._workers.map(_propose, calls)))

    def over(self, keys: np.ndarray, known: Patterns) -> Loss:
        """For the patterns with these keys, on what the `known` ones leave in doubt."""
        held = [self._workers.keep(_cut_down, share, keys, known) for share in self._shares]
        return Loss(self._workers, held, len(keys))


class Loss:
    def __init__(self, workers: Workers, held: Sequence[Shared], size: int) -> None:
        self._workers, self._held, self._size = workers, held, size

    def __call__(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradients = self._summed(logs, 1.0, 1)
        return loss, gradients[0]

    def by_groups(self, logs: np.ndarray, groups: int) -> np.ndarray:
        """The gradients in so many groups of games, a row for each."""
        return self._summed(logs, 1.0, groups)[1]

    def uses(self) -> np.ndarray:
        """How often each pattern holds in the speakers' trees."""
        return -self._summed(np.zeros(self._size), 0.0, 1)[1][0]

    def _summed(self, logs: np.ndarray, heard: float, rows: int) -> tuple[float, np.ndarray]:
        total, gradients = 0.0, np.zeros((rows, self._size))
        calls = [(held, logs, heard, rows) for held in self._held]
        for loss, own in self._workers.map(_evaluate, calls):
            total += loss
            gradients += own
        return total, gradients


def looked_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The value of each wanted key, or 0."""
    found = np.zeros(len(wanted))
    _, theirs, ours = np.intersect1d(keys, wanted, assume_unique=True, return_indices=True)
    found[ours] = values[theirs]
    return found


def table_of(keys: np.ndarray) -> np.ndarray:
    return index_table(keys, 2 * len(keys))


def _batches(games: Iterator[Game]) -> Iterator[list[Game]]:
    while batch := list(islice(games, _BATCH)):
        yield batch


def _propose(share: Share, known: Patterns) -> Proposals:
    table, found = table_of(known.keys), []
    for batch in _batches(share.games(known)):
        own = [errors(game, share.templates, table, known.logs, _NOTICED) for game in batch]
        keys, gradients = map(np.concatenate, zip(*own, strict=True))
        bounds = np.cumsum([0, *(len(some) for some, _ in own)])
        keys, gradients, squares = pooled(keys, bounds, gradients)
        kept = squares > _PROPOSED**2
        weight = share.weight
        found.append(Proposals(keys[kept], weight * gradients[kept], weight**2 * squares[kept]))
    return _pooled(found)


def _pooled(parts: list[Proposals]) -> Proposals:
    none = Proposals(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
    keys, gradients, squares = map(np.concatenate, zip(none, *parts, strict=True))
    keys, which = np.unique(keys, return_inverse=True)
    return Proposals(keys, *(np.bincount(which, own, len(keys)) for own in (gradients, squares)))


def _cut_down(share: Share, keys: np.ndarray, known: Patterns) -> tuple[float, list[Games]]:
    table, held = table_of(keys), []
    for batch in _batches(share.games(known)):
        parts: list[np.ndarray] = []
        for game in batch:
            forest = game.forest
            parts += forest.first, forest.left, forest.right, forest.gold
            parts += patterns_at(game, share.templates, table)
        bounds = np.cumsum([0, *map(len, parts)])
        base = np.concatenate([game.base for game in batch], dtype=np.float32)
        held.append(Games(np.concatenate(parts), bounds, base))
    return share.weight, held


def _evaluate(
    held: tuple[float, list[Games]], logs: np.ndarray, heard: float, rows: int
) -> tuple[float, np.ndarray]:
    (weight, batches), gradients = held, np.zeros((rows, len(logs)))
    loss = sum(loss_of(games, logs, heard, gradients) for games in batches)
    return weight * loss, weight * gradients

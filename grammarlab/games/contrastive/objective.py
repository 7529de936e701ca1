"""The games over all trees. Each share of them stays with a worker, who sends only sums."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from grammarlab.games.contrastive.loss import Held, Loss, cut_down
from grammarlab.kernels.objective import Game, errors, pooled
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

    def games(self) -> Iterator[Game]:
        """As the hearer met them, without what it ruled out."""


class Objective:
    """The shares are fixed and summed in order, so the number of workers has no say."""

    def __init__(self, workers: Workers, shares: Sequence[Shared]) -> None:
        self._workers, self._shares = workers, shares

    def proposals(self) -> Proposals:
        """Every pattern that holds where the hearer erred."""
        return _pooled(self._workers.map(_propose, zip(self._shares)))

    def over(self, keys: np.ndarray) -> Loss:
        """For the patterns with these keys."""
        table = self._workers.share(table_of(keys))
        held = [self._workers.keep(_cut_down, share, table, len(keys)) for share in self._shares]
        return Loss(self._workers, held)


def looked_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The value of each wanted key, or 0."""
    found = np.zeros(len(wanted))
    _, theirs, ours = np.intersect1d(keys, wanted, assume_unique=True, return_indices=True)
    found[ours] = values[theirs]
    return found


def table_of(keys: np.ndarray) -> np.ndarray:
    return index_table(keys, 2 * len(keys))


def _cut_down(share: Share, table: np.ndarray, size: int) -> Held:
    return cut_down(_batches(share.games()), share.templates, table, size, share.weight)


def _batches(games: Iterator[Game]) -> Iterator[list[Game]]:
    while batch := list(islice(games, _BATCH)):
        yield batch


def _propose(share: Share) -> Proposals:
    found = []
    for batch in _batches(share.games()):
        own = [errors(game, share.templates, _NOTICED) for game in batch]
        keys, gradients = map(np.concatenate, zip(*own, strict=True))
        bounds = np.cumsum([0, *(len(some) for some, _ in own)])
        keys, gradients, squares = pooled(keys, bounds, gradients)
        kept = squares > _PROPOSED**2
        weight = share.weight
        found.append(Proposals(keys[kept], weight * gradients[kept], weight**2 * squares[kept]))
    return _pooled(found)


def _pooled(parts: Iterable[Proposals]) -> Proposals:
    none = Proposals(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
    keys, gradients, squares = map(np.concatenate, zip(none, *parts, strict=True))
    keys, which = np.unique(keys, return_inverse=True)
    return Proposals(keys, *(np.bincount(which, own, len(keys)) for own in (gradients, squares)))

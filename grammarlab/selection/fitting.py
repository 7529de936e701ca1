"""Settle the factors of the patterns that games propose. docs/method.md gives the objective."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grammarlab.games.contrastive.objective import Objective, Patterns, looked_up
from grammarlab.games.settling import Terms, settle
from grammarlab.grammar.table import STRONG

CORE_SIZE = 2500
# A pattern's price, and its stiffness, grow by this share of its noise.
_PRICE, _STIFFNESS, _PER_NOISE = 1.07, 2.3, 0.25
_CORE_WORTH = 1.7  # the least that a line of the core is worth
# The core is cut down in stages, to so many times its size, and pays this share of the price.
_STAGES, _CORE_PRICE = (3.6, 1.8, 1.25, 1.0), 0.3
# Steps to a factor of 10, on the scales of the core and of the detail (ISO 3's R10 and R20).
_COARSE, _FINE = 10, 20
_SCALE = np.array(
    [10, 11, 12.5, 14, 16, 18, 20, 22, 25, 28, 32, 36, 40, 45, 50, 56, 63, 71, 80, 90]
)
_FAINT = 0.3  # no log-factor of the core is smaller
_NEAR = 0.8  # of its price: a proposal that is pulled at so hard may come to earn it
_TWINS, _GROUPS = 0.98, 64  # patterns are twins if their gradients in so many groups are so alike
_STEPS, _TOLERANCE = 24, 3e-4
# Absent trees add this share of a pattern's squared noise, beyond so much, to its stiffness.
_ALIKE, _RARE = 0.06, 0.5
_NO_KEYS = Patterns().keys


class Given(NamedTuple):
    """The patterns that came in. `firmness` is the stiffness that trees not at hand give them.

    Those are `absent` times as many as the trees at hand.
    """

    patterns: Patterns
    is_pinned: np.ndarray
    is_core: np.ndarray
    firmness: np.ndarray
    absent: float


class Prices(NamedTuple):
    """`complexity` goes by key. `scale` is under 1 for a very small treebank."""

    complexity: Callable[[np.ndarray], np.ndarray]
    scale: float
    markup: float

    def of(self, keys: np.ndarray, noise: np.ndarray) -> np.ndarray:
        level = _PRICE * self.markup * self.scale**0.5
        return level * self.complexity(keys) * (1 + _PER_NOISE * noise)


class Fit:
    """The given patterns and the proposals, with the loss over them. Arrays go by `keys`.

    A hearer with the `known` patterns finds the candidates, among the keys of `only`, if given.
    Others that are `offered` are `is_spare`: they depend on a seed, and stay out of the core.
    A pattern's `noise` is the root of its summed squared gradients: chance pulls at it so hard.
    """

    def __init__(
        self,
        objective: Objective,
        given: Given,
        known: Patterns,
        prices: Prices,
        only: np.ndarray | None = None,
        offered: np.ndarray = _NO_KEYS,
    ) -> None:
        keys, pulls, squares = objective.proposals()
        price = prices.of(keys, squares**0.5)
        is_near = (np.abs(pulls) > _NEAR * price) | np.isin(keys, known.keys, assume_unique=True)
        wanted = np.flatnonzero(
            is_near if only is None else np.isin(keys, only, assume_unique=True)
        )
        # Of those that every game has pulled at alike, only the simplest is a candidate.
        cost = np.where(np.isin(keys[wanted], given.patterns.keys), 0.0, price[wanted])
        wanted = wanted[np.argsort(cost, kind="stable")]
        marks = np.column_stack((pulls[wanted], squares[wanted])).round(5)
        new = keys[wanted[np.unique(marks, axis=0, return_index=True)[1]]]
        if only is None:  # A known pattern that leaves no error where it holds is not proposed.
            new = np.append(new, known.keys[~np.isin(known.keys, keys, assume_unique=True)])
        old = given.patterns.keys
        found = np.append(old, np.setdiff1d(new, old))
        spare = np.setdiff1d(
            keys[np.isin(keys, np.unique(offered), True)], np.append(old, keys[wanted])
        )
        self.keys = np.append(found, spare)
        self.is_spare = np.arange(len(self.keys)) >= len(found)
        self.is_new = np.arange(len(self.keys)) >= len(old)

        def padded(column: np.ndarray) -> np.ndarray:
            return np.append(column, np.zeros(self.is_new.sum(), column.dtype))

        self.given, self.was_core = padded(given.patterns.logs), padded(given.is_core)
        self.known = looked_up(*known, self.keys)
        self.noise = looked_up(keys, squares, self.keys) ** 0.5
        self.price = prices.of(self.keys, self.noise)
        self.price[padded(given.is_pinned)] = np.inf
        self.stiffness = _STIFFNESS * prices.scale * (1 + _PER_NOISE * self.noise)
        # What is common in these trees was so in the absent ones, which left it as it is.
        common = _ALIKE * given.absent * np.maximum(self.noise**2 - _RARE, 0)
        self.stiffness += padded(given.firmness) + common
        self.scale = prices.scale
        self.loss = objective.over(self.keys)

    def settled(
        self,
        start: np.ndarray,
        free: np.ndarray | bool = True,
        steps: int = _STEPS,
        ease: float = 1.0,
    ) -> np.ndarray:
        """The log-factors that are not `free` stay as at the `start`."""
        price, logs = np.where(free, ease * self.price, np.inf), start.copy()
        columns = np.where(free, self.given, start), price, self.stiffness, self.noise**2
        some = free | (start != 0)
        some |= 2 * some.sum() > len(some)  # Leaving out a few patterns would only cost memory.
        terms = Terms._make(column[some] for column in columns)
        logs[some] = settle(self.loss.among(some), terms, start[some], steps, _TOLERANCE)
        return logs

    def worth(self, logs: np.ndarray) -> np.ndarray:
        """About what the fit would lose without each. Others make up for a frequent one sooner."""
        return logs**2 * (self.noise**2 + 2) ** 0.75

    def rounded(self, logs: np.ndarray, is_core: np.ndarray | bool) -> np.ndarray:
        """On their scale. A given one stays as it is unless it has moved by half a step."""
        step = np.log(10) / np.where(is_core, _COARSE, _FINE)
        new = np.round(logs.clip(-np.log(STRONG), np.log(STRONG)) / step) * step
        new *= ~(is_core & (np.abs(new) < _FAINT))
        return np.where(np.abs(logs - self.given) < step / 2, self.given, new)

    def best(self, worth: np.ndarray, least: float, most: int) -> np.ndarray:
        """The given patterns, and up to `most` in all with the new ones of most worth."""
        order = np.argsort(-worth, kind="stable")
        order = order[self.is_new[order] & (worth[order] > least)]
        chosen = ~self.is_new
        chosen[order[: max(most - chosen.sum(), 0)]] = True
        return chosen


def core_of(fit: Fit, oddness: np.ndarray, most: int) -> np.ndarray:
    """Its log-factors, fitted alone.

    All patterns are fitted together, and the least are dropped in stages, so that one of several
    that say much the same can take over from the others.
    """
    logs = fit.settled(fit.known, ~fit.is_spare, 3 * _STEPS // 2)
    for times in _STAGES:
        worth = fit.worth(logs) / oddness * (np.abs(logs) > _FAINT / times**2)
        if times == _STAGES[-2]:
            worth *= ~_is_twin(fit, logs, worth)
        chosen = fit.best(worth, _CORE_WORTH * fit.scale / times**2, int(most * times))
        logs = fit.settled(logs * chosen, chosen, _STEPS * 2 // 3, _CORE_PRICE)
    return fit.rounded(logs, True)


def with_detail(
    fit: Fit, held: np.ndarray, free: np.ndarray | bool, least: float, most: int
) -> np.ndarray:
    """The log-factors of all, once the `free` ones have been fitted and the least dropped."""
    logs = fit.settled(held, free)
    chosen = fit.best(np.where(free, fit.worth(logs), np.inf), least, most)
    logs = fit.settled(logs * chosen, chosen & free, _STEPS // 2)
    return np.where(free, fit.rounded(logs, fit.was_core), held)


def _is_twin(fit: Fit, logs: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Which patterns the games pull at as they do at one of more worth, or just the other way."""
    order = np.argsort(-worth, kind="stable")[: (worth > 0).sum()]
    some = logs != 0
    pulls = fit.loss.among(some).by_groups(logs[some], _GROUPS)[np.cumsum(some)[order] - 1]
    pulls /= np.linalg.norm(pulls, axis=1, keepdims=True) + 1e-9
    is_twin = np.zeros(len(logs), bool)
    is_twin[order] = np.triu(np.abs((pulls @ pulls.T).round(6)) > _TWINS, 1).any(axis=0)
    return is_twin


def factors_of(logs: np.ndarray) -> np.ndarray:
    """The round numbers that stand for log-factors on the scales."""
    decades, step = np.divmod(np.round(logs / np.log(10) * _FINE).astype(int), _FINE)
    return (_SCALE[step] * 10.0 ** (decades - 1)).round(4)


def roughly(uses: np.ndarray) -> np.ndarray:
    """The nearest of 0, 1, 2, 5, 10, 20, 50 and so on."""
    scale = np.append(0, np.outer(10 ** np.arange(9), (1, 2, 5)))
    return scale[np.searchsorted(np.sqrt(np.maximum(scale[:-1], 0.25) * scale[1:]), uses)]

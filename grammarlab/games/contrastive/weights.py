"""What a hearer has learned, as arrays that can be copied, blended and saved."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarlab.engine.features import FeatureIndex, hashable
from grammarlab.grammar.table import STRONG, RuleTable, log_of, significant
from grammarlab.kernels.lesson import (
    CLOCK,
    COLUMNS,
    PATTERNS,
    SQUARES,
    WEIGHTED,
    Factors,
    Learned,
)
from grammarlab.kernels.table import index_table, new_table
from grammarlab.workers.memory import give_back_memory

# AdaGrad's sum of squares before any lesson: it keeps a faint first gradient from a full move.
_CAUTION = 1.0
_A_USE = 0.2  # what each use of a pattern that was learned earlier adds to that sum
_FAINT = 0.02  # a learned pattern with a smaller log-factor is not worth its line
_LEAST_WORTH = 0.01
_NEW_A_WORD = 100  # room for the patterns that one game may add


class Weights(NamedTuple):
    """Factors by step, if games move them, and patterns by key; see `kernels.lesson.Factors`."""

    logs: np.ndarray
    sums: np.ndarray
    keys: np.ndarray
    pattern_logs: np.ndarray
    pattern_sums: np.ndarray
    clock: np.ndarray

    @classmethod
    def of(cls, patterns: RuleTable, index: FeatureIndex) -> Weights:
        """With no steps."""
        sums = _sums(len(patterns), patterns.pinned)
        earlier = np.maximum(patterns.usage[0], _A_USE * (patterns.uses + 1))
        sums[:, SQUARES] += earlier * patterns.is_learned
        keys, logs = index.encode(patterns.rows), log_of(patterns.factors[0])
        return cls(np.zeros(0), _sums(0), keys, logs, sums, np.ones(1, np.int64))

    def with_steps(self, logs: np.ndarray, pinned: np.ndarray) -> Weights:
        return self._replace(logs=logs, sums=_sums(len(logs), pinned))

    def with_those_of(self, other: Weights) -> Weights:
        """With the patterns that only the other has, at half their log-factors."""
        his = other.with_only(~np.isin(other.keys, self.keys))
        return self._replace(
            keys=np.append(self.keys, his.keys),
            pattern_logs=np.append(self.pattern_logs, his.pattern_logs / 2),
            pattern_sums=np.vstack((self.pattern_sums, his.pattern_sums)),
        )

    def evidence(self) -> np.ndarray:
        """How hard lessons have pulled at each pattern. Times its squared log-factor, that is about
        what the fit would lose without it."""
        return np.minimum(self.pattern_sums[:, SQUARES] - _CAUTION, 1e9)

    def at(self, logs: np.ndarray) -> Weights:
        """With these as the patterns' log-factors, and as their averages."""
        sums = self.pattern_sums.copy()
        sums[:, WEIGHTED] = 0
        return self._replace(pattern_logs=logs, pattern_sums=sums)

    def best(self, most: int, typed: np.ndarray) -> Weights:
        """The `typed` patterns and the others of most worth, at their average factors."""
        logs, is_typed = self.averages()[1], np.isin(self.keys, typed)
        worth = np.where(is_typed, np.inf, self.evidence() * logs**2)
        most = max(min(most, (worth > _LEAST_WORTH).sum()), is_typed.sum())
        return self.at(logs).with_only(np.sort(np.argsort(-worth, kind="stable")[:most]))

    def with_only(self, patterns: np.ndarray) -> Weights:
        return self._replace(
            keys=self.keys[patterns],
            pattern_logs=self.pattern_logs[patterns],
            pattern_sums=self.pattern_sums[patterns],
        )

    def averages(self) -> tuple[np.ndarray, np.ndarray]:
        """The running averages of the log-factors of steps and of patterns."""
        return (
            self.logs - self.sums[:, WEIGHTED] / self.clock,
            self.pattern_logs - self.pattern_sums[:, WEIGHTED] / self.clock,
        )


def tunable(table: RuleTable) -> np.ndarray:
    """The weak patterns that games can weigh. Any other passes through them as it is."""
    chosen = table.is_pattern & ~table.is_strong
    chosen[chosen] = hashable(table.take(chosen).rows)
    return chosen


def with_known_factors(table: RuleTable, known: RuleTable) -> RuleTable:
    """One voice's rules with the factors that an agent has for them, and then its own patterns."""
    places, factors = table.positions(known), table.factors.copy()
    factors[0, places[places >= 0]] = known.factors[0, places >= 0]
    own = known.take(places < 0)
    return table.with_columns(factors=factors).followed_by(own.take(own.is_pattern))


def _sums(size: int, pinned: np.ndarray | bool = False) -> np.ndarray:
    sums = np.zeros((size, COLUMNS))
    sums[:, SQUARES] = np.where(pinned, np.inf, _CAUTION)
    return sums


class Learner:
    """A copy of some weights that the kernels can write to, for one pass over so many words."""

    def __init__(self, weights: Weights, words: int) -> None:
        self.factors = Factors(weights.logs.copy(), weights.sums.copy())
        counters = np.zeros(3, np.int64)
        counters[PATTERNS], counters[CLOCK] = len(weights.keys), weights.clock[0]
        patterns = Factors(weights.pattern_logs, weights.pattern_sums)
        tables = np.zeros(0, np.int64), new_table(6 * words)
        self.learned = Learned(patterns, weights.keys, *tables, counters)
        self._grow(0)

    def make_room(self, words: int) -> None:
        """Before a game. The table is kept small, as it is read far more than written."""
        if self.learned.counters[PATTERNS] + _NEW_A_WORD * words > len(self.learned.keys):
            self._grow(_NEW_A_WORD * words)

    def _grow(self, spare: int) -> None:
        count = int(self.learned.counters[PATTERNS])
        size = count + 1 + (spare and spare + count // 8)
        if len(self.learned.table) < 4 * size:
            self.learned = self.learned._replace(table=new_table(0))  # the old one goes first
            # numpy asks the system for large pages.
            table = index_table(self.learned.keys[:count], size).copy()
            self.learned = self.learned._replace(table=table)
            give_back_memory()
        keys, logs, sums = np.zeros(size, np.int64), np.zeros(size), _sums(size)
        keys[:count], logs[:count], sums[:count] = self._patterns()
        self.learned = self.learned._replace(factors=Factors(logs, sums), keys=keys)
        give_back_memory()

    def _patterns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count, (logs, sums) = self.learned.counters[PATTERNS], self.learned.factors
        return self.learned.keys[:count], logs[:count], sums[:count]

    def weights(self) -> Weights:
        """A society holds each agent at up to three ages, so the sums rest in half the bits."""
        clock, (keys, logs, sums) = self.learned.counters[CLOCK:].copy(), self._patterns()
        patterns = keys.copy(), logs.copy(), sums.astype(np.float32)
        return Weights(*self.factors, *patterns, clock)


def write_patterns(
    weights: Weights, index: FeatureIndex, given: RuleTable, uses: np.ndarray
) -> RuleTable:
    """Patterns that were `given` stay however faint, with all their digits if they have not moved.

    `uses` are in the trees just heard. They are shown for patterns that no one typed.
    """
    logs = weights.averages()[1]
    table = RuleTable.of(index.decode(weights.keys), usage=weights.evidence())
    is_given, before = table.among(given), given.rows_for(table)
    factors = significant(np.exp(logs), 3).clip(1 / STRONG, STRONG)
    factors = np.where(
        np.isclose(logs, log_of(before.factors[0]), 0, 1e-9), before.factors, factors
    )
    table = table.with_columns(uses=np.where(is_given, before.uses, uses).astype(int))
    return table.with_columns(factors=factors).take(
        is_given | (np.abs(np.log(factors[0])) > _FAINT)
    )

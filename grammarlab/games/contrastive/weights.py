"""What a hearer has learned, as arrays that can be copied, blended and saved."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarlab.engine.conditions import FeatureIndex, hashable
from grammarlab.grammar.table import RuleTable, log_of, significant
from grammarlab.kernels.lesson import CLOCK, PATTERNS, SQUARES, USAGE, WEIGHTED, Factors, Learned
from grammarlab.kernels.table import index_table, new_table

# AdaGrad's sum of squares before any lesson: it keeps a faint first gradient from a full move.
_CAUTION = 1.0
_FAINT = 0.02  # a learned pattern with a smaller log-factor is not worth its line
_NEW_A_WORD = 100  # room for the patterns that one game may add


class Weights(NamedTuple):
    """Factors by fragment, and patterns by key; see `kernels.lesson.Factors`."""

    kept: np.ndarray
    logs: np.ndarray
    sums: np.ndarray
    keys: np.ndarray
    pattern_logs: np.ndarray
    pattern_sums: np.ndarray
    clock: np.ndarray

    @classmethod
    def new(cls, kept: np.ndarray, logs: np.ndarray, pinned: np.ndarray) -> Weights:
        none = np.zeros(0, np.int64), np.zeros(0), _sums(0)
        return cls(kept, logs, _sums(len(logs), pinned), *none, np.ones(1, np.int64))

    def with_patterns(self, patterns: RuleTable, index: FeatureIndex) -> Weights:
        return self._replace(
            keys=index.encode(patterns.rows),
            pattern_logs=log_of(patterns.factors[0]),
            pattern_sums=_sums(len(patterns), patterns.pinned),
        )

    def with_only(self, patterns: np.ndarray) -> Weights:
        return self._replace(
            keys=self.keys[patterns],
            pattern_logs=self.pattern_logs[patterns],
            pattern_sums=self.pattern_sums[patterns],
        )

    def averages(self) -> tuple[np.ndarray, np.ndarray]:
        """The running averages of the log-factors of fragments and of patterns."""
        return (
            self.logs - self.sums[:, WEIGHTED] / self.clock,
            self.pattern_logs - self.pattern_sums[:, WEIGHTED] / self.clock,
        )


def tunable(table: RuleTable) -> np.ndarray:
    """The patterns that games can weigh. Any other passes through them as it is."""
    chosen = table.is_pattern.copy()
    chosen[chosen] = hashable(table.take(chosen).rows)
    return chosen


def with_known_factors(table: RuleTable, known: RuleTable) -> RuleTable:
    """One voice's rules with the factors that an agent has for them, and then its own patterns."""
    places, factors = table.positions(known), table.factors.copy()
    factors[0, places[places >= 0]] = known.factors[0, places >= 0]
    own = known.take(places < 0)
    return table.with_columns(factors=factors).followed_by(own.take(own.is_pattern))


def _sums(size: int, pinned: np.ndarray | bool = False) -> np.ndarray:
    sums = np.zeros((size, 4))
    sums[:, SQUARES] = np.where(pinned, np.inf, _CAUTION)
    return sums


class Learner:
    """A copy of some weights that the kernels can write to, for one pass over so many words."""

    def __init__(self, weights: Weights, words: int) -> None:
        self._kept, self.factors = weights.kept, Factors(weights.logs.copy(), weights.sums.copy())
        counters = np.zeros(3, np.int64)
        counters[PATTERNS], counters[CLOCK] = len(weights.keys), weights.clock[0]
        patterns = Factors(weights.pattern_logs, weights.pattern_sums)
        self.learned = Learned(patterns, weights.keys, new_table(0), new_table(6 * words), counters)
        self._grow(0)

    def make_room(self, words: int) -> None:
        """Before a game. The table is kept small, as it is read far more than written."""
        if self.learned.counters[PATTERNS] + _NEW_A_WORD * words > len(self.learned.keys):
            self._grow(_NEW_A_WORD * words)

    def _grow(self, spare: int) -> None:
        count = int(self.learned.counters[PATTERNS])
        size = 1 << (count + spare).bit_length()
        keys, logs, sums = np.zeros(size, np.int64), np.zeros(size), _sums(size)
        keys[:count], logs[:count], sums[:count] = self._patterns()
        table = index_table(keys[:count], size)
        self.learned = self.learned._replace(factors=Factors(logs, sums), keys=keys, table=table)

    def _patterns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count, (logs, sums) = self.learned.counters[PATTERNS], self.learned.factors
        return self.learned.keys[:count], logs[:count], sums[:count]

    def weights(self) -> Weights:
        clock = self.learned.counters[CLOCK:].copy()
        return Weights(self._kept, *self.factors, *self._patterns(), clock)


def blend(mother: Weights, father: Weights) -> Weights:
    """The mother's weights, moved halfway to the father's in what both know. They share a voice."""

    def mean(logs: np.ndarray, sums: np.ndarray, his: Factors) -> Factors:
        on_her_clock = his.sums.copy()
        on_her_clock[:, WEIGHTED] *= mother.clock[0] / father.clock[0]
        return Factors((logs + his.logs) / 2, (sums + on_her_clock) / 2)

    _, hers, his = np.intersect1d(mother.keys, father.keys, return_indices=True)
    logs, sums = mother.pattern_logs.copy(), mother.pattern_sums.copy()
    patterns = Factors(father.pattern_logs[his], father.pattern_sums[his])
    logs[hers], sums[hers] = mean(logs[hers], sums[hers], patterns)
    child = mother._replace(pattern_logs=logs, pattern_sums=sums)
    if np.array_equal(mother.kept, father.kept):  # or the factors would be on different scales
        logs, sums = mean(mother.logs, mother.sums, Factors(father.logs, father.sums))
        child = child._replace(logs=logs, sums=sums)
    return child


def write_patterns(
    weights: Weights, index: FeatureIndex, typed: np.ndarray, passes: float
) -> RuleTable:
    """`typed` keys stay however faint. A pattern's use is how hard one pass pulled at it."""
    weights = weights.with_only(
        (np.abs(weights.averages()[1]) > _FAINT) | np.isin(weights.keys, typed)
    )
    exact, pinned = np.exp(weights.averages()[1]), np.isinf(weights.pattern_sums[:, SQUARES])
    factors = significant(exact, 3)
    factors[pinned] = significant(exact[pinned] * (exact[pinned] > 1e-299), 12)  # see `log_of`
    usage = weights.pattern_sums[:, USAGE] / passes
    return RuleTable.of(index.decode(weights.keys), factors=factors, usage=usage)

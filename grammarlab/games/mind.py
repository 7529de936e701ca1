"""What a hearer has learned, as arrays that can be copied, blended and saved."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from grammarlab.engine.conditions import Codebook
from grammarlab.grammar import log_of, significant
from grammarlab.kernels.lesson import CLOCK, CONDITIONS, SQUARES, USAGE, WEIGHTED, Factors, Learned
from grammarlab.kernels.table import index_table, new_table
from grammarlab.society import Knowledge

# AdaGrad's sum of squares before any lesson: it keeps a faint first gradient from a full step.
_CAUTION = 1.0
_FAINT = 0.02  # a learned condition with a smaller log-factor is not worth its line
_NEW_A_WORD = 100  # room for the conditions that one game may add


class Mind(NamedTuple):
    """Factors by fragment, and conditions by key; see `kernels.lesson.Factors`."""

    kept: np.ndarray
    logs: np.ndarray
    books: np.ndarray
    keys: np.ndarray
    condition_logs: np.ndarray
    condition_books: np.ndarray
    clock: np.ndarray

    @classmethod
    def new(cls, kept: np.ndarray, logs: np.ndarray, pinned: np.ndarray) -> Mind:
        none = np.zeros(0, np.int64), np.zeros(0), _books(0)
        return cls(kept, logs, _books(len(logs), pinned), *none, np.ones(1, np.int64))

    def with_conditions(
        self, factors: Mapping[str, float], book: Codebook, pinned: Container[str]
    ) -> Mind:
        return self._replace(
            keys=book.encode(list(factors)),
            condition_logs=log_of(np.array(list(factors.values()))),
            condition_books=_books(len(factors), np.array([r in pinned for r in factors], bool)),
        )

    def with_only(self, conditions: np.ndarray) -> Mind:
        return self._replace(
            keys=self.keys[conditions],
            condition_logs=self.condition_logs[conditions],
            condition_books=self.condition_books[conditions],
        )

    def averages(self) -> tuple[np.ndarray, np.ndarray]:
        """The running averages of the log-factors of fragments and of conditions."""
        return (
            self.logs - self.books[:, WEIGHTED] / self.clock,
            self.condition_logs - self.condition_books[:, WEIGHTED] / self.clock,
        )


def _books(size: int, pinned: np.ndarray | bool = False) -> np.ndarray:
    books = np.zeros((size, 4))
    books[:, SQUARES] = np.where(pinned, np.inf, _CAUTION)
    return books


class Attention:
    """A copy of a mind that the kernels can write to, for one pass over so many words."""

    def __init__(self, mind: Mind, words: int) -> None:
        self._kept, self.factors = mind.kept, Factors(mind.logs.copy(), mind.books.copy())
        counters = np.zeros(3, np.int64)
        counters[CONDITIONS], counters[CLOCK] = len(mind.keys), mind.clock[0]
        conditions = Factors(mind.condition_logs, mind.condition_books)
        self.learned = Learned(conditions, mind.keys, new_table(0), new_table(6 * words), counters)
        self._grow(0)

    def make_room(self, words: int) -> None:
        """Before a game. The table is kept small, as it is read far more than written."""
        if self.learned.counters[CONDITIONS] + _NEW_A_WORD * words > len(self.learned.keys):
            self._grow(_NEW_A_WORD * words)

    def _grow(self, spare: int) -> None:
        count = int(self.learned.counters[CONDITIONS])
        size = 1 << (count + spare).bit_length()
        keys, logs, books = np.zeros(size, np.int64), np.zeros(size), _books(size)
        keys[:count], logs[:count], books[:count] = self._conditions()
        table = index_table(keys[:count], size)
        self.learned = self.learned._replace(factors=Factors(logs, books), keys=keys, table=table)

    def _conditions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count, (logs, books) = self.learned.counters[CONDITIONS], self.learned.factors
        return self.learned.keys[:count], logs[:count], books[:count]

    def mind(self) -> Mind:
        clock = self.learned.counters[CLOCK:].copy()
        return Mind(self._kept, *self.factors, *self._conditions(), clock)


def blend(mother: Mind, father: Mind) -> Mind:
    """The mother's mind, moved halfway to the father's in what both know. They share a backbone."""

    def mean(logs: np.ndarray, books: np.ndarray, his: Factors) -> Factors:
        on_her_clock = his.books.copy()
        on_her_clock[:, WEIGHTED] *= mother.clock[0] / father.clock[0]
        return Factors((logs + his.logs) / 2, (books + on_her_clock) / 2)

    _, hers, his = np.intersect1d(mother.keys, father.keys, return_indices=True)
    logs, books = mother.condition_logs.copy(), mother.condition_books.copy()
    conditions = Factors(father.condition_logs[his], father.condition_books[his])
    logs[hers], books[hers] = mean(logs[hers], books[hers], conditions)
    child = mother._replace(condition_logs=logs, condition_books=books)
    if np.array_equal(mother.kept, father.kept):  # or the factors would be on different scales
        logs, books = mean(mother.logs, mother.books, Factors(father.logs, father.books))
        child = child._replace(logs=logs, books=books)
    return child


def write_conditions(mind: Mind, book: Codebook, typed: np.ndarray, passes: float) -> Knowledge:
    """`typed` keys stay however faint. A condition's use is how hard one pass pulled at it."""
    mind = mind.with_only((np.abs(mind.averages()[1]) > _FAINT) | np.isin(mind.keys, typed))
    exact, pinned = np.exp(mind.averages()[1]), np.isinf(mind.condition_books[:, SQUARES])
    factors = significant(exact, 3)
    factors[pinned] = significant(exact[pinned] * (exact[pinned] > 1e-299), 12)  # see `log_of`
    usage = mind.condition_books[:, USAGE] / passes
    return Knowledge(tuple(book.decode(mind.keys)), np.ones(len(factors)), factors, usage)

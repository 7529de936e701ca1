"""Which tests hold for which spans of a sentence, in arrays by width and start."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from grammarlab.engine.reading import Holding
from grammarlab.grammar.attributes import (
    LENGTH,
    PLACES,
    REACH,
    ROWS,
    Anchor,
    length_name,
)
from grammarlab.grammar.rules import Test


class Partition(NamedTuple):
    """Just the tests `holdings[part[width, start]]` hold for a span. The first is empty."""

    holdings: tuple[Holding, ...]
    part: np.ndarray


class Spans:
    def __init__(self, seen: Sequence[tuple[str, ...]], words: int) -> None:
        """`seen` is that of `Surroundings`."""
        self._seen = seen
        self._numbered: dict[str, tuple[dict[str, int], np.ndarray]] = {}
        self._words = words
        self._start = np.arange(words)
        self._end = self._start + np.arange(words + 1)[:, None]
        self._exists = (self._end > self._start) & (self._end <= words)

    def passing(self, tests: tuple[Test, ...]) -> np.ndarray | None:
        """None if no span passes them all."""
        for test in tests:
            if test.wanted and self.values(test).keys().isdisjoint(test.wanted):
                return None
        passing = self._exists
        for test in tests:
            passing = passing & self._passing(test)
        return passing if passing.any() else None

    def values(self, test: Test) -> dict[str, int]:
        """Those that a test may see in this sentence, numbered."""
        return self._column(test)[0]

    def _column(self, test: Test) -> tuple[dict[str, int], np.ndarray]:
        """With the number of the value at each position, or for a length at each width."""
        name = LENGTH if test.place == LENGTH else test.attribute
        if name not in self._numbered:
            if name == LENGTH:
                texts = [length_name(max(width, 1)) for width in range(self._words + 1)]
            else:
                texts = list(map(itemgetter(ROWS.index(name)), self._seen))
            numbers: dict[str, int] = {}
            column = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
            self._numbered[name] = numbers, column
        return self._numbered[name]

    def _at(self, side: Test) -> np.ndarray:
        column = self._column(side)[1]
        if side.place == LENGTH:
            return column[:, None]
        place = PLACES[side.place]
        anchors = self._start if place.anchor is Anchor.START else self._end
        return column.take(anchors + REACH + place.offset, mode="clip")

    def _passing(self, test: Test) -> np.ndarray:
        one, *other = map(self._at, test.sides)
        if other:
            return (one == other[0]) != test.is_negated
        return np.array([test.accepts(value) for value in self.values(test)])[one]


def partition(tested: Iterable[tuple[tuple[Test, ...], np.ndarray]]) -> Partition:
    """The spans by which of some groups of tests they pass."""
    holdings: list[Holding] = [frozenset()]
    part: np.ndarray = np.zeros((), int)
    for tests, passing in tested:
        part = 2 * part + passing
        occurs = np.bincount(part.ravel()) > 0  # 0 does, as no span has the width 0
        part = (np.cumsum(occurs) - 1)[part]
        kept = np.flatnonzero(occurs).tolist()
        holdings = [holdings[k // 2] | {tests} if k % 2 else holdings[k // 2] for k in kept]
    return Partition(tuple(holdings), part)

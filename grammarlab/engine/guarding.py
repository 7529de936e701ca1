"""Which tests hold for which spans of a sentence, in arrays by width and start."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
from grammarlab.grammar.matching import Surroundings
from grammarlab.grammar.rules import Test


class Partition(NamedTuple):
    """Just the tests `holdings[part[width, start]]` hold for a span. The first is empty."""

    holdings: tuple[Holding, ...]
    part: np.ndarray


class Spans:
    def __init__(self, words: Sequence[str], tags: Sequence[str]) -> None:
        self._places: dict[tuple[str, str], list[int]] = defaultdict(list)
        for place, seen in enumerate(Surroundings(words, tags).seen):
            for look in zip(ROWS, seen, strict=True):
                self._places[look].append(place)
        self._words = len(words)
        self._start = np.arange(len(words))
        self._end = self._start + np.arange(len(words) + 1)[:, None]
        self._exists = (self._end > self._start) & (self._end <= len(words))

    def passing(self, tests: tuple[Test, ...]) -> np.ndarray | None:
        """None if no span passes them all."""
        if any(t.place != LENGTH and (t.attribute, t.value) not in self._places for t in tests):
            return None
        passing = self._exists
        for test in tests:
            passing = passing & self._passing(test)
        return passing if passing.any() else None

    def _passing(self, test: Test) -> np.ndarray:
        if test.place == LENGTH:
            fitting = (length_name(width) == test.value for width in range(self._words + 1))
            return np.fromiter(fitting, bool)[:, None]
        there = np.zeros(2 * (self._words + REACH), bool)
        there[self._places[test.attribute, test.value]] = True
        place = PLACES[test.place]
        anchors = self._start if place.anchor is Anchor.START else self._end
        return there[anchors + REACH + place.offset]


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

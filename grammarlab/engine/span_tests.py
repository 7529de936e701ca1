"""Many groups of tests at once, against all the spans of a sentence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.engine.anchoring import SpanTest, SpanTests
from grammarlab.grammar.attributes import LENGTHS, REACH, ROWS, length_name

Seen = Sequence[tuple[str, ...]]


class Passing(NamedTuple):
    """The groups that some span passes, and for each of them which spans, by width and start."""

    groups: np.ndarray
    spans: np.ndarray


class SpanTable:
    """Most tests look at one word from one edge, and so are settled once for each boundary."""

    def __init__(self, groups: Sequence[SpanTests]) -> None:
        self._lengths = np.ones((len(groups), len(LENGTHS)), bool)
        self._compared: list[tuple[int, SpanTest]] = []
        # By attribute and value, the tests of one word that name it.
        self._naming: dict[int, dict[str, list[int]]] = defaultdict(dict)
        rows: list[tuple[int, ...]] = []
        for group, tests in enumerate(groups):
            for test, looks in tests:
                if not looks:
                    self._lengths[group] &= np.array(list(map(test.accepts, LENGTHS)))
                elif len(looks) > 1:
                    self._compared.append((group, SpanTest(test, looks)))
                else:
                    naming = self._naming[ROWS.index(test.attribute)]
                    for value in test.values:
                        naming.setdefault(value, []).append(len(rows))
                    rows.append((group, *looks[0], test.is_negated))
        self._group, self._edge, self._offset, self._is_negated = (
            np.array(rows, int).reshape(-1, 4).T
        )

    def passing(self, seen: Seen, words: int) -> Passing:
        """`seen` is that of `Surroundings`."""
        if not len(self._lengths):
            return Passing(np.zeros(0, int), np.zeros((0, words + 1, words), bool))
        start, width = np.arange(words), np.arange(words + 1)
        end = np.minimum(start + width[:, None], words)
        at_start, at_end = self._by_boundary(seen)
        is_hopeful = at_start[:, :-1].any(axis=1) & at_end[:, 1:].any(axis=1)
        groups = np.flatnonzero(is_hopeful)
        bands = [LENGTHS.index(length_name(max(own, 1))) for own in range(words + 1)]
        spans = at_start[groups, None, :-1] & at_end[groups][:, end]
        spans &= self._lengths[groups][:, bands, None] & (end - start == width[:, None])
        spans[:, 0] = False
        for group, (test, looks) in self._compared:
            if is_hopeful[group]:
                row = ROWS.index(test.attribute)
                numbers: dict[str, int] = {}
                values = np.array([numbers.setdefault(own[row], len(numbers)) for own in seen])
                places = ((end if at else start) + offset + REACH for at, offset in looks)
                one, other = (values.take(place, mode="clip") for place in places)
                spans[groups.searchsorted(group)] &= (one == other) != test.is_negated
        is_passed = spans.any(axis=(1, 2))
        return Passing(groups[is_passed], np.ascontiguousarray(spans[is_passed]))

    def _by_boundary(self, seen: Seen) -> np.ndarray:
        """For a span's start and for its end: by group, the boundaries that its tests allow."""
        named = [
            test * len(seen) + place
            for row, naming in self._naming.items()
            for place, values in enumerate(seen)
            for test in naming.get(values[row], ())
        ]
        is_named = np.zeros((len(self._group), len(seen)), bool)
        is_named.put(np.array(named, int), True)
        boundaries = np.arange(len(seen) - 2 * REACH + 1)
        places = np.clip(boundaries + self._offset[:, None] + REACH, 0, len(seen) - 1)
        test, failed = np.nonzero(
            np.take_along_axis(is_named, places, 1) == self._is_negated[:, None]
        )
        allowed = np.ones((2, len(self._lengths), len(boundaries)), bool)
        allowed[self._edge[test], self._group[test], failed] = False
        return allowed

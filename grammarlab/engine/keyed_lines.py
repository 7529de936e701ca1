"""A grammar's patterns as keys. A line with sets has several, and lines may share a key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.engine.features import FeatureIndex
from grammarlab.grammar.attributes import Source
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.sets import count_terms, terms

# A line that stands for more is cheaper in the chart, which takes a set whole.
_MOST_KEYS = 20_000


class KeyedLines(NamedTuple):
    """Entry i says that each match of `key[i]` counts `sign[i]` times for `lines[line[i]]`."""

    lines: Sequence[Rule]
    line: np.ndarray
    key: np.ndarray
    sign: np.ndarray

    @classmethod
    def of(cls, index: FeatureIndex, lines: Sequence[Rule], wanted: np.ndarray) -> KeyedLines:
        """Of the `wanted` lines, those that can be looked up wholly by key."""
        line = np.flatnonzero(wanted)
        key = index.encode([lines[row] for row in line.tolist()])
        others = (row for row in line[key < 0].tolist() if _has_terms(lines[row]))
        more = [(row, *term) for row in others for term in terms(lines[row])]
        line, key = line[key >= 0], key[key >= 0]
        sign = np.ones(len(key))
        if more:
            rows, rules, signs = zip(*more, strict=True)
            line, key = np.append(line, rows), np.append(key, index.encode(rules))
            sign = np.append(sign, signs)
        return cls(lines, line, key, sign).take(~np.isin(line, line[key < 0]))

    def with_lines(self, index: FeatureIndex, lines: Sequence[Rule]) -> KeyedLines:
        """With more lines after its own."""
        _, line, key, sign = KeyedLines.of(index, lines, np.ones(len(lines), bool))
        columns = (self.line, line + len(self.lines)), (self.key, key), (self.sign, sign)
        return KeyedLines((*self.lines, *lines), *map(np.concatenate, columns))

    @property
    def has_keys(self) -> np.ndarray:
        """By line."""
        return np.bincount(self.line, minlength=len(self.lines)) > 0

    def take(self, entries: np.ndarray) -> KeyedLines:
        return KeyedLines(self.lines, self.line[entries], self.key[entries], self.sign[entries])

    def blind_to(self, index: FeatureIndex, source: Source) -> KeyedLines:
        """Without the lines that read this source: where it is unknown, not even `!=` holds."""
        return self.take(~np.isin(self.line, self.line[index.reads(self.key, source)]))

    def summed(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct keys and their log-factors, given those of the lines."""
        keys, which = np.unique(self.key, return_inverse=True)
        return keys, np.bincount(which, self.sign * logs[self.line], len(keys)).astype(float)

    def uses(self, keys: np.ndarray, times: np.ndarray) -> dict[Rule, float]:
        """How often each line holds, given how often some distinct keys do."""
        by_key = dict(zip(keys.tolist(), times.tolist(), strict=True))
        held = self.take(np.isin(self.key, keys))
        sums = np.bincount(held.line, held.sign * [by_key[key] for key in held.key.tolist()])
        return {self.lines[row]: float(sums[row]) for row in np.flatnonzero(sums > 1e-9).tolist()}


def _has_terms(line: Rule) -> bool:
    """No chart sees usual tags or steps, so such a line has keys however many it takes."""
    if line.is_plain:
        return False
    return count_terms(line) <= _MOST_KEYS or line.reads(Source.USUAL_TAG) or line.is_step

"""A sentence as the `values` of `kernels.sites`: a number for all that a test can see of it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from struct import pack

import numpy as np

from grammarlab.grammar.attributes import LENGTHS, REACH, READ_FROM, ROWS, Source, length_name, read

# The rows of `values` that follow those of the attributes.
LENGTH_ROW, ALWAYS_ROW = len(ROWS), len(ROWS) + 1
_ROWS_OF = {
    source: slice(ROWS.index(names[0]), ROWS.index(names[-1]) + 1)
    for source, names in READ_FROM.items()
}


class Describer:
    """It remembers each word's numbers, and so is good only while `numbers` does not grow.

    Where patterns compare two places, values without a number are told apart by negative ones.
    """

    def __init__(self, numbers: Mapping[str, int], compared: Collection[str] = ()) -> None:
        def column(source: Source, text: str) -> bytes:
            values = read(source, text)
            return pack(f"{len(values)}i", *[numbers.get(value, 0) for value in values])

        @lru_cache(maxsize=256)
        def blank(words: int) -> np.ndarray:
            values = np.zeros((ALWAYS_ROW + 1, words + 2 * REACH), np.int32)
            values[LENGTH_ROW] = [lengths[length_name(n)] for n in range(values.shape[1])]
            values[ALWAYS_ROW] = 1
            return values

        lengths = {name: numbers.get(name, -band) for band, name in enumerate(LENGTHS)}
        self._is_needed, self._blank = bool(numbers or compared), blank
        self._compared = {
            source: [row for row, name in enumerate(names) if name in compared]
            for source, names in READ_FROM.items()
        }
        self._columns = {source: lru_cache(1 << 15)(partial(column, source)) for source in Source}
        edge = numbers.get("", 0)
        self._edges = {s: pack("i", edge) * len(READ_FROM[s]) * REACH for s in Source}

    def blank(self, words: int) -> np.ndarray:
        """Values in which no test of a word holds."""
        return self._blank(words).copy()

    def fill(self, values: np.ndarray, source: Source, texts: Sequence[str]) -> None:
        """Write what tests see of a sentence's words or tags."""
        if self._is_needed:
            rows, edge = values[_ROWS_OF[source]], self._edges[source]
            columns = b"".join((edge, *map(self._columns[source], texts), edge))
            rows[:] = np.frombuffer(columns, np.int32).reshape(-1, len(rows)).T
            for row in self._compared[source]:
                own, others = rows[row, REACH:-REACH], {"": 0}
                for i in np.flatnonzero(own == 0).tolist():
                    own[i] = others.setdefault(read(source, texts[i])[row], -len(others))

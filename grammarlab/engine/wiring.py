"""The rules of a refined chart, as they are gathered, with the gates and stems between them."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from grammarlab.engine.encoding import Numbering
from grammarlab.engine.gating import PASS, Column, Terms

_OPEN = Column()


class Wiring:
    """Until all variants are known, gates and stems have the numbers from -2 down."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, int, int, int]] = []
        self.logs: list[float] = []
        self.columns = Numbering()
        self.columns[_OPEN]
        self._numbers: dict[Hashable, int] = {}
        # For each gate its column and -1, and for each stem 0 and the variant that it builds.
        self.extras: list[tuple[int, int]] = []

    def add(self, parent: int, children: list[int], step: int, log: float = 0.0) -> None:
        self.rows.append((parent, children[0], children[1] if len(children) > 1 else -1, step))
        self.logs.append(log)

    def gate(self, below: int, column: Column) -> int:
        """What stands for `below` with a column's factors."""
        if column == _OPEN:
            return below
        number = self.columns[column]
        if (below, number) not in self._numbers:
            self.add(self._new((below, number), number, -1), [below], PASS)
        return self._numbers[below, number]

    def stem(self, above: int, terms: Terms) -> int:
        """What a binary step builds in place of `above`, to get these terms for its own span."""
        if not terms:
            return above
        if (above, terms) not in self._numbers:
            self.add(above, [self.gate(self._new((above, terms), 0, above), Column(terms))], PASS)
        return self._numbers[above, terms]

    def _new(self, key: Hashable, column: int, above: int) -> int:
        self._numbers[key] = -2 - len(self.extras)
        self.extras.append((column, above))
        return self._numbers[key]

    def steps(self, variants: int) -> np.ndarray:
        """Rows of parent, left, right (-1: none) and step, with the extras after the variants."""
        rows = np.array(self.rows, np.int64).reshape(-1, 4)
        return np.where(rows < -1, variants - 2 - rows, rows)

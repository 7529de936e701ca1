"""A chart that also holds what a few new rules would build, as in Wu and Manber's `agrep`.

Each table has a *level* for each number of new rules that may be spent, and a level holds all that
the lower ones do. With + for a sum of levels, and << for passing over a child:

    done[i, j] = the union over k of (done[i, k] + ahead[k, j]) << 1
    rest[i, k] = the union over j of rest[i, j] >> 1 + ahead[k, j]
    gaps[k, j] = the union over i of done[i, k] + rest[i, j] >> 1

`cells` are the symbols over a span, and `ahead` the slots before those. `done` are the slots that a
span leads to from a rule's start, and `rest` those from which the goal can then be reached. `gaps`
are the slots whose child is wanted over a span, and `needs` those children.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from grammarlab.grammar.rules import Child
from grammarlab.mutation.growth.slots import Slots, Symbols

_NOTHING: Symbols = frozenset()


def shares(total: int) -> list[tuple[int, int]]:
    """The ways to spend so many new rules on two parts."""
    return [(first, total - first) for first in range(total + 1)]


class Chart:
    """`leaves` are the symbols that each word offers."""

    def __init__(self, slots: Slots, start: Child, leaves: Sequence[Symbols]) -> None:
        self.slots, self.start, self.leaves, self.size = slots, start, leaves, len(leaves)
        self.cells: list[list[list[Symbols]]] = []
        self.needs: list[list[list[Symbols]]] = []
        self.done: list[list[list[int]]] = []
        self.rest: list[list[list[int]]] = []
        self.gaps: list[list[list[int]]] = []
        self._ahead: list[list[list[int]]] = []
        # As `done`, for a rule with one child added, dropped or replaced.
        self._edited: list[list[list[int]]] = []
        self._go_up()

    def reaches(self, level: int = 0) -> bool:
        return self.start in self.cells[level][0][self.size]

    def fill(self, level: int) -> None:
        """All tables, up to this level."""
        while len(self.cells) <= level:
            self._go_up()
        while len(self.needs) <= level:
            self._go_down()

    def spans(self) -> Iterator[tuple[int, int]]:
        """The shortest first."""
        for width in range(1, self.size + 1):
            yield from ((i, i + width) for i in range(self.size - width + 1))

    def _new_level(self, table: list, blank: Any = 0) -> list[list[Any]]:
        table.append([[blank] * (self.size + 1) for _ in range(self.size + 1)])
        return table[-1]

    def _go_up(self) -> None:
        slots, level = self.slots, len(self.cells)
        cells, ahead = self._new_level(self.cells, _NOTHING), self._new_level(self._ahead)
        done, edited = self._new_level(self.done), self._new_level(self._edited)
        for i in range(self.size + 1):
            done[i][i] = slots.starts
            edited[i][i] = (slots.starts & slots.loose) << 1 if level else 0
        for i, j in self.spans():
            reached = self._advanced(self.done, level, i, j)
            found = set(self.leaves[i] if j == i + 1 else ())
            if level:
                edited[i][j] = self._with_edit(level, i, j)
                found |= self._joined(level - 1, i, j)
            found |= slots.completed(reached | edited[i][j])
            cells[i][j], ahead[i][j] = slots.closed(frozenset(found))
            done[i][j] = reached | (slots.starts & ahead[i][j]) << 1

    def _advanced(self, table: list[list[list[int]]], level: int, i: int, j: int) -> int:
        reached = 0
        for left, right in shares(level):
            row, ahead = table[left][i], self._ahead[right]
            for k in range(i, j):
                if row[k] and ahead[k][j]:
                    reached |= row[k] & ahead[k][j]
        return reached << 1

    def _with_edit(self, level: int, i: int, j: int) -> int:
        """Here a head stays in its place. Only `mutants` goes further, with one rule at a time."""
        stopped = 0
        for left, right in shares(level - 1):
            for k in range(i, j):
                if self.cells[right][k][j]:
                    stopped |= self.done[left][i][k]
        skipped = ((stopped | self.done[level - 1][i][j]) & self.slots.loose) << 1
        return stopped | skipped | self._advanced(self._edited, level, i, j)

    def _joined(self, level: int, i: int, j: int) -> set[Child]:
        """The labels of two pieces, of which one is the head, or of two conjuncts."""
        pieces: set[Child] = set()
        conjoined: set[Child] = set()
        for left, right in shares(level):
            for k in range(i + 1, j):
                one, other = self.cells[left][i][k], self.cells[right][k][j]
                pieces.update(*(one, other) if one and other else ())
                conjoined |= one & self.cells[right][k + 1][j]
        return conjoined.union(pieces, *(self.slots.heads.get(piece, ()) for piece in pieces))

    def _go_down(self) -> None:
        slots, level = self.slots, len(self.needs)
        needs = self._new_level(self.needs, _NOTHING)
        rest, gaps = self._new_level(self.rest), self._new_level(self.gaps)
        for i, j in reversed([*self.spans()]):
            rest[i][j] = self._going_on(level, i, j)
            for left, right in shares(level):
                done, outer = self.done[left], self.rest[right]
                for k in range(i):
                    if done[k][i] and outer[k][j]:
                        gaps[i][j] |= done[k][i] << 1 & outer[k][j]
            gaps[i][j] = (gaps[i][j] & ~slots.starts | slots.starts << 1 & rest[i][j]) >> 1
            fresh = slots.awaited(gaps[i][j]) | ({self.start} if j - i == self.size else set())
            while fresh:
                needs[i][j] |= fresh
                for label in fresh:
                    rest[i][j] |= slots.ends_of.get(label, 0)
                gaps[i][j] |= (first := slots.starts & rest[i][j] >> 1)
                fresh = slots.awaited(first & slots.ends >> 1) - needs[i][j]
        for i in range(self.size):
            rest[i][i] = self._going_on(level, i, i)

    def _going_on(self, level: int, i: int, k: int) -> int:
        slots = 0
        for left, right in shares(level):
            rest, ahead = self.rest[left][i], self._ahead[right][k]
            for j in range(k + 1, self.size + 1):
                if rest[j] and ahead[j]:
                    slots |= rest[j] >> 1 & ahead[j]
        return slots

"""What a grammar has counted: a digest of each tree, and a checksum of the counts.

The checksum tells which counts were edited by hand, and by how much, even where the line has been
deleted. It is an invertible Bloom lookup table (Goodrich and Mitzenmacher, 2011). A rule has a key,
which picks a cell in each of `_ROWS` rows. A cell holds the sum of its rules' counts, and the sum
of count * key. Take the stored cells from those of the lines as they stand, and only the edits are
left. A cell with one edit gives its key away; taking that edit out lays others bare.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Tree

# Among the digests, this stands for trees that were counted before any record was kept.
EARLIER = "earlier"
_ROWS, _WIDTH = 4, 80  # enough for some 240 edits
_CELL = struct.Struct("<IQ")
CHECKSUM_BYTES = _ROWS * _WIDTH * _CELL.size
_COUNTS, _PRIME = 1 << 32, (1 << 61) - 1  # the moduli of a cell's two sums
_UNIT = 0.01  # counts are summed as whole numbers of these
_HASH_BYTES, _SEAL_BITS = 6, 12


class Ledger(NamedTuple):
    """`trees` are sorted, and a digest stands as often as its tree was counted."""

    trees: tuple[str, ...] = ()
    checksum: bytes = b""

    def __repr__(self) -> str:
        return f"<Ledger of {len(self.trees):,} trees>"

    @classmethod
    def of(cls, trees: Iterable[Tree], counts: RuleTable) -> Ledger:
        """For the `counts` that the trees give."""
        return cls(tuple(sorted(map(digest, trees))), _Cells().add_table(counts, 1).packed())

    @property
    def is_whole(self) -> bool:
        """Whether it lists all the trees that the counts come from."""
        return bool(self.trees) and EARLIER not in self.trees

    def after(self, old: RuleTable, new: RuleTable) -> Ledger:
        """For a table that a stage has changed. Hand edits still show, and its changes do not."""
        if not self.checksum or old is new:
            return self
        places = old.positions(new)
        is_same = (places >= 0) & (np.append(_units(old), 0)[places] == _units(new))
        gone = np.setdiff1d(np.arange(len(old)), places[is_same])
        cells = _Cells(self.checksum).add_table(old.take(gone), -1).add_table(new.take(~is_same), 1)
        return self._replace(checksum=cells.packed())

    def checksum_with(self, other: Ledger, base: Ledger) -> bytes:
        """For this one's counts, plus all that the other has counted since the base."""
        if base in (self, other):
            return other.checksum if self == base else self.checksum
        if not (self.checksum and other.checksum and base.checksum):
            return b""
        return _Cells(self.checksum).add(other.checksum, 1).add(base.checksum, -1).packed()

    def edits(self, table: RuleTable, rules: Iterable[Rule]) -> np.ndarray | None:
        """What hand edits to the table have added to each of these rules' counts, or taken away.

        None if there is no checksum, or if there are more edits than it can tell apart.
        """
        found = _Cells(self.checksum).add_table(table, -1).peeled() if self.checksum else None
        if found is None:
            return None
        return np.array([-_UNIT * found.get(_key(rule), 0) if found else 0.0 for rule in rules])


def digest(tree: Tree) -> str:
    return _hash(tree).hex()


def _hash(value: object) -> bytes:
    return blake2b(str(value).encode("utf-8", "surrogatepass"), digest_size=_HASH_BYTES).digest()


@lru_cache(maxsize=1 << 15)
def _key(rule: Rule) -> int:
    return _sealed(int.from_bytes(_hash(rule)))


def _sealed(number: int) -> int:
    """With some more bits, by which a key is told from the mean of several."""
    return number << _SEAL_BITS | pow(number, 3, _PRIME) % (1 << _SEAL_BITS)


def _units(table: RuleTable) -> np.ndarray:
    """The rules' counts. Mutants are left out: people delete them by the thousand."""
    counts = np.nan_to_num(table.counts).max(axis=0) * (~table.is_pattern & ~table.is_mutant)
    return np.ceil((counts.clip(max=1e7) / _UNIT).round(6)).astype(int)


def _places(key: int) -> list[int]:
    return [row * _WIDTH + key // _WIDTH**row % _WIDTH for row in range(_ROWS)]


class _Cells:
    def __init__(self, packed: bytes = bytes(CHECKSUM_BYTES)) -> None:
        self._counts, self._keys = map(list, zip(*_CELL.iter_unpack(packed), strict=True))

    def packed(self) -> bytes:
        cells = zip(self._counts, self._keys, strict=True)
        return b"".join(_CELL.pack(count % _COUNTS, keys % _PRIME) for count, keys in cells)

    def _add(self, key: int, count: int) -> None:
        for place in _places(key):
            self._counts[place] += count
            self._keys[place] += count * key

    def add(self, packed: bytes, sign: int) -> _Cells:
        for place, (count, keys) in enumerate(_CELL.iter_unpack(packed)):
            self._counts[place] += sign * count
            self._keys[place] += sign * keys
        return self

    def add_table(self, table: RuleTable, sign: int) -> _Cells:
        units = _units(table)
        for row in np.flatnonzero(units).tolist():
            self._add(_key(table[row]), sign * int(units[row]))
        return self

    def peeled(self) -> dict[int, int] | None:
        """The counts by key, or None if some cannot be told apart. It empties the cells."""
        found: dict[int, int] = {}
        waiting = list(range(_ROWS * _WIDTH))
        while waiting and len(found) < _ROWS * _WIDTH:
            place = waiting.pop()
            if count := (self._counts[place] + _COUNTS // 2) % _COUNTS - _COUNTS // 2:
                key = self._keys[place] * pow(count, -1, _PRIME) % _PRIME
                if key == _sealed(key >> _SEAL_BITS) and place in _places(key) and key not in found:
                    found[key] = count
                    self._add(key, -count)
                    waiting += _places(key)
        return None if any(self.packed()) else found

"""The %counted and %checksum lines. There is one for each tree, so that a diff shows few."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator

from grammarlab.formats.rulefile.comments import LEDGER, spell_heading
from grammarlab.grammar.ledger import CHECKSUM_BYTES, EARLIER, Ledger

OPENING = re.compile(r"\s*%(counted|checksum)\b")
_COUNTED = re.compile(rf"\s*%counted\s+([0-9a-f]{{12}}|{EARLIER})\s*(?:#.*)?")
_CHECKSUM = re.compile(r"\s*%checksum\s+([0-9]{2})\s+([A-Za-z0-9+/]{128})\s*(?:#.*)?")
_BYTES_A_LINE = 96
_PARTS = CHECKSUM_BYTES // _BYTES_A_LINE
_DAMAGED = (
    "the record of counted trees is damaged here; restore the line, or delete all %counted and "
    "%checksum lines and give the whole treebank to `evolve --treebank FILE --replace`"
)


def spell_ledger(ledger: Ledger) -> Iterator[str]:
    if ledger.trees:
        yield from ("", spell_heading(LEDGER))
    yield from (f"%counted {digest}" for digest in ledger.trees)
    for part, start in enumerate(range(0, len(ledger.checksum), _BYTES_A_LINE)):
        text = b64encode(ledger.checksum[start : start + _BYTES_A_LINE]).decode()
        yield f"%checksum {part:02} {text}"


def read_ledger(lines: dict[int, str], report: Callable[[str, int], None]) -> Ledger:
    """`lines` go by row, and `report` takes a message and a row."""
    trees, parts = [], []
    for row, line in lines.items():
        if found := _COUNTED.fullmatch(line):
            trees.append(found[1])
        elif found := _CHECKSUM.fullmatch(line):
            parts.append((int(found[1]), b64decode(found[2]), row))
        else:
            report(_DAMAGED, row)
            return Ledger()
    parts.sort()
    if parts and [number for number, _, _ in parts] != [*range(_PARTS)]:
        report(_DAMAGED, next((p for i, p in enumerate(parts) if p[0] != i), parts[-1])[2])
        return Ledger()
    return Ledger(tuple(sorted(trees)), b"".join(data for _, data, _ in parts))

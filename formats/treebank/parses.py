"""A parser's output: lined up with the gold trees, or as trees to learn from."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from grammarlab.base.frozen import counted
from grammarlab.errors import InputError
from grammarlab.formats.files import source_name
from grammarlab.formats.kinds import EMPTY
from grammarlab.formats.treebank.cleanup import cleaned, excess
from grammarlab.formats.treebank.detection import read_raw
from grammarlab.formats.treebank.reading import Options, Reading
from grammarlab.formats.treebank.sources import treebank_files
from grammarlab.tree import Tree


def read_parses(path: Path | None, expected: int, **options: Unpack[Options]) -> list[Tree | None]:
    """`expected` clean parses, with None for each failure.

    A blank line is a failure only if the parses fall short without it. Otherwise it is layout.
    """
    reading = Reading(**options, parses=True)
    files = treebank_files(path, reading.encoding, reading.notice, "the parses to score")
    entries = [entry for name, lines in files for entry in _entries(lines, name, reading)]
    if not entries:
        raise InputError(EMPTY, source_name(path))
    written = [parse for parse, blank in entries if not blank]
    if len(written) == expected:
        return written
    while len(entries) > expected and entries[-1][1]:
        entries.pop()
    if len(entries) != expected:
        blanks = len(entries) - len(written)
        found = f"{len(written)} parses" + (f" and {blanks} blank lines" if blanks else "")
        raise InputError(
            f"found {found} for {expected} gold trees; give one parse for each gold tree, "
            "with a blank line or () for a failure",
            source_name(path),
        )
    return [parse for parse, _ in entries]


def stream_parses(path: Path, **options: Unpack[Options]) -> Iterator[Tree]:
    """The clean parses. Failures and trees past the limits are left out, and counted in one note.

    Blank lines are failures where some parses follow each other without one.
    """
    reading = Reading(**options, parses=True)
    found = failed = blanks = gap = 0
    adjacent = False
    for name, lines in treebank_files(path, reading.encoding, reading.notice):
        for parse, blank in _entries(lines, name, reading):
            if blank:
                gap += 1
                continue
            adjacent, blanks, gap = adjacent or (found + failed > 0 and not gap), blanks + gap, 0
            if parse is None or excess(parse):
                failed += 1
            else:
                found += 1
                yield parse
    reading.report()
    if found and (failed := failed + blanks * adjacent):
        reading.notice(
            f"{source_name(path)}: left out {failed:,} of {counted(found + failed, 'parse')} "
            "as failed, blank or too large"
        )


def _entries(
    lines: Iterator[str], source: str, reading: Reading
) -> Iterator[tuple[Tree | None, bool]]:
    """Each parse, failure and blank line in turn, with whether it is blank."""
    for raw in read_raw(lines, source, reading):
        if isinstance(raw, InputError):
            raise raw
        if raw.tree is None or not raw.tree.children:
            yield None, raw.tree is None
            continue
        parse = cleaned(raw, source, reading)
        yield parse, parse is None

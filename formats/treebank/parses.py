"""A parser's output, lined up with the gold trees."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from grammarlab.errors import InputError
from grammarlab.formats.files import read_text, source_name
from grammarlab.formats.kinds import EMPTY
from grammarlab.formats.treebank.passages import passages
from grammarlab.formats.treebank.penn import TreeReader
from grammarlab.tree import Tree
from grammarlab.tree.cleaning import Cleaner

# What parsers write when they give up: (), (()), (TOP), (null).
_FAILURE = re.compile(r"[()\s]*+(?:(?:TOP|ROOT|null)\s*\)[)\s]*)?")


def read_parses(path: Path | None, expected: int, encoding: str | None = None) -> list[Tree | None]:
    """`expected` clean parses, with None for each failure.

    A blank line is a failure only if the parses fall short without it. Otherwise it is layout.
    """
    source, text = source_name(path), read_text(path, encoding, "the parses to score")
    if not text:
        raise InputError(EMPTY, source)
    entries = list(_entries(text, source))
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
            source,
        )
    return [parse for parse, _ in entries]


def _entries(text: str, source: str) -> Iterator[tuple[Tree | None, bool]]:
    """Each parse, failure and blank line in turn, with whether it is blank."""
    lines = text.removesuffix("\n").split("\n")
    reader, cleaner = TreeReader(source), Cleaner()
    done = 0
    for passage in passages(lines, source, eager=True):
        yield from ((None, True) for line in lines[done : passage.line - 1] if not line.strip())
        done = passage.line + passage.text.count("\n")
        if _FAILURE.fullmatch(passage.text):
            yield None, False
            continue
        roots = reader(passage)
        if any(root.is_tag for root in roots):
            roots = [Tree("", tuple(roots))]  # The pieces of one partial parse.
        for parse in map(cleaner, roots):
            yield parse, parse is None
    yield from ((None, True) for line in lines[done:] if not line.strip())

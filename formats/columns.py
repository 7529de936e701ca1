"""Sentences with one word a line, as in the CoNLL formats."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from grammarlab.errors import InputError
from grammarlab.formats.prose import Passage, single_lines
from grammarlab.tokenization import Excerpt
from grammarlab.tree import escape_brackets

# Comments, markup, CoNLL-U's multiword tokens and empty nodes. A line may have the word #.
_NO_WORD = re.compile(
    r"#(?!\t| +[#A-Z$]+(?: +\S+){0,2} *\Z)|-DOCSTART-|\d+[-.]\d+(?:\t[^\t]*){9}\Z"
)
_BREAK = re.compile(r"\s*(?:</?\w[^\t]*>\s*)?")
_CELL = re.compile(r"[^\t ]+")
_TAB_CELL = re.compile(r"[^\t ](?:[^\t]*[^\t ])?")


def read_columns(lines: Iterable[str], source: str) -> Iterator[Excerpt]:
    """The words stand after the column that numbers them, or else in the first."""
    rows = (line for line in single_lines(lines) if not _NO_WORD.match(line.text))
    for is_break, block in groupby(rows, lambda row: bool(_BREAK.fullmatch(row.text))):
        if not is_break:
            yield _sentence(list(block), source)


def _sentence(rows: list[Passage], source: str) -> Excerpt:
    table = [list((_TAB_CELL if "\t" in row.text else _CELL).finditer(row.text)) for row in rows]
    for row, cells in zip(rows, table, strict=True):
        if min(len(cells), 4) != min(len(table[0]), 4):
            message = "this line has other columns than the first of its sentence; "
            raise InputError(f"{message}give each word a line, with all columns", source, row.line)
    column = _word_column([[cell[0] for cell in cells] for cells in table])
    words = [(row.offset, cells[column]) for row, cells in zip(rows, table, strict=True)]
    return Excerpt.of(
        (
            (escape_brackets(cell[0].replace(" ", "\u00a0")), at + cell.start(), at + cell.end())
            for at, cell in words
        ),
        rows[0].line,
    )


def _word_column(table: list[list[str]]) -> int:
    """CoNLL-U numbers the words in its first column, and CoNLL-2012 in its third."""
    width = min(map(len, table))
    for column in (0, 2) if width > 10 else (0,) if width > 1 else ():
        numbers = [cells[column] for cells in table]
        if any(numbers == [str(n + first) for n in range(len(table))] for first in (0, 1)):
            return column + 1
    return 0

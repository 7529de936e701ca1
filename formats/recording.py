"""Today's parses, written into a suite in the place of its plain sentences."""

from __future__ import annotations

import json
import re
from pathlib import Path

from grammarlab.formats import files
from grammarlab.formats.suite import KNOWN, parse_suite, without_comment
from grammarlab.grammar import Grammar
from grammarlab.grammar.ledger import digest
from grammarlab.tree import Tree
from grammarlab.tree.cases import Case

_STAMP = re.compile(r"\s*# recorded ([0-9a-f]{4})\b")


class Recording:
    """A recorded tree is stamped with its digest. So one that a person has typed or corrected is
    told from it, and is never replaced."""

    def __init__(self, path: Path, grammar: Grammar, encoding: str | None = None) -> None:
        data, self._path = files.read_bytes(path), path
        self._old = files.decode(data, str(path), encoding).split("\n")
        self._suite = parse_suite(self._old, grammar, str(path), lambda message: None)
        self._lines, self._encoding = self._old.copy(), encoding or json.detect_encoding(data)
        self._newline = "\r\n" if "\r\n" in data.decode(self._encoding) else "\n"

    @property
    def changes(self) -> int:
        return sum(old != new for old, new in zip(self._old, self._lines, strict=True))

    def open_cases(self) -> list[Case]:
        """The plain sentences, and the trees that stand as they were recorded."""
        good = (case for case in self._suite if not case.starred)
        return [case for case in good if not case.marks or self._is_recorded(case)]

    def record(self, case: Case, tree: Tree) -> None:
        comment = _STAMP.sub("", self._comment(case), count=1)
        # A word that is just # must not start a comment.
        text = str(tree).replace(" # ", " \\# ")
        self._lines[case.line - 1] = f"{text}  # recorded {_stamp(tree)}{comment}"

    def mark_known(self, case: Case) -> None:
        self._lines[case.line - 1] = f"{KNOWN} {self._old[case.line - 1].lstrip()}"

    def save(self) -> None:
        if self.changes:
            with files.output(self._path) as stream:
                stream.write(self._newline.join(self._lines).encode(self._encoding))

    def _comment(self, case: Case) -> str:
        text = self._old[case.line - 1]
        return text[len(without_comment(text)) :].rstrip()

    def _is_recorded(self, case: Case) -> bool:
        found = _STAMP.match(self._comment(case))
        return bool(found and case.tree and not case.known and found[1] == _stamp(case.tree))


def _stamp(tree: Tree) -> str:
    return digest(tree)[:4]

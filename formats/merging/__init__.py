"""Three versions of a rule file in, one out, with its clashes marked."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from grammarlab.errors import GrammarlabError
from grammarlab.formats import files, load
from grammarlab.formats.arguments import as_grammar
from grammarlab.formats.merging.marks import marked
from grammarlab.formats.merging.typed import merge_typed
from grammarlab.formats.rulefile import comments, read_rules, scan_rules, write_rules
from grammarlab.formats.rulefile.frame import check_marks
from grammarlab.formats.rulefile.including import has_include
from grammarlab.grammar import Grammar
from grammarlab.workbench.merging import Clash, merge_grammars

Given = Grammar | str | PathLike[str]
_MADE_BY_STAGES = re.compile(r"^%(?:model|step|counted)\b", re.M)


@dataclass(frozen=True, repr=False)
class Merge:
    """The text of the merged rule file, and the subject of each clash that is marked in it."""

    text: str
    clashes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Merge, with clashes: {len(self.clashes):,}>"

    @property
    def grammar(self) -> Grammar:
        """It refuses a text with clashes, or with %include: write that to a file first."""
        return read_rules(self.text, "the merged grammar")


class _Version(NamedTuple):
    """A file with %include has no grammar here: git hands over copies that lie elsewhere."""

    text: str
    grammar: Grammar | None = None
    newline: str = "\n"


def merge(base: Given, ours: Given, theirs: Given, *, encoding: str | None = None) -> Merge:
    """What `ours` and `theirs` have each changed in `base`, which may be an empty file."""
    versions = old, mine, other = [
        _read(given, encoding, may_be_empty=not place)
        for place, given in enumerate((base, ours, theirs))
    ]
    texts = [version.text for version in versions]
    is_made = any(map(_MADE_BY_STAGES.search, texts))
    if is_made and mine.grammar and other.grammar and not has_include(old.text):
        grammar, found = merge_grammars(old.grammar, mine.grammar, other.grammar)
        text, clashes = _with_marks(grammar, found), [clash.subject for clash in found]
    else:
        text, clashes = merge_typed(*texts)
        if not clashes and mine.grammar and other.grammar:
            text, clashes = _with_faults_marked(text)
    return Merge(text.replace("\n", mine.newline), tuple(clashes))


def _read(given: Given, encoding: str | None, may_be_empty: bool) -> _Version:
    if not isinstance(given, str | PathLike):
        grammar = as_grammar(given)
        return _Version(write_rules(grammar), grammar)
    data, source = files.read_bytes(Path(given), load.WANTED), files.source_name(Path(given))
    if may_be_empty and not data.strip():
        return _Version("")
    if load.is_parquet(data):
        if not isinstance(value := load.loads(data, source), Grammar):
            raise GrammarlabError(f"{source} is a society; merge what `select` makes of it")
        return _Version(write_rules(value), value)
    text, newline = load.rule_text(data, source, encoding), "\r\n" if b"\r\n" in data else "\n"
    if has_include(text):
        check_marks(text, source)
        return _Version(text, None, newline)
    return _Version(text, read_rules(text, source, lambda warning: None), newline)


def _with_marks(grammar: Grammar, clashes: list[Clash]) -> str:
    """The clashes stand together under the directives, where they are the first thing seen."""
    text = write_rules(grammar)
    if not clashes:
        return text
    lines, marks = text.split("\n"), [""]
    for clash in clashes:
        ours, theirs = _own_lines(clash.ours, clash.theirs), _own_lines(clash.theirs, clash.ours)
        marks += marked([*ours, *map(comments.spell_comment, clash.advice)], theirs)
        if clash.subject.startswith("%"):
            disputed = {line.partition("  #")[0] for line in ours}
            lines = [line for line in lines if line.partition("  #")[0] not in disputed]
    place = lines.index("", next(i for i, line in enumerate(lines) if line.startswith("%weights")))
    return "\n".join([*lines[:place], *marks, *lines[place:]])


def _with_faults_marked(text: str) -> tuple[str, list[str]]:
    """Sound changes may be unsound together, as when each side makes probabilities sum to 1."""
    lines, faults = text.split("\n"), scan_rules(text, "", trees=False).errors
    for fault in reversed(faults):
        row = (fault.line or 1) - 1
        lines[row:row] = marked([comments.spell_comment(f"Once merged, {fault.message}")], [])
    return "\n".join(lines), [fault.message.partition(";")[0] for fault in faults]


def _own_lines(side: Grammar, other: Grammar) -> list[str]:
    shared = write_rules(replace(other, rules=other.rules.take([]))).split("\n")
    lines = write_rules(side).split("\n")[1:]
    return [line for line in lines if line not in shared and not comments.is_own(line)]

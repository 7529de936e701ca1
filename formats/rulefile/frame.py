"""The frame of a rule file: its format version, its end markers, and which lines are trees."""

from __future__ import annotations

import re

from grammarlab.errors import InputError
from grammarlab.formats.rulefile.comments import CANARY
from grammarlab.formats.rulefile.header import FORMAT

_MARKER = re.compile(r"\s*(%format\s+[0-9]+|%end\s+rules|%trees|%end\s+trees)\s*(?:#|$)")
_CLASH = re.compile(r"^(?:<{7,}|>{7,}|\|{7,}|={7,}$)(?:[ \t](?!.*->).*)?$", re.M)
_AGAIN = "run the command that wrote it again"


def check_marks(text: str, source: str) -> None:
    """Refuse a file in which `merge` or git has marked a clash."""
    has_marks = any(7 * sign in text for sign in "<=>|")
    if marks := [*_CLASH.finditer(text)] if has_marks else []:
        clashes = sum(mark[0].startswith("<") for mark in marks)
        raise InputError(
            f"a merge has marked a clash here{f', the first of {clashes:,}' * (clashes > 1)}; keep "
            "the lines that you want, and delete the marks <<<<<<<, ======= and >>>>>>>",
            source,
            text.count("\n", 0, marks[0].start()) + 1,
        )


def check_frame(lines: list[str], directives: list[int], source: str) -> int:
    """Refuse a file that is too new, cut short or re-encoded. Return the index of %trees.

    A file without trees gives the number of lines. `directives` are the lines that start with %.
    """
    awaited: list[str] = []
    framed = False
    trees = len(lines)
    for row in directives:
        marker = _MARKER.match(lines[row])
        match marker[1].split() if marker else None:
            case ["%format", version]:
                _check_version(version, source, row)
                framed = True
                awaited.append("%end rules")
            case ["%trees"]:
                trees = min(trees, row)
                awaited += ["%end trees"] if framed else []
            case ["%end", section] if f"%end {section}" in awaited:
                awaited.remove(f"%end {section}")

    last = len(lines) - (lines[-1] == "")
    if awaited:
        raise InputError(
            f"the rule file is cut short: it has no {awaited[0]}; {_AGAIN}, "
            f"or if you know it to be whole, add the line {awaited[0]}",
            source,
            last,
        )
    # A cut inside a line that opens a section leaves no marker to wait for.
    opener = "%trees" if framed else "%format " if len(lines) == 1 else ""
    if lines[-1] and opener.startswith(lines[-1]):
        raise InputError(f"the rule file is cut short; {_AGAIN}", source, last)
    for row in directives:
        _check_canary(lines[row], source, row)
    return trees


def _check_version(version: str, source: str, row: int) -> None:
    if float(version) > FORMAT:
        raise InputError(
            f"this rule file has format {version[:20]}, newer than the {FORMAT} that this "
            "grammarlab reads; upgrade grammarlab",
            source,
            row + 1,
        )


def _check_canary(line: str, source: str, row: int) -> None:
    if line.startswith("%format") and CANARY[:-1] in line and CANARY not in line:
        raise InputError(
            "this rule file was re-encoded and its words are damaged, as Windows PowerShell's | "
            "and > do; write it with -o FILE, and name that file in the next command",
            source,
            row + 1,
        )

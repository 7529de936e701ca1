"""Merging files that people have typed. Lines keep their order, their spacing and their company."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import starmap
from typing import Any, NamedTuple

from grammarlab.formats.merging.marks import marked
from grammarlab.formats.rulefile import comments
from grammarlab.formats.rulefile.including import has_include
from grammarlab.formats.rulefile.lines import LineReader
from grammarlab.formats.rulefile.meaning import UNTYPED, Dialect, Fault
from grammarlab.formats.rulefile.reader import CONTINUED, read_statement
from grammarlab.formats.rulefile.sets import read_set
from grammarlab.formats.rulefile.writer import spell_number
from grammarlab.grammar.rules import NamedSet
from grammarlab.grammar.table import Comment
from grammarlab.workbench.merging.three_way import (
    changed,
    collide,
    interleaved,
    merged_comment,
    merged_items,
    numbered,
)

# Quoted words, escapes and all else up to the comment, and then the comment.
_REMARK = re.compile(r"""((?:(?<![\w'])'[^' ]*'|"[^" ]*"|\\.|[^#])*+)#?(.*)""", re.S)
# What tells one directive from another: its name, its first word too, or all of it.
_DIRECTIVE = re.compile(
    r"%(?:(?:forbid|include|step|counted) .*|(?:set|voice|end|checksum) \S+|\S*)"
)
_ALTERNATIVE = re.compile(r"""(?:(?<![\w'])'[^']*'|"[^"]*"|\\.|\([^()]*\)|[^|])+""")
_COUNTS = re.compile(r"^\s*%weights\s+counts\b", re.M)

Key = tuple[str, int]


class _Item(NamedTuple):
    """What one alternative of a rule says, or a line of another kind, which is all `text`."""

    text: str
    number: float = UNTYPED
    factor: float = UNTYPED
    pinned: bool = False
    remark: str = ""

    @property
    def is_ban(self) -> bool:
        return 0 in (self.number, self.factor)

    def __str__(self) -> str:
        parts = [spell_number(self.number)] * (self.number != UNTYPED)
        parts += [f"* {spell_number(self.factor)}"] * (self.factor != UNTYPED)
        weight = " ".join(parts + ["pinned"] * self.pinned)
        return f"{self.text} [{weight}]" if weight else self.text


class _File(dict[Key, _Item]):
    """Its items by key, and for each the keys and the text of the statement that it stands in."""

    def __init__(self, text: str) -> None:
        statements = [*_statements(text.split("\n"))]
        names = [name for _, items in statements for name, _ in items]
        keys = iter(numbered(names))
        self.statements: dict[Key, tuple[tuple[Key, ...], str]] = {}
        for typed, items in statements:
            own = {next(keys): item for _, item in items}
            self.update(own)
            self.statements |= dict.fromkeys(own, (tuple(own), typed))


def merge_typed(base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged text, and the subject of each clash that is marked in it."""
    old, mine, other = _File(base), _File(ours), _File(theirs)
    # Beside %include a count replaces another, and so is no sum.
    adds = all(_COUNTS.search(text) and not has_include(text) for text in (ours, theirs))
    lines, clashes = [], []
    for keys in _layout(old, mine, other):
        items, marks = {}, []
        for key in keys:
            try:
                if _is_missed(key, old, mine, other) or _is_missed(key, old, other, mine):
                    raise _Clash
                items[key] = _merged(old.get(key), mine.get(key), other.get(key), adds)
            except _Clash:
                clashes.append(key[0])
                marks += marked(*(_spelled({key: one.get(key)}, one) for one in (mine, other)))
        is_respaced = mine.statements.get(keys[0]) != old.statements.get(keys[0])
        lines += _spelled(items, *((mine, other) if is_respaced else (other, mine))) + marks
    return "".join(f"{line}\n" for line in lines), clashes


class _Clash(Exception):
    pass


def _is_missed(key: Key, base: _File, one: _File, other: _File) -> bool:
    """Whether it is a set that one side has deleted, and that a new line of the other names."""
    if not key[0].startswith("%set ") or key in one or key not in base.keys() & other.keys():
        return False
    added = (item.text for own, item in other.items() if own not in base and item.text[:1] != "#")
    return any(key[0].split()[1] in re.split(r"[\s.\[}]", text) for text in added)


def _merged(
    base: _Item | None, ours: _Item | None, theirs: _Item | None, adds: bool
) -> _Item | None:
    if not collide(base, ours, theirs):
        return changed(base, ours, theirs)
    if not (ours and theirs):
        if (ours or theirs or _Item("")).is_ban and base and not base.is_ban:
            return ours or theirs
        raise _Clash
    old = base or _Item("")
    columns: list[Any] = [*zip(old, ours, theirs, strict=True)]
    text, number, factor, _, remark = columns
    notes = merged_comment(*map(Comment, remark)).beside
    item = _Item(*starmap(changed, columns))._replace(remark=notes)
    if ours.is_ban and theirs.is_ban:
        return ours._replace(pinned=item.pinned, remark=notes)
    if collide(*text) and ours.text.startswith("%set "):
        members = merged_items(*map(str.split, text))
        if len({member[0] in "'\"$‘“" for member in members[2:]}) != 1:  # none, or of both kinds
            raise _Clash
        item = item._replace(text=" ".join(members))
    elif collide(*text):
        raise _Clash
    is_weighed_twice = collide(*zip(number, factor, strict=True))
    if collide(*factor) or (is_weighed_twice and (ours.is_ban or theirs.is_ban)):
        raise _Clash
    if collide(*number):
        item = item._replace(number=round(ours.number + theirs.number - max(old.number, 0), 9))
        if (
            not adds
            or item.pinned
            or old.is_ban
            or min(item.number, ours.number, theirs.number) <= 0
        ):
            raise _Clash
    return item


def _layout(base: _File, ours: _File, theirs: _File) -> list[list[Key]]:
    """The keys of each statement: arranged as we have them, or as they do if only they have moved
    any. A new alternative joins those beside which it was typed."""
    shared = base.keys() & ours.keys() & theirs.keys()

    def arrangement(file: _File) -> list[list[Key]]:
        groups = dict.fromkeys(file.statements[key][0] for key in file if key in shared)
        return [[key for key in keys if key in shared] for keys in groups]

    have_they_moved = arrangement(base) == arrangement(ours) != arrangement(theirs)
    first, second = (theirs, ours) if have_they_moved else (ours, theirs)
    statements: dict[Key, list[Key]] = defaultdict(list)
    for key in interleaved([*first], [*second]):
        company = (key,) if key in first else second.statements[key][0]
        known = next((one for one in company if one in first), None)
        statements[first.statements[known][0][0] if known else company[0]].append(key)
    return [*statements.values()]


def _spelled(items: dict[Key, _Item | None], *files: _File) -> list[str]:
    """A statement as one of the files has it, if one does."""
    kept = {key: item for key, item in items.items() if item}
    if not kept:
        return []
    for file in files:
        keys, typed = file.statements.get(next(iter(kept)), ((), ""))
        if {key: file[key] for key in keys} == kept:
            return [typed]
    first, *others = kept.values()
    remark = " # ".join(dict.fromkeys(item.remark for item in kept.values() if item.remark))
    line = " | ".join([str(first), *(str(item).partition(" ->")[2].strip() for item in others)])
    return [comments.with_notes(line, Comment(remark))]


def _statements(lines: list[str]) -> Iterator[tuple[str, list[tuple[str, _Item]]]]:
    """Each as it was typed, with its items and their names. A blank line goes by the next line."""
    reader, rest, blanks = LineReader(Dialect(("a",), sets=_sets(lines)), lines), iter(lines), []
    for typed in rest:
        if not typed.strip():
            blanks.append(typed)
            continue
        last = typed
        while typed.lstrip()[0] not in "#%(" and CONTINUED.fullmatch(last):
            last = next(rest, "")
            typed += f"\n{last}"
        items = _items(typed, reader)
        yield from ((blank, [(f"above {items[0][0]}", _Item(""))]) for blank in blanks)
        yield typed, items
        blanks.clear()


def _sets(lines: list[str]) -> dict[str, NamedSet]:
    sets = {}
    for line in lines:
        if line.split()[:1] == ["%set"]:
            with suppress(Fault):
                named, _ = read_set(line.partition("%set")[2])
                sets[named.name] = named
    return sets


def _items(typed: str, reader: LineReader) -> list[tuple[str, _Item]]:
    if typed.lstrip()[0] in "#(" or typed.lstrip().startswith("%step"):
        return [(typed.strip(), _Item(typed.strip()))]
    body, remark = _REMARK.findall(typed)[0]
    body, remark = " ".join(body.split()), remark.strip()
    if directive := _DIRECTIVE.match(body.replace("% ", "%", 1)):
        return [(directive[0], _Item(body, remark=remark))]
    try:
        entries = [entry for entry, _ in read_statement(typed, reader)]
    except Fault:
        entries = []
    items = []
    for rule, (number, factor, pinned), notes in entries:
        note = comments.with_notes("", *notes).lstrip().removeprefix("#").strip()
        items.append((str(rule), _Item(str(rule), number, factor, bool(pinned), note)))
    if items:
        return items
    # It has features, or needs the sets or the voices of an included file, which is not at hand.
    left, arrow, right = map(str.strip, body.replace(" \\ ", " ").partition("->"))
    texts = [f"{left} -> {one.strip()}" for one in _ALTERNATIVE.findall(right)] if arrow else []
    return [
        (text.partition(" [")[0], _Item(text, remark=remark * (not place)))
        for place, text in enumerate(texts or [body])
    ]

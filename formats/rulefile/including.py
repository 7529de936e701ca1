"""%include: which files a rule file stands on, and how its own lines replace theirs.

A file is read on top of those that it includes, and a later one on top of an earlier one.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from grammarlab.errors import InputError
from grammarlab.formats.rulefile.comments import merged
from grammarlab.formats.rulefile.meaning import UNTYPED
from grammarlab.grammar import Grammar, Provenance
from grammarlab.grammar.rules import OneOf, Rule
from grammarlab.grammar.sets import parted, terms
from grammarlab.grammar.shorthand import spread
from grammarlab.grammar.table import Comment, RuleTable

INCLUDE = re.compile(r"^[^\S\n]*+%[^\S\n]*+include\b(.*)", re.M)
NO_FOLDER = (
    "%include names a file beside this one, and text from a pipe or a string lies in no folder; "
    "give the rule file by its name"
)
_NAME = re.compile(r"""\s+(?:["“]([^"“”]+)["”]|['‘]([^'‘’]+)['’]|([^\s#"'](?:\s*+[^\s#])*+))\s*""")
_DEEPEST = 50


class Text(NamedTuple):
    """A rule file's text, and what messages call it."""

    text: str
    source: str


def has_include(text: str) -> bool:
    return bool(re.search(r"%\s*+include", text) and INCLUDE.search(text))  # The first is faster.


def included(top: Text, path: Path, read: Callable[[Path], str]) -> list[Text]:
    """Each file that `top` needs, once, after those that it needs itself."""
    texts: dict[str, Text] = {}

    def visit(file: Text, path: Path, trail: dict[str, str]) -> None:
        folder = (Path(os.path.realpath(path)) if path.is_symlink() else path).parent
        for name, fault in _names(file):
            target = _inside(folder, name, fault)
            real = os.path.realpath(target)
            if real in trail:
                circle = " -> ".join([*trail.values(), str(target)][[*trail].index(real) :])
                raise fault(f"the files include each other in a circle ({circle}); remove a line")
            if len(trail) > _DEEPEST:
                raise fault(
                    f"files include each other over {_DEEPEST} deep; list them side by side"
                )
            if real not in texts:
                try:
                    other = Text(read(target), str(target))
                except OSError as error:
                    raise fault(f"cannot read {target}: {error.strerror}") from None
                visit(other, target, trail | {real: other.source})
                texts[real] = other

    visit(top, path, {os.path.realpath(path): top.source})
    return [*texts.values()]


def _names(file: Text) -> Iterator[tuple[str, Callable[[str], InputError]]]:
    """The name on each %include line, and a function that places a message there."""
    line, start = 1, 0
    for found in INCLUDE.finditer(file.text):
        line, start = line + file.text.count("\n", start, found.start()), found.start()
        column = len(found[0]) - len(found[1].lstrip()) + 1

        def fault(message: str, place: tuple = (line, column, found[0])) -> InputError:
            return InputError(message, file.source, *place)

        name = _NAME.match(found[1])
        if not name or found[1][name.end() :][:1] not in ("", "#"):
            raise fault("expected one file, as in %include learned.rules")
        yield name[1] or name[2] or name[3], fault


def _inside(folder: Path, name: str, fault: Callable[[str], InputError]) -> Path:
    """A grammar may come from a stranger, and must not read what lies outside its own folder."""
    typed = PureWindowsPath(name)  # which takes both kinds of slash, so a file works anywhere
    target = folder.joinpath(*typed.parts)
    if typed.anchor or ".." in typed.parts:
        raise fault(
            "an included file lies in this file's folder or below it; move or copy it there, "
            "and name it from there, without .."
        )
    if not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(folder)):
        raise fault(f"{target} is a link that leads out of this file's folder; copy the file here")
    if not os.path.isfile(target):
        raise fault(f"there is no file {target}; name a rule file, starting from this one's folder")
    return target


def making_way(below: RuleTable, typed: RuleTable) -> RuleTable:
    """Without the learned words that the typed lines speak of under another grouping.

    Training writes words with one factor as one line, and groups them anew each time.
    """
    own = {rule: _by_word(rule) for rule in typed.take(typed.is_pattern)}
    spoken = {word for words in own.values() for word in words}
    if not spoken:
        return below
    is_hit = below.among(
        rule
        for rule in below.take(below.is_learned)
        if rule not in own and not spoken.isdisjoint(_by_word(rule))
    )
    words = parted(below.take(is_hit))
    if any(map(below.take(~is_hit).__contains__, words)):  # Someone has edited the included file.
        return below
    return below.take(~is_hit).followed_by(words.take(~words.among(spoken - own.keys())))


def _by_word(rule: Rule) -> list[Rule]:
    """A line for each word of a set that is written in place."""
    sets = [test.value for test in rule.tests if isinstance(test.value, OneOf)]
    if len(sets) != 1 or sets[0].name or sets[0].is_negated or rule.has_label_sets:
        return [rule]
    return [line for line, _ in terms(rule)]


def completed(typed: RuleTable, below: RuleTable, has_counts: bool) -> RuleTable:
    """The typed lines, with the numbers that they leave out taken from the lines they replace."""
    counts, factors = typed.counts.copy(), typed.factors.copy()
    rows: dict[Rule, list[int]] = defaultdict(list)
    for row in np.flatnonzero(typed.among(below)).tolist():
        rows[typed[row]].append(row)
    for rule, own in rows.items():
        old, first = below.position(rule), own[0]
        is_open = counts[:, first] == UNTYPED
        if (counts[:, own] >= 0).any():
            continue
        if (factors[:, own] == UNTYPED).all():
            factors[:, first] = below.factors[:, old]
        if has_counts and not typed.is_pattern[first]:
            counts[is_open, first] = below.counts[is_open, old]
    return typed.with_columns(counts=counts, factors=factors)


def stacked(below: Grammar, own: Grammar) -> Grammar:
    """`own` has the settings of all the files. Its lines keep the pins and comments below them."""
    old = below.rules.rows_for(own.rules)
    notes = (new or kept for new, kept in zip(own.rules.comments, old.comments, strict=True))
    table = own.rules.with_columns(pinned=own.rules.pinned | old.pinned, comments=tuple(notes))
    remarks = dict(below.comments)
    for key, remark in own.comments:
        remarks[key] = merged(remarks.get(key, Comment()), remark)
        remarks[key] = remarks[key]._replace(above=tuple(dict.fromkeys(remarks[key].above)))
    log = (*below.provenance.log, *own.provenance.log)
    return replace(
        own,
        rules=below.rules.updated(table),
        forbidden=tuple(dict.fromkeys((*below.forbidden, *own.forbidden))),
        comments=tuple(sorted(remarks.items())),
        provenance=Provenance(log, *own.provenance[1:]),
        trees=own.trees if own.ledger.trees else (*below.trees, *own.trees),
        ledger=own.ledger if own.ledger.trees else below.ledger,
    )


def start_of(tables: list[RuleTable]) -> str:
    """The first rule's label. Of several files' first labels, the one that leads to most others."""
    rules = [table.take(~table.is_pattern) for table in tables]
    starts = [table[0].label for table in filter(None, rules if any(rules) else tables)]
    children: dict[str, set[str]] = defaultdict(set)
    for rule in chain(*rules) if len(starts) > 1 else ():
        children[rule.label].update(node.label for node in spread(rule).nodes())

    def reach(start: str) -> int:
        met, waiting = {start}, [start]
        while waiting:
            new = children[waiting.pop()] - met
            met |= new
            waiting += new
        return len(met)

    return max(starts, key=reach)

"""Merging the rule tables, a line at a time and a column at a time.

What counts is who made a change. Counts from trees add up. A change by hand wins over a learned
one, two learned ones are reconciled, and only two by hand can clash.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.sets import joined, parted
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.workbench.merging.counts import Tally, trees_in
from grammarlab.workbench.merging.three_way import changed, collide, interleaved, merged_comment

# A line's value in each column, or nothing where a table lacks the line.
Row = dict[str, Any]
_COLUMNS = [
    field.name for field in fields(RuleTable) if field.name not in ("rows", "lines", "files")
]
_LACKING = -1.0  # for the count NaN, which would equal nothing


class Version:
    """One of the three grammars."""

    def __init__(self, grammar: Grammar, base: Version | None = None) -> None:
        self.grammar, self.base = grammar, base or self
        self.table = as_written(grammar).rules

    @cached_property
    def is_trained(self) -> bool:
        """Whether a stage has run since the base. If not, every change was made by hand."""
        new, old = self.grammar, self.base.grammar
        has_grown = not new.ledger.is_whole and trees_in(new) > trees_in(old)
        return has_grown or (new.ledger, new.provenance) != (old.ledger, old.provenance)

    def edits(self, rules: list[Rule]) -> np.ndarray | None:
        """What hand edits have added to these counts, if that is known."""
        return self.grammar.ledger.edits(self.grammar.rules, rules)


class _Change(NamedTuple):
    """What one side has made of a line. Its counts have moved by trees and by hand."""

    row: Row
    is_by_hand: bool
    counted: np.ndarray
    edited: np.ndarray


def merge_lines(
    ours: Version, theirs: Version, tally: Tally
) -> tuple[RuleTable, dict[str, tuple[RuleTable, RuleTable]]]:
    """The lines that do not clash, and both sides of each that does."""
    base, voices = ours.base, len(ours.grammar.voices)
    tables = [side.table for side in (base, ours, theirs)]
    # Training writes words with one factor as one line, and groups them anew each time.
    words: set[Rule] = set()
    if ours.is_trained or theirs.is_trained:
        wholes, tables = tables, [*map(parted, tables)]
        words = words.union(*(set(a) - set(b) for a, b in zip(tables, wholes, strict=True)))
    # Lines go by their spelling, as the members of a set that they name may differ.
    spelled = [dict(zip(map(str, table), table, strict=True)) for table in tables]
    old_rows, our_rows, their_rows = (
        dict(zip(texts, _rows_of(table), strict=True))
        for texts, table in zip(spelled, tables, strict=True)
    )
    rules = spelled[0] | spelled[2] | spelled[1]
    rows = {text: our_rows.get(text, {}) for text in interleaved([*our_rows], [*their_rows])}
    touched = [
        text
        for text, row in rows.items()
        if not row == old_rows.get(text, {}) == their_rows.get(text, {})
        or rules[text] in tally.twice
    ]
    edits = _new_edits([rules[text] for text in touched], ours, theirs)
    clashes = {}
    for text, our_edit, their_edit in zip(touched, *edits, strict=True):
        rule, old = rules[text], old_rows.get(text, {})
        new = [rows[text], their_rows.get(text, {})]
        # A mutant's count is a guess, which gives way once trees show the rule.
        if old.get("origins") and any(row and not row["origins"] for row in new):
            old, new = {}, [{} if row == old else row for row in new]
        mine = _change(ours, rule, old, new[0], our_edit)
        other = _change(theirs, rule, old, new[1], their_edit)
        row = _Line(rule, old, mine, other, ours.grammar, tally).merged()
        rows[text] = row or {}
        if row is None:
            clashes[text] = _table([(rule, mine.row)], voices), _table([(rule, other.row)], voices)
    table = _table(((rules[text], row) for text, row in rows.items()), voices)
    is_word = table.among(words)
    return table.take(~is_word).updated(joined(table.take(is_word))), clashes


def _new_edits(rules: list[Rule], *sides: Version) -> Iterator[np.ndarray]:
    """What each trained side's hand edits have added to these counts, as far as is known."""
    old = sides[0].base.edits(rules) if any(side.is_trained for side in sides) else None
    for side in sides:
        new = side.edits(rules) if side.is_trained else None
        yield np.zeros(len(rules)) if old is None or new is None else new - old


def _change(side: Version, rule: Rule, old: Row, new: Row, edit: float) -> _Change:
    nothing = np.zeros(len(side.grammar.voices))
    moved = nothing + _counts(new) - _counts(old)
    if not side.is_trained:
        return _Change(new, new != old, nothing, moved)
    is_pattern, is_edited = rule.kind is Kind.PATTERN, abs(edit) > 1e-6
    if not new:  # No stage drops a pattern that someone has written.
        is_by_hand = is_edited or (is_pattern and bool(old) and old["uses"] < 0)
    elif is_pattern:
        is_by_hand = new["uses"] < 0 <= old.get("uses", 0)
    else:
        is_weighed = set(new["factors"]) != set(old.get("factors", [1.0]))
        is_by_hand = is_edited or (is_weighed and side.grammar.model.learns_patterns)
    if new != old and not is_by_hand:
        is_by_hand = _is_fixed(new) or _is_fixed(old) or _is_annotated_anew(old, new)
    return _Change(new, is_by_hand, moved - edit, nothing + edit)


class _Line(NamedTuple):
    rule: Rule
    old: Row
    ours: _Change
    theirs: _Change
    grammar: Grammar
    tally: Tally

    def merged(self) -> Row | None:
        """None is a clash."""
        old, sides = self.old, (self.ours, self.theirs)
        ending = [s for s in sides if s.is_by_hand and _is_out(s.row) and not _is_banned(old)]
        if ending:
            return self._ended(max(ending, key=lambda side: bool(side.row)), len(ending) == 2)
        lead = self._leader()
        if self._collide("factors") and self._are_both_by_hand():
            return None
        if self.rule.kind is Kind.PATTERN or _is_banned(old):
            if not lead.row or not all(side.row for side in sides):
                return None if old and self._are_both_by_hand() and self._differ() else lead.row
            if self._collide("counts") and self._are_both_by_hand():
                return None
            return self._columns(lead)
        return self._counted(lead)

    def _ended(self, side: _Change, is_agreed: bool) -> Row | None:
        """Where one side has banned or deleted the line."""
        other = self.theirs if side is self.ours else self.ours
        if other.is_by_hand and not is_agreed:
            numbers = ("counts", "factors", "pinned")
            if not side.row or any(other.row[name] != self.old.get(name) for name in numbers):
                return None
        return side.row and self._columns(side) | _weight(side.row)

    def _leader(self) -> _Change:
        """The side that has its way where both have changed a column.

        Of two learned factors and the old one, the middle one stands: a move that both agree on.
        """
        ours, theirs = self.ours, self.theirs
        if self.old in (ours.row, theirs.row):
            return theirs if ours.row == self.old else ours
        if ours.is_by_hand or theirs.is_by_hand:
            return ours if ours.is_by_hand else theirs
        if self.rule.kind is not Kind.PATTERN and not (ours.row and theirs.row):
            return ours if ours.row else theirs
        if not self._collide("factors"):
            is_kept = self._value(ours.row, "factors") == self._value(self.old, "factors")
            return theirs if is_kept else ours
        sides = ours._replace(row=self.old), ours, theirs
        return sorted(sides, key=lambda side: sum(self._value(side.row, "factors")))[1]

    def _counted(self, lead: _Change) -> Row | None:
        """A rule, with the counts of both sides."""
        ours, theirs, old = self.ours, self.theirs, self.old
        if not old:
            real = [s.row for s in (ours, theirs) if s.row and not s.row["origins"]]
            is_alone = not (ours.row and theirs.row) and not self.tally.tangled
            if is_alone or not real:
                return ours.row or theirs.row
            if len(real) == 1 and ours.row and theirs.row:  # Trees have borne out a mutant.
                return real[0]
        row = self._columns(lead)
        is_additive = self.grammar.settings.weights == "counts"
        if self._are_both_by_hand() and (row["pinned"] or not is_additive):
            return None if self._collide("counts") else row
        if row["pinned"] and lead.row.get("pinned"):
            return row
        counts = _counts(old) - self.tally.twice.get(self.rule, 0.0) + ours.edited
        counts += theirs.edited * (not np.allclose(ours.edited, theirs.edited))
        for side, is_taken in zip((ours, theirs), self.tally.taken, strict=True):
            counts += side.counted * is_taken
        if not is_additive:  # The mean of two sets of probabilities sums to 1 as they do.
            pair = [_counts(side.row) for side in (ours, theirs)]
            is_mean = self._collide("counts") and not lead.is_by_hand
            counts = (pair[0] + pair[1]) / 2 if is_mean else _counts(row)
        if (counts := significant(counts.round(9), 12)).max() > 0:
            return row | {"counts": tuple(np.where(counts > 0, counts, _LACKING).tolist())}
        return None if self._are_both_by_hand() else lead.row if lead.is_by_hand else {}

    def _columns(self, lead: _Change) -> Row:
        """Each column as the side has it that changed it. A pin keeps out what was learned."""
        old = self.old or self._blank()
        versions = old, self.ours.row or old, self.theirs.row or old
        row = {}
        for name in _COLUMNS:
            values = [version[name] for version in versions]
            row[name] = (lead.row or old)[name] if collide(*values) else changed(*values)
        row["comments"] = merged_comment(*(version["comments"] for version in versions))
        if lead.row.get("pinned") and not self._are_both_by_hand():
            row |= _weight(lead.row)
        return row

    def _blank(self) -> Row:
        voices = len(self.grammar.voices)
        return _rows_of(RuleTable.of([self.rule], np.full((voices, 1), np.nan)))[0]

    def _value(self, row: Row, name: str) -> Any:
        return row[name] if row else (1.0 if name == "factors" else 0.0,) * len(self.grammar.voices)

    def _collide(self, name: str) -> bool:
        rows = self.old, self.ours.row, self.theirs.row
        return collide(*(self._value(row, name) for row in rows))

    def _differ(self) -> bool:
        return self.ours.row != self.theirs.row

    def _are_both_by_hand(self) -> bool:
        return self.ours.is_by_hand and self.theirs.is_by_hand


def _counts(row: Row) -> np.ndarray:
    return np.maximum(row.get("counts", (0.0,)), 0.0)


def _weight(row: Row) -> Row:
    return {name: row[name] for name in ("counts", "factors")}


def _is_out(row: Row) -> bool:
    pairs = zip(row.get("counts", ()), row.get("factors", ()), strict=True)
    return not any(count > 0 and factor > 0 for count, factor in pairs)


def _is_banned(row: Row) -> bool:
    return bool(row) and _is_out(row)


def _is_fixed(row: Row) -> bool:
    """Whether stages leave the line's numbers alone."""
    return _is_banned(row) or row.get("pinned", False)


def _is_annotated_anew(old: Row, new: Row) -> bool:
    return bool(new.get("comments")) and new["comments"] != old.get("comments")


def _rows_of(table: RuleTable) -> list[Row]:
    table = table.with_columns(counts=np.nan_to_num(table.counts, nan=_LACKING))

    def cells(column: Any) -> Iterable:
        if isinstance(column, tuple):
            return column
        return zip(*column.tolist(), strict=True) if column.ndim == 2 else column.tolist()

    columns = (cells(getattr(table, name)) for name in _COLUMNS)
    return [dict(zip(_COLUMNS, row, strict=True)) for row in zip(*columns, strict=True)]


def _table(lines: Iterable[tuple[Rule, Row]], voices: int) -> RuleTable:
    kept = [(rule, row) for rule, row in lines if row]
    blank = RuleTable.of([rule for rule, _ in kept], np.ones((voices, len(kept))))
    columns: dict[str, Any] = {}
    for name in _COLUMNS:
        like, cells = getattr(blank, name), tuple(row[name] for _, row in kept)
        is_array = isinstance(like, np.ndarray)
        columns[name] = np.array(cells, like.dtype).T.reshape(like.shape) if is_array else cells
    columns["counts"][columns["counts"] == _LACKING] = np.nan
    return blank.with_columns(**columns)

"""The rule table: a row for each rule or pattern, and a column for each thing known of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from grammarlab.base.frozen import counted, freeze, read_only
from grammarlab.grammar.rules import Kind, Rule

# A pattern with a factor above this, or under its inverse, acts before the beam.
STRONG = 20.0


class Comment(NamedTuple):
    """The comment at the end of a line and the comment lines above it, without their "#"."""

    beside: str = ""
    above: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.beside or self.above)


# What a column holds where nothing is known. The first three have a row for each voice.
_BLANK: dict[str, Any] = {
    "counts": 1.0,
    "factors": 1.0,
    "usage": 0.0,
    "pinned": False,
    "uses": -1,
    "is_detail": False,
    "lines": 0,
    "files": "",
    "comments": Comment(),
    "origins": "",
}
_BY_VOICE = ("counts", "factors", "usage")


@dataclass(frozen=True, eq=False, repr=False)
class RuleTable:
    """Iterating gives the rules, which are distinct. Make one with `RuleTable.of`."""

    rows: tuple[Rule, ...]
    # (voices, rules). NaN: the voice lacks the rule. A pattern counts 1 and acts by its factor.
    counts: np.ndarray
    factors: np.ndarray
    # (voices, rules): how much games have used the line. Only a society keeps this.
    usage: np.ndarray
    # Evolution leaves a pinned line alone.
    pinned: np.ndarray
    # About how often a learned pattern matched in the trees that taught it; otherwise -1.
    uses: np.ndarray
    # Whether a learned pattern on phrases lies outside the core.
    is_detail: np.ndarray
    # Where the rule file that was read has the line, from 1; otherwise 0.
    lines: np.ndarray
    # Which file that is, where one includes others; otherwise "".
    files: tuple[str, ...]
    comments: tuple[Comment, ...]
    # For a mutant, in words, the rule and the edit that it came from; otherwise "".
    origins: tuple[str, ...]

    def __post_init__(self) -> None:
        freeze(self)

    @classmethod
    def of(cls, rules: Iterable[Rule] = (), counts: Any = None, **columns: Any) -> RuleTable:
        """Columns that are left out are blank. One row of counts or factors is one voice's."""
        rows, given = tuple(rules), {"counts": counts, **columns}
        voices = max(len(np.atleast_2d(given.get(name, 0))) for name in _BY_VOICE)
        for name, blank in _BLANK.items():
            value = given.get(name)
            if isinstance(blank, str | Comment):
                given[name] = (blank,) * len(rows) if value is None else tuple(value)
            else:
                shape = (voices, len(rows)) if name in _BY_VOICE else (len(rows),)
                given[name] = np.full(shape, blank if value is None else value, type(blank))
        return cls(rows, **given)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rows)

    def __getitem__(self, position: int) -> Rule:
        return self.rows[position]

    def __contains__(self, rule: object) -> bool:
        return rule in self._positions

    def __repr__(self) -> str:
        patterns = int(self.is_pattern.sum())
        return f"<{counted(len(self) - patterns, 'rule')} and {counted(patterns, 'pattern')}>"

    def __reduce__(self) -> tuple:
        return RuleTable, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _positions(self) -> dict[Rule, int]:
        return dict(zip(self.rows, range(len(self.rows)), strict=True))

    @property
    def is_distinct(self) -> bool:
        """False only for the lines of a file as they were typed."""
        return len(self._positions) == len(self)

    def position(self, rule: Rule) -> int:
        """The rule's row, or -1."""
        return self._positions.get(rule, -1)

    def positions(self, rules: Iterable[Rule]) -> np.ndarray:
        find = self._positions.get
        return np.array([find(rule, -1) for rule in rules], np.int64)

    def place(self, rule: Rule) -> str:
        """Where the rule was read: "line 12", "mine.rules:12" among several files, or ""."""
        row = self.position(rule)
        return spell_place(int(self.lines[row]), self.files[row]) if row >= 0 else ""

    def among(self, rules: Iterable[Rule]) -> np.ndarray:
        """Which rows hold one of these rules."""
        chosen = np.zeros(len(self) + 1, bool)  # the last is for the rules that it lacks
        chosen[self.positions(rules)] = True
        return chosen[:-1]

    @cached_property
    def kinds(self) -> np.ndarray:
        return read_only(np.fromiter(map(attrgetter("kind"), self.rows), np.int8, len(self)))

    @cached_property
    def is_pattern(self) -> np.ndarray:
        return read_only(self.kinds == Kind.PATTERN)

    @cached_property
    def is_mutant(self) -> np.ndarray:
        return read_only(np.fromiter(map(bool, self.origins), bool, len(self)))

    @cached_property
    def is_learned(self) -> np.ndarray:
        return read_only(self.uses >= 0)

    @cached_property
    def is_annotated(self) -> np.ndarray:
        """Which lines someone has pinned or written about."""
        return read_only(self.pinned | np.fromiter(map(bool, self.comments), bool, len(self)))

    @cached_property
    def is_zero(self) -> np.ndarray:
        """Which lines weigh 0 in every voice that has them."""
        weights = np.minimum(self.counts, self.factors)
        return read_only((weights == 0).any(axis=0) & ~(weights > 0).any(axis=0))

    @cached_property
    def is_strong(self) -> np.ndarray:
        return read_only(
            np.logical_or.reduce((self.factors > STRONG) | (self.factors < 1 / STRONG))
        )

    @cached_property
    def left_sides(self) -> tuple[tuple[Rule, ...], np.ndarray]:
        """The distinct left sides, and for each rule the number of its own."""
        numbers: dict[tuple, int] = {}
        lefts = map(itemgetter(0, 2, 3), self.rows)
        sides = np.array([numbers.setdefault(left, len(numbers)) for left in lefts], np.int64)
        return tuple(Rule(label, (), *context) for label, *context in numbers), read_only(sides)

    def take(self, keep: np.ndarray | Sequence[int]) -> RuleTable:
        """The rows that a mask or a list of positions picks."""
        chosen = np.arange(len(self))[np.asarray(keep) if len(keep) else slice(0)]
        listed = chosen.tolist()

        def part(column: Any) -> Any:
            if isinstance(column, tuple):
                return tuple(map(column.__getitem__, listed))
            return read_only(column[..., chosen])

        table = RuleTable(*(part(getattr(self, field.name)) for field in fields(self)))
        if "kinds" in vars(self):
            vars(table)["kinds"] = part(self.kinds)
        return table

    def rows_for(self, rules: Iterable[Rule]) -> RuleTable:
        """Each of these rules' row, or a blank one where the table lacks it."""
        return self.followed_by(RuleTable.of([Rule("")])).take(self.positions(rules))

    def of_voices(self, voices: Sequence[int]) -> RuleTable:
        """The numbers of some voices, and only the rules that one of them has."""
        own = self.with_columns(**{name: getattr(self, name)[[*voices]] for name in _BY_VOICE})
        return own.take(~np.isnan(own.counts).all(axis=0))

    def with_columns(self, **columns: Any) -> RuleTable:
        """The same rules, with some columns replaced."""
        table = replace(self, **columns)
        known = {"_positions", "kinds", "is_pattern", "left_sides"} & vars(self).keys()
        vars(table).update({name: vars(self)[name] for name in known})
        return table

    def followed_by(self, other: RuleTable) -> RuleTable:
        """These rows, then those of a table with other rules and as many voices or one."""

        def both(name: str) -> Any:
            ours, theirs = getattr(self, name), getattr(other, name)
            if isinstance(ours, tuple):
                return ours + theirs
            theirs = np.broadcast_to(theirs, (*ours.shape[:-1], len(other)))
            return read_only(np.concatenate((ours, theirs), axis=-1))

        return RuleTable(*(both(field.name) for field in fields(self)))

    def updated(self, other: RuleTable) -> RuleTable:
        """Both, with the row of `other` where they share a rule."""
        return self.take(other.positions(self) < 0).followed_by(other)

    def without_mutants(self, attested: RuleTable) -> RuleTable:
        """A mutant's count is a guess, which gives way once trees show the rule."""
        return self.take(~(self.is_mutant & ~self.is_annotated & self.among(attested)))

    def plus(self, other: RuleTable) -> RuleTable:
        """Both, with the counts added up where they share a rule."""
        places = self.positions(other)
        shared, counts = places >= 0, self.counts.copy()
        summed = counts[:, places[shared]] + other.counts[:, shared]
        counts[:, places[shared]] = significant(summed, 12)
        return self.with_columns(counts=counts).followed_by(other.take(~shared))


def spell_place(line: int, file: str) -> str:
    return f"{file}:{line}" if file else f"line {line}" * bool(line)


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """Rounded so that a rule file shows no more than this many digits."""
    rounded = [float(f"{value:.{digits}g}") for value in values.ravel().tolist()]
    return np.array(rounded).reshape(values.shape)


def log_of(factors: np.ndarray) -> np.ndarray:
    """Finite even for a factor of 0."""
    return np.log(np.maximum(factors, 1e-300))

"""From lines with shorthand or empty right sides to plain rules, and back.

A line's count is shared out among its right sides. An empty node shows in no tree, so a rule with
a child that can be empty also stands without that child. A phrase that would then have itself as
its only child is left out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from grammarlab.errors import InputError, LimitError
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import HELPER, Node, Rule, is_helper, open_node
from grammarlab.grammar.shorthand import (
    Emptiness,
    Items,
    automaton,
    chance_of_nothing,
    flattened,
    is_shorthand,
    items_of,
    listed,
    size,
)
from grammarlab.grammar.table import RuleTable, significant

# A line with more right sides than this gets helpers.
_LISTED = 256
_ROUNDS = 1000
_DIGITS = 6

Rounding = Callable[[np.ndarray], np.ndarray]


def expanded(grammar: Grammar) -> Grammar:
    """With plain rules only. It keeps as `written` all lines of the labels that had others."""
    table = grammar.rules
    is_short = [*map(is_shorthand, table)]
    if not any(is_short):
        return grammar
    is_whole = ~table.is_pattern & [not (rule.is_step or rule.ancestors) for rule in table]
    empty = _emptiness(table.take(is_whole))
    touched = {
        rule.label
        for rule, short in zip(table, is_short, strict=True)
        if short or any(isinstance(c, Node) and c.label in empty for c in rule.children)
    }
    is_written = is_whole & [rule.label in touched for rule in table]
    written, backbones = table.take(is_written), [voice.backbone for voice in grammar.voices]
    expansion = Expansion(written, backbones[0].direction == "right")
    if expansion.is_helper.any() and any(
        one.vertical > 1 or one.direction != backbones[0].direction for one in backbones
    ):
        message = "* and + need voices of one direction, without vertical; write out the rules"
        raise _fault(message, expansion.rules, int(expansion.is_helper.argmax()))
    places = np.append(np.flatnonzero(~is_written), np.flatnonzero(is_written)[expansion.owner])
    rules = table.take(~is_written).followed_by(expansion.rules)
    if not rules.is_distinct:
        raise _fault("helper labels are written out here, so write out * and + too", written, 0)
    return replace(grammar, rules=rules.take(np.argsort(places, kind="stable")), written=written)


def as_written(grammar: Grammar) -> Grammar:
    """With each typed line in place of its rules, at the weight that they have now.

    A line that has lost one of its rules no longer says what the grammar does, and so stays out.
    """
    if grammar.written is None:
        return grammar
    table, expansion = grammar.rules, _expansion_of(grammar)
    written, line, row = expansion.written, expansion.line, expansion.row
    places = table.positions(expansion.rules)
    allows = Matcher(grammar.forbidden).allows
    is_lost = (places < 0) & np.fromiter(map(allows, expansion.rules), bool)
    is_kept = np.bincount(line, is_lost[row], len(written)) == 0
    rules = table.followed_by(expansion.rules).take(
        np.where(places < 0, len(table) + np.arange(len(places)), places)
    )
    counts = np.array([expansion.line_counts(one) for one in rules.counts])
    factors = np.array([expansion.line_factors(one) for one in rules.factors])
    # A plain line keeps the notes that a stage has given it.
    own = table.positions(written)
    blank = written.with_columns(usage=0 * written.usage)
    lines = table.followed_by(blank).take(np.where(own < 0, len(table) + np.arange(len(own)), own))
    lines = lines.with_columns(counts=counts, factors=factors)
    is_other = ~table.among(expansion.rules.take(row[is_kept[line]])) & ~table.among(written)
    order = np.full(len(written), len(table))
    np.minimum.at(order, line[places[row] >= 0], places[row][places[row] >= 0])
    order = np.maximum.accumulate(np.where(order == len(table), 0, order))
    order = np.append(np.flatnonzero(is_other), order[is_kept])
    rules = table.take(is_other).followed_by(lines.take(is_kept))
    return replace(grammar, rules=rules.take(np.argsort(order, kind="stable")), written=None)


def unused_lines(grammar: Grammar, used: Collection[Rule]) -> tuple[RuleTable, RuleTable]:
    """The typed lines that have rules, none of them `used`; and the rules of all typed lines."""
    if grammar.written is None:
        return RuleTable.of(), RuleTable.of()
    expansion = _expansion_of(grammar)
    lines = np.arange(len(expansion.written))
    acting = expansion.line[expansion.rules.among(used)[expansion.row]]
    is_idle = np.isin(lines, expansion.line) & ~np.isin(lines, acting)
    return expansion.written.take(is_idle), expansion.rules


def tying(grammar: Grammar) -> Callable[[np.ndarray, Rounding], np.ndarray]:
    """Makes of counts for the grammar's rules those that its lines can express, once rounded."""
    if grammar.written is None:
        return lambda counts, rounded: rounded(counts)
    expansion = _expansion_of(grammar)
    places = grammar.rules.positions(expansion.rules)
    found = places >= 0

    def tied(counts: np.ndarray, rounded: Rounding) -> np.ndarray:
        lines = expansion.line_counts(np.where(found, counts[places], expansion.rules.counts[0]))
        counts = rounded(counts).copy()
        counts[places[found]] = expansion.rule_counts(rounded(lines))[found]
        return counts

    return tied


def _expansion_of(grammar: Grammar) -> Expansion:
    """In one voice, as a stage may have changed the number of voices."""
    written = grammar.written
    assert written is not None
    counts, factors = np.fmax.reduce(written.counts), np.fmax.reduce(written.factors)
    solo = written.with_columns(counts=counts[None], factors=factors[None], usage=written.usage[:1])
    return Expansion(solo, grammar.helpers.is_mirrored)


class Expansion:
    """Entry i says that the `line[i]` of `written` gives `share[i]` to the `row[i]` of `rules`.

    A helper's rule takes nothing from its line: its share is its probability.
    """

    def __init__(self, written: RuleTable, mirrored: bool) -> None:
        self.written = written
        rows: dict[Rule, int] = defaultdict(count().__next__)
        entries = sorted(_entries(written, mirrored), key=lambda entry: entry[0])
        self.line = np.array([line for line, _, _ in entries], int)
        self.row = np.array([rows[rule] for _, rule, _ in entries], int)
        self.share = np.array([share for _, _, share in entries], float)
        self.is_helper = np.array([is_helper(rule.label) for rule in rows], bool)
        self._given = np.where(self.is_helper[self.row], 0.0, self.share)
        # The line that a rule goes by: itself if it is typed, or else the first that allows it.
        own, first = written.positions(rows), np.unique(self.row, return_index=True)[1]
        self.owner = np.where(own < 0, self.line[first], own)
        pairs = zip(written.counts, written.factors, strict=True)
        self.rules = replace(
            written.take(self.owner),
            rows=tuple(rows),
            counts=np.array([self.rule_counts(one) for one in written.counts]),
            factors=np.array([self._rule_factors(*pair) for pair in pairs]),
            pinned=written.pinned[self.owner] | self.is_helper,
        )

    def _by_rule(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.row, values, len(self.owner)).astype(float)

    def _by_line(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.line, values, len(self.written)).astype(float)

    def _by_label(self, values: np.ndarray) -> np.ndarray:
        """For each line, the sum over the lines of its label."""
        sides = self.written.left_sides[1]
        return np.bincount(sides, values)[sides]

    def rule_counts(self, lines: np.ndarray) -> np.ndarray:
        """A label keeps its total, though its empty right sides are gone."""
        held = np.nan_to_num(lines)
        scale = _ratio(self._by_label(held), self._by_label(held * self._by_line(self._given)))
        counts = self._by_rule((held * scale.round(12))[self.line] * self._given)
        counts[self._by_rule(lines[self.line] == 0) > 0] = 0.0
        counts = np.where(self.is_helper, self._by_rule(self.share), counts)
        return np.where(self._by_rule(~np.isnan(lines[self.line])) > 0, counts, np.nan)

    def _rule_factors(self, counts: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The mean over the lines that allow a rule, but any one of them can ban it."""
        given, own = np.nan_to_num(counts)[self.line] * self._given, factors[self.line]
        means = _ratio(self._by_rule(given * own), self._by_rule(given)).round(12)
        return np.where(self._by_rule(self._given * (own == 0)) > 0, 0.0, means)

    def _growth(self, now: np.ndarray, before: np.ndarray) -> np.ndarray:
        """For each line, the mean over its rules of now / before."""
        given = self._given * (before[self.row] > 0)
        grown = given * _ratio(np.nan_to_num(now), before)[self.row]
        return _ratio(self._by_line(grown), self._by_line(given))

    def line_counts(self, rules: np.ndarray) -> np.ndarray:
        """For these counts of the rules. What is empty keeps its share of its label."""
        typed, before = self.written.counts[0], self.rules.counts[0]
        if (rules == before).all():
            return typed
        given = self._by_line(self._given)
        counts = typed * self._growth(rules, before)
        grown = _ratio(self._by_label(counts * given), self._by_label(typed * given))
        counts = np.where(given > 0, counts, typed * grown)
        counts *= _ratio(self._by_label(typed) * grown, self._by_label(counts))
        is_held = (given == 0) | (self._by_line(~np.isnan(rules[self.row]) * self._given) > 0)
        return np.where(is_held, significant(counts, _DIGITS), np.nan)

    def line_factors(self, rules: np.ndarray) -> np.ndarray:
        growth = self._growth(rules, self.rules.factors[0])
        return significant(self.written.factors[0] * growth, _DIGITS)


def _fault(message: str, table: RuleTable, row: int) -> InputError:
    return InputError(message, table.files[row] or None, int(table.lines[row]))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.ones(len(above)), where=below > 0)


def _entries(written: RuleTable, mirrored: bool) -> Iterator[tuple[int, Rule, float]]:
    """Each line's rules with their shares.

    Lines that are listed may share a rule. One with helpers leaves to the others what they allow,
    or a tree would have two derivations.
    """
    empty, turn = _emptiness(written), -1 if mirrored else 1
    taken: dict[str, list[Items]] = defaultdict(list)
    long = []
    for line, rule in enumerate(written):
        if size(items := items_of(rule), empty) > _LISTED:
            long.append(line)
            continue
        for side, share in listed(items, empty).items():
            if side and (side != (Node(rule.label),) or side == rule.children):
                taken[rule.label].append(side[::turn])
                yield line, Rule(rule.label, side), share
    numbers = count(1)
    # The order of a file's lines has no say, but a ban goes first.
    for line in sorted(long, key=lambda n: (not written.is_zero[n], str(written[n]))):
        label, items = written[line].label, items_of(written[line])
        flat = flattened(items, empty, mirrored)
        try:
            sides, ends = automaton(flat, [*taken[label], (open_node(label),)])
        except LimitError as error:
            raise _fault(str(error), written, line) from None
        taken[label].append(flat)
        names = (f"{label.removeprefix(HELPER)}-{number}" for number in numbers)
        found, parts = sides.rules(ends, names)
        phrases = {
            Rule(label, side): share * ends[end]
            for end, own in found.items()
            for side, share in own.items()
        }
        scale = (1 - chance_of_nothing(items, empty)) / (sum(phrases.values()) or 1.0)
        for rule, share in (*((r, s * scale) for r, s in phrases.items()), *parts.items()):
            yield line, Rule(rule.label, rule.children[::turn]), share


def _emptiness(table: RuleTable) -> Emptiness:
    """The least solution, by iteration. Which labels are always empty is settled exactly."""
    counts = np.where(table.is_zero, 0.0, np.fmax.reduce(table.counts)).tolist()
    lines: dict[str, list[tuple[Items, float]]] = defaultdict(list)
    for rule, weight in zip(table, counts, strict=True):
        lines[rule.label] += [(items_of(rule), weight)] * (weight > 0)

    def chance(label: str, empty: Emptiness) -> float:
        total = sum(weight for _, weight in lines[label]) or 1.0
        return sum(w * chance_of_nothing(items, empty) for items, w in lines[label]) / total

    empty: dict[str, float] = {}
    while more := [label for label in lines if label not in empty and chance(label, empty)]:
        empty |= dict.fromkeys(more, 0.5)
    always = dict.fromkeys(empty, 1.0)
    while solid := [label for label in always if chance(label, always) < 1 - 1e-9]:
        always = {label: 1.0 for label in always if label not in solid}
    found = {label: always.get(label, 1e-300) for label in empty}
    for _ in range(_ROUNDS):
        before = found
        found = {
            label: always.get(label) or min(max(chance(label, before), 1e-300), 1 - 1e-9)
            for label in before
        }
        if found == before:
            break
    return found

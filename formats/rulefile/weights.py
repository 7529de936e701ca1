"""The checks on weights that need all the lines of a file: missing numbers, repeats and sums.

Here a table is the lines as typed, so a rule may repeat and a number may be `UNTYPED`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from grammarlab.formats.rulefile.comments import merged
from grammarlab.formats.rulefile.meaning import UNTYPED
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.shorthand import allows, is_shorthand, items_of
from grammarlab.grammar.table import RuleTable

# NLTK allows the same slack in the sum of a left side's probabilities.
SUM_TOLERANCE = 0.01

# Takes a message, and the row of the typed table that it is about.
Report = Callable[[str, int], None]


def infer_weights(typed: RuleTable) -> str:
    """Without %weights a file is one of NLTK's two kinds."""
    return "probabilities" if (typed.counts[:, ~typed.is_pattern] >= 0).any() else "none"


@dataclass
class Weigher:
    typed: RuleTable
    kind: str
    # Whether a repeated line can amend the other, as it could not in format 1.
    amends: bool
    error: Report
    warn: Report

    def table(self) -> RuleTable:
        """A row for each rule, with all its numbers."""
        typed, repeats = self.typed, self._repeats()
        counts, factors = typed.counts.copy(), typed.factors.copy()
        is_amendment = np.zeros(len(typed), bool)
        if self.amends:
            # A ban needs no count, and neither does a factor on a rule that has one elsewhere.
            counts[(counts == UNTYPED) & (factors == 0)] = UNTYPED if self.kind == "none" else 0.0
            for rows in repeats:
                if (typed.counts[:, rows] >= 0).any():
                    counts[:, rows] = typed.counts[:, rows]
                    is_amendment[rows] = (factors[:, rows] != UNTYPED).all(axis=0)
        self._check_patterns(counts, factors)
        self._check_rules(counts, is_amendment)
        self._check_shorthand(counts, factors)
        factors[factors == UNTYPED] = 1.0
        counts[(counts == UNTYPED) & ~is_amendment] = 1.0
        counts[typed.is_pattern & ~np.isnan(counts)] = 1.0
        table = typed.with_columns(counts=counts, factors=factors)
        return self._merged(table, repeats) if repeats else table

    def _repeats(self) -> list[list[int]]:
        if self.typed.is_distinct:
            return []
        rows: dict[Rule, list[int]] = defaultdict(list)
        for row, rule in enumerate(self.typed):
            rows[rule].append(row)
        return [group for group in rows.values() if len(group) > 1]

    def _check_patterns(self, counts: np.ndarray, factors: np.ndarray) -> None:
        patterns = self.typed.is_pattern
        factors[(counts == 0) & patterns] = 0.0
        for row in np.flatnonzero((counts > 0).any(axis=0) & patterns).tolist():
            self.error(
                "a pattern has a factor and no count: write [* 1.3], or [* 0] to ban it", row
            )
        is_idle = ((counts == UNTYPED) & (factors == UNTYPED)).any(axis=0) & patterns
        for row in np.flatnonzero(is_idle).tolist():
            rule = self.typed[row]
            message = "a pattern needs a factor: [* 2] favours it, [* 0.5] avoids it, [* 0] bans it"
            if not rule.children and not rule.tests:
                message = f"expected -> after one label, as in NP -> DT NN; {message}"
            (self.warn if rule.tests and not self.amends else self.error)(message, row)

    def _check_rules(self, counts: np.ndarray, is_amendment: np.ndarray) -> None:
        wrong = (counts == UNTYPED).any(axis=0) & ~is_amendment
        report, message = self.warn, "this rule has no count and gets 1; write one, as in [5]"
        if self.kind == "probabilities":
            report = self.error
            message = "this rule has no probability, as the others do; write one, as in [0.5]"
        elif self.kind == "none":
            wrong, report = (counts >= 0).any(axis=0), self.error
            message = (
                "a count in a file with %weights none; remove it, write %weights counts, "
                "or to ban the rule write [* 0]"
            )
        for row in np.flatnonzero(wrong & ~self.typed.is_pattern).tolist():
            report(message, row)

    def _check_shorthand(self, counts: np.ndarray, factors: np.ndarray) -> None:
        """A factor alone amends a line, and cannot amend one of its many right sides."""
        typed = self.typed
        short = [row for row, rule in enumerate(typed) if is_shorthand(rule)]
        has_factor = ((factors > 0) & (factors != 1)).any(axis=0) & ~typed.is_pattern
        for row in np.flatnonzero(has_factor).tolist() if short else ():
            rule = typed[row]
            if not items_of(rule):
                self.error("an empty rule takes no factor; give it a count instead", row)
            for other in short if (counts[:, row] == UNTYPED).any() else ():
                if typed[other].label == rule.label and allows(typed[other], rule.children):
                    self.error(
                        f"line {typed.lines[other]} allows this rule among others, so a factor "
                        "cannot amend it; write a pattern with ..., or split that line",
                        row,
                    )

    def _merged(self, table: RuleTable, repeats: list[list[int]]) -> RuleTable:
        """The first line of a repeated rule takes what all its lines say together."""
        counts, factors = table.counts.copy(), table.factors.copy()
        pinned, uses = table.pinned.copy(), table.uses.copy()
        comments, origins = list(table.comments), list(table.origins)
        keep = np.ones(len(table), bool)
        for rows in repeats:
            first, *others = rows
            # A mutant's count is a guess, which gives way to a line that was typed.
            said = [row for row in rows if not origins[row]] or rows
            for voice in range(len(counts)):
                shares = zip(
                    counts[voice, said].tolist(), factors[voice, said].tolist(), strict=True
                )
                if held := [share for share in shares if not math.isnan(share[0])]:
                    count, factor, outcome = self._together(held, table.is_pattern[first])
                    counts[voice, first], factors[voice, first] = count, factor
                    if not math.isfinite(count + factor):
                        self.error("together these weights are too large for a number", rows[-1])
            for row in said[1:]:
                self.warn(f"{table[row]} is also on line {table.lines[said[0]]}; {outcome}", row)
            pinned[first], uses[first], keep[others] = pinned[rows].any(), uses[rows].max(), False
            comments[first] = reduce(merged, (comments[row] for row in rows))
            origins[first] = origins[said[0]]
        numbers = {"counts": counts, "factors": factors, "pinned": pinned, "uses": uses}
        return table.with_columns(**numbers, comments=tuple(comments), origins=tuple(origins)).take(
            keep
        )

    def _together(
        self, shares: list[tuple[float, float]], is_pattern: bool
    ) -> tuple[float, float, str]:
        """One voice's count and factor from those of several lines, and how, in words."""
        if self.kind == "none" and not is_pattern and not self.amends:
            return *shares[0], "it is kept once"
        count, factor, outcome = 1.0, 1.0, "their factors multiply"
        counted = [] if is_pattern or self.kind == "none" else [s for s in shares if s[0] >= 0]
        if counted:
            count, factor = reduce(_add, counted)
            outcome = f"their {self.kind} add up" if len(counted) > 1 else outcome
        factor *= math.prod(other for number, other in shares if number < 0 or not counted)
        if self.amends and any(0 in share for share in shares):
            count *= all(number for number, _ in counted)
            factor, outcome = factor * all(other for _, other in shares), "the 0 bans it"
        return count, factor, outcome


def _add(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    """Counts add up, and the factor is their weighted mean."""
    total = first[0] + second[0]
    return total, first[1] + (second[1] - first[1]) * (second[0] / total if total else 0.0)


def check_sums(grammar: Grammar, report: Callable[[str, Rule], None], remedy: str) -> None:
    """Report each left side whose probabilities do not sum to 1, at its first rule."""
    table = grammar.rules
    lefts, sides = table.left_sides
    for voice, counts in zip(grammar.voices, table.counts, strict=True):
        held = np.flatnonzero(~np.isnan(counts) & ~table.is_pattern)
        totals = np.bincount(sides[held], counts[held], len(lefts))
        whose = f" in voice {voice.name}" if len(grammar.voices) > 1 else ""
        for side, first in zip(*np.unique(sides[held], return_index=True), strict=True):
            if not 1 - SUM_TOLERANCE < totals[side] < 1 + SUM_TOLERANCE:
                message = f"the probabilities of {lefts[side]}{whose} sum to {totals[side]:.6g}"
                report(f"{message}; {remedy}", table[held[first]])

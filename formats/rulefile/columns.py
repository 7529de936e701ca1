"""The rules of a file as columns, and the checks that need all of them: counts, repeats, sums."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grammarlab.formats.rulefile.lines import UNCOUNTED
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import is_condition

# NLTK allows the same slack in the sum of a left side's probabilities.
SUM_TOLERANCE = 0.01

# Takes a message, and the line and column that it is about.
Report = Callable[[str, int, int], None]


class Table(NamedTuple):
    """Counts and factors have the shape (voices, rules), and places (2, rules): line, column."""

    rules: list[str]
    counts: np.ndarray
    factors: np.ndarray
    places: np.ndarray

    def take(self, chosen: np.ndarray) -> Table:
        rules = list(map(self.rules.__getitem__, chosen.tolist()))
        return Table(rules, self.counts[:, chosen], self.factors[:, chosen], self.places[:, chosen])

    def report(self, mask: np.ndarray, to: Report, message: str) -> None:
        for line, column in self.places[:, mask].T.tolist():
            to(message, line, column)


def infer_weights(table: Table) -> str:
    """Without %weights a file is one of NLTK's two kinds."""
    counted = np.flatnonzero((table.counts >= 0).any(axis=0)).tolist()
    return "probabilities" if any(not is_condition(table.rules[i]) for i in counted) else "none"


def fill_counts(table: Table, weights: str, error: Report, warn: Report) -> None:
    """Give the count 1 where none was typed, and report counts that are missing or misplaced."""
    conditions = np.fromiter(map(is_condition, table.rules), bool, len(table.rules))
    given = (table.counts >= 0).any(axis=0)
    missing = (table.counts == UNCOUNTED).any(axis=0) & ~conditions
    table.report(given & conditions, error, "a condition has a factor and no count: write [* 1.3]")
    if weights == "none":
        message = "a count in a file with %weights none; remove it, or write %weights counts"
        table.report(given & ~conditions, error, message)
    elif weights == "counts":
        table.report(missing, warn, "this rule has no count and gets 1; write one, as in [5]")
    else:
        message = "this rule has no probability, as the others do; write one, as in [0.5]"
        table.report(missing, error, message)
    table.counts[table.counts == UNCOUNTED] = 1.0


def merge_repeats(table: Table, weights: str, error: Report, warn: Report) -> Table:
    """One column for each rule, which weighs what its repeats did together."""
    if len(set(table.rules)) == len(table.rules):
        return table
    firsts: dict[str, int] = {}
    for again, rule in enumerate(table.rules):
        first = firsts.setdefault(rule, again)
        if first == again:
            continue
        if is_condition(rule):
            merge, outcome = _multiply, "their factors multiply"
        elif weights == "none":
            merge, outcome = _keep, "it is kept once"
        else:
            merge, outcome = _add, f"their {weights} add up"
        line, column = table.places[:, again].tolist()
        warn(f"{rule} is also on line {table.places[0, first]}; {outcome}", line, column)
        for counts, factors in zip(table.counts, table.factors, strict=True):
            old, new = ((float(counts[i]), float(factors[i])) for i in (first, again))
            if not np.isnan(new[0]):
                counts[first], factors[first] = new if np.isnan(old[0]) else merge(*old, *new)
                if not np.isfinite((counts[first], factors[first])).all():
                    error("together these weights are too large for a number", line, column)
    return table.take(np.array(list(firsts.values())))


def _keep(count: float, factor: float, more: float, other: float) -> tuple[float, float]:
    return count, factor


def _multiply(count: float, factor: float, more: float, other: float) -> tuple[float, float]:
    return count, factor * other


def _add(count: float, factor: float, more: float, other: float) -> tuple[float, float]:
    total = count + more
    return total, factor + (other - factor) * (more / total if total else 0.0)


def check_sums(grammar: Grammar, places: np.ndarray, report: Report, remedy: str) -> None:
    """Report each left side whose probabilities do not sum to 1, at its first rule."""
    names, sides = grammar.left_sides
    for voice, counts in zip(grammar.voices, grammar.counts, strict=True):
        held = np.flatnonzero(~np.isnan(counts) & ~grammar.conditions)
        totals = np.bincount(sides[held], counts[held], len(names))
        whose = f" in voice {voice.name}" if len(grammar.voices) > 1 else ""
        for side, first in zip(*np.unique(sides[held], return_index=True), strict=True):
            if not 1 - SUM_TOLERANCE < totals[side] < 1 + SUM_TOLERANCE:
                message = f"the probabilities of {names[side]}{whose} sum to {totals[side]:.6g}"
                report(f"{message}; {remedy}", *places[:, held[first]].tolist())

"""The factors that make the wanted trees win, at the least price.

    sum over lessons of  log(weight of its trees, the failing ones handicapped)
                         - log(weight of those that pass)
      + sum over patterns of  price * |log-factor|  +  stiffness / 2 * log-factor^2

The treebank is not at hand. What a pattern would do to it is put into its price and stiffness,
which grow with its `reach` there.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from grammarlab.games.settling import Terms, settle
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import significant
from grammarlab.tree import Tree
from grammarlab.workbench.candidates import words_tested
from grammarlab.workbench.remedies import breadth_in

PRICE, PRICE_OF_REACH, STIFFNESS = 0.2, 0.1, 0.001
_FAINT = 0.2  # nats
# A grammar that has counted fewer words is taken for a sample of a text this long.
_FEWEST_WORDS = 100


class Lesson(NamedTuple):
    """Rival trees of one sentence, with their log-weights under the factors so far."""

    trees: Sequence[Tree]
    logs: Sequence[float]
    passing: Sequence[bool]
    handicap: float


def reach_in(grammar: Grammar) -> Callable[[Rule], float]:
    """At how many of the treebank's words a pattern's tests can be expected to hold.

    Its labels count for little: a raising pattern brings about the phrases that it asks for.
    """
    table, matches = grammar.rules, breadth_in(grammar)
    counted = max(np.nansum(table.counts[0, table.kinds == Kind.LEXICAL]), 1.0)
    words = max(counted, _FEWEST_WORDS)

    @cache
    def reach(pattern: Rule) -> float:
        own = matches(pattern) * (counted / words) ** len(words_tested(pattern))
        return own + words * own / matches(pattern._replace(tests=()))

    return reach


def fit(
    lessons: Sequence[Lesson],
    factors: Mapping[Rule, float],
    reach: Callable[[Rule], float],
) -> dict[Rule, float]:
    """New values, of one digit, for the `factors` so far."""
    patterns = sorted(factors, key=reach)
    tree, pattern, times = _matches(lessons, patterns)
    places = np.array([reach(one) for one in patterns])
    so_far = np.log([factors[one] for one in patterns])
    lesson = np.repeat(np.arange(len(lessons)), [len(one.trees) for one in lessons])
    passing = np.array([passes for one in lessons for passes in one.passing], bool)
    handicaps = np.array([one.handicap for one in lessons])[lesson] * ~passing
    given = np.array([log for one in lessons for log in one.logs]) + handicaps

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        scores = given + np.bincount(tree, times * (logs - so_far)[pattern], len(given))
        whole, shares = _log_sums(scores, lesson)
        part, own_shares = _log_sums(np.where(passing, scores, -np.inf), lesson)
        return whole - part, np.bincount(pattern, times * (shares - own_shares)[tree], len(logs))

    price = PRICE * (1 + PRICE_OF_REACH * np.sqrt(places))
    price[~_is_first_of_its_kind(tree, pattern, times, len(patterns))] = np.inf
    terms = Terms(np.zeros(len(patterns)), price, STIFFNESS * places, np.full(len(patterns), 0.25))
    logs = settle(loss, terms, so_far, steps=300, tolerance=1e-6)
    rounded = significant(np.exp(np.where(np.abs(logs) > _FAINT, logs, 0.0)), 1)
    return dict(zip(patterns, rounded.tolist(), strict=True))


def _matches(lessons: Sequence[Lesson], patterns: Sequence[Rule]) -> np.ndarray:
    """Rows of a tree, a pattern, and how many more times it matches than in the lesson's first."""
    matcher, entries, number = Matcher(patterns), [], 0
    for lesson in lessons:
        counts = [Counter[int]() for _ in lesson.trees]
        for tree, own in zip(lesson.trees, counts, strict=True):
            for match in matcher.matches(tree):
                own[match.pattern] += match.ways
            leads = ((one, own[one] - counts[0][one]) for one in sorted({*own, *counts[0]}))
            entries += [(number, one, lead) for one, lead in leads if lead]
            number += 1
    return np.array(entries, np.int64).reshape(-1, 3).T


def _is_first_of_its_kind(
    tree: np.ndarray, pattern: np.ndarray, times: np.ndarray, size: int
) -> np.ndarray:
    """Of patterns that tell the same trees apart, one is enough."""
    columns: list[list[tuple[int, int]]] = [[] for _ in range(size)]
    for number, one, lead in zip(tree.tolist(), pattern.tolist(), times.tolist(), strict=True):
        columns[one].append((number, lead))
    first: dict[tuple, int] = {}
    for one, column in enumerate(columns):
        if column:
            sign = math.copysign(1, column[0][1])
            first.setdefault(tuple((number, sign * lead) for number, lead in column), one)
    return np.isin(np.arange(size), [*first.values()])


def _log_sums(scores: np.ndarray, lesson: np.ndarray) -> tuple[float, np.ndarray]:
    """The sum over lessons of their trees' log-sum, and each tree's share in its lesson."""
    starts = np.flatnonzero(np.diff(lesson, prepend=-1))
    totals = np.logaddexp.reduceat(scores, starts)
    return float(totals.sum()), np.exp(scores - totals[lesson])

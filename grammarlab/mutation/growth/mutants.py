"""The new rules that would bring a chart to its goal: edits of rules, and joins of pieces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice, product

from grammarlab.grammar.rules import Child, Node, Rule
from grammarlab.mutation.growth.chart import Chart, shares
from grammarlab.mutation.growth.style import Style

# A large grammar offers millions. So many are taken of each kind, and the stranger kinds only if
# there are not enough familiar ones.
_MOST, _ENOUGH = 3000, 150
_PIECES, _MOST_PIECES = 3, 6


def mutants(chart: Chart, style: Style, others: int) -> list[Rule]:
    """Each leads to the goal with up to so many `others`, none of which stands above it."""
    chart.fill(others)
    sites = _Sites(chart, others)
    found = dict.fromkeys(sites.deletions())
    found |= dict.fromkeys(islice(sites.edits(style.familiar_slots), 2 * _MOST))
    kinds: list[Iterable[Rule]] = [_joins(chart, others, 1), _joins(chart, others, 2)]
    if len(found) < _ENOUGH or not chart.slots.is_large:
        kinds += [sites.edits(lambda _: (-1, -1)), _joins(chart, others, _PIECES)]
    found |= dict.fromkeys(chain.from_iterable(islice(kind, _MOST) for kind in kinds))
    for pieces in range(_PIECES + 1, _MOST_PIECES + 1):
        if not found:
            found = dict.fromkeys(islice(_joins(chart, others, pieces), _MOST))
    return [rule for rule in found if rule.children]


def in_order(symbols: Iterable[Child]) -> list[Child]:
    """The order of a set differs from run to run."""
    return sorted(symbols, key=lambda symbol: (isinstance(symbol, str), symbol))


class _Sites:
    """The slots after which a child could go, and for each piece those where it could come in."""

    def __init__(self, chart: Chart, others: int) -> None:
        self._slots, self._dropped = chart.slots, 0
        self._added: dict[Child, int] = defaultdict(int)
        self._replaced: dict[Child, int] = defaultdict(int)
        for (k, j), (outer, inner) in product(chart.spans(), shares(others)):
            if pieces := chart.cells[inner][k][j]:
                between = 0
                for (left, right), i in product(shares(outer), range(k + 1)):
                    between |= chart.done[left][i][k] & chart.rest[right][i][j]
                for piece in pieces:
                    self._added[piece] |= between
                    self._replaced[piece] |= chart.gaps[outer][k][j]
        empty = ((i, i) for i in range(chart.size))
        for (i, j), (left, right) in product(chain(chart.spans(), empty), shares(others)):
            self._dropped |= chart.done[left][i][j] & chart.rest[right][i][j] >> 1

    def deletions(self) -> Iterator[Rule]:
        for (label, children, *_), at in self._slots.each(self._dropped & ~self._slots.ends):
            yield Rule(label, children[:at] + children[at + 1 :])

    def edits(self, allowed: Callable[[Child], tuple[int, int]]) -> Iterator[Rule]:
        """`allowed` gives the slots that a piece may follow, and those that it may precede."""
        for piece in in_order(self._added):
            after, before = allowed(piece)
            added = self._added[piece] & after & before
            replaced = self._replaced[piece] & after & before >> 1
            for sites, skipped in (added, 0), (replaced, 1):
                for (label, children, *_), at in self._slots.each(sites):
                    yield Rule(label, (*children[:at], piece, *children[at + skipped :]))


def _joins(chart: Chart, others: int, pieces: int) -> Iterator[Rule]:
    """Over the shortest spans first."""

    @cache
    def cell(level: int, i: int, j: int) -> list[Child]:
        return in_order(chart.cells[level][i][j])

    @cache
    def fits(level: int, i: int, j: int, pieces: int) -> bool:
        return next(rows(level, i, j, pieces), None) is not None

    def rows(level: int, i: int, j: int, pieces: int) -> Iterator[tuple[Child, ...]]:
        if pieces == 1:
            yield from zip(cell(level, i, j))
            return
        for k, (left, right) in product(range(i + 1, j), shares(level)):
            if cell(left, i, k) and fits(right, k, j, pieces - 1):
                for row in rows(right, k, j, pieces - 1):
                    yield from ((first, *row) for first in cell(left, i, k))

    seen = set()
    for (i, j), (outer, inner) in product(chart.spans(), shares(others)):
        lacking = chart.needs[outer][i][j] - chart.cells[0][i][j]
        labels = [need.label for need in in_order(lacking) if isinstance(need, Node)]
        for row in rows(inner, i, j, pieces) if labels else ():
            for rule in (Rule(label, row) for label in labels):
                if rule not in seen:
                    seen.add(rule)
                    yield rule

"""Factors that depend on a span, as extra symbols of the chart.

A *gate* stands over one other symbol and has a column of log-factors, one for each span, which
`kernels.cky` takes as hints. A *stem* gathers some of a symbol's binary steps, so that they can
pass one gate together. Both have the symbol 0 and are reached by the step PASS, and both are
spliced out of the forest.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.base.limits import MAX_CHART_BYTES
from grammarlab.errors import LimitError
from grammarlab.kernels.cky import Hints
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.gates import weigh_spans

PASS = 0
# A ban's log-factor within sums, where 0 times infinity would spoil them.
_BAN = -1e9
_BYTES_A_SPAN = 20  # for each column, in all its copies

# Groups of tests by number, each with the log-factor of a span that passes them.
Terms = tuple[tuple[int, float], ...]


class Column(NamedTuple):
    """The sum of some terms, where that is above `low` and at most `high`, and elsewhere a ban.

    The chart sees no more of it than `cap`; the forest gets it all.
    """

    terms: Terms = ()
    low: float = _BAN / 2
    high: float = math.inf
    cap: float = math.inf


class Columns:
    """The first is the empty `Column`."""

    def __init__(self, columns: Sequence[Column]) -> None:
        rows = [(number, *term) for number, column in enumerate(columns) for term in column.terms]
        table = np.array(rows).reshape(-1, 3).T
        (self._column, self._group), self._log = table[:2].astype(int), np.maximum(table[2], _BAN)
        self._bounds = np.array([own[1:] for own in columns])
        low, high, _ = self._bounds.T
        self._idle = np.where((low < 0) & (high >= 0), 0, -np.inf).astype(np.float32)

    def of_spans(self, groups: np.ndarray, passing: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each column's best, its row among the `logs` and `losses` of `Gates`, and those two.

        The columns in which no span of a `Passing` has a term share row 1, which is all 0.
        """
        _, widths, starts = passing.shape
        if _BYTES_A_SPAN * len(self._idle) * widths * starts > MAX_CHART_BYTES:
            raise LimitError(
                f"a sentence of {starts} words needs over {MAX_CHART_BYTES / 1e9:.1f} GB with "
                "these bans and strong patterns; split it"
            )
        terms = np.flatnonzero(np.isin(self._group, groups, kind="table"))
        live, place = np.unique(self._column[terms], return_inverse=True)
        given = place + 2, groups.searchsorted(self._group[terms]), self._log[terms]
        logs, losses, most = weigh_spans(passing, *given, self._bounds[np.append((0, 0), live)])
        best, row = self._idle.copy(), np.ones(len(self._idle), int)
        best[live], row[live], row[0] = most[2:], np.arange(len(live)) + 2, 0
        return best, row, logs, losses


class Gates(NamedTuple):
    """Chart symbol A has the log-factors `logs[column[A], width, start]`, and is a gate if that
    column is not 0. It takes the weak hints of `hinted[A]`, and if it `is_stem` only their gains:
    the losses come as it passes on.

    Hints on a unary rule must be losses, so a gate's rule weighs its column's best, and
    `losses[width, start, column]` is what a span lacks of that.
    """

    column: np.ndarray
    hinted: np.ndarray
    is_stem: np.ndarray
    logs: np.ndarray
    losses: np.ndarray

    def of_symbols(self, base: np.ndarray) -> Gates:
        """For a chart whose symbols are copies of these."""
        return Gates(self.column[base], self.hinted[base], self.is_stem[base], *self[3:])

    def hints(self, weak: Hints) -> Hints:
        """`weak` are those of the `hinted` symbols."""
        if not len(weak.of_symbol):
            return Hints(self.column.astype(np.uint32), self.losses)
        width = weak.logs.shape[2]
        own = weak.of_symbol + width * (self.is_stem & (weak.of_symbol > 0))
        of_symbol = np.where(self.column > 0, 2 * width + self.column, own).astype(np.uint32)
        parts = weak.logs, np.maximum(weak.logs, 0), self.losses
        return Hints(of_symbol, np.concatenate(parts, axis=2))

    def spliced(
        self, forest: Forest, scores: np.ndarray, parents: np.ndarray
    ) -> tuple[Forest, np.ndarray]:
        """The same trees at the same scores, without gates and stems.

        `parents` has the chart symbol that each edge builds, but for the edges of words.
        """
        first, sizes, is_word = forest.first, np.diff(forest.first), forest.left < 0
        node = np.repeat(np.arange(len(sizes)), sizes)
        edges = np.flatnonzero((self.column[parents] > 0) & ~is_word)
        gates = node[edges]
        start, width = forest.start[gates], forest.end[gates] - forest.start[gates]
        # The last entries are for a child that is not there.
        target, gain = np.append(np.arange(len(sizes)), -1), np.zeros(len(sizes) + 1)
        target[gates] = forest.left[edges]
        gain[gates] = self.logs[self.column[parents[edges]], width, start]
        right = np.where(is_word, -1, forest.right)
        scores = scores + gain[forest.left] + gain[right]
        left, right = target[forest.left], target[right]

        is_kept, passes = forest.symbol > 0, (forest.step == PASS) & ~is_word
        edges = np.flatnonzero(is_kept[node])
        node, sums = node[edges], scores[edges]
        while (is_passing := passes[edges]).any():
            times = np.where(is_passing, sizes[left[edges]], 1)
            lowest = np.where(is_passing, first[left[edges]], edges) - np.cumsum(times) + times
            edges = lowest.repeat(times) + np.arange(times.sum())
            node = node.repeat(times)
            sums = sums.repeat(times) + np.where(is_passing.repeat(times), scores[edges], 0)
        number, kept = np.append(np.cumsum(is_kept) - 1, -1), np.flatnonzero(is_kept)
        columns = (
            *(column[kept] for column in forest[:4]),
            np.append(node.searchsorted(kept), len(edges)),
            forest.step[edges],
            number[left[edges]],
            np.where(is_word, forest.right, number[right])[edges],
        )
        return Forest(*(column.astype(np.int32) for column in columns)), sums

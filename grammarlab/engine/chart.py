"""A backbone in the form that CKY wants, and the forests that it gives."""

from __future__ import annotations

import threading
from collections import defaultdict
from typing import Any

import numpy as np

from grammarlab.base.limits import MAX_CHART_BYTES
from grammarlab.engine.binarization import Symbols
from grammarlab.engine.encoding import distinct
from grammarlab.errors import LimitError
from grammarlab.kernels.binarize import Nodes
from grammarlab.kernels.cky import (
    NO_GUARDS,
    NO_HINTS,
    Chart,
    Guards,
    Hints,
    Leaves,
    as_leaves,
    fill_chart,
)
from grammarlab.kernels.forest import Forest, Gold, prune
from grammarlab.kernels.simd import LANES
from grammarlab.kernels.trim import Rules

_NONE = np.zeros(0, np.int32)
NO_GOLD = Gold(Nodes(_NONE, _NONE, _NONE, _NONE), _NONE, _NONE)
# Only touched pages take memory, and each thread keeps its own between sentences.
_scratch = threading.local()
_SCRATCH = 1 << 23
_LONG = 100  # words: such a sentence is rare and touches many pages, so they go with its chart
_LEAST_IN_A_HOOK = 12  # rules, of which a sentence can use about one in five
_MOST = MAX_CHART_BYTES // 4


def _buffer(length: int) -> np.ndarray:
    """Floats that start at a cache line, so that aligned loads never straddle two."""
    floats = np.empty(length + 16, np.float32)
    return floats[-floats.ctypes.data % 64 // 4 :][:length]


def forget_charts() -> None:
    """Free this thread's buffers, if it will fill no chart for a while."""
    vars(_scratch).clear()


def _hooks(
    parent: np.ndarray, left: np.ndarray, right: np.ndarray, whole: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rules that gain by a hook of `kernels.cky`, and the number of each one's, in order.

    Those of a pair that also starts a longer rule do not: its splits are searched anyway.
    """
    pair, ending = (side.astype(np.int64) << 32 | right for side in (left, parent))
    rules = np.flatnonzero((right >= 0) & ~np.isin(pair, pair[~whole[parent]]))
    rules = rules[np.argsort(ending[rules], kind="stable")]
    _, sizes = np.unique(ending[rules], return_counts=True)
    gains = sizes >= _LEAST_IN_A_HOOK
    return rules[gains.repeat(sizes)], np.arange(gains.sum()).repeat(sizes[gains])


def _bottom_up(parents: np.ndarray, children: np.ndarray) -> np.ndarray:
    """An order of unary rules by child, with each after those that feed it, cycles apart."""
    below: dict[int, list[int]] = defaultdict(list)
    for parent, child in zip(parents.tolist(), children.tolist(), strict=True):
        below[parent].append(child)
    stack, unmet = [(-1, iter([*below]))], {*below, *children.tolist()}
    rank: dict[int, int] = {}
    while stack:
        if (child := next(filter(unmet.__contains__, stack[-1][1]), -1)) >= 0:
            unmet.remove(child)
            stack.append((child, iter(below[child])))
        else:
            rank[stack.pop()[0]] = len(rank)
    return np.argsort([rank[child] for child in children.tolist()], kind="stable")


class ChartGrammar:
    """`steps` has rows of parent, left, right (-1: none) and step.

    Those of a refinement are over variants, each of some `symbol`, and have log-factors.
    Rule i is the row `order[i]`.
    """

    def __init__(
        self,
        symbols: Symbols,
        steps: np.ndarray,
        symbol: np.ndarray | None = None,
        logs: np.ndarray | None = None,
    ) -> None:
        if symbol is None:
            symbol = distinct(steps[:, :3][steps[:, :3] >= 0], [symbols.encoding.start])
            self._number = np.full(len(symbols) + 1, -1, np.int32)
            self._number[symbol] = np.arange(len(symbol))
            self.start = int(self._number[symbols.encoding.start])
            steps = np.column_stack((self._number[steps[:, :3]], steps[:, 3]))
        self.order = order = np.lexsort((steps[:, 2] < 0, steps[:, 0]))
        parent, left, right, step = steps[order].T
        self.logs = np.zeros(len(order)) if logs is None else logs[order]
        whole = ~symbols.is_intermediate[symbol]
        hooked, hook = _hooks(parent, left, right, whole)
        before = left.astype(np.int64)
        before[hooked] = len(symbol) + hook
        keys = np.where(right < 0, -1, before * len(symbol) + right)
        pairs, pair = np.unique(np.append(keys, -1), return_inverse=True)
        unary = np.flatnonzero(right < 0)
        unary = unary[_bottom_up(parent[unary], left[unary])]
        # Unsigned indices spare the kernels a test for counting from the end.
        self.rules = Rules(
            np.searchsorted(parent, np.arange(len(symbol) + 1)).astype(np.uint32),
            parent.astype(np.uint32),
            left.astype(np.uint32),
            right.astype(np.int32),
            pair[:-1].astype(np.uint32),
            step.astype(np.int32),
            (np.maximum(pairs, 0) // len(symbol)).astype(np.uint32),
            (np.maximum(pairs, 0) % len(symbol)).astype(np.uint32),
            unary.astype(np.uint32),
            symbol.astype(np.int32),
            whole,
            int(hook.max(initial=-1)) + 1,
            hooked.astype(np.uint32),
        )

    def weigh(self, step_weights: np.ndarray) -> np.ndarray:
        """The rules' log-weights. A unary cycle that gains has no best tree, so it is damped."""
        with np.errstate(divide="ignore"):
            weights = (np.log(step_weights[self.rules.step]) + self.logs).astype(np.float32)
        unary = self.rules.unary
        if weights[unary].max(initial=-1) > -1e-3:
            # Bellman-Ford from everywhere: what still rises after this many rounds is on a cycle.
            parent, child = self.rules.parent[unary], self.rules.left[unary]
            best = np.zeros(len(self.rules.symbol))
            for _ in range(len(unary) + 1):
                before = best.copy()
                np.maximum.at(best, parent, best[child] + weights[unary] + 1e-3)
                if (best == before).all():
                    return weights
            weights[unary] = np.minimum(weights[unary], -0.1)
        return weights

    def leaves(
        self,
        words: int,
        position: np.ndarray,
        symbol: np.ndarray,
        step: np.ndarray,
        weight: np.ndarray,
    ) -> tuple[Leaves, np.ndarray]:
        """Leaves over the chart's symbols, and the entry that each came from."""
        columns = position.astype(np.int64), self._number[symbol], step.astype(np.int32)
        return as_leaves(words, *columns, weight.astype(np.float32))

    def fill(
        self,
        weights: np.ndarray,
        leaves: Leaves,
        guards: Guards = NO_GUARDS,
        hints: Hints = NO_HINTS,
    ) -> Chart:
        """The chart, good until this thread fills another."""
        words = len(leaves.first) - 1
        if not hasattr(_scratch, "scores"):
            _scratch.scores, _scratch.joined = _buffer(_SCRATCH), _buffer(_SCRATCH)
        scores, joined = _scratch.scores, _scratch.joined
        one_width = (len(self.rules.pair_left) + 3) * (words + 5 * LANES)
        try:
            if words > _LONG:
                joined = joined[: _SCRATCH // 8]
                forget_charts()
            if one_width > len(joined):
                joined = _buffer(one_width)
            while True:
                chart, needed = fill_chart(
                    self.rules, weights, leaves, guards, hints, scores, joined
                )
                if not needed:
                    return chart
                if max(needed, len(scores) + 1) > _MOST:
                    break
                del chart, scores
                scores = _buffer(min(needed * 3 // 2, _MOST))
            cause = f"a chart of over {MAX_CHART_BYTES / 1e9:.1f} GB"
        except MemoryError:
            cause = "more memory than there is"
        raise LimitError(
            f"a sentence of {words} words needs {cause} with this grammar; "
            "split it, or markovize the grammar"
        )

    def forest(self, *args: Any, **options: Any) -> Forest | None:
        """`pruned`, without the rules."""
        found = self.pruned(*args, **options)
        return found[0] if found else None

    def pruned(
        self,
        weights: np.ndarray,
        leaves: Leaves,
        chart: Chart,
        beam: float,
        *,
        top: tuple[int, int, int] | None = None,
        gold: Gold = NO_GOLD,
        gold_root: int = -1,
        edges_per_word: int = 1000,
        most_edges: int = 0,
    ) -> tuple[Forest, np.ndarray] | None:
        """The forest within `beam` nats of the best tree, or of less if it would be too large.

        With it comes the rule that built each edge, or -1 for a word. The room for edges grows
        to `most_edges` before the beam narrows.
        """
        start, end, symbol = top = top or (0, len(leaves.first) - 1, self.start)
        beam, gold_root = float(beam), int(gold_root)  # other types would compile `prune` again
        if chart.scores[chart.rows[symbol, end - start] + start] == -np.inf:
            return None
        room, ties = edges_per_word * (end - start + 10), True
        while True:
            forest, built = prune(
                self.rules, weights, leaves, chart, top, beam, gold, gold_root, room, not ties
            )
            if len(forest.step):
                return forest, built
            if not ties or room < most_edges:
                room *= 2
            elif beam > 0:
                beam = min(0.8 * beam, 30.0) if beam > 1 else 0.0
            else:
                ties = False

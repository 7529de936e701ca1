"""What one voice makes of one sentence, and the tree that several such analyses agree on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.compiled import Engine
from grammarlab.kernels.brackets import decode, edge_brackets, pool, walk
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import Fragments, Matches, match
from grammarlab.kernels.inside import Expectations, edge_uses, expect, viterbi
from grammarlab.tree import Sentence, Tree

# A bracket is worth having where its posterior is above this.
THRESHOLD, PATTERNS_THRESHOLD = 0.4, 0.48


@dataclass(frozen=True, eq=False)
class Analysis:
    """A forest with a voice's fragments, their weights, and the edges' log-factors.

    Python 3.11's `cached_property` holds one lock for all instances, and so for all threads. What
    every parse needs is therefore computed at once: the log of the `total` weight, and each edge's
    expected `use` and the key of its bracket.
    """

    symbols: Symbols
    forest: Forest
    fragments: Fragments
    weights: np.ndarray
    scores: np.ndarray
    total: float
    use: np.ndarray
    brackets: np.ndarray
    threshold: float

    @classmethod
    def of(
        cls, engine: Engine, forest: Forest, weights: np.ndarray, scores: np.ndarray
    ) -> Analysis | None:
        """None if the steps make up no derivation."""
        symbols, fragments = engine.symbols, engine.fragments
        if not engine.has_fragments:
            with np.errstate(divide="ignore"):
                total, use = edge_uses(forest, scores + np.log(weights[forest.step]))
        else:
            total, _, use, _ = expect(forest, match(fragments, forest), weights, scores)
        brackets = edge_brackets(forest, symbols.shown)
        threshold = PATTERNS_THRESHOLD if engine.model.learns_patterns else THRESHOLD
        found = cls(symbols, forest, fragments, weights, scores, total, use, brackets, threshold)
        return found if total > -np.inf else None

    @cached_property
    def matches(self) -> Matches:
        return match(self.fragments, self.forest)

    @cached_property
    def expectations(self) -> Expectations:
        return expect(self.forest, self.matches, self.weights, self.scores)

    @cached_property
    def _edges(self) -> set[tuple[int, ...]]:
        forest = self.forest
        node = np.repeat(np.arange(len(forest.symbol)), np.diff(forest.first))
        split = np.where(forest.left < 0, forest.symbol[node], forest.end[forest.left])
        step = np.where(forest.left < 0, -1, forest.step)
        columns = step, forest.start[node], split, forest.end[node]
        return set(zip(*(column.tolist() for column in columns), strict=True))

    def holds(self, other: Analysis) -> bool:
        """Whether the forest has every edge of another by the same voice, such as one tree's."""
        return other._edges <= self._edges

    def best_derivation(self) -> tuple[float, np.ndarray]:
        return viterbi(self.forest, self.matches, self.weights, self.scores)

    def tree(self, choice: np.ndarray, sentence: Sentence) -> Tree | str:
        """The tree that takes edge `choice[n]` at node n, with no trace of the backbone."""
        labels, (words, tags) = self.symbols.bracket_labels, sentence
        stack: list[tuple[Tree | str, ...]] = []
        new = tuple.__new__  # several times faster than calling a NamedTuple
        for symbol, start, _, arity in walk(self.forest, choice).tolist():
            label = labels[symbol]
            if arity == 0:
                children: tuple[Tree | str, ...] = (words[start],)
                label = tags[start] if tags and label else label
            else:
                children = stack.pop()
                children = stack.pop() + children if arity == 2 else children
            stack.append((new(Tree, (label, children)),) if label else children)
        return stack[0][0]


def posteriors(analyses: Sequence[Analysis]) -> list[np.ndarray]:
    """For each analysis's edges, the posterior of the edge's bracket, averaged over all."""
    keys = np.concatenate([analysis.brackets for analysis in analyses])
    uses = np.concatenate([analysis.use for analysis in analyses])
    bounds = [0, *accumulate(len(analysis.brackets) for analysis in analyses)]
    pooled = pool(keys, uses) / len(analyses)
    return [pooled[bounds[i] : bounds[i + 1]] for i in range(len(analyses))]


def by_brackets(analyses: Sequence[Analysis], sentence: Sentence) -> Tree | str:
    """The tree, from any voice's forest, with the greatest sum of (posterior - threshold)."""
    decoded = [
        decode(analysis.forest, analysis.brackets, pooled, analysis.use, analysis.threshold)
        for analysis, pooled in zip(analyses, posteriors(analyses), strict=True)
    ]
    best = max(range(len(analyses)), key=lambda voice: decoded[voice][0])
    return analyses[best].tree(decoded[best][1], sentence)


def by_viterbi(analyses: Sequence[Analysis], sentence: Sentence) -> Tree | str:
    """The best derivation's tree; among voices, that of the one who is surest of it."""
    found = [analysis.best_derivation() for analysis in analyses]
    best = 0
    if len(analyses) > 1:
        best = max(range(len(found)), key=lambda v: found[v][0] - analyses[v].total)
    return analyses[best].tree(found[best][1], sentence)

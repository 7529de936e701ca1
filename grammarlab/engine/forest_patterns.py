"""The weak patterns, which re-weigh a forest after the beam."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.keys import subject_of
from grammarlab.engine.layout import lookup_for, templates_for
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.sites import pattern_keys, rescore, score_forest, sum_by_site
from grammarlab.kernels.table import index_table, tally


class ForestPatterns:
    """Patterns by key, with their log-factors, as they re-weigh one backbone's forests."""

    def __init__(
        self, index: FeatureIndex, symbols: Symbols, keys: np.ndarray, logs: np.ndarray
    ) -> None:
        self.index, self.keys, self.logs = index, keys, logs
        self._table = index_table(keys, 2 * len(keys))
        on_parent = index.tests_parent(subject_of(keys))
        stages = (own for own in (keys[~on_parent], keys[on_parent]) if len(own))
        self._stages = [lookup_for(index, symbols, templates_for(index, own)) for own in stages]

    def weigh(
        self,
        forest: Forest,
        scores: np.ndarray,
        values: np.ndarray,
        step_logs: np.ndarray | None = None,
        beam: float = np.inf,
    ) -> tuple[Forest, np.ndarray]:
        """A forest of the same trees, whose edges' log-factors take in the patterns.

        Tests on a parent multiply the nodes. Given the steps' weights, the other patterns therefore
        go first, and edges that they leave with an expected use under exp(-beam) are dropped.
        """
        least, step_logs = (0.0, scores) if step_logs is None else (math.exp(-beam), step_logs)
        for lookup in self._stages:
            narrowing = step_logs, least * (lookup is not self._stages[-1])
            patterns = lookup, values, self._table, self.logs
            forest, scores = rescore(forest, scores, *patterns, *narrowing)
        return forest, scores

    def count(self, forests: Iterable[tuple[Forest, np.ndarray]]) -> np.ndarray:
        """How often each pattern holds in the gold trees of some forests, given with `values`."""
        counts = np.zeros(len(self.keys))
        for whole, values in forests:
            for lookup in self._stages:
                split, sites, _ = score_forest(whole, lookup, values, self._table, self.logs)
                times = sum_by_site(split.forest, sites, in_gold(split.forest).astype(float), 0.0)
                keys, where = pattern_keys(sites.keys, lookup.templates, values)
                tally(self._table, keys, times[where], counts)
        return counts


def in_gold(forest: Forest) -> np.ndarray:
    """Which edges the forest's given tree takes."""
    taken = np.zeros(len(forest.step) + 1, bool)
    taken[forest.gold] = True
    return taken[:-1]

"""The weights that expected counts and a prior make likeliest."""

from __future__ import annotations

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.expansion import tying
from grammarlab.grammar.rules import Kind
from grammarlab.grammar.table import significant

# Probabilities weigh as much as this many occurrences of their left side. With much less, a short
# text leaves next to nothing for the rules that the next sentence needs.
PRIOR = 1.0
_DIGITS = 4


class Estimate:
    """Makes weights of counts. A left side with probabilities or a pin keeps its total."""

    def __init__(self, grammar: Grammar) -> None:
        table = grammar.rules
        self.start, self._sides = table.counts[0], table.left_sides[1]
        self._tied = tying(grammar)
        self._is_typed = grammar.settings.weights != "none"
        if not self._is_typed:
            totals = self._totals(self.start, ~table.is_pattern)
            self.start = self.start / np.where(table.is_pattern, 1.0, np.maximum(totals, 1.0))
        self._is_rule = ~table.is_pattern & (self.start > 0)
        self._is_free = self._is_rule & ~table.pinned
        self._is_phrasal = table.kinds != Kind.LEXICAL
        has_counts = grammar.settings.weights == "counts"
        self._prior = self.start * (1.0 if has_counts else PRIOR)
        self._keeps_total = (self._totals(self.start, table.pinned & self._is_rule) > 0) | (
            not has_counts
        )

    def _totals(self, counts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self._sides, np.where(chosen, counts, 0.0))[self._sides]

    def _scaled(self, counts: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` left sides' free rules, brought to the total that they began with."""
        before, now = (self._totals(one, self._is_free) for one in (self.start, counts))
        scale = np.divide(before, now, out=np.ones(len(now)), where=chosen & self._is_free)
        return np.where(self._is_free, counts * scale, self.start)

    def __call__(self, seen: np.ndarray) -> np.ndarray:
        return self._tied(self._scaled(self._prior + seen, self._keeps_total), np.asarray)

    def likelihood(self, counts: np.ndarray, seen: np.ndarray) -> float:
        """Of trees in which the rules occur so often."""
        rules = self._is_rule
        return float(seen[rules] @ np.log(counts[rules] / self._totals(counts, rules)[rules]))

    def has_ties(self, seen: np.ndarray) -> bool:
        """Two labels that no weight tells apart stay alike for ever, and so tie in some rules."""
        used = np.flatnonzero(self._is_free & self._is_phrasal & (seen > 0))
        keys = zip(self._sides[used].tolist(), np.log(seen[used]).round(7).tolist(), strict=True)
        return len(set(keys)) < len(used)

    def shaken(self, counts: np.ndarray, seed: int) -> np.ndarray:
        noise = np.random.default_rng(seed).lognormal(0.0, 1.0, len(counts))
        return self._scaled(counts * noise, self._is_free)

    def rounded(self, counts: np.ndarray) -> np.ndarray:
        """To a few digits, or to whole numbers. A typed number that has not moved stays."""
        short = self._tied(counts, _short)
        stays = np.isclose(counts, self.start, rtol=1e-9, atol=0) & self._is_typed
        return np.where(stays, self.start, short)


def _short(counts: np.ndarray) -> np.ndarray:
    return np.where(counts < 10**_DIGITS, significant(counts, _DIGITS), counts.round())

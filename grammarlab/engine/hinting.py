"""Let the chart see the weak patterns that test a phrase alone, such as `PP {if first='of'}`.

They tell most wrong phrases from the right ones, so a beam that knows them leaves a far smaller
forest. They only choose the forest: it is then weighed with all patterns, these included.
"""

from __future__ import annotations

import numpy as np

from grammarlab.engine.compiled import Engine
from grammarlab.engine.forest_patterns import ForestPatterns
from grammarlab.engine.keys import subject_of, tests_of
from grammarlab.engine.layout import templates_for
from grammarlab.grammar.attributes import REACH
from grammarlab.grammar.rules import Rule
from grammarlab.kernels.cky import NO_HINTS, Hints
from grammarlab.kernels.simd import BLOCK
from grammarlab.kernels.sites import score_spans
from grammarlab.kernels.table import index_table

# Patterns are learned on the trees that the rules favour, and misjudge the others.
_OF_GAINS, _OF_LOSSES = 0.3, 0.15


class PhrasePatterns:
    """A table with a row for each set of tests, and a column for each label."""

    def __init__(self, engine: Engine, weak: ForestPatterns) -> None:
        index, labels = weak.index, engine.symbols.bracket_labels
        phrases = np.unique(engine.phrasal_steps[:, 0]).tolist() * engine.model.learns_patterns
        subject = np.full(len(labels), -1)
        subject[phrases] = [index.subjects.get(Rule(labels[symbol]), -1) for symbol in phrases]
        own = np.isin(subject_of(weak.keys), subject)
        keys = weak.keys[own]
        subjects, column = np.unique(subject_of(keys), return_inverse=True)
        codes, row = np.unique(tests_of(keys), return_inverse=True)
        self._logs = np.zeros((len(codes) + 1, (len(subjects) // BLOCK + 1) * BLOCK), np.float32)
        logs = weak.logs[own]
        self._logs[row + 1, column + 1] = logs * np.where(logs > 0, _OF_GAINS, _OF_LOSSES)
        self._column = (np.searchsorted(subjects, subject) + 1).astype(np.uint32)
        self._column[~np.isin(subject, subjects)] = 0
        self._table = index_table(codes, 2 * len(codes))
        self._templates = templates_for(index, keys)

    def hints(self, symbols: np.ndarray, values: np.ndarray) -> Hints:
        """For a chart with these symbols, and a sentence as `FeatureIndex.describe` gives it."""
        if len(self._logs) == 1:
            return NO_HINTS
        words = values.shape[1] - 2 * REACH
        logs = score_spans(words, self._templates, values, self._table, self._logs)
        return Hints(self._column[symbols], logs)

"""How often a grammar's rules occur in trees, and what is left of its counts without some."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.engine.compiled import Engine, spell
from grammarlab.grammar import Grammar


def count_rules(
    grammar: Grammar, trees: Sequence[str], groups: Sequence[np.ndarray]
) -> list[list[tuple[np.ndarray, np.ndarray]]]:
    """For each voice and each group of trees: the rules that occur there, and how often.

    Trees are spelled by `rules.whole_rule`.
    """
    spelling = spell(grammar, trees)
    found = []
    for voice in range(len(grammar.voices)):
        engine = Engine(grammar, voice, spelling)
        seen = (engine.occurrences(group)[engine.entry_fragment] for group in groups)
        by_rule = (np.bincount(engine.entry_rule, row, len(grammar.rules)) for row in seen)
        found.append([(np.flatnonzero(row), row[row > 0]) for row in by_rule])
    return found


def occurrences(grammar: Grammar, trees: Sequence[str], groups: Sequence[np.ndarray]) -> np.ndarray:
    """The same as (groups, voices, rules)."""
    seen = np.zeros((len(groups), *grammar.counts.shape))
    for voice, found in enumerate(count_rules(grammar, trees, groups)):
        for group, (rules, times) in enumerate(found):
            seen[group, voice, rules] = times
    return seen


def remaining(counts: np.ndarray, seen: np.ndarray, seen_here: np.ndarray) -> np.ndarray:
    """Counts without `seen_here` of the `seen` occurrences. One lowered by hand shrinks in step."""
    return counts - seen_here * np.minimum(counts / np.maximum(seen, 1), 1.0)


def discount(grammar: Grammar, seen: np.ndarray, seen_here: np.ndarray) -> Grammar:
    """The grammar as if it had never met some trees: a fragment left with one sighting is gone."""
    counts = remaining(grammar.counts, seen, seen_here)
    gone = counts < 1e-9
    if grammar.model == "fragments":
        deep = np.array([" (" in rule for rule in grammar.rules], bool)
        gone |= deep & (seen_here > 0) & (counts < 2)
    counts[gone] = np.nan
    return replace(grammar, counts=counts).subset(~np.isnan(counts).all(axis=0))

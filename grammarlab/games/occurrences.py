"""How often a grammar's rules occur in trees, and what is left of its counts without some."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.coverage import missing_nodes
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.mining import whole_rules
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Tree


def count_rules(
    grammar: Grammar, trees: Sequence[Tree], groups: Sequence[np.ndarray]
) -> list[list[tuple[np.ndarray, np.ndarray]]]:
    """For each voice and each group of trees: the rules that occur there, and how often."""
    if grammar.settings.recombine:  # a long rule occurs where it stands whole
        voices = tuple(replace(voice, backbone=Backbone()) for voice in grammar.voices)
        grammar = replace(grammar, voices=voices)
    encoding, found = encode(grammar, trees), []
    for voice in range(len(grammar.voices)):
        engine = Engine(grammar, voice, encoding)
        seen = (engine.occurrences(group)[engine.entry_fragment] for group in groups)
        by_rule = (np.bincount(engine.entry_rule, row, len(grammar.rules)) for row in seen)
        found.append([(np.flatnonzero(row), row[row > 0]) for row in by_rule])
    return found


def occurrences(
    grammar: Grammar, trees: Sequence[Tree], groups: Sequence[np.ndarray]
) -> np.ndarray:
    """The same as (groups, voices, rules)."""
    seen = np.zeros((len(groups), *grammar.rules.counts.shape))
    for voice, found in enumerate(count_rules(grammar, trees, groups)):
        for group, (rules, times) in enumerate(found):
            seen[group, voice, rules] = times
    return seen


def remaining(counts: np.ndarray, seen: np.ndarray, seen_here: np.ndarray) -> np.ndarray:
    """Counts without `seen_here` of the `seen` occurrences. One lowered by hand shrinks in kind."""
    return counts - seen_here * np.minimum(counts / np.where(seen > 0, seen, 1), 1.0)


def discount(grammar: Grammar, seen: np.ndarray, seen_here: np.ndarray) -> Grammar:
    """The grammar as if it had never met some trees: a fragment that then occurs once is gone."""
    counts = remaining(grammar.rules.counts, seen, seen_here)
    gone = counts < 1e-9
    if grammar.model.is_retired:
        gone |= (grammar.rules.kinds == Kind.FRAGMENT) & (seen_here > 0) & (counts < 2)
    counts[gone & (grammar.rules.counts > 0)] = np.nan
    return grammar.with_columns(counts=counts).subset(~np.isnan(counts).all(axis=0))


def lacking_rules(grammar: Grammar, trees: Sequence[Tree]) -> RuleTable:
    """The rules that a grammar needs for some trees, with their counts there."""
    missing = {Rule.at(node) for nodes in missing_nodes(grammar, trees) for node in nodes}
    lacking = set(filter(Matcher(grammar.bans).allows, missing))
    counts = {rule: count for rule, count in whole_rules(trees).items() if rule in lacking}
    origins = ["" if r.kind is Kind.LEXICAL else "no rule (told by a speaker)" for r in counts]
    return RuleTable.of(counts, [*counts.values()], origins=origins)

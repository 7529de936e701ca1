"""New lines as they go into a grammar: their places, weights, comments and origins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from grammarlab.base.frozen import abridged
from grammarlab.grammar import Grammar
from grammarlab.grammar.expansion import as_written, expanded
from grammarlab.grammar.rules import Child, Kind, Rule, has_helper, spell_children
from grammarlab.grammar.table import Comment, RuleTable, significant
from grammarlab.tree.cases import Case

# Beside its author's probabilities, which stay as they are, a new line gets this one.
_PROBABILITY = 0.001
_QUOTED = 3


def with_lines(grammar: Grammar, needs: Mapping[Rule, Sequence[Case]]) -> Grammar:
    """Each line after the last of its kind, with a comment on the cases that need it."""
    origins = [origin(line, grammar.rules) for line in needs]
    comments = [Comment(needed_by(cases)) for cases in needs.values()]
    grammar = as_written(grammar)
    table = grammar.rules
    new = RuleTable.of(needs, _weights(grammar, needs), comments=comments, origins=origins)
    both = table.followed_by(new)
    last: dict[object, int] = {}
    for row in np.flatnonzero(~table.is_pattern).tolist():
        is_word = table.kinds[row] == Kind.LEXICAL
        last[table[row].label, is_word] = last[table[row].label] = last[is_word] = row

    def place(line: Rule) -> int:
        is_word = line.kind is Kind.LEXICAL
        keys = (line.label, is_word), line.label, is_word
        return next((last[key] for key in keys if key in last), len(table))

    order = np.argsort([*range(len(table)), *map(place, new)], kind="stable")
    is_typed = grammar.settings.unsorted or not grammar.model.is_induced
    return expanded(grammar.recounted(both.take(order)).with_settings(unsorted=is_typed))


def _weights(grammar: Grammar, needs: Mapping[Rule, Sequence[Case]]) -> np.ndarray:
    if grammar.settings.weights == "counts":
        return np.array([max(len(cases), 1) for cases in needs.values()], float)
    if grammar.settings.weights == "none":
        return np.ones(len(needs))
    old, new = {rule.label for rule in grammar.rules}, Counter(line.label for line in needs)
    shares = [_PROBABILITY if line.label in old else 1 / new[line.label] for line in needs]
    return significant(np.array(shares), 4)


def needed_by(cases: Sequence[Case]) -> str:
    quoted = ", ".join(f'"{abridged(" ".join(case.words), 100)}"' for case in cases[:_QUOTED])
    return f"for {quoted}" + f" and {len(cases) - _QUOTED:,} more" * (len(cases) > _QUOTED)


def origin(line: Rule, table: RuleTable) -> str:
    """The first rule that is one edit away, and that edit. A word has none."""
    if line.kind is Kind.LEXICAL:
        return ""
    for rule in table:
        is_kin = rule.label == line.label and rule.kind is Kind.PLAIN and not has_helper(rule)
        if is_kin and (edit := _edit(rule.children, line.children)):
            return f"{rule} ({edit})"
    return "no rule (pieces joined)"


def _edit(old: tuple[Child, ...], new: tuple[Child, ...]) -> str:
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    gone, come = spell_children(old), spell_children(new)
    edits = {(0, 1): f"insert {come}", (1, 0): f"delete {gone}"}
    return (edits | {(1, 1): f"replace {gone} with {come}"}).get((len(old), len(new)), "")

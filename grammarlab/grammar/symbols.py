"""The labels that a grammar uses but never defines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule, spell_label


class Undefined(NamedTuple):
    """`rule` is the first to use the label, or None if it is the start symbol."""

    message: str
    rule: Rule | None
    label: str


def undefined_symbols(grammar: Grammar) -> Iterator[Undefined]:
    """Each label without rules. In a grammar without words those are tags, and no fault."""
    rules = grammar.rules.take(~grammar.rules.is_pattern)
    defined = {rule.label for rule in rules if not rule.siblings}
    if grammar.start not in defined:
        start = spell_label(grammar.start)
        message = f"the start symbol {start} has no rules; name another with %start"
        yield Undefined(message, None, grammar.start)
    if not any(isinstance(c, str) for rule in rules for n in rule.nodes() for c in n.children):
        return
    for rule in rules:
        for label, children in rule.nodes():
            if not children and label not in defined:
                defined.add(label)
                message = (
                    f"{spell_label(label)} has no rules, so it fits only tagged input; "
                    "if it is a word, put it in quotes"
                )
                yield Undefined(message, rule, label)

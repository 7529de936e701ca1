"""The labels that a grammar's rules define and use, and those used but never defined."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import ARROW, Rule, is_condition, is_word, spell_label, split_token


class Finding(NamedTuple):
    """Something to know about a grammar. Only an error makes it unusable."""

    severity: Literal["error", "warning", "remark"]
    kind: str
    message: str
    # The text of the rule, or a directive such as "%start" or "%forbid PATTERN".
    rule: str | None = None
    # The label that it is about, in its canonical spelling.
    symbol: str | None = None


def right_tokens(rule: str) -> list[str]:
    return rule.partition(ARROW)[2].split(" ")


def open_label(token: str) -> str | None:
    """The label of a canonical token that some other rule has to expand."""
    opens, name, _ = split_token(token)
    return None if opens or name == "..." or is_word(name) else name


def defined_labels(rules: Iterable[str]) -> set[str]:
    """In canonical spelling, the labels at which these rules can start a node."""
    sides = {rule.partition(ARROW)[0] for rule in rules}
    lefts = map(Rule.parse, sides)
    return {spell_label(left.label) for left in lefts if not left.siblings}


def undefined_symbols(grammar: Grammar) -> Iterator[Finding]:
    """Each label without rules, at its first use. In a grammar without words, those are tags."""
    rules = [rule for rule in grammar.rules if not is_condition(rule)]
    defined = defined_labels(rules)
    start = spell_label(grammar.start)
    if start not in defined:
        message = f"the start symbol {start} has no rules; name another with %start"
        yield Finding("error", "undefined", message, "%start", start)

    tokens = set(" ".join(rule.partition(ARROW)[2] for rule in rules).split())
    if not any(map(is_word, tokens)):
        return
    wanted = {t: name for t in tokens if (name := open_label(t)) and name not in defined}
    for rule in rules if wanted else ():
        for token in right_tokens(rule):
            if token in wanted and (label := wanted[token]) not in defined:
                defined.add(label)
                message = (
                    f"{label} has no rules, so it fits only tagged input; "
                    "if it is a word, put it in quotes"
                )
                yield Finding("warning", "undefined", message, rule, label)

"""Respell the patterns on tags of formats 1 and 2, so that they act as they did.

There, `.tag` and `.class` saw a word's usual tag where the tagger applied the pattern. Where the
label is a phrase's too, or the line is a ban, the same line also acted on the tagger's choice.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import READ_FROM, Source
from grammarlab.grammar.rules import Kind, Rule, in_order
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Society

# The first format in which `.tag` has one meaning.
USUAL_TAGS_SINCE = 3


def upgraded_grammar(grammar: Grammar) -> Grammar:
    return _Respelling(grammar.rules).grammar(grammar)


def upgraded_society(society: Society) -> Society:
    respelling = _Respelling(society.grammar.rules, society.mutants)
    agents = (replace(one, knowledge=respelling.table(one.knowledge)) for one in society.agents)
    grammar = respelling.grammar(society.grammar)
    return replace(society, grammar=grammar, agents=tuple(agents))


class _Respelling:
    def __init__(self, *tables: RuleTable) -> None:
        kinds = {
            (rule.label, kind)
            for table in tables
            for rule, kind in zip(table, table.kinds.tolist(), strict=True)
        }
        self._tags = {label for label, kind in kinds if kind == Kind.LEXICAL}
        self._phrases = {label for label, kind in kinds if kind in (Kind.PLAIN, Kind.FRAGMENT)}

    def _is_affected(self, rule: Rule) -> bool:
        is_on_tag = not rule.children and rule.label in self._tags and rule.suits_tagger
        return is_on_tag and rule.reads(Source.TAG)

    def lines(self, rule: Rule) -> list[Rule]:
        if not self._is_affected(rule):
            return [rule]
        sources = [Source.USUAL_TAG, *[Source.SETTLED_TAG] * (rule.label in self._phrases)]
        return [_reading(rule, source) for source in sources]

    def table(self, table: RuleTable) -> RuleTable:
        old = [row for row, rule in enumerate(table) if self._is_affected(rule)]
        if not old:
            return table
        lines = {row: self.lines(table[row]) for row in old}
        times = np.ones(len(table), int)
        times[old] = list(map(len, lines.values()))
        rows = (new for row, rule in enumerate(table) for new in lines.get(row) or (rule,))
        return _merged(replace(table.take(np.arange(len(table)).repeat(times)), rows=tuple(rows)))

    def grammar(self, grammar: Grammar) -> Grammar:
        forbidden = dict.fromkeys((*grammar.forbidden, *filter(self._is_affected, grammar.bans)))
        return replace(grammar, rules=self.table(grammar.rules), forbidden=tuple(forbidden))


def _merged(table: RuleTable) -> RuleTable:
    """A line in the new spelling may have been added by hand, and then the two factors multiply."""
    if table.is_distinct:
        return table
    _, first, line = np.unique(table.positions(table), return_index=True, return_inverse=True)
    factors = np.ones((len(first), len(table.factors)))
    np.multiply.at(factors, line, table.factors.T)
    return table.take(first).with_columns(factors=factors.T)


def _reading(rule: Rule, source: Source) -> Rule:
    """The pattern with its tests of tags read from another source."""
    names = dict(zip(("tag", "class"), READ_FROM[source], strict=True))
    tests = (t._replace(attribute=names.get(t.attribute, t.attribute)) for t in rule.tests)
    return rule._replace(tests=in_order(tuple(tests)))

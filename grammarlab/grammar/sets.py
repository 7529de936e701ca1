"""A line with sets as the lines that it stands for, and learned lines joined by a set.

PP {if first in ('in' 'of')}  is  PP {if first='in'}  and  PP {if first='of'}
PP {if first != 'of'}         is  PP                  less PP {if first='of'}
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np

from grammarlab.grammar.attributes import PLACES
from grammarlab.grammar.rules import Child, Labels, Node, OneOf, Rule, Test, in_order, one_of
from grammarlab.grammar.table import RuleTable


def members(label: str) -> tuple[str, ...]:
    """The labels that a label or a set stands for."""
    return label.members if isinstance(label, Labels) else (label,)


def labellings(rule: Rule) -> list[Rule]:
    """The line with a label for each set of labels, in every way."""
    if not rule.has_label_sets:
        return [rule]
    nodes = _labellings(Node(rule.label, rule.children))
    return [rule._replace(label=label, children=children) for label, children in nodes]


def _labellings(node: Node) -> list[Node]:
    choices: list[list] = [_labellings(c) if isinstance(c, Node) else [c] for c in node.children]
    rows: list[tuple[Child, ...]] = list(product(*choices))
    return [Node(label, row) for label in members(node.label) for row in rows]


def count_labellings(rule: Rule) -> int:
    return prod(len(members(node.label)) for node in rule.nodes())


def terms(rule: Rule) -> Iterator[tuple[Rule, int]]:
    """Lines without sets or `!= 'value'`, each with a sign. Their matches add up to the line's."""
    labelled = labellings(rule)
    for chosen in product(*map(_terms, rule.tests)):
        tests = in_order(tuple(test for test, _ in chosen if test))
        sign = prod(own for _, own in chosen)
        yield from ((line._replace(tests=tests), sign) for line in labelled)


def count_terms(rule: Rule) -> int:
    return count_labellings(rule) * prod(len(_terms(test)) for test in rule.tests)


def _terms(test: Test) -> list[tuple[Test | None, int]]:
    if not isinstance(test.value, OneOf):
        return [(test, 1)]
    each = [test._replace(value=value) for value in test.values]
    if test.value.is_negated:
        return [(None, 1), *((one, -1) for one in each)]
    return [(one, 1) for one in each]


def joined(table: RuleTable) -> RuleTable:
    """Learned lines that differ in one word and share their factor become one, with a set.

    It stands where the first of them stood, with all their uses. A line that fits two such groups
    goes to the larger, whatever the order of the table.
    """
    groups: dict[tuple, list[int]] = defaultdict(list)
    for row in _untouched(table):
        rule, numbers = table[row], (*table.factors[:, row], *np.isnan(table.counts[:, row]))
        for place, test in enumerate(rule.tests if rule.is_plain else ()):
            if test.place in PLACES and not test.attribute and test.value:
                groups[_with_value(rule, place, ""), place, numbers].append(row)
    rules, uses, usage = list(table), table.uses.copy(), table.usage.copy()
    is_free, keep = np.ones((2, len(table)), bool)
    shared = (key for key, rows in groups.items() if len(rows) > 1)
    for key in sorted(shared, key=lambda key: (-len(groups[key]), str(key[0]), key[1:])):
        (rule, place, _), rows = key, [row for row in groups[key] if is_free[row]]
        words = [word for row in rows for word in table[row].tests[place].values]
        if len(rows) > 1 and (line := _with_value(rule, place, one_of(words))) not in table:
            first = rows[0]
            rules[first], uses[first] = line, uses[rows].sum()
            usage[:, first] = usage[:, rows].sum(axis=1)
            is_free[rows], keep[rows[1:]] = False, False
    return replace(table, rows=tuple(rules), uses=uses, usage=usage).take(keep)


def parted(table: RuleTable) -> RuleTable:
    """The inverse of `joined`, except that a line's uses are shared evenly among its words.

    A line stays whole if someone has pinned it, written about it or made it strong, or if one of
    its words has a line of its own too.
    """
    parts: dict[int, list[Rule]] = {}
    taken = set(table)
    for row in _untouched(table):
        rule = table[row]
        sets = [test.value for test in rule.tests if isinstance(test.value, OneOf)]
        if len(sets) == 1 and not (sets[0].name or sets[0].is_negated or rule.has_label_sets):
            lines = [line for line, _ in terms(rule)]
            if taken.isdisjoint(lines):
                parts[row] = lines
                taken.update(lines)
    if not parts:
        return table
    times = np.ones(len(table), int)
    times[list(parts)] = list(map(len, parts.values()))
    source = np.arange(len(table)).repeat(times)
    nth = np.arange(len(source)) - source.searchsorted(source)
    uses = (table.uses[source] + nth) // times[source]
    rules = (line for row, rule in enumerate(table) for line in parts.get(row) or (rule,))
    usage = (table.usage / times)[:, source]
    return replace(table.take(source), rows=tuple(rules), uses=uses, usage=usage)


def _untouched(table: RuleTable) -> list[int]:
    is_own = table.is_pattern & table.is_learned & ~table.is_annotated & ~table.is_strong
    return np.flatnonzero(is_own).tolist()


def _with_value(rule: Rule, place: int, value: str | OneOf) -> Rule:
    tests = list(rule.tests)
    tests[place] = tests[place]._replace(value=value)
    return rule._replace(tests=tuple(tests))

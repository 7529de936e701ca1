"""What the core's patterns do together, where several of them say the same.

    NP -> ... PP ... {if PP.first='of'}     [* 4]
    NP -> NP PP {if PP.first='of'}          [* 2]
    PP {if parent='NP' and first='of'}      [* 1.5]

If most PPs in an NP stand in `NP -> NP PP`, these have one net effect: the first line, at 12.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import PARENT, PLACES, Anchor
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import PHRASE, Child, Gap, Node, Rule, SameAs, Test, in_order
from grammarlab.grammar.sets import joined, labellings, parted, terms
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.workbench.outline import tags_of
from grammarlab.workbench.restatements import Restatements

# Children go without saying if this share of the counts has them.
_USUAL = 0.75


class Effect(NamedTuple):
    """The `factor` is the product of the `lines`. `uses` are -1 unless all of them were learned."""

    pattern: Rule
    factor: float
    uses: int
    lines: tuple[Rule, ...]


def net_effects(grammar: Grammar, counts: Mapping[Rule, float], label: str) -> list[Effect]:
    """Those of the core, and of the bans, that name a label as a phrase, a child or a parent."""
    simplified = _Simplifier(counts, label, tags_of(grammar))
    alike: dict[Rule, list[Effect]] = defaultdict(list)
    for one in _effects(grammar, label):
        is_exact = one.uses < 0 or one.factor == 0
        pattern = _seen_from_parent(one.pattern) if is_exact else simplified(one.pattern)
        # Without a test, a learned line only adjusts the counts of the rules.
        if is_exact or pattern.tests:
            alike[pattern].append(one)
    uses: dict[str, dict[Rule, int]] = defaultdict(dict)
    for pattern, group in alike.items():
        if (one := _together(pattern, group)).uses >= 0 and one.factor:
            uses[pattern.label][pattern] = one.uses
    for restated in map(Restatements(grammar).among, uses.values()):
        for pattern, wider in restated.items():
            alike[wider] += alike.pop(pattern)
    return _joined([_together(pattern, group) for pattern, group in alike.items()])


def _effects(grammar: Grammar, label: str) -> Iterator[Effect]:
    """One for each line, or for each word of a learned line with a set."""
    table = grammar.rules
    core = table.take(table.is_pattern & ~table.is_detail)
    parts = parted(core)
    whole = {part: line for line in core if line not in parts for part, _ in terms(line)}
    factors = np.where(np.isnan(parts.counts), 1.0, parts.factors).prod(axis=0)
    factors **= 1 / len(grammar.voices)
    lines = [*zip(parts, factors.tolist(), parts.uses.tolist(), strict=True)]
    for line, factor, uses in (*lines, *((ban, 0.0, -1) for ban in grammar.forbidden)):
        for pattern in labellings(line):
            named = [child.label for child in pattern.children if isinstance(child, Node)]
            if label in (pattern.label, *named, *parents_tested(pattern)):
                yield Effect(pattern, factor, uses, (whole.get(line, line),))


def parents_tested(pattern: Rule) -> list[str]:
    return [value for test in pattern.tests if test.place == PARENT for value in test.wanted]


def _together(pattern: Rule, group: list[Effect]) -> Effect:
    uses = [one.uses for one in group]
    factor = math.prod(one.factor for one in group)
    return Effect(pattern, factor, -1 if min(uses) < 0 else max(uses), _lines(group))


def _lines(effects: Iterable[Effect]) -> tuple[Rule, ...]:
    return tuple(dict.fromkeys(line for one in effects for line in one.lines))


def _joined(effects: list[Effect]) -> list[Effect]:
    """Words with the same net effect share a set."""
    own = {one.pattern: one for one in effects}
    factors = significant(np.array([one.factor for one in effects]), 2)
    table = joined(RuleTable.of(own, factors=factors, uses=[one.uses for one in effects]))
    found = []
    for pattern, factor, uses in zip(table, table.factors[0], table.uses, strict=True):
        parts = [pattern] if pattern in own else [part for part, _ in terms(pattern)]
        found.append(Effect(pattern, float(factor), int(uses), _lines(own[p] for p in parts)))
    return found


def _anywhere(label: str) -> tuple[Child, ...]:
    return Gap.ANY, Node(label), Gap.ANY


def _compares(pattern: Rule) -> bool:
    return any(isinstance(test.value, SameAs) for test in pattern.tests)


def _anchor(test: Test) -> Anchor | None:
    return PLACES[test.place].anchor if test.place in PLACES else None


def _seen_from_parent(pattern: Rule) -> Rule:
    """`PP {if parent='NP' and first='of'}` is `NP -> ... PP ... {if PP.first='of'}`."""
    parents = parents_tested(pattern)
    is_inside = pattern.children or Anchor.JOIN in map(_anchor, pattern.tests)
    if len(parents) != 1 or not parents[0] or is_inside or _compares(pattern):
        return pattern
    tests = (test._replace(child=1) for test in pattern.tests if test.place != PARENT)
    return Rule(parents[0], _anywhere(pattern.label), tests=tuple(tests))


class _Simplifier:
    """Leaves out of a pattern the children that go without saying, for a reader of one label."""

    def __init__(self, counts: Mapping[Rule, float], label: str, tags: set[str]) -> None:
        self._label, self._tags = label, tags
        self._rules: dict[str, Counter[Rule]] = defaultdict(Counter)
        for rule, count in counts.items():
            self._rules[rule.label][rule] += count  # type: ignore[assignment]
        self._share = cache(self._share_with)

    def __call__(self, pattern: Rule) -> Rule:
        if not _compares(pattern) and Anchor.JOIN not in map(_anchor, pattern.tests):
            is_own = pattern.label == self._label and self._label not in parents_tested(pattern)
            pattern = (is_own and self._childless(pattern)) or self._sisterless(pattern) or pattern
        return _seen_from_parent(pattern)

    def _share_with(self, label: str, children: tuple[Child, ...]) -> float:
        matcher, rules = Matcher([Rule(label, children)]), self._rules[label]
        named = {child for child in children if child is not Gap.ANY}
        fitting = (r for r in rules if named.issubset(r.children) and not matcher.allows(r))
        return sum(rules[rule] for rule in fitting) / (rules.total() or 1)

    def _childless(self, pattern: Rule) -> Rule | None:
        """`PP -> ... IN ... {if IN.first='on'}` is nearly `PP {if first='on'}`."""
        if not pattern.children or self._share(pattern.label, pattern.children) < _USUAL:
            return None
        tests = set()
        for test in pattern.tests:
            child = pattern.children[test.child]
            is_word = test.child != PHRASE and isinstance(child, Node) and child.label in self._tags
            place = "first" if is_word and test.place == "last" else test.place
            moved = test._replace(place=place, child=PHRASE)
            edges = {Anchor.START: (child, Gap.ANY), Anchor.END: (Gap.ANY, child), None: (child,)}
            if test.child != PHRASE and self._share(pattern.label, edges[_anchor(moved)]) < _USUAL:
                return None
            tests.add(moved)
        return Rule(pattern.label, tests=in_order(tuple(tests)))

    def _sisterless(self, pattern: Rule) -> Rule | None:
        """`NP -> NP PP {if PP.first='of'}` is nearly `NP -> ... PP ... {if PP.first='of'}`."""
        label, children, anywhere = pattern.label, pattern.children, _anywhere(self._label)
        if children.count(Node(self._label)) != 1:
            return None
        own = children.index(Node(self._label))
        if not {test.child for test in pattern.tests} <= {PHRASE, own}:
            return None
        if self._share(label, children) < _USUAL * self._share(label, anywhere):
            return None
        tests = (test._replace(child=1) if test.child == own else test for test in pattern.tests)
        return Rule(label, anywhere, tests=tuple(tests))

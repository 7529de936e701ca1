"""A label's profile: where its phrases attach and what they are made of, by a grammar's core."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import ATTRIBUTES, PLACES, Source, tag_class
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import PHRASE, Kind, Node, Rule, Test
from grammarlab.grammar.shorthand import spread
from grammarlab.scoring import is_punctuation
from grammarlab.tree import Tree
from grammarlab.workbench.effects import Effect, net_effects, parents_tested
from grammarlab.workbench.impact import DAMPING
from grammarlab.workbench.outline import has_whole_rules, tags_of
from grammarlab.workbench.search import Example, examples_of

# How many parents are described, and how many rules, words and effects of each kind are given.
_PARENTS, _RULES, _WORDS, _EFFECTS = 4, 6, 12, 3
# So many more effects are shared out among the parents.
_BY_SHARE = 6
# A rule with a smaller share is left out, and such a parent is only named.
_LEAST_SHARE = 0.025
# A net factor between this and its inverse is not worth a sentence.
_LEAST_FACTOR = 1.25
# An effect counts this much less for each test, and again for one that says little of syntax.
_PER_TEST, _INDIRECT = 0.5, 0.3
# An example is the shortest of so many matches.
_MATCHES = 8


class Share(NamedTuple):
    """A rule, with its part of all that was counted of the label."""

    rule: Rule
    share: float


class Parent(NamedTuple):
    """`rule` is the commonest that puts the label there."""

    label: str
    share: float
    rule: Rule
    effects: tuple[Effect, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """`inside` are effects of what the phrase holds, and `around` of where it stands."""

    label: str
    count: float
    shares: dict[str, float]  # of all its parents, the greatest first
    parents: tuple[Parent, ...]
    rules: tuple[Share, ...]
    words: tuple[Share, ...]
    inside: tuple[Effect, ...]
    around: tuple[Effect, ...]
    examples: dict[Rule, Example]
    grammar: Grammar
    tags: frozenset[str]

    def __repr__(self) -> str:
        return f"<Profile of {self.label}>"


class Profiler:
    """Only a grammar that counts whole rules has profiles. Examples come from the `trees`."""

    def __init__(self, grammar: Grammar, trees: Sequence[Tree] = ()) -> None:
        self._grammar = grammar = as_written(grammar)
        self._trees, self._tags = trees, frozenset(tags_of(grammar))
        table = grammar.rules
        is_counted = grammar.settings.weights == "counts" and not grammar.model.has_fragments
        is_rule = np.isin(table.kinds, (Kind.PLAIN, Kind.LEXICAL)) & ~table.is_zero
        rules = table.take(is_rule & ~table.is_mutant & (is_counted and has_whole_rules(grammar)))
        self._counts = dict(zip(rules, np.nanmax(rules.counts, axis=0).tolist(), strict=True))
        self._totals = _summed((rule.label, count) for rule, count in self._counts.items())
        words = _summed((r.label, n) for r, n in self._counts.items() if _is_mark(r.children[0]))
        self._marks = {tag for tag, count in words.items() if 2 * count > self._totals[tag]}
        self._marks |= set(map(tag_class, self._marks)) - {
            tag_class(tag) for tag in self._tags - self._marks
        }

    def phrases(self) -> list[str]:
        """The labels of phrases, the commonest first, but for the start symbol."""
        return [one for one in self._totals if one not in (*self._tags, self._grammar.start)]

    def __call__(self, label: str) -> Profile | None:
        if not (total := self._totals.get(label)):
            return None
        ranked = sorted(self._counts.items(), key=lambda item: -item[1])
        own = [Share(rule, count / total) for rule, count in ranked if rule.label == label]
        above = {r: n * times for r, n in ranked if (times := _times_below(label, r))}
        by_parent = _summed((rule.label, count) for rule, count in above.items())
        shares = {parent: count / sum(above.values()) for parent, count in by_parent.items()}

        attaching: dict[str, list[Effect]] = defaultdict(list)
        inside, around = [], []
        found = net_effects(self._grammar, self._counts, label)
        for effect in sorted(found, key=lambda one: self._rank(one, label)):
            pattern = effect.pattern
            if 1 / _LEAST_FACTOR < effect.factor < _LEAST_FACTOR:
                continue
            if parents := _attaches_to(label, pattern):
                for parent in parents:
                    attaching[parent].append(effect)
            elif pattern.label == label and not pattern.children and _looks_out(pattern):
                around.append(effect)
            elif label in (pattern.label, *parents_tested(pattern)):
                inside.append(effect)
        described = tuple(
            Parent(
                label=name,
                share=share,
                rule=next(rule for rule in above if rule.label == name),
                effects=_first(attaching[name], _EFFECTS + int(_BY_SHARE * share)),
            )
            for name, share in list(shares.items())[:_PARENTS]
            if share >= _LEAST_SHARE
        )
        plain = [one for one in own if one.rule.kind is Kind.PLAIN][:_RULES]
        rules = (*plain[:1], *(one for one in plain[1:] if one.share >= _LEAST_SHARE))
        words = tuple(one for one in own if one.rule.kind is Kind.LEXICAL)[:_WORDS]
        effects = [_first(inside), _first(around), *(parent.effects for parent in described)]
        shown = [one.pattern for group in effects for one in group]
        shown += [one.rule for one in rules] + [parent.rule for parent in described]
        return Profile(
            label=label,
            count=total,
            shares=shares,
            parents=described,
            rules=rules,
            words=words,
            inside=effects[0],
            around=effects[1],
            examples=self._examples(shown),
            grammar=self._grammar,
            tags=self._tags,
        )

    def _rank(self, effect: Effect, label: str) -> tuple:
        """A person's lines come first, and those on punctuation last. The rest go by impact."""
        if effect.uses < 0 or not effect.factor:
            return -1, 0.0, str(effect.pattern)
        pattern = effect.pattern
        impact = effect.uses**DAMPING * abs(math.log(effect.factor))
        for test in pattern.tests:
            impact *= _PER_TEST * (_INDIRECT if _is_indirect(test) else 1)
        if pattern.label != label and all(test.child == PHRASE for test in pattern.tests):
            impact *= _PER_TEST
        return self._is_on_punctuation(pattern), -impact, str(pattern)

    def _is_on_punctuation(self, pattern: Rule) -> bool:
        values = [value for test in pattern.tests if test.place in PLACES for value in test.values]
        values += [child.label for child in pattern.children if isinstance(child, Node)]
        return any(value in self._marks or _is_mark(value) for value in values)

    def _examples(self, lines: list[Rule]) -> dict[Rule, Example]:
        found = examples_of([*dict.fromkeys(lines)], self._grammar, self._trees, _MATCHES)
        chosen: dict[Rule, Example] = {}
        for line in filter(found.get, dict.fromkeys(lines)):
            fresh = [one for one in found[line] if one not in chosen.values()]
            chosen[line] = min(fresh or found[line], key=_plainness)
        return chosen


def _plainness(example: Example) -> tuple[bool, int]:
    return any(map(_is_mark, example.words)), len(example.words)


def _summed(pairs: Iterable[tuple[str, float]]) -> Mapping[str, float]:
    """The greatest first."""
    sums: dict[str, float] = defaultdict(float)
    for key, value in pairs:
        sums[key] += value
    return dict(sorted(sums.items(), key=lambda item: -item[1]))


def _times_below(label: str, rule: Rule) -> int:
    return 0 if rule.kind is Kind.LEXICAL else spread(rule).children.count(Node(label))


def _is_mark(word: object) -> bool:
    """The empty word is the sentence's edge."""
    return isinstance(word, str) and bool(word) and is_punctuation(word.upper())


def _is_indirect(test: Test) -> bool:
    """Whether it looks at a length, at spelling, or further than the phrase's next word."""
    if test.place not in PLACES:
        return True
    is_spelling = bool(test.attribute) and ATTRIBUTES[test.attribute].source is Source.WORD
    return is_spelling or abs(PLACES[test.place].offset + 0.5) > 1


def _looks_out(pattern: Rule) -> bool:
    return any(test.place in PLACES and PLACES[test.place].at_edge for test in pattern.tests)


def _attaches_to(label: str, pattern: Rule) -> list[str]:
    """The parents to which a pattern draws the label, unless it is about another child."""
    own = {n for n, child in enumerate(pattern.children) if child == Node(label)}
    tested = {test.child for test in pattern.tests} - {PHRASE}
    is_only_one = sum(isinstance(child, Node) for child in pattern.children) == 1
    if own and (own & tested or (not tested and (is_only_one or pattern.label != label))):
        return [pattern.label]
    return parents_tested(pattern) if pattern.label == label and not tested else []


def _first(effects: list[Effect], most: int = _EFFECTS) -> tuple[Effect, ...]:
    """The first few that each test something new, and at least one that keeps the phrase away."""
    seen: set[tuple[str, str, str]] = set()
    fresh = []
    for one in effects:
        tests = (test for test in one.pattern.tests if test.place in PLACES)
        asked = {(test.place, test.attribute, value) for test in tests for value in test.values}
        if one.uses < 0 or seen.isdisjoint(asked):
            fresh.append(one)
            seen |= asked
    chosen = fresh[:most]
    if all(one.factor > 1 for one in chosen):
        chosen += [one for one in fresh if one.factor < 1][:1]
    return tuple(sorted(chosen, key=lambda one: one.factor < 1))

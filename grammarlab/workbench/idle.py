"""The lines of a grammar that can never act, each with the reason and a remedy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

import numpy as np

from grammarlab.grammar.attributes import ATTRIBUTES, LENGTH, PARENT, Source
from grammarlab.grammar.rules import (
    PHRASE,
    Child,
    Gap,
    Kind,
    Node,
    Rule,
    SameAs,
    Test,
    spell_children,
    spell_label,
    spell_word,
)
from grammarlab.grammar.sets import labellings
from grammarlab.workbench.contradictions import contradiction, impossible_value
from grammarlab.workbench.outline import Outline, shallow


class Reason(NamedTuple):
    """`label` is the one at fault. A line that may still do something is not `certain`ly idle."""

    message: str
    label: str | None = None
    certain: bool = True


def idle_lines(outline: Outline) -> Iterator[tuple[Rule, Reason]]:
    """Each line at most once, with the first thing to put right."""
    grammar, table = outline.grammar, outline.grammar.rules
    judge, bans = _Judge(outline), set(grammar.bans)
    is_neutral = (np.isnan(table.counts) | (table.factors == 1)).all(axis=0) & ~table.pinned
    for ban in grammar.forbidden:
        if reason := judge.never_matches(ban, is_ban=True):
            yield ban, reason
    columns = table.is_pattern.tolist(), is_neutral.tolist()
    for rule, is_pattern, neutral in zip(table, *columns, strict=True):
        reason = judge.never_matches(rule, rule in bans) if is_pattern else None
        if not reason and bans and (rule not in bans or rule in grammar.forbidden):
            reason = judge.hidden(rule)
        if not reason and is_pattern and neutral:
            reason = Reason("a factor of 1 changes nothing; write another, as in [* 2] or [* 0.5]")
        if reason:
            yield rule, reason


class _Judge:
    """Thousands of patterns share a few right sides and tests, so each is judged once."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.grammar = outline, outline.grammar
        # A word beside other children has the label above it for its tag.
        over_words = (a for a, own in outline.children.items() if not outline.words.isdisjoint(own))
        self.tags = outline.tags.union(over_words)
        is_closed = self.grammar.settings.unknown is None
        self.closed_lexicon = {word.lower() for word in outline.words if is_closed}
        self.bans = defaultdict(list)
        for ban in self.grammar.bans:
            for own in labellings(ban):
                self.bans[own.label].append((own, ban))
        self.unknown_name, self.unbuilt = cache(self._unknown_name), cache(self._unbuilt)
        self.unknown_value, self.bans_on = cache(self._unknown_value), cache(self._bans_on)

    def never_matches(self, rule: Rule, is_ban: bool) -> Reason | None:
        """Or why a member of one of its sets never counts, which is most likely a slip."""
        lines = labellings(rule)
        for line in lines:
            if reason := self.unknown_name(Rule(line.label, line.children)):
                return reason
        for test in rule.tests:
            for value in test.values:
                # A set may serve several places, of which only some can be past the edge.
                is_asked = value or len(test.values) == 1
                if is_asked and (message := self.unknown_value(*test[:2], value)):
                    within = f"in {rule.spell_test(test)}, " * (test.value != value)
                    return Reason(
                        f"{within}{rule.spell_test(test._replace(value=value))} {message}"
                    )
        return _if_all(self._never_built(line, is_ban) for line in lines)

    def _never_built(self, rule: Rule, is_ban: bool) -> Reason | None:
        body = Rule(rule.label, rule.children)
        label = spell_label(rule.label)
        if rule.reads(Source.USUAL_TAG) and rule.label not in self.tags:
            return Reason(f"only patterns on tags see usual tags, and {label} is none; test .tag")
        if rule.reads(Source.SETTLED_TAG) and rule.label in self.outline.tags:
            return Reason(f"only phrases see settled tags, and {label} is none; test .tag")
        if message := contradiction(rule, self.outline.tags):
            return Reason(message)
        parents = next((t.wanted for t in rule.tests if t.place == PARENT and t.wanted), ())
        if parents == ("",) and rule.label != self.grammar.start:
            start = spell_label(self.grammar.start)
            return Reason(f"only the root, {start}, has the parent ''; name a label")
        reason = _if_all(self._not_under(Node(rule.label), p) if p else None for p in parents)
        reason = reason or self.unbuilt(body, bool(rule.siblings))
        if not (reason and is_ban):
            return reason
        # Such a ban still keeps the phrase out of mutants, and out of what backing off builds.
        if self.grammar.settings.backoff:
            return None
        return Reason(f"there is nothing to ban: {reason.message}", certain=False)

    def _unknown_name(self, body: Rule) -> Reason | None:
        for label, children in body.nodes():
            if label not in self.outline.labels:
                remedy = _correction(label, self.outline.labels)
                return Reason(f"no rule has the label {spell_label(label)}; {remedy}", label)
            for word in children:
                if isinstance(word, str) and (message := self._unknown_word(word.lower())):
                    return Reason(f"{spell_word(word)} {message}")
        return None

    def _unknown_word(self, word: str) -> str | None:
        if not self.closed_lexicon or word in self.closed_lexicon:
            return None
        return (
            "is not in the lexicon, so only tagged input can have it; "
            "give the word a rule, or allow unknown words with %unknown"
        )

    def _unknown_value(self, place: str, attribute: str, value: str) -> str | None:
        if message := impossible_value(place, attribute, value):
            return f"never holds: {message}"
        if not value or place == LENGTH:
            return None
        if place == PARENT:
            noun, known = "phrase", set(self.outline.phrases)
        elif ATTRIBUTES[attribute].source is not Source.WORD:
            noun, known = ATTRIBUTES[attribute].noun, {*map(ATTRIBUTES[attribute].of, self.tags)}
        else:
            return None if attribute else self._unknown_word(value)
        if value in known:
            return None
        return f"never holds: the grammar has no such {noun}; {_correction(value, known)}"

    def _not_under(self, child: Child, parent: str) -> Reason | None:
        if isinstance(child, Gap) or child in self.outline.children.get(parent, ()):
            return None
        names = f"{spell_children((child,))} under {spell_label(parent)}"
        message = f"no rule has {names}; add such a rule, or correct the label"
        return Reason(message, child.label if isinstance(child, Node) else None)

    def _unbuilt(self, body: Rule, is_part: bool) -> Reason | None:
        for number, (label, deep) in enumerate(body.nodes()):
            children = shallow(deep)
            # A tag may be given, or guessed, for any word.
            if not children or (label in self.tags and Rule(label, deep).kind is Kind.LEXICAL):
                continue
            for child in children:
                if reason := self._not_under(child, label):
                    return reason
            is_whole = label in self.outline.phrases and (number or not is_part)
            if is_whole and not self.outline.builds(label, children):
                if Gap.ANY in children:
                    message = f"no rule gives {spell_label(label)} its children in this order"
                    return Reason(f"{message}; add one, or correct the order")
                message = f"the rule {Rule(label, children)} is not listed, so it is never built"
                return Reason(f"{message}; add it with a count, or write ... for other children")
        return None

    def hidden(self, rule: Rule) -> Reason | None:
        """Whether a ban matches wherever the line does."""
        return _if_all(map(self._hidden, labellings(rule)))

    def _hidden(self, rule: Rule) -> Reason | None:
        for number, node in enumerate(rule.nodes()):
            is_whole = node.label in self.bans and (number or not rule.siblings)
            for ban, places in self.bans_on(node) if is_whole else ():
                needed = (_moved(test, (*places, PHRASE)) for test in ban.tests)
                if not all(_follows(test, () if number else rule.tests) for test in needed):
                    continue
                table, name = self.grammar.rules, f"%forbid {ban}"
                if ban not in self.grammar.forbidden:
                    place = table.place(ban)
                    name = f"the weight 0 of {ban}" + f" on {place}" * bool(place)
                is_long = rule.kind is Kind.PLAIN and len(rule.children) > 2
                if self.grammar.settings.recombine and is_long:
                    effect = "so it only lends its count to recombined rules"
                    return Reason(f"{name} bans this rule, {effect}", certain=False)
                remedy = "delete the line, or narrow the ban"
                return Reason(f"{name} bans all that this line matches; {remedy}")
        return None

    def _bans_on(self, node: Node) -> list[tuple[Rule, tuple[int, ...]]]:
        return [
            (ban, places)
            for own, ban in self.bans[node.label]
            for places in _alignments(own.children or (Gap.ANY,), node.children or (Gap.ANY,))
        ]


def _if_all(reasons: Iterable[Reason | None]) -> Reason | None:
    """The first, if none is missing."""
    first = None
    for reason in reasons:
        if reason is None:
            return None
        first = first or reason
    return first


def _moved(test: Test, places: Sequence[int]) -> Test:
    value = test.value
    value = value._replace(child=places[value.child]) if isinstance(value, SameAs) else value
    return test._replace(child=places[test.child], value=value)


def _follows(test: Test, given: Sequence[Test]) -> bool:
    alike = (one for one in given if one.sides == test.sides)
    return any(one == test or (one.wanted and all(map(test.accepts, one.wanted))) for one in alike)


def _alignments(
    general: Sequence[Child], special: Sequence[Child], offset: int = 0
) -> Iterator[tuple[int, ...]]:
    """Each way in which one right side takes in all that another matches, as places in that one."""
    if not general:
        yield from [] if special else [()]
        return
    for width in range(len(special) + 1):
        if general[0] is Gap.ANY or (width == 1 and _covers(general[0], special[0])):
            for places in _alignments(general[1:], special[width:], offset + width):
                yield offset, *places


def _covers(general: Child, special: Child) -> bool:
    if not (isinstance(general, Node) and isinstance(special, Node)):
        return general == special
    ways = _alignments(general.children or (Gap.ANY,), special.children or (Gap.ANY,))
    return general.label == special.label and any(ways)


def _correction(name: str, known: Collection[str]) -> str:
    listed = sorted(known)
    by_case = {other.upper(): other for other in listed}
    if close := get_close_matches(name.upper(), by_case, 1 if name.upper() in by_case else 3):
        return f"did you mean {' or '.join(spell_label(by_case[other]) for other in close)}?"
    return f"choose from {' '.join(listed[:12])}{' ...' * (len(listed) > 12)}"

"""Which learned patterns say nearly the same thing, judged without the trees that taught them.

    NP -> ... PP ... {if PP.first='of'}     # 1,663 uses
    NP -> ... NP PP ... {if PP.first='of'}  # 1,634 uses

Wherever the second matches, so does the first. Their uses then show that the reverse nearly holds
too, and the second *restates* the first. Where it restates two, they go together as well.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Mapping
from functools import cache
from itertools import pairwise, product

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import LENGTH, PLACE_AT, PLACES, ROWS, Anchor, attributes
from grammarlab.grammar.rules import PHRASE, Gap, Kind, Node, Rule, SameAs

# The share of a pattern's uses that a narrower one must have.
_NEARLY = 0.8
# With fewer uses, two numbers may well agree by chance.
_LEAST_USES = 5
# The share of a word's count that makes a tag its own, and the reverse.
_ALWAYS = 0.95

Fact = tuple[Hashable, ...]
# What a test sees, such as ("tag", "TO").
Seen = tuple[str, str]


class Restatements:
    def __init__(self, grammar: Grammar) -> None:
        lexicon = grammar.rules.take(grammar.rules.kinds == Kind.LEXICAL)
        pairs: Counter[tuple[str, str]] = Counter()
        totals: Counter[Seen] = Counter()
        for rule, count in zip(lexicon, np.nanmax(lexicon.counts, axis=0).tolist(), strict=True):
            word = str(rule.children[0]).lower()
            pairs[word, rule.label] += count
            totals["", word] += count
            totals["tag", rule.label] += count
            totals["usual_tag", rule.label] += count
        # "to" is nearly always a TO, and a TO nearly always "to".
        self._usual = {
            seen: pair
            for pair, count in pairs.items()
            for seen in (("", pair[0]), ("tag", pair[1]), ("usual_tag", pair[1]))
            if count > _ALWAYS * totals[seen]
        }
        tags = {tag for _, tag in pairs}
        self._subject = cache(lambda untested: _Subject(untested, tags))

    def among(self, uses: Mapping[Rule, int]) -> dict[Rule, Rule]:
        """For each of these patterns of one label that restates another, the widest such."""
        stated = {pattern: self._stated(pattern) for pattern in uses}
        common = Counter(fact for facts in stated.values() for fact in facts)
        order = sorted(uses, key=lambda one: (-uses[one], len(stated[one]), _tests(one)))
        # Under its rarest fact, each pattern that restates none, by its place in that order.
        widest: dict[Fact, list[int]] = defaultdict(list)
        found: dict[Rule, Rule] = {}
        within_reach = 0
        for place, pattern in enumerate(order):
            while _NEARLY * uses[order[within_reach]] > uses[pattern]:
                within_reach += 1
            implied, is_common = self._implied(pattern), uses[pattern] >= _LEAST_USES
            filed = (n for fact in implied for n in widest.get(fact, ()) if n >= within_reach)
            wider = [order[n] for n in sorted(filed) if stated[order[n]] <= implied]
            wider = [one for one in wider if is_common or stated[pattern] <= self._implied(one)]
            wider = [one for one in wider if self._is_close(pattern, one)]
            for narrower in (pattern, *wider[1:]) if wider else ():
                found.setdefault(narrower, wider[0])
            if not wider:
                widest[min(stated[pattern], key=common.__getitem__)].append(place)
        for pattern in filter(found.__contains__, order):
            found[pattern] = found.get(found[pattern], found[pattern])
        return found

    def _is_close(self, pattern: Rule, wider: Rule) -> bool:
        """Uses are rounded, so they vouch for a further test only beside the test of a word."""
        if any(test.place in PLACES and not test.attribute for test in wider.tests):
            return True
        subject, known = self._subject(pattern._replace(tests=())), self._implied(wider)
        return all(
            any((*name, attribute, value) in known for name in subject.synonyms(child, place))
            for place, attribute, value, child in pattern.tests
        )

    def _stated(self, pattern: Rule) -> set[Fact]:
        subject = self._subject(pattern._replace(tests=()))
        return subject.facts | {(subject.names[test.child], *test[:3]) for test in pattern.tests}

    def _implied(self, pattern: Rule) -> set[Fact]:
        """All that is stated by any pattern that matches wherever this one does."""
        subject = self._subject(pattern._replace(tests=()))
        facts = set(subject.facts)
        for place, attribute, value, child in (*pattern.tests, *subject.tag_tests):
            if isinstance(value, SameAs) and value.child != PHRASE:
                continue  # That child's number means nothing in another pattern.
            seen: list[Fact] = [(attribute, value)]
            if isinstance(value, str) and (usual := self._usual.get((attribute, value))):
                seen += zip(ROWS, attributes(*usual, usual[1]), strict=True)
            facts.update(name + one for name in subject.synonyms(child, place) for one in seen)
        return facts


def _tests(pattern: Rule) -> list[tuple]:
    """In a form that can be sorted."""
    return [(t.place, t.attribute, t.values, t.child, str(t.value)) for t in pattern.tests]


class _Subject:
    """What a pattern says without its tests."""

    def __init__(self, pattern: Rule, tags: Container[str]) -> None:
        children, last = pattern.children, len(pattern.children) - 1
        labels = {n: child.label for n, child in enumerate(children) if isinstance(child, Node)}
        self.names = {PHRASE: ""} | {n: pattern.child_name(n) for n in labels}
        self.tag_tests = [("first", "tag", tag, n) for n, tag in labels.items() if tag in tags]
        # Its left side, each child, and each pair of neighbours, where None is an edge.
        pairs = pairwise((None, *children, None)) if children else ()
        parts = (pattern.left,), *zip(children), *pairs
        self.facts: set[Fact] = {part for part in parts if Gap.ANY not in part}
        # The two places of a pair hold one word, or one length.
        at_start, at_end = PLACE_AT[Anchor.START], PLACE_AT[Anchor.END]
        self._same = [{(0, place), (PHRASE, place)} for place in at_start.values()]
        self._same += [{(last, place), (PHRASE, place)} for place in at_end.values()]
        self._same += [{(0, LENGTH), (PHRASE, LENGTH)}] * (last == 0)
        for (n, label), (offset, place) in product(labels.items(), at_end.items()):
            if offset in at_start:  # A child ends where the next one starts.
                self._same.append({(n, place), (n + 1, at_start[offset])})
            if label in tags and offset + 1 in at_start:  # A tag ends one word after it starts.
                self._same.append({(n, place), (n, at_start[offset + 1])})
        self.synonyms = cache(self._synonyms)

    def _synonyms(self, child: int, place: str) -> list[tuple[str, str]]:
        """All the ways in which a test can name this place, as the name of a child and a place."""
        places = {(child, place)}
        while more := [pair for pair in self._same if len(pair & places) == 1 < len(pair)]:
            places = places.union(*more)
        return [(self.names[n], where) for n, where in places if n in self.names]

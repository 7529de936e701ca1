"""How well a new line suits a grammar, as a price: 1 for being a line, and more for each oddity.

A price of 2 or more marks a line so far-fetched that two natural ones are better.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, filterfalse, pairwise

import numpy as np

from grammarlab.engine.lexicon import Lexicon
from grammarlab.grammar.rules import Child, Kind, Node, Rule, has_helper, open_node
from grammarlab.mutation.growth.categories import (
    CLOSED,
    ENGLISH_LABELS,
    HOSTS,
    UNSTACKED,
    Category,
    category,
    english_tags,
)
from grammarlab.mutation.growth.slots import Slots, Symbols

# What a rule pays for each nat of surprise at the order of its children.
_SURPRISE = 0.02
# The fees for what is merely new, for what one seldom writes, and for what one does not write.
_SLIGHT, _ODD, _WRONG = 0.1, 0.35, 1.3
# What a word pays for each nat of surprise at its tag, and for a tag that has no words yet.
_GUESS, _NEW_CLASS = 0.08, 0.05
# A word of a closed class is at most this much longer than those that the class has.
_LONGER = 3
_MANY = 20  # rules of one label

_EDGE, _WORD = Node(""), "word"


class Style:
    """What the `rules` and the `lexicon` of a grammar show of their author's habits."""

    def __init__(self, rules: Sequence[Rule], lexicon: Lexicon, words: Iterable[Rule], start: str):
        self._lexicon, self._start = lexicon, start
        self._shapes: dict[str, set[str]] = defaultdict(set)
        self._longest: Counter[str] = Counter()
        for tag, word in ((rule.label, str(rule.children[0])) for rule in words):
            self._shapes[tag].add(_shape(word))
            self._longest[tag] = max(self._longest[tag], len(word))
        self.tags: Symbols = frozenset(map(open_node, lexicon.tags))
        self._phrases = {rule.label for rule in rules}
        self._heads: dict[str, Counter[Child]] = defaultdict(Counter)
        self._builders: dict[tuple[Child, ...], set[str]] = defaultdict(set)
        # What follows what under a label, what a label has, and what follows what anywhere.
        self._seen: dict[tuple[str, Child | None], Counter[Child]] = defaultdict(Counter)
        # For each label, whether its phrases come after the head or before it.
        self._sides: dict[str, set[bool]] = defaultdict(set)
        for rule in filterfalse(has_helper, rules):
            self._heads[rule.label][_class(rule.children[self.head_of(rule)])] += 1
            self._sides[rule.label] |= self._phrase_sides(rule)
            self._builders[rule.children].add(rule.label)
            for last, child in _neighbours(rule):
                for context in (rule.label, last), (rule.label, None), ("", last), ("", None):
                    self._seen[context][child] += 1
        self._usual_sides = {s for label, own in self._sides.items() if label != start for s in own}
        # How surely a label keeps to its heads. One that lists names, as NP -> las vegas, does not.
        self._fixity = {
            label: 1 - [*own.values()].count(1) / own.total() * (own.total() >= _MANY)
            for label, own in self._heads.items()
        }
        self._totals = {context: seen.total() for context, seen in self._seen.items()}
        self._all_heads = {
            head
            for label, own in self._heads.items()
            for head in own.keys() - {_WORD, open_node(label)}
        }
        self.has_bare_words = _WORD in self._seen["", None]
        self.slots = Slots(rules, cache(self._tags_of), self.head_of)
        self._is_english = self.slots.knows("the") or self.slots.knows("The")
        self.price, self.familiar_slots = cache(self._price), cache(self._familiar_slots)
        self._surprise, self._guess = cache(self._surprise_at), cache(lexicon.guess)

    def _tags_of(self, word: str) -> Symbols:
        tags = self._lexicon.choices(word)[0].tolist()
        return frozenset(open_node(self._lexicon.tags[tag]) for tag in tags)

    def is_tag(self, child: Child) -> bool:
        return isinstance(child, Node) and child.label not in self._phrases

    def head_of(self, rule: Rule) -> int:
        """The child that is named like the rule, or else the first tag or word, or the last."""
        places = range(len(rule.children))
        named = (i for i in places if self._is_named_like(rule.children[i], rule.label))
        lexical = (i for i, c in enumerate(rule.children) if isinstance(c, str) or self.is_tag(c))
        return next(named, next(lexical, places[-1]))

    def _is_named_like(self, child: Child, label: str) -> bool:
        """As are NP and Nom, VP and TV, N' and N, NP_NNS and NOUN_NNS, and also S and VP."""
        if not isinstance(child, Node):
            return False
        if category(open_node(label)) is Category.CLAUSE and category(child) is Category.VERB:
            return True
        if "_" in label:
            return child.label.upper().endswith(label[label.rindex("_") :].upper())
        stem = re.sub(r"(?<=.)(P|'+|-?[Bb]ar)$", "", label)
        if stem == label:
            return child.label == label
        if (theirs := category(child)) and (ours := category(open_node(label))):
            return theirs is ours or (theirs, ours) == (Category.PRONOUN, Category.NOUN)
        return child.label.startswith(stem) or (self.is_tag(child) and child.label.endswith(stem))

    def _phrase_sides(self, rule: Rule) -> set[bool]:
        head = self.head_of(rule)
        return {i > head for i, c in enumerate(rule.children) if i != head and self._is_phrase(c)}

    def _is_phrase(self, child: Child) -> bool:
        return isinstance(child, Node) and child.label in self._phrases

    def _familiar_slots(self, piece: Child) -> tuple[int, int]:
        """In rules of labels that have had this piece: after its known neighbours, and before."""
        slots, after, before, kin = self.slots, 0, 0, 0
        for rule, at in slots.each(slots.before.get(piece, 0)):
            ends = slots.ends_of[open_node(rule.label)]
            kin |= self._slots_of(ends)
            after |= slots.before[rule.children[at - 1]] << 1 if at else slots.starts
            before |= slots.before[rule.children[at + 1]] if rule.children[at + 1 :] else ends
        return after & kin, before

    def _slots_of(self, ends: int) -> int:
        """All slots of the rules with these ends."""
        while (more := ends | (ends & ~self.slots.starts) >> 1) != ends:
            ends = more
        return ends

    def _price(self, rule: Rule) -> float:
        """Infinite for a line that no one would write."""
        if rule.kind is Kind.LEXICAL:
            return 1 + self._word_price(rule.label, str(rule.children[0]))
        if has_helper(rule):
            return math.inf
        label = open_node(rule.label)
        is_tag = self.is_tag(label) and (label in self.tags or rule.label in ENGLISH_LABELS)
        if self._is_coordination(rule):
            is_guess = isinstance(link := rule.children[1], Node) and not category(link)
            return 1 + _SLIGHT + _ODD * is_tag + is_guess * (_ODD if self._is_english else _SLIGHT)
        if is_tag and label not in rule.children:
            return math.inf
        surprise = sum(self._surprise(rule.label, *pair) for pair in _neighbours(rule))
        return 1 + _SURPRISE * surprise + sum(self._fees(rule))

    def _is_coordination(self, rule: Rule) -> bool:
        if len(rule.children) != 3 or rule.children[::2] != (open_node(rule.label),) * 2:
            return False
        if kind := category(link := rule.children[1]):
            return kind is Category.CONJUNCTION
        return not self._is_phrase(link) and link not in self._all_heads

    def _fees(self, rule: Rule) -> Iterator[float]:
        label, children = open_node(rule.label), rule.children
        usual, own = self._heads.get(rule.label, ()), self._seen.get((rule.label, None), ())
        heads = [
            child
            for child in children
            if child == label or _class(child) in usual or self._is_named_like(child, rule.label)
        ]
        strangers = [c for c in children if c not in heads and _class(c) not in own]
        if usual and not heads:
            yield _WRONG * (self._fixity[rule.label] if all(map(self._is_name, children)) else 1)
        yield self._repetition_fee(rule, [head for head in heads if isinstance(head, Node)])
        yield _SLIGHT * (rule.label == self._start)
        if len(children) == 1 and isinstance(only := children[0], Node):
            is_usual = only.label[0] == rule.label[0] or category(only) is Category.PRONOUN
            yield _SLIGHT * 2 * (not is_usual)
        if sides := self._sides.get(rule.label):
            yield _ODD * bool(self._phrase_sides(rule) - sides)
        elif rule.label != self._start and self._usual_sides:
            yield _SLIGHT * 2 * bool(self._phrase_sides(rule) - self._usual_sides)
        if label in children:
            yield self._adjunction_fee(label, [child for child in children if child != label])
        else:
            yield _SLIGHT * len(strangers)
        yield from (self._stranger_fee(rule, child) for child in strangers)
        for i, j in combinations(range(len(children) + 1), 2) if strangers else ():
            if j - i > 1 and any(child in strangers for child in children[i:j]):
                yield _ODD * 2 * (children[i:j] in self._builders)  # These make a phrase already.

    def _repetition_fee(self, rule: Rule, heads: Sequence[Child]) -> float:
        """For two heads, or the same child twice in a row, in an order that is new."""
        seen = self._seen
        new = [(a, b) for a, b in _neighbours(rule) if b not in seen.get((rule.label, a), ())]
        if new and len(heads) > 1:
            is_compound = (*heads,) in [*pairwise(rule.children)] and self.is_tag(heads[0])
            is_chain = self.is_tag(heads[0]) and any(map(self._is_link, rule.children))
            return _ODD if is_compound else _SLIGHT if is_chain else _WRONG
        has_objects = category(open_node(rule.label)) is Category.VERB
        return _ODD * 2 * any(a == b and not (has_objects and self._is_phrase(a)) for a, b in new)

    def _adjunction_fee(self, label: Node, others: list[Child]) -> float:
        if self.is_tag(label):
            is_natural = label in self._all_heads and not any(map(self._is_phrase, others))
            return _SLIGHT * 2 if is_natural else _ODD * 2
        if all(map(_is_mark, others)):
            return 0.0
        is_relative = category(label) is Category.NOUN and any(map(self._is_link, others))
        is_stacked = label.label.endswith("P") and not UNSTACKED.isdisjoint(map(category, others))
        is_stacked &= not (is_relative and any(map(self._is_phrase, others)))
        return _ODD * (is_stacked or label.label == self._start)

    def _is_name(self, child: Child) -> bool:
        """Whether it is a word, or a tag that is named after its word, as in york -> 'york'."""
        return not isinstance(child, Node) or child in self.slots.tags(child.label)

    def _is_link(self, child: Child) -> bool:
        """Whether it may be a word that brings a phrase in where that has no place alone."""
        if self._is_english and isinstance(child, Node) and child not in self.tags:
            return category(child) is Category.COMPLEMENTIZER
        return not self._is_phrase(child) and category(child) in (Category.COMPLEMENTIZER, None)

    def _stranger_fee(self, rule: Rule, child: Child) -> float:
        """For a child that the rule's label has never had."""
        if isinstance(child, str):
            return _ODD * (not _is_mark(child) or rule.label != self._start)
        kind, host = category(child), category(open_node(rule.label))
        if kind is Category.COMPLEMENTIZER:
            # It brings a clause in. That is not the head, unless the label is one for such clauses.
            is_headed = host is not Category.CLAUSE or rule.label == self._start
            head = self.head_of(rule) if is_headed else -1
            others = (c for i, c in enumerate(rule.children) if i != head and self._is_phrase(c))
            return _WRONG * {Category.CLAUSE, Category.VERB, None}.isdisjoint(map(category, others))
        if self._is_phrase(child) and any(map(self._is_link, rule.children)):
            return 0.0
        if kind in HOSTS and host and host not in {kind, *HOSTS[kind]}:
            return _WRONG
        if child in self._all_heads:  # It should have become its own phrase first.
            return _ODD if self._is_phrase(child) else _ODD * 2
        return 0.0

    def _surprise_at(self, label: str, last: Child, child: Child) -> float:
        """By Witten and Bell's smoothing, from the widest context to the narrowest."""
        chance = 1 / (len(self._seen["", None]) + 1)
        for context in ("", None), ("", last), (label, None), (label, last):
            if seen := self._seen.get(context):
                chance = (seen[child] + len(seen) * chance) / (self._totals[context] + len(seen))
        return -math.log(chance)

    def new_tags(self, word: str) -> Symbols:
        """Labels for a function word, where the grammar has no tag of that category."""
        ours = {category(child) for child in (*self.tags, *self.slots.before) if self.is_tag(child)}
        named = english_tags(word) if self._is_english else ()
        return frozenset(tag for tag in named if category(tag) not in ours and self.is_tag(tag))

    def _word_price(self, tag: str, word: str) -> float:
        label, price = open_node(tag), (_ODD + _SLIGHT) * self.slots.knows(word)
        kind = category(label)
        if word != word.lower() and label in self.slots.tags(word.lower()):
            return 0.0
        if kinds := {*map(category, english_tags(word) if self._is_english else ())}:
            if kind in kinds:
                return price
            is_near = label in self.tags and (not kind or self._is_phrase(label))
            price += _ODD if is_near else _WRONG + _ODD
        elif self._is_name(label):
            price += _WRONG
        elif kind in CLOSED:
            is_long = len(word) > self._longest[tag] + _LONGER
            price += _ODD * (1 + self._is_english + 2 * is_long)
        return price + (self._spelling_fee(tag, word) if self.tags else 0.0)

    def _spelling_fee(self, tag: str, word: str) -> float:
        priors = self._lexicon.priors
        # How much likelier the word's looks make each tag.
        likeness = np.log(np.maximum(self._guess(word), 1e-9)) - priors
        if open_node(tag) not in self.tags:
            return _NEW_CLASS + _GUESS * likeness.max()
        own = self._lexicon.tags.index(tag)
        surprise = 2 * (likeness.max() - likeness[own]) - priors[own] / 2
        return _GUESS * surprise + _WRONG * (_shape(word) not in self._shapes[tag])


def _class(child: Child) -> Child:
    """Among a rule's children, one word is as good as another."""
    return _WORD if isinstance(child, str) else child


def _neighbours(rule: Rule) -> Iterable[tuple[Child, Child]]:
    return pairwise((_EDGE, *map(_class, rule.children), _EDGE))


def _shape(word: str) -> str:
    first = word[:1]
    return "X" if first.isupper() else "x" if first.isalpha() else "9" if first.isdigit() else "."


def _is_mark(child: Child) -> bool:
    return isinstance(child, str) and _shape(child) == "."

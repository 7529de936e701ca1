"""Plain rules laid end to end, so that one integer's bits stand for many dotted rules.

A rule of n children has n + 1 *slots*: one before each child, and one at its end. To pass over a
child is to shift a slot's bit up by one, for all rules at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy

from grammarlab.grammar.rules import Child, Kind, Node, Rule, is_helper, open_node

Symbols = frozenset[Child]

# Of the right sides that a line such as NP -> Det Adj* N allows, so many short ones can be edited.
_SPELLED_OUT = 200
_LARGE = 2000  # slots


class Slots:
    """`tags_of` gives a word's tags, and `head_of` the place of a rule's head."""

    def __init__(
        self,
        rules: Iterable[Rule],
        tags_of: Callable[[str], Symbols],
        head_of: Callable[[Rule], int],
    ) -> None:
        self._tags_of, self._head_of = tags_of, head_of
        # For each slot, its rule and the number of children before it.
        self.places: list[tuple[Rule, int]] = []
        # The first slots, the last ones, and those before a child that is not the head.
        self.starts = self.ends = self.loose = 0
        self.before: dict[Child, int] = {}
        self.ends_of: dict[Child, int] = {}
        # For each symbol, the labels that it heads.
        self.heads: dict[Child, Symbols] = {}
        self.new_tags: dict[Child, Symbols] = {}
        self.added: frozenset[Rule] = frozenset()
        self._add(rules)

    def plus(self, rules: Iterable[Rule]) -> Slots:
        more, rules = copy(self), [*rules]
        more.added |= {*rules}
        for name in ("places", "before", "ends_of", "heads", "new_tags"):
            setattr(more, name, getattr(self, name).copy())
        more._add(rules)
        return more

    def _add(self, rules: Iterable[Rule]) -> None:
        self._closed: dict[Symbols, tuple[Symbols, int]] = {}
        for rule in rules:
            label, children, first = open_node(rule.label), rule.children, len(self.places)
            if rule.kind is Kind.LEXICAL:
                self.new_tags[children[0]] = self.new_tags.get(children[0], frozenset()) | {label}
                continue
            head = self._head_of(rule)
            self.heads[children[head]] = self.heads.get(children[head], frozenset()) | {label}
            self.places += [(rule, place) for place in range(len(children) + 1)]
            for place, child in enumerate(children):
                self.before[child] = self.before.get(child, 0) | 1 << first + place
            end = 1 << first + len(children)
            self.ends_of[label] = self.ends_of.get(label, 0) | end
            self.starts |= 1 << first
            self.ends |= end
            self.loose |= end - (1 << first) - (1 << first + head)

    @property
    def is_large(self) -> bool:
        """Whether the search must be narrowed."""
        return len(self.places) > _LARGE

    def tags(self, word: str) -> Symbols:
        return self._tags_of(word) | self.new_tags.get(word, frozenset())

    def knows(self, word: str) -> bool:
        return word in self.before or bool(self.tags(word))

    def each(self, mask: int) -> Iterator[tuple[Rule, int]]:
        while mask:
            slot = mask.bit_length() - 1
            mask ^= 1 << slot
            yield self.places[slot]

    def completed(self, mask: int) -> set[Child]:
        """The labels of the rules that end in these slots."""
        labels: set[Child] = set()
        mask &= self.ends
        while mask:
            labels.add(label := open_node(self.places[mask.bit_length() - 1][0].label))
            mask ^= mask & self.ends_of[label]
        return labels

    def awaited(self, mask: int) -> set[Child]:
        """The children that follow these slots, none of which is an end."""
        children = set()
        while mask:
            rule, place = self.places[mask.bit_length() - 1]
            children.add(child := rule.children[place])
            mask ^= mask & self.before[child]
        return children

    def closed(self, symbols: Symbols) -> tuple[Symbols, int]:
        """These and all that unary rules make of them, and the slots before any of those."""
        if symbols not in self._closed:
            found, fresh, ahead = set(symbols), set(symbols), 0
            while fresh:
                for symbol in fresh:
                    ahead |= self.before.get(symbol, 0)
                fresh = self.completed((self.starts & ahead) << 1) - found
                found |= fresh
            self._closed[symbols] = frozenset(found), ahead
        return self._closed[symbols]

    def above(self, label: Child) -> Symbols:
        return self.closed(frozenset([label]))[0]


def frontier(rule: Rule) -> Rule:
    """A fragment as a plain rule over its leaves."""

    def leaves(child: Child) -> list[Child]:
        below = child.children if isinstance(child, Node) else ()
        return [leaf for one in below for leaf in leaves(one)] or [child]

    return Rule(rule.label, tuple(leaves(Node(rule.label, rule.children))))


def spelled_out(rules: Sequence[Rule]) -> Iterator[Rule]:
    """Some rules without helper labels, for those that have one. A new line cannot name these."""
    sides: dict[Child, list[tuple[Child, ...]]] = defaultdict(list)
    for rule in rules:
        if is_helper(rule.label):
            sides[open_node(rule.label)].append(rule.children)
    for rule in (one for one in rules if not is_helper(one.label)) if sides else ():
        due = [rule.children]
        for side in due:  # which grows meanwhile
            at = next((at for at, child in enumerate(side) if child in sides), None)
            if at is None:
                yield Rule(rule.label, side)
            elif len(side) <= len(rule.children) + 1 and len(due) < _SPELLED_OUT:
                due += [(*side[:at], *part, *side[at + 1 :]) for part in sides[side[at]]]

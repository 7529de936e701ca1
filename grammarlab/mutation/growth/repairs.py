"""The cheapest sets of new lines that let one sentence parse."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

from grammarlab.coverage import missing_nodes
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Child, Kind, Node, Rule, open_node
from grammarlab.mutation.growth.categories import ENGLISH_LABELS
from grammarlab.mutation.growth.chart import Chart
from grammarlab.mutation.growth.mutants import in_order, mutants
from grammarlab.mutation.growth.slots import Slots, Symbols
from grammarlab.mutation.growth.style import Style
from grammarlab.tree.cases import Case
from grammarlab.tree.constraints import ANY_LABEL

# Its rules in the order in which they were found, and then its words.
Repair = tuple[Rule, ...]

MOST_RULES = 3
# A sentence with more unknown words than this says too little about rules, and gets only words.
_MOST_UNKNOWN = 6
# How many repairs are kept, and how many rules are tried with the sentence's unknown words.
_KEPT, _WITH_WORDS = 400, 24
# Where more rules must follow, how many are tried first, by the number that follow.
_BEAMS = {1: 24, 2: 8}
_TAGS_TRIED, _DEAREST_WORD = 3, 2.65
# Repairs that cost this much more than the best are still wanted, in case that is refused.
_MARGIN = 0.3


class Goal(NamedTuple):
    """A label to be built over `leaves`: words, and phrases that have goals of their own.

    Where a whole tree is given, only the one `line` will do.
    """

    label: Node
    leaves: tuple[Child, ...]
    line: Rule | None = None


def goals_of(case: Case, grammar: Grammar) -> list[Goal]:
    """One for each of its marks, and one for the whole. A grammar without words takes any tag."""
    if case.tree:
        nodes = (n for n in missing_nodes(grammar, [case.tree])[0] if grammar.words or not n.is_tag)
        return [Goal(open_node(line.label), line.children, line) for line in map(Rule.at, nodes)]
    pieces: dict[int, Child] = dict(enumerate(case.words))
    tags = [(tag, i, i + 1) for i, tag in case.marks.tags]
    if not grammar.words:
        pieces, tags = pieces | {i: open_node(tag) for tag, i, _ in tags}, []
    goals = []
    for label, i, j in (*tags, *case.marks.from_below(), (grammar.start, 0, len(case.words))):
        if label != ANY_LABEL:
            leaves = tuple(pieces.pop(k) for k in range(i, j) if k in pieces)
            goals.append(Goal(open_node(label), leaves))
            pieces[i] = open_node(label)
    return goals


def chart_of(slots: Slots, goal: Goal, guesses: Mapping[str, Symbols] | None = None) -> Chart:
    """An unknown word may have any of its `guesses` for its tag."""

    def offered(leaf: Child) -> Symbols:
        if not isinstance(leaf, str):
            return frozenset([leaf])
        return (guesses or {}).get(leaf, slots.tags(leaf)) | {leaf}

    return Chart(slots, goal.label, [*map(offered, goal.leaves)])


def reaches(slots: Slots, goal: Goal) -> bool:
    if goal.line:
        return goal.line in slots.added
    return not unknown_words(slots, goal) and chart_of(slots, goal).reaches()


def unknown_words(slots: Slots, goal: Goal) -> list[str]:
    words = (leaf for leaf in goal.leaves if isinstance(leaf, str) and not slots.knows(leaf))
    return list(dict.fromkeys(words))


class Repairer:
    """`allows` says whether a line may be added. `labels` are all that are in use."""

    def __init__(self, style: Style, allows: Callable[[Rule], bool], labels: set[str]) -> None:
        self._style, self._allows, self._labels = style, allows, labels | ENGLISH_LABELS

    def price(self, lines: Iterable[Rule]) -> float:
        return sum(map(self._style.price, lines))

    def is_invented(self, child: Child) -> bool:
        return isinstance(child, Node) and child.label not in self._labels

    def new_class(self, slots: Slots) -> Node:
        """The label for words that fit none of the grammar's tags."""
        return next(name for name in self._class_names() if name not in slots.before)

    def renumbered(self, lines: Sequence[Rule]) -> list[Rule]:
        """With no gaps among the numbers of the new classes."""
        old = dict.fromkeys(n for line in lines if self.is_invented(n := open_node(line.label)))
        new: dict[Any, Any] = dict(zip(old, self._class_names(), strict=False))
        return [
            Rule(new.get(Node(line.label), line).label, tuple(new.get(c, c) for c in line.children))
            for line in lines
        ]

    def _class_names(self) -> Iterator[Node]:
        return filter(self.is_invented, (open_node(f"X{number}") for number in count(1)))

    def ceiling(self, slots: Slots, goal: Goal, rules: int) -> float:
        """No repair that takes more than so many `rules` costs less."""
        return rules + 1 + self._least_for_words(slots, goal)

    def _least_for_words(self, slots: Slots, goal: Goal) -> int:
        return sum(not self._may_stand_bare(word) for word in unknown_words(slots, goal))

    def cheapest(self, slots: Slots, goal: Goal) -> list[Repair]:
        """With ever more rules, until no more could be cheaper."""
        found: list[Repair] = []
        limit = math.inf
        for rules in range(1, MOST_RULES + 1):
            found = self._ranked([*found, *self.repairs(slots, goal, rules, limit)])
            limit = min(map(self.price, found), default=math.inf)
            # The second round also finds one rule that is used twice.
            if limit <= self.ceiling(slots, goal, rules) and (rules > 1 or slots.is_large):
                break
        return found

    def repairs(
        self, slots: Slots, goal: Goal, rules: int = 1, limit: float = math.inf
    ) -> list[Repair]:
        """The cheapest first. Each has the goal's unknown words, and up to so many other lines.

        The search for several rules leaves out what cannot cost less than the `limit`.
        """
        if goal.line:
            return [(goal.line,)] * self._allows(goal.line)
        return self._ranked([*self._search(slots, goal, rules, _WITH_WORDS, limit)])

    def _ranked(self, repairs: list[Repair]) -> list[Repair]:
        distinct = {frozenset(repair): repair for repair in repairs}
        return sorted(distinct.values(), key=self.price)[:_KEPT]

    def _search(
        self, slots: Slots, goal: Goal, rules: int, width: int, limit: float
    ) -> Iterator[Repair]:
        unknown, chart = (
            unknown_words(slots, goal),
            chart_of(slots, goal, self._guesses(slots, goal)),
        )
        if chart.reaches():
            found = [*self._words(slots, goal, _TAGS_TRIED)]
            yield from found
            if found and self.price(found[0]) <= len(unknown) + 1:
                return
        if not rules or len(unknown) > _MOST_UNKNOWN or limit <= self.ceiling(slots, goal, 0):
            return
        lines = [*mutants(chart, self._style, rules - 1), *self._second_tags(chart, goal, rules)]
        lines = [line for line in lines if self._style.price(line) < math.inf]
        lines.sort(key=lambda line: self._style.price(line) + self._words_for(line, chart, unknown))
        usable = (line for line in lines if self._is_usable(line, slots, goal))
        if rules == 1 and not unknown:
            yield from zip(islice(usable, _KEPT))
            return
        beam = min(width, _BEAMS.get(rules - 1, width))
        for line in islice(usable, -(-beam // 3) if slots.is_large else beam):
            left = limit - self._style.price(line)
            if left <= self._least_for_words(slots, goal):
                continue
            for rest in self._search(slots.plus([line]), goal, rules - 1, width // 3, left):
                yield line, *rest
                if rules > 1:
                    limit = min(limit, self.price((line, *rest)) + _MARGIN)

    def _words_for(self, line: Rule, chart: Chart, unknown: list[str]) -> float:
        """About what a line adds to the price of the unknown words, by the tags that it names."""
        if not unknown:
            return 0.0
        known = [leaf for leaf in chart.leaves if leaf.isdisjoint(unknown)]
        return sum(
            min(self._style.price(Rule(child.label, (word,))) for word in unknown) - 1
            for child in line.children
            if isinstance(child, Node) and self._style.is_tag(child)
            if not any(child in cell for cell in known)
        )

    def _tags(self, slots: Slots, goal: Goal) -> Symbols:
        """The grammar's, those that are still waiting for words, and a new one."""
        style = self._style
        waiting = (child for child in (*slots.before, goal.label) if style.is_tag(child))
        named = map(style.new_tags, unknown_words(slots, goal))
        tags = style.tags.union(waiting, [self.new_class(slots)], *named)
        return tags - (slots.ends_of.keys() - style.tags)

    def _guesses(self, slots: Slots, goal: Goal) -> dict[str, Symbols]:
        """For each unknown word, the tags that it may be given."""
        tags = [tag for tag in self._tags(slots, goal) if isinstance(tag, Node)]

        def fits(line: Rule) -> bool:
            is_marked = goal.leaves == line.children and goal.label.label == line.label
            return (is_marked or self._style.price(line) < _DEAREST_WORD) and self._allows(line)

        return {
            word: frozenset(tag for tag in tags if fits(Rule(tag.label, (word,))))
            for word in unknown_words(slots, goal)
        }

    def _words(self, slots: Slots, goal: Goal, tried: int) -> Iterator[Repair]:
        """Tags for the unknown words, the surest first. Only that one gets several `tried`."""
        if not (unknown := unknown_words(slots, goal)):
            yield from [()] * chart_of(slots, goal).reaches()
            return
        chart = chart_of(slots, goal, guesses := self._guesses(slots, goal))
        chart.fill(0)
        lines = [
            Rule(tag.label, (word,))
            for i, word in enumerate(goal.leaves)
            if word in unknown
            for tag in in_order(chart.needs[0][i][i + 1] & guesses[str(word)])
            if isinstance(tag, Node)
        ]
        lines = sorted(dict.fromkeys(lines), key=self._style.price)
        for line in [line for line in lines if line.children == lines[0].children][:tried]:
            yield from ((line, *rest) for rest in self._words(slots.plus([line]), goal, 1))

    def _second_tags(self, chart: Chart, goal: Goal, rules: int) -> Iterator[Rule]:
        tags = self._tags(chart.slots, goal)
        for i, word in enumerate(goal.leaves):
            if isinstance(word, str) and chart.slots.knows(word):
                for tag in in_order(chart.needs[rules - 1][i][i + 1] & tags - chart.leaves[i]):
                    yield from [Rule(tag.label, (word,))] if isinstance(tag, Node) else ()

    def _may_stand_bare(self, word: str) -> bool:
        return self._style.has_bare_words or not any(map(str.isalnum, word))

    def _is_usable(self, line: Rule, slots: Slots, goal: Goal) -> bool:
        label, children = open_node(line.label), line.children
        if line.kind is Kind.LEXICAL:
            is_known = slots.knows(str(children[0])) and self._style.is_tag(label)
            return (is_known or label in self._style.tags) and self._allows(line)
        if len(children) == 1 and children[0] in slots.above(label):
            return False  # a cycle, which would give a sentence parses without end
        for word in (child for child in children if isinstance(child, str)):
            if word not in slots.before and (slots.knows(word) or not self._may_stand_bare(word)):
                return False
        # Unknown words in another place are no reason to think that they are of an earlier class.
        known = {tag for leaf in goal.leaves if isinstance(leaf, str) for tag in slots.tags(leaf)}
        if any(self.is_invented(c) and c in slots.before and c not in known for c in children):
            return False
        return not self.is_invented(label) and self._allows(line)

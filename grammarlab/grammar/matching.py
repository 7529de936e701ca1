"""What a pattern matches in a tree. A plain rule, a lexical rule or a fragment matches itself.

A pattern matches a node in as many ways as its named children can be laid on the node's children,
in order, with `...` taking up the rest: `NP -> ... PP ...` matches an NP with two PPs in two ways.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, product, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from grammarlab.grammar.attributes import (
    LENGTH,
    PARENT,
    PLACE_AT,
    REACH,
    ROWS,
    Anchor,
    Source,
    attributes,
    length_name,
)
from grammarlab.grammar.automaton import Automaton, Item, Letter, Shape
from grammarlab.grammar.rules import PHRASE, Gap, Kind, Node, Rule, Test
from grammarlab.grammar.sets import labellings
from grammarlab.tree import Tree

_AT_START, _AT_END = PLACE_AT[Anchor.START], PLACE_AT[Anchor.END]
# Each place and attribute that a span has.
FIELDS = (*product((*_AT_START.values(), *_AT_END.values()), ROWS), (LENGTH, ""), (PARENT, ""))
_FIELD = {field: i for i, field in enumerate(FIELDS)}

# All that tests can see of one span, in the order of `FIELDS`.
View = tuple[str, ...]


class Match(NamedTuple):
    """`pattern` is a position among the matcher's patterns. The node has `words[start:end]`."""

    pattern: int
    node: Tree
    start: int
    end: int
    ways: int


class Surroundings:
    """A sentence as tests see it. Word i has the attributes `seen[i + REACH]`."""

    def __init__(
        self, words: Sequence[str], tags: Sequence[str], usual: Sequence[str] = ()
    ) -> None:
        edge = [("",) * len(ROWS)] * REACH
        self.seen = [*edge, *map(attributes, words, tags, usual or repeat("")), *edge]

    def view(self, start: int, end: int, parent: str) -> View:
        view: View = ()
        for offset in _AT_START:
            view += self.seen[REACH + start + offset]
        for offset in _AT_END:
            view += self.seen[REACH + end + offset]
        return (*view, length_name(end - start), parent)


def _holds(test: Test, views: dict[int, View]) -> bool:
    """`views` go by child."""
    return test.accepts(*(views[s.child][_FIELD[s.place, s.attribute]] for s in test.sides))


class _Index:
    """Things filed under tests, so that a look-up costs one probe for each kind of test.

    A set is filed under each of its members. Negations and comparisons are tried one by one.
    """

    def __init__(self) -> None:
        self._untested: list = []
        self._tables: dict[tuple[int, ...], tuple[Callable, dict[Any, list]]] = {}
        self._doubtful: _Index | None = None

    def add(self, tests: tuple[Test, ...], thing: object) -> None:
        if not tests:
            self._untested.append(thing)
            return
        # Two sets would be filed under every pair of their members.
        sets = [t for t in tests if not isinstance(t.value, str) and t.wanted]
        filed = tuple(test for test in tests if isinstance(test.value, str) or test in sets[:1])
        if others := [test for test in tests if test not in filed]:
            self._doubtful = self._doubtful or _Index()
            self._doubtful.add(filed, (thing, others))
            return
        fields = tuple(_FIELD[test.place, test.attribute] for test in tests)
        _, table = self._tables.setdefault(fields, (itemgetter(*fields), {}))
        for values in product(*(test.values for test in tests)):
            table.setdefault(values if len(values) > 1 else values[0], []).append(thing)

    def passing(self, view: View | None) -> list:
        found = self._untested.copy()
        for pick, table in self._tables.values() if view else ():
            found += table.get(pick(view), ())
        if view and self._doubtful:
            for thing, tests in self._doubtful.passing(view):
                found += [thing] * all(_holds(test, {PHRASE: view}) for test in tests)
        return found


class Matcher:
    """Any number of patterns at once."""

    def __init__(self, patterns: Iterable[Rule]) -> None:
        self.patterns = tuple(patterns)
        self._automaton = Automaton()
        # By state: the patterns that match once it is reached, or if the children end there.
        self._reached: dict[int, _Index] = defaultdict(_Index)
        self._ended: dict[int, _Index] = defaultdict(_Index)
        self._nested: dict[int, set[Node]] = defaultdict(set)
        self._items: dict[Any, _Index] = defaultdict(_Index)
        # The labels of the nodes at which something is matched.
        self.labels: set[str] = set()
        self._has_tests = any(pattern.tests for pattern in self.patterns)
        self._on_tags, self._on_phrases = (
            {number for number, pattern in enumerate(self.patterns) if pattern.reads(source)}
            for source in (Source.USUAL_TAG, Source.SETTLED_TAG)
        )
        # By pattern and label, the shapes whose ways are counted again, as they have links.
        self._linked: dict[int, dict[str, list[Shape]]] = {}
        shapes = []
        lines = ((n, line) for n, own in enumerate(self.patterns) for line in labellings(own))
        for number, line in lines:
            if (shape := Shape.of(line)) is None:
                continue
            if shape.links:
                self._linked.setdefault(number, defaultdict(list))[shape.label].append(shape)
            path, is_open = self._automaton.add(shape, early=True)
            (self._reached if is_open else self._ended)[path[-1]].add(shape.tests, number)
            shapes.append(shape)
            for node in shape.nested():
                shapes.append(Shape.of_node(node))
                self._nested[self._automaton.add(shapes[-1])[0][-1]].add(node)
        self.labels.update(shape.label for shape in shapes)
        for item in dict.fromkeys(item for shape in shapes for item in shape.items):
            self._items[item.child].add(item.tests, item)
        self._named = self.labels | {c.label for c in self._items if isinstance(c, Node)}

    def __repr__(self) -> str:
        return f"<Matcher of {len(self.patterns):,} patterns>"

    def matches(
        self, tree: Tree, tags: Sequence[str] | None = None, usual: Sequence[str] = ()
    ) -> Iterator[Match]:
        """Children before parents. Tests see `tags` in place of the tree's own.

        A tree does not show its words' `usual` tags. Without them, no test of one holds.
        """
        if not self.labels:
            return
        around = None
        if self._has_tests:
            words, own = tree.sentence()
            around = Surroundings(words, tags or own or (), usual)
        # No recursion: a parse can be as deep as its sentence is long.
        stack: list[tuple[Tree, int, list[Letter]]] = [(tree, 0, [])]
        end = 0
        while stack:
            node, start, letters = stack[-1]
            if len(letters) < len(node.children):
                child = node.children[len(letters)]
                if isinstance(child, str):
                    is_named = around and child in self._items
                    view = around.view(end, end + 1, node.label) if around and is_named else None
                    letters.append(self._letter(child, {}, view))
                    end += 1
                elif child.label not in self._named and child.is_tag:
                    letters.append(())
                    end += 1
                else:
                    stack.append((child, end, []))
                continue
            stack.pop()
            view = around.view(start, end, stack[-1][0].label if stack else "") if around else None
            found, nested = self._node(node.label, letters, view)
            for pattern, ways in found.items():
                if pattern in self._on_tags and not (usual and node.is_tag):
                    continue
                if around and view and pattern in self._linked:
                    views = _views_below(node, start, around)
                    shapes = self._linked[pattern][node.label]
                    ways = sum(_linked_ways(shape, letters, view, views) for shape in shapes)
                if ways and not (pattern in self._on_phrases and node.is_tag):
                    yield Match(pattern, node, start, end, ways)
            if stack:
                stack[-1][2].append(self._letter((node.label, ()), nested, view))

    def over_word(self, tag: str, word: str) -> bool:
        """Whether a pattern without tests matches a tag over its word."""
        return bool(self._node(tag, [self._letter(word, {}, None)], None)[0])

    def allows(self, line: Rule | Tree) -> bool:
        """Whether no pattern matches in a tree, or none in every tree that uses a rule."""
        if isinstance(line, Tree):
            return not any(self.matches(line))
        if not self.labels or line.kind == Kind.PATTERN:
            return True
        children, siblings = line.children, line.siblings
        if siblings and siblings[-1] is Gap.REST:
            children = (Gap.REST, *siblings[:-1], *children)
        elif siblings:
            children = (*children, *siblings[1:], Gap.REST)
        return self._unmatched(Node(line.label, children)) is not None

    def _unmatched(self, part: Node | str | Gap) -> Letter | None:
        """A part of a rule as a letter, or None if a pattern matches in it."""
        if not isinstance(part, Node) or not part.children:
            return self._letter(part, {}, None)
        letters = [letter for letter in map(self._unmatched, part.children) if letter is not None]
        found, nested = self._node(part.label, letters, None)
        if found or len(letters) < len(part.children):
            return None
        return self._letter(Node(part.label), nested, None)

    def _letter(self, name: object, nested: dict[Node, int], view: View | None) -> Letter:
        letter: list[tuple[Item, int]] = []
        for child, ways in ((name, 1), *nested.items()):
            if child in self._items:
                letter += [(item, ways) for item in self._items[child].passing(view)]
        return letter

    def _node(
        self, label: str, letters: list[Letter], view: View | None
    ) -> tuple[dict[int, int], dict[Node, int]]:
        found: dict[int, int] = {}
        if label not in self.labels:
            return found, {}
        runs = [self._automaton.start(label)]
        for letter in letters:
            runs.append(self._automaton.read(runs[-1], letter))
        for run, indices in (*((run, self._reached) for run in runs), (runs[-1], self._ended)):
            for state, ways in run.items():
                for pattern in indices[state].passing(view) if state in indices else ():
                    if view or pattern not in self._linked:
                        found[pattern] = found.get(pattern, 0) + ways
        ends = runs[-1].items() if self._nested else ()
        return found, {node: ways for state, ways in ends for node in self._nested.get(state, ())}


def _views_below(node: Tree, start: int, around: Surroundings) -> list[View]:
    widths = (1 if isinstance(c, str) else len(c.sentence().words) for c in node.children)
    edges = accumulate(widths, initial=start)
    return [around.view(*span, node.label) for span in pairwise(edges)]


def _linked_ways(shape: Shape, letters: list[Letter], view: View, below: list[View]) -> int:
    """The ways in which a shape's items fit a node's children so that its links hold."""
    linked = sorted({side.child for link in shape.links for side in link.sides} - {PHRASE})
    fits = list(map(dict, letters))
    # By how many children are used up and which of them the linked items lie on, the ways so far.
    ways = Counter[tuple[int, tuple[int, ...]]]({(0, ()): 1})
    for place, item in enumerate(shape.items):
        if item.child is Gap.ANY and place and shape.items[place - 1].child is Gap.ANY:
            continue
        before, ways = ways, Counter()
        for (used, laid), times in before.items():
            if item.child is Gap.ANY:
                ways.update({(end, laid): times for end in range(used, len(fits) + 1)})
            elif used < len(fits) and item in fits[used]:
                ways[used + 1, laid + (used,) * (place in linked)] += times * fits[used][item]

    def links_hold(laid: tuple[int, ...]) -> bool:
        views = {PHRASE: view} | {place: below[n] for place, n in zip(linked, laid, strict=True)}
        return all(_holds(link, views) for link in shape.links)

    return sum(n for (used, laid), n in ways.items() if used == len(fits) and links_hold(laid))

"""Patterns as an automaton that reads a node's children one by one, counting the ways to match.

`matching` runs it over trees, and the engine over a grammar's steps.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from grammarlab.grammar.attributes import PLACE_AT, Anchor
from grammarlab.grammar.rules import PHRASE, Child, Gap, Node, Rule, Test, comparison

# A word at the join of two children is at an edge of one of them: that place, and the child.
_AT_JOIN = {
    name: (PLACE_AT[Anchor.END][offset], 0) if offset < 0 else (PLACE_AT[Anchor.START][offset], 1)
    for offset, name in PLACE_AT[Anchor.JOIN].items()
}


class Item(NamedTuple):
    """What a pattern asks of one child."""

    child: Child
    tests: tuple[Test, ...] = ()


# What a child is to the automaton: the items that it fits, each with the number of ways.
Letter = Iterable[tuple[Item, int]]
# By state, the number of ways in which the children read so far lead there.
Run = dict[int, int]


class Shape(NamedTuple):
    """A pattern with each test where it applies. `tests` are those of the phrase.

    `links` compare a child with another or with the phrase, which no automaton can do.
    """

    label: str
    items: tuple[Item, ...]
    tests: tuple[Test, ...] = ()
    links: tuple[Test, ...] = ()

    @classmethod
    def of(cls, rule: Rule) -> Shape | None:
        """None for a line that matches nothing, as it speaks of a backbone and not of trees.

        The line has no set of labels.
        """
        if rule.ancestors or rule.is_step:
            return None
        children = rule.children or (Gap.ANY,)
        tests: list[list[Test]] = [[] for _ in range(len(children) + 1)]
        links = []
        for test in rule.tests:
            sides = list(test.sides)
            for number, (place, attribute, _, child) in enumerate(sides):
                if place in _AT_JOIN:
                    if child != PHRASE or len(children) != 2 or Gap.ANY in children:
                        return None
                    sides[number] = Test(_AT_JOIN[place][0], attribute, "", _AT_JOIN[place][1])
            one, other = (side._replace(child=PHRASE) for side in (sides[0], sides[-1]))
            if len(sides) == 1:
                tests[sides[0].child].append(one._replace(value=test.value))
            elif sides[0].child == sides[1].child:
                tests[sides[0].child].append(comparison(one, other, test.is_negated))
            else:
                links.append(comparison(sides[0], sides[1], test.is_negated))
        items = map(Item, children, map(tuple, tests))
        return cls(rule.label, tuple(items), tuple(tests[PHRASE]), tuple(links))

    @classmethod
    def of_node(cls, node: Node) -> Shape:
        return cls(node.label, tuple(map(Item, node.children)))

    def nested(self) -> Iterator[Node]:
        """The nodes below the top whose children the pattern names."""
        for child, _ in self.items:
            if isinstance(child, Node) and child.children:
                yield from (n for n in Rule(child.label, child.children).nodes() if n.children)


class Automaton:
    """A trie of items for each label, in which `...` is a state that loops.

    It reads from the last child to the first if `backward`.
    """

    def __init__(self, backward: bool = False) -> None:
        self._backward = backward
        self._roots: dict[str, int] = {}
        self._next: list[dict[Item, int]] = []
        self._gaps: dict[int, int] = {}
        self._loops: set[int] = set()

    def add(self, shape: Shape, early: bool = False) -> tuple[list[int], bool]:
        """The states on a shape's way, and whether the last is a match whatever children follow.

        That is so only if `early` allows it. Otherwise it is a match after the last child alone.
        """
        items = list(shape.items[::-1] if self._backward else shape.items)
        is_open = early and items[-1].child is Gap.ANY
        while is_open and items and items[-1].child is Gap.ANY:
            items.pop()
        path = [self._state(self._roots, shape.label)]
        for item in items:
            if item.child is not Gap.ANY:
                path.append(self._state(self._next[path[-1]], item))
            elif path[-1] not in self._loops:
                path.append(self._state(self._gaps, path[-1]))
                self._loops.add(path[-1])
        return path, is_open

    def _state(self, targets: dict, key: object) -> int:
        if key not in targets:
            targets[key] = len(self._next)
            self._next.append({})
        return targets[key]

    def start(self, label: str) -> Run:
        """The run before any child. It is empty if no shape has the label."""
        root = self._roots.get(label)
        return {} if root is None else dict.fromkeys((root, self._gaps.get(root, root)), 1)

    def read(self, run: Run, letter: Letter) -> Run:
        after = {state: ways for state, ways in run.items() if state in self._loops}
        for state, ways in run.items():
            if targets := self._next[state]:
                for item, times in letter:
                    if (target := targets.get(item)) is not None:
                        after[target] = ways * times
                        if (gap := self._gaps.get(target)) is not None:
                            after[gap] = after.get(gap, 0) + ways * times
        return after

    def goes_on(self, state: int, names: Container[Child]) -> bool:
        """Whether a child with one of these labels or words can lead on from a state."""
        wanted = (item.child for item in self._next[state])
        return state in self._loops or any(
            (Node(child.label) if isinstance(child, Node) else child) in names for child in wanted
        )

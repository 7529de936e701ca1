"""Right sides that are too many to list, as plain rules over helper labels.

A helper stands for the first two or more children of a phrase, and shows in no tree:

    NP -> Det Adj* N      NP -> Det N | h N      h -> Det Adj | h Adj

Each helper is a state of a deterministic automaton that reads the children, so a tree has one
derivation. For a voice that splits off the first child first, all of this is mirrored.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from grammarlab.grammar.rules import HELPER, Child, Node, Rule, is_helper, open_node
from grammarlab.tree import Tree

Side = tuple[Child, ...]

# A state needs no helper if its paths, each with one more child, are at most this many.
_FEW = 128
_ROUNDS = 10_000


class Move(NamedTuple):
    source: int
    child: Child
    target: int
    weight: float


class Sides:
    """A deterministic automaton over children, which is built by adding moves from state 0 on."""

    def __init__(self, start: Hashable) -> None:
        # A state also knows whether it has read no child, one or more.
        self.states: list = [start]
        self._read = [0]
        self._numbers: dict[tuple[Hashable, int], int] = {}
        self.moves: list[Move] = []

    def add(self, source: int, child: Child, state: Hashable, weight: float = 1.0) -> None:
        read = min(self._read[source] + 1, 2)
        target = self._numbers.setdefault((state, read), len(self.states))
        if target == len(self.states):
            self.states.append(state)
            self._read.append(read)
        self.moves.append(Move(source, child, target, weight))

    def rules(
        self, ends: Iterable[int], names: Iterator[str]
    ) -> tuple[dict[int, dict[Side, float]], dict[Rule, float]]:
        """The right sides that lead to each of the `ends`, and the helpers' rules, with weights.

        A helper's rules sum to 1, and the derivation of a row of children weighs as its path does.
        """
        entering: dict[int, list[Move]] = defaultdict(list)
        for move in self.moves:
            entering[move.target].append(move)
        mass, listed = self._masses(), self._listed(entering)
        helpers: dict[int, Node] = {}
        due: list[int] = []

        def sides(state: int) -> Iterator[tuple[Side, float]]:
            for source, child, _, weight in entering[state]:
                if source not in listed and source not in helpers:
                    helpers[source] = open_node(HELPER + next(names))
                    due.append(source)
                for before, share in listed.get(source) or [((helpers[source],), mass[source])]:
                    yield (*before, child), share * weight

        phrases = {state: dict(sides(state)) for state in ends}
        parts = {
            Rule(helpers[state].label, side): share / mass[state]
            for state in due  # which grows meanwhile
            for side, share in sides(state)
        }
        return phrases, parts

    def _masses(self) -> list[float]:
        """The summed weight of the paths to each state."""
        rows = [(move.source, move.target, move.weight) for move in self.moves]
        source, target, weight = np.array(rows, float).reshape(-1, 3).T
        source, target = source.astype(int), target.astype(int)
        fresh = (np.arange(len(self.states)) == 0).astype(float)
        mass = np.zeros(len(fresh))
        for _ in range(_ROUNDS):
            mass += fresh
            if (fresh <= 1e-15 * mass).all():
                break
            fresh = np.bincount(target, fresh[source] * weight, len(mass))
        return mass.tolist()

    def _listed(self, entering: dict[int, list[Move]]) -> dict[int, list[tuple[Side, float]]]:
        """The paths to each state that has few, with their weights."""
        leaving = defaultdict(list)
        for move in self.moves:
            leaving[move.source].append(move.target)
        waiting = Counter(move.target for move in self.moves)
        listed: dict[int, list[tuple[Side, float]]] = {0: [((), 1.0)]}
        ready = [0]
        for source in ready:
            for state in leaving[source]:
                waiting[state] -= 1
                if waiting[state]:
                    continue
                moves = entering[state]
                paths = sum(len(listed[move.source]) for move in moves)
                if not source or paths == 1 or paths * max(len(leaving[state]), 1) <= _FEW:
                    listed[state] = [
                        ((*side, move.child), share * move.weight)
                        for move in moves
                        for side, share in listed[move.source]
                    ]
                    ready.append(state)
        return listed


class Helpers:
    """Finds the rules that build a phrase of a tree, where helpers may be among them."""

    def __init__(self, rules: Collection[Rule]) -> None:
        # Most grammars have none, and many thousand rules.
        rules = [*rules] if any(is_helper(rule.label) for rule in rules) else []
        users = [rule for rule in rules if any(map(_is_helper_node, rule.children))]
        self.is_mirrored = any(_is_helper_node(rule.children[-1]) for rule in users)
        self._users = {rule.label for rule in users}
        self._rules = set(rules)
        self._parents: dict[Side, list[str]] = defaultdict(list)
        for rule in rules:
            if is_helper(rule.label):
                self._parents[self._turned(rule.children)].append(rule.label)

    def __bool__(self) -> bool:
        return bool(self._users)

    def __contains__(self, label: str) -> bool:
        """Whether some of its rules go through a helper."""
        return label in self._users

    def _turned(self, side: tuple) -> tuple:
        return side[::-1] if self.is_mirrored else side

    def derivation(self, phrase: Rule) -> list[Rule]:
        """From the innermost helper's rule to the phrase's own. It is `phrase` alone if it must."""
        if phrase.label not in self._users or phrase in self._rules:
            return [phrase]
        children = self._turned(phrase.children)
        chains: dict[str, list[Rule]] = {}
        for end, child in enumerate(children[1:], 2):
            ways = [((open_node(helper), child), chain) for helper, chain in chains.items()]
            if end == len(children):
                for side, chain in ways:
                    if (top := Rule(phrase.label, self._turned(side))) in self._rules:
                        return [*chain, top]
            chains = {
                helper: [*chain, Rule(helper, self._turned(side))]
                for side, chain in [*ways, (children[:end], [])]
                for helper in self._parents.get(side, ())
            }
        return [phrase]

    def unfolded(self, tree: Tree) -> Tree:
        """The tree with its helpers put in."""
        if not self:
            return tree
        # No recursion: a parse can be as deep as its sentence is long.
        done: dict[int, Tree] = {}
        for node in reversed([*tree.subtrees()]):
            rest = self._turned(tuple(done.get(id(child), child) for child in node.children))
            for rule in self.derivation(Rule.at(node)):
                width = len(rule.children)
                rest = (Tree(rule.label, self._turned(rest[:width])), *rest[width:])
            done[id(node)] = rest[0]
        return done[id(tree)]


def _is_helper_node(child: Child) -> bool:
    return isinstance(child, Node) and is_helper(child.label)

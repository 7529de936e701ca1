"""`%forbid` patterns, as a bottom-up tree automaton.

A markovized backbone assembles phrases that no rule spells out, so a ban cannot work on rules
alone. The chart's symbols are split by the automaton's state, and the steps that would complete a
pattern are left out.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from grammarlab.engine.binarization import Symbols
from grammarlab.grammar.rules import Child, Node, Rule, spell_children, spell_label

# A state is a set. Of a whole node: the patterns it matches. Of a run of children: pairs of a
# pattern and how many of its items are matched.
_NOTHING: frozenset = frozenset()
_ANY = "..."


class Automaton:
    """Reads a node's children one by one, from the right end if `backward`."""

    def __init__(self, patterns: Iterable[str], backward: bool = False) -> None:
        self._backward = backward
        self._patterns: list[tuple[str, list[str | int]]] = []
        self._banned = {self._add(Node(r.label, r.children)) for r in map(Rule.parse, patterns)}
        self.labels = {label for label, _ in self._patterns}
        self.names = {
            item for _, items in self._patterns for item in items if isinstance(item, str)
        }
        self.initial = self._skip((number, 0) for number in range(len(self._patterns)))

    def _add(self, node: Node) -> int:
        items = [
            self._add(child)
            if isinstance(child, Node) and child.children
            else spell_children((child,))
            for child in node.children
        ]
        self._patterns.append((spell_label(node.label), items[::-1] if self._backward else items))
        return len(self._patterns) - 1

    def _skip(self, positions: Iterable[tuple[int, int]]) -> frozenset:
        reached = set()
        for number, done in positions:
            reached.add((number, done))
            while self._patterns[number][1][done : done + 1] == [_ANY]:
                done += 1
                reached.add((number, done))
        return frozenset(reached)

    def read(self, run: frozenset, name: str, matched: frozenset) -> frozenset:
        """The state of a run after one more child."""
        return self._skip(
            (number, done + (item != _ANY))
            for number, done in run
            for item in self._patterns[number][1][done : done + 1]
            if item in (_ANY, name) or item in matched
        )

    def within(self, label: str, run: frozenset) -> frozenset:
        return frozenset(place for place in run if self._patterns[place[0]][0] == label)

    def close(self, label: str, run: frozenset) -> frozenset | None:
        """The state of the node over a run, or None if it is forbidden."""
        matched = frozenset(
            n for n, done in self.within(label, run) if done == len(self._patterns[n][1])
        )
        return None if matched & self._banned else matched

    def leaf(self, tag: str, word: str) -> frozenset | None:
        return self.close(tag, self.read(self.initial, word, _NOTHING))

    def allows(self, text: str) -> bool:
        """Whether a rule can be used at all. An open end stands for children that match nothing."""
        if not any(label in text for label in self.labels):
            return True

        def state(label: str, children: Sequence[Child]) -> frozenset | None:
            run = self.initial
            for child in children:
                if isinstance(child, Node) and child.children:
                    matched, name = state(child.label, child.children), spell_label(child.label)
                else:
                    matched, name = _NOTHING, spell_children((child,))
                if matched is None:
                    return None
                run = self.read(run, name, matched)
            return self.close(spell_label(label), run)

        rule = Rule.parse(text)
        if rule.tests:
            return True
        before, after = (..., *rule.siblings[:-1]), (*rule.siblings[1:], ...)
        if not rule.siblings:
            return state(rule.label, rule.children) is not None
        ends = [(*before, *rule.children)] if rule.siblings[-1] is ... else []
        ends += [(*rule.children, *after)] if rule.siblings[0] is ... else []
        return any(state(rule.label, children) is not None for children in ends)


class Refinement:
    """Backbone steps over split symbols, numbered from 0.

    `steps` has rows of parent, left, right (-1: none) and step. Symbol 0 is the start symbol in
    any state, and is no one's child.
    """

    def __init__(
        self, patterns: Sequence[str], symbols: Symbols, steps: Sequence[Sequence[int]]
    ) -> None:
        self._symbols = symbols
        self._rightward = symbols.backbone.direction == "right"
        self._automaton = Automaton(patterns, backward=self._rightward)
        self._start = symbols.spelling.start
        self.symbol = [self._start]
        self._variants: dict[int, dict[frozenset, int]] = defaultdict(dict)
        names = symbols.spelling.names
        for plain in {
            self._start,
            *(s for step in steps for s in step[1:3] if 0 <= s < len(names)),
        }:
            self._number(plain, _NOTHING)
            for word in sorted(self._automaton.names):
                if (state := self._automaton.leaf(names[plain], word)) is not None:
                    self._number(plain, state)
        self.steps: list[tuple[int, int, int, int]] = []
        done, known = set(), 0
        while known < len(self.symbol):
            known = len(self.symbol)
            for parent, left, right, step in steps:
                seconds = list(self._variants[right].items()) if right >= 0 else [(_NOTHING, -1)]
                for (one, b), (two, c) in product(list(self._variants[left].items()), seconds):
                    if (step, b, c) in done:
                        continue
                    done.add((step, b, c))
                    children = [(left, one), (right, two)] if right >= 0 else [(left, one)]
                    if (state := self._state(parent, children)) is not None:
                        self.steps.append((self._number(parent, state), b, c, step))
                        self.steps += [(0, b, c, step)] if parent == self._start else []

    def _number(self, symbol: int, state: frozenset) -> int:
        if state not in self._variants[symbol]:
            self._variants[symbol][state] = len(self.symbol)
            self.symbol.append(symbol)
        return self._variants[symbol][state]

    def _state(self, parent: int, children: list[tuple[int, frozenset]]) -> frozenset | None:
        symbols, automaton = self._symbols, self._automaton
        label = symbols.spelling.names[symbols.label[parent]]
        lossless_step = label == _ANY
        if not lossless_step and label not in automaton.labels:
            return _NOTHING
        run = automaton.initial
        for child, state in reversed(children) if self._rightward else children:
            run = (
                state
                if symbols.is_intermediate[child]
                else automaton.read(run, symbols.as_child[child], state)
            )
        if symbols.is_intermediate[parent]:
            return run if lossless_step else automaton.within(label, run)
        return automaton.close(label, run)

    def leaves(self, symbol: int, word: str) -> list[int]:
        """The split symbols for a tag over a spelled word: none if that is forbidden."""
        state = self._automaton.leaf(self._symbols.spelling.names[symbol], word)
        if state is None or state not in self._variants[symbol]:
            return []
        return [self._variants[symbol][state], *([0] if symbol == self._start else [])]

"""Weighted patterns as a deterministic reader of one phrase's children."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from grammarlab.base.limits import MAX_WAYS
from grammarlab.grammar.automaton import Automaton, Item, Shape
from grammarlab.grammar.rules import Child, Node, Test

# The groups of tests that hold for a span.
Holding = frozenset[tuple[Test, ...]]
# The nested nodes of patterns that a phrase matches, each with its number of ways.
Nested = tuple[tuple[Node, int], ...]
# As in `grammar.automaton`, but hashable.
Letter = tuple[tuple[Item, int], ...]
Run = tuple[tuple[int, int], ...]


class Weighted(NamedTuple):
    """A pattern with its log-factor. Its tests `of_parent` are not among the shape's.

    One that the tagger has applied already counts `on_phrases` only.
    """

    shape: Shape
    log: float
    of_parent: tuple[Test, ...] = ()
    on_phrases: bool = False

    @property
    def most_ways(self) -> int:
        return 1 if self.log == -math.inf else MAX_WAYS


class Reader:
    """`patterns` are those whose tests the phrase passes; `nested` gives each node's most ways."""

    def __init__(
        self,
        label: str | None,
        patterns: Iterable[Weighted],
        nested: Iterable[tuple[Node, int]],
        backward: bool,
    ) -> None:
        self.label = label
        self._automaton = Automaton(backward)
        self._most: dict[int, int] = defaultdict(int)
        self._items: dict[Child, dict[Item, None]] = defaultdict(dict)
        # By state: the log-factor of reaching it, and of ending there.
        self._reached: dict[int, float] = defaultdict(float)
        self._ended: dict[int, float] = defaultdict(float)
        for pattern in patterns:
            state, is_open = self._add(pattern.shape, pattern.most_ways, early=True)
            (self._reached if is_open else self._ended)[state] += pattern.log
        self._nested = [(n, self._add(Shape.of_node(n), most)[0], most) for n, most in nested]
        self.start: Run = tuple(self._automaton.start(label or "").items())
        self.letter, self.step = cache(self._letter), cache(self._step)

    def _add(self, shape: Shape, most: int, early: bool = False) -> tuple[int, bool]:
        path, is_open = self._automaton.add(shape, early)
        for state in path:
            self._most[state] = max(self._most[state], most)
        for item in shape.items:
            self._items[item.child][item] = None
        return path[-1], is_open

    def _letter(self, name: Child, holding: Holding, nested: Nested) -> Letter:
        """What a child is to these patterns."""
        return tuple(
            (item, ways)
            for child, ways in ((name, 1), *nested)
            for item in self._items.get(child, ())
            if not item.tests or item.tests in holding
        )

    def _step(
        self, before: Run, letters: tuple[Letter, ...], is_last: bool
    ) -> tuple[Run | Nested, float]:
        """The run after more children, or after the last the nested matches; and the log-factor."""
        run, log = dict(before), 0.0
        for letter in letters:
            run = self._automaton.read(run, letter)
            log += _log_of(run, self._reached)
        if is_last:
            nested = ((node, min(run[s], most)) for node, s, most in self._nested if s in run)
            return tuple(nested), log + _log_of(run, self._ended)
        going_on = filter(self._automaton.goes_on, sorted(run))
        return tuple((state, min(run[state], self._most[state])) for state in going_on), log


def _log_of(run: dict[int, int], logs: dict[int, float]) -> float:
    return sum(logs[state] * ways for state, ways in run.items() if state in logs)

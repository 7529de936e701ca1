"""Weighted patterns as a deterministic reader of one phrase's children."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from grammarlab.base.limits import MAX_WAYS
from grammarlab.engine.anchoring import Span
from grammarlab.engine.gating import Terms
from grammarlab.grammar.automaton import Automaton, Item, Shape
from grammarlab.grammar.rules import Child, Node, Test

# The groups of tests that hold for a span.
Holding = frozenset[tuple[Test, ...]]
# The nested nodes of patterns that a phrase matches, each with its number of ways.
Nested = tuple[tuple[Node, int], ...]
# As in `grammar.automaton`, but hashable.
Letter = tuple[tuple[Item, int], ...]
Run = tuple[tuple[int, int], ...]

_SIDES = {Span.EARLIER: 0, Span.CHILD: 1, Span.BOTH: 2}


class Gated(NamedTuple):
    """An `Anchored`, with its two groups of tests by number."""

    span: Span
    group: int
    if_first: int


class Reading(NamedTuple):
    """The run after a step, or after the last the nested matches; and the step's factors.

    `terms` are for the span of the child that is read first, of the second, and of both.
    """

    state: tuple
    log: float = 0.0
    terms: tuple[Terms, ...] = ((), (), ())


class Weighted(NamedTuple):
    """A pattern with its log-factor. Its tests `of_parent` are not among the shape's.

    One that the tagger has applied already counts `on_phrases` only. If it is `gated`, its shape
    has no tests at all.
    """

    shape: Shape
    log: float
    of_parent: tuple[Test, ...] = ()
    on_phrases: bool = False
    gated: Gated | None = None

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
        # By state: the patterns that match on reaching it, and on ending there.
        self._reached: dict[int, list[Weighted]] = defaultdict(list)
        self._ended: dict[int, list[Weighted]] = defaultdict(list)
        for pattern in patterns:
            state, is_open = self._add(pattern.shape, pattern.most_ways, early=True)
            (self._reached if is_open else self._ended)[state].append(pattern)
        self._nested = [(n, self._add(Shape.of_node(n), most)[0], most) for n, most in nested]
        self._start: Run = tuple(self._automaton.start(label or "").items())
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
        self, before: Run | None, letters: tuple[Letter, ...], following: frozenset[Child] | None
    ) -> Reading:
        """`before` is None at a phrase's first step, and `following` at its last.

        Otherwise that has the names of all that the next step can read.
        """
        run, log = dict(self._start if before is None else before), 0.0
        terms: list[Terms] = [(), (), ()]
        for number, letter in enumerate(letters, 1):
            run, is_first = self._automaton.read(run, letter), before is None and number == 1
            is_last = following is None and number == len(letters)
            for matched in (self._reached, self._ended)[: 1 + is_last]:
                for pattern, ways in ((p, n) for s, n in run.items() for p in matched.get(s, ())):
                    if pattern.gated is None:
                        log += pattern.log * ways
                    elif is_first:
                        terms[0] += ((pattern.gated.if_first, pattern.log * ways),)
                    else:
                        side = _SIDES[pattern.gated.span]
                        terms[side] += ((pattern.gated.group, pattern.log * ways),)
        state: Run | Nested
        if following is None:
            state = tuple((node, min(run[s], most)) for node, s, most in self._nested if s in run)
        else:
            going_on = (s for s in sorted(run) if self._automaton.goes_on(s, following))
            state = tuple((s, min(run[s], self._most[s])) for s in going_on)
        return Reading(state, log, tuple(tuple(sorted(own)) for own in terms))

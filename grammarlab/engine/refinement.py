"""Split a backbone's symbols until each pattern's factor belongs to single rules of the chart.

From above, a symbol is split into slots by what it must know of the phrase that it stands in.
From below, a slot is split into variants by the tests that hold for its span and by what its
children have matched so far. A tree has exactly one derivation over the variants, as a guard keeps
each to the spans that pass its tests.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from grammarlab.base.limits import MAX_REFINED_STEPS
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.compiled import Engine
from grammarlab.engine.reading import Holding, Letter, Reader, Run, Weighted
from grammarlab.errors import LimitError
from grammarlab.grammar.automaton import Shape
from grammarlab.grammar.rules import Child, Gap, Node
from grammarlab.grammar.table import STRONG

NOTHING: Holding = frozenset()
_NO_LABELS: frozenset[str] = frozenset()
_ROOT = ""  # the parent that a test sees above the root


class _Slot(NamedTuple):
    """Above a phrase is its parent's label, where that matters; above a part, a reader."""

    symbol: int
    above: Any


class Variant(NamedTuple):
    """The `state` of a phrase is `Nested`, that of a wrapper a `Letter`, that of a step a `Run`.

    `favoured` has the labels that a strong factor has raised in the unary chain from here down.
    """

    slot: int
    holding: Holding
    state: tuple = ()
    favoured: frozenset[str] = _NO_LABELS


class _Plan(NamedTuple):
    """A step over slots, with the children in the order in which they are read."""

    slot: int
    holding: Holding
    reader: Reader
    log: float
    step: int
    children: tuple[int, ...]


class Refinement:
    """`holdings` has, for each label or word that is tested, all that may hold for its span."""

    def __init__(
        self,
        engine: Engine,
        patterns: Sequence[Weighted],
        holdings: Mapping[Child, Sequence[Holding]],
    ) -> None:
        self._engine, self._holdings = engine, holdings
        symbols = engine.symbols
        self._backward = engine.backbone.direction == "right"
        self.names = symbols.as_child
        self._is_step = symbols.is_intermediate.tolist()
        self._is_part = (
            symbols.is_intermediate | engine.encoding.is_hidden[symbols.label]
        ).tolist()
        self._index(patterns)
        self._context, self._reader = cache(self._context_of), cache(self._reader_of)
        self.leaf, self.words_under = cache(self._leaf), cache(self._words_under)
        self._slots: dict[_Slot, int] = {}
        self._slot_list: list[_Slot] = []
        self._numbers: dict[Variant, int] = {}
        self.variants: list[Variant] = []
        start = engine.encoding.start
        self._root = self._slot(_Slot(start, _ROOT))
        own = engine.chart.rules.symbol[symbols.shown[engine.chart.rules.symbol] >= 0].tolist()
        under_start = self._reader(engine.encoding.labels[start], (), (), is_named=True)
        chunks = [self._child(symbol, under_start) for symbol in own if symbol != start]
        plans = self._plans()
        self._seed()
        rows, logs = self._close(plans)
        slot = np.array([variant.slot for variant in self.variants])
        self.symbol = np.array([own.symbol for own in self._slot_list])[slot]
        self.is_chunk = np.isin(slot, chunks)
        self.chart = ChartGrammar(symbols, rows, self.symbol, logs)

    def _index(self, patterns: Sequence[Weighted]) -> None:
        self._patterns: dict[str, list[Weighted]] = defaultdict(list)
        # By a phrase's label and its parent's: the nested nodes that are sought there.
        self._sought: dict[tuple[str, str | None], dict[Node, int]] = {}
        self._words: dict[str, set[str]] = defaultdict(set)
        for pattern in patterns:
            top = pattern.shape
            self._patterns[top.label].append(pattern)
            for parent in (value for test in pattern.of_parent for value in test.values):
                self._sought.setdefault((top.label, parent), {})
            for shape in (top, *map(Shape.of_node, top.nested())):
                for child, _ in shape.items:
                    if isinstance(child, str):
                        self._words[shape.label].add(child)
                    elif isinstance(child, Node) and child.children:
                        nodes = self._sought.setdefault((child.label, shape.label), {})
                        nodes[child] = max(nodes.get(child, 0), pattern.most_ways)
        self._parents = {parent for _, parent in self._sought}

    def _reader_of(
        self, label: str, patterns: tuple, nested: tuple, is_named: bool = False
    ) -> Reader:
        if patterns or nested or is_named or not label:
            return Reader(label or None, patterns, nested, self._backward)
        return self._reader("", (), ())  # the phrases that nothing looks into share their steps

    def _context_of(self, slot: int, holding: Holding, is_tag: bool) -> tuple[Reader, float]:
        """What reads a node's children, and the log-factor that it has whatever they are."""
        symbol, above = self._slot_list[slot]
        name = self.names[symbol]
        if self._is_part[symbol] or not isinstance(name, Node):
            return above if self._is_part[symbol] else self._reader("", (), ()), 0.0
        log, patterns = 0.0, []
        for pattern in self._patterns.get(name.label, ()):
            _, items, tests, _ = pattern.shape
            if tests and tests not in holding:
                continue
            if not all(test.accepts(above) for test in pattern.of_parent):
                continue
            if any(item.child is not Gap.ANY for item in items):
                patterns.append(pattern)
            elif not (is_tag and pattern.on_phrases):
                log += pattern.log
        nested = tuple(self._sought.get((name.label, above), {}).items())
        return self._reader(name.label, tuple(patterns), nested, name.label in self._parents), log

    def _slot(self, slot: _Slot) -> int:
        if slot not in self._slots:
            self._slots[slot] = len(self._slot_list)
            self._slot_list.append(slot)
        return self._slots[slot]

    def _child(self, symbol: int, reader: Reader) -> int:
        if self._is_part[symbol]:
            return self._slot(_Slot(symbol, reader))
        name = self.names[symbol]
        matters = isinstance(name, Node) and (name.label, reader.label) in self._sought
        return self._slot(_Slot(symbol, reader.label if matters else None))

    def _holdings_of(self, symbol: int) -> Sequence[Holding]:
        return self._holdings.get(self.names[symbol], (NOTHING,))

    def _plans(self) -> dict[int, list[_Plan]]:
        """By slot, the plans that have it as a child."""
        steps: dict[int, list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
        for parent, left, right, step in self._engine.phrasal_steps.tolist():
            both = (right, left) if self._backward else (left, right)
            steps[parent].append((step, both if right >= 0 else (left,)))
        plans: dict[int, list[_Plan]] = defaultdict(list)
        child, count = cache(self._child), 0
        for slot, (symbol, _) in enumerate(self._slot_list):  # which grows meanwhile
            for holding in self._holdings_of(symbol):
                reader, log = self._context(slot, holding, False)
                for step, symbols in steps[symbol] if log > -math.inf else ():
                    children = tuple([child(own, reader) for own in symbols])
                    for own in set(children):
                        plans[own].append(_Plan(slot, holding, reader, log, step, children))
                self._check(count := count + len(steps[symbol]))
        return plans

    def _number(self, variant: Variant) -> int:
        if variant not in self._numbers:
            self._numbers[variant] = len(self.variants)
            self.variants.append(variant)
        return self._numbers[variant]

    def root(self, holding: Holding) -> int:
        return self._number(Variant(self._root, holding))

    def _seed(self) -> None:
        """Number all that can stand over one word. Any plain label may be given as a tag."""
        engine = self._engine
        tags = {*range(len(engine.encoding.names)), *engine.parent[engine.is_lexical].tolist()}
        self._slots_of: dict[int, list[int]] = defaultdict(list)
        for slot, (symbol, _) in enumerate(self._slot_list):
            self._slots_of[symbol].append(slot)
        for symbol in sorted(tags & self._slots_of.keys()):
            for holding, word in product(self._holdings_of(symbol), self.words_under(symbol)):
                self.leaf(symbol, holding, word)
        for holding in self._holdings_of(engine.encoding.start):
            self.root(holding)

    def _words_under(self, symbol: int) -> dict[str, None]:
        """The words that patterns name under a symbol, after "", which stands for all others."""
        name = self.names[symbol]
        if self._is_part[symbol]:
            words = set().union(*self._words.values())
        else:
            words = self._words.get(name.label, set()) if isinstance(name, Node) else set()
        return dict.fromkeys(["", *sorted(words)])

    def _leaf(self, symbol: int, holding: Holding, word: str) -> list[tuple[int, float]]:
        """The variants of a tag over a word, or of the word itself, with their log-factors."""
        found = []
        for slot in self._slots_of.get(symbol, ()):
            reader, log = self._context(slot, holding, True)
            state, more = self._state(
                slot, reader, reader.start, (reader.letter(word, NOTHING, ()),)
            )
            if log + more > -math.inf:
                found.append((self._number(Variant(slot, holding, state)), log + more))
        return found

    def _state(
        self, slot: int, reader: Reader, run: Run, letters: tuple[Letter, ...]
    ) -> tuple[tuple, float]:
        symbol = self._slot_list[slot].symbol
        if self._is_part[symbol] and not self._is_step[symbol]:
            return letters[0], 0.0
        return reader.step(run, letters, not self._is_step[symbol])

    def _close(self, plans: dict[int, list[_Plan]]) -> tuple[np.ndarray, np.ndarray]:
        """Rows of parent, left, right (-1: none) and step over the variants, and their logs."""
        met: dict[int, list[int]] = defaultdict(list)
        rows, logs = [], []
        for number, variant in enumerate(self.variants):  # which grows meanwhile
            slot = variant.slot
            met[slot].append(number)
            for plan in plans.get(slot, ()):
                if len(plan.children) == 1:
                    choices: list[tuple[int, ...]] = [(number,)]
                else:
                    one, two = plan.children
                    choices = [(number, other) for other in met[two] if one == slot]
                    choices += [(o, number) for o in met[one] if two == slot and o != number]
                for children in choices:
                    if built := self._build(plan, children):
                        sides = children[::-1] if self._backward else children
                        rows.append((built[0], *(*sides, -1)[:2], plan.step))
                        logs.append(built[1])
            self._check(len(rows))
        return np.array(rows, np.int64).reshape(-1, 4), np.array(logs)

    def _build(self, plan: _Plan, children: tuple[int, ...]) -> tuple[int, float] | None:
        reader, run, letters = plan.reader, plan.reader.start, []
        for child in children:
            slot, holding, state, favoured = self.variants[child]
            symbol = self._slot_list[slot].symbol
            if self._is_step[symbol]:
                run = state
            elif self._is_part[symbol]:
                letters.append(state)
            else:
                letters.append(reader.letter(self.names[symbol], holding, state))
        state, log = self._state(plan.slot, reader, run, tuple(letters))
        log += plan.log
        if log == -math.inf:
            return None
        favoured = favoured if len(children) == 1 else _NO_LABELS
        symbol = self._slot_list[plan.slot].symbol
        if self._is_part[symbol] or plan.slot == self._root:
            favoured = _NO_LABELS
        elif favoured or log > math.log(STRONG):
            # A chain that could collect a strong factor over and over would have no best length.
            label = self._engine.symbols.bracket_labels[symbol]
            if log > math.log(STRONG):
                if label in favoured:
                    return None
                favoured |= {label}
            favoured &= self._engine.unary_ancestors.get(label, _NO_LABELS)
        return self._number(Variant(plan.slot, plan.holding, state, favoured)), log

    @staticmethod
    def _check(steps: int) -> None:
        if steps > MAX_REFINED_STEPS:
            raise LimitError(
                f"the bans and strong patterns that apply here need over {MAX_REFINED_STEPS:,} "
                "steps in the chart; drop some of those with several `...` or with brackets"
            )

"""Split a backbone's symbols until each pattern's factor belongs to single rules of the chart.

From above, a symbol is split into slots by what it must know of the phrase that it stands in.
From below, a slot is split into variants by the tests that hold for its span and by what its
children have matched so far. A tree has exactly one derivation over the variants, as a guard keeps
each to the spans that pass its tests.

Most tests split nothing: they are anchored to one span of a step, and their factors go to a gate.
The slots of a phrase share its binary steps, which stand in a stem.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from grammarlab.base.limits import MAX_REFINED_STEPS
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.compiled import Engine
from grammarlab.engine.gating import PASS, Column, Terms
from grammarlab.engine.reading import Holding, Letter, Reader, Reading, Run, Weighted
from grammarlab.engine.wiring import Wiring
from grammarlab.errors import LimitError
from grammarlab.grammar.automaton import Shape
from grammarlab.grammar.rules import Child, Gap, Node
from grammarlab.grammar.table import STRONG

NOTHING: Holding = frozenset()
_NO_LABELS: frozenset[str] = frozenset()
_ROOT = ""  # the parent that a test sees above the root
_FAVOURING = math.log(STRONG)


class _Slot(NamedTuple):
    """Above a phrase is its parent's label, where that matters; above a part, a reader.

    A stem counts as a part. A phrase is `in_cycle` under a unary step that may come round to it.
    """

    symbol: int
    above: Any
    is_stem: bool = False
    in_cycle: bool = False


class Variant(NamedTuple):
    """The `state` of a phrase is `Nested`, that of a wrapper a `Letter`, that of a step a `Run`.

    `favoured` has the labels that a strong factor has raised in the unary chain from here down,
    if the slot is in a cycle.
    """

    slot: int
    holding: Holding
    state: tuple = ()
    favoured: frozenset[str] = _NO_LABELS


class _Context(NamedTuple):
    """What reads a node's children, and the factors that it has whatever they are."""

    reader: Reader
    log: float = 0.0
    terms: Terms = ()


class _Plan(NamedTuple):
    """A step over slots, with the children in the order in which they are read."""

    slot: int
    holding: Holding
    context: _Context
    step: int
    children: tuple[int, ...]


class Refinement:
    """`holdings` has, for each label or word that is tested, all that may hold for its span.

    The chart's symbols are the `variants`, and after them gates and further stems.
    """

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
        self._steps: dict[int, list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
        for parent, left, right, step in engine.phrasal_steps.tolist():
            both = (right, left) if self._backward else (left, right)
            self._steps[parent].append((step, both if right >= 0 else (left,)))
        self._following, self._wiring = self._following_parts(), Wiring()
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
        self._close(plans)
        self._lay_out(chunks)

    def _lay_out(self, chunks: list[int]) -> None:
        """`columns`, and by chart symbol what `Gates` holds."""
        wiring, slot = self._wiring, np.array([variant.slot for variant in self.variants])
        symbol, is_stem = np.array([(own.symbol, own.is_stem) for own in self._slot_list])[slot].T
        column, above = np.array(wiring.extras, int).reshape(-1, 2).T
        self.symbol = np.append(symbol * (1 - is_stem), 0 * column)
        self.hinted = np.append(symbol, symbol[above] * (above >= 0))
        self.is_stem = np.append(is_stem > 0, above >= 0)
        self.column, self.columns = np.append(0 * slot, column), list(wiring.columns)
        self.is_chunk = np.append(np.isin(slot, chunks), np.zeros(len(column), bool))
        steps, logs = wiring.steps(len(slot)), np.array(wiring.logs)
        self.chart = ChartGrammar(self._engine.symbols, steps, self.symbol, logs)

    def _following_parts(self) -> dict[int, frozenset[Child]]:
        """By part of a phrase, the names of the children that can be read after it."""

        def names(symbol: int) -> set[Child]:
            if not self._is_part[symbol]:
                return {self.names[symbol]}
            below = (children[0] for _, children in self._steps.get(symbol, ()))
            return {*self._words_under(symbol)}.union(*map(names, below))

        following: dict[int, set[Child]] = defaultdict(set)
        named = cache(names)
        for _, children in (step for steps in self._steps.values() for step in steps):
            if self._is_step[children[0]]:
                following[children[0]].update(*map(named, children[1:]))
        return {symbol: frozenset(own) for symbol, own in following.items()}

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
        self._split = {*self._patterns, *(label for label, _ in self._sought)}
        # By label, those in a unary cycle with it that a strong factor may raise.
        above, raised = self._engine.unary_ancestors, {p.shape.label for p in patterns if p.log > 0}
        self._cycles = {
            label: frozenset(other for other in own & raised if label in above.get(other, ()))
            for label, own in above.items()
        }

    def _reader_of(
        self, label: str, patterns: tuple, nested: tuple, is_named: bool = False
    ) -> Reader:
        if patterns or nested or is_named or not label:
            return Reader(label or None, patterns, nested, self._backward)
        return self._reader("", (), ())  # the phrases that nothing looks into share their steps

    def _context_of(self, slot: int, holding: Holding, is_tag: bool) -> _Context:
        symbol, above, is_stem, _ = self._slot_list[slot]
        name = self.names[symbol]
        if self._is_part[symbol] or is_stem:
            return _Context(above)
        if not isinstance(name, Node):
            return _Context(self._reader("", (), ()))
        log, terms, patterns = 0.0, [], []
        for pattern in self._patterns.get(name.label, ()):
            _, items, tests, _ = pattern.shape
            if tests and tests not in holding:
                continue
            if not all(test.accepts(above) for test in pattern.of_parent):
                continue
            if any(item.child is not Gap.ANY for item in items):
                patterns.append(pattern)
            elif is_tag and pattern.on_phrases:
                continue
            elif pattern.gated:
                terms.append((pattern.gated.group, pattern.log))
            else:
                log += pattern.log
        nested = tuple(self._sought.get((name.label, above), {}).items())
        reader = self._reader(name.label, tuple(patterns), nested, name.label in self._parents)
        return _Context(reader, log, tuple(terms))

    def _slot(self, slot: _Slot) -> int:
        if slot not in self._slots:
            self._slots[slot] = len(self._slot_list)
            self._slot_list.append(slot)
        return self._slots[slot]

    def _child(self, symbol: int, reader: Reader, in_cycle: bool = False) -> int:
        if self._is_part[symbol]:
            return self._slot(_Slot(symbol, reader))
        name = self.names[symbol]
        matters = isinstance(name, Node) and (name.label, reader.label) in self._sought
        return self._slot(_Slot(symbol, reader.label if matters else None, in_cycle=in_cycle))

    def _comes_round(self, parent: int, child: int) -> bool:
        labels = self._engine.symbols.bracket_labels
        return bool(
            self._cycles.get(labels[parent], _NO_LABELS)
            & self._cycles.get(labels[child], _NO_LABELS)
        )

    def _holdings_of(self, symbol: int) -> Sequence[Holding]:
        return self._holdings.get(self.names[symbol], (NOTHING,))

    def _plans(self) -> dict[int, list[_Plan]]:
        """By slot, the plans that have it as a child."""
        plans: dict[int, list[_Plan]] = defaultdict(list)
        child, count = cache(self._child), 0
        for slot, (symbol, _, is_stem, _) in enumerate(self._slot_list):  # which grows meanwhile
            label = self._engine.symbols.bracket_labels[symbol]
            has_stem = not is_stem and (label in self._split or bool(self._cycles.get(label)))
            for holding in (NOTHING,) if is_stem else self._holdings_of(symbol):
                context = self._context(slot, holding, False)
                own: list[tuple[int, tuple[int, ...]]] = []
                for step, symbols in self._steps[symbol] if context.log > -math.inf else ():
                    if len(symbols) == 1 and not is_stem:
                        in_cycle = self._comes_round(symbol, symbols[0])
                        own.append((step, (child(symbols[0], context.reader, in_cycle),)))
                    elif len(symbols) == 2 and not has_stem:
                        own.append((step, tuple([child(one, context.reader) for one in symbols])))
                if has_stem and context.log > -math.inf:
                    own.append((PASS, (self._slot(_Slot(symbol, context.reader, is_stem=True)),)))
                for step, children in own:
                    for below in set(children):
                        plans[below].append(_Plan(slot, holding, context, step, children))
                self._check(count := count + len(own))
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
        for slot, (symbol, _, is_stem, _) in enumerate(self._slot_list):
            self._slots_of[symbol] += [] if is_stem else [slot]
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

    def _leaf(self, symbol: int, holding: Holding, word: str) -> list[tuple[int, int, float]]:
        """The variants of a tag over a word, or of the word, with columns and log-factors."""
        found = []
        for slot in self._slots_of.get(symbol, ()):
            reader, log, terms = self._context(slot, holding, True)
            reading = self._read(slot, reader, None, (reader.letter(word, NOTHING, ()),))
            if (log := log + reading.log) > -math.inf:
                column = self._wiring.columns[Column(terms + reading.terms[0])]
                found.append((self._number(Variant(slot, holding, reading.state)), column, log))
        return found

    def _read(
        self, slot: int, reader: Reader, run: Run | None, letters: tuple[Letter, ...]
    ) -> Reading:
        symbol = self._slot_list[slot].symbol
        if self._is_step[symbol]:
            return reader.step(run, letters, self._following.get(symbol, _NO_LABELS))
        return Reading(letters[0]) if self._is_part[symbol] else reader.step(run, letters, None)

    def _close(self, plans: dict[int, list[_Plan]]) -> None:
        """Wire each plan over each choice of its children's variants."""
        met: dict[int, list[int]] = defaultdict(list)
        for number, variant in enumerate(self.variants):  # which grows meanwhile
            slot = variant.slot
            met[slot].append(number)
            for plan in plans.get(slot, ()):
                if len(plan.children) == 1:
                    self._build_unary(plan, number)
                    continue
                one, two = plan.children
                choices = [(number, other) for other in met[two] if one == slot]
                choices += [(o, number) for o in met[one] if two == slot and o != number]
                for children in choices:
                    self._build_binary(plan, children)
            self._check(len(self._wiring.rows))

    def _reading(self, plan: _Plan, children: tuple[int, ...]) -> Reading:
        reader, run, letters = plan.context.reader, None, []
        for child in children:
            slot, holding, state, _ = self.variants[child]
            symbol = self._slot_list[slot].symbol
            if self._is_step[symbol]:
                run = state
            elif self._is_part[symbol]:
                letters.append(state)
            else:
                letters.append(reader.letter(self.names[symbol], holding, state))
        return self._read(plan.slot, reader, run, tuple(letters))

    def _build_binary(self, plan: _Plan, children: tuple[int, int]) -> None:
        state, log, (*sides, both) = self._reading(plan, children)
        if log > -math.inf:
            wiring = self._wiring
            parent = wiring.stem(self._number(Variant(plan.slot, plan.holding, state)), both)
            below = [
                wiring.gate(c, Column(t)) if t else c for c, t in zip(children, sides, strict=True)
            ]
            wiring.add(parent, below[::-1] if self._backward else below, plan.step, log)

    def _build_unary(self, plan: _Plan, child: int) -> None:
        below = self.variants[child]
        reading = Reading(below.state) if plan.step == PASS else self._reading(plan, (child,))
        log, terms = plan.context.log + reading.log, plan.context.terms + reading.terms[0]
        if log > -math.inf:
            for favoured, column in self._chains(plan, below.favoured, log, terms):
                parent = self._number(Variant(plan.slot, plan.holding, reading.state, favoured))
                self._wiring.add(parent, [self._wiring.gate(child, column)], plan.step, log)

    def _chains(
        self, plan: _Plan, favoured: frozenset[str], log: float, terms: Terms
    ) -> Iterator[tuple[frozenset[str], Column]]:
        """What is favoured after a unary step, each with the column of the spans where that is so.

        A chain that could collect a strong factor over and over would have no best length.
        """
        symbol, _, _, in_cycle = self._slot_list[plan.slot]
        label, column = self._engine.symbols.bracket_labels[symbol], Column(terms)
        is_counted = label in self._cycles.get(label, ()) and plan.slot != self._root
        if not is_counted or not (in_cycle or label in favoured):
            yield favoured if in_cycle else _NO_LABELS, column
            return
        limit = _FAVOURING - log
        least, most = (sum(bound(own, 0) for _, own in terms) for bound in (min, max))
        if least <= limit:
            # A weak gain could make a cycle gain too, so only the forest gets it.
            cap = 0.0 if in_cycle and most > 0 and plan.step != PASS else math.inf
            weak = column._replace(high=limit if most > limit else math.inf, cap=cap)
            yield favoured if in_cycle else _NO_LABELS, weak
        if most > limit and label not in favoured:
            yield favoured | {label}, column._replace(low=limit) if least <= limit else column

    @staticmethod
    def _check(steps: int) -> None:
        if steps > MAX_REFINED_STEPS:
            raise LimitError(
                f"the bans and strong patterns that apply here need over {MAX_REFINED_STEPS:,} "
                "steps in the chart; drop some of those with several `...` or with brackets"
            )

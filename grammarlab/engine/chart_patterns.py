"""The patterns that act in the chart, before the beam, and the chart that they give a sentence.

Most are anchored, and need one refinement for all sentences. Each of the others splits the symbols
of just those sentences in which its tests hold somewhere.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from grammarlab.engine.anchoring import SpanTests, anchored, without_tests
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import Numbering
from grammarlab.engine.gating import PASS, Columns, Gates
from grammarlab.engine.guarding import Partition, Spans, partition
from grammarlab.engine.reading import Gated, Holding, Weighted
from grammarlab.engine.refinement import NOTHING, Refinement
from grammarlab.engine.span_tests import SpanTable
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import PARENT, Source
from grammarlab.grammar.automaton import Item, Shape
from grammarlab.grammar.matching import Matcher, Surroundings
from grammarlab.grammar.rules import PHRASE, Child, Gap, Node, Rule, Test, one_of, open_node
from grammarlab.grammar.sets import labellings
from grammarlab.grammar.table import STRONG
from grammarlab.kernels.cky import NO_GUARDS, Guards, Leaves
from grammarlab.tree import Tree

_Probe = tuple[Child, tuple[Test, ...]]
# Gated patterns may split each part of a phrase into this many, whatever the sentence.
_MOST_STATES = 32


class SentenceGrammar(NamedTuple):
    """All that CKY needs for one sentence. `leaf_scores` are the log-factors of the words' edges.

    `root` is the symbol over a whole parse, and `is_chunk` marks those that a partial one may hold.
    """

    chart: ChartGrammar
    weights: np.ndarray
    leaves: Leaves
    leaf_scores: np.ndarray
    root: int
    is_chunk: np.ndarray
    guards: Guards = NO_GUARDS
    gates: Gates | None = None


class ChartPatterns:
    """One voice's bans, strong patterns and the factors that the engine sets apart.

    With them go the weak patterns that no forest can be searched for: those not `is_hashed`.
    `taken` marks them all in the rule table.
    """

    def __init__(self, grammar: Grammar, voice: int, engine: Engine, is_hashed: np.ndarray) -> None:
        table, factors = grammar.rules, grammar.rules.factors[voice]
        is_strong = (factors > STRONG) | (factors < 1 / STRONG)
        wanted = engine.is_set_apart | (table.is_pattern & (is_strong | ~is_hashed))
        wanted &= (factors != 1) & ~np.isnan(table.counts[voice])
        rows = [row for row in np.flatnonzero(wanted).tolist() if Shape.of(table[row])]
        self.taken = np.zeros(len(table), bool)
        self.taken[rows] = True
        with np.errstate(divide="ignore"):
            logs = np.log(factors[rows]).tolist() + [-math.inf] * len(grammar.bans)
        self._engine, self.lines = engine, [*map(table.__getitem__, rows), *grammar.bans]
        on_tags = is_hashed[rows].tolist() + [False] * len(grammar.bans)
        # By its place among these, the line that each labelling is of.
        self._owners = [n for n, line in enumerate(self.lines) for _ in labellings(line)]
        self._labelled = [own for line in self.lines for own in labellings(line)]
        pairs = zip(self._labelled, self._owners, strict=True)
        weighted = (_weighted(line, logs[n], on_tags[n]) for line, n in pairs)
        parents = set(engine.phrasal_steps[:, 0].tolist())
        phrases = {engine.symbols.bracket_labels[symbol] for symbol in parents}
        self._weighted = [
            None if p and p.on_phrases and p.shape.label not in phrases else p for p in weighted
        ]
        self._static, self._splitting, groups = _share_out(
            filter(None, self._weighted), engine.backbone.direction == "right", phrases
        )
        self._table, self._has_gates = SpanTable(groups), bool(groups)
        self._always = not all(pattern.gated for pattern in self._static)
        # Whether the chart knows each factor whole: in a unary cycle, it may miss a weak gain.
        raised = {own.shape.label for own in self._static if own.gated and own.log > 0}
        self.is_exact = not any(own in engine.unary_ancestors.get(own, ()) for own in raised)
        self._refined = lru_cache(maxsize=64)(self._refine)

    def __bool__(self) -> bool:
        return any(self._weighted)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._labelled)

    def matches(self, tree: Tree, tags: Sequence[str]) -> list[tuple[Rule, int, float]]:
        """Each line that acts on a node of a tree, with its ways and its log-factor."""
        return [
            (self.lines[self._owners[number]], ways, pattern.log)
            for number, node, _, _, ways in self._matcher.matches(tree, tags)
            if (pattern := self._weighted[number]) and not (pattern.on_phrases and node.is_tag)
        ]

    def apply(
        self,
        plain: SentenceGrammar,
        words: Sequence[str],
        tags: Sequence[str],
        with_gates: bool = True,
    ) -> SentenceGrammar:
        """Without gates it is slower, but its rules and guards alone say which trees there are."""
        splitting = self._splitting if with_gates else [*filter(None, self._weighted)]
        seen = Surroundings(words, tags).seen if self._has_gates or splitting else []
        spans, gated = Spans(seen, len(words)), self._table.passing(seen, len(words))
        passing = cache(spans.passing)
        live = tuple(
            own
            for pattern in splitting
            for own in _unlinked(pattern, spans)
            if all(passing(tests) is not None for _, tests in _probes(own.shape))
        )
        if not (live or self._always or len(gated.groups)):
            return plain
        tested: dict[Child, dict] = defaultdict(dict)
        for pattern in live:
            for name, tests in _probes(pattern.shape):
                tested[name][tests] = passing(tests)
        parts = {name: partition(own.items()) for name, own in tested.items()}
        refined, weights, guard, columns = self._refined(
            live, tuple((name, own.holdings) for name, own in parts.items()), with_gates
        )
        allowed = [own.part == k for own in parts.values() for k in range(len(own.holdings))]
        start = refined.names[self._engine.encoding.start]
        best, row, logs, losses = columns.of_spans(*gated)
        return SentenceGrammar(
            refined.chart,
            weights + best[refined.column[refined.chart.rules.parent]],
            *_leaves(plain, refined, parts, words, logs[row, 1]),
            refined.root(_holding(parts.get(start), len(words), 0)),
            refined.is_chunk,
            Guards(guard, np.array(allowed)) if allowed else NO_GUARDS,
            Gates(row[refined.column], refined.hinted, refined.is_stem, logs, losses),
        )

    def _refine(
        self,
        live: tuple[Weighted, ...],
        holdings: tuple[tuple[Child, tuple[Holding, ...]], ...],
        with_gates: bool,
    ) -> tuple[Refinement, np.ndarray, np.ndarray, Columns]:
        """With the weights of its rules, the number of each symbol's guard, and its columns."""
        engine = self._engine
        refined = Refinement(engine, (*self._static * with_gates, *live), dict(holdings))
        guards = [(name, holding) for name, own in holdings for holding in own]
        number = dict(zip(guards, range(len(guards)), strict=True))
        pairs = zip(refined.symbol.tolist(), refined.variants, strict=False)
        guard = [number.get((refined.names[symbol], own.holding), -1) for symbol, own in pairs]
        guard += [-1] * (len(refined.symbol) - len(guard))
        step_weights = engine.step_weights(engine.counts, engine.weights).copy()
        step_weights[PASS] = 1.0
        columns = Columns(refined.columns)
        return refined, refined.chart.weigh(step_weights), np.array(guard, np.int32), columns


def _weighted(line: Rule, log: float, on_tags: bool) -> Weighted | None:
    """None for a line that matches nothing, or that is the tagger's alone."""
    shape = Shape.of(line)
    if shape is None or line.reads(Source.USUAL_TAG):
        return None

    def parents(tests: tuple[Test, ...]) -> tuple[Test, ...]:
        return tuple(test for test in tests if test.place == PARENT)

    def others(tests: tuple[Test, ...]) -> tuple[Test, ...]:
        return tuple(test for test in tests if test.place != PARENT)

    above = parents(shape.tests)
    if not all(test.accepts(shape.label) for item in shape.items for test in parents(item.tests)):
        return None
    items = tuple(Item(child, others(tests)) for child, tests in shape.items)
    on_phrases = on_tags and not above and not line.children and log > -math.inf
    on_phrases |= line.reads(Source.SETTLED_TAG)
    shape = Shape(shape.label, items, others(shape.tests), shape.links)
    return Weighted(shape, log, above, on_phrases)


def _share_out(
    patterns: Iterable[Weighted], backward: bool, phrases: Container[str]
) -> tuple[list[Weighted], list[Weighted], list[SpanTests]]:
    """Those for all sentences, those for some, and the groups of tests that gates ask for."""
    static, splitting, groups = [], [], Numbering()
    # By label: what its parts must remember for gated patterns, each with its number of states.
    memories: dict[str, dict[tuple, int]] = defaultdict(dict)
    for pattern in patterns:
        bare = without_tests(pattern.shape)
        memory = memories[bare.label] | _memory(pattern, bare.items[:: -1 if backward else 1])
        found = anchored(pattern.shape, backward, phrases)
        if bare == pattern.shape:
            static.append(pattern)
        elif found and math.prod(memory.values()) <= _MOST_STATES:
            gated = Gated(found.span, groups[found.tests], groups[found.if_first])
            static.append(pattern._replace(shape=bare, gated=gated))
            memories[bare.label] = memory
        else:
            splitting.append(pattern)
    return static, splitting, list(groups)


def _memory(pattern: Weighted, items: tuple[Item, ...]) -> dict[tuple, int]:
    """A `...` between two children remembers whether, or how often, those before it matched."""
    gaps = [place for place, item in enumerate(items) if item.child is Gap.ANY]
    inner = (place for place in gaps if 0 < place < len(items) - 1)
    return {items[:place]: 2 if place == gaps[0] else 1 + pattern.most_ways for place in inner}


def _unlinked(pattern: Weighted, spans: Spans) -> Iterator[Weighted]:
    """A pattern for each value that the first side of each link may have in this sentence."""
    label, items, tests, links = pattern.shape
    if not links:
        yield pattern
        return
    for values in product(*(sorted(spans.values(link)) for link in links)):
        own = [*(item.tests for item in items), tests]
        for link, value in zip(links, values, strict=True):
            asked = value, one_of([value], link.is_negated)
            for side, wanted in zip(link.sides, asked, strict=True):
                own[side.child] += (Test(side.place, side.attribute, wanted),)
        tested = tuple(map(Item, (item.child for item in items), own))
        yield pattern._replace(shape=Shape(label, tested, own[PHRASE]))


def _probes(shape: Shape) -> list[_Probe]:
    """Each label or word that a shape tests, with those tests."""
    return [
        (open_node(child.label) if isinstance(child, Node) else child, tests)
        for child, tests in (Item(Node(shape.label), shape.tests), *shape.items)
        if tests
    ]


def _holding(own: Partition | None, width: int, start: int) -> Holding:
    return own.holdings[own.part[width, start]] if own else NOTHING


def _leaves(
    plain: SentenceGrammar,
    refined: Refinement,
    parts: dict[Child, Partition],
    words: Sequence[str],
    gated: np.ndarray,
) -> tuple[Leaves, np.ndarray]:
    """`gated` has each column's log-factor for each word."""
    first, symbols, steps, weights = plain.leaves
    position = np.repeat(np.arange(len(words)), np.diff(first))
    pairs = zip(position.tolist(), plain.chart.rules.symbol[symbols].tolist(), strict=True)
    rows = []
    for entry, (i, symbol) in enumerate(pairs):
        holding = _holding(parts.get(refined.names[symbol]), 1, i)
        word = words[i] if words[i] in refined.words_under(symbol) else ""
        rows += [(entry, *found) for found in refined.leaf(symbol, holding, word)]
    table = np.array(rows).reshape(-1, 4).T
    entries, variants, column = table[:3].astype(np.int32)
    logs = table[3] + gated[column, position[entries]]
    entries, variants, logs = (own[logs > -np.inf] for own in (entries, variants, logs))
    first = np.searchsorted(position[entries], np.arange(len(words) + 1)).astype(np.int32)
    weights = (weights[entries] + logs).astype(np.float32)
    leaves = Leaves(first, variants, steps[entries], weights)
    return leaves, plain.leaf_scores[entries] + logs

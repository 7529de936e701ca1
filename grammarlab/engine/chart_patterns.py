"""The patterns that act in the chart, before the beam, and the chart that they give a sentence.

Only those whose tests hold somewhere in a sentence split its symbols. Most sentences share their
refinement with an earlier one, or need none.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.compiled import Engine
from grammarlab.engine.guarding import Partition, Spans, partition
from grammarlab.engine.reading import Holding, Weighted
from grammarlab.engine.refinement import NOTHING, Refinement
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import PARENT, Source
from grammarlab.grammar.automaton import Item, Shape
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import PHRASE, Child, Node, Rule, Test, one_of, open_node
from grammarlab.grammar.sets import labellings
from grammarlab.grammar.table import STRONG
from grammarlab.kernels.cky import NO_GUARDS, Guards, Leaves
from grammarlab.tree import Tree

_Probe = tuple[Child, tuple[Test, ...]]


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
        self, plain: SentenceGrammar, words: Sequence[str], tags: Sequence[str]
    ) -> SentenceGrammar:
        spans = Spans(words, tags)
        passing = cache(spans.passing)
        live = tuple(
            own
            for pattern in filter(None, self._weighted)
            for own in _unlinked(pattern, spans)
            if all(passing(tests) is not None for _, tests in _probes(own.shape))
        )
        if not live:
            return plain
        tested: dict[Child, dict] = defaultdict(dict)
        for pattern in live:
            for name, tests in _probes(pattern.shape):
                tested[name][tests] = passing(tests)
        parts = {name: partition(own.items()) for name, own in tested.items()}
        refined, weights, guard = self._refined(
            live, tuple((name, own.holdings) for name, own in parts.items())
        )
        allowed = [own.part == k for own in parts.values() for k in range(len(own.holdings))]
        start = refined.names[self._engine.encoding.start]
        return SentenceGrammar(
            refined.chart,
            weights,
            *_leaves(plain, refined, parts, words),
            refined.root(_holding(parts.get(start), len(words), 0)),
            refined.is_chunk,
            Guards(guard, np.array(allowed)) if allowed else NO_GUARDS,
        )

    def _refine(
        self, live: tuple[Weighted, ...], holdings: tuple[tuple[Child, tuple[Holding, ...]], ...]
    ) -> tuple[Refinement, np.ndarray, np.ndarray]:
        """With the weights of its rules, and the number of each variant's guard."""
        engine = self._engine
        refined = Refinement(engine, live, dict(holdings))
        guards = [(name, holding) for name, own in holdings for holding in own]
        number = dict(zip(guards, range(len(guards)), strict=True))
        pairs = zip(refined.symbol.tolist(), refined.variants, strict=True)
        guard = [number.get((refined.names[symbol], own.holding), -1) for symbol, own in pairs]
        weights = refined.chart.weigh(engine.step_weights(engine.counts, engine.weights))
        return refined, weights, np.array(guard, np.int32)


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
    plain: SentenceGrammar, refined: Refinement, parts: dict[Child, Partition], words: Sequence[str]
) -> tuple[Leaves, np.ndarray]:
    first, symbols, steps, weights = plain.leaves
    position = np.repeat(np.arange(len(words)), np.diff(first))
    pairs = zip(position.tolist(), plain.chart.rules.symbol[symbols].tolist(), strict=True)
    rows = []
    for entry, (i, symbol) in enumerate(pairs):
        holding = _holding(parts.get(refined.names[symbol]), 1, i)
        word = words[i] if words[i] in refined.words_under(symbol) else ""
        rows += [(entry, *found) for found in refined.leaf(symbol, holding, word)]
    columns = np.array(rows).reshape(-1, 3).T
    (entries, variants), logs = columns[:2].astype(np.int32), columns[2]
    first = np.searchsorted(position[entries], np.arange(len(words) + 1)).astype(np.int32)
    weights = (weights[entries] + logs).astype(np.float32)
    leaves = Leaves(first, np.ascontiguousarray(variants), steps[entries], weights)
    return leaves, plain.leaf_scores[entries] + logs

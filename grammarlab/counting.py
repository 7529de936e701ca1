"""The exact number of distinct trees that a grammar gives a sentence."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import networkx as nx
import numpy as np

from grammarlab.base.limits import MAX_CHART_BYTES
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.determinization import COMPLETE, Determinizer, Variant
from grammarlab.engine.voice import TaggedSentence, VoiceParser
from grammarlab.errors import LimitError
from grammarlab.kernels.cky import Guards
from grammarlab.kernels.counting import MODULUS_BITS, Steps, count_trees
from grammarlab.parser import Input, Parser
from grammarlab.parser.analyser import stood_in_for


class TreeCounter:
    """No beam and no backing off apply. Threads may share one."""

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        is_deep = np.zeros(len(parser.grammar.rules), bool)
        is_deep[~parser.grammar.rules.is_pattern] = parser.encoding.is_deep
        self._voices = [_VoiceCounter(v, is_deep[v.engine.entry_rule]) for v in parser.voices]

    def __reduce__(self) -> tuple:
        return TreeCounter, (self.parser,)

    def count(self, sentence: Input) -> int | float:
        """`math.inf` if a unary cycle lies in a parse. A consensus gets its largest count."""
        sentence = self.parser.sentence(sentence)
        if not sentence.words:
            return 0
        tagged = self.parser.read(sentence)
        if stood_in_for(sentence, tagged):
            return 0
        most: int | float = 0
        for voice in self._voices:
            if most != math.inf:
                most = max(most, voice.count(tagged))
        return most


class _VoiceCounter:
    def __init__(self, voice: VoiceParser, is_deep: np.ndarray) -> None:
        self._voice, self._is_deep = voice, is_deep
        self._determinizer = lru_cache(maxsize=16)(self._determinize)
        self._steps_for = lru_cache(maxsize=16)(_steps)

    def _determinize(self, chart: ChartGrammar) -> Determinizer:
        return Determinizer(self._voice.engine, chart.rules, self._is_deep)

    def count(self, tagged: TaggedSentence) -> int | float:
        grammar = self._voice.grammar_for(tagged, with_gates=False)
        words, leaves, determinizer = (
            len(tagged.names),
            grammar.leaves,
            self._determinizer(grammar.chart),
        )
        positions = np.repeat(np.arange(words), np.diff(leaves.first))
        over_word = defaultdict(list)
        for i, symbol, step in np.column_stack((positions, leaves.symbol, leaves.step)).tolist():
            over_word[i, symbol].append(step)
        tags = [(i, (symbol, determinizer.leaf(own))) for (i, symbol), own in over_word.items()]
        special = frozenset(variant for _, variant in tags if variant[1] != COMPLETE)
        numbers, steps = self._steps_for(determinizer, special)
        if 4 * words * (words + 1) * len(numbers) > MAX_CHART_BYTES:
            raise LimitError(
                f"counting the parses of {words} words needs a chart of over "
                f"{MAX_CHART_BYTES / 1e9:.1f} GB with this grammar; split the sentence"
            )
        rows = np.array([(i, numbers[variant]) for i, variant in tags], np.int64).reshape(-1, 2)
        roots = [n for (symbol, own), n in numbers.items() if symbol == grammar.root and 0 in own]
        guard, allowed = grammar.guards
        symbols = np.array([symbol for symbol, _ in numbers], int)
        guard = guard[symbols] if len(guard) else np.full(len(symbols), -1, np.int32)

        def trees(modulus: int) -> np.ndarray:
            return count_trees(steps, Guards(guard, allowed), rows, words, float(modulus))[roots]

        size = np.logaddexp.reduce(trees(0), initial=-np.inf)
        if math.isinf(size):
            return math.inf if size > 0 else 0
        return _from_remainders(size, lambda modulus: int(np.maximum(trees(modulus), 0).sum()))


def _steps(
    determinizer: Determinizer, special: frozenset[Variant]
) -> tuple[dict[Variant, int], Steps]:
    """For sentences with these leaves besides the usual ones."""
    numbers, rows = determinizer.split(special)
    parent, left, right = rows[rows[:, 2] >= 0].T
    order = np.argsort(left, kind="stable")
    of_left = np.searchsorted(left[order], np.arange(len(numbers) + 1))
    unary = _bottom_up(rows[rows[:, 2] < 0, :2])
    return numbers, Steps(of_left, right[order], parent[order], unary)


def _bottom_up(unary: np.ndarray) -> np.ndarray:
    """Rows of parent and child as `Steps.unary` wants them."""
    graph = nx.MultiDiGraph([(child, parent) for parent, child in unary.tolist()])
    groups = nx.condensation(graph)
    rows: list[tuple[int, int, bool]] = []
    for group in nx.topological_sort(groups):
        members = groups.nodes[group]["members"]
        steps = list(graph.out_edges(members))
        cyclic = any(parent in members for _, parent in steps)
        if cyclic:
            # Gather at one member whether any has a tree, and hand that round to all.
            hub = min(members)
            rows += [(hub, member, True) for member in members]
            rows += [(member, hub, True) for member in members]
        rows += [(parent, child, cyclic) for child, parent in steps if parent not in members]
    return np.array(rows, np.int64).reshape(-1, 3)


def _from_remainders(size: float, remainder: Callable[[int], int]) -> int:
    """A number whose logarithm is about `size`, by the Chinese remainder theorem."""
    number, product, modulus = 0, 1, 1 << MODULUS_BITS
    while math.log(product) < size + 1:
        modulus -= 1
        if math.gcd(modulus, product) == 1:
            number += product * (
                (remainder(modulus) - number) * pow(product, -1, modulus) % modulus
            )
            product *= modulus
    return number

"""The exact number of distinct trees that a grammar gives a sentence."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import networkx as nx
import numpy as np

from grammarlab.engine.determinization import COMPLETE, Determinizer, Variant
from grammarlab.engine.voice import TaggedSentence, VoiceParser
from grammarlab.errors import LimitError
from grammarlab.kernels.counting import MODULUS_BITS, Steps, count_trees
from grammarlab.limits import MAX_CHART_BYTES
from grammarlab.parser import Input, Parser, as_sentence, has_stand_ins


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
        sentence = as_sentence(sentence)
        if not sentence.words:
            return 0
        tagged = self.parser.read(sentence)
        if has_stand_ins(sentence, tagged):
            return 0
        most: int | float = 0
        for voice in self._voices:
            if most != math.inf:
                most = max(most, voice.count(tagged))
        return most


class _VoiceCounter:
    def __init__(self, voice: VoiceParser, is_deep: np.ndarray) -> None:
        self._voice, self._determinizer = voice, Determinizer(voice.engine, is_deep)
        self._steps_for = lru_cache(maxsize=16)(self._steps)

    def _steps(self, special: frozenset[Variant]) -> tuple[dict[Variant, int], Steps, list[int]]:
        """The steps for sentences with these leaves besides the usual ones, and the roots."""
        numbers, rows = self._determinizer.split(special)
        parent, left, right = rows[rows[:, 2] >= 0].T
        order = np.argsort(left, kind="stable")
        of_left = np.searchsorted(left[order], np.arange(len(numbers) + 1))
        steps = Steps(of_left, right[order], parent[order], _bottom_up(rows[rows[:, 2] < 0, :2]))
        start = self._voice.engine.chart.start
        return numbers, steps, [n for (s, own), n in numbers.items() if s == start and 0 in own]

    def count(self, tagged: TaggedSentence) -> int | float:
        words, (leaves, _) = len(tagged.names), self._voice.leaves(tagged)
        positions = np.repeat(np.arange(words), np.diff(leaves.first))
        over_word = defaultdict(list)
        for i, symbol, step in np.column_stack((positions, leaves.symbol, leaves.step)).tolist():
            over_word[i, symbol].append(step)
        tags = [
            (i, (symbol, self._determinizer.leaf(own))) for (i, symbol), own in over_word.items()
        ]
        numbers, steps, roots = self._steps_for(frozenset(v for _, v in tags if v[1] != COMPLETE))
        if 4 * words * (words + 1) * len(numbers) > MAX_CHART_BYTES:
            raise LimitError(
                f"counting the parses of {words} words needs a chart of over "
                f"{MAX_CHART_BYTES / 1e9:.1f} GB with this grammar; split the sentence"
            )
        rows = np.array([(i, numbers[variant]) for i, variant in tags], np.int64).reshape(-1, 2)
        size = np.logaddexp.reduce(count_trees(steps, rows, words, 0.0)[roots], initial=-np.inf)
        if math.isinf(size):
            return math.inf if size > 0 else 0
        return _from_remainders(
            size,
            lambda m: int(np.maximum(count_trees(steps, rows, words, float(m))[roots], 0).sum()),
        )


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

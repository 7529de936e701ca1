"""What a given tree weighs under each voice, and which rules and conditions make up that weight."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.binarization import Spelling
from grammarlab.engine.forbidding import Automaton
from grammarlab.engine.tracing import Tracer, banned_nodes, rooted
from grammarlab.engine.voice import Hearing, VoiceParser
from grammarlab.grammar.rules import whole_rule
from grammarlab.kernels.conditions import Templates
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.uses import holding_conditions
from grammarlab.tree import Tree

if TYPE_CHECKING:
    from grammarlab.parser import Parser


class Scales:
    """Weighs trees with a parser's voices. No beam applies: every derivation of a tree counts."""

    def __init__(self, parser: Parser) -> None:
        self.grammar, self.voices, self.book = parser.grammar, parser.voices, parser.book
        self.tracers = [Tracer(voice.engine) for voice in parser.voices]
        self._automaton = Automaton(self.grammar.forbidden)

    def weigh(self, trees: Sequence[Tree], hearing: Hearing) -> Iterator[list[Analysis | None]]:
        """For each tree over the heard words, each voice's analysis of it, or None."""
        leaves = [_Leaves(voice, hearing) for voice in self.voices]
        for given in trees:
            tree = rooted(given, self.grammar.start)
            if self.grammar.forbidden and any(banned_nodes(self._automaton, tree)):
                yield [None] * len(self.voices)
                continue
            spelling = Spelling([whole_rule(tree)], tree.label)
            analyses = []
            for voice, tracer, own in zip(self.voices, self.tracers, leaves, strict=True):
                forest, lacking, _ = tracer.trace(spelling)
                fitted = None if lacking[forest.left >= 0].any() else own.under(forest)
                analyses.append(fitted and voice.weigh(fitted, hearing.values, own.scores))
            yield analyses

    def uses(self, voice: int, analysis: Analysis, hearing: Hearing) -> dict[str, float]:
        """Each rule's and condition's expected count in one voice's analysis of one tree."""
        engine, rules = self.voices[voice].engine, self.grammar.rules
        uses: dict[str, float] = defaultdict(float)
        fragments = len(engine.weights)
        by_fragment = np.bincount(analysis.matches.fragment, analysis.expectations.item, fragments)
        entries = np.flatnonzero(by_fragment[engine.entry_fragment] > 0)
        fragment, rule = engine.entry_fragment[entries], engine.entry_rule[entries]
        # Several rules may feed one fragment, as when one of them names no ancestors.
        fed = self.grammar.counts[voice, rule] * self.grammar.factors[voice, rule]
        fed = fed * engine.entry_share[entries]
        shares = by_fragment[fragment] * fed / np.bincount(fragment, fed, fragments)[fragment]
        for position, share in zip(rule.tolist(), shares.tolist(), strict=True):
            if share > 0:
                uses[rules[position]] += share
        for text in self.book.decode(self._conditions(voice, analysis.forest, hearing)):
            uses[text] += 1.0
        return uses

    def mean_uses(self, analyses: Sequence[Analysis | None], hearing: Hearing) -> dict[str, float]:
        """`uses`, averaged over the voices that derive the tree."""
        found = [self.uses(v, one, hearing) for v, one in enumerate(analyses) if one]
        mean: dict[str, float] = defaultdict(float)
        for uses in found:
            for rule, use in uses.items():
                mean[rule] += use / len(found)
        return dict(mean)

    @cached_property
    def _on_tags(self) -> list[Templates]:
        """For each voice, the templates of the conditions that the tagger applies."""
        templates = []
        for voice in self.voices:
            engine = voice.engine
            subjects = np.full(len(engine.symbols), -1, np.int32)
            for tag in np.unique(engine.parent[engine.is_lexical]).tolist():
                subjects[tag] = self.book.subjects.get(engine.spelling.names[tag], -1)
            keys = voice.table[::2]
            templates.append(Templates(self.book.rows(subjects, keys[keys >= 0]), subjects))
        return templates

    def _conditions(self, number: int, forest: Forest, hearing: Hearing) -> np.ndarray:
        voice, phrasal = self.voices[number], forest.left >= 0
        kinds = [
            (voice.on_nodes, forest.symbol, forest.end, phrasal),
            (voice.on_edges, forest.step, forest.end[forest.left], phrasal),
        ]
        if not hearing.tagged:
            kinds.append((self._on_tags[number], forest.symbol, forest.end, ~phrasal))
        keys = []
        for (rows, subjects), subject, split, where in kinds:
            spans = np.column_stack((subjects[subject], forest.start, split, forest.end))[where]
            keys.append(holding_conditions(spans, rows, hearing.values, voice.table))
        return np.concatenate(keys)


class _Leaves:
    """The tags that a voice allows over each word of a sentence."""

    def __init__(self, voice: VoiceParser, hearing: Hearing) -> None:
        leaves, self.scores = voice.leaves(hearing)
        position = np.repeat(np.arange(len(hearing.names)), np.diff(leaves.first))
        symbol = voice.engine.chart.rules.symbol[leaves.symbol]
        self._step = leaves.step
        # A word may stand under one tag twice: by a guess, and within a fragment.
        self._entries: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        for entry, place in enumerate(zip(position.tolist(), symbol.tolist(), strict=True)):
            self._entries[place][int(leaves.step[entry])] = entry

    def under(self, tree: Forest) -> Forest | None:
        """A traced tree with the edges that the chart gives its words; None if one has none."""
        words = np.flatnonzero(tree.left < 0)
        places = zip(tree.start[words].tolist(), tree.symbol[words].tolist(), strict=True)
        entries = [list(self._entries.get(place, {}).values()) for place in places]
        if not all(entries):
            return None
        edges = np.ones(len(tree.symbol), np.int32)
        edges[words] = [len(own) for own in entries]
        first = np.append(0, np.cumsum(edges)).astype(np.int32)
        step, left, right = (np.repeat(c, edges) for c in (tree.step, tree.left, tree.right))
        right[left < 0] = np.concatenate(entries)
        step[left < 0] = self._step[right[left < 0]]
        return tree._replace(gold=first[:-1], first=first, step=step, left=left, right=right)

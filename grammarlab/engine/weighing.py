"""What a given tree weighs under each voice, and which rules and patterns make up that weight."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.base.frozen import abridged
from grammarlab.engine.analysis import Analysis
from grammarlab.engine.encoding import Encoding
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.tagging import Tagger
from grammarlab.engine.tracing import Tracer, rooted
from grammarlab.engine.voice import TaggedSentence, VoiceParser
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.kernels.forest import Forest
from grammarlab.tree import Sentence, Tree


class Scored(NamedTuple):
    """A tree, the log of its weight, and its share of the sentence's; None after backing off."""

    tree: Tree
    logprob: float | None = None
    share: float | None = None

    def __repr__(self) -> str:
        share = "" if self.share is None else f" {self.share:.3g}"
        return f"<Scored{share}: {abridged(str(self.tree))}>"


class TreeScorer:
    """Weighs trees with a parser's voices. No beam applies: every derivation of a tree counts."""

    def __init__(
        self,
        grammar: Grammar,
        voices: Sequence[VoiceParser],
        tagger: Tagger,
        features: FeatureIndex,
    ) -> None:
        self.grammar, self.voices, self.features = grammar, voices, features
        self._tagger = tagger
        self.tracers = [Tracer(voice.engine) for voice in voices]
        self._bans = Matcher(grammar.bans)

    def weigh(
        self, trees: Sequence[Tree], tagged: TaggedSentence
    ) -> Iterator[list[Analysis | None]]:
        """For each tree over the sentence, each voice's analysis of it, or None."""
        leaves = [_Leaves(voice, tagged) for voice in self.voices]
        for given in trees:
            tree = rooted(given, self.grammar.start)
            if self.times_banned(tree) or not tagged.constraints.hold_in(tree):
                yield [None] * len(self.voices)
                continue
            encoding = Encoding([self.grammar.derivation(tree)], tree.label)
            analyses = []
            for voice, tracer, own in zip(self.voices, self.tracers, leaves, strict=True):
                forest, lacking, _ = tracer.trace(encoding)
                fitted = None if lacking[forest.left >= 0].any() else own.under(forest)
                analyses.append(fitted and _weighed(voice, tree, fitted, own.scores, tagged))
            yield analyses

    def times_banned(self, tree: Tree, tags: Sequence[str] | None = None) -> int:
        """How often bans match, where tests see `tags` or else the tree's own."""
        return sum(1 for _ in self._bans.matches(tree, tags))

    def rule_counts(self, voice: int, analysis: Analysis) -> tuple[np.ndarray, np.ndarray]:
        """The positions of rules and their expected counts, for each entry of the engine."""
        engine, rules = self.voices[voice].engine, self.grammar.rules
        fragments = len(engine.weights)
        by_fragment = np.bincount(analysis.matches.fragment, analysis.expectations.item, fragments)
        entries = np.flatnonzero(by_fragment[engine.entry_fragment] > 0)
        fragment, rule = engine.entry_fragment[entries], engine.entry_rule[entries]
        # Several rules may feed one fragment, as when one of them names no ancestors.
        factors = np.where(engine.is_set_apart[rule], 1.0, rules.factors[voice, rule])
        fed = rules.counts[voice, rule] * factors * engine.entry_share[entries]
        return rule, by_fragment[fragment] * fed / np.bincount(fragment, fed, fragments)[fragment]

    def uses(self, voice: int, analysis: Analysis, tagged: TaggedSentence) -> dict[Rule, float]:
        """Each rule's and pattern's expected count in one voice's analysis of one tree."""
        rules, (rule, shares) = self.grammar.rules, self.rule_counts(voice, analysis)
        uses: dict[Rule, float] = defaultdict(float)
        for position, share in zip(rule.tolist(), shares.tolist(), strict=True):
            if share > 0:
                uses[rules[position]] += share
        weak = self.voices[voice].weak
        times = weak.count([(analysis.forest, tagged.values)])
        uses.update(self.voices[voice].weak_lines.uses(weak.keys[times > 0], times[times > 0]))
        tree = analysis.tree(analysis.forest.gold, Sentence(tuple(tagged.words)))
        if isinstance(tree, Tree):
            if not tagged.is_given:
                fixed = dict(tagged.constraints.tags)
                keys = self._tagger.holding(tree.sentence(), tagged.lattice.tags, fixed)
                held = self._tagger.lines.uses(*np.unique(keys, return_counts=True))
                for pattern, use in held.items():
                    uses[pattern] += use
            for line, ways, _ in self.voices[voice].in_chart.matches(tree, tagged.lattice.tags):
                if line.kind is Kind.PATTERN:
                    uses[line] += ways
        return uses

    def mean_uses(
        self, analyses: Sequence[Analysis | None], tagged: TaggedSentence
    ) -> dict[Rule, float]:
        """`uses`, averaged over the voices that derive the tree."""
        found = [self.uses(v, one, tagged) for v, one in enumerate(analyses) if one]
        mean: dict[Rule, float] = defaultdict(float)
        for uses in found:
            for rule, use in uses.items():
                mean[rule] += use / len(found)
        return dict(mean)


def _weighed(
    voice: VoiceParser, tree: Tree, forest: Forest, leaf_scores: np.ndarray, tagged: TaggedSentence
) -> Analysis | None:
    """The factors that the chart would spread over a tree go on its root."""
    scores, is_word = np.zeros(len(forest.step)), forest.left < 0
    scores[is_word] = leaf_scores[forest.right[is_word]]
    matches = voice.in_chart.matches(tree, tagged.lattice.tags)
    scores[forest.first[-2] :] += sum(ways * log for _, ways, log in matches)
    return voice.weigh(forest, scores, tagged)


class _Leaves:
    """The tags that a voice allows over each word of a sentence."""

    def __init__(self, voice: VoiceParser, tagged: TaggedSentence) -> None:
        leaves, self.scores = voice.leaves(tagged)
        position = np.repeat(np.arange(len(tagged.names)), np.diff(leaves.first))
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

"""The trees that compete for a sentence: what each weighs, and which are the likeliest."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from numbers import Integral

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.kbest import best_first
from grammarlab.engine.voice import TaggedSentence, VoiceParser
from grammarlab.engine.weighing import Scored
from grammarlab.errors import GrammarlabError
from grammarlab.parser.analyser import Analyser, stood_in_for
from grammarlab.parser.parse import Parse
from grammarlab.tree import Sentence, Tree

# Up to this many rules, a sentence's total is taken with no beam.
SMALL_GRAMMAR = 10_000
# How large a forest of plain rules may grow before its beam is narrowed after all.
EDGES_PER_WORD = 10_000
_BEAMS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0, math.inf)
_SPARE = 10  # candidates that each voice offers beyond twice those that are wanted
_ROUNDS = 20
_STAND_IN_TRIES = 1000  # stand-ins for one given tag make the same tree many times over


class Rivals:
    """A sentence's `parse` among its other trees.

    A tree's weight sums all its derivations, without word probabilities if tags are given. In a
    consensus, the sentence's log-weight and a tree's share are the means over the voices.
    """

    def __init__(self, analyser: Analyser, sentence: Sentence, parse: Parse) -> None:
        self.analyser, self.sentence, self.parse = analyser, sentence, parse

    @cached_property
    def tagged(self) -> TaggedSentence:
        return self.analyser.read(self.sentence)

    @property
    def has_weights(self) -> bool:
        """Whether the grammar itself derives the sentence, with no backing off."""
        return self.parse.tree is not None and self.parse.complete and not self.parse.backed_off

    @cached_property
    def by_voice(self) -> list[Analysis | None]:
        analyser = self.analyser
        if self.parse.tree is None or not self.parse.complete:
            return []
        if self.has_weights and len(analyser.grammar.rules) <= SMALL_GRAMMAR:
            found = [_analyse(voice, self.tagged, math.inf) for voice in analyser.voices]
            if analyser.has_quorum(found):
                return found
        found = analyser.analyses_by_voice(self.tagged, analyser.beam)
        if any(found):
            return found
        return analyser.loose.analyses_by_voice(analyser.loose.read(self.sentence), analyser.beam)

    @cached_property
    def logprob(self) -> float | None:
        """The log of the summed weight of the sentence's trees."""
        if not self.has_weights:
            return None
        return float(np.mean([a.total for a in self.by_voice if a]))

    def score(self, trees: Sequence[Tree]) -> list[Scored]:
        """Distinct trees over this sentence's words. One that no voice derives has no numbers."""
        if self.logprob is None:
            return [Scored(tree) for tree in trees]
        logs, total = [], 0.0
        for analyses in self.analyser.scorer.weigh(trees, self.tagged):
            pairs = [(a, whole) for a, whole in zip(analyses, self.by_voice, strict=True) if whole]
            found = [
                (a.total - whole.total - math.log(len(pairs)), a, whole) for a, whole in pairs if a
            ]
            logs.append(float(np.logaddexp.reduce([log for log, _, _ in found], initial=-np.inf)))
            lost = [log for log, a, whole in found if not whole.holds(a)]
            # A tree that a voice's beam has left out adds to the total that it is a share of.
            total = np.logaddexp.reduce(lost, initial=total)
        total = max(total, np.logaddexp.reduce(logs, initial=-np.inf))
        return [
            Scored(tree, self.logprob + log, math.exp(log - total))
            if log > -math.inf
            else Scored(tree)
            for tree, log in zip(trees, logs, strict=True)
        ]

    def kbest(self, k: int) -> list[Scored]:
        """Up to k distinct full parses, the heaviest first. Exact if the parser `is_plain`."""
        if not isinstance(k, Integral) or k < 1:
            raise GrammarlabError(f"cannot give {k!r} parses; ask for 1 or more")
        if self.parse.tree is None or not self.parse.complete:
            return []
        if self.analyser.is_plain and self.has_weights:
            scored = [one for one in self.score(self._exactly(k)) if one.logprob is not None]
        else:
            scored = self._candidates(self.parse.tree, k)
        scored.sort(key=lambda one: math.inf if one.logprob is None else -round(one.logprob, 9))
        return self.score([one.tree for one in scored[:k]])

    def _candidates(self, parse: Tree, k: int) -> list[Scored]:
        """The parse and each voice's likeliest trees, less those that no fragments make up."""
        sources = [self._distinct(analysis) for analysis in self.by_voice if analysis]
        trees, found = [parse], {}
        for _ in range(_ROUNDS):
            trees += [tree for source in sources for _, tree in islice(source, 2 * k + _SPARE)]
            for one in self.score(list({str(tree): tree for tree in trees}.values())):
                if one.logprob is not None or not self.has_weights:
                    found[str(one.tree)] = one
            if len(found) >= k:
                break
            trees = []
        return list(found.values())

    def _exactly(self, k: int) -> list[Tree]:
        """A forest holds every tree within its beam of the best, so widen it to the k-th tree."""
        found: list[tuple[float, Tree]] = []
        for beam in _BEAMS:
            if analysis := _analyse(self.analyser.voices[0], self.tagged, beam):
                found = list(islice(self._distinct(analysis), k))
                if len(found) == k and found[0][0] - found[-1][0] <= beam:
                    break
        return [tree for _, tree in found]

    def _distinct(self, analysis: Analysis) -> Iterator[tuple[float, Tree]]:
        trees = best_first(analysis, self.sentence)
        if stood_in_for(self.sentence, self.tagged):
            trees = islice(trees, _STAND_IN_TRIES)
        seen = set()
        for score, tree in trees:
            whole = self.analyser.under_start(tree)
            if (text := str(whole)) not in seen:
                seen.add(text)
                yield score, whole


def _analyse(voice: VoiceParser, tagged: TaggedSentence, beam: float) -> Analysis | None:
    if voice.is_exact:
        return voice.analyse(tagged, beam, edges_per_word=EDGES_PER_WORD)
    return voice.analyse(tagged, beam)

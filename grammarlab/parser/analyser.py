"""A compiled grammar: from words to their tags, and on to each voice's analysis."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import repeat

import numpy as np

from grammarlab.base.limits import MAX_WORDS
from grammarlab.engine.analysis import Analysis
from grammarlab.engine.backoff import loosen
from grammarlab.engine.encoding import encode
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.tagging import Lattice
from grammarlab.engine.tracing import other_spellings
from grammarlab.engine.voice import TaggedSentence
from grammarlab.engine.weighing import TreeScorer
from grammarlab.errors import LimitError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import ANY_START, open_node
from grammarlab.parser.compiling import compile_grammar, usable_names
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import constraints_of
from grammarlab.tree.morphology import part_of_speech

_SPARSE = 20_000  # rules
# Weak patterns move a phrase further than fragments do from where the chart put it.
BEAM, PATTERNS_BEAM = 7.0, 9.5
EXACT_BEAM = 1e-3  # holds the best tree whatever float32 did to the chart


class Analyser:
    """Threads may share one."""

    def __init__(self, grammar: Grammar, beam: float | None = None) -> None:
        usual = grammar.settings.beam or (PATTERNS_BEAM if grammar.rules.is_learned.any() else BEAM)
        self.grammar, self.beam = grammar, usual if beam is None else beam
        self.encoding, self.features = encode(grammar), FeatureIndex()
        self.voices, self.tagger = compile_grammar(grammar, self.encoding, self.features)
        self._usable = usable_names(self.voices, self.encoding)

    @cached_property
    def loose(self) -> Analyser:
        """What `%backoff` falls back on."""
        return Analyser(loosen(self.grammar), self.beam)

    @cached_property
    def scorer(self) -> TreeScorer:
        return TreeScorer(self.grammar, self.voices, self.tagger, self.features)

    @property
    def is_plain(self) -> bool:
        """Whether the chart knows every weight: one voice, no fragments and no weak patterns."""
        return len(self.voices) == 1 and self.voices[0].is_exact

    def read(self, sentence: Sentence, barred: Iterable[tuple[int, str]] = ()) -> TaggedSentence:
        """`barred` are positions, each with a tag that its word is not to be offered."""
        if len(sentence.words) > MAX_WORDS:
            raise LimitError(
                f"{len(sentence.words):,} words are over the limit of {MAX_WORDS:,}; "
                "split the sentence"
            )
        constraints, backoff = constraints_of(sentence), self.grammar.settings.backoff
        is_bracketed = _has_brackets(" ".join(sentence.words))
        words = map(self._as_known, sentence.words) if is_bracketed else sentence.words
        sentence = Sentence(words, sentence.tags)
        names = np.fromiter(map(self.encoding.number.get, sentence.words, repeat(0)), np.int64)
        values = self.features.describe(sentence.words)
        lattice = self.tagger.lattice(sentence, values, self._usable, backoff, constraints.tags)
        self.features.retag(values, lattice.tags)
        for place, tag in barred:
            position, name, score, tags = lattice
            kept = (position != place) | (name != self.encoding.number.get(open_node(tag)))
            lattice = Lattice(position[kept], name[kept], score[kept], tags)
        is_given = sentence.tags is not None
        return TaggedSentence(sentence.words, names, is_given, lattice, values, constraints)

    def _as_known(self, word: str) -> str:
        if not _has_brackets(word):
            return word
        spellings = (word, *other_spellings(word))
        return next((w for w in spellings if w in self.encoding.number), word)

    def analyses_by_voice(self, tagged: TaggedSentence, beam: float) -> list[Analysis | None]:
        """None where a voice finds no parse. If none finds one in this beam, a wider is tried."""
        found = [voice.analyse(tagged, beam) for voice in self.voices]
        if not any(found) and not all(voice.engine.is_exact for voice in self.voices):
            found = [voice.analyse(tagged, 3 * self.beam) for voice in self.voices]
        return found if self.has_quorum(found) else [None] * len(found)

    def has_quorum(self, found: list[Analysis | None]) -> bool:
        """Where some voices fail, the others' parses tend to be forced: backing off does better.

        One failure means less in a large grammar, or where the voices share their rules.
        """
        parsed = sum(map(bool, found))
        if not self.grammar.settings.backoff:
            return parsed > 0
        is_sparse = len(self.grammar.rules) < _SPARSE and not self.grammar.settings.recombine
        return parsed == len(found) if is_sparse else 2 * parsed > len(found)

    def analyses(self, tagged: TaggedSentence, beam: float) -> list[Analysis]:
        """Those of the voices that find a parse."""
        return [analysis for analysis in self.analyses_by_voice(tagged, beam) if analysis]

    def under_start(self, tree: Tree | str) -> Tree:
        """A one-word sentence may be given a tag where the start symbol stands."""
        is_root = isinstance(tree, Tree) and self.grammar.start in (tree.label, ANY_START)
        return tree if isinstance(tree, Tree) and is_root else Tree(self.grammar.start, (tree,))


def _has_brackets(text: str) -> bool:
    return "(" in text or ")" in text or "RB-" in text


def stood_in_for(sentence: Sentence, tagged: TaggedSentence) -> list[int]:
    """Where known tags were taken in the place of a given one that the grammar lacks.

    Other features of the same part of speech do not count.
    """
    given, taken = sentence.tags or (), tagged.lattice.tags
    return [i for i, tag in enumerate(given) if part_of_speech(tag) != part_of_speech(taken[i])]

"""Which sentences a grammar would learn most from: those that it is least sure of."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from grammarlab.base.frozen import abridged
from grammarlab.base.limits import MAX_WORDS
from grammarlab.grammar import Grammar
from grammarlab.parser import Input, Parse, Parser
from grammarlab.parser.inputs import several
from grammarlab.ranking import Ranking
from grammarlab.tree import Sentence
from grammarlab.tree.spans import Span
from grammarlab.workers import stream

# Any sentence costs an annotator about so many words more than it has. Without this, headings of
# two words would lead every list.
_OVERHEAD = 10


@dataclass(frozen=True, eq=False, repr=False)
class Doubtful:
    """The sentence of this `number`, from 0, with its parse.

    `errors` is the expected number of wrong and missing phrases. `confidences` are those of the
    parse's phrases, the least sure first.
    """

    number: int
    sentence: Sentence
    parse: Parse
    errors: float
    confidences: tuple[tuple[Span, float], ...]

    @property
    def needs_rules(self) -> bool:
        """Whether the grammar has no parse of its own for the sentence."""
        return self.parse.backed_off or not self.parse.complete

    @property
    def worth(self) -> float:
        return self.errors / (len(self.sentence.words) + _OVERHEAD)

    def __repr__(self) -> str:
        return f"<Doubtful: sentence {self.number}, {abridged(' '.join(self.sentence.words))}>"


def worth_annotating(
    grammar: Grammar, sentences: Iterable[Input], jobs: int | None = None
) -> list[Doubtful]:
    """Sentences that need new rules first, and then those with the most doubt for their length.

    Left out are a repeat, a sentence that is empty or too long to parse, and one that the grammar
    carries a tree for.
    """
    parser, seen = Parser(grammar), {tree.sentence().words for tree in grammar.trees}
    new = []
    for number, sentence in enumerate(map(parser.sentence, several(sentences))):
        if sentence.words not in seen and 0 < len(sentence.words) <= MAX_WORDS:
            new.append((number, sentence))
            seen.add(sentence.words)

    def judge(numbered: tuple[int, Sentence]) -> Doubtful:
        ranking = Ranking(parser, numbered[1])
        assert ranking.parse.tree is not None
        confidences = sorted(ranking.confidences(ranking.parse.tree), key=lambda pair: pair[1])
        right = sum(confidence for _, confidence in confidences)
        errors = max(len(confidences) + ranking.expected_phrases - 2 * right, 0.0)
        return Doubtful(*numbered, ranking.parse, errors, tuple(confidences))

    return sorted(stream(judge, new, jobs), key=lambda one: (not one.needs_rules, -one.worth))

"""A grammarlab grammar behind NLTK's parser interface."""

from __future__ import annotations

import math
from collections.abc import Iterator

import nltk
from nltk.parse import ParserI

from grammarlab.engine.weighing import Scored
from grammarlab.formats.interop import from_nltk_grammar, to_nltk_tree
from grammarlab.grammar import Grammar
from grammarlab.parser import Decoding, Input, Parser
from grammarlab.ranking import Ranking


class NltkParser(ParserI):
    """Yields the parser's own choice, or with `kbest` that many trees, the likeliest first.

    As in NLTK, a sentence without a full parse yields nothing, and `logprob()` is to base 2.
    """

    def __init__(
        self, grammar: Grammar | nltk.CFG, kbest: int | None = None, decode: Decoding = "brackets"
    ) -> None:
        self._grammar, self._kbest = grammar, kbest
        own = grammar if isinstance(grammar, Grammar) else from_nltk_grammar(grammar)
        self.parser = Parser(own, decode)

    def grammar(self) -> Grammar | nltk.CFG:
        """The grammar as it was given."""
        return self._grammar

    def parse(self, sent: Input) -> Iterator[nltk.Tree]:
        """`sent` is a list of words, or of (word, tag) pairs as `nltk.pos_tag` gives them."""
        ranking = Ranking(self.parser, sent)
        if self._kbest is not None:
            return map(_converted, ranking.kbest(self._kbest))
        parse = ranking.parse
        return map(_converted, ranking.score([parse.tree] if parse.tree and parse.complete else []))


def _converted(scored: Scored) -> nltk.Tree:
    tree = to_nltk_tree(scored.tree)
    if scored.logprob is None:
        return tree
    return nltk.ProbabilisticTree(tree.label(), list(tree), logprob=scored.logprob / math.log(2))

"""How often a grammar's rules are expected in a text."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np

from grammarlab.base.frozen import abridged, counted
from grammarlab.base.spool import Spool
from grammarlab.coverage import missing_rules
from grammarlab.errors import GrammarlabError, LimitError
from grammarlab.games.occurrences import occurrences
from grammarlab.games.text import Text
from grammarlab.grammar import Grammar
from grammarlab.grammar.table import log_of
from grammarlab.parser import Parser
from grammarlab.parser.failures import why_not
from grammarlab.running import Notice, Run
from grammarlab.tree import Sentence

_BEAM = 40.0, 8.0  # in nats, for a hand-written grammar and for a treebank's
_MOST_EDGES = 2_000_000  # a forest with more is narrowed
_TREES = 4000  # counted at a time


class Expected(NamedTuple):
    """The log-likelihood of the sentences that have a parse, and each rule's count in them."""

    likelihood: float
    counts: np.ndarray
    sentences: int
    words: int
    # One without a parse.
    failure: Sentence | None


def expected_counts(grammar: Grammar, sentences: Spool[Sentence], run: Run) -> Expected:
    """Summed in the sentences' order, so that any workers give the same bits."""
    parser = run.workers.keep(Parser, grammar, "brackets", _BEAM[grammar.model.is_induced])
    counts, likelihood, parsed, words, failure = np.zeros(len(grammar.rules)), 0.0, 0, 0, None
    for sentence, found in zip(
        sentences, run.workers.stream(_count, parser, sentences), strict=True
    ):
        if found is None:
            failure = failure or sentence
            continue
        np.add.at(counts, found[1], found[2])
        likelihood, parsed, words = likelihood + found[0], parsed + 1, words + len(sentence.words)
    return Expected(likelihood, counts, parsed, words, failure)


def _count(parser: Parser, sentence: Sentence) -> tuple[float, np.ndarray, np.ndarray] | None:
    """The sentence's log-weight, and rules with their expected counts."""
    (voice,) = parser.voices
    engine = voice.engine
    try:
        tagged = parser.read(sentence)
        analysis = voice.analyse(tagged, parser.beam, most_edges=_MOST_EDGES)
    except LimitError:
        return None
    if analysis is None:
        return None
    total, forest = analysis.total, analysis.forest
    if tagged.is_given:  # The parser lets a given tag's word weigh 1.
        total += analysis.use[forest.left < 0] @ log_of(
            engine.weights[forest.step[forest.left < 0]]
        )
    rules, times = parser.scorer.rule_counts(0, analysis)
    # A recombined rule is met once for each of its binary steps.
    steps = np.bincount(engine.entry_rule)[rules]
    return total, rules, np.where(engine.is_recombined[rules], times / steps, times)


def count_parses(grammar: Grammar, heard: Text, notice: Notice) -> np.ndarray:
    """Another parser's trees leave nothing to expect: their rules are counted as they stand."""
    counts, trees, lacking, example = np.zeros(len(grammar.rules)), iter(heard.parses), 0, ""
    while batch := list(islice(trees, _TREES)):
        counts += occurrences(grammar, batch, [np.arange(len(batch))])[0, 0]
        for rules in filter(None, missing_rules(grammar, batch)):
            lacking, example = lacking + 1, example or abridged(rules[0])
    if heard.parses and not counts.any():
        raise GrammarlabError(
            "no rule of the grammar occurs in the parses; compare them with those that "
            "`grammarlab parse` gives, or give only their words with --text"
        )
    if lacking:
        notice(
            f"rules that the grammar lacks or bans, such as {example}, stand in {lacking:,} of "
            f"{counted(len(heard.parses), 'parse')}; only its own are counted"
        )
    return counts


def report_failures(grammar: Grammar, found: Expected, total: int, notice: Notice) -> None:
    if found.failure is None:
        return
    try:
        cause = why_not(Parser(grammar), found.failure)
    except LimitError as error:
        cause = str(error)
    example = f'"{abridged(" ".join(found.failure.words), 60)}" ({abridged(cause)})'
    if not found.sentences:
        raise GrammarlabError(
            f"no sentence of the text has a parse, so there is nothing to count, as in {example}; "
            "`grammarlab parse` names each cause: add the rules and words that are missing"
        )
    notice(
        f"left out {total - found.sentences:,} of {counted(total, 'sentence')} "
        f"for want of a parse, such as {example}"
    )

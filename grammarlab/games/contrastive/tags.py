"""Contrastive games over tags. All agents would hear the same lessons, so they are played once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grammarlab.engine.conditions import FeatureIndex
from grammarlab.engine.encoding import encode
from grammarlab.engine.lexicon import gather
from grammarlab.engine.tagging import LexicalRules, likeliest_tags
from grammarlab.games.contrastive.corpus import ON_TAGS, Corpus
from grammarlab.games.contrastive.weights import (
    Learner,
    Weights,
    tunable,
    with_known_factors,
    write_patterns,
)
from grammarlab.games.occurrences import remaining
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.kernels.lesson import Learning, play_tags

_LEARNING = Learning(rate=0.0, pattern_rate=0.3, margin=0.0, surprise=0.2)


class _Game(NamedTuple):
    """The tags that the hearer offers for a sentence; word i has those from `first[i]` on."""

    fold: int
    first: np.ndarray
    tag: np.ndarray
    odds: np.ndarray
    correct: np.ndarray
    values: np.ndarray


def learn_tags(corpus: Corpus, known: RuleTable, passes: int, adopts: bool, seed: int) -> RuleTable:
    """Tune the patterns on tags, the grammar's and those already `known`, and perhaps add some."""
    grammar, index = corpus.grammar.solo(0), corpus.index.copy()
    table = with_known_factors(grammar.rules, known)
    if not (adopts or table.is_pattern.any()):
        return RuleTable.of()
    lexical = LexicalRules.of(grammar, encode(grammar))
    patterns, tags = table.take(tunable(table)), set(lexical.tags)
    patterns = patterns.take(np.array([p.label in tags and not p.children for p in patterns], bool))
    if not (tags and (adopts or patterns)):
        return RuleTable.of()
    subjects, no_fragments = index.number_subjects(map(Rule, lexical.tags)), np.zeros(0, bool)
    weights = Weights.new(no_fragments, np.zeros(0), no_fragments).with_patterns(patterns, index)
    rows = index.rows(subjects, weights.keys, ON_TAGS if adopts else ())
    learning = _LEARNING if adopts else _LEARNING._replace(surprise=np.inf)

    games, rng = list(_games(corpus, grammar, lexical, index)), np.random.default_rng(seed)
    learner = Learner(weights, sum(len(game.first) for game in games))
    for _ in range(passes):
        for i in rng.permutation(len(games)).tolist():
            fold, first, tag, odds, correct, values = games[i]
            learner.make_room(len(first))
            learned = learner.learned
            play_tags(first, subjects[tag], odds, correct, rows, values, learned, fold, learning)
    return write_patterns(learner.weights(), index, corpus.typed_keys(index), passes)


def _games(
    corpus: Corpus, grammar: Grammar, lexical: LexicalRules, index: FeatureIndex
) -> Iterator[_Game]:
    """The hearer's lexicon lacks the fold's words, so it meets unknown ones."""
    sentences, number = corpus.sentences, {tag: i for i, tag in enumerate(lexical.tags)}
    gold = [[number.get(tag, -1) for tag in sentence.tags or ()] for sentence in sentences]
    listed = zip(lexical.tag.tolist(), lexical.words, strict=True)
    entry = {pair: i for i, pair in enumerate(listed)}

    def seen_in(trees: np.ndarray) -> np.ndarray:
        pairs = (pair for i in trees for pair in zip(gold[i], sentences[i].words, strict=True))
        return np.bincount([entry[p] for p in pairs if p in entry], minlength=len(entry))

    by_fold = [seen_in(fold) for fold in corpus.folds]
    seen = seen_in(corpus.held_out) + sum(by_fold)
    table = grammar.rules
    full, factors = table.counts[0, lexical.position], table.factors[0, lexical.position]
    for fold, trees in enumerate(corpus.folds):
        counts = remaining(full, seen, by_fold[fold])
        weights = counts / (np.bincount(lexical.tag, counts)[lexical.tag] + 1e-9) * factors
        lexicon = lexical.lexicon(counts, weights, grammar.settings.unknown, grammar.bans)
        for tree in trees.tolist():
            choices = gather([lexicon.choices(word) for word in sentences[tree].words])
            odds, values = choices.score + lexicon.priors[choices.tag], corpus.values[tree].copy()
            index.retag(values, likeliest_tags(lexicon, choices, odds))
            correct = choices.tag == np.array(gold[tree])[choices.position]
            yield _Game(fold, choices.first, choices.tag, odds, correct, values)

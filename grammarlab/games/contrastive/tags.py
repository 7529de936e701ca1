"""Contrastive games over tags. All agents would hear the same lessons, so they are played once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from grammarlab.base.spool import Spool
from grammarlab.engine.encoding import encode
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.layout import templates_for
from grammarlab.engine.lexicon import gather
from grammarlab.engine.subjects import kind_of
from grammarlab.engine.tagging import LexicalRules, lexicon_of, likeliest_tags, usual_tags
from grammarlab.games.contrastive.corpus import FOLDS, Corpus
from grammarlab.games.contrastive.weights import (
    Learner,
    Weights,
    tunable,
    with_known_factors,
    write_patterns,
)
from grammarlab.games.occurrences import remaining
from grammarlab.games.teaching import HEARSAY
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import Source
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.kernels.lesson import Learning, play_tags
from grammarlab.kernels.sites import NODE, pattern_keys, tag_sites
from grammarlab.kernels.table import index_table, tally
from grammarlab.tree import Sentence

# The kinds of pattern that games over tags may bring in.
_ON_TAGS = (
    *("first", "first.shape", "first.prefix", "first.suffix1", "first.suffix2", "first.suffix3"),
    *("before", "after", "before2", "after2", "before first", "first after"),
    *("before.usual_tag", "after.usual_tag"),
    *("before2.usual_tag before.usual_tag", "after.usual_tag after2.usual_tag"),
    *("before.usual_tag after.usual_tag", "before.shape first.shape", "first.shape after.shape"),
    *("before.usual_tag first.usual_tag", "first.usual_tag after.usual_tag"),
)
ON_TAGS = {kind_of(NODE): _ON_TAGS}
# The default's patterns on phrases are learned over the right tags, and sway a tagger that is not
# firm. So wrong tags gain these nats in its games.
_FIRMLY = Learning(rate=0.0, pattern_rate=0.7, margin=3.0, surprise=0.2, toll=1.0)
# For a grammar that has evolved before: its patterns' rate, and the toll of new ones.
_EVOLVED_RATE, _EVOLVED_TOLL = 0.1, 2.0


class _Game(NamedTuple):
    """The tags that the hearer offers for a sentence, each for the word at its `position`."""

    fold: int
    position: np.ndarray
    tag: np.ndarray
    odds: np.ndarray
    correct: np.ndarray
    values: np.ndarray


def learn_tags(corpus: Corpus, known: RuleTable, passes: int, seed: int) -> RuleTable:
    """Tune the patterns on tags, the grammar's and those already `known`, and perhaps add some."""
    grammar, index = corpus.grammar.solo(0), corpus.index.copy()
    table = with_known_factors(grammar.rules, known)
    table = grammar.rules if corpus.adopts else table
    prior = Weights.of(table.take(tunable(table) & corpus.on_tags(table)), index)
    if not (corpus.adopts or len(prior.keys)):
        return RuleTable.of()
    lexical = LexicalRules.of(grammar, encode(grammar))
    if not lexical.tags:
        return RuleTable.of()
    subjects, rng = index.number_subjects(map(Rule, lexical.tags)), np.random.default_rng(seed)
    templates = templates_for(index, prior.keys, ON_TAGS if corpus.adopts else None)
    told = _games(corpus, grammar, lexical, index)
    games = list(islice(told, sum(map(len, (*corpus.folds, corpus.held_out)))))
    lessons = Spool(told, lambda _: "")

    def one_pass() -> Iterator[_Game]:
        order = np.concatenate([rng.permutation(len(games)) for _ in range(corpus.retellings)])
        return lessons.shuffled_into(map(games.__getitem__, order.tolist()), len(order), rng)

    def hear(weights: Weights, adopts: bool) -> Weights:
        learning = _FIRMLY
        if not adopts:
            learning = learning._replace(surprise=np.inf, toll=0.0)
        if corpus.is_evolved:
            weights = weights.slowed(_EVOLVED_RATE / learning.pattern_rate, prior.keys)
            learning = learning._replace(toll=_EVOLVED_TOLL)
        weights = weights.with_toll(learning.toll * learning.pattern_rate, prior.keys)
        learner = Learner(weights, corpus.words * adopts)
        for game in chain.from_iterable(one_pass() for _ in range(passes)):
            fold, position, tag, odds, correct, values = game
            learner.make_room(values.shape[1] * adopts)
            offer = position, subjects[tag], odds + learning.margin * ~correct, correct
            play_tags(*offer, templates, values, learner.learned, fold, learning)
        return learner.weights()

    weights = hear(prior, corpus.adopts)
    if corpus.adopts:  # the best are learned anew, as their factors leaned on all the others
        room = corpus.room_for_tags(corpus.room, table.take(tunable(table)))
        best = weights.distinct(prior.keys).best(room, prior.keys).keys
        weights = hear(prior.with_keys(np.setdiff1d(best, prior.keys)), False)
    uses, numbers = np.zeros(len(weights.keys)), index_table(weights.keys, len(weights.keys))
    lexicon = lexicon_of(grammar)
    for (words, tags), given in zip(corpus.sentences[: len(games)], corpus.values, strict=False):
        index.fill(values := given.copy(), Source.USUAL_TAG, usual_tags(lexicon, words))
        own = np.array([index.subjects[Rule(tag)] for tag in tags or ()], subjects.dtype)
        sites = tag_sites(np.arange(len(own), dtype=games[0].position.dtype), own, templates)
        keys, _ = pattern_keys(sites, templates, values)
        tally(numbers, keys, np.ones(len(keys)), uses)
    return write_patterns(weights, index, grammar.rules, weights.evidence(), uses, digits=2)


def _games(
    corpus: Corpus, grammar: Grammar, lexical: LexicalRules, index: FeatureIndex
) -> Iterator[_Game]:
    """Those over the trees, and then over the lessons from text.

    The hearer's lexicon lacks the fold's words, so it meets unknown ones.
    """
    number = {tag: i for i, tag in enumerate(lexical.tags)}
    listed = zip(map(lexical.tags.__getitem__, lexical.tag.tolist()), lexical.words, strict=True)
    entry = {pair: i for i, pair in enumerate(listed)}

    def seen_in(sentences: Iterable[Sentence]) -> np.ndarray:
        pairs = (pair for words, tags in sentences for pair in zip(tags or (), words, strict=True))
        found = np.fromiter((entry[pair] for pair in pairs if pair in entry), int)
        return np.bincount(found, minlength=len(entry))

    def of_trees(trees: np.ndarray) -> Iterator[Sentence]:
        return map(corpus.sentences.__getitem__, trees.tolist())

    def of_lessons(batches: np.ndarray) -> Iterator[Sentence]:
        return (tree.sentence() for n in batches.tolist() for tree in corpus.lessons.batch(n))

    # Agents are judged with the right tags, so no tree needs to be held out here.
    folds: list[tuple[Callable[[], Iterator[Sentence]], float]]
    folds = [(partial(of_trees, trees), 1.0) for trees in (*corpus.folds, corpus.held_out)]
    cuts = np.array_split(np.arange(corpus.lessons.batches), FOLDS)
    folds += [(partial(of_lessons, batches), HEARSAY) for batches in cuts if len(batches)]
    by_fold = [weight * seen_in(sentences()) for sentences, weight in folds]
    seen = np.sum(by_fold, axis=0)
    table = grammar.rules
    full, factors = table.counts[0, lexical.position], table.factors[0, lexical.position]
    for fold, (sentences, _) in enumerate(folds):
        counts = remaining(full, seen, by_fold[fold])
        weights = counts / (np.bincount(lexical.tag, counts)[lexical.tag] + 1e-9) * factors
        lexicon = lexical.lexicon(counts, weights, grammar.settings.unknown, grammar.bans)
        for words, tags in sentences():
            choices = gather([lexicon.choices(word) for word in words])
            odds = choices.score + lexicon.priors[choices.tag]
            values = index.describe(words)
            index.fill(values, Source.TAG, tags or ())
            index.fill(values, Source.USUAL_TAG, likeliest_tags(lexicon, choices, odds))
            gold = np.array([number.get(tag, -1) for tag in tags or ()])
            correct = choices.tag == gold[choices.position]
            yield _Game(fold, choices.position, choices.tag, odds, correct, values)

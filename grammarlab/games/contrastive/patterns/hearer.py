"""An agent of the default model: founders adopt patterns, and children tune the best of them."""

from __future__ import annotations

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.features import ForestPatterns
from grammarlab.games.contrastive.corpus import TAG_SHARE, Corpus
from grammarlab.games.contrastive.forests import VALIDATION
from grammarlab.games.contrastive.patterns.forests import Forests, Source, learning, prepare
from grammarlab.games.contrastive.weights import (
    Learner,
    Weights,
    best_patterns,
    tunable,
    with_known_factors,
    write_patterns,
)
from grammarlab.games.generations import Outcome
from grammarlab.grammar.table import RuleTable
from grammarlab.scoring import Counts
from grammarlab.society import Agent, Genes

__all__ = ["Forests", "inherit", "learn", "prepare", "recall", "refit", "write_up"]

# An agent passes on this many times the patterns that the result has room for, times its `keep`.
_SPARE = 3.0
_REFITS = 3  # passes, after the scout's


def recall(forests: Forests, corpus: Corpus, genes: Genes, known: RuleTable) -> Weights:
    if not known:
        return forests.scouted
    table = with_known_factors(forests.grammar.rules, known)
    return Weights.of(table.take(tunable(table) & ~corpus.on_tags(table)), forests.index)


def inherit(
    forests: Forests, corpus: Corpus, genes: Genes, mother: Weights, father: Weights | None
) -> Weights:
    """The patterns that paid most, to be learned anew: their factors leaned on all the others."""
    return forests.reset(_best(forests, corpus, genes, mother).keys)


def _best(forests: Forests, corpus: Corpus, genes: Genes, weights: Weights) -> Weights:
    return weights.best(int(_SPARE * genes.keep * corpus.room), forests.prior.keys)


def _hear_all(
    forests: Forests,
    corpus: Corpus,
    genes: Genes,
    weights: Weights,
    adopts: bool,
    rng: np.random.Generator,
) -> tuple[Weights, list[tuple[int, int, int]]]:
    learner, manner = Learner(weights, corpus.words * adopts), learning(genes, adopts)
    lookup, outcomes = forests.lookup(weights.keys, adopts), []
    for fold, tree in corpus.shuffled(rng):
        if forest := forests.games.get(tree):
            learner.make_room(len(corpus.sentences[tree].words) * adopts)
            values = corpus.values[tree]
            outcomes.append(forests.play(forest, values, fold, tree, lookup, learner, manner)[0])
    return learner.weights(), outcomes


def learn(
    forests: Forests, corpus: Corpus, agent: Agent, weights: Weights, seed: list[int]
) -> Outcome:
    """One generation: the agent hears every speaker, and is then tried on validation."""
    adopts, rng = corpus.adopts and not agent.parents, np.random.default_rng(seed)
    weights, outcomes = _hear_all(forests, corpus, agent.genes, weights, adopts, rng)
    engine, steps = forests.engine, forests.step_logs[VALIDATION]
    patterns = ForestPatterns(forests.index, engine.symbols, weights.keys, weights.averages()[1])
    ones = (np.arange(len(engine.weights)) < len(steps)).astype(float)

    def analyse(tree: int) -> Analysis | None:
        if not (forest := forests.games.get(tree)):
            return None
        forest, scores = patterns.weigh(forest, steps[forest.step], corpus.values[tree])
        return Analysis.of(engine, forest, ones, scores)

    game_f1 = Counts(*np.sum([(0, 0, 0), *outcomes], axis=0).tolist()).f1
    return Outcome(weights, len(outcomes), game_f1, corpus.validate(analyse))


def write_up(
    forests: Forests, corpus: Corpus, genes: Genes, weights: Weights, tagging: RuleTable
) -> RuleTable:
    """The grammar's lines with the agent's patterns. `tagging` has those on tags."""
    return _written(forests, corpus, _best(forests, corpus, genes, weights), tagging)


def _written(forests: Forests, corpus: Corpus, weights: Weights, tagging: RuleTable) -> RuleTable:
    counter = ForestPatterns(
        forests.index, forests.engine.symbols, weights.keys, weights.pattern_logs
    )
    trees = ((forests.trees.get(tree), corpus.values[tree]) for tree in range(len(corpus.trees)))
    uses = counter.count((forest, values) for forest, values in trees if forest)
    table = forests.grammar.rules
    learned = write_patterns(weights, forests.index, table, weights.evidence(), uses)
    # What games cannot weigh stays as it was typed, even if a lesson brought in the same pattern.
    fixed = table.take(~tunable(table))
    return learned.updated(tagging).updated(
        RuleTable.of(fixed, fixed.counts, factors=fixed.factors)
    )


def refit(corpus: Corpus, source: Source, agent: Agent, room: int, seed: int) -> RuleTable:
    """An agent's knowledge with no more than `room` patterns, learned anew from all the trees."""
    known = agent.knowledge.take(tunable(agent.knowledge))
    room -= int(agent.knowledge.is_pattern.sum()) - len(known)
    on_tags, given = corpus.on_tags(known), corpus.grammar.rules
    typed = given.take(~given.is_learned | given.is_annotated)
    tagging = best_patterns(known.take(on_tags), int(TAG_SHARE * room), typed)
    keys = corpus.index.encode(best_patterns(known.take(~on_tags), room - len(tagging), typed).rows)
    forests, rng = Forests(corpus, source, agent.genes, keys), np.random.default_rng(seed)
    weights = forests.scouted
    for _ in range(_REFITS):
        weights, _ = _hear_all(forests, corpus, agent.genes, weights, False, rng)
    return _written(forests, corpus, weights.best(len(keys), forests.prior.keys), tagging)

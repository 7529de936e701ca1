"""An agent: it adopts patterns, or in a plain grammar moves the rules' factors."""

from __future__ import annotations

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.forest_patterns import ForestPatterns
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.forests import Forests
from grammarlab.games.contrastive.growing import VALIDATION
from grammarlab.games.contrastive.weights import (
    Weights,
    tunable,
    with_known_factors,
    write_patterns,
)
from grammarlab.games.contrastive.witness import Witness
from grammarlab.games.disagreement import bracket_numbers
from grammarlab.games.generations import Outcome
from grammarlab.games.trace import Watch
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.kernels.lesson import SQUARES
from grammarlab.scoring import Counts
from grammarlab.society import Agent, Genes

_KEPT = 15_000  # patterns that an agent proposes, beside those that came in


def recall(forests: Forests, corpus: Corpus, known: RuleTable) -> Weights:
    if not known:
        return forests.scouted
    return forests.recall(corpus, with_known_factors(forests.grammar.rules, known))


def inherit(
    forests: Forests, genes: Genes, mother: Weights, father: Weights, is_kin: bool
) -> Weights:
    """The best patterns of both parents, which mean the same under any backbone.

    In a plain grammar, parents of one voice hand down the mean of their rules' log-factors.
    """
    if len(mother.logs):
        logs = (mother.averages()[0] + (father if is_kin else mother).averages()[0]) / 2
        return mother.with_steps(logs, np.isinf(mother.sums[:, SQUARES]))
    typed, most = forests.prior.keys, int(genes.keep * _KEPT)
    return mother.best(most, typed).with_those_of(father.best(most, typed))


def learn(
    forests: Forests,
    corpus: Corpus,
    agent: Agent,
    weights: Weights,
    seed: list[int],
    watch: Watch | None = None,
) -> Outcome:
    """One generation: the agent hears every speaker, and is then tried on validation."""
    rng, witness = np.random.default_rng(seed), Witness(watch, forests)
    weights, outcomes = forests.hear(corpus, agent.genes, weights, rng, witness)
    engine, steps = forests.engine, forests.step_logs[VALIDATION]
    if len(weights.logs):
        steps = steps + weights.averages()[0]
    patterns = ForestPatterns(forests.index, engine.symbols, weights.keys, weights.averages()[1])
    ones = (np.arange(len(engine.weights)) < len(steps)).astype(float)

    def analyse(tree: int) -> Analysis | None:
        if not (forest := forests.games.get(tree)):
            return None
        forest, scores = patterns.weigh(forest, steps[forest.step], corpus.values[tree])
        return Analysis.of(engine, forest, ones, scores)

    game_f1 = Counts(*np.sum([(0, 0, 0), *outcomes], axis=0).tolist()).f1
    scores = corpus.validate(analyse)
    seen = bracket_numbers(scores), witness.minutes()
    return Outcome(weights, len(outcomes), game_f1, scores.f1, None, *seen)


def write_up(forests: Forests, corpus: Corpus, weights: Weights) -> RuleTable:
    """The grammar's lines with the agent's patterns and factors."""
    table, symbols = forests.grammar.rules, forests.engine.symbols
    weights = weights.best(_KEPT + len(forests.prior.keys), forests.prior.keys)
    counter = ForestPatterns(forests.index, symbols, weights.keys, weights.pattern_logs)
    trees = ((forests.trees.get(tree), own) for tree, own in enumerate(corpus.values))
    uses = counter.count((forest, values) for forest, values in trees if forest)
    learned = write_patterns(weights, forests.index, table, uses)
    if len(weights.logs):
        moved = forests.by_rule(weights.averages()[0] - forests.prior.logs) * ~table.pinned
        factors = significant(table.factors * np.exp(moved), 3)
        table = table.with_columns(factors=np.where(moved == 0, table.factors, factors))
    # What these games cannot weigh stays as it was, even if a lesson proposed the same pattern.
    fixed = table.take(~tunable(table) | corpus.on_tags(table))
    fixed = RuleTable.of(fixed, fixed.counts, factors=fixed.factors, uses=fixed.uses)
    return learned.updated(fixed)

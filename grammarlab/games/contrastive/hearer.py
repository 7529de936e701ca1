"""An agent: it adopts patterns, or in a plain grammar moves the rules' factors."""

from __future__ import annotations

from itertools import chain

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.forest_patterns import ForestPatterns, in_gold
from grammarlab.games.contrastive.contest import CONTEST, play_round
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.forests import (
    ADOPTING,
    CONTESTING,
    TUNING,
    Forests,
    learning,
    prepare,
)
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
from grammarlab.kernels.narrowing import narrow
from grammarlab.scoring import Counts
from grammarlab.society import Agent, Genes

__all__ = ["Forests", "inherit", "learn", "prepare", "recall", "write_up"]

_SPARE = 2.5  # an agent keeps this many times the patterns that the result has room for


def recall(forests: Forests, corpus: Corpus, known: RuleTable) -> Weights:
    if not known:
        return forests.scouted
    return forests.recall(corpus, with_known_factors(forests.grammar.rules, known))


def inherit(
    forests: Forests, corpus: Corpus, genes: Genes, mother: Weights, father: Weights, is_kin: bool
) -> Weights:
    """The patterns of both parents that win a contest. They mean the same under any backbone.

    In a plain grammar, parents of one voice hand down the mean of their rules' log-factors.
    """
    if len(mother.logs):
        logs = (mother.averages()[0] + (father if is_kin else mother).averages()[0]) / 2
        return mother.with_steps(logs, np.isinf(mother.sums[:, SQUARES]))
    typed, most = forests.prior.keys, int(_SPARE * genes.keep * corpus.room)
    entrants = np.union1d(*(own.distinct(typed).best(most, typed).keys for own in (mother, father)))
    weights = play_round(forests, corpus, genes, entrants, CONTEST, np.random.default_rng(0))
    return weights.fewer(most, typed)


def learn(
    forests: Forests,
    corpus: Corpus,
    agent: Agent,
    weights: Weights,
    seed: list[int],
    watch: Watch | None = None,
) -> Outcome:
    """One generation: the agent hears every speaker, and is then tried on validation."""
    kind = ADOPTING if corpus.adopts else TUNING
    if agent.parents:  # a child's new patterns are its mutations, and have to pay their way too
        kind = CONTESTING._replace(surprise=kind.surprise, toll=CONTEST.toll)
    told, witness = forests.told(corpus, np.random.default_rng(seed)), Witness(watch, forests)
    manner = learning(corpus, agent.genes, kind)
    weights, outcomes = forests.hear(corpus, told, weights, manner, witness)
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


def write_up(forests: Forests, corpus: Corpus, weights: Weights, tagging: RuleTable) -> RuleTable:
    """The grammar's lines with the agent's patterns. `tagging` has those on tags."""
    typed = forests.prior.keys
    weights = weights.distinct(typed).best(int(_SPARE * corpus.room), typed)
    return written(forests, weights, count_uses(forests, corpus, weights)[0], tagging)


def count_uses(forests: Forests, corpus: Corpus, weights: Weights) -> np.ndarray:
    """For each pattern, its matches in the speakers' trees, and a number that says in which."""
    symbols, numbers = forests.engine.symbols, range(len(corpus.trees))
    counter = ForestPatterns(forests.index, symbols, weights.keys, weights.pattern_logs)
    trees = ((forests.trees.get(tree), corpus.values[tree]) for tree in numbers)
    taught = ((narrow(one.forest, in_gold(one.forest))[0], one.values) for one in forests.lessons)
    return counter.count((forest, values) for forest, values in chain(trees, taught) if forest)


def written(
    forests: Forests, weights: Weights, uses: np.ndarray, tagging: RuleTable, digits: int = 3
) -> RuleTable:
    table = forests.grammar.rules
    learned = write_patterns(weights, forests.index, table, weights.evidence(), uses, digits)
    # What games cannot weigh stays as it was typed, even if a lesson brought in the same pattern.
    if len(weights.logs):
        moved = forests.by_rule(weights.averages()[0] - forests.prior.logs) * ~table.pinned
        factors = significant(table.factors * np.exp(moved), digits)
        table = table.with_columns(factors=np.where(moved == 0, table.factors, factors))
    fixed = table.take(~tunable(table))
    fixed = RuleTable.of(fixed, fixed.counts, factors=fixed.factors, uses=fixed.uses)
    return learned.updated(tagging).updated(fixed)

"""An agent in contrastive games: it takes up its knowledge, learns, and writes it down again."""

from __future__ import annotations

import numpy as np

from grammarlab.engine.analysis import Analysis, by_brackets
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.fragments.forests import VALIDATION, Forests, adopts_patterns
from grammarlab.games.contrastive.weights import (
    Learner,
    Weights,
    blend,
    tunable,
    with_known_factors,
    write_patterns,
)
from grammarlab.games.generations import Outcome
from grammarlab.grammar.table import RuleTable, log_of, significant
from grammarlab.kernels.conditions import score_edges
from grammarlab.kernels.fragments import match
from grammarlab.kernels.lesson import SQUARES, USAGE, Learning, play
from grammarlab.kernels.table import index_table
from grammarlab.scoring import Counts, score
from grammarlab.society import Agent, Genes
from grammarlab.tree import Tree

# The hearer plays with a handicap: wrong brackets gain this many nats, and right ones lose them.
MARGIN = 0.75
SURPRISE = 0.3  # the error in an expected count at which a lesson proposes patterns
PATTERN_RATE = 0.5  # as a share of the agent's rate
_ALWAYS_KEPT = 4000  # fragments, and as many patterns: a small grammar has nothing to spare


def recall(forests: Forests, genes: Genes, known: RuleTable) -> Weights:
    """The grammar's own factors and patterns, or those that an agent has."""
    table, engine = forests.grammar.rules, forests.engine
    kept = (
        forests.fragments_of(table.among(known)) if known else forests.size <= genes.fragment_size
    )
    table = with_known_factors(table, known)
    scaled = engine.by_fragment(table.counts[0] * table.factors[0])
    ratios = np.divide(scaled, engine.counts, out=np.ones(len(scaled)), where=engine.counts > 0)
    weights = Weights.new(kept | ~forests.droppable, log_of(ratios), forests.pinned)
    return weights.with_patterns(table.take(tunable(table)), forests.index)


def inherit(
    forests: Forests, corpus: Corpus, genes: Genes, mother: Weights, father: Weights | None
) -> Weights:
    """A child's weights: its parents' blended, with only the share that paid most."""
    weights, engine = blend(mother, father) if father else mother, forests.engine

    def best(worth: np.ndarray, among: np.ndarray) -> np.ndarray:
        ranked = np.flatnonzero(among)[np.argsort(-worth[among], kind="stable")]
        chosen = np.zeros(len(worth), bool)
        chosen[ranked[: max(round(genes.keep * len(ranked)), _ALWAYS_KEPT)]] = True
        return chosen

    candidates = forests.droppable & weights.kept & (forests.size <= genes.fragment_size)
    kept = best(weights.sums[:, USAGE], candidates) | ~forests.droppable
    # Fewer counts share each left side now; the factors make up for that.
    ones = np.ones(len(kept))
    before, after = (engine.normalize(ones, engine.counts * k) for k in (weights.kept, kept))
    logs = np.where(
        forests.pinned | (after == 0), weights.logs, weights.logs + log_of(before) - log_of(after)
    )

    typed = np.isin(weights.keys, corpus.typed_keys(forests.index))
    typed |= np.isinf(weights.pattern_sums[:, SQUARES])
    useful = typed | best(weights.pattern_sums[:, USAGE] * weights.averages()[1] ** 2, ~typed)
    return weights._replace(kept=kept, logs=logs).with_only(useful)


def _fragment_weights(
    forests: Forests, counts: np.ndarray, kept: np.ndarray, logs: np.ndarray
) -> np.ndarray:
    return forests.engine.normalize(counts * kept, counts * kept) * np.exp(logs)


def learn(
    forests: Forests, corpus: Corpus, agent: Agent, weights: Weights, seed: list[int]
) -> Outcome:
    """One generation: the agent hears every speaker, and is then tried on validation.

    Founders adopt new patterns. Children tune those that they were born with.
    """
    rng, engine, rate = np.random.default_rng(seed), forests.engine, agent.genes.rate
    adopts = adopts_patterns(corpus.grammar) and not agent.parents
    learning = Learning(rate, rate * PATTERN_RATE, MARGIN, SURPRISE if adopts else np.inf)
    learner = Learner(weights, corpus.words * adopts)
    stage = engine.fragments, engine.symbols.shown, *forests.templates(weights.keys)
    brackets = [(0, 0, 0)]
    for fold in rng.permutation(len(corpus.folds)).tolist():
        counts, forgotten = forests.counts_in(fold)
        by_fragment = _fragment_weights(forests, counts, weights.kept, learner.factors.logs)
        hearer = by_fragment, learner.factors, forgotten | forests.still
        for tree in rng.permutation(corpus.folds[fold]).tolist():
            if forest := forests.get(tree):
                learner.make_room(len(corpus.sentences[tree].words) * adopts)
                values = corpus.values[tree]
                brackets.append(
                    play(forest, *stage, values, *hearer, learner.learned, fold, learning)
                )
    weights, game_f1 = learner.weights(), Counts(*np.sum(brackets, axis=0).tolist()).f1
    return Outcome(weights, len(brackets) - 1, game_f1, _validate(forests, corpus, weights))


def _validate(forests: Forests, corpus: Corpus, weights: Weights) -> float:
    engine, (logs, pattern_logs) = forests.engine, weights.averages()
    by_fragment = _fragment_weights(forests, forests.counts_in(VALIDATION)[0], weights.kept, logs)
    templates, table = forests.templates(weights.keys), index_table(weights.keys, len(weights.keys))

    def parse(tree: int) -> Tree | None:
        if not (forest := forests.get(tree)):
            return None
        values, leaves = corpus.values[tree], np.zeros(len(forest.step))
        scores = score_edges(forest, *templates, values, table, pattern_logs, leaves)
        analysis = Analysis(
            engine.symbols, forest, match(engine.fragments, forest), by_fragment, scores
        )
        if analysis.expectations.total == -np.inf:
            return None
        found = by_brackets([analysis], corpus.sentences[tree])
        return found if isinstance(found, Tree) else None

    return score(corpus.validation_trees, [*map(parse, corpus.validation.tolist())]).f1


def write_up(forests: Forests, corpus: Corpus, weights: Weights, tagging: RuleTable) -> RuleTable:
    """Weights as rules: the full counts, times the factors. `tagging` has the tags' patterns."""
    table, engine = forests.grammar.rules, forests.engine

    def by_rule(by_fragment: np.ndarray) -> np.ndarray:
        values = by_fragment[engine.entry_fragment] * engine.entry_share
        return np.bincount(engine.entry_rule, values, len(table))

    logs = by_rule(weights.averages()[0])
    # A factor that no lesson moved stays as it was typed, with all its digits.
    unmoved = np.isclose(logs, log_of(table.factors[0]), rtol=0, atol=1e-9)
    unmoved |= by_rule(~forests.pinned) == 0
    kept = (by_rule(~weights.kept) == 0) & ~tunable(table)
    factors = table.factors[0].copy()
    factors[kept & ~unmoved] = significant(np.exp(logs[kept & ~unmoved]), 3)
    passes = weights.clock[0] / max(sum(map(len, corpus.folds)), 1)
    usage = by_rule(weights.sums[:, USAGE]) / passes
    rules = RuleTable.of(table, table.counts, factors=factors, usage=usage).take(kept)
    patterns = write_patterns(weights, forests.index, corpus.typed_keys(forests.index), passes)
    return rules.followed_by(patterns.updated(tagging))

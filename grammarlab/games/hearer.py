"""An agent in contrastive games: it takes up its knowledge, learns, and writes it down again."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grammarlab.engine.analysis import Analysis, by_brackets
from grammarlab.games.classroom import VALIDATION, Classroom
from grammarlab.games.mind import Attention, Mind, blend, write_conditions
from grammarlab.games.syllabus import Syllabus
from grammarlab.grammar import log_of, significant
from grammarlab.grammar.rules import is_condition
from grammarlab.kernels.conditions import score_edges
from grammarlab.kernels.fragments import match
from grammarlab.kernels.lesson import SQUARES, USAGE, Manner, play
from grammarlab.kernels.table import index_table
from grammarlab.scoring import Counts, score
from grammarlab.society import Agent, Genes, Knowledge
from grammarlab.tree import Tree

# The hearer plays with a handicap: wrong brackets gain this many nats, and right ones lose them.
MARGIN = 0.75
SURPRISE = 0.3  # the error in an expected count at which a lesson proposes conditions
CONDITION_STEP = 0.5  # as a share of the agent's step
_ALWAYS_KEPT = 4000  # fragments, and as many conditions: a small grammar has nothing to spare


class Outcome(NamedTuple):
    mind: Mind
    games: int
    game_f1: float
    validation_f1: float


def recall(room: Classroom, genes: Genes, knowledge: Knowledge | None) -> Mind:
    """A mind with the grammar's own factors and conditions, or with those that an agent has."""
    grammar, engine = room.grammar, room.engine
    factors = dict(zip(grammar.rules, grammar.factors[0].tolist(), strict=True))
    kept = room.size <= genes.fragment_size
    if knowledge:
        factors.update(zip(knowledge.rules, knowledge.factors.tolist(), strict=True))
        kept = room.fragments_of(set(knowledge.rules))
    scaled = engine.by_fragment(grammar.counts[0] * np.array([factors[r] for r in grammar.rules]))
    ratios = np.divide(scaled, engine.counts, out=np.ones(len(scaled)), where=engine.counts > 0)
    mind = Mind.new(kept | ~room.droppable, log_of(ratios), room.pinned)
    conditions = {rule: factor for rule, factor in factors.items() if is_condition(rule)}
    return mind.with_conditions(conditions, room.book, grammar.pinned)


def inherit(
    room: Classroom, syllabus: Syllabus, genes: Genes, mother: Mind, father: Mind | None
) -> Mind:
    """A child's mind: its parents' blended, with only the share that paid most.

    A father with another backbone is None: his factors would only make the voices more alike.
    """
    mind, engine = blend(mother, father) if father else mother, room.engine

    def best(worth: np.ndarray, among: np.ndarray) -> np.ndarray:
        ranked = np.flatnonzero(among)[np.argsort(-worth[among], kind="stable")]
        chosen = np.zeros(len(worth), bool)
        chosen[ranked[: max(round(genes.keep * len(ranked)), _ALWAYS_KEPT)]] = True
        return chosen

    candidates = room.droppable & mind.kept & (room.size <= genes.fragment_size)
    kept = best(mind.books[:, USAGE], candidates) | ~room.droppable
    # Fewer counts share each left side now; the factors make up for that.
    ones = np.ones(len(kept))
    before, after = (engine.normalize(ones, engine.counts * k) for k in (mind.kept, kept))
    logs = np.where(
        room.pinned | (after == 0), mind.logs, mind.logs + log_of(before) - log_of(after)
    )

    typed = np.isin(mind.keys, syllabus.typed_keys(room.book))
    typed |= np.isinf(mind.condition_books[:, SQUARES])
    useful = typed | best(mind.condition_books[:, USAGE] * mind.averages()[1] ** 2, ~typed)
    return mind._replace(kept=kept, logs=logs).with_only(useful)


def _weights(room: Classroom, counts: np.ndarray, kept: np.ndarray, logs: np.ndarray) -> np.ndarray:
    return room.engine.normalize(counts * kept, counts * kept) * np.exp(logs)


def learn(
    room: Classroom, syllabus: Syllabus, agent: Agent, mind: Mind, seed: list[int]
) -> Outcome:
    """One generation: the agent hears every speaker, and is then tried on validation.

    Founders adopt new conditions. Children tune those that they were born with.
    """
    rng, engine, step = np.random.default_rng(seed), room.engine, agent.genes.step
    adopts = syllabus.learns_conditions and not agent.parents
    manner = Manner(step, step * CONDITION_STEP, MARGIN, SURPRISE if adopts else np.inf)
    attention = Attention(mind, syllabus.words * adopts)
    stage = engine.fragments, engine.symbols.shown, *room.templates(mind.keys)
    brackets = [(0, 0, 0)]
    for turn in rng.permutation(len(syllabus.turns)).tolist():
        counts, forgotten = room.counts_in(turn)
        weights = _weights(room, counts, mind.kept, attention.factors.logs)
        hearer = weights, attention.factors, forgotten | room.still
        for tree in rng.permutation(syllabus.turns[turn]).tolist():
            if forest := room.forest(tree):
                attention.make_room(len(syllabus.sentences[tree].words) * adopts)
                values = syllabus.values[tree]
                brackets.append(
                    play(forest, *stage, values, *hearer, attention.learned, turn, manner)
                )
    mind, game_f1 = attention.mind(), Counts(*np.sum(brackets, axis=0).tolist()).f1
    return Outcome(mind, len(brackets) - 1, game_f1, _validate(room, syllabus, mind))


def _validate(room: Classroom, syllabus: Syllabus, mind: Mind) -> float:
    engine, (logs, condition_logs) = room.engine, mind.averages()
    weights = _weights(room, room.counts_in(VALIDATION)[0], mind.kept, logs)
    templates, table = room.templates(mind.keys), index_table(mind.keys, len(mind.keys))

    def parse(tree: int) -> Tree | None:
        if not (forest := room.forest(tree)):
            return None
        values, leaves = syllabus.values[tree], np.zeros(len(forest.step))
        scores = score_edges(forest, *templates, values, table, condition_logs, leaves)
        analysis = Analysis(
            engine.symbols, forest, match(engine.fragments, forest), weights, scores
        )
        if analysis.expectations.total == -np.inf:
            return None
        found = by_brackets([analysis], syllabus.sentences[tree])
        return found if isinstance(found, Tree) else None

    return score(syllabus.validation_trees, [*map(parse, syllabus.validation.tolist())]).f1


def write_up(room: Classroom, syllabus: Syllabus, mind: Mind, tagging: Knowledge) -> Knowledge:
    """A mind as rules: the full counts, times the factors. `tagging` has the tags' conditions."""
    grammar, engine = room.grammar, room.engine

    def by_rule(by_fragment: np.ndarray) -> np.ndarray:
        values = by_fragment[engine.entry_fragment] * engine.entry_share
        return np.bincount(engine.entry_rule, values, len(grammar.rules))

    logs = by_rule(mind.averages()[0])
    # A factor that no lesson moved stays as it was typed, with all its digits.
    unmoved = np.isclose(logs, log_of(grammar.factors[0]), rtol=0, atol=1e-9)
    unmoved |= by_rule(~room.pinned) == 0
    kept = (by_rule(~mind.kept) == 0) & ~grammar.conditions
    factors = grammar.factors[0].copy()
    factors[kept & ~unmoved] = significant(np.exp(logs[kept & ~unmoved]), 3)
    passes = mind.clock[0] / max(sum(map(len, syllabus.turns)), 1)
    own = replace(grammar, factors=factors[None, :]).subset(kept)
    usage = by_rule(mind.books[:, USAGE])[kept] / passes
    conditions = write_conditions(mind, room.book, syllabus.typed_keys(room.book), passes)
    return (
        Knowledge(own.rules, own.counts[0], own.factors[0], usage)
        .joined(conditions)
        .joined(tagging)
    )

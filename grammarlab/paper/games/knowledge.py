"""What one of the paper's agents knows, and how it comes from a society and goes back to one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grammarlab.games.population import Population
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.paper.games.common import CommonGrammar
from grammarlab.society import Society

_DIGITS = 4


class Knowledge(NamedTuple):
    """Rules by number, with their counts and their uses in games.

    Mutants are numbered after the grammar's rules, for good.
    """

    rules: np.ndarray
    counts: np.ndarray
    usage: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, usage: np.ndarray) -> Knowledge:
        known = np.flatnonzero(counts)
        return cls(known.astype(np.int32), counts[known], usage[known].astype(np.float32))

    def dense(self, rules: int) -> tuple[np.ndarray, np.ndarray]:
        counts, usage = np.zeros((2, rules))
        counts[self.rules], usage[self.rules] = self.counts, self.usage
        return counts, usage


def pooled(agents: Sequence[Knowledge], rules: int) -> np.ndarray:
    counts = np.zeros(rules)
    for known in agents:
        counts[known.rules] += known.counts
    return counts


def bring(society: Society) -> tuple[Grammar, Population[Knowledge]]:
    """The grammar that the games are played with, and what each agent brings of it.

    The paper's agents share one voice, the first. An agent who has played contrastive games knows
    every share, so it keeps its rules' factors but starts again from its own counts. A lesson
    counts whole rules, so none is recombined in these games.
    """
    grammar, games = replace(society.with_mutants().solo(0), trees=()), society.games
    genes = replace(society.agents[0].genes, backbone=grammar.voices[0].backbone, twin=0)
    if grammar.settings.recombine:
        whole = Voice(backbone=Backbone(genes.backbone.direction))
        grammar = replace(grammar, voices=(whole,)).with_settings(recombine=False)
    own_counts = not games.shares_counts and (games.has_played or len(society.grammar.voices) == 1)
    factors, states = grammar.rules.factors.copy(), []
    for agent in society.agents:
        known = agent.knowledge
        numbers = grammar.rules.positions(known)
        listed = (numbers >= 0) & (agent.genes.voice == genes.voice)
        factors[0, numbers[listed]] = known.factors[0, listed]
        kept = listed & own_counts
        states.append(Knowledge(numbers[kept], known.counts[0, kept], known.usage[0, kept]))
    agents = (replace(agent, genes=genes) for agent in society.agents)
    return grammar.with_columns(factors=factors), Population.of(agents, states)


def endow(
    common: CommonGrammar, known: Knowledge, share: np.ndarray, unclaimed: np.ndarray, agents: int
) -> Knowledge:
    """At least what `distribute` gives: the share, a part of what no tree shows, what is pinned."""
    counts, usage = known.dense(common.rules)
    even = np.where(unclaimed & (common.seen == 0), common.stated / agents, 0.0)
    counts = np.maximum(counts, common.counts_in(share) + even)
    return Knowledge.of(np.where(common.fixed, common.stated, counts), usage)


def rescale(known: Knowledge, once: np.ndarray, stays: np.ndarray) -> Knowledge:
    """With no more counts than `once` has, so that the held-out trees weigh as much as the rest.

    Both arrays go by the grammar's rules, and end before the mutants of these games.
    """
    is_listed = known.rules < len(once)
    listed, counts = known.rules[is_listed], known.counts[is_listed]
    passes = max(counts[once[listed] > 0].sum() / once.sum(), 1.0) if once.any() else 1.0
    divisors = np.full(len(is_listed), passes)
    divisors[is_listed] = np.where(stays[listed], 1.0, passes)
    return known._replace(counts=known.counts / divisors)


def scale(common: CommonGrammar, spoken: int, is_mutant: np.ndarray) -> tuple[np.ndarray, ...]:
    """For `rescale`: what the spoken trees give, and the rules that were pinned or typed in."""
    listed = slice(len(is_mutant))
    stays = common.fixed[listed] | ((common.seen[listed] == 0) & ~is_mutant)
    return common.counts_in(np.arange(spoken))[listed], stays


def with_mutants(grammar: Grammar, population: Population[Knowledge]) -> Grammar:
    """The dead keep their places, as rules that the grammar lacks."""
    first, mutants = len(grammar.rules), population.mutants
    alive = pooled(population.states, first + len(mutants))[first:] > 0
    rules, origins = [m.rule for m in mutants], [m.origin for m in mutants]
    table = RuleTable.of(rules, np.where(alive, 1.0, np.nan), origins=origins)
    return replace(grammar, rules=grammar.rules.followed_by(table))


def write_up(society: Society, grammar: Grammar, population: Population[Knowledge]) -> Society:
    """The society that a population leaves."""
    first, table = len(grammar.rules), with_mutants(grammar, population).rules
    together = pooled(population.states, len(table))

    def as_rules(known: Knowledge) -> RuleTable:
        # Means of means have long tails, and people will read these counts. Stated ones stay.
        scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(known.counts)), 0, 300)
        stated = known.counts == table.counts[0, known.rules]
        counts = np.where(stated, known.counts, np.round(known.counts * scale) / scale)
        rules, factors = map(table.__getitem__, known.rules.tolist()), table.factors[0, known.rules]
        return RuleTable.of(rules, counts, factors=factors, usage=known.usage)

    # Contrastive games read the mutants from the society. There, one counts as a rule seen once.
    lasting = society.mutants.take(together[table.positions(society.mutants)] > 0)
    new = first + np.flatnonzero(together[first:])
    counts = significant(np.minimum(together[new] / len(population.agents), 1.0), _DIGITS)
    mutants = lasting.followed_by(table.take(new).with_columns(counts=counts[None, :]))
    society = population.settle(society, "paper", map(as_rules, population.states))
    return replace(society, mutants=mutants)

"""Several agents as one grammar: side by side as voices, or pooled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from grammarlab.engine.encoding import Numbering, number_all
from grammarlab.games.edits import by_voice
from grammarlab.games.occurrences import lacking_rules, occurrences
from grammarlab.grammar import Grammar, Voice
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.society import Agent, Society, genes_by_voice


def consensus(society: Society, members: Sequence[Agent]) -> Grammar:
    """A voice for each member. Its rules still have their usage."""
    # Voices that came in keep their names and order, so that the two files can be compared.
    own = [genes.voice for genes in genes_by_voice(society.grammar)]
    if all(agent.genes.voice in own for agent in members):
        members = sorted(members, key=lambda agent: own.index(agent.genes.voice))
        voices = tuple(society.grammar.voices[own.index(agent.genes.voice)] for agent in members)
    else:
        named = zip(ascii_lowercase, members, strict=False)
        voices = tuple(Voice(name, agent.genes.backbone) for name, agent in named)
    return society.grammar_with(_side_by_side(members), voices)


def pooled(society: Society, members: Sequence[Agent]) -> Agent:
    """Agents of one voice as one: counts made apart are summed, factors are averaged."""
    table, given = _side_by_side(members), society.grammar.rules
    shared = table.is_pattern | table.among(given.take(given.pinned)) | society.games.shares_counts
    summed = significant(np.nansum(table.counts, axis=0), 12)
    with np.errstate(divide="ignore"):
        mean = significant(np.exp(np.log(table.factors).mean(axis=0)), 3)
    agreed = (table.factors == table.factors[0]).all(axis=0)
    knowledge = table.with_columns(
        counts=np.where(shared, np.nanmax(table.counts, axis=0), summed)[None, :],
        factors=np.where(agreed, table.factors[:1], mean),
        usage=table.usage.mean(axis=0, keepdims=True),
    )
    return replace(members[0], knowledge=knowledge)


def first_voices(grammar: Grammar, voices: int) -> Grammar:
    if voices >= len(grammar.voices):
        return grammar
    rules = by_voice(grammar).rules.of_voices(range(voices))
    return replace(grammar.recounted(rules), voices=grammar.voices[:voices])


def _side_by_side(members: Sequence[Agent]) -> RuleTable:
    """All that they know, with a voice for each."""
    numbers = Numbering()
    places = [number_all(agent.knowledge, numbers) for agent in members]
    counts, factors, usage = (np.full((len(members), len(numbers)), x) for x in (np.nan, 1.0, 0.0))
    uses, is_core = np.full(len(numbers), -1), np.zeros(len(numbers), bool)
    for row, (agent, place) in enumerate(zip(members, places, strict=True)):
        known = agent.knowledge
        counts[row, place], factors[row, place] = known.counts[0], known.factors[0]
        usage[row, place], uses[place] = known.usage[0], np.maximum(uses[place], known.uses)
        is_core[place] |= ~known.is_detail
    return RuleTable.of(
        numbers, counts, factors=factors, usage=usage, uses=uses, is_detail=~is_core
    )


def held_out_counts(society: Society) -> RuleTable:
    """What the held-out trees gave to the first voice, with which the paper's games are played."""
    incoming, held_out = society.grammar.solo(0), np.flatnonzero(society.held_out)
    table, trees = incoming.rules, incoming.trees
    seen, seen_here = occurrences(incoming, trees, (np.arange(len(trees)), held_out))[:, 0]
    extra = table.counts[0] * seen_here / np.maximum(seen, 1) * ~table.pinned
    counted = RuleTable.of(table, significant(extra, 12), factors=table.factors).take(extra > 0)
    if not (incoming.has_gaps and society.mutants):
        return counted
    # Mutation has filled a hand-written grammar's gaps, but only from the spoken trees.
    return counted.plus(lacking_rules(society.with_mutants(), [trees[i] for i in held_out]))

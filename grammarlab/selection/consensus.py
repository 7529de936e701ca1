"""Several agents as one grammar: side by side as voices, or pooled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from grammarlab.engine.binarization import Numbering, number_all
from grammarlab.games.edits import by_voice
from grammarlab.games.sightings import occurrences
from grammarlab.grammar import Grammar, Voice, significant
from grammarlab.grammar.rules import is_condition
from grammarlab.mutation import lacking_rules
from grammarlab.society import Agent, Knowledge, Society


def consensus(society: Society, members: Sequence[Agent]) -> tuple[Grammar, np.ndarray]:
    """A voice for each member, and the rules' use in games as (voices, rules)."""
    # Voices that came in keep their names and order, so that the two files can be compared.
    own = {voice.backbone: voice for voice in society.grammar.voices}
    if all(agent.genes.backbone in own for agent in members):
        members = sorted(members, key=lambda agent: [*own].index(agent.genes.backbone))
        voices = tuple(own[agent.genes.backbone] for agent in members)
    else:
        named = zip(ascii_lowercase, members, strict=False)
        voices = tuple(Voice(name, agent.genes.backbone) for name, agent in named)
    rules, counts, factors, usage = _tabulate([agent.knowledge for agent in members])
    base = society.grammar_of(members[0])
    return replace(base, rules=rules, counts=counts, factors=factors, voices=voices), usage


def pooled(society: Society, members: Sequence[Agent]) -> Agent:
    """Agents of one backbone as one: counts made apart are summed, factors are averaged."""
    rules, counts, factors, usage = _tabulate([agent.knowledge for agent in members])
    shared = np.array(
        [rule in society.grammar.pinned or is_condition(rule) for rule in rules], bool
    )
    shared |= society.method == "contrastive"
    summed = significant(np.nansum(counts, axis=0), 12)
    with np.errstate(divide="ignore"):
        mean = significant(np.exp(np.log(factors).mean(axis=0)), 3)
    knowledge = Knowledge(
        rules,
        np.where(shared, np.nanmax(counts, axis=0), summed),
        np.where((factors == factors[0]).all(axis=0), factors[0], mean),
        usage.mean(axis=0),
    )
    return replace(members[0], knowledge=knowledge)


def first_voices(grammar: Grammar, voices: int) -> Grammar:
    if voices >= len(grammar.voices):
        return grammar
    counts, factors = by_voice(grammar).counts[:voices], grammar.factors[:voices]
    fewer = replace(grammar, voices=grammar.voices[:voices], counts=counts, factors=factors)
    return fewer.subset(~np.isnan(counts).all(axis=0))


def _tabulate(
    known: Sequence[Knowledge],
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray, np.ndarray]:
    """All rules; and counts, factors and usage as (agents, rules)."""
    numbers = Numbering()
    places = [number_all(knowledge.rules, numbers) for knowledge in known]
    counts, factors, usage = (
        np.full((len(known), len(numbers)), fill) for fill in (np.nan, 1.0, 0.0)
    )
    for row, (knowledge, place) in enumerate(zip(known, places, strict=True)):
        counts[row, place], factors[row, place] = knowledge.counts, knowledge.factors
        usage[row, place] = knowledge.usage
    return tuple(numbers), counts, factors, usage


def held_out_counts(society: Society, texts: Sequence[str]) -> Knowledge:
    """What the held-out trees gave to the first voice, with which the paper's games are played."""
    incoming, held_out = society.grammar.solo(0), np.flatnonzero(society.held_out)
    seen, seen_here = occurrences(incoming, texts, (np.arange(len(texts)), held_out))[:, 0]
    extra = incoming.counts[0] * seen_here / np.maximum(seen, 1)
    extra[[rule in incoming.pinned for rule in incoming.rules]] = 0
    more = incoming.subset(extra > 0)
    counted = Knowledge(more.rules, extra[extra > 0], more.factors[0], np.zeros(len(more.rules)))
    if incoming.model is not None or not society.mutants.rules:
        return counted
    # Mutation has filled a hand-written grammar's gaps, but only from the spoken trees.
    trees = tuple(incoming.trees[i] for i in held_out.tolist())
    lacking, _ = lacking_rules(replace(society.with_mutants(), trees=trees))
    counts = np.array([*lacking.values()], float)
    return counted.plus(Knowledge(tuple(lacking), counts, np.ones_like(counts), counts * 0))

"""From the patterns that agents propose to those of the result: the core, the detail, the tags'."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from grammarlab.games.contrastive.corpus import Corpus, read_corpus
from grammarlab.games.contrastive.forests import Forests
from grammarlab.games.contrastive.growing import Grower
from grammarlab.games.contrastive.objective import Objective, Patterns
from grammarlab.games.contrastive.shares import phrase_shares
from grammarlab.games.contrastive.tags import tag_shares, uses_of_tags
from grammarlab.games.contrastive.weights import tunable
from grammarlab.games.contrastive.witness import Witness
from grammarlab.grammar.rules import Kind
from grammarlab.grammar.sets import joined
from grammarlab.grammar.table import RuleTable, log_of
from grammarlab.running import Run
from grammarlab.selection.fitting import (
    CORE_SIZE,
    Fit,
    Given,
    Prices,
    core_of,
    factors_of,
    roughly,
    with_detail,
)
from grammarlab.selection.pricing import complexity, oddness
from grammarlab.society import Agent, Genes, Society, in_voice

_SCOUTED, _DRAFT = 1000, 1500  # trees
_MOST_PARTS = 6  # the scout hears no less than one of so many parts
_DOUBTED, _DRAFT_PRICE, _DRAFT_STEPS = 0.7, 1.5, 12  # the first is a share of its log-factors
_MOST_LESSONS = 20_000
_LEAST_ROOM = 0.08  # of `max_rules`, which patterns get even if rare words must go for it
_TAG_ROOM = 0.15
_DETAIL_WORTH, _TAG_WORTH = 0.1, 0.15  # the least that a line is worth
# Tags have no rules to lean on, so their patterns get these shares of the price and the stiffness.
_TAG_PRICE, _TAG_STIFFNESS = 0.75, 0.35
# What a change costs on top, where all trees are old; and how many times more it costs in the core.
_CHANGE, _CORE_CHANGE = 1.2, 3.0
_A_USE = 0.5  # the stiffness that a pattern has from each use in trees that are not at hand
_UNRECORDED = 10  # times the trees at hand: what a grammar with no record is taken to have counted
_FEW_WORDS = 20_000
# How often so many new trees must be expected to need a mutant of up to two children, or of more.
_SHORT_MUTANT, _LONG_MUTANT = 0.004, 1.0


def refitted(
    society: Society, members: Sequence[Agent], max_rules: int | None, run: Run
) -> list[Agent]:
    """The members, with the grammar's rules and settled patterns. They share `max_rules`."""
    society = replace(society, mutants=_earning(society.mutants))
    if society.is_settled:
        return [
            replace(a, knowledge=in_voice(society.with_mutants(), a.genes).rules) for a in members
        ]
    step = -(-len(society.lessons) // _MOST_LESSONS) or 1
    lessons = list(islice(society.lessons, 0, None, step))
    corpus = read_corpus(society, for_selection=True)
    room = 1 << 30
    if max_rules:
        # The many words of a text compete for their lines later, and mostly lose.
        rules = int((~(society if lessons else corpus).grammar.rules.is_pattern).sum())
        room = max(max_rules - rules, int(_LEAST_ROOM * max_rules)) // len(members)
    shared = run.workers.share(corpus)
    run.report(0.0, "settling the patterns on tags")
    tags = partial(tag_shares, corpus, shared, lessons, run.workers)
    on_tags = _on_tags(society, corpus, tags, int(_TAG_ROOM * room))
    results = []
    for done, agent in enumerate(members):
        run.report((done + 0.1) / len(members), "settling the patterns on phrases")
        table = in_voice(corpus.grammar, agent.genes).rules
        given = corpus.on_phrases(table)
        scouted = None if corpus.is_evolved else run.workers.submit(_scouted, shared, agent.genes)
        grower = run.workers.keep(Grower, shared, agent.genes)
        hear = partial(phrase_shares, corpus, shared, grower, lessons, run.workers)
        found = _on_phrases(society, corpus, hear, scouted, given, room - len(on_tags))
        found = _with_sets(found)
        fixed = table.take(~tunable(table))
        results.append(replace(agent, knowledge=found.followed_by(on_tags).updated(fixed)))
    return results


def _earning(mutants: RuleTable) -> RuleTable:
    """A mutant's count is how often so many new trees should need it, which must meet its price.

    Recombination builds most long rules anyway, so theirs is higher.
    """
    is_long = np.array([len(rule.children) > 2 for rule in mutants], bool)
    price = np.where(is_long, _LONG_MUTANT, _SHORT_MUTANT)
    return mutants.take(~mutants.is_mutant | (mutants.counts[0] >= price))


def _given(society: Society, corpus: Corpus, table: RuleTable) -> Given:
    patterns = Patterns(corpus.index.encode(table.rows), log_of(table.factors[0]))
    ledger, at_hand = society.grammar.ledger, len(society.owners)
    counted = len(ledger.trees) if ledger.is_whole else _UNRECORDED * at_hand
    absent = max(counted - at_hand, 0) if corpus.is_evolved else 0
    firmness = _A_USE * absent / (absent + at_hand) * np.maximum(table.uses, 0)
    is_core = ~table.is_detail & ~corpus.on_tags(table)
    return Given(patterns, table.pinned, is_core, firmness, absent / at_hand)


def _prices(corpus: Corpus, markup: float = 1.0) -> Prices:
    """In a very small treebank, chance suggests fewer patterns, and so they cost less."""
    table = corpus.grammar.rules
    words = np.nanmax(table.counts, axis=0)[table.kinds == Kind.LEXICAL].sum()
    return Prices(partial(complexity, corpus), np.clip(words / _FEW_WORDS, 0.01, 1) ** 0.65, markup)


def _markup(society: Society) -> float:
    """Trees that taught a grammar still pull at its patterns, as hard as their prices allowed."""
    return 1 + _CHANGE * max(1 - society.recounted / len(society.owners), 0)


def _on_phrases(
    society: Society,
    corpus: Corpus,
    hear: Callable[..., Objective],
    scouted: Future | None,
    table: RuleTable,
    room: int,
) -> RuleTable:
    given = _given(society, corpus, table)
    if scouted is None:  # The grammar has evolved before, and needs no draft.
        fit = Fit(hear(given.patterns), given, given.patterns, _prices(corpus, _markup(society)))
        fit.price *= np.where(fit.was_core, _CORE_CHANGE, 1)
        logs = with_detail(fit, fit.given, True, _DETAIL_WORTH, room)
        return _written(corpus, fit, table, logs, fit.is_new)
    tables = [corpus.on_phrases(one.knowledge) for one in society.agents]
    offered = np.concatenate([corpus.index.encode(own.rows) for own in tables])
    draft = _draft(corpus, hear, given, scouted)
    fit = Fit(hear(draft), given, draft, _prices(corpus), offered=offered)
    core = core_of(fit, oddness(corpus, fit.keys), min(CORE_SIZE, room))
    is_detail = fit.is_new & (core == 0)
    logs = with_detail(fit, core, is_detail, _DETAIL_WORTH, room)
    return _written(corpus, fit, table, logs, is_detail)


def _scouted(corpus: Corpus, genes: Genes) -> tuple[Patterns, np.ndarray]:
    """What an agent proposes after a generation that no seed bears on, and its best keys."""
    part = slice(0, None, int(np.clip(len(corpus.trees) // _SCOUTED, 1, _MOST_PARTS)))
    genes = Genes(genes.backbone, twin=genes.twin)
    forests, rng = Forests(corpus, genes, part), np.random.default_rng(0)
    weights, _ = forests.hear(corpus, genes, forests.scouted, rng, Witness(None, forests))
    known, best = (weights.best(n * CORE_SIZE, forests.prior.keys) for n in (6, 2))
    return Patterns(known.keys, _DOUBTED * known.pattern_logs), best.keys


def _draft(
    corpus: Corpus, hear: Callable[..., Objective], given: Given, scouted: Future
) -> Patterns:
    """The scout's best patterns, roughly settled on some of the trees. Games go on from there."""
    known, best = scouted.result()
    objective = hear(known, len(corpus.trees) // _DRAFT or 1)
    fit = Fit(objective, given, known, _prices(corpus, _DRAFT_PRICE), best)
    logs = fit.settled(fit.given, steps=_DRAFT_STEPS)
    return Patterns(fit.keys, logs).take(logs != 0)


def _with_sets(table: RuleTable) -> RuleTable:
    """The core's lines that differ in one word are written as one."""
    core = table.take(~table.is_detail)
    if len(core) > CORE_SIZE:  # A grammar of an earlier format has no detail.
        return table
    short = joined(core)
    short = short.with_columns(uses=np.where(short.among(core), short.uses, roughly(short.uses)))
    return short.followed_by(table.take(table.is_detail))


def _on_tags(
    society: Society, corpus: Corpus, hear: Callable[..., Objective], room: int
) -> RuleTable:
    table = corpus.grammar.solo(0).rules
    table = table.take(tunable(table) & corpus.on_tags(table))
    given = _given(society, corpus, table)
    markup = _markup(society) if corpus.is_evolved else 1.0
    fit = Fit(hear(given.patterns), given, given.patterns, _prices(corpus, markup * _TAG_PRICE))
    fit.stiffness *= _TAG_STIFFNESS
    logs = with_detail(fit, fit.given, True, _TAG_WORTH, room)
    written = _written(corpus, fit, table, logs, np.zeros(len(logs), bool))
    uses = roughly(uses_of_tags(corpus, corpus.index.encode(written.rows)))
    return written.with_columns(uses=np.where(written.among(table), written.uses, uses))


def _written(
    corpus: Corpus, fit: Fit, given: RuleTable, logs: np.ndarray, is_detail: np.ndarray
) -> RuleTable:
    """A line that came in keeps its comment, and goes only if it was learned and is now at 1."""
    old, new = ~fit.is_new, fit.is_new & (logs != 0)
    has_moved = logs[old] != fit.given[old]
    kept = given.with_columns(factors=np.where(has_moved, factors_of(logs[old]), given.factors))
    kept = kept.take(~(has_moved & (logs[old] == 0) & given.is_learned & ~given.is_annotated))
    found = RuleTable.of(
        corpus.index.decode(fit.keys[new]),
        factors=factors_of(logs[new]),
        uses=roughly(fit.loss.uses()[new]),
        is_detail=is_detail[new],
    )
    return kept.followed_by(found)

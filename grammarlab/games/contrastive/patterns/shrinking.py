"""Cut an agent down to a size that a person can read."""

from __future__ import annotations

import numpy as np

from grammarlab.games.contrastive.corpus import TAG_SHARE, Corpus
from grammarlab.games.contrastive.patterns.forests import Forests, Source, learning
from grammarlab.games.contrastive.patterns.hearer import count_uses, hear, written
from grammarlab.games.contrastive.weights import Weights, best_patterns, tunable
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Agent

_PASSES = 3  # after the scout's
_SPARE = 1.15  # times the room, as some patterns turn out to restate others or to do nothing
_LEAST_USES = 3  # with fewer, two patterns may well hold in the same trees by chance


def shrink(corpus: Corpus, source: Source, agent: Agent, room: int, seed: int) -> RuleTable:
    """The agent's knowledge with no more than `room` patterns.

    Those of most worth are learned anew, as their factors leaned on all the others.
    """
    known = agent.knowledge.take(tunable(agent.knowledge))
    room -= int(agent.knowledge.is_pattern.sum()) - len(known)
    on_tags, given = corpus.on_tags(known), corpus.grammar.rules
    by_hand = given.take(~given.is_learned | given.is_annotated)
    by_hand = by_hand.take(tunable(by_hand))
    tagging = best_patterns(known.take(on_tags), int(TAG_SHARE * room), by_hand)
    room, typed = room - len(tagging), corpus.index.encode(by_hand.rows)
    chosen = best_patterns(known.take(~on_tags), int(_SPARE * room), by_hand)

    forests = Forests(corpus, source, agent.genes, corpus.index.encode(chosen.rows))
    rng, manner = np.random.default_rng(seed), learning(corpus, agent.genes, adopts=False)
    told = (one for _ in range(_PASSES) for one in corpus.shuffled(rng))
    weights, _ = hear(forests, corpus, told, forests.scouted, manner)
    uses = count_uses(forests, corpus, weights)
    earlier = forests.prior.keys  # these trees may not be the ones that tell them apart
    kept = _without_restatements(weights, uses, earlier).distinct(earlier).best(room, typed)
    return written(forests, kept, uses[0, np.isin(weights.keys, kept.keys)], tagging, digits=2)


def _without_restatements(weights: Weights, uses: np.ndarray, typed: np.ndarray) -> Weights:
    """One stays of the patterns that hold in the same trees and were pulled at about as hard."""
    pulled = (np.log(weights.evidence() + 1).round() + 1) * np.sign(weights.averages()[1])
    return weights.merged(np.where(uses[0] >= _LEAST_USES, uses[1] + 1j * pulled, np.nan), typed)

"""Cut an agent down to a size that a person can read."""

from __future__ import annotations

import numpy as np

from grammarlab.games.contrastive.contest import CONTEST, REFIT, play_round
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.forests import CONTESTING, Forests, Source, learning
from grammarlab.games.contrastive.hearer import count_uses, written
from grammarlab.games.contrastive.weights import SURPRISE, Weights, best_patterns, tunable
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Agent

_ADOPTING_LATE = CONTESTING._replace(surprise=SURPRISE, toll=1.3)
_CROWDED = 0.95
_LEAST_USES = 3  # with fewer, two patterns may well hold in the same trees by chance


def shrink(
    corpus: Corpus, source: Source, agent: Agent, rivals: np.ndarray, room: int, seed: int
) -> RuleTable:
    """The agent's knowledge with no more than `room` patterns.

    They are the winners of a contest, learned anew. The keys of `rivals` enter it too.
    """
    known = agent.knowledge.take(tunable(agent.knowledge))
    room -= int(agent.knowledge.is_pattern.sum()) - len(known)
    on_tags, given = corpus.on_tags(known), corpus.grammar.rules
    by_hand = given.take(~given.is_learned | given.is_annotated)
    by_hand = by_hand.take(tunable(by_hand))
    came_in = given.take(tunable(given))
    # While there is room, a grammar keeps all that it knew.
    by_hand = came_in if len(came_in) < _CROWDED * room else by_hand
    tag_room = corpus.room_for_tags(room, by_hand)
    tagging = best_patterns(known.take(on_tags), tag_room, by_hand)
    room, typed = room - len(tagging), corpus.index.encode(by_hand.rows)
    entrants = corpus.index.encode(best_patterns(known.take(~on_tags), len(known), by_hand).rows)

    forests = Forests(corpus, source, agent.genes, entrants[: max(room, len(typed))])
    entrants = np.append(entrants, np.setdiff1d(rivals[forests.suits(rivals)], entrants))
    rng, earlier = np.random.default_rng(seed), forests.prior.keys
    for is_first in True, False:  # where room is short, the best of the winners meet again
        weights = play_round(forests, corpus, agent.genes, entrants, CONTEST, rng)
        if source.parts > 1 and is_first:  # some patterns show only in all the trees together
            weights, told = weights.fewer(2 * room, typed), forests.told(corpus, rng)
            manner = learning(corpus, agent.genes, _ADOPTING_LATE)
            weights, _ = forests.hear(corpus, told, weights, manner)
        weights = weights.distinct(earlier).best(2 * room, typed)
        if len(entrants := weights.keys) < 2 * room:
            break
    uses = count_uses(forests, corpus, weights)
    # These trees may not be the ones that tell the earlier patterns apart.
    winners = _without_restatements(weights, uses, earlier).best(room, typed).keys
    kept = play_round(forests, corpus, agent.genes, winners, REFIT, rng).best(room, typed)
    times = dict(zip(weights.keys.tolist(), uses[0], strict=True))
    return written(forests, kept, np.array([*map(times.get, kept.keys.tolist())]), tagging, 2)


def _without_restatements(weights: Weights, uses: np.ndarray, typed: np.ndarray) -> Weights:
    """One stays of the patterns that hold in the same trees and were pulled at about as hard."""
    pulled = (np.log(weights.evidence() + 1).round() + 1) * np.sign(weights.averages()[1])
    return weights.merged(np.where(uses[0] >= _LEAST_USES, uses[1] + 1j * pulled, np.nan), typed)

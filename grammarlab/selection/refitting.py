"""Cut agents of the default model down to size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.games.contrastive.forests import parts_of, prepare
from grammarlab.games.contrastive.shrinking import shrink
from grammarlab.society import Agent, Society
from grammarlab.workers import Workers

_LEAST_SHARE = 0.08  # of `max_rules`, which patterns get even if rare words must go for it


def refitted(
    society: Society, members: Sequence[Agent], max_rules: int | None, seed: int, jobs: int | None
) -> list[Agent]:
    """Each voice has room for as many patterns as the default grammar, or all share `max_rules`."""
    # Agents who have each heard a part of the trees pool what they have adopted.
    pools = parts_of(society) > 1
    agents = society.agents if pools else (*members,)
    corpus, source = prepare(replace(society, agents=agents, validation=()), adopts=pools)
    pooled = (corpus.on_phrases(agent.knowledge) for agent in agents if pools)
    rivals = np.concatenate([np.zeros(0, np.int64), *(corpus.index.encode(t.rows) for t in pooled)])
    room = corpus.room
    if max_rules:
        # The many words of a text compete for their lines later, and mostly lose.
        rules = int((~(society if society.lessons else corpus).grammar.rules.is_pattern).sum())
        room = max(max_rules - rules, int(_LEAST_SHARE * max_rules)) // len(members)
    if not corpus.adopts and all(a.knowledge.is_pattern.sum() <= room for a in members):
        return list(members)
    with Workers(jobs) as workers:
        known = workers.map(shrink, [(corpus, source, a, rivals, room, seed) for a in members])
        return [replace(agent, knowledge=own) for agent, own in zip(members, known, strict=True)]

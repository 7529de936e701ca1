"""Cut agents of the default model down to size, and let them hear all the trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.games.contrastive.patterns.forests import prepare
from grammarlab.games.contrastive.patterns.shrinking import shrink
from grammarlab.society import Agent, Society
from grammarlab.workers import Workers

_LEAST_SHARE = 0.08  # of `max_rules`, which patterns get even if rare words must go for it


def refitted(
    society: Society, members: Sequence[Agent], max_rules: int | None, seed: int, jobs: int | None
) -> list[Agent]:
    """Each voice has room for as many patterns as the default grammar, or all share `max_rules`."""
    heard = np.zeros_like(society.held_out)
    corpus, source = prepare(
        replace(society, agents=(*members,), held_out=heard, validation=()), adopts=False
    )
    room = corpus.room
    if max_rules:
        rules = int((~corpus.grammar.rules.is_pattern).sum())
        room = max(max_rules - rules, int(_LEAST_SHARE * max_rules)) // len(members)
    if not corpus.adopts and all(a.knowledge.is_pattern.sum() <= room for a in members):
        return list(members)
    with Workers(jobs) as workers:
        known = workers.map(shrink, [(corpus, source, a, room, seed) for a in members])
        return [replace(agent, knowledge=own) for agent, own in zip(members, known, strict=True)]

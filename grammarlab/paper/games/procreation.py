"""In every generation, the weakest agents give way to children of the fitter half."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from grammarlab.games.population import Birth, Population
from grammarlab.paper.games.common import CommonGrammar
from grammarlab.paper.games.knowledge import Knowledge
from grammarlab.paper.games.lesson import BIRTHS, PaperLesson

_COMBINE: dict[str, Callable] = {"mean": lambda a, b: (a + b) / 2, "max": np.maximum, "sum": np.add}


@dataclass(frozen=True)
class Replacement:
    """`children` is None for a quarter of the agents."""

    lesson: PaperLesson
    children: int | None
    inheritance: str

    def is_due(self, now: Population[Knowledge], played: int, is_stalled: bool) -> bool:
        return played > 0 and not is_stalled

    def births(
        self, now: Population[Knowledge], best: Population[Knowledge], generation: int
    ) -> list[Birth[Knowledge]]:
        lesson, ranked = self.lesson, now.ranked()
        rng = np.random.default_rng([lesson.seed, generation, BIRTHS])
        wanted = max(len(ranked) // 4, 1) if self.children is None else self.children
        fit, expected = ranked[: max(len(ranked) // 2, 2)], []
        for seat in ranked[max(len(ranked) - wanted, 1) :]:
            one, two = rng.choice(fit, 2, replace=False).tolist()
            parents = now.states[one], now.states[two]
            child = lesson.workers.submit(
                _procreate, lesson.common, *parents, self.inheritance, lesson.shares[seat]
            )
            expected.append((seat, (now.agents[one].id, now.agents[two].id), child))
        return [Birth(s, now.agents[s].genes, ids, child.result()) for s, ids, child in expected]


def _procreate(
    common: CommonGrammar, mother: Knowledge, father: Knowledge, inheritance: str, share: np.ndarray
) -> Knowledge:
    """A child knows what either parent knows, and the share of the trees that it takes over."""
    (hers, her_use), (his, his_use) = mother.dense(common.rules), father.dense(common.rules)
    counts = np.maximum(_COMBINE[inheritance](hers, his), common.counts_in(share))
    return Knowledge.of(np.where(common.fixed, hers, counts), (her_use + his_use) / 2)

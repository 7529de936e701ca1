"""GRAEL-1 with contrastive games."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.games.contrastive.lesson import ContrastiveLesson
from grammarlab.games.contrastive.procreation import Breeding
from grammarlab.games.dealing import as_society
from grammarlab.games.generations import (
    Channel,
    Halting,
    each_at_its_best,
    play_generations,
    weighted_fitness,
)
from grammarlab.games.trace import Audience, Trace
from grammarlab.grammar import Grammar
from grammarlab.mutation import with_usual_mutants
from grammarlab.running import Notice, Run, log_notice
from grammarlab.society import Society
from grammarlab.tree import Tree

GAME_WEIGHT = 0.1
PATIENCE = 2


def default_generations(society: Society) -> int:
    """A generation is one pass over the trees. Proposing takes one, and a large treebank few."""
    if society.grammar.model.learns_patterns:
        return 1
    return int(np.clip(round(230 / len(society.owners) ** 0.5) // 2, 2, 4))


def evolve(
    society: Grammar | Society,
    generations: int | None = None,
    *,
    births: int | None = None,
    patience: int = PATIENCE,
    game_weight: float = GAME_WEIGHT,
    trees: Sequence[Tree] = (),
    validation: Sequence[Tree] | None = None,
    seed: int = 0,
    run: Run | None = None,
    notice: Notice = log_notice,
    trace: Trace | None = None,
    keep_games: bool = False,
) -> Society:
    """Play up to `generations`, and leave each agent as it was at its best fitness.

    Fitness is `game_weight` of the F-score in games and the rest of that on validation. The
    society stalls when its best fitness has not risen for `patience` generations (0: never).
    Halfway, or when it stalls, the `births` weakest agents give way to the children of fit ones.
    When it stalls again, it halts.

    For a grammar, `trees` and `validation`, see `games.dealing.as_society`.
    `trace` gets a few of the first games. With `keep_games`, the society records every game.
    """
    if (generations is not None and generations < 1) or min(births or 0, patience) < 0:
        raise GrammarlabError(
            "--generations must be 1 or more, and --births and --patience 0 or more"
        )
    if not 0 <= game_weight <= 1:
        raise GrammarlabError(f"--game-weight must be from 0 to 1, not {game_weight}")
    (society if isinstance(society, Grammar) else society.grammar).model.require_trainable()
    society = as_society(society, trees=trees, validation=validation, notice=notice)
    generations, run = generations or default_generations(society) + bool(births), run or Run()
    births = min(births or 0, len(society.agents)) if len(society.agents) > 1 else 0
    society = with_usual_mutants(society)
    run.report(0.0, "growing forests")
    lesson = ContrastiveLesson(society, seed, run.workers)
    best, _ = play_generations(
        society,
        lesson,
        Channel(),
        weighted_fitness(society, game_weight),
        Breeding(lesson.inherit, births, generations, seed),
        Halting(generations, patience, each_at_its_best),
        run,
        Audience(trace, keep_games),
    )
    return best.settle(society, "contrastive", lesson.write_up(best)).logged(
        f"evolve --method contrastive --generations {generations} --births {births} "
        f"--patience {patience} --game-weight {game_weight:g} --seed {seed}"
    )

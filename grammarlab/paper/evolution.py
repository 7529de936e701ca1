"""GRAEL-1 as the paper has it: games, fitness, procreation and halting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

from grammarlab.games.dealing import as_society
from grammarlab.games.generations import (
    Channel,
    Halting,
    fittest_generation,
    latest,
    play_generations,
    weighted_fitness,
)
from grammarlab.games.trace import Audience, Trace
from grammarlab.grammar import Grammar
from grammarlab.paper.games.channel import NoisyChannel
from grammarlab.paper.games.knowledge import write_up
from grammarlab.paper.games.lesson import PaperLesson, Play
from grammarlab.paper.games.procreation import Replacement
from grammarlab.paper.settings import Settings, Substructure
from grammarlab.running import Run
from grammarlab.society import Society
from grammarlab.tree import Tree


def evolve(
    society: Grammar | Society,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    *,
    trees: Sequence[Tree] = (),
    validation: Sequence[Tree] | None = None,
    seed: int = 0,
    run: Run | None = None,
    trace: Trace | None = None,
    keep_games: bool = False,
) -> Society:
    """The society as it stood in its fittest generation.

    `trace` gets a few of the first games. With `keep_games`, the society records every game.
    """
    society = as_society(society, trees=trees, validation=validation)
    return play_phase(
        society, settings, seed, run or Run(), Audience(trace, keep_games), noisy=False
    )


def play_phase(
    society: Society, settings: Settings, seed: int, run: Run, audience: Audience, noisy: bool
) -> Society:
    """GRAEL-2 differs from GRAEL-1 in its `noisy` channel, and in what its speakers present."""
    society.grammar.model.require_trainable()
    run.report(0.0, "growing forests")
    reading, noise = get_args(Substructure).index(settings.substructure), settings.noise * noisy
    stores_parse = settings.store == "parse"
    how = Play(
        settings.games, settings.attempts, reading, settings.exhaustive, stores_parse, noise, noisy
    )
    lesson = PaperLesson(society, how, seed, run.workers)
    channel = NoisyChannel(lesson, society.grammar.trees, settings.lifespan) if noisy else Channel()
    keep = fittest_generation if settings.patience else latest
    best, last = play_generations(
        society,
        lesson,
        channel,
        weighted_fitness(society, settings.game_weight),
        Replacement(lesson, settings.births, settings.inheritance),
        Halting(settings.generations, settings.patience, keep),
        run,
        audience,
    )
    call = " ".join([channel.phase, "--method paper", *settings.flags(), f"--seed {seed}"])
    games = sum(record.games for record in last.history)
    society = write_up(society, lesson.grammar, lesson.rescaled(best))
    return society.logged(f"{call}: {games} games in {last.generations} generations")

"""GRAEL-1 as the paper has it: games, fitness, procreation and halting."""

from __future__ import annotations

from collections.abc import Sequence

from grammarlab.games.dealing import as_society
from grammarlab.games.generations import (
    Channel,
    Halting,
    fittest_generation,
    latest,
    play_generations,
    weighted_fitness,
)
from grammarlab.games.paper.knowledge import Knowledge, write_up
from grammarlab.games.paper.lesson import PaperLesson
from grammarlab.games.paper.procreation import Replacement
from grammarlab.games.paper.trace import Trace
from grammarlab.grammar import Grammar
from grammarlab.paper.settings import Settings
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
) -> Society:
    """The society as it stood in its fittest generation. `trace` gets a few of the first games."""
    society, run = as_society(society, trees=trees, validation=validation), run or Run()
    run.report(0.0, "growing forests")
    lesson = PaperLesson(society, settings.play(), seed, run.workers, trace)
    return play_phase(society, lesson, Channel(), settings, run)


def play_phase(
    society: Society, lesson: PaperLesson, channel: Channel[Knowledge], settings: Settings, run: Run
) -> Society:
    """GRAEL-1 and GRAEL-2 have the same fitness, procreation and halting."""
    keep = fittest_generation if settings.patience else latest
    best, last = play_generations(
        society,
        lesson,
        channel,
        weighted_fitness(society, settings.game_weight),
        Replacement(lesson, settings.births, settings.inheritance),
        Halting(settings.generations, settings.patience, keep),
        run,
    )
    call = " ".join([channel.phase, "--method paper", *settings.flags(), f"--seed {lesson.seed}"])
    games = sum(record.games for record in last.history)
    society = write_up(society, lesson.grammar, best)
    return society.logged(f"{call}: {games} games in {last.generations} generations")

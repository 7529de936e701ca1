"""`grammarlab mutate`: rule discovery (GRAEL-2)."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from grammarlab.cli import games as playing
from grammarlab.cli.options import (
    DEFAULT_SEED,
    Add,
    Encoding,
    Jobs,
    Output,
    Replace,
    Seed,
    Treebank,
)
from grammarlab.cli.running import Resume, Scheduler
from grammarlab.cli.stages import Agents, Source, Validation


def command(
    context: typer.Context,
    method: Annotated[
        Literal["learned", "paper"],
        typer.Option(help="A channel that learns which edits pay, or the paper's blind one."),
    ] = "learned",
    mutants: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The most new rules that the learned channel adds. [default: 3000]",
        ),
    ] = None,
    generations: playing.Generations = None,
    patience: playing.Patience = None,
    games: playing.Games = None,
    attempts: playing.Attempts = None,
    substructure: playing.Revealed = None,
    store: playing.Store = None,
    game_weight: playing.GameWeight = None,
    births: playing.Births = None,
    inheritance: playing.Inheritance = None,
    exhaustive: playing.Exhaustive = None,
    noise: playing.Noise = None,
    lifespan: playing.Lifespan = None,
    trace: playing.Trace = None,
    keep_games: playing.KeepGames = None,
    source: Source = None,
    output: Output = None,
    agents: Agents = None,
    validation: Validation = None,
    treebank: Treebank = None,
    replace: Replace = False,
    add: Add = False,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    encoding: Encoding = None,
) -> None:
    """Discover rules that the grammar lacks, by editing those that it has.

    The options of games and generations go with `--method paper`.

    Example:
      grammarlab induce train.mrg | grammarlab mutate | grammarlab evolve -o society.parquet
      grammarlab mutate society.parquet --method paper --noise 0.2 -o mutated.parquet
    """
    from grammarlab.mutation import MUTANTS, mutate
    from grammarlab.paper.discovery import mutate as mutate_by_paper

    typed = playing.typed(context)
    stage: Callable
    if method == "paper":
        playing.only_for("learned", ["mutants"] if mutants else [])
        stage, arguments = mutate_by_paper, playing.for_the_paper(typed) | {"seed": seed}
    else:
        playing.only_for("paper", typed)
        stage, arguments = mutate, {"mutants": mutants or MUTANTS}
    playing.play(
        "mutate",
        stage,
        arguments,
        source=source,
        output=output,
        agents=agents,
        validation=validation,
        treebank=treebank,
        replace=replace,
        add=add,
        jobs=jobs,
        scheduler=scheduler,
        resume=resume,
        encoding=encoding,
    )

"""`grammarlab evolve`: language games and generations (GRAEL-1)."""

from functools import partial
from typing import Annotated, Any, Literal

import typer

from grammarlab.cli import games
from grammarlab.cli.options import DEFAULT_SEED, Encoding, Jobs, Output, Seed, Treebank
from grammarlab.cli.running import Resume, Scheduler, running
from grammarlab.cli.stages import (
    Agents,
    Source,
    Validation,
    checkpoint_key,
    read_society,
    result_to,
)


@games.with_options(name for name in games.OPTIONS if name not in games.OF_THE_CHANNEL)
def command(
    source: Source = None,
    output: Output = None,
    method: Annotated[
        Literal["contrastive", "paper"],
        typer.Option(help="Lessons with two sides, or the paper's."),
    ] = "contrastive",
    agents: Agents = None,
    validation: Validation = None,
    treebank: Treebank = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    resume: Resume = False,
    encoding: Encoding = None,
    **options: Any,
) -> None:
    """Let agents parse each other's sentences, learn from their mistakes, and breed.

    Example:
      grammarlab induce train.mrg | grammarlab evolve | grammarlab select -o after.rules
      grammarlab induce train.mrg --model pmpg | grammarlab evolve --method paper --agents 20
    """
    from grammarlab.evolution import evolve
    from grammarlab.paper.evolution import evolve as evolve_by_paper

    typed = games.given(options)
    if method == "paper":
        settings, trace = games.for_the_paper(typed)
        stage = partial(evolve_by_paper, settings=settings, trace=trace)
    else:
        games.only_for("paper", (name for name in typed if name not in games.OF_ALL_GAMES))
        settings, stage = sorted(typed.items()), partial(evolve, **typed)
    with result_to(output, jobs) as write:
        society = read_society(source, encoding, treebank, validation, agents)
        key = checkpoint_key(society, method, settings, seed)
        with running("evolve", jobs, scheduler, resume=resume, key=key) as run:
            write(stage(society, seed=seed, run=run))

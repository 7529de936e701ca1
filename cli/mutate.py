"""`grammarlab mutate`: rule discovery (GRAEL-2)."""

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


@games.with_options(games.OPTIONS)
def command(
    source: Source = None,
    output: Output = None,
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
    """Discover rules that the grammar lacks, by editing those that it has.

    The options of games and generations go with `--method paper`.

    Example:
      grammarlab induce train.mrg | grammarlab mutate | grammarlab evolve -o society.parquet
      grammarlab mutate society.parquet --method paper --noise 0.2 -o mutated.parquet
    """
    from grammarlab.mutation import MUTANTS, mutate
    from grammarlab.paper.discovery import mutate as mutate_by_paper

    if method == "paper":
        games.only_for("learned", games.given({"mutants": mutants}))
    else:
        games.only_for("paper", games.given(options))
    settings, trace = games.for_the_paper(options)
    with result_to(output, jobs) as write:
        society = read_society(source, encoding, treebank, validation, agents)
        # The learned channel has no generations, so it has nothing to save.
        key = checkpoint_key(society, settings, seed) if method == "paper" else None
        with running("mutate", jobs, scheduler, resume=resume, key=key) as run:
            if method == "paper":
                write(mutate_by_paper(society, settings, seed=seed, run=run, trace=trace))
            else:
                write(mutate(society, mutants or MUTANTS, run=run))

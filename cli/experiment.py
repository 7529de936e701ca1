"""`grammarlab experiment`: the paper's tables and plot, from a treebank."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from grammarlab.cli import console
from grammarlab.cli.games import Games, Generations, typed
from grammarlab.cli.options import (
    DEFAULT_SEED,
    Continuous,
    Encoding,
    Jobs,
    KeepFunctions,
    Lemmas,
    Seed,
    SkipBad,
    Treebanks,
    reading,
)
from grammarlab.cli.running import Scheduler, running
from grammarlab.errors import GrammarlabError
from grammarlab.paper.settings import Settings

FOLDS = 10


def command(
    context: typer.Context,
    treebanks: Treebanks = None,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FOLDER", help="Where the results go.")
    ] = Path("experiment"),
    test: Annotated[
        str | None, typer.Option(metavar="TREEBANK", help="Test on these trees, not on folds.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="K", help=f"Cross-validate. [default: {FOLDS}]")
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Repeat each system with N seeds.")
    ] = 1,
    systems: Annotated[
        str, typer.Option(metavar="NAMES", help="The paper's systems, and our default stages.")
    ] = "baseline, grael-1, bagging, boosting, grael-2, induce, evolve, mutate",
    agents: Annotated[
        str, typer.Option(metavar="SIZES", help="For GRAEL-1. GRAEL-2 takes the nearest to 20.")
    ] = "5, 10, 20, 50, 100",
    plot: Annotated[Literal["svg", "png"], typer.Option(help="The plot's format.")] = "svg",
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    keep_functions: KeepFunctions = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
    generations: Generations = None,
    games: Games = None,
) -> None:
    """Run every system of the paper, and ours beside them, on a treebank.

    Prints the tables, and writes tables.md, tables.parquet and games.svg to the folder. Finished
    work stays there: the same command goes on where it stopped, also with more systems or seeds.
    --generations and --games are for the paper's systems.

    Example:
      grammarlab experiment atis.mrg --folds 10 --seeds 3 -o atis
      grammarlab experiment train.mrg --test dev.mrg --systems baseline,grael-1 --agents 10,20
    """
    import numpy as np

    from grammarlab.formats import files
    from grammarlab.formats.experiment import plot as experiment_plot
    from grammarlab.formats.experiment import tables as experiment_tables
    from grammarlab.formats.experiment.cells import CellFiles
    from grammarlab.formats.treebank import read_treebank
    from grammarlab.paper.experiment import Design, cross_validation, experiment
    from grammarlab.paper.systems import Split
    from grammarlab.paper.tables import tabulate

    if test and folds:
        raise GrammarlabError("give --test or --folds, not both")
    if not all(size.isdecimal() for size in _listed(agents)):
        raise GrammarlabError(f"--agents takes numbers, such as 5,10,20, not {agents!r}")
    if files.is_standard(output) or (output.exists() and not output.is_dir()):
        raise GrammarlabError(f"{output} is not a folder; -o names the folder for the results")
    trees, *tests = (
        tuple(read_treebank(names, **reading(context)))
        for names in [treebanks or [], *([[test]] if test else [])]
    )
    if keep_functions:
        console.notice("the grammars keep function tags, but the tables score labels without them")
    rng = np.random.default_rng(seed)
    design = Design(
        [Split(trees, *tests)] if test else cross_validation(trees, folds or FOLDS, rng),
        _listed(systems.lower()),
        [int(size) for size in _listed(agents)],
        range(seed, seed + seeds),
        Settings(**typed(context)),
    )
    cells = CellFiles(output / "cells", design)
    if done := cells.load():
        console.notice(f"{len(done)} of {len(design.cells())} cells are done in {output}")
    with running("experiment", jobs, scheduler) as run:
        results = experiment(design, done=done, save=cells.save, run=run)
    rows = tabulate(design, results, rng)
    text = experiment_tables.markdown(design, rows)
    written = {
        "tables.md": text.encode(),
        "tables.parquet": experiment_tables.parquet(rows),
        f"games.{plot}": experiment_plot.plot(results, plot),
    }
    for name, data in written.items():
        if data:
            with files.output(output / name) as stream:
                stream.write(data)
    console.notice(f"wrote {', '.join(name for name in written if written[name])} to {output}")
    print(text, end="")


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()

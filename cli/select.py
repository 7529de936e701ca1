"""`grammarlab select`: a society to a rule file."""

from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import DEFAULT_SEED, Encoding, Jobs, Output, Seed, Treebank
from grammarlab.cli.running import Scheduler, running
from grammarlab.cli.stages import Source, read_with_trees, result_to


def command(
    source: Source = None,
    output: Output = None,
    fittest: Annotated[
        bool, typer.Option("--fittest", help="The fittest agent, whatever it scores.")
    ] = False,
    agent: Annotated[int | None, typer.Option(metavar="ID", help="This agent's grammar.")] = None,
    voices: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=26,
            metavar="N",
            help="The most voices in a consensus. [default: 1; 3 for other models]",
        ),
    ] = None,
    core: Annotated[
        bool, typer.Option("--core", help="Leave out the detail's patterns on phrases.")
    ] = False,
    max_rules: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Keep the N lines that pay most, words included."),
    ] = None,
    keep_trees: Annotated[
        bool, typer.Option("--keep-trees", help="Append the trees. Mind their licence.")
    ] = False,
    treebank: Treebank = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = None,
) -> None:
    """Write a society's best grammar: the patterns that its agents propose, settled.

    Example:
      grammarlab select society.parquet -o after.rules
      grammarlab select society.parquet --core -o core.rules
      grammarlab select society.parquet --voices 3 -o consensus.rules
    """
    from grammarlab.selection import select

    with result_to(output) as write, running("select", jobs, scheduler) as run:
        value, (trees,) = read_with_trees(source, encoding, treebank)
        grammar = select(
            value,
            fittest=fittest,
            agent=agent,
            voices=voices,
            core=core,
            max_rules=max_rules,
            keep_trees=keep_trees,
            trees=trees,
            seed=seed,
            run=run,
            notice=console.notice,
        )
        write(grammar)

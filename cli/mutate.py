"""`grammarlab mutate`: rule discovery (GRAEL-2)."""

from typing import Annotated, Any, Literal

import typer

from grammarlab.cli import games


@games.with_options(games.OPTIONS, games.play)
def command(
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

    typed = games.take_settings(options)
    if method == "paper":
        games.only_for("learned", ["mutants"] if mutants else [])
        games.play(mutate_by_paper, games.for_the_paper(typed), **options)
    else:
        games.only_for("paper", typed)
        games.play(mutate, {"mutants": mutants or MUTANTS}, **options)

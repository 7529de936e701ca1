"""`grammarlab evolve`: language games and generations (GRAEL-1)."""

from typing import Annotated, Any, Literal

import typer

from grammarlab.cli import games


@games.with_options(
    (name for name in games.OPTIONS if name not in ("noise", "lifespan")), games.play
)
def command(
    method: Annotated[
        Literal["contrastive", "paper"],
        typer.Option(help="Lessons with two sides, or the paper's."),
    ] = "contrastive",
    **options: Any,
) -> None:
    """Let agents parse each other's sentences, learn from their mistakes, and breed.

    Example:
      grammarlab induce train.mrg | grammarlab evolve | grammarlab select -o after.rules
      grammarlab induce train.mrg --model pmpg | grammarlab evolve --method paper --agents 20
    """
    from grammarlab.evolution import evolve
    from grammarlab.paper.evolution import evolve as evolve_by_paper

    typed = games.take_settings(options)
    if method == "paper":
        games.play(evolve_by_paper, games.for_the_paper(typed), **options)
    else:
        games.only_for("paper", (name for name in typed if name not in games.CONTRASTIVE))
        games.play(evolve, typed, **options)

"""`grammarlab mutate`: rule discovery (GRAEL-2)."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from grammarlab.cli import console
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
from grammarlab.cli.parse import Input, Language
from grammarlab.cli.running import Resume, Scheduler, running
from grammarlab.cli.stages import Agents, Source, Validation, read_grammar, result_to
from grammarlab.errors import GrammarlabError
from grammarlab.paper.settings import flag

_FOR_TREES = "mutants", "agents", "validation", "treebank", "replace", "add", "scheduler", "resume"


def command(
    context: typer.Context,
    method: Annotated[
        Literal["learned", "paper"],
        typer.Option(help="A channel that learns which edits pay, or the paper's blind one."),
    ] = "learned",
    mutants: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="The most rules that the learned channel guesses; 0: only those that the trees "
            "show. [default: 3000]",
        ),
    ] = None,
    suite: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add the fewest lines that these good cases need."),
    ] = None,
    text: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add the fewest lines that let these sentences parse."),
    ] = None,
    kind: playing.TextKind = Input.auto,
    language: Language = "en",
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

    With --suite or --text it needs no trees, and writes a grammar. The options of games and
    generations go with `--method paper`.

    Example:
      grammarlab mutate toy.cfg --suite toy.suite -o grown.rules
      grammarlab induce train.mrg | grammarlab mutate | grammarlab evolve -o society.parquet
      grammarlab mutate society.parquet --method paper --noise 0.2 -o mutated.parquet
    """
    from grammarlab.mutation import MUTANTS, mutate
    from grammarlab.paper.discovery import mutate as mutate_by_paper

    typed = playing.typed(context)
    files = playing.TextFiles(text, kind.value, None, language)
    if suite or text:
        given = (name for name in _FOR_TREES if context.params[name])
        for name in (*["method paper"] * (method == "paper"), *typed, *given):
            raise GrammarlabError(
                f"{flag(name)} is for learning from trees; leave it out, or run a second `mutate` "
                f"for {'--suite' if suite else '--text'}"
            )
        return _grow(source, suite, files, output, jobs, encoding)
    stage: Callable
    if method == "paper":
        playing.only_for("learned", [] if mutants is None else ["mutants"])
        stage, arguments = mutate_by_paper, playing.for_the_paper(typed) | {"seed": seed}
    else:
        playing.only_for("paper", typed)
        stage, arguments = mutate, {"mutants": MUTANTS if mutants is None else mutants}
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


def _grow(
    source: Path | None,
    suite: Path | None,
    files: playing.TextFiles,
    output: Path | None,
    jobs: int | None,
    encoding: str | None,
) -> None:
    from grammarlab.formats.files import check_one_standard
    from grammarlab.formats.suite import read_suite
    from grammarlab.mutation.growth import grow

    check_one_standard(source or Path("-"), suite, files.text)
    with result_to(output, jobs) as write:
        grammar = read_grammar(source, encoding, jobs, trees=True)
        cases = read_suite(suite, grammar, encoding, console.warning) if suite else None
        text = files.read(grammar, encoding)["text"] if files.text else None
        with running("mutate", jobs) as run:
            grown = grow(grammar, text, suite=cases, run=run, notice=console.notice)
        write(grown)

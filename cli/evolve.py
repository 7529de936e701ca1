"""`grammarlab evolve`: language games and generations (GRAEL-1)."""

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
from grammarlab.formats import files


def command(
    context: typer.Context,
    method: Annotated[
        Literal["contrastive", "paper"],
        typer.Option(help="Lessons with two sides, or the paper's."),
    ] = "contrastive",
    text: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also learn from these sentences, which have no trees."),
    ] = None,
    kind: playing.TextKind = Input.auto,
    language: Language = "en",
    parses: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also learn from another parser's trees.")
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Parse --text with a neural parser over this pretrained encoder: "
            "a name on the Hugging Face hub, or a folder.",
        ),
    ] = None,
    suite: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Make the least change that lets these cases pass."),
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
    """Let agents parse each other's sentences, and learn from their mistakes.

    Example:
      grammarlab induce train.mrg | grammarlab evolve | grammarlab select -o after.rules
      grammarlab evolve after.rules --treebank more.mrg | grammarlab select -o updated.rules
      grammarlab evolve after.rules --suite my.suite | grammarlab select -o taught.rules
      grammarlab evolve toy.cfg --text sentences.txt -o toy.rules
      grammarlab induce train.mrg --model pmpg | grammarlab evolve --method paper --agents 20
    """
    from grammarlab.evolution import evolve
    from grammarlab.paper.evolution import evolve as evolve_by_paper
    from grammarlab.teacher import NEEDS_TEXT
    from grammarlab.text_learning import learn_from_text

    if suite:
        return _learn_from_suite(context, source, suite, output, jobs, encoding)
    typed = playing.typed(context)
    heard = playing.TextFiles(text, kind.value, parses, language)
    if teacher is not None and text is None:
        raise GrammarlabError(NEEDS_TEXT)
    stage: Callable
    if method == "paper":
        if text or parses:
            raise GrammarlabError(
                "the paper's games need a treebank's tree for each sentence; "
                f"leave out {'--text' if text else '--parses'}, or `--method paper`"
            )
        stage, arguments = evolve_by_paper, playing.for_the_paper(typed) | {"seed": seed}
    else:
        audience = playing.take_audience(typed)
        playing.only_for("paper", (name for name in typed if name not in playing.CONTRASTIVE))
        stage, arguments = evolve, typed | audience | {"seed": seed, "notice": console.notice}
        if text or parses:
            stage, arguments = learn_from_text, arguments | {"teacher": teacher}
    playing.play(
        "evolve",
        stage,
        arguments,
        heard,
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


def _learn_from_suite(
    context: typer.Context,
    source: Path | None,
    suite: Path,
    output: Path | None,
    jobs: int | None,
    encoding: str | None,
) -> None:
    from grammarlab.formats.suite import read_suite
    from grammarlab.suite_learning import learn_from_suite

    heeded = {"source", "suite", "output", "jobs", "encoding", "seed"}
    for option in context.command.params:
        if option.name not in heeded and context.params.get(option.name or "") != option.default:
            raise GrammarlabError(
                f"--suite does not go with {option.opts[0]}; leave that out, or learn in two "
                f"steps: grammarlab evolve {option.opts[0]} ... | grammarlab evolve --suite FILE"
            )
    files.check_one_standard(source or "-", suite)
    with result_to(output, jobs) as write:
        grammar = read_grammar(source, encoding, jobs, trees=True)
        cases = read_suite(suite, grammar, encoding, console.warning)
        with running("evolve", jobs) as run:
            write(learn_from_suite(grammar, cases, run=run, notice=console.notice))

"""`grammarlab audit`: where an annotator's next hour is best spent."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import All, Top, limit, write_json, write_listing
from grammarlab.cli.options import (
    DEFAULT_SEED,
    Continuous,
    Encoding,
    Jobs,
    Json,
    KeepFunctions,
    Lemmas,
    Output,
    Seed,
    SkipBad,
    Treebanks,
    reading,
)
from grammarlab.cli.parse import Input, Language
from grammarlab.errors import GrammarlabError, InputError

_SCREENFUL = 10


def command(
    context: typer.Context,
    treebanks: Treebanks = None,
    grammar: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Read sentences, not trees, and rank them by this grammar's doubt."
        ),
    ] = None,
    kind: Annotated[
        Input, typer.Option("--input", help="With --grammar: what the file holds, as for parse.")
    ] = Input.auto,
    language: Language = "en",
    top: Top = None,
    everything: All = False,
    as_json: Json = False,
    output: Output = None,
    keep_functions: KeepFunctions = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    skip_bad: SkipBad = False,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    encoding: Encoding = None,
) -> None:
    """Find likely annotation errors, or sentences to annotate next.

    Each tree is judged by agents who have not seen it, and those that they are surest are wrong
    come first. With --grammar, list the sentences of a file that the grammar is least sure of.

    Example:
      grammarlab audit train.mrg --top 20
      grammarlab audit sentences.txt --grammar best.rules
    """
    from grammarlab.cli.running import running
    from grammarlab.formats import files
    from grammarlab.formats.treebank import stream_treebank
    from grammarlab.formats.treebank.syntax import NO_TREE
    from grammarlab.formats.views.audit_text import suspect_lines, suspects_json

    most = limit(top, everything or as_json, _SCREENFUL)
    if grammar is None and kind not in (Input.auto, Input.trees):
        raise GrammarlabError("sentences are ranked by a grammar's doubt; add --grammar FILE")
    if grammar and (keep_functions or lemmas or continuous or skip_bad):
        raise GrammarlabError("with --grammar the input is sentences; leave out options for trees")
    with files.output(output) as stream:
        if grammar:
            _rank(
                stream, grammar, treebanks or ["-"], kind, language, most, as_json, jobs, encoding
            )
            return
        from grammarlab.workbench.audit import audit

        arriving = stream_treebank(treebanks or [], **reading(context))
        try:
            located = list(arriving)
        except InputError as fault:
            if fault.message == NO_TREE:
                fault.message += "; to rank sentences for annotation, add --grammar FILE"
            raise
        with running("audit", jobs) as run:
            trees = [one.tree for one in located]
            suspects = audit(trees, seed=seed, run=run, notice=console.notice)
        if as_json:
            write_json(stream, suspects_json(suspects, located, most))
        else:
            write_listing(stream, suspect_lines(suspects, located, most))


def _rank(
    stream: BinaryIO,
    grammar: Path,
    names: list[str],
    kind: Input,
    language: str,
    most: int | None,
    as_json: bool,
    jobs: int | None,
    encoding: str | None,
) -> None:
    from grammarlab.cli.stages import read_grammar, read_located, read_text
    from grammarlab.formats import files
    from grammarlab.formats.views.audit_text import doubtful_json, doubtful_lines
    from grammarlab.workbench.uncertainty import worth_annotating

    if len(names) > 1:
        raise GrammarlabError("--grammar ranks the sentences of one file; join them with cat")
    path = Path(names[0])
    files.check_one_standard(path, grammar)
    loaded = read_grammar(grammar, encoding, jobs, trees=True)
    lines: list[int | None]
    if kind.value == "trees":
        located = read_located(path, encoding, loaded)
        sentences, lines = [one.tree.sentence() for one in located], [one.line for one in located]
    else:
        sentences = [*read_text(path, kind.value, language, encoding, loaded)]
        lines = [getattr(one, "line", n) for n, one in enumerate(sentences, 1)]
    with console.progress("audit"):
        found = worth_annotating(loaded, sentences, jobs)
    if as_json:
        write_json(stream, doubtful_json(found, files.source_name(path), lines, most))
    else:
        write_listing(stream, doubtful_lines(found, files.source_name(path), lines, most))

"""`grammarlab test`: a grammar against a suite of cases."""

from __future__ import annotations

import gc
import pickle
import time
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import All, write_json, write_listing
from grammarlab.cli.options import Encoding, Jobs, Json, Output
from grammarlab.cli.parse import Beam, Decode, DecodeOption, GrammarArgument
from grammarlab.cli.stages import read_grammar
from grammarlab.errors import GrammarlabError
from grammarlab.formats import files

if TYPE_CHECKING:
    from grammarlab.parser import Parser

FAILED = 1
_IN_FULL = 10
_POLL = 0.05  # seconds


def command(
    grammar: GrammarArgument,
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A file of cases, one a line.")],
    update: Annotated[
        bool, typer.Option("--update", help="In SUITE, record the parse of each plain sentence.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Run again whenever a file is saved.")
    ] = False,
    everything: All = False,
    as_json: Json = False,
    decode: DecodeOption = Decode.brackets,
    beam: Beam = None,
    jobs: Jobs = None,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Check a grammar against a suite of good and starred sentences.

    The exit code is 1 if a case fails. A case is a whole tree, or a line such as these:

      Owls hoot .                          # it has a full parse
      I saw [NP Ada with a hat] today/NN   # its parse has these brackets and tags
      *the saw Ada                         # it has no full parse
      *I [VP saw [NP Ada with a lens]]     # its parse does not have these brackets
      TODO Owls hoot loudly .              # it is known to fail

    Example:
      grammarlab test best.rules my.suite
      grammarlab test best.rules my.suite --watch
    """
    from grammarlab.formats.load import included_paths
    from grammarlab.formats.suite import read_suite
    from grammarlab.formats.views.suite_text import report_json, report_lines
    from grammarlab.parser import Parser
    from grammarlab.workbench.testing import test

    _check_request(grammar, suite, update, watch)

    def rule_files() -> list[Path]:
        return [grammar, *included_paths(grammar, encoding)]

    lexicon_of = lru_cache(1)(pickle.loads)

    @lru_cache(1)
    def parser_at(stamps: tuple) -> Parser:
        """It is kept, with its parses, until one of the rule files is saved."""
        parser = Parser(read_grammar(grammar, encoding, jobs), decode.value, beam or None)
        parser.parse = cache(parser.parse)  # type: ignore[method-assign]
        if watch:  # Most edits leave the lexicon alone, and it remembers each word's tags.
            parser.tagger.lexicon = lexicon_of(pickle.dumps(parser.tagger.lexicon))
        return parser

    def run() -> bool:
        with files.output(output) as stream:
            parser = parser_at(tuple(_stamps(rule_files())) if watch else ())
            if update:
                _record(parser, suite, encoding, jobs)
            cases = read_suite(suite, parser.grammar, encoding, console.warning)
            with console.progress("test"):
                report = test(parser, cases, jobs=jobs)
            if as_json:
                write_json(stream, report_json(report))
            else:
                write_listing(stream, report_lines(report, None if everything else _IN_FULL))
        return bool(report)

    if watch:
        _watch(lambda: [suite, *rule_files()], run)
    elif not run():
        raise typer.Exit(FAILED)


def _check_request(grammar: Path, suite: Path, update: bool, watch: bool) -> None:
    files.check_one_standard(grammar, suite)
    if update and watch:
        raise GrammarlabError("--watch with --update would record every change; leave one out")
    if update and not suite.is_file():
        raise GrammarlabError(f"--update rewrites the suite, but {suite} is no file; name one")
    for path in (grammar, suite):
        if watch and not path.is_file():
            raise GrammarlabError(f"--watch looks at files, but {path} is none; name one")


def _record(parser: Parser, path: Path, encoding: str | None, jobs: int | None) -> None:
    from grammarlab.base.frozen import counted
    from grammarlab.formats.recording import Recording
    from grammarlab.formats.suite import KNOWN
    from grammarlab.parser.judging import judge_all

    recording, unparsed = Recording(path, parser.grammar, encoding), 0
    for case, parse in judge_all(parser, recording.open_cases(), jobs):
        if parse.tree and parse.complete and not parse.backed_off:
            recording.record(case, parse.tree)
        elif not case.tree and not case.known:
            recording.mark_known(case)
            unparsed += 1
    recording.save()
    marked = f"; {unparsed:,} without a full parse, marked {KNOWN}" * bool(unparsed)
    console.notice(f"{path}: {counted(recording.changes, 'line')} changed{marked}")


def _watch(wanted: Callable[[], list[Path]], run: Callable[[], object]) -> None:
    """Until Ctrl-C. A file that is being saved may be missing or half written for a moment."""
    paths: list[Path] = []
    while True:
        paths += [path for path in wanted() if path not in paths]
        seen = latest = _stamps(paths)
        has_failed = False
        try:
            run()
        except (GrammarlabError, FileNotFoundError, PermissionError) as error:
            console.error(console.describe(error))
            has_failed = True
        console.notice(f"--- {time.strftime('%X')}: waiting for a change; Ctrl-C ends this ---")
        gc.collect()  # while nobody waits for it, and so not in the next run
        while True:
            time.sleep(_POLL)
            if has_failed:  # A file that is included may be yet to come.
                paths += [path for path in wanted() if path not in paths]
            earlier, latest = latest, _stamps(paths)
            if seen != latest == earlier:
                break


def _stamps(paths: list[Path]) -> list[tuple[int, ...]]:
    stamps: list[tuple[int, ...]] = []
    for path in paths:
        try:
            status = path.stat()
            stamps.append((status.st_mtime_ns, status.st_size, status.st_ino))
        except OSError:
            stamps.append(())
    return stamps

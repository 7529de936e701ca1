"""`grammarlab diff`: what changed between two grammars, societies or agents."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.git import git_sides
from grammarlab.cli.listing import All, Symbols, Top, Words, limit, write_json, write_listing
from grammarlab.cli.options import Encoding, Jobs, Json, Output
from grammarlab.cli.parse import Input, Language
from grammarlab.cli.stages import read_grammar, read_text, read_trees
from grammarlab.errors import GrammarlabError

if TYPE_CHECKING:
    from grammarlab.grammar import Grammar

DIFFERENT = 1
_RULES, _WORDS, _SENTENCES = 12, 8, 3


class Kind(StrEnum):
    added = "added"
    removed = "removed"
    reweighted = "reweighted"


def command(
    first: Annotated[Path, typer.Argument(metavar="A", help="A grammar or society, or -.")],
    second: Annotated[
        Path | None, typer.Argument(metavar="B", help="Another. Not needed with --agents.")
    ] = None,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    agents: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="ID ID", help="Compare two agents, of one society or of A and B."),
    ] = None,
    on: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Parse these trees or sentences; rank by the effect."),
    ] = None,
    suite: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Say which of these cases changed.")
    ] = None,
    kind: Annotated[
        Input, typer.Option("--input", help="What --on holds, as for parse.")
    ] = Input.auto,
    language: Language = "en",
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Do not parse the trees that A or B carries.")
    ] = False,
    git: Annotated[
        bool, typer.Option("--git", help="Take the arguments that git gives to a diff driver.")
    ] = False,
    symbols: Symbols = None,
    words: Words = None,
    kinds: Annotated[
        list[Kind] | None, typer.Option("--kind", help="Only this kind of change. Repeatable.")
    ] = None,
    top: Top = None,
    everything: All = False,
    as_json: Json = False,
    output: Output = None,
    jobs: Jobs = None,
    encoding: Encoding = None,
) -> None:
    """Show the rules added, removed and re-weighted from A to B.

    The changes that move the most parses come first, grouped by phrase, each also in words, and the
    detail comes last. The exit code is 0 if the grammars are the same, 1 if they differ, and 2 on
    trouble.

    Example:
      grammarlab diff before.rules after.rules --word with
      grammarlab diff before.rules after.rules --on dev.mrg
      grammarlab diff before.rules after.rules --suite my.suite
      grammarlab diff run.parquet --agents 3 7
    """
    from grammarlab.formats import files
    from grammarlab.formats.suite import read_suite
    from grammarlab.formats.views.diff_json import diff_json, parse_diff_json
    from grammarlab.formats.views.diff_text import diff_lines, parse_diff_lines
    from grammarlab.formats.views.display import line
    from grammarlab.formats.views.suite_text import suite_diff_json, suite_diff_lines
    from grammarlab.workbench.diff import KINDS, diff_grammars

    files.check_one_standard(first, second, on, suite)
    if more and not git:
        raise GrammarlabError("name two grammars; if git runs this command, add --git to it")
    with files.output(output) as stream:
        if not git:
            names, sides = _sides(first, second, agents, encoding, jobs, not (on or estimate))
        elif compared := git_sides(stream, first, second, more or [], encoding):
            names, sides = compared
        else:
            return
        before, after = sides
        diff = diff_grammars(before, after)
        parses = sample = cases = None
        if suite:
            from grammarlab.workbench.suite_diff import diff_cases

            asked = read_suite(suite, after, encoding, console.warning)
            cases = diff_cases(before, after, asked, diff, jobs)
        if on:
            from grammarlab.workbench.parse_diff import diff_parses

            given = _trees_or_sentences(on, kind, language, encoding, before, after)
            parses = diff_parses(before, after, given, diff, jobs)
        elif not estimate and _is_worth_parsing(len(diff.rules), before, after):
            from grammarlab.workbench.parse_diff import diff_on_own_trees

            sample = diff_on_own_trees(before, after, diff, jobs)
        if (parses or sample) and before.has_function_tags != after.has_function_tags:
            tagged = names[after.has_function_tags]
            console.notice(f"only {tagged} has function tags, so parses are compared without them")
        matching = (parses or sample or diff).rules.matching(
            symbols or (), words or (), kinds or KINDS
        )
        if as_json:
            on_treebank = {"on": parse_diff_json(parses, top)} if parses else {}
            on_suite = {"suite": suite_diff_json(cases)} if cases else {}
            write_json(stream, diff_json(diff, names, top, matching) | on_treebank | on_suite)
        else:
            most, words_too = limit(top, everything, _RULES), _WORDS * (top is None and not words)
            write_listing(stream, diff_lines(diff, names, most, matching, words_too))
            if sample:
                note = f"Moves were counted on {sample.size} of the grammar's own sentences."
                write_listing(stream, [line(note, "dim")])
            several, most = len(diff.compared_voices) > 1, limit(top, everything, _SENTENCES)
            if parses:
                write_listing(
                    stream, parse_diff_lines(parses, files.source_name(on), several, most)
                )
            if cases:
                write_listing(stream, suite_diff_lines(cases, several, most))
    if not (diff.same or git):  # git takes any other code than 0 for a crash
        raise typer.Exit(DIFFERENT)


def _is_worth_parsing(changes: int, *grammars: Grammar) -> bool:
    """A few changes need no ranking, and grammars of fragments are slow to compile."""
    has_trees = any(grammar.trees for grammar in grammars)
    return changes > _RULES and has_trees and all(g.model.learns_patterns for g in grammars)


def _trees_or_sentences(
    path: Path, kind: Input, language: str, encoding: str | None, before: Grammar, after: Grammar
) -> list:
    from grammarlab.formats.files import read_lines
    from grammarlab.formats.treebank.universal import is_row

    lines = read_lines(path, encoding) if kind == Input.auto and path.is_file() else ()
    first = next(filter(None, map(str.strip, lines)), "(")
    if kind.value == "trees" or (kind.value == "auto" and (first[0] in "(<#%*" or is_row(first))):
        return read_trees(path, encoding, before, after)
    return [*read_text(path, kind.value, language, encoding, after)]


def _sides(
    first: Path,
    second: Path | None,
    agents: tuple[int, int] | None,
    encoding: str | None,
    jobs: int | None,
    trees: bool,
) -> tuple[list[str], list[Grammar]]:
    """The names and grammars of what is compared."""
    from grammarlab.formats.files import source_name
    from grammarlab.formats.load import load
    from grammarlab.workbench.inspection import agent_grammar

    if second is None and agents is None:
        raise GrammarlabError("name two grammars, or a society with --agents ID ID")
    paths = [first, second or first]
    if agents is None:
        grammars = [read_grammar(path, encoding, jobs, trees) for path in paths]
        return list(map(source_name, paths)), grammars
    loaded = {path: load(path, encoding, console.warning) for path in dict.fromkeys(paths)}
    sides = list(zip(paths, agents, strict=True))
    names = [f"{source_name(path)}, agent {number}" for path, number in sides]
    return names, [agent_grammar(loaded[path], number) for path, number in sides]

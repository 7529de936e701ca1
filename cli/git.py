"""What `diff --git` makes of the arguments that git gives to a diff driver."""

from __future__ import annotations

from contextlib import suppress
from difflib import unified_diff
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from grammarlab.cli import console
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files
from grammarlab.formats.text import visible

if TYPE_CHECKING:
    from grammarlab.grammar import Grammar


def git_sides(
    stream: BinaryIO, path: Path, old: Path | None, more: list[str], encoding: str | None
) -> tuple[list[str], list[Grammar]] | None:
    """The names and the grammars to compare, or None if their lines have been shown instead.

    That is so for a file that is new, deleted, faulty or has %include, whose older copy git puts
    in another folder. `more` is: hash, mode, new file, hash, mode, and after a move the new path.
    """
    from grammarlab.formats.load import loads, only_grammar

    if old is None:
        console.write_lines(stream, [visible(f"{path} has clashes that are not yet resolved")])
        return None
    if len(more) < 5:
        raise GrammarlabError("--git takes git's seven arguments; leave it out to name two files")
    names = [f"a/{path}", f"b/{more[5] if more[5:] else path}"]
    # git calls a file that does not exist /dev/null, on Windows too.
    copies = (old, more[1]), (Path(more[2]), more[4])
    versions = [b"" if mode == "." else files.read_bytes(copy) for copy, mode in copies]
    with suppress(GrammarlabError):
        values = (loads(data, "", encoding, lambda warning: None, False) for data in versions)
        return names, [*map(only_grammar, values)]
    try:
        texts = [files.decode(data, str(path), encoding).splitlines() for data in versions]
        lines = [*unified_diff(texts[0], texts[1], names[0], names[1], lineterm="")]
    except InputError:
        lines = [f"{names[0]} and {names[1]} differ, and are not both text"]
    console.write_lines(stream, (visible(line, "\t") for line in lines))
    return None

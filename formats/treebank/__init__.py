"""Treebanks as their publishers ship them, read into clean trees."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Unpack

from grammarlab.errors import InputError
from grammarlab.formats.files import source_name
from grammarlab.formats.kinds import EMPTY
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.treebank.cleanup import Located, clean_trees
from grammarlab.formats.treebank.reading import Options, Reading
from grammarlab.formats.treebank.sources import Source, treebank_files
from grammarlab.tree import Tree, Treebank
from grammarlab.tree.dependencies import DEPENDENCIES, has_relations, is_of_dependencies

__all__ = [
    "Located",
    "check_kind",
    "parse_trees",
    "read_tree",
    "read_treebank",
    "stream_treebank",
]

NO_DEPENDENCIES = (
    "the grammar is not one of dependencies; induce one from CoNLL-U, or if its labels are "
    f"relations such as nsubj-L, add the line %cleaned {DEPENDENCIES}"
)


def read_treebank(sources: Source | Iterable[Source], **options: Unpack[Options]) -> Treebank:
    """The clean trees of files, folders and `nltk:treebank`; with no source, of standard input.

    `encoding` is that of the files. `keep_functions` keeps NP-SBJ. With `lemmas`, a leaf may be
    (TAG word lemma) or (TAG word-lemma). With `continuous`, crossing branches are raised.
    `cleaning` takes the attribute of that name of an earlier treebank, to read these trees alike.
    With `bare_words`, a word needs no tag of its own, as in the parses of S -> 'tick' S.
    With `skip_bad`, a broken tree is no error; without `check_limits`, a huge one is none.
    `notice` hears of each tree that is left out, and once of what cleaning has removed.
    """
    reading = Reading(**options)
    return _collect(_stream(sources, reading), reading)


def stream_treebank(
    sources: Source | Iterable[Source], **options: Unpack[Options]
) -> Iterator[Located]:
    """The trees of `read_treebank`, each with its place, as soon as it has been read."""
    return _stream(sources, Reading(**options))


def parse_trees(text: str, source: str = "text", **options: Unpack[Options]) -> Treebank:
    """The clean trees of a text, as `read_treebank` reads them from a file. There may be none."""
    reading = Reading(**options)
    trees = _collect(clean_trees(text.split("\n"), source, reading), reading)
    reading.report()
    return trees


def check_kind(trees: Sequence[Tree], cleaning: Iterable[str], source: str) -> None:
    """Refuse dependencies for a grammar of phrases, by its `cleaning`, and the other way round."""
    if DEPENDENCIES not in cleaning and any(map(is_of_dependencies, trees[:1])):
        raise InputError(f"these trees are dependencies, but {NO_DEPENDENCIES}", source)
    if DEPENDENCIES in cleaning and 2 * sum(map(has_relations, trees[:20])) < len(trees[:20]):
        finding = "the grammar is one of dependencies, but these trees name no relations"
        raise InputError(f"{finding} such as nsubj-L; give CoNLL-U", source)


def _stream(sources: Source | Iterable[Source], reading: Reading) -> Iterator[Located]:
    listed: list[Source | None] = [sources] if isinstance(sources, str | Path) else [*sources]
    for source in listed or [None]:
        blank = barren = True
        for name, lines in treebank_files(source, reading.encoding, reading.notice):
            first, lines = _first_text(lines)
            blank = blank and not first
            for located in clean_trees(lines, name, reading):
                barren = False
                yield located
        if barren:
            raise InputError(EMPTY if blank else "found no tree with words", source_name(source))
    reading.report()


def _first_text(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, if there is one, and all the lines."""
    for blanks, line in enumerate(lines):
        if line.strip():
            return line, chain(repeat("", blanks), [line], lines)
    return "", lines


def _collect(trees: Iterator[Located], reading: Reading) -> Treebank:
    with _collector_paused():
        read = [located.tree for located in trees]
    return Treebank(read, reading.cleaning)  # Only now is it known whether they were CoNLL-U.


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Trees hold no cycles, and searching a million new nodes for some doubles the reading time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()

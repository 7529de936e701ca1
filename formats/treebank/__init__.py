"""Treebanks as their publishers ship them, read into clean trees."""

from __future__ import annotations

import gc
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from grammarlab.errors import InputError, LimitError
from grammarlab.formats.files import source_name
from grammarlab.formats.kinds import EMPTY, GRAMMAR_AS_TREES
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.treebank.passages import Passage, passages
from grammarlab.formats.treebank.penn import TreeReader
from grammarlab.formats.treebank.sources import treebank_texts
from grammarlab.limits import MAX_CHILDREN, MAX_DEPTH, MAX_WORDS
from grammarlab.tree import Tree
from grammarlab.tree.cleaning import Cleaner

__all__ = ["parse_trees", "read_tree", "read_treebank", "stream_trees"]

Notice = Callable[[str], None]

log_notice: Notice = logging.getLogger("grammarlab").warning
_TREE_LINE = re.compile(r"^[ \t]*\(", re.MULTILINE)
_MAX_NAMED = 20


def read_treebank(
    sources: Sequence[str | Path],
    *,
    encoding: str | None = None,
    keep_functions: bool = False,
    lemmas: bool = False,
    skip_bad: bool = False,
    check_limits: bool = True,
    notice: Notice = log_notice,
) -> list[Tree]:
    """The clean trees of files, folders and `nltk:treebank`; with no source, of standard input."""
    trees: list[Tree] = []
    inputs: Sequence[str | Path | None] = sources
    for source in inputs or [None]:
        before, blank = len(trees), True
        for name, text in treebank_texts(source, encoding, notice):
            blank = blank and not text.strip()
            trees += parse_trees(
                text,
                name,
                keep_functions=keep_functions,
                lemmas=lemmas,
                skip_bad=skip_bad,
                check_limits=check_limits,
                notice=notice,
            )
        if len(trees) == before:
            raise InputError(EMPTY if blank else "found no tree with words", source_name(source))
    return trees


def parse_trees(
    text: str,
    source: str = "text",
    *,
    keep_functions: bool = False,
    lemmas: bool = False,
    skip_bad: bool = False,
    check_limits: bool = True,
    notice: Notice = log_notice,
) -> list[Tree]:
    """The clean trees of one text. `notice` hears of each tree that is left out.

    With `lemmas`, a leaf may be (TAG word lemma). With `skip_bad`, a broken tree is no error.
    """
    reader, cleaner = TreeReader(source, lemmas), _cleaner_for(source, keep_functions)
    # A file of another kind is not a treebank with faults.
    skip_bad = skip_bad and bool(_TREE_LINE.search(text))
    trees: list[Tree] = []
    wordless: list[int] = []
    with _collector_paused():
        for passage in passages(text.split("\n"), source, eager=not skip_bad):
            try:
                cleaned = [cleaner(tree) for tree in _roots(reader, passage)]
                found = [tree for tree in cleaned if tree is not None]
                if check_limits and passage.text.count("(") >= MAX_DEPTH:
                    for tree in found:
                        _check_limits(tree, f"{source}, line {passage.line}")
            except (InputError, LimitError) as error:
                if not skip_bad or GRAMMAR_AS_TREES in error.args:
                    raise
                notice(f"skipped: {error}")
                continue
            trees += found
            if len(found) < len(cleaned):
                wordless.append(passage.line)
    if wordless:
        named = ", ".join(f"line {line}" for line in wordless[:_MAX_NAMED])
        more = f" and {len(wordless) - _MAX_NAMED} more" if len(wordless) > _MAX_NAMED else ""
        notice(f"{source}: no tree from {named}{more}: no words are left after cleaning")
    return trees


def stream_trees(lines: Iterable[str], source: str, lemmas: bool = False) -> Iterator[Tree]:
    """The trees that `parse_trees` gives, of any size, each as soon as its last line is there."""
    reader, cleaner = TreeReader(source, lemmas), _cleaner_for(source, keep_functions=False)
    for passage in passages(lines, source, eager=True):
        yield from filter(None, map(cleaner, _roots(reader, passage)))


def _cleaner_for(source: str, keep_functions: bool) -> Cleaner:
    return Cleaner(keep_functions, bare_traces=source.lower().endswith((".psd", ".psd.gz")))


def _roots(reader: TreeReader, passage: Passage) -> list[Tree]:
    roots = reader(passage)
    follows_another = len(roots) > 1 or passage.text[0] != "("
    if follows_another and any(root.is_tag for root in roots):
        message = "a tagged word stands outside the tree; put one pair of brackets round it all"
        raise InputError(message, reader.source, passage.line + passage.text.rstrip().count("\n"))
    return roots


def _check_limits(tree: Tree, place: str) -> None:
    words = depth = widest = 0
    level = [tree]
    while level:
        depth += 1
        below = [child for node in level for child in node.children]
        widest = max(widest, *[len(node.children) for node in level])
        level = [child for child in below if not isinstance(child, str)]
        words += len(below) - len(level)
    for size, limit, unit in (
        (words, MAX_WORDS, "words"),
        (depth, MAX_DEPTH, "levels of depth"),
        (widest, MAX_CHILDREN, "children under one node"),
    ):
        if size > limit:
            raise LimitError(
                f"{place}: the tree has {size} {unit}, and the limit is {limit}; "
                "split it, or leave it out with --skip-bad"
            )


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

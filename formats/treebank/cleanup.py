"""From what a reader gives to the clean trees of a file, with a notice of all that is left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grammarlab.base.limits import MAX_CHILDREN, MAX_DEPTH, MAX_WORDS
from grammarlab.errors import GrammarlabError, InputError, LimitError
from grammarlab.formats.treebank.detection import read_raw
from grammarlab.formats.treebank.reading import Raw, Reading
from grammarlab.tree import ROOT, Tree
from grammarlab.tree.cleaning import map_words, under_root, without_lemma
from grammarlab.tree.dependencies import DEPENDENCIES, Converted, is_of_dependencies

_MAX_NAMED = 20
_WORDS_SAMPLED = 100


class Located(NamedTuple):
    """A clean tree, with its file and the line on which it begins."""

    tree: Tree
    source: str
    line: int


def clean_trees(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Located]:
    wordless: list[int] = []
    sample: list[str] = []
    for raw in read_raw(lines, source, reading):
        if isinstance(raw, InputError):
            _skip(raw, reading)
        elif (tree := cleaned(raw, source, reading)) is None:
            wordless.append(raw.line)
        elif reading.check_limits and raw.size >= MAX_DEPTH and (how := excess(tree)):
            _skip(LimitError(f"{source}, line {raw.line}: {how}"), reading)
        else:
            if len(sample) < _WORDS_SAMPLED and not (reading.lemmas or raw.lemmas_apart):
                sample += tree.sentence().words
            yield Located(tree, source, raw.line)
    if len(sample) > 2 and _share_with_lemmas(sample) > 0.75 and not reading.lemma_example:
        reading.lemma_example = _lemma_example(sample)
    if wordless:
        named = ", ".join(f"line {line}" for line in wordless[:_MAX_NAMED])
        more = f" and {len(wordless) - _MAX_NAMED} more" if len(wordless) > _MAX_NAMED else ""
        reading.notice(f"{source}: no tree from {named}{more}: no words are left after cleaning")


def cleaned(raw: Raw, source: str, reading: Reading) -> Tree | None:
    if raw.tree is None:
        return None
    if raw.changes:
        reading.changed.update(raw.changes)
    if isinstance(raw.tree, Converted):
        return raw.tree
    if raw.spared or (DEPENDENCIES in reading.cleaning and is_of_dependencies(raw.tree)):
        tree = under_root((raw.tree,))
    else:
        tree = reading.cleaner(raw.tree, bare_traces=source.lower().endswith((".psd", ".psd.gz")))
    if tree and reading.lemmas and not raw.lemmas_apart:
        words = tree.sentence().words
        # A tree under TOP may have lost its lemmas already, and hold nothing but "well-known".
        if _share_with_lemmas(words) >= 0.5 and (raw.tree.label != ROOT or _lemma_example(words)):
            reading.changed["removed lemmas"] += 1
            return map_words(tree, without_lemma)
    return tree


def _share_with_lemmas(words: Iterable[str]) -> float:
    cut = [without_lemma(word) != word for word in words if word != "-"]
    return sum(cut) / max(1, len(cut))


def _lemma_example(words: Iterable[str]) -> str:
    """A word whose second half begins as its first does."""
    for word in words:
        lemma = word[len(without_lemma(word)) + 1 :]
        if lemma and lemma[:2].lower() == word[: min(2, len(lemma))].lower():
            return word
    return ""


def _skip(fault: GrammarlabError, reading: Reading) -> None:
    if not reading.skip_bad:
        raise fault
    reading.notice(f"skipped: {fault}")


def excess(tree: Tree) -> str | None:
    """How a tree is past the limits, if it is."""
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
            return (
                f"the tree has {size} {unit}, and the limit is {limit}; "
                "split it, or leave it out with --skip-bad"
            )
    return None

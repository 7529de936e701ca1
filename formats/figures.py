"""Choosing the trees to draw, and marking where two parses differ."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError
from grammarlab.tree import Tree
from grammarlab.tree.spans import unmatched

RED, GREEN = "red", "green"


class Figure(NamedTuple):
    """A tree to draw. The `marked` nodes go by their place in `Tree.subtrees`."""

    tree: Tree
    caption: str = ""
    marked: Container[int] = ()
    colour: str = RED


def contrast(first: Tree, second: Tree, captions: Sequence[str]) -> list[Figure]:
    """Two parses of a sentence, each with the nodes marked that the other lacks."""
    return [
        Figure(first, captions[0], unmatched(first, second), RED),
        Figure(second, captions[1], unmatched(second, first), GREEN),
    ]


def figures(trees: Sequence[Tree], numbers: Sequence[int] | None = None) -> list[Figure]:
    """All trees, or those with these numbers, which count from 1."""
    return [
        Figure(trees[number - 1], f"Sentence {number}" if len(trees) > 1 else "")
        for number in _checked(numbers, len(trees))
    ]


def paired_figures(
    first: Sequence[Tree],
    second: Sequence[Tree],
    names: Sequence[str],
    numbers: Sequence[int] | None = None,
    only_different: bool = False,
) -> list[Figure]:
    """The contrast for each sentence, or one figure where there is nothing to contrast."""
    if len(first) != len(second):
        raise GrammarlabError(
            f"{names[0]} has {counted(len(first), 'tree')} and {names[1]} has {len(second):,}; "
            "compare files of the same sentences"
        )
    chosen = []
    for number in _checked(numbers, len(first)):
        one, other, caption = first[number - 1], second[number - 1], f"Sentence {number}"
        if one.sentence().words != other.sentence().words:
            raise GrammarlabError(
                f"sentence {number} has other words in {names[0]} than in {names[1]}; "
                "compare files of the same sentences, in the same order"
            )
        if one != other:
            chosen += contrast(one, other, [f"{caption}, {name}" for name in names])
        elif not only_different:
            chosen.append(Figure(one, f"{caption}, the same in both"))
    return chosen


def _checked(numbers: Sequence[int] | None, size: int) -> Sequence[int]:
    for number in numbers or ():
        if not 1 <= number <= size:
            raise GrammarlabError(f"there is no sentence {number}; choose from 1 to {size}")
    return numbers or range(1, size + 1)

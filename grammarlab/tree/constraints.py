"""What an annotator knows of a sentence's tree: some of its brackets, and some of its tags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from grammarlab.base.frozen import abridged, counted
from grammarlab.errors import GrammarlabError
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.labels import short_names, without_features
from grammarlab.tree.morphology import part_of_speech
from grammarlab.tree.spans import Span

ANY_LABEL = "?"


class Constraints(NamedTuple):
    """Of two `brackets` over the same words, the first is the upper one. `tags` have positions.

    With `functions`, a bracket labelled NP is also met by an NP-SBJ, and acl by acl:relcl-R.
    """

    brackets: tuple[Span, ...] = ()
    tags: tuple[tuple[int, str], ...] = ()
    functions: bool = False

    def __bool__(self) -> bool:
        return bool(self.brackets or self.tags)

    def fits(self, wanted: str, label: str) -> bool:
        names = ANY_LABEL, label, without_features(label)
        return wanted in names or (self.functions and wanted in short_names(label))

    def from_below(self) -> list[Span]:
        """The brackets, each before those that hold it."""
        return sorted(self.brackets, key=lambda span: span.start - span.end)[::-1]

    def chains(self) -> dict[tuple[int, int], tuple[str, ...]]:
        """By start and end, the labels that must stand over those words, the lowest first."""
        chains: dict[tuple[int, int], tuple[str, ...]] = defaultdict(tuple)
        for label, start, end in self.from_below():
            chains[start, end] += (label,)
        return dict(chains)

    def singly(self) -> Iterator[Constraints]:
        """Each tag alone, and then each bracket alone, the shortest first."""
        yield from (Constraints((), (tag,)) for tag in self.tags)
        for bracket in self.from_below():
            yield Constraints((bracket,), (), self.functions)

    def hold_in(self, tree: Tree) -> bool:
        if not self:
            return True
        unmet, tags = self.chains(), set(self.tags)
        stack, end = [(tree, 0, iter(tree.children))], 0
        while stack:
            node, start, rest = stack[-1]
            if isinstance(child := next(rest, None), Tree):
                stack.append((child, end, iter(child.children)))
            elif child is not None:
                end += 1
            else:
                stack.pop()
                if node.is_tag:
                    tags -= {(start, node.label), (start, part_of_speech(node.label))}
                if (chain := unmet.get((start, end))) and self.fits(chain[0], node.label):
                    unmet[start, end] = chain[1:]
        return not tags and not any(unmet.values())

    def spelled(self, words: Sequence[str]) -> list[str]:
        """Each word with its marks, as they are typed."""
        marked = list(words)
        for position, tag in self.tags:
            marked[position] += f"/{tag}"
        for label, start, end in self.from_below():
            marked[start] = f"[{label} {marked[start]}"
            marked[end - 1] += "]"
        return marked


NO_CONSTRAINTS = Constraints()


class Annotated(Sentence):
    """Words with constraints on their tree. Its `tags` are None, as those are for all the words."""

    constraints = NO_CONSTRAINTS
    typed: tuple[str, ...] = ()  # as in an `Excerpt`, if its line had to be tokenized

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.constraints == constraints_of(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Sentence.__hash__

    def __repr__(self) -> str:
        text = abridged(" ".join(self.constraints.spelled(self.words)), 120)
        return f"<Sentence of {counted(len(self.words), 'word')}: {text}>"


def annotated(
    words: Iterable[str],
    brackets: Iterable[tuple[str, int, int]] = (),
    tags: Iterable[tuple[int, str]] = (),
    functions: bool = False,
) -> Annotated:
    """Brackets are a label, a start and an end, as in a slice. Tags are a position and a tag."""
    sentence, spans = Annotated(words), tuple(Span(*bracket) for bracket in brackets)
    size, fixed = len(sentence.words), tuple(sorted(dict(tags).items()))
    for label, start, end in (*spans, *((tag, i, i + 1) for i, tag in fixed)):
        if not 0 <= start < end <= size:
            raise GrammarlabError(
                f"{label} from {start} to {end} does not lie in a sentence of "
                f"{counted(size, 'word')}; count as in a slice, from 0"
            )
    for one, other in combinations(sorted(spans, key=lambda span: span.start), 2):
        if one.start < other.start < one.end < other.end:
            raise GrammarlabError(
                f"{one.label} from {one.start} to {one.end} crosses {other.label} from "
                f"{other.start} to {other.end}, so no tree has both; leave one out"
            )
    sentence.constraints = Constraints(spans, fixed, functions)
    return sentence


def constraints_of(sentence: object) -> Constraints:
    return sentence.constraints if isinstance(sentence, Annotated) else NO_CONSTRAINTS

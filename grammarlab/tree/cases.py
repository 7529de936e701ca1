"""What a grammar's keeper asks of it: good and starred sentences, with what is known of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from grammarlab.base.frozen import abridged, counted
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import NO_CONSTRAINTS, Constraints, annotated


@dataclass(frozen=True, repr=False)
class Case:
    """One line of a suite. The parser is shown the `words` alone.

    The parse must have the `marks`. A case that is a whole `tree` has that tree's brackets and
    tags as its marks, and allows no others. A starred case asks for the opposite, and a `known`
    one is expected to fail for now.
    """

    words: tuple[str, ...]
    marks: Constraints = NO_CONSTRAINTS
    tree: Tree | None = None
    starred: bool = False
    known: bool = False
    line: int = 0

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.words)

    @property
    def marked(self) -> Sentence:
        """The sentence that makes the parser keep to the marks."""
        return annotated(self.words, *self.marks) if self.marks else self.sentence

    def describes(self, tree: Tree) -> bool:
        """Whether a tree over the words is as the case has it, star or no star."""
        return str(tree) == str(self.tree) if self.tree else self.marks.hold_in(tree)

    def __str__(self) -> str:
        return "*" * self.starred + str(self.tree or " ".join(self.marks.spelled(self.words)))

    def __repr__(self) -> str:
        return f"<Case {abridged(str(self), 120)}>"


class Suite(list[Case]):
    """Cases, and the `source` that their lines are counted in."""

    def __init__(self, cases: Iterable[Case] = (), source: str = "the suite") -> None:
        super().__init__(cases)
        self.source = source

    def place(self, case: Case) -> str:
        return f"{self.source}, line {case.line}"

    def __repr__(self) -> str:
        return f"<Suite of {counted(len(self), 'case')} from {self.source}>"

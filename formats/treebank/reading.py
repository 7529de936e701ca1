"""What the reader of each format is given, and what it gives back."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple, TypedDict

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.running import Notice, log_notice
from grammarlab.tree import Tree, escape_brackets
from grammarlab.tree.cleaning import Cleaner
from grammarlab.tree.dependencies import DEPENDENCIES

NO_BREAK_SPACE = "\u00a0"
_SPACES = re.compile(r"\s+", re.ASCII)
_CLEANING = {
    "keep-functions": "keep_functions",
    "lemmas": "lemmas",
    "continuous": "continuous",
    DEPENDENCIES: "dependencies",
}


def spelled(text: str) -> str:
    """A word or a label as it must stand between brackets."""
    return intern(_SPACES.sub(NO_BREAK_SPACE, escape_brackets(text)))


class Options(TypedDict, total=False):
    """How to read trees. `read_treebank` describes each."""

    encoding: str | None
    keep_functions: bool
    lemmas: bool
    continuous: bool
    cleaning: Iterable[str]
    bare_words: bool
    skip_bad: bool
    check_limits: bool
    notice: Notice


@dataclass(kw_only=True)
class Reading:
    """The options for a set of files, and an account of what has been changed in their trees.

    With `parses`, the files hold a parser's output, so failures and blank lines are kept. With
    `dependencies`, all trees stand for dependencies, even those that do not show it.
    """

    encoding: str | None = None
    keep_functions: bool = False
    lemmas: bool = False
    continuous: bool = False
    cleaning: Iterable[str] = ()
    bare_words: bool = False
    skip_bad: bool = False
    check_limits: bool = True
    notice: Notice = log_notice
    parses: bool = False
    dependencies: bool = False

    def __post_init__(self) -> None:
        for name in self.cleaning:
            if name not in _CLEANING:
                choices = ", ".join(_CLEANING)
                raise GrammarlabError(f"{name[:40]!r} is no cleaning option; choose from {choices}")
            setattr(self, _CLEANING[name], True)
        self.cleaning = [name for name, option in _CLEANING.items() if getattr(self, option)]
        self.cleaner = Cleaner(self.keep_functions or self.dependencies)
        self._first: tuple[str, bool] | None = None
        self.changed: Counter[str] = Counter()
        self.lemma_example = ""
        # The tokens of bracketed trees met so far, by whether cleaning is sure to spare them.
        self.spared: dict[str, Tree | str] = {}
        self.suspect: dict[str, Tree | str] = {}

    def meet(self, source: str, has_arcs: bool) -> None:
        """Record what kind of trees the files hold, which must be the same for all."""
        first, had_arcs = self._first = self._first or (source, has_arcs)
        if has_arcs != had_arcs and not self.dependencies:
            kinds = "phrases", "dependencies"
            raise InputError(
                f"these trees are {kinds[has_arcs]}, but those of {first} are "
                f"{kinds[had_arcs]}; give treebanks of one kind",
                source,
            )
        if has_arcs and DEPENDENCIES not in self.cleaning:
            self.cleaning, self.cleaner = [*self.cleaning, DEPENDENCIES], Cleaner(True)

    def report(self) -> None:
        """Say in one line what was removed or changed, if anything was."""
        removed = [counted(number, kind) for kind, number in self.cleaner.removed.most_common()]
        if labels := self.cleaner.relabelled:
            examples = ", ".join(label[:40] for label, _ in labels.most_common(3))
            suffixes = "indices" if self.cleaner.keep_functions else "function tags and indices"
            removed.append(f"{suffixes} from {counted(labels.total(), 'label')} ({examples})")
        parts = [f"removed {', '.join(removed)}"] if removed else []
        parts += [f"{what} in {counted(number, 'tree')}" for what, number in self.changed.items()]
        if parts:
            self.notice(f"cleaning {'; '.join(parts)}")
        if self.lemma_example:
            self.notice(
                f"warning: words such as {self.lemma_example[:40]!r} seem to be word-lemma, and "
                "will not match plain text; remove the lemmas, as `grammarlab trees --lemmas` does"
            )


class Raw(NamedTuple):
    """A tree before cleaning. Among parses, a failure has no children and a blank line no tree."""

    tree: Tree | None
    line: int
    size: int = 0  # At least the number of its nodes.
    spared: bool = False  # Cleaning would change nothing below its root.
    lemmas_apart: bool = False  # Its lemmas had a place of their own, so no word is word-lemma.
    changes: tuple[str, ...] = ()  # What the reader did to it, for the report.


# A reader takes a file's lines and its name. It yields the fault of a broken tree and goes on, but
# raises a fault that makes the whole file unreadable.
Reader = Callable[[Iterable[str], str, Reading], Iterator[Raw | InputError]]

"""Finding the phrases of a treebank that match a line of a grammar."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from grammarlab.errors import GrammarlabError
from grammarlab.frozen import abridged
from grammarlab.grammar.matching import MARGIN, Match, Matcher
from grammarlab.grammar.rules import PARENT, Rule, Test, in_order, spell_word
from grammarlab.tree import Tree
from grammarlab.tree.cleaning import category
from grammarlab.workbench.contradictions import impossible_value


class Hit(NamedTuple):
    """A tree, its place among those searched (from 0), and its matching phrases, left to right."""

    tree: Tree
    number: int
    matches: tuple[Match, ...]

    def __repr__(self) -> str:
        return f"<Hit {abridged(str(self.matches[0].node))}>"


class Example(NamedTuple):
    """The words of a matching phrase, and those around it as far as a test can look."""

    before: tuple[str, ...]
    words: tuple[str, ...]
    after: tuple[str, ...]


class Query:
    """One line of a grammar, ready to be looked for in any number of trees."""

    def __init__(self, line: Rule) -> None:
        self.pattern = _on_ordinary_trees(line)
        if self.pattern.is_step or self.pattern.ancestors:
            raise GrammarlabError(
                f"{line} speaks of a backbone, which trees do not show; write ... for children "
                "that may be anything, and {if parent='S'} for the phrase above"
            )
        for test in line.tests:
            if reason := impossible_value(test):
                raise GrammarlabError(f"{test.name}={spell_word(test.value)} never holds: {reason}")
        self._matcher = Matcher([self.pattern])

    @property
    def may_name_functions(self) -> bool:
        labels = [node.label for node in self.pattern.nodes()]
        labels += [test.value for test in self.pattern.tests if test.place == PARENT]
        return any(category(label) != label for label in labels)

    def __call__(self, tree: Tree) -> tuple[Match, ...]:
        """Left to right, and a phrase before those inside it."""
        found = list(self._matcher.matches(tree))[::-1]
        return tuple(sorted(found, key=lambda match: (match.start, -match.end)))


def search(pattern: Rule, trees: Iterable[Tree]) -> Iterator[Hit]:
    """The trees with a phrase that matches a rule or a pattern, each as soon as it is found."""
    query = Query(pattern)
    return (Hit(tree, n, found) for n, tree in enumerate(trees) if (found := query(tree)))


def examples_of(
    lines: Sequence[Rule], trees: Iterable[Tree], most: int
) -> dict[Rule, list[Example]]:
    """For each line its first few different matches. Lines with steps have none."""
    found: dict[Rule, list[Example]] = defaultdict(list)
    waiting, matcher, full = list(lines) if most else [], None, 0
    for tree in trees:
        # Common patterns fill up at once, and would then only slow the search for the rare ones.
        if matcher is None or 4 * full > len(waiting):
            waiting = [line for line in waiting if len(found[line]) < most]
            matcher, full = Matcher(map(_on_ordinary_trees, waiting)), 0
        if not waiting:
            break
        words = tree.sentence().words
        for match in matcher.matches(tree):
            own, start, end = found[waiting[match.pattern]], match.start, match.end
            if len(own) < most:
                before, after = words[max(start - MARGIN, 0) : start], words[end : end + MARGIN]
                if (example := Example(before, words[start:end], after)) not in own:
                    own.append(example)
                    full += len(own) == most
    return found


def _on_ordinary_trees(line: Rule) -> Rule:
    """One ancestor is a test of the parent."""
    if len(line.ancestors) != 1:
        return line
    tests = in_order((*line.tests, Test(PARENT, "", line.ancestors[0])))
    return line._replace(ancestors=(), tests=tests)

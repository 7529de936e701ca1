"""Finding the phrases of a treebank that match a line of a grammar."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from grammarlab.errors import GrammarlabError
from grammarlab.frozen import abridged
from grammarlab.grammar.attributes import PARENT, REACH
from grammarlab.grammar.matching import Match, Matcher
from grammarlab.grammar.rules import Rule, Test, in_order
from grammarlab.tree import Tree
from grammarlab.tree.cleaning import clean
from grammarlab.tree.labels import has_function_tag
from grammarlab.workbench.contradictions import impossible_value, spell_test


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
    """The alternatives on one line of a grammar, ready to be looked for in any number of trees."""

    def __init__(self, *lines: Rule) -> None:
        self._matcher = Matcher(map(_on_ordinary_trees, lines))
        for line, pattern in zip(lines, self._matcher.patterns, strict=True):
            if pattern.is_step or pattern.ancestors:
                raise GrammarlabError(
                    f"{line} speaks of a backbone, which trees do not show; write ... for children "
                    "that may be anything, and {if parent='S'} for the phrase above"
                )
            for test in line.tests:
                if reason := impossible_value(test):
                    raise GrammarlabError(f"{spell_test(line, test)} never holds: {reason}")
        patterns = self._matcher.patterns
        labels = {node.label for one in patterns for node in one.nodes()}
        labels |= {test.value for one in patterns for test in one.tests if test.place == PARENT}
        # Only a tree can tell the phrase NP-SBJ from the tag VB-D.
        self.hyphenated = frozenset(filter(has_function_tag, labels))

    def fitted(self, tree: Tree) -> Tree:
        """The tree without its function tags, unless the query names a phrase of it with one."""
        phrases = (node.label for node in tree.subtrees() if not node.is_tag)
        return clean(tree) or tree if self.hyphenated.isdisjoint(phrases) else tree

    def __call__(self, tree: Tree) -> tuple[Match, ...]:
        """Each matching phrase once: left to right, and a phrase before those inside it."""
        found = {(id(match.node), match.start): match for match in self._matcher.matches(tree)}
        return tuple(sorted(found.values(), key=lambda match: (-match.start, match.end)))[::-1]

    def hits(self, trees: Iterable[Tree]) -> Iterator[Hit]:
        """The trees with a matching phrase, each as soon as it is found."""
        return (Hit(tree, n, found) for n, tree in enumerate(trees) if (found := self(tree)))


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
                before, after = words[max(start - REACH, 0) : start], words[end : end + REACH]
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

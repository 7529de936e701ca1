"""Finding the phrases of a treebank that match a line of a grammar."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from grammarlab.base.frozen import abridged
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Directives, Grammar
from grammarlab.grammar.attributes import PARENT, REACH, Source
from grammarlab.grammar.matching import Match, Matcher
from grammarlab.grammar.rules import Rule, Test, in_order
from grammarlab.grammar.sets import labellings, members
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Tree
from grammarlab.tree.cleaning import map_words
from grammarlab.tree.dependencies import is_of_dependencies
from grammarlab.tree.labels import category, has_function_tag, short_names
from grammarlab.tree.morphology import morphology
from grammarlab.workbench.contradictions import impossible_value, other_tag

_TEST_THE_CLASS = (
    "no tree matches, as a tag holds its features here; test the class instead, as in "
    "first.class='ADP' or first.class='VERB-Fin'"
)


class Hit(NamedTuple):
    """A tree, its place among those searched (from 0), and its matching phrases, left to right."""

    tree: Tree
    number: int
    matches: tuple[Match, ...]

    def __repr__(self) -> str:
        return f"<Hit {abridged(str(self.matches[0].node))}>"


class Example(NamedTuple):
    """A matching phrase, its words, and those around it as far as a test can look."""

    before: tuple[str, ...]
    words: tuple[str, ...]
    after: tuple[str, ...]
    phrase: Tree


class Query:
    """The alternatives on one line of a grammar, ready to be looked for in any number of trees.

    Usual tags are those of the `grammar`. Unless it is `exact`, it sees a tree's function tags only
    if it names one of them.
    """

    def __init__(self, *lines: Rule, grammar: Grammar | None = None, exact: bool = False) -> None:
        self._exact = exact
        self._matcher = Matcher(map(_on_ordinary_trees, lines))
        self._usual = _usual_tags(lines, grammar)
        self.lacks_lexicon = grammar is None and _test_usual_tags(lines)
        # By label, what is wrong with a line if that label turns out to be a tag.
        self._if_tag = {
            own.label: fault
            for line in lines
            for own in labellings(line)
            if (fault := other_tag(own))
        }
        self.complaint: str | None = None
        for line, pattern in zip(lines, self._matcher.patterns, strict=True):
            if pattern.is_step or pattern.ancestors:
                raise GrammarlabError(
                    f"{line} speaks of a backbone, which trees do not show; write ... for children "
                    "that may be anything, and {if parent='S'} for the phrase above"
                )
            for test in line.tests:
                for value in test.values:
                    if reason := impossible_value(test.place, test.attribute, value):
                        asked = line.spell_test(test._replace(value=value))
                        raise GrammarlabError(f"{asked} never holds: {reason}")
        patterns = self._matcher.patterns
        labels = {own for one in patterns for node in one.nodes() for own in members(node.label)}
        labels.update(*(t.values for one in patterns for t in one.tests if t.place == PARENT))
        # Only a tree can tell the phrase NP-SBJ from the tag VB-D.
        self.hyphenated = frozenset(filter(has_function_tag, labels))
        self._bare = labels - self.hyphenated
        tests = (test for one in patterns for test in one.tests if test.attribute == "tag")
        self._lacks_features = any(v and not morphology(v) for test in tests for v in test.values)

    def learn_lexicon(self, trees: Iterable[Tree]) -> None:
        """Take the usual tags that a grammar of these trees would have."""
        counts = Counter(Rule.at(node) for tree in trees for node in tree.subtrees() if node.is_tag)
        if counts:
            lexicon = RuleTable.of(counts, list(counts.values()))
            grammar = Grammar(lexicon, lexicon[0].label, settings=Directives(unknown="any"))
            self._usual = _usual_tags(self._matcher.patterns, grammar)

    def fitted(self, tree: Tree) -> Tree:
        """The tree as it is to be shown. Dependencies are nothing without their sides."""
        return self._seen(tree) if self.hyphenated and not is_of_dependencies(tree) else tree

    def _seen(self, tree: Tree) -> Tree:
        phrases = [node.label for node in tree.subtrees() if not node.is_tag]
        if not self._exact and self.hyphenated.isdisjoint(phrases):
            return map_words(tree, str, self._shortened)
        for label in phrases:
            if label not in self._bare and (bare := category(label)) in self._bare:
                self.complaint = f"no tree matches, as {bare} is taken whole here; try {label}"
        return tree

    def _shortened(self, label: str) -> str:
        return next((name for name in short_names(label) if name in self._bare), category(label))

    def __call__(self, tree: Tree) -> tuple[Match, ...]:
        """Each matching phrase once: left to right, and a phrase before those inside it."""
        seen = self._seen(tree) if (has_arcs := is_of_dependencies(tree)) else tree
        for tag in tree.sentence().tags or () if self._if_tag else ():
            self.complaint = self._if_tag.get(tag, self.complaint)
        if has_arcs and self._lacks_features:
            self.complaint = _TEST_THE_CLASS
        matches = self._matcher.matches(seen, usual=self._usual(tree))
        found = {(id(match.node), match.start): match for match in matches}
        if found and seen is not tree:
            own = dict(zip(map(id, seen.subtrees()), tree.subtrees(), strict=True))
            found = {key: match._replace(node=own[key[0]]) for key, match in found.items()}
        return tuple(sorted(found.values(), key=lambda match: (-match.start, match.end)))[::-1]

    def hits(self, trees: Iterable[Tree]) -> Iterator[Hit]:
        """The trees with a matching phrase, each as soon as it is found."""
        if self.lacks_lexicon:
            self.learn_lexicon(trees := list(trees))
        return (Hit(tree, n, found) for n, tree in enumerate(trees) if (found := self(tree)))


def examples_of(
    lines: Sequence[Rule], grammar: Grammar, trees: Iterable[Tree], most: int
) -> dict[Rule, list[Example]]:
    """For each line its first few different matches. Lines with steps have none."""
    found: dict[Rule, list[Example]] = defaultdict(list)
    waiting, matcher, full = list(lines) if most and trees else [], None, 0
    usual = _usual_tags(waiting, grammar)
    for tree in trees:
        # Common patterns fill up at once, and would then only slow the search for the rare ones.
        if matcher is None or 4 * full > len(waiting):
            waiting = [line for line in waiting if len(found[line]) < most]
            matcher, full = Matcher(map(_on_ordinary_trees, waiting)), 0
        if not waiting:
            break
        words = tree.sentence().words
        for match in matcher.matches(tree, usual=usual(tree)):
            own, start, end = found[waiting[match.pattern]], match.start, match.end
            if len(own) < most:
                before, after = words[max(start - REACH, 0) : start], words[end : end + REACH]
                example = Example(before, words[start:end], after, match.node)
                if all(example[:3] != other[:3] for other in own):
                    own.append(example)
                    full += len(own) == most
    return found


def _test_usual_tags(lines: Iterable[Rule]) -> bool:
    return any(line.reads(Source.USUAL_TAG) for line in lines)


def _usual_tags(lines: Iterable[Rule], grammar: Grammar | None) -> Callable[[Tree], list[str]]:
    """Gives those of a tree's words, if the lines need them."""
    if grammar is None or not _test_usual_tags(lines):
        return lambda tree: []
    from grammarlab.engine.tagging import lexicon_of, usual_tags  # The engine is slow to import.

    lexicon = lexicon_of(grammar)
    return lambda tree: usual_tags(lexicon, tree.sentence().words)


def _on_ordinary_trees(line: Rule) -> Rule:
    """One ancestor is a test of the parent."""
    if len(line.ancestors) != 1:
        return line
    tests = in_order((*line.tests, Test(PARENT, "", line.ancestors[0])))
    return line._replace(ancestors=(), tests=tests)

"""What the example points out: a parse that evolution mended, and an edit that mends another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Gap, Node, Rule, Test, in_order
from grammarlab.grammar.table import RuleTable
from grammarlab.parser import Parser
from grammarlab.tree import Tree
from grammarlab.workbench.parse_diff import ParseChange, ParseDiff
from grammarlab.workbench.rule_search import mentions
from grammarlab.workbench.search import Query

_FACTOR = 100
_TRIALS = 20


def mended(diff: ParseDiff) -> ParseChange | None:
    """A sentence that was wrong and is now right. Short ones that a word decided read best."""

    def obscurity(change: ParseChange) -> tuple[bool, int]:
        names_word = any(isinstance(one, str) for one in mentions(change.causes[0].subject))
        return not names_word, len(change.after.sentence().words)

    right = (one for one in diff.sentences if one.after == one.gold and one.causes)
    return min(right, key=obscurity, default=None)


def edit(grammar: Grammar, trees: Sequence[Tree]) -> tuple[Tree, str] | None:
    """A tree that the grammar misses, and a line that brings it and spoils no other parse."""

    def parses_by(rules: Grammar) -> list[Tree | None]:
        return [parse.tree for parse in Parser(rules).parse_all(t.sentence() for t in trees)]

    before = parses_by(grammar)
    right = {place for place, parse in enumerate(before) if parse == trees[place]}
    trials = (
        (place, pattern)
        for place, parse in enumerate(before)
        for pattern in _attachments(trees[place])
        if parse and not Query(pattern)(parse) and pattern not in grammar.rules
    )
    for place, pattern in sorted(trials, key=lambda one: one[1].label != "VP")[:_TRIALS]:
        added = grammar.rules.followed_by(RuleTable.of([pattern], [1.0], factors=[_FACTOR]))
        after = parses_by(replace(grammar, rules=added))
        if all(after[other] == trees[other] for other in {place, *right}):
            return trees[place], f"{pattern} [* {_FACTOR}]"
    return None


def _attachments(tree: Tree) -> Iterator[Rule]:
    """For each phrase that ends another, a pattern with its first word and its verb or noun."""
    for node in tree.subtrees():
        *earlier, child = node.children
        if earlier and isinstance(child, Tree) and not child.is_tag:
            own, whole = child.sentence().words, node.sentence().words
            before = Test("before", "", whole[-len(own) - 1].lower(), 1)
            host = Test("first", "", whole[0].lower()) if node.label == "VP" else before
            tests = in_order((host, Test("first", "", own[0].lower(), 1)))
            yield Rule(node.label, (Gap.ANY, Node(child.label), Gap.ANY), tests=tests)

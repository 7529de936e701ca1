"""What the example points out: a parse that evolution mended, and an edit that mends another."""

from __future__ import annotations

from collections.abc import Sequence

from grammarlab.grammar import Grammar
from grammarlab.parser import Parser
from grammarlab.tree import Tree
from grammarlab.workbench.candidates import words_tested
from grammarlab.workbench.parse_diff import ParseChange, ParseDiff
from grammarlab.workbench.remedies import propose
from grammarlab.workbench.trial import Line, is_right

# Each trial parses the treebank a few times, and the user may have put a large one in the folder.
_TRIALS = 5


def mended(diff: ParseDiff) -> ParseChange | None:
    """A sentence that was wrong and is now right. Short ones that a word decided read best."""

    def obscurity(change: ParseChange) -> tuple[bool, int]:
        return not words_tested(change.causes[0].subject), len(change.after.sentence().words)

    right = (one for one in diff.sentences if one.after == one.gold and one.causes)
    return min(right, key=obscurity, default=None)


def edit(grammar: Grammar, trees: Sequence[Tree]) -> tuple[Tree, Line] | None:
    """A tree that the grammar misses, and one line that brings it and harms no other parse."""
    parser = Parser(grammar)
    missed = [tree for tree in trees if not is_right(parser.parse(tree.sentence()), tree)]
    for tree in missed[:_TRIALS]:
        harmless = [
            one.lines[0]
            for one in propose(parser, tree, trees, tagged=True)
            if len(one.lines) == 1 and one.effect and not (one.effect.broken or one.effect.worse)
        ]
        if harmless:
            return tree, max(harmless, key=lambda line: len(words_tested(line.rule)))
    return None

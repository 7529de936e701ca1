"""The cases of a suite that a change of grammar fixes or breaks, and the lines that do it."""

from __future__ import annotations

from typing import NamedTuple

from grammarlab.grammar import Grammar
from grammarlab.parser import Parser
from grammarlab.parser.judging import judge_all
from grammarlab.tree.cases import Case, Suite
from grammarlab.workbench.diff import GrammarDiff
from grammarlab.workbench.parse_diff import ParseChange, diff_parses


class CaseChange(NamedTuple):
    """`parses` is None if the tree is the same, and only one grammar backs off for it."""

    case: Case
    parses: ParseChange | None


class SuiteDiff(NamedTuple):
    """The cases that `moved` have another parse, and yet pass or fail as before."""

    suite: Suite
    broken: list[CaseChange]
    fixed: list[CaseChange]
    moved: list[Case]


def diff_cases(
    before: Grammar,
    after: Grammar,
    suite: Suite,
    diff: GrammarDiff | None = None,
    jobs: int | None = None,
) -> SuiteDiff:
    """Pass the grammars' `diff` if it is known."""
    old, new = (judge_all(Parser(grammar), suite, jobs) for grammar in (before, after))
    turned, found = [], SuiteDiff(suite, [], [], [])
    for was, now in zip(old, new, strict=True):
        if was.passed != now.passed:
            turned.append(now)
        elif was.parse.tree != now.parse.tree:
            found.moved.append(now.case)
    sentences = [case.sentence for case, _ in turned]
    changed = diff_parses(before, after, sentences, diff, jobs).sentences if turned else ()
    changes = {change.number: change for change in changed}
    for number, now in enumerate(turned, 1):
        (found.fixed if now.passed else found.broken).append(
            CaseChange(now.case, changes.get(number))
        )
    return found

"""A grammar against a suite: which cases fail, and which of its lines decided that."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from grammarlab.base.display import shown
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.parser import Parser
from grammarlab.parser.judging import Outcome, judge_all
from grammarlab.tree import Tree
from grammarlab.tree.cases import Case, Suite
from grammarlab.workbench.accounting import Use, beyond, ranked
from grammarlab.workbench.completion import Barrier, Cause, Completer
from grammarlab.workbench.exercise import unexercised
from grammarlab.workbench.mistakes import Mistake, mistakes


class Diagnosis(NamedTuple):
    """Why a case fails. `wanted` is the best tree that would pass, if one was found.

    Either a `barrier` rules that tree out, or it and the parse each use some lines more than the
    other. Without it, `of_parse` are the rules of the parse.
    """

    wanted: Tree | None
    mistakes: tuple[Mistake, ...] = ()
    barrier: Barrier | None = None
    of_wanted: tuple[Use, ...] = ()
    of_parse: tuple[Use, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """It is true if no case fails but those that are known to."""

    parser: Parser
    suite: Suite
    outcomes: Sequence[Outcome]
    jobs: int | None = None

    @cached_property
    def passed(self) -> list[Outcome]:
        return [one for one in self.outcomes if one.passed]

    @cached_property
    def failed(self) -> list[Outcome]:
        return [one for one in self.outcomes if not one.passed and not one.case.known]

    @cached_property
    def known(self) -> list[Outcome]:
        return [one for one in self.outcomes if not one.passed and one.case.known]

    @cached_property
    def unexercised(self) -> list[Cause]:
        """The hand-written lines that act on no case."""
        return unexercised(self._completer, self.outcomes, self.jobs)

    def diagnosis(self, outcome: Outcome) -> Diagnosis:
        case, parse = outcome
        came = parse.tree if parse.complete else None
        if (wanted := self._completer.tree(case)) is None:
            rules = (use for use in self._uses(came, case).values() if not use.is_pattern)
            return Diagnosis(None, of_parse=ranked(rules))
        wrong = mistakes(came, wanted) if came and case.marks else []
        wrong = [one for one in wrong if _touches(one, case)] or wrong
        if barrier := self._completer.barrier(wanted, case.sentence):
            return Diagnosis(wanted, (*wrong,), barrier)
        ours, theirs = self._uses(wanted, case), self._uses(came, case)
        return Diagnosis(wanted, (*wrong,), None, beyond(ours, theirs), beyond(theirs, ours))

    @cached_property
    def _completer(self) -> Completer:
        return Completer(self.parser)

    def _uses(self, tree: Tree | None, case: Case) -> Mapping[Rule, Use]:
        """As `Accountant.uses`, but by the engine, which has the patterns compiled already."""
        if tree is None:
            return {}
        scorer, accountant = self.parser.scorer, self._completer.accountant
        tagged = accountant.read(case.sentence)
        counts = scorer.mean_uses(next(scorer.weigh([tree], tagged)), tagged)
        if counts and accountant.goes_by_phrase:  # Whole rules, not the sources of their steps.
            counts = {rule: times for rule, times in counts.items() if rule.kind is Kind.PATTERN}
            rules = Counter(map(Rule.at, tree.subtrees()))
            guessed = {
                r for r in rules if r.kind is Kind.LEXICAL and r not in self.parser.grammar.rules
            }
            counts |= {rule: times for rule, times in rules.items() if rule not in guessed}
        return {rule: accountant.use(rule, times) for rule, times in counts.items()}

    def __bool__(self) -> bool:
        return not self.failed

    def __str__(self) -> str:
        known = f", {len(self.known):,} known to fail" * bool(self.known)
        return f"{len(self.passed):,} passed, {len(self.failed):,} failed{known}"

    def __repr__(self) -> str:
        failed = "".join(f"; line {case.line}: {case}" for case, _ in self.failed[:3])
        return f"<Report of {self.suite.source}: {self}{failed}>"

    _repr_html_ = shown


def test(grammar: Grammar | Parser, suite: Suite, *, jobs: int | None = None) -> Report:
    """Parse the words of each case, and see whether the parse is as the case asks."""
    parser = grammar if isinstance(grammar, Parser) else Parser(grammar)
    return Report(parser, suite, judge_all(parser, suite, jobs), jobs)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest runs it wherever it is imported.


def _touches(mistake: Mistake, case: Case) -> bool:
    """Whether mending it brings in one of the marks, or takes out one of a starred case's."""
    marked = {span[1:] for span in case.marks.brackets} | {(i, i + 1) for i, _ in case.marks.tags}
    disputed = mistake.extra if case.starred else mistake.missing
    return case.tree is not None or any(span[1:] in marked for span in disputed)

"""The language game with a person as the speaker: the least change that lets a suite's cases pass.

In a round, the grammar parses all cases. Where one fails, the parse and the best tree that would
pass join the rival trees of its sentence, and the patterns that tell them apart are proposed. Then
`fitting` settles the factors. So a case that passed becomes a lesson as soon as it breaks.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from grammarlab.base.frozen import abridged, counted
from grammarlab.games.edits import edited
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import Comment, significant
from grammarlab.parser import Parser
from grammarlab.parser.judging import Outcome, judge_all
from grammarlab.running import Notice, Run, log_notice
from grammarlab.selection import select
from grammarlab.society import Society
from grammarlab.suite_learning.conflicts import contradictions
from grammarlab.suite_learning.fitting import Lesson, fit, reach_in
from grammarlab.tree import Tree
from grammarlab.tree.cases import Case, Suite
from grammarlab.workbench.candidates import candidates
from grammarlab.workbench.completion import Barrier, Completer
from grammarlab.workbench.exercise import within_reach
from grammarlab.workbench.mistakes import mistakes
from grammarlab.workbench.remedies import way_in
from grammarlab.workbench.trial import Line, with_lines

# How often a case may fail before it is given up.
_ATTEMPTS = 15
_NEEDS_RULES = "it needs a rule that the grammar lacks; give its tree, or run `mutate --suite`"
_NEEDS_BAN = "only a ban takes a parse away; ban a rule, or star the brackets that are wrong"


def learn_from_suite(
    society: Grammar | Society, suite: Suite, *, run: Run | None = None, notice: Notice = log_notice
) -> Grammar:
    """Every case that passed still passes. `notice` names each that is left failing, and why.

    Bans, pinned lines and other hand edits stay as they are. A rule is added only where a case
    spells it out, in a word's tag or in a whole tree.
    """
    run = run or Run()
    jobs = run.workers.jobs
    grammar = society
    if isinstance(grammar, Society):
        grammar = select(grammar, keep_trees=True, jobs=jobs, notice=notice)
    parser = Parser(grammar)
    outcomes = before = judge_all(parser, suite, jobs)
    hearer = _Hearer(grammar, before)
    for pair in contradictions(suite):
        for case, other in pair, pair[::-1]:
            if case not in hearer.kept:
                hearer.give_up(case, f"it contradicts line {other.line}; correct one of the two")
    while failing := hearer.failing(outcomes):
        run.report(1 - len(failing) / len(suite), f"{counted(len(failing), 'case')} to go")
        earlier = set(hearer.lines())
        hearer.hear(parser, failing)
        parser = Parser(hearer.grammar())
        stale = within_reach([rule for rule, _ in earlier ^ set(hearer.lines())], suite)
        fresh = {one.case: one for one in judge_all(parser, stale, jobs)}
        outcomes = [fresh.get(one.case, one) for one in outcomes]
        # The first pattern on a tag sets the tagger's beam to work, even out of its own reach.
        if not hearer.failing(outcomes):
            outcomes = judge_all(parser, suite, jobs)
    for outcome in outcomes:
        if not outcome.passed:
            notice(f"{suite.place(outcome.case)}: not learned: {hearer.given_up[outcome.case]}")
    was, now = (sum(one.passed for one in side) for side in (before, outcomes))
    changed = counted(len(hearer.lines()), "line")
    notice(f"{now:,} of {counted(len(suite), 'case')} pass, where {was:,} did; {changed} changed")
    return hearer.signed().logged("evolve --suite") if hearer.lines() else grammar


class _Hearer:
    def __init__(self, grammar: Grammar, outcomes: Sequence[Outcome]) -> None:
        self._given, self._by_hand = grammar, edited(grammar)
        self._reach = reach_in(grammar)
        # The cases that passed from the start, with their parses.
        self.kept = {one.case: one.parse.tree for one in outcomes if one.passed}
        self.given_up: dict[Case, str] = {}
        self._attempts = Counter[Case]()
        self._handicaps: dict[Case, float] = {}
        self._rivals: dict[tuple[str, ...], dict[Tree, None]] = defaultdict(dict)
        # The lines without which a case's tree has no weight at all.
        self._needs: dict[Case, list[Line]] = defaultdict(list)
        self._factors: dict[Rule, float] = {}
        self._proposers: dict[Rule, Case] = {}

    def failing(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        return [one for one in outcomes if not one.passed and one.case not in self.given_up]

    def lines(self) -> list[Line]:
        weights = {rule: factor for rule, factor in self._factors.items() if factor != 1}
        needed: dict[Rule, float | None] = {}
        for rule, weight in (line for lines in self._needs.values() for line in lines):
            if rule.kind is Kind.PATTERN:
                weights[rule] = weights.get(rule, 1.0) * (weight or 1.0)
            else:
                needed[rule] = weight
        return [Line(*pair) for pair in (*needed.items(), *weights.items())]

    def grammar(self) -> Grammar:
        return with_lines(self._given, self.lines())

    def signed(self) -> Grammar:
        """The grammar, where each new line says which case it is for."""
        table = self.grammar().rules
        comments = list(table.comments)
        for row in range(len(self._given.rules), len(table)):
            case = self._proposers[table[row]]
            text = " ".join(case.words) if case.tree else str(case)
            comments[row] = Comment(f"for: {abridged(text, 100)}")
        factors = table.factors.copy()
        rows = table.positions(rule for rule, _ in self.lines() if rule.kind is Kind.PATTERN)
        factors[:, rows] = significant(factors[:, rows], 6)
        return self._given.recounted(table.with_columns(comments=(*comments,), factors=factors))

    def give_up(self, case: Case, reason: str) -> None:
        """Kept cases are heard anew, as they may have been lessons only because of this one."""
        self.given_up.setdefault(case, reason)
        if case in self._needs or case in self._handicaps:
            for one in (case, *self.kept):
                self._needs.pop(one, None)
                self._handicaps.pop(one, None)

    def hear(self, parser: Parser, failing: Sequence[Outcome]) -> None:
        completer = Completer(parser)
        for outcome in failing:
            case = outcome.case
            self._attempts[case] += 1
            if case in self.given_up:
                continue
            if case in self.kept and (self._attempts[case] > _ATTEMPTS or not case.marks):
                self._attempts[case] = _ATTEMPTS // 2
                harm = f"line {case.line}, which passes now, would fail"
                self.give_up(self._culprit(outcome), harm)
                break  # That may mend others too.
            elif self._attempts[case] > _ATTEMPTS:
                self.give_up(case, self._last_word(case))
            elif (reason := self._study(completer, outcome)) and case not in self.kept:
                self.give_up(case, reason)
        lessons = list(self._lessons(parser))
        factors = self._factors
        self._factors = fit(lessons, factors, self._reach) if lessons and factors else {}

    def _last_word(self, case: Case) -> str:
        for other in (*self.kept, *self._handicaps):
            if other.words == case.words and other.marks and other != case:
                return f"no parse was found that suits line {other.line} too; compare the two"
        return "no patterns were found that make it pass; try `explain`"

    def _study(self, completer: Completer, outcome: Outcome) -> str | None:
        """Make a lesson of a failure, or say why none can be made."""
        case, parse = outcome
        if not case.marks:
            return _NEEDS_BAN if case.starred else _NEEDS_RULES
        if (wanted := self.kept.get(case) or completer.tree(case)) is None:
            return _NEEDS_BAN if case.starred else _NEEDS_RULES
        if barrier := completer.barrier(wanted, case.sentence):
            return self._clear(completer, case, wanted, barrier)
        assert parse.tree is not None
        rivals = self._rivals[case.words]
        # The same parse again: the trees that are not among the rivals weigh on its side.
        is_stubborn = case in self._handicaps and parse.tree in rivals
        handicap = self._handicaps.get(case, 0.0)
        self._handicaps[case] = 1.3 * handicap + 1.0 if is_stubborn else handicap
        rivals |= {parse.tree: None, wanted: None}
        words = completer.accountant.read(case.sentence).words
        for mistake in mistakes(parse.tree, wanted):
            for pattern, _ in candidates(mistake, words, is_stubborn or case in self.kept):
                if pattern not in self._by_hand:
                    self._factors.setdefault(pattern, 1.0)
                    self._proposers.setdefault(pattern, case)
        return None

    def _clear(self, completer: Completer, case: Case, tree: Tree, barrier: Barrier) -> str | None:
        """Add the lines that let a tree have a weight, or say why they may not be added."""
        if barrier.verdict == "forbidden":
            cause = barrier.causes[0]
            ban = f"{cause.heading}{'%forbid ' * cause.is_forbid}{cause.subject}"
            return f"it contradicts a ban ({ban}); narrow the ban, or correct the case"
        lines = way_in(completer.accountant, tree, case.sentence, self._reach)
        rules = [rule for rule, _ in lines if rule.kind is not Kind.PATTERN]
        tags = tree.sentence().tags or ()
        spelled = {Rule(tags[i], (case.words[i],)) for i, _ in case.marks.tags}
        if not lines or not (case.tree or spelled.issuperset(rules)):
            return _NEEDS_RULES
        edits = self._given.ledger.edits(self._given.rules, rules) if rules else None
        deleted = [] if edits is None else [r for r, by in zip(rules, edits, strict=True) if by < 0]
        for rule in (*deleted, *(rule for rule, _ in lines if rule in self._by_hand)):
            return f"it would undo the hand edit of {rule}; edit that line, or correct the case"
        self._needs[case] += lines
        for rule, _ in lines:
            self._proposers.setdefault(rule, case)
        return None

    def _lessons(self, parser: Parser) -> Iterator[Lesson]:
        for case, handicap in self._handicaps.items():
            trees, logs = [], []
            rivals = list(self._rivals[case.words])
            weighed = parser.scorer.weigh(rivals, parser.read(case.sentence))
            for tree, analyses in zip(rivals, weighed, strict=True):
                if totals := [one.total for one in analyses if one]:
                    trees.append(tree)
                    logs.append(float(np.mean(totals)))
            passing = [case.describes(tree) != case.starred for tree in trees]
            if any(passing) and not all(passing):
                yield Lesson(trees, logs, passing, handicap)

    def _culprit(self, broken: Outcome) -> Case:
        """The new case whose lines the parse holds, or else whose words are most like its own."""
        words, tree = set(broken.case.words), broken.parse.tree
        used = set(map(Rule.at, tree.subtrees())) if tree else set()

        def blame(case: Case) -> tuple[int, float]:
            held = sum(rule in used for rule, _ in self._needs.get(case, ()))
            return held, len(words & {*case.words}) / len(words | {*case.words})

        taught = [case for case in (*self._handicaps, *self._needs) if case not in self.kept]
        return max(taught, key=blame, default=broken.case)

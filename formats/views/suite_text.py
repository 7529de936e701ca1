"""A suite's report, and what a change of grammar does to its cases, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rich.text import Text

from grammarlab.base.frozen import abridged, counted
from grammarlab.formats.suite import KNOWN
from grammarlab.formats.views.diff_text import parse_change_lines
from grammarlab.formats.views.display import line, span_text
from grammarlab.formats.views.explain_text import cause_lines, use_lines
from grammarlab.formats.views.mistake_text import contrast_lines
from grammarlab.tree.cases import Case, Suite

if TYPE_CHECKING:
    from grammarlab.workbench.suite_diff import SuiteDiff
    from grammarlab.workbench.testing import Outcome, Report

_MISTAKES, _USES, _MARKS = 3, 4, 4
_BARRIERS = {
    "forbidden": "The wanted tree is banned by",
    "lacking": "The wanted tree needs lines that the grammar lacks",
    "untagged": "The wanted tree needs tags that are too unlikely to be tried",
    "scattered": "The wanted tree needs rules of several voices, and no one voice has them all",
}
_ACCEPTS_ALL = (
    "A grammar from a treebank accepts nearly any string, so a star on a bare sentence seldom "
    "passes. Star the wrong brackets instead, as in *I saw [NP Ada with a telescope] ."
)


def report_lines(report: Report, most: int | None = 10) -> Iterator[Text]:
    """So many failures are told in full, and so many idle lines named."""
    failed, suite = report.failed, report.suite
    for outcome in failed[:most]:
        yield from failure_lines(report, outcome)
        yield line()
    for outcome in failed[most:] if most is not None else ():
        yield line(f"{_heading(suite, outcome.case)}: {finding(outcome)}", "red")
    if len(failed[:most]) < len(failed):
        yield line("--all tells each failure in full.", "dim")
        yield line()
    is_bare = any(case.starred and not case.marks for case, _ in failed)
    if is_bare and report.parser.grammar.model.is_induced:
        yield line(_ACCEPTS_ALL)
        yield line()
    for case, _ in report.passed:
        if case.known:
            yield line(f"{_heading(suite, case)}: passes now; remove its {KNOWN}", "green")
    if idle := report.unexercised:
        yield line(f"No case exercises {counted(len(idle), 'hand-written line')}:", "bold")
        for one in idle[:most]:
            yield line(f"  {one.heading}{'%forbid ' * one.is_forbid}{one.subject}")
        if len(idle[:most]) < len(idle):
            yield line("  ... (--all lists the rest)", "dim")
        yield line()
    yield line(str(report), "bold green" if report else "bold red")


def failure_lines(report: Report, outcome: Outcome) -> Iterator[Text]:
    (case, parse), diagnosis = outcome, report.diagnosis(outcome)
    yield line(_heading(report.suite, case), "bold red")
    yield line(f"  {finding(outcome)}")
    for mistake in diagnosis.mistakes[:_MISTAKES]:
        yield from contrast_lines(mistake, ("came", "wanted"), 4)
    if not diagnosis.mistakes:
        yield line(f"    came    {parse.tree}")
        if diagnosis.wanted not in (None, parse.tree):
            yield line(f"    wanted  {diagnosis.wanted}")
    reasons: list[Text] = []
    if diagnosis.barrier:
        verdict, causes = diagnosis.barrier
        reasons += [line(_BARRIERS[verdict], "cyan"), *cause_lines(causes, verdict)]
    elif diagnosis.wanted:
        reasons += use_lines("More in the parse", diagnosis.of_parse, _USES)
        reasons += use_lines("More in the wanted tree", diagnosis.of_wanted, _USES)
    elif case.starred:
        reasons += use_lines("The parse rests on", diagnosis.of_parse, 2 * _USES)
    elif parse.complete:
        reasons.append(line(f"The case is {report.parser.parse(case.marked).failure}", "cyan"))
    yield from (line("  ") + reason for reason in reasons)


def finding(outcome: Outcome) -> str:
    """What was wanted and what came, in a few words."""
    case, parse = outcome
    if parse.tree is None or not parse.complete:
        return f"no full parse: {parse.failure}"
    if not case.marks:
        return "it has a full parse" if case.starred else "it has a parse only by backing off"
    if case.tree:
        return "the parse is this tree" if case.starred else "the parse is another tree"
    marks = [one for one in case.marks.singly() if one.hold_in(parse.tree) == case.starred]
    named = [span_text(span, case.words) for one in marks for span in one.brackets]
    named += [f"{case.words[i]}/{tag}" for one in marks for i, tag in one.tags]
    listed = ", ".join(named[:_MARKS]) + ", ..." * (len(named) > _MARKS)
    return f"the parse {'has' if case.starred else 'lacks'} {listed or 'this order of brackets'}"


def report_json(report: Report) -> dict[str, Any]:
    cases = [
        {
            "line": one.case.line,
            "case": str(one.case),
            "passed": one.passed,
            "known": one.case.known,
            "tree": str(one.parse.tree),
            "finding": None if one.passed else finding(one),
        }
        for one in report.outcomes
    ]
    return {
        "passed": len(report.passed),
        "failed": len(report.failed),
        "known": len(report.known),
        "cases": cases,
        "unexercised": [
            {"line": number or None, "rule": str(rule), **({"file": file} if file else {})}
            for rule, number, _, file in report.unexercised
        ],
    }


def suite_diff_lines(diff: SuiteDiff, several_voices: bool, most: int | None) -> Iterator[Text]:
    """So many of the broken cases are told in full, and so many of the fixed."""
    yield line()
    yield line(
        f"{diff.suite.source}: of {counted(len(diff.suite), 'case')}, {len(diff.broken):,} broken, "
        f"{len(diff.fixed):,} fixed, and {len(diff.moved):,} with a new parse but the same result",
        "bold",
    )
    for name, changes, style in ("Broken", diff.broken, "red"), ("Fixed", diff.fixed, "green"):
        for number, (case, parses) in enumerate(changes):
            yield line(f"{name}: {_heading(diff.suite, case)}", style)
            if parses and (most is None or number < most):
                yield from parse_change_lines(parses, several_voices)


def suite_diff_json(diff: SuiteDiff) -> dict[str, list[int]]:
    return {
        "broken": [change.case.line for change in diff.broken],
        "fixed": [change.case.line for change in diff.fixed],
        "moved": [case.line for case in diff.moved],
    }


def _heading(suite: Suite, case: Case) -> str:
    text = "*" * case.starred + abridged(" ".join(case.words), 160) if case.tree else str(case)
    return f"{suite.place(case)}: {text}"

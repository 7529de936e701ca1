"""What `check` found in a grammar's file, as lines to read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from grammarlab.base.frozen import counted
from grammarlab.errors import InputError
from grammarlab.formats.views.display import size_text
from grammarlab.grammar import Grammar

if TYPE_CHECKING:
    from grammarlab.workbench.checking import Coverage

_SEVERITIES = ("error", "warning", "remark")
_MOST_NEEDED = 10


class Problem(NamedTuple):
    """An error, a warning or a remark."""

    severity: str
    fault: InputError


class Checkup(NamedTuple):
    """`grammar` is what could be read, if anything."""

    source: str
    grammar: Grammar | None
    problems: list[Problem]

    @property
    def usable(self) -> bool:
        return all(problem.severity != "error" for problem in self.problems)


def checkup_lines(checkup: Checkup) -> Iterator[str]:
    """The gravest problems come first."""

    def rank(problem: Problem) -> tuple:
        source, line = problem.fault.source, problem.fault.line or 0
        return _SEVERITIES.index(problem.severity), source != checkup.source, source or "", line

    problems = sorted(checkup.problems, key=rank)
    for severity, fault in problems:
        yield f"{severity}: {fault}"
    found = Counter(problem.severity for problem in problems)
    table = checkup.grammar.rules if checkup.grammar else None
    parts = [] if table is None else [size_text(len(table), table.is_pattern.sum())]
    parts += [counted(number, severity) for severity, number in found.items()]
    yield f"{checkup.source} is {'usable' if checkup.usable else 'not usable'}: {', '.join(parts)}"


def coverage_lines(coverage: Coverage) -> Iterator[str]:
    def share(count: int) -> str:
        return f"{count:,} ({count / max(coverage.trees, 1):.1%})"

    yield (
        f"of {counted(coverage.trees, 'tree')} it derives {share(coverage.covered)}, "
        f"and with the tags given {share(coverage.covered_but_for_words)}"
    )
    for noun, needs in (("rule", coverage.rules), ("tagged word", coverage.words)):
        if needs:
            yield f"it lacks {counted(len(needs), noun)}; the most needed, by number of trees:"
            yield from (f"{trees:7,}  {rule}" for rule, trees in needs[:_MOST_NEEDED])

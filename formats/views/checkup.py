"""Everything that is wrong with a grammar's file, each at its line and column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from grammarlab.errors import InputError
from grammarlab.formats.load import as_grammar, is_parquet, loads, rule_text
from grammarlab.formats.rulefile import locate, scan_rules
from grammarlab.grammar import Grammar
from grammarlab.workbench.checking import Coverage, check

_SEVERITIES = ("error", "warning", "remark")
_MOST_NEEDED = 10


class Problem(NamedTuple):
    """An error, a warning or a remark."""

    severity: str
    fault: InputError


@dataclass(frozen=True)
class Checkup:
    """The gravest problems come first. `grammar` is what could be read, if anything."""

    source: str
    grammar: Grammar | None
    problems: list[Problem]

    @property
    def usable(self) -> bool:
        return all(problem.severity != "error" for problem in self.problems)


def check_file(data: bytes, source: str, encoding: str | None = None) -> Checkup:
    """Check a rule file or a Parquet file. Its faults are returned, never raised."""
    try:
        if is_parquet(data):
            grammar = as_grammar(loads(data, source))
            problems = [
                Problem(f.severity, InputError(f"{f.message}\n    {f.rule}", source))
                for f in check(grammar)
            ]
        else:
            file = scan_rules(rule_text(data, source, encoding), source)
            grammar = file.grammar
            problems = [Problem("error", fault) for fault in file.errors]
            problems += [Problem("warning", fault) for fault in file.warnings]
            for f in check(grammar) if grammar.rules else ():
                problems.append(Problem(f.severity, locate(file, f.message, f.rule, f.symbol)))
    except InputError as fault:
        return Checkup(source, None, [Problem("error", fault)])
    problems.sort(
        key=lambda problem: (_SEVERITIES.index(problem.severity), problem.fault.line or 0)
    )
    return Checkup(source, grammar, problems)


def checkup_lines(checkup: Checkup) -> Iterator[str]:
    for severity, fault in checkup.problems:
        yield f"{severity}: {fault}"
    found = Counter(problem.severity for problem in checkup.problems)
    parts = [_counted(len(checkup.grammar.rules), "rule")] if checkup.grammar else []
    parts += [_counted(found[severity], severity) for severity in _SEVERITIES if found[severity]]
    yield f"{checkup.source} is {'usable' if checkup.usable else 'not usable'}: {', '.join(parts)}"


def coverage_lines(coverage: Coverage) -> Iterator[str]:
    def share(count: int) -> str:
        return f"{count:,} ({count / max(coverage.trees, 1):.1%})"

    yield (
        f"of {_counted(coverage.trees, 'tree')} it derives {share(coverage.covered)}, "
        f"and with the tags given {share(coverage.covered_but_for_words)}"
    )
    for noun, needs in (("rule", coverage.rules), ("tagged word", coverage.words)):
        if needs:
            yield f"it lacks {_counted(len(needs), noun)}; the most needed, by number of trees:"
            yield from (f"{trees:7,}  {rule}" for rule, trees in needs[:_MOST_NEEDED])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

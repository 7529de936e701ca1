"""Whether a parser does what the cases of a suite ask."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from grammarlab.parser import Parse, Parser
from grammarlab.tree.cases import Case


class Outcome(NamedTuple):
    case: Case
    parse: Parse

    @property
    def passed(self) -> bool:
        """Without marks, a case asks whether the grammar's own rules make the sentence."""
        case, parse = self
        if parse.tree is None or not parse.complete:
            return case.starred
        is_met = case.describes(parse.tree) if case.marks else not parse.backed_off
        return is_met != case.starred


def judge_all(parser: Parser, cases: Sequence[Case], jobs: int | None = None) -> list[Outcome]:
    """A sentence is parsed once, however many cases it has."""
    sentences = list(dict.fromkeys(case.sentence for case in cases))
    parses = dict(zip(sentences, parser.parse_all(sentences, jobs), strict=True))
    return [Outcome(case, parses[case.sentence]) for case in cases]

"""The commonest kinds of error on a treebank, each with the line that does most against it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from grammarlab.base.frozen import counted
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import STRONG
from grammarlab.parser import Parser
from grammarlab.tree import Tree
from grammarlab.workbench.candidates import Candidate, candidates
from grammarlab.workbench.mistakes import Mistake, MistakeKind, mistakes
from grammarlab.workbench.remedies import Proposal, handicap, new_rule, round_factor
from grammarlab.workbench.trial import Line, Trial, edited, is_right

_WEIGHED = 200  # patterns of each kind that are matched against all the trees
_TRIED = 4  # and those with which the treebank is parsed
_RISK = 0.05  # the chance that a pattern spoils a parse in which it has nothing to mend


class Example(NamedTuple):
    """A mistake in the parse of the tree of this `number`, from 0."""

    number: int
    mistake: Mistake


@dataclass(frozen=True, repr=False)
class ErrorKind:
    """All errors of one kind. Those that the `proposal` mends come first, then short sentences'.

    There is no proposal if none that was tried helps more sentences than it harms.
    """

    kind: MistakeKind
    examples: tuple[Example, ...]
    proposal: Proposal | None
    mended: int = 0

    def __repr__(self) -> str:
        return f"<ErrorKind: {len(self.examples):,} of {self.kind}>"


@dataclass(frozen=True, repr=False)
class Survey:
    """Of `size` sentences so many are `right`. Those `unparsed`, by number, have no full parse."""

    size: int
    right: int
    unparsed: tuple[int, ...]
    kinds: tuple[ErrorKind, ...]

    def __repr__(self) -> str:
        errors = counted(sum(len(kind.examples) for kind in self.kinds), "error")
        return f"<Survey: {errors} in {counted(self.size, 'sentence')}>"


def survey_errors(
    grammar: Grammar | Parser,
    treebank: Sequence[Tree],
    *,
    tagged: bool = False,
    proposals: bool = True,
    jobs: int | None = None,
) -> Survey:
    """Parse the trees' words, with their tags if `tagged`. The commonest kind comes first."""
    parser = grammar if isinstance(grammar, Parser) else Parser(grammar)
    trial = Trial(parser, treebank, tagged, jobs)
    parses = trial.parses(range(len(treebank)))
    complete = {n: parse.tree for n, parse in enumerate(parses) if parse.complete and parse.tree}
    by_kind: dict[MistakeKind, list[Example]] = defaultdict(list)
    for n, tree in complete.items():
        for mistake in mistakes(tree, trial.trees[n]):
            by_kind[mistake.kind].append(Example(n, mistake))
    kinds = []
    for kind, examples in sorted(by_kind.items(), key=lambda pair: -len(pair[1])):
        examples.sort(key=lambda one: len(trial.sentences[one.number].words))
        lines = _promising(trial, complete, examples) if proposals else []
        kinds.append(_with_best(trial, kind, examples, lines))
    return Survey(
        len(treebank),
        sum(map(is_right, parses, trial.trees)),
        tuple(n for n in range(len(treebank)) if n not in complete),
        tuple(kinds),
    )


def _promising(trial: Trial, parses: dict[int, Tree], examples: list[Example]) -> list[Line]:
    """Lines that many of these errors call for, and that few right phrases stand against."""
    callers: dict[Candidate, list[Example]] = defaultdict(list)
    for one in examples:
        for pattern, lead in candidates(one.mistake, trial.read[one.number].words):
            callers[Candidate(pattern, 1 if lead > 0 else -1)].append(one)

    def hope(candidate: Candidate) -> float:
        return len(callers[candidate]) - _RISK * len(trial.within_reach(candidate.pattern))

    shortlist = sorted(callers, key=lambda candidate: -hope(candidate))[:_WEIGHED]
    matcher, against = Matcher(one.pattern for one in shortlist), Counter[Candidate]()
    for n, parse in parses.items():
        leads = Counter[int]()
        for sign, tree in ((1, trial.trees[n]), (-1, parse)) * (parse != trial.trees[n]):
            for match in matcher.matches(tree):
                leads[match.pattern] += sign * match.ways
        against.update(shortlist[i] for i, lead in leads.items() if lead * shortlist[i].lead < 0)
    shortlist.sort(key=lambda candidate: against[candidate] - hope(candidate))

    lines = []
    for candidate in shortlist:
        gaps = [
            handicap(trial.parser, trial.read[n], mistake.wrong, mistake.mended)
            for n, mistake in callers[candidate]
        ]
        if known := [gap for gap in gaps if gap is not None]:
            # Enough for most of them, or for half, but not so strong that it overrules all else.
            for nats in median(known), max(known):
                factor = round_factor(min(nats, math.log(STRONG) - 0.1), candidate.lead)
                lines.append(Line(candidate.pattern, factor))
        if len({line.rule for line in lines}) == _TRIED:
            break
    return [*dict.fromkeys(lines), *_lacking(trial, examples)]


def _lacking(trial: Trial, examples: list[Example]) -> list[Line]:
    """The rule that these errors most often need and the grammar lacks."""
    grammar, needs = trial.parser.grammar, Counter[Rule]()
    for n, mistake in examples:
        if handicap(trial.parser, trial.read[n], mistake.wrong, mistake.mended) is None:
            right, wrong = ({*map(Rule.at, t.subtrees())} for t in (mistake.mended, mistake.wrong))
            used = dict.fromkeys(map(Rule.at, trial.trees[n].subtrees()))
            needs.update(r for r in used if r in right - wrong and r not in grammar.rules)
    return [new_rule(grammar, rule) for rule, _ in needs.most_common(1)]


def _with_best(
    trial: Trial, kind: MistakeKind, examples: list[Example], lines: list[Line]
) -> ErrorKind:
    """The line of greatest gain, among those that are seen to mend one of the examples."""
    effects = {line: trial.effect([line]) for line in lines}
    for line in sorted(lines, key=lambda line: -effects[line].gain):
        effect = effects[line]
        if effect.gain <= 0:
            break
        parser, remaining = edited(trial.parser, [line]), {}
        for n in (*effect.fixed, *effect.better):
            parse = parser.parse(trial.sentences[n]).tree
            left = mistakes(parse, trial.trees[n]) if parse else []
            remaining[n] = {span for one in left for span in (*one.extra, *one.missing)}
        mended = [
            one
            for one in examples
            if one.number in remaining
            and remaining[one.number].isdisjoint((*one.mistake.extra, *one.mistake.missing))
        ]
        if mended:
            rest = (one for one in examples if one not in mended)
            proposal = Proposal((line,), effect, grammar=trial.parser.grammar)
            return ErrorKind(kind, (*mended, *rest), proposal, len(mended))
    return ErrorKind(kind, tuple(examples), None)

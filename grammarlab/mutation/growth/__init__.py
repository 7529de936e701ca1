"""Rule discovery without trees: the fewest new rules and words that let some sentences parse.

`slots` and `chart` find where a parse breaks off, and `mutants` the rules that would mend it.
`style` puts a price on each, `repairs` searches for one sentence, and `economy` chooses for all.
These know only plain rules, so the parser itself has the last word on every choice.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from grammarlab.base.frozen import abridged, counted
from grammarlab.errors import GrammarlabError
from grammarlab.games.text import gather
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.mutation.growth.economy import Economy
from grammarlab.mutation.growth.placing import with_lines
from grammarlab.mutation.growth.repairs import MOST_RULES, Goal, Repairer, goals_of, reaches
from grammarlab.mutation.growth.slots import frontier, spelled_out
from grammarlab.mutation.growth.style import Style
from grammarlab.parser import Input, Parser
from grammarlab.parser.judging import judge_all
from grammarlab.running import Notice, Run, log_notice
from grammarlab.tree import Sentence
from grammarlab.tree.cases import Case
from grammarlab.tree.constraints import Constraints, constraints_of
from grammarlab.tree.labels import category
from grammarlab.tree.morphology import covers
from grammarlab.workers import Workers

LONGEST = 50
_LISTED = 5
_ALONE = Run(Workers(1))


@dataclass(frozen=True, repr=False)
class Growth:
    """The grown `grammar`, and its new lines, each with the cases that would fail without it.

    Of the cases that were `failing`, those with `reasons` still do. `unknown_words` counts the good
    ones that have each word which the grammar lacked.
    """

    grammar: Grammar
    lines: dict[Rule, list[Case]]
    failing: tuple[Case, ...]
    reasons: dict[Case, str]
    unknown_words: Counter[str]

    def __repr__(self) -> str:
        mended = counted(len(self.failing) - len(self.reasons), "case")
        return f"<Growth: {counted(len(self.lines), 'line')} for {mended}>"


def grow(
    grammar: Grammar,
    text: Iterable[Input] | None = None,
    *,
    suite: Sequence[Case] | None = None,
    run: Run | None = None,
    notice: Notice = log_notice,
) -> Grammar:
    """The grammar with the lines that the `text` and the good cases of the `suite` need.

    No case that passes is broken, so no starred sentence is let in.
    """
    parser = Parser(grammar)
    cases = [*(suite or ()), *cases_of(parser, text)]
    if not cases:
        raise GrammarlabError("there is no sentence to learn from; give one a line")
    growth = find_growth(parser, cases, run)
    mended = len(growth.failing) - len(growth.reasons)
    words = sum(line.kind is Kind.LEXICAL for line in growth.lines)
    outcome = (
        f"added {counted(len(growth.lines) - words, 'rule')} and {counted(words, 'word')}, "
        f"for {mended:,} of {counted(len(growth.failing), 'failing sentence')}"
    )
    notice(outcome if growth.failing else "no sentence fails, so nothing is added")
    for case, reason in [*growth.reasons.items()][:_LISTED]:
        notice(f'"{abridged(str(case), 80)}" still fails: {reason}')
    if len(growth.reasons) > _LISTED:
        notice(f"{len(growth.reasons) - _LISTED:,} more still fail")
    flags = " --suite" * bool(suite) + " --text" * (text is not None)
    return growth.grammar.logged(f"mutate{flags}: {outcome}") if growth.lines else growth.grammar


def cases_of(parser: Parser, text: Iterable[Input] | None) -> list[Case]:
    """Each sentence as a good case, with the tags and brackets that it comes with."""
    cases = []
    for sentence in map(parser.sentence, gather(parser.grammar, text, None).sentences):
        if (first := sentence.words[0])[0] in "*#" and first not in parser.grammar.words:
            raise GrammarlabError(
                f'the text has a star or a comment, "{abridged(" ".join(sentence.words), 60)}"; '
                "--text takes only sentences, so give this file with --suite"
            )
        cases.append(case_of(sentence))
    return cases


def case_of(sentence: Sentence) -> Case:
    marks = constraints_of(sentence) or Constraints((), tuple(enumerate(sentence.tags or ())))
    return Case(tuple(sentence.words), marks)


def find_growth(parser: Parser, cases: Sequence[Case], run: Run | None = None) -> Growth:
    grammar, run = parser.grammar, run or Run()
    if refusal := _refusal(grammar):
        raise GrammarlabError(refusal)
    cases = list({replace(case, line=0, known=False): case for case in cases}.values())
    failing = _failing(parser, cases, run)
    wanted = [case for case in failing if not case.starred and not _derives(parser, case)]
    vague = _vague_marks(grammar, wanted)
    goals = {case: goals_of(case, grammar) for case in wanted if case not in vague}
    style = style_of(parser)
    lacking = {
        case: [goal for goal in own if not reaches(style.slots, goal)]
        for case, own in goals.items()
        if all(len(goal.leaves) <= LONGEST for goal in own)
    }
    guards = [case for case in cases if (case.starred or case.marks) and case not in failing]
    allows, labels = Matcher(grammar.bans).allows, _labels(grammar, cases)
    repairer = Repairer(style, lambda line: line not in grammar.rules and allows(line), labels)
    economy = Economy(style.slots, repairer, referee := _Referee(grammar, style, guards, lacking))
    economy.cover([*referee.cases], lambda done: run.report(done, "mending sentences"))
    needs = [
        list(dict.fromkeys(case for goal in economy.needing(line) for case in referee.cases[goal]))
        for line in economy.lines
    ]
    lines = dict(zip(repairer.renumbered(economy.lines), needs, strict=True))
    grown = with_lines(grammar, lines)
    after = Parser(grown) if lines else parser

    def reason(case: Case) -> str:
        if case.starred:
            return "the grammar allows it, and new lines cannot keep a sentence out"
        if _derives(after, case):
            return "the grammar allows this parse, but prefers another; `explain` proposes weights"
        if case in vague:
            return f"new lines need whole labels; {vague[case]}"
        if case not in lacking:
            return f"it has over {LONGEST} words; split it, or put brackets around its phrases"
        unmet = [goal for goal in lacking[case] if goal not in economy.served]
        if not economy.refused.isdisjoint(unmet):
            return "each line found for it breaks another case or meets a ban"
        if case.tree or not unmet:
            return "a ban keeps it out"
        return f"no {MOST_RULES} new rules were found that mend it; add shorter sentences first"

    reasons = {case: reason(case) for case in _failing(after, [*failing], run)}
    words = (word for case in wanted if grammar.words for word in dict.fromkeys(case.words))
    return Growth(
        grown, lines, (*failing,), reasons, Counter(filterfalse(style.slots.knows, words))
    )


def mend(parser: Parser, case: Case, suite: Sequence[Case] = ()) -> Growth | None:
    """The lines for one case, which break none of the suite. None if this grammar cannot grow."""
    if not can_grow(parser.grammar):
        return None
    failing = _failing(parser, suite, _ALONE)
    return find_growth(parser, [case, *(one for one in suite if one not in failing)], _ALONE)


def can_grow(grammar: Grammar) -> bool:
    return _refusal(grammar) is None


def _refusal(grammar: Grammar) -> str | None:
    if grammar.features:
        return (
            "a feature grammar cannot grow from sentences, as they do not tell a new line's "
            "features; `explain` names a sentence's unknown word or the feature that clashes"
        )
    if grammar.model.is_retired or any(rule.is_step or rule.ancestors for rule in grammar.rules):
        return (
            "only a grammar of whole rules can grow from sentences, and this one has steps or "
            "labels with ancestors; give it trees, with --treebank"
        )
    return None


def _failing(parser: Parser, cases: Sequence[Case], run: Run) -> dict[Case, None]:
    """A grammar without words must be shown the tags."""
    if not parser.grammar.words:
        return dict.fromkeys(case for case in cases if _derives(parser, case) == case.starred)
    outcomes = judge_all(parser, cases, run.workers.jobs)
    return dict.fromkeys(one.case for one in outcomes if not one.passed)


def _derives(parser: Parser, case: Case) -> bool:
    """The parser would take a given tag without asking whether the word can have it."""
    if case.tree and goals_of(case, parser.grammar):
        return False
    parse = parser.parse(case.marked)
    lexicon = parser.tagger.lexicon
    for i, tag in case.marks.tags if parser.grammar.words else ():
        if not any(covers(tag, lexicon.tags[own]) for own in lexicon.choices(case.words[i])[0]):
            return False
    return parse.complete and not parse.backed_off


def style_of(parser: Parser) -> Style:
    grammar, table = parser.grammar, parser.grammar.rules
    usable = table.take(~table.is_pattern & ~table.is_zero)
    words = usable.take(usable.kinds == Kind.LEXICAL)
    kinds = [Kind.PLAIN] if grammar.model.has_fragments else [Kind.PLAIN, Kind.FRAGMENT]
    rules = filter(Matcher(grammar.bans).allows, (rule for rule in usable if rule.kind in kinds))
    plain = [*map(frontier, rules)]
    plain = [*dict.fromkeys([*plain, *spelled_out(plain)])]
    return Style(plain, parser.tagger.lexicon, words, grammar.start)


def _vague_marks(grammar: Grammar, cases: Sequence[Case]) -> dict[Case, str]:
    """For each case with a mark such as obj, which stands for obj-L or obj-R, what to write."""
    known, found = _labels(grammar, ()), {}
    for case in cases:
        marks = case.marks
        typed = {span.label for span in marks.brackets} | {tag for _, tag in marks.tags}
        for label in sorted(typed - known) if marks.functions else ():
            if whole := sorted(one for one in known if category(one) == label):
                found[case] = f"for {label}, write one such as {abridged(' or '.join(whole))}"
    return found


def _labels(grammar: Grammar, cases: Sequence[Case]) -> set[str]:
    labels = {node.label for rule in (*grammar.rules, *grammar.forbidden) for node in rule.nodes()}
    labels |= {span.label for case in cases for span in case.marks.brackets}
    return labels | {grammar.start} | {tag for case in cases for _, tag in case.marks.tags}


class _Referee:
    """Asks the parser whether new lines mend what they should, and leave the `guards` passing."""

    def __init__(
        self, grammar: Grammar, style: Style, guards: list[Case], goals: dict[Case, list[Goal]]
    ) -> None:
        self._grammar, self._slots, self._guards, self._goals = grammar, style.slots, guards, goals
        self._starred = [
            goals_of(one, grammar)[-1] for one in guards if one.starred and not one.marks
        ]
        self.cases: dict[Goal, list[Case]] = defaultdict(list)
        for case, own in goals.items():
            for goal in own:
                self.cases[goal].append(case)

    def __call__(self, lines: Sequence[Rule], goals: Sequence[Goal]) -> bool:
        slots, grammar = self._slots.plus(lines), self._grammar
        doubted = [goal for goal in self._starred if reaches(slots, goal)]
        if doubted and not grammar.bans:
            return False
        # Rules may be recombined, or stand without a child that can be empty.
        doubts_all = bool(doubted) or grammar.model.is_induced or grammar.written is not None
        guards = [one for one in self._guards if one.marks or doubts_all]
        if not (guards or grammar.bans):
            return True  # The chart knows all that bears on it.
        parser = Parser(with_lines(grammar, dict.fromkeys(lines, ())))
        cases = dict.fromkeys(case for goal in goals for case in self.cases[goal])
        mended = (one for one in cases if all(reaches(slots, goal) for goal in self._goals[one]))
        return not _failing(parser, guards, _ALONE) and all(_derives(parser, one) for one in mended)

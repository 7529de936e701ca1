"""The hand-written lines of a grammar that act on no case of a suite."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from grammarlab.games.edits import edited
from grammarlab.grammar.expansion import unused_lines
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import ANY_START, Kind, Rule, is_helper
from grammarlab.parser import Parse, Parser
from grammarlab.parser.judging import Outcome
from grammarlab.tree.cases import Case
from grammarlab.workbench.candidates import words_tested
from grammarlab.workbench.completion import Cause, Completer, unbanned


def unexercised(
    completer: Completer, outcomes: Sequence[Outcome], jobs: int | None = None
) -> list[Cause]:
    """A line acts on a case if the parse holds it. A ban or a pattern may also keep a tree from
    being the parse, so it acts too if it matches what the grammar gives without such lines."""
    parser, grammar, table = completer.parser, completer.grammar, completer.grammar.rules
    by_hand = table.among(edited(grammar))
    if not grammar.model.is_induced:
        by_hand |= ~table.is_learned & ~table.is_mutant
    lines = [*grammar.forbidden, *table.take(by_hand)]
    lines = _unmatched(lines, parser, (parse for _, parse in outcomes))
    weakened = by_hand & table.is_pattern
    hindering = {*grammar.bans, *table.take(weakened)}
    cases = within_reach(hindering.intersection(lines), [case for case, _ in outcomes])
    if cases:
        bare = unbanned(grammar)
        bare = bare.with_columns(factors=np.where(weakened, 1.0, bare.rules.factors))
        free = Parser(bare, parser.decode, parser.beam)
        sentences = [case.sentence for case in cases]
        sentences += [case.marked for case in cases if case.marks]
        idle = set(_unmatched(lines, parser, free.parse_all(sentences, jobs)))
        lines = [line for line in lines if line in idle or line not in hindering]
    causes = _as_typed(completer, lines, outcomes)
    return sorted(causes, key=lambda cause: (cause.file, cause.line))


def within_reach(lines: Iterable[Rule], cases: Sequence[Case]) -> list[Case]:
    """Those that have all the words which one of the lines tests for."""
    tested = [words_tested(line) for line in lines]
    return [c for c in cases if any(map({word.lower() for word in c.words}.issuperset, tested))]


def _unmatched(lines: list[Rule], parser: Parser, parses: Iterable[Parse]) -> list[Rule]:
    matcher, matched = Matcher(lines), set[int]()
    for parse in parses if lines else ():
        if parse.tree and parse.complete:
            usual = parser.tagger.usual(parse.tree.sentence().words, {})
            matched.update(match.pattern for match in matcher.matches(parse.tree, usual=usual))
    return [line for number, line in enumerate(lines) if number not in matched]


def _as_typed(completer: Completer, idle: list[Rule], outcomes: Sequence[Outcome]) -> list[Cause]:
    """A line with shorthand or features stands for many rules, and acts if one of them does."""
    grammar = completer.grammar
    trees = (parse.tree for _, parse in outcomes if parse.tree and parse.complete)
    used = {Rule.at(node) for tree in trees for node in grammar.derivation(tree).subtrees()}
    typed, expansion = unused_lines(grammar, used)
    places = zip(typed, typed.lines.tolist(), typed.files, strict=True)
    causes = [
        Cause(rule, line, file=file) for rule, line, file in places if rule not in grammar.bans
    ]
    kept = (r for r in idle if r not in used and (r not in expansion or r in grammar.bans))
    causes += completer.causes(r for r in kept if not is_helper(r.label) and r.label != ANY_START)
    if not grammar.features:
        return causes
    acting = {one.line for one in completer.causes(r for r in used if not is_helper(r.label))}
    firsts = {one.line: one for one in reversed(causes) if one.subject.kind is not Kind.LEXICAL}
    words = [one for one in causes if one.subject.kind is Kind.LEXICAL]
    return [*(one for line, one in firsts.items() if line not in acting), *words]

"""From the few marks of a case to a whole tree that would pass it, and what stands in its way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from grammarlab.engine.analysis import Analysis, by_viterbi
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import spell_place
from grammarlab.parser import Parser
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.cases import Case
from grammarlab.workbench.accounting import Accountant, Obstacle

_STRUCK = -1e4  # nats


class Cause(NamedTuple):
    """A ban, a rule or a tagged word that a verdict is about. `line` is 0 if it has none."""

    subject: Rule
    line: int
    is_forbid: bool = False
    file: str = ""  # unless one file includes others

    @property
    def heading(self) -> str:
        return f"{spell_place(self.line, self.file)}: " * bool(self.line)


class Barrier(NamedTuple):
    """Why a grammar gives a tree no weight at all."""

    verdict: Literal["forbidden"] | Obstacle
    causes: tuple[Cause, ...]


class Completer:
    def __init__(self, parser: Parser) -> None:
        self.parser, self.grammar = parser, parser.grammar

    @cached_property
    def accountant(self) -> Accountant:
        return Accountant(self.parser)

    def tree(self, case: Case) -> Tree | None:
        """The best that has the marks, or that lacks one of a starred case's. A tree that only
        bans rule out will do, if there is no other. None if no tree is found."""
        if case.starred:
            return _avoiding(self.parser, case) if case.marks else None
        if case.tree:
            return case.tree
        parse = self.parser.parse(case.marked)
        if self.grammar.bans and (parse.backed_off or not parse.complete):
            freed = self._unbanned.parse(case.marked)
            if freed.complete and not (freed.backed_off and parse.complete):
                return freed.tree
        return parse.tree if parse.complete else None

    def barrier(self, tree: Tree, sentence: Sentence) -> Barrier | None:
        bans, tagged = self.grammar.bans, self.accountant.read(sentence)
        if matches := list(self._bans.matches(tree, tagged.lattice.tags)):
            return Barrier("forbidden", self.causes(bans[match.pattern] for match in matches))
        if any(next(self.parser.scorer.weigh([tree], tagged))):
            return None
        verdict, rules = self.accountant.obstacle(tree, sentence)
        return Barrier(verdict, self.causes(rules))

    @cached_property
    def _bans(self) -> Matcher:
        return Matcher(self.grammar.bans)

    @cached_property
    def _unbanned(self) -> Parser:
        return Parser(unbanned(self.grammar), self.parser.decode, self.parser.beam)

    def causes(self, rules: Iterable[Rule]) -> tuple[Cause, ...]:
        forbidden, use = self.grammar.forbidden, self.accountant.use
        return tuple(
            Cause(rule, 0, True)
            if rule in forbidden
            else Cause(rule, use(rule).line, file=use(rule).file)
            for rule in dict.fromkeys(rules)
        )


def unbanned(grammar: Grammar) -> Grammar:
    """A banned rule counts once, and a banned pattern has the factor 1."""
    table = grammar.rules
    counts, factors = (
        np.where(table.is_zero & (numbers == 0), 1.0, numbers)
        for numbers in (table.counts, table.factors)
    )
    return replace(grammar.with_columns(counts=counts, factors=factors), forbidden=())


def _avoiding(parser: Parser, case: Case) -> Tree | None:
    tagged = parser.read(case.sentence)
    for beam in parser.beam, 3 * parser.beam:
        found = [one for whole in parser.analyses(tagged, beam) for one in _struck(whole, case)]
        for analysis in sorted(found, key=lambda one: -one.best_derivation()[0]):
            tree = parser.under_start(by_viterbi([analysis], case.sentence))
            if not case.describes(tree):
                return tree
    return None


def _struck(analysis: Analysis, case: Case) -> Iterator[Analysis]:
    """For each mark, the forest with next to no weight on the edges that meet it."""
    forest, marks = analysis.forest, case.marks
    node = np.repeat(np.arange(len(forest.symbol)), np.diff(forest.first))
    labels = analysis.symbols.bracket_labels
    for wanted, start, end in (*marks.brackets, *((tag, i, i + 1) for i, tag in marks.tags)):
        over = np.flatnonzero((forest.start == start) & (forest.end == end))
        own = [n for n in over if (label := labels[forest.symbol[n]]) and marks.fits(wanted, label)]
        yield replace(analysis, scores=analysis.scores + _STRUCK * np.isin(node, own))

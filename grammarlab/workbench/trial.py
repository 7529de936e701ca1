"""Lines to add to a grammar, and what they do to the parses of a treebank or a suite."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarlab.base.limits import MAX_WORDS
from grammarlab.engine.tracing import rooted
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.sets import parted
from grammarlab.grammar.table import RuleTable
from grammarlab.parser import Parse, Parser
from grammarlab.parser.judging import Outcome
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.cases import Case
from grammarlab.tree.spans import unmatched
from grammarlab.workbench.candidates import words_tested


class Line(NamedTuple):
    """A pattern with its factor, or a rule with its count, which is None in a file without any."""

    rule: Rule
    weight: float | None

    def __str__(self) -> str:
        """As a rule file has it."""
        if self.weight is None:
            return str(self.rule)
        number = np.format_float_positional(self.weight, trim="-")
        return f"{self.rule} [{'* ' * (self.rule.kind is Kind.PATTERN)}{number}]"


def with_lines(grammar: Grammar, lines: Sequence[Line]) -> Grammar:
    """As if they were added to its file: where a line is there already, the two are combined."""
    table = grammar.rules
    new = [rule for rule, _ in lines if rule not in table]
    table = table.followed_by(RuleTable.of(new, np.nan))
    counts, factors = table.counts.copy(), table.factors.copy()
    for rule, weight in lines:
        row = table.position(rule)
        count, factor = np.nan_to_num(counts[:, row]), factors[:, row]
        factor = np.where(np.isnan(counts[:, row]), 1.0, factor)
        if rule.kind is Kind.PATTERN or weight is None:
            counts[:, row], factors[:, row] = 1.0, factor * (weight or 1.0)
        else:
            counts[:, row] = count + weight
            factors[:, row] = (factor * count + weight) / (count + weight)
    return replace(grammar, rules=table.with_columns(counts=counts, factors=factors))


def spelled(line: Line, grammar: Grammar | None) -> str:
    """What to type. A line that replaces an included one must hold that one's numbers too."""
    if grammar and grammar.including and line.rule not in grammar.rules:
        grammar = replace(grammar, rules=parted(grammar.rules))
    if not (grammar and grammar.is_included(line.rule)):
        return str(line)
    table = with_lines(grammar.subset([grammar.rules.position(line.rule)]), [line]).rules
    shares = []
    for voice, (count,), (factor,) in zip(grammar.voices, table.counts, table.factors, strict=True):
        parts = [f"{voice.name}:"] * (len(grammar.voices) > 1)
        parts += [] if table.is_pattern[0] or line.weight is None else [f"{count:.12g}"]
        shares.append(" ".join([*parts, f"* {factor:.6g}"]))
    return f"{line.rule} [{', '.join(shares)}]"


def edited(parser: Parser, lines: Sequence[Line]) -> Parser:
    if not lines:
        return parser
    return Parser(with_lines(parser.grammar, lines), parser.decode, parser.beam)


@dataclass(frozen=True)
class Effect:
    """The trees or cases, by number from 0, whose parse became just right, or was and is no more.

    Other parses got `better` or `worse` if they have fewer or more wrong and missing nodes.
    """

    fixed: tuple[int, ...]
    broken: tuple[int, ...]
    better: tuple[int, ...]
    worse: tuple[int, ...]

    @property
    def harm(self) -> int:
        return len(self.broken) + len(self.worse)

    @property
    def gain(self) -> int:
        return len(self.fixed) + len(self.better) - self.harm


class Trial:
    """A treebank or a suite under a parser. It is given the trees' tags only if `tagged`."""

    def __init__(
        self,
        parser: Parser,
        goals: Sequence[Tree] | Sequence[Case],
        tagged: bool = False,
        jobs: int | None = None,
    ) -> None:
        self.parser, self.jobs = parser, jobs
        start = parser.grammar.start
        self.goals = [rooted(one, start) if isinstance(one, Tree) else one for one in goals]
        self.trees = [goal for goal in self.goals if isinstance(goal, Tree)]
        self.sentences = [sentence_of(goal, tagged) for goal in self.goals]
        # As the parser reads each sentence that is not too long for it.
        self.read = {
            n: parser.read(sentence)
            for n, sentence in enumerate(self.sentences)
            if len(sentence.words) <= MAX_WORDS
        }
        # By sentence and the added lines that reach it: no other line can change its parse.
        self._parses: dict[tuple[int, tuple[Line, ...]], Parse] = {}

    def parses(self, numbers: Iterable[int]) -> list[Parse]:
        """With no line added."""
        return self._parsed(self.parser, [(n, ()) for n in numbers])

    def _parsed(self, parser: Parser, keys: list[tuple[int, tuple[Line, ...]]]) -> list[Parse]:
        new = [key for key in keys if key not in self._parses]
        found = parser.parse_all([self.sentences[n] for n, _ in new], self.jobs)
        self._parses.update(zip(new, found, strict=True))
        return [self._parses[key] for key in keys]

    def within_reach(self, rule: Rule) -> set[int]:
        """The sentences that have the words which a pattern tests for. A rule reaches all, as its
        count changes the weights of the others."""
        having = (self._having.get(word, set()) for word in words_tested(rule))
        return set(self.read).intersection(*having)

    def effect(self, lines: Sequence[Line], besides: Sentence | None = None) -> Effect:
        """On all the sentences, or on all `besides` one."""
        parser = edited(self.parser, lines)
        reach = {line: self.within_reach(line.rule) for line in lines}
        touched = {n: tuple(line for line in lines if n in reach[line]) for n in self.read}
        # The first pattern on a tag also sets the tagger's beam to work, on every sentence.
        if len(parser.tagger.keys) and not len(self.parser.tagger.keys):
            for n, tagged in self.read.items():
                if len(parser.read(self.sentences[n]).lattice.name) != len(tagged.lattice.name):
                    touched[n] = tuple(lines)
        numbers = [n for n, own in touched.items() if own and self.sentences[n] != besides]
        after = self._parsed(parser, [(n, touched[n]) for n in numbers])
        fixed, broken, better, worse = (list[int]() for _ in range(4))
        for n, old, new in zip(numbers, self.parses(numbers), after, strict=True):
            was, now = _distance(old, self.goals[n]), _distance(new, self.goals[n])
            if now < was:
                (better if now else fixed).append(n)
            elif now > was:
                (worse if was else broken).append(n)
        return Effect((*fixed,), (*broken,), (*better,), (*worse,))

    @cached_property
    def _having(self) -> dict[str, set[int]]:
        having: dict[str, set[int]] = {}
        for n, tagged in self.read.items():
            for word in tagged.words:
                having.setdefault(word.lower(), set()).add(n)
        return having


def sentence_of(goal: Tree | Case, tagged: bool) -> Sentence:
    if isinstance(goal, Case):
        return goal.sentence
    return goal.sentence() if tagged else Sentence(goal.sentence().words)


def is_right(parse: Parse, goal: Tree | Case) -> bool:
    if isinstance(goal, Case):
        return Outcome(goal, parse).passed
    return parse.complete and str(parse.tree) == str(goal)


def _distance(parse: Parse, goal: Tree | Case) -> int:
    if is_right(parse, goal) or parse.tree is None:
        return 0
    if isinstance(goal, Case):
        return 1
    return max(1, len(unmatched(parse.tree, goal)) + len(unmatched(goal, parse.tree)))

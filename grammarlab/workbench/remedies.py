"""From a wrong parse to an edit: a few lines that are known to give the intended tree."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice

import numpy as np

from grammarlab.base.limits import MAX_WORDS
from grammarlab.engine.tracing import rooted
from grammarlab.engine.voice import TaggedSentence
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import STRONG
from grammarlab.parser import Parser
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.cases import Case
from grammarlab.workbench.accounting import Accountant
from grammarlab.workbench.candidates import Candidate, candidates, on_tag, words_tested
from grammarlab.workbench.completion import Completer
from grammarlab.workbench.impact import by_chance
from grammarlab.workbench.mistakes import mistakes
from grammarlab.workbench.trial import Effect, Line, Trial, edited, is_right, sentence_of, spelled

_ROUND_FACTORS = (2, 3, 5, 10, 20, 50, *(10**power for power in range(2, 13)))
_ROUNDS = 6
_MOST_PATTERNS = 8
# Each attempt takes the narrowest patterns (None) or those that test so many words, and of those
# the best, or the next best.
_ATTEMPTS = [(words, nth) for nth in range(3) for words in (None, 1, 0, 2)]
# Small enough that a few of them leave a sum of probabilities near enough to 1.
_NEW_PROBABILITY = 0.001

Lines = tuple[Line, ...]


@dataclass(frozen=True, repr=False)
class Proposal:
    """Lines to add together, and their effects on a treebank and a suite, if these were given."""

    lines: Lines
    effect: Effect | None = None
    on_suite: Effect | None = None

    @property
    def effects(self) -> list[Effect]:
        """The one that counts most comes first."""
        return [effect for effect in (self.on_suite, self.effect) if effect]

    # The grammar that they are for.
    grammar: Grammar | None = field(default=None, kw_only=True, compare=False)

    def __str__(self) -> str:
        return "\n".join(spelled(line, self.grammar) for line in self.lines)

    def __repr__(self) -> str:
        return f"<Proposal: {'; '.join(map(str, self.lines))}>"


def propose(
    grammar: Grammar | Parser,
    intended: Tree | Case,
    treebank: Sequence[Tree] = (),
    *,
    suite: Sequence[Case] | None = None,
    tagged: bool = False,
    most: int = 3,
    jobs: int | None = None,
) -> list[Proposal]:
    """Each makes the `intended` tree the parse, or the case pass, and would not with a line less or
    a milder factor.

    The narrowest come first. With a treebank or a suite, the first is the least harmful there, and
    then come those that do most good. There are none if the parse is right already, or the tree
    is banned. With `tagged`, the parser is given the tags of all trees.
    """
    parser = grammar if isinstance(grammar, Parser) else Parser(grammar)
    goal = intended if isinstance(intended, Case) else rooted(intended, parser.grammar.start)
    sentence = sentence_of(goal, tagged)
    if not most or len(sentence.words) > MAX_WORDS or is_right(parser.parse(sentence), goal):
        return []
    tree = Completer(parser).tree(goal) if isinstance(goal, Case) else goal
    if tree is None or parser.scorer.times_banned(tree):
        return []
    search = _Search(parser, sentence, tree, goal)
    if not (treebank or suite):
        found = sorted(islice(search.solutions(), most), key=search.breadth)
        return [Proposal(lines, grammar=parser.grammar) for lines in found]
    on_trees, on_cases = (
        Trial(parser, treebank, tagged, jobs),
        Trial(parser, suite or (), jobs=jobs),
    )
    # A trial can tell good from bad, so it gets more to choose from.
    tried = [
        Proposal(
            lines,
            on_trees.effect(lines, besides=sentence) if treebank else None,
            on_cases.effect(lines) if suite else None,
            grammar=parser.grammar,
        )
        for lines in sorted(islice(search.solutions(), 2 * most), key=search.breadth)
    ]
    tried.sort(key=lambda one: [-effect.gain for effect in one.effects])
    safest = min(tried, key=lambda one: [effect.harm for effect in one.effects], default=None)
    return sorted(tried, key=lambda one: one is not safest)[:most]


def handicap(parser: Parser, tagged: TaggedSentence, wrong: Tree, right: Tree) -> float | None:
    """By how many nats the wrong tree outweighs the right one. None unless both are derived."""
    pairs = zip(*parser.scorer.weigh([wrong, right], tagged), strict=True)
    gaps = [ours.total - theirs.total for ours, theirs in pairs if ours and theirs]
    return sum(gaps) / len(gaps) if gaps else None


def round_factor(nats: float, lead: int) -> float:
    """The mildest round factor with which a pattern that has this `lead` makes up so many nats."""
    enough = (factor for factor in _ROUND_FACTORS if abs(lead) * math.log(factor) > nats)
    return _directed(next(enough, _ROUND_FACTORS[-1]), lead > 0)


def _directed(factor: float, raises: bool) -> float:
    return factor if raises else float(f"{1 / factor:.1g}")


def _nats(line: Line | None) -> float:
    """How strong a pattern is, whether it raises or lowers. 0 for a rule."""
    return abs(math.log(line.weight or 1)) if line and line.rule.kind is Kind.PATTERN else 0.0


def new_rule(grammar: Grammar, rule: Rule) -> Line:
    """As if it had been seen once."""
    weights = {"counts": 1.0, "probabilities": _NEW_PROBABILITY, "none": None}
    return Line(rule, weights[grammar.settings.weights])


def breadth_in(grammar: Grammar) -> Callable[[Rule], float]:
    """How often a pattern can be expected to match in the trees that a grammar has counted."""
    return by_chance(grammar.rules, np.nan_to_num(grammar.rules.counts).max(axis=0))


def way_in(
    accountant: Accountant, tree: Tree, sentence: Sentence, breadth: Callable[[Rule], float]
) -> list[Line]:
    """Lines that bring a tree of no weight a step nearer to having some."""
    verdict, rules = accountant.obstacle(tree, sentence)
    if verdict == "scattered":
        rules = [Rule.at(node) for node in tree.subtrees() if not node.is_tag]
    if verdict != "untagged":
        return [new_rule(accountant.grammar, rule) for rule in rules]
    # The words have these tags, but the tagger's beam drops them.
    words = accountant.read(sentence).words
    dropped = [span for span, _, weight in accountant.tags(tree, sentence) if weight is None]
    return [Line(min(on_tag(span, words), key=breadth), 100) for span in dropped]


class _Search:
    """Adds what the tree lacks, and then a pattern for each mistake until the parse is right."""

    def __init__(
        self, parser: Parser, sentence: Sentence, intended: Tree, goal: Tree | Case
    ) -> None:
        """The `goal` is the intended tree itself, or a case that it passes."""
        self.parser, self.sentence, self.intended, self.goal = parser, sentence, intended, goal
        self._with = lru_cache(1)(partial(edited, parser))
        self._parse = cache(lambda lines: self._with(lines).parse(sentence))
        self._matches = breadth_in(parser.grammar)

    def solutions(self) -> Iterator[Lines]:
        """No two have the same rules and patterns. The first attempt is the narrowest."""
        if (needed := self._needed()) is None:
            return
        seen = set()
        for words, nth in _ATTEMPTS:
            if lines := self._attempt(needed, words, nth):
                lines = self._softened(lines)
                if (rules := frozenset(line.rule for line in lines)) not in seen:
                    seen.add(rules)
                    yield lines

    def breadth(self, lines: Lines) -> float:
        """How often their patterns can be expected to match."""
        return sum(self._matches(rule) for rule, _ in lines if rule.kind is Kind.PATTERN)

    def _works(self, lines: Lines) -> bool:
        return is_right(self._parse(lines), self.goal)

    def _needed(self) -> Lines | None:
        """The lines without which the tree has no weight at all. None if no lines will do."""
        lines: dict[Rule, Line] = {}
        for _ in range(_ROUNDS):
            parser = self._with((*lines.values(),))
            if any(next(parser.scorer.weigh([self.intended], parser.read(self.sentence)))):
                return (*lines.values(),)
            for rule, weight in way_in(
                Accountant(parser), self.intended, self.sentence, self._matches
            ):
                if rule.kind is Kind.PATTERN and rule in lines:
                    weight = (weight or 1) * (lines[rule].weight or 1)
                lines[rule] = Line(rule, weight)
        return None

    def _attempt(self, needed: Lines, words: int | None, nth: int) -> Lines | None:
        lines = {line.rule: line for line in needed}
        for _ in range(_ROUNDS):
            now = (*lines.values(),)
            if self._works(now):
                return now
            parser, parse = self._with(now), self._parse(now).tree
            assert parse is not None
            tagged, wrong = parser.read(self.sentence), mistakes(parse, self.intended)
            whole = handicap(parser, tagged, parse, self.intended) or 0.0
            # A wrong tag is the cause of many a wrong phrase.
            wrong = [one for one in wrong if one.kind == "tag"] or wrong
            for mistake in wrong:
                gap = handicap(parser, tagged, parse, mistake.mended)
                # The right tag in the wrong phrase weighs far less than in the right one.
                if gap is None or (mistake.kind == "tag" and not 0 < gap < whole):
                    gap = whole / len(wrong)
                found = candidates(mistake, tagged.words)
                offers = [line for one in found if (line := _raised(one, gap, lines))]
                if not offers:
                    return None
                # A tag that needs a pattern to be offered at all gets no second one.
                own = [one for one in offers if any(one.rule == rule for rule, _ in needed)]
                chosen = self._choose(own or offers, words, nth)
                lines[chosen.rule] = chosen
            if len(lines) - len(needed) > _MOST_PATTERNS:
                return None
        return (*lines.values(),) if self._works((*lines.values(),)) else None

    def _choose(self, offers: list[Line], words: int | None, nth: int) -> Line:
        """A strong pattern overrules all else wherever it matches, so it has to be narrow."""
        nth = min(nth, len(offers) - 1)
        if words is not None:
            line = sorted(offers, key=lambda one: abs(len(words_tested(one.rule)) - words))[nth]
            if 1 / STRONG <= (line.weight or 1) <= STRONG:
                return line
        return sorted(offers, key=lambda one: self._matches(one.rule))[nth]

    def _softened(self, lines: Lines) -> Lines:
        """Without needless lines, and with the mildest factors that will do."""
        left = lines
        for line in sorted(lines, key=_nats, reverse=True):
            if self._works(rest := tuple(other for other in left if other != line)):
                left = rest
        for line in sorted(left, key=_nats, reverse=True):
            milder = [_replaced(left, line, other) for other in _milder(line)]
            if milder and self._works(milder[-1]):
                left = milder[bisect_left(milder, True, key=self._works)]
        return lines if left == lines else self._softened(left)


def _raised(candidate: Candidate, gap: float, lines: dict[Rule, Line]) -> Line | None:
    """With a factor that makes up the gap. None if that would undo one of the `lines`."""
    pattern, lead = candidate
    if (old := lines.get(pattern)) and ((old.weight or 1) > 1) != (lead > 0):
        return None
    nats = _nats(old) * abs(lead) + max(gap, 0.1)
    if gap < 0 and old:  # It is heavier by now, so the beam has pruned it.
        nats = max(nats, abs(lead) * math.log(STRONG) + 0.1)
    return Line(pattern, round_factor(nats, lead))


def _milder(line: Line) -> list[Line]:
    """The same pattern with each round factor that is milder, the mildest first."""
    factors = (factor for factor in _ROUND_FACTORS if math.log(factor) < _nats(line) - 0.2)
    return [Line(line.rule, _directed(factor, (line.weight or 1) > 1)) for factor in factors]


def _replaced(lines: Lines, old: Line, new: Line) -> Lines:
    return tuple(new if line == old else line for line in lines)

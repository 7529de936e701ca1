"""From a wrong parse to an edit: a few lines that are known to give the intended tree."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grammarlab.engine.tracing import rooted
from grammarlab.engine.voice import TaggedSentence
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule, Test
from grammarlab.grammar.table import STRONG
from grammarlab.limits import MAX_WORDS
from grammarlab.parser import Parse, Parser
from grammarlab.tree import Sentence, Tree
from grammarlab.workbench.accounting import Accountant
from grammarlab.workbench.candidates import Candidate, candidates, words_tested
from grammarlab.workbench.explanation import obstacle
from grammarlab.workbench.mistakes import Mistake, mistakes
from grammarlab.workbench.trial import Effect, Line, Trial, edited, is_right, sentence_of

_ROUND_FACTORS = (2, 3, 5, 10, 20, 50, *(10**power for power in range(2, 13)))
_ROUNDS = 6
_MOST_PATTERNS = 8
# Each attempt takes patterns that test so many words, and of those the best, or the next best.
_ATTEMPTS = ((1, 0), (2, 0), (0, 0), (1, 1), (2, 1), (0, 1), (1, 2), (2, 2), (0, 2))
# Small enough that a few of them leave a sum of probabilities near enough to 1.
_NEW_PROBABILITY = 0.001


@dataclass(frozen=True, repr=False)
class Proposal:
    """Lines to add together, and their `effect` on a treebank if one was given."""

    lines: tuple[Line, ...]
    effect: Effect | None = None

    def __str__(self) -> str:
        return "\n".join(map(str, self.lines))

    def __repr__(self) -> str:
        return f"<Proposal: {'; '.join(map(str, self.lines))}>"


def propose(
    grammar: Grammar | Parser,
    intended: Tree,
    treebank: Sequence[Tree] = (),
    *,
    tagged: bool = False,
    most: int = 3,
    jobs: int | None = None,
) -> list[Proposal]:
    """Each makes the `intended` tree the parse of its words, and none has a line to spare.

    The shortest come first, or with a treebank those that do most good to its other sentences; of
    several, one is then the least harmful. There are none if the tree is the parse already, or is
    banned. With `tagged`, the parser is given the tags of all trees.
    """
    parser = grammar if isinstance(grammar, Parser) else Parser(grammar)
    intended = rooted(intended, parser.grammar.start)
    sentence = sentence_of(intended, tagged)
    if not most or len(sentence.words) > MAX_WORDS or parser.scorer.times_banned(intended):
        return []
    if is_right(parser.parse(sentence), intended):
        return []
    search, found = _Search(parser, sentence, intended), dict[frozenset[Rule], tuple[Line, ...]]()
    for lines in search.solutions():
        found.setdefault(frozenset(line.rule for line in lines), lines)
        # Look further while a shorter one may turn up, or if a treebank can tell good from bad.
        is_settled = not treebank and all(len(one) == 1 for one in found)
        if len(found) >= most * (1 if is_settled else 2):
            break
    shortest = sorted(found.values(), key=len)
    if not treebank:
        return [Proposal(lines) for lines in shortest[:most]]
    trial = Trial(parser, treebank, tagged, jobs)
    effects = {lines: trial.effect(lines, besides=sentence) for lines in shortest}
    shortest.sort(key=lambda lines: -effects[lines].gain)
    chosen = shortest[:most]
    safest = min(shortest, key=lambda lines: effects[lines].harm, default=None)
    if most > 1 and safest and safest not in chosen:
        chosen[-1] = safest
    return [Proposal(lines, effects[lines]) for lines in chosen]


def handicap(parser: Parser, tagged: TaggedSentence, wrong: Tree, right: Tree) -> float | None:
    """By how many nats the wrong tree outweighs the right one. None unless both are derived."""
    pairs = zip(*parser.scorer.weigh([wrong, right], tagged), strict=True)
    gaps = [ours.total - theirs.total for ours, theirs in pairs if ours and theirs]
    return sum(gaps) / len(gaps) if gaps else None


def round_factor(nats: float, lead: int) -> float:
    """The mildest round factor with which a pattern that has this `lead` makes up so many nats."""
    enough = (factor for factor in _ROUND_FACTORS if abs(lead) * math.log(factor) > nats)
    factor = next(enough, _ROUND_FACTORS[-1])
    return factor if lead > 0 else float(f"{1 / factor:.1g}")


def new_rule(grammar: Grammar, rule: Rule) -> Line:
    """As if it had been seen once."""
    weights = {"counts": 1.0, "probabilities": _NEW_PROBABILITY, "none": None}
    return Line(rule, weights[grammar.settings.weights])


class _Search:
    """Adds what the tree lacks, and then a pattern for each mistake until the parse is right."""

    def __init__(self, parser: Parser, sentence: Sentence, intended: Tree) -> None:
        self.parser, self.sentence, self.intended = parser, sentence, intended
        self._last: tuple[tuple[Line, ...], Parser] = (), parser
        self._parses: dict[tuple[Line, ...], Parse] = {}

    def solutions(self) -> Iterator[tuple[Line, ...]]:
        if (needed := self._needed()) is not None:
            attempts = (self._attempt(needed, *manner) for manner in _ATTEMPTS)
            yield from (self._trimmed(lines) for lines in attempts if lines)

    def _with(self, lines: tuple[Line, ...]) -> Parser:
        if lines != self._last[0]:
            self._last = lines, edited(self.parser, lines)
        return self._last[1]

    def _parse(self, lines: tuple[Line, ...]) -> Parse:
        if lines not in self._parses:
            self._parses[lines] = self._with(lines).parse(self.sentence)
        return self._parses[lines]

    def _works(self, lines: tuple[Line, ...]) -> bool:
        return is_right(self._parse(lines), self.intended)

    def _needed(self) -> tuple[Line, ...] | None:
        """The lines without which the tree has no weight at all. None if no lines will do."""
        lines: dict[Rule, Line] = {}
        for _ in range(_ROUNDS):
            parser = self._with((*lines.values(),))
            if any(next(parser.scorer.weigh([self.intended], parser.read(self.sentence)))):
                return (*lines.values(),)
            verdict, rules = obstacle(Accountant(parser), self.sentence, self.intended)
            if verdict == "scattered":
                rules = [Rule.at(node) for node in self.intended.subtrees() if not node.is_tag]
            for rule in dict.fromkeys(rules):
                if verdict != "untagged":
                    lines[rule] = new_rule(parser.grammar, rule)
                else:  # The word has the tag, but the tagger's beam drops it.
                    word = parser.read(Sentence(map(str, rule.children))).words[0]
                    pattern = Rule(rule.label, tests=(Test("first", "", word.lower()),))
                    factor = lines[pattern].weight if pattern in lines else 1
                    lines[pattern] = Line(pattern, 100 * (factor or 1))
        return None

    def _attempt(self, needed: tuple[Line, ...], words: int, nth: int) -> tuple[Line, ...] | None:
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
            for mistake in [one for one in wrong if one.kind == "tag"] or wrong:
                if not (chosen := _choose(mistake, tagged, lines, words, nth)):
                    return None
                pattern, lead = chosen
                own = handicap(parser, tagged, parse, mistake.mended)
                gap = whole if own is None or (mistake.kind == "tag" and own <= 0) else own
                before = abs(math.log(lines[pattern].weight or 1)) if pattern in lines else 0.0
                nats = before * abs(lead) + max(gap, 0.1)
                if gap < 0 and before:  # It is heavier by now, so the beam has pruned it.
                    nats = max(nats, abs(lead) * math.log(STRONG) + 0.1)
                lines[pattern] = Line(pattern, round_factor(nats, lead))
            if len(lines) - len(needed) > _MOST_PATTERNS:
                return None
        return (*lines.values(),) if self._works((*lines.values(),)) else None

    def _trimmed(self, lines: tuple[Line, ...]) -> tuple[Line, ...]:
        """Without the lines that others have made needless."""
        for line in lines:
            rest = tuple(other for other in lines if other != line)
            if self._works(rest):
                return self._trimmed(rest)
        return lines


def _choose(
    mistake: Mistake, tagged: TaggedSentence, lines: dict[Rule, Line], words: int, nth: int
) -> Candidate | None:
    """None that would undo one of the `lines`."""
    found = [
        one
        for one in candidates(mistake, tagged.words)
        if one.pattern not in lines or ((lines[one.pattern].weight or 1) > 1) == (one.lead > 0)
    ]
    found.sort(key=lambda one: abs(len(words_tested(one.pattern)) - words))
    return found[min(nth, len(found) - 1)] if found else None

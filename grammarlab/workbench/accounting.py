"""Which lines of a grammar make up the weight of a tree, in all and phrase by phrase."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from grammarlab.base.limits import MAX_WORDS
from grammarlab.coverage import missing_nodes
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Node, Rule
from grammarlab.grammar.table import spell_place
from grammarlab.parser import Parser
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import constraints_of
from grammarlab.tree.spans import Span, spans
from grammarlab.workbench.outline import Outline, has_whole_rules
from grammarlab.workbench.rule_search import values_of

_FAINT = 0.005
Obstacle = Literal["lacking", "untagged", "scattered"]


class Use(NamedTuple):
    """A rule or pattern, its expected count, and its mean weight in the voices that have it.

    `line` is its number in the rule file, or 0. A phrase's rule that is not listed has no weight.
    """

    subject: Rule
    times: float
    weight: float | None
    line: int = 0
    # A tag for a word that has no such rule.
    guessed: bool = False
    # The file that has the line, where one includes others.
    file: str = ""

    @property
    def place(self) -> str:
        return spell_place(self.line, self.file)

    @property
    def rule(self) -> str:
        return str(self.subject)

    @property
    def is_pattern(self) -> bool:
        return self.subject.kind is Kind.PATTERN

    @property
    def nats(self) -> float:
        return self.times * math.log(self.weight or 1.0)


class Phrase(NamedTuple):
    """A rule that is not listed was recombined from `sources`, or else came of backing off."""

    span: Span
    rule: Use
    sources: tuple[Use, ...]
    # From the strongest in its favour to the strongest against it.
    patterns: tuple[Use, ...]


class Accountant:
    def __init__(self, parser: Parser) -> None:
        self.parser, self.grammar, self.read = parser, parser.grammar, lru_cache(1)(parser.read)
        table = self.grammar.rules
        weights = np.nan_to_num(values_of(self.grammar, table)[..., -1])
        self._weights = weights.sum(axis=1) / np.maximum((weights > 0).sum(axis=1), 1)
        # Fragments overlap and steps cut across phrases, so they belong to no one phrase.
        self.goes_by_phrase = has_whole_rules(self.grammar) and Kind.FRAGMENT not in table.kinds

    def use(self, rule: Rule, times: float = 1.0) -> Use:
        table = self.grammar.rules
        rows = table.positions(self.grammar.helpers.derivation(rule))
        if rows[-1] < 0:
            return Use(rule, times, None)
        weight, row = float(self._weights[rows].prod()) or None, rows[-1]
        return Use(rule, times, weight, int(table.lines[row]), file=table.files[row])

    def phrases(self, tree: Tree, sentence: Sentence) -> list[Phrase]:
        """Parents first, left to right."""
        matched, found = self._matched(tree, sentence), []
        for node, span in zip(tree.subtrees(), spans(tree), strict=True):
            if self.goes_by_phrase and not node.is_tag:
                rule = self.use(Rule.at(node))
                sources = [] if rule.weight else self._outline.sources(rule.subject)
                uses = (self.use(*pair) for pair in matched[id(node), span.start].items())
                patterns = sorted(uses, key=lambda use: (-use.nats, use.line))
                found.append(Phrase(span, rule, (*map(self.use, sources),), (*patterns,)))
        return found

    def counts(self, tree: Tree, sentence: Sentence) -> Mapping[Rule, float]:
        """How often a tree uses each line. With fragments, that takes a tree that they derive."""
        if len(sentence.words) > MAX_WORDS:
            return {}
        found: Mapping[Rule, float]
        if self.goes_by_phrase:
            found = tally = Counter(map(Rule.at, tree.subtrees()))
            fixed = constraints_of(sentence).tags
            tally -= Counter(Rule(tag, (sentence.words[i],)) for i, tag in fixed)
            for patterns in self._matched(tree, sentence).values():
                tally.update(patterns)
        else:
            tagged, scorer = self.read(sentence), self.parser.scorer
            found = scorer.mean_uses(next(scorer.weigh([tree], tagged)), tagged)
        # A given tag weighs 1 over any word.
        return {r: n for r, n in found.items() if not (sentence.tags and r.kind is Kind.LEXICAL)}

    def uses(self, tree: Tree, sentence: Sentence) -> dict[Rule, Use]:
        """With the tags that were guessed. Empty if the grammar does not derive the tree."""
        if not any(next(self.parser.scorer.weigh([tree], self.read(sentence)))):
            return {}
        uses = {rule: self.use(rule, times) for rule, times in self.counts(tree, sentence).items()}
        if not sentence.tags and self.grammar.settings.unknown is not None:
            fixed = {Rule(tag, (sentence.words[i],)) for i, tag in constraints_of(sentence).tags}
            for (rule, weight), times in Counter(
                tag[1:] for tag in self.tags(tree, sentence)
            ).items():
                if weight and not self.use(rule).weight and rule not in fixed:
                    uses[rule] = Use(rule, times, weight, guessed=True)
        return uses

    def tags(self, tree: Tree, sentence: Sentence) -> list[tuple[Span, Rule, float | None]]:
        """Each tag, with its word, and with its weight in the lattice if it is there."""
        position, name, score, _ = self.read(sentence).lattice
        places = zip(position.tolist(), name.tolist(), strict=True)
        offered = dict(zip(places, np.exp(score).tolist(), strict=True))
        names = self.parser.encoding.number
        return [
            (span, Rule.at(node), offered.get((span.start, names.get(Node(node.label)))))
            for node, span in zip(tree.subtrees(), spans(tree), strict=True)
            if node.is_tag
        ]

    def obstacle(self, tree: Tree, sentence: Sentence) -> tuple[Obstacle, list[Rule]]:
        """Why no voice derives a tree that is not banned, and the rules that it is about."""
        is_tagged = sentence.tags is not None
        unoffered = [rule for _, rule, weight in self.tags(tree, sentence) if weight is None]
        may_guess = is_tagged or self.grammar.settings.unknown is not None
        (unbuilt,) = missing_nodes(self.grammar, [tree], self.parser.scorer.tracers)
        lacking = [Rule.at(n) for n in unbuilt if not (n.is_tag and may_guess)]
        lacking += [r for r in unoffered if not is_tagged and not self.use(r).weight]
        if lacking:
            return "lacking", lacking
        return ("untagged", unoffered) if unoffered else ("scattered", [])

    @cached_property
    def _matcher(self) -> Matcher:
        table = self.grammar.rules
        return Matcher(table.take(table.is_pattern & self.goes_by_phrase))

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self.grammar)

    def _matched(self, tree: Tree, sentence: Sentence) -> dict[tuple[int, int], dict[Rule, int]]:
        """By node and first word, the patterns that act there and in how many ways."""
        matched: dict[tuple[int, int], dict[Rule, int]] = defaultdict(dict)
        tags, fixed = self.read(sentence).lattice.tags, dict(constraints_of(sentence).tags)
        usual = self.parser.tagger.usual(self.read(sentence).words, fixed)
        for number, node, start, _, ways in self._matcher.matches(tree, tags, usual):
            if not ((sentence.tags or start in fixed) and node.is_tag):
                matched[id(node), start][self._matcher.patterns[number]] = ways
        return matched


def ranked(uses: Iterable[Use]) -> tuple[Use, ...]:
    """The strongest patterns and the most used rules first; of two rules, the costlier."""

    def key(use: Use) -> tuple:
        return -round(abs(use.nats) if use.is_pattern else use.times, 6), use.weight or 0, use.rule

    return tuple(sorted((use for use in uses if use.times > _FAINT), key=key))


def beyond(uses: Mapping[Rule, Use], others: Mapping[Rule, Use]) -> tuple[Use, ...]:
    """What one tree uses more than another. Nothing, unless both are derived."""
    return ranked(
        use._replace(times=use.times - others[rule].times) if rule in others else use
        for rule, use in (uses.items() if others else ())
    )

"""Why a sentence got its parse, and why another tree did not win."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from grammarlab.coverage import missing_nodes
from grammarlab.engine.analysis import Analysis
from grammarlab.engine.forbidding import Automaton
from grammarlab.engine.tracing import banned_nodes, rooted
from grammarlab.errors import GrammarlabError
from grammarlab.grammar.rules import Rule, flat_rule, is_condition, spell_label
from grammarlab.kernels.forest import Forest
from grammarlab.parser import Parse, Parser
from grammarlab.ranking import Ranking, Scored
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.spans import Span, unmatched

# Why the intended tree is not the parse:
#   forbidden   a %forbid line bans it
#   lacking     it needs rules that the grammar lacks
#   untagged    the lexicon's guess or the tagger's beam does not offer one of its tags
#   scattered   each of its rules is in some voice, but no voice has them all
#   outvoted    some voice derives it, but so many found no parse that the parser backed off
#   pruned      it is no lighter than the parse, but lies outside the beam
#   decoded     it is no lighter than the parse, but the decoder does not go by whole trees
#   outweighed  it is lighter
Verdict = Literal[
    "chosen",
    "forbidden",
    "lacking",
    "untagged",
    "scattered",
    "outvoted",
    "pruned",
    "decoded",
    "outweighed",
]
_FAINT = 0.005


class Use(NamedTuple):
    """A rule or condition, its expected count, and its mean weight in the voices that have it."""

    rule: str
    times: float
    weight: float
    # A tag for a word that has no such rule.
    guessed: bool = False

    @property
    def importance(self) -> float:
        return self.times * abs(math.log(self.weight)) if is_condition(self.rule) else self.times


@dataclass(frozen=True)
class Rival:
    """Another tree beside the parse: the nodes and uses that each has more of than the other."""

    scored: Scored
    gained: tuple[Span, ...]
    lost: tuple[Span, ...]
    own: tuple[Use, ...] = ()
    of_parse: tuple[Use, ...] = ()


@dataclass(frozen=True)
class Intended:
    """`causes` are the patterns, rules or tagged words that the verdict is about."""

    rival: Rival
    verdict: Verdict
    causes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Explanation:
    """Uses come most important first. `logprob` is the sentence's, as in `Ranking`."""

    sentence: Sentence
    parse: Parse
    scored: Scored
    logprob: float | None
    confidences: tuple[tuple[Span, float], ...]
    uses: tuple[Use, ...]
    rivals: tuple[Rival, ...]
    intended: Intended | None


def explain(
    parser: Parser, sentence: Sentence, intended: Tree | None = None, rivals: int = 2
) -> Explanation:
    """The parse with what stands behind it, its heaviest rivals, and the `intended` tree's fate."""
    if not sentence.words:
        raise GrammarlabError("the sentence is empty; give its words, with spaces between them")
    if intended is not None:
        _check_fit(intended, sentence)
    case = _Case(parser, sentence)
    others = [one.tree for one in case.ranking.kbest(rivals + 1) if str(one.tree) != str(case.tree)]
    return Explanation(
        sentence,
        case.ranking.parse,
        case.scored,
        case.ranking.logprob,
        tuple(case.ranking.confidences(case.tree)),
        tuple(sorted(_ranked(case.uses), key=_is_listed_word)),
        tuple(map(case.rival, others[:rivals])),
        intended and case.judge(rooted(intended, parser.grammar.start)),
    )


def _check_fit(tree: Tree, sentence: Sentence) -> None:
    words, tags = tree.sentence()
    if words != sentence.words:
        raise GrammarlabError(
            f"the intended tree is over other words than the sentence: {' '.join(words)}"
        )
    if sentence.tags not in (None, tags):
        raise GrammarlabError(
            "the intended tree has other tags than the sentence, and given tags are always kept"
        )


class _Case:
    def __init__(self, parser: Parser, sentence: Sentence) -> None:
        self.parser, self.grammar, self.sentence = parser, parser.grammar, sentence
        self.ranking = Ranking(parser, sentence)
        self.hearing = self.ranking.hearing
        assert self.ranking.parse.tree is not None
        self.tree = self.ranking.parse.tree
        (self.scored,) = self.ranking.score([self.tree])
        self.uses = self._uses(self.tree)

    def rival(self, tree: Tree) -> Rival:
        uses = self._uses(tree)
        comparable = bool(uses and self.uses)
        return Rival(
            self.ranking.score([tree])[0],
            tuple(unmatched(tree, self.tree).values()),
            tuple(unmatched(self.tree, tree).values()),
            _ranked(_beyond(uses, self.uses)) if comparable else (),
            _ranked(_beyond(self.uses, uses)) if comparable else (),
        )

    def judge(self, tree: Tree) -> Intended:
        rival = self.rival(tree)
        same = str(tree) == str(self.tree)
        if same and self.ranking.parse.complete:
            return Intended(rival, "chosen")
        if bans := [p for p in self.grammar.forbidden if any(banned_nodes(Automaton([p]), tree))]:
            return Intended(rival, "forbidden", tuple(bans))
        analyses = self._weigh(tree)
        if not any(analyses):
            return Intended(rival, *self._obstacle(tree))
        ours, theirs = rival.scored.logprob, self.scored.logprob
        if ours is not None and theirs is not None and ours < theirs - 1e-9:
            return Intended(rival, "outweighed")
        forests = self.parser.analyses_by_voice(self.hearing, self.parser.beam)
        if self.ranking.parse.backed_off and not any(forests) and not all(analyses):
            return Intended(rival, "outvoted")
        pairs = zip(analyses, forests, strict=True)
        kept = any(one and whole and _within(one.forest, whole.forest) for one, whole in pairs)
        return Intended(rival, "decoded" if kept else "pruned")

    def _obstacle(self, tree: Tree) -> tuple[Verdict, tuple[str, ...]]:
        (missing,) = missing_nodes(self.grammar, [tree], self.parser.scales.tracers)
        unoffered = [flat_rule(node) for node, weight in self._tags(tree) if weight is None]
        may_guess = self.sentence.tags is not None or self.grammar.unknown is not None
        lacking = [flat_rule(node) for node in missing if not (node.is_tag and may_guess)]
        lacking += [r for r in unoffered if self.sentence.tags is None and r not in self._weights]
        if lacking:
            return "lacking", tuple(dict.fromkeys(lacking))
        return ("untagged", tuple(dict.fromkeys(unoffered))) if unoffered else ("scattered", ())

    def _weigh(self, tree: Tree) -> list[Analysis | None]:
        return next(self.parser.scales.weigh([tree], self.hearing))

    def _tags(self, tree: Tree) -> list[tuple[Tree, float | None]]:
        """Each tag with its word, and its weight in the lattice if it is there."""
        position, name, score, _ = self.hearing.lattice
        places = zip(position.tolist(), name.tolist(), strict=True)
        offered = dict(zip(places, np.exp(score).tolist(), strict=True))
        tags = Counter(node for node in tree.subtrees() if node.is_tag)
        words, labels = tree.sentence()
        return [
            (node, offered.get((i, self.parser.spelling.number.get(spell_label(label)))))
            for i, (word, label) in enumerate(zip(words, labels or (), strict=True))
            if (node := Tree(label, (word,))) in tags
        ]

    def _uses(self, tree: Tree) -> dict[str, Use]:
        counts = self.parser.scales.mean_uses(self._weigh(tree), self.hearing)
        uses = {rule: Use(rule, count, self._weights[rule]) for rule, count in counts.items()}
        for node, weight in self._tags(tree) if uses else ():
            rule = flat_rule(node)
            if self.sentence.tags is not None:
                uses.pop(rule, None)  # A given tag weighs 1 over any word.
            elif weight and rule not in self._weights and self.grammar.unknown is not None:
                uses[rule] = Use(rule, uses[rule].times + 1 if rule in uses else 1.0, weight, True)
        return uses

    @cached_property
    def _weights(self) -> dict[str, float]:
        weights = np.nan_to_num(self.grammar.rule_weights())
        means = weights.sum(axis=0) / np.maximum((weights > 0).sum(axis=0), 1)
        # A condition with the factor 0 acts as one with the least weight that the parser allows.
        means[self.grammar.conditions] = np.maximum(means[self.grammar.conditions], 1e-300)
        return {r: mean for r, mean in zip(self.grammar.rules, means.tolist(), strict=True) if mean}


def _beyond(uses: dict[str, Use], others: dict[str, Use]) -> dict[str, Use]:
    return {
        rule: use._replace(times=use.times - others[rule].times) if rule in others else use
        for rule, use in uses.items()
    }


def _ranked(uses: dict[str, Use]) -> tuple[Use, ...]:
    """Among equals the lightest comes first, as it costs the tree most."""
    kept = (use for use in uses.values() if use.times > _FAINT)
    return tuple(sorted(kept, key=lambda use: (-round(use.importance, 6), use.weight, use.rule)))


def _is_listed_word(use: Use) -> bool:
    """A word's own rule is always light, and tells little about the parse."""
    return not use.guessed and Rule.parse(use.rule).is_lexical


def _within(tree: Forest, forest: Forest) -> bool:
    return _edges(tree) <= _edges(forest)


def _edges(forest: Forest) -> set[Sequence[int]]:
    node = np.repeat(np.arange(len(forest.symbol)), np.diff(forest.first))
    columns = forest.step, forest.start[node], forest.end[forest.left], forest.end[node]
    return set(map(tuple, np.column_stack(columns)[forest.left >= 0].tolist()))

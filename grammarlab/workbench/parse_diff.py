"""What a change of grammar does to the parses of some sentences, and which rules do it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from grammarlab.base.frozen import counted
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.parser import Input, Parser
from grammarlab.scoring import DEFAULT, AttachmentScores, Scores, score
from grammarlab.tree import Sentence, Tree, Treebank
from grammarlab.tree.cleaning import clean
from grammarlab.tree.labels import has_function_tags
from grammarlab.tree.spans import Span, spans, unmatched
from grammarlab.workbench.accounting import Accountant
from grammarlab.workbench.diff import (
    GrammarDiff,
    Instance,
    RuleChange,
    RuleChanges,
    SetChange,
    diff_grammars,
)

_MAX_CAUSES = 5
_SAMPLE, _SAMPLE_WORDS = 300, 25
# A cause that pushes less than this share of the strongest one is not worth naming. Learned
# patterns have a higher bar, as dozens of them touch every phrase.
_FAINT, _FAINT_IF_LEARNED = 0.05, 1 / 3


class BracketChange(NamedTuple):
    """A node that only one parse has, and whether the treebank's tree has it, if there is one."""

    span: Span
    right: bool | None


@dataclass(frozen=True, eq=False, repr=False)
class ParseChange:
    """A sentence whose parse changed. `number` counts from 1; `causes` come strongest first."""

    number: int
    gold: Tree | None
    before: Tree
    after: Tree
    f1: tuple[float, ...]  # before and after, if there is a `gold` tree; LAS for dependencies
    lost: tuple[BracketChange, ...]
    gained: tuple[BracketChange, ...]
    causes: tuple[RuleChange, ...]
    # New patterns that ban the old parse, and lifted ones that had banned the new parse.
    forbidden: SetChange

    @property
    def gain(self) -> float:
        return self.f1[1] - self.f1[0] if self.f1 else 0.0

    @property
    def outcome(self) -> str:
        if not self.gold:
            return "changed"
        return "better" if self.gain > 0 else "worse" if self.gain < 0 else "level"

    def __repr__(self) -> str:
        return f"<ParseChange: sentence {self.number}, {self.outcome}>"


@dataclass(frozen=True, eq=False, repr=False)
class ParseDiff:
    """Of `size` sentences the changed ones, those whose F-score moved most first.

    The changed `rules` come in the order of how many parses they moved. Scores take trees, and
    with `functions` they count function tags.
    """

    size: int
    before: Scores | None
    after: Scores | None
    sentences: tuple[ParseChange, ...]
    rules: RuleChanges
    functions: bool = False

    def __repr__(self) -> str:
        return f"<ParseDiff: {len(self.sentences):,} of {counted(self.size, 'parse')} changed>"

    @property
    def metric(self) -> str:
        """What each `f1` is called. Over arcs, of which each word has one, it equals LAS."""
        return "LAS" if isinstance(self.after, AttachmentScores) else "F1"

    def tally(self) -> dict[str, int]:
        found = Counter(sentence.outcome for sentence in self.sentences)
        outcomes = ("worse", "better", "level") if self.before else ("changed",)
        return {one: found[one] for one in outcomes} | {"unchanged": self.size - found.total()}


def diff_parses(
    before: Grammar,
    after: Grammar,
    treebank: Sequence[Tree] | Sequence[Input],
    diff: GrammarDiff | None = None,
    jobs: int | None = None,
) -> ParseDiff:
    """Parse sentences, or the words and tags of trees, with both grammars.

    Function tags count if both grammars have them, and the trees too. Pass the grammars' `diff`
    if it is known.
    """
    diff = diff or diff_grammars(before, after)
    golds = Treebank((one for one in treebank if isinstance(one, Tree)), after.cleaning)
    sides = [Accountant(Parser(grammar)) for grammar in (before, after)]
    read = sides[1].parser.sentence
    sentences = [one.sentence() if isinstance(one, Tree) else read(one) for one in treebank]
    parses = [[p.tree for p in side.parser.parse_all(sentences, jobs)] for side in sides]
    tagged = [before.has_function_tags, after.has_function_tags]
    tagged += [any(map(has_function_tags, golds))] if golds else []

    def compared(tree: Tree) -> Tree:
        return tree if all(tagged) or not any(tagged) else clean(tree) or tree

    params = replace(DEFAULT, functions=all(tagged))
    scores = [score(golds, [*filter(None, trees)], params) for trees in parses if golds]
    changes = {change.subject: change for change in diff.rules}
    # A tree that a ban rules out has no derivation to count uses in, so bans are matched instead.
    bans = Matcher(ban for ban in dict.fromkeys((*before.bans, *after.bans)) if ban in changes)
    changed = []
    for n, (old, new) in enumerate(zip(*parses, strict=True)):
        if not old or not new or compared(old) == compared(new):
            continue
        gold = compared(golds[n]) if golds else None
        added = _added_uses(sides, sentences[n], old, new)
        for sign, tree in ((-1, old), (1, new)):
            for match in bans.matches(tree):
                added[bans.patterns[match.pattern]] = sign
        forbidden = SetChange(*map(_banning, diff.forbidden, (old, new)))
        old, new = compared(old), compared(new)
        change = ParseChange(
            n + 1,
            gold,
            old,
            new,
            tuple(type(side)([side.comparisons[n]]).f1 for side in scores),
            _brackets(old, new, gold),
            _brackets(new, old, gold),
            _causes(changes, added),
            forbidden,
        )
        changed.append(change)
    changed.sort(key=lambda change: -abs(change.gain))
    old_scores, new_scores = scores or (None, None)
    rules = _ranked(diff.rules, changed, sides[1].parser)
    functions = all(tagged) and not isinstance(new_scores, AttachmentScores)
    return ParseDiff(len(sentences), old_scores, new_scores, (*changed,), rules, functions)


def diff_on_own_trees(
    before: Grammar, after: Grammar, diff: GrammarDiff, jobs: int | None = None
) -> ParseDiff | None:
    """On a sample of the sentences that one of the grammars carries, with their tags.

    Their trees taught the grammars, so they are no judge of better and worse.
    """
    sentences = (tree.sentence() for tree in before.trees or after.trees)
    short = [sentence for sentence in sentences if len(sentence.words) <= _SAMPLE_WORDS]
    sample = short[:: math.ceil(len(short) / _SAMPLE)] if short else []
    return diff_parses(before, after, sample, diff, jobs) if sample else None


def _ranked(rules: RuleChanges, changed: Sequence[ParseChange], parser: Parser) -> RuleChanges:
    """An example is best from a short sentence that got better, and mostly by that entry."""
    moved: dict[Rule, Counter[str]] = defaultdict(Counter)
    examples: dict[Rule, Instance | None] = {}
    shortest = sorted(changed, key=lambda one: len(one.after.sentence().words))
    causes = [(one, cause, rank) for one in shortest for rank, cause in enumerate(one.causes)]
    for one, cause, _ in sorted(causes, key=lambda item: (item[0].gain <= 0, item[2])):
        moved[cause.entry][one.outcome] += 1
        examples[cause.entry] = examples.get(cause.entry) or _instance(cause, one, parser)
    return rules.ranked_by(moved, examples)


def _instance(cause: RuleChange, change: ParseChange, parser: Parser) -> Instance | None:
    """The shortest phrase that the line matches in just the parse that it speaks of."""
    is_new, matcher = cause.shift > 0, Matcher([cause.subject])
    tree, other = (change.after, change.before)[:: 1 if is_new else -1]
    words = tree.sentence().words
    usual = parser.tagger.usual(words, {})
    there = {(m.start, m.end, m.ways) for m in matcher.matches(other, usual=usual)}
    matches = matcher.matches(tree, usual=usual)
    found = [m for m in matches if (m.start, m.end, m.ways) not in there]
    if not found:
        return None
    _, phrase, start, end, _ = min(found, key=lambda match: match.end - match.start)
    return Instance(is_new, words[:start], phrase, words[end:])


def _brackets(parse: Tree, other: Tree, gold: Tree | None) -> tuple[BracketChange, ...]:
    # Of two equal nodes in a unary chain, the treebank may have just one.
    spare = Counter(spans(gold) if gold else ()) - (Counter(spans(parse)) & Counter(spans(other)))
    found = []
    for span in unmatched(parse, other).values():
        found.append(BracketChange(span, spare[span] > 0 if gold else None))
        spare[span] -= 1
    return tuple(found)


def _added_uses(
    sides: Sequence[Accountant], sentence: Sentence, old: Tree, new: Tree
) -> dict[Rule, float]:
    """How much more the new parse uses each rule than the old one does.

    Both parses are measured with one grammar where it derives both. Otherwise a fragment that
    merely gained weight would seem to be used more, in a part of the tree that stayed as it was.
    """
    uses = [(side.counts(old, sentence), side.counts(new, sentence)) for side in sides]
    contrasts = [pair for pair in uses if all(pair)] or [(uses[0][0], uses[1][1])]
    return {
        rule: in_new.get(rule, 0.0) - in_old.get(rule, 0.0)
        for in_old, in_new in contrasts
        for rule in {**in_old, **in_new}
    }


def _causes(
    changes: Mapping[Rule, RuleChange], added: Mapping[Rule, float]
) -> tuple[RuleChange, ...]:
    """The rules that gained weight and are used more, or lost weight and are used less.

    The lines of one entry push together, and the one that pushes hardest stands for them.
    """
    entries: dict[Rule, dict[RuleChange, float]] = defaultdict(dict)
    for change in filter(None, map(changes.get, added)):
        entries[change.entry][change] = change.shift * added[change.subject]
    pushes = {max(own, key=own.__getitem__): sum(own.values()) for own in entries.values()}
    strongest = sorted(pushes, key=lambda change: -pushes[change])[:_MAX_CAUSES]
    return tuple(
        one
        for one in strongest
        if pushes[one] > 1e-6
        and pushes[one] > (_FAINT if one.uses < 0 else _FAINT_IF_LEARNED) * pushes[strongest[0]]
    )


def _banning(patterns: Sequence[Rule], tree: Tree) -> tuple[Rule, ...]:
    return tuple(pattern for pattern in patterns if not Matcher([pattern]).allows(tree))

"""What a change of grammar does to the parses of a treebank, and which rules do it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grammarlab.engine.forbidding import Automaton
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import whole_rule
from grammarlab.parser import Parser
from grammarlab.scoring import Comparison, Scores, score
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans, unmatched
from grammarlab.workbench.diff import GrammarDiff, RuleChange, RuleChanges, SetChange, diff_grammars

OUTCOMES = ("worse", "better", "level")
_MAX_CAUSES = 5
# A cause that pushes less than this share of the strongest one is not worth naming.
_FAINT = 0.05


class BracketChange(NamedTuple):
    """A node that only one parse has, and whether the treebank's tree has it."""

    span: Span
    right: bool


@dataclass(frozen=True, eq=False)
class ParseChange:
    """A sentence whose parse changed. `number` counts from 1; `causes` come strongest first."""

    number: int
    gold: Tree
    before: Tree
    after: Tree
    f1: tuple[float, float]
    lost: tuple[BracketChange, ...]
    gained: tuple[BracketChange, ...]
    causes: tuple[RuleChange, ...]
    # New patterns that ban the old parse, and lifted ones that had banned the new parse.
    forbidden: SetChange

    @property
    def outcome(self) -> str:
        before, after = self.f1
        return "level" if before == after else "better" if after > before else "worse"


@dataclass(frozen=True, eq=False)
class ParseDiff:
    """The changed sentences come in the order of how far their F-score moved."""

    before: Scores
    after: Scores
    sentences: tuple[ParseChange, ...]

    def tally(self) -> dict[str, int]:
        outcomes = Counter(sentence.outcome for sentence in self.sentences)
        unchanged = self.before.sentences - len(self.sentences)
        return {outcome: outcomes[outcome] for outcome in OUTCOMES} | {"unchanged": unchanged}


def diff_parses(
    before: Grammar,
    after: Grammar,
    treebank: Sequence[Tree],
    diff: GrammarDiff | None = None,
    jobs: int | None = None,
) -> ParseDiff:
    """Parse the treebank's words and tags with both grammars. Pass their `diff` if it is known."""
    changes = diff or diff_grammars(before, after)
    parsers = Parser(before), Parser(after)
    sentences = [tree.sentence() for tree in treebank]
    old, new = ([p.tree for p in parser.parse_all(sentences, jobs) if p.tree] for parser in parsers)
    old_scores, new_scores = score(treebank, old), score(treebank, new)
    changed = [
        ParseChange(
            number=n + 1,
            gold=gold,
            before=old[n],
            after=new[n],
            f1=(_f1(old_scores.comparisons[n]), _f1(new_scores.comparisons[n])),
            lost=_brackets(old[n], new[n], gold),
            gained=_brackets(new[n], old[n], gold),
            causes=_causes(changes.rules, _added_uses(parsers, old[n], new[n])),
            forbidden=SetChange(
                _banning(changes.forbidden.added, old[n]),
                _banning(changes.forbidden.removed, new[n]),
            ),
        )
        for n, gold in enumerate(treebank)
        if old[n] != new[n]
    ]
    changed.sort(key=lambda change: -abs(change.f1[1] - change.f1[0]))
    return ParseDiff(old_scores, new_scores, tuple(changed))


def _f1(comparison: Comparison) -> float:
    return Scores([comparison]).f1


def _brackets(parse: Tree, other: Tree, gold: Tree) -> tuple[BracketChange, ...]:
    # Of two equal nodes in a unary chain, the treebank may have just one.
    spare = Counter(spans(gold)) - (Counter(spans(parse)) & Counter(spans(other)))
    found = []
    for span in unmatched(parse, other).values():
        found.append(BracketChange(span, spare[span] > 0))
        spare[span] -= 1
    return tuple(found)


def _added_uses(parsers: Sequence[Parser], old: Tree, new: Tree) -> dict[str, float]:
    """How much more the new parse uses each rule than the old one does.

    Both parses are measured with one grammar where it derives both. Otherwise a fragment that
    merely gained weight would seem to be used more, in a part of the tree that stayed as it was.
    """
    uses = [(parser.rule_uses(old), parser.rule_uses(new)) for parser in parsers]
    contrasts = [pair for pair in uses if all(pair)] or [(uses[0][0], uses[1][1])]
    return {
        rule: in_new.get(rule, 0.0) - in_old.get(rule, 0.0)
        for in_old, in_new in contrasts
        for rule in {**in_old, **in_new}
    }


def _causes(changes: RuleChanges, added_uses: Mapping[str, float]) -> tuple[RuleChange, ...]:
    """The rules that gained weight and are used more, or lost weight and are used less."""
    suspects = changes.subset(sorted(changes.index[r] for r in added_uses if r in changes.index))
    pushes = [(change.shift * added_uses[change.rule], change) for change in suspects]
    pushes.sort(key=lambda pair: -pair[0])
    floor = max(1e-6, _FAINT * pushes[0][0]) if pushes else 0.0
    return tuple(change for push, change in pushes[:_MAX_CAUSES] if push > floor)


def _banning(patterns: Sequence[str], tree: Tree) -> tuple[str, ...]:
    return tuple(p for p in patterns if not Automaton([p]).allows(whole_rule(tree)))

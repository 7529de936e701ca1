"""Why a sentence got its parse, and why another tree did not win."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from grammarlab.base.display import shown
from grammarlab.base.frozen import abridged, counted
from grammarlab.engine.tracing import rooted
from grammarlab.engine.weighing import Scored
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.parser import Input, Parse, Parser
from grammarlab.ranking import Ranking
from grammarlab.running import Notice, log_notice
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import constraints_of
from grammarlab.tree.labels import has_function_tags
from grammarlab.tree.spans import Span, unmatched
from grammarlab.workbench.accounting import Accountant, Phrase, Use, beyond, ranked
from grammarlab.workbench.remedies import Proposal, propose
from grammarlab.workbench.trial import sentence_of

# Why the intended tree is not the parse:
#   forbidden   a %forbid line or a weight of 0 bans it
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


@dataclass(frozen=True, repr=False)
class Rival:
    """Another tree beside the parse: the nodes and uses that each has more of than the other."""

    scored: Scored
    gained: tuple[Span, ...]
    lost: tuple[Span, ...]
    own: tuple[Use, ...] = ()
    of_parse: tuple[Use, ...] = ()

    def __repr__(self) -> str:
        return f"<Rival {abridged(str(self.scored.tree))}>"


class Cause(NamedTuple):
    """A ban, a rule or a tagged word that a verdict is about. `line` is 0 if it has none."""

    subject: Rule
    line: int
    is_forbid: bool = False


@dataclass(frozen=True, repr=False)
class Intended:
    rival: Rival
    verdict: Verdict
    causes: tuple[Cause, ...] = ()

    def __repr__(self) -> str:
        return f"<Intended: {self.verdict}>"


@dataclass(frozen=True, repr=False)
class Explanation:
    """Uses come most important first. `logprob` is the sentence's, as in `Ranking`.

    A grammar with fragments or steps has no `phrases`, as its lines cut across them.
    `proposals` is None where none were looked for.
    """

    grammar: Grammar
    sentence: Sentence
    parse: Parse
    scored: Scored
    logprob: float | None
    confidences: tuple[tuple[Span, float], ...]
    uses: tuple[Use, ...]
    phrases: tuple[Phrase, ...]
    rivals: tuple[Rival, ...]
    intended: Intended | None
    proposals: tuple[Proposal, ...] | None

    def __repr__(self) -> str:
        verdict = f", intended tree {self.intended.verdict}" if self.intended else ""
        tree = abridged(str(self.parse.tree), 100)
        return f"<Explanation of {tree}: {counted(len(self.rivals), 'rival')}{verdict}>"

    _repr_html_ = shown


def explain(
    grammar: Grammar | Parser,
    sentence: Input | Tree | None = None,
    intended: Tree | None = None,
    rivals: int = 2,
    *,
    proposals: int = 3,
    treebank: Sequence[Tree] = (),
    tagged: bool = False,
    jobs: int | None = None,
    notice: Notice = log_notice,
) -> Explanation:
    """The parse with what stands behind it, its heaviest rivals, and the `intended` tree's fate.

    That tree may stand in place of the sentence. If it lost, `proposals` that make it win are
    tried on the `treebank`. With `tagged`, the parser is given the tags of all trees.
    """
    parser = grammar if isinstance(grammar, Parser) else Parser(grammar)
    if isinstance(sentence, Tree):
        intended = intended or sentence
        sentence = sentence_of(sentence, tagged)
    elif sentence is None:
        sentence = sentence_of(intended, tagged) if intended else ()
    sentence = parser.sentence(sentence)
    if not sentence.words:
        raise GrammarlabError("the sentence is empty; give its words, with spaces between them")
    case, judged, fixes = _Case(parser, sentence), None, None
    if intended is not None:
        judged = case.judge(rooted(intended, parser.grammar.start))
        if has_function_tags(case.tree) and not has_function_tags(intended):
            notice("the parse has function tags, but the intended tree has none")
        if proposals and judged.verdict not in ("chosen", "forbidden"):
            tagged |= sentence.tags is not None
            found = propose(parser, intended, treebank, tagged=tagged, most=proposals, jobs=jobs)
            fixes = tuple(found)
    others = [one.tree for one in case.ranking.kbest(rivals + 1) if str(one.tree) != str(case.tree)]
    phrases = case.accountant.phrases(case.tree, sentence)
    return Explanation(
        parser.grammar,
        sentence,
        case.ranking.parse,
        case.scored,
        case.ranking.logprob,
        tuple(case.ranking.confidences(case.tree)),
        tuple(sorted(ranked(case.uses.values()), key=_is_listed_word)),
        # No rule joins the chunks of a partial parse.
        tuple(phrases if case.ranking.parse.complete else phrases[1:]),
        tuple(map(case.rival, others[:rivals])),
        judged,
        fixes,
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
    if not constraints_of(sentence).hold_in(tree):
        raise GrammarlabError(
            "the intended tree lacks a bracket or a tag of the sentence, and those are always kept"
        )


class _Case:
    def __init__(self, parser: Parser, sentence: Sentence) -> None:
        self.parser, self.grammar, self.sentence = parser, parser.grammar, sentence
        self.ranking, self.accountant = Ranking(parser, sentence), Accountant(parser)
        self.tagged = self.ranking.tagged
        assert self.ranking.parse.tree is not None
        self.tree = self.ranking.parse.tree
        (self.scored,) = self.ranking.score([self.tree])
        self.uses = self.accountant.uses(self.tree, sentence)

    def rival(self, tree: Tree) -> Rival:
        uses = self.accountant.uses(tree, self.sentence)
        return Rival(
            self.ranking.score([tree])[0],
            tuple(unmatched(tree, self.tree).values()),
            tuple(unmatched(self.tree, tree).values()),
            beyond(uses, self.uses),
            beyond(self.uses, uses),
        )

    def judge(self, tree: Tree) -> Intended:
        _check_fit(tree, self.sentence)
        rival = self.rival(tree)
        if str(tree) == str(self.tree) and self.ranking.parse.complete:
            return Intended(rival, "chosen")
        bans = self.grammar.bans
        if matches := list(Matcher(bans).matches(tree, self.tagged.lattice.tags)):
            return Intended(rival, "forbidden", self._causes(bans[m.pattern] for m in matches))
        analyses = next(self.parser.scorer.weigh([tree], self.tagged))
        if not any(analyses):
            verdict, rules = self.accountant.obstacle(tree, self.sentence)
            return Intended(rival, verdict, self._causes(rules))
        ours, theirs = rival.scored.logprob, self.scored.logprob
        if ours is not None and theirs is not None and ours < theirs - 1e-9:
            return Intended(rival, "outweighed")
        forests = self.parser.analyses_by_voice(self.tagged, self.parser.beam)
        if self.ranking.parse.backed_off and not any(forests) and not all(analyses):
            return Intended(rival, "outvoted")
        pairs = zip(analyses, forests, strict=True)
        kept = any(one and whole and whole.holds(one) for one, whole in pairs)
        return Intended(rival, "decoded" if kept else "pruned")

    def _causes(self, rules: Iterable[Rule]) -> tuple[Cause, ...]:
        forbidden, use = self.grammar.forbidden, self.accountant.use
        return tuple(
            Cause(rule, 0 if rule in forbidden else use(rule).line, rule in forbidden)
            for rule in dict.fromkeys(rules)
        )


def _is_listed_word(use: Use) -> bool:
    """A word's own rule is always light, and tells little about the parse."""
    return not use.guessed and use.subject.kind is Kind.LEXICAL

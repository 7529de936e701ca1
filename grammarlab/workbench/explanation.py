"""Why a sentence got its parse, and why another tree did not win."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from grammarlab.base.display import shown
from grammarlab.base.frozen import abridged, counted
from grammarlab.engine.tracing import rooted
from grammarlab.engine.weighing import Scored
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind
from grammarlab.mutation.growth import Growth, case_of, mend
from grammarlab.parser import Input, Parse, Parser
from grammarlab.parser.judging import Outcome
from grammarlab.ranking import Ranking
from grammarlab.running import Notice, log_notice
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.cases import Case
from grammarlab.tree.constraints import constraints_of
from grammarlab.tree.labels import has_function_tags
from grammarlab.tree.spans import Span, unmatched
from grammarlab.workbench.accounting import Obstacle, Phrase, Use, beyond, ranked
from grammarlab.workbench.completion import Cause, Completer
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
Verdict = Literal["chosen", "forbidden", Obstacle, "outvoted", "pruned", "decoded", "outweighed"]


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
    `proposals` is None where none were looked for. The intended tree may be the best for a `case`.
    For a sentence without a parse, `growth` has the lines that `mutate` would add.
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
    case: Case | None = None
    growth: Growth | None = None

    def __repr__(self) -> str:
        verdict = f", intended tree {self.intended.verdict}" if self.intended else ""
        tree = abridged(str(self.parse.tree), 100)
        return f"<Explanation of {tree}: {counted(len(self.rivals), 'rival')}{verdict}>"

    _repr_html_ = shown


def explain(
    grammar: Grammar | Parser,
    sentence: Input | Tree | Case | None = None,
    intended: Tree | Case | None = None,
    rivals: int = 2,
    *,
    proposals: int = 3,
    treebank: Sequence[Tree] = (),
    suite: Sequence[Case] | None = None,
    tagged: bool = False,
    jobs: int | None = None,
    notice: Notice = log_notice,
) -> Explanation:
    """The parse with what stands behind it, its heaviest rivals, and the `intended` tree's fate.

    That tree may stand in place of the sentence. A case, or a string with some brackets and tags,
    stands for the best tree that meets it. If that lost, `proposals` that make it win are tried on
    the `treebank` and the `suite`. With `tagged`, the parser is given the tags of all trees.
    """
    parser = grammar if isinstance(grammar, Parser) else Parser(grammar)
    sentence, intended = _request(parser, sentence, intended, tagged)
    hearing, judged, fixes = _Hearing(parser, sentence), None, None
    growth, wanted = None, case_of(sentence) if intended is None else intended
    if proposals and isinstance(wanted, Case) and hearing.lacks_rules(wanted):
        growth = mend(parser, wanted, suite or ())
        if growth and growth.lines and hearing.ranking.parse.complete:
            notice(str(parser.parse(wanted.marked).failure))
    if intended is not None and not (growth and growth.lines):
        tree = hearing.completed(intended) if isinstance(intended, Case) else intended
        judged = hearing.judge(rooted(tree, parser.grammar.start))
        if has_function_tags(hearing.tree) and not has_function_tags(tree):
            notice("the parse has function tags, but the intended tree has none")
        if proposals and judged.verdict not in ("chosen", "forbidden"):
            tagged |= sentence.tags is not None
            found = propose(
                parser, intended, treebank, suite=suite, tagged=tagged, most=proposals, jobs=jobs
            )
            fixes = tuple(found)
    others = [
        one.tree for one in hearing.ranking.kbest(rivals + 1) if str(one.tree) != str(hearing.tree)
    ]
    phrases = hearing.accountant.phrases(hearing.tree, sentence)
    return Explanation(
        parser.grammar,
        sentence,
        hearing.ranking.parse,
        hearing.scored,
        hearing.ranking.logprob,
        tuple(hearing.ranking.confidences(hearing.tree)),
        tuple(sorted(ranked(hearing.uses.values()), key=_is_listed_word)),
        # No rule joins the chunks of a partial parse.
        tuple(phrases if hearing.ranking.parse.complete else phrases[1:]),
        tuple(map(hearing.rival, others[:rivals])),
        judged,
        fixes,
        intended if isinstance(intended, Case) and not intended.tree else None,
        growth,
    )


def _request(
    parser: Parser, given: Input | Tree | Case | None, intended: Tree | Case | None, tagged: bool
) -> tuple[Sentence, Tree | Case | None]:
    """What the parser is shown, and what is wanted of it."""
    if isinstance(given, str) and intended is None:
        typed = parser.sentence(given)
        given = Case(typed.words, marks) if (marks := constraints_of(typed)) else typed
    if isinstance(given, Tree | Case):
        given, intended = None, intended or given
    if given is None and isinstance(intended, Case):
        given = intended.sentence
    elif given is None:
        given = sentence_of(intended, tagged) if isinstance(intended, Tree) else ()
    sentence = parser.sentence(given)
    if not sentence.words:
        raise GrammarlabError("the sentence is empty; give its words, with spaces between them")
    if isinstance(intended, Case) and intended.words != sentence.words:
        raise GrammarlabError(
            f"the intended parse is over other words than the sentence: {' '.join(intended.words)}"
        )
    return sentence, intended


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


class _Hearing:
    def __init__(self, parser: Parser, sentence: Sentence) -> None:
        self.parser, self.grammar, self.sentence = parser, parser.grammar, sentence
        self.ranking, self.completer = Ranking(parser, sentence), Completer(parser)
        self.accountant = self.completer.accountant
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

    def lacks_rules(self, case: Case) -> bool:
        if case.marks and self.sentence.tags is None:
            return not case.starred and self.completer.tree(case) is None
        return not self.ranking.parse.complete

    def completed(self, case: Case) -> Tree:
        if Outcome(case, self.ranking.parse).passed:
            return self.tree
        if tree := self.completer.tree(case):
            return tree
        if case.starred:
            raise GrammarlabError(
                "every parse that was found is as the starred case has it; ban one of the rules "
                "that `explain` shows without the star"
            )
        failure = self.parser.parse(case.marked).failure
        raise GrammarlabError(f"{failure}; give the whole tree, to see the rules that it needs")

    def judge(self, tree: Tree) -> Intended:
        _check_fit(tree, self.sentence)
        rival = self.rival(tree)
        if str(tree) == str(self.tree) and self.ranking.parse.complete:
            return Intended(rival, "chosen")
        if barrier := self.completer.barrier(tree, self.sentence):
            return Intended(rival, *barrier)
        ours, theirs = rival.scored.logprob, self.scored.logprob
        if ours is not None and theirs is not None and ours < theirs - 1e-9:
            return Intended(rival, "outweighed")
        analyses = next(self.parser.scorer.weigh([tree], self.tagged))
        forests = self.parser.analyses_by_voice(self.tagged, self.parser.beam)
        if self.ranking.parse.backed_off and not any(forests) and not all(analyses):
            return Intended(rival, "outvoted")
        pairs = zip(analyses, forests, strict=True)
        kept = any(one and whole and whole.holds(one) for one, whole in pairs)
        return Intended(rival, "decoded" if kept else "pruned")


def _is_listed_word(use: Use) -> bool:
    """A word's own rule is always light, and tells little about the parse."""
    return not use.guessed and use.subject.kind is Kind.LEXICAL

"""Lessons from sentences that have no tree: what a consensus agrees on, or another parser says."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from grammarlab.base.frozen import abridged
from grammarlab.base.spool import Spool
from grammarlab.engine.analysis import by_brackets, posteriors
from grammarlab.games.counting import addable, lowered
from grammarlab.games.text import Text
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.parser import Parser
from grammarlab.running import Notice, Run
from grammarlab.tree import Sentence, Tree

# What a word or a rule counts when it comes from a parser, and not from the treebank.
HEARSAY = 0.25
# The least chance that a phrase in one voice's parse is in another's, for a lesson to be given.
_AGREEMENT = 0.8
_BEAM = 6.5  # Much text is parsed, and only what is clear is taught.
LONGEST = 150  # words: a longer line is seldom one sentence, and takes long to parse


def _tell(speaker: Parser, sentence: Sentence) -> tuple[Tree, bool] | None:
    """The tree, and whether the voices agree on it. None unless some rules derive it."""
    if len(sentence.words) > LONGEST:
        return None
    if not (analyses := speaker.analyses(speaker.read(sentence), _BEAM)):
        return None
    phrases = [own.use * (own.brackets >= 0) * (own.forest.left >= 0) for own in analyses]
    shared = sum(map(np.dot, phrases, posteriors(analyses)))
    tree = speaker.under_start(by_brackets(analyses, sentence))
    return tree, bool(shared >= _AGREEMENT * sum(map(np.sum, phrases)))


def lessons_from(
    grammar: Grammar, speaker: Grammar | None, heard: Text, run: Run, notice: Notice
) -> tuple[Spool[Tree], RuleTable]:
    """The trees that are fit to be taught, and the counts that they add.

    The speaker's rules are the treebank's over again, so only its words are counted.
    """
    seen: Counter[Rule] = Counter()
    table = grammar.rules

    def agreed() -> Iterator[Tree]:
        for tree in heard.parses:
            rules = map(Rule.at, tree.subtrees())
            # A long rule can be recombined, and so needs no line of its own.
            seen.update(rule for rule in rules if len(rule.children) < 3 or rule in table)
            yield tree
        for tree, is_agreed in _parses(speaker, heard.sentences, run):
            seen.update(Rule.at(node) for node in tree.subtrees() if node.is_tag)
            if is_agreed:
                yield tree

    lessons = Spool(agreed())
    return lessons, _counts(grammar, seen, notice)


def _counts(grammar: Grammar, seen: Counter[Rule], notice: Notice) -> RuleTable:
    """A line that was deleted or lowered gets nothing."""
    table = grammar.rules
    tags = {rule.label for rule in table.take(table.kinds == Kind.LEXICAL)}
    if not grammar.trees and grammar.ledger.edits(table, ()) is None:
        tags -= _short_of_words(table, notice)
    labels = {rule.label for rule in table}

    def is_fit(rule: Rule, times: int) -> bool:
        if rule.kind is Kind.LEXICAL:
            return rule.label in tags
        is_known = all(node.label in labels for node in rule.nodes())
        return rule in table or (is_known and HEARSAY * times >= 1)

    counts = addable(grammar, {r: HEARSAY * n for r, n in seen.items() if is_fit(r, n)})
    return counts.take(~lowered(grammar, counts, grammar.trees))


def _short_of_words(table: RuleTable, notice: Notice) -> set[str]:
    """The tags that the rules use more often than the lexicon fills them."""
    table = table.take(~table.is_pattern & ~table.is_mutant)
    lack: dict[str, float] = defaultdict(float)
    for rule, count in zip(table, np.nanmax(table.counts, axis=0).tolist(), strict=True):
        lack[rule.label] -= count
        for child in [*rule.nodes()][1:]:
            lack[child.label] += count
    tags = {
        rule.label for rule in table.take(table.kinds == Kind.LEXICAL) if lack[rule.label] > 0.5
    }
    if tags:
        notice(
            f"no word is added under {abridged(' '.join(sorted(tags)))}: some were deleted or "
            "lowered there, and the grammar does not record which; add --treebank"
        )
    return tags


def _parses(
    speaker: Grammar | None, sentences: Spool[Sentence], run: Run
) -> Iterator[tuple[Tree, bool]]:
    if not sentences:
        return
    parser = run.workers.keep(Parser, speaker)
    for done, found in enumerate(run.workers.stream(_tell, parser, sentences)):
        run.report(done / len(sentences), "parsing the text")
        if found:
            yield found

"""Bring a grammar's counts up to date with a treebank. Each tree counts once, and edits stay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.engine.mining import read_off
from grammarlab.engine.tracing import rooted
from grammarlab.errors import GrammarlabError
from grammarlab.games.occurrences import lacking_rules, occurrences
from grammarlab.grammar import Grammar
from grammarlab.grammar.ledger import EARLIER, Ledger, digest
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.running import Notice
from grammarlab.tree import Tree

# What to do with given trees: count those that are new, add them all, or have them alone.
Counting = Literal["new", "add", "replace"]
_UNSEEN_COUNT = 0.5  # for a rule that is to stay though no tree may show it
_LISTED = 5


def counting_of(add: bool, replace: bool) -> Counting:
    if add and replace:
        raise GrammarlabError(
            "the trees are either all new or the whole treebank; give one of --add and --replace"
        )
    return "add" if add else "replace" if replace else "new"


def count_in(
    grammar: Grammar, given: Sequence[Tree], counting: Counting, notice: Notice
) -> tuple[Grammar, int]:
    """The grammar with the trees to play games with, and how many were counted in or out."""
    if counting != "new" and not given:
        raise GrammarlabError(f"--{counting} speaks of a treebank; add --treebank FILE")
    if given:
        grammar.model.require_trainable()
    given = [rooted(tree, grammar.start) for tree in given]
    grammar = replace(grammar, trees=tuple(rooted(t, grammar.start) for t in grammar.trees))
    own = () if counting == "replace" else grammar.trees
    trees = (*own, *(given if counting == "add" else _beyond(given, Counter(map(digest, own)))))
    if not (grammar.model.is_induced or grammar.ledger.trees):
        return _weighted(replace(grammar, trees=trees), counting), 0
    grammar = with_ledger(grammar)
    known = Counter(grammar.ledger.trees)
    new = [*_beyond(own, known), *given] if counting == "add" else _beyond(trees, known)
    gone = (known - Counter(map(digest, trees))).total() if counting == "replace" else 0
    if given and counting == "new" and not grammar.ledger.is_whole:
        _require_unseen(grammar, new)
    if gone and not grammar.ledger.is_whole:
        notice(f"the counts are now those of the {counted(len(trees), 'tree')}")
    elif given or new:
        notice(
            f"{len(new):,} of {counted(len(trees), 'tree')} {'is' if len(new) == 1 else 'are'} "
            f"new to the grammar{f', and {gone:,} counted out' if gone else ''}"
        )
    grammar = replace(grammar, trees=trees)
    if new and not gone:
        grammar = _with_more(grammar, new, notice)
    # A line has missed the trees that were counted while it was pinned or banned.
    if gone or (counting == "replace" and grammar.ledger.edits(grammar.rules, ()) is not None):
        grammar = _recounted(grammar, bool(gone), notice)
    return grammar, len(new) + gone


def report_gaps(grammar: Grammar, remedy: str, notice: Notice) -> None:
    """Games add no rule to a hand-written grammar, so say which its trees need."""
    if not (grammar.has_gaps and (lacking := lacking_rules(grammar, grammar.trees))):
        return
    lacking = lacking.take(np.argsort(-lacking.counts[0], kind="stable"))
    is_word = lacking.kinds == Kind.LEXICAL
    for noun, own in ("rule", lacking.take(~is_word)), ("word", lacking.take(is_word)):
        if own:
            listed = ", ".join(map(str, own.rows[:_LISTED])) + ", ..." * (len(own) > _LISTED)
            notice(f"the trees need {counted(len(own), noun)} that the grammar lacks: {listed}")
    notice(f"evolve adds no rules or words; to add these first, run: {remedy}")


def counts_in(grammar: Grammar, trees: Sequence[Tree]) -> dict[Rule, float]:
    """What some trees add to a grammar. A hand-written one gains no rule."""
    table, counts = grammar.rules, {}
    if grammar.model.has_fragments or not grammar.model.is_induced:
        seen = occurrences(grammar, trees, [np.arange(len(trees))])[0].max(axis=0)
        counts = {table[row]: seen[row] for row in np.flatnonzero(seen).tolist()}
    if grammar.model.is_induced:
        counts |= read_off(trees, grammar.voices[0].backbone, grammar.settings.recombine)
    return counts


def addable(grammar: Grammar, seen: Mapping[Rule, float]) -> RuleTable:
    """These counts, but for the rules that are banned or pinned."""
    table = grammar.rules
    allows, fixed = Matcher(grammar.bans).allows, table.take(table.pinned | table.is_zero)
    counts = {rule: count for rule, count in seen.items() if allows(rule) and rule not in fixed}
    return RuleTable.of(counts, [*counts.values()])


def lowered(grammar: Grammar, rules: RuleTable, trees: Sequence[Tree]) -> np.ndarray:
    """Which of these rules were deleted from the grammar, or lowered, by hand.

    Where the ledger cannot say, some `trees` that the grammar has counted must.
    """
    if (edits := grammar.ledger.edits(grammar.rules, rules)) is not None:
        return edits < 0
    own = counts_in(grammar, trees) if trees else {}
    listed = np.nan_to_num(grammar.rules.rows_for(rules).counts).max(axis=0)
    return listed * rules.among(grammar.rules) < np.array([own.get(rule, 0) for rule in rules])


def _beyond(trees: Sequence[Tree], known: Counter[str]) -> list[Tree]:
    """Those that are left when each digest has taken away one tree."""
    met: Counter[str] = Counter()
    left = []
    for tree in trees:
        met[name := digest(tree)] += 1
        if met[name] > known[name]:
            left.append(tree)
    return left


def with_ledger(grammar: Grammar) -> Grammar:
    """A file of format 1 or 2 has none, but it has counted the trees that it carries."""
    if grammar.ledger.trees:
        return grammar
    table, trees = grammar.rules, grammar.trees
    own = counts_in(grammar, trees) if trees else {}
    ledger = Ledger.of(trees, RuleTable.of(own, [*own.values()]))
    tops = np.array([rule.label == grammar.start for rule in table]) & (table.kinds == Kind.PLAIN)
    if not trees or np.nansum(table.counts[0, tops & ~table.is_mutant]) >= len(trees) + 1:
        ledger = Ledger(tuple(sorted((*ledger.trees, EARLIER))))
    return replace(grammar, ledger=ledger)


def _require_unseen(grammar: Grammar, trees: Sequence[Tree]) -> None:
    """A tree is surely new if the grammar lacks one of its words."""
    doubtful = sum(grammar.words.issuperset(tree.sentence().words) for tree in trees)
    if doubtful:
        raise GrammarlabError(
            "this grammar has no full record of the trees that it has counted, and "
            f"{doubtful:,} of these may be among them; give `evolve` the option --replace if they "
            "are the whole treebank, old trees and new, or --add if all of them are new"
        )


def _with_more(grammar: Grammar, new: Sequence[Tree], notice: Notice) -> Grammar:
    table, more = grammar.rules, addable(grammar, counts_in(grammar, new))
    old = _beyond(grammar.trees, Counter(map(digest, new)))
    deleted = lowered(grammar, more, old) & ~more.among(table)
    if deleted.any():
        notice(
            f"left out {counted(deleted.sum(), 'line')} that you had deleted, "
            f"such as {more.take(deleted)[0]}"
        )
    grammar = grammar.recounted(table.without_mutants(more).plus(more.take(~deleted)))
    trees = tuple(sorted((*grammar.ledger.trees, *map(digest, new))))
    return replace(grammar, ledger=grammar.ledger._replace(trees=trees))


def _recounted(grammar: Grammar, has_shrunk: bool, notice: Notice) -> Grammar:
    """With the counts of its trees, and the hand edits on top. Counts fall only if trees went."""
    table, seen = grammar.rules, counts_in(grammar, grammar.trees)
    fresh = addable(grammar, seen)
    table = table.without_mutants(fresh)
    both = table.followed_by(fresh.take(~fresh.among(table)))
    counts = np.array([seen.get(rule, 0.0) for rule in both])
    is_seen, is_listed = counts > 0, np.arange(len(both)) < len(table)
    edits = grammar.ledger.edits(table, both)
    listed = np.nan_to_num(both.counts).max(axis=0) * is_listed
    # These keep their numbers if no tree shows them. Trees give whole counts, and text fractions.
    stays = both.is_mutant | (listed % 1 != 0)
    is_wanted = both.is_annotated | (both.factors != 1).any(axis=0) & grammar.model.learns_patterns
    if not grammar.model.is_induced:
        counts += _UNSEEN_COUNT
    if edits is None:
        stays |= True
        if unseen := (~is_seen & ~both.is_pattern & ~both.is_mutant & ~both.is_zero).sum():
            notice(
                f"kept {counted(unseen, 'line')} that no tree shows, as you may have written them"
            )
    else:
        stays |= edits != 0
        counts = np.where(is_listed | (edits >= 0), significant(counts + edits, 12), 0.0)
    counts[is_wanted & ~stays & (counts <= 0)] = _UNSEEN_COUNT
    if not has_shrunk:
        counts = np.maximum(counts, listed)
    is_fixed = both.is_pattern | both.pinned | both.is_zero | (is_listed & stays & (counts <= 0))
    counts = np.where(is_fixed | np.isnan(both.counts), both.counts, counts)
    rules = both.with_columns(counts=counts).take(is_fixed | (counts > 0).any(axis=0))
    if dropped := (~table.among(rules)).sum():
        notice(f"dropped {counted(dropped, 'line')} that only those trees, or plain text, had")
    ledger = Ledger.of(grammar.trees, RuleTable.of(seen, [*seen.values()]))
    if edits is not None:
        ledger = ledger._replace(checksum=grammar.recounted(rules).ledger.checksum)
    return replace(grammar, rules=rules, ledger=ledger)


def _weighted(grammar: Grammar, counting: Counting) -> Grammar:
    """A hand-written grammar without weights gets the trees' counts. Its author's weights stay:
    probabilities keep their ratios, on the trees' scale."""
    table, trees, kind = grammar.rules, grammar.trees, grammar.settings.weights
    if counting != "new" and kind != "none":
        raise GrammarlabError(
            f"the weights of a hand-written grammar are its author's, so --{counting} cannot count "
            "trees into them; leave it out, or delete the weights"
        )
    if kind == "counts" or not trees:
        return grammar
    seen = occurrences(grammar, trees, [np.arange(len(trees))])[0]
    if kind == "none":
        counts = seen * (table.counts > 0) + table.counts * _UNSEEN_COUNT
    else:
        lefts, sides = table.left_sides
        totals = np.stack([np.bincount(sides, row, len(lefts))[sides] for row in seen])
        counts = significant(table.counts * np.maximum(totals, 1), 12)
    grammar = grammar.with_columns(counts=np.where(table.is_pattern, table.counts, counts))
    ledger = Ledger.of(trees, grammar.rules) if kind == "none" else Ledger()
    return replace(grammar, ledger=ledger).with_settings(weights="counts")

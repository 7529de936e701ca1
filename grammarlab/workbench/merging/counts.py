"""Whose counted trees a merge takes, so that each counts once and the ledger stays true."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grammarlab.games.counting import addable, counts_in
from grammarlab.grammar import Grammar
from grammarlab.grammar.ledger import Ledger, digest
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable

# A tree's digest, and +1 if it was counted in or -1 if it was counted out.
Moves = Counter[tuple[str, int]]


class Tally(NamedTuple):
    ledger: Ledger
    # Whether what we have counted since the base is taken, and what they have.
    taken: tuple[bool, bool] = (True, True)
    # What both have counted, which the sum of the two holds twice.
    twice: Mapping[Rule, float] = {}
    # How many trees both have counted, if they cannot be taken out. Theirs are then left out.
    tangled: int = 0


def tally(base: Grammar, ours: Grammar, theirs: Grammar) -> Tally:
    mine, other = _moves(base.ledger, ours.ledger), _moves(base.ledger, theirs.ledger)
    shared = mine & other
    if (shared and other <= mine) or _have_counted_alike(ours, theirs):
        return Tally(ours.ledger, (True, False))
    if shared and mine <= other:
        return Tally(theirs.ledger, (False, True))
    checksum = ours.ledger.checksum_with(theirs.ledger, base.ledger)
    # Both adding a tree that the base has too, such as a heading, says only that it recurs.
    known = set(base.ledger.trees)
    if all(sign > 0 and name in known for name, sign in shared):
        return Tally(Ledger(_after(base.ledger, mine + other), checksum))
    at_hand = {digest(tree): tree for side in (base, ours, theirs) for tree in side.trees}
    if not all(name in at_hand for name, _ in shared):
        return Tally(ours.ledger, (True, False), tangled=shared.total())
    twice: Counter[Rule] = Counter()
    for sign, holders in (1, (ours, theirs)), (-1, (base,)):
        names = [name for name, way in shared.elements() if way == sign]
        seen = counts_in(ours, [at_hand[name] for name in names]) if names else {}
        for side in holders:
            seen = {rule: seen[rule] for rule in addable(side, seen) if rule in side.rules}
        twice.update({rule: sign * count for rule, count in seen.items()})
    ledger = Ledger(_after(base.ledger, mine | other), checksum)
    return Tally(ledger.after(RuleTable.of(twice, [*twice.values()]), RuleTable.of()), twice=twice)


def trees_in(grammar: Grammar) -> float:
    """How many trees the counts come from, by those of the start symbol."""
    table = grammar.rules
    is_top = ~table.is_pattern & ~table.is_mutant & [rule.label == grammar.start for rule in table]
    return float(np.nansum(table.counts[0, is_top]))


def _moves(before: Ledger, after: Ledger) -> Moves:
    old, new = Counter(before.trees), Counter(after.trees)
    moves = Counter((name, 1) for name in (new - old).elements())
    return moves + Counter((name, -1) for name in (old - new).elements())


def _after(before: Ledger, moves: Moves) -> tuple[str, ...]:
    trees = Counter(before.trees)
    for (name, sign), times in moves.items():
        trees[name] += sign * times
    return tuple(sorted(trees.elements()))


def _have_counted_alike(ours: Grammar, theirs: Grammar) -> bool:
    """Text leaves no digest, and an older file has no checksum, so there the counts must tell."""
    if ours.ledger != theirs.ledger:
        return False
    if ours.ledger.checksum:
        return True
    tables = (side.rules.take(~side.rules.is_pattern) for side in (ours, theirs))
    mine, other = (dict(zip(t, np.nan_to_num(t.counts).T.tolist(), strict=True)) for t in tables)
    return mine == other

"""Tell whether an evolved grammar has been given trees that it has not seen, and count them in."""

from __future__ import annotations

from collections import Counter

import numpy as np

from grammarlab.games.occurrences import plain_rules
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable

_STRAY = 0.02  # the share of words that hand edits may have taken from the lexicon


def has_new_trees(grammar: Grammar) -> bool:
    """Its own trees give the counts of its lexicon, though `--max-rules` may have dropped words."""
    table = grammar.rules
    if grammar.settings.model != "patterns" or not table.is_learned.any() or not grammar.trees:
        return False
    tagged = (tree.sentence() for tree in grammar.trees)
    seen = Counter(pair for words, tags in tagged for pair in zip(tags or (), words, strict=False))
    places = table.positions(Rule(tag, (word,)) for tag, word in seen)
    times = np.array(list(seen.values()))
    listed = np.where(places < 0, 0.0, np.nan_to_num(table.counts).max(axis=0)[places])
    is_own = (listed == times).sum() > 0.9 * (places >= 0).sum()
    return not is_own and bool(np.maximum(times - listed, 0).sum() > _STRAY * times.sum())


def new_counts(grammar: Grammar) -> RuleTable:
    """What new trees add to the rules, but for those that are banned or pinned."""
    if not has_new_trees(grammar):
        return RuleTable.of()
    allows, pinned = Matcher(grammar.bans).allows, grammar.rules.take(grammar.rules.pinned)
    seen = plain_rules(grammar.trees).items()
    counts = {rule: count for rule, count in seen if allows(rule) and rule not in pinned}
    return RuleTable.of(counts, [*counts.values()])

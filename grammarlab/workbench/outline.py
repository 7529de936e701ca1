"""What each rule needs and offers, with words and weights left out: the ground for `checking`."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import ARROW, Rule, is_word, spell_label, split_token

REST = "{...}"


@dataclass(frozen=True)
class Outline:
    """Symbols are labels in canonical spelling, and `NP{...}` for any rest of an NP.

    Ancestors and siblings are left out of symbols: a rule that names fewer of them than its voice
    remembers holds under all.
    """

    symbols: list[str]
    # By rule, the symbol of its left side.
    offers: np.ndarray
    # Rule `user[i]` leaves the symbol `needed[i]` open.
    user: np.ndarray
    needed: np.ndarray
    # By rule, the rest of its label if the rule is long enough to be cut into one, or else -1.
    rests: np.ndarray
    # Each (parent, child) that a rule has; a child may be a word.
    family: set[tuple[str, str]]
    # For each rule that is a chain of only children down to an open label, the chain's labels.
    chains: dict[int, list[str]]

    @classmethod
    def of(cls, grammar: Grammar) -> Outline:
        """The grammar must have no conditions."""
        names, sides = grammar.left_sides
        lefts = [Rule.parse(name) for name in names]
        labels = [spell_label(left.label) for left in lefts]
        symbol: dict[str, int] = defaultdict(count().__next__)
        offers = [symbol[a + REST * bool(b.siblings)] for a, b in zip(labels, lefts, strict=True)]
        own_rests = np.array([symbol[label + REST] for label in labels], np.int64)

        rights = [rule.partition(ARROW)[2] for rule in grammar.rules]
        user = np.repeat(np.arange(len(rights)), [right.count(" ") + 1 for right in rights])
        texts: dict[str, int] = defaultdict(count().__next__)
        token = np.fromiter(map(texts.__getitem__, " ".join(rights).split()), np.int64)
        parts = list(map(split_token, texts))
        name: dict[str, int] = defaultdict(count().__next__)
        roots = np.array([name[label] for label in labels], np.int64)[sides]
        child = np.array([name[text] for _, text, _ in parts], np.int64)[token]
        opens = np.array([opens for opens, _, _ in parts], bool)[token]
        closes = np.array([closes for _, _, closes in parts], np.int64)[token]
        depth = np.cumsum(opens - closes) - opens + closes
        parent = _parents(child, opens, depth, roots[user])

        more = child == name["..."]
        spelled = list(name)
        is_label = np.array([not is_word(text) for text in spelled])[child]
        rest_of = cache(lambda label: symbol[spelled[label] + REST])
        needed = np.array([-1 if is_word(s) or s == "..." else symbol[s] for s in spelled])[child]
        needed[more] = [rest_of(label) for label in parent[more].tolist()]
        is_open = is_label & ~opens

        width = np.bincount(user[depth == 0], 1 + more[depth == 0], len(rights))
        leaves = np.bincount(user[~opens], minlength=len(rights))
        unary = user[is_open & (leaves[user] == 1)].tolist()
        pairs = np.unique(parent * len(spelled) + child).tolist()
        return cls(
            list(symbol),
            np.array(offers, np.int64)[sides],
            user[is_open],
            needed[is_open],
            np.where(width > 2, own_rests[sides], -1),
            {(spelled[pair // len(spelled)], spelled[pair % len(spelled)]) for pair in pairs},
            {rule: [split_token(t)[1] for t in rights[rule].split(" ")] for rule in unary},
        )

    def offered(self, rules: np.ndarray) -> np.ndarray:
        """Which symbols the rules of a mask can expand."""
        offered = np.zeros(len(self.symbols), bool)
        offered[self.offers[rules]] = offered[self.rests[rules & (self.rests >= 0)]] = True
        return offered

    def productive(self, rules: np.ndarray) -> np.ndarray:
        """Which symbols have a finite tree. A label without any rule is taken for a tag."""
        tags = ~self.offered(np.ones(len(rules), bool))
        tags &= [not symbol.endswith(REST) for symbol in self.symbols]
        done = tags
        while True:
            waiting = np.bincount(self.user[~done[self.needed]], minlength=len(rules))
            before, done = done, tags | self.offered(rules & (waiting == 0))
            if (done == before).all():
                return done


def _parents(
    child: np.ndarray, opens: np.ndarray, depth: np.ndarray, root: np.ndarray
) -> np.ndarray:
    """For each token the label above it: that of the last bracket opened one level up."""
    parent = root.copy()
    for level in range(1, depth.max(initial=0) + 1):
        openers, inside = np.flatnonzero(opens & (depth == level - 1)), depth == level
        parent[inside] = child[openers[np.searchsorted(openers, np.flatnonzero(inside)) - 1]]
    return parent

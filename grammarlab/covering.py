"""A short list of sentences that between them use every rule.

Each rule that is still unused gets a tree: the shortest way down to it from the start, with the
other children built from unused rules where there is room. Weights play no part, but bans do.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import cast

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import (
    ANY_START,
    Child,
    Node,
    Rule,
    has_helper,
    is_helper,
    spell_label,
)
from grammarlab.running import Notice, log_notice
from grammarlab.tree import Tree

# A sentence grows beyond this only for a rule that needs more words.
_READABLE = 10
# Trees for one rule, if the first are banned, and rules that are looked at for one node.
_TRIES, _LOOKS = 300, 12
_LISTED = 5

# From the top down: a rule, and which of its open labels leads on.
Path = Sequence[tuple[Rule, int]]


def cover(
    grammar: Grammar,
    *,
    seed: int = 0,
    start: str | None = None,
    max_words: int = 40,
    notice: Notice = log_notice,
) -> list[Tree]:
    """The shortest first. None could go, and `notice` is told of the rules that none has."""
    table, start = grammar.rules, grammar.start if start is None else start
    if grammar.model.has_fragments or any(rule.ancestors or rule.is_step for rule in table):
        raise GrammarlabError("--cover takes whole rules, not fragments or steps; leave it out")
    if seed < 0:
        raise GrammarlabError("give a seed of 0 or more")
    bans = Matcher(grammar.bans)
    rules = [*filter(bans.allows, table.take(~table.is_pattern & ~table.is_zero))]
    builder = _Builder(rules, start, bool(grammar.words), np.random.default_rng(seed))
    found: list[tuple[Tree, set[Rule]]] = []
    # The rules that lie deepest use many others on their way.
    for rule in sorted(rules, key=lambda rule: (not _open_labels(rule), -builder.needs(rule))):
        if rule in builder.unused[rule.label] and builder.needs(rule) <= max_words:
            tries = (builder.sentence(rule, max_words, at_random=n > 0) for n in range(_TRIES))
            if one := next((one for one in tries if bans.allows(one[0])), None):
                builder.strike(one[1])
                found.append(one)
    if not found:
        subject = "sentence" if start == ANY_START else spell_label(start)
        raise GrammarlabError(
            f"no {subject} has {max_words} words or fewer and is free of bans; "
            "check --start and --max-words, or run `grammarlab check`"
        )
    if left := [
        rule for rule in rules if rule in builder.unused[rule.label] and not has_helper(rule)
    ]:
        listed = ", ".join(map(str, left[:_LISTED])) + ", ..." * (len(left) > _LISTED)
        lost = counted(len(left), "rule")
        notice(f"found no sentence of up to {max_words} words for {lost}: {listed}")
    return sorted(_needed(found), key=lambda tree: len(tree.sentence().words))


def _needed(found: list[tuple[Tree, set[Rule]]]) -> Iterator[Tree]:
    uses = Counter(rule for _, rules in found for rule in rules)
    for tree, rules in found:
        if all(uses[rule] > 1 for rule in rules):
            uses.subtract(rules)
        else:
            yield tree


def _leaves(children: Sequence[Child]) -> Iterator[Child]:
    for child in children:
        yield from (
            _leaves(child.children) if isinstance(child, Node) and child.children else [child]
        )


def _open_labels(rule: Rule) -> list[str]:
    return [leaf.label for leaf in _leaves(rule.children) if isinstance(leaf, Node)]


class _Builder:
    """In a grammar without words, the labels that have no rules stand for themselves."""

    def __init__(
        self, rules: list[Rule], start: str, has_words: bool, rng: np.random.Generator
    ) -> None:
        self._start, self._rng = start, rng
        self._rules: dict[str, list[Rule]] = defaultdict(list)
        self._users: dict[str, list[tuple[Rule, int]]] = defaultdict(list)
        for rule in rules:
            self._rules[rule.label].append(rule)
            for place, label in enumerate(_open_labels(rule)):
                self._users[label].append((rule, place))
        self.unused = {label: dict.fromkeys(own) for label, own in self._rules.items()}
        # For each label, the fewest words in it and around it, and the rules that give those.
        self._inside: dict[str, float] = defaultdict(lambda: math.inf)
        self._inside |= {label: 1 for label in self._users.keys() - self._rules if not has_words}
        self._outside: dict[str, float] = defaultdict(lambda: math.inf, {start: 0})
        self._shortest: dict[str, Rule] = {}
        self._way_up: dict[str, tuple[Rule, int]] = {}
        # The tree in the making: its rules, the words that it may still gain, and how to choose.
        self._used: set[Rule] = set()
        self._room, self._at_random = 0.0, False
        while sum(map(self._shorten, rules)):
            pass

    def _shorten(self, rule: Rule) -> bool:
        size, is_shorter = self._size(rule), False
        if size < self._inside[rule.label]:
            self._inside[rule.label], self._shortest[rule.label], is_shorter = size, rule, True
        for place, label in enumerate(_open_labels(rule) if size < math.inf else ()):
            if (around := self.needs(rule) - self._inside[label]) < self._outside[label]:
                self._outside[label], self._way_up[label], is_shorter = around, (rule, place), True
        return is_shorter

    def _size(self, rule: Rule) -> float:
        leaves = _leaves(rule.children)
        return sum(self._inside[leaf.label] if isinstance(leaf, Node) else 1 for leaf in leaves)

    def _extra(self, rule: Rule) -> float:
        """The words that a rule takes beyond the fewest of its label."""
        return self._size(rule) - self._inside[rule.label]

    def needs(self, rule: Rule) -> float:
        """The words of the shortest sentence that uses it."""
        return self._outside[rule.label] + self._size(rule)

    def strike(self, rules: set[Rule]) -> None:
        for rule in rules:
            self.unused[rule.label].pop(rule, None)

    def sentence(self, rule: Rule, max_words: int, at_random: bool) -> tuple[Tree, set[Rule]]:
        """A tree with this rule, and all that it uses. Only chance finds a way round a ban."""
        path, words = [(rule, -1)], self.needs(rule)
        while (label := path[-1][0].label) != self._start or (at_random and self._toss(0.2)):
            step = self._way_up.get(label)
            if at_random and self._users[label] and self._toss(0.5):
                other = self._users[label][self._rng.integers(len(self._users[label]))]
                detour = self.needs(other[0]) - self._outside[label] - self._inside[label]
                if words + detour <= max_words:
                    step, words = other, words + detour
            path += [step] if step else []
        self._room = min(max_words, _READABLE) - words
        if at_random:
            self._room = min(max_words - words, int(self._rng.integers(_READABLE)))
        self._used, self._at_random = {rule for rule, _ in path}, at_random
        tree = self._built(path[::-1])
        return cast(Tree, tree.children[0]) if tree.label == ANY_START else tree, self._used

    def _toss(self, chance: float) -> bool:
        return self._rng.random() < chance

    def _built(self, path: Path) -> Tree:
        (rule, onward), places = path[0], iter(range(len(_open_labels(path[0][0]))))

        def built(child: Child) -> Tree | str:
            if not isinstance(child, Node):
                return str(child)
            if child.children:
                return Tree(child.label, tuple(map(built, child.children)))
            return self._built(path[1:]) if next(places) == onward else self._filled(child.label)

        parts = map(built, rule.children)
        shown = (p.children if isinstance(p, Tree) and is_helper(p.label) else (p,) for p in parts)
        return Tree(rule.label, tuple(chain.from_iterable(shown)))

    def _filled(self, label: str) -> Tree:
        if label not in self._shortest:
            return Tree(label, (label,))
        fitting = (rule for rule in self._choices(label) if self._extra(rule) <= max(self._room, 0))
        rule = next(fitting, self._shortest[label])
        self._room -= self._extra(rule)
        self._used.add(rule)
        return self._built([(rule, -1)])

    def _choices(self, label: str) -> Iterator[Rule]:
        """The unused rules, then those that lead to some, and then any words."""
        if not self._at_random or self._toss(0.5):
            yield from (r for r in islice(self.unused[label], _LOOKS) if r not in self._used)
        own = self._rules[label]
        drawn = [own[i] for i in self._rng.choice(len(own), min(len(own), _LOOKS), replace=False)]
        # A rule that adds no word is taken once, or it could be taken for ever.
        drawn = [r for r in drawn if r not in self._used or self._extra(r) or not _open_labels(r)]
        for rule in drawn:
            if self._at_random or any(map(self._has_unused, _open_labels(rule))):
                yield rule
        yield from (rule for rule in drawn if not self._extra(rule))

    def _has_unused(self, label: str) -> bool:
        return any(rule not in self._used for rule in self.unused.get(label, ()))

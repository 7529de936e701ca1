"""Which other labels are worth a judge's look, going by the rules of the other trees."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from grammarlab.grammar.rules import Child, Rule, open_node
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans

_RIVALS = 3
_UNSEEN = 0.1  # the count of a rule that no other tree has


class Relabeller:
    def __init__(self, trees: Sequence[Tree]) -> None:
        self._counts = Counter(rule for tree in trees for rule in _rules(tree))
        self._totals = Counter[str]()
        # The labels seen over some children, and in the place of a rule's child.
        self._over: dict[tuple[Child, ...], list[str]] = defaultdict(list)
        self._within: dict[Rule, list[str]] = defaultdict(list)
        for rule, times in self._counts.items():
            self._totals[rule.label] += times
            self._over[rule.children].append(rule.label)
        phrases: dict[Child, str] = {open_node(label): label for label in self._totals}
        for rule in self._counts:
            for place, child in enumerate(rule.children):
                if child in phrases:
                    self._within[_with_child(rule, place, "")].append(phrases[child])

    def rivals(self, tree: Tree) -> list[tuple[Span, Tree]]:
        """A few phrases, each with a tree in which its label makes for commoner rules."""
        own, found = Counter(_rules(tree)), []

        def fit(rule: Rule, above: Rule, place: int, label: str) -> float:
            pair = rule._replace(label=label), _with_child(above, place, label)
            seen = math.prod(self._counts[one] - own[one] + _UNSEEN for one in pair)
            return seen / self._totals[label]

        stack, numbers = [(tree, Rule(""), 0)], count()
        while stack:
            (node, above, place), number = stack.pop(), next(numbers)
            if node.is_tag:
                continue
            rule, children = Rule.at(node), reversed([*enumerate(node.children)])
            stack += [(child, rule, i) for i, child in children if isinstance(child, Tree)]
            if number:
                now = fit(rule, above, place, node.label)
                labels = self._over[rule.children] + self._within[_with_child(above, place, "")]
                for label in dict.fromkeys(labels):
                    if label != tree.label and (gain := fit(rule, above, place, label) / now) > 1:
                        found.append((gain, number, label))
        best, places = sorted(found, reverse=True)[:_RIVALS], spans(tree) if found else []
        return [(places[number], relabelled(tree, number, label)) for _, number, label in best]


def relabelled(tree: Tree, number: int, label: str) -> Tree:
    """`number` is the node's place in `Tree.subtrees`."""
    numbers = count()

    def copy(node: Tree) -> Tree:
        own = label if next(numbers) == number else node.label
        return Tree(own, tuple(c if isinstance(c, str) else copy(c) for c in node.children))

    return copy(tree)


def _rules(tree: Tree) -> list[Rule]:
    return [Rule.at(node) for node in tree.subtrees() if not node.is_tag]


def _with_child(rule: Rule, place: int, label: str) -> Rule:
    return Rule(rule.label, (*rule.children[:place], open_node(label), *rule.children[place + 1 :]))

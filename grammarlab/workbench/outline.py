"""What a grammar's rules can build, with weights left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.attributes import tag_class
from grammarlab.grammar.rules import Child, Gap, Kind, Node, Rule, is_helper, open_node

# Reading one child, or any tag of one class, leads from one state to another.
Step = tuple[Hashable, Hashable, Hashable]
_FIRST, _DONE = "first", "done"


def tags_of(grammar: Grammar) -> set[str]:
    """The labels that stand over single words only, or have no rules and so are given as tags."""
    table = grammar.rules
    phrasal = table.take(~table.is_pattern & (table.kinds != Kind.LEXICAL))
    labels = {rule.label for rule in table.take(table.kinds == Kind.LEXICAL)}
    labels |= {c.label for rule in phrasal for c in rule.children if isinstance(c, Node)}
    return labels - {rule.label for rule in phrasal}


def has_whole_rules(grammar: Grammar) -> bool:
    """Whether its lines mean the same under any backbone."""
    return grammar.settings.recombine or all(
        v.backbone.horizontal is None and v.backbone.vertical == 1 for v in grammar.voices
    )


def shallow(children: Iterable[Child]) -> tuple[Child, ...]:
    return tuple([open_node(c.label) if isinstance(c, Node) else c for c in children])


def _helpers(children: Iterable[Child]) -> list[str]:
    return [c.label for c in children if isinstance(c, Node) and is_helper(c.label)]


class Outline:
    """The phrases of a grammar, each one level deep, whichever rule or fragment holds them."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.tags = grammar, tags_of(grammar)
        self.rules = grammar.rules.take(~grammar.rules.is_pattern)
        recombine = grammar.settings.recombine
        self._backbones = [v.backbone if recombine else Backbone() for v in grammar.voices]
        # By label, its right sides. One that names only a part of the phrase holds Gap.REST.
        self.phrases: dict[str, set[tuple[Child, ...]]] = {}
        for rule in self.rules:
            rest = (Gap.REST,) * bool(rule.siblings)
            for label, children in rule.nodes():
                if children:
                    self.phrases.setdefault(label, set()).add(shallow(children) + rest)
                rest = ()
        self._classes: dict[Hashable, Hashable] = {Node(t): (tag_class(t),) for t in self.tags}
        self.children = {label: set().union(*sides) for label, sides in self.phrases.items()}
        for label in filter(grammar.helpers.__contains__, self.phrases):
            own = self.children[label]
            while more := set().union(*(self.children.get(h, ()) for h in _helpers(own))) - own:
                own |= more
        if any(backbone.classes for backbone in self._backbones):
            for label, sides in self.phrases.items():
                kin = {self._classes.get(c) for side in sides if len(side) > 2 for c in side}
                self.children[label].update(Node(t) for t in self.tags if (tag_class(t),) in kin)
        below = set().union(*self.children.values())
        self.labels = {*self.phrases, *(child.label for child in below if isinstance(child, Node))}
        self.words = {child for child in below if isinstance(child, str)}
        self._moves, self._read = cache(self._moves_of), cache(self._after)

    def steps(self, side: Sequence[Child], backbone: Backbone) -> list[Step]:
        """A right side as the backbone generates it. Rules that share a state recombine there."""
        items: list[Hashable] = [*side[:: 1 if backbone.direction == "right" else -1]]
        if backbone.classes and len(side) > 2:
            items = [self._classes.get(item, item) for item in items]
        kept = len(side) if backbone.horizontal is None else backbone.horizontal
        states = [(*items[max(done - kept, 0) : done],) for done in range(1, len(side) - 1)]
        path = [_FIRST, *states, *[("last", items[-1])] * (len(side) > 1), _DONE]
        return list(zip(path, items, path[1:], strict=False))

    def builds(self, label: str, children: Sequence[Child]) -> bool:
        """Whether a phrase may have these children, where Gap.ANY stands for any."""
        if label in self.grammar.helpers:
            phrase = Rule(label, tuple(children))
            return Gap.ANY in children or self.grammar.helpers.derivation(phrase)[-1] in self.rules
        if len(children) < 3 and not any(isinstance(child, Gap) for child in children):
            return children in self.phrases[label]
        # Explicit steps join up in ways that each voice's ancestors and siblings decide.
        if not has_whole_rules(self.grammar):
            return True
        for backbone in self._backbones:
            states: frozenset[Hashable] = frozenset({_FIRST})
            for child in children[:: 1 if backbone.direction == "right" else -1]:
                states = self._read(label, backbone, states, child)
            if _DONE in states:
                return True
        return False

    def _moves_of(self, label: str, backbone: Backbone) -> dict[Hashable, set[Step]]:
        moves = defaultdict(set)
        for side in self.phrases[label]:
            for step in self.steps(side, backbone):
                moves[step[0]].add(step)
        return moves

    def _after(self, label: str, backbone: Backbone, states: frozenset, child: Child) -> frozenset:
        moves = self._moves(label, backbone)
        if child is not Gap.ANY:
            fitting = child, self._classes.get(child)
            return frozenset(to for s in states for _, item, to in moves[s] if item in fitting)
        fresh = states
        while fresh := frozenset(to for state in fresh for _, _, to in moves[state]) - states:
            states |= fresh
        return states

    def sources(self, phrase: Rule) -> list[Rule]:
        """The few listed rules, the commonest where there is a choice, that a phrase's steps are
        from. None if it is not recombined.
        """
        backbone, counts = self._backbones[0], np.nan_to_num(self.rules.counts[0])
        offers = {
            rule: set(self.steps(rule.children, backbone))
            for rule in self.rules.take(np.argsort(-counts, kind="stable")[: (counts > 0).sum()])
            if rule.label == phrase.label and len(rule.children) > 2
        }
        wanted, found = set(self.steps(phrase.children, backbone)), []
        if not wanted <= set().union(*offers.values()):
            return []
        while wanted:
            found.append(max(offers, key=lambda rule: len(offers[rule] & wanted)))
            wanted -= offers[found[-1]]
        return found

    def productions(self, voice: int) -> Iterator[tuple[Hashable, list[Hashable]]]:
        """Symbols, each with those that it needs in order to end in words by one rule or step.

        A symbol is a label, or a tuple for part of a phrase. Ancestors and explicit steps' siblings
        are left out, as a rule that names fewer of them than its voice remembers holds under all.
        """
        table, recombine = self.rules, self.grammar.settings.recombine
        for rule in table.take(np.nan_to_num(table.counts[voice] * table.factors[voice]) > 0):
            needs: list[Hashable] = []
            if recombine and len(rule.children) > 2 and rule.kind is Kind.PLAIN:
                for state, child, after in self.steps(rule.children, self._backbones[voice]):
                    needs = [child.label] if isinstance(child, Node) else []
                    needs += [] if after == _DONE else [(rule.label, after)]
                    yield rule.label if state == _FIRST else (rule.label, state), needs
                continue
            for label, children in rule.nodes():
                needs += [(label,)] if Gap.REST in children else [] if children else [label]
            yield (rule.label,) if rule.siblings else rule.label, needs
            if len(rule.children) + (Gap.REST in rule.children) > 2:
                yield (rule.label,), needs

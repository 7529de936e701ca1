"""Rules and trees as arrays of tokens, made once for any number of backbones."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.rules import HELPER, HIDDEN, Child, Gap, Node, Rule, open_node
from grammarlab.kernels.binarize import Tokens
from grammarlab.tree import Tree

_CLOSE = -1


class Head(NamedTuple):
    """A left side, in names. `siblings` are in the order written, with 0 for the rest."""

    label: int
    ancestors: tuple[int, ...] = ()
    siblings: tuple[int, ...] = ()


class Numbering(dict[Any, int]):
    """A dictionary that numbers its keys as they come."""

    def __init__(self, first: int = 0) -> None:
        self._first = first

    def __missing__(self, key: Hashable) -> int:
        self[key] = number = self._first + len(self)
        return number


def number_all(keys: Iterable[Hashable], numbers: Numbering) -> np.ndarray:
    return np.fromiter(map(numbers.__getitem__, keys), np.int32)


def distinct(*parts: np.ndarray | Sequence[int]) -> np.ndarray:
    """In order. A bare `np.unique` would import numpy.ma, which slows the start of a command."""
    return np.unique(np.concatenate(parts), return_counts=True)[0]


class _Codes(dict[Any, list[int]]):
    """A child as codes: twice a name, plus 1 if it opens a node that a later _CLOSE ends."""

    def __init__(self, names: Numbering) -> None:
        self._names = names

    def __missing__(self, child: Child) -> list[int]:
        self[child] = codes = [2 * self._names[child]] if type(child) is str else self.of((child,))
        return codes

    def of(self, children: Sequence[Any]) -> list[int]:
        # No recursion: a parse can be as deep as its sentence is long.
        names, codes, stack = self._names, [], [*reversed(children)]
        while stack:
            child = stack.pop()
            if child is None:
                codes.append(_CLOSE)
            elif isinstance(child, tuple) and child[1]:
                codes.append(2 * names[child[0], ()] + 1)
                stack += (None, *reversed(child[1]))
            else:
                codes.append(2 * names[child])
        return codes


class Encoding:
    """Rules (no patterns), then any trees. A name numbers a label, as an open node, or a word."""

    def __init__(self, lines: Sequence[Rule | Tree], start: str) -> None:
        names, lefts = Numbering(), Numbering()
        _, self.start = number_all((Gap.REST, open_node(start)), names).tolist()
        rules = list(compress(lines, map(isinstance, lines, repeat(Rule))))
        trees = lines[len(rules) :]
        sides = chain(map(itemgetter(0, 2, 3), rules), ((tree.label, (), ()) for tree in trees))
        self.head = number_all(sides, lefts)
        self.heads = [
            Head(
                names[label, ()],
                tuple(names[ancestor, ()] for ancestor in ancestors),
                tuple(names[sibling] for sibling in siblings),
            )
            for label, ancestors, siblings in lefts
        ]
        # Rules have the same children over and over; the parts of trees are not worth keeping.
        known = _Codes(names)
        children = chain.from_iterable(map(itemgetter(1), rules))
        parts = chain(map(known.__getitem__, children), (known.of(tree.children) for tree in trees))
        codes = np.fromiter(chain.from_iterable(parts), np.int32)
        kept = np.flatnonzero(codes != _CLOSE)
        opens = codes[kept] % 2 == 1
        closes = (np.diff(kept, append=len(codes)) - 1).astype(np.int32)
        tops = np.append(np.flatnonzero(_depths(opens, closes) == 0), len(kept))
        self.width = np.fromiter(map(len, map(itemgetter(1), lines)), np.int64)
        first = tops[np.append(0, np.cumsum(self.width))]
        self.tokens = Tokens(first, codes[kept] >> 1, opens, closes)
        self._name_all([open_node(n[0]) if isinstance(n, tuple) else n for n in names])

    def _name_all(self, names: list[Child]) -> None:
        self.names = names
        self.number = dict(zip(names, range(len(names)), strict=True))
        self.is_word = np.fromiter(map(isinstance, names, repeat(str)), bool)
        # Each name's label, or "" for a word.
        self.labels = [name.label if isinstance(name, Node) else "" for name in names]
        self.is_hidden = np.fromiter(map(str.startswith, self.labels, repeat(HIDDEN)), bool)
        self.is_helper = np.fromiter(map(str.startswith, self.labels, repeat(HELPER)), bool)

    def _rules_with(self, tokens: np.ndarray) -> np.ndarray:
        found = np.zeros(len(self.head), bool)
        found[np.searchsorted(self.tokens.first, np.flatnonzero(tokens), "right") - 1] = True
        return found

    @cached_property
    def _first_child(self) -> np.ndarray:
        first = np.roll(self.tokens.opens, 1)
        first[self.tokens.first[:-1]] = True
        return first

    @cached_property
    def is_deep(self) -> np.ndarray:
        return self._rules_with(self.tokens.opens & ~self.is_hidden[self.tokens.name])

    @cached_property
    def is_lexical(self) -> np.ndarray:
        first = self.tokens.first
        return (np.diff(first) == 1) & self.is_word[self.tokens.name[first[:-1]]]

    @cached_property
    def is_long(self) -> np.ndarray:
        """Which lines are whole plain rules of three or more children."""
        is_whole = np.array([not head.siblings for head in self.heads], bool)[self.head]
        is_plain = ~self.is_deep & ~self._rules_with(self.tokens.name == 0)
        return (self.width > 2) & is_whole & is_plain

    @cached_property
    def label(self) -> np.ndarray:
        return np.array([head.label for head in self.heads], np.int32)[self.head]

    @cached_property
    def annotated(self) -> np.ndarray:
        """Which names remember ancestors: those that have children and never stand over a word."""
        _, name, opens, closes = self.tokens
        annotated = np.zeros(len(self.names), bool)
        annotated[self.label] = annotated[name[opens]] = True
        lone_words = np.flatnonzero(self.is_word[name] & np.roll(opens, 1) & (closes > 0))
        annotated[self.label[self.is_lexical]] = annotated[name[lone_words - 1]] = False
        return annotated & ~self.is_hidden

    def expressible(self, backbone: Backbone) -> np.ndarray:
        """Which rules a backbone can hold: the rest remember more, or are open at the wrong end."""
        rightward, horizontal = backbone.direction == "right", backbone.horizontal

        def fits(head: Head) -> bool:
            return len(head.ancestors) < backbone.vertical and (
                not head.siblings
                or (
                    horizontal is not None
                    and len(head.siblings) <= horizontal + 1
                    and head.siblings[-1 if rightward else 0] == 0
                )
            )

        misplaced = self.tokens.name == 0
        if horizontal is not None:
            misplaced &= self._first_child == rightward
        return np.array([*map(fits, self.heads)], bool)[self.head] & ~self._rules_with(misplaced)

    def with_classes(self, classes: Mapping[str, str]) -> Encoding:
        """Where a tag has two or more siblings, its class is put above it. Old names stay."""
        if not classes:
            return self
        other = copy(self)
        for derived in ("_first_child", "annotated"):
            vars(other).pop(derived, None)
        other._name_all([*self.names, *map(open_node, dict.fromkeys(classes.values()))])
        numbers = {tag: other.number[open_node(name)] for tag, name in classes.items()}
        of_name = np.array([numbers.get(label, 0) for label in self.labels])
        first, name, opens, closes = self.tokens
        # In the order of depth, siblings stand together.
        order = np.argsort(_depths(opens, closes), kind="stable")
        family = np.empty(len(name), int)
        family[order] = np.cumsum(self._first_child[order])
        is_tag = ~opens | np.roll(self.is_word[name] & (closes > 0), -1)
        wrapped = np.flatnonzero((of_name[name] > 0) & is_tag & (np.bincount(family)[family] > 2))
        closes = closes.copy()
        closes[wrapped + opens[wrapped]] += 1
        other.tokens = Tokens(
            first + np.searchsorted(wrapped, first),
            np.insert(name, wrapped, of_name[name[wrapped]]),
            np.insert(opens, wrapped, True),
            np.insert(closes, wrapped, 0),
        )
        return other


def _depths(opens: np.ndarray, closes: np.ndarray) -> np.ndarray:
    change = opens - closes
    return np.cumsum(change) - change


def encode(grammar: Grammar, trees: Sequence[Tree] = ()) -> Encoding:
    """The grammar's rules without its patterns, then the trees."""
    rules = compress(grammar.rules, (~grammar.rules.is_pattern).tolist())
    return Encoding([*rules, *map(grammar.derivation, trees)], grammar.start)

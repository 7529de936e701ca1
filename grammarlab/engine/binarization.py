"""Rule texts as arrays of tokens, and those as the binary nodes of a backbone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import (
    ARROW,
    Rule,
    is_word,
    read_label,
    spell_children,
    spell_label,
    split_token,
)
from grammarlab.kernels.binarize import ANCESTOR, PAIR, REST, Heads, Nodes, Tokens, binarize


class Head(NamedTuple):
    """A left side, in names. `siblings` are in the order written, with 0 for the `...`."""

    label: int
    ancestors: tuple[int, ...] = ()
    siblings: tuple[int, ...] = ()


class Numbering(dict[str, int]):
    """A dictionary that numbers its keys as they come."""

    def __init__(self, first: int = 0) -> None:
        self._first = first

    def __missing__(self, key: str) -> int:
        self[key] = number = self._first + len(self)
        return number


def number_all(texts: Iterable[str], numbers: Numbering) -> np.ndarray:
    return np.fromiter(map(numbers.__getitem__, texts), np.int32)


class Spelling:
    """Rules (no conditions) taken apart once, for any number of backbones.

    A name is a label or a word as a rule spells it, so the two never clash.
    """

    def __init__(self, texts: Sequence[str], start: str) -> None:
        sides = ARROW.join(texts).split(ARROW) if texts else []
        names, lefts, distinct = Numbering(), Numbering(), Numbering()
        _, self.start = number_all(("...", spell_label(start)), names).tolist()
        self.head = number_all(sides[::2], lefts)
        self.heads = [_read_head(Rule.parse(left), names) for left in lefts]
        token = number_all(" ".join(sides[1::2]).split(" ") if texts else (), distinct)
        parts = [split_token(text) for text in distinct]
        lengths = np.fromiter(map(str.count, sides[1::2], repeat(" ")), np.int64) + 1
        self.tokens = Tokens(
            np.concatenate(([0], np.cumsum(lengths))),
            number_all((name for _, name, _ in parts), names)[token],
            np.array([opens for opens, _, _ in parts], bool)[token],
            np.array([closes for _, _, closes in parts], np.int32)[token],
        )
        self.number = dict(names)
        self.names = list(names)
        self.is_word = np.fromiter(map(is_word, names), bool)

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
        return self._rules_with(self.tokens.opens)

    @cached_property
    def is_lexical(self) -> np.ndarray:
        first = self.tokens.first
        return (np.diff(first) == 1) & self.is_word[self.tokens.name[first[:-1]]]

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
        return annotated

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


def _read_head(rule: Rule, names: dict[str, int]) -> Head:
    return Head(
        names[spell_label(rule.label)],
        tuple(names[spell_label(label)] for label in rule.ancestors),
        tuple(names[spell_children((child,))] for child in rule.siblings),
    )


@dataclass(frozen=True, eq=False)
class Symbols:
    """The symbols of a backbone; see `kernels.binarize`."""

    spelling: Spelling
    backbone: Backbone
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def heads(self) -> dict[int, Head]:
        """What each symbol above the plain names stands for. A lossless step has the label 0."""
        heads: dict[int, Head] = {}
        names = len(self.spelling.names)
        for symbol, key in enumerate(self.keys[names:].tolist(), names):
            base, item, kind = key >> 32, (key & 0xFFFFFFFF) >> 2, key & 3
            label, ancestors, siblings = heads.get(base) or Head(base)
            if kind == PAIR:
                heads[symbol] = Head(0, (), (0,))
            elif kind == ANCESTOR:
                heads[symbol] = Head(label, (*ancestors, item))
            elif kind == REST:
                heads[symbol] = Head(label, ancestors, (0,))
            elif self.backbone.direction == "right":
                heads[symbol] = Head(label, ancestors, (item, *siblings))
            else:
                heads[symbol] = Head(label, ancestors, (*siblings, item))
        return heads

    @cached_property
    def label(self) -> np.ndarray:
        """The name of each symbol's own label or word."""
        names = range(len(self.spelling.names))
        return np.array([*names, *(head.label for head in self.heads.values())], np.int32)

    @cached_property
    def is_intermediate(self) -> np.ndarray:
        """Which symbols stand for part of a phrase."""
        plain = np.zeros(len(self.spelling.names), bool)
        return np.append(plain, np.array([bool(h.siblings) for h in self.heads.values()], bool))

    @cached_property
    def shown(self) -> np.ndarray:
        """The name of the bracket that a symbol makes in a tree, or -1."""
        hidden = self.is_intermediate | self.spelling.is_word[self.label]
        return np.where(hidden, -1, self.label).astype(np.int32)

    @cached_property
    def bracket_labels(self) -> list[str]:
        """`shown` as labels, with "" for none."""
        names = self.spelling.names
        return [read_label(names[name]) if name >= 0 else "" for name in self.shown.tolist()]

    def as_left_side(self, symbol: int) -> str:
        names = self.spelling.names
        label, ancestors, siblings = self.heads.get(symbol) or Head(symbol)
        text = "^".join(names[name] for name in (label, *ancestors))
        return f"{text}{{{' '.join(names[name] for name in siblings)}}}" if siblings else text

    @cached_property
    def as_child(self) -> list[str]:
        names = self.spelling.names
        return [names[name] for name in np.where(self.is_intermediate, 0, self.label).tolist()]


def cut(
    spelling: Spelling,
    backbone: Backbone,
    rules: np.ndarray,
    heads: Sequence[Head],
    rule_heads: np.ndarray,
) -> tuple[Nodes, Symbols]:
    """Binarize each of `rules` under the left side `heads[rule_heads[i]]`."""
    rightward = backbone.direction == "right"

    def padded(rows: list[tuple[int, ...]], width: int) -> np.ndarray:
        table = [((-1,) * width + row)[len(row) :] for row in rows]
        return np.array(table, np.int32).reshape(len(rows), width)

    siblings = [head.siblings[:-1] if rightward else head.siblings[:0:-1] for head in heads]
    arrays = Heads(
        np.array([head.label for head in heads], np.int32),
        padded([head.ancestors[::-1] for head in heads], backbone.vertical - 1),
        np.array([bool(head.siblings) for head in heads], bool),
        padded(siblings, max(map(len, siblings), default=0)),
    )
    horizontal = -1 if backbone.horizontal is None else backbone.horizontal
    room = 1 << 13
    while True:
        nodes, keys = binarize(
            spelling.tokens,
            arrays,
            rules.astype(np.int32),
            rule_heads.astype(np.int32),
            spelling.annotated,
            rightward,
            horizontal,
            room,
        )
        if len(keys):
            return nodes, Symbols(spelling, backbone, keys)
        room *= 8


def step_keys(nodes: Nodes) -> np.ndarray:
    """A number for the three symbols of each node's step, or -1 where a node has no children."""
    symbol = np.append(nodes.symbol, 0).astype(np.int64)
    keys = symbol[:-1] << 42 | symbol[nodes.left] << 21 | symbol[nodes.right]
    return np.where(nodes.left < 0, -1, keys)


def step_symbols(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Parent, left and right symbols; the right one is 0 in a unary step."""
    mask = (1 << 21) - 1
    return keys >> 42, keys >> 21 & mask, keys & mask

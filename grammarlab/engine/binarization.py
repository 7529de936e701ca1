"""Encoded rules and trees as the binary nodes of a backbone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grammarlab.engine.encoding import Encoding, Head
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Child, Rule
from grammarlab.kernels.binarize import ANCESTOR, PAIR, REST, Heads, Nodes, binarize


@dataclass(frozen=True, eq=False)
class Symbols:
    """The symbols of a backbone; see `kernels.binarize`."""

    encoding: Encoding
    backbone: Backbone
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def heads(self) -> dict[int, Head]:
        """What each symbol above the plain names stands for. A lossless step has the label 0."""
        heads: dict[int, Head] = {}
        names = len(self.encoding.names)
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
        names = range(len(self.encoding.names))
        return np.array([*names, *(head.label for head in self.heads.values())], np.int32)

    @cached_property
    def is_intermediate(self) -> np.ndarray:
        """Which symbols stand for part of a phrase."""
        plain = self.encoding.is_helper
        return np.append(plain, np.array([bool(h.siblings) for h in self.heads.values()], bool))

    @cached_property
    def shown(self) -> np.ndarray:
        """The name of the bracket that a symbol makes in a tree, or -1."""
        hidden = (
            self.is_intermediate | (self.encoding.is_word | self.encoding.is_hidden)[self.label]
        )
        return np.where(hidden, -1, self.label).astype(np.int32)

    @cached_property
    def bracket_labels(self) -> list[str]:
        """`shown` as labels, with "" for none."""
        return list(map(self.encoding.labels.__getitem__, np.maximum(self.shown, 0).tolist()))

    def as_left_side(self, symbol: int) -> Rule:
        names, labels = self.encoding.names, self.encoding.labels
        label, ancestors, siblings = self.heads.get(symbol) or Head(symbol)
        above = tuple(labels[name] for name in ancestors)
        return Rule(labels[label], (), above, tuple(names[name] for name in siblings))

    @cached_property
    def as_child(self) -> list[Child]:
        names = self.encoding.names
        return [names[name] for name in np.where(self.is_intermediate, 0, self.label).tolist()]


def cut(
    encoding: Encoding,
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
            encoding.tokens,
            arrays,
            rules.astype(np.int32),
            rule_heads.astype(np.int32),
            encoding.annotated,
            rightward,
            horizontal,
            room,
        )
        if len(keys):
            return nodes, Symbols(encoding, backbone, keys)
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

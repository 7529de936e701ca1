"""Binarize a voice's rules, each under every context in which it holds.

A rule that names fewer ancestors than the voice remembers holds under any, so it is entered once
for each context that the other rules put its label in.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from grammarlab.engine.binarization import Symbols, cut
from grammarlab.engine.encoding import Encoding, Head
from grammarlab.grammar import Backbone
from grammarlab.kernels.binarize import Nodes

# By label, the ancestors that it occurs under.
_Contexts = dict[int, set[tuple[int, ...]]]


class Entries(NamedTuple):
    """Rules, each with the number of a left side and the share of its count that goes there."""

    rule: np.ndarray
    head: np.ndarray
    share: np.ndarray


def cut_in_context(
    encoding: Encoding, backbone: Backbone, rules: np.ndarray, counts: np.ndarray, trees: np.ndarray
) -> tuple[Nodes, Symbols, Entries]:
    """The nodes of the entries, then of the trees. A spread rule may open up further contexts."""
    masses = np.bincount(encoding.head[rules], counts[rules], len(encoding.heads))
    mass = dict(zip(encoding.heads, masses.tolist(), strict=True))
    vague = {
        number: head
        for number, head in enumerate(encoding.heads)
        if len(head.ancestors) < backbone.vertical - 1
        and encoding.annotated[head.label]
        and mass[head]
    }
    contexts: _Contexts = defaultdict(set, {encoding.start: {()}})
    while True:
        entries, heads = _spread(encoding, rules, vague, contexts, mass)
        tops = np.append(entries.head, encoding.head[trees])
        nodes, symbols = cut(encoding, backbone, np.append(entries.rule, trees), heads, tops)
        found = _contexts_in(nodes, symbols) if vague else {}
        if all(found.get(head.label, set()) <= contexts[head.label] for head in vague.values()):
            return nodes, symbols, entries
        for label, ancestors in found.items():
            contexts[label] |= ancestors


def _spread(
    encoding: Encoding,
    rules: np.ndarray,
    vague: dict[int, Head],
    contexts: _Contexts,
    mass: dict[Head, float],
) -> tuple[Entries, list[Head]]:
    """A count is shared out as those of the contexts' own rules are."""
    heads, own_head = list(encoding.heads), encoding.head[rules]
    stays, spread = np.ones(len(rules), bool), []
    for number, head in vague.items():
        fitting = (a for a in contexts[head.label] if a[: len(head.ancestors)] == head.ancestors)
        narrower = [head._replace(ancestors=ancestors) for ancestors in sorted(fitting)]
        if narrower in ([], [head]):
            continue
        stays &= own_head != number
        own, sizes = rules[own_head == number], np.array([mass.get(h, 0.0) + 1 for h in narrower])
        for context, share in zip(narrower, sizes / sizes.sum(), strict=True):
            spread.append((own, np.full(len(own), len(heads)), np.full(len(own), share)))
            heads.append(context)
    parts = (rules[stays], own_head[stays], np.ones(stays.sum())), *spread
    return Entries(*map(np.concatenate, zip(*parts, strict=True))), heads


def _contexts_in(nodes: Nodes, symbols: Symbols) -> _Contexts:
    children = np.append(nodes.left[nodes.left >= 0], nodes.right[nodes.right >= 0])
    found: _Contexts = defaultdict(set)
    for symbol in np.flatnonzero(np.bincount(nodes.symbol[children])).tolist():
        label, ancestors, _ = symbols.heads.get(symbol) or Head(symbol)
        found[label].add(ancestors)
    return found

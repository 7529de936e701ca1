"""The noisy channel of GRAEL-2: it deletes, adds or replaces a node in a lesson."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from grammarlab.engine.forbidding import Automaton
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import ARROW, flat_rule, spell_label
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.game import Grove, forest_at
from grammarlab.paper.arena import Arena
from grammarlab.tree import Tree

_DELETE, _ADD, _REPLACE = range(3)


class Channel:
    """It is blind: a new node's label is drawn as often as it occurs in the spoken trees."""

    def __init__(self, grammar: Grammar, spoken: Sequence[Tree]) -> None:
        labels = Counter(node.label for tree in spoken for node in tree.subtrees())
        del labels[grammar.start]
        self._labels = [spell_label(label) for label in labels]
        self._bounds = np.cumsum([*labels.values()])
        self._automaton = Automaton(grammar.forbidden)
        # An induced grammar had each plain rule of its trees, until someone deleted it.
        trees = grammar.trees if grammar.model else ()
        rules = {flat_rule(node) for tree in trees for node in tree.subtrees()}
        self._deleted = rules - grammar.index.keys()

    def garble(
        self, label: str, children: list[str], rng: np.random.Generator
    ) -> tuple[str, str] | None:
        """A mutant and its origin, or None if the edit leaves nothing that may be a rule."""
        if not self._labels:
            return None
        kind, draw = rng.integers((3, self._bounds[-1])).tolist()
        place = int(rng.integers(len(children) + (kind == _ADD)))
        new = self._labels[np.searchsorted(self._bounds, draw, "right")]
        if kind == _ADD:
            edited, edit = [*children[:place], new, *children[place:]], f"add {new}"
        elif kind == _DELETE:
            edited, edit = children[:place] + children[place + 1 :], f"delete {children[place]}"
        else:
            edited = [*children[:place], new, *children[place + 1 :]]
            edit = f"replace {children[place]} with {new}"
        rule = label + ARROW + " ".join(edited)
        if edited in ([], [label], children) or rule in self._deleted:
            return None
        origin = f"{label}{ARROW}{' '.join(children)} ({edit})"
        return (rule, origin) if self._automaton.allows(rule) else None


def transmit(
    arena: Arena, channel: Channel, told: Grove, garbled: np.ndarray, rng: np.random.Generator
) -> list[tuple[str, str]]:
    """What a hearer got in place of the phrases that were garbled."""
    symbols, heard = arena.engine.symbols, []

    def children(tree: Forest, node: int) -> list[str]:
        names: list[str] = []
        for child in (tree.left[node], tree.right[node]):
            if child >= 0:
                step = symbols.is_intermediate[tree.symbol[child]]
                names += children(tree, child) if step else [symbols.as_child[tree.symbol[child]]]
        return names

    for sentence, node in garbled.tolist():
        tree = forest_at(told, sentence)
        heard.append(channel.garble(symbols.as_child[tree.symbol[node]], children(tree, node), rng))
    return [mutant for mutant in heard if mutant]

"""Split a backbone's symbols so that its derivations are exactly the grammar's distinct trees.

A tree has one derivation in the backbone, but the backbone may allow more than the rules do: a
step that occurs only inside a fragment is good only where all of that fragment fits. The subset
construction settles this. A symbol is split by the set of fragments (see `kernels.fragments`) that
match under it, in which 0 means that some rule is complete there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from grammarlab.engine.compiled import Engine
from grammarlab.engine.gating import PASS
from grammarlab.errors import LimitError
from grammarlab.kernels.fragments import largest_above
from grammarlab.kernels.trim import Rules

MAX_STEPS = 2_000_000
COMPLETE = frozenset({0})

Variant = tuple[int, frozenset[int]]


class Determinizer:
    """Works on the symbols of a chart's `rules`, in which the bans are in force already."""

    def __init__(self, engine: Engine, rules: Rules, is_deep: np.ndarray) -> None:
        """`is_deep` says for each of the engine's entries whether its rule has several levels."""
        fragments = engine.fragments
        self._weights = engine.weights
        whole = _essential(engine, is_deep)
        self._whole = set(np.flatnonzero(whole).tolist())
        self._parts: set[int] = set()
        # By step and left fragment: the right fragment, and the fragment that the three make.
        self._built: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
        wanted, done = list(self._whole), set(self._whole)
        for fragment in wanted:
            step, left, right = (int(column[fragment]) for column in fragments[:3])
            self._built[step, left].append((right, fragment))
            self._parts |= {left, right}
            wanted += {left, right} - done - {0}
            done |= {left, right}
        self._steps_with: dict[int, list[tuple[int, ...]]] = defaultdict(list)
        for step in np.column_stack((rules.parent, rules.left, rules.right, rules.step)).tolist():
            for child in set(step[1:3]):
                self._steps_with[child].append(tuple(step))
        # Any label may be given as a tag.
        self._labels = np.flatnonzero(rules.symbol < len(engine.encoding.names)).tolist()

    def leaf(self, steps: Iterable[int]) -> frozenset[int]:
        """The set of a tag that stands over its word by any of these steps."""
        own = set(steps)
        complete = any(self._weights[step] > 0 for step in own)
        return frozenset(own & self._parts | ({0} if complete else set()))

    def split(self, leaves: Iterable[Variant]) -> tuple[dict[Variant, int], np.ndarray]:
        """The variants, numbered, and rows of parent, left and right (-1: none) over them."""
        agenda = list(dict.fromkeys([*((label, COMPLETE) for label in self._labels), *leaves]))
        numbers = {variant: number for number, variant in enumerate(agenda)}
        met: dict[int, list[tuple[frozenset[int], int]]] = defaultdict(list, {-1: [(COMPLETE, -1)]})
        rows = []
        for number, (symbol, own) in enumerate(agenda):
            met[symbol].append(new := (own, number))
            for parent, left, right, step in self._steps_with[symbol]:
                pairs = [(new, other) for other in met[right]] if left == symbol else []
                pairs += [(other, new) for other in met[left] if right == symbol and other != new]
                for (one, b), (two, c) in pairs:
                    if found := self._step(step, one, two):
                        if (parent, found) not in numbers:
                            numbers[parent, found] = len(agenda)
                            agenda.append((parent, found))
                        rows.append((numbers[parent, found], b, c))
            if len(rows) > MAX_STEPS:
                raise LimitError(
                    "too many fragments hold steps that are no rules of their own, so the trees "
                    "cannot be counted; ban a step with %forbid instead of deleting its rule"
                )
        return numbers, np.array(rows, np.int64).reshape(-1, 3)

    def _step(self, step: int, lefts: frozenset[int], rights: frozenset[int]) -> frozenset[int]:
        if step == PASS:
            return lefts
        found = {
            fragment
            for left in lefts
            for right, fragment in self._built.get((step, left), ())
            if right in rights
        }
        return frozenset(found & self._parts | ({0} if found & self._whole else set()))


def _essential(engine: Engine, is_deep: np.ndarray) -> np.ndarray:
    """Which fragments are rules that add trees. A fragment that smaller rules make up adds none."""
    fragments, alive = engine.fragments, engine.weights > 0
    smallest = np.arange(len(alive)) < len(engine.parent)
    if engine.backbone.horizontal is None:
        smallest[engine.entry_fragment[~is_deep]] = True
    smallest &= alive
    adds = largest_above(fragments, smallest.astype(float))[fragments.step] == 0
    adds[0] = False
    while (wider := adds | adds[fragments.left] | adds[fragments.right]).sum() > adds.sum():
        adds = wider
    return smallest | (adds & alive)

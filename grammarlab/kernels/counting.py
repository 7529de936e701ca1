"""Count the trees of a sentence by CKY.

    trees[i, j, A] = sum over A -> B C and k of trees[i, k, B] * trees[k, j, C]
                     + sum over A -> B of trees[i, j, B]

Counts outgrow any machine word, so the chart holds either their logarithms (`modulus` 0) or their
remainders. A modulus under 2 ** 26 keeps every product exact in a double. Minus infinity stands
for no tree, and among logarithms plus infinity for endlessly many.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.cky import Guards
from grammarlab.kernels.jit import inlined, kernel

MODULUS_BITS = 26


class Steps(NamedTuple):
    """Binary steps by left child: symbol B has those from `of_left[B]` on.

    `unary` has rows of parent, child, and whether the child is on a cycle. A symbol's own rows come
    before those in which it is the child.
    """

    of_left: np.ndarray
    right: np.ndarray
    parent: np.ndarray
    unary: np.ndarray


@inlined
def _plus(one: float, two: float, modulus: float) -> float:
    if one == -np.inf:
        return two
    return (one + two) % modulus if modulus else np.logaddexp(one, two)


@inlined
def _cell(start: int, end: int) -> int:
    return end * (end - 1) // 2 + start


@inlined
def _may_stand(guards: Guards, symbol: int, start: int, end: int) -> bool:
    guard = guards.of_symbol[symbol]
    return guard < 0 or guards.allowed[guard, end - start, start]


@kernel
def count_trees(
    steps: Steps, guards: Guards, leaves: np.ndarray, words: int, modulus: float
) -> np.ndarray:
    """Each symbol's count over all the words. `leaves` has rows of position and symbol."""
    symbols = len(steps.of_left) - 1
    chart = np.full((_cell(0, words + 1), symbols), -np.inf)
    for position, symbol in leaves:
        chart[_cell(position, position + 1), symbol] = 1.0 if modulus else 0.0
    for end in range(1, words + 1):
        for start in range(end - 1, -1, -1):
            own = chart[_cell(start, end)]
            for split in range(start + 1, end):
                lefts, rights = chart[_cell(start, split)], chart[_cell(split, end)]
                for left in range(symbols):
                    if lefts[left] == -np.inf:
                        continue
                    for step in range(steps.of_left[left], steps.of_left[left + 1]):
                        one, two, parent = (
                            lefts[left],
                            rights[steps.right[step]],
                            steps.parent[step],
                        )
                        if two > -np.inf and own[parent] < np.inf:
                            both = one * two % modulus if modulus else one + two
                            own[parent] = _plus(own[parent], both, modulus)
            for symbol in range(symbols):
                if not _may_stand(guards, symbol, start, end):
                    own[symbol] = -np.inf
            for parent, child, cyclic in steps.unary:
                if own[child] > -np.inf and _may_stand(guards, parent, start, end):
                    # Remainders are asked for only where no cycle reaches the root.
                    if cyclic and not modulus:
                        own[child] = np.inf
                    own[parent] = _plus(own[parent], own[child], modulus)
    return chart[_cell(0, words)].copy()

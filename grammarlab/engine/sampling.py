"""Draw trees in proportion to their weight, among those of a given length.

    inside[A, n] = the sum over A -> B C and k of weight * inside[B, k] * inside[C, n - k]
                 + the sum over A -> B of weight * inside[B, n]

is the weight of all A's trees of n words. Going down from the root, each term is chosen by its
share of that sum, so no draw is wasted and none runs on for ever.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.productions import Productions
from grammarlab.errors import GrammarlabError
from grammarlab.tree import Tree

_ROUNDS = 20_000  # settle a unary cycle that weighs 0.998
_SETTLED = 1e-13


class Sampler:
    """`by_length[n]` is the weight of all trees of n words."""

    def __init__(self, productions: Productions, symbols: Symbols, longest: int) -> None:
        self._productions, self._bounds = productions, productions.bounds()
        self._inside = _inside(productions, longest)
        self.by_length = self._inside[0]
        own = productions.symbol.tolist()
        self._labels = [symbols.bracket_labels[symbol] for symbol in own]
        self._names = [symbols.as_child[symbol] for symbol in own]
        self._terms = lru_cache(maxsize=1 << 12)(self._terms_of)

    def _terms_of(self, nonterminal: int, words: int) -> tuple[np.ndarray, np.ndarray]:
        """The running shares of the terms, and for each its children and the left one's words."""
        own = slice(*self._bounds[nonterminal : nonterminal + 2])
        left, right, weight = (column[own] for column in self._productions[1:4])
        terms = weight[:, None] * self._inside[left, 1 : words + 1]
        terms *= self._inside[right, :words][:, ::-1]
        production, split = np.nonzero(terms)
        shares = np.cumsum(terms[production, split])
        choices = np.column_stack((left[production], right[production], split + 1))
        return shares / shares[-1], choices.astype(np.int32)

    def draw(self, words: int, rng: np.random.Generator) -> Tree:
        # No recursion: a tree can be far deeper than its sentence is long.
        built: list[list[Tree | str]] = [[]]
        stack: list[tuple[int, int] | str] = [(0, words)]
        while stack:
            if isinstance(top := stack.pop(), str):
                node = Tree(top, tuple(built.pop()))
                built[-1].append(node)
                continue
            nonterminal, words = top
            label = self._labels[nonterminal]
            if self._productions.is_leaf[nonterminal]:
                built[-1].append(Tree(label, (label,)) if label else str(self._names[nonterminal]))
                continue
            if label:
                built.append([])
                stack.append(label)
            shares, choices = self._terms(nonterminal, words)
            left, right, split = choices[shares.searchsorted(rng.random(), "right")].tolist()
            stack += [(right, words - split)] * (right >= 0) + [(left, split)]
        (tree,) = built[0]
        assert isinstance(tree, Tree), "the root stands over a label"
        return tree


def _inside(productions: Productions, longest: int) -> np.ndarray:
    """The last row is for "no child", which weighs 1 over no words."""
    size, is_unary = len(productions.symbol) + 1, productions.right < 0
    parent, left, right, weight = (column[~is_unary] for column in productions[:4])
    above, below, _, gain = (column[is_unary] for column in productions[:4])
    pairs, pair = np.unique(left * size + right, return_inverse=True)
    left, right = np.divmod(pairs, size)
    inside = np.zeros((longest + 1, size))
    inside[0, -1] = 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        for words in range(1, longest + 1):
            joined = np.zeros(len(pairs))
            for split in range(1, words):
                joined += inside[split][left] * inside[words - split][right]
            fresh = np.bincount(parent, weight * joined[pair], size).astype(float)
            fresh[:-1] += productions.is_leaf * (words == 1)
            for _ in range(_ROUNDS):
                inside[words] += fresh
                if (fresh <= _SETTLED * inside[words]).all() or not np.isfinite(fresh).all():
                    break
                fresh = np.bincount(above, gain * fresh[below], size)
            if not (np.isfinite(inside[words]) & (fresh <= _SETTLED * inside[words])).all():
                raise GrammarlabError(
                    "the weights of this grammar's trees add up without end: a cycle of unary "
                    "rules weighs about 1 or more, or a factor is enormous; `grammarlab check` "
                    "shows such cycles"
                )
    return np.ascontiguousarray(inside.T)

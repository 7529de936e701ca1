"""A sentence's chart, narrowed to the trees that have some given brackets.

Guards keep every symbol off the spans that cross a bracket. A binary tree then has a node over each
bracket's span, and what is left to ask is that the unary chain there holds the labels. So a symbol
is split by how many of them are met, counting from below, and only one that has met them all may
be a child in a binary step. Each tree keeps exactly one derivation.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.chart_patterns import SentenceGrammar
from grammarlab.kernels.cky import Guards
from grammarlab.kernels.trim import Rules
from grammarlab.tree.constraints import Constraints

# Most variants serve all brackets at once: one that needs nothing from below, one that has had all
# from below, and one that has met nothing yet. Only those midway belong to one chain of labels.
_ALONE, _ABOVE, _BELOW, _MIDWAY = range(4)


def with_brackets(
    plain: SentenceGrammar, symbols: Symbols, constraints: Constraints
) -> SentenceGrammar:
    rules, words = plain.chart.rules, len(plain.leaves.first) - 1
    labels = [symbols.bracket_labels[symbol] for symbol in rules.symbol.tolist()]
    chains, chain_at = _chains(constraints, words)
    split = _Split(chains, labels, constraints)
    rows, base = split.rules(rules), np.arange(split.count) % len(labels)
    steps = np.column_stack((rows[:, :3], rules.step[rows[:, 3]]))
    chart = ChartGrammar(symbols, steps, rules.symbol[base], plain.chart.logs[rows[:, 3]])
    first, tags, _, _ = plain.leaves
    over_word = chain_at[1, np.repeat(np.arange(words), np.diff(first))]
    is_alone = split.lowest[chain_at[words, 0], plain.root] == plain.root
    return SentenceGrammar(
        chart,
        plain.weights[rows[chart.order, 3]],
        plain.leaves._replace(symbol=split.lowest[over_word, tags].astype(np.int32)),
        plain.leaf_scores,
        plain.root + (_ALONE if is_alone else _ABOVE) * len(labels),
        plain.is_chunk[base] & (np.arange(split.count) < _BELOW * len(labels)),
        _guards(plain.guards, base, split.serves(), chain_at),
        plain.gates and plain.gates.of_symbols(base),
    )


def _chains(constraints: Constraints, words: int) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """The distinct chains, the empty one first, and each span's by width and start (-1: none)."""
    wanted = constraints.chains()
    chains = list(dict.fromkeys([(), *wanted.values()]))
    start = np.arange(words)
    end = start + np.arange(words + 1)[:, None]
    chain_at = np.zeros(end.shape, int)
    for (i, j), chain in wanted.items():
        chain_at[(start < i) & (i < end) & (end < j) | (i < start) & (start < j) & (j < end)] = -1
        chain_at[j - i, i] = chains.index(chain)
    return chains, chain_at


class _Split:
    """Variant `kind * size + A` is of the symbol A.

    In chain c, A has `met[c][m, A]` labels if the node under it has m, and with m labels it is
    the variant `variant[c][m, A]`. `lowest[c, A]` is its variant at the foot of the chain.
    """

    def __init__(
        self, chains: list[tuple[str, ...]], labels: list[str], constraints: Constraints
    ) -> None:
        self.size, self.met, self.variant = len(labels), [], []
        names, name = np.unique(labels, return_inverse=True)
        own, kinds = np.arange(self.size), _MIDWAY
        for chain in chains:
            fits = [
                [bool(n) and constraints.fits(want, n) for n in names.tolist()] for want in chain
            ]
            moves = np.array([*fits, [False] * len(names)])[:, name]
            met = np.arange(len(chain) + 1)[:, None] + moves
            kind = np.full(met.shape, _BELOW)
            kind[1:] = np.arange(kinds, kinds + len(chain))[:, None]
            kind[-1] = np.where(met[0] == len(chain), _ALONE, _ABOVE)
            kinds += max(len(chain) - 1, 0)
            self.met.append(met)
            self.variant.append(kind * self.size + own)
        self.count = kinds * self.size
        self.lowest = np.array([v[m[0], own] for v, m in zip(self.variant, self.met, strict=True)])

    def serves(self) -> np.ndarray:
        """By variant and chain, whether it may stand there. The last column is for crossing."""
        serves = np.zeros((self.count, len(self.met) + 1), bool)
        for chain, (variant, met) in enumerate(zip(self.variant, self.met, strict=True)):
            serves[np.take_along_axis(variant, met, axis=0), chain] = True
        return serves

    def rules(self, rules: Rules) -> np.ndarray:
        """Rows of parent, left, right (-1: none) and the rule of which each is a copy."""
        parent, left, right = (side.astype(int) for side in rules[1:4])
        unary, binary = np.flatnonzero(right < 0), np.flatnonzero(right >= 0)
        above, below = parent[unary], left[unary]
        parts = [
            np.column_stack((variant[met[m, above], above], variant[m, below], right[unary], unary))
            for variant, met in zip(self.variant, self.met, strict=True)
            for m in range(len(met))
        ]
        # A symbol that no unary rule builds is never _ABOVE, and one that feeds none must be done.
        is_above, is_below = (np.bincount(side, minlength=self.size) > 0 for side in (above, below))
        sides = [(_ALONE, np.ones(self.size, bool)), (_ABOVE, is_above)]
        for lowest, (one, as_left), (two, as_right) in product(self.lowest, sides, sides):
            is_useful = (is_below | (lowest < self.size))[parent] & as_left[left] & as_right[right]
            own = binary[is_useful[binary]]
            children = left[own] + one * self.size, right[own] + two * self.size
            parts.append(np.column_stack((lowest[parent[own]], *children, own)))
        rows = np.vstack(parts)
        kinds = (rows[:, :3] // self.size + 1).T
        shape = len(parent), *[self.count // self.size + 1] * 3
        keys = np.ravel_multi_index((rows[:, 3], *kinds), shape)
        return rows[np.unique(keys, return_index=True)[1]]


def _guards(earlier: Guards, base: np.ndarray, serves: np.ndarray, chain_at: np.ndarray) -> Guards:
    """A variant stands where it serves the span's chain, and its symbol's own guard allows."""
    own = earlier.of_symbol[base] if len(earlier.of_symbol) else np.full(len(base), -1)
    kinds, of_symbol = np.unique(np.column_stack((own, serves)), axis=0, return_inverse=True)
    allowed = np.ascontiguousarray(kinds[:, 1:].astype(bool)[:, chain_at])
    if len(earlier.allowed):
        allowed[kinds[:, 0] >= 0] &= earlier.allowed[kinds[kinds[:, 0] >= 0, 0]]
    return Guards(of_symbol.ravel().astype(np.int32), allowed)

"""Drop the rules that one sentence cannot use, before CKY visits them at every width.

Places between words are bits, modulo 64. `tagged[A]` has those before a word that may be an A, and
`built[A]` those at which A's rules may end. That is everywhere at first, and one pass narrows it:

    ends[B]  = built[B], and one place on from tagged[B]
    built[A] = over A -> B C: one place on from ends[B] & tagged[C], and built[C] if B ends at all

A rule stays if it may end somewhere, and its parent is a whole phrase or the child of a rule that
stays. Some useless rules stay too: finding them all would cost more than they do.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.simd import lowest_bit


class Rules(NamedTuple):
    """Symbol A has the rules from `first[A]` on, the unary ones last, whose `right` is -1.

    A pair is a distinct binary right side, and unary rules have the pair 0. `step` and `symbol`
    give what a rule and a symbol stand for outside the chart. `whole` marks the symbols that are
    no mere part of a phrase. `unary` lists those rules by child, from the bottom up.

    The `hooks` of `kernels.cky` are numbered after the symbols. The rules that are `hooked` have a
    pair whose left side is their hook, and are listed in the order of that.
    """

    first: np.ndarray
    parent: np.ndarray
    left: np.ndarray
    right: np.ndarray
    pair: np.ndarray
    step: np.ndarray
    pair_left: np.ndarray
    pair_right: np.ndarray
    unary: np.ndarray
    symbol: np.ndarray
    whole: np.ndarray
    hooks: int
    hooked: np.ndarray


class Groups(NamedTuple):
    """`symbol[i]` has the entries from `first[i]` on, each with a weight."""

    symbol: np.ndarray
    first: np.ndarray
    entry: np.ndarray
    weight: np.ndarray


class Trimmed(NamedTuple):
    """The rules that stay, and their pairs numbered anew. Symbol A has those from `first[A]` on.

    The pairs from `kinds[0]` on have a mere tag on the right, those from `kinds[1]` on have one on
    the left, and those from `kinds[2]` up to `kinds[3]` have none. A hooked rule's `weight` is 0,
    as its pair has it already. The entries of `parents` are pairs, and those of `hooks` symbols.

    `unary` has each child's parents. `as_child` gives its place there, and for any other symbol
    the next multiple of 64.
    """

    rule: np.ndarray
    pair: np.ndarray
    weight: np.ndarray
    first: np.ndarray
    parents: Groups
    hooks: Groups
    unary: Groups
    as_child: np.ndarray
    pair_left: np.ndarray
    pair_right: np.ndarray
    kinds: np.ndarray


@inlined
def _onward(places: np.uint64) -> np.uint64:
    return places << np.uint64(1) | places >> np.uint64(63)


@kernel
def _flagged(flags: np.ndarray) -> np.ndarray:
    """Like `np.flatnonzero`, without a branch for each flag."""
    found, count = np.empty(len(flags), np.uint32), 0
    for base in range(0, len(flags), 64):
        bits = 0
        for i in range(min(64, len(flags) - base)):
            bits |= int64(flags[np.uint64(base + i)]) << i
        while bits:
            found[np.uint64(count)] = base + lowest_bit(bits)
            bits, count = bits & (bits - 1), count + 1
    return found[:count]


@kernel
def _narrow(rules: Rules, weights: np.ndarray, tagged: np.ndarray, built: np.ndarray) -> np.ndarray:
    """Fill `built`, the parts of phrases first, and flag the rules that may end somewhere."""
    first, left, right, whole = rules.first, rules.left, rules.right, rules.whole
    stays = np.empty(len(left), np.bool_)
    for symbol in range(len(whole)):
        built[symbol] = ~np.uint64(0) * np.uint64(first[symbol + 1] > first[symbol])
    for phrases in (False, True):
        for symbol in range(len(whole)):
            if whole[symbol] != phrases:
                continue
            union, rule = np.uint64(0), first[symbol]
            while rule < first[symbol + 1]:
                b, c = left[rule], right[rule]
                ends = _onward(tagged[b]) | built[b]
                if c >= 0:
                    ends = _onward(ends & tagged[c]) | built[c] * np.uint64(ends != 0)
                union |= ends
                stays[rule] = (ends != 0) & (weights[rule] > -np.inf)
                rule += np.uint32(1)
            built[symbol] = union
    return stays


@kernel
def _grouped(symbol: np.ndarray, entry: np.ndarray, weight: np.ndarray) -> Groups:
    """Entries of one symbol stand together."""
    opens = np.ones(len(symbol) + 1, np.bool_)
    for i in range(1, len(symbol)):
        opens[i] = symbol[i] != symbol[i - 1]
    first = _flagged(opens)
    return Groups(symbol[first[:-1]], first, entry, weight)


@kernel
def trim(rules: Rules, weights: np.ndarray, first_tag: np.ndarray, tags: np.ndarray) -> Trimmed:
    parent, left, right, symbols = rules.parent, rules.left, rules.right, len(rules.symbol)
    tagged, built = np.zeros(symbols, np.uint64), np.ones(symbols + rules.hooks, np.uint64)
    for word in range(len(first_tag) - 1):
        for leaf in range(first_tag[word], first_tag[word + 1]):
            tagged[tags[leaf]] |= np.uint64(1) << np.uint64(word % 64)
    stays = _narrow(rules, weights, tagged, built)
    kept, uses = _flagged(stays), np.zeros(symbols + 1, np.uint32)
    for rule in kept:
        b, c = left[rule], right[rule]
        uses[b] += 1
        uses[c] += 1
    for symbol in range(symbols - 1, -1, -1):
        if (built[symbol] != 0) & (uses[symbol] == 0) & ~rules.whole[symbol]:
            for rule in range(rules.first[symbol], rules.first[symbol + 1]):
                b, c, stayed = left[rule], right[rule], stays[rule]
                uses[b] -= stayed
                uses[c] -= stayed
                stays[rule] = False
    kept = _flagged(stays)

    first, needed = np.zeros(symbols + 1, np.uint32), np.zeros(len(rules.pair_left), np.bool_)
    for i in range(len(kept)):
        pair, after = rules.pair[kept[i]], parent[kept[i]] + np.uint32(1)
        needed[pair], first[after] = True, i + 1
    last = np.uint32(0)
    for symbol in range(symbols + 1):
        first[symbol] = last = max(first[symbol], last)
    pairs, number = _flagged(needed[1:]), np.zeros(len(needed), np.uint32)
    of_kind = np.empty((3, len(pairs)), np.bool_)
    for i in range(len(pairs)):
        pairs[i] += 1
        one, two = built[rules.pair_left[pairs[i]]] != 0, built[rules.pair_right[pairs[i]]] != 0
        of_kind[0, i], of_kind[1, i], of_kind[2, i] = ~two, two & ~one, two & one
    lefts, rights = np.zeros(len(pairs) + 1, np.uint32), np.zeros(len(pairs) + 1, np.uint32)
    kinds, new = np.ones(4, np.uint32), 1
    for kind in range(3):
        for i in _flagged(of_kind[kind]):
            pair = pairs[i]
            number[pair], lefts[new], rights[new] = (
                new,
                rules.pair_left[pair],
                rules.pair_right[pair],
            )
            new += 1
        kinds[kind + 1] = new
    own_pairs, own_weights = np.empty(len(kept), np.uint32), np.empty(len(kept), np.float32)
    # One entry serves all the rules of a hook, and unary rules need none.
    is_entry, served = np.empty(len(kept), np.bool_), np.zeros(len(lefts), np.bool_)
    for i in range(len(kept)):
        pair = number[rules.pair[kept[i]]]
        is_hooked = lefts[pair] >= symbols
        own_pairs[i], own_weights[i] = pair, weights[kept[i]] * ~is_hooked
        is_entry[i], served[pair] = (pair > 0) & ~served[pair], is_hooked
    entries = _flagged(is_entry)
    parents = _grouped(parent[kept[entries]], own_pairs[entries], own_weights[entries])
    own = rules.hooked[_flagged(stays[rules.hooked])]
    hooks = _grouped(rules.pair_left[rules.pair[own]], left[own], weights[own])
    own = rules.unary[_flagged(stays[rules.unary])]
    unary = _grouped(left[own], parent[own], weights[own])
    as_child = np.full(symbols + rules.hooks, (len(unary.symbol) // 64 + 1) * 64, np.uint32)
    for i, child in enumerate(unary.symbol):
        as_child[child] = i
    groups = parents, hooks, unary, as_child
    return Trimmed(kept, own_pairs, own_weights, first, *groups, lefts, rights, kinds)

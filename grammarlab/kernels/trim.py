"""Drop the rules that one sentence cannot use, before CKY visits them at every width.

A rule stays if both its children can be built from the sentence's tags, in any order, and if its
parent is a whole phrase or the child of a rule that stays.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.jit import int64, kernel


class Rules(NamedTuple):
    """Binary and unary rules, sorted by parent; `right` is -1 in a unary one.

    A pair is a distinct binary right side, and unary rules have the pair 0. `step` and `symbol`
    give what a rule and a symbol stand for outside the chart. `whole` marks the symbols that are
    no mere part of a phrase.
    """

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


class Trimmed(NamedTuple):
    """The rules that stay, and their pairs numbered anew. Symbol A has those from `first[A]` on."""

    rule: np.ndarray
    parent: np.ndarray
    pair: np.ndarray
    weight: np.ndarray
    first: np.ndarray
    pair_left: np.ndarray
    pair_right: np.ndarray
    unary: np.ndarray


@kernel
def trim(rules: Rules, weights: np.ndarray, tags: np.ndarray) -> Trimmed:
    # Which rule stays is too irregular to predict, so these loops count and do not branch.
    parent, left, right = rules.parent, rules.left, rules.right
    symbols = len(rules.symbol)
    built, wanted = np.zeros(symbols + 1, np.uint8), np.zeros(symbols + 1, np.uint8)
    for tag in tags:
        built[tag] = 1
    built[-1] = wanted[-1] = 1  # the missing child of a unary rule
    kept, count, before = np.empty(len(parent) + 1, np.uint32), 0, -1
    while count > before:
        before, count = count, 0
        for rule in range(len(parent)):
            usable = built[left[rule]] & built[right[rule]] & (weights[rule] > -np.inf)
            built[parent[rule]] |= usable
            kept[np.uint32(count)] = rule
            count += int64(usable)
    usable_rules, count, before = count, 0, -1
    for symbol in range(symbols):
        wanted[symbol] = rules.whole[symbol]
    while count > before:
        before, count = count, 0
        for i in range(usable_rules - 1, -1, -1):
            rule = kept[np.uint32(i)]
            above = wanted[parent[rule]]
            wanted[left[rule]] |= above
            wanted[right[rule]] |= above
            count += int64(above)

    number = np.zeros(len(rules.pair_left), np.uint32)
    first = np.zeros(symbols + 1, np.uint32)
    count = 0
    for i in range(usable_rules):
        rule = kept[np.uint32(count)] = kept[i]
        above = wanted[parent[rule]]
        number[rules.pair[rule]] |= above
        count += int64(above)
        first[parent[rule] + np.uint32(1)] = count
    for symbol in range(symbols):
        first[symbol + 1] = max(first[symbol + 1], first[symbol])
    lefts, rights = np.empty(len(number) + 1, np.uint32), np.empty(len(number) + 1, np.uint32)
    number[0], pairs = 1, 0
    for pair in range(len(number)):
        lefts[np.uint32(pairs)] = rules.pair_left[pair]
        rights[np.uint32(pairs)] = rules.pair_right[pair]
        number[pair], pairs = pairs, pairs + int64(number[pair])
    unary, unaries = np.empty(len(rules.unary) + 1, np.uint32), 0
    for rule in rules.unary:
        unary[unaries] = rule
        unaries += int64(built[left[rule]] & wanted[parent[rule]] & (weights[rule] > -np.inf))
    parents, own_pairs = np.empty(count, np.uint32), np.empty(count, np.uint32)
    own_weights = np.empty(count, np.float32)
    for i in range(count):
        parents[i], own_pairs[i] = parent[kept[i]], number[rules.pair[kept[i]]]
        own_weights[i] = weights[kept[i]]
    return Trimmed(
        kept[:count],
        parents,
        own_pairs,
        own_weights,
        first,
        lefts[:pairs],
        rights[:pairs],
        unary[:unaries],
    )

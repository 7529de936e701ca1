"""Split a forest's nodes by what patterns need to know of the tree around them.

A term numbers a label or a word as patterns name it, or is 0 if none does. Going down from the
root, a node is copied once for each context that it is reached in. A context is a row of

    TERM       what the node is called as a child; for a wrapper, what its one edge leads to
    PHRASE     the phrase that the node builds, wholly or in part
    PARENT     the phrase above that one
    NEIGHBOUR  for part of a phrase, the next child outside it
    FAR        for part of a phrase, the phrase's edge that the part does not reach

What no pattern asks for stays 0, and so splits nothing. The result has the same trees.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import inlined, int64, kernel

TERM, PHRASE, PARENT, NEIGHBOUR, FAR = range(5)
WHOLE, PART, WRAPPER = range(3)
# The terms of the `...` in a step, and of what is above the root.
REST, ABOVE_ROOT = 1, 2
TERM_BITS = 15


class Naming(NamedTuple):
    """By symbol, its term and its role; and which contexts are wanted.

    Part of a phrase has the phrase's term, or 0 if phrases share it. `sees_parent` goes by term.
    """

    term: np.ndarray
    role: np.ndarray
    sees_parent: np.ndarray
    sees_neighbour: bool
    sees_far: bool
    rightward: bool


class Contexts(NamedTuple):
    """The split forest, each node's context, and the edge that each edge is a copy of."""

    forest: Forest
    context: np.ndarray
    origin: np.ndarray


@inlined
def _copy(
    latest: np.ndarray, keys: np.ndarray, earlier: np.ndarray, node: int, key: int, count: int
) -> int:
    """The node's copy for a context, which is `count` if it is new."""
    copy = latest[node]
    while copy >= 0 and keys[copy] != key:
        copy = earlier[copy]
    if copy >= 0:
        return int64(copy)
    keys[count], earlier[count], latest[node] = key, latest[node], count
    return count


@inlined
def _ways(forest: Forest, role: np.ndarray, node: int) -> int:
    """A wrapper stands for another child on each of its edges."""
    if node < 0 or role[forest.symbol[node]] != WRAPPER:
        return 1
    return forest.first[node + 1] - forest.first[node]


@inlined
def _term(forest: Forest, term: np.ndarray, role: np.ndarray, node: int, way: int) -> int:
    while role[forest.symbol[node]] == WRAPPER and forest.left[forest.first[node] + way] >= 0:
        node, way = forest.left[forest.first[node] + way], 0
    return int64(REST if role[forest.symbol[node]] == PART else term[forest.symbol[node]])


@kernel
def split_by_context(forest: Forest, naming: Naming) -> Contexts:
    room = 3 * len(forest.step) + 16
    while True:
        found = _split(forest, naming, room)
        if len(found.origin):
            return found
        room *= 3


@kernel
def _split(forest: Forest, naming: Naming, room: int) -> Contexts:
    """Empty if `room` edges are too few. A key packs way or FAR, NEIGHBOUR, PHRASE and PARENT."""
    term, role, sees_parent = naming.term, naming.role, naming.sees_parent
    mask, nodes = (1 << TERM_BITS) - 1, len(forest.symbol)
    latest, earlier = np.full(nodes, -1, np.int32), np.empty(2 * room + 1, np.int32)
    keys, rank = np.empty(2 * room + 1, np.int64), np.empty(2 * room + 1, np.int32)
    is_gold = np.zeros(2 * room + 1, np.bool_)
    # Filled from the back, so that children come first.
    rows, context = np.empty((5, room + 1), np.int32), np.empty((room, 5), np.int32)
    step, left = np.empty(room, np.int32), np.empty(room, np.int32)
    right, origin = np.empty(room, np.int32), np.empty(room, np.int32)
    root = _term(forest, term, role, int64(nodes - 1), int64(0))
    count = 1 + _copy(latest, keys, earlier, nodes - 1, ABOVE_ROOT * sees_parent[root], int64(0))
    is_gold[0], made, place = True, room, room
    rows[4, place] = made
    for node in range(nodes - 1, -1, -1):
        copy, kind = latest[node], role[forest.symbol[node]]
        while copy >= 0:
            key = keys[copy]
            parent, phrase = key & mask, key >> TERM_BITS & mask
            neighbour, far = key >> 2 * TERM_BITS & mask, key >> 3 * TERM_BITS
            low, high = int64(forest.first[node]), int64(forest.first[node + 1])
            own = _term(forest, term, role, node, far if kind == WRAPPER else 0)
            if kind == WRAPPER:
                low, high, far = low + far, low + far + 1, 0
            elif kind == WHOLE:
                phrase = own
            if place == 0:
                return _nothing()
            place -= 1
            rank[copy], rows[3, place] = place, -1
            rows[0, place], rows[1, place] = forest.start[node], forest.end[node]
            rows[2, place] = forest.symbol[node]
            context[place, TERM], context[place, PHRASE] = own, phrase
            context[place, PARENT], context[place, NEIGHBOUR] = parent, neighbour
            context[place, FAR] = far
            for edge in range(high - 1, low - 1, -1):
                one, two = int64(forest.left[edge]), int64(forest.right[edge])
                others = _ways(forest, role, two) if one >= 0 else 1
                for way in range(_ways(forest, role, one) * others):
                    if made == 0:
                        return _nothing()
                    made -= 1
                    step[made], origin[made] = forest.step[edge], edge
                    left[made], right[made] = one, two
                    gold = is_gold[copy] and edge == forest.gold[node]
                    ways = (way // others, way % others) if others > 1 else (way, 0)
                    for side in range(0 if one < 0 else 1 if two < 0 else 2):
                        child, other = (two, one) if side else (one, two)
                        below = role[forest.symbol[child]]
                        if below == WHOLE:
                            key = phrase * sees_parent[term[forest.symbol[child]]]
                        elif below == WRAPPER:
                            key = ways[side] << 3 * TERM_BITS | phrase << TERM_BITS
                            gold &= forest.gold[child] == forest.first[child] + ways[side]
                        else:
                            key = phrase << TERM_BITS | parent
                            if naming.sees_neighbour and other >= 0:
                                next_to = _term(forest, term, role, other, ways[1 - side])
                                key |= next_to << 2 * TERM_BITS
                            if naming.sees_far:
                                edge_of = forest.start[node] if side else forest.end[node]
                                key |= int64(far if kind == PART else edge_of) << 3 * TERM_BITS
                        found = _copy(latest, keys, earlier, child, key, count)
                        if found == count:
                            count += 1
                        if side:
                            right[made] = found
                        else:
                            left[made] = found
                    if gold:
                        rows[3, place] = made
                        if one >= 0:
                            is_gold[left[made]] = True
                            is_gold[right[made] if two >= 0 else 0] = True
            rows[4, place] = made
            copy = earlier[copy]
    for edge in range(made, room):
        if left[edge] >= 0:
            left[edge] = rank[left[edge]] - place
            if right[edge] >= 0:
                right[edge] = rank[right[edge]] - place
    for node in range(place, room + 1):
        rows[3, node], rows[4, node] = max(rows[3, node] - made, -1), rows[4, node] - made
    spans = rows[0, place:room], rows[1, place:room], rows[2, place:room], rows[3, place:room]
    split = Forest(*spans, rows[4, place:], step[made:], left[made:], right[made:])
    return Contexts(split, context[place:], origin[made:])


@kernel
def _nothing() -> Contexts:
    none = np.empty(0, np.int32)
    forest = Forest(none, none, none, none, none, none, none, none)
    return Contexts(forest, np.empty((0, 5), np.int32), none)

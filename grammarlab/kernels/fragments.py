"""Number a grammar's fragments, and find them in a forest.

A fragment is a step of the backbone over one fragment for each child. Fragment 0 is an open node,
fragments 1 to P are the bare steps, and a fragment's children have lower numbers than it has. With
(p, a, b) the set always holds (p, a, 0) and (p, 0, b), so that the matcher can try each child alone
before it tries pairs. Three 64-bit filters a fragment spare most look-ups that would fail.

An item is a fragment at a node of the forest. Node n has the items from `first_item[n]` on, its
open fragment first; item 0 stands for a missing child. Edge e has the links from `first_link[e]`
on, and each link builds one item from one item of each child.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.binarize import Nodes
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.table import enter, index_table, lookup, new_table

FRAGMENT_BITS = 22
STEP_BITS = 63 - 2 * FRAGMENT_BITS
_AS_LEFT, _AS_RIGHT, _PARTNERS = range(3)


class Fragments(NamedTuple):
    step: np.ndarray
    left: np.ndarray
    right: np.ndarray
    table: np.ndarray
    filters: np.ndarray


class Matches(NamedTuple):
    first_item: np.ndarray
    fragment: np.ndarray
    first_link: np.ndarray
    item: np.ndarray
    left: np.ndarray
    right: np.ndarray


@inlined
def _key(step: int, left: int, right: int) -> int:
    return (int64(step) << FRAGMENT_BITS | left) << FRAGMENT_BITS | right


@inlined
def _bit(number: int) -> int:
    return 1 << (number & 63)


@kernel
def number_fragments(nodes: Nodes, step: np.ndarray, steps: int) -> tuple[Fragments, np.ndarray]:
    """The fragments of all `nodes`, and each node's own. `step` is 0 at an open node or a word."""
    room = steps + 1
    for own in step:  # np.count_nonzero would have numba import SciPy in every run
        room += 3 * (own != 0)
    table, keys = new_table(room), np.zeros(room, np.int64)
    for count in range(steps + 1):
        keys[count] = _key(count, 0, 0)
        enter(table, keys[count], count)
    count = steps + 1
    fragment = np.zeros(len(step), np.int32)
    for node in range(len(step)):
        if step[node] == 0:
            continue
        p, left = int64(step[node]), int64(fragment[nodes.left[node]])
        right = int64(fragment[nodes.right[node]] if nodes.right[node] >= 0 else 0)
        for key in (_key(p, left, 0), _key(p, 0, right), _key(p, left, right)):
            fragment[node] = enter(table, key, count)
            if fragment[node] == count:
                keys[count] = key
                count += 1
    mask = (1 << FRAGMENT_BITS) - 1
    fragments = Fragments(
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        np.empty(count, np.int32),
        index_table(keys[:count], count),
        np.zeros((count, 3), np.int64),
    )
    for s in range(count if count <= mask else 0):
        p, left, right = (
            keys[s] >> 2 * FRAGMENT_BITS,
            keys[s] >> FRAGMENT_BITS & mask,
            keys[s] & mask,
        )
        fragments.step[s], fragments.left[s], fragments.right[s] = p, left, right
        if left and right:
            fragments.filters[lookup(table, _key(p, left, 0)), _PARTNERS] |= _bit(right)
        elif left:
            fragments.filters[left, _AS_LEFT] |= _bit(p)
        elif right:
            fragments.filters[right, _AS_RIGHT] |= _bit(p)
    return fragments, fragment


@kernel
def largest_above(fragments: Fragments, values: np.ndarray) -> np.ndarray:
    """For each step, the largest value of any fragment that holds it."""
    largest = values.copy()
    for fragment in range(len(values) - 1, 0, -1):
        for part in (fragments.left[fragment], fragments.right[fragment], fragments.step[fragment]):
            largest[part] = max(largest[part], largest[fragment])
    return largest


@kernel
def match(fragments: Fragments, forest: Forest) -> Matches:
    room = 32 * len(forest.step) + 64
    while True:
        matches = _match(fragments, forest, room)
        if len(matches.fragment):
            return matches
        room *= 4


@kernel
def _match(fragments: Fragments, forest: Forest, room: int) -> Matches:
    table, filters = fragments.table, fragments.filters
    first_item = np.empty(len(forest.symbol) + 1, np.uint32)
    first_link = np.empty(len(forest.step) + 1, np.uint32)
    size = room + len(forest.symbol) + 1
    fragment, item = np.empty(size, np.uint32), np.empty(size, np.uint32)
    left, right = np.empty(size, np.uint32), np.empty(size, np.uint32)
    as_left, as_right = np.empty(size, np.int64), np.empty(size, np.int64)
    # `place` needs no clearing: an entry counts only if the item there has that fragment.
    place = np.empty(len(fragments.step), np.uint32)
    fragment[0] = 0
    items, links = 1, 0
    for node in range(len(forest.symbol)):
        first_item[node] = opening = items
        fragment[items] = 0
        items += 1
        begin = links
        for edge in range(forest.first[node], forest.first[node + 1]):
            first_link[edge] = links
            p, one, two = int64(forest.step[edge]), forest.left[edge], forest.right[edge]
            a0 = a1 = b0 = b1 = np.uint32(0)
            if one >= 0:
                a0, a1 = first_item[one], first_item[one + 1]
                if two >= 0:
                    b0, b1 = first_item[two], first_item[two + 1]
            if links + 1 + int64(b1 - b0) > room:
                return Matches(first_item, fragment[:0], first_link, item, left, right)
            # Until the node is done, `item` holds fragments.
            item[links], left[links], right[links] = p, a0, b0
            links += 1
            bit = _bit(p)
            partners = links
            for b in range(b0 + np.uint32(1), b1):
                if as_right[b] & bit:
                    found = lookup(table, _key(p, 0, fragment[b]))
                    if found > 0:
                        item[links], left[links], right[links] = found, a0, b
                        links += 1
            last_partner = links
            for a in range(a0 + np.uint32(1), a1):
                if not as_left[a] & bit:
                    continue
                found = lookup(table, _key(p, fragment[a], 0))
                if found <= 0:
                    continue
                if links + 1 + last_partner - partners > room:
                    return Matches(first_item, fragment[:0], first_link, item, left, right)
                item[links], left[links], right[links] = found, a, b0
                links += 1
                possible = filters[found, _PARTNERS]
                for partner in range(partners, last_partner if possible else 0):
                    b = right[partner]
                    if possible & _bit(fragment[b]):
                        found = lookup(table, _key(p, fragment[a], fragment[b]))
                        if found > 0:
                            item[links], left[links], right[links] = found, a, b
                            links += 1
        for link in range(begin, links):
            s = item[link]
            known = place[s]
            if not (opening < known < items and fragment[known] == s):
                place[s] = known = items
                fragment[items] = s
                as_left[items], as_right[items] = filters[s, _AS_LEFT], filters[s, _AS_RIGHT]
                items += 1
            item[link] = known
        first_item[node + 1] = items
    first_link[-1] = links
    return Matches(
        first_item, fragment[:items], first_link, item[:links], left[:links], right[:links]
    )

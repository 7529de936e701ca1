"""Look up the patterns that hold in a forest.

A pattern is a subject, which is all of it that names labels, and up to two tests on words. A
subject has one of these shapes, and lies between up to four anchors:

    NODE   X                 A . . D      A and D are the edges of the phrase
    ONE    X -> C            A . . D
    TWO    X -> C D          A B . D      B is between the children
    CHILD  X -> ... C ...    A B C D      B and C are the edges of the child
    PAIR   X -> ... C D ...  A B . D

A template is a pattern's tests without their values. Templates are grouped by the anchors that they
look from. A site is a subject with the anchors of one group, so many edges share it, and its
patterns are looked up once. `values[attribute, position]` numbers what stands in the sentence and
just beyond its edges, 0 or less where no pattern asks for it. One more row goes by length, and the
last, for a test that is not there, is all 1. A pattern's key packs its subject, its template and
the two values. If the first test compares two places, its value is SAME or DIFFERENT.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.contexts import (
    FAR,
    NEIGHBOUR,
    PARENT,
    PART,
    PHRASE,
    REST,
    TERM,
    TERM_BITS,
    WRAPPER,
    Contexts,
    Naming,
    split_by_context,
)
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.simd import lowest_bit
from grammarlab.kernels.table import may_hold, peek

NODE, ONE, TWO, CHILD, PAIR, NODE_PART, TWO_PART = range(7)
# Each shape comes without a test on the parent, and with one.
KINDS = 14
A, B, C, D, NOWHERE = range(5)
SAME, DIFFERENT = 1, 2
VALUE_BITS = 18
TEMPLATE_BITS = 9
SUBJECT_BITS = 63 - TEMPLATE_BITS - 2 * VALUE_BITS
ANCHOR_BITS = 10
_GROUP_BITS = 63 - SUBJECT_BITS - 4 * ANCHOR_BITS
_AT_A, _AT_D = ((1 << ANCHOR_BITS) - 1 << anchor * ANCHOR_BITS for anchor in (A, D))


class Templates(NamedTuple):
    """`subjects` is a table to a subject's number from its shape and the terms of its label, its
    children and its parent, packed in that order. `kind` goes by subject.

    Kind k has the groups from `first_group[k]` on. Group g keeps the anchors `masks[g]` and has the
    rows from `first_row[g]` on. A row is a template's number and three looks: those of its two
    tests, and what the first is compared with, or -1s. A look is the shifts of an anchor and of
    another to subtract from it, an offset, and a row of `values`.
    """

    subjects: np.ndarray
    kind: np.ndarray
    first_group: np.ndarray
    masks: np.ndarray
    first_row: np.ndarray
    rows: np.ndarray


class Lookup(NamedTuple):
    """What it takes to find some patterns in one backbone's forests."""

    naming: Naming
    templates: Templates


class Sites(NamedTuple):
    """Node n has the `links` from `first[n]` on, and edge e those from `first[nodes + e]` on."""

    keys: np.ndarray
    first: np.ndarray
    links: np.ndarray


@inlined
def _subject_key(shape: int, label: int, one: int, two: int, parent: int) -> int:
    key = (shape << TERM_BITS | label) << TERM_BITS | one
    return (key << TERM_BITS | two) << TERM_BITS | parent


@inlined
def pack(a: int, b: int, c: int, d: int) -> int:
    return ((int64(d) << ANCHOR_BITS | c) << ANCHOR_BITS | b) << ANCHOR_BITS | a


@inlined
def site_key(subject: int, group: int, anchors: int) -> int:
    """`group` counts from the first of the subject's kind."""
    return (subject << _GROUP_BITS | group) << 4 * ANCHOR_BITS | anchors


@kernel
def find_sites(contexts: Contexts, naming: Naming, templates: Templates) -> Sites:
    forest, context, _ = contexts
    subjects, _, first_group, masks, _, _ = templates
    nodes, edges = len(forest.symbol), len(forest.step)
    groups = first_group[2::2] - first_group[:-2:2]
    per_edge = max(groups[ONE], groups[TWO], groups[TWO_PART]) + 2 * (groups[CHILD] + groups[PAIR])
    most = nodes * max(groups[NODE], groups[NODE_PART]) + edges * per_edge
    first, links = np.empty(nodes + edges + 1, np.uint32), np.empty(most, np.uint32)
    keys = np.empty(most + 1, np.int64)
    # A cache, not a table: a site that is pushed out of it is merely looked up twice.
    bits = 9
    while 1 << bits < most // 2:
        bits += 1
    cache, shift = np.zeros(1 << bits, np.uint32), np.uint64(64 - bits)
    keys[0], count, link = -1, np.uint32(0), np.uint32(0)
    # What one node or edge shows: shape, the terms of its children, and its anchors.
    shown = np.empty((5, 4), np.int64)
    node = 0
    for place in range(nodes + edges):
        first[place], seen = link, 0
        if place < nodes:
            node = place
        else:
            node = 0 if place == nodes else node
            while forest.first[node + 1] <= place - nodes:
                node += 1
        role, label = naming.role[forest.symbol[node]], int64(context[node, PHRASE])
        if role == WRAPPER or label == 0:
            continue
        a, d = int64(forest.start[node]), int64(forest.end[node])
        is_part, is_named = role == PART, naming.term[forest.symbol[node]] > 0
        if place < nodes:
            if is_named:
                shape = NODE_PART if is_part else NODE
                shown[0, 0], shown[0, 1], shown[0, 2], shown[0, 3] = shape, 0, 0, pack(a, 0, 0, d)
                seen = 1
        else:
            one, two = forest.left[place - nodes], forest.right[place - nodes]
            if one < 0:
                continue
            split = int64(forest.end[one])
            left = int64(context[one, TERM])
            right = int64(context[two, TERM]) if two >= 0 else 0
            if is_named and (two >= 0 or not is_part):
                shape = ONE if two < 0 else TWO_PART if is_part else TWO
                shown[0, 0], shown[0, 1], shown[0, 2] = shape, left, right
                shown[0, 3], seen = pack(a, split, 0, d), 1
            start, end, rightward = a, d, naming.rightward
            if is_part and rightward:
                start = int64(context[node, FAR])
            elif is_part:
                end = int64(context[node, FAR])
            if left > REST:
                shown[seen, 0], shown[seen, 1], shown[seen, 2] = CHILD, left, 0
                shown[seen, 3] = pack(start, a, split, end)
                seen += 1
            if right > REST:
                shown[seen, 0], shown[seen, 1], shown[seen, 2] = CHILD, right, 0
                shown[seen, 3] = pack(start, split, d, end)
                seen += 1
            if left > REST and right > REST:
                shown[seen, 0], shown[seen, 1], shown[seen, 2] = PAIR, left, right
                shown[seen, 3] = pack(start, split, 0, end)
                seen += 1
            neighbour = int64(context[node, NEIGHBOUR])
            if neighbour > 0:
                shown[seen, 0] = PAIR
                shown[seen, 1] = neighbour if rightward else right if two >= 0 else left
                shown[seen, 2] = left if rightward else neighbour
                shown[seen, 3] = pack(start, a if rightward else d, 0, end)
                seen += 1
        parent = int64(context[node, PARENT])
        for i in range(seen):
            for kind in range(2 * shown[i, 0], 2 * shown[i, 0] + 1 + (parent > 0)):
                low, high = first_group[kind], first_group[kind + 1]
                if low == high:
                    continue
                above = parent * (kind & 1)
                subject = peek(
                    subjects, _subject_key(shown[i, 0], label, shown[i, 1], shown[i, 2], above)
                )
                for group in range(low, high if subject >= 0 else low):
                    key = site_key(subject, group - low, shown[i, 3] & masks[np.uint32(group)])
                    slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> shift
                    site = cache[slot]
                    if keys[site] != key:
                        site = cache[slot] = count
                        keys[count] = key
                        count = np.uint32(count + 1)
                    links[link] = site
                    link = np.uint32(link + 1)
    first[-1] = link
    return Sites(keys[:count], first, links[:link])


@inlined
def _rows_of(kind: np.ndarray, first_group: np.ndarray, first_row: np.ndarray, site: int) -> tuple:
    """The range of the templates that apply at a site."""
    group = first_group[kind[np.uint32(site >> 63 - SUBJECT_BITS)]]
    group = np.uint32(group + (site >> 4 * ANCHOR_BITS & (1 << _GROUP_BITS) - 1))
    return first_row[group], first_row[np.uint32(group + 1)]


@inlined
def _value(rows: np.ndarray, t: int, test: int, values: np.ndarray, anchors: int) -> int:
    mask = (1 << ANCHOR_BITS) - 1
    position = (anchors >> rows[t, test] & mask) - (anchors >> rows[t, test + 1] & mask)
    return values[np.uint32(rows[t, test + 3]), np.uint32(position + rows[t, test + 2])]


@inlined
def _pattern_key(site: int, rows: np.ndarray, t: int, values: np.ndarray) -> int:
    """The key of template t at a site, or -1 if no pattern can have it."""
    anchors = site & (1 << 4 * ANCHOR_BITS) - 1
    one, two = _value(rows, t, 1, values, anchors), _value(rows, t, 5, values, anchors)
    if rows[t, 9] >= 0:
        one = SAME + (one != _value(rows, t, 9, values, anchors))
    key = (site >> 63 - SUBJECT_BITS << TEMPLATE_BITS | rows[t, 0]) << VALUE_BITS | one
    return key << VALUE_BITS | two if min(one, two) > 0 else -1


@kernel
def pattern_keys(sites: np.ndarray, templates: Templates, values: np.ndarray) -> tuple:
    """The key of each template at each site, or -1, and that site's position."""
    _, kind, first_group, _, first_row, rows = templates
    most = 0
    for group in range(len(first_row) - 1):
        most = max(most, first_row[group + 1] - first_row[group])
    keys, where = np.empty(most * len(sites), np.int64), np.empty(most * len(sites), np.uint32)
    count = np.uint64(0)
    for i in range(len(sites)):
        low, high = _rows_of(kind, first_group, first_row, sites[i])
        for t in range(np.uint32(low), np.uint32(high)):
            keys[count], where[count] = _pattern_key(sites[i], rows, t, values), i
            count += np.uint64(1)
    return keys[:count], where[:count]


@kernel
def score_sites(
    sites: np.ndarray, templates: Templates, values: np.ndarray, table: np.ndarray, logs: np.ndarray
) -> np.ndarray:
    """The summed log-factors of the patterns that hold at each site."""
    keys, where = pattern_keys(sites, templates, values)
    scores = np.zeros(len(sites))
    for base in range(0, len(keys), 64):
        # Few keys are there. Sifting them into bits takes no branch, and no store.
        hopeful = 0
        for i in range(min(64, len(keys) - base)):
            hopeful |= may_hold(table, keys[np.uint64(base + i)]) << i
        while hopeful:
            at, hopeful = np.uint64(base + lowest_bit(hopeful)), hopeful & hopeful - 1
            found = peek(table, keys[at])
            if found >= 0:
                scores[where[at]] += logs[np.uint64(found)]
    return scores


@kernel
def score_edges(forest: Forest, sites: Sites, by_site: np.ndarray) -> np.ndarray:
    """Each edge's log-factor, its node's included. The tagger has scored the words' edges."""
    _, first, links = sites
    nodes, scores = len(forest.symbol), np.empty(len(forest.step))
    for node in range(nodes):
        own = 0.0
        for link in range(first[node], first[node + 1]):
            own += by_site[links[link]]
        for edge in range(forest.first[node], forest.first[node + 1]):
            score = own if forest.left[edge] >= 0 else 0.0
            for link in range(first[np.uint32(nodes + edge)], first[np.uint32(nodes + edge + 1)]):
                score += by_site[links[link]]
            scores[edge] = score
    return scores


@kernel
def sum_by_site(forest: Forest, sites: Sites, by_edge: np.ndarray, least: float) -> np.ndarray:
    """For each site, the sum over the edges that show it. Edges below `least` are left out."""
    keys, first, links = sites
    nodes, sums = len(forest.symbol), np.zeros(len(keys))
    for node in range(nodes):
        own = 0.0
        for edge in range(forest.first[node], forest.first[node + 1]):
            if abs(by_edge[edge]) > least and forest.left[edge] >= 0:
                own += by_edge[edge]
                for link in range(first[nodes + edge], first[nodes + edge + 1]):
                    sums[links[link]] += by_edge[edge]
        for link in range(first[node], first[node + 1] if own else np.uint32(0)):
            sums[links[link]] += own
    return sums


@kernel
def tag_sites(position: np.ndarray, subjects: np.ndarray, templates: Templates) -> np.ndarray:
    """The sites of each tag that a word may have. All tags have equally many."""
    groups = templates.first_group[1]
    sites = np.empty(len(subjects) * groups, np.int64)
    for tag in range(len(subjects)):
        anchors = pack(int64(position[tag]), 0, 0, position[tag] + 1)
        for group in range(groups):
            own = anchors & templates.masks[group]
            sites[tag * groups + group] = site_key(int64(subjects[tag]), group, own)
    return sites


@kernel
def score_tags(
    position: np.ndarray,
    subjects: np.ndarray,
    templates: Templates,
    values: np.ndarray,
    table: np.ndarray,
    logs: np.ndarray,
) -> np.ndarray:
    by_site = score_sites(tag_sites(position, subjects, templates), templates, values, table, logs)
    scores = np.zeros(len(subjects))
    for i in range(len(by_site)):
        scores[i // templates.first_group[1]] += by_site[i]
    return scores


@kernel
def score_spans(
    words: int, templates: Templates, values: np.ndarray, table: np.ndarray, logs: np.ndarray
) -> np.ndarray:
    """By width, start and label, the summed log-factors of the patterns of the shape NODE.

    `table` has their keys with the subject 0, and gives a row of `logs`, which goes by label.
    """
    labels = logs.shape[1]
    masks, first_row, rows = templates.masks, templates.first_row, templates.rows
    # What looks from one edge alone is summed once for each place.
    by_edge, edge_masks = np.zeros((2, words + 1, labels), np.float32), (_AT_A, _AT_D)
    for group in range(templates.first_group[1]):
        for side in range(2):
            for place in range(words + 1 if masks[group] == edge_masks[side] else 0):
                for t in range(first_row[group], first_row[group + 1]):
                    site = pack(int64(min(place, words - 1)), 0, 0, max(place, 1))
                    found = peek(table, _pattern_key(site, rows, t, values))
                    for label in range(labels if found >= 0 else 0):
                        by_edge[side, place, label] += logs[np.uint64(found), label]
    spans = np.empty((words + 1, words, labels), np.float32)
    for width in range(1, words + 1):
        for start in range(words + 1 - width):
            site, end = pack(start, 0, 0, start + width), np.uint64(start + width)
            for label in range(labels):
                spans[width, start, label] = by_edge[0, start, label] + by_edge[1, end, label]
            for group in range(templates.first_group[1]):
                if masks[group] != _AT_A and masks[group] != _AT_D:
                    for t in range(first_row[group], first_row[group + 1]):
                        found = peek(table, _pattern_key(site, rows, t, values))
                        for label in range(labels if found >= 0 else 0):
                            spans[width, start, label] += logs[np.uint64(found), label]
    return spans


@kernel
def score_forest(
    forest: Forest, lookup: Lookup, values: np.ndarray, table: np.ndarray, logs: np.ndarray
) -> tuple[Contexts, Sites, np.ndarray]:
    """The forest split by context, its sites, and each of its edges' log-factor."""
    contexts = split_by_context(forest, lookup.naming)
    sites = find_sites(contexts, lookup.naming, lookup.templates)
    by_site = score_sites(sites.keys, lookup.templates, values, table, logs)
    return contexts, sites, score_edges(contexts.forest, sites, by_site)

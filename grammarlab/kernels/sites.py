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

from typing import Any, NamedTuple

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
from grammarlab.kernels.inside import edge_uses
from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.simd import BLOCK, VECTORS, add, load, lowest_bit, store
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

    `asked[s, g]` has a bit for each row of its kind's group g that subject s is looked up with,
    and `asking[s]` one for each group that has any.
    """

    subjects: np.ndarray
    kind: np.ndarray
    first_group: np.ndarray
    masks: np.ndarray
    first_row: np.ndarray
    rows: np.ndarray
    asked: np.ndarray
    asking: np.ndarray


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
    subjects, _, first_group, masks, _, _, _, asking = templates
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
                due = asking[np.uint64(subject)] if subject >= 0 else 0
                while due:
                    group, due = lowest_bit(due), due & due - 1
                    key = site_key(subject, group, shown[i, 3] & masks[np.uint32(low + group)])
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
def _value(rows: np.ndarray, t: Any, test: int, values: np.ndarray, anchors: int) -> int:
    mask = (1 << ANCHOR_BITS) - 1
    position = (anchors >> rows[t, test] & mask) - (anchors >> rows[t, test + 1] & mask)
    return values[np.uint32(rows[t, test + 3]), np.uint32(position + rows[t, test + 2])]


@inlined
def _pattern_key(site: int, rows: np.ndarray, t: Any, values: np.ndarray) -> int:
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
    _, kind, first_group, _, first_row, rows, asked, _ = templates
    most = 0
    for g in range(len(first_row) - 1):
        most = max(most, first_row[g + 1] - first_row[g])
    keys, where = np.empty(most * len(sites), np.int64), np.empty(most * len(sites), np.uint32)
    count = np.uint64(0)
    for i in range(len(sites)):
        subject = np.uint32(sites[i] >> 63 - SUBJECT_BITS)
        group = np.uint32(sites[i] >> 4 * ANCHOR_BITS & (1 << _GROUP_BITS) - 1)
        low = first_row[np.uint32(first_group[np.uint32(kind[subject])] + group)]
        due = asked[subject, group]
        while due:
            t, due = np.uint32(low + lowest_bit(due)), due & due - 1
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


@inlined
def _add_row(sums: np.ndarray, cell: int, rows: np.ndarray, row: int) -> None:
    """Both arrays are taken as rows of the length of their last axis."""
    size = sums.shape[-1]
    for at in range(0, size, BLOCK):
        both = add(load(sums, cell * size + at), load(rows, row * size + at))
        store(sums, cell * size + at, both, VECTORS)


@kernel
def score_spans(
    words: int, templates: Templates, values: np.ndarray, table: np.ndarray, logs: np.ndarray
) -> np.ndarray:
    """By width, start and label, the summed log-factors of the patterns of the shape NODE.

    `table` has their keys with the subject 0, and gives the row before theirs in `logs`, whose
    first is all 0. A row goes by label, and is whole blocks long.
    """
    masks, first_row, rows = templates.masks, templates.first_row, templates.rows
    spans = np.zeros((words + 1, words, logs.shape[1]), np.float32)
    # What looks from one edge alone is summed once for each word.
    by_edge = np.zeros((2, words, logs.shape[1]), np.float32)
    for group in range(templates.first_group[1]):
        is_by_edge = masks[group] == _AT_A or masks[group] == _AT_D
        sums = by_edge if is_by_edge else spans
        for t in range(np.uint32(first_row[group]), np.uint32(first_row[group + 1])):
            for width in range(1, 2 if is_by_edge else words + 1):
                first = words * (masks[group] == _AT_D if is_by_edge else width)
                for start in range(words + 1 - width):
                    key = _pattern_key(pack(start, 0, 0, start + width), rows, t, values)
                    _add_row(sums, first + start, logs, peek(table, key) + 1)
    for width in range(1, words + 1):
        for start in range(words + 1 - width):
            _add_row(spans, width * words + start, by_edge, start)
            _add_row(spans, width * words + start, by_edge, words + start + width - 1)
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


@kernel
def rescore(
    forest: Forest,
    scores: np.ndarray,
    lookup: Lookup,
    values: np.ndarray,
    table: np.ndarray,
    logs: np.ndarray,
    step_logs: np.ndarray,
    least: float,
) -> tuple[Forest, np.ndarray]:
    """The split forest, and `scores` with the patterns' log-factors added.

    If `least` is above 0, edges with a lower expected use are dropped.
    """
    (forest, _, origin), _, own = score_forest(forest, lookup, values, table, logs)
    for edge in range(len(own)):
        own[edge] += scores[origin[edge]]
    if not least:
        return forest, own
    weights, wanted = np.empty(len(own)), np.empty(len(own), np.bool_)
    for edge in range(len(own)):
        weights[edge] = own[edge] + step_logs[forest.step[edge]]
    for edge, use in enumerate(edge_uses(forest, weights)[1]):
        wanted[edge] = use > least
    narrowed, kept = narrow(forest, wanted)
    for edge in range(len(kept)):
        own[edge] = own[kept[edge]]
    return (narrowed, own[: len(kept)]) if len(kept) else (forest, own)

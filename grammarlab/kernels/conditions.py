"""Look up the conditions that hold at the nodes and edges of a forest.

A template is one or two tests, each a place and an attribute (`rules.PLACES`; place -1 is no
test, `LENGTH` the span's length). `values[attribute, position + MARGIN]` numbers what stands in
the sentence, 0 where no condition asks for it; the last row goes by length. A condition's key packs
its subject (a label or a step), its template and the two values.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import inlined, kernel
from grammarlab.kernels.table import lookup

MARGIN = 2
LENGTH = 8
VALUE_BITS = 18
TEMPLATE_BITS = 9
SUBJECT_BITS = 63 - TEMPLATE_BITS - 2 * VALUE_BITS


class Templates(NamedTuple):
    """Rows of number, place, attribute, place, attribute; and who is subject to them (-1: not)."""

    rows: np.ndarray
    subjects: np.ndarray


@inlined
def _value(values: np.ndarray, place: int, attribute: int, start: int, split: int, end: int) -> int:
    if place < 3:
        position = start + place - 2
    elif place < 5:
        if split == end:  # one child has no split
            return 0
        position = split + place - 4
    elif place < LENGTH:
        position = end + place - 6
    else:
        position = end - start - MARGIN
    return values[np.uint32(attribute), np.uint32(position + MARGIN)]


@inlined
def condition_key(
    subject: int, rows: np.ndarray, t: int, values: np.ndarray, start: int, split: int, end: int
) -> int:
    """The key of template t over a span, or -1 if no condition can have it."""
    one = _value(values, rows[t, 1], rows[t, 2], start, split, end)
    two = 1 if rows[t, 3] < 0 else _value(values, rows[t, 3], rows[t, 4], start, split, end)
    key = (
        (np.int64(subject) << TEMPLATE_BITS | rows[t, 0]) << VALUE_BITS | one
    ) << VALUE_BITS | two
    return key if one and two else -1


@inlined
def span_score(
    subject: int,
    rows: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    logs: np.ndarray,
    start: int,
    split: int,
    end: int,
) -> float:
    """The summed log-factors of the conditions that hold for a subject over a span."""
    score = 0.0
    for t in range(len(rows) if subject >= 0 else 0):
        key = condition_key(subject, rows, t, values, start, split, end)
        found = lookup(table, key) if key >= 0 else -1
        if found >= 0:
            score += logs[found]
    return score


@kernel
def score_edges(
    forest: Forest,
    on_nodes: Templates,
    on_edges: Templates,
    values: np.ndarray,
    table: np.ndarray,
    logs: np.ndarray,
    leaf_scores: np.ndarray,
) -> np.ndarray:
    """Each edge's log-factor, its node's included. A word's edge takes its leaf's score."""
    scores = np.empty(len(forest.step))
    for node in range(len(forest.symbol)):
        start, end = forest.start[node], forest.end[node]
        subject = on_nodes.subjects[forest.symbol[node]]
        own = span_score(subject, on_nodes.rows, values, table, logs, start, end, end)
        for edge in range(forest.first[node], forest.first[node + 1]):
            if forest.left[edge] < 0:
                scores[edge] = leaf_scores[forest.right[edge]]
                continue
            subject, split = on_edges.subjects[forest.step[edge]], forest.end[forest.left[edge]]
            scores[edge] = own + span_score(
                subject, on_edges.rows, values, table, logs, start, split, end
            )
    return scores


@kernel
def score_tags(
    first: np.ndarray,
    subjects: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    table: np.ndarray,
    logs: np.ndarray,
) -> np.ndarray:
    """The log-factor of each candidate tag; word i has those from `first[i]` on."""
    scores = np.empty(len(subjects))
    for i in range(len(first) - 1):
        for tag in range(first[i], first[i + 1]):
            scores[tag] = span_score(subjects[tag], rows, values, table, logs, i, i + 1, i + 1)
    return scores

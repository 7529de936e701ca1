"""Patterns by key, laid out as the arrays by which `kernels.sites` finds them."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.encoding import distinct
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.keys import pack_form, subject_of, unpack_form, unpack_subjects
from grammarlab.engine.subjects import Wanted, kind_of
from grammarlab.kernels.contexts import PART, WHOLE, WRAPPER, Naming
from grammarlab.kernels.sites import (
    ANCHOR_BITS,
    CHILD,
    KINDS,
    NOWHERE,
    PAIR,
    A,
    D,
    Lookup,
    Templates,
)
from grammarlab.kernels.table import enter_all, keys_in

_MOST_ROWS = 63  # in a group, as each has a bit


def templates_for(
    index: FeatureIndex,
    keys: np.ndarray,
    wanted: Wanted | None = None,
    subjects: np.ndarray | None = None,
) -> Templates:
    """For these patterns, and for new ones of the `wanted` kinds on the `subjects`."""
    forms, subject, kind = index.forms(keys), subject_of(keys), index.kinds()
    used = distinct(subject, subject if subjects is None else subjects)
    table = enter_all(np.array(index.subject_keys, np.int64)[used], used)
    groups = _grouped(index, {*distinct(forms).tolist(), *index.forms_of(wanted or {})})
    kinds, masks = (np.array([own[i] for own in groups], np.int64) for i in range(2))
    rows = np.array([row for own in groups for row in own[2]], np.int32).reshape(-1, 13)
    first_group = kinds.searchsorted(np.arange(KINDS + 1))
    first_row = np.cumsum([0, *(len(own[2]) for own in groups)])
    group = np.arange(len(groups)).repeat(np.diff(first_row))
    if wanted or subjects is not None:
        subject, row = np.nonzero(kind[:, None] == kinds[group])
    else:
        order = np.argsort(of_rows := pack_form(kinds[group], rows[:, 0]))
        row = order[of_rows.searchsorted(forms, sorter=order)]
    asked = np.zeros((len(kind), np.diff(first_group).max()), np.int64)
    place = subject, group[row] - first_group[kind[subject]]
    np.bitwise_or.at(asked, place, 1 << row - first_row[group[row]])
    asking = (asked > 0) @ (1 << np.arange(asked.shape[1]))
    return Templates(table, kind, first_group, masks, first_row, rows, asked, asking)


def _grouped(index: FeatureIndex, forms: set[int]) -> list[tuple[int, int, list[tuple[int, ...]]]]:
    """Each group's kind, mask and rows, in order."""
    groups: dict[tuple[int, int], list[tuple[int, ...]]] = defaultdict(list)
    for form in sorted(forms):
        (kind, template), row = unpack_form(form), index.row(form)
        assert row is not None, "encode gives no key to such a pattern"
        shifts = {*row[0::4], *row[1::4]} - {NOWHERE * ANCHOR_BITS, -1}
        mask = sum((1 << ANCHOR_BITS) - 1 << shift for shift in shifts)
        groups[kind, mask].append((template, *row))
    for kind, _ in [group for group in groups if not group[1]]:
        # Templates with no test need no sites of their own.
        if masks := [(m.bit_count(), m) for own, m in groups if own == kind and m]:
            groups[kind, min(masks)[1]] += groups.pop((kind, 0))
    return [
        (kind, mask, rows[at : at + _MOST_ROWS])
        for (kind, mask), rows in sorted(groups.items())
        for at in range(0, len(rows), _MOST_ROWS)
    ]


def lookup_for(index: FeatureIndex, symbols: Symbols, templates: Templates) -> Lookup:
    """Forests are split by no more context than these templates see."""
    label, number = symbols.label, symbols.encoding.number
    term = np.zeros(len(number), np.int32)
    term[[number.get(name, 0) for name in index.terms]] = list(index.terms.values())
    term[0] = 0
    role = np.where(symbols.encoding.is_hidden[label], WRAPPER, WHOLE)
    _, labels, parents = unpack_subjects(keys_in(templates.subjects))
    sees_parent = np.isin(np.arange(len(index.terms) + 1), labels[parents > 0])
    rightward, first = symbols.backbone.direction == "right", templates.first_group
    far = (1 << ANCHOR_BITS) - 1 << (A if rightward else D) * ANCHOR_BITS
    naming = Naming(
        term[label],
        np.where(symbols.is_intermediate, PART, role).astype(np.int8),
        sees_parent,
        bool(first[kind_of(PAIR)] < first[kind_of(PAIR + 1)]),
        bool((templates.masks[first[kind_of(CHILD)] : first[kind_of(PAIR + 1)]] & far).any()),
        rightward,
    )
    return Lookup(naming, templates)

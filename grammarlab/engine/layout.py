"""Patterns by key, laid out as the arrays by which `kernels.sites` finds them."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.keys import subject_of, unpack_form, unpack_subjects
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


def templates_for(
    index: FeatureIndex,
    keys: np.ndarray,
    wanted: Wanted | None = None,
    subjects: np.ndarray | None = None,
) -> Templates:
    """For these patterns, and for new ones of the `wanted` kinds on the `subjects`."""
    known = *np.unique(index.forms(keys)).tolist(), *index.forms_of(wanted or {})
    groups: dict[tuple[int, int], list[tuple[int, ...]]] = defaultdict(list)
    for form in sorted(set(known)):
        (kind, template), row = unpack_form(form), index.row(form)
        assert row is not None, "encode gives no key to such a pattern"
        shifts = {*row[0::4], *row[1::4]} - {NOWHERE * ANCHOR_BITS, -1}
        mask = sum((1 << ANCHOR_BITS) - 1 << shift for shift in shifts)
        groups[kind, mask].append((template, *row))
    for kind, _ in [group for group in groups if not group[1]]:
        # Templates with no test need no sites of their own.
        masks = sorted((m.bit_count(), m) for own, m in groups if own == kind and m)
        if masks:
            groups[kind, masks[0][1]] += groups.pop((kind, 0))
    order = sorted(groups)
    used = np.union1d(subject_of(keys), [] if subjects is None else subjects).astype(int)
    return Templates(
        enter_all(np.array(index.subject_keys, np.int64)[used], used),
        index.kinds(),
        np.searchsorted([kind for kind, _ in order], np.arange(KINDS + 1)),
        np.array([mask for _, mask in order], np.int64),
        np.cumsum([0, *(len(groups[group]) for group in order)]),
        np.array([row for group in order for row in groups[group]], np.int32).reshape(-1, 13),
    )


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

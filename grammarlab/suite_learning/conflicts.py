"""Cases of a suite that no grammar can pass together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from grammarlab.tree.cases import Case
from grammarlab.tree.constraints import Constraints
from grammarlab.tree.morphology import covers


def contradictions(cases: Sequence[Case]) -> Iterator[tuple[Case, Case]]:
    alike = defaultdict(list)
    for case in cases:
        alike[case.words].append(case)
    for group in alike.values():
        for one, other in combinations(group, 2):
            if _rules_out(one, other) or _rules_out(other, one):
                yield one, other


def _rules_out(good: Case, other: Case) -> bool:
    """Whether each full parse that passes the first case fails the other."""
    if good.starred:
        return False
    if not other.marks:
        return other.starred
    if good.tree:
        return other.describes(good.tree) == other.starred
    if other.starred:
        return other.tree is None and _implies(good.marks, other.marks)
    tags = dict(good.marks.tags)
    pairs = ((tags.get(i, tag), tag) for i, tag in other.marks.tags)
    return not all(covers(*pair) or covers(*pair[::-1]) for pair in pairs) or any(
        ours.start < theirs.start < ours.end < theirs.end
        for ours, theirs in product(good.marks.brackets, other.marks.brackets)
    )


def _implies(marks: Constraints, others: Constraints) -> bool:
    chains = marks.chains()
    for extent, wanted in others.chains().items():
        labels = iter(chains.get(extent, ()))  # Each label is used up, so that their order counts.
        if not all(any(others.fits(one, label) for label in labels) for one in wanted):
            return False
    return set(others.tags) <= set(marks.tags)

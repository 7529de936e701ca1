"""Merging plain values. `base` is the version that `ours` and `theirs` were both made from."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from grammarlab.grammar.table import Comment

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)


def collide(base: object, ours: object, theirs: object) -> bool:
    return base != ours != theirs != base


def changed(base: T, ours: T, theirs: T) -> T:
    """The one that has changed, or ours if both have."""
    return theirs if ours == base else ours


def numbered(items: Iterable[H]) -> list[tuple[H, int]]:
    """Each with how often it has come so far, which tells repeats apart."""
    met: Counter[H] = Counter()
    pairs = []
    for item in items:
        met[item] += 1
        pairs.append((item, met[item]))
    return pairs


def interleaved(ours: Sequence[H], theirs: Sequence[H]) -> list[H]:
    """The distinct items of both. One that only they have stands before the next that both have."""
    known = set(ours)
    waiting: list[H] = []
    before: dict[H, list[H]] = defaultdict(list)
    for item in theirs:
        if item in known:
            before[item], waiting = waiting, []
        else:
            waiting.append(item)
    return [*(one for item in ours for one in (*before[item], item)), *waiting]


def merged_items(base: Iterable[H], ours: Iterable[H], theirs: Iterable[H]) -> tuple[H, ...]:
    """With what either side has added, and without what either has removed."""
    old, mine, other = map(numbered, (base, ours, theirs))
    removed = set(old) - (set(mine) & set(other))
    return tuple(pair[0] for pair in interleaved(mine, other) if pair not in removed)


def merged_comment(base: Comment, ours: Comment, theirs: Comment) -> Comment:
    """Comments never clash: where both sides have written one, both stay."""
    if not collide(base, ours, theirs):
        return changed(base, ours, theirs)
    besides = (filter(None, one.beside.split(" # ")) for one in (base, ours, theirs))
    above = merged_items(base.above, ours.above, theirs.above)
    return Comment(" # ".join(merged_items(*besides)), above)

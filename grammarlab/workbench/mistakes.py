"""The separate places at which a tree departs from another over the same words."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans

# tag           a word has another tag
# label         the same words are a phrase in both trees, but under another label
# coordination  the brackets differ around a conjunction
# attachment    a phrase that both trees have hangs elsewhere
# bracketing    any other bracket that one tree lacks, as within a flat phrase or over one child
MistakeKind = Literal["attachment", "coordination", "label", "tag", "bracketing"]
Extent = tuple[int, int]

# How the common tag sets name a conjunction, or the phrase that one opens.
_CONJUNCTION = re.compile(r"(CC|C?CONJP?|COORD|KON|VG)\b", re.IGNORECASE)


class _Layers(NamedTuple):
    """A tree as the labels over each run of words, the top one first. A bare word's tag is ""."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    chains: dict[Extent, tuple[str, ...]]

    @classmethod
    def of(cls, tree: Tree) -> _Layers:
        words = tree.sentence().words
        tags, chains = [""] * len(words), defaultdict[Extent, tuple[str, ...]](tuple)
        for node, (label, start, end) in zip(tree.subtrees(), spans(tree), strict=True):
            if node.is_tag:
                tags[start] = label
            else:
                chains[start, end] += (label,)
        return cls(words, tuple(tags), dict(chains))

    def parts(self, start: int, end: int) -> Iterator[Extent]:
        """The largest phrases, and the loose words, that make up a run of words."""
        at = start
        while at < end:
            ends = range(end - (at == start), at, -1)
            to = next((to for to in ends if (at, to) in self.chains), at + 1)
            yield at, to
            at = to

    def tree(self, start: int, end: int) -> Tree | str:
        children: tuple[Tree | str, ...]
        if end - start > 1:
            children = tuple(self.tree(*part) for part in self.parts(start, end))
        else:
            tag, word = self.tags[start], self.words[start]
            children = (Tree(tag, (word,)) if tag else word,)
        for label in reversed(self.chains.get((start, end), ())):
            children = (Tree(label, children),)
        return children[0]


@dataclass(frozen=True, eq=False, repr=False)
class Mistake:
    """The nodes that the wrong tree has `extra` and those that it is `missing`, in one place.

    `mended` is the wrong tree with only this put right. `within` is the word of a tag, or else the
    smallest run of words around the nodes that is a phrase both before and after.
    """

    kind: MistakeKind
    extra: tuple[Span, ...]
    missing: tuple[Span, ...]
    within: Extent
    wrong: Tree
    mended: Tree

    def __repr__(self) -> str:
        return f"<Mistake of {self.kind} in words {self.within[0]} to {self.within[1]}>"


def mistakes(wrong: Tree, right: Tree) -> list[Mistake]:
    """The tags first, and then the phrases from left to right. None if the trees are alike."""
    ours, theirs = _Layers.of(wrong), _Layers.of(right)
    whole, found = (0, len(ours.words)), []
    shared = {whole} | (ours.chains.keys() & theirs.chains.keys())

    def built(layers: _Layers) -> Tree:
        tree = layers.tree(*whole)
        return tree if isinstance(tree, Tree) else right

    for i, (tag, wanted) in enumerate(zip(ours.tags, theirs.tags, strict=True)):
        if tag != wanted:
            extra, missing = ((Span(t, i, i + 1),) * bool(t) for t in (tag, wanted))
            mended = built(ours._replace(tags=(*ours.tags[:i], wanted, *ours.tags[i + 1 :])))
            found.append(Mistake("tag", extra, missing, (i, i + 1), wrong, mended))

    # Brackets that only one tree has belong together if they overlap within one shared phrase.
    groups: list[list[Extent]] = []
    latest: dict[Extent, list[Extent]] = {}
    for extent in sorted(ours.chains.keys() | theirs.chains.keys()):
        if ours.chains.get(extent) == theirs.chains.get(extent):
            continue
        site = _around(extent, shared, whole)
        if extent in shared:
            groups.append([extent])
        elif any(extent[0] < end for _, end in latest.get(site, ())):
            latest[site].append(extent)
        else:
            latest[site] = [extent]
            groups.append(latest[site])

    for group in groups:
        chains = {e: chain for e, chain in ours.chains.items() if e not in group}
        chains |= {e: theirs.chains[e] for e in group if e in theirs.chains}
        better = ours._replace(chains=chains)
        within = _around(group[0], ours.chains.keys() & chains.keys(), whole)
        extra, missing = _beyond(ours, better, group), _beyond(better, ours, group)
        if group[0] in shared:
            kind: MistakeKind = "label" if extra and missing else "bracketing"
        else:
            kind = _kind(ours, better, group, within, theirs.tags)
        found.append(Mistake(kind, extra, missing, within, wrong, built(better)))
    return found


def _around(extent: Extent, others: Collection[Extent], whole: Extent) -> Extent:
    above = (e for e in others if e != extent and e[0] <= extent[0] and extent[1] <= e[1])
    return min(above, key=lambda e: e[1] - e[0], default=whole)


def _beyond(one: _Layers, other: _Layers, group: Collection[Extent]) -> tuple[Span, ...]:
    """Where two chains have the same labels in another order, all of them count."""
    found = []
    for extent in group:
        own, others = list(one.chains.get(extent, ())), other.chains.get(extent, ())
        for label in others if sorted(own) != sorted(others) else ():
            if label in own:
                own.remove(label)
        found += [Span(label, *extent) for label in own]
    return tuple(found)


def _kind(
    one: _Layers, other: _Layers, group: list[Extent], within: Extent, tags: tuple[str, ...]
) -> MistakeKind:
    """By the children of the brackets in dispute. A conjunction may also stand between two."""

    def is_conjunction(layers: _Layers, part: Extent) -> bool:
        names = [*layers.chains.get(part, ()), *[tags[part[0]]] * (part[1] - part[0] == 1)]
        return any(map(_CONJUNCTION.match, names))

    moves_phrase, edges = False, {edge for extent in group for edge in extent}
    for layers in one, other:
        disputed = [e for e in group if e in layers.chains and e[1] - e[0] > 1]
        parts = [part for extent in disputed for part in layers.parts(*extent)]
        beside = [part for part in layers.parts(*within) if edges & {*part}]
        if any(is_conjunction(layers, part) for part in parts + beside):
            return "coordination"
        moves_phrase |= any(part in layers.chains and part not in group for part in parts)
    return "attachment" if moves_phrase else "bracketing"

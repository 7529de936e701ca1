"""The patterns that lessons may bring in: which subjects, and which tests on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise

from grammarlab.engine.subjects import Wanted, kind_of
from grammarlab.grammar import Direction
from grammarlab.grammar.attributes import PARENT, PLACE_AT, Anchor
from grammarlab.grammar.rules import Gap, Rule, Test
from grammarlab.kernels.sites import CHILD, NODE, ONE, PAIR, TWO
from grammarlab.tree import Tree

# A whole rule needs a test, or its line would be the rule itself.
_TEMPLATES = {
    kind_of(NODE): """, length, first.tag, last.tag, before.tag, after.tag, first, last, before,
        after, first.shape, last.shape, last.suffix2, before.tag first.tag, last.tag after.tag,
        before.tag after.tag, first.tag last.tag, before2.tag before.tag, after.tag after2.tag,
        before.tag first, last after.tag, first last.tag, length after.tag""",
    kind_of(ONE): "length, first.tag, before.tag, after.tag, first, before",
    kind_of(TWO): """length, C.length, D.length, before.tag, after.tag, first, last, C.last,
        D.first, C.last.tag D.first.tag, first.tag D.first.tag, C.last.tag D.first,
        C.first D.first, C.length D.length, C.last.shape D.last.shape""",
    kind_of(CHILD): """, C.length, C.first.tag, C.last.tag, C.before.tag, C.after.tag, first.tag,
        C.first, C.last, C.before, C.after, first, first.tag C.first.tag, first.tag C.first,
        first C.first, C.before.tag C.first.tag, C.before.tag C.first, C.before C.first,
        C.first C.last.tag, C.last.tag C.after.tag, C.length C.first, C.before.tag C.last.tag,
        before.tag C.first.tag, first.suffix2, C.before.shape C.first.shape""",
    kind_of(PAIR): """, C.last.tag, D.first.tag, first.tag, before.tag, C.last, D.first, first,
        C.last.tag D.first.tag, C.last.tag D.first, first D.first.tag""",
    kind_of(ONE, with_parent=True): ", first.tag, before.tag",
    kind_of(TWO, with_parent=True): ", first, D.first.tag",
    kind_of(CHILD, with_parent=True): ", C.first.tag, C.first",
    kind_of(PAIR, with_parent=True): "",
}
# The kinds of pattern that games over tags may bring in.
_ON_TAGS = (
    *("first", "first.shape", "first.prefix", "first.suffix1", "first.suffix2", "first.suffix3"),
    *("before", "after", "before2", "after2", "before first", "first after"),
    *("before.usual_tag", "after.usual_tag"),
    *("before2.usual_tag before.usual_tag", "after.usual_tag after2.usual_tag"),
    *("before.usual_tag after.usual_tag", "before.shape first.shape", "first.shape after.shape"),
    *("before.usual_tag first.usual_tag", "first.usual_tag after.usual_tag"),
    *("before.usual_class", "after.usual_class", "before.suffix2", "after.suffix2"),
    *("before.usual_tag first.suffix2", "before.usual_tag first", "first after.usual_tag"),
)
ON_TAGS = {kind_of(NODE): _ON_TAGS}
# Where tags have features: those in which words may agree, and others that tell what a word does.
_AGREEING, _TELLING = ("Case", "Gender", "NounClass", "Number", "Person"), ("Definite", "PronType")
_ON_FEATURE = {kind_of(NODE): ("first.F", "last.F")}
_ON_AGREEMENT = {
    kind_of(NODE): ("before.F=first.F", "last.F=after.F"),
    kind_of(CHILD): ("first.F=C.first.F",),
}
# For a place at the start of a phrase, the one that lies alike at its end.
_MIRRORED = {
    name: PLACE_AT[Anchor.END].get(-1 - offset, name)
    for offset, name in PLACE_AT[Anchor.START].items()
}


def templates(direction: Direction, by_class: bool, features: Collection[str] = ()) -> Wanted:
    """Part of a phrase knows only the edge that it grows from, so children are tested with that.

    Where tags carry morphology each is rare, and tests `by_class` say what the tags cannot.
    Tags with `features` are too rare to be tested in pairs.
    """
    wanted = {}
    for kind, listed in _TEMPLATES.items():
        names = listed.split(",")
        for tests, tested in (_ON_FEATURE, _AGREEING + _TELLING), (_ON_AGREEMENT, _AGREEING):
            own = (feature for feature in tested if feature in features)
            names += [test.replace("F", one) for one in own for test in tests.get(kind, ())]
        if direction == "right" and kind // 2 in (CHILD, PAIR):
            names = [" ".join(map(_mirrored, name.split())) for name in names]
        of_classes = [n.replace(".tag", ".class") for n in names if by_class and "tag" in n]
        if features:
            names = [name for name in names if "tag" not in name or len(name.split()) < 2]
        wanted[kind] = names + of_classes
    return wanted


def _mirrored(test: str) -> str:
    """A child's test stays as it is."""
    place, dot, rest = test.partition(".")
    return _MIRRORED.get(place, place) + dot + rest


def recurring_subjects(trees: Iterable[Tree]) -> list[Rule]:
    """Those that the trees show at least twice. A tag's label alone is left to the tagger."""
    tags: set[str] = set()
    phrases: Counter[tuple[Rule, str]] = Counter()
    stack = [(tree, "") for tree in trees]
    while stack:
        node, parent = stack.pop()
        if node.is_tag:
            tags.add(node.label)
        else:
            phrases[Rule.at(node), parent] += 1
            stack += [(child, node.label) for child in node.children if isinstance(child, Tree)]
    seen: Counter[Rule] = Counter()
    for ((label, children, *_), parent), count in phrases.items():
        seen[Rule(label)] += count * (label not in tags)
        runs = (*zip(children), *pairwise(children))
        for own in [children] * (len(children) < 3) + [(Gap.ANY, *run, Gap.ANY) for run in runs]:
            seen[Rule(label, own)] += count
            seen[Rule(label, own, tests=(Test(PARENT, "", parent),))] += count * bool(parent)
    return [subject for subject, count in seen.items() if count > 1]

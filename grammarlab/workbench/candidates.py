"""The patterns that tell a wrong tree from the same tree with one mistake mended."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from grammarlab.grammar.attributes import LENGTH, PARENT, PLACES, Anchor, length_name
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import PHRASE, Child, Gap, Node, Rule, Test, in_order
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans
from grammarlab.workbench.mistakes import Mistake


class Candidate(NamedTuple):
    """A pattern, and how many more times the mended tree matches it than the wrong one."""

    pattern: Rule
    lead: int


class _Place(NamedTuple):
    """A node, with the label above it and its children. A bare word's label is ""."""

    span: Span
    parent: str
    children: tuple[Span, ...]


def candidates(mistake: Mistake, words: Sequence[str], finer: bool = False) -> list[Candidate]:
    """The most natural first. `words` are the sentence's, as the grammar spells them.

    The `finer` ones look at more words, to tell this sentence from others that are much like it.
    """
    ranks: dict[Rule, int] = {}
    if mistake.kind == "tag":
        tags = (*mistake.missing, *mistake.extra)
        offers = [offer for span in tags for offer in enumerate(on_tag(span, words))]
    else:
        right, wrong = _places(mistake.mended), _places(mistake.wrong)
        offers = [
            offer
            for own, others in ((right, wrong), (wrong, right))
            for place in own
            if place not in others
            for offer in _on_phrase(place, others, mistake, words, finer)
        ]
    for rank, pattern in offers:
        ranks[pattern] = min(rank, ranks.get(pattern, rank))
    matcher, leads = Matcher(sorted(ranks, key=ranks.__getitem__)), Counter[int]()
    for sign, tree in (1, mistake.mended), (-1, mistake.wrong):
        for match in matcher.matches(_respelled(tree, iter(words))):
            leads[match.pattern] += sign * match.ways
    return [Candidate(p, leads[i]) for i, p in enumerate(matcher.patterns) if leads[i]]


def words_tested(pattern: Rule) -> list[str]:
    """Those that a sentence must have for the pattern to match. The more, the narrower it is."""
    tests = (test for test in pattern.tests if test.place not in (LENGTH, PARENT))
    return [t.value for t in tests if isinstance(t.value, str) and t.value and not t.attribute]


def _respelled(tree: Tree, words: Iterator[str]) -> Tree:
    children = (next(words) if isinstance(c, str) else _respelled(c, words) for c in tree.children)
    return Tree(tree.label, tuple(children))


def _places(tree: Tree) -> list[_Place]:
    found, stack = [], [(tree, 0, "")]
    while stack:
        node, start, parent = stack.pop()
        children, end = [], start
        for child in node.children:
            label, _, width = spans(child)[0] if isinstance(child, Tree) else ("", 0, 1)
            children.append(Span(label, end, end + width))
            if isinstance(child, Tree) and not child.is_tag:
                stack.append((child, end, node.label))
            end += width
        found.append(_Place(Span(node.label, start, end), parent, tuple(children)))
    return found


def _test(place: str, span: Span, words: Sequence[str], child: int = PHRASE) -> Test:
    _, start, end = span
    if place == LENGTH:
        return Test(LENGTH, "", length_name(end - start), child)
    at = (start if PLACES[place].anchor is Anchor.START else end) + PLACES[place].offset
    return Test(place, "", words[at].lower() if 0 <= at < len(words) else "", child)


def on_tag(span: Span, words: Sequence[str]) -> Iterator[Rule]:
    """None has more than two tests, which is the most that the tagger applies before its beam."""
    for places in "first", "before first", "first after":
        yield Rule(span.label, tests=tuple(_test(p, span, words) for p in places.split()))


def _on_phrase(
    place: _Place, others: list[_Place], mistake: Mistake, words: Sequence[str], finer: bool
) -> Iterator[tuple[int, Rule]]:
    """With a rank each. `others` are the nodes of the other tree."""
    span, parent, children = place
    disputed = (*mistake.extra, *mistake.missing)

    def line(run: Sequence[Span], *tests: Test) -> Rule:
        named: tuple[Child, ...] = (Gap.ANY, *(Node(child.label) for child in run), Gap.ANY)
        return Rule(span.label, named if run else (), tests=in_order(tests))

    def own(name: str) -> Test:
        return _test(name, span, words)

    kept = {child for other in others if other.span == span for child in other.children}
    # What hangs elsewhere in the other tree says most, and a later child more than the first.
    for child in reversed(children) if mistake.kind != "label" or span not in disputed else ():
        if child.label and child not in kept:
            first, last, before = (_test(p, child, words, 1) for p in ("first", "last", "before"))
            rank = 2 * (child.start == span.start) + (child in disputed)
            rank += 2 * (child.end - child.start == 1 and mistake.kind == "attachment")
            yield rank, line([child], first)
            yield rank + 4, line([child], last)
            yield rank, line([child], before, first)
            if child.start > span.start:
                yield rank, line([child], own("first"), first)
            yield rank + 1, line([child])
            for further in (last, own("before"), own("before2"), own("after")) * finer:
                yield rank + 9, line([child], further, first)
            if parent:
                yield rank + 4, line([child], Test(PARENT, "", parent))
    for pair in pairwise(children):
        if all(child.label for child in pair) and not kept.issuperset(pair):
            yield 2, line(pair)
            yield 3, line(pair, _test("first", pair[1], words, 2))
    if span in disputed:
        rank = 0 if mistake.kind in ("label", "bracketing") else 3
        for names in ("first", "last", "before first", "last after", "first last"):
            if span.end - span.start > 1 or names not in ("last", "first last"):
                yield rank, line([], *map(own, names.split()))
        yield rank + 5, line([], own("before"), own(LENGTH))
        yield rank + 5, line([], own("after"), own(LENGTH))
        if parent:
            yield rank + 3, line([], Test(PARENT, "", parent))
    # Two trees may differ only in the order of a chain of single children.
    if parent and len(children) == 1 and children[0].label:
        yield 9, line(children, Test(PARENT, "", parent), own("first"))

"""The shapes of subject that `kernels.sites` finds in a forest, and what each one's tests can see.

A subject is a pattern with no test but that of its parent. A template is the other tests without
their values.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from grammarlab.engine.describing import ALWAYS_ROW, LENGTH_ROW
from grammarlab.grammar.attributes import LENGTH, PARENT, PLACES, REACH, ROWS, Anchor
from grammarlab.grammar.rules import (
    PHRASE,
    Child,
    Gap,
    Node,
    Rule,
    SameAs,
    Test,
    comparison,
    in_order,
)
from grammarlab.kernels.sites import (
    ANCHOR_BITS,
    CHILD,
    NODE,
    NODE_PART,
    NOWHERE,
    ONE,
    PAIR,
    TWO,
    TWO_PART,
    A,
    B,
    C,
    D,
)

# Tests with the value "", or a `SameAs` that is not negated. A comparison comes first.
Template = tuple[Test, ...]
# By kind of subject, the templates that a lesson may bring in, as `templates_named` reads them.
Wanted = Mapping[int, Sequence[str]]

# By shape, the anchors at which each named child starts and ends. A pair's far ends are unseen.
_CHILDREN: dict[int, dict[int, tuple[int | None, int | None]]] = {
    ONE: {0: (A, D)},
    TWO: {0: (A, B), 1: (B, D)},
    TWO_PART: {0: (A, B), 1: (B, D)},
    CHILD: {1: (B, C)},
    PAIR: {1: (None, B), 2: (B, None)},
}


def kind_of(shape: int, with_parent: bool = False) -> int:
    return 2 * shape + with_parent


def shape_of(subject: Rule) -> tuple[int, tuple[Child, ...]] | None:
    """Its shape and the children that it names; None if no shape fits."""
    _, children, ancestors, siblings, tests = subject
    if subject.has_label_sets:
        return None
    is_open = len(children) > 2 and children[0] is children[-1] is Gap.ANY
    named = children[1:-1] if is_open else children
    shapes = (NODE, ONE, TWO) if not siblings else (NODE_PART, None, TWO_PART)
    shape = (None, CHILD, PAIR)[len(named) % 3] if is_open else shapes[len(named) % 3]
    is_deep = any(c is Gap.ANY or (isinstance(c, Node) and c.children) for c in named)
    is_lexical = len(named) == 1 and isinstance(named[0], str)
    if shape is None or len(named) > 2 or is_deep or is_lexical or (tests and not children):
        return None
    if ancestors or len(siblings) > 1 or (is_open and (siblings or Gap.REST in named)):
        return None
    return shape, named


def without_values(tests: Iterable[Test]) -> Template:
    """Of tests that are in a template's order."""
    return tuple(
        [
            Test(place, what, "" if isinstance(value, str) else SameAs(*value[:2]), child)
            for place, what, value, child in tests
        ]
    )


def comparison_first(tests: tuple[Test, ...]) -> tuple[Test, ...]:
    return tests[::-1] if tests and isinstance(tests[-1].value, SameAs) else tests


def templates_named(kind: int, names: Iterable[str]) -> list[Template]:
    """A name lists tests, as in "first.tag C.last". C and D are the subject's named children.

    "C.first.tag=D.first.tag" is a comparison, whose patterns have either = or !=.
    """
    children = dict(zip("CD", _CHILDREN.get(kind // 2, ()), strict=False))

    def test(name: str) -> Test:
        if "=" in name:
            one, other = map(test, name.split("="))
            return comparison(one, other)
        parts = name.split(".")
        child = children[parts.pop(0)] if parts[0] in children else PHRASE
        return Test(parts[0], "".join(parts[1:]), "", child)

    return [comparison_first(in_order(tuple(map(test, name.split())))) for name in names]


@cache
def row_of(kind: int, template: Template) -> tuple[int, ...] | None:
    """The three looks of a row of `Templates`; None if such a site cannot see their places."""
    shape, looks = kind // 2, []
    edges = {PHRASE: (A, D), **_CHILDREN.get(shape, {})}
    for place, attribute, _, child in (side for own in template for side in own.sides):
        start, end = edges.get(child, (None, None))
        join = B if child == PHRASE and shape in (TWO, TWO_PART) else None
        if place == PARENT:
            return None
        if place == LENGTH:
            test = end, start, 0, LENGTH_ROW
        else:
            anchors = {Anchor.START: start, Anchor.JOIN: join, Anchor.END: end}
            anchor, offset = PLACES[place].anchor, PLACES[place].offset
            test = anchors[anchor], NOWHERE, offset + REACH, ROWS.index(attribute)
        if test[0] is None or test[1] is None:
            return None
        looks.append((test[0] * ANCHOR_BITS, test[1] * ANCHOR_BITS, *test[2:]))
    nothing = NOWHERE * ANCHOR_BITS, NOWHERE * ANCHOR_BITS, 0, ALWAYS_ROW
    compared = looks.pop(1) if len(looks) > len(template) else (-1,) * 4
    one, two, *_ = *looks, nothing, nothing
    return *one, *two, *compared

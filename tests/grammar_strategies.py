"""Hypothesis strategies for rules, grammars and societies, with any labels and words."""

from dataclasses import fields, is_dataclass

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import TESTS, Node, Rule
from grammarlab.society import Agent, Genes, Knowledge, Record, Society
from grammarlab.tree import Tree


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


AWKWARD = [
    *("NP", "PRP$", "-LRB-", "''", "``", "#", "ADVP|PRT", "$", ",", ".", "...", "…", "->", "→"),
    *("\\", "\\u0041", "%start", "if", "and", "pinned", "A^B", "6'2\"", '"', "“", "‘a’", "[1]"),
    *("a b", "\xa0", "\n", "{", ")", "x=", "_x24_", "-", ">", "亀", "split="),
]
names = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=3)
labels = st.sampled_from(["S", "NP", "VP"]) | names
numbers = (
    st.sampled_from([1.0, 2.0, 0.71, 0.0, 1e-12, 1e22, 5e-324])
    | st.floats(0, 1e300)
    | st.integers(0, 9999).map(float)
)
remarks = st.sampled_from(["keep", "a # b", "ends in \\", "###", "%end rules", "é"])

backbones = st.builds(
    Backbone, st.sampled_from(["left", "right"]), st.none() | st.integers(0, 2), st.integers(1, 3)
)
voice_lists = st.lists(backbones, min_size=1, max_size=3).map(
    lambda drawn: tuple(map(Voice, ("a", "pinned", "c2"), drawn))
)

_plain = st.sampled_from(["NP", "PRP$", "''", "#", "%end", "é", "5\\/8", "2\xa01/2"])
trees = st.recursive(
    st.builds(Tree, _plain, st.tuples(_plain)),
    lambda below: st.builds(Tree, _plain, st.lists(below, min_size=1, max_size=2).map(tuple)),
    max_leaves=3,
)


@st.composite
def rules(draw, voices):
    """A rule or condition that a file with these voices may hold."""
    ends = sorted({v.backbone.direction for v in voices if v.backbone.horizontal is not None})

    def row(least, most, depth, more=(None, None, *ends)):
        items = tuple(item(depth) for _ in range(draw(st.integers(least, most))))
        return {None: items, "left": (..., *items), "right": (*items, ...)}[
            draw(st.sampled_from(more))
        ]

    def item(depth):
        kind = draw(st.integers(0, 2 if depth else 1))
        if kind == 0:
            return draw(names)
        return Node(draw(labels), row(1, 2, depth - 1) if kind == 2 else ())

    remembers = any(voice.backbone.vertical > 1 for voice in voices)
    ancestors = tuple(draw(st.lists(labels, max_size=2 * remembers)))
    siblings = row(0, 2, 0, ends) if ends and draw(st.booleans()) else ()
    if draw(st.integers(0, 3)):
        return Rule(draw(labels), row(1, 3, 2), ancestors, siblings)
    step = draw(st.sampled_from([(), row(1, 1, 0), row(2, 2, 0, [None])]))
    allowed = [t for t in TESTS if len(step) == 2 or not t.startswith(("split", "second"))]
    tests = draw(
        st.dictionaries(st.sampled_from(allowed), names | st.just(""), min_size=1, max_size=2)
    )
    return Rule(draw(labels), step, ancestors, siblings, tuple(tests.items()))


@st.composite
def grammars(draw):
    voices = draw(voice_lists)
    texts = draw(st.lists(rules(voices).map(str), min_size=1, max_size=5, unique=True))
    weights = draw(st.sampled_from(["counts", "probabilities", "none"]))
    counts, factors = np.ones((2, len(voices), len(texts)))
    for i, text in enumerate(texts):
        holders = draw(st.sets(st.integers(0, len(voices) - 1), min_size=1))
        for voice in range(len(voices)):
            if voice not in holders:
                counts[voice, i] = np.nan
                continue
            factors[voice, i] = draw(st.just(1.0) | numbers)
            if weights != "none" and " {if " not in text:
                counts[voice, i] = draw(numbers)
    some = st.sampled_from(texts)
    pattern = st.lists(st.just(...) | names | labels.map(Node), min_size=1, max_size=3).map(tuple)
    forbidden = draw(st.lists(st.builds(Rule, labels, pattern).map(str), max_size=2, unique=True))
    keys = st.sampled_from([*texts, "%start", "%end", *(f"%forbid {p}" for p in forbidden)])
    blocks = st.lists(remarks | st.sampled_from(["", "  indented"]), min_size=1, max_size=2).map(
        tuple
    )
    return Grammar(
        tuple(texts),
        counts,
        factors,
        start=draw(labels),
        voices=voices,
        weights=weights,
        model=draw(st.sampled_from([None, "fragments", "pcfg", "pmpg"])),
        fragment_size=draw(st.none() | st.integers(1, 5)),
        memory=draw(st.none() | st.floats(0, 1)),
        unknown=draw(st.none() | st.integers(0, 10)),
        backoff=draw(st.booleans()),
        forbidden=tuple(forbidden),
        pinned=draw(st.frozensets(some, max_size=2)),
        comments=draw(st.dictionaries(keys, remarks, max_size=2)),
        preambles=draw(st.dictionaries(keys | st.just(""), blocks, max_size=2)),
        origins=draw(st.dictionaries(some, some.map("{} (insert #)".format), max_size=1)),
        steps=tuple(draw(st.lists(st.sampled_from(["induce a#1.mrg", "evolve \\"]), max_size=2))),
        trees=tuple(draw(st.lists(trees, max_size=2))),
    )


@st.composite
def societies(draw):
    grammar = draw(grammars())
    small = st.integers(0, 99)

    def column(values, size, kind=float):
        return np.array(draw(st.lists(values, min_size=size, max_size=size)), kind)

    def knowledge():
        pool = st.sampled_from([*grammar.rules, "X -> Y", "X -> 'é'"])
        texts = tuple(draw(st.lists(pool, max_size=3, unique=True)))
        usage = column(numbers, len(texts) * draw(st.booleans()))
        return Knowledge(texts, column(numbers, len(texts)), column(numbers, len(texts)), usage)

    def agent(number):
        genes = draw(st.builds(Genes, backbone=backbones, step=numbers, fragment_size=small))
        parents = tuple(draw(st.lists(small, max_size=2)))
        died = draw(st.none() | small)
        return Agent(number, draw(small), genes, knowledge(), parents, draw(small), died)

    agents = [agent(n) for n in draw(st.lists(small, min_size=1, max_size=3, unique=True))]
    living = draw(st.integers(1, len(agents)))
    record = st.builds(Record, small, st.just("evolve"), small, small, numbers, numbers, numbers)
    return Society(
        grammar,
        column(small, len(grammar.trees), int),
        column(st.booleans(), len(grammar.trees), bool),
        tuple(agents[:living]),
        departed=tuple(agents[living:]),
        validation=tuple(draw(st.lists(trees, max_size=1))),
        mutants=knowledge(),
        origins=draw(st.dictionaries(st.just("X -> Y"), st.just("X -> Y Y (delete Y)"))),
        method=draw(st.sampled_from([None, "paper"])),
        history=tuple(draw(st.lists(record, max_size=2))),
        steps=tuple(draw(st.lists(remarks, max_size=2))),
    )


def contents(value):
    """Every field of a value, in a form that == compares exactly."""
    if is_dataclass(value):
        return {field.name: contents(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return value.dtype.kind, value.shape, repr(value.tolist())
    if isinstance(value, tuple):
        return [contents(item) for item in value]
    return value


def in_text_order(grammar):
    return grammar.subset(sorted(range(len(grammar.rules)), key=grammar.rules.__getitem__))

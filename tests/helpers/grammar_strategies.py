"""Hypothesis strategies for rules, grammars and societies, with any labels and words."""

from dataclasses import fields, is_dataclass

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from grammarlab.base.spool import Spool
from grammarlab.grammar import Backbone, Directives, Grammar, Provenance, Voice
from grammarlab.grammar.attributes import ATTRIBUTES, PLACES, READ_FROM, Source
from grammarlab.grammar.ledger import Ledger
from grammarlab.grammar.rules import PHRASE, Gap, Kind, Node, Rule, comparison, in_order, one_of
from grammarlab.grammar.rules import Test as Check
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.society import METHODS, Agent, GameRecord, Genes, Record, Society
from grammarlab.tree import Tree


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],  # Shrinking a grammar takes minutes.
        suppress_health_check=list(HealthCheck),
    )


AWKWARD = [
    *("NP", "PRP$", "-LRB-", "''", "``", "#", "ADVP|PRT", "$", ",", ".", "...", "…", "->", "→"),
    *("\\", "\\u0041", "%start", "if", "and", "pinned", "A^B", "6'2\"", '"', "“", "‘a’", "[1]"),
    *(
        "a b",
        "\xa0",
        "\n",
        "{",
        ")",
        "x=",
        "_x24_",
        "-",
        ">",
        "亀",
        "split=",
        "first",
        "A.last",
        "uses",
    ),
]
names = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=3)
labels = st.sampled_from(["S", "NP", "VP"]) | names
numbers = (
    st.sampled_from([1.0, 2.0, 0.71, 0.0, 1e-12, 1e22, 5e-324])
    | st.floats(0, 1e300)
    | st.integers(0, 9999).map(float)
)
remarks = st.sampled_from(["keep", "a # b", "ends in \\", "###", "%end rules", "é", "3 uses here"])
blocks = st.lists(remarks | st.sampled_from(["", "  indented"]), min_size=1, max_size=2).map(tuple)
comments = remarks.map(Comment) | st.builds(Comment, remarks | st.just(""), blocks)

backbones = st.builds(
    Backbone,
    st.sampled_from(["left", "right"]),
    st.none() | st.integers(0, 2),
    st.sampled_from([1, 1, 2, 3]),
    st.booleans(),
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


def rows(item, least=1, most=3):
    return st.lists(item, min_size=least, max_size=most).map(tuple)


leaves = names | labels.map(Node)


# The attributes that any pattern can test.
ANYWHERE = [*READ_FROM[Source.WORD], *READ_FROM[Source.TAG]]


@st.composite
def tested(draw, rule, least, most, is_step=False):
    """The rule with some tests that it can have."""
    children, found = rule.children, {}
    nodes = [i for i, child in enumerate(children) if isinstance(child, Node) and not is_step]
    for _ in range(draw(st.integers(least, most))):
        child = draw(st.sampled_from([PHRASE, *nodes]))
        places = {*PLACES, "length", "parent"}
        if child != PHRASE or is_step:
            places -= {"parent"}
        if child != PHRASE or len(children) != 2 or Gap.ANY in children:
            places -= {"split", "second"}
        place, value = draw(st.sampled_from(sorted(places))), draw(names | st.just(""))
        attribute = draw(st.sampled_from(ANYWHERE)) if place in PLACES else ""
        value = value.lower() if place in PLACES and ATTRIBUTES[attribute].caseless else value
        test, kind = Check(place, attribute, value, child), draw(st.integers(0, 5))
        if kind == 4:
            test = test._replace(
                value=one_of([value, *draw(rows(st.just("a"), 0, 1))], draw(st.booleans()))
            )
        other = Check("after2", attribute, "", draw(st.sampled_from([PHRASE, *nodes])))
        if kind == 5 and not is_step and place in PLACES and other.rank > test.rank:
            test = comparison(test, other, draw(st.booleans()))
        found[place, attribute, child] = test
    return rule._replace(tests=in_order(tuple(found.values())))


@st.composite
def patterns(draw):
    item = leaves | st.just(Gap.ANY)
    children = draw(rows(item | st.builds(Node, labels, rows(item)), 0))
    return draw(tested(Rule(draw(labels), children), 0, 3))


@st.composite
def rules(draw, voices):
    """A rule, or a pattern on one step, that a file with these voices may hold."""
    ends = sorted({v.backbone.direction for v in voices if v.backbone.horizontal is not None})

    def row(least, most, depth, rest=(None, None, *ends)):
        items = tuple(item(depth) for _ in range(draw(st.integers(least, most))))
        spelled = {None: items, "left": (Gap.REST, *items), "right": (*items, Gap.REST)}
        return spelled[draw(st.sampled_from(rest))]

    def item(depth):
        is_deep = depth and draw(st.integers(0, 2)) == 2
        return Node(draw(labels), row(1, 2, depth - 1)) if is_deep else draw(leaves)

    ancestors = draw(rows(labels, 0, 2 * any(voice.backbone.vertical > 1 for voice in voices)))
    siblings = row(0, 2, 0, ends) if ends and draw(st.booleans()) else ()
    if draw(st.integers(0, 3)):
        return Rule(draw(labels), row(1, 3, 2), ancestors, siblings)
    step = draw(st.sampled_from([(), row(1, 1, 0), row(2, 2, 0, [None])]))
    return draw(tested(Rule(draw(labels), step, ancestors, siblings), 1, 2, is_step=True))


provenances = st.builds(
    Provenance,
    rows(st.sampled_from(["induce a#1.mrg", "evolve \\"]), 0, 2),
    st.sampled_from([(), ("keep-functions", "lemmas")]),
    rows(st.integers(0, 3000), 0, 2),
)


@st.composite
def grammars(draw):
    voices = draw(voice_lists)
    lines = draw(st.lists(rules(voices) | patterns(), min_size=1, max_size=5, unique=True))
    weights = draw(st.sampled_from(["counts", "probabilities", "none"]))
    counts, factors = np.ones((2, len(voices), len(lines)))
    for i, rule in enumerate(lines):
        holders = draw(st.sets(st.integers(0, len(voices) - 1), min_size=1))
        for voice in range(len(voices)):
            if voice not in holders:
                counts[voice, i] = np.nan
                continue
            factors[voice, i] = draw(st.just(1.0) | numbers)
            if weights != "none" and rule.kind is not Kind.PATTERN:
                counts[voice, i] = draw(numbers)

    def column(blank, values):
        return draw(rows(st.just(blank) | values, len(lines), len(lines)))

    table = RuleTable.of(
        lines,
        counts,
        factors=factors,
        pinned=column(False, st.just(True)),
        uses=column(-1, st.sampled_from([0, 1, 12, 1662, 10**7])),
        comments=column(Comment(), comments),
        origins=column("", st.sampled_from(lines).map("{} (insert #)".format)),
    )
    is_detail = np.array(column(False, st.just(True))) & table.is_learned & table.is_pattern
    table = table.with_columns(is_detail=is_detail)
    settings = Directives(
        weights=weights,
        model=draw(st.sampled_from([None, "patterns", "fragments", "pcfg", "pmpg"])),
        recombine=draw(st.booleans()) and all(v.backbone.vertical == 1 for v in voices),
        fragment_size=draw(st.none() | st.integers(1, 5)),
        memory=draw(st.none() | st.floats(0, 1)),
        frequency=draw(st.none() | st.floats(0, 1)),
        unknown=draw(st.sampled_from([None, "any"]) | st.integers(0, 10)),
        backoff=draw(st.booleans()),
        beam=draw(st.none() | st.floats(0.1, 1000)),
    )
    forbidden = tuple(draw(st.lists(patterns(), max_size=2, unique=True)))
    keys = ["%format", "%start", "%end", *(f"%forbid {pattern}" for pattern in forbidden)]
    keys += ["%recombine"] * settings.recombine
    remarked = draw(st.dictionaries(st.sampled_from(keys), comments, max_size=2))
    if "%format" in remarked:  # Nothing stands above the first line.
        remarked |= {"%format": Comment(draw(remarks)), "": Comment(above=draw(blocks))}
    return Grammar(
        table,
        draw(labels),
        voices,
        settings,
        forbidden,
        tuple(sorted(remarked.items())),
        draw(provenances),
        draw(rows(trees, 0, 2)),
        Ledger.of(draw(rows(trees, 1, 2)), table) if draw(st.booleans()) else Ledger(),
    )


@st.composite
def societies(draw):
    grammar = draw(grammars())
    small = st.integers(0, 99)
    pool = st.sampled_from([*grammar.rules, Rule("X", (Node("Y"),)), Rule("X", ("é",))])

    def column(values, size, kind=float):
        return np.array(draw(rows(values, size, size)), kind)

    def table(origins=("",)):
        known = draw(st.lists(pool, max_size=3, unique=True))
        columns = {name: column(numbers, len(known)) for name in ("counts", "factors", "usage")}
        origins = [draw(st.sampled_from(origins)) for _ in known]
        return RuleTable.of(known, **columns, uses=column(small, len(known), int), origins=origins)

    def agent(number):
        genes = draw(st.builds(Genes, backbones, numbers, small, numbers, small))
        parents, died = draw(rows(small, 0, 2)), draw(st.none() | small)
        return Agent(number, draw(small), genes, table(), parents, draw(small), died)

    agents = [agent(n) for n in draw(st.lists(small, min_size=1, max_size=3, unique=True))]
    living = draw(st.integers(1, len(agents)))
    scores = numbers, numbers, numbers, st.none() | numbers
    record = st.builds(Record, small, st.just("evolve"), small, small, *scores)
    game = st.builds(GameRecord, small, st.none() | small, small, st.text(), numbers, st.text())
    return Society(
        grammar,
        column(small, len(grammar.trees), int),
        column(st.booleans(), len(grammar.trees), bool),
        tuple(agents[:living]),
        departed=tuple(agents[living:]),
        validation=draw(rows(trees, 0, 1)),
        mutants=table(origins=("", "X -> Y Y (delete Y)")),
        recounted=draw(small),
        method=draw(st.sampled_from(list(METHODS))),
        history=draw(rows(record, 0, 2)),
        earlier_generations=draw(small),
        kept_games=draw(rows(game, 0, 2)),
        provenance=draw(provenances),
        lessons=Spool(draw(rows(trees, 0, 2))),
    )


def contents(value):
    """Every field of a value, in a form that == compares exactly. Line numbers are left out."""
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.name != "lines")
        return {name: contents(getattr(value, name)) for name in names}
    if isinstance(value, np.ndarray):
        return value.dtype.kind, value.shape, repr(value.tolist())
    if isinstance(value, tuple | Spool):
        return [contents(item) for item in value]
    return value


def in_text_order(grammar):
    return grammar.subset(sorted(range(len(grammar.rules)), key=texts(grammar).__getitem__))


def texts(grammar):
    return [str(rule) for rule in grammar.rules]

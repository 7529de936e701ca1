"""Patterns as the keys that `kernels.sites` looks up in a forest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from operator import itemgetter

import numpy as np

from grammarlab.engine.binarization import Symbols
from grammarlab.engine.describing import ALWAYS_ROW, LENGTH_ROW, Describer
from grammarlab.engine.encoding import Numbering, number_all
from grammarlab.errors import LimitError
from grammarlab.grammar.attributes import (
    ATTRIBUTES,
    LENGTH,
    LENGTHS,
    PARENT,
    PLACES,
    REACH,
    READ_FROM,
    ROWS,
    Anchor,
    Source,
    read,
)
from grammarlab.grammar.rules import PHRASE, Gap, Node, Rule, Test, in_order, open_node
from grammarlab.kernels.contexts import PART, TERM_BITS, WHOLE, WRAPPER, Naming
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.inside import edge_uses
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.sites import (
    ANCHOR_BITS,
    CHILD,
    KINDS,
    NODE,
    NODE_PART,
    NOWHERE,
    ONE,
    PAIR,
    SUBJECT_BITS,
    TEMPLATE_BITS,
    TWO,
    TWO_PART,
    VALUE_BITS,
    A,
    B,
    C,
    D,
    Lookup,
    Templates,
    pattern_keys,
    score_forest,
    sum_by_site,
)
from grammarlab.kernels.table import enter_all, index_table, keys_in, tally

# A pattern's tests without their values: for each, the child, the place and the attribute.
Template = tuple[tuple[int, str, str], ...]
# By kind of subject, the templates that a lesson may bring in, as `templates_named` reads them.
Wanted = Mapping[int, Sequence[str]]

_VALUE_MASK = (1 << VALUE_BITS) - 1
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


def hashable(patterns: Sequence[Rule]) -> np.ndarray:
    """Which patterns a `FeatureIndex` can encode."""
    return FeatureIndex().encode(patterns) >= 0


class FeatureIndex:
    """Numbers subjects, templates and values, and so turns patterns into keys and back.

    A subject is a pattern with no test but that of its parent.
    """

    def __init__(self) -> None:
        self.subjects, self.templates, self.values = Numbering(), Numbering(), Numbering(2)
        self._terms = Numbering(1)
        number_all((Gap.REST, open_node("")), self._terms)
        self._subject_keys: list[int] = []
        self._describer: Describer | None = None

    def __getstate__(self) -> dict:
        return vars(self) | {"_describer": None}

    def copy(self) -> FeatureIndex:
        other = FeatureIndex()
        for name in ("subjects", "templates", "values", "_terms"):
            getattr(other, name).update(getattr(self, name))
        other._subject_keys = self._subject_keys.copy()
        return other

    def number_subjects(self, subjects: Iterable[Rule]) -> np.ndarray:
        numbers, known = number_all(subjects, self.subjects), len(self._subject_keys)
        self._subject_keys += map(self._subject_key, list(self.subjects)[known:])
        return numbers

    def _subject_key(self, subject: Rule) -> int:
        """-1 if no shape fits."""
        label, children, ancestors, siblings, tests = subject
        is_open = len(children) > 2 and children[0] is children[-1] is Gap.ANY
        named = children[1:-1] if is_open else children
        shapes = (NODE, ONE, TWO) if not siblings else (NODE_PART, None, TWO_PART)
        shape = (None, CHILD, PAIR)[len(named) % 3] if is_open else shapes[len(named) % 3]
        is_deep = any(c is Gap.ANY or (isinstance(c, Node) and c.children) for c in named)
        is_lexical = len(named) == 1 and isinstance(named[0], str)
        if shape is None or len(named) > 2 or is_deep or is_lexical or (tests and not children):
            return -1
        if ancestors or len(siblings) > 1 or (is_open and (siblings or Gap.REST in named)):
            return -1
        terms = [self._terms[child] for child in (open_node(label), *named)] + [0, 0]
        parent = self._terms[open_node(tests[0].value)] if tests else 0
        return reduce(lambda key, term: key << TERM_BITS | term, (*terms[:3], parent), shape)

    def kinds(self) -> np.ndarray:
        """By subject; -1 where no shape fits."""
        keys = np.array(self._subject_keys, np.int64)
        kinds = 2 * (keys >> 4 * TERM_BITS) + (keys & (1 << TERM_BITS) - 1 > 0)
        return np.where(keys < 0, -1, kinds).astype(np.int32)

    def tests_parent(self, subjects: np.ndarray) -> np.ndarray:
        return self.kinds()[subjects] % 2 == 1

    def encode(self, patterns: Sequence[Rule]) -> np.ndarray:
        """-1 for a pattern that cannot be looked up at a site."""
        bodies, distinct, parents = Numbering(), Numbering(), Numbering()
        body = number_all(map(itemgetter(0, 1, 2, 3), patterns), bodies)
        tests = number_all(map(itemgetter(4), patterns), distinct)
        codes, parent = np.zeros((2, len(distinct)), np.int64)
        for number, own in enumerate(distinct):
            above = int(bool(own) and own[0].place == PARENT and own[0].child == PHRASE)
            codes[number], parent[number] = self._encode_tests(own[above:]), parents[own[:above]]
        pairs, subject = np.unique(parent[tests] << 32 | body, return_inverse=True)
        sides, aboves = list(bodies), list(parents)
        new = (Rule._make((*sides[p & 0xFFFFFFFF], aboves[p >> 32])) for p in pairs.tolist())
        subjects = self.number_subjects(new).astype(np.int64)[subject]
        self._check()
        keys = subjects << TEMPLATE_BITS + 2 * VALUE_BITS | codes[tests]
        forms = np.where(keys < 0, -1, self.forms(np.maximum(keys, 0)))
        forms, form = np.unique(forms, return_inverse=True)
        fits = np.array(
            [self._row(*divmod(f, 1 << TEMPLATE_BITS)) is not None for f in forms], bool
        )
        return np.where(fits[form], keys, -1)

    def _encode_tests(self, tests: tuple[Test, ...]) -> int:
        if len(tests) > 2:
            return -1
        code = self.templates[tuple([(child, place, what) for place, what, _, child in tests])]
        for test in tests:
            code = code << VALUE_BITS | self.values[test.value]
        for _ in range(2 - len(tests)):
            code = code << VALUE_BITS | 1
        return code

    def forms(self, keys: np.ndarray) -> np.ndarray:
        """Each key's kind of subject and its template, as one number."""
        return self.kinds()[self.subject_of(keys)] * (1 << TEMPLATE_BITS) + self.template_of(keys)

    def forms_of(self, wanted: Wanted) -> list[int]:
        return [
            kind << TEMPLATE_BITS | self.templates[own]
            for kind, names in wanted.items()
            for own in templates_named(kind, names)
        ]

    def _row(self, kind: int, template: int) -> tuple[int, ...] | None:
        return _row(int(kind), list(self.templates)[template]) if kind >= 0 else None

    def decode(self, keys: np.ndarray) -> list[Rule]:
        subjects, values = list(self.subjects), ["", "", *self.values]
        templates, known = list(self.templates), {}
        codes = keys & (1 << TEMPLATE_BITS + 2 * VALUE_BITS) - 1
        for code in np.unique(codes).tolist():
            own = code >> VALUE_BITS & _VALUE_MASK, code & _VALUE_MASK
            tests = zip(templates[code >> 2 * VALUE_BITS], own, strict=False)
            known[code] = tuple([Test(place, what, values[v], c) for (c, place, what), v in tests])
        parts = zip(self.subject_of(keys).tolist(), codes.tolist(), strict=True)
        return [Rule._make((*subjects[s][:4], subjects[s].tests + known[c])) for s, c in parts]

    @staticmethod
    def subject_of(keys: np.ndarray) -> np.ndarray:
        return keys >> TEMPLATE_BITS + 2 * VALUE_BITS

    @staticmethod
    def template_of(keys: np.ndarray) -> np.ndarray:
        return keys >> 2 * VALUE_BITS & (1 << TEMPLATE_BITS) - 1

    def _check(self) -> None:
        sizes = self.subjects, self.templates, self.values, self._terms
        bits = SUBJECT_BITS, TEMPLATE_BITS, VALUE_BITS, TERM_BITS
        if any((len(numbers) + 2) >> most for numbers, most in zip(sizes, bits, strict=True)):
            raise LimitError(
                f"patterns can use {1 << TEMPLATE_BITS} kinds of test, {1 << TERM_BITS:,} labels "
                f"and {1 << VALUE_BITS:,} different values and subjects; drop some"
            )

    def number_templates(self, wanted: Iterable[Wanted]) -> None:
        for kind, names in (item for own in wanted for item in own.items()):
            number_all(templates_named(kind, names), self.templates)

    def admit(self, words: Iterable[str], tags: Sequence[str]) -> None:
        """Number all that these words and tags can be tested for, as far as there is room."""
        of_tags = (ATTRIBUTES[name].of(tag) for name in READ_FROM[Source.TAG] for tag in tags)
        of_words = (value for word in words for value in read(Source.WORD, word))
        for value in ("", *LENGTHS, *of_tags, *of_words):
            if len(self.values) + 4 < 1 << VALUE_BITS:
                self.values[value]

    def describe(self, words: Sequence[str], tags: Sequence[str] = ()) -> np.ndarray:
        """A sentence as the `values` of `kernels.sites`."""
        values = self._current().blank(len(words))
        self._current().fill(values, Source.WORD, words)
        if tags:
            self.retag(values, tags)
        return values

    def retag(self, values: np.ndarray, tags: Sequence[str]) -> None:
        self._current().fill(values, Source.TAG, tags)

    def _current(self) -> Describer:
        if self._describer is None or self._describer.size != len(self.values):
            self._describer = Describer(self.values)
        return self._describer

    def templates_for(
        self, keys: np.ndarray, wanted: Wanted | None = None, subjects: np.ndarray | None = None
    ) -> Templates:
        """For these patterns, and for new ones of the `wanted` kinds on the `subjects`."""
        known = *np.unique(self.forms(keys)).tolist(), *self.forms_of(wanted or {})
        forms = {divmod(form, 1 << TEMPLATE_BITS) for form in known}
        groups: dict[tuple[int, int], list[tuple[int, ...]]] = defaultdict(list)
        for kind, template in sorted(forms):
            row = self._row(kind, template)
            assert row is not None, "encode gives no key to such a pattern"
            shifts = {*row[0:2], *row[4:6]} - {NOWHERE * ANCHOR_BITS}
            mask = sum((1 << ANCHOR_BITS) - 1 << shift for shift in shifts)
            groups[kind, mask].append((template, *row))
        for kind, _ in [group for group in groups if not group[1]]:
            # Templates with no test need no sites of their own.
            masks = sorted((m.bit_count(), m) for own, m in groups if own == kind and m)
            if masks:
                groups[kind, masks[0][1]] += groups.pop((kind, 0))
        order = sorted(groups)
        used = np.union1d(self.subject_of(keys), [] if subjects is None else subjects).astype(int)
        return Templates(
            enter_all(np.array(self._subject_keys, np.int64)[used], used),
            self.kinds(),
            np.searchsorted([kind for kind, _ in order], np.arange(KINDS + 1)),
            np.array([mask for _, mask in order], np.int64),
            np.cumsum([0, *(len(groups[group]) for group in order)]),
            np.array([row for group in order for row in groups[group]], np.int32).reshape(-1, 9),
        )

    def lookup(self, symbols: Symbols, templates: Templates) -> Lookup:
        """Forests are split by no more context than these templates see."""
        label, number = symbols.label, symbols.encoding.number
        term = np.zeros(len(number), np.int32)
        term[[number.get(name, 0) for name in self._terms]] = list(self._terms.values())
        term[0] = 0
        role = np.where(symbols.encoding.is_hidden[label], WRAPPER, WHOLE)
        keys = keys_in(templates.subjects)
        labels = keys[keys & (1 << TERM_BITS) - 1 > 0] >> 3 * TERM_BITS
        sees_parent = np.isin(np.arange(len(self._terms) + 1), labels & (1 << TERM_BITS) - 1)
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


class ForestPatterns:
    """Patterns by key, with their log-factors, as they re-weigh one backbone's forests."""

    def __init__(
        self, index: FeatureIndex, symbols: Symbols, keys: np.ndarray, logs: np.ndarray
    ) -> None:
        self.index, self.keys, self.logs = index, keys, logs
        self._table = index_table(keys, 2 * len(keys))
        on_parent = index.tests_parent(index.subject_of(keys))
        stages = (own for own in (keys[~on_parent], keys[on_parent]) if len(own))
        self._stages = [index.lookup(symbols, index.templates_for(own)) for own in stages]

    def weigh(
        self,
        forest: Forest,
        scores: np.ndarray,
        values: np.ndarray,
        step_logs: np.ndarray | None = None,
        beam: float = np.inf,
    ) -> tuple[Forest, np.ndarray]:
        """A forest of the same trees, whose edges' log-factors take in the patterns.

        Tests on a parent multiply the nodes. Given the steps' weights, the other patterns therefore
        go first, and edges that they leave with an expected use under exp(-beam) are dropped.
        """
        for number, lookup in enumerate(self._stages):
            if number and step_logs is not None and beam < np.inf:
                _, use = edge_uses(forest, scores + step_logs[forest.step])
                narrowed, kept = narrow(forest, use > np.exp(-beam))
                forest, scores = (narrowed, scores[kept]) if len(kept) else (forest, scores)
            split, _, own = score_forest(forest, lookup, values, self._table, self.logs)
            forest, scores = split.forest, own + scores[split.origin]
        return forest, scores

    def count(self, forests: Iterable[tuple[Forest, np.ndarray]]) -> np.ndarray:
        """How often each pattern holds in the gold trees of some forests, given with `values`.

        A second row is the same for patterns that hold equally often in each tree, and else not.
        """
        counts = np.zeros((2, len(self.keys)))
        for number, (whole, values) in enumerate(forests):
            for lookup in self._stages:
                split, sites, _ = score_forest(whole, lookup, values, self._table, self.logs)
                times = sum_by_site(split.forest, sites, in_gold(split.forest).astype(float), 0.0)
                keys, where = pattern_keys(sites.keys, lookup.templates, values)
                tally(self._table, keys, times[where], counts[0])
                tally(self._table, keys, times[where] * pow(7, number, 2**31 - 1), counts[1])
        return counts


def in_gold(forest: Forest) -> np.ndarray:
    """Which edges the forest's given tree takes."""
    taken = np.zeros(len(forest.step) + 1, bool)
    taken[forest.gold] = True
    return taken[:-1]


def templates_named(kind: int, names: Iterable[str]) -> list[Template]:
    """A name lists tests, as in "first.tag C.last". C and D are the subject's named children."""
    children = dict(zip("CD", _CHILDREN.get(kind // 2, ()), strict=False))

    def test(name: str) -> Test:
        parts = name.split(".")
        child = children[parts.pop(0)] if parts[0] in children else PHRASE
        return Test(parts[0], "".join(parts[1:]), "", child)

    ordered = (in_order(tuple(map(test, name.split()))) for name in names)
    return [tuple((t.child, t.place, t.attribute) for t in tests) for tests in ordered]


@cache
def _row(kind: int, template: Template) -> tuple[int, ...] | None:
    """The two tests of a row of `Templates`; None if such a site cannot see their places."""
    shape, row = kind // 2, []
    edges = {PHRASE: (A, D), **_CHILDREN.get(shape, {})}
    for child, place, attribute in template:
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
        row += [test[0] * ANCHOR_BITS, test[1] * ANCHOR_BITS, *test[2:]]
    nothing = NOWHERE * ANCHOR_BITS, NOWHERE * ANCHOR_BITS, 0, ALWAYS_ROW
    return (*row, *nothing, *nothing)[:8]

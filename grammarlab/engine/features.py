"""Patterns as keys, and sentences as the values that the keys are made of."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter

import numpy as np

from grammarlab.engine.describing import Describer
from grammarlab.engine.encoding import Numbering, number_all
from grammarlab.engine.keys import (
    FIRST_VALUE,
    MOST_VALUES,
    check_room,
    pack_form,
    pack_patterns,
    pack_subject,
    pack_tests,
    subject_of,
    template_of,
    tests_of,
    unpack_form,
    unpack_subjects,
    unpack_tests,
)
from grammarlab.engine.subjects import (
    Wanted,
    comparison_first,
    row_of,
    shape_of,
    templates_named,
    without_values,
)
from grammarlab.grammar.attributes import ATTRIBUTES, LENGTHS, PARENT, READ_FROM, Source, read
from grammarlab.grammar.rules import PHRASE, Gap, OneOf, Rule, SameAs, Test, in_order, open_node
from grammarlab.kernels.sites import DIFFERENT, SAME


def hashable(patterns: Sequence[Rule]) -> np.ndarray:
    """Which patterns a `FeatureIndex` can encode."""
    return FeatureIndex().encode(patterns) >= 0


class FeatureIndex:
    """Numbers subjects, templates, values, and the terms that subjects name: labels and words."""

    def __init__(self) -> None:
        self.subjects, self.templates, self.values = (
            Numbering(),
            Numbering(),
            Numbering(FIRST_VALUE),
        )
        self.terms = Numbering(1)
        number_all((Gap.REST, open_node("")), self.terms)
        self.subject_keys: list[int] = []
        self._describer: tuple[tuple[int, int], Describer] | None = None

    def __getstate__(self) -> dict:
        return vars(self) | {"_describer": None}

    def copy(self) -> FeatureIndex:
        other = FeatureIndex()
        for name in ("subjects", "templates", "values", "terms"):
            getattr(other, name).update(getattr(self, name))
        other.subject_keys = self.subject_keys.copy()
        return other

    def number_subjects(self, subjects: Iterable[Rule]) -> np.ndarray:
        numbers, known = number_all(subjects, self.subjects), len(self.subject_keys)
        self.subject_keys += map(self._subject_key, list(self.subjects)[known:])
        return numbers

    def _subject_key(self, subject: Rule) -> int:
        """-1 if no shape fits."""
        if (fitting := shape_of(subject)) is None:
            return -1
        shape, named = fitting
        label, *children = (self.terms[child] for child in (open_node(subject.label), *named))
        parent = self.terms[open_node(subject.tests[0].values[0])] if subject.tests else 0
        return pack_subject(shape, label, children, parent)

    def kinds(self) -> np.ndarray:
        """By subject; -1 where no shape fits."""
        shapes, _, parents = unpack_subjects(np.array(self.subject_keys, np.int64))
        return np.where(shapes < 0, -1, 2 * shapes + (parents > 0)).astype(np.int32)

    def tests_parent(self, subjects: np.ndarray) -> np.ndarray:
        return self.kinds()[subjects] % 2 == 1

    def encode(self, patterns: Sequence[Rule]) -> np.ndarray:
        """-1 for a pattern that cannot be looked up at a site by one key; see `KeyedLines`."""
        bodies, distinct, parents = Numbering(), Numbering(), Numbering()
        body = number_all(map(itemgetter(0, 1, 2, 3), patterns), bodies)
        tests = number_all(map(itemgetter(4), patterns), distinct)
        codes, parent = np.zeros((2, len(distinct)), np.int64)
        for number, own in enumerate(distinct):
            above = int(bool(own) and _names_parent(own[0]))
            codes[number], parent[number] = self._encode_tests(own[above:]), parents[own[:above]]
        pairs, subject = np.unique(parent[tests] << 32 | body, return_inverse=True)
        sides, aboves = list(bodies), list(parents)
        new = (Rule._make((*sides[p & 0xFFFFFFFF], aboves[p >> 32])) for p in pairs.tolist())
        keys = pack_patterns(self.number_subjects(new)[subject], codes[tests])
        check_room(self.subjects, self.templates, self.values, self.terms)
        forms = np.where(keys < 0, -1, self.forms(np.maximum(keys, 0)))
        forms, form = np.unique(forms, return_inverse=True)
        fits = np.array([self.row(one) is not None for one in forms.tolist()], bool)
        return np.where(fits[form], keys, -1)

    def _encode_tests(self, tests: tuple[Test, ...]) -> int:
        others = [test.value for test in tests if not isinstance(test.value, str)]
        if len(tests) > 2 or len(others) > 1 or (others and isinstance(others[0], OneOf)):
            return -1
        tests = comparison_first(tests)
        numbers = [
            self.values[v] if isinstance(v, str) else DIFFERENT if v.is_negated else SAME
            for _, _, v, _ in tests
        ]
        return pack_tests(self.templates[without_values(tests)], *numbers)

    def forms(self, keys: np.ndarray) -> np.ndarray:
        """Each key's kind of subject and its template, as one number."""
        return pack_form(self.kinds()[subject_of(keys)], template_of(keys))

    def forms_of(self, wanted: Wanted) -> list[int]:
        return [
            int(pack_form(kind, self.templates[own]))
            for kind, names in wanted.items()
            for own in templates_named(kind, names)
        ]

    def row(self, form: int) -> tuple[int, ...] | None:
        """Where a site looks for a form's tests; None if it cannot see them."""
        kind, template = unpack_form(form)
        return row_of(kind, list(self.templates)[template]) if kind >= 0 else None

    def decode(self, keys: np.ndarray) -> list[Rule]:
        subjects, values = list(self.subjects), [""] * FIRST_VALUE + list(self.values)
        templates, codes, known = list(self.templates), tests_of(keys), {}
        for code in np.unique(codes).tolist():
            template, *own = unpack_tests(code)
            tests = zip(templates[template], own, strict=False)
            known[code] = in_order(tuple([_with_value(test, n, values) for test, n in tests]))
        parts = zip(subject_of(keys).tolist(), codes.tolist(), strict=True)
        return [Rule._make((*subjects[s][:4], subjects[s].tests + known[c])) for s, c in parts]

    def number_templates(self, wanted: Iterable[Wanted]) -> None:
        for kind, names in (item for own in wanted for item in own.items()):
            number_all(templates_named(kind, names), self.templates)

    def admit(self, words: Iterable[str], tags: Sequence[str]) -> None:
        """Number all that these words and tags can be tested for, as far as there is room."""
        of_tags = (ATTRIBUTES[name].of(tag) for name in READ_FROM[Source.TAG] for tag in tags)
        of_words = (value for word in words for value in read(Source.WORD, word))
        for value in ("", *LENGTHS, *of_tags, *of_words):
            if len(self.values) < MOST_VALUES:
                self.values[value]

    def describe(self, words: Sequence[str], tags: Sequence[str] = ()) -> np.ndarray:
        """A sentence as the `values` of `kernels.sites`."""
        values = self._current().blank(len(words))
        self.fill(values, Source.WORD, words)
        if tags:
            self.retag(values, tags)
        return values

    def retag(self, values: np.ndarray, tags: Sequence[str]) -> None:
        """Enter the tags that patterns on phrases see."""
        self.fill(values, Source.TAG, tags)
        self.fill(values, Source.SETTLED_TAG, tags)

    def fill(self, values: np.ndarray, source: Source, texts: Sequence[str]) -> None:
        self._current().fill(values, source, texts)

    def reads(self, keys: np.ndarray, source: Source) -> np.ndarray:
        """Which keys have a test of this source."""
        reading = [Rule("", tests=template).reads(source) for template in self.templates]
        return np.array(reading, bool)[template_of(keys)]

    def _current(self) -> Describer:
        sizes = len(self.values), len(self.templates)
        if self._describer is None or self._describer[0] != sizes:
            tests = (test for template in self.templates for test in template)
            compared = {test.attribute for test in tests if isinstance(test.value, SameAs)}
            self._describer = sizes, Describer(self.values, compared)
        return self._describer[1]


def _names_parent(test: Test) -> bool:
    return test.place == PARENT and test.child == PHRASE and isinstance(test.value, str)


def _with_value(test: Test, number: int, values: Sequence[str]) -> Test:
    place, attribute, other, child = test
    if isinstance(other, SameAs):
        return Test(place, attribute, other._replace(is_negated=number == DIFFERENT), child)
    return Test(place, attribute, values[number], child)

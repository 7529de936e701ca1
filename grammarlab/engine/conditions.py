"""The patterns that are looked up by a hash in the forest: one or two tests on a phrase's words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter

import numpy as np

from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import Numbering, number_all
from grammarlab.errors import LimitError
from grammarlab.grammar.attributes import attributes, length_name, tag_class
from grammarlab.grammar.rules import (
    ATTRIBUTES,
    LENGTHS,
    PARENT,
    PHRASE,
    PLACES,
    Gap,
    Kind,
    Rule,
    Test,
    in_order,
)
from grammarlab.kernels.conditions import (
    LENGTH,
    MARGIN,
    SUBJECT_BITS,
    TEMPLATE_BITS,
    VALUE_BITS,
    Templates,
)
from grammarlab.limits import MAX_WORDS

_ROWS = (*ATTRIBUTES, "length")
_TAG, _CLASS = _ROWS.index("tag"), _ROWS.index("class")
_EDGE = ""
_LENGTH_OF = np.array([LENGTHS.index(length_name(n)) for n in range(MAX_WORDS)])
_VALUE_MASK = (1 << VALUE_BITS) - 1
_SUBJECT, _TESTS = itemgetter(0, 1, 2, 3), itemgetter(4)


def hashable(patterns: Sequence[Rule]) -> np.ndarray:
    """Which patterns a `FeatureIndex` can encode."""
    subjects, tests = Numbering(), Numbering()
    subject, test = number_all(map(_SUBJECT, patterns), subjects), map(_TESTS, patterns)
    numbers = number_all(test, tests)
    fits = np.fromiter((_is_subject(Rule(*parts)) for parts in subjects), bool)
    return fits[subject] & np.fromiter(map(_is_template, tests), bool)[numbers]


def is_hashable(pattern: Rule) -> bool:
    return _is_template(pattern.tests) and _is_subject(pattern._replace(tests=()))


def _is_subject(rule: Rule) -> bool:
    """A label, or one step of any backbone."""
    return not rule.children or (len(rule.children) <= 2 and rule.kind == Kind.PLAIN)


def _is_template(tests: tuple[Test, ...]) -> bool:
    return 0 < len(tests) <= 2 and all(t.child == PHRASE and t.place != PARENT for t in tests)


class FeatureIndex:
    """Numbers subjects, templates and values, and so turns patterns into keys and back.

    A subject is a pattern without its tests. A template names one or two tests, as in
    "before.tag first.tag".
    """

    def __init__(self) -> None:
        self.subjects, self.templates, self.values = Numbering(), Numbering(), Numbering(1)

    def copy(self) -> FeatureIndex:
        other = FeatureIndex()
        for name, numbers in vars(self).items():
            getattr(other, name).update(numbers)
        return other

    def number_subjects(self, subjects: Iterable[Rule]) -> np.ndarray:
        return number_all(map(_SUBJECT, subjects), self.subjects)

    def encode(self, patterns: Sequence[Rule]) -> np.ndarray:
        distinct = Numbering()
        tests = number_all(map(_TESTS, patterns), distinct)
        codes = np.array([self._encode_tests(own) for own in distinct], np.int64)
        subjects = self.number_subjects(patterns).astype(np.int64)
        self._check()
        return subjects << (TEMPLATE_BITS + 2 * VALUE_BITS) | codes[tests]

    def _encode_tests(self, tests: tuple[Test, ...]) -> int:
        template = self.templates[" ".join([test.name for test in tests])]
        first = self.values[tests[0].value]
        second = self.values[tests[1].value] if len(tests) > 1 else 1
        return (template << VALUE_BITS | first) << VALUE_BITS | second

    def decode(self, keys: np.ndarray) -> list[Rule]:
        subjects, values = list(self.subjects), ["", *self.values]
        forms = [_tests_of(template) for template in self.templates]
        template = keys >> 2 * VALUE_BITS & (1 << TEMPLATE_BITS) - 1
        columns = (
            self.subject_of(keys),
            template,
            keys >> VALUE_BITS & _VALUE_MASK,
            keys & _VALUE_MASK,
        )
        patterns = []
        for subject, form, *own in zip(*(column.tolist() for column in columns), strict=True):
            tests = [Test(*t[:2], values[v]) for t, v in zip(forms[form], own, strict=False)]
            patterns.append(Rule._make((*subjects[subject], tuple(tests))))
        return patterns

    @staticmethod
    def subject_of(keys: np.ndarray) -> np.ndarray:
        return keys >> (TEMPLATE_BITS + 2 * VALUE_BITS)

    def _check(self) -> None:
        sizes = (
            (self.subjects, SUBJECT_BITS),
            (self.templates, TEMPLATE_BITS),
            (self.values, VALUE_BITS),
        )
        if any((len(numbers) + 1) >> bits for numbers, bits in sizes):
            raise LimitError(
                f"patterns can use {1 << TEMPLATE_BITS} kinds of test and "
                f"{1 << VALUE_BITS:,} different values and subjects; drop some"
            )

    def admit(self, words: Iterable[str], tags: Sequence[str]) -> None:
        """Number all that these words and tags can be tested for, as far as there is room."""
        looks = (value for word in words for value in attributes(word, ""))
        for value in (_EDGE, *LENGTHS, *tags, *map(tag_class, tags), *looks):
            if len(self.values) + 2 < 1 << VALUE_BITS:
                self.values[value]

    def describe(self, words: Sequence[str], tags: Sequence[str]) -> np.ndarray:
        """A sentence as the `values` of `kernels.conditions`."""
        number = self.values.get
        values = np.full((len(_ROWS), len(words) + 2 * MARGIN), number(_EDGE, 0), np.int32)
        if not self.values:
            return values
        found = [number(value, 0) for own in map(attributes, words, tags) for value in own]
        values[:-1, MARGIN:-MARGIN] = np.array(found).reshape(len(words), -1).T
        lengths = _LENGTH_OF.take(np.arange(values.shape[1]), mode="clip")
        values[-1] = np.array([number(name, 0) for name in LENGTHS])[lengths]
        return values

    def retag(self, values: np.ndarray, tags: Sequence[str]) -> None:
        values[_TAG, MARGIN:-MARGIN] = [self.values.get(tag, 0) for tag in tags]
        values[_CLASS, MARGIN:-MARGIN] = [self.values.get(tag_class(tag), 0) for tag in tags]

    def rows(
        self, subjects: np.ndarray, keys: np.ndarray, wanted: Sequence[str] = ()
    ) -> np.ndarray:
        """The templates that `keys` use on these subjects, and the `wanted` ones."""
        own = keys[np.isin(self.subject_of(keys), subjects)]
        used = set(np.unique(own >> 2 * VALUE_BITS & (1 << TEMPLATE_BITS) - 1).tolist())
        used |= {self.templates[" ".join(t.name for t in _tests_of(names))] for names in wanted}
        self._check()
        rows = []
        for names, number in sorted(self.templates.items()):
            tests = [_place_and_row(test) for test in _tests_of(names)]
            rows += [(number, *tests[0], *(tests[1:] or [(-1, 0)])[0])] if number in used else []
        return np.array(rows, np.int32).reshape(-1, 5)

    def templates_for(
        self,
        engine: Engine,
        keys: np.ndarray,
        wanted: tuple[Sequence[str], Sequence[str]] = ((), ()),
    ) -> tuple[Templates, Templates]:
        """For nodes and for edges. Subjects forget ancestors and siblings."""
        symbols, steps = engine.symbols, engine.phrasal_steps
        parents = np.unique(steps[:, 0])
        parents = parents[~engine.encoding.is_hidden[symbols.label[parents]]]
        sides = {
            symbol: (
                engine.encoding.labels[symbols.label[symbol]],
                (Gap.REST,) if symbols.is_intermediate[symbol] else (),
            )
            for symbol in parents[symbols.label[parents] > 0].tolist()
        }
        # Fragments learn the patterns on a label that is both tag and phrase for the tag alone.
        tags = engine.parent[engine.is_lexical].tolist() if engine.model == "fragments" else []
        nodes = np.full(len(symbols), -1, np.int32)
        for symbol in sorted(sides.keys() - tags):
            label, rest = sides[symbol]
            nodes[symbol] = self.subjects[label, (), (), rest]
        edges, child = np.full(len(engine.parent), -1, np.int32), symbols.as_child
        for parent, left, right, step in steps.tolist():
            if parent in sides:
                label, rest = sides[parent]
                children = (child[left], child[right]) if right >= 0 else (child[left],)
                edges[step] = self.subjects[label, children, (), rest]
        return (
            Templates(self.rows(nodes, keys, wanted[0]), nodes),
            Templates(self.rows(edges, keys, wanted[1]), edges),
        )


def _tests_of(template: str) -> tuple[Test, ...]:
    parts = (name.partition(".") for name in template.split())
    return in_order(tuple(Test(place, attribute, "") for place, _, attribute in parts))


def _place_and_row(test: Test) -> tuple[int, int]:
    if test.place not in PLACES:
        return LENGTH, len(_ROWS) - 1
    return PLACES.index(test.place), _ROWS.index(test.attribute)

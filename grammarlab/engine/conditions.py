"""Conditions: factors that hold where a phrase, a step or a tag meets certain words."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby, takewhile

import numpy as np

from grammarlab.engine.binarization import Numbering, number_all
from grammarlab.engine.compiled import Engine
from grammarlab.errors import GrammarlabError, LimitError
from grammarlab.grammar.rules import (
    ARROW,
    ATTRIBUTES,
    CONDITION,
    LENGTHS,
    PLACES,
    TESTS,
    read_word,
    spell_word,
)
from grammarlab.kernels.conditions import (
    LENGTH,
    MARGIN,
    SUBJECT_BITS,
    TEMPLATE_BITS,
    VALUE_BITS,
    Templates,
)

_ROWS = ("", *ATTRIBUTES, "length")
_TAG, _CLASS = _ROWS.index("tag"), _ROWS.index("class")
_EDGE = ""
_LENGTH_STARTS = [int(name.rstrip("+").partition("-")[0]) for name in LENGTHS]
_VALUE_MASK = (1 << VALUE_BITS) - 1


@lru_cache(maxsize=1 << 16)
def shape(word: str) -> str:
    """X for capitals, x for small ones, 9 for digits, a caseless script's initial; runs merge."""

    def kind(character: str) -> str:
        if character.isalpha() and not (character.isupper() or character.islower()):
            return unicodedata.name(character, "?")[0].lower()
        if character.isalnum():
            return "X" if character.isupper() else "x" if character.islower() else "9"
        return "" if unicodedata.category(character).startswith("M") else character

    return "".join(key for key, _ in groupby(filter(None, map(kind, word))))[:4] or "?"


@lru_cache(maxsize=1 << 12)
def tag_class(tag: str) -> str:
    """The first two letters, which in most tag sets give the part of speech: N-D is an N."""
    return "".join(takewhile(str.isalpha, tag[:2])) or tag


@lru_cache(maxsize=1 << 16)
def _attributes(word: str) -> tuple[str, ...]:
    """In the order of `_ROWS`, with blanks for the tag and its class."""
    lower = word.lower()
    return lower, "", "", shape(word), lower[:2], lower[-1:], lower[-2:], lower[-3:]


class Codebook:
    """Numbers subjects, templates and values, and so turns conditions into keys and back."""

    def __init__(self) -> None:
        self.subjects, self.templates, self.values = Numbering(), Numbering(), Numbering(1)

    def copy(self) -> Codebook:
        other = Codebook()
        for name, numbers in vars(self).items():
            getattr(other, name).update(numbers)
        return other

    def number_subjects(self, texts: Iterable[str]) -> np.ndarray:
        return number_all(texts, self.subjects)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        sides = CONDITION.join(texts).split(CONDITION) if texts else []
        distinct = Numbering()
        tests = number_all(sides[1::2], distinct)
        codes = np.array([self._encode_tests(text) for text in distinct], np.int64)
        subjects = self.number_subjects(sides[::2]).astype(np.int64)
        self._check()
        return subjects << (TEMPLATE_BITS + 2 * VALUE_BITS) | codes[tests]

    def _encode_tests(self, text: str) -> int:
        first, _, second = text[:-1].partition(" and ")
        name, _, value = first.partition("=")
        code = self.values[read_word(value)] << VALUE_BITS
        if not second:
            return self.templates[name] << 2 * VALUE_BITS | code | 1
        other, _, value = second.partition("=")
        return (
            self.templates[f"{name} {other}"] << 2 * VALUE_BITS
            | code
            | self.values[read_word(value)]
        )

    def decode(self, keys: np.ndarray) -> list[str]:
        subjects, values = list(self.subjects), ["", *map(spell_word, self.values)]
        forms = [
            "{}"
            + CONDITION.replace("{", "{{")
            + " and ".join(f"{t}={{}}" for t in names.split())
            + "}}"
            for names in self.templates
        ]
        template = keys >> 2 * VALUE_BITS & (1 << TEMPLATE_BITS) - 1
        columns = (
            self.subject_of(keys),
            template,
            keys >> VALUE_BITS & _VALUE_MASK,
            keys & _VALUE_MASK,
        )
        return [
            forms[form].format(subjects[subject], values[one], values[two])
            for subject, form, one, two in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]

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
                f"conditions can use {1 << TEMPLATE_BITS} kinds of test and "
                f"{1 << VALUE_BITS:,} different values and subjects; drop some"
            )

    def admit(self, words: Iterable[str], tags: Sequence[str]) -> None:
        """Number all that these words and tags can be tested for, as far as there is room."""
        looks = (value for word in words for value in _attributes(word))
        for value in (_EDGE, *LENGTHS, *tags, *map(tag_class, tags), *looks):
            if len(self.values) + 2 < 1 << VALUE_BITS:
                self.values[value]

    def describe(self, words: Sequence[str], tags: Sequence[str]) -> np.ndarray:
        """A sentence as the `values` of `kernels.conditions`."""
        number = self.values.get
        values = np.full((len(_ROWS), len(words) + 2 * MARGIN), number(_EDGE, 0), np.int32)
        if not self.values:
            return values
        found = [number(value, 0) for word in words for value in _attributes(word)]
        values[:-1, MARGIN:-MARGIN] = np.array(found).reshape(len(words), -1).T
        self.retag(values, tags)
        lengths = np.searchsorted(_LENGTH_STARTS, np.arange(values.shape[1]), "right") - 1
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
        used |= {self.templates[" ".join(sorted(t.split(), key=TESTS.index))] for t in wanted}
        self._check()
        rows = []
        for names, number in sorted(self.templates.items()):
            tests = [_place_and_row(name) for name in names.split()]
            rows += [(number, *tests[0], *(tests[1:] or [(-1, 0)])[0])] if number in used else []
        return np.array(rows, np.int32).reshape(-1, 5)

    def templates_for(
        self,
        engine: Engine,
        keys: np.ndarray,
        wanted: tuple[Sequence[str], Sequence[str]] = ((), ()),
    ) -> tuple[Templates, Templates]:
        """For nodes and for edges. Subjects forget ancestors and siblings, and none is a tag."""
        symbols, names = engine.symbols, engine.spelling.names
        phrases = np.flatnonzero(~engine.is_lexical)[2:]
        parents = np.unique(engine.parent[phrases])
        sides = {
            symbol: names[symbols.label[symbol]]
            + ("{...}" if symbols.is_intermediate[symbol] else "")
            for symbol in parents[symbols.label[parents] > 0].tolist()
        }
        tags = set(engine.parent[engine.is_lexical].tolist())
        nodes = np.full(len(symbols), -1, np.int32)
        for symbol in sorted(sides.keys() - tags):
            nodes[symbol] = self.subjects[sides[symbol]]
        edges, child = np.full(len(engine.parent), -1, np.int32), symbols.as_child
        columns = phrases, engine.parent[phrases], engine.left[phrases], engine.right[phrases]
        for step, parent, left, right in zip(*(column.tolist() for column in columns), strict=True):
            if parent in sides:
                children = f"{child[left]} {child[right]}" if right else child[left]
                edges[step] = self.subjects[sides[parent] + ARROW + children]
        return (
            Templates(self.rows(nodes, keys, wanted[0]), nodes),
            Templates(self.rows(edges, keys, wanted[1]), edges),
        )


def _place_and_row(test: str) -> tuple[int, int]:
    if test not in TESTS:
        raise GrammarlabError(f"a condition cannot test {test!r}")
    place, _, attribute = test.partition(".")
    return (
        (LENGTH, len(_ROWS) - 1)
        if test == "length"
        else (PLACES.index(place), _ROWS.index(attribute))
    )

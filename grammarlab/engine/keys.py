"""How the numbers of a pattern's parts are packed into the one key that `kernels.sites` looks up.

a pattern's key   subject | template | value | value
a subject's key   shape | label | child | child | parent
"""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import TypeVar

import numpy as np

from grammarlab.errors import LimitError
from grammarlab.kernels.contexts import TERM_BITS
from grammarlab.kernels.sites import SUBJECT_BITS, TEMPLATE_BITS, VALUE_BITS

Number = TypeVar("Number", int, np.ndarray)

# The value 0 is one that no pattern asks for, and 1 that of a test that is not there.
NO_TEST, FIRST_VALUE = 1, 2
MOST_VALUES = (1 << VALUE_BITS) - 4
_TEST_BITS = TEMPLATE_BITS + 2 * VALUE_BITS


def check_room(subjects: Sized, templates: Sized, values: Sized, terms: Sized) -> None:
    sizes = map(len, (subjects, templates, values, terms))
    bits = SUBJECT_BITS, TEMPLATE_BITS, VALUE_BITS, TERM_BITS
    if any((size + FIRST_VALUE) >> most for size, most in zip(sizes, bits, strict=True)):
        raise LimitError(
            f"patterns can use {1 << TEMPLATE_BITS} kinds of test, {1 << TERM_BITS:,} labels "
            f"and {1 << VALUE_BITS:,} different values and subjects; drop some"
        )


def pack_tests(template: int, one: int = NO_TEST, two: int = NO_TEST) -> int:
    return (template << VALUE_BITS | one) << VALUE_BITS | two


def unpack_tests(tests: Number) -> tuple[Number, Number, Number]:
    """The template and the two values."""
    value = (1 << VALUE_BITS) - 1
    return tests >> 2 * VALUE_BITS, tests >> VALUE_BITS & value, tests & value


def pack_patterns(subjects: np.ndarray, tests: np.ndarray) -> np.ndarray:
    return subjects.astype(np.int64) << _TEST_BITS | tests


def subject_of(keys: np.ndarray) -> np.ndarray:
    return keys >> _TEST_BITS


def tests_of(keys: np.ndarray) -> np.ndarray:
    return keys & (1 << _TEST_BITS) - 1


def template_of(keys: np.ndarray) -> np.ndarray:
    return tests_of(keys) >> 2 * VALUE_BITS


def pack_form(kind: np.ndarray | int, template: np.ndarray | int) -> np.ndarray:
    """A form is a kind of subject with a template."""
    return np.asarray(kind * (1 << TEMPLATE_BITS) + template)


def unpack_form(form: int) -> tuple[int, int]:
    return divmod(form, 1 << TEMPLATE_BITS)


def pack_subject(shape: int, label: int, children: Sequence[int], parent: int) -> int:
    """A child or a parent that is not named has the term 0."""
    key = shape
    for term in label, *(*children, 0, 0)[:2], parent:
        key = key << TERM_BITS | term
    return key


def unpack_subjects(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their shapes, and the terms of their labels and of their parents."""
    term = (1 << TERM_BITS) - 1
    return keys >> 4 * TERM_BITS, keys >> 3 * TERM_BITS & term, keys & term

"""What a pattern costs: the simple ones are cheap, and the core prefers those that read well."""

from __future__ import annotations

from collections import Counter

import numpy as np

from grammarlab.engine.keys import subject_of, template_of, tests_of, unpack_tests
from grammarlab.engine.subjects import Template, kind_of
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.grammar.attributes import ATTRIBUTES, LENGTH, PLACES, Source, tag_class
from grammarlab.grammar.rules import PHRASE, Node, Test
from grammarlab.kernels.sites import NODE

_A_TEST, _A_PARENT, _A_CHILD = 0.05, 0.03, 0.005
_COMMON_WORDS = 120  # most of a language's function words are among so many
# How many times more a pattern must be worth for each of these in it.
_SECOND_TEST, _LENGTH, _OUTSIDE, _OBSCURE = 1.4, 1.2, 1.25, 5.0
_RARE_HEAD, _RARE_WORD = 1.1, 2.5


def complexity(corpus: Corpus, keys: np.ndarray) -> np.ndarray:
    """From 1 up. Of patterns that hold in the same places, the one that says least is cheapest."""
    index = corpus.index
    tests = np.array([*map(len, index.templates)])[template_of(keys)]
    children = np.array([len(subject.children) for subject in index.subjects])[subject_of(keys)]
    parents = index.tests_parent(subject_of(keys))
    return 1 + _A_TEST * tests + _A_PARENT * parents + _A_CHILD * children


def oddness(corpus: Corpus, keys: np.ndarray) -> np.ndarray:
    """From 1 up: how many times more a pattern must be worth than another to enter the core."""
    index = corpus.index
    words = Counter(word.lower() for own in corpus.sentences for word in own.words)
    common = [index.values.get(word, 0) for word, _ in words.most_common(_COMMON_WORDS)]
    template, *values = unpack_tests(tests_of(keys))
    has_children = index.kinds()[subject_of(keys)] != kind_of(NODE)
    odd = complexity(corpus, keys)
    for position, value in enumerate(values):
        tests = [own[position] if position < len(own) else None for own in index.templates]
        is_word = np.array([bool(test and _is_of_word(test)) for test in tests])[template]
        # A word at the edge of a phrase is often its head, which chooses the children.
        is_head = np.array([bool(test and _is_at_edge(test)) for test in tests])[template]
        rarity = np.where(is_head & has_children, _RARE_HEAD, _RARE_WORD)
        odd *= np.where(is_word & ~np.isin(value, common), rarity, 1.0)
    odd *= np.array([*map(_of_template, index.templates)])[template]
    return np.where(_repeats_itself(corpus, keys), np.inf, odd)


def _is_of_word(test: Test) -> bool:
    return test.place in PLACES and not test.attribute


def _is_inside(test: Test) -> bool:
    return test.place in PLACES and PLACES[test.place].at_edge is None


def _is_at_edge(test: Test) -> bool:
    return test.child == PHRASE and _is_inside(test)


def _of_template(template: Template) -> float:
    odd = _SECOND_TEST if len(template) > 1 else 1.0
    for test in template:
        if test.place == LENGTH:
            odd *= _LENGTH
        elif test.place in PLACES:
            is_far = PLACES[test.place].offset not in (-1, 0)
            is_spelling = test.attribute and ATTRIBUTES[test.attribute].source is Source.WORD
            odd *= _OBSCURE if is_far or is_spelling else 1.0 if _is_inside(test) else _OUTSIDE
    return odd


def _repeats_itself(corpus: Corpus, keys: np.ndarray) -> np.ndarray:
    """As in `ADVP -> ... RB ... {if first.tag='RB'}`, or `{if first='of' and IN.first='of'}`."""
    index = corpus.index
    template, *values = unpack_tests(tests_of(keys))
    named = np.full((len(index.subjects), 4), -1)
    for row, subject in enumerate(index.subjects):
        labels = [child.label for child in subject.children if isinstance(child, Node)][:2]
        own = [index.values.get(name, -1) for label in labels for name in (label, tag_class(label))]
        named[row, : len(own)] = own
    is_twice = [len(own) == 2 and own[0][:2] == own[1][:2] for own in index.templates]
    repeats = np.array(is_twice)[template] & (values[0] == values[1])
    for position, value in enumerate(values):
        inside = [position < len(own) and _is_inside(own[position]) for own in index.templates]
        is_named = (named[subject_of(keys)] == value[:, None]).any(axis=1)
        repeats |= np.array(inside)[template] & is_named
    return repeats

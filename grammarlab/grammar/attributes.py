"""The table of what a pattern's tests can look at: places, and the attributes of a word there.

In `PP.before.tag='NN'`, `before` is the place and `tag` the attribute. The syntax of rule files,
the matchers, the kernels' rows of values, `check` and the wording all follow from the entries.
"""

from __future__ import annotations

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import lru_cache
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from grammarlab.tree.morphology import morphology

# Two tests look at no word: the number of words, which goes in bands, and the label above.
LENGTH, PARENT = "length", "parent"
LENGTHS = ("1", "2", "3", "4", "5", "6-10", "11-20", "21+")
_LENGTH_STARTS = [int(name.rstrip("+").partition("-")[0]) for name in LENGTHS]

# The morphological features of Universal Dependencies that a test can look at.
FEATURES = (
    *("Animacy", "Aspect", "Case", "Clusivity", "Definite", "Degree", "Deixis", "Evident"),
    *("Gender", "Mood", "NounClass", "NumType", "Number", "Person", "Polarity", "Polite"),
    *("Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"),
)
# The value of a feature that a word lacks, as in CoNLL-U.
LACKING = "_"

# Spells a value as a rule file does.
Quote = Callable[[str], str]


class Anchor(IntEnum):
    """A boundary between words: where a phrase starts, where its two children join, or its end."""

    START = 0
    JOIN = 1
    END = 2


class Place(NamedTuple):
    """The word just after the anchor has the offset 0.

    `noun` names that word, with {} for the phrase. `verb` leads from the phrase to it, and
    `at_edge` says that the sentence has none there. A place without that lies inside the phrase.
    """

    anchor: Anchor
    offset: int
    noun: str
    verb: str
    at_edge: str | None = None


class Source(IntEnum):
    """What an attribute is read from."""

    WORD = 0
    # The word's tag in this sentence: the given one, or else the tagger's choice.
    TAG = 1
    # The same, for a pattern that is to act on phrases and not on a tag of the same name.
    SETTLED_TAG = 2
    # The likeliest by the lexicon alone. The tagger starts from it, and only its patterns see it.
    USUAL_TAG = 3


class Wording(NamedTuple):
    """A test as it goes on after "the word", and after a place's verb.

    `formats.views.wording` puts the value in for each name in braces.
    """

    predicate: str
    thing: str


class Attribute(NamedTuple):
    """`of` gives the value from the source, and also from that of an attribute in `given_by`.

    A rule holds a `caseless` value in lower case. `fault` says why no word can have a value, and
    `idioms` are the wordings of particular values.
    """

    noun: str
    source: Source
    of: Callable[[str], str]
    wording: Wording
    given_by: tuple[str, ...] = ()
    caseless: bool = False
    fault: Callable[[str, Quote], str | None] = lambda value, quote: None
    idioms: Mapping[str, Wording] = {}


@lru_cache(maxsize=1 << 12)
def _kind_of(character: str) -> str:
    if character.isalpha() and not (character.isupper() or character.islower()):
        return unicodedata.name(character, "?")[0].lower()
    if character.isalnum():
        return "X" if character.isupper() else "x" if character.islower() else "9"
    return "" if unicodedata.category(character).startswith("M") else character


@lru_cache(maxsize=1 << 16)
def shape(word: str) -> str:
    """X for capitals, x for small ones, 9 for digits, a caseless script's initial; runs merge."""
    if word.isascii() and word.isalpha() and word[1:].islower():  # most words, and far quicker
        return "x" if word.islower() else "Xx"
    return "".join([key for key, _ in groupby(filter(None, map(_kind_of, word)))])[:4] or "?"


def _shape_fault(value: str, quote: Quote) -> str | None:
    # Any small letter may be the initial of a script without case.
    is_spelled = all(not c.isalnum() or c in "X9" or "a" <= c <= "z" for c in value)
    if is_spelled and len(value) <= 4 and all(a != b for a, b in pairwise(value)):
        return None
    return (
        "a shape has X for capitals, x for small letters and 9 for digits, each once for a "
        f"whole run; the word {quote(value)} has the shape {quote(shape(value))}"
    )


@lru_cache(maxsize=1 << 12)
def tag_class(tag: str) -> str:
    """The first two letters, which in most tag sets give the part of speech: N-D is an N.

    A tag with features names its own class.
    """
    if found := morphology(tag):
        return found.word_class
    return "".join(takewhile(str.isalpha, tag[:2])) or tag


def _letters(noun: str, part: slice, wording: Wording, longer: tuple[str, ...] = ()) -> Attribute:
    """Some of a word's letters. The `longer` attributes have one more each."""

    def fault(value: str, quote: Quote) -> str | None:
        most = len(value[part])
        if not (extra := len(value) - most):
            return None
        other = f", or test {longer[extra - 1]}" if extra <= len(longer) else ""
        remedy = f"write {quote(value[part])}{other}"
        return f"a {noun} has at most {most} of a word's letters; {remedy}"

    return Attribute(
        noun, Source.WORD, lambda word: word.lower()[part], wording, ("", *longer), True, fault
    )


def _of_tag(prefix: str, source: Source, wording: Wording, tag: str) -> dict[str, Attribute]:
    """The attributes of a tag and of its class. The class's wording calls it `tag`."""
    of_class = Wording(*(f"{verb} {tag} of the class {{label}}" for verb in ("has", "a word with")))
    return {
        f"{prefix}tag": Attribute("tag", source, str, wording),
        f"{prefix}class": Attribute("class", source, tag_class, of_class, (f"{prefix}tag",)),
    }


def _feature(name: str) -> Attribute:
    def of(tag: str) -> str:
        return found.features.get(name, LACKING) if (found := morphology(tag)) else LACKING

    wording = Wording(f"has {name}={{label}}", f"a word with {name}={{label}}")
    idioms = {LACKING: Wording(f"has no {name}", f"a word without {name}")}
    return Attribute(name, Source.TAG, of, wording, ("tag",), idioms=idioms)


_BEGINNING = Wording("begins with {beginning}", "a word beginning with {beginning}")
_ENDING = Wording("ends in {ending}", "a word ending in {ending}")

# From left to right. A place at the join must also be one at the edge of a child.
PLACES = {
    "before2": Place(
        Anchor.START,
        -2,
        "the second word before {}",
        "comes two words after",
        "has fewer than two words before it",
    ),
    "before": Place(Anchor.START, -1, "the word before {}", "follows", "opens the sentence"),
    "first": Place(Anchor.START, 0, "the first word of {}", "starts with"),
    "split": Place(
        Anchor.JOIN, -1, "the word before the join of {}", "has a first child that ends with"
    ),
    "second": Place(
        Anchor.JOIN, 0, "the word after the join of {}", "has a second child that starts with"
    ),
    "last": Place(Anchor.END, -1, "the last word of {}", "ends with"),
    "after": Place(Anchor.END, 0, "the word after {}", "is followed by", "ends the sentence"),
    "after2": Place(
        Anchor.END,
        1,
        "the second word after {}",
        "comes two words before",
        "has fewer than two words after it",
    ),
}
# A test without an attribute looks at the word itself.
ATTRIBUTES = {
    "": Attribute("word", Source.WORD, str.lower, Wording("is {word}", "{word}"), caseless=True),
    **_of_tag("", Source.TAG, Wording("is tagged {label}", "{a_label}"), "a tag"),
    **{name: _feature(name) for name in FEATURES},
    **_of_tag(
        "settled_",
        Source.SETTLED_TAG,
        Wording("has been tagged {label}", "a word tagged {label}"),
        "a settled tag",
    ),
    **_of_tag(
        "usual_",
        Source.USUAL_TAG,
        Wording("is usually tagged {label}", "a word usually tagged {label}"),
        "a usual tag",
    ),
    "shape": Attribute(
        "shape",
        Source.WORD,
        shape,
        Wording("is shaped like {word}", "a word shaped like {word}"),
        fault=_shape_fault,
        idioms={
            "Xx": Wording("is capitalized", "a capitalized word"),
            "X": Wording("is in capitals", "a word in capitals"),
            "x": Wording("is in lower case", "a word in lower case"),
            "9": Wording("is in digits", "a word in digits"),
        },
    ),
    "prefix": _letters("prefix", slice(2), _BEGINNING),
    "suffix1": _letters("suffix1", slice(-1, None), _ENDING, ("suffix2", "suffix3")),
    "suffix2": _letters("suffix2", slice(-2, None), _ENDING, ("suffix3",)),
    "suffix3": _letters("suffix3", slice(-3, None), _ENDING),
}

# How many words beyond a phrase a test can look.
REACH = max(max(-place.offset, place.offset + 1) for place in PLACES.values())
# By anchor and offset, the name of each place.
PLACE_AT = {
    anchor: {place.offset: name for name, place in PLACES.items() if place.anchor is anchor}
    for anchor in Anchor
}
# By source, the names of the attributes that are read from it.
READ_FROM = {
    source: tuple(name for name, attribute in ATTRIBUTES.items() if attribute.source is source)
    for source in Source
}
_READERS = {source: [ATTRIBUTES[name].of for name in READ_FROM[source]] for source in Source}


@lru_cache(maxsize=1 << 14)
def read(source: Source, text: str) -> tuple[str, ...]:
    """The values of the attributes `READ_FROM[source]`, for one word or tag."""
    return tuple([of(text) for of in _READERS[source]])


# The order of the values that `attributes` gives.
ROWS = tuple(name for source in Source for name in READ_FROM[source])


@lru_cache(maxsize=1 << 12)
def attributes(word: str, tag: str, usual_tag: str = "") -> tuple[str, ...]:
    return sum(map(read, _READERS, (word, tag, tag, usual_tag)), ())


def length_name(words: int) -> str:
    """Which of `LENGTHS` a number of words falls in."""
    return LENGTHS[bisect_right(_LENGTH_STARTS, words) - 1]

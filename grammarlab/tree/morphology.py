"""Tags that carry a word's morphological features, such as NOUN+Case=Gen+Number=Sing.

The features that a word passes on to its phrase come first. With the part of speech they make the
word's class, here NOUN-Gen. A word without features is tagged NOUN+_, and its class is NOUN.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from sys import intern
from typing import NamedTuple

_PASSED_ON = ("VerbForm", "Case")
_TAG = re.compile(r"([^+\[]+)(?:\+_|((?:\+[^+=]+=[^+=]+)+))")


class Morphology(NamedTuple):
    pos: str
    features: Mapping[str, str]

    @property
    def tag(self) -> str:
        names = [name for name in _PASSED_ON if name in self.features]
        names += sorted(self.features.keys() - names)
        listed = "+".join(f"{name}={self.features[name]}" for name in names)
        return intern(f"{self.pos}+{listed or '_'}")

    @property
    def form(self) -> str:
        """What the word passes on, as the function tags of a label: -Gen."""
        return "".join(f"-{self.features[name]}" for name in _PASSED_ON if name in self.features)

    @property
    def word_class(self) -> str:
        return intern(self.pos + self.form)


@lru_cache(maxsize=1 << 13)
def morphology(tag: str) -> Morphology | None:
    """What a tag says, if it is of this kind."""
    if not (found := _TAG.fullmatch(tag)):
        return None
    return Morphology(found[1], dict(one.split("=") for one in (found[2] or "").split("+")[1:]))


def features_of(tags: Iterable[str]) -> set[str]:
    return {name for tag in tags if (found := morphology(tag)) for name in found.features}


def word_class(tag: str) -> str:
    return found.word_class if (found := morphology(tag)) else tag


def part_of_speech(tag: str) -> str:
    return found.pos if (found := morphology(tag)) else tag


def covers(typed: str, tag: str) -> bool:
    """A bare part of speech stands for all of its tags."""
    return typed in (tag, part_of_speech(tag))

"""Which tags a word may have, with a guess for rare and unknown words.

The guess knows no language. It is the tag distribution of the lexicon's own rare words, narrowed
by the word's shape and then by ever longer endings.
"""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import NamedTuple
from weakref import proxy

import numpy as np

from grammarlab.grammar.attributes import shape
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.sets import members
from grammarlab.kernels.best import best_in_groups

_EXAMPLE_COUNT = 3  # words this rare stand in for the unknown ones
_SHAPE, _ENDING = 4, 4  # characters
_LAST = chr(sys.maxunicode)
_CONFIDENCE = 4.0  # examples that it takes to outweigh the wider class
_GUESS_COUNT = 0.5  # the guess weighs as much as this many occurrences
_GUESSES = 10


class Choices(NamedTuple):
    """Entries of a word's position, a tag by number, and log P(word | tag)."""

    words: int
    position: np.ndarray
    tag: np.ndarray
    score: np.ndarray

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Each word's entry with the highest score, or -1."""
        return best_in_groups(self.position, scores, self.words)


def gather(entries: Sequence[tuple[np.ndarray, np.ndarray]]) -> Choices:
    tags, scores = zip(*entries, strict=True)
    position = np.arange(len(tags)).repeat(list(map(len, tags)))
    return Choices(len(tags), position, np.concatenate(tags), np.concatenate(scores))


class Lexicon:
    """Lexical rules as columns. `rare` is `Directives.unknown`. No word gets a banned tag."""

    def __init__(
        self,
        tags: Sequence[str],
        words: Sequence[str],
        tag: np.ndarray,
        counts: np.ndarray,
        weights: np.ndarray,
        rare: int | None,
        bans: Sequence[Rule] = (),
    ) -> None:
        self.tags, self.rare, self.bans = tags, rare, bans
        self._matcher = Matcher(bans)
        self._watched = {n: tag for n, tag in enumerate(tags) if tag in self._matcher.labels}
        self._in_bans = {one for ban in bans for node in ban.nodes() for one in members(node.label)}
        self._tag, self._counts, self._weights = tag, counts, weights
        self._entries: dict[str, list[int]] = defaultdict(list)
        for entry in np.flatnonzero(weights > 0).tolist():
            if not (self._watched and tag[entry] in self._banned(words[entry])):
                self._entries[words[entry]].append(entry)
        self.totals = np.bincount(tag, counts, len(tags)) + 1e-9
        self.priors = np.log(self.totals / self.totals.sum())
        # Bound methods would make a cycle, which outlives the lexicon until the next collection.
        self.choices = lru_cache(maxsize=1 << 15)(partial(Lexicon._choices, proxy(self)))
        self._class_guess = lru_cache(maxsize=1 << 14)(partial(Lexicon._guess_class, proxy(self)))

    def __reduce__(self) -> tuple:
        words = [""] * len(self._tag)
        for word, entries in self._entries.items():
            for entry in entries:
                words[entry] = word
        columns = words, self._tag, self._counts, self._weights
        return Lexicon, (self.tags, *columns, self.rare, self.bans)

    def _banned(self, word: str) -> list[int]:
        over_word = self._matcher.over_word
        return [number for number, tag in self._watched.items() if over_word(tag, word)[0]]

    def __contains__(self, word: str) -> bool:
        return word in self._entries

    @cached_property
    def _examples(self) -> tuple[list[str], np.ndarray]:
        """The classes of the rare words' entries in order, so that each class is one slice."""
        entries, sizes = self._entries.values(), list(map(len, self._entries.values()))
        entry = np.fromiter(chain.from_iterable(entries), int)
        word = np.repeat(np.arange(len(sizes)), sizes)
        is_rare = (np.bincount(word, self._counts[entry]) <= _EXAMPLE_COUNT)[word]
        classes = list(map(_class_of, map(list(self._entries).__getitem__, word[is_rare].tolist())))
        order = sorted(range(len(classes)), key=classes.__getitem__)
        return list(map(classes.__getitem__, order)), self._tag[entry[is_rare][order]]

    def _guess_class(self, key: str) -> np.ndarray:
        """`key` is the start of a class: nothing, or a shape and some letters."""
        shorter = key[:-1] if len(key) > _SHAPE else ""
        wider = self._class_guess(shorter) if key else self.totals / self.totals.sum()
        classes, tags = self._examples
        low, high = bisect_left(classes, key), bisect_left(classes, key + _LAST * (_ENDING + 1))
        if low == high:
            return wider
        seen = np.bincount(tags[low:high], minlength=len(self.tags))
        return (seen + _CONFIDENCE * wider) / (high - low + _CONFIDENCE)

    def _seen(self, word: str) -> np.ndarray:
        entries = self._entries.get(word, [])
        return np.bincount(self._tag[entries], self._counts[entries], len(self.tags))

    def guess(self, word: str) -> np.ndarray:
        """P(tag) by the word's looks, and by its other spelling in case if that is known."""
        guess = self._class_guess(_class_of(word))
        for other in (word.lower(), word.title()):
            if other != word and other in self._entries:
                seen = self._seen(other)
                guess = (guess + seen / seen.sum()) / 2
                break
        if self._watched and (banned := self._banned(word)):
            guess = guess.copy()
            guess[banned] = 0.0
            guess /= guess.sum() or 1.0
        return guess

    def _choices(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        entries = np.array(self._entries.get(word, ()), int)
        listed, own = self._tag[entries], self._weights[entries]
        if (
            self.rare is None
            or sum(self._counts[entries].tolist()) > self.rare
            or not self._entries
        ):
            return listed, np.log(own)
        guess = self.guess(word)
        top = np.sort(guess)[-_GUESSES:].tolist()
        weights = guess * (guess >= max(top[0], top[-1] / 1000)) * _GUESS_COUNT / self.totals
        weights[listed] += own
        [tags] = weights.nonzero()
        return tags, np.log(weights[tags])

    def stand_ins(self, tag: str, word: str) -> tuple[np.ndarray, np.ndarray]:
        """Known tags for an unseen one: those that begin most like it, the likeliest for the word.

        A tag that a ban names has none, as the ban would not know it in disguise.
        """
        if not self.tags or tag in self._in_bans:
            return np.zeros(0, int), np.zeros(0)
        shared = np.array([_shared_start(tag, known) for known in self.tags])
        likely = (self.guess(word) * _GUESS_COUNT + self._seen(word)) * (shared == shared.max())
        tags = np.argsort(-likely, kind="stable")[: min(_GUESSES, np.count_nonzero(likely))]
        return tags, np.log(likely[tags] / likely.sum())


def _shared_start(one: str, other: str) -> int:
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _class_of(word: str) -> str:
    """Its shape at a fixed width, then its last letters backwards."""
    return shape(word).ljust(_SHAPE, "\0") + word.lower()[: -_ENDING - 1 : -1]

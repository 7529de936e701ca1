"""Which tags a word may have that it was not seen with. All evidence is the lexicon's own.

`Guesser` serves `%unknown` with a count, and `Analogist` serves `%unknown any`.
"""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from itertools import chain, pairwise, permutations
from weakref import proxy

import numpy as np

from grammarlab.grammar.attributes import shape

_SHAPE, _ENDING, _STEM = 4, 4, 3  # characters
_LAST = chr(sys.maxunicode) * (_SHAPE + _ENDING + 1)
GUESS_COUNT = 0.5  # the guess weighs as much as this many occurrences
GUESSES = 10
_FAINTEST_GUESS = 1000  # times less likely than the best one

_ANALOGIES = 15  # the most new tags for one word
_FAINTEST_ANALOGY = 10_000  # times rarer than the word's commonest tag
# Examples that it takes to outweigh a wider class: for each different tag among those of an
# ending, among the words of a tag, and among the pairs of words with one stem.
_A_TAG, _WORDS, _PAIRS = 2.5, 3.0, 10.0


class Guesser:
    """The tags of the rare words, narrowed by a word's shape and then by ever longer endings.

    `entries` are each word's places in the columns `tag` and `counts`. `totals` go by tag.
    """

    example_count = 3.0  # words this rare stand in for the unknown ones
    lead = 0  # the characters of a class that stand before the shape

    def __init__(
        self,
        entries: Mapping[str, list[int]],
        tag: np.ndarray,
        counts: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        self._entries, self._tag, self._counts, self._totals = entries, tag, counts, totals
        # A bound method would make a cycle, which outlives the lexicon until the next collection.
        self._of_class = lru_cache(maxsize=1 << 14)(partial(Guesser._guess_class, proxy(self)))

    def seen(self, word: str) -> np.ndarray:
        """Its count with each tag."""
        entries = self._entries.get(word, [])
        return np.bincount(self._tag[entries], self._counts[entries], len(self._totals))

    def guess(self, word: str) -> np.ndarray:
        """P(tag) by the word's looks, and by its other spelling in case if that is known."""
        guess = self._by_looks(word)
        for other in (word.lower(), word.title()):
            if other != word and other in self._entries:
                seen = self.seen(other)
                return (guess + seen / seen.sum()) / 2
        return guess

    def added_counts(self, word: str, guess: np.ndarray) -> np.ndarray:
        """By tag, the occurrences that the word is credited with on top of its own."""
        top = np.sort(guess)[-GUESSES:].tolist()
        return guess * (guess >= max(top[0], top[-1] / _FAINTEST_GUESS)) * GUESS_COUNT

    def _by_looks(self, word: str) -> np.ndarray:
        return self._of_class(self._class_of(word))

    def _class_of(self, word: str) -> str:
        """Its shape at a fixed width, then its last letters backwards."""
        return shape(word).ljust(_SHAPE, "\0") + word.lower()[: -_ENDING - 1 : -1]

    def _confidence(self, seen: np.ndarray) -> float:
        """How many examples it takes to outweigh the wider class."""
        return 4.0

    @cached_property
    def _examples(self) -> tuple[list[str], np.ndarray]:
        """The classes of the examples' entries in order, so that each class is one slice."""
        entries, sizes = self._entries.values(), list(map(len, self._entries.values()))
        entry = np.fromiter(chain.from_iterable(entries), int)
        word = np.repeat(np.arange(len(sizes)), sizes)
        is_example = (np.bincount(word, self._counts[entry]) <= self.example_count)[word]
        words = map(list(self._entries).__getitem__, word[is_example].tolist())
        classes = list(map(self._class_of, words))
        order = sorted(range(len(classes)), key=classes.__getitem__)
        return list(map(classes.__getitem__, order)), self._tag[entry[is_example][order]]

    def _guess_class(self, key: str) -> np.ndarray:
        """`key` is the start of a class. A shape is never cut."""
        shorter = key[:-1] if len(key) > self.lead + _SHAPE else key[:-_SHAPE]
        wider = self._of_class(shorter) if key else self._totals / self._totals.sum()
        classes, tags = self._examples
        low, high = bisect_left(classes, key), bisect_left(classes, key + _LAST)
        if low == high:
            return wider
        seen = np.bincount(tags[low:high], minlength=len(self._totals))
        confidence = self._confidence(seen)
        return (seen + confidence * wider) / (high - low + confidence)


class Analogist(Guesser):
    """Every word is an example, and an unknown one also takes after the word nearest in stem.

    A known word may have the tags that go with its own: where some nouns are verbs, any may be.
    """

    example_count = np.inf
    lead = 1

    def added_counts(self, word: str, guess: np.ndarray) -> np.ndarray:
        if word in self._entries:
            seen = self.seen(word)
            count = seen.sum()
            new = seen @ self._new_tags * (seen == 0)
            # The word's looks say which of them it will be, but not how soon.
            likely = new * np.sqrt(guess / self._of_class(""))
            added = likely * (new.sum() / count / (likely.sum() or 1.0))
            added += guess * (GUESS_COUNT / (1 + count))
            least = seen.max() / _FAINTEST_ANALOGY
        else:
            added = guess * GUESS_COUNT
            least = added.max() / _FAINTEST_GUESS
        return added * (added >= max(np.sort(added)[-_ANALOGIES:][0], least))

    def _class_of(self, word: str) -> str:
        """A sign that is new is like other signs, and not like words."""
        return ("w" if any(map(str.isalnum, word)) else ".") + super()._class_of(word)

    def _confidence(self, seen: np.ndarray) -> float:
        return _A_TAG * np.count_nonzero(seen)

    def _by_looks(self, word: str) -> np.ndarray:
        guess, lower = super()._by_looks(word), word.lower()
        if word in self._entries:
            return guess
        words, tags = self._alphabet
        place = bisect_left(words, lower)
        around = range(max(place - 1, 0), min(place + 2, len(words)))
        shared = [(shared_start(lower, words[i]), i) for i in around if words[i] != lower]
        letters, nearest = max(shared, default=(0, 0))
        if letters < _STEM:
            return guess
        guess = guess * self._kinship[tags[nearest]]
        return guess / guess.sum()

    @cached_property
    def _alphabet(self) -> tuple[list[str], list[int]]:
        """The words in lower case and in order, and the commonest tag of each."""
        tag, counts = self._tag.tolist(), self._counts.tolist()
        listed = sorted(
            (word.lower(), counts[entry], tag[entry])
            for word, entries in self._entries.items()
            for entry in entries
        )
        commonest = {word: own for word, _, own in listed}
        return list(commonest), list(commonest.values())

    @cached_property
    def _kinship(self) -> np.ndarray:
        """[s, t]: how much likelier the tag t is for a word whose neighbour in stem has s."""
        pairs = np.zeros((len(self._totals),) * 2)
        for (one, s), (other, t) in pairwise(zip(*self._alphabet, strict=True)):
            if one[:_STEM] == other[:_STEM]:
                pairs[s, t] += 1
        pairs = pairs + pairs.T
        overall = (pairs.sum(axis=0) + self._of_class("")) / (pairs.sum() + 1)
        return (pairs / overall + _PAIRS) / (pairs.sum(axis=1, keepdims=True) + _PAIRS)

    @cached_property
    def _new_tags(self) -> np.ndarray:
        """[s, t]: n times the chance that a word seen n times, as s, comes next as a new tag t.

        Each occurrence is left out in turn. Its tag is then new if the word had it only that once.
        """
        tag, counts = self._tag.tolist(), self._counts.tolist()
        new, words = np.zeros((len(self._totals),) * 2), np.zeros(len(self._totals))
        for entries in self._entries.values():
            if (others := sum(counts[entry] for entry in entries) - 1) >= 1:
                for entry in entries:
                    words[tag[entry]] += counts[entry] / others
                for old, once in permutations(entries, 2):
                    new[tag[old], tag[once]] += counts[old] / others * (counts[once] <= 1)
        overall = (new.sum(axis=0) + self._of_class("")) / (words.sum() + 1)
        return (new + _WORDS * overall) / (words[:, None] + _WORDS)


def shared_start(one: str, other: str) -> int:
    """How many characters they begin with alike."""
    for place, (a, b) in enumerate(zip(one, other, strict=False)):
        if a != b:
            return place
    return min(len(one), len(other))

"""Which tags a word may have: those that it is listed with, and those that are guessed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple
from weakref import proxy

import numpy as np

from grammarlab.engine.guessing import GUESS_COUNT, GUESSES, Analogist, Guesser, shared_start
from grammarlab.grammar import Unknown
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.sets import members
from grammarlab.kernels.best import best_in_groups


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
        rare: Unknown,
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
        guesser = Analogist if rare == "any" else Guesser
        self._guesser = guesser(self._entries, tag, counts, self.totals)
        # A bound method would make a cycle, which outlives the lexicon until the next collection.
        self.choices = lru_cache(maxsize=1 << 15)(partial(Lexicon._choices, proxy(self)))

    def __reduce__(self) -> tuple:
        words = [""] * len(self._tag)
        for word, entries in self._entries.items():
            for entry in entries:
                words[entry] = word
        columns = words, self._tag, self._counts, self._weights
        return Lexicon, (self.tags, *columns, self.rare, self.bans)

    def _banned(self, word: str) -> list[int]:
        over_word = self._matcher.over_word
        return [number for number, tag in self._watched.items() if over_word(tag, word)]

    def __contains__(self, word: str) -> bool:
        return word in self._entries

    def guess(self, word: str) -> np.ndarray:
        """P(tag), whatever the word itself was seen with."""
        guess = self._guesser.guess(word)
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
            or (self.rare != "any" and sum(self._counts[entries].tolist()) > self.rare)
            or not self._entries
        ):
            return listed, np.log(own)
        weights = self._guesser.added_counts(word, self.guess(word)) / self.totals
        weights[listed] += own
        [tags] = weights.nonzero()
        return tags, np.log(weights[tags])

    def stand_ins(self, tag: str, word: str) -> tuple[np.ndarray, np.ndarray]:
        """Known tags for an unseen one: those that begin most like it, the likeliest for the word.

        A tag that a ban names has none, as the ban would not know it in disguise.
        """
        if not self.tags or tag in self._in_bans:
            return np.zeros(0, int), np.zeros(0)
        shared = np.array([shared_start(tag, known) for known in self.tags])
        counts = self.guess(word) * GUESS_COUNT + self._guesser.seen(word)
        likely = counts * (shared == shared.max())
        tags = np.argsort(-likely, kind="stable")[: min(GUESSES, np.count_nonzero(likely))]
        return tags, np.log(likely[tags] / likely.sum())

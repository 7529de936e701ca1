"""A sign of life while a long sentence keeps the output waiting."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from grammarlab.cli import console

if TYPE_CHECKING:
    from grammarlab.tree import Sentence

LONG = 100  # words
# Seconds until the first notice, and between later ones.
PATIENCE, INTERVAL = 1.0, 5.0


class Waiting:
    """`answered` says how many sentences have their answer. `unit` says what one is called."""

    def __init__(self, unit: Callable[[], str], answered: Callable[[], int]) -> None:
        self._unit, self._answered = unit, answered
        self._words: dict[int, int] = {}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> Waiting:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def watch(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        for number, sentence in enumerate(sentences, 1):
            if len(sentence.words) > LONG:
                self._words[number] = len(sentence.words)
            yield sentence

    def _report(self) -> None:
        awaited, since, due = 0, 0.0, 0.0
        while not self._done.wait(PATIENCE / 4):
            number, now = self._answered() + 1, time.monotonic()
            for earlier in [n for n in list(self._words) if n < number]:
                del self._words[earlier]
            if number not in self._words:
                continue
            if number != awaited:
                awaited, since, due = number, now, now + PATIENCE
            elif now >= due:
                console.notice(
                    f"{self._unit()} {number:,}: still parsing {self._words[number]:,} words "
                    f"after {now - since:.0f} s; shorter sentences are much faster"
                )
                due = now + INTERVAL

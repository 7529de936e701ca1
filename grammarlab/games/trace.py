"""Games told in full, and the table of all games. Watching a game changes nothing in it.

An `Audience` sends a `Watch` along with a hearer's task. The task describes the games that the
watch asks for, each as a `Game`, and sends back their `Minutes`.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.grammar.rules import Rule
from grammarlab.scoring import Counts
from grammarlab.society import Agent, GameRecord, Society
from grammarlab.tree import Tree
from grammarlab.tree.spans import unmatched

_TOLD = 5
# Those that are told are chosen from so many games of so many hearers.
_CANDIDATES, _HEARERS = 200, 4
_SHORT = 8  # words: a sentence of this length is as easy to follow as any shorter one


class Change(NamedTuple):
    """A line whose factor a lesson moved. A pattern has no `total`, a new one no `before`."""

    rule: Rule
    total: float | None
    before: float | None
    after: float

    def __str__(self) -> str:
        """As a line of a rule file."""
        count = "" if self.total is None else f"{self.total:.7g} "
        if self.before is None:
            return f"{self.rule}  [{count}* {self.after:.3g}]  # adopted"
        digits = next(
            (n for n in range(3, 9) if f"{self.before:.{n}g}" != f"{self.after:.{n}g}"), 9
        )
        verb = "raised" if self.after > self.before else "lowered"
        was, now = f"{self.before:.{digits}g}", f"{self.after:.{digits}g}"
        return f"{self.rule}  [{count}* {now}]  # {verb} from {was}"


class Game(NamedTuple):
    """The hearer's parses (None: no parse) and the lessons that followed them, in turn.

    A lesson is some substructures of the tree that was `told`, or the largest changes to the
    hearer's lines, beside so many `unlisted` ones. `brackets` score the first parse. A speaker who
    is no agent goes by a name, such as "the consensus".
    """

    speaker: int | str
    hearer: int
    told: Tree
    brackets: Counts
    parses: tuple[Tree | None, ...]
    lessons: tuple[tuple[Tree, ...] | tuple[Change, ...], ...]
    unlisted: int = 0

    def __str__(self) -> str:
        speaker = self.speaker if isinstance(self.speaker, str) else f"agent {self.speaker}"
        lines = [f"{speaker} to agent {self.hearer}: {' '.join(self.told.sentence().words)}"]
        for attempt, parse in enumerate(self.parses):
            verdict = "no parse" if parse is None else "right" if parse == self.told else "wrong"
            said = [(verdict, str(parse or ""))]
            if parse and attempt == len(self.parses) - 1:
                said += [("missed", phrase) for phrase in _lacked(self.told, parse)]
                said += [("extra", phrase) for phrase in _lacked(parse, self.told)]
            if attempt < len(self.lessons):
                said += [("lesson" * (not i), line) for i, line in enumerate(self.lesson(attempt))]
            lines += [f"  {heading:<7} {text}".rstrip() for heading, text in said]
        return "\n".join(lines)

    def lesson(self, attempt: int) -> list[str]:
        """Substructures share a line, and changes have one each."""
        parts = self.lessons[attempt]
        if not any(isinstance(part, Change) for part in parts):
            return [" ".join(map(str, parts))]
        rest = [f"# and {counted(self.unlisted, 'other line')}"] * bool(self.unlisted)
        return [*map(str, parts), *rest]

    def record(self, generation: int) -> GameRecord:
        return GameRecord(
            generation,
            None if isinstance(self.speaker, str) else self.speaker,
            self.hearer,
            " ".join(self.told.sentence().words),
            self.brackets.f1 if any(self.brackets) else 100.0,
            "\n".join(line for n in range(len(self.lessons)) for line in self.lesson(n)),
        )


def _lacked(tree: Tree, other: Tree) -> Iterator[str]:
    words = tree.sentence().words
    for label, start, end in unmatched(tree, other).values():
        yield f"[{label} {' '.join(words[start:end])}]"


Trace = Callable[[Game], None]


class Minutes(NamedTuple):
    """One hearer's games: a few that may be `told`, and the `records` of all if they are kept."""

    told: Sequence[Game] = ()
    records: Sequence[GameRecord] = ()


class Watch(NamedTuple):
    """What is wanted of one hearer's generation. `speakers` go by sentence."""

    generation: int
    hearer: int
    speakers: Sequence[int]
    traced: int
    keeps: bool

    def tells(self, game: int) -> bool:
        """Whether the game with this number, from 0, needs its parses."""
        return game < self.traced

    def sees(self, game: int) -> bool:
        return self.keeps or self.tells(game)

    def minutes(self, games: Sequence[Game]) -> Minutes:
        """Of the games that it `sees`, in order."""
        records = [game.record(self.generation) for game in games] if self.keeps else []
        return Minutes(most_telling(games[: self.traced]), records)


class Audience(NamedTuple):
    """`trace` gets a few games of the first generation that a run plays. `keeps`: record all."""

    trace: Trace | None = None
    keeps: bool = False

    def watch(
        self, generation: int, hearer: int, is_traced: bool, speakers: Sequence[int] = ()
    ) -> Watch | None:
        traced = _CANDIDATES if self.trace and is_traced else 0
        watch = Watch(generation, hearer, speakers, traced, self.keeps)
        return watch if watch.sees(0) else None

    def watches(
        self, society: Society, agents: Sequence[Agent], generation: int, is_first: bool
    ) -> list[Watch | None]:
        """By seat. A tree's speaker is the agent who now holds its share."""
        holders = {agent.share: agent.id for agent in agents}
        speakers = [holders[share] for share in society.owners.tolist()] if any(self) else []
        return [
            self.watch(generation, agent.id, is_first and seat < _HEARERS, speakers)
            for seat, agent in enumerate(agents)
        ]

    def hear(self, minutes: Sequence[Minutes]) -> tuple[np.ndarray, ...]:
        """Tell the games that are worth it. Any records come back `packed`."""
        if self.trace:
            for game in most_telling(game for own in minutes for game in own.told):
                self.trace(game)
        records = [record for own in minutes for record in own.records]
        return (packed(records),) if records else ()


def most_telling(games: Iterable[Game]) -> list[Game]:
    """Mistakes on different sentences; one game at least, even if no hearer made any.

    First come those that end in the right parse, have another agent for a speaker, and are short.
    """

    def dullness(game: Game) -> tuple:
        length = max(len(game.told.sentence().words), _SHORT)
        ends_wrong = game.parses[-1] != game.told
        return game.parses[0] is None, ends_wrong, game.speaker == game.hearer, length

    ranked = sorted(games, key=dullness)
    distinct: dict[Tree, Game] = {}
    for game in ranked:
        if game.lessons and game.parses[0] != game.told:
            distinct.setdefault(game.told, game)
    return [*distinct.values()][:_TOLD] or ranked[:1]


def packed(records: Sequence[GameRecord]) -> np.ndarray:
    """As a small array, since every later checkpoint holds them again."""
    return np.frombuffer(zlib.compress(json.dumps(records).encode(), 1), np.uint8)


def unpacked(arrays: Iterable[np.ndarray]) -> tuple[GameRecord, ...]:
    rows = (row for array in arrays for row in json.loads(zlib.decompress(array.tobytes())))
    return tuple(map(GameRecord._make, rows))

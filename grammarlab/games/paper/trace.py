"""A few games told in full."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from grammarlab.games.paper.common import CommonGrammar
from grammarlab.games.paper.knowledge import Knowledge
from grammarlab.games.paper.player import Player, new_outcomes
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.game import PackedForests, forest_at
from grammarlab.tree import Tree

TRACED_HEARERS = 4
_WATCHED = 50  # of a hearer's games
_TOLD = 5


class Game(NamedTuple):
    """Each parse (None: no parse) but the last is followed by a lesson: some substructures."""

    speaker: int
    hearer: int
    told: Tree
    parses: tuple[Tree | None, ...]
    lessons: tuple[tuple[Tree, ...], ...]

    def __str__(self) -> str:
        words = " ".join(self.told.sentence().words)
        lines = [f"agent {self.speaker} to agent {self.hearer}: {words}"]
        for attempt, parse in enumerate(self.parses):
            verdict = "no parse" if parse is None else "right" if parse == self.told else "wrong"
            lines.append(f"  {verdict:<7} {parse or ''}".rstrip())
            for lesson in self.lessons[attempt : attempt + 1]:
                lines.append(f"  lesson  {' '.join(map(str, lesson))}")
        return "\n".join(lines)


Trace = Callable[[Game], None]


def most_telling(watched: Iterable[list[Game]]) -> list[Game]:
    """Games on different sentences, first those that go from a wrong parse to the right one."""
    games = [game for own in watched for game in own]
    games.sort(key=lambda game: (game.parses[0] is None, game.parses[-1] != game.told))
    distinct = {game.told: game for game in reversed(games)}
    return [game for game in games if distinct[game.told] is game][:_TOLD]


def watch(
    common: CommonGrammar,
    forests: PackedForests | None,
    told: PackedForests,
    knowledge: Knowledge,
    sentences: np.ndarray,
    luck: np.ndarray,
    reading: int,
    speakers: np.ndarray,
    hearer: int,
) -> list[Game]:
    """Replay a hearer's first games on a copy of it, and keep those in which it had a lesson."""
    player, games = Player(common, forests, knowledge), []
    outcomes = new_outcomes(luck)
    for game, sentence in enumerate(sentences[:_WATCHED].tolist()):
        tree, words = forest_at(told, sentence), _words(common, sentence)
        attempts = list(player.attempts(tree, sentence, reading, luck[game], outcomes[game]))
        if len(attempts) > 1:
            cut = partial(substructures, common, words=words)
            parses = tuple(next(iter(cut(parse)), None) for parse, _ in attempts)
            lessons = tuple(cut(tree, kept=lesson) for _, lesson in attempts[:-1])
            games.append(Game(int(speakers[game]), hearer, cut(tree)[0], parses, lessons))
    return games


def _words(common: CommonGrammar, sentence: int) -> list[str]:
    engine = common.engine
    span = engine.tree_nodes(sentence)
    names = engine.gold.nodes.symbol[span][engine.is_gold_word[span]].tolist()
    return [str(engine.encoding.names[name]) for name in names]


def substructures(
    common: CommonGrammar, tree: Forest, words: Sequence[str], kept: np.ndarray | None = None
) -> tuple[Tree, ...]:
    """The connected parts of a tree that a mask keeps, with no trace of the backbone."""
    labels = common.engine.symbols.bracket_labels
    built: dict[int, tuple[Tree | str, ...]] = {}

    def take(node: int) -> tuple[Tree | str, ...]:
        return built.pop(node, None) or (Tree(labels[tree.symbol[node]], ()),)

    for node in range(len(tree.step)) if kept is None else np.flatnonzero(kept).tolist():
        below = [int(child) for child in (tree.left[node], tree.right[node]) if child >= 0]
        children = tuple(part for child in below for part in take(child))
        children = children or (words[tree.start[node]],)
        label = labels[tree.symbol[node]]
        built[node] = (Tree(label, children),) if label else children
    return tuple(part for parts in built.values() for part in parts if isinstance(part, Tree))

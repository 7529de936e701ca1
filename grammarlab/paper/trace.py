"""A few games told in full."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.grammar.rules import read_word
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.game import Grove, forest_at
from grammarlab.paper.arena import Arena
from grammarlab.paper.games import Listener, new_outcomes
from grammarlab.paper.population import Stock
from grammarlab.tree import Tree

_WATCHED = 50  # of a hearer's games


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
        for turn, parse in enumerate(self.parses):
            verdict = "no parse" if parse is None else "right" if parse == self.told else "wrong"
            lines.append(f"  {verdict:<7} {parse or ''}".rstrip())
            for lesson in self.lessons[turn : turn + 1]:
                lines.append(f"  lesson  {' '.join(map(str, lesson))}")
        return "\n".join(lines)


def watch(
    arena: Arena,
    forests: Grove | None,
    told: Grove,
    stock: Stock,
    sentences: np.ndarray,
    luck: np.ndarray,
    reading: int,
    speakers: np.ndarray,
    hearer: int,
) -> list[Game]:
    """Replay a hearer's first games on a copy of it, and keep those in which it had a lesson."""
    listener, games = Listener(arena, forests, stock), []
    outcomes = new_outcomes(luck)
    for game, sentence in enumerate(sentences[:_WATCHED].tolist()):
        tree, words = forest_at(told, sentence), _words(arena, sentence)
        turns = list(listener.attempts(tree, sentence, reading, luck[game], outcomes[game]))
        if len(turns) > 1:
            parses = tuple(
                next(iter(substructures(arena, parse, words)), None) for parse, _ in turns
            )
            lessons = tuple(substructures(arena, tree, words, lesson) for _, lesson in turns[:-1])
            (whole,) = substructures(arena, tree, words)
            games.append(Game(int(speakers[game]), hearer, whole, parses, lessons))
    return games


def _words(arena: Arena, sentence: int) -> list[str]:
    engine = arena.engine
    span = engine.tree_nodes(sentence)
    names = engine.gold.nodes.symbol[span][engine.is_gold_word[span]].tolist()
    return [read_word(engine.spelling.names[name]) for name in names]


def substructures(
    arena: Arena, tree: Forest, words: Sequence[str], kept: np.ndarray | None = None
) -> tuple[Tree, ...]:
    """The connected parts of a tree that a mask keeps, with no trace of the backbone."""
    labels = arena.engine.symbols.bracket_labels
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

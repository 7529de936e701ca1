"""The paper's games as an onlooker sees them: each parse, and the substructure that followed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from grammarlab.games.trace import Game, Minutes, Watch
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.game import LESSONS
from grammarlab.paper.games.common import CommonGrammar
from grammarlab.scoring import Counts
from grammarlab.tree import Tree


class Scribe:
    """Gathers the games that a watch asks for."""

    def __init__(self, watch: Watch, common: CommonGrammar) -> None:
        self._watch, self._common = watch, common
        self._games: list[Game] = []

    def see(
        self,
        sentence: int,
        told: Forest,
        attempts: Sequence[tuple[Forest, np.ndarray]],
        outcome: np.ndarray,
    ) -> None:
        """`attempts` are the parses, each with the lesson on it. The last has none."""
        watch, number = self._watch, len(self._games)
        if not watch.sees(number):
            return
        cut = partial(substructures, self._common, words=_words(self._common, sentence))
        shown = attempts if watch.tells(number) else ()
        parses = tuple(next(iter(cut(parse)), None) for parse, _ in shown)
        lessons = tuple(cut(told, kept=lesson) for _, lesson in attempts[:-1])
        speaker, brackets = watch.speakers[sentence], Counts(*outcome[:LESSONS].tolist())
        self._games.append(Game(speaker, watch.hearer, cut(told)[0], brackets, parses, lessons))

    def minutes(self) -> Minutes:
        return self._watch.minutes(self._games)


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

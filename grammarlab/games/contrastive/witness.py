"""Contrastive games as an onlooker sees them: the hearer's parse, and the factors that moved."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from grammarlab.engine.analysis import Analysis, by_brackets
from grammarlab.engine.compiled import Engine
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.keys import template_of
from grammarlab.games.contrastive.weights import Learner
from grammarlab.games.trace import Change, Game, Minutes, Watch
from grammarlab.grammar import Grammar
from grammarlab.kernels.brackets import edge_brackets
from grammarlab.kernels.forest import Forest
from grammarlab.scoring import Counts
from grammarlab.tree import Tree

# A lesson moves hundreds of lines. It lists so many of those that it adopts, raises and lowers.
_LISTED = 2
# The key of a pattern, or ~ the row of a rule; the log-factor before, NaN if new; and after.
_Move = tuple[int, float, float]
# The brackets that the hearer had right, the speaker's and its own; and each edge's expected use.
Played = tuple[tuple[int, int, int], np.ndarray]


class Stage(Protocol):
    """What `Forests` hold."""

    grammar: Grammar
    engine: Engine
    index: FeatureIndex

    def by_rule(self, by_step: np.ndarray) -> np.ndarray: ...


class Witness:
    """Looks at a `Learner` between games, and never writes to it. With no watch it does nothing."""

    def __init__(self, watch: Watch | None, stage: Stage) -> None:
        self._watch, self._rules = watch, stage.grammar.rules
        self._stage, self._engine, self._index = stage, stage.engine, stage.index
        self._games: list[tuple[Game, list[_Move]]] = []

    def see(
        self,
        play: Callable[[], Played],
        learner: Learner,
        forest: Forest,
        told: Tree,
        source: int,
    ) -> Played:
        """`play()`, which is one game on the forest by a kernel of `kernels.lesson`.

        `source` is the number of the tree that is `told`.
        """
        watch, number = self._watch, len(self._games)
        if watch is None or not watch.sees(number):
            return play()
        before = self._logs(learner)
        outcome, uses = play()
        moves, unlisted = self._moves(learner, before)
        parses = (self._parse(forest, uses, told),) if watch.tells(number) else ()
        speaker = watch.speakers[source]
        game = Game(speaker, watch.hearer, told, Counts(*outcome), parses, (), unlisted)
        self._games.append((game, moves))
        return outcome, uses

    def minutes(self) -> Minutes:
        if self._watch is None:
            return Minutes()
        names = [name for _, moves in self._games for name, _, _ in moves]
        patterns = iter(self._index.decode(np.array([n for n in names if n >= 0], np.int64)))

        def change(name: int, before: float, after: float) -> Change:
            rule = self._rules[~name] if name < 0 else next(patterns)
            was, now = None if np.isnan(before) else float(np.exp(before)), float(np.exp(after))
            row = self._rules.position(rule)
            if row < 0 or self._rules.is_pattern[row]:
                return Change(rule, None, was, now)
            # A pattern with no test may be a whole rule, whose factor was 1 until now.
            return Change(rule, float(self._rules.counts[0, row]), was or 1.0, now)

        games = [
            game._replace(lessons=(tuple(change(*move) for move in moves),) if moves else ())
            for game, moves in self._games
        ]
        return self._watch.minutes(games)

    def _logs(self, learner: Learner) -> np.ndarray:
        """The log-factors of the rules, if games move them, and then those of the patterns."""
        weights = learner.weights()
        if not len(weights.logs):
            return weights.pattern_logs.copy()
        return np.append(self._stage.by_rule(weights.logs), weights.pattern_logs)

    def _moves(self, learner: Learner, before: np.ndarray) -> tuple[list[_Move], int]:
        """The largest moves of each kind, and the number of the others."""
        keys, after = learner.weights().keys, self._logs(learner)
        rules, known = len(after) - len(keys), len(before)
        moved = np.append(np.flatnonzero(after[:known] != before), np.arange(known, len(after)))
        was = np.append(before[moved[moved < known]], np.full(len(after) - known, np.nan))
        size = after[moved] - np.nan_to_num(was)
        names = ~moved
        names[moved >= rules] = keys[moved[moved >= rules] - rules]
        # Patterns that hold in the same place move alike, and the simplest stands for them all.
        order = np.argsort(template_of(names) * (names >= 0), kind="stable")
        is_new, listed = moved >= known, []
        for kind in is_new & (size != 0), ~is_new & (size > 0), ~is_new & (size < 0):
            own = order[kind[order]]
            _, largest = np.unique(-np.abs(size[own]).round(6), return_index=True)
            listed += own[largest[:_LISTED]].tolist()
        moves = [(int(names[i]), float(was[i]), float(after[moved[i]])) for i in listed]
        return moves, len(moved) - len(listed)

    def _parse(self, forest: Forest, uses: np.ndarray, told: Tree) -> Tree | None:
        """The tree with the brackets that the hearer thought likelier than not."""
        if not uses.any():
            return None
        engine, scores = self._engine, np.zeros(len(uses))
        stage = engine.symbols, forest, engine.fragments, engine.weights, scores
        heard = Analysis(*stage, 0.0, uses, edge_brackets(forest, engine.symbols.shown), 0.5)
        parse = by_brackets([heard], told.sentence())
        return parse if isinstance(parse, Tree) else None

"""The rules and forests that all agents of one backbone share."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from grammarlab.engine.compiled import UNLISTED, Engine, spell
from grammarlab.errors import LimitError
from grammarlab.games.edits import in_backbone, is_fresh
from grammarlab.games.sightings import remaining
from grammarlab.games.syllabus import Syllabus
from grammarlab.grammar import Backbone
from grammarlab.kernels.conditions import Templates
from grammarlab.kernels.forest import Forest
from grammarlab.parser import BEAM

VALIDATION = -1  # as the number of a turn

# Narrow forests make quick games. But a step that is dearer than the beam would then show only
# where the speaker's tree has it, and its factor would soar: so some forests are wide.
_GAME_BEAMS = (9.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0, 6.0)
_EDGES_A_WORD = 150
_FORGOTTEN = 0.2  # the count of a step that the hearer knows only from the present turn


class Classroom:
    """The arrays `pinned`, `still`, `droppable` and `size` go by the engine's fragments."""

    def __init__(self, syllabus: Syllabus, backbone: Backbone) -> None:
        grammar = in_backbone(syllabus.grammar, syllabus.edits, syllabus.training, backbone)
        engine = Engine(grammar, 0, spell(grammar, syllabus.texts))
        self.grammar, self.engine, self.book = grammar, engine, syllabus.book.copy()
        self.book.templates_for(engine, np.zeros(0, np.int64))  # numbers this backbone's subjects
        self._wanted = syllabus.templates

        self._seen = np.zeros(len(engine.counts))
        self._seen_in = []
        for trees in (*syllabus.turns, syllabus.held_out):
            seen = engine.occurrences(trees)
            self._seen += seen
            self._seen_in.append((np.flatnonzero(seen), seen[seen > 0]))

        is_step = np.arange(len(engine.counts)) < len(engine.parent)
        self._is_word = is_step & engine.is_lexical[engine.fragments.step]
        self.pinned = self.fragments_of(grammar.pinned)
        # What is there only for having occurred twice vanishes if it would not have.
        self._optional = ~is_step & ~self.fragments_of(syllabus.edits.kept)
        self._optional &= grammar.model == "fragments"
        self.droppable = self._optional & is_fresh(syllabus.grammar) & (engine.counts > 0)
        # Lessons could only ever lower a mutant that no tree shows, and say nothing on words.
        self.still = self._is_word | (self.fragments_of(grammar.origins) & (self._seen == 0))
        self.still[UNLISTED] = True
        self.size = np.zeros(len(engine.counts), int)
        for _ in range(syllabus.grammar.fragment_size or 0):
            self.size = 1 + self.size[engine.fragments.left] + self.size[engine.fragments.right]
            self.size[0] = 0

        self._forests: dict[int, Forest] = {}
        for turn, trees in enumerate(syllabus.turns):
            self._grow(turn, trees)
        self._grow(VALIDATION, syllabus.validation)

    def fragments_of(self, rules: Container[str]) -> np.ndarray:
        chosen = np.array([rule in rules for rule in self.grammar.rules], float)
        return self.engine.by_fragment(chosen) > 0

    def counts_in(self, turn: int) -> tuple[np.ndarray, np.ndarray]:
        """The hearer's counts during a turn, and the fragments that it knows from no other."""
        fragments, times = self._seen_in[turn]
        counts, forgotten = self.engine.counts.copy(), np.zeros(len(self._seen), bool)
        forgotten[fragments] = times == self._seen[fragments]
        left = remaining(counts[fragments], self._seen[fragments], times)
        floor = _FORGOTTEN * (self._is_word[fragments] | (turn != VALIDATION))
        least = np.minimum(counts[fragments], floor)
        optional = self._optional[fragments]
        counts[fragments] = np.where(optional, left * (left >= 2), np.maximum(left, least))
        return counts, forgotten

    def _grow(self, turn: int, trees: np.ndarray) -> None:
        engine, (counts, _) = self.engine, self.counts_in(turn)
        weights = engine.chart_weights(counts, engine.normalize(counts, counts))
        for tree in trees.tolist():
            leaves = engine.tree_leaves(tree)
            try:
                chart = engine.chart.fill(weights, leaves)
            except LimitError:
                continue
            told = turn != VALIDATION
            forest = engine.chart.forest(
                weights,
                leaves,
                chart,
                _GAME_BEAMS[tree % len(_GAME_BEAMS)] if told else BEAM,
                gold=engine.gold,
                gold_root=int(engine.gold.nodes.roots[tree]) if told else -1,
                edges_per_word=_EDGES_A_WORD,
            )
            if forest:  # Forests are most of the memory, and few need more than 16 bits.
                packed = (a.astype(np.int16) if a.max() < 1 << 15 else a for a in forest)
                self._forests[tree] = Forest(*packed)

    def forest(self, tree: int) -> Forest | None:
        """None where the backbone has no parse."""
        packed = self._forests.get(tree)
        return Forest(*(array.astype(np.int32) for array in packed)) if packed else None

    def templates(self, keys: np.ndarray) -> tuple[Templates, Templates]:
        """For these conditions and new ones. Lessons put none on a pinned or deleted step."""
        on_nodes, on_edges = self.book.templates_for(self.engine, keys, self._wanted)
        steps = len(on_edges.subjects)
        barred = self.pinned[:steps] | (self.engine.counts[:steps] == 0)
        on_edges.subjects[barred & ~np.isin(on_edges.subjects, self.book.subject_of(keys))] = -1
        return on_nodes, on_edges

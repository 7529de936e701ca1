"""The forests that all agents of one voice share.

Most of a forest is analyses that a few lessons rule out for good. So a scout hears each sentence
once as its forest is grown, and only the edges that it still doubts are kept for the games.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from grammarlab.engine.chart import forget_charts
from grammarlab.engine.forest_patterns import in_gold
from grammarlab.engine.keys import subject_of
from grammarlab.engine.layout import lookup_for, templates_for
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.growing import VALIDATION, Grower, Packed
from grammarlab.games.contrastive.weights import Learner, Weights
from grammarlab.games.contrastive.witness import Played, Witness
from grammarlab.grammar import Backbone, Voice
from grammarlab.grammar.rules import Kind
from grammarlab.grammar.table import RuleTable, log_of
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.lesson import Learning, play_patterns
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.sites import Lookup
from grammarlab.society import Genes, genes_by_voice
from grammarlab.tree import Tree

_DEFAULT = Backbone("left", 1)
# For the founders, unless the grammar's backbone was chosen by hand. The first is that of the
# result. Where tags are rare, steps that remember nothing come first, and see the tags' classes.
_BACKBONES = (_DEFAULT, Backbone("right", 0), Backbone("right", 1), Backbone("left", 0))
_COARSE = (
    Backbone("right", 0, classes=True),
    Backbone("left", 0, classes=True),
    _DEFAULT,
    Backbone("right", 1, classes=True),
)
# The rates are shares of the agent's.
_PROPOSING = Learning(rate=0.0, pattern_rate=0.4, margin=0.75, surprise=0.3)
_PLAIN = Learning(rate=1.0, pattern_rate=0.5, margin=0.75, surprise=np.inf)
# A forest's beam, and the least expected use of an edge that stays. Without some wide forests,
# games would not teach what to do with what the others lack.
_NARROW, _WIDE, _WIDE_EVERY = (7.0, 3e-4), (10.0, 1e-6), 8
_VALIDATION_DOUBT = 1e-4
_PART, _PARTS = 600, 6  # so many trees are enough to propose patterns from


class Told(NamedTuple):
    """A sentence of a game."""

    forest: Forest
    values: np.ndarray
    fold: int
    number: int
    tree: Tree


def founders(corpus: Corpus) -> list[Genes]:
    grammar = corpus.grammar
    is_unchosen = grammar.voices == (Voice(backbone=_DEFAULT),) and grammar.settings.recombine
    # A backbone that forgot all siblings would build phrases with two heads, or none.
    is_unchosen &= not corpus.is_of_dependencies
    if is_unchosen and grammar.model.learns_patterns and not corpus.is_evolved:
        return [*map(Genes, _COARSE if corpus.has_rare_tags else _BACKBONES)]
    return genes_by_voice(grammar)


def part_of(corpus: Corpus, genes: Genes) -> slice:
    """Where agents only propose, each voice hears a part of a large treebank."""
    parts = (
        max(min(len(corpus.trees) // _PART, _PARTS), 1)
        if corpus.grammar.model.learns_patterns
        else 1
    )
    voices = [own.voice for own in founders(corpus)]
    return slice(voices.index(genes.voice) % parts if genes.voice in voices else 0, None, parts)


class Forests:
    """`prior` has the patterns that came in. `scouted` is what the scout learned on its way."""

    def __init__(self, corpus: Corpus, genes: Genes, part: slice | None = None) -> None:
        grower, self.index, self._subjects = Grower(corpus, genes), corpus.index, corpus.subjects
        self.grammar, self.engine, self.step_logs = grower.grammar, grower.engine, grower.step_logs
        table = self.grammar.rules
        self._wanted = corpus.wanted(genes.backbone.direction)
        self._moves_rules = not self.grammar.model.learns_patterns
        # The entries of flat rules. Each has a top step of its own, which stands for it in games.
        self._flat = np.flatnonzero(table.kinds[self.engine.entry_rule] == Kind.PLAIN)
        self.prior = self.recall(corpus, table)
        # Lessons could only raise a step that the present fold alone shows, and only lower a mutant
        # that no tree shows.
        mutants = self._by_step(table.is_mutant) > 0
        here = np.array(grower.seen_in)[:, : len(mutants)]
        everywhere = here.sum(axis=0)
        self._still = (here == everywhere) & ((everywhere > 0) | mutants)

        self.games, self.trees = Packed(), Packed()
        scout, manner = self._learner(corpus, self.prior), self._manner(genes)
        lookup = self.lookup(self.prior.keys, with_parents=False)
        heard = corpus.shuffled(np.random.default_rng(0))[part or part_of(corpus, genes)]
        for fold, number in [*heard, *((VALIDATION, n) for n in corpus.validation.tolist())]:
            tree = corpus.trees[number]
            if fold == VALIDATION:
                forest, doubt = grower.untold(number), _VALIDATION_DOUBT
            else:
                beam, doubt = _NARROW if number % _WIDE_EVERY else _WIDE
                forest = grower.told(fold, number, tree, beam)
            if forest:
                told = Told(forest, corpus.values[number], fold, number, tree)
                _, uses = self._play(told, lookup, scout, manner)
                gold = in_gold(forest)
                self.games.put(number, narrow(forest, (uses > doubt) | gold)[0])
                self.trees.put(number, narrow(forest, gold)[0])
        self.scouted = scout.weights()
        forget_charts()

    def recall(self, corpus: Corpus, table: RuleTable) -> Weights:
        """`table` has the grammar's rows first."""
        return self._with_steps(Weights.of(corpus.on_phrases(table), self.index), table)

    def _with_steps(self, weights: Weights, table: RuleTable) -> Weights:
        if not self._moves_rules:
            return weights
        is_free = self._by_step(~table.pinned) == 1
        return weights.with_steps(self._by_step(log_of(table.factors[0])), ~is_free)

    def _by_step(self, by_rule: np.ndarray) -> np.ndarray:
        engine, flat = self.engine, self._flat
        steps, size = engine.fragments.step[engine.entry_fragment[flat]], len(engine.parent)
        sums = np.bincount(steps, by_rule[engine.entry_rule[flat]], size)
        return sums / np.maximum(np.bincount(steps, minlength=size), 1)

    def by_rule(self, by_step: np.ndarray) -> np.ndarray:
        """A rule that holds under several ancestors has a step for each, and gets their mean."""
        engine, flat = self.engine, self._flat
        own = by_step[engine.fragments.step[engine.entry_fragment[flat]]] * engine.entry_share[flat]
        return np.bincount(engine.entry_rule[flat], own, len(self.grammar.rules))

    def lookup(self, keys: np.ndarray, with_parents: bool = True) -> Lookup:
        wanted, subjects = {} if self._moves_rules else self._wanted, self._subjects
        if not with_parents:
            keys = keys[~self.index.tests_parent(subject_of(keys))]
            subjects = subjects[~self.index.tests_parent(subjects)]
            wanted = {kind: names for kind, names in wanted.items() if kind % 2 == 0}
        found = templates_for(self.index, keys, wanted, subjects)
        return lookup_for(self.index, self.engine.symbols, found)

    def _manner(self, genes: Genes) -> Learning:
        kind = _PLAIN if self._moves_rules else _PROPOSING
        rate, pattern_rate = genes.rate * kind.rate, genes.rate * kind.pattern_rate
        return kind._replace(rate=rate, pattern_rate=pattern_rate)

    def _learner(self, corpus: Corpus, weights: Weights) -> Learner:
        return Learner(weights, 0 if self._moves_rules else corpus.words)

    def _play(self, told: Told, lookup: Lookup, learner: Learner, manner: Learning) -> Played:
        forest, values, fold, number, _ = told
        learner.make_room(0 if self._moves_rules else int(forest.end[-1]))
        stage = forest, self.engine.symbols.shown, lookup, values
        steps = self.step_logs[fold], learner.factors, self._still[fold]
        return play_patterns(*stage, *steps, learner.learned, number, manner)

    def hear(
        self,
        corpus: Corpus,
        genes: Genes,
        weights: Weights,
        rng: np.random.Generator,
        witness: Witness,
    ) -> tuple[Weights, list[tuple[int, int, int]]]:
        """One game for each forest, in random order."""
        learner, lookup, outcomes = self._learner(corpus, weights), self.lookup(weights.keys), []
        for fold, number in corpus.shuffled(rng):
            if forest := self.games.get(number):
                told = Told(forest, corpus.values[number], fold, number, corpus.trees[number])
                play = partial(self._play, told, lookup, learner, self._manner(genes))
                outcomes.append(witness.see(play, learner, forest, told.tree, number)[0])
        return learner.weights(), outcomes

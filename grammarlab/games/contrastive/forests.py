"""The forests that all agents of one voice share.

Most of a forest is analyses that a few lessons rule out for good. So a scout hears each sentence
once as its forest is grown, and only the edges that it still doubts are kept for the games.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from grammarlab.base.spool import Spool
from grammarlab.engine.chart import forget_charts
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.forest_patterns import in_gold
from grammarlab.engine.keys import subject_of
from grammarlab.engine.layout import lookup_for, templates_for
from grammarlab.engine.subjects import Wanted
from grammarlab.games.contrastive.corpus import Corpus, read_corpus
from grammarlab.games.contrastive.growing import (
    FORGOTTEN,
    VALIDATION,
    Packed,
    grow,
    grow_lesson,
    with_nearest_tree,
)
from grammarlab.games.contrastive.tags import ON_TAGS
from grammarlab.games.contrastive.templates import recurring_subjects, templates
from grammarlab.games.contrastive.weights import HANDICAP, SURPRISE, Learner, Weights
from grammarlab.games.contrastive.witness import Played, Witness
from grammarlab.games.occurrences import remaining
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import RuleTable, log_of
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.lesson import Learning, play_patterns
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.sites import Lookup
from grammarlab.society import Genes, Society, genes_by_voice
from grammarlab.tree import Tree

DEFAULT = Backbone("left", 1)
# For the founders after the first, unless the grammar's backbone was chosen by hand. Where tags are
# rare, steps that remember nothing come first, and see only the tags' classes.
_BACKBONES = (Backbone("right", 0), Backbone("right", 1), Backbone("left", 0))
_COARSE = (
    Backbone("right", 0, classes=True),
    Backbone("left", 0, classes=True),
    Backbone("right", 1, classes=True),
)
# The patterns' rate is a share of the agent's. A fixed set of them bears a harder handicap.
ADOPTING = Learning(rate=0.0, pattern_rate=0.4, margin=HANDICAP, surprise=SURPRISE)
TUNING = Learning(rate=0.0, pattern_rate=0.6, margin=1.3, surprise=np.inf)
_PLAIN = Learning(rate=1.0, pattern_rate=0.5, margin=HANDICAP, surprise=np.inf)
# A toll keeps down the noise of large moves.
CONTESTING = Learning(rate=0.0, pattern_rate=1.2, margin=1.2, surprise=np.inf)
# An evolved grammar's patterns move slowly, and new ones pay a high toll, or else a few trees would
# undo what thousands have taught.
_ADAPTING = Learning(rate=0.0, pattern_rate=0.6, margin=0.5, surprise=np.inf, toll=2.4)
_EVOLVED_PACE = 0.06
_HEARSAY_HANDICAP = 0.5  # of the handicap, where the speaker is a parser and may be wrong
# A forest's beam, and the least expected use of an edge that stays. One forest in so many is wide,
# or else the games would not teach what to do with the analyses that the others lack.
_USUAL, _WIDE, _FOR_VALIDATION = (7.0, 3e-4), (10.0, 1e-6), (9.0, 1e-4)
_WIDE_EVERY = 8
_PART = 6000  # trees, which are enough to adopt patterns from
_FOR_LESSONS = (8.0, 3e-4)  # wider, as the speaker's tree is not added


class Told(NamedTuple):
    """A sentence of a game. Lessons from text are numbered after the corpus's trees."""

    forest: Forest
    values: np.ndarray
    fold: int
    number: int
    tree: Tree


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """The founders' genes, and the subjects on which lessons may adopt patterns.

    A large treebank is cut into `parts`, and each founder's voice hears only one of them.
    """

    founders: list[Genes]
    subjects: np.ndarray
    parts: int

    def genes(self) -> list[Genes]:
        return self.founders

    def part_of(self, genes: Genes) -> slice:
        seat = [own.voice for own in self.founders].index(genes.voice) if self.parts > 1 else 0
        return slice(seat % self.parts, None, self.parts)


def _tries_backbones(grammar: Grammar) -> bool:
    is_unchosen = grammar.voices == (Voice(backbone=DEFAULT),) and grammar.settings.recombine
    return is_unchosen and grammar.model.learns_patterns and not grammar.rules.is_learned.any()


def parts_of(society: Society) -> int:
    most = min(len(society.agents), 1 + len(_BACKBONES)) if _tries_backbones(society.grammar) else 1
    return max(min(len(society.owners) // _PART, most), 1)


def prepare(society: Society, adopts: bool = True) -> tuple[Corpus, Source]:
    corpus = read_corpus(society, [templates("left", True), templates("right", True), ON_TAGS])
    grammar, genes = society.grammar, genes_by_voice(society.grammar)
    table, subjects = grammar.rules, []
    if corpus.adopts and adopts:
        barred = {*map(Rule, corpus.tags), *table.take(table.pinned)}
        found = recurring_subjects(grammar.trees)
        subjects = [subject for subject in found if subject._replace(tests=()) not in barred]
    if _tries_backbones(grammar):
        genes += map(Genes, _COARSE if corpus.has_rare_tags else _BACKBONES)
    numbers = corpus.index.number_subjects(subjects)
    return corpus, Source(genes, numbers[corpus.index.kinds()[numbers] >= 0], parts_of(society))


def learning(corpus: Corpus, genes: Genes, kind: Learning) -> Learning:
    """`kind` is that of the games, unless the grammar has evolved before."""
    if not corpus.grammar.model.learns_patterns:
        kind = _PLAIN
    elif corpus.is_evolved:
        kind = _ADAPTING._replace(surprise=kind.surprise)
    return kind._replace(rate=genes.rate * kind.rate, pattern_rate=genes.rate * kind.pattern_rate)


class Forests:
    """`prior` has the patterns that came in. `scouted` is what the scout learned on its way.

    With `keys`, the scout has those patterns and adopts no others.
    """

    def __init__(
        self, corpus: Corpus, source: Source, genes: Genes, keys: np.ndarray | None = None
    ) -> None:
        grammar, self.index = corpus.grammar, corpus.index
        voices = [own.voice for own in genes_by_voice(grammar)]
        grammar = grammar.solo(voices.index(genes.voice) if genes.voice in voices else 0)
        self.grammar = grammar = replace(grammar, voices=(Voice(backbone=genes.backbone),))
        self.engine = engine = Engine(grammar, 0, encode(grammar, corpus.trees))
        self._subjects = source.subjects
        self._wanted = templates(genes.backbone.direction, corpus.has_rare_tags)
        given = Weights.of(corpus.on_phrases(grammar.rules), self.index)
        self._pace, self._trees = _EVOLVED_PACE if corpus.is_evolved else 1.0, len(corpus.trees)
        self._moves_rules = not grammar.model.learns_patterns
        # The entries of flat rules. Each has a top step of its own, which stands for it in games.
        self._flat = np.flatnonzero(grammar.rules.kinds[engine.entry_rule] == Kind.PLAIN)
        self.prior = self._with_steps(given.slowed(self._pace, given.keys), grammar.rules)

        # Rules' factors are left out here, or patterns would be learned that undo those edits.
        seen_in = [engine.occurrences(trees) for trees in (*corpus.folds, corpus.held_out)]
        seen, step_weights = np.sum(seen_in, axis=0), []
        for here in seen_in:
            least = np.minimum(engine.counts, FORGOTTEN * (here is not seen_in[VALIDATION]))
            counts = np.maximum(remaining(engine.counts, seen, here), least)
            step_weights.append(engine.step_weights(counts, engine.normalize(counts, counts)))
        self.step_logs = log_of(np.where(engine.is_lexical, 1.0, step_weights))
        # Lessons could only raise a step that the present fold alone shows, and only lower a mutant
        # that no tree shows.
        mutants = self._by_step(grammar.rules.is_mutant) > 0
        here = np.array(seen_in)[:, : len(mutants)]
        everywhere = here.sum(axis=0)
        self._still = (here == everywhere) & ((everywhere > 0) | mutants)

        self.games, self.trees = Packed(), Packed()
        adopts, start = corpus.adopts and keys is None, self.reset(keys)
        scout = Learner(start, corpus.words * adopts)
        manner = learning(corpus, genes, ADOPTING if adopts else TUNING)
        lookup = self.lookup(start.keys, adopts, with_parents=False)
        heard = corpus.shuffled(np.random.default_rng(0))
        heard = heard[source.part_of(genes)] if keys is None else heard
        heard += [(VALIDATION, tree) for tree in corpus.validation.tolist()]
        weights = [engine.chart.weigh(own) for own in step_weights]
        for fold, tree in heard:
            is_told = fold != VALIDATION
            beam, doubt = (_USUAL if tree % _WIDE_EVERY else _WIDE) if is_told else _FOR_VALIDATION
            if forest := grow(engine, weights[fold], tree, beam, is_told):
                words = len(corpus.sentences[tree].words)
                if is_told and (forest.left[in_gold(forest)] < 0).sum() < words:  # a rule is gone
                    forest = with_nearest_tree(forest, engine.symbols, corpus.trees[tree])
                scout.make_room(words * adopts)
                told = Told(forest, corpus.values[tree], fold, tree, corpus.trees[tree])
                _, uses = self.play(told, lookup, scout, manner)
                gold = in_gold(forest)
                self.games.put(tree, narrow(forest, (uses > doubt) | gold)[0])
                self.trees.put(tree, narrow(forest, gold)[0])
        self.scouted = scout.weights()
        del scout  # before the next learner is made

        def lessons() -> Iterator[Told]:
            fixed, learner = manner._replace(surprise=np.inf), Learner(self.scouted, 0)
            for number, tree in enumerate(corpus.lessons, len(corpus.trees)):
                beam, doubt = _FOR_LESSONS if number % _WIDE_EVERY else _WIDE
                if forest := grow_lesson(engine, weights[VALIDATION], tree, beam):
                    words, tags = tree.sentence()
                    values = self.index.describe(words, tags or ())
                    told = Told(forest, values, VALIDATION, number, tree)
                    _, uses = self.play(told, lookup, learner, fixed)
                    yield told._replace(forest=narrow(forest, (uses > doubt) | in_gold(forest))[0])

        self.lessons = Spool(lessons() if corpus.lessons else (), lambda _: "")
        forget_charts()

    def told(self, corpus: Corpus, rng: np.random.Generator) -> Iterator[Told]:
        """One pass, in random order."""
        trees = [turn for _ in range(corpus.retellings) for turn in corpus.shuffled(rng)]
        own = (
            Told(forest, corpus.values[tree], fold, tree, corpus.trees[tree])
            for fold, tree in trees
            if (forest := self.games.get(tree))
        )
        return self.lessons.shuffled_into(own, len(trees), rng)

    def reset(self, keys: np.ndarray | None) -> Weights:
        """These patterns before any lesson: at 1, or as they came in. By default, those alone."""
        if keys is None:
            return self.prior
        new = keys[~np.isin(keys, self.prior.keys)]
        return self.prior.with_only(np.isin(self.prior.keys, keys)).with_keys(new)

    def suits(self, keys: np.ndarray) -> np.ndarray:
        """Which patterns this voice might adopt. Those of another direction would slow it down."""
        return np.isin(self.index.forms(keys), self.index.forms_of(self._wanted))

    def recall(self, corpus: Corpus, table: RuleTable) -> Weights:
        """`table` has the grammar's rows first."""
        weights = Weights.of(corpus.on_phrases(table), self.index)
        return self._with_steps(weights.slowed(self._pace, self.prior.keys), table)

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

    def lookup(self, keys: np.ndarray, adopts: bool, with_parents: bool = True) -> Lookup:
        wanted: Wanted = self._wanted if adopts else {}
        subjects = self._subjects[: None if adopts else 0]
        if not with_parents:
            keys = keys[~self.index.tests_parent(subject_of(keys))]
            subjects = subjects[~self.index.tests_parent(subjects)]
            wanted = {kind: names for kind, names in wanted.items() if kind % 2 == 0}
        found = templates_for(self.index, keys, wanted, subjects)
        return lookup_for(self.index, self.engine.symbols, found)

    def play(self, told: Told, lookup: Lookup, learner: Learner, manner: Learning) -> Played:
        forest, values, fold, number, _ = told
        labels, logs = self.engine.symbols.shown, self.step_logs[fold]
        if number >= self._trees:
            manner = manner._replace(margin=_HEARSAY_HANDICAP * manner.margin)
        steps = logs, learner.factors, self._still[fold]
        return play_patterns(
            forest, labels, lookup, values, *steps, learner.learned, number, manner
        )

    def hear(
        self,
        corpus: Corpus,
        told: Iterable[Told],
        weights: Weights,
        manner: Learning,
        witness: Witness | None = None,
    ) -> tuple[Weights, list[tuple[int, int, int]]]:
        """One game for each sentence that is `told`."""
        adopts = manner.surprise < np.inf
        learner, outcomes = Learner(weights, corpus.words * adopts), []
        lookup, witness = self.lookup(weights.keys, adopts), witness or Witness(None, self)
        for one in told:
            learner.make_room(int(one.forest.end[-1]) * adopts)
            play = partial(self.play, one, lookup, learner, manner)
            speaker = one.number if one.number < self._trees else "the text"
            outcomes.append(witness.see(play, learner, one.forest, one.tree, speaker)[0])
        return learner.weights(), outcomes

"""The judges: agents who play the default games with most speakers, and judge the others' trees.

No judge has counted the rules of the fold that it judges. A rule that only that fold has is left
with a small count, so that even an absurd tree has odds.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.encoding import Encoding
from grammarlab.engine.forest_patterns import ForestPatterns, in_gold
from grammarlab.engine.tracing import Tracer
from grammarlab.games.contrastive.corpus import Corpus, read_corpus
from grammarlab.games.contrastive.forests import Forests
from grammarlab.games.contrastive.hearer import learn
from grammarlab.games.dealing import deal
from grammarlab.induction import induce
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.inside import edge_uses
from grammarlab.running import Run
from grammarlab.society import Agent
from grammarlab.tree import Tree

_SPEAKERS = 5
_UNHEARD = 2  # speakers whom a judge does not hear, and so the judges of each tree
# What a judge pays, in nats, for each bracket that it adds to the treebank's or takes away.
_TRUST = 4.0


class Panel:
    """Trees are asked for by their number."""

    def __init__(self, trees: Sequence[Tree], seed: int, run: Run) -> None:
        run.report(0.0, "parsing")
        society = deal(induce(trees), _SPEAKERS, seed)
        corpus = read_corpus(replace(society, held_out=np.zeros_like(society.held_out)))
        agent, speakers = society.agents[0], [society.owners[fold[0]] for fold in corpus.folds]
        self._forests, self._values = Forests(corpus, agent.genes, slice(None)), corpus.values
        self._tracer, self._ones = (
            Tracer(self._forests.engine),
            np.ones(len(self._forests.engine.weights)),
        )
        hears = [[(s - j) % _SPEAKERS >= _UNHEARD for s in speakers] for j in range(_SPEAKERS)]
        calls = [(self._forests, corpus, agent, own, [seed, j]) for j, own in enumerate(hears)]
        judges = []
        for judge in run.workers.map(_taught, calls):
            judges.append(judge)
            run.report(0.3 + 0.4 * len(judges) / _SPEAKERS, "learning")
        self._judges = [
            [judge for judge, own in zip(judges, hears, strict=True) if not own[fold]]
            for fold in range(len(speakers))
        ]
        self._fold = {n: fold for fold, own in enumerate(corpus.folds) for n in own.tolist()}

    def has_parsed(self, number: int) -> bool:
        return self._forests.games.get(number) is not None

    def analyses(self, number: int) -> list[Analysis]:
        """What each judge believes of the sentence, when it has been shown the brackets."""
        whole = self._forests.games.get(number)
        assert whole is not None
        engine = self._forests.engine
        weighed = self._weighed(number, whole, _trust(whole, engine.symbols.shown))
        found = (Analysis.of(engine, forest, self._ones, scores) for forest, scores in weighed)
        return [analysis for analysis in found if analysis]

    def log_weight(self, number: int, tree: Tree) -> float:
        """The mean over the judges, for any tree over the sentence and its tags."""
        forest, lacking, _ = self._tracer.trace(Encoding([tree], tree.label))
        if lacking[forest.left >= 0].any():
            return -np.inf
        return float(np.mean([edge_uses(*own)[0] for own in self._weighed(number, forest)]))

    def _weighed(
        self, number: int, forest: Forest, extra: np.ndarray | float = 0.0
    ) -> list[tuple[Forest, np.ndarray]]:
        fold = self._fold[number]
        scores = self._forests.step_logs[fold][forest.step] + extra
        return [judge.weigh(forest, scores, self._values[number]) for judge in self._judges[fold]]


def _taught(
    forests: Forests, corpus: Corpus, agent: Agent, hears: list[bool], seed: list[int]
) -> ForestPatterns:
    """What an agent who knows no patterns learns from the folds that it `hears`."""
    folds = [fold if heard else fold[:0] for fold, heard in zip(corpus.folds, hears, strict=True)]
    weights = learn(forests, replace(corpus, folds=folds), agent, forests.prior, seed).state
    symbols = forests.engine.symbols
    return ForestPatterns(forests.index, symbols, weights.keys, weights.averages()[1])


def _trust(forest: Forest, shown: np.ndarray) -> np.ndarray:
    """By edge, a gain for a bracket that the tree has, under whatever label, and a loss for others.

    A phrase whose only child is a phrase counts as a bracket of its own.
    """
    node = np.repeat(np.arange(len(forest.symbol)), np.diff(forest.first))
    is_phrase = (shown[forest.symbol[node]] >= 0) & (forest.left >= 0)
    has_phrase = np.bincount(node, is_phrase, len(forest.symbol)) > 0
    is_stacked = (forest.right < 0) & has_phrase[forest.left]
    place = (forest.start[node].astype(np.int64) << 16 | forest.end[node]) << 1 | is_stacked
    is_told = np.isin(place, place[in_gold(forest) & is_phrase])
    return np.where(is_told, _TRUST, -_TRUST) * is_phrase

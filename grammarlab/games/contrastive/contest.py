"""Patterns compete for a place in the grammar.

An agent's own factors say little about which to keep, as patterns that say much the same have
shared them out. In a contest, the first to pay its toll leaves the others nothing to gain.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.forests import CONTESTING, Forests, learning
from grammarlab.games.contrastive.weights import Weights
from grammarlab.society import Genes


class Round(NamedTuple):
    """Games from factors of 1. The result is their average, but for the first `unsettled` passes.

    A factor moves once the lessons' net pull is `toll` times what chance would give.
    """

    toll: float
    unsettled: int
    passes: int


CONTEST, REFIT = Round(1.7, 1, 1), Round(1.1, 0, 3)
_FEW_WORDS = 50_000  # with fewer, factors take twice the passes to pay their tolls and settle


def play_round(
    forests: Forests,
    corpus: Corpus,
    genes: Genes,
    keys: np.ndarray,
    terms: Round,
    rng: np.random.Generator,
) -> Weights:
    """The patterns that came in with the grammar pay no toll."""
    manner = learning(corpus, genes, CONTESTING)
    toll = max(terms.toll, manner.toll) * manner.pattern_rate
    weights = forests.reset(keys).with_toll(toll, forests.prior.keys)
    times = 2 if corpus.words < _FEW_WORDS and not corpus.lessons else 1
    for passes in times * terms.unsettled, times * terms.passes:
        weights = weights.at(weights.pattern_logs)._replace(clock=np.ones(1, np.int64))
        told = (one for _ in range(passes) for one in forests.told(corpus, rng))
        weights = forests.hear(corpus, told, weights, manner)[0]
    return weights

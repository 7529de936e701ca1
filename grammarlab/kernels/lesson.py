"""The contrastive lesson.

Each log-factor moves by its expected use in the speaker's tree less its expected use in the
hearer's forest (AdaGrad). Where the hearer errs and no pattern covers the place, the lesson
proposes one; it is adopted when a second speaker proposes it too.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.brackets import edge_brackets, pool
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.inside import edge_uses
from grammarlab.kernels.jit import inlined, kernel
from grammarlab.kernels.sites import (
    Lookup,
    Templates,
    pattern_keys,
    score_forest,
    sum_by_site,
)
from grammarlab.kernels.table import enter, locate, peek

COLUMNS = 3
SQUARES, WEIGHTED, PENDING = range(COLUMNS)
PATTERNS, PROPOSALS, CLOCK = range(3)
_NEGLIGIBLE = 0.01


class Factors(NamedTuple):
    """Log-factors, and for each a row of SQUARES, WEIGHTED, PENDING.

    WEIGHTED sums each move times the clock, so that the running average is
    `logs - WEIGHTED / clock`. SQUARES is infinite for a factor that must not move.
    """

    logs: np.ndarray
    sums: np.ndarray


class Learned(NamedTuple):
    """Patterns by key, proposals with their first speaker, and PATTERNS, PROPOSALS, CLOCK."""

    factors: Factors
    keys: np.ndarray
    table: np.ndarray
    proposals: np.ndarray
    counters: np.ndarray


class Learning(NamedTuple):
    """Rates for steps and patterns, a wrong bracket's handicap, the error that proposes."""

    rate: float
    pattern_rate: float
    margin: float
    surprise: float


class Brackets(NamedTuple):
    """By edge: its bracket's key or -1, and whether the speaker's tree has it, and the key."""

    keys: np.ndarray
    in_gold: np.ndarray
    correct: np.ndarray


@inlined
def _move(logs: np.ndarray, sums: np.ndarray, i: int, rate: float, clock: int) -> float:
    gradient, sums[i, PENDING] = sums[i, PENDING], 0.0
    if abs(gradient) < _NEGLIGIBLE:
        return 0.0
    sums[i, SQUARES] += gradient * gradient
    move = rate * gradient / np.sqrt(sums[i, SQUARES])
    logs[i] += move
    sums[i, WEIGHTED] += move * clock
    return move


@kernel
def _teach_patterns(
    learned: Learned,
    templates: Templates,
    values: np.ndarray,
    sites: np.ndarray,
    gradients: np.ndarray,
    speaker: int,
    learning: Learning,
) -> None:
    """`gradients` go by site. The caller has left room in `learned`."""
    logs, sums = learned.factors
    table, proposals, counters = learned.table, learned.proposals, learned.counters
    counters[CLOCK] += 1
    pulled, pulls, count = np.empty_like(sites), np.empty_like(gradients), 0
    for i in range(len(sites)):
        if abs(gradients[i]) > _NEGLIGIBLE:
            pulled[count], pulls[count] = sites[i], gradients[i]
            count += 1
    keys, where = pattern_keys(pulled[:count], templates, values)
    places, count = np.empty(len(keys), np.int64), 0
    for i in range(len(keys)):
        places[i] = peek(table, keys[i])
    for i in range(len(keys)):
        key, gradient, found = keys[i], pulls[where[i]], places[i]
        if found < 0 and key >= 0 and abs(gradient) > learning.surprise:
            place = locate(proposals, key)
            if proposals[place] < 0:
                if 3 * counters[PROPOSALS] < len(proposals):
                    proposals[place], proposals[place + 1] = key, speaker
                    counters[PROPOSALS] += 1
            elif proposals[place + 1] != speaker and counters[PATTERNS] < len(logs):
                found = enter(table, key, counters[PATTERNS])
                learned.keys[found] = key
                counters[PATTERNS] += found == counters[PATTERNS]
        if found >= 0:
            sums[found, PENDING] += gradient
            places[count] = found
            count += 1
    for i in range(count):
        _move(logs, sums, places[i], learning.pattern_rate, counters[CLOCK])


@kernel
def handicapped(forest: Forest, labels: np.ndarray, scores: np.ndarray, margin: float) -> Brackets:
    """Adds the margin to the scores of the edges that build a wrong bracket, and takes it off the
    others. Tags and the root are given, and count as no brackets."""
    in_gold = np.zeros(len(scores))
    for edge in forest.gold:
        if edge >= 0:
            in_gold[edge] = 1.0
    keys = edge_brackets(forest, labels)
    correct = pool(keys, in_gold)
    for edge in range(len(scores)):
        if forest.left[edge] < 0 or edge >= forest.first[-2]:
            keys[edge] = -1
        elif keys[edge] >= 0:
            scores[edge] += -margin if correct[edge] else margin
    return Brackets(keys, in_gold, correct)


@kernel
def _outcome(brackets: Brackets, heard: np.ndarray) -> tuple[int, int, int]:
    """The brackets that the hearer had right, the speaker's, and the hearer's."""
    keys, in_gold, correct = brackets
    posteriors = pool(keys, heard)
    right = guessed = wanted = 0.0
    for edge in range(len(keys)):
        if keys[edge] >= 0:
            wanted += in_gold[edge]
            if posteriors[edge] > 0.5:
                guessed += heard[edge] / posteriors[edge]
                right += heard[edge] / posteriors[edge] * (correct[edge] > 0)
    return round(right), round(wanted), round(guessed)


@kernel
def play_patterns(
    whole: Forest,
    labels: np.ndarray,
    lookup: Lookup,
    values: np.ndarray,
    step_logs: np.ndarray,
    steps: Factors,
    still: np.ndarray,
    learned: Learned,
    speaker: int,
    learning: Learning,
) -> tuple[tuple[int, int, int], np.ndarray]:
    """One game. With its outcome comes each edge's expected use.

    `steps` may be empty. They are factors on `step_logs`, and learn unless they are `still`.
    """
    split, sites, scores = score_forest(whole, lookup, values, learned.table, learned.factors.logs)
    forest = split.forest
    for edge in range(len(scores)):
        step = forest.step[edge]
        scores[edge] += step_logs[step] + (steps.logs[step] if len(steps.logs) else 0.0)
    brackets = handicapped(forest, labels, scores, learning.margin)
    heard, uses = edge_uses(forest, scores)[1], np.zeros(len(whole.step))
    for edge in range(len(scores)):
        uses[split.origin[edge]] += heard[edge]
        scores[edge] = brackets.in_gold[edge] - heard[edge]
    if forest.gold[-1] >= 0:
        gradients = sum_by_site(forest, sites, scores, _NEGLIGIBLE / 10)
        _teach_patterns(learned, lookup.templates, values, sites.keys, gradients, speaker, learning)
        for edge in range(len(scores) if len(steps.logs) else 0):
            steps.sums[forest.step[edge], PENDING] += scores[edge] * (not still[forest.step[edge]])
        for edge in range(len(scores) if len(steps.logs) else 0):
            _move(steps.logs, steps.sums, forest.step[edge], learning.rate, learned.counters[CLOCK])
    return _outcome(brackets, heard), uses

"""The contrastive lesson.

Each log-factor moves by its expected use in the speaker's tree less its expected use in the
hearer's forest (AdaGrad). Where the hearer errs and no pattern covers the place, the lesson
proposes one; it is adopted when a second speaker proposes it too.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.brackets import edge_brackets, pool
from grammarlab.kernels.conditions import Templates, condition_key, score_edges, score_tags
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import Fragments, match
from grammarlab.kernels.inside import expect
from grammarlab.kernels.jit import inlined, kernel
from grammarlab.kernels.table import enter, locate, lookup

SQUARES, WEIGHTED, USAGE, PENDING = range(4)
PATTERNS, PROPOSALS, CLOCK = range(3)
_NEGLIGIBLE = 0.01


class Factors(NamedTuple):
    """Log-factors, and for each a row of SQUARES, WEIGHTED, USAGE, PENDING.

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
    """Rates for fragments and patterns, a wrong bracket's handicap, the error that proposes."""

    rate: float
    pattern_rate: float
    margin: float
    surprise: float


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
    rows: np.ndarray,
    values: np.ndarray,
    spans: np.ndarray,
    gradients: np.ndarray,
    speaker: int,
    learning: Learning,
) -> None:
    """`spans` has rows of subject, start, split, end. The caller has left room in `learned`."""
    logs, sums = learned.factors
    table, proposals, counters = learned.table, learned.proposals, learned.counters
    touched = np.empty(len(spans) * len(rows), np.int64)
    count = 0
    for i in range(len(spans)):
        for t in range(len(rows) if spans[i, 0] >= 0 else 0):
            key = condition_key(spans[i, 0], rows, t, values, spans[i, 1], spans[i, 2], spans[i, 3])
            found = lookup(table, key) if key >= 0 else -1
            if found < 0 and key >= 0 and abs(gradients[i]) > learning.surprise:
                place = locate(proposals, key)
                if proposals[place] < 0:
                    if 3 * counters[PROPOSALS] < len(proposals):
                        proposals[place], proposals[place + 1] = key, speaker
                        counters[PROPOSALS] += 1
                elif proposals[place + 1] != speaker and counters[PATTERNS] < len(logs):
                    found = enter(table, key, counters[PATTERNS])
                    learned.keys[found] = key
                    counters[PATTERNS] += 1
            if found >= 0:
                sums[found, PENDING] += gradients[i]
                sums[found, USAGE] += abs(gradients[i])
                touched[count] = found
                count += 1
    for i in touched[:count]:
        _move(logs, sums, i, learning.pattern_rate, counters[CLOCK])


@kernel
def play(
    forest: Forest,
    fragments: Fragments,
    labels: np.ndarray,
    on_nodes: Templates,
    on_edges: Templates,
    values: np.ndarray,
    weights: np.ndarray,
    factors: Factors,
    fixed: np.ndarray,
    learned: Learned,
    speaker: int,
    learning: Learning,
) -> tuple[int, int, int]:
    """One game; returns the brackets that the hearer had right, the speaker's, and the hearer's.

    `weights` are the fragments' weights as the hearer holds them for this speaker, and follow the
    factors. The `fixed` fragments learn nothing from this speaker.
    """
    matches = match(fragments, forest)
    no_leaf_scores = np.zeros(len(forest.step))
    scores = score_edges(
        forest, on_nodes, on_edges, values, learned.table, learned.factors.logs, no_leaf_scores
    )
    spoken, in_gold = np.full(len(scores), -np.inf), np.zeros(len(scores))
    for edge in forest.gold:
        if edge >= 0:
            spoken[edge], in_gold[edge] = scores[edge], 1.0
    keys = edge_brackets(forest, labels)
    correct = pool(keys, in_gold)
    for edge in range(len(scores)):
        if forest.left[edge] < 0 or edge >= forest.first[-2]:  # tags and the root are given
            keys[edge] = -1
        elif keys[edge] >= 0:
            scores[edge] += -learning.margin if correct[edge] else learning.margin
    told, heard = expect(forest, matches, weights, spoken), expect(forest, matches, weights, scores)
    posteriors = pool(keys, heard.edge)
    right = guessed = wanted = 0.0
    for edge in range(len(scores)):
        if keys[edge] >= 0:
            wanted += in_gold[edge]
            if posteriors[edge] > 0.5:
                guessed += heard.edge[edge] / posteriors[edge]
                right += heard.edge[edge] / posteriors[edge] * (correct[edge] > 0)
    outcome = round(right), round(wanted), round(guessed)
    if told.total == -np.inf:  # the hearer's rules cannot build the speaker's tree
        return outcome

    learned.counters[CLOCK] += 1
    logs, sums = factors
    for item in range(len(matches.fragment)):
        if told.item[item] + heard.item[item] > 1e-4:
            sums[matches.fragment[item], PENDING] += told.item[item] - heard.item[item]
            sums[matches.fragment[item], USAGE] += told.item[item]
    for item in range(len(matches.fragment)):
        fragment = matches.fragment[item]
        if told.item[item] + heard.item[item] > 1e-4 and sums[fragment, PENDING]:
            if fixed[fragment]:
                sums[fragment, PENDING] = 0.0
            move = _move(logs, sums, fragment, learning.rate, learned.counters[CLOCK])
            if move:
                weights[fragment] *= np.exp(move)

    spans, gradients = np.empty((len(scores), 4), np.int32), np.empty(len(scores))
    for of_edges in (False, True):
        count = 0
        for node in range(len(forest.symbol)):
            start, end = forest.start[node], forest.end[node]
            summed = 0.0
            for edge in range(forest.first[node], forest.first[node + 1]):
                gradient = told.edge[edge] - heard.edge[edge] if forest.left[edge] >= 0 else 0.0
                summed += gradient
                if of_edges and abs(gradient) > _NEGLIGIBLE:
                    subject = on_edges.subjects[forest.step[edge]]
                    spans[count] = subject, start, forest.end[forest.left[edge]], end
                    gradients[count] = gradient
                    count += 1
            if not of_edges and abs(summed) > _NEGLIGIBLE:
                spans[count] = on_nodes.subjects[forest.symbol[node]], start, end, end
                gradients[count] = summed
                count += 1
        rows = on_edges.rows if of_edges else on_nodes.rows
        _teach_patterns(learned, rows, values, spans[:count], gradients, speaker, learning)
    return outcome


@kernel
def play_tags(
    first: np.ndarray,
    subjects: np.ndarray,
    priors: np.ndarray,
    correct: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    learned: Learned,
    speaker: int,
    learning: Learning,
) -> None:
    """The same game over a sentence's tags, where the hearer has the right one on its list."""
    scores = priors + score_tags(first, subjects, rows, values, learned.table, learned.factors.logs)
    spans, gradients = np.empty((len(scores), 4), np.int32), np.empty(len(scores))
    count = 0
    for word in range(len(first) - 1):
        tags = range(first[word], first[word + 1])
        top, total, listed = -np.inf, 0.0, False
        for tag in tags:
            top, listed = max(top, scores[tag]), listed or correct[tag]
        for tag in tags:
            total += np.exp(scores[tag] - top)
        for tag in tags:
            gradients[count] = correct[tag] - np.exp(scores[tag] - top) / total
            if listed and abs(gradients[count]) > _NEGLIGIBLE:
                spans[count] = subjects[tag], np.int32(word), np.int32(word + 1), np.int32(word + 1)
                count += 1
    learned.counters[CLOCK] += 1
    _teach_patterns(learned, rows, values, spans[:count], gradients, speaker, learning)

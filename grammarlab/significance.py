"""How far scores would move on another sample of sentences: the paired bootstrap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.scoring import AttachmentScores, Scores

Metric = Literal["f1", "exact_match", "uas", "las"]

METRICS: tuple[Metric, ...] = ("f1", "exact_match")
ATTACHMENT_METRICS: tuple[Metric, ...] = ("uas", "las", "exact_match")
SAMPLES = 10_000
CONFIDENCE = 95


class Estimate(NamedTuple):
    """A figure with its percentile interval."""

    value: float
    low: float
    high: float


class Contrast(NamedTuple):
    """Two systems on the same sentences. `difference` is first less second; p is two-sided."""

    first: Estimate
    second: Estimate
    difference: Estimate
    p_value: float


def interval(
    scores: Scores, rng: np.random.Generator, metric: Metric = "f1", samples: int = SAMPLES
) -> Estimate:
    (draws,) = _resample([scores], metric, samples, rng)
    return _estimate(getattr(scores, metric), draws)


def paired_bootstrap(
    first: Scores,
    second: Scores,
    rng: np.random.Generator,
    metric: Metric = "f1",
    samples: int = SAMPLES,
) -> Contrast:
    """Score both systems on the same resampled sentences, many times over."""
    if not np.array_equal(first.gold, second.gold):
        raise GrammarlabError("a paired test needs two scores of the same gold trees")
    ours, theirs = _resample([first, second], metric, samples, rng)
    one, other = getattr(first, metric), getattr(second, metric)
    gap = one - other
    # Centred on the observed gap, the resampled gaps show what chance alone would give.
    as_wide = np.count_nonzero(np.abs(ours - theirs - gap) >= abs(gap) - 1e-9)
    return Contrast(
        _estimate(one, ours),
        _estimate(other, theirs),
        _estimate(gap, ours - theirs),
        (int(as_wide) + 1) / (samples + 1),
    )


def _resample(
    systems: Sequence[Scores], metric: Metric, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """The metric as (systems, samples). Each metric is a ratio of two sums over sentences."""
    size = systems[0].sentences
    if size == 0:
        raise GrammarlabError("there are no sentences to resample")
    terms = np.array([_terms(scores, metric) for scores in systems], float)
    sums = np.stack(
        [terms @ np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(samples)]
    )
    return (100 * sums[:, :, 0] / np.maximum(sums[:, :, 1], 1)).T


def _terms(scores: Scores, metric: Metric) -> tuple[np.ndarray, np.ndarray]:
    if metric == "f1":
        return 2 * scores.matched, scores.gold + scores.test
    if metric == "exact_match":
        return scores.exact, np.ones(scores.sentences)
    if not isinstance(scores, AttachmentScores):
        raise GrammarlabError(f"{metric} is a score of dependencies; use f1 or exact_match")
    return scores.attached if metric == "uas" else scores.matched, scores.gold


def _estimate(value: float, draws: np.ndarray) -> Estimate:
    low, high = np.percentile(draws, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2])
    return Estimate(value, float(low), float(high))

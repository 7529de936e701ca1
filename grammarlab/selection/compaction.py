"""Drop the fragments and conditions that do not pay.

A fragment is worth its expected use in the speakers' trees in one pass of games. A condition is
worth its use times its squared log-factor, which is about what the fit would lose without it.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar, log_of, significant
from grammarlab.grammar.rules import ARROW

LEAST_WORTH = 0.8
_CONDITION_WORTH = 7.0  # on the fragments' scale
_STEP_WORTH = 1.5  # of each sighting of a step or word, when even those must go
_SPARED = 8000  # a voice's best fragments and conditions: a small grammar has nothing to spare


def compact(
    grammar: Grammar,
    usage: np.ndarray,
    keep: Set[str],
    most: int | None = None,
    least_worth: float = 0.0,
) -> Grammar:
    """Without what is worth too little to a voice, and with no more than the `most` best rules.

    The rules in `keep` stay. Whatever stays keeps its weight, as its factor makes up for the
    counts that have left its side.
    """
    present = ~np.isnan(grammar.counts)
    logs = log_of(grammar.factors)
    worth = np.where(grammar.conditions, _CONDITION_WORTH * usage * logs**2, usage) * present
    steps = _are_steps(grammar)
    kept = np.array([rule in keep for rule in grammar.rules], bool)
    spared = np.sort(worth * ~steps, axis=1)[:, -_SPARED:][:, :1]
    stays = present & (steps | kept | (worth >= np.minimum(least_worth, spared)))
    if most is not None:
        if most < kept.sum():
            raise GrammarlabError(
                f"{kept.sum():,} rules were pinned, edited or commented on; allow at least so many"
            )
        sightings = np.nan_to_num(grammar.counts).sum(axis=0)
        value = np.where(steps, _STEP_WORTH * sightings, (worth * stays).sum(axis=0))
        stays[:, np.lexsort((-value, ~kept))[most:]] = False
    smaller = replace(grammar, counts=np.where(stays, grammar.counts, np.nan))
    if grammar.weights != "counts":
        return _renormalized(smaller.subset(stays.any(axis=0)))
    with np.errstate(invalid="ignore"):
        change = np.nan_to_num(grammar.rule_weights() / smaller.rule_weights(), nan=1.0)
    change[:, [rule in grammar.pinned for rule in grammar.rules]] = 1.0
    moved, factors = np.abs(change - 1) > 1e-9, np.where(stays, grammar.factors, 1.0)
    factors[moved] = significant((factors * change)[moved], 3)
    return replace(smaller, factors=factors).subset(stays.any(axis=0))


def _renormalized(grammar: Grammar) -> Grammar:
    """Probabilities no longer sum to 1 with some gone; as counts they need not."""
    return replace(grammar, weights="counts") if grammar.weights == "probabilities" else grammar


def _are_steps(grammar: Grammar) -> np.ndarray:
    """The rules that coverage rests on: single steps of a backbone, and words."""
    lossless = any(voice.backbone.horizontal is None for voice in grammar.voices)
    flat = [
        " (" not in rule and (lossless or rule.partition(ARROW)[2].count(" ") < 2)
        for rule in grammar.rules
    ]
    return np.array(flat, bool) & ~grammar.conditions

"""Drop the fragments and patterns that do not pay.

A fragment is worth its expected use in the speakers' trees in one pass of games. A pattern is
worth its use times its squared log-factor, which is about what the fit would lose without it.
"""

from __future__ import annotations

from collections.abc import Set

import numpy as np

from grammarlab.engine.compiled import Engine
from grammarlab.engine.memory import rule_weights
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import log_of, significant

LEAST_WORTH = 0.8
_PATTERN_WORTH = 7.0  # on the fragments' scale
_STEP_WORTH = 1.5  # of each occurrence of a step or word, when even those must go
_SPARED = 8000  # a voice's best fragments and patterns: a small grammar has nothing to spare


def compact(
    grammar: Grammar,
    usage: np.ndarray,
    keep: Set[Rule],
    most: int | None = None,
    least_worth: float = 0.0,
) -> Grammar:
    """Without what is worth too little to a voice, and with no more than the `most` best rules.

    The rules in `keep` stay. Whatever stays keeps its weight, as its factor makes up for the
    counts that have left its side; but a recombined rule shares its weight, and so is left alone.
    """
    table = grammar.rules
    present, logs = ~np.isnan(table.counts), log_of(table.factors)
    worth = np.where(table.is_pattern, _PATTERN_WORTH * usage * logs**2, usage) * present
    steps, kept = _are_steps(grammar), table.among(keep)
    spared = np.sort(worth * ~steps, axis=1)[:, -_SPARED:][:, :1]
    stays = present & (steps | kept | (worth >= np.minimum(least_worth, spared)))
    if most is not None:
        if most < kept.sum():
            raise GrammarlabError(
                f"{kept.sum():,} rules were pinned, edited or commented on; allow at least so many"
            )
        seen = np.nan_to_num(table.counts).sum(axis=0)
        value = np.where(steps, _STEP_WORTH * seen, (worth * stays).sum(axis=0))
        stays[:, np.lexsort((-value, ~kept))[most:]] = False
    smaller = grammar.with_columns(counts=np.where(stays, table.counts, np.nan))
    if grammar.settings.weights == "probabilities":  # which no longer sum to 1; counts need not
        smaller = smaller.with_settings(weights="counts")
    elif grammar.settings.weights == "counts" and not grammar.settings.recombine:
        with np.errstate(invalid="ignore"):
            change = np.nan_to_num(rule_weights(grammar) / rule_weights(smaller), nan=1.0)
        moved = (np.abs(change - 1) > 1e-9) & ~table.pinned
        factors = np.where(stays, table.factors, 1.0)
        factors[moved] = significant((factors * change)[moved], 3)
        smaller = smaller.with_columns(factors=factors)
    return smaller.subset(stays.any(axis=0)).with_settings(fragment_size=None)


def counted_use(grammar: Grammar) -> np.ndarray:
    """Where no games have measured a line's use, its count or its number of uses stands for it."""
    table = grammar.rules
    return np.nan_to_num(table.counts) * np.where(table.is_learned, (table.uses + 1) ** 0.5, 1.0)


def _are_steps(grammar: Grammar) -> np.ndarray:
    """The rules that coverage rests on: words, and single steps or else whole rules."""
    table, lossless = grammar.rules, (v.backbone.horizontal is None for v in grammar.voices)
    flat = np.isin(table.kinds, (Kind.PLAIN, Kind.LEXICAL))
    if grammar.settings.recombine or any(lossless):
        return flat
    return flat & np.array([len(rule.children) <= 2 for rule in table], bool)


def derives_a_sentence(grammar: Grammar) -> bool:
    """Whether the start symbol ends in words in every voice. A label with no rule is a tag."""
    for voice in range(len(grammar.voices)):
        engine = Engine(grammar, voice)
        (parent, left, right, step), label = engine.phrasal_steps.T, engine.symbols.label
        start, usable = (
            engine.encoding.start,
            engine.step_weights(engine.counts, engine.weights) > 0,
        )
        # The last entry stands for a missing child.
        done = np.append(~np.isin(label, [*label[parent], start]), True)
        done[engine.parent[engine.is_lexical]] = True
        while not done[start]:
            ready = usable[step] & done[left] & done[right] & ~done[parent]
            if not ready.any():
                return False
            done[parent[ready]] = True
    return True

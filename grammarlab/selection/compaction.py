"""Cut a grammar down to so many lines.

A rule is worth its count. A pattern is worth the root of its uses times its squared log-factor,
which is about what the fit would lose without it.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

import numpy as np

from grammarlab.engine.compiled import Engine
from grammarlab.engine.memory import rule_weights
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import log_of, significant

_PATTERN_WORTH = 3.0  # on the scale of counts
_STEP_WORTH, _WORD_WORTH = 20.0, 1.5  # of each occurrence, when even those must go


def compact(grammar: Grammar, most: int | None, keep: Set[Rule]) -> Grammar:
    """The rules in `keep` stay, and the best of the others.

    Whatever stays keeps its weight, as its factor makes up for the counts that have left its side;
    but a recombined rule shares its weight, and so is left alone.
    """
    if not most:
        return grammar
    table = grammar.rules
    stays, kept, counts = ~np.isnan(table.counts), table.among(keep), np.nan_to_num(table.counts)
    if most < kept.sum():
        raise GrammarlabError(
            f"{kept.sum():,} lines are bans, pins or other hand edits; allow at least so many"
        )
    uses = np.where(table.is_learned, (table.uses + 1) ** 0.5, 1.0)
    pattern_worth = _PATTERN_WORTH * uses * log_of(table.factors) ** 2
    of_steps = np.where(table.kinds == Kind.LEXICAL, _WORD_WORTH, _STEP_WORTH)
    worth = np.where(table.is_pattern, pattern_worth, np.where(_are_steps(grammar), of_steps, 1))
    stays[:, np.lexsort((-(counts * worth).sum(axis=0), ~kept))[most:]] = False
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
    rules = smaller.rules.take(stays.any(axis=0))
    return replace(grammar.recounted(rules), settings=smaller.settings)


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

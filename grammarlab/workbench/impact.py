"""Which changes to a grammar are likely to move the most parses, judged without parsing.

The impact of a change is its shift in log-weight times the line's uses to the power 3/4: most uses
of a common line are never in doubt. `benchmarks/impact.py` sets that against parses really moved.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from grammarlab.grammar.attributes import ATTRIBUTES, LENGTH, PARENT
from grammarlab.grammar.rules import Kind, Node, Rule, Test
from grammarlab.grammar.sets import labellings
from grammarlab.grammar.table import RuleTable, log_of

# Beyond this shift, in nats, a line decides whatever it takes part in.
_DECISIVE = 7.0
DAMPING = 0.75
# Most words have one likely tag, and a given tag is not weighed at all.
_ON_TAG = 0.1
# How often a test holds of which the counts say nothing, such as one of a suffix.
_SOMETIMES = 0.1
# How often a left side is taken to occur where the rules have no counts.
_UNCOUNTED = 100


def estimate(
    lines: RuleTable, values: np.ndarray, on_tag: np.ndarray, has_counts: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The shifts and impacts by line and voice, from `values` by line, voice, side and field."""
    counts, _, weights = np.moveaxis(values, -1, 0)
    is_pattern = lines.is_pattern
    # To lack a rule is to give it the weight 0; to lack a pattern, the factor 1.
    logs = log_of(np.where(np.isnan(counts), is_pattern[:, None, None], weights))
    shifts = np.clip(logs[..., 1] - logs[..., 0], -_DECISIVE, _DECISIVE)
    # A mutant is a guess, which evolution keeps too light to decide much.
    sizes = np.minimum(np.abs(shifts), np.where(lines.is_mutant, 1.0, _DECISIVE)[:, None])
    seen = counts if has_counts else _UNCOUNTED * weights
    times = np.where(is_pattern, lines.uses, np.nan_to_num(seen).max(axis=(1, 2)))
    unknown = is_pattern & ~lines.is_learned
    if unknown.any():
        times[unknown] = list(map(by_chance(lines, times), lines.take(unknown)))
    impacts = (times[:, None] + 1) ** DAMPING * sizes
    return shifts, impacts * np.where(on_tag, _ON_TAG, 1.0)[:, None]


def by_chance(lines: RuleTable, counts: np.ndarray) -> Callable[[Rule], float]:
    """How often a pattern would match in the counted trees, were its parts independent."""
    seen: Counter[object] = Counter()
    shallow = np.isin(lines.kinds, (Kind.PLAIN, Kind.LEXICAL))
    for rule, count in zip(lines.take(shallow), counts[shallow].tolist(), strict=True):
        keys: list[object] = [rule.label, *((rule.label, child) for child in {*rule.children})]
        if isinstance(word := rule.children[0], str):
            keys += [None, ("word", word.lower()), ("tag", rule.label)]
        for key in keys:
            seen[key] += count

    def expected(pattern: Rule) -> float:
        times = phrases = seen[pattern.label] + 1.0
        for child in pattern.children:
            if isinstance(child, Node):
                times *= (seen[pattern.label, Node(child.label)] + 1) / phrases
        return times * math.prod(map(chance, pattern.tests))

    def chance(test: Test) -> float:
        noun = ATTRIBUTES[test.attribute].noun
        is_counted = noun in ("word", "tag") and test.place not in (LENGTH, PARENT)
        shares = (
            (seen[noun, value] + 1) / (seen[None] + 10) if value and is_counted else _SOMETIMES
            for value in test.values or [""]
        )
        share = min(sum(shares), 1.0)
        return 1 - share if test.is_negated else share

    return lambda pattern: sum(map(expected, labellings(pattern)))

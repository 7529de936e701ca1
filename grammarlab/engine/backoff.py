"""The grammar that `%backoff` falls back on.

Each voice keeps its fragments and conditions, forgets siblings and ancestors, and may also build a
phrase child by child, from any children in any order, the usual ones first.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from grammarlab.engine.binarization import Numbering
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.rules import ARROW, Rule, is_word, spell_label

# What a loose step counts, for each sighting of its child at that place in such a phrase.
LOOSE = 0.03
# The sightings that each phrase, at each place in it, shares out among all children.
UNSEEN = 3.0
_MOST_STEPS = 20_000
# Places go in the order in which the backbone builds.
_ONLY, _FIRST, _MIDDLE, _LAST = range(4)
_STEPS = {
    "right": ("{0} -> {1}", "{0} -> {1} ...", "{0}{{...}} -> {1} ...", "{0}{{...}} -> {1}"),
    "left": ("{0} -> {1}", "{0} -> ... {1}", "{0}{{...}} -> ... {1}", "{0}{{...}} -> {1}"),
}


def loosen(grammar: Grammar) -> Grammar:
    """A rule may stand in the result more than once; the engine adds up its counts."""
    sides, side = grammar.left_sides
    heads = [Rule.parse(text) for text in sides]
    plain = [Rule(head.label, siblings=(...,) * bool(head.siblings)).left for head in heads]
    rules = [
        plain[n] + rule[len(sides[n]) :]
        for rule, n in zip(grammar.rules, side.tolist(), strict=True)
    ]
    flat = [i for i in np.flatnonzero(~grammar.conditions).tolist() if " (" not in rules[i]]
    counts = [grammar.counts]
    for number, voice in enumerate(grammar.voices):
        own = {i: count for i in flat if (count := grammar.counts[number, i]) > 0}
        steps = _loose_steps(
            [rules[i] for i in own], list(own.values()), voice.backbone.direction, grammar.start
        )
        rules += steps
        counts.append(np.full((len(grammar.voices), len(steps)), np.nan))
        counts[-1][number] = list(steps.values())
    room = (0, 0), (0, len(rules) - len(grammar.rules))
    return replace(
        grammar,
        rules=tuple(rules),
        counts=np.hstack(counts),
        factors=np.pad(grammar.factors, room, constant_values=1.0),
        voices=tuple(
            replace(v, backbone=Backbone(v.backbone.direction, 0)) for v in grammar.voices
        ),
        weights="counts",
        memory=None,
    )


def _loose_steps(
    rules: list[str], counts: list[float], direction: str, start: str
) -> dict[str, float]:
    phrases, children, sightings = Numbering(), Numbering(), []
    for rule, count in zip(rules, counts, strict=True):
        left, _, right = rule.partition(ARROW)
        label, names = (
            left.removesuffix("{...}"),
            right.split(" ")[:: 1 if direction == "right" else -1],
        )
        if is_word(right) and len(names) == 1:
            children[label]
            continue
        for i, name in enumerate(names):
            first, last = i == 0 and label == left, i == len(names) - 1
            place = (_ONLY if last else _FIRST) if first else (_LAST if last else _MIDDLE)
            if name != "...":
                sightings.append((place, phrases[label], children[name], count))
    table = np.zeros((4, len(phrases), len(children)))
    for place, phrase, child, count in sightings:
        table[place, phrase, child] += count
    # A child unseen at one place in a phrase is likelier if the phrase has it elsewhere.
    anywhere = _shares(table.sum(axis=1) + 0.1)[:, None, :]
    within = _shares(table[_FIRST:].sum(axis=0) + UNSEEN * anywhere[_MIDDLE])
    unseen = UNSEEN * (anywhere + within) / 2
    is_phrase = np.array([name in phrases for name in children], bool)
    below_start = np.array([name != spell_label(start) for name in phrases], bool)
    unseen[_ONLY][np.ix_(below_start, is_phrase)] = 0  # no new unary cycles
    # With hundreds of labels, only the commonest phrases may take children that they never had.
    commonest = np.lexsort((-table.sum(axis=(0, 2)), below_start))
    closed = commonest[max(_MOST_STEPS // (4 * max(len(children), 1)), 4) :]
    unseen[:, closed] *= table[:, closed].any(axis=0)
    table = LOOSE * (table + unseen)
    labels, names = list(phrases), list(children)
    cells = zip(*(axis.tolist() for axis in np.nonzero(table)), strict=True)
    return {_STEPS[direction][p].format(labels[a], names[x]): table[p, a, x] for p, a, x in cells}


def _shares(table: np.ndarray) -> np.ndarray:
    return table / table.sum(axis=-1, keepdims=True)

"""The grammar that `%backoff` falls back on.

Each voice keeps its rules, patterns and bans, forgets siblings and ancestors, and may also build a
phrase child by child, from any children in any order, the usual ones first. Where rules are
recombined, such a phrase has three or more children.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grammarlab.engine.encoding import Numbering
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.rules import HIDDEN, Child, Gap, Kind, Node, Rule, open_node
from grammarlab.grammar.table import RuleTable

# What a loose step counts, for each occurrence of its child at that place in such a phrase.
LOOSE = 0.03
# The occurrences that each phrase, at each place in it, shares out among all children.
UNSEEN = 3.0
_MOST_STEPS = 20_000
# Places go in the order in which the backbone builds.
_ONLY, _FIRST, _MIDDLE, _LAST = range(4)
_REST = (Gap.REST,)


def loosen(grammar: Grammar) -> Grammar:
    """A rule may stand in the result more than once; the engine adds up its counts."""
    table = grammar.rules
    rules = tuple(
        Rule(rule.label, rule.children, (), rule.siblings and _REST, rule.tests)
        if rule.ancestors or rule.siblings
        else rule
        for rule in table
    )
    # A weight of 0 under some ancestors must not become a ban under all.
    is_narrow = np.fromiter((bool(rule.ancestors) for rule in table), bool, len(table))
    counts = np.where(is_narrow & (table.counts * table.factors == 0), np.nan, table.counts)
    loose = RuleTable.of(rules, counts, factors=table.factors)
    is_flat = np.isin(table.kinds, (Kind.PLAIN, Kind.LEXICAL))
    for number, voice in enumerate(grammar.voices):
        own = np.flatnonzero(is_flat & (table.counts[number] > 0)).tolist()
        counted = [(rules[i], table.counts[number, i]) for i in own]
        steps = dict(
            _loose_steps(grammar, counted, 1 if voice.backbone.direction == "right" else -1)
        )
        counts = np.full((len(grammar.voices), len(steps)), np.nan)
        counts[number] = list(steps.values())
        loose = loose.followed_by(RuleTable.of(steps, counts))
    voices = tuple(replace(v, backbone=Backbone(v.backbone.direction, 0)) for v in grammar.voices)
    grammar = replace(grammar, rules=loose, voices=voices, forbidden=grammar.bans)
    return grammar.with_settings(weights="counts", memory=None, frequency=None)


def _loose_steps(
    grammar: Grammar, rules: list[tuple[Rule, float]], onward: int
) -> Iterator[tuple[Rule, float]]:
    phrases, children, occurrences = Numbering(), Numbering(), []
    for rule, count in rules:
        if rule.kind == Kind.LEXICAL:
            children[open_node(rule.label)]
            continue
        for i, child in enumerate(rule.children[::onward]):
            first, last = i == 0 and not rule.siblings, i == len(rule.children) - 1
            place = (_ONLY if last else _FIRST) if first else (_LAST if last else _MIDDLE)
            if child is not Gap.REST:
                occurrences.append((place, phrases[rule.label], children[child], count))
    if not occurrences:
        return
    labels, names = list(phrases), list(children)
    below_start = np.array([label != grammar.start for label in labels], bool)
    is_phrase = np.array([isinstance(n, Node) and n.label in phrases for n in names], bool)
    is_long = grammar.settings.recombine
    cells = _loose_counts(np.array(occurrences), below_start, is_phrase)
    for place, phrase, child, count in zip(*(column.tolist() for column in cells), strict=True):
        for step in _steps(place, labels[phrase], names[child], onward, is_long):
            yield step, count


def _steps(place: int, label: str, child: Child, onward: int, is_long: bool) -> list[Rule]:
    """In a phrase that has to be long, only a middle child can bring in the last one."""
    if place == _ONLY:
        return [] if is_long else [Rule(label, (child,))]
    if place == _LAST:
        return [Rule(HIDDEN + label, (child,)) if is_long else Rule(label, (child,), (), _REST)]
    rests: list[Child] = [Gap.REST, *[open_node(HIDDEN + label)] * (is_long and place == _MIDDLE)]
    siblings = _REST if place == _MIDDLE else ()
    return [Rule(label, (child, rest)[::onward], (), siblings) for rest in rests]


def _loose_counts(
    occurrences: np.ndarray, below_start: np.ndarray, is_phrase: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Columns of place, phrase, child and count, from rows of the same."""
    (place, phrase, child), count = occurrences[:, :3].T.astype(int), occurrences[:, 3]
    phrases, children = len(below_start), len(is_phrase)
    # With hundreds of labels, only the commonest phrases may take children that they never had.
    commonest = np.lexsort((-np.bincount(phrase, count), below_start))
    opened = commonest[: max(_MOST_STEPS // (4 * children), 4)]
    seen = phrase * children + child
    cells = np.union1d(seen, opened[:, None] * children + np.arange(children))
    table, by_child = np.zeros((4, len(cells))), np.full((4, children), 0.1)
    np.add.at(table, (place, np.searchsorted(cells, seen)), count)
    np.add.at(by_child, (place, child), count)
    phrase, child = np.divmod(cells, children)
    # A child unseen at one place in a phrase is likelier if the phrase has it elsewhere.
    anywhere = (by_child / by_child.sum(axis=1, keepdims=True))[:, child]
    within = table[_FIRST:].sum(axis=0)
    totals = np.bincount(phrase, within, phrases)[phrase] + UNSEEN
    unseen = UNSEEN * (anywhere + (within + UNSEEN * anywhere[_MIDDLE]) / totals) / 2
    unseen[_ONLY, below_start[phrase] & is_phrase[child]] = 0  # no new unary cycles
    table = LOOSE * (table + unseen)
    place, cell = np.nonzero(table)
    return place, phrase[cell], child[cell], table[place, cell]

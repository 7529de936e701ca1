"""Hand edits. A file cannot say which of its lines were edited, so its trees have to tell."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from grammarlab.engine.encoding import Encoding
from grammarlab.engine.mining import mine
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Gap, Rule, open_node
from grammarlab.society import Edits


def is_fresh(grammar: Grammar) -> bool:
    """Whether the grammar stands for all fragments of its trees."""
    one_backbone = len(grammar.voices) == 1 and grammar.voices[0].backbone.horizontal is not None
    return grammar.settings.fragment_size is not None and one_backbone


def _listing_steps(grammar: Grammar) -> list[Backbone]:
    """The backbones whose every step stood in the file when it was induced."""
    if grammar.settings.model is None or grammar.settings.recombine:
        return []
    backbones = dict.fromkeys(voice.backbone for voice in grammar.voices)
    return [backbone for backbone in backbones if backbone.horizontal is not None]


def find_edits(grammar: Grammar) -> Edits:
    """Only a fresh grammar's trees tell a changed weight; of others, they tell deleted steps."""
    table, backbones = grammar.rules, _listing_steps(grammar)
    if not grammar.trees or not (backbones or is_fresh(grammar)):
        return Edits()
    trees = Encoding(grammar.trees, grammar.start)
    if not is_fresh(grammar):
        steps = dict.fromkeys(step for own in backbones for step in mine(trees, own, 1)[0])
        return Edits(deleted=tuple(s for s in steps if s not in table and s.is_step))
    mined, counts = mine(trees, grammar.voices[0].backbone, grammar.settings.fragment_size or 1)
    places, expected = table.positions(mined), np.full(len(table), np.nan)
    expected[places[places >= 0]] = counts[places >= 0]
    changed = ((table.counts[0] != expected) | (table.factors[0] != 1)) & ~table.is_mutant
    gone = (mined[i] for i in np.flatnonzero(places < 0).tolist())
    return Edits(table.take(changed).rows, tuple(filter(Matcher(grammar.forbidden).allows, gone)))


def edited(grammar: Grammar, edits: Edits) -> frozenset[Rule]:
    """The lines that show someone's hand: in their weights, a pin or a comment."""
    return frozenset((*grammar.rules.take(grammar.rules.is_annotated), *edits.changed))


def holds_deleted_step(grammar: Grammar, edits: Edits) -> Callable[[Rule], bool]:
    """Tells whether some voice cuts a plain rule into a step that was deleted."""
    deleted = {step._replace(ancestors=()) for step in edits.deleted if step.is_step}
    backbones = {Backbone(own.direction, own.horizontal) for own in _listing_steps(grammar)}

    def holds(rule: Rule) -> bool:
        cuts = (mine(Encoding([rule], grammar.start), own, 1)[0] for own in backbones)
        return bool(deleted) and not all(map(deleted.isdisjoint, cuts))

    return holds


def by_voice(grammar: Grammar) -> Grammar:
    """Each rule only in the voices that can hold it. One typed without voices is given to all,
    and a voice that is later taken alone must not bring it along."""
    if len(grammar.voices) == 1:
        return grammar
    table = grammar.rules
    bodies = list(table)
    # Of a pattern, only the left side and an open end matter, but an encoding needs children.
    for i in np.flatnonzero(table.is_pattern).tolist():
        children = table[i].children if Gap.REST in table[i].children else (open_node("X"),)
        bodies[i] = table[i].left._replace(children=children)
    encoding = Encoding(bodies, grammar.start)
    held = np.array([encoding.expressible(voice.backbone) for voice in grammar.voices])
    return grammar.with_columns(counts=np.where(held, table.counts, np.nan))

"""Hand edits, which every stage must keep."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from grammarlab.engine.encoding import Encoding
from grammarlab.engine.mining import steps_in
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.rules import Gap, Rule, open_node


def edited(grammar: Grammar) -> frozenset[Rule]:
    """The lines that show someone's hand: in a ban, a pin, a comment or their numbers."""
    table = grammar.rules
    by_hand = table.is_annotated | table.is_zero
    if (edits := grammar.ledger.edits(table, table)) is not None:
        by_hand |= edits != 0
    if not grammar.model.is_retired:
        by_hand |= table.is_pattern & (~table.is_learned | table.is_strong)
    if grammar.model.learns_patterns:
        by_hand |= ~table.is_pattern & (table.factors != 1).any(axis=0)
    return frozenset(table.take(by_hand))


def holds_deleted_step(grammar: Grammar) -> Callable[[Rule], bool]:
    """Tells whether some voice cuts a plain rule into a step that was deleted from the file."""
    lists_steps = grammar.model.is_induced and not grammar.settings.recombine
    backbones = {voice.backbone for voice in grammar.voices if lists_steps}
    backbones = {backbone for backbone in backbones if backbone.horizontal is not None}
    deleted = {
        step._replace(ancestors=())
        for backbone in backbones
        for step in steps_in(Encoding(grammar.trees, grammar.start), backbone)
        if step.is_step and step not in grammar.rules
    }
    flat = {Backbone(backbone.direction, backbone.horizontal) for backbone in backbones}

    def holds(rule: Rule) -> bool:
        cuts = (steps_in(Encoding([rule], grammar.start), backbone) for backbone in flat)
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

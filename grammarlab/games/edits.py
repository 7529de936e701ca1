"""Carry hand edits from a freshly induced grammar over to other backbones.

Other backbones' fragments must come from the trees, yet the file is the truth. So the file is
compared with what induction gives, and what differs is applied to every backbone.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from grammarlab.engine.binarization import Spelling
from grammarlab.engine.compiled import UNLISTED, Engine, spell
from grammarlab.engine.forbidding import Automaton
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import ARROW, CONDITION, Rule, is_condition, whole_rule
from grammarlab.induction import binarized, mine


@dataclass(frozen=True, eq=False)
class Edits:
    """`kept` rules were added, re-weighted, pinned or commented on. `licensed` says for each
    phrase of the trees, children first, whether the file still has the steps to build it."""

    kept: frozenset[str]
    deleted: frozenset[str] = frozenset()
    licensed: np.ndarray | None = None

    def fit(self, backbones: Sequence[Backbone], start: str) -> list[Backbone]:
        """The backbones in which all edits can be said."""
        edited = Spelling(
            [r for r in sorted(self.kept | self.deleted) if not is_condition(r)], start
        )
        return [backbone for backbone in backbones if edited.expressible(backbone).all()]


def is_fresh(grammar: Grammar) -> bool:
    """Whether the grammar stands for all fragments of its trees."""
    one_backbone = len(grammar.voices) == 1 and grammar.voices[0].backbone.horizontal is not None
    return grammar.fragment_size is not None and one_backbone


def annotated(grammar: Grammar) -> frozenset[str]:
    """The rules that someone has pinned or written about."""
    named = {*grammar.pinned, *grammar.comments, *grammar.preambles}
    return frozenset(rule for rule in named if rule in grammar.index)


def marked(grammar: Grammar) -> frozenset[str]:
    """Those and the mutants."""
    return annotated(grammar) | {rule for rule in grammar.origins if rule in grammar.index}


def by_voice(grammar: Grammar) -> Grammar:
    """Each rule only in the voices that can hold it. One typed without voices is given to all,
    and a voice that is later taken alone must not bring it along."""
    if len(grammar.voices) == 1:
        return grammar
    bodies = (rule.partition(CONDITION)[0] for rule in grammar.rules)
    # Only the left side of a condition on a label matters, but a spelling needs a right one.
    spelled = Spelling([b if ARROW in b else f"{b}{ARROW}X" for b in bodies], grammar.start)
    held = np.array([spelled.expressible(voice.backbone) for voice in grammar.voices])
    return replace(grammar, counts=np.where(held, grammar.counts, np.nan))


def deleted_steps(grammar: Grammar) -> dict[Backbone, set[str]]:
    """The open-ended steps of the trees that are no longer in the file, without their ancestors."""
    backbones = [v.backbone for v in grammar.voices if v.backbone.horizontal is not None]
    if grammar.model is None or not backbones:
        return {}
    spelled = Spelling([whole_rule(tree) for tree in grammar.trees], grammar.start)
    deleted: dict[Backbone, set[str]] = {}
    for backbone in backbones:
        for step in mine(spelled, backbone, 1)[0]:
            if "..." in step and step not in grammar.index:
                bare = str(replace(Rule.parse(step), ancestors=()))
                deleted.setdefault(replace(backbone, vertical=1), set()).add(bare)
    return deleted


def holds_step(rule: str, steps: Mapping[Backbone, Set[str]], start: str) -> bool:
    """Whether some backbone cuts a plain rule into one of its `steps`."""
    return any(
        not own.isdisjoint(mine(Spelling([rule], start), backbone, 1)[0])
        for backbone, own in steps.items()
    )


def find_edits(grammar: Grammar, trees: Sequence[str], spelled: Spelling) -> Edits:
    """`trees` as `rules.whole_rule` spells them, and `spelled` their Spelling."""
    if not is_fresh(grammar):
        return Edits(marked(grammar))
    texts, counts = mine(spelled, grammar.voices[0].backbone, grammar.fragment_size or 1)
    mined = dict(zip(texts, counts.tolist(), strict=True))
    expected = np.array([mined.get(rule, np.nan) for rule in grammar.rules])
    changed = np.flatnonzero((grammar.counts[0] != expected) | (grammar.factors[0] != 1))
    kept = marked(grammar) | {grammar.rules[i] for i in changed.tolist()}
    deleted = mined.keys() - grammar.index.keys()
    if grammar.forbidden:
        deleted = set(filter(Automaton(grammar.forbidden).allows, deleted))
    if not deleted:
        return Edits(kept)
    engine = Engine(grammar, 0, spell(grammar, trees))
    nodes, step, _ = engine.gold
    phrase = _phrases(nodes.left >= 0, engine.symbols.is_intermediate[nodes.symbol])
    lacking = np.bincount(phrase, (step < 0) | (step == UNLISTED))
    return Edits(kept, frozenset(deleted), lacking == 0)


def _phrases(inner: np.ndarray, is_intermediate: np.ndarray) -> np.ndarray:
    """Number each node by the next whole phrase: its steps come right before it in any backbone."""
    whole = inner & ~is_intermediate
    return np.cumsum(whole) - whole


def in_backbone(grammar: Grammar, edits: Edits, spelled: Spelling, backbone: Backbone) -> Grammar:
    """The grammar as one voice with this backbone."""
    for number, voice in enumerate(grammar.voices):
        if voice.backbone == backbone:
            return replace(grammar.solo(number), voices=(Voice(backbone=backbone),))
    licensed = None
    if edits.licensed is not None:
        nodes, symbols = binarized(spelled, backbone)
        licensed = edits.licensed[_phrases(nodes.left >= 0, symbols.is_intermediate[nodes.symbol])]
    texts, counts = mine(spelled, backbone, grammar.fragment_size or 1, licensed)
    if edits.kept or edits.deleted or grammar.forbidden:
        allows, edited = Automaton(grammar.forbidden).allows, edits.kept | edits.deleted
        wider = {left: _wider_sides(left) for left in {text.partition(ARROW)[0] for text in texts}}

        def stays(text: str) -> bool:
            left, _, right = text.partition(ARROW)
            return not any(side + right in edited for side in wider[left]) and allows(text)

        untouched = np.flatnonzero([*map(stays, texts)])
        texts, counts = [texts[i] for i in untouched.tolist()], counts[untouched]
    own = grammar.subset(sorted(grammar.index[rule] for rule in edits.kept))
    return replace(
        own,
        rules=(*texts, *own.rules),
        counts=np.append(counts, own.counts)[None, :],
        factors=np.append(np.ones(len(texts)), own.factors)[None, :],
        voices=(Voice(backbone=backbone),),
    )


def _wider_sides(left: str) -> list[str]:
    """A left side with all, some and none of its ancestors, each with the arrow."""
    rule = Rule.parse(left)
    cuts = range(len(rule.ancestors) + 1)
    return [replace(rule, ancestors=rule.ancestors[:n]).left + ARROW for n in cuts]


def edited(grammar: Grammar) -> frozenset[str]:
    """The rules that show someone's hand. Only a fresh grammar's trees tell a changed count."""
    if not (is_fresh(grammar) and grammar.trees):
        return annotated(grammar)
    texts = [whole_rule(tree) for tree in grammar.trees]
    kept = find_edits(grammar, texts, Spelling(texts, grammar.start)).kept
    return annotated(grammar) | (kept - grammar.origins.keys())

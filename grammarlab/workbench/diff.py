"""What changed from one grammar to another.

A rule is re-weighted when its own count or factor changed. Its siblings' weights move too, since
they share a total, but they are not listed: one edit shows as one change. Comments, the order of
rules, the record of steps and the trees are not compared.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import is_condition, left_side
from grammarlab.workbench.rule_search import mentioning

KINDS = ("added", "removed", "reweighted")
DIRECTIVES = ("start", "weights", "model", "fragment_size", "memory", "unknown", "backoff")
_TOLERANCE = 1e-9
_BATCH = 100


class Value(NamedTuple):
    """What one voice holds for a rule."""

    count: float  # type: ignore[assignment]
    factor: float
    weight: float


class VoiceChange(NamedTuple):
    """`voice` is the name in the second grammar. None means that the voice lacks the rule."""

    voice: str
    before: Value | None
    after: Value | None


class RuleChange(NamedTuple):
    """`shift` is the change in weight as a share of the greater weight: 1 is added, -1 removed.

    `impact` is the size of the shift times the rule's count. Both are means over the voices
    compared. `voices` has those in which the rule changed, with the greatest impact first.
    """

    rule: str
    kind: str
    shift: float
    impact: float
    voices: tuple[VoiceChange, ...]


@dataclass(frozen=True, eq=False)
class RuleChanges:
    """Changed rules, greatest impact first. They stay in arrays until one is asked for."""

    rules: tuple[str, ...]
    voices: tuple[str, ...]
    kinds: np.ndarray  # (rules,), positions in KINDS
    values: np.ndarray  # (rules, voices, before and after, fields of Value); NaN where lacking
    changed: np.ndarray  # (rules, voices), as are the next two
    shifts: np.ndarray
    impacts: np.ndarray

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[RuleChange]:
        # A batch at a time: a million live lists would keep the garbage collector busy.
        for start in range(0, len(self), _BATCH):
            yield from self._batch(slice(start, start + _BATCH))

    def _batch(self, part: slice) -> Iterator[RuleChange]:
        impacts = self.impacts[part]
        columns = (
            self.kinds[part],
            self.shifts[part].mean(axis=1),
            impacts.mean(axis=1),
            np.argsort(-impacts, axis=1, kind="stable"),
            self.changed[part],
            self.values[part],
        )
        rows = zip(self.rules[part], *(column.tolist() for column in columns), strict=True)
        for rule, kind, shift, impact, order, changed, values in rows:
            voices = [
                VoiceChange(self.voices[n], *map(_value, values[n])) for n in order if changed[n]
            ]
            yield RuleChange(rule, KINDS[kind], shift, impact, tuple(voices))

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.rules, range(len(self)), strict=True))

    def subset(self, keep: np.ndarray | list[int] | slice) -> RuleChanges:
        """The changes that a mask, a slice or a list of positions picks."""
        chosen = np.arange(len(self))[keep]
        return replace(
            self,
            rules=tuple(self.rules[i] for i in chosen.tolist()),
            kinds=self.kinds[chosen],
            values=self.values[chosen],
            changed=self.changed[chosen],
            shifts=self.shifts[chosen],
            impacts=self.impacts[chosen],
        )

    def matching(
        self, symbols: Sequence[str] = (), words: Sequence[str] = (), kinds: Sequence[str] = KINDS
    ) -> RuleChanges:
        """The changes of these kinds to rules that mention all of the symbols and words."""
        of_kind = np.isin(self.kinds, [KINDS.index(kind) for kind in kinds])
        return self.subset(of_kind & mentioning(self.rules, symbols, words))

    def tally(self) -> dict[str, int]:
        return dict(zip(KINDS, np.bincount(self.kinds, minlength=3).tolist(), strict=True))

    def tally_by_left_side(self) -> dict[str, dict[str, int]]:
        """Left sides come in the order of their first change."""
        numbers: dict[str, int] = {}
        sides = [numbers.setdefault(left_side(rule), len(numbers)) for rule in self.rules]
        cells = np.array(sides, np.int64) * len(KINDS) + self.kinds
        table = np.bincount(cells, minlength=len(numbers) * len(KINDS)).reshape(-1, len(KINDS))
        rows = (dict(zip(KINDS, row, strict=True)) for row in table.tolist())
        return dict(zip(numbers, rows, strict=True))


class DirectiveChange(NamedTuple):
    name: str
    before: str | float | Backbone | None
    after: str | float | Backbone | None


class SetChange(NamedTuple):
    added: tuple[str, ...]
    removed: tuple[str, ...]


class LoneVoice(NamedTuple):
    """A voice with no counterpart. Its rules are counted, not compared."""

    voice: Voice
    rules: int


@dataclass(frozen=True, eq=False)
class GrammarDiff:
    sizes: tuple[int, int]
    rules: RuleChanges
    directives: tuple[DirectiveChange, ...]
    pinned: SetChange
    forbidden: SetChange
    compared_voices: tuple[tuple[Voice, Voice], ...]
    added_voices: tuple[LoneVoice, ...]
    removed_voices: tuple[LoneVoice, ...]

    @property
    def same(self) -> bool:
        voices = (self.added_voices, self.removed_voices)
        return not any((self.rules, self.directives, *self.pinned, *self.forbidden, *voices))


def diff_grammars(before: Grammar, after: Grammar) -> GrammarDiff:
    pairs = match_voices(before.voices, after.voices)
    compared = tuple((before.voices[old], after.voices[new]) for old, new in pairs)
    directives = [
        *(
            DirectiveChange(name, getattr(before, name), getattr(after, name))
            for name in DIRECTIVES
        ),
        *(
            DirectiveChange(f"voice {new.name}", old.backbone, new.backbone)
            for old, new in compared
        ),
    ]
    old_voices, new_voices = map(list, zip(*pairs, strict=True))
    return GrammarDiff(
        sizes=(len(before.rules), len(after.rules)),
        rules=_rule_changes(before, after, old_voices, new_voices),
        directives=tuple(change for change in directives if change.before != change.after),
        pinned=_set_change(set(before.pinned), set(after.pinned)),
        forbidden=_set_change(set(before.forbidden), set(after.forbidden)),
        compared_voices=compared,
        added_voices=_lone_voices(after, new_voices),
        removed_voices=_lone_voices(before, old_voices),
    )


def match_voices(before: Sequence[Voice], after: Sequence[Voice]) -> list[tuple[int, int]]:
    """Pair voices by backbone, since only then do they spell their rules alike.

    Where no backbone is shared, the first voices are paired, so that something is compared.
    """
    pairs: dict[int, int] = {}
    for alike in (lambda old, new: old == new, lambda old, new: old.backbone == new.backbone):
        for old, voice in enumerate(before):
            for new, other in enumerate(after):
                if old not in pairs and new not in pairs.values() and alike(voice, other):
                    pairs[old] = new
    return sorted(pairs.items()) or [(0, 0)]


def _rule_changes(
    before: Grammar, after: Grammar, old_voices: list[int], new_voices: list[int]
) -> RuleChanges:
    places = dict(before.index)
    new_places = [places.setdefault(rule, len(places)) for rule in after.rules]
    rules = tuple(places)
    values = np.full((len(rules), len(old_voices), 2, len(Value._fields)), np.nan)
    values[: len(before.rules), :, 0] = _values(before, old_voices)
    values[new_places, :, 1] = _values(after, new_voices)
    counts, weights = values[..., 0], values[..., 2]

    # A count cannot be set against a probability, but the weights that they give can.
    fields = slice(2) if before.weights == after.weights else slice(2, 3)
    old, new = values[:, :, 0, fields], values[:, :, 1, fields]
    changed = ~np.isclose(old, new, rtol=_TOLERANCE, atol=0, equal_nan=True).all(axis=2)

    # To lack a rule is to give it the weight 0; to lack a condition, the factor 1.
    lacking = np.isnan(counts)
    neutral = np.fromiter(map(is_condition, rules), float, len(rules))
    weights = np.where(lacking, neutral[:, None, None], weights)
    greater = np.maximum(weights.max(axis=2), np.finfo(float).tiny)
    shifts = changed * (weights[..., 1] - weights[..., 0]) / greater
    impacts = np.abs(shifts) * np.nan_to_num(counts).max(axis=2)

    absent = lacking.all(axis=1)
    kinds = np.select([absent[:, 0], absent[:, 1]], [0, 1], 2)
    names = tuple(after.voices[voice].name for voice in new_voices)
    listed = np.flatnonzero(changed.any(axis=1))
    order = listed[np.argsort(-impacts[listed].sum(axis=1), kind="stable")]
    return RuleChanges(rules, names, kinds, values, changed, shifts, impacts).subset(order)


def _values(grammar: Grammar, voices: list[int]) -> np.ndarray:
    values = np.stack([grammar.counts, grammar.factors, grammar.rule_weights()], axis=2)
    values[np.isnan(grammar.counts)] = np.nan
    return values[voices].swapaxes(0, 1)


def _value(fields: list[float]) -> Value | None:
    return None if math.isnan(fields[0]) else Value(*fields)


def _set_change(before: set[str], after: set[str]) -> SetChange:
    return SetChange(tuple(sorted(after - before)), tuple(sorted(before - after)))


def _lone_voices(grammar: Grammar, paired: list[int]) -> tuple[LoneVoice, ...]:
    sizes = (~np.isnan(grammar.counts)).sum(axis=1).tolist()
    return tuple(LoneVoice(v, sizes[n]) for n, v in enumerate(grammar.voices) if n not in paired)

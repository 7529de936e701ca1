"""What changed from one grammar to another.

A rule is re-weighted when its own count or factor changed. Its siblings' weights move too, since
they share a total, but they are not listed: one edit shows as one change. Comments, the order of
rules, the log and the trees are not compared.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from grammarlab.base.display import shown
from grammarlab.base.frozen import counted, read_only
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import Rule
from grammarlab.tree import Tree
from grammarlab.workbench.impact import estimate
from grammarlab.workbench.outline import has_whole_rules, tags_of
from grammarlab.workbench.restatements import Restatements
from grammarlab.workbench.rule_search import Value, mentioning, mentions, values_of

KINDS = ("added", "removed", "reweighted")
_TOLERANCE = 1e-9


class VoiceChange(NamedTuple):
    """`voice` is the name in the second grammar. None means that the voice lacks the rule."""

    voice: str
    before: Value | None
    after: Value | None


class Instance(NamedTuple):
    """A phrase that a change helped to bring into a parse, or to drive out, among its words."""

    is_new: bool
    before: tuple[str, ...]
    phrase: Tree
    after: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class RuleChange:
    """`shift` is the change in log-weight, and `impact` what `workbench.impact` makes of it.

    Both are means over the voices compared. `uses` are a learned pattern's, or -1. A line that
    either grammar has outside its detail is no detail.
    """

    subject: Rule
    kind: str
    shift: float
    impact: float
    uses: int
    is_detail: bool
    tags: frozenset[str]  # those of both grammars
    # By voice: its name, its values before and after, and its impact, or NaN if it is unchanged.
    _names: tuple[str, ...]
    _values: np.ndarray
    _impacts: np.ndarray
    # A wider pattern that changed too, and matches nearly the same phrases.
    restates: Rule | None = None
    # Once sentences have been parsed, the outcomes of those that its entry helped to move.
    moved: Counter[str] | None = None
    example: Instance | None = None

    @property
    def entry(self) -> Rule:
        """The line that it is listed under."""
        return self.restates or self.subject

    @property
    def rule(self) -> str:
        return str(self.subject)

    @property
    def voices(self) -> list[VoiceChange]:
        """Those in which the rule changed, with the greatest impact first."""
        order = np.argsort(-self._impacts, kind="stable")[: np.isfinite(self._impacts).sum()]
        return [VoiceChange(self._names[n], *map(Value.of, self._values[n])) for n in order]

    def __repr__(self) -> str:
        return f"<RuleChange: {self.kind} {self.subject}>"


class RuleChanges(tuple[RuleChange, ...]):
    """Changed rules, those that matter most first, and the detail last."""

    def __repr__(self) -> str:
        return f"<{', '.join(f'{number:,} {kind}' for kind, number in self.tally().items())}>"

    def matching(
        self, symbols: Sequence[str] = (), words: Sequence[str] = (), kinds: Sequence[str] = KINDS
    ) -> RuleChanges:
        """The changes of these kinds to rules that mention all of the symbols and words."""
        chosen = compress(self, mentioning([change.subject for change in self], symbols, words))
        return RuleChanges(change for change in chosen if change.kind in kinds)

    def entries(self) -> list[RuleChanges]:
        """Each change followed by those that restate it, where the first of them stood."""
        groups = defaultdict(list)
        for change in self:
            groups[change.entry].append(change)
        return [RuleChanges(sorted(group, key=_narrowness)) for group in groups.values()]

    def ranked_by(
        self, moved: Mapping[Rule, Counter[str]], examples: Mapping[Rule, Instance | None]
    ) -> RuleChanges:
        """In the core and then in the detail, the entries that `moved` the most parses first."""
        known = [
            replace(one, moved=moved.get(one.entry) or Counter(), example=examples.get(one.entry))
            for one in self
        ]
        known.sort(key=lambda one: (one.is_detail, -one.moved.total() if one.moved else 0))
        return RuleChanges(known)

    def tally(self) -> dict[str, int]:
        kinds = Counter(one.kind for one in self)
        return {kind: kinds[kind] for kind in KINDS}


def _narrowness(change: RuleChange) -> tuple[bool, int]:
    return change.restates is not None, -change.uses


def about_words(entries: Sequence[RuleChanges], shown: int, most: int) -> list[RuleChanges]:
    """After the first `shown`, the first few entries on phrases that each name a new word."""
    seen: set[str] = set()
    found: list[RuleChanges] = []
    for place, entry in enumerate(entries):
        if len(found) == most or entry[0].is_detail:
            break
        words = {m for m in mentions(entry[0].subject) if isinstance(m, str) and m.isalpha()}
        if entry[0].subject.label not in entry[0].tags:
            found += [entry] * (place >= shown and not words <= seen)
            seen |= words
    return found


class DirectiveChange(NamedTuple):
    name: str
    before: str | float | Backbone | None
    after: str | float | Backbone | None


class SetChange(NamedTuple):
    added: tuple[Rule, ...]
    removed: tuple[Rule, ...]


class LoneVoice(NamedTuple):
    """A voice with no counterpart. Its rules are counted, not compared."""

    voice: Voice
    rules: int


@dataclass(frozen=True, eq=False, repr=False)
class GrammarDiff:
    """Rules are `respelled` if voices whose lines show their backbones have different ones."""

    # Before and after: the number of lines, and of patterns among them.
    sizes: tuple[tuple[int, int], ...]
    rules: RuleChanges
    directives: tuple[DirectiveChange, ...]
    pinned: SetChange
    forbidden: SetChange
    compared_voices: tuple[tuple[Voice, Voice], ...]
    added_voices: tuple[LoneVoice, ...]
    removed_voices: tuple[LoneVoice, ...]
    respelled: bool

    def __repr__(self) -> str:
        directives = len(self.directives) + sum(map(len, self.forbidden))
        return f"<GrammarDiff: {repr(self.rules)[1:-1]}, {counted(directives, 'directive')}>"

    _repr_html_ = shown

    @property
    def same(self) -> bool:
        voices = (self.added_voices, self.removed_voices)
        return not any((self.rules, self.directives, *self.pinned, *self.forbidden, *voices))


def diff_grammars(before: Grammar, after: Grammar) -> GrammarDiff:
    before, after = as_written(before), as_written(after)
    pairs = match_voices(before.voices, after.voices)
    compared = tuple((before.voices[old], after.voices[new]) for old, new in pairs)
    old, new = _directives(before), _directives(after)
    directives = [DirectiveChange(name, old[name], new[name]) for name in old]
    directives += _set_changes(before, after)
    # The backbone of a lone voice that recombines is part of that directive.
    if not any(isinstance(side["recombine"], Backbone) for side in (old, new)):
        directives += [
            DirectiveChange(f"voice {b.name}", a.backbone, b.backbone) for a, b in compared
        ]
    old_voices, new_voices = map(list, zip(*pairs, strict=True))
    return GrammarDiff(
        sizes=tuple((len(g.rules), int(g.rules.is_pattern.sum())) for g in (before, after)),
        rules=_rule_changes(before, after, old_voices, new_voices),
        directives=tuple(change for change in directives if change.before != change.after),
        pinned=_set_change(*(side.rules.take(side.rules.pinned) for side in (before, after))),
        forbidden=_set_change(before.forbidden, after.forbidden),
        compared_voices=compared,
        added_voices=_lone_voices(after, new_voices),
        removed_voices=_lone_voices(before, old_voices),
        respelled=any(a.backbone != b.backbone for a, b in compared)
        and not all(map(has_whole_rules, (before, after))),
    )


def _directives(grammar: Grammar) -> dict[str, Any]:
    directives = {"start": grammar.start, **asdict(grammar.settings)}
    if grammar.settings.recombine and len(grammar.voices) == 1:
        directives["recombine"] = grammar.voices[0].backbone
    return directives


def _set_changes(before: Grammar, after: Grammar) -> Iterator[DirectiveChange]:
    """The order of a set's members means nothing."""
    old, new = ({named.name: named for named in side.sets} for side in (before, after))
    for name in old | new:
        sides = old.get(name), new.get(name)
        if len({side and frozenset(side.members) for side in sides}) > 1:
            yield DirectiveChange(f"set {name}", *(side and side.listed for side in sides))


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
    lines = before.rules.of_voices(old_voices).updated(after.rules.of_voices(new_voices))
    # By line, voice, side and field of Value.
    values = np.stack(
        [values_of(before, lines)[:, old_voices], values_of(after, lines)[:, new_voices]], 2
    )
    # A count cannot be set against a probability, but the weights that they give can.
    own = slice(2) if before.settings.weights == after.settings.weights else slice(2, 3)
    old, new = values[:, :, 0, own], values[:, :, 1, own]
    changed = ~np.isclose(old, new, rtol=_TOLERANCE, atol=0, equal_nan=True).all(axis=2)
    tags = frozenset(tags_of(before) | tags_of(after))
    on_tag = np.array([rule.label in tags for rule in lines], bool)
    has_counts = "counts" in (before.settings.weights, after.settings.weights)
    shifts, impacts = (changed * one for one in estimate(lines, values, on_tag, has_counts))

    absent = np.isnan(values[..., 0]).all(axis=1)
    kinds = np.select([absent[:, 0], absent[:, 1]], KINDS[:2], KINDS[2])
    listed = np.flatnonzero(changed.any(axis=1))
    is_detail = lines.is_detail & ~lines.among(compress(before.rules, ~before.rules.is_detail))
    order = listed[np.lexsort((-impacts[listed].sum(axis=1), is_detail[listed]))]
    columns = kinds, shifts.mean(axis=1), impacts.mean(axis=1), lines.uses, is_detail
    names = repeat(tuple(after.voices[voice].name for voice in new_voices))
    by_voice = (read_only(array[order]) for array in (values, np.where(changed, impacts, np.nan)))
    plain = (column[order].tolist() for column in columns)
    changes = [*map(RuleChange, lines.take(order), *plain, repeat(tags), names, *by_voice)]
    wider = _restated(changes, after)
    return RuleChanges(
        replace(one, restates=wider[one.subject]) if one.subject in wider else one
        for one in changes
    )


def _restated(changes: Iterable[RuleChange], grammar: Grammar) -> dict[Rule, Rule]:
    """Among learned patterns that changed in the same way. A ban always stands alone."""
    alike: dict[tuple, dict[Rule, int]] = defaultdict(dict)
    for change in changes:
        if change.uses >= 0 and 0 not in change._values[..., -1]:
            voice = change._names[np.nanargmax(change._impacts) if len(change._names) > 1 else 0]
            way = change.subject.label, change.kind, change.is_detail, voice
            alike[way][change.subject] = change.uses
    found = map(Restatements(grammar).among, alike.values()) if alike else ()
    return {pattern: wider for group in found for pattern, wider in group.items()}


def _set_change(before: Iterable[Rule], after: Iterable[Rule]) -> SetChange:
    old, new = set(before), set(after)
    return SetChange(tuple(sorted(new - old, key=str)), tuple(sorted(old - new, key=str)))


def _lone_voices(grammar: Grammar, paired: list[int]) -> tuple[LoneVoice, ...]:
    sizes = (~np.isnan(grammar.rules.counts)).sum(axis=1).tolist()
    return tuple(LoneVoice(v, sizes[n]) for n, v in enumerate(grammar.voices) if n not in paired)

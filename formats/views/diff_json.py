"""The differences between two grammars, and between their parses, as values for JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from grammarlab.formats.views.wording import change_wording
from grammarlab.grammar import Backbone

if TYPE_CHECKING:
    from grammarlab.workbench.diff import GrammarDiff, LoneVoice, RuleChange, RuleChanges, SetChange
    from grammarlab.workbench.parse_diff import BracketChange, ParseChange, ParseDiff


def diff_json(
    diff: GrammarDiff, names: Sequence[str], top: int | None, matching: RuleChanges
) -> dict[str, Any]:
    """The totals are of all changes, whichever rules are listed."""
    return {
        "same": diff.same,
        "before": {"name": names[0], "rules": diff.sizes[0][0]},
        "after": {"name": names[1], "rules": diff.sizes[1][0]},
        **diff.rules.tally(),
        "directives": [
            {"name": name, "before": _setting(before), "after": _setting(after)}
            for name, before, after in diff.directives
        ],
        "voices": {
            "compared": [[old.name, new.name] for old, new in diff.compared_voices],
            "added": list(map(_voice, diff.added_voices)),
            "removed": list(map(_voice, diff.removed_voices)),
        },
        "pinned": _sets(diff.pinned),
        "forbidden": _sets(diff.forbidden),
        "rules": list(map(_rule, matching[:top])),
    }


def parse_diff_json(diff: ParseDiff, top: int | None) -> dict[str, Any]:
    metric = diff.metric.lower()
    return {
        **{
            side: scores and {metric: scores.f1, "exact_match": scores.exact_match}
            for side, scores in (("before", diff.before), ("after", diff.after))
        },
        "functions": diff.functions,
        **diff.tally(),
        "sentences": [_sentence(change, metric) for change in diff.sentences[:top]],
    }


def _setting(value: object) -> object:
    return asdict(value) if isinstance(value, Backbone) else value


def _sets(change: SetChange) -> dict[str, list[str]]:
    return {kind: list(map(str, rules)) for kind, rules in change._asdict().items()}


def _voice(lone: LoneVoice) -> dict[str, Any]:
    return {**asdict(lone.voice), "rules": lone.rules}


def _rule(change: RuleChange) -> dict[str, Any]:
    return {
        "rule": change.rule,
        "left": str(change.subject.left),
        "kind": change.kind,
        "impact": change.impact,
        "wording": change_wording(change),
        "uses": None if change.uses < 0 else change.uses,
        "detail": change.is_detail,
        "restates": change.restates and str(change.restates),
        **({} if change.moved is None else {"moved": change.moved}),
        "voices": {
            voice: {"before": before and before._asdict(), "after": after and after._asdict()}
            for voice, before, after in change.voices
        },
    }


def _sentence(change: ParseChange, metric: str) -> dict[str, Any]:
    before, after = change.f1 or (None, None)
    return {
        "number": change.number,
        "words": change.after.sentence().words,
        "outcome": change.outcome,
        "before": {"tree": str(change.before), metric: before},
        "after": {"tree": str(change.after), metric: after},
        "lost": list(map(_bracket, change.lost)),
        "gained": list(map(_bracket, change.gained)),
        "causes": list(map(_rule, change.causes)),
        "forbidden": _sets(change.forbidden),
    }


def _bracket(change: BracketChange) -> dict[str, Any]:
    return {**change.span._asdict(), "right": change.right}

"""A label's profile as paragraphs to read, or as values for JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.text import Text

from grammarlab.base.frozen import counted
from grammarlab.formats.views.display import in_context, line
from grammarlab.formats.views.wording import line_wording
from grammarlab.grammar.rules import Rule, spell_children, spell_label

if TYPE_CHECKING:
    from grammarlab.workbench.effects import Effect
    from grammarlab.workbench.profile import Profile

_PARENTS, _PLACES = 8, 5
_RARE = 0.005


class Remark(NamedTuple):
    """`source` says which lines it rests on. It and the `example` may be empty."""

    text: str
    source: str = ""
    example: str = ""


def summary(profile: Profile) -> str:
    named = [pair for pair in profile.shares.items() if pair[1] >= _RARE][:_PARENTS]
    shares = [f"{spell_label(label)} {_percent(share)}" for label, share in named]
    if more := len(profile.shares) - len(named):
        shares.append(f"and {more} more")
    parents = f" Its parents: {', '.join(shares)}." * bool(shares)
    times = counted(round(profile.count), "time")
    return f"{spell_label(profile.label)} was counted {times}.{parents}"


def paragraphs(profile: Profile) -> dict[str, list[Remark]]:
    """By their headings."""
    found = {
        f"Under {spell_label(parent.label)}: {_percent(parent.share)}": [
            Remark(f"most often in {parent.rule}", "", _example(profile, parent.rule)),
            *_remarks(profile, parent.effects),
        ]
        for parent in profile.parents
    }
    words = [f"{spell_children(rule.children)} {_percent(share)}" for rule, share in profile.words]
    found["What it is made of"] = [
        *(
            Remark(f"{_percent(s)} {rule}", "", _example(profile, rule))
            for rule, s in profile.rules
        ),
        *[Remark(", ".join(words))] * bool(words),
        *_remarks(profile, profile.inside),
    ]
    found["What stands around it"] = [*_remarks(profile, profile.around)]
    return {heading: remarks for heading, remarks in found.items() if remarks}


def profile_lines(profile: Profile, matches: int) -> Iterator[Text]:
    yield line(summary(profile), "bold")
    for heading, remarks in paragraphs(profile).items():
        yield from (line(), line(heading, "bold"))
        for text, source, example in remarks:
            yield line(f"  {text}") + line(f"  ({source})" * bool(source), "dim")
            if example:
                yield line(f"      {example}", "cyan")
    yield line()
    yield line(f"Use --top N or --all to list the {counted(matches, 'line')} that name it.", "dim")


def profile_json(profile: Profile) -> dict[str, Any]:
    def example(rule: Rule) -> str | None:
        return _example(profile, rule) or None

    def effects(group: Iterable[Effect]) -> list[dict[str, Any]]:
        return [
            {
                "pattern": str(one.pattern),
                "factor": one.factor,
                "wording": line_wording(one.pattern, one.factor, profile.tags, profile.label),
                "lines": list(map(str, one.lines)),
                "example": example(one.pattern),
            }
            for one in group
        ]

    described = {parent.label: parent.effects for parent in profile.parents}
    return {
        "count": profile.count,
        "parents": [
            {"label": label, "share": share, "effects": effects(described.get(label, ()))}
            for label, share in profile.shares.items()
        ],
        "made_of": [
            {"rule": str(rule), "share": share, "example": example(rule)}
            for rule, share in (*profile.rules, *profile.words)
        ],
        "inside": effects(profile.inside),
        "around": effects(profile.around),
    }


def _remarks(profile: Profile, effects: Iterable[Effect]) -> Iterator[Remark]:
    """The example of what the grammar avoids is an exception."""
    for pattern, factor, _, lines in effects:
        example = _example(profile, pattern)
        yet = "yet: " * bool(example and factor < 1)
        wording = line_wording(pattern, factor, profile.tags, profile.label)
        yield Remark(wording, _source(profile, lines), yet + example)


def _source(profile: Profile, lines: tuple[Rule, ...]) -> str:
    table = profile.grammar.rules
    places = [place for one in lines if (place := table.place(one))]
    if len(places) < len(lines) or len(places) > _PLACES:
        return f"{len(lines)} lines together" * (len(lines) > 1)
    if len(places) == 1 or any(table.files):
        return ", ".join(places)
    return f"lines {', '.join(map(str, sorted(table.lines[table.positions(lines)])))}"


def _example(profile: Profile, rule: Rule) -> str:
    found = profile.examples.get(rule)
    return in_context(found.before, found.phrase, found.after) if found else ""


def _percent(share: float) -> str:
    return "under 1%" if share < _RARE else f"{share:.0%}"

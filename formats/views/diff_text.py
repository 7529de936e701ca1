"""The differences between two grammars, and between their parses, as lines to read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text

from grammarlab.formats.views.display import backbone_text, counted, line, weight_text
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import left_side
from grammarlab.workbench.diff import GrammarDiff, RuleChange, RuleChanges, Value, VoiceChange

if TYPE_CHECKING:
    from grammarlab.workbench.parse_diff import ParseChange, ParseDiff

SIGNS = {"added": "+", "removed": "-", "reweighted": "~"}
_STYLES = {"added": "green", "removed": "red", "reweighted": "yellow"}
_OUTCOME_STYLES = {"better": "bold green", "worse": "bold red", "level": "bold"}
_RULE_COLUMN = 44
_PHRASE_WORDS = 8


def diff_lines(
    diff: GrammarDiff,
    names: Sequence[str],
    top: int | None = None,
    matching: RuleChanges | None = None,
) -> Iterator[Text]:
    """List the `top` of the changed rules, or of those `matching` a filter."""
    for sign, name, size in zip(("---", "+++"), names, diff.sizes, strict=True):
        yield line(f"{sign} {name} ({counted(size, 'rule')})", "bold")
    if diff.same:
        yield line("The grammars are the same.")
        return
    yield from setting_lines(diff, top)
    yield line(rule_summary(diff))
    changes = diff.rules if matching is None else matching
    if len(changes) < len(diff.rules):
        yield line(f"Matching the filter: {tally_text(changes.tally()) or 'none'}")
    shown = changes.subset(slice(top))
    yield from _group_lines(shown, changes.tally_by_left_side())
    if len(shown) < len(changes):
        yield line(
            f"{len(changes) - len(shown):,} more with less impact: "
            "use --top N or --all, or filter with --symbol, --word or --kind",
            "dim",
        )


def rule_summary(diff: GrammarDiff) -> str:
    subject = "Rules"
    if diff.added_voices or diff.removed_voices:
        pairs = ((old.name, new.name) for old, new in diff.compared_voices)
        names = [new if old == new else f"{new} (was {old})" for old, new in pairs]
        subject += f" of voice{'s' * (len(names) > 1)} {', '.join(names)}"
    return f"{subject}: {tally_text(diff.rules.tally()) or 'no changes'}"


def setting_lines(diff: GrammarDiff, top: int | None = None) -> Iterator[Text]:
    """All that changed but the rules."""
    for name, *values in diff.directives:
        directive = "fragments" if name == "fragment_size" else name
        yield _change("reweighted", f"%{directive} {' => '.join(map(_setting, values))}")
    if any(old.backbone != new.backbone for old, new in diff.compared_voices):
        yield line("  The backbones differ, so many rules are only spelled differently.", "dim")
    for kind, voices in (("removed", diff.removed_voices), ("added", diff.added_voices)):
        for voice, size in voices:
            about = f"{backbone_text(voice.backbone)} ({counted(size, 'rule')}, not compared)"
            yield _change(kind, f"%voice {voice.name} {about}")
    for prefix, change in (("%forbid", diff.forbidden), ("pinned", diff.pinned)):
        for kind, texts in (("removed", change.removed), ("added", change.added)):
            yield from (_change(kind, f"{prefix} {text}") for text in texts[:top])
            if top is not None and len(texts) > top:
                yield _change(kind, f"{prefix}: {len(texts) - top:,} more")


def parse_diff_lines(
    diff: ParseDiff, name: str, several_voices: bool, top: int | None = None
) -> Iterator[Text]:
    """With `top`, only so many sentences of each outcome are listed."""
    before, after, tally = diff.before, diff.after, diff.tally()
    yield line()
    yield line(
        f"On {name}: F1 {before.f1:.2f} => {after.f1:.2f}, "
        f"exact match {before.exact_match:.2f} => {after.exact_match:.2f}",
        "bold",
    )
    yield line(f"Sentences: {tally_text(tally)}")
    for outcome in tally:
        sentences = [sentence for sentence in diff.sentences if sentence.outcome == outcome]
        for sentence in sentences[:top]:
            yield from _sentence_lines(sentence, several_voices)
        if top is not None and len(sentences) > top:
            yield line(f"{len(sentences) - top:,} more {outcome}: use --top N or --all", "dim")


def tally_text(tally: Mapping[str, int]) -> str:
    parts = (f"{number:,} {kind}" for kind, number in tally.items() if number)
    return ", ".join(parts).replace("reweighted", "re-weighted")


def change_text(change: RuleChange, several_voices: bool) -> str:
    """The numbers of a change, in the voice where it matters most."""
    first, *others = change.voices
    text = _numbers(change.rule, first)
    if not several_voices:
        return text
    also = f"  (also in {', '.join(sorted(other.voice for other in others))})" if others else ""
    return f"{first.voice}: {text}{also}"


def _numbers(rule: str, change: VoiceChange) -> str:
    def spell(value: Value) -> str:
        return f"[{weight_text(rule, value.count, value.factor)}]"

    before, after = change.before, change.after
    if before is None or after is None:
        return f"was {spell(before)}" if before else f"now {spell(after)}" if after else ""
    ratio = f"  weight x{after.weight / before.weight:.3g}" if before.weight else ""
    return f"{spell(before)} => {spell(after)}{ratio}"


def _group_lines(shown: RuleChanges, tallies: Mapping[str, Mapping[str, int]]) -> Iterator[Text]:
    groups = defaultdict(list)
    for change in shown:
        groups[left_side(change.rule)].append(change)
    for left, changes in groups.items():
        yield line(f"{left}: {tally_text(tallies[left])}", "bold")
        for change in changes:
            yield _rule_line(change, len(shown.voices) > 1, "  ")


def _rule_line(change: RuleChange, several_voices: bool, indent: str) -> Text:
    padding = " " * (_RULE_COLUMN - cell_len(change.rule))
    numbers = change_text(change, several_voices)
    return _change(change.kind, f"{change.rule}{padding}  {numbers}", indent)


def _sentence_lines(sentence: ParseChange, several_voices: bool) -> Iterator[Text]:
    words = sentence.gold.sentence().words
    before, after = sentence.f1
    yield line()
    yield line(
        f"Sentence {sentence.number}, {sentence.outcome}: F1 {before:.1f} => {after:.1f}",
        _OUTCOME_STYLES[sentence.outcome],
    )
    yield line(f"  {' '.join(words)}")
    for kind, brackets in (("removed", sentence.lost), ("added", sentence.gained)):
        for (label, start, end), right in brackets:
            phrase = f"[{label} {_abridged(words[start:end])}]"
            yield _change(kind, f"{'right' if right else 'wrong'} {phrase}", "  ")
    if not sentence.causes and not any(sentence.forbidden):
        yield line("  no single rule: the totals of left sides, directives or voices moved it")
        return
    yield line("  because of")
    for kind, patterns in sentence.forbidden._asdict().items():
        yield from (_change(kind, f"%forbid {pattern}", "    ") for pattern in patterns)
    for cause in sentence.causes:
        yield _rule_line(cause, several_voices, "    ")


def _abridged(words: Sequence[str]) -> str:
    half = _PHRASE_WORDS // 2
    return " ".join((*words[:half], "...", *words[-half:]) if len(words) > 2 * half + 1 else words)


def _change(kind: str, text: str, indent: str = "") -> Text:
    return line(f"{indent}{SIGNS[kind]} {text}", _STYLES[kind])


def _setting(value: object) -> str:
    if isinstance(value, Backbone):
        return backbone_text(value)
    return "on" if value is True else "off" if value is None or value is False else str(value)

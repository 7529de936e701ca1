"""The differences between two grammars, and between their parses, as lines to read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text

from grammarlab.base.frozen import counted
from grammarlab.formats.views.display import (
    backbone_text,
    in_context,
    line,
    phrase_text,
    recombine_text,
    size_text,
    weight_text,
)
from grammarlab.formats.views.wording import ban_wording, change_wording, recombine_wording
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Kind, spell_label
from grammarlab.workbench.diff import RuleChanges, about_words

if TYPE_CHECKING:
    from grammarlab.workbench.diff import GrammarDiff, Instance, RuleChange
    from grammarlab.workbench.parse_diff import ParseChange, ParseDiff

SIGNS = {"added": "+", "removed": "-", "reweighted": "~"}
_STYLES = {"added": "green", "removed": "red", "reweighted": "yellow"}
_OUTCOME_STYLES = {"better": "bold green", "worse": "bold red", "level": "bold", "changed": "bold"}
_RULE_COLUMN = 52


def diff_lines(
    diff: GrammarDiff,
    names: Sequence[str],
    top: int | None = None,
    matching: RuleChanges | None = None,
    words: int = 0,
) -> Iterator[Text]:
    """List the `top` entries for the changed rules, or for those `matching` a filter.

    The weightiest changes are also the most general, so those about a few `words` follow.
    Where a listing is cut short and not filtered, an entry shows only the first of its lines.
    """
    for sign, name, size in zip(("---", "+++"), names, diff.sizes, strict=True):
        yield line(f"{sign} {name} ({size_text(*size)})", "bold")
    if diff.same:
        yield line("The grammars are the same.")
        return
    yield from setting_lines(diff, top)
    yield line(rule_summary(diff))
    changes = diff.rules if matching is None else matching
    if len(changes) < len(diff.rules):
        yield line(f"Matching the filter: {tally_text(changes.tally()) or 'none'}")
    entries = changes.entries()
    shown, all_of = entries[:top], by_phrase(entries)
    sections = {
        f"{title}: {tally_text(RuleChanges(chain(*all_of[title])).tally())}": group
        for title, group in by_phrase(shown).items()
    }
    sections["About particular words"] = about_words(entries, len(shown), words)
    is_brief = top is not None and top < len(changes) == len(diff.rules)
    for heading, group in sections.items():
        yield from (line(), line(heading, "bold")) if group else ()
        for entry in group:
            lines = [_rule_line(one, len(diff.compared_voices) > 1, "  ") for one in entry]
            if is_brief and len(entry) > 1:
                lines = [lines[0].append(f", and {counted(len(entry) - 1, 'line')} like it")]
            yield from lines
            yield line(f"      {meaning_text(entry)}")
            if example := entry[0].example:
                yield line(f"      {example_text(example)}", "cyan")
    if rest := len(changes) - sum(map(len, chain(*sections.values()))):
        yield line()
        listed = sum(one.is_detail for entry in chain(*sections.values()) for one in entry)
        detail = sum(one.is_detail for one in changes) - listed
        where = f"({detail:,} in the detail)" if detail else "with less impact"
        yield line(
            f"{rest:,} more {where}: "
            "use --top N or --all, or filter with --symbol, --word or --kind",
            "dim",
        )


def rule_summary(diff: GrammarDiff) -> str:
    subject = "Rules"
    if diff.added_voices or diff.removed_voices:
        pairs = ((old.name, new.name) for old, new in diff.compared_voices)
        names = [new if old == new else f"{new} (was {old})" for old, new in pairs]
        subject += f" of voice{'s' * (len(names) > 1)} {', '.join(names)}"
    parts: dict[str, list[RuleChange]] = {subject: [], "Patterns": [], "Detail": []}
    for one in diff.rules:
        is_pattern = one.subject.kind is Kind.PATTERN
        parts["Detail" if one.is_detail else "Patterns" if is_pattern else subject].append(one)
    return ". ".join(
        f"{name}: {tally_text(RuleChanges(part).tally()) or 'no changes'}"
        for name, part in parts.items()
        if part or name == subject or parts["Detail"]
    )


def setting_lines(diff: GrammarDiff, top: int | None = None) -> Iterator[Text]:
    """All that changed but the rules."""
    for name, *values in diff.directives:
        directive = "fragments" if name == "fragment_size" else name
        spelled = (_setting(name, value) for value in values)
        yield _change("reweighted", f"%{directive} {' => '.join(spelled)}")
        if name == "recombine" and values[1] is not True:
            backbone = values[1] if isinstance(values[1], Backbone) else None
            yield line(f"      {recombine_wording(backbone)}")
    if diff.respelled:
        yield line("  The backbones differ, so many rules are only spelled differently.", "dim")
    for kind, voices in (("removed", diff.removed_voices), ("added", diff.added_voices)):
        for voice, size in voices:
            about = f"{backbone_text(voice.backbone)} ({counted(size, 'rule')}, not compared)"
            yield _change(kind, f"%voice {voice.name} {about}")
    for prefix, change in (("%forbid", diff.forbidden), ("pinned", diff.pinned)):
        for kind, rules in (("removed", change.removed), ("added", change.added)):
            for rule in rules[:top]:
                yield _change(kind, f"{prefix} {rule}")
                if prefix == "%forbid":
                    yield line(f"      {ban_wording(rule, lifted=kind == 'removed')}")
            if top is not None and len(rules) > top:
                yield _change(kind, f"{prefix}: {len(rules) - top:,} more")


def parse_diff_lines(
    diff: ParseDiff, name: str, several_voices: bool, top: int | None = None
) -> Iterator[Text]:
    """With `top`, only so many sentences of each outcome are listed."""
    before, after, tally = diff.before, diff.after, diff.tally()
    yield line()
    scores = (
        before
        and after
        and (
            f": {diff.metric} {before.f1:.2f} => {after.f1:.2f}, "
            f"exact match {before.exact_match:.2f} => {after.exact_match:.2f}"
        )
    )
    functions = ", with function tags" * diff.functions
    yield line(f"On {name}{functions}{scores or ''}", "bold")
    yield line(f"Sentences: {tally_text(tally)}")
    for outcome in tally:
        sentences = [sentence for sentence in diff.sentences if sentence.outcome == outcome]
        for sentence in sentences[:top]:
            yield from _sentence_lines(sentence, diff.metric, several_voices)
        if top is not None and len(sentences) > top:
            yield line(f"{len(sentences) - top:,} more {outcome}: use --top N or --all", "dim")


def tally_text(tally: Mapping[str, int]) -> str:
    parts = (f"{number:,} {kind}" for kind, number in tally.items() if number)
    return ", ".join(parts).replace("reweighted", "re-weighted")


def change_text(change: RuleChange, several_voices: bool) -> str:
    """The numbers of a change, in the voice where it matters most."""
    first, *others = change.voices
    values = filter(None, (first.before, first.after))
    text = " => ".join(f"[{weight_text(change.subject, *value[:2])}]" for value in values)
    if change.kind == "reweighted" and None in first:
        text = f"{'was' if first.before else 'now'} {text}"
    if several_voices:
        also = ", ".join(sorted(other.voice for other in others))
        text = f"{first.voice}: {text}{f'  (also in {also})' * bool(others)}"
    return f"{text}  # {counted(change.uses, 'use')}" if change.uses >= 0 else text


def meaning_text(entry: Sequence[RuleChange]) -> str:
    """What the lines of an entry do together, in words, with the parses that they moved."""
    notes = [f"{len(entry)} lines together"] * (len(entry) > 1)
    if moved := entry[0].moved:
        tally = "" if "changed" in moved else f": {tally_text(dict(sorted(moved.items())))}"
        notes.append(f"moved {counted(moved.total(), 'parse')}{tally}")
    return change_wording(*entry) + f" ({'; '.join(notes)})" * bool(notes)


def example_text(example: Instance) -> str:
    is_new, before, phrase, after = example
    return f"{'now' if is_new else 'no longer'}: {in_context(before, phrase, after)}"


def by_phrase(entries: Iterable[RuleChanges]) -> dict[str, list[RuleChanges]]:
    """By title, in the order of their first entry. A phrase's detail stands apart."""
    groups = defaultdict(list)
    for entry in entries:
        groups[spell_label(entry[0].subject.label) + ", detail" * entry[0].is_detail].append(entry)
    return groups


def _rule_line(change: RuleChange, several_voices: bool, indent: str) -> Text:
    padding = " " * (_RULE_COLUMN - cell_len(change.rule))
    numbers = change_text(change, several_voices)
    return _change(change.kind, f"{change.rule}{padding}  {numbers}", indent)


def _sentence_lines(sentence: ParseChange, metric: str, several_voices: bool) -> Iterator[Text]:
    words, outcome = sentence.after.sentence().words, sentence.outcome
    scores = ": {} {:.1f} => {:.1f}".format(metric, *sentence.f1) if sentence.f1 else ""
    yield line()
    yield line(f"Sentence {sentence.number}, {outcome}{scores}", _OUTCOME_STYLES[outcome])
    yield line(f"  {' '.join(words)}")
    yield from parse_change_lines(sentence, several_voices)


def parse_change_lines(sentence: ParseChange, several_voices: bool) -> Iterator[Text]:
    """The brackets that were lost and gained, and the lines that moved them."""
    words = sentence.after.sentence().words
    for kind, brackets in (("removed", sentence.lost), ("added", sentence.gained)):
        for (label, start, end), right in brackets:
            verdict = {True: "right ", False: "wrong ", None: ""}[right]
            yield _change(kind, verdict + phrase_text(label, words[start:end]), "  ")
    if not sentence.causes and not any(sentence.forbidden):
        yield line("  no single rule: the totals of left sides, directives or voices moved it")
        return
    yield line("  because of")
    for kind, patterns in sentence.forbidden._asdict().items():
        yield from (_change(kind, f"%forbid {pattern}", "    ") for pattern in patterns)
    for cause in sentence.causes:
        yield _rule_line(cause, several_voices, "    ")


def _change(kind: str, text: str, indent: str = "") -> Text:
    return line(f"{indent}{SIGNS[kind]} {text}", _STYLES[kind])


def _setting(name: str, value: object) -> str:
    if isinstance(value, Backbone):
        return recombine_text(value) if name == "recombine" else backbone_text(value)
    return "on" if value is True else "off" if value is None or value is False else str(value)

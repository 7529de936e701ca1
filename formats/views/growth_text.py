"""Why sentences have no parse, as the lines that would give them one. These can be pasted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from grammarlab.base.frozen import abridged, counted
from grammarlab.formats.views.display import line, weight_text
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import Kind, Rule, spell_word

if TYPE_CHECKING:
    from grammarlab.mutation.growth import Growth


def mending_lines(growth: Growth) -> Iterator[Text]:
    """For one sentence."""
    yield line()
    if growth.lines:
        such = "such " * bool(growth.failing[0].marks)
        yield line(f"To give it {such}a parse, add to the grammar:", "bold")
        yield from (line(f"  {_spelled(rule, growth)}") for rule in growth.lines)
    for reason in growth.reasons.values():
        yield line(f"It still fails: {reason}.", "bold")


def blocking_lines(growth: Growth, option: str) -> Iterator[Text]:
    """For many, which `mutate` takes with this `option`. What blocks the most comes first."""
    words = growth.unknown_words.most_common()
    tags: dict[object, Rule] = {}
    gaps = sorted(growth.lines, key=lambda rule: -len(growth.lines[rule]))
    for rule in gaps:
        if rule.kind is Kind.LEXICAL and rule.children[0] in growth.unknown_words:
            tags.setdefault(rule.children[0], rule)
    if words:
        yield line("Unknown words, by the sentences that they block:", "bold")
    for word, times in words:
        text = _spelled(tags[word], growth) if word in tags else ""
        yield _row(text, counted(times, "sentence") + f" with {spell_word(word)}" * (not text))
    if gaps := [rule for rule in gaps if rule not in tags.values()]:
        yield from [line()] * bool(words)
        yield line("Gaps, by the sentences that they block:", "bold")
    for rule in gaps:
        cases = growth.lines[rule]
        example = f", as in {_quoted(cases[0].words)}" if cases else ""
        yield _row(_spelled(rule, growth), counted(len(cases), "sentence") + example)
    if growth.reasons:
        yield from [line()] * bool(words or gaps)
        yield line("Not mended by new lines:", "bold")
    for case, reason in growth.reasons.items():
        yield line(f"  {abridged(str(case), 80)}: {reason}")
    if growth.lines:
        yield line()
        mended, total = len(growth.failing) - len(growth.reasons), len(growth.failing)
        yield line(
            f"`grammarlab mutate {option}` adds these lines, and mends {mended:,} of "
            f"{counted(total, 'failing sentence')}.",
            "bold",
        )
    elif not growth.failing:
        yield line("Every sentence has a parse.", "bold green")


def _row(text: str, note: str) -> Text:
    return line(f"  {text:<30}") + line(f"  # {note}", "dim")


def _quoted(words: Iterable[str]) -> str:
    return f'"{abridged(" ".join(words), 60)}"'


def _spelled(rule: Rule, growth: Growth) -> str:
    if growth.grammar.settings.weights == "none":
        return str(rule)
    table = as_written(growth.grammar).rules
    return f"{rule} [{weight_text(rule, table.counts[0, table.position(rule)], 1)}]"

"""Proposed lines, and the errors on a treebank. A whole proposal can be pasted into a grammar."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rich.text import Text

from grammarlab.base.frozen import counted
from grammarlab.formats.views.display import line
from grammarlab.formats.views.mistake_text import contrast_lines
from grammarlab.formats.views.wording import line_wording
from grammarlab.grammar.rules import Kind
from grammarlab.workbench.trial import spelled

if TYPE_CHECKING:
    from grammarlab.formats.treebank import Located
    from grammarlab.grammar import Grammar
    from grammarlab.tree.cases import Case
    from grammarlab.workbench.mistakes import Mistake
    from grammarlab.workbench.remedies import Proposal
    from grammarlab.workbench.survey import Survey
    from grammarlab.workbench.trial import Effect

_LINES = 4


def proposal_lines(
    proposals: Sequence[Proposal],
    located: Sequence[Located],
    grammar: Grammar,
    suite: Sequence[Case] = (),
    aim: str = "the intended tree the parse",
) -> Iterator[Text]:
    """`located` and `suite` are what they were tried on."""
    yield line()
    if not proposals:
        yield line(f"No short edit was found that makes {aim}.", "bold")
        return
    which = "any one of these" if len(proposals) > 1 else "this"
    yield line(f"To make {aim}, add {which} to the grammar:", "bold")
    for number, proposal in enumerate(proposals, 1):
        effect = (
            f". Other sentences: {_effect(proposal.effect, located)}" if proposal.effect else ""
        )
        if proposal.on_suite:
            effect = f". The suite: {_on_suite(proposal.on_suite, suite)}{effect}"
        yield line()
        yield line(f"  # Proposal {number}{effect}", "cyan")
        yield from _lines(proposal, grammar)
    if not proposals[0].effects:
        yield line()
        yield line("Add --treebank FILE or --suite FILE to see what else a proposal does.", "dim")


def survey_lines(
    survey: Survey, located: Sequence[Located], grammar: Grammar, examples: int, proposals: bool
) -> Iterator[Text]:
    total = sum(len(kind.examples) for kind in survey.kinds)
    size = counted(survey.size, "sentence")
    yield line(f"{size}: {survey.right:,} parsed just right, {counted(total, 'error')}", "bold")
    if survey.unparsed:
        which = _places(survey.unparsed, located)
        yield line(f"No full parse, and so no errors counted: {len(survey.unparsed):,} {which}")
    for kind in survey.kinds:
        errors, sentences = len(kind.examples), len({one.number for one in kind.examples})
        yield line()
        yield line(
            f"{kind.kind.capitalize()}: {counted(errors, 'error')} ({errors / total:.0%}) in "
            f"{counted(sentences, 'sentence')}",
            "bold",
        )
        # One that the proposal mends, and then others, each from a sentence of its own.
        first, rest = kind.examples[: kind.mended], kind.examples[kind.mended :]
        varied: dict[int, Mistake] = {}
        for number, mistake in (*first[:1], *rest, *first[1:]):
            varied.setdefault(number, mistake)
        for number, mistake in islice(varied.items(), examples):
            yield line(f"  {located[number].source}:{located[number].line}")
            yield from contrast_lines(mistake, ("parse", "treebank"), 4)
        if kind.proposal and kind.proposal.effect:
            effect = _effect(kind.proposal.effect, located)
            yield line(
                f"  # Best proposal: mends {kind.mended:,} of these. Sentences: {effect}", "cyan"
            )
            yield from _lines(kind.proposal, grammar)
        elif proposals:
            yield line("  # No line that was tried does more good than harm.", "cyan")


def _lines(proposal: Proposal, grammar: Grammar) -> Iterator[Text]:
    table = grammar.rules
    tags = {rule.label for rule in table.take(table.kinds == Kind.LEXICAL)}
    for one in proposal.lines:
        notes = []
        if one.rule.kind is Kind.PATTERN:
            notes.append(line_wording(one.rule, one.weight or 1.0, tags))
        if place := table.place(one.rule):
            notes.append(f"{'in place' if grammar.is_included(one.rule) else 'on top'} of {place}")
        remark = f"  # {'; '.join(notes)}" * bool(notes)
        yield line(f"  {spelled(one, grammar)}", "green") + line(remark, "dim")


def _effect(effect: Effect, located: Sequence[Located]) -> str:
    parts = [f"fixes {len(effect.fixed):,}"]
    parts.append(f"breaks {len(effect.broken):,} {_places(effect.broken, located)}".rstrip())
    if effect.better or effect.worse:
        parts += [f"improves {len(effect.better):,}", f"worsens {len(effect.worse):,}"]
    return ", ".join(parts)


def _on_suite(effect: Effect, suite: Sequence[Case]) -> str:
    def listed(numbers: Sequence[int]) -> str:
        which = _line_numbers([suite[n].line for n in numbers]) if numbers and suite else ""
        return f"{len(numbers):,} {which}".rstrip()

    return f"fixes {listed(effect.fixed)}, breaks {listed(effect.broken)}"


def _line_numbers(numbers: Sequence[int]) -> str:
    listed = ", ".join(map(str, numbers[:_LINES])) + ", ..." * (len(numbers) > _LINES)
    return f"(line{'s' * (len(numbers) > 1)} {listed})"


def _places(numbers: Sequence[int], located: Sequence[Located]) -> str:
    """Their lines, with the files if the treebank has several. Nothing if it is from no file."""
    if not numbers or not located:
        return ""
    shown, more = [located[n] for n in numbers[:_LINES]], ", ..." * (len(numbers) > _LINES)
    if located[0].source != located[-1].source:
        return f"({', '.join(f'{one.source}:{one.line}' for one in shown)}{more})"
    return _line_numbers([located[n].line for n in numbers])

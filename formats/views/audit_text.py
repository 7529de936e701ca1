"""Suspect trees, and sentences that are worth annotating, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich.text import Text

from grammarlab.base.frozen import counted
from grammarlab.formats.views.display import doubt_text, doubts, line, span_text
from grammarlab.formats.views.mistake_text import contrast_lines
from grammarlab.tree.spans import Span

if TYPE_CHECKING:
    from grammarlab.formats.treebank import Located
    from grammarlab.workbench.audit import Suspect
    from grammarlab.workbench.uncertainty import Doubtful

_SPANS = 3


def suspect_lines(
    suspects: Sequence[Suspect], located: Sequence[Located], most: int | None
) -> Iterator[Text]:
    shown = suspects[:most]
    for one in shown:
        place, words = located[one.number], one.tree.sentence().words
        doubt = f"{'lacks' if one.is_lacking else 'doubted'} {span_text(one.phrase, words)}"
        yield line(f"{place.source}:{place.line}: {doubt}", "bold") + line(f", {_odds(one.odds)}")
        yield from contrast_lines(one.mistake, ("treebank", "agents"), 2)
        yield line()
    rest = "; use --top N or --all for more" * (len(shown) < len(suspects))
    yield line(
        f"The agents would change {len(suspects):,} of {counted(len(located), 'tree')}{rest}"
    )


def suspects_json(
    suspects: Sequence[Suspect], located: Sequence[Located], most: int | None
) -> dict[str, Any]:
    def entry(one: Suspect) -> dict[str, Any]:
        words = one.tree.sentence().words
        return {
            "file": located[one.number].source,
            "line": located[one.number].line,
            "phrase": _span_json(one.phrase, words),
            "lacking": one.is_lacking,
            "odds": float(f"{one.odds:.4g}"),
            "confidence": round(one.confidence, 6),
            "kind": one.mistake.kind,
            "remove": [_span_json(span, words) for span in one.mistake.extra],
            "add": [_span_json(span, words) for span in one.mistake.missing],
            "tree": str(one.tree),
            "preferred": str(one.preferred),
        }

    listed = [*map(entry, suspects[:most])]
    return {"trees": len(located), "doubted": len(suspects), "suspects": listed}


def doubtful_lines(
    found: Sequence[Doubtful], source: str, lines: Sequence[int | None], most: int | None
) -> Iterator[Text]:
    """`lines` has each sentence's line, or None for one that was cut from a text."""
    for one in found[:most]:
        words, number = one.sentence.words, lines[one.number]
        why = f"{one.errors:.1f} errors expected"
        if one.needs_rules:
            why = f"no parse: {one.parse.failure}" if one.parse.failure else "parsed by backing off"
        place = f"{source}:{number}" if number else f"{source}, sentence {one.number + 1}"
        yield line(f"{place}: {why}", "bold")
        yield line(f"  {' '.join(words)}")
        if doubted := doubts(one.confidences):
            yield line(f"  {doubt_text(doubted[:_SPANS], words)}", "dim")
        yield line()
    yield line(f"{len(found[:most]):,} of {counted(len(found), 'new sentence')}")


def doubtful_json(
    found: Sequence[Doubtful], source: str, lines: Sequence[int | None], most: int | None
) -> dict[str, Any]:
    def entry(one: Doubtful) -> dict[str, Any]:
        words = one.sentence.words
        return {
            "file": source,
            "line": lines[one.number],
            "number": one.number + 1,
            "words": words,
            "tree": str(one.parse.tree),
            "failure": one.parse.failure,
            "backed_off": one.parse.backed_off,
            "expected_errors": round(one.errors, 3),
            "doubts": [
                _span_json(span, words) | {"confidence": round(confidence, 3)}
                for span, confidence in doubts(one.confidences)
            ],
        }

    return {"new": len(found), "sentences": [*map(entry, found[:most])]}


def _span_json(span: Span, words: Sequence[str]) -> dict[str, Any]:
    return span._asdict() | {"words": " ".join(words[span.start : span.end])}


def _odds(odds: float) -> str:
    if odds >= 1e6:
        return "over 1,000,000 to 1"
    return f"{float(f'{odds:.2g}'):,g} to 1"

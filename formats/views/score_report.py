"""Scores as plain data, ready for JSON, and the same data as tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from grammarlab.formats.views.display import line
from grammarlab.scoring import AttachmentScores, Counts, Scores
from grammarlab.significance import CONFIDENCE, Contrast, Metric

Record = dict[str, Any]

_SUMMARY = {
    "sentences": "Sentences",
    "failed": "Without a usable parse",
    "uas": "UAS",
    "las": "LAS",
    "recall": "Recall",
    "precision": "Precision",
    "f1": "F1",
    "exact_match": "Exact match",
    "average_crossing": "Average crossing",
    "no_crossing": "No crossing",
    "at_most_two_crossing": "2 or fewer crossing",
    "tag_accuracy": "Tagging accuracy",
}
_COUNTS = ("recall", "precision", "f1", "matched", "gold", "test")
_BY_SENTENCE = ("sentence", "length", "uas", "las", *_COUNTS, "crossing", "status")


def summary(scores: Scores) -> Record:
    """The overall figures. Crossing is over the sentences that have a parse."""
    if isinstance(scores, AttachmentScores):
        return {
            "sentences": scores.sentences,
            "failed": int((~scores.parsed).sum()),
            **{key: getattr(scores, key) for key in ("uas", "las", "exact_match", "tag_accuracy")},
        }
    crossing = [one.crossing for one in scores.comparisons if one.status == "ok"]
    parsed = max(1, len(crossing))
    return {
        "sentences": scores.sentences,
        "failed": scores.sentences - len(crossing),
        **_counts(scores.total),
        "exact_match": scores.exact_match,
        "average_crossing": sum(crossing) / parsed,
        "no_crossing": 100 * crossing.count(0) / parsed,
        "at_most_two_crossing": 100 * sum(count <= 2 for count in crossing) / parsed,
        "tag_accuracy": scores.tag_accuracy,
    }


def report(scores: Scores, cutoff: int) -> Record:
    """The figures for all lengths, and under "short" those for at most `cutoff` words."""
    short = summary(scores.subset(scores.lengths <= cutoff))
    return {**summary(scores), "short": {"max_words": cutoff, **short}}


def by_label(scores: Scores) -> list[Record]:
    return [{"label": label, **_counts(counts)} for label, counts in scores.by_label().items()]


def by_sentence(scores: Scores, numbers: Sequence[int]) -> list[Record]:
    if isinstance(scores, AttachmentScores):
        alone = ((one, AttachmentScores([one])) for one in scores.comparisons)
        return [
            {"sentence": n, "length": one.length, "uas": s.uas, "las": s.las, "status": one.status}
            for n, (one, s) in zip(numbers, alone, strict=True)
        ]
    return [
        {
            "sentence": number,
            "status": one.status,
            "length": one.length,
            **_counts(Counts(one.matched.total(), one.gold.total(), one.test.total())),
            "crossing": one.crossing,
            "words": one.words,
            "right_tags": one.right_tags,
        }
        for number, one in zip(numbers, scores.comparisons, strict=True)
    ]


def against(contrasts: Mapping[Metric, Contrast]) -> Record:
    return {
        metric: {
            "parses": contrast.first._asdict(),
            "other": contrast.second._asdict(),
            "difference": contrast.difference._asdict(),
            "p_value": contrast.p_value,
        }
        for metric, contrast in contrasts.items()
    }


def tables(record: Record) -> Iterator[Table]:
    """A table for each part of a report, with the long ones first so that the summary is seen."""
    for part, known in (("by_sentence", _BY_SENTENCE), ("by_label", ("label", *_COUNTS))):
        if record.get(part):
            keys = [key for key in known if key in record[part][0]]
            rows = ([row[key] for key in keys] for row in record[part])
            yield _table([_SUMMARY.get(key, key.capitalize()) for key in keys], rows)
    short = record["short"]
    yield _table(
        ["", "All", f"At most {short['max_words']} words"],
        ([title, record[key], short[key]] for key, title in _SUMMARY.items() if key in record),
    )
    if "against" in record:
        yield _table(
            [f"{CONFIDENCE}% intervals", "Parses", "Other", "Difference", "p"],
            (_contrast(_SUMMARY[metric], row) for metric, row in record["against"].items()),
        )


def _counts(counts: Counts) -> Record:
    return {key: getattr(counts, key) for key in _COUNTS}


def _contrast(title: str, row: Record) -> list[str]:
    spelled = "{value:.2f} [{low:.1f}, {high:.1f}]".format_map
    estimates = (spelled(row[key]) for key in ("parses", "other", "difference"))
    return [title, *estimates, f"{row['p_value']:.4f}"]


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for position, title in enumerate(titles):
        table.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(value: object) -> Text:
    return line(f"{value:.2f}" if isinstance(value, float) else str(value))

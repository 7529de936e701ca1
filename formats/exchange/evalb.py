"""EVALB's parameter files (`.prm`)."""

from __future__ import annotations

import re
from pathlib import Path

from grammarlab.errors import InputError
from grammarlab.formats.files import read_text, source_name
from grammarlab.scoring import Params

_NUMBERS = ("CUTOFF_LEN", "MAX_ERROR", "LABELED", "DEBUG")
_LABELS = ("DELETE_LABEL", "DELETE_LABEL_FOR_LENGTH", "QUOTE_LABEL")
_NUMBER = re.compile(r"\+?[0-9]{1,9}(?![0-9])")
_PAIRS = ("EQ_LABEL", "EQ_WORD")


def read_params(path: Path, encoding: str | None = None) -> Params:
    return parse_params(read_text(path, encoding), source_name(path))


def parse_params(text: str, source: str = "text") -> Params:
    """DEBUG and QUOTE_LABEL are accepted and have no effect: gold tags decide what is deleted.

    Whatever follows the value on a line is a comment.
    """
    numbers: dict[str, int] = {}
    labels: dict[str, set[str]] = {key: set() for key in _LABELS}
    classes: dict[str, dict[str, str]] = {key: {} for key in _PAIRS}
    for number, line in enumerate(text.split("\n"), 1):
        match re.findall(r"\S+", line, re.ASCII):
            case []:
                pass
            case [first, *_] if first.startswith("#") or len(line.rstrip()) < 3:
                pass
            case [key, value, *_] if key in _NUMBERS and (digits := _NUMBER.match(value)):
                numbers[key] = int(digits[0])
            case [key, label, *_] if key in _LABELS:
                labels[key].add(label)
            case [key, one, other, *_] if key in _PAIRS:
                _join(classes[key], one, other)
            case [key, *_]:
                raise InputError(_expected(key), source, number)
    if not (numbers or any(labels.values()) or any(classes.values())):
        raise InputError("this file sets no EVALB parameter, such as LABELED 1", source)
    return Params(
        labelled=bool(numbers.get("LABELED", Params.labelled)),
        deleted=frozenset(labels["DELETE_LABEL"]),
        deleted_for_length=frozenset(labels["DELETE_LABEL_FOR_LENGTH"]),
        equal_labels=classes["EQ_LABEL"],
        equal_words=classes["EQ_WORD"],
        cutoff=numbers.get("CUTOFF_LEN", Params.cutoff),
        max_errors=numbers.get("MAX_ERROR", Params.max_errors),
    )


def _join(counts_as: dict[str, str], one: str, other: str) -> None:
    """Merge the class of `other` into that of `one`."""
    kept, dropped = counts_as.get(one, one), counts_as.get(other, other)
    members = [name for name, head in counts_as.items() if head == dropped]
    counts_as.update(dict.fromkeys([dropped, *members], kept))


def _expected(key: str) -> str:
    for keys, value in ((_NUMBERS, "a whole number"), (_LABELS, "a label"), (_PAIRS, "two items")):
        if key in keys:
            return f"{key} takes {value}"
    choices = ", ".join(_NUMBERS + _LABELS + _PAIRS)
    return f"{key[:40]!r} is not an EVALB parameter; choose from {choices}"

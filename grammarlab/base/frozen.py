"""What all values share: arrays that cannot be written to, and a short way to print."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `--help` gets here, and must not wait for numpy
    import numpy as np


def freeze(value: Any) -> None:
    """Replace each array among a frozen dataclass's fields by a copy that is read-only."""
    for field in fields(value):
        array = getattr(value, field.name)
        if hasattr(array, "setflags") and array.flags.writeable:
            object.__setattr__(value, field.name, read_only(array.copy()))


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def abridged(text: str, width: int = 150) -> str:
    return text if len(text) <= width else text[: width - 4] + " ..."

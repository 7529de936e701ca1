"""What a long stage runs with. None of it bears on the result."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from grammarlab.workers import Workers

if TYPE_CHECKING:  # `trees` gets here, and need not wait for numpy
    import numpy as np

# Takes a line that the user should see, though nothing is wrong.
Notice = Callable[[str], None]
log_notice: Notice = logging.getLogger("grammarlab").warning


class Checkpoints:
    """Holds a stage's latest state, as named arrays of numbers or bytes. This one holds nothing."""

    def load(self) -> Mapping[str, np.ndarray] | None:
        return None

    def save(self, state: Callable[[], Mapping[str, np.ndarray]]) -> None:
        """`state` is called only if it is wanted."""


def _silent(done: float, status: str) -> None:
    pass


@dataclass(frozen=True)
class Run:
    """`report` gets the share of the work that is done, from 0 to 1, and a line on how it goes."""

    workers: Workers = field(default_factory=Workers)
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    report: Callable[[float, str], None] = _silent

"""A clash in a rule file is marked as git marks one, so that editors know it."""

from __future__ import annotations

from collections.abc import Iterable


def marked(ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    return ["<<<<<<< ours", *ours, "=======", *theirs, ">>>>>>> theirs"]

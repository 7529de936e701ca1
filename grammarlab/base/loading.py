"""The socket through which the class `Parser` takes a path in the place of a grammar.

The core reads no files. `import grammarlab` plugs in `formats.arguments`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_loaders: list[Callable[[object], Any]] = []


def plug_in(loader: Callable[[object], Any]) -> None:
    _loaders.append(loader)


def loaded(given: object) -> Any:
    return _loaders[-1](given)

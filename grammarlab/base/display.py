"""The socket through which a value shows itself in a notebook.

Values know nothing of drawings and pages. `import grammarlab` plugs in `formats.notebook`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_viewers: list[Callable[[Any], str | None]] = []


def plug_in(viewer: Callable[[Any], str | None]) -> None:
    _viewers.append(viewer)


def shown(value: Any) -> str | None:
    """A class's `_repr_svg_` or `_repr_html_`. With None, a notebook prints the value's `repr`."""
    return _viewers[-1](value)

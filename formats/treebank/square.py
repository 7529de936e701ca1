"""Trees in square brackets, as in textbooks, tree-drawing sites and LaTeX's qtree and forest."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from grammarlab.errors import InputError
from grammarlab.formats.treebank import penn
from grammarlab.formats.treebank.reading import Raw, Reading
from grammarlab.tree import escape_brackets

# Neither JSON, whose labels are in quotes, nor chunks of tagged words: [ The/DT baker/NN ].
OPENS_TREE = re.compile(
    r"\\Tree\b|\\begin\{forest\}"
    r"|(?:\[\s*+){1,2}[._]?(?:[A-Z][^\s\[\]/]*+(?!/)|[^\W\d][\w'-]*+\s*+(?:\[|\Z))"
)
_LATEX = re.compile(r"\A\s*+%.*|\\Tree\b|\\(?:begin|end)\{\w+\}")
# In qtree a dot marks a label, and in print a label is a subscript. [. .] is a full stop.
_OPENING = re.compile(r"\[(?:[._](?=[^\s\]]))?")


def read(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    return penn.read(map(_rounded, lines), source, reading)


def is_remark(line: str) -> bool:
    """Whether a line is only a comment or a command of LaTeX."""
    return not _LATEX.sub("", line)


def _rounded(line: str) -> str:
    return _OPENING.sub("(", escape_brackets(_LATEX.sub("", line))).replace("]", ")")

"""One table of layouts, to name a file that we do not read or that stands where another belongs."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

EMPTY = "the input is empty; if it comes from a pipe, an earlier command may have failed"

Wanted = Literal["trees", "sentences", "grammar"]


class Layout(NamedTuple):
    """How to tell a layout, what to call it, and the remedy for each kind of input that is wanted.

    `signature` is given one line, or the lines of one tree. Where a kind has no remedy, the layout
    is not looked for.
    """

    signature: Callable[[str], object]
    finding: str
    trees: str = ""
    sentences: str = ""
    grammar: str = ""


def _at_start(pattern: str) -> Callable[[str], object]:
    return re.compile(rf"\s*+(?:{pattern})").match


def _anywhere(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).search


def _is_tagged(line: str) -> bool:
    """Whether all tokens are word/TAG. A short line such as "and/or 1/2" is not enough."""
    tokens = re.findall(r"\S+", line, re.ASCII)
    tags = [token.rpartition("/")[2] for token in tokens if "/" in token[1:-1]]
    if len(tags) < max(2, len(tokens)):
        return False
    return any(tag.isupper() or (len(tags) > 2 and tag.isalpha()) for tag in tags)


SINICA = r"[^\s():]{1,20}\(\w{1,20}:[^\s():]{1,20}[:(]"
_MORPHEME = r"[\uac00-\ud7a3]/(?:NN[GPB]|N[PR]|V[VAX]|MA[GJ]|MM|IC)\b"
_ORDER = "check the order of the arguments"

# A sentence may begin with a bracket too.
TREE = Layout(
    _at_start(r"\(\s*\([^\s()]+(?:\s|\Z)|\([^\s()]+\s*\([^\s()]+\s|\([A-Z]+\s*\Z"),
    "this is a tree",
    sentences="use --input trees to parse the words of trees",
    grammar="`grammarlab induce` makes a grammar of a treebank",
)
TAGGED = Layout(
    _is_tagged,
    "these are word/TAG pairs",
    trees="give a treebank, or make trees of them with `grammarlab parse --input tagged`",
    sentences="use --input tagged",
)

# The first that fits is named.
LAYOUTS = (
    TREE,
    Layout(
        _anywhere(r"\s\{(?:[A-Za-z]{4,40}=[^{}]*+\}\s*+\)|\w{1,40}=[^{}]*+\}\{\w{1,40}=)"),
        "these are layered leaves, as in the Starlang treebanks, and any layer may be the word",
        trees="keep one layer, so that each leaf is (TAG word)",
    ),
    Layout(
        _anywhere(rf"/[A-Z]{{2,3}} \+ \S{{1,40}}/[A-Z]{{2}}|{_MORPHEME}"),
        "this is the Sejong format, whose leaves are morpheme/TAG + morpheme/TAG",
        trees="convert each word or each morpheme to (TAG word)",
    ),
    Layout(
        _anywhere(r'\(\w++\s++(?::[A-Z][\w-]*+\s++\(|:t\s++")'),
        "this is the CGEL format, with roles before its brackets",
        trees="export the trees as Penn-style brackets",
    ),
    Layout(
        _at_start(rf"(?:#\S{{0,40}}\s?)?{SINICA}"),
        "this is the Sinica format",
        trees="convert it to Penn-style brackets, for instance with NLTK's sinica_treebank reader",
    ),
    TAGGED,
    Layout(
        _at_start(r"%[a-z]{3,}(?:\s|\Z)|[^\s(#]\S{0,200}?\s*->\s*\S"),
        "this is a grammar",
        trees=f"give a file of trees, and {_ORDER}",
        sentences="name the grammar first and the sentences second",
    ),
    Layout(
        _at_start(r"<\?xml"),
        "this XML holds no trees in TIGER-XML or Alpino XML",
        trees="convert it to one, or to brackets",
    ),
)


def refusal(text: str, wanted: Wanted, accepted: Layout | None = None) -> str | None:
    """The layout of a line or a tree, with its remedy, if it is not what is wanted or accepted."""
    for layout in LAYOUTS:
        if (remedy := getattr(layout, wanted)) and layout.signature(text):
            return None if layout is accepted else f"{layout.finding}; {remedy}"
    return None

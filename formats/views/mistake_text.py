"""One place in two trees, with just the brackets that are needed to see how they differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich.text import Text

from grammarlab.formats.views.display import line
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans

if TYPE_CHECKING:
    from grammarlab.workbench.mistakes import Mistake

_RUN = 7  # the most words in a row that are shown in full
_AROUND = 3  # words on either side of a tag


def contrast_lines(mistake: Mistake, names: tuple[str, str], indent: int) -> Iterator[Text]:
    """The wrong tree and then the mended one, each after its name."""
    width = max(map(len, names))
    sides = (mistake.wrong, mistake.extra, "red"), (mistake.mended, mistake.missing, "green")
    for name, (tree, own, style) in zip(names, sides, strict=True):
        yield line(f"{'':{indent}}{name:{width}}  ", "dim") + _sketch(mistake, tree, own, style)


def _sketch(mistake: Mistake, tree: Tree, own: Sequence[Span], style: str) -> Text:
    words, disputed = tree.sentence().words, (*mistake.extra, *mistake.missing)
    if mistake.kind == "tag":
        at = disputed[0].start
        before, after = words[max(at - _AROUND, 0) : at], words[at + 1 : at + 1 + _AROUND]
        tagged = line("/".join((words[at], *(span.label for span in own))), style)
        return line(" ").join([*map(line, before), tagged, *map(line, after)])
    low, high = min(span.start for span in disputed), max(span.end for span in disputed)

    def shown(node: Tree, start: int, is_open: bool) -> Text:
        """An open node shows those of its children that are phrases and touch the dispute."""
        parts: list[Text | str] = []
        end = start
        for child in node.children:
            under = (child,) if isinstance(child, str) else child.sentence().words
            at, end = end, end + len(under)
            if is_open and isinstance(child, Tree) and not child.is_tag and low < end and at < high:
                holds = any(at <= span.start and span.end <= end for span in disputed)
                parts.append(shown(child, at, holds))
            else:
                parts += under
        colour, texts = style if (node.label, start, end) in own else "", []
        for is_word, run in groupby(parts, lambda part: isinstance(part, str)):
            items = list(run)
            if is_word and len(items) > _RUN:
                items = [*items[: _RUN // 2], "...", *items[-(_RUN // 2) :]]
            texts += [line(item) if isinstance(item, str) else item for item in items]
        opening, closing = line(f"[{node.label} ", colour), line("]", colour)
        return Text.assemble(opening, line(" ").join(texts), closing)

    places = zip(tree.subtrees(), spans(tree), strict=True)
    around = [node for node, span in places if span[1:] == mistake.within and not node.is_tag]
    in_dispute = any(span[1:] == mistake.within for span in disputed)
    return shown((around or [tree])[0 if in_dispute else -1], mistake.within[0], True)

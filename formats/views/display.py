"""Users' text and numbers as drawings, pages and listings show them."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from grammarlab.base.frozen import counted
from grammarlab.formats.text import visible
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span

_SURE = 0.9
_AROUND = 4


def line(text: str = "", style: str = "") -> Text:
    return Text(visible(text), style)


def rounded(number: float | None, digits: int = 1) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def weight_text(rule: Rule, count: float, factor: float) -> str:
    """Much as a rule file has it between square brackets, but rounded."""
    if rule.kind is Kind.PATTERN:
        return f"* {factor:.4g}"
    return f"{count:.7g}" if factor == 1 else f"{count:.7g} * {factor:.4g}"


def backbone_text(backbone: Backbone) -> str:
    horizontal = "all" if backbone.horizontal is None else backbone.horizontal
    return (
        f"{backbone.direction} h={horizontal} v={backbone.vertical}{' classes' * backbone.classes}"
    )


def recombine_text(backbone: Backbone) -> str:
    """The options of a %recombine line."""
    horizontal = "all" if backbone.horizontal is None else backbone.horizontal
    return f"{backbone.direction} horizontal={horizontal}{' classes' * backbone.classes}"


def size_text(lines: int, patterns: int) -> str:
    return counted(lines - patterns, "rule") + f", {counted(patterns, 'pattern')}" * bool(patterns)


def phrase_text(label: str, words: Sequence[str], most: int = 8) -> str:
    """A bracket with its words, of which a long phrase shows the first and the last."""
    half = most // 2
    shown = (*words[:half], "...", *words[-half:]) if len(words) > most + 1 else words
    return f"[{' '.join((label, *shown)).lstrip()}]"


def in_context(before: Sequence[str], phrase: Tree, after: Sequence[str]) -> str:
    """The phrase with its children in brackets, and a few words on either side."""

    def text(node: Tree | str) -> str:
        if isinstance(node, str):
            return node
        words = node.sentence().words
        return words[0] if node.is_tag else phrase_text(node.label, words, 4)

    before = ("...", *before[-_AROUND + 1 :]) if len(before) > _AROUND else before
    after = (*after[: _AROUND - 1], "...") if len(after) > _AROUND else after
    return " ".join((*before, phrase_text(phrase.label, [*map(text, phrase.children)]), *after))


def span_text(span: Span, words: Sequence[str]) -> str:
    return phrase_text(span.label, words[span.start : span.end], 6)


def doubts(confidences: Iterable[tuple[Span, float]]) -> list[tuple[Span, float]]:
    """The phrases that a parser is not sure of, the least sure first."""
    return sorted((pair for pair in confidences if pair[1] < _SURE), key=lambda pair: pair[1])


def doubt_text(doubted: Iterable[tuple[Span, float]], words: Sequence[str]) -> str:
    return "least sure: " + ", ".join(f"{span_text(span, words)} {c:.0%}" for span, c in doubted)

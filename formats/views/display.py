"""Users' text and numbers as drawings, pages and listings show them."""

from rich.text import Text

from grammarlab.formats.text import visible
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import is_condition


def line(text: str = "", style: str = "") -> Text:
    return Text(visible(text), style)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rounded(number: float | None, digits: int = 1) -> str:
    return "-" if number is None else f"{number:.{digits}f}"


def weight_text(rule: str, count: float, factor: float) -> str:
    """Much as a rule file has it between square brackets, but rounded."""
    if is_condition(rule):
        return f"* {factor:.4g}"
    return f"{count:.7g}" if factor == 1 else f"{count:.7g} * {factor:.4g}"


def backbone_text(backbone: Backbone) -> str:
    horizontal = "all" if backbone.horizontal is None else backbone.horizontal
    return f"{backbone.direction} h={horizontal} v={backbone.vertical}"

"""Values as Jupyter shows them: trees as drawings, and the rest as the commands print it."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from rich.console import Console, RenderableType

from grammarlab.base.frozen import abridged, counted
from grammarlab.base.limits import MAX_DEPTH
from grammarlab.formats.drawing import draw_svg
from grammarlab.formats.figures import Figure
from grammarlab.formats.views import inspect_text, score_report
from grammarlab.formats.views.diff_text import diff_lines
from grammarlab.formats.views.display import line
from grammarlab.formats.views.explain_text import explanation_lines
from grammarlab.formats.views.suite_text import report_lines
from grammarlab.grammar import Grammar
from grammarlab.scoring import DEFAULT, Scores
from grammarlab.tree import Tree, Treebank
from grammarlab.workbench.diff import GrammarDiff
from grammarlab.workbench.explanation import Explanation
from grammarlab.workbench.inspection import describe_grammar
from grammarlab.workbench.rule_search import find_rules
from grammarlab.workbench.testing import Report

_TREES, _RULES, _PATTERNS, _CHANGES = 5, 20, 10, 20
# Without these classes, MathJax would typeset what stands between two dollar signs.
_PAGE = (
    '<pre class="tex2jax_ignore mathjax_ignore" style="white-space: pre; overflow-x: auto">'
    "{code}</pre>"
)


def view(value: Any) -> str | None:
    """SVG for a tree, a treebank or a parse, and HTML for the rest."""
    if isinstance(value, Grammar):
        return _page(_grammar(value))
    if isinstance(value, GrammarDiff):
        return _page(diff_lines(value, ("before", "after"), _CHANGES))
    if isinstance(value, Explanation):
        return _page(explanation_lines(value))
    if isinstance(value, Report):
        return _page(report_lines(value))
    if isinstance(value, Scores):
        return _page(score_report.tables(score_report.report(value, DEFAULT.cutoff)))
    if isinstance(value, Tree):
        return _drawing([Figure(value)])
    if isinstance(value, Treebank):
        first = enumerate(value[:_TREES], 1)
        return _drawing([Figure(tree, f"Tree {n} of {len(value):,}") for n, tree in first])
    # What is left is a `Parse`, whose module no format may import.
    caption = (
        f"No full parse: {value.failure}" if value.failure else "By backing off" * value.backed_off
    )
    return _drawing([Figure(value.tree, abridged(caption))] if value.tree else [])


def _grammar(grammar: Grammar) -> Iterator[RenderableType]:
    yield from inspect_text.table_lines(inspect_text.grammar_tables(describe_grammar(grammar)))
    is_pattern = grammar.rules.is_pattern
    for noun, kept, most in (("rule", ~is_pattern, _RULES), ("pattern", is_pattern, _PATTERNS)):
        if size := int(kept.sum()):
            own = grammar if noun == "pattern" else grammar.subset(kept)
            listing = find_rules(own, top=most, only_patterns=noun == "pattern")
            yield line()
            yield line(counted(size, noun) + f"; the {most} most used" * (size > most), "bold")
            yield from islice(inspect_text.listing_lines(listing), 1, None)  # without its title


def _drawing(figures: list[Figure]) -> str | None:
    """None where there is nothing to draw, or a tree is too deep for the layout."""
    level = [figure.tree for figure in figures]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level or not figures:
        return None
    return draw_svg(figures).replace("<svg ", '<svg class="tex2jax_ignore mathjax_ignore" ', 1)


def _page(parts: Iterable[RenderableType]) -> str:
    console = Console(
        file=io.StringIO(),
        record=True,
        force_jupyter=False,
        width=10_000,
        markup=False,
        emoji=False,
        highlight=False,
    )
    for part in parts:
        console.print(part)
    return console.export_html(inline_styles=True, code_format=_PAGE)

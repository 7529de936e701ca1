"""How likely a sentence, its trees and their brackets are."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from grammarlab.engine.analysis import Analysis
from grammarlab.engine.tracing import children_first
from grammarlab.grammar.rules import open_node
from grammarlab.parser import Input, Parser
from grammarlab.parser.rivals import Rivals
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span


class Ranking(Rivals):
    """One sentence under a parser. `parse` is just what `Parser.parse` gives."""

    def __init__(self, parser: Parser, sentence: Input) -> None:
        sentence = parser.sentence(sentence)
        super().__init__(parser, sentence, parser.parse(sentence))

    def __repr__(self) -> str:
        return f"<Ranking of {self.parse!r}>"

    @property
    def expected_phrases(self) -> float:
        """How many phrases a parse is expected to have."""
        found = [a.use[(a.brackets >= 0) & (a.forest.left >= 0)].sum() for a in self.by_voice if a]
        return float(np.mean(found)) if found else 0.0

    def confidences(self, tree: Tree) -> list[tuple[Span, float]]:
        """For each phrase of a tree, parents first, its expected count in a parse, up to 1."""
        analyses = [analysis for analysis in self.by_voice if analysis]
        if not analyses:
            return []
        spans = phrase_spans(tree)
        pooled = np.mean([expected_counts(analysis, spans) for analysis in analyses], axis=0)
        return list(zip(spans, np.minimum(pooled, 1.0).tolist(), strict=True))


def phrase_spans(tree: Tree) -> list[Span]:
    """The spans of all nodes but the tags, parents first, left to right."""
    widths: dict[int, int] = {}
    for node in children_first(tree):
        widths[id(node)] = sum(widths.get(id(child), 1) for child in node.children)
    spans, stack = [], [(tree, 0)]
    while stack:
        node, start = stack.pop()
        end = start + widths[id(node)]
        spans += [] if node.is_tag else [Span(node.label, start, end)]
        for child in reversed(node.children):
            end -= widths.get(id(child), 1)
            stack += [(child, end)] if isinstance(child, Tree) else []
    return spans


def expected_counts(analysis: Analysis, spans: Iterable[Span]) -> list[float]:
    """How often a parse is expected to have each of these phrases."""
    forest, names = analysis.forest, analysis.symbols.encoding.number
    phrasal = np.where(forest.left >= 0, analysis.use, 0.0)
    node = np.repeat(np.arange(len(forest.symbol)), np.diff(forest.first))
    uses = np.bincount(node, phrasal, len(forest.symbol))
    labels = analysis.symbols.shown[forest.symbol]
    return [
        uses[
            (labels == names.get(open_node(label))) & (forest.start == start) & (forest.end == end)
        ].sum()
        for label, start, end in spans
    ]

"""What came of a society's run: the grammar that went in, set against the one that comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import networkx as nx

from grammarlab.selection import select
from grammarlab.society import Society
from grammarlab.tree import Tree
from grammarlab.workbench.diff import GrammarDiff, diff_grammars
from grammarlab.workbench.inspection import (
    GrammarFacts,
    SocietyFacts,
    describe_grammar,
    describe_society,
    lineage,
)
from grammarlab.workbench.parse_diff import ParseDiff, diff_parses
from grammarlab.workbench.profile import Profile, Profiler

# The society's own trees only illustrate the run, so a large treebank need not be parsed in full.
_MAX_OWN_TREES = 300
# How many of the commonest phrases have a profile.
_PHRASES = 8

TreeSource = Literal["treebank", "validation", "held out", "training"]


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """Only trees from a `"treebank"` had no part in making the `result`."""

    lineage: nx.DiGraph
    facts: SocietyFacts
    result: GrammarFacts
    rules: GrammarDiff
    parses: ParseDiff
    tree_source: TreeSource
    profiles: tuple[Profile, ...]

    def __repr__(self) -> str:
        return f"<Review of {self.facts!r}: {self.parses!r}>"


def review(society: Society, treebank: Sequence[Tree] = (), jobs: int | None = None) -> Review:
    before, after = society.grammar, select(society, jobs=jobs)
    source, trees = _trees(society, treebank)
    rules = diff_grammars(before, after)
    parses = diff_parses(before, after, trees, rules, jobs)
    facts = describe_society(society), describe_grammar(after)
    profiler = Profiler(after, before.trees or trees)
    profiles = tuple(filter(None, map(profiler, profiler.phrases()[:_PHRASES])))
    return Review(lineage(society), *facts, rules, parses, source, profiles)


def _trees(society: Society, treebank: Sequence[Tree]) -> tuple[TreeSource, Sequence[Tree]]:
    if treebank:
        return "treebank", treebank
    if own := society.validation_trees:
        return "validation" if society.validation else "held out", own[:_MAX_OWN_TREES]
    return "training", society.grammar.trees[:_MAX_OWN_TREES]

"""Give a freshly induced grammar other backbones, and carry its hand edits over to them.

Their fragments must come from the trees, yet the file is the truth.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import Encoding, encode
from grammarlab.engine.mining import binarized, mine
from grammarlab.games.edits import edited, is_fresh
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Edits, Genes, Society, genes_by_voice

# For the founders after the first, who keeps the grammar's own.
BACKBONES = (
    Backbone("left", 0, 1),
    Backbone("right", 0, 2),
    Backbone("left", 0, 2),
    Backbone("left", 1, 1),
    Backbone("right", 1, 1),
    Backbone("right", 1, 2),
    Backbone("left", 1, 2),
    Backbone("right", 0, 1),
)


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """What the voices are made from. The `kept` rules, edited or mutants, hold in all of them.

    `licensed` says for each phrase of the trees, children first, whether the file still has the
    steps to build it.
    """

    grammar: Grammar
    kept: frozenset[Rule]
    deleted: frozenset[Rule] = frozenset()
    trees: Encoding | None = None
    licensed: np.ndarray | None = None

    @classmethod
    def of(cls, society: Society, grammar: Grammar) -> Source:
        """`grammar` is the society's, with its mutants."""
        edits, table, trees = society.edits or Edits(), grammar.rules, society.grammar.trees
        kept = edited(grammar, edits).union(table.take(table.is_mutant))
        if not is_fresh(grammar):
            return cls(grammar, kept)
        licensed = None
        if edits.deleted:
            engine = Engine(grammar, 0, encode(grammar, trees))
            nodes, step, _ = engine.gold
            phrase = _phrases(nodes.left >= 0, engine.symbols.is_intermediate[nodes.symbol])
            licensed = np.bincount(phrase, (step < 0) | (step == UNLISTED)) == 0
        kept, deleted = kept.union(society.mutants), frozenset(edits.deleted)
        return cls(grammar, kept, deleted, Encoding(trees, grammar.start), licensed)

    def genes(self) -> list[Genes]:
        """For the grammar's own voices, and for other backbones in which all edits can be said."""
        genes = genes_by_voice(self.grammar)
        if self.trees:
            rules = [rule for rule in self.kept | self.deleted if rule.kind is not Kind.PATTERN]
            edits = Encoding(rules, self.grammar.start)
            genes += [Genes(own) for own in BACKBONES if edits.expressible(own).all()]
        size = self.grammar.settings.fragment_size or Genes.fragment_size
        return [replace(own, fragment_size=size) for own in dict.fromkeys(genes)]

    def in_voice(self, genes: Genes) -> Grammar:
        """The grammar as one voice."""
        grammar, backbone = self.grammar, genes.backbone
        voices = [own.voice for own in genes_by_voice(grammar)]
        if genes.voice in voices:
            rules = grammar.rules.of_voices([voices.index(genes.voice)])
        else:
            kept = grammar.rules.take(grammar.rules.among(self.kept))
            rules = self._mined(backbone).followed_by(kept)
        return replace(grammar, rules=rules, voices=(Voice(backbone=backbone),))

    def _mined(self, backbone: Backbone) -> RuleTable:
        """A backbone's fragments, but for those that an edit or a ban speaks of."""
        assert self.trees, "only a fresh grammar's agents have backbones of their own"
        grammar, licensed = self.grammar, self.licensed
        if licensed is not None:
            nodes, symbols = binarized(self.trees, backbone)
            licensed = licensed[_phrases(nodes.left >= 0, symbols.is_intermediate[nodes.symbol])]
        size = grammar.settings.fragment_size or 1
        table = RuleTable.of(*mine(self.trees, backbone, size, licensed))
        allows, touched = Matcher(grammar.forbidden).allows, self.kept | self.deleted
        if not (touched or grammar.forbidden):
            return table

        def stays(rule: Rule) -> bool:
            """An edit that names fewer ancestors holds under all."""
            above = rule.ancestors
            wider = (rule._replace(ancestors=above[:n]) for n in range(len(above)))
            return rule not in touched and touched.isdisjoint(wider) and allows(rule)

        return table.take(np.fromiter(map(stays, table), bool))


def _phrases(inner: np.ndarray, is_intermediate: np.ndarray) -> np.ndarray:
    """Number each node by the next whole phrase: its steps come right before it in any backbone."""
    whole = inner & ~is_intermediate
    return np.cumsum(whole) - whole

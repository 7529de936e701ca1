"""What all hearers of a society have in common: the sentences, and who tells them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grammarlab.engine.conditions import FeatureIndex
from grammarlab.games.contrastive.weights import tunable
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule
from grammarlab.society import Society
from grammarlab.tree import Sentence, Tree

# The kinds of pattern that games over tags may bring in.
ON_TAGS = (
    *("first", "first.shape", "first.prefix", "first.suffix1", "first.suffix2", "first.suffix3"),
    *("before", "after", "before2", "after2", "before first", "first after"),
    *("before.tag", "after.tag", "before2.tag before.tag", "after.tag after2.tag"),
    *("before.tag after.tag", "before.shape first.shape", "first.shape after.shape"),
    *("before.tag first.tag", "first.tag after.tag"),
)
_FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Trees are numbered training trees first, then any validation trees from outside.

    A speaker tells its share in one or more `folds`, at least ten in all, and a hearer forgets
    what it counted in the fold that it is hearing. `values` are the sentences as patterns see them.
    """

    grammar: Grammar
    trees: tuple[Tree, ...]
    sentences: list[Sentence]
    folds: list[np.ndarray]
    held_out: np.ndarray
    validation: np.ndarray
    index: FeatureIndex
    values: list[np.ndarray]

    @property
    def words(self) -> int:
        return sum(len(sentence.words) for sentence in self.sentences)

    @property
    def validation_trees(self) -> list[Tree]:
        return [self.trees[i] for i in self.validation.tolist()]

    def typed_keys(self, index: FeatureIndex) -> np.ndarray:
        """The patterns that came in with the grammar: evolution tunes them but drops none."""
        table = self.grammar.rules
        return index.encode(table.take(tunable(table)).rows)


def read_corpus(society: Society, templates: Sequence[str] = ()) -> Corpus:
    """`templates` are the kinds of pattern that the lesson may bring in, beside those on tags."""
    told, grammar = society.grammar.trees, replace(society.with_mutants(), trees=())
    switched_off = (grammar.rules.factors == 0).any(axis=0)
    grammar = grammar.with_columns(pinned=grammar.rules.pinned | switched_off)
    trees = (*told, *society.validation)
    sentences = [tree.sentence() for tree in trees]
    shares = np.unique(society.owners)
    owned = (np.flatnonzero((society.owners == share) & ~society.held_out) for share in shares)
    cuts = -(-_FOLDS // len(shares))
    folds = [fold for own in owned for fold in np.array_split(own, cuts) if len(fold)]
    held_out = np.flatnonzero(society.held_out)
    validation = np.arange(len(told), len(trees)) if society.validation else held_out

    # All is numbered now, so that every worker's copy of the index has it alike.
    index = FeatureIndex()
    labels = sorted({node.label for tree in told for node in tree.subtrees()})
    index.number_subjects(map(Rule, labels))
    for table in grammar.rules, *(agent.knowledge for agent in society.agents):
        index.encode(table.take(tunable(table)).rows)
    index.rows(np.zeros(0), np.zeros(0, np.int64), (*templates, *ON_TAGS))
    index.admit(dict.fromkeys(w for words, _ in sentences[: len(told)] for w in words), labels)
    values = [index.describe(words, tags or ()) for words, tags in sentences]
    return Corpus(grammar, trees, sentences, folds, held_out, validation, index, values)

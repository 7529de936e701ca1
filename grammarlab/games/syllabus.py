"""What all hearers of a society have in common: the sentences, who tells them, and the edits."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from grammarlab.engine.binarization import Spelling
from grammarlab.engine.conditions import Codebook
from grammarlab.games.edits import Edits, find_edits, is_fresh
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import is_condition, spell_label, whole_rule
from grammarlab.society import Society
from grammarlab.tree import Sentence, Tree

# The kinds of condition that lessons may bring in, for phrases, for steps and for tags.
ON_PHRASES = (
    *("length", "before", "first", "last", "after"),
    *("before.tag first.tag", "last.tag after.tag", "before.tag after.tag", "first.tag last.tag"),
)
ON_STEPS = (
    *("length", "first", "split", "second", "last"),
    *("before.tag", "after.tag", "split.tag second.tag"),
)
ON_TAGS = (
    *("first", "first.shape", "first.prefix", "first.suffix1", "first.suffix2", "first.suffix3"),
    *("before", "after", "before2", "after2", "before first", "first after"),
    *("before.tag", "after.tag", "before2.tag before.tag", "after.tag after2.tag"),
    *("before.tag after.tag", "before.shape first.shape", "first.shape after.shape"),
    *("before.tag first.tag", "first.tag after.tag"),
)
# Where tags carry morphology, each is rare, and their classes say what the tags cannot.
_MANY_TAGS = 100
_PHRASES_BY_CLASS = (
    *("before.class first.class", "last.class after.class", "before.class after.class"),
    *("first.class last.class", "first.class", "last.class", "before.class", "after.class"),
)
_STEPS_BY_CLASS = ("first.class", "last.class", "split.class second.class")
_TURNS = 10


@dataclass(frozen=True, eq=False)
class Syllabus:
    """Trees are numbered training trees first, then any validation trees from outside.

    A speaker tells its share in one or more `turns`, at least ten in all, and a hearer forgets
    what it counted in the turn that it is hearing.
    """

    grammar: Grammar
    edits: Edits
    texts: list[str]
    training: Spelling
    sentences: list[Sentence]
    turns: list[np.ndarray]
    held_out: np.ndarray
    validation: np.ndarray
    validation_trees: tuple[Tree, ...]
    book: Codebook
    values: list[np.ndarray]

    @property
    def words(self) -> int:
        return sum(len(sentence.words) for sentence in self.sentences)

    def typed_keys(self, book: Codebook) -> np.ndarray:
        """The conditions that came in with the grammar: evolution tunes them but drops none."""
        return book.encode([self.grammar.rules[i] for i in np.flatnonzero(self.grammar.conditions)])

    @property
    def templates(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The kinds of condition that lessons may bring in, on phrases and on steps."""
        if not self.learns_conditions:
            return (), ()
        if len({tag for sentence in self.sentences for tag in sentence.tags or ()}) < _MANY_TAGS:
            return ON_PHRASES, ON_STEPS
        return ON_PHRASES + _PHRASES_BY_CLASS, ON_STEPS + _STEPS_BY_CLASS

    @property
    def learns_conditions(self) -> bool:
        """A plain grammar stays plain, so that other tools can take it. An evolved one has its
        conditions: one that it lacks may have been deleted."""
        is_evolved = not is_fresh(self.grammar) and self.grammar.conditions.any()
        return self.grammar.model == "fragments" and not is_evolved


def plan(society: Society) -> Syllabus:
    trees = society.grammar.trees
    texts = [whole_rule(tree) for tree in (*trees, *society.validation)]
    training = Spelling(texts[: len(trees)], society.grammar.start)
    grammar = society.with_mutants()
    switched_off = grammar.subset((grammar.factors == 0).any(axis=0)).rules
    grammar = replace(grammar, trees=(), pinned=grammar.pinned.union(switched_off))
    sentences = [tree.sentence() for tree in (*trees, *society.validation)]
    shares = np.unique(society.owners)
    turns = [
        turn
        for share in shares
        for turn in np.array_split(
            np.flatnonzero((society.owners == share) & ~society.held_out), -(-_TURNS // len(shares))
        )
        if len(turn)
    ]
    held_out = np.flatnonzero(society.held_out)

    book = Codebook()
    labels = sorted({node.label for tree in trees for node in tree.subtrees()})
    book.number_subjects(map(spell_label, labels))
    known = (grammar.rules, *(agent.knowledge.rules for agent in society.agents))
    book.encode([*dict.fromkeys(rule for rules in known for rule in rules if is_condition(rule))])
    # Numbered now, so that every worker's copy of the book has them alike.
    templates = (*ON_PHRASES, *ON_STEPS, *ON_TAGS, *_PHRASES_BY_CLASS, *_STEPS_BY_CLASS)
    book.rows(np.zeros(0), np.zeros(0, np.int64), templates)
    told = sentences[: len(trees)]
    book.admit(dict.fromkeys(word for sentence in told for word in sentence.words), labels)
    return Syllabus(
        grammar,
        find_edits(grammar, texts[: len(trees)], training),
        texts,
        training,
        sentences,
        turns,
        held_out,
        np.arange(len(trees), len(texts)) if society.validation else held_out,
        society.validation_trees,
        book,
        [book.describe(words, tags or ()) for words, tags in sentences],
    )

"""What all hearers of a society have in common: the sentences, and who tells them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grammarlab.base.spool import Spool
from grammarlab.engine.analysis import Analysis, by_brackets
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.subjects import Wanted
from grammarlab.games.contrastive.weights import tunable
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.scoring import Scores, score
from grammarlab.society import Society
from grammarlab.tree import Sentence, Tree

# Of the room for patterns: those on tags, and the least that new ones on tags get.
_TAG_SHARE, _NEW_TAG_SHARE = 0.15, 0.03
FOLDS = 10
_RETELLINGS = 3
_WORDS_A_TAG = 1000


def room_for_patterns(grammar: Grammar, incoming: Grammar) -> int:
    """Under 20,000 lines stand beside the lexicon; more from many trees, or if more came in."""
    lines = 19_700 * max(len(incoming.trees) / 5000, 1) ** 0.42
    lines = max(lines, (incoming.rules.kinds != Kind.LEXICAL).sum() / len(incoming.voices))
    rules = np.isin(grammar.rules.kinds, (Kind.PLAIN, Kind.FRAGMENT)).sum()
    return int(max(lines - rules, lines / 4))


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
    tags: frozenset[str]
    room: int
    adopts: bool
    lessons: Spool[Tree]

    @property
    def is_evolved(self) -> bool:
        return bool(self.grammar.rules.is_learned.any())

    @property
    def has_rare_tags(self) -> bool:
        return self.words < _WORDS_A_TAG * len(self.tags)

    def on_tags(self, table: RuleTable) -> np.ndarray:
        """The patterns that are the tagger's."""
        return np.array([not rule.children and rule.label in self.tags for rule in table], bool)

    def room_for_tags(self, room: int, staying: RuleTable) -> int:
        """The tagger's part of the `room` for patterns, given some that are not to be dropped."""
        return int(max(_TAG_SHARE * room, self.on_tags(staying).sum() + _NEW_TAG_SHARE * room))

    def on_phrases(self, table: RuleTable) -> RuleTable:
        """The patterns that games over forests weigh."""
        return table.take(tunable(table) & ~self.on_tags(table))

    def shuffled(self, rng: np.random.Generator) -> list[tuple[int, int]]:
        """The trees that speakers tell, each after its fold."""
        told = [(fold, tree) for fold, trees in enumerate(self.folds) for tree in trees.tolist()]
        return [told[i] for i in rng.permutation(len(told)).tolist()]

    @property
    def retellings(self) -> int:
        """How often the trees are told in one pass, so that the lessons do not drown them."""
        return min(max(len(self.lessons) // len(self.trees), 1), _RETELLINGS)

    def validate(self, analyse: Callable[[int], Analysis | None]) -> Scores:
        """A hearer's scores on the validation trees."""

        def parse(tree: int) -> Tree | None:
            analysis = analyse(tree)
            if not analysis:
                return None
            found = by_brackets([analysis], self.sentences[tree])
            return found if isinstance(found, Tree) else None

        numbers = self.validation.tolist()
        return score([self.trees[i] for i in numbers], [*map(parse, numbers)])

    @property
    def words(self) -> int:
        return sum(len(sentence.words) for sentence in self.sentences)


def _adopts(society: Society) -> bool:
    """A plain grammar stays plain, so that other tools can take it. An evolved one has the patterns
    for its own trees: one that it lacks may have been deleted."""
    grammar = society.grammar
    is_evolved = grammar.rules.is_learned.any()
    return grammar.model.learns_patterns and (not is_evolved or society.recounted > 0)


def read_corpus(society: Society, wanted: Sequence[Wanted]) -> Corpus:
    """`wanted` are the kinds of pattern that the lesson may bring in."""
    told, grammar = society.grammar.trees, replace(society.with_mutants(), trees=())
    switched_off = (grammar.rules.factors == 0).any(axis=0)
    grammar = grammar.with_columns(pinned=grammar.rules.pinned | switched_off)
    trees = (*told, *society.validation)
    sentences = [tree.sentence() for tree in trees]
    shares = np.unique(society.owners)
    owned = (np.flatnonzero((society.owners == share) & ~society.held_out) for share in shares)
    cuts = -(-FOLDS // len(shares))
    folds = [fold for own in owned for fold in np.array_split(own, cuts) if len(fold)]
    held_out = np.flatnonzero(society.held_out)
    validation = np.arange(len(told), len(trees)) if society.validation else held_out

    # All is numbered now, so that every worker's copy of the index has it alike.
    index = FeatureIndex()
    tags = sorted({tag for sentence in sentences[: len(told)] for tag in sentence.tags or ()})
    index.number_templates(wanted)
    index.number_subjects(map(Rule, tags))
    for table in grammar.rules, *(agent.knowledge for agent in society.agents):
        index.encode(table.take(table.is_pattern).rows)
    words = dict.fromkeys(word for own, _ in sentences[: len(told)] for word in own)
    if society.lessons:  # whose words are in the lexicon
        words |= dict.fromkeys(sorted(grammar.words))
    index.admit(words, tags)
    values = [index.describe(words, tags or ()) for words, tags in sentences]
    room = room_for_patterns(grammar, society.grammar)
    return Corpus(
        grammar,
        trees,
        sentences,
        folds,
        held_out,
        validation,
        index,
        values,
        frozenset(tags),
        room,
        _adopts(society),
        society.lessons,
    )

"""What all hearers of a society have in common: the sentences, and who tells them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from grammarlab.engine.analysis import Analysis, by_brackets
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.subjects import Wanted
from grammarlab.games.contrastive.templates import ON_TAGS, recurring_subjects, templates
from grammarlab.games.contrastive.weights import tunable
from grammarlab.games.dealing import FOLDS, even_folds
from grammarlab.grammar import Direction, Grammar
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.sets import parted
from grammarlab.grammar.table import RuleTable
from grammarlab.scoring import Scores, score
from grammarlab.society import Society
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.dependencies import DEPENDENCIES
from grammarlab.tree.morphology import features_of

_WORDS_A_TAG = 1000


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
    # Those on which games may propose patterns.
    subjects: np.ndarray

    @property
    def is_evolved(self) -> bool:
        return bool(self.grammar.rules.is_learned.any())

    @property
    def has_rare_tags(self) -> bool:
        return self.words < _WORDS_A_TAG * len(self.tags)

    @property
    def is_of_dependencies(self) -> bool:
        return DEPENDENCIES in self.grammar.provenance.cleaning

    def wanted(self, direction: Direction) -> Wanted:
        """The kinds of pattern on phrases that games may propose."""
        features = features_of(self.tags)
        return templates(direction, self.has_rare_tags or bool(features), features)

    def on_tags(self, table: RuleTable) -> np.ndarray:
        """The patterns that are the tagger's."""
        return np.array([not rule.children and rule.label in self.tags for rule in table], bool)

    def on_phrases(self, table: RuleTable) -> RuleTable:
        """The patterns that games over forests weigh."""
        return table.take(tunable(table) & ~self.on_tags(table))

    def shuffled(self, rng: np.random.Generator) -> list[tuple[int, int]]:
        """The trees that speakers tell, each after its fold."""
        told = [(fold, tree) for fold, trees in enumerate(self.folds) for tree in trees.tolist()]
        return [told[i] for i in rng.permutation(len(told)).tolist()]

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


def read_corpus(society: Society, for_selection: bool = False) -> Corpus:
    """`for_selection`, no tree is held out, and the folds do not follow the shares."""
    told, grammar = society.grammar.trees, replace(society.with_mutants(), trees=())
    grammar = replace(grammar, rules=parted(grammar.rules))
    switched_off = (grammar.rules.factors == 0).any(axis=0)
    grammar = grammar.with_columns(pinned=grammar.rules.pinned | switched_off)
    if for_selection:
        trees, held_out, folds = told, np.zeros(0, int), even_folds(len(told))
    else:
        trees, held_out = (*told, *society.validation), np.flatnonzero(society.held_out)
        shares = np.unique(society.owners)
        owned = (np.flatnonzero((society.owners == share) & ~society.held_out) for share in shares)
        folds = [fold for own in owned for fold in np.array_split(own, -(-FOLDS // len(shares)))]
    sentences = [tree.sentence() for tree in trees]
    validation = np.arange(len(told), len(trees)) if society.validation else held_out

    # All is numbered now, so that every worker's copy of the index has it alike.
    index = FeatureIndex()
    tags = sorted({tag for sentence in sentences[: len(told)] for tag in sentence.tags or ()})
    features = features_of(tags)
    on_phrases = templates("left", True, features), templates("right", True, features)
    index.number_templates([ON_TAGS, *on_phrases])
    index.number_subjects(map(Rule, tags))
    pinned = grammar.rules.take(grammar.rules.pinned)
    found = recurring_subjects(told) if grammar.model.learns_patterns else []
    subjects = index.number_subjects(one for one in found if one._replace(tests=()) not in pinned)
    subjects = subjects[index.kinds()[subjects] >= 0]
    index.encode(grammar.rules.take(grammar.rules.is_pattern).rows)
    words = dict.fromkeys(word for own, _ in sentences[: len(told)] for word in own)
    if society.lessons:  # whose words are in the lexicon
        words |= dict.fromkeys(sorted(grammar.words))
    index.admit(words, tags)
    for agent in society.agents:  # last, so that no other number depends on a seed
        index.encode(agent.knowledge.take(agent.knowledge.is_pattern).rows)
    values = [index.describe(words, tags or ()) for words, tags in sentences]
    folds = [fold for fold in folds if len(fold)]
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
        subjects,
    )

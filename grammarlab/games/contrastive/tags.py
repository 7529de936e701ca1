"""The games over tags, as shares of the objective."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grammarlab.engine.encoding import encode
from grammarlab.engine.layout import templates_for
from grammarlab.engine.lexicon import Lexicon, gather
from grammarlab.engine.tagging import LexicalRules, lexicon_of, likeliest_tags, usual_tags
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.contrastive.objective import Objective, Patterns, table_of
from grammarlab.games.contrastive.templates import ON_TAGS
from grammarlab.games.dealing import FOLDS
from grammarlab.games.occurrences import remaining
from grammarlab.games.teaching import HEARSAY
from grammarlab.grammar.attributes import Source
from grammarlab.grammar.rules import Rule
from grammarlab.kernels.objective import Game, tag_chain
from grammarlab.kernels.sites import Templates, pattern_keys, score_edges, score_sites, tag_sites
from grammarlab.kernels.table import tally
from grammarlab.tree import Sentence, Tree
from grammarlab.workers import Shared, Workers

# Patterns on phrases are learned over the right tags, and sway a tagger that is not firm. So wrong
# tags gain these nats in its games.
_HANDICAP = 1.5


class _Lexicons:
    """The hearer's lexicon during a fold lacks that fold's words, so it meets unknown ones."""

    def __init__(self, corpus: Corpus, folds: list[tuple[list[Sentence], float]]) -> None:
        self.grammar, self.folds = corpus.grammar.solo(0), folds
        self.lexical = lexical = LexicalRules.of(self.grammar, encode(self.grammar))
        listed = zip(
            map(lexical.tags.__getitem__, lexical.tag.tolist()), lexical.words, strict=True
        )
        entry = {pair: i for i, pair in enumerate(listed)}
        self._by_fold = []
        for sentences, weight in folds:
            pairs = (
                pair for words, tags in sentences for pair in zip(tags or (), words, strict=True)
            )
            found = np.fromiter((entry[pair] for pair in pairs if pair in entry), int)
            self._by_fold.append(weight * np.bincount(found, minlength=len(entry)))

    def during(self, fold: int) -> Lexicon:
        grammar, lexical = self.grammar, self.lexical
        full, factors = (
            own[0, lexical.position] for own in (grammar.rules.counts, grammar.rules.factors)
        )
        counts = remaining(full, np.sum(self._by_fold, axis=0), self._by_fold[fold])
        weights = counts / (np.bincount(lexical.tag, counts)[lexical.tag] + 1e-9) * factors
        return lexical.lexicon(counts, weights, grammar.settings.unknown, grammar.bans)


class TagShare:
    """One fold's sentences, each as a forest: a chain with a node for a word, an edge for a tag."""

    def __init__(self, corpus: Corpus, lexicons: _Lexicons, fold: int, known: Patterns) -> None:
        index, lexicon = corpus.index, lexicons.during(fold)
        sentences, self.weight = lexicons.folds[fold]
        self.templates: Templates = templates_for(index, known.keys, ON_TAGS)
        self._known = table_of(known.keys), known.logs
        number = {tag: i for i, tag in enumerate(lexicon.tags)}
        subjects = np.array([index.subjects.get(Rule(tag), -1) for tag in lexicon.tags], np.int32)
        self._offers = []
        for words, tags in sentences if lexicon.tags else ():
            choices = gather([lexicon.choices(word) for word in words])
            position, odds = choices.position, choices.score + lexicon.priors[choices.tag]
            values = index.describe(words)
            index.fill(values, Source.TAG, tags or ())
            index.fill(values, Source.USUAL_TAG, likeliest_tags(lexicon, choices, odds))
            right = choices.tag == np.array([number.get(tag, -1) for tag in tags or ()])[position]
            # Only a word with a choice, and the right tag in it, can teach anything.
            is_open = subjects[choices.tag] >= 0
            offered, has_right = (
                np.bincount(position, own, len(words)) for own in (is_open, right)
            )
            kept = is_open & ((offered > 1) & (has_right > 0))[position]
            if kept.any():
                base = np.append(0.0, (odds + _HANDICAP * ~right)[kept])
                offer = position[kept], subjects[choices.tag[kept]], right[kept]
                self._offers.append((*offer, base, values))

    def games(self) -> Iterator[Game]:
        for position, subjects, right, base, values in self._offers:
            keys = tag_sites(position, subjects, self.templates)
            forest, sites = tag_chain(position, right, keys)
            by_site = score_sites(keys, self.templates, values, *self._known)
            yield Game(forest, sites, base, base + score_edges(forest, sites, by_site), values)


def tag_shares(
    corpus: Corpus,
    shared: Shared[Corpus],
    lessons: Sequence[Tree],
    workers: Workers,
    known: Patterns,
) -> Objective:
    """Those of the trees, and then those of the lessons from text."""
    folds = [([corpus.sentences[i] for i in trees.tolist()], 1.0) for trees in corpus.folds]
    for some in np.array_split(np.arange(len(lessons)), FOLDS if lessons else 1):
        folds += [([lessons[i].sentence() for i in some.tolist()], HEARSAY)] * bool(len(some))
    lexicons = workers.keep(_Lexicons, shared, folds)
    shares = [workers.keep(TagShare, shared, lexicons, fold, known) for fold in range(len(folds))]
    return Objective(workers, shares)


def uses_of_tags(corpus: Corpus, keys: np.ndarray) -> np.ndarray:
    """How often each pattern on tags holds in the trees. Games see only the doubtful words."""
    index, lexicon, uses = corpus.index, lexicon_of(corpus.grammar), np.zeros(len(keys))
    templates, table = templates_for(index, keys), table_of(keys)
    for (words, tags), given in zip(corpus.sentences, corpus.values, strict=True):
        if tags and len(keys):
            index.fill(values := given.copy(), Source.USUAL_TAG, usual_tags(lexicon, words))
            subjects = np.array([index.subjects[Rule(tag)] for tag in tags], np.int32)
            sites = tag_sites(np.arange(len(tags)), subjects, templates)
            found, _ = pattern_keys(sites, templates, values)
            tally(table, found, np.ones(len(found)), uses)
    return uses

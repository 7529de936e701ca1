"""From a sentence to the lattice of tags that the voices parse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from grammarlab.engine.encoding import Encoding, encode
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.keyed_lines import KeyedLines
from grammarlab.engine.keys import subject_of
from grammarlab.engine.layout import templates_for
from grammarlab.engine.lexicon import Choices, Lexicon, gather
from grammarlab.grammar import Grammar, Unknown
from grammarlab.grammar.attributes import Source
from grammarlab.grammar.rules import Child, Rule, open_node
from grammarlab.kernels.sites import pattern_keys, score_tags, tag_sites
from grammarlab.kernels.table import index_table
from grammarlab.tree import Sentence
from grammarlab.tree.morphology import morphology, part_of_speech

TAG_BEAM = 7.0
# How often the tagger chooses anew while tests of tags change its choice.
_ROUNDS = 4
# The log-factor of a ban. It is finite so that the keys of a negation can cancel.
_BANNED = -1e6


class Lattice(NamedTuple):
    """Entries of a position, a tag's name and a log-weight; and the likeliest tags."""

    position: np.ndarray
    name: np.ndarray
    score: np.ndarray
    tags: Sequence[str]


class LexicalRules(NamedTuple):
    """A grammar's lexical rules: their positions, tags and words, and each one's tag by number."""

    position: np.ndarray
    tags: list[str]
    words: list[str]
    tag: np.ndarray

    @classmethod
    def of(cls, grammar: Grammar, encoding: Encoding) -> LexicalRules:
        position = np.flatnonzero(~grammar.rules.is_pattern)
        lexical = np.flatnonzero(encoding.is_lexical[: len(position)])
        names, tag = np.unique(encoding.label[lexical], return_inverse=True)
        words = encoding.tokens.name[encoding.tokens.first[lexical]].tolist()
        tags = [encoding.labels[name] for name in names.tolist()]
        return cls(position[lexical], tags, [str(encoding.names[w]) for w in words], tag)

    def lexicon(
        self,
        counts: np.ndarray,
        weights: np.ndarray,
        rare: Unknown,
        bans: Sequence[Rule] = (),
    ) -> Lexicon:
        return Lexicon(self.tags, self.words, self.tag, counts, weights, rare, bans)


def lexicon_of(grammar: Grammar) -> Lexicon:
    """The mean of its voices' lexicons, without compiling the other rules."""
    lexical = LexicalRules.of(grammar, encode(grammar))
    counts, weights = (
        np.nan_to_num(numbers[:, lexical.position]).mean(axis=0)
        for numbers in (grammar.rules.counts, grammar.relative_frequencies())
    )
    return lexical.lexicon(counts, weights, grammar.settings.unknown, grammar.bans)


def likeliest_tags(lexicon: Lexicon, choices: Choices, scores: np.ndarray) -> list[str]:
    """A word with no tag to choose from gets the empty string."""
    names, tag = lexicon.tags, choices.tag.tolist()
    return [names[tag[entry]] if entry >= 0 else "" for entry in choices.best(scores).tolist()]


def usual_tags(lexicon: Lexicon, words: Sequence[str]) -> list[str]:
    """Each word's likeliest tag by the lexicon alone."""
    choices = gather(list(map(lexicon.choices, words)))
    return likeliest_tags(lexicon, choices, choices.score + lexicon.priors[choices.tag])


def _with_fixed(tags: list[str], fixed: Mapping[int, str]) -> list[str]:
    return [fixed.get(i, tag) for i, tag in enumerate(tags)] if fixed else tags


class Tagger:
    """The lexicon times the patterns on tags.

    A word whose tag is `fixed` has that for its usual tag too.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        names: dict[Child, int],
        features: FeatureIndex,
        keyed: KeyedLines,
        logs: np.ndarray,
    ) -> None:
        """`logs` go by line."""
        self.lexicon, self._names, self._features = lexicon, names, features
        self._name = np.array([names[open_node(tag)] for tag in lexicon.tags], np.int64)
        self._subjects = features.number_subjects(map(Rule, lexicon.tags))
        # Those that the lexicon has only with features, which it guesses where they are not given.
        self.parts_of_speech = set(map(part_of_speech, lexicon.tags)) - set(lexicon.tags)
        # No chart sees usual tags, so bans that test them are kept here.
        bans = [ban for ban in lexicon.bans if ban.reads(Source.USUAL_TAG)]
        keyed = keyed.with_lines(features, bans).blind_to(features, Source.SETTLED_TAG)
        self.lines = keyed.take(np.isin(subject_of(keyed.key), self._subjects))
        self.keys, self._logs = self.lines.summed(np.append(logs, [_BANNED] * len(bans)))
        self._templates = templates_for(features, self.keys)
        self._table = index_table(self.keys, 2 * len(self.keys))
        self._rounds = _ROUNDS * bool(features.reads(self.keys, Source.TAG).any())

    def usual(self, words: Sequence[str], fixed: Mapping[int, str]) -> list[str]:
        return _with_fixed(usual_tags(self.lexicon, words), fixed)

    def holding(self, tree: Sentence, seen: Sequence[str], fixed: Mapping[int, str]) -> np.ndarray:
        """The keys of the patterns that hold for the tags of a tree, once for each time.

        Tests of tags see those of the lattice, which are `seen`.
        """
        values = self._features.describe(tree.words)
        self._features.fill(values, Source.TAG, seen)
        self._features.fill(values, Source.USUAL_TAG, self.usual(tree.words, fixed))
        tags = _with_fixed(list(tree.tags or ()), dict.fromkeys(fixed, ""))
        subjects = np.array([self._features.subjects.get(Rule(tag), -1) for tag in tags])
        known = np.flatnonzero(np.isin(subjects, self._subjects))
        sites = tag_sites(known, subjects[known].astype(np.int32), self._templates)
        keys, _ = pattern_keys(sites, self._templates, values)
        return keys[np.isin(keys, self.keys)]

    def lattice(
        self,
        sentence: Sentence,
        values: np.ndarray,
        usable: np.ndarray,
        backoff: bool,
        fixed: Sequence[tuple[int, str]] = (),
    ) -> Lattice:
        """`usable` marks the names that the grammar has as children. `fixed` are given tags.

        `values` describe the sentence's words.
        """
        if sentence.tags is not None:
            return self._given(sentence.words, sentence.tags, usable, backoff)
        fixed = [(i, self._with_features(tag, sentence.words[i])) for i, tag in fixed]
        lattice = self._guessed(sentence.words, values, dict(fixed))
        if not fixed:
            return lattice
        places = np.array([position for position, _ in fixed])
        names = np.array([self._names.get(open_node(tag), 0) for _, tag in fixed])
        given, is_open = np.stack((places, names, 0 * names)), ~np.isin(lattice.position, places)
        entries = np.hstack((np.stack(lattice[:3])[:, is_open], given[:, usable[names]]))
        position, name, score = entries[:, np.argsort(entries[0], kind="stable")]
        return Lattice(position.astype(int), name.astype(int), score, lattice.tags)

    def _with_features(self, tag: str, word: str) -> str:
        if tag not in self.parts_of_speech:
            return tag
        others, _ = self.lexicon.stand_ins(tag, word)
        return self.lexicon.tags[others[0]] if len(others) else tag

    def _guessed(self, words: Sequence[str], values: np.ndarray, fixed: dict[int, str]) -> Lattice:
        def likeliest(scores: np.ndarray) -> list[str]:
            return _with_fixed(likeliest_tags(lexicon, choices, scores + priors), fixed)

        def with_patterns(source: Source, tags: list[str]) -> np.ndarray:
            self._features.fill(values, source, tags)
            logs = score_tags(position, subjects, self._templates, values, self._table, self._logs)
            return np.where(logs < _BANNED / 2, -np.inf, choices.score + logs)

        lexicon = self.lexicon
        choices = gather(list(map(lexicon.choices, words)))
        position, priors = choices.position, lexicon.priors[choices.tag]
        usual = likeliest(choices.score)
        if not len(self._logs) or choices.best(choices.score).min() < 0:
            return Lattice(position, self._name[choices.tag], choices.score, usual)
        values, subjects = values.copy(), self._subjects[choices.tag]
        scores = with_patterns(Source.USUAL_TAG, usual)
        tags = chosen = likeliest(scores)
        # Even if the choice never comes to rest, the lattice has the tags that its scores saw.
        for _ in range(self._rounds):
            tags, scores = chosen, with_patterns(Source.TAG, chosen)
            if (chosen := likeliest(scores)) == tags:
                break
        odds = scores + priors
        kept = (odds >= odds[choices.best(odds)][position] - TAG_BEAM) & (odds > -np.inf)
        return Lattice(position[kept], self._name[choices.tag[kept]], scores[kept], tags)

    def _given(
        self, words: Sequence[str], tags: Sequence[str], usable: np.ndarray, backoff: bool
    ) -> Lattice:
        names = np.array([self._names.get(open_node(tag), 0) for tag in tags], int)
        names[[tag in self.parts_of_speech for tag in tags]] = 0
        entries, shown = [], list(tags)
        if usable[names].all():
            return Lattice(np.arange(len(names)), names, np.zeros(len(names)), shown)
        for position, (word, tag, name) in enumerate(zip(words, tags, names, strict=True)):
            if usable[name]:
                entries.append((position, name, 0.0))
            elif (is_known := part_of_speech(tag) in self.parts_of_speech) or backoff:
                others, scores = self.lexicon.stand_ins(tag, word)
                entries += [
                    (position, n, s) for n, s in zip(self._name[others], scores, strict=True)
                ]
                if len(others) and not (is_known and morphology(tag)):  # Tests see given features.
                    shown[position] = self.lexicon.tags[others[0]]
        positions, names, logs = np.array(entries).reshape(-1, 3).T
        return Lattice(positions.astype(int), names.astype(int), logs, shown)

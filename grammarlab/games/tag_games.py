"""Contrastive games over tags. All agents would hear the same lessons, so they are played once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grammarlab.engine.compiled import spell
from grammarlab.engine.conditions import Codebook
from grammarlab.engine.lexicon import gather
from grammarlab.engine.tagging import LexicalRules, likeliest_tags
from grammarlab.games.mind import Attention, Mind, write_conditions
from grammarlab.games.sightings import remaining
from grammarlab.games.syllabus import ON_TAGS, Syllabus
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import is_condition, left_side, spell_label
from grammarlab.kernels.lesson import Manner, play_tags
from grammarlab.society import Knowledge

_MANNER = Manner(step=0.0, condition_step=0.3, margin=0.0, surprise=0.2)


class _Game(NamedTuple):
    """The tags that the hearer offers for a sentence; word i has those from `first[i]` on."""

    turn: int
    first: np.ndarray
    tag: np.ndarray
    odds: np.ndarray
    correct: np.ndarray
    values: np.ndarray


def learn_tags(syllabus: Syllabus, known: Knowledge, passes: int, seed: int) -> Knowledge:
    """The conditions on tags, starting from those of the grammar and those already `known`."""
    grammar, book = syllabus.grammar.solo(0), syllabus.book.copy()
    lexical = LexicalRules.of(grammar, spell(grammar))
    if not syllabus.learns_conditions or not lexical.tags:
        return Knowledge()
    spelled = [spell_label(tag) for tag in lexical.tags]
    subjects, tags = book.number_subjects(spelled), set(spelled)
    factors = dict(zip(grammar.rules, grammar.factors[0].tolist(), strict=True))
    factors.update(zip(known.rules, known.factors.tolist(), strict=True))
    conditions = {r: f for r, f in factors.items() if is_condition(r) and left_side(r) in tags}
    no_fragments = np.zeros(0, bool)
    mind = Mind.new(no_fragments, np.zeros(0), no_fragments)
    mind = mind.with_conditions(conditions, book, grammar.pinned)
    rows = book.rows(subjects, mind.keys, ON_TAGS)

    games, rng = list(_games(syllabus, grammar, lexical, book)), np.random.default_rng(seed)
    attention = Attention(mind, sum(len(game.first) for game in games))
    for _ in range(passes):
        for i in rng.permutation(len(games)).tolist():
            turn, first, tag, odds, correct, values = games[i]
            attention.make_room(len(first))
            learned = attention.learned
            play_tags(first, subjects[tag], odds, correct, rows, values, learned, turn, _MANNER)
    return write_conditions(attention.mind(), book, syllabus.typed_keys(book), passes)


def _games(
    syllabus: Syllabus, grammar: Grammar, lexical: LexicalRules, book: Codebook
) -> Iterator[_Game]:
    """The hearer's lexicon lacks the turn's words, so it meets unknown ones."""
    sentences, number = syllabus.sentences, {tag: i for i, tag in enumerate(lexical.tags)}
    gold = [[number.get(tag, -1) for tag in sentence.tags or ()] for sentence in sentences]
    listed = zip(lexical.tag.tolist(), lexical.words, strict=True)
    entry = {pair: i for i, pair in enumerate(listed)}

    def seen_in(trees: np.ndarray) -> np.ndarray:
        pairs = (pair for i in trees for pair in zip(gold[i], sentences[i].words, strict=True))
        return np.bincount([entry[p] for p in pairs if p in entry], minlength=len(entry))

    by_turn = [seen_in(turn) for turn in syllabus.turns]
    seen = seen_in(syllabus.held_out) + sum(by_turn)
    full, factors = grammar.counts[0, lexical.position], grammar.factors[0, lexical.position]
    for turn, trees in enumerate(syllabus.turns):
        counts = remaining(full, seen, by_turn[turn])
        weights = counts / (np.bincount(lexical.tag, counts)[lexical.tag] + 1e-9) * factors
        lexicon = lexical.lexicon(counts, weights, grammar.unknown, grammar.forbidden)
        for tree in trees.tolist():
            choices = gather([lexicon.choices(word) for word in sentences[tree].words])
            odds, values = choices.score + lexicon.priors[choices.tag], syllabus.values[tree].copy()
            book.retag(values, likeliest_tags(lexicon, choices, odds))
            correct = choices.tag == np.array(gold[tree])[choices.position]
            yield _Game(turn, choices.first, choices.tag, odds, correct, values)

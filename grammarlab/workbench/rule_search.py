"""Finding the rules that mention a symbol or a word."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import CONDITION, PLACES, Rule, spell_label, spell_word

# A quoted word or a label. Matching these is ten times faster than `Rule.parse`.
_NAME = re.compile(r"""'[^']*'|"[^"]*"|\$"(?:[^"\\]|\\.)*"|(?:[^\\(){}^ ]|\\.)+""")


@dataclass(frozen=True)
class Weight:
    count: float
    factor: float
    weight: float


@dataclass(frozen=True)
class Entry:
    """A rule, with its numbers in each voice that has it."""

    rule: str
    voices: dict[str, Weight]
    pinned: bool
    origin: str | None
    comment: str | None


@dataclass(frozen=True)
class Listing:
    """Some of the `matches`, from a grammar with so many `voices`."""

    matches: int
    voices: int
    rules: tuple[Entry, ...]


def find_rules(
    grammar: Grammar, symbols: Sequence[str] = (), words: Sequence[str] = (), top: int | None = None
) -> Listing:
    """The rules that mention all of the symbols and words, the most used first."""
    matches = np.flatnonzero(mentioning(grammar.rules, symbols, words))
    usage = np.nan_to_num(grammar.counts[:, matches]).max(axis=0)
    chosen = matches[np.argsort(-usage, kind="stable")][:top]
    numbers = np.stack([grammar.counts, grammar.factors, grammar.rule_weights()]).T[chosen]
    entries = []
    for place, by_voice in zip(chosen.tolist(), numbers.tolist(), strict=True):
        rule = grammar.rules[place]
        voices = {
            voice.name: Weight(*fields)
            for voice, fields in zip(grammar.voices, by_voice, strict=True)
            if not math.isnan(fields[0])
        }
        notes = grammar.origins.get(rule), grammar.comments.get(rule)
        entries.append(Entry(rule, voices, rule in grammar.pinned, *notes))
    return Listing(len(matches), len(grammar.voices), tuple(entries))


def mentioning(
    rules: Sequence[str], symbols: Sequence[str] = (), words: Sequence[str] = ()
) -> np.ndarray:
    """Which rules mention all of the symbols and words, anywhere. Words match in any case."""
    keep = np.ones(len(rules), bool)
    for symbol in symbols:
        keep &= np.fromiter((_has_symbol(rule, symbol) for rule in rules), bool, len(rules))
    for word in map(str.lower, words):
        keep &= np.fromiter((_has_word(rule, word) for rule in rules), bool, len(rules))
    return keep


def _has_symbol(rule: str, symbol: str) -> bool:
    body, _, condition = rule.partition(CONDITION)
    label = spell_label(symbol)
    if label in body and label in _NAME.findall(body):
        return True
    return f".tag={spell_word(symbol)}" in condition


def _has_word(rule: str, word: str) -> bool:
    quoted, lowered = spell_word(word), rule.lower()
    if quoted not in lowered:
        return False
    body, _, condition = rule.partition(CONDITION)
    tests = Rule.parse(rule).tests if condition else ()
    return quoted in _NAME.findall(body.lower()) or any((place, word) in tests for place in PLACES)

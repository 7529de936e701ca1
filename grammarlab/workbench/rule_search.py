"""Finding the lines of a grammar that mention a symbol or a word, with phrases that they match."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import ATTRIBUTES, LENGTH, PARENT
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import Kind, Node, Rule
from grammarlab.grammar.sets import members
from grammarlab.grammar.shorthand import spread
from grammarlab.tree import Tree
from grammarlab.tree.labels import without_features
from grammarlab.workbench.outline import tags_of
from grammarlab.workbench.search import Example, examples_of


class Value(NamedTuple):
    """What one voice holds for a rule."""

    count: float  # type: ignore[assignment]
    factor: float
    weight: float

    @classmethod
    def of(cls, numbers: np.ndarray) -> Value | None:
        return None if math.isnan(numbers[0]) else cls(*numbers.tolist())


@dataclass(frozen=True, repr=False)
class Entry:
    """A line, with its numbers in each voice that has it. `line` is 0 if it is unknown."""

    subject: Rule
    voices: dict[str, Value]
    pinned: bool
    origin: str | None
    comment: str | None
    uses: int | None
    is_detail: bool
    line: int
    file: str  # "" unless one file includes others
    tags: frozenset[str]  # all that the grammar has
    examples: tuple[Example, ...]

    @property
    def rule(self) -> str:
        return str(self.subject)

    def __repr__(self) -> str:
        return f"<Entry {self.subject}>"


@dataclass(frozen=True, repr=False)
class Listing:
    """Some of the `matches`, from a grammar with so many `voices`."""

    matches: int
    voices: int
    rules: tuple[Entry, ...]

    def __repr__(self) -> str:
        return f"<Listing: {len(self.rules):,} of {counted(self.matches, 'rule')}>"


def find_rules(
    grammar: Grammar,
    symbols: Sequence[str] = (),
    words: Sequence[str] = (),
    top: int | None = None,
    *,
    only_patterns: bool = False,
    rule: Rule | None = None,
    trees: Sequence[Tree] = (),
    examples: int = 3,
) -> Listing:
    """The lines that mention all of the symbols and words, or one `rule`.

    The most used come first, and the detail last. That rule and the patterns come with
    `examples` from the `trees`.
    """
    grammar = grammar if rule and rule in grammar.rules else as_written(grammar)
    table = grammar.rules
    keep = mentioning(table, symbols, words) & (table.is_pattern | (not only_patterns))
    if rule is not None:
        if rule not in table:
            raise GrammarlabError(
                f"the grammar has no line {rule}; list its lines with --symbol or --word, "
                "or look for such phrases with `grammarlab search`"
            )
        keep &= np.arange(len(table)) == table.position(rule)
    matches = np.flatnonzero(keep)
    usage = np.maximum(np.nan_to_num(table.counts).max(axis=0), table.uses)[matches]
    chosen = table.take(matches[np.lexsort((-usage, table.is_detail[matches]))][:top])
    shown = [one for one in chosen if one.kind is Kind.PATTERN or one == rule]
    found, tags = examples_of(shown, grammar, trees, examples), frozenset(tags_of(grammar))
    numbers = values_of(grammar, chosen)
    entries = [
        Entry(
            subject=one,
            voices={
                voice.name: value
                for voice, own in zip(grammar.voices, numbers[row], strict=True)
                if (value := Value.of(own))
            },
            pinned=bool(chosen.pinned[row]),
            origin=chosen.origins[row] or None,
            comment=chosen.comments[row].beside or None,
            uses=int(chosen.uses[row]) if chosen.is_learned[row] else None,
            is_detail=bool(chosen.is_detail[row]),
            line=int(chosen.lines[row]),
            file=chosen.files[row],
            tags=tags,
            examples=tuple(found.get(one, ())),
        )
        for row, one in enumerate(chosen)
    ]
    return Listing(len(matches), len(grammar.voices), tuple(entries))


def values_of(grammar: Grammar, rules: Iterable[Rule]) -> np.ndarray:
    """(rules, voices, fields of Value), with NaN where a voice lacks a rule."""
    table = grammar.rules
    if not grammar.settings.has_memory:
        weights = grammar.relative_frequencies()
    else:
        from grammarlab.engine.memory import rule_weights  # The engine is slow to import.

        weights = rule_weights(grammar)
    values = np.stack([table.counts, table.factors, weights]).T
    values[np.isnan(table.counts.T)] = np.nan
    return np.pad(values, ((0, 1), (0, 0), (0, 0)), constant_values=np.nan)[table.positions(rules)]


def mentioning(
    rules: Iterable[Rule], symbols: Iterable[str] = (), words: Iterable[str] = ()
) -> np.ndarray:
    """Which rules mention all of the symbols and words, anywhere. Words match in any case."""
    wanted = {*map(Node, symbols), *map(str.lower, words)}
    return np.array([not wanted or wanted <= mentions(rule) for rule in rules], bool)


def mentions(rule: Rule) -> set[Node | str]:
    """Its labels, as nodes, and its words in lower case."""
    found: set[Node | str] = set(map(Node, rule.ancestors))
    for label, children in rule._replace(children=spread(rule).children + rule.siblings).nodes():
        found.update(map(Node, {str(label), without_features(str(label)), *members(label)}))
        found.update(child.lower() for child in children if isinstance(child, str))
    for test in rule.tests:
        if ATTRIBUTES[test.attribute].noun == "tag" or test.place == PARENT:
            found.update(map(Node, test.values))
        elif not test.attribute and test.place != LENGTH:
            found.update(test.values)
    return found

"""A grammar: weighted tree fragments, read by one voice or by a consensus of several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from grammarlab.grammar.rules import Rule, is_condition, left_side
from grammarlab.tree import ROOT, Tree

Model = Literal["fragments", "pcfg", "pmpg"]
Direction = Literal["left", "right"]


@dataclass(frozen=True)
class Backbone:
    """How long rules are cut into binary steps.

    A step remembers `horizontal` siblings (None: the cut loses nothing), and a phrase
    `vertical` - 1 of its ancestors.
    """

    direction: Direction = "left"
    horizontal: int | None = None
    vertical: int = 1


@dataclass(frozen=True)
class Voice:
    """One member of a consensus. Its name is a letter followed by letters or digits."""

    name: str = "a"
    backbone: Backbone = Backbone()


@dataclass(frozen=True, eq=False)
class Grammar:
    """Rules by their canonical text (see `rules`), with a count and a factor for each voice.

    `counts` and `factors` have the shape (voices, rules). A count of NaN means that the voice
    lacks the rule. A condition has the count 1 and acts through its factor alone.
    """

    rules: tuple[str, ...]
    counts: np.ndarray
    factors: np.ndarray
    start: str = ROOT
    voices: tuple[Voice, ...] = (Voice(),)
    # "probabilities" are used as they stand. With "none", every count is 1.
    weights: Literal["counts", "probabilities", "none"] = "counts"
    # None marks a hand-written grammar: a treebank rule that it lacks was not deleted from it.
    model: Model | None = None
    # Set while the rules are all fragments of the trees up to this size, but for hand edits.
    fragment_size: int | None = None
    # In a PMPG, the share of its log-probability that a remembered subtree costs.
    memory: float | None = None
    # Words with a count up to this may take tags that they were not seen with. None: no guessing.
    unknown: int | None = None
    # Whether a sentence with no parse is tried again with children allowed in any order.
    backoff: bool = False
    forbidden: tuple[str, ...] = ()
    pinned: frozenset[str] = frozenset()
    # By rule (or by "%forbid PATTERN"): the comment at the end of its line, and the comment lines
    # above it, without their "#". The key "" in `preambles` is the comment that opens the file.
    comments: Mapping[str, str] = field(default_factory=dict)
    preambles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # By mutant: "PARENT RULE (EDIT)".
    origins: Mapping[str, str] = field(default_factory=dict)
    # The stages that made the grammar, with the settings that bear on the result.
    steps: tuple[str, ...] = ()
    trees: tuple[Tree, ...] = ()

    @cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.rules, range(len(self.rules)), strict=True))

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word that a rule can produce."""
        rules = (Rule.parse(text) for text in self.rules if "'" in text or '"' in text)
        nodes = (node for rule in rules if not rule.tests for node in rule.nodes())
        return frozenset(word for node in nodes for word in node.children if isinstance(word, str))

    @cached_property
    def conditions(self) -> np.ndarray:
        """Which of the rules are conditions."""
        return np.fromiter(map(is_condition, self.rules), bool, len(self.rules))

    @cached_property
    def left_sides(self) -> tuple[list[str], np.ndarray]:
        """The distinct left sides, and for each rule the number of its own."""
        numbers: dict[str, int] = {}
        sides = [numbers.setdefault(left_side(rule), len(numbers)) for rule in self.rules]
        return list(numbers), np.array(sides, np.int64)

    def rule_weights(self) -> np.ndarray:
        """Count / counts of the same left side * factor, as (voices, rules); NaN where lacking."""
        if self.memory is not None:
            from grammarlab.engine.memory import memory_weights

            return memory_weights(self, self.memory)
        if self.weights == "probabilities":
            return self.counts * self.factors
        names, sides = self.left_sides
        counted = np.where(self.conditions, 0.0, np.nan_to_num(self.counts))
        totals = np.stack([np.bincount(sides, row, len(names))[sides] for row in counted])
        totals[(totals == 0) | self.conditions] = 1.0
        return self.counts / totals * self.factors

    def subset(self, keep: np.ndarray | Sequence[int]) -> Grammar:
        """The rules that a mask or a list of positions picks."""
        chosen = np.arange(len(self.rules))[keep if len(keep) else slice(0)]
        return replace(
            self,
            rules=tuple(self.rules[i] for i in chosen.tolist()),
            counts=self.counts[:, chosen],
            factors=self.factors[:, chosen],
        )

    def solo(self, voice: int) -> Grammar:
        """One voice as a grammar of its own."""
        alone = replace(
            self,
            voices=(self.voices[voice],),
            counts=self.counts[voice : voice + 1],
            factors=self.factors[voice : voice + 1],
        )
        return alone.subset(~np.isnan(alone.counts[0]))


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """Rounded so that a rule file shows no more than this many digits."""
    rounded = [float(f"{value:.{digits}g}") for value in values.ravel().tolist()]
    return np.array(rounded).reshape(values.shape)


def log_of(factors: np.ndarray) -> np.ndarray:
    """Finite even for a factor of 0."""
    return np.log(np.maximum(factors, 1e-300))

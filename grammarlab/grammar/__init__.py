"""A grammar: a table of weighted rules and patterns, read by one voice or by several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np

from grammarlab.base.display import shown
from grammarlab.base.frozen import abridged, counted
from grammarlab.grammar.features import FeatureGrammar
from grammarlab.grammar.helpers import Helpers
from grammarlab.grammar.ledger import Ledger
from grammarlab.grammar.models import MODELS, Model, ModelName
from grammarlab.grammar.rules import ANY_START, Kind, NamedSet, Node, Rule
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.tree import ROOT, Tree
from grammarlab.tree.labels import has_function_tag

Direction = Literal["left", "right"]
# Which words may take tags that they were not seen with: those with a count up to this, or any.
Unknown = int | Literal["any"] | None


@dataclass(frozen=True)
class Backbone:
    """How long rules are cut into binary steps.

    A step remembers `horizontal` siblings (None: the cut loses nothing), and a phrase
    `vertical` - 1 of its ancestors. With `classes`, rules are recombined by their tags' classes.
    """

    direction: Direction = "left"
    horizontal: int | None = None
    vertical: int = 1
    classes: bool = False


@dataclass(frozen=True)
class Voice:
    """One member of a consensus. Its name is a letter followed by letters or digits."""

    name: str = "a"
    backbone: Backbone = Backbone()


@dataclass(frozen=True)
class Directives:
    """How the rules are to be read. Each is a directive of the rule file."""

    # "probabilities" are used as they stand. With "none", every count is 1.
    weights: Literal["counts", "probabilities", "none"] = "counts"
    # A key of `MODELS`.
    model: ModelName | None = None
    # Whether a rule of three or more children gives its count to each of its steps, so that new
    # rules can be put together from neighbouring children.
    recombine: bool = False
    # In a stored grammar of fragments, the most steps that one has.
    fragment_size: int | None = None
    # In a PMPG, a fragment costs these shares of its log-probability under the plain rules, and of
    # the log of its own relative frequency.
    memory: float | None = None
    frequency: float | None = None
    # None: no tag is guessed, not even for a word that the grammar lacks.
    unknown: Unknown = None
    # Whether a sentence with no parse is tried again with children allowed in any order.
    backoff: bool = False
    # How many nats below the best tree the parser looks, unless it is told otherwise.
    beam: float | None = None
    # Whether a rule file has the lines in the table's order, which is that of their author.
    unsorted: bool = False

    @property
    def has_memory(self) -> bool:
        return self.memory is not None or self.frequency is not None


class Provenance(NamedTuple):
    """How a grammar was made. Later stages read every field but the `log`, which is for people."""

    log: tuple[str, ...] = ()
    # The options with which its trees were read, as in ("keep-functions",).
    cleaning: tuple[str, ...] = ()
    # How many mutants each call of `mutate` was asked for.
    mutations: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return f"<Provenance: {abridged(' | '.join(self.log))}>"


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    rules: RuleTable
    start: str = ROOT
    voices: tuple[Voice, ...] = (Voice(),)
    settings: Directives = Directives()
    # The patterns of the %forbid lines.
    forbidden: tuple[Rule, ...] = ()
    # If it was read from a file that includes others, that file's name.
    including: str = field(default="", kw_only=True)
    # The comments of the directives, by the start of their line. "" is the top of the file.
    comments: tuple[tuple[str, Comment], ...] = ()
    provenance: Provenance = Provenance()  # noqa: RUF009 (immutable)
    trees: tuple[Tree, ...] = ()
    ledger: Ledger = Ledger()  # noqa: RUF009 (immutable)
    # The typed lines that some of the rules come from, such as NP -> Det? N; see `expansion`.
    written: RuleTable | None = None
    # The %set lines. A pattern that names one holds its members too.
    sets: tuple[NamedSet, ...] = ()
    # The feature grammar that the rules spell out; see `instantiation`.
    features: FeatureGrammar | None = None

    def __repr__(self) -> str:
        parts = [repr(self.rules)[1:-1], counted(len(self.voices), "voice")]
        parts += [counted(len(self.trees), "tree")] if self.trees else []
        return f"<Grammar ({self.settings.model or 'hand-written'}): {', '.join(parts)}>"

    _repr_html_ = shown

    @property
    def model(self) -> Model:
        return MODELS[self.settings.model]

    @property
    def has_gaps(self) -> bool:
        """Whether a rule of its trees that it lacks was never there, and so was not deleted.

        That holds for a hand-written grammar, until `mutate` has filled it in.
        """
        return not (self.model.is_induced or self.provenance.mutations)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word that a rule can produce."""
        table = self.rules
        items = [child for rule in compress(table, ~table.is_pattern) for child in rule.children]
        for item in items:
            items += item.children if isinstance(item, Node) else ()
        return frozenset(item for item in items if isinstance(item, str))

    @cached_property
    def helpers(self) -> Helpers:
        return Helpers(self.rules)

    def derivation(self, tree: Tree) -> Tree:
        """The tree with the nodes that the rules need and no parse shows."""
        tree = self.helpers.unfolded(tree)
        return Tree(ANY_START, (tree,)) if self.start == ANY_START else tree

    @cached_property
    def has_bare_words(self) -> bool:
        """Whether a hand-written rule has a word beside another child, and so under no tag."""
        is_plain = self.rules.kinds == Kind.PLAIN
        rules = () if self.model.is_induced else compress(self.rules, is_plain)
        return any(isinstance(child, str) for rule in rules for child in rule.children)

    @cached_property
    def has_function_tags(self) -> bool:
        """Whether some phrase has a label such as NP-SBJ."""
        table = self.rules
        phrases = compress(table, ~table.is_pattern & (table.kinds != Kind.LEXICAL))
        # Other tools spell a binary step as NP|<-LRB-,NN>.
        return any(has_function_tag(one.label) for one in phrases if "|<" not in one.label)

    @property
    def cleaning(self) -> tuple[str, ...]:
        """How to read trees for it. A grammar that was typed or imported has no record of that."""
        implied = ["keep-functions"] * self.has_function_tags
        return tuple(dict.fromkeys((*self.provenance.cleaning, *implied)))

    @cached_property
    def bans(self) -> tuple[Rule, ...]:
        """All that no parse may hold, also after backing off, as patterns.

        Beside %forbid, a line bans what it matches if it weighs 0 in every voice that has it. A
        grammar of fragments has many ways to one tree, so there that holds for patterns alone.
        """
        table = self.rules
        is_zero = table.is_zero & table.is_pattern if self.model.has_fragments else table.is_zero
        zeros = (rule for rule in table.take(is_zero) if not rule.is_step and not rule.ancestors)
        return (*self.forbidden, *zeros)

    def is_included(self, rule: Rule) -> bool:
        """Whether its line is in an included file, so that a new one replaces it."""
        row = self.rules.position(rule)
        return row >= 0 and self.rules.files[row] not in ("", self.including)

    def relative_frequencies(self) -> np.ndarray:
        """Count / counts of the same left side * factor, as (voices, rules); NaN where lacking."""
        table = self.rules
        if self.settings.weights == "probabilities":
            return table.counts * table.factors
        lefts, sides = table.left_sides
        counts = np.where(table.is_pattern, 0.0, np.nan_to_num(table.counts))
        totals = np.stack([np.bincount(sides, row, len(lefts))[sides] for row in counts])
        totals[(totals == 0) | table.is_pattern] = 1.0
        return table.counts / totals * table.factors

    def subset(self, keep: np.ndarray | Sequence[int]) -> Grammar:
        """The rules that a mask or a list of positions picks."""
        return replace(self, rules=self.rules.take(keep))

    def solo(self, voice: int) -> Grammar:
        """One voice as a grammar of its own."""
        return replace(self, rules=self.rules.of_voices([voice]), voices=(self.voices[voice],))

    def with_columns(self, **columns: object) -> Grammar:
        return replace(self, rules=self.rules.with_columns(**columns))

    def recounted(self, rules: RuleTable) -> Grammar:
        """With the rules that a stage has made of its own, which are thus no hand edits."""
        return replace(self, rules=rules, ledger=self.ledger.after(self.rules, rules))

    def with_settings(self, **settings: Any) -> Grammar:
        return replace(self, settings=replace(self.settings, **settings))

    def logged(self, line: str) -> Grammar:
        log = (*self.provenance.log, line)
        return replace(self, provenance=self.provenance._replace(log=log))

"""One voice of a grammar, compiled for the kernels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from grammarlab.engine.binarization import Spelling, step_keys, step_symbols
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.contexts import cut_in_context
from grammarlab.errors import LimitError
from grammarlab.grammar import Grammar
from grammarlab.kernels.binarize import Nodes
from grammarlab.kernels.cky import Leaves
from grammarlab.kernels.forest import Forest, Gold, count_words
from grammarlab.kernels.fragments import (
    FRAGMENT_BITS,
    STEP_BITS,
    largest_above,
    match,
    number_fragments,
)

# The step of a word that no rule lists under its tag. Its weight is 1.
UNLISTED = 1


def spell(grammar: Grammar, trees: Sequence[str] = ()) -> Spelling:
    """The grammar's rules without its conditions, then the trees (see `rules.whole_rule`)."""
    rules = [grammar.rules[i] for i in np.flatnonzero(~grammar.conditions).tolist()]
    return Spelling([*rules, *trees], grammar.start)


class Engine:
    """Steps and fragments as in `kernels.fragments`, with the trees of `spelling` as `gold`.

    Entry i says that the grammar's rule `entry_rule[i]` gives `entry_share[i]` of its count to
    the fragment `entry_fragment[i]`. A rule may have several; see `contexts`.
    """

    def __init__(self, grammar: Grammar, voice: int = 0, spelling: Spelling | None = None) -> None:
        self.spelling = spelling = spelling or spell(grammar)
        self.backbone = grammar.voices[voice].backbone
        position = np.flatnonzero(~grammar.conditions)
        counts = grammar.counts[voice, position]
        usable = ~np.isnan(counts) & spelling.expressible(self.backbone)[: len(position)]
        trees = np.arange(len(position), len(spelling.head))
        nodes, self.symbols, (rules, _, self.entry_share) = cut_in_context(
            spelling, self.backbone, np.flatnonzero(usable), counts, trees
        )
        self.entry_rule = position[rules]
        in_rules = nodes.roots[len(rules) - 1] + 1 if len(rules) else 0

        keys = step_keys(nodes)
        self._keys = np.concatenate(([-2, -1], np.unique(keys[:in_rules][keys[:in_rules] >= 0])))
        step = np.where(keys < 0, 0, self._find(keys, missing=-2)).astype(np.int32)
        self.fragments, fragment = number_fragments(nodes, step[:in_rules], len(self._keys) - 1)
        if len(self._keys) >> STEP_BITS or len(self.fragments.step) >> FRAGMENT_BITS:
            raise LimitError(
                f"a voice can hold {1 << STEP_BITS:,} steps and {1 << FRAGMENT_BITS:,} fragments; "
                "induce smaller fragments"
            )
        self.entry_fragment = fragment[nodes.roots[: len(rules)]]
        self.parent, self.left, self.right = step_symbols(np.maximum(self._keys, 0))
        words = spelling.is_word[self.symbols.label]
        self.is_lexical = words[self.left] & (self.right == 0)
        self.fragment_symbol = self.parent[self.fragments.step]
        self.gold = self._gold(nodes, step, in_rules, len(rules), words)

        self.counts = self.by_fragment(grammar.counts[voice])
        if grammar.weights == "probabilities" or grammar.memory is not None:
            # A count is shared out among a rule's contexts; a probability holds whole in each.
            given = grammar.rule_weights()[voice, self.entry_rule]
            self.weights = np.bincount(self.entry_fragment, given, len(self.counts)).astype(float)
            self.weights[UNLISTED] = 1.0
        else:
            scaled = self.by_fragment(grammar.counts[voice] * grammar.factors[voice])
            self.weights = self.normalize(scaled, self.counts)
        # Exact: the chart knows every weight, so its best tree is the best derivation.
        self.is_exact = not spelling.is_deep[rules].any() and (
            self.backbone.horizontal is None or self.entry_fragment.max(initial=0) < len(self._keys)
        )
        phrasal = np.flatnonzero(~self.is_lexical)[2:]
        steps = (
            self.parent,
            self.left,
            np.where(self.right, self.right, -1),
            np.arange(len(self._keys)),
        )
        self.chart = ChartGrammar(self.symbols, np.column_stack(steps)[phrasal], grammar.forbidden)

    def _gold(
        self, nodes: Nodes, step: np.ndarray, skip: int, rules: int, words: np.ndarray
    ) -> Gold:
        """The trees' nodes. A step that the voice lacks is -2, or UNLISTED over a word."""
        left, right = (np.maximum(side[skip:] - skip, -1) for side in (nodes.left, nodes.right))
        own = Nodes(nodes.symbol[skip:].copy(), left, right, nodes.roots[rules:] - skip)
        over_word = words[own.symbol[left]] & (right < 0)
        step = np.where(over_word & (step[skip:] < 0), UNLISTED, step[skip:]).astype(np.int32)
        return Gold(own, step, count_words(own))

    def _find(self, keys: np.ndarray, missing: int) -> np.ndarray:
        found = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[found] == keys, found, missing)

    def lexical_steps(self, tags: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The step of each tag over each word, both as names; the name 0 is in no rule."""
        return self._find(tags.astype(np.int64) << 42 | words.astype(np.int64) << 21, UNLISTED)

    def lexical_weights(self, tags: np.ndarray, words: np.ndarray) -> np.ndarray:
        steps = self.lexical_steps(tags, words)
        return np.where(steps == UNLISTED, 0.0, self.weights[steps])

    def by_fragment(self, by_rule: np.ndarray) -> np.ndarray:
        values = by_rule[self.entry_rule] * self.entry_share
        return np.bincount(self.entry_fragment, values, len(self.fragments.step)).astype(float)

    def normalize(self, scaled: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Each fragment's value over the counts of its left side."""
        totals = np.bincount(self.fragment_symbol, counts)[self.fragment_symbol]
        weights = np.divide(scaled, totals, out=np.zeros(len(totals)), where=totals > 0)
        weights[UNLISTED] = 1.0
        return weights

    def chart_weights(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The PCFG that prunes. A step counts as much as the commonest rule that holds it."""
        exact = self.is_exact
        steps = largest_above(self.fragments, weights if exact else counts)[: len(self.parent)]
        if exact:
            own = self.symbols.label[self.parent] > 0
            return self.chart.weigh(np.where(own, steps, 1.0))
        totals = np.bincount(self.parent, steps)[self.parent]
        return self.chart.weigh(np.divide(steps, totals, out=steps, where=totals > 0))

    @cached_property
    def _tree_bounds(self) -> np.ndarray:
        return np.append(0, self.gold.nodes.roots + 1)

    def tree_nodes(self, tree: int) -> slice:
        return slice(self._tree_bounds[tree], self._tree_bounds[tree + 1])

    @cached_property
    def is_gold_word(self) -> np.ndarray:
        return self.gold.nodes.left < 0

    def tree_leaves(self, tree: int) -> Leaves:
        """A tree's tags as the only choice for its words."""
        span = self.tree_nodes(tree)
        words = np.flatnonzero(self.is_gold_word[span]) + span.start
        spelled = [self.spelling.names[name] for name in self.gold.nodes.symbol[words].tolist()]
        tags, steps = self.gold.nodes.symbol[words + 1], self.gold.step[words + 1]
        return self.chart.leaves(spelled, np.arange(len(words)), tags, steps, np.zeros(len(words)))[
            0
        ]

    def tree_forest(self, trees: Sequence[int] | np.ndarray) -> Forest:
        """The trees themselves as one forest, with no spans; a lacking step becomes UNLISTED."""
        spans = [np.arange(span.start, span.stop) for span in map(self.tree_nodes, trees)]
        kept = np.concatenate([np.zeros(0, int), *spans])
        kept = kept[~self.is_gold_word[kept]]
        order = np.argsort(kept)

        def renumber(side: np.ndarray) -> np.ndarray:
            place = order[np.minimum(np.searchsorted(kept, side, sorter=order), len(kept) - 1)]
            return np.where(kept[place] == side, place, -1).astype(np.int32)

        nodes, numbers = self.gold.nodes, np.arange(len(kept) + 1, dtype=np.int32)
        zeros, step = np.zeros(len(kept), np.int32), np.maximum(self.gold.step[kept], UNLISTED)
        left, right = renumber(nodes.left[kept]), renumber(nodes.right[kept])
        return Forest(zeros, zeros, nodes.symbol[kept], numbers[:-1], numbers, step, left, right)

    def occurrences(self, trees: Sequence[int] | np.ndarray) -> np.ndarray:
        """How often each fragment occurs in some of the trees."""
        found = match(self.fragments, self.tree_forest(trees)).fragment
        seen = np.bincount(found, minlength=len(self.fragments.step)).astype(float)
        seen[: UNLISTED + 1] = 0
        return seen

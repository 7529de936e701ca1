"""One voice of a grammar, compiled for the kernels."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from grammarlab.engine.binarization import step_keys, step_symbols
from grammarlab.engine.chart import ChartGrammar
from grammarlab.engine.contexts import cut_in_context
from grammarlab.engine.encoding import Encoding, distinct, encode
from grammarlab.engine.memory import rule_weights
from grammarlab.errors import LimitError
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import tag_class
from grammarlab.grammar.rules import HIDDEN, Node
from grammarlab.grammar.table import STRONG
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
# What each tag counts within its class, beside its places in long rules.
_IN_CLASS = 0.5


class Engine:
    """Steps and fragments as in `kernels.fragments`, with the trees of `encoding` as `gold`.

    Entry i says that the grammar's rule `entry_rule[i]` gives `entry_share[i]` of its count to
    the fragment `entry_fragment[i]`. A rule may have several: one for each of its `contexts`, or
    if it `is_recombined`, one for each of its steps. The factor of a rule that `is_set_apart` is in
    none of the weights, and acts as a pattern's: that of a recombined rule, and a strong one that
    could make a unary cycle gain.
    """

    def __init__(self, grammar: Grammar, voice: int = 0, encoding: Encoding | None = None) -> None:
        table, settings = grammar.rules, grammar.settings
        self.backbone, self.model = grammar.voices[voice].backbone, grammar.model
        self._recombines = settings.recombine and self.backbone.horizontal is not None
        position = np.flatnonzero(~table.is_pattern)
        encoding = encoding or encode(grammar)
        has_classes = self._recombines and self.backbone.classes
        self.classes = _classes(encoding, len(position)) if has_classes else {}
        self.encoding = encoding = encoding.with_classes(self.classes)
        counts = table.counts[voice, position]
        usable = ~np.isnan(counts) & encoding.expressible(self.backbone)[: len(position)]
        trees = np.arange(len(position), len(encoding.head))
        nodes, self.symbols, (rules, _, shares) = cut_in_context(
            encoding, self.backbone, np.flatnonzero(usable), counts, trees
        )
        roots = nodes.roots[: len(rules)]
        in_rules = roots[-1] + 1 if len(rules) else 0

        keys, number = step_keys(nodes), encoding.number
        in_class = [
            number[Node(c)] << 42 | number[Node(tag)] << 21 for tag, c in self.classes.items()
        ]
        own_keys = np.append(keys[:in_rules], np.array(in_class, np.int64))
        self._keys = np.concatenate(([-2, -1], distinct(own_keys[own_keys >= 0])))
        step = np.where(keys < 0, 0, self._find(keys, missing=-2)).astype(np.int32)

        # A recombined rule is entered step by step, and so is no fragment.
        self.is_recombined = np.zeros(len(table), bool)
        self.is_recombined[position] = self._recombines and encoding.is_long[: len(position)]
        is_unary = np.zeros(len(table), bool)
        is_unary[position] = ((encoding.width == 1) & ~encoding.is_lexical & ~encoding.is_deep)[
            : len(position)
        ]
        is_raised = self._recombines & is_unary & (table.factors[voice] > STRONG)
        self.is_set_apart = self.is_recombined | is_raised
        is_cut = self.is_recombined[position[rules]]
        owner = np.repeat(np.arange(len(rules)), np.diff(roots, prepend=-1))
        cut_nodes = np.flatnonzero(is_cut[owner] & (keys[:in_rules] >= 0))
        whole_step = np.where(is_cut[owner], 0, step[:in_rules]).astype(np.int32)
        self.fragments, fragment = number_fragments(nodes, whole_step, len(self._keys) - 1)
        if len(self._keys) >> STEP_BITS or len(self.fragments.step) >> FRAGMENT_BITS:
            raise LimitError(
                f"a voice can hold {1 << STEP_BITS:,} steps and {1 << FRAGMENT_BITS:,} fragments; "
                "induce smaller fragments"
            )
        entries = np.append(np.flatnonzero(~is_cut), owner[cut_nodes])
        self.entry_rule, self.entry_share = position[rules[entries]], shares[entries]
        self.entry_fragment = np.append(fragment[roots[~is_cut]], step[cut_nodes])
        self.parent, self.left, self.right = step_symbols(np.maximum(self._keys, 0))
        words = encoding.is_word[self.symbols.label]
        self.is_lexical = words[self.left] & (self.right == 0)
        self.has_fragments = len(self.fragments.step) > len(self._keys)
        self.fragment_symbol = self.parent[self.fragments.step]
        self.gold = self._gold(nodes, step, in_rules, len(rules), words)

        self._smoothing = np.zeros(len(self.fragments.step))
        self._smoothing[np.searchsorted(self._keys, in_class)] = _IN_CLASS
        self.counts = self.by_fragment(table.counts[voice])
        self.weights = self._weigh(grammar, voice)
        # Exact: the chart knows every weight, so its best tree is the best derivation.
        self.is_exact = not encoding.is_deep[rules].any() and (
            self.backbone.horizontal is None or self.entry_fragment.max(initial=0) < len(self._keys)
        )
        right = np.where(self.right, self.right, -1)
        steps = np.column_stack((self.parent, self.left, right, np.arange(len(self._keys))))
        # Rows of parent, left, right (-1: none) and step, for all steps but those over a word.
        self.phrasal_steps = steps[~self.is_lexical][2:]
        self.chart = ChartGrammar(self.symbols, self.phrasal_steps)

    def _weigh(self, grammar: Grammar, voice: int) -> np.ndarray:
        table, settings = grammar.rules, grammar.settings
        scaled = table.counts[voice] * np.where(self.is_set_apart, 1.0, table.factors[voice])
        weights = self.normalize(self.by_fragment(scaled), self.counts)
        if settings.weights != "probabilities" and not settings.has_memory:
            return weights
        # A count is shared out among a rule's contexts; a probability holds whole in each.
        given = rule_weights(grammar)[voice] if settings.has_memory else scaled
        given = np.bincount(self.entry_fragment, given[self.entry_rule], len(weights)).astype(float)
        given[UNLISTED] = 1.0
        is_within = self._recombines & (self.symbols.shown[self.fragment_symbol] < 0)
        return np.where(is_within, weights, given)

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

    def left_to_tagger(self) -> list[str]:
        """The tags whose bare patterns act on no phrase."""
        tags = np.unique(self.parent[self.is_lexical])
        if not self.model.keeps_tags_apart:
            tags = np.setdiff1d(tags, self.phrasal_steps[:, 0])
        return [self.symbols.bracket_labels[tag] for tag in tags.tolist()]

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
        scaled, counts = scaled + self._smoothing, counts + self._smoothing
        totals = np.bincount(self.fragment_symbol, counts)[self.fragment_symbol]
        weights = np.divide(scaled, totals, out=np.zeros(len(totals)), where=totals > 0)
        weights[UNLISTED] = 1.0
        return weights

    def step_weights(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The PCFG that prunes. A step counts as much as the commonest rule that holds it."""
        if self.is_exact or self._recombines:
            steps = largest_above(self.fragments, weights)[: len(self.parent)]
            return np.where(self.symbols.label[self.parent] > 0, steps, 1.0)
        steps = largest_above(self.fragments, counts)[: len(self.parent)]
        totals = np.bincount(self.parent, steps)[self.parent]
        return np.divide(steps, totals, out=steps, where=totals > 0)

    def chart_weights(self, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.chart.weigh(self.step_weights(counts, weights))

    @cached_property
    def unary_ancestors(self) -> dict[str, frozenset[str]]:
        """For each label, those that can stand above it over the same words."""
        labels, above = self.symbols.bracket_labels, defaultdict(set)
        for parent, child, _, _ in self.phrasal_steps[self.phrasal_steps[:, 2] < 0].tolist():
            above[labels[child]].add(labels[parent])
        above.pop("", None)
        for found in above.values():
            while more := set().union(*(above.get(label, ()) for label in found)) - found:
                found |= more
        return {label: frozenset(found) for label, found in above.items()}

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
        tags, steps = self.gold.nodes.symbol[words + 1], self.gold.step[words + 1]
        position = np.arange(len(words))
        return self.chart.leaves(len(words), position, tags, steps, np.zeros(len(words)))[0]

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


def _classes(encoding: Encoding, rules: int) -> dict[str, str]:
    """For each tag that shares its class with another: the hidden label of that class."""
    label, is_lexical = encoding.label[:rules], encoding.is_lexical[:rules]
    named = np.append(label, encoding.tokens.name[: encoding.tokens.first[rules]])
    names = sorted({*named.tolist()} - {*label[~is_lexical].tolist()})
    tags = filter(None, (encoding.labels[name] for name in names))
    classes = {tag: HIDDEN + tag_class(tag) for tag in tags}
    sizes = Counter(classes.values())
    return {tag: name for tag, name in classes.items() if sizes[name] > 1}

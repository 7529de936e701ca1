"""The memory of a PMPG, the paper's pattern-matching probabilistic grammar.

Its plain rules are a PCFG. Its deeper rules are the complete subtrees, down to tags, that it has
stored. A stored subtree costs only a share of its log-probability under that PCFG, so a parse gains
the more of its nodes lie in such subtrees. How often one was stored does not matter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from grammarlab.engine.binarization import Spelling, cut, step_keys
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.rules import ARROW, spell_label, spell_word
from grammarlab.tree import Tree


def stored_subtrees(trees: Iterable[Tree]) -> Counter[str]:
    """The complete subtrees of two levels or more, as rules. Those of one are plain rules."""
    stored: Counter[str] = Counter()

    def spell(node: Tree | str) -> str:
        if isinstance(node, str):
            return spell_word(node)
        label = spell_label(node.label)
        if node.is_tag:
            return label
        children = " ".join(map(spell, node.children))
        if any(isinstance(child, Tree) and not child.is_tag for child in node.children):
            stored[label + ARROW + children] += 1
        return f"({label} {children})"

    for tree in trees:
        spell(tree)
    return stored


def remembered(spelling: Spelling, rules: int) -> np.ndarray:
    """Which of the first `rules` rules get the discount: deep ones, and those over tags only."""
    lexical, label = spelling.is_lexical[:rules], spelling.label[:rules]
    is_phrase = np.zeros(len(spelling.names), bool)
    is_phrase[label] = True
    is_phrase[label[lexical]] = False
    first = spelling.tokens.first[: rules + 1]
    phrases = np.diff(np.append(0, np.cumsum(is_phrase[spelling.tokens.name]))[first])
    return spelling.is_deep[:rules] | ((phrases == 0) & ~lexical)


def memory_weights(grammar: Grammar, share: float) -> np.ndarray:
    """`Grammar.rule_weights` for a PMPG. A subtree that holds a rule not in the PCFG weighs 0."""
    position = np.flatnonzero(~grammar.conditions)
    spelling = Spelling([grammar.rules[i] for i in position.tolist()], grammar.start)
    discounted, deep = remembered(spelling, len(position)), spelling.is_deep
    weights = grammar.counts * grammar.factors
    for voice, counts, own in zip(grammar.voices, grammar.counts, weights, strict=True):
        counts, factors = counts[position], own[position]
        plain = np.where(deep, 0.0, np.nan_to_num(counts))
        if grammar.weights != "probabilities":
            totals = np.bincount(spelling.head, plain)[spelling.head]
            plain = np.divide(plain, totals, out=plain, where=totals > 0)
        factors = np.divide(factors, counts, out=counts * 0.0, where=counts > 0)
        logs = _log_probabilities(spelling, voice.backbone.vertical, plain * factors)
        discount = np.exp(share * logs) * np.where(deep, factors, counts * 0.0 + 1)
        own[position] = np.where(discounted, discount, plain * factors)
    return weights


def _log_probabilities(spelling: Spelling, vertical: int, plain: np.ndarray) -> np.ndarray:
    """For each rule, the sum of log `plain` over the plain rules that it is made of."""
    # A cut that loses nothing gives each plain rule a top step of its own.
    backbone = Backbone(vertical=vertical)
    with np.errstate(divide="ignore"):
        logs = np.log(np.nan_to_num(plain))
    rules = np.flatnonzero(spelling.expressible(backbone))
    if not len(rules):
        return logs
    nodes, symbols = cut(spelling, backbone, rules, spelling.heads, spelling.head[rules])
    keys, step = np.unique(step_keys(nodes), return_inverse=True)
    costs, flat = np.full(len(keys), -np.inf), ~spelling.is_deep[rules]
    costs[step[nodes.roots[flat]]] = logs[rules[flat]]
    free = (nodes.left < 0) | symbols.is_intermediate[nodes.symbol]
    firsts = np.append(0, nodes.roots[:-1] + 1)
    logs[rules] = np.add.reduceat(np.where(free, 0.0, costs[step]), firsts)
    return logs

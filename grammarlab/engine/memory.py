"""The memory of a PMPG, the paper's pattern-matching probabilistic grammar.

Its plain rules are a PCFG. Its deeper rules are the complete subtrees, down to tags, that it has
stored. A stored subtree costs only a share of its log-probability under that PCFG, so a parse gains
the more of its nodes lie in such subtrees. How often one was stored does not matter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from grammarlab.engine.binarization import cut, step_keys
from grammarlab.engine.encoding import Encoding, encode
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.rules import Child, Node, Rule, open_node
from grammarlab.tree import Tree


def stored_subtrees(trees: Iterable[Tree]) -> Counter[Rule]:
    """The complete subtrees of two levels or more, as rules. Those of one are plain rules."""
    stored: Counter[Rule] = Counter()

    def store(node: Tree | str) -> Child:
        if isinstance(node, str):
            return node
        if node.is_tag:
            return open_node(node.label)
        children = tuple(map(store, node.children))
        if any(isinstance(child, Tree) and not child.is_tag for child in node.children):
            stored[Rule(node.label, children)] += 1
        return Node(node.label, children)

    for tree in trees:
        store(tree)
    return stored


def remembered(encoding: Encoding, rules: int) -> np.ndarray:
    """Which of the first `rules` rules get the discount: deep ones, and those over tags only."""
    lexical, label = encoding.is_lexical[:rules], encoding.label[:rules]
    is_phrase = np.zeros(len(encoding.names), bool)
    is_phrase[label] = True
    is_phrase[label[lexical]] = False
    first = encoding.tokens.first[: rules + 1]
    phrases = np.diff(np.append(0, np.cumsum(is_phrase[encoding.tokens.name]))[first])
    return encoding.is_deep[:rules] | ((phrases == 0) & ~lexical)


def rule_weights(grammar: Grammar) -> np.ndarray:
    """`Grammar.relative_frequencies`, but with the discounts of a PMPG.

    There, a subtree that holds a rule not in the PCFG weighs 0.
    """
    share = grammar.settings.memory
    if share is None:
        return grammar.relative_frequencies()
    position = np.flatnonzero(~grammar.rules.is_pattern)
    encoding = encode(grammar)
    discounted, deep = remembered(encoding, len(position)), encoding.is_deep
    weights = grammar.rules.counts * grammar.rules.factors
    for voice, counts, own in zip(grammar.voices, grammar.rules.counts, weights, strict=True):
        counts, factors = counts[position], own[position]
        plain = np.where(deep, 0.0, np.nan_to_num(counts))
        if grammar.settings.weights != "probabilities":
            totals = np.bincount(encoding.head, plain)[encoding.head]
            plain = np.divide(plain, totals, out=plain, where=totals > 0)
        factors = np.divide(factors, counts, out=counts * 0.0, where=counts > 0)
        logs = _log_probabilities(encoding, voice.backbone.vertical, plain * factors)
        discount = np.exp(share * logs) * np.where(deep, factors, counts * 0.0 + 1)
        own[position] = np.where(discounted, discount, plain * factors)
    return weights


def _log_probabilities(encoding: Encoding, vertical: int, plain: np.ndarray) -> np.ndarray:
    """For each rule, the sum of log `plain` over the plain rules that it is made of."""
    # A cut that loses nothing gives each plain rule a top step of its own.
    backbone = Backbone(vertical=vertical)
    with np.errstate(divide="ignore"):
        logs = np.log(np.nan_to_num(plain))
    rules = np.flatnonzero(encoding.expressible(backbone))
    if not len(rules):
        return logs
    nodes, symbols = cut(encoding, backbone, rules, encoding.heads, encoding.head[rules])
    keys, step = np.unique(step_keys(nodes), return_inverse=True)
    costs, flat = np.full(len(keys), -np.inf), ~encoding.is_deep[rules]
    costs[step[nodes.roots[flat]]] = logs[rules[flat]]
    free = (nodes.left < 0) | symbols.is_intermediate[nodes.symbol]
    firsts = np.append(0, nodes.roots[:-1] + 1)
    logs[rules] = np.add.reduceat(np.where(free, 0.0, costs[step]), firsts)
    return logs

"""Random small grammars, and all their derivations the slow and obvious way."""

from collections import Counter, defaultdict
from functools import cache
from itertools import product

import numpy as np

from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import Gap, Node, Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Sentence, Tree

PHRASES, TAGS, WORDS = "SAB", "XY", "ab"
SENTENCES = [Sentence(words) for n in (1, 2, 3, 4) for words in product(WORDS, repeat=n)][::2]


def random_grammar(seed, fragments=False, forbid=False):
    """Unary rules lead only down the list of labels, so there is no cycle."""
    rng = np.random.default_rng(seed)

    def pick(items):
        return items[rng.integers(len(items))]

    def children(label, depth):
        if label in TAGS:
            return (pick(WORDS),)
        size = pick([1, 2, 2, 2, 3])
        choices = (PHRASES[PHRASES.index(label) + 1 :] if size == 1 else PHRASES) + 2 * TAGS
        labels = [pick(choices) for _ in range(size)]
        nodes = [
            Node(c, children(c, depth - 1) if depth and rng.random() < 0.5 else ()) for c in labels
        ]
        return (pick(WORDS), *nodes[1:]) if size > 1 and rng.random() < 0.1 else tuple(nodes)

    rules = {Rule(tag, (word,)) for tag, word in ("Xa", "Yb", pick(["Xb", "Ya"]))}
    for label in PHRASES:
        rules |= {Rule(label, children(label, 0)) for _ in range(4)}
        rules |= {Rule(label, children(label, 2)) for _ in range(4 * fragments)}
    counts = rng.integers(1, 9, (1, len(rules))).astype(float)
    return Grammar(
        RuleTable.of(sorted(rules, key=str), counts, factors=rng.uniform(0.5, 2, counts.shape)),
        "S",
        (Voice(backbone=Backbone(pick(["left", "right"]))),),
        forbidden=(Rule("S", (Gap.ANY, Node("A", (Node("X"), Gap.ANY)))),) if forbid else (),
    )


def is_banned(tree):
    """By the one pattern that `random_grammar` forbids."""

    def is_a(node, label):
        return isinstance(node, Tree) and node.label == label

    lasts = [node.children[-1] for node in tree.subtrees() if node.label == "S"]
    return any(is_a(last, "A") and is_a(last.children[0], "X") for last in lasts)


def all_trees(grammar, words):
    """For each tree its summed weight, and each rule's expected count in its derivations."""
    rules = defaultdict(list)
    for rule, weight in zip(grammar.rules, grammar.relative_frequencies()[0], strict=True):
        rules[rule.label].append((str(rule), weight, rule.children))

    @cache
    def one(item, start, end):
        if isinstance(item, str):
            return [(item, 1.0, ())] if words[start:end] == (item,) else []
        options = [(None, 1.0, item.children)] if item.children else rules[item.label]
        return [
            (Tree(item.label, nodes), weight * below, (*used, text) if text else used)
            for text, weight, children in options
            for nodes, below, used in several(children, start, end)
        ]

    def several(items, start, end):
        if len(items) == 1:
            return [((node,), weight, used) for node, weight, used in one(items[0], start, end)]
        return [
            ((node, *nodes), weight * more, used + others)
            for split in range(start + 1, end)
            for node, weight, used in one(items[0], start, split)
            for nodes, more, others in several(items[1:], split, end)
        ]

    weights, uses = Counter(), defaultdict(Counter)
    for tree, weight, used in one(Node(grammar.start), 0, len(words)):
        if not (grammar.forbidden and is_banned(tree)):
            weights[tree] += weight
            for text in used:
                uses[tree][text] += weight
    return {
        tree: (weight, {text: use / weight for text, use in uses[tree].items()})
        for tree, weight in weights.most_common()
    }

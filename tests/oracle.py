"""Slow and obvious: every derivation of a sentence, listed one by one.

A fragment is a Tree in which a node without children is open. A grammar is a dictionary from
fragments to weights.
"""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import spell_label, spell_word
from grammarlab.tree import Tree


class Derivation(NamedTuple):
    log: float
    tree: Tree
    used: tuple[Tree, ...] = ()


def derivations(weights, words, start="S", beam=math.inf, chain=6):
    """Those within `beam` of the best, with at most `chain` fragments in a row over one span."""

    @cache
    def expand(label, i, j, left):
        found = [
            Derivation(math.log(weight) + log, Tree(label, children), (fragment, *used))
            for fragment, weight in weights.items()
            if fragment.label == label and left
            for log, children, used in fill(fragment.children, i, j, left - 1)
        ]
        best = max((d.log for d in found), default=0)
        return [d for d in found if d.log >= best - beam]

    def fill(items, i, j, left):
        if len(items) > 1:
            return [
                (one[0] + two[0], one[1] + two[1], one[2] + two[2])
                for k in range(i + 1, j)
                for one, two in product(fill(items[:1], i, k, chain), fill(items[1:], k, j, chain))
            ]
        item = items[0]
        if isinstance(item, str):
            return [(0.0, (item,), ())] if tuple(words[i:j]) == (item,) else []
        if not item.children:
            return [(d.log, (d.tree,), d.used) for d in expand(item.label, i, j, left)]
        below = fill(item.children, i, j, left)
        return [(log, (Tree(item.label, children),), used) for log, children, used in below]

    return expand(start, 0, len(words), chain)


def total(found):
    return np.logaddexp.reduce([d.log for d in found], initial=-np.inf)


def expected(found, features):
    """The mean count of whatever `features` lists of a derivation."""
    counts, whole = defaultdict(float), total(found)
    for derivation in found:
        for feature in features(derivation):
            counts[feature] += math.exp(derivation.log - whole)
    return dict(counts)


def width(node):
    return 1 if isinstance(node, str) else sum(map(width, node.children))


def spans(tree, start=0):
    """Each node with its start and end."""
    yield tree, start, start + width(tree)
    for child in tree.children:
        if isinstance(child, Tree):
            yield from spans(child, start)
        start += width(child)


def brackets(tree):
    return [(node.label, node.is_tag, start, end) for node, start, end in spans(tree)]


def gain(tree, posteriors, threshold=0.4):
    """What bracket decoding maximizes."""
    return sum(
        min(posteriors.get(bracket, 0), times) - threshold * times
        for bracket, times in Counter(brackets(tree)).items()
    )


class Symbol(NamedTuple):
    """A label in a markovized tree. `siblings` is None unless it stands for part of a phrase."""

    label: str
    ancestors: tuple = ()
    siblings: tuple | None = None


def binarize(tree, backbone, above=()):
    """For trees whose tags are no phrase labels. Only `horizontal` backbones are cut."""
    if tree.is_tag:
        return Tree(Symbol(tree.label), tree.children)
    own = Symbol(tree.label, above[: backbone.vertical - 1])
    children = [binarize(child, backbone, (tree.label, *above)) for child in tree.children]
    way = 1 if backbone.direction == "right" else -1

    def steps(symbol, rest, past):
        if len(rest) <= 2 or backbone.horizontal is None:
            return Tree(symbol, tuple(rest[::way]))
        past = [rest[0].label.label, *past]
        siblings = (*past[: backbone.horizontal][::-1], ...)[::way]
        below = steps(own._replace(siblings=siblings), rest[1:], past)
        return Tree(symbol, (rest[0], below)[::way])

    return steps(own, children[::way], [])


def unbinarize(tree):
    if isinstance(tree, str) or not isinstance(tree.label, Symbol):
        return tree
    children = []
    for child in tree.children:
        is_step = isinstance(child, Tree) and child.label.siblings
        children += unbinarize(child).children if is_step else [unbinarize(child)]
    return Tree(tree.label.label, tuple(children))


def fragments(node, size):
    """Pairs of a fragment at this node and its number of steps, up to `size`."""
    if size == 0:
        return []
    choices = [
        [(c, 0)] if isinstance(c, str) else [(Tree(c.label, ()), 0), *fragments(c, size - 1)]
        for c in node.children
    ]
    grown = [
        (Tree(node.label, tuple(c for c, _ in chosen)), 1 + sum(n for _, n in chosen))
        for chosen in product(*choices)
    ]
    return [(fragment, steps) for fragment, steps in grown if steps <= size]


def count_fragments(trees, backbone, size):
    """All steps, and all fragments that occur twice."""
    nodes = [node for tree in trees for node in binarize(tree, backbone).subtrees()]
    counts = Counter(found for node in nodes for found in fragments(node, size))
    return {fragment: n for (fragment, steps), n in counts.items() if n > 1 or steps == 1}


def relative(counts):
    totals = Counter()
    for fragment, count in counts.items():
        totals[fragment.label] += count
    return {fragment: count / totals[fragment.label] for fragment, count in counts.items()}


def text(fragment):
    """A fragment as a rule."""

    def symbol(node):
        return node.label if isinstance(node.label, Symbol) else Symbol(node.label)

    def child(node):
        if isinstance(node, str):
            return spell_word(node)
        below = " ".join(map(child, node.children))
        if symbol(node).siblings:
            return below or "..."
        return (
            f"({spell_label(symbol(node).label)} {below})"
            if below
            else spell_label(symbol(node).label)
        )

    label, ancestors, siblings = symbol(fragment)
    left = "^".join(map(spell_label, (label, *ancestors)))
    if siblings:
        left += "{" + " ".join("..." if s is ... else spell_label(s) for s in siblings) + "}"
    return f"{left} -> {' '.join(map(child, fragment.children))}"


def as_grammar(weights, backbone=None, kind="probabilities", **settings):
    numbers = np.array([list(weights.values())], float)
    voices = (Voice(backbone=backbone or Backbone()),)
    rules = tuple(map(text, weights))
    return Grammar(rules, numbers, np.ones_like(numbers), "S", voices, kind, **settings)


def random_grammar(rng, deep=False, cycles=False):
    """Long rules, words among the children, unary chains, and labels that are tags too."""
    labels = "SABC"

    def children(label, depth):
        count = rng.choice([1, 2, 2, 2, 3, 4])
        options = labels if cycles or count > 1 else labels[labels.index(label) + 1 :]
        return tuple(child(options, depth) for _ in range(count))

    def child(options, depth):
        if not options or rng.random() < 0.2:
            return rng.choice("ab")
        label = rng.choice(options)
        return Tree(label, children(label, depth - 1) if depth and rng.random() < 0.5 else ())

    rules = [Tree("C", ("a",)), Tree("B", ("b",)), Tree(rng.choice(labels), (rng.choice("ab"),))]
    rules += [Tree(label, children(label, 0)) for label in "SSSAAABBC"]
    rules += [Tree(label, children(label, 2)) for label in "SSAABC" if deep]
    rules += [Tree(rng.choice(labels), (Tree(c, ()),)) for c in labels if cycles]
    return {rule: rng.uniform(0.05, 0.5) for rule in rules}


def random_tree(rng, labels="SAB", tags="xy", words="ab"):
    """A treebank's tree. Its unary chains go down the list of labels, so they make no cycle."""

    def phrase(rank, size):
        count = rng.randint(1 if rank + 1 < len(labels) else min(size, 2), size)
        cuts = [0, *sorted(rng.sample(range(1, size), count - 1)), size]
        lowest = rank + 1 if count == 1 else 1
        parts = [cuts[i + 1] - cuts[i] for i in range(count)]
        return Tree(labels[rank], tuple(node(lowest, part) for part in parts))

    def node(lowest, size):
        if size == 1 and (lowest == len(labels) or rng.random() < 0.85):
            return Tree(rng.choice(tags), (rng.choice(words),))
        return phrase(rng.randrange(lowest, len(labels)), size)

    return phrase(0, rng.randint(1, 5))


def sentences(rng, count, longest=5):
    return [tuple(rng.choices("ab", k=rng.randint(1, longest))) for _ in range(count)]


def engine_posteriors(analysis, uses=None):
    """The expected count of each bracket, or else the value that `uses` gives its edges."""
    forest, labels, counts = analysis.forest, analysis.symbols.bracket_labels, defaultdict(float)
    for node, symbol in enumerate(forest.symbol):
        for edge in range(forest.first[node], forest.first[node + 1] if labels[symbol] else 0):
            key = labels[symbol], forest.left[edge] < 0, forest.start[node], forest.end[node]
            counts[key] += analysis.expectations.edge[edge]
            if uses is not None and counts[key]:
                counts[key] = uses[edge]
    return {key: count for key, count in counts.items() if count}

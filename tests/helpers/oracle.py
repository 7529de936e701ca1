"""Slow and obvious: every derivation of a sentence, listed one by one.

A fragment is a Tree in which a node without children is open. A grammar is a dictionary from
fragments to weights.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from grammarlab.grammar import Backbone, Directives, Grammar, Voice
from grammarlab.grammar.attributes import ROWS, attributes, length_name
from grammarlab.grammar.rules import (
    Gap,
    Labels,
    Node,
    OneOf,
    Rule,
    SameAs,
    Test,
    comparison,
    in_order,
    one_of,
)
from grammarlab.grammar.table import RuleTable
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


@lru_cache(10_000)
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


def rule(fragment):
    def symbol(node):
        return node.label if isinstance(node.label, Symbol) else Symbol(node.label)

    def children(node):
        return tuple(item for one in node.children for item in child(one))

    def child(node):
        if isinstance(node, str):
            return [node]
        if symbol(node).siblings:
            return children(node) or [Gap.REST]
        return [Node(symbol(node).label, children(node))]

    label, ancestors, siblings = symbol(fragment)
    siblings = tuple(Gap.REST if s is ... else Node(s) for s in siblings or ())
    return Rule(label, children(fragment), ancestors, siblings)


def as_grammar(weights, backbone=None, kind="probabilities", **settings):
    table = RuleTable.of(map(rule, weights), list(weights.values()))
    voices = (Voice(backbone=backbone or Backbone()),)
    return Grammar(table, "S", voices, Directives(kind, **settings))


def with_lines(grammar, factors):
    """With more rules or patterns, each of count 1."""
    added = RuleTable.of(factors, factors=list(factors.values()))
    return replace(grammar, rules=grammar.rules.updated(added))


def ways(pattern, tree):
    """In how many ways a pattern matches in a tree, by trying every one."""
    words, tags = zip(*tagged_words(tree), strict=True)

    def seen(place, attribute, child, laid):
        """`laid` has the start, end and parent of each item, and last those of the phrase."""
        if place in ("split", "second"):
            place, child = ("last", 0) if place == "split" else ("first", 1)
        start, end, parent = laid[child]
        if place in ("parent", "length"):
            return parent if place == "parent" else length_name(end - start)
        places = {"before2": start - 2, "before": start - 1, "first": start}
        i = (places | {"last": end - 1, "after": end, "after2": end + 1})[place]
        return attributes(words[i], tags[i])[ROWS.index(attribute)] if 0 <= i < len(words) else ""

    def holds(test, laid):
        place, attribute, value, child = test
        own = seen(place, attribute, child, laid)
        if isinstance(value, SameAs):
            return (own == seen(value.place, attribute, value.child, laid)) != value.is_negated
        if isinstance(value, OneOf):
            return (own in value.members) != value.is_negated
        return own == value

    def fits(label, node):
        return node.label in getattr(label, "members", [label])

    def one(item, node):
        if isinstance(node, str) or isinstance(item, str):
            return int(node == item)
        if not fits(item.label, node):
            return 0
        return len([*row(item.children, node.children, 0, node.label)]) if item.children else 1

    def row(items, nodes, start, label):
        """Each way to lay the items on the nodes."""
        if not items:
            yield from [] if nodes else [()]
        elif items[0] is Gap.ANY:
            # Gaps side by side are one gap.
            for i in range(1 if items[1:2] == (Gap.ANY,) else len(nodes) + 1):
                for rest in row(items[1:], nodes[i:], start + sum(map(width, nodes[:i])), label):
                    yield None, *rest
        elif nodes and (times := one(items[0], nodes[0])):
            end = start + width(nodes[0])
            for rest in row(items[1:], nodes[1:], end, label):
                yield from [((start, end, label), *rest)] * times

    def below(node, start, parent):
        found, own = 0, (start, start + width(node), parent)
        if fits(pattern.label, node):
            for laid in row(pattern.children or (Gap.ANY,), node.children, start, node.label):
                found += all(holds(test, (*laid, own)) for test in pattern.tests)
        for child in node.children:
            found += below(child, start, node.label) if isinstance(child, Tree) else 0
            start += width(child)
        return found

    return below(tree, 0, "")


@lru_cache(10_000)
def tagged_words(tree):
    tag = tree.label if tree.is_tag else ""
    return sum((((c, tag),) if isinstance(c, str) else tagged_words(c) for c in tree.children), ())


def random_pattern(rng, tree, attributes_seen=("", "shape", "suffix1")):
    """Of any shape, and often of one that evolution learns. It matches somewhere in the tree."""
    words, tags = zip(*tagged_words(tree), strict=True)
    parents = {id(child): node.label for node in tree.subtrees() for child in node.children}
    nodes = list(spans(tree))
    node, start, end = rng.choice([n for n in nodes if not n[0].is_tag] * 4 + nodes)

    def item(child, depth):
        if isinstance(child, str):
            return child
        return Node(child.label, row(child, depth - 1)[0] if depth and rng.random() < 0.25 else ())

    def row(own, depth):
        items, places, at = [Gap.ANY] * (rng.random() < 0.3), {}, start
        for child in own.children:
            if rng.random() < 0.35:
                items += [Gap.ANY] * (items[-1:] != [Gap.ANY])
            else:
                places[len(items)] = at, at + width(child), own.label
                items.append(item(child, depth))
                items += [Gap.ANY] * (rng.random() < 0.15)
            at += width(child)
        return tuple(items), places

    def neighbours():
        """One child or two, all that the phrase has or among any others."""
        own = node.children
        is_whole = len(own) < 3 and rng.random() < 0.4
        count = len(own) if is_whole else rng.randint(1, min(len(own), 2))
        first, gap = rng.randint(0, len(own) - count), (Gap.ANY,) * (not is_whole)
        edges = [*accumulate(map(width, own), initial=start)][first:]
        places = {len(gap) + i: (edges[i], edges[i + 1], node.label) for i in range(count)}
        return (*gap, *(item(child, 0) for child in own[first : first + count]), *gap), places

    shape = rng.random()
    children, places = neighbours() if shape < 0.45 else row(node, 2) if shape < 0.85 else ((), {})
    is_pair = len(children) == len(places) == 2
    middle = places[1][0] if is_pair else 0
    places = {i: place for i, place in places.items() if isinstance(children[i], Node)}
    places[-1] = start, end, parents.get(id(node), "")
    tests = {}
    if shape < 0.15:
        tests["parent", "", -1] = Test("parent", "", places[-1][2])
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        child = rng.choice([-1, *places])
        i, j, parent = places[child]
        at = {"before2": i - 2, "before": i - 1, "first": i, "last": j - 1, "after": j}
        at |= {"after2": j + 1} | (
            {"split": middle - 1, "second": middle} if is_pair and child < 0 else {}
        )
        place, attribute = rng.choice([*at, "length", "parent", "parent"]), ""
        if place in at:
            k, attribute = at[place], rng.choice(attributes_seen)
            seen = attributes(words[k], tags[k]) if 0 <= k < len(words) else None
            value = seen[ROWS.index(attribute)] if seen else ""
        else:
            value = parent if place == "parent" else length_name(j - i)
        tests[place, attribute, child] = Test(place, attribute, value, child)
    return Rule(node.label, children, tests=in_order(tuple(tests.values())))


def with_sets(rng, pattern, tree):
    """With sets, negations and comparisons in place of some of its labels and values."""
    labels = sorted({node.label for node in tree.subtrees()})
    words, tags = zip(*tagged_words(tree), strict=True)

    def widened(node):
        if not isinstance(node, Node):
            return node
        members = {node.label, rng.choice(labels)}
        label = Labels("_".join(["SET", *sorted(members)]), members)
        return Node(label if rng.random() < 0.2 else node.label, (*map(widened, node.children),))

    def another(test):
        if test.place in ("parent", "length"):
            return rng.choice(labels if test.place == "parent" else "123")
        i = rng.randrange(len(words))
        return attributes(words[i], tags[i])[ROWS.index(test.attribute)]

    def varied(test):
        choice = rng.random()
        if choice < 0.3:
            return test._replace(value=one_of([test.value, another(test)]))
        if choice < 0.6:
            return test._replace(value=one_of({another(test), another(test)}, is_negated=True))
        children = [i for i, child in enumerate(pattern.children) if isinstance(child, Node)]
        places = ["length"] if test.place == "length" else ["before", "first", "last", "after"]
        other = Test(rng.choice(places), test.attribute, "", rng.choice([-1, *children]))
        if choice < 0.9 and test.place != "parent" and other.rank != test.rank:
            return comparison(test, other, is_negated=rng.random() < 0.5)
        return test

    tests = in_order(tuple(dict.fromkeys(map(varied, pattern.tests))))
    return Rule(*widened(Node(pattern.label, pattern.children)), tests=tests)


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

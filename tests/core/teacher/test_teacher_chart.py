"""The teacher's chart against all trees that it could have built. This needs no torch."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from pipelines import TREES

from grammarlab.formats.treebank import parse_trees
from grammarlab.teacher.chart import THRESHOLD, Chart, all_spans
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import annotated, constraints_of
from grammarlab.tree.spans import spans


def chart_of(*roots):
    return Chart([Tree("TOP", children) for children in roots])


X, Y = Tree("X", ("w",)), Tree("Y", ("w",))
A = Tree("A", (X, Y))
PHRASES = (A,), (Tree("B", (Tree("A", (A,)),)),)


def all_trees(chart, tags):
    def rows(start, end):
        """Each sequence of nodes that can stand over these words."""
        flat = {(Tree(tags[start], ("w",)),)} if end - start == 1 else set()
        for middle in range(start + 1, end):
            flat |= {a + b for a, b in product(rows(start, middle), rows(middle, end))}
        for nodes, chain in product(flat, chart.chains):
            for label in reversed(chain):
                nodes = (Tree(label, nodes),)
            yield nodes

    return [Tree("TOP", nodes) for nodes in set(rows(0, len(tags)))]


def worth(tree, chart, odds):
    """The nth bracket with a label is right if the span's chain has the label n times or more."""
    rows = dict(zip(zip(*all_spans(len(tree.sentence().words)), strict=True), odds, strict=True))
    phrases = Counter(span for span in spans(tree) if span.label in ("A", "B"))
    return sum(
        rows[start, end] @ [chain.count(label) > n for chain in chart.chains] - THRESHOLD
        for (label, start, end), times in phrases.items()
        for n in range(times)
    )


@pytest.mark.parametrize(
    ("size", "has_bare_roots"), [*product([1, 2, 3], [False, True]), (4, False)]
)
def test_the_best_tree_is_the_best_of_all(size, has_bare_roots):
    chart = chart_of(*PHRASES[: 1 if size > 3 else 2], *[(X, A)] * has_bare_roots)
    random = np.random.default_rng(size)
    tags = random.integers(2, size=size)
    trees = all_trees(chart, [chart.tags[tag] for tag in tags])
    if not has_bare_roots:
        trees = [t for t in trees if len(t.children) == 1 and not t.children[0].is_tag]
    for number in range(18):
        odds = random.dirichlet([1, 0.3, 0.3][: len(chart.chains)], size * (size + 1) // 2).astype(
            np.float32
        )
        start, end = sorted(random.choice(size + 1, 2, replace=False).tolist())
        labels = random.choice(["A", "A", "B", "?", "TOP"], number % 3).tolist()
        sentence = annotated(["w"] * size, [(label, start, end) for label in labels])
        allowed = [*filter(constraints_of(sentence).hold_in, trees)]
        found = chart.best_tree(sentence, tags, odds)
        assert found in (allowed or [None])
        if found:
            best = max(worth(tree, chart, odds) for tree in allowed)
            assert worth(found, chart, odds) == pytest.approx(best, abs=1e-5)


def test_a_treebank_s_trees_come_back_from_their_numbers():
    trees = [*TREES, *parse_trees("(TOP (S (S (VP (VB Go)))) (. !))", "two.mrg")]
    chart = Chart(trees)
    for tree in trees:
        tags, chains = chart.numbers(tree)
        odds = np.eye(len(chart.chains))[chains]
        assert chart.best_tree(Sentence(tree.sentence().words), tags, odds) == tree


def test_given_tags_are_kept():
    chart, tags, odds = chart_of(*PHRASES), np.zeros(2, int), np.full((3, 3), 1 / 3)
    for sentence in Sentence("w w", "X Z"), annotated("w w", tags=[(1, "Z")]):
        assert chart.best_tree(sentence, tags, odds).sentence().tags == ("X", "Z")

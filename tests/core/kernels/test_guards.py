"""Span guards, and the rule behind each edge, against an enumeration of all trees."""

from functools import cache

import numpy as np
import pytest

from grammarlab.engine.chart import NO_GOLD
from grammarlab.kernels.cky import NO_HINTS, Guards, Leaves, fill_chart
from grammarlab.kernels.forest import prune
from grammarlab.kernels.trim import Rules

SYMBOLS = 4


def random_rules(rng):
    binary = {tuple(rng.integers(SYMBOLS, size=3)) for _ in range(14)}
    unary = {(*rng.choice(SYMBOLS, 2, replace=False), -1) for _ in range(4)}
    return as_rules(binary | unary, np.ones(SYMBOLS, bool))


def as_rules(triples, whole):
    symbols = len(whole)
    parent, left, right = np.array(sorted(triples, key=lambda r: (r[0], r[2] < 0, r))).T
    pairs, pair = np.unique([*np.where(right < 0, -1, left * symbols + right), -1], False, True)
    return Rules(
        np.searchsorted(parent, np.arange(symbols + 1)).astype(np.uint32),
        parent.astype(np.uint32),
        left.astype(np.uint32),
        right.astype(np.int32),
        pair[:-1].astype(np.uint32),
        np.arange(len(parent), dtype=np.int32) + 100,
        *np.divmod(np.maximum(pairs, 0).astype(np.uint32), np.uint32(symbols)),
        np.array(sorted(np.flatnonzero(right < 0), key=left.__getitem__), np.uint32),
        np.arange(symbols, dtype=np.int32),
        whole,
        0,
        np.zeros(0, np.uint32),
    )


def random_case(seed, words):
    rng = np.random.default_rng(seed)
    rules = random_rules(rng)
    tags = np.concatenate([rng.choice(SYMBOLS, 2, replace=False) for _ in range(words)])
    leaves = Leaves(
        np.arange(0, 2 * words + 1, 2, dtype=np.int32),
        tags.astype(np.int32),
        np.full(2 * words, 7, np.int32),
        rng.uniform(-1, 0, 2 * words).astype(np.float32),
    )
    of_symbol = rng.integers(-1, 2, SYMBOLS).astype(np.int32)
    guards = Guards(of_symbol, rng.random((2, words + 1, words)) < 0.7)
    return rules, rng.uniform(-2, -0.7, len(rules.parent)).astype(np.float32), leaves, guards


def enumerator(rules, weights, leaves, guards, beam):
    """The trees within the beam of a node's best, each as its score and its set of edges."""

    @cache
    def trees(symbol, start, end, chain=0):
        guard = guards.of_symbol[symbol]
        if chain > 2 * SYMBOLS or (guard >= 0 and not guards.allowed[guard, end - start, start]):
            return []
        found = [
            (float(leaves.weight[leaf]), {(-1, start, end, end, symbol)})
            for leaf in range(leaves.first[start], leaves.first[end])
            if end - start == 1 and leaves.symbol[leaf] == symbol
        ]
        for rule in np.flatnonzero(rules.parent == symbol):
            left, right, weight = rules.left[rule], rules.right[rule], float(weights[rule])
            for middle in [end] if right < 0 else range(start + 1, end):
                ones = trees(left, start, middle, chain + 1 if right < 0 else 0)
                twos = [(0, set())] if right < 0 else trees(right, middle, end, 0)
                edge = {(rule, start, middle, end, symbol)}
                found += [(a + b + weight, x | y | edge) for a, x in ones for b, y in twos]
        best = max((score for score, _ in found), default=0)
        return [tree for tree in found if tree[0] >= best - beam]

    return trees


def filled(rules, weights, leaves, guards):
    buffers = np.full((2, 200_000), np.nan, np.float32)
    chart, needed = fill_chart(rules, weights, leaves, guards, NO_HINTS, *buffers)
    assert not needed
    return chart


@pytest.mark.parametrize("words", [1, 4, 19])
def test_every_cell_is_the_best_tree_that_the_guards_allow(words):
    for seed in range(3 if words > 10 else 20):
        case = random_case(seed, words)
        chart, trees = filled(*case), enumerator(*case, beam=0)
        for symbol, width, start in np.ndindex(SYMBOLS, words + 1, words):
            if 0 < width <= words - start:
                wanted = [score for score, _ in trees(symbol, start, start + width)] or [-np.inf]
                found = chart.scores[chart.rows[symbol, width] + start]
                assert found == pytest.approx(wanted[0], abs=1e-4)


def test_a_forest_has_the_allowed_edges_within_the_beam_and_names_their_rules():
    checked = 0
    for seed in range(60):
        rules, weights, leaves, _ = case = random_case(seed, 5)
        if trees := enumerator(*case, beam=1.5)(0, 0, 5):
            forest, built = prune(
                rules, weights, leaves, filled(*case), (0, 5, 0), 1.5, NO_GOLD, -1, 9999, False
            )
            node = np.repeat(np.arange(len(forest.symbol)), np.diff(forest.first))
            middle = forest.end[np.where(built < 0, node, forest.left)]
            columns = built, forest.start[node], middle, forest.end[node], forest.symbol[node]
            assert set(zip(*columns, strict=True)) == set().union(*(edges for _, edges in trees))
            assert (forest.step == np.where(built < 0, 7, built + 100)).all()
            checked += 1
    assert checked > 20


def sparse_case(seed, words):
    """Symbols 0 to 3 are phrases and 4 to 9 their parts. The others are tags, some of them rare."""
    rng = np.random.default_rng(seed)
    triples = {(rng.integers(10), *rng.integers(18, size=2)) for _ in range(50)}
    triples |= {(0, *rng.integers(18, size=2)) for _ in range(250 * (seed % 2))}
    triples |= {(rng.integers(10), rng.integers(18), -1) for _ in range(6)}
    triples |= {(0, 0, 0), (0, 1, -1), *((1, tag, -1) for tag in range(10, 18))}
    rules = as_rules(triples, ~np.isin(np.arange(18), range(4, 10)))
    tags = np.minimum(9 + rng.geometric(0.5, words), 17).astype(np.int32)
    leaves = Leaves(np.arange(words + 1, dtype=np.int32), tags, tags, np.zeros(words, np.float32))
    of_symbol = np.where(rng.random(18) < 0.2, 0, -1).astype(np.int32)
    of_symbol[[0, 1, *range(10, 18)]] = -1
    guards = Guards(of_symbol, rng.random((1, words + 1, words)) < 0.7)
    return rules, rng.uniform(-3, -0.5, len(triples)).astype(np.float32), leaves, guards


def plain_cky(rules, weights, leaves, guards):
    """The best scores by symbol, width and start."""
    words, unary = len(leaves.symbol), rules.right < 0
    best = np.full((len(rules.symbol), words + 1, words), -np.inf)
    best[leaves.symbol, 1, np.arange(words)] = leaves.weight
    for width in range(1, words + 1):
        cells = best[:, width, : words - width + 1]
        banned = (guards.of_symbol[:, None] == 0) & ~guards.allowed[0, width, : cells.shape[1]]
        below = np.full((len(weights), cells.shape[1]), -np.inf)
        for k in range(1, width):
            ones = best[rules.left, k, : cells.shape[1]]
            below = np.maximum(below, ones + best[rules.right, width - k, k : k + cells.shape[1]])
        for _ in range(unary.sum() + 1):
            below[unary] = cells[rules.left[unary]]
            np.maximum.at(cells, rules.parent, below + weights[:, None])
            cells[banned] = -np.inf
    return best


@pytest.mark.parametrize(("words", "seeds"), [(3, 40), (9, 40), (41, 4), (70, 4)])
def test_trimming_costs_no_phrase_its_score(words, seeds):
    dropped = 0
    for seed in range(seeds):
        rules, *_ = case = sparse_case(seed, words)
        chart, wanted = filled(*case), plain_cky(*case)
        for width in range(1, words + 1):
            starts = np.arange(words - width + 1)
            found = chart.scores[chart.rows[rules.whole, width, None] + starts]
            assert np.allclose(found, wanted[rules.whole, width][:, starts], atol=1e-3)
        dropped += len(rules.parent) - len(chart.trimmed.rule)
    assert dropped > seeds


def test_a_forest_has_the_edges_of_a_symbol_with_many_rules():
    most = 0
    for seed in range(1, 40, 2):
        rules, weights, leaves, _ = case = sparse_case(seed, 5)
        chart, trees = filled(*case), enumerator(*case, beam=1.5)(0, 0, 5)
        _, built = prune(rules, weights, leaves, chart, (0, 5, 0), 1.5, NO_GOLD, -1, 9999, False)
        assert set(built) == {edge[0] for _, edges in trees for edge in edges}
        most = max(most, chart.trimmed.first[1])
    assert most > 64

"""What the default model does with a forest, against the forest's trees taken one by one."""

from collections import Counter
from dataclasses import replace
from itertools import compress, product
from random import Random

import numpy as np
import oracle
import pytest
from grammar_strategies import ANYWHERE
from oracle import Derivation, expected, random_pattern
from pytest import approx

from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.features import FeatureIndex, hashable
from grammarlab.engine.forest_patterns import ForestPatterns, in_gold
from grammarlab.engine.keys import subject_of
from grammarlab.engine.layout import lookup_for, templates_for
from grammarlab.engine.subjects import kind_of
from grammarlab.games.contrastive.weights import Learner, Weights
from grammarlab.grammar import Backbone, Voice
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind
from grammarlab.grammar.table import RuleTable
from grammarlab.induction import induce
from grammarlab.kernels.inside import edge_uses
from grammarlab.kernels.lesson import SQUARES, Learning, play_patterns
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.sites import CHILD, NODE, ONE, PAIR, TWO
from grammarlab.parser import Parser
from grammarlab.tree import Tree

TAGS = ["x-1", "x-2", "y"]
WORDS = ["ab", "Ab", "bb", "7"]
BACKBONES = [
    Backbone(direction, horizontal, classes=classes)
    for direction, horizontal, classes in product(("left", "right"), (0, 1, 2, None), (False, True))
    if horizontal is not None or not classes
]
# A bare label with a test on its parent is the chart's.
ALL_KINDS = {kind_of(NODE), *(kind_of(s, p) for s in (ONE, TWO, CHILD, PAIR) for p in (0, 1))}


def treebank(rng, backbone):
    trees = [oracle.random_tree(rng, tags=TAGS, words=WORDS) for _ in range(20)]
    return trees, replace(induce(trees), voices=(Voice(backbone=backbone),))


def children_of(forest, edge):
    sides = int(forest.left[edge]), int(forest.right[edge])
    return [side for side in sides if side >= 0 and sides[0] >= 0]


def all_ways(forest, node=None):
    """Each of the forest's trees as its edges, parents first."""
    node = len(forest.symbol) - 1 if node is None else node
    return [
        (edge, *sum(below, ()))
        for edge in range(forest.first[node], forest.first[node + 1])
        for below in product(*(all_ways(forest, child) for child in children_of(forest, edge)))
    ]


def some_way(rng, forest, node=None):
    node = len(forest.symbol) - 1 if node is None else node
    edge = rng.randrange(forest.first[node], forest.first[node + 1])
    return edge, *sum((some_way(rng, forest, child) for child in children_of(forest, edge)), ())


def tree_of(forest, way, symbols, words):
    edges = iter(way)

    def build(node):
        edge, label = next(edges), symbols.bracket_labels[forest.symbol[node]]
        below = sum(map(build, children_of(forest, edge)), ()) or (words[forest.start[node]],)
        return (Tree(label, below),) if label else below

    return build(len(forest.symbol) - 1)[0]


def hashed_patterns(rng, trees, most):
    """Bare ones on tags are left out, as they are the tagger's."""
    drawn = dict.fromkeys(random_pattern(rng, rng.choice(trees), ANYWHERE) for _ in range(most))
    drawn = [p for p in drawn if p.kind is Kind.PATTERN and p.label not in TAGS]
    return list(compress(drawn, hashable(drawn))) if drawn else []


def times_matched(matcher, tree, patterns):
    times = np.zeros(patterns)
    for match in matcher.matches(tree):
        times[match.pattern] += match.ways
    return times


def told_forests(seed, backbone):
    """The engine, and its trees with their forests, where those are small enough to list."""
    trees, grammar = treebank(Random(seed), backbone)
    engine = Engine(grammar, 0, encode(grammar, trees))
    weights = engine.chart_weights(engine.counts, engine.weights)
    told = []
    for number, tree in enumerate(trees[:10]):
        leaves, root = engine.tree_leaves(number), int(engine.gold.nodes.roots[number])
        chart = weights, leaves, engine.chart.fill(weights, leaves)
        told.append((tree, engine.chart.forest(*chart, 30.0, gold=engine.gold, gold_root=root)))
    return engine, [(t, f) for t, f in told if edge_uses(f, np.zeros(len(f.step)))[0] < 6]


@pytest.mark.parametrize(
    ("backbone", "backing_off"),
    [(backbone, number % 3 == 0) for number, backbone in enumerate(BACKBONES)],
    ids=str,
)
def test_a_forest_gives_each_tree_the_factors_of_its_matches(backbone, backing_off):
    matched = set()
    for seed in range(6):
        rng = Random(seed)
        trees, grammar = treebank(rng, backbone)
        parser = Parser(grammar).loose if backing_off else Parser(grammar)
        for tree in trees[:6]:
            sentence, index = tree.sentence(), FeatureIndex()
            [analysis] = parser.analyses(parser.read(sentence), 30.0)
            whole, symbols = analysis.forest, analysis.symbols
            own = [tree_of(whole, some_way(rng, whole), symbols, sentence.words) for _ in range(9)]
            # A forest is split only as far as its patterns ask, so few of them are a case apart.
            patterns = hashed_patterns(rng, own, rng.choice([4, 80]))
            if not patterns:
                continue
            keys, logs = index.encode(patterns), np.array([rng.uniform(-3, 3) for _ in patterns])
            assert index.decode(keys) == patterns
            before, matcher = np.zeros(len(whole.step)), Matcher(patterns)
            weigh = ForestPatterns(index, symbols, keys, logs).weigh
            forest, scores = weigh(whole, before, index.describe(*sentence))
            assert edge_uses(forest, 0 * scores)[0] == approx(edge_uses(whole, before)[0])
            for way in {some_way(rng, forest) for _ in range(12)}:
                found = tree_of(forest, way, symbols, sentence.words)
                times = times_matched(matcher, found, len(patterns))
                assert scores[[*way]].sum() == approx(times @ logs), (found, patterns)
                matched.update(index.kinds()[subject_of(keys[times > 0])].tolist())
    assert matched == ALL_KINDS


@pytest.mark.parametrize("backbone", BACKBONES, ids=str)
def test_patterns_are_counted_in_the_speakers_trees(backbone):
    engine, told = told_forests(0, backbone)
    index, patterns = FeatureIndex(), hashed_patterns(Random(0), [tree for tree, _ in told], 200)
    counter = ForestPatterns(index, engine.symbols, index.encode(patterns), np.ones(len(patterns)))
    counts = counter.count((forest, index.describe(*tree.sentence())) for tree, forest in told)
    wanted = sum(times_matched(Matcher(patterns), tree, len(patterns)) for tree, _ in told)
    assert counts.tolist() == wanted.tolist() and wanted.max() > 1


@pytest.mark.parametrize("seed", range(4))
def test_the_expected_use_of_each_edge(seed):
    rng, ambiguous = np.random.default_rng(seed), 0
    for _, forest in told_forests(seed, Backbone("left", 0))[1]:
        ways = all_ways(forest)
        # Ties, scores far beyond a float's range, and edges that are out.
        for scale, out in (0, 0), (1, 0), (900, 0), (1, 0.2):
            scores = scale * rng.normal(size=len(forest.step))
            scores[(rng.random(len(scores)) < out) & ~in_gold(forest)] = -np.inf
            found = [Derivation(scores[[*way]].sum(), None, way) for way in ways]
            total, uses = edge_uses(forest, scores)
            wanted = expected(found, lambda derivation: derivation.used)
            assert total == approx(oracle.total(found))
            assert uses == approx([wanted[edge] for edge in range(len(uses))], abs=1e-9)
        ambiguous += len(ways) > 5
    assert ambiguous


@pytest.mark.parametrize("seed", range(4))
def test_a_narrowed_forest_has_the_trees_of_the_wanted_edges(seed):
    rng, outcomes = np.random.default_rng(seed), set()
    engine, told = told_forests(seed, Backbone("right", 0, classes=True))
    for (tree, whole), share, keeps_gold in product(told, (0.0, 0.6, 0.9, 1.0), (False, True)):
        words, ways = tree.sentence().words, all_ways(whole)
        wanted = (rng.random(len(whole.step)) < share) | (in_gold(whole) & keeps_gold)
        forest, origin = narrow(whole, wanted)
        left = {tuple(origin[[*way]]): way for way in (all_ways(forest) if len(origin) else ())}
        assert left.keys() == {way for way in ways if wanted[[*way]].all()}
        assert forest.step.tolist() == whole.step[origin].tolist()
        for old, new in left.items():
            trees = (tree_of(*own, engine.symbols, words) for own in ((whole, old), (forest, new)))
            assert len({*trees}) == 1
        if keeps_gold:
            assert {*origin[in_gold(forest)]} == {*np.flatnonzero(in_gold(whole))}
        outcomes.add("none" if not left else "some" if len(left) < len(ways) else "all")
    assert outcomes == {"none", "some", "all"}


def phrases(tree):
    """Those under the root."""
    return [bracket for bracket in oracle.brackets(tree)[1:] if not bracket[1]]


@pytest.mark.parametrize("margin", [0.0, 0.75])
@pytest.mark.parametrize("backbone", BACKBONES[::3], ids=str)
def test_a_lesson_moves_each_pattern_by_its_gradient(backbone, margin):
    rng, taught = Random(1), Counter()
    engine, told = told_forests(1, backbone)
    symbols, step_logs = engine.symbols, np.array([rng.uniform(-1, 0) for _ in engine.weights])
    for tree, forest in told:
        ways, sentence, index = all_ways(forest), tree.sentence(), FeatureIndex()
        trees = [tree_of(forest, way, symbols, sentence.words) for way in ways]
        patterns = hashed_patterns(rng, [*trees, *[tree] * len(trees)], 40)
        logs, matcher = np.array([rng.uniform(-0.3, 0.3) for _ in patterns]), Matcher(patterns)
        weights = Weights.of(RuleTable.of(patterns, factors=np.exp(logs)), index)
        # With so large a sum of squares, a move is a millionth of the gradient.
        weights.pattern_sums[:, SQUARES] = 1e12
        learner = Learner(weights, 0)
        lookup = lookup_for(index, symbols, templates_for(index, weights.keys))
        game = forest, symbols.shown, lookup, index.describe(*sentence), step_logs
        game += learner.factors, np.zeros(0, bool)
        _, uses = play_patterns(*game, learner.learned, 0, Learning(0.0, 1.0, margin, np.inf))

        times = np.array([times_matched(matcher, own, len(patterns)) for own in trees])
        wrong = [sum(-1 if b in phrases(tree) else 1 for b in phrases(own)) for own in trees]
        scores = [step_logs[forest.step[[*way]]].sum() for way in ways]
        odds = np.exp(scores + times @ logs + margin * np.array(wrong))
        chances = odds / odds.sum()
        gradient = times_matched(matcher, tree, len(patterns)) - chances @ times
        # A lesson ignores what is under a hundredth at one place.
        assert 1e6 * (learner.weights().pattern_logs - logs) == approx(gradient, abs=0.04)
        assert uses == approx(chances @ [np.bincount(way, minlength=len(uses)) for way in ways])
        taught.update(np.sign(gradient[abs(gradient) > 0.2]).tolist())
    assert taught[1] > 2 and taught[-1] > 2

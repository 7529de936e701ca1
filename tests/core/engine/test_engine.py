"""The engine against the enumeration of all derivations, on random grammars."""

import math
from dataclasses import replace
from random import Random

import numpy as np
import oracle
import pytest
from oracle import as_grammar, brackets, derivations, expected, gain, total
from pytest import approx

from grammarlab.engine.analysis import posteriors
from grammarlab.engine.encoding import Encoding
from grammarlab.engine.mining import steps_in
from grammarlab.formats.rulefile import read_rule
from grammarlab.grammar import Backbone, Voice
from grammarlab.grammar.table import RuleTable
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.tree import Sentence, Tree

ALL = 60.0  # a beam that prunes nothing here
LOSSLESS = [Backbone("left"), Backbone("right")]
MARKOVIZED = [
    Backbone(direction, horizontal, vertical)
    for direction in ("left", "right")
    for horizontal, vertical in ((0, 1), (1, 1), (2, 1), (0, 2), (1, 3))
]


def analyse(parser, words, beam=ALL):
    return parser.analyses(parser.read(Sentence(words)), beam)


def agrees(grammar, cases, same_trees=True):
    """Check each pair of words and derivations, and return how many were ambiguous.

    Without `same_trees`, bracket decoding may join steps into a tree that no fragments derive.
    """
    likeliest, surest = Parser(grammar, "viterbi", ALL), Parser(grammar, "brackets", ALL)
    ambiguous = 0
    for words, found in cases:
        parse = likeliest.parse(Sentence(words))
        assert parse.complete == bool(found), words
        assert parse.tree.sentence().words == words
        if not found:
            continue
        found = [d._replace(tree=oracle.unbinarize(d.tree)) for d in found]
        best = max(d.log for d in found)
        assert max(d.log for d in found if d.tree == parse.tree) == approx(best)
        (analysis,) = analyse(surest, words)
        assert analysis.best_derivation()[0] == approx(best)
        assert analysis.expectations.total == approx(total(found))
        wanted = expected(found, lambda d: brackets(d.tree))
        assert oracle.engine_posteriors(analysis) == approx(wanted)
        trees, chosen = {d.tree for d in found}, surest.parse(Sentence(words)).tree
        assert gain(chosen, wanted) >= max(gain(tree, wanted) for tree in trees) - 1e-6
        assert chosen in trees or not same_trees
        ambiguous += len(trees) > 1
    return ambiguous


def treebank_cases(seed, backbone, size):
    rng = Random(seed)
    trees = [oracle.random_tree(rng) for _ in range(7)]
    counts = oracle.count_fragments(trees, backbone, size)
    weights = oracle.relative(counts)
    heard = sorted({tree.sentence().words[:4] for tree in trees})[:4]
    return counts, [(w, derivations(weights, w, oracle.Symbol("S"))) for w in heard]


@pytest.mark.parametrize("deep", [False, True], ids=["rules", "fragments"])
def test_random_grammars(deep):
    ambiguous, backbones = 0, [*LOSSLESS, Backbone("right", 0), Backbone("left", 1, 2)]
    for seed in range(64):
        rng, backbone = Random(seed), backbones[seed // 2 % len(backbones)]
        weights, kind = oracle.random_grammar(rng, deep), ("probabilities", "counts")[seed % 2]
        grammar = as_grammar(weights, backbone, kind)
        weights = oracle.relative(weights) if kind == "counts" else weights
        cases = [(words, derivations(weights, words)) for words in oracle.sentences(rng, 5)]
        ambiguous += agrees(grammar, cases, same_trees=not deep and backbone in LOSSLESS)
    assert ambiguous > 20


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("backbone", [*MARKOVIZED, Backbone("left", None, 2)], ids=str)
def test_markovized_grammars(backbone, size):
    ambiguous = 0
    for seed in range(3):
        counts, cases = treebank_cases(seed, backbone, size)
        ambiguous += agrees(as_grammar(counts, backbone, "counts"), cases)
    assert ambiguous > 1


ODD = {
    "labels": ["TOP", "A^B", "...", "X{Y", "'q'", "a b", "->", "\\"],
    "tags": ["''", "#", "(", "...}", "%", "A"],
    "words": ["...", "'", '"', "'\"", ")", "a b", "A", " -> "],
}


@pytest.mark.parametrize("backbone", MARKOVIZED, ids=str)
@pytest.mark.parametrize("alphabet", [{}, ODD], ids=["plain", "odd"])
def test_mined_counts_equal_a_naive_count(backbone, alphabet):
    rng = Random(1)
    trees = [oracle.random_tree(rng, **alphabet) for _ in range(25)]
    trees += trees[:4]
    naive = oracle.count_fragments(trees, backbone, 1)
    steps = steps_in(Encoding(trees, trees[0].label), backbone)
    assert steps == {oracle.rule(step): n for step, n in naive.items()}


@pytest.mark.parametrize("backbone", [*LOSSLESS, *MARKOVIZED], ids=str)
def test_binarization_inverts_whatever_the_labels_hold(backbone):
    rng = Random(2)
    for _ in range(10):
        tree = oracle.random_tree(rng, **ODD)
        grammar = replace(as_grammar({tree: 1.0}, backbone), start="TOP")
        parse = Parser(grammar, "viterbi").parse(Sentence(tree.sentence().words))
        assert (parse.tree, parse.failure) == (tree, None)


@pytest.mark.parametrize("kind", ["counts", "probabilities"])
@pytest.mark.parametrize("vertical", [2, 3])
def test_rules_without_ancestors_hold_under_any(vertical, kind):
    ambiguous = 0
    for seed in range(12):
        rng = Random(seed)
        trees = [oracle.random_tree(rng) for _ in range(4)]
        counts = oracle.count_fragments(trees, Backbone(), 2)
        weights = oracle.relative(counts)
        grammar = as_grammar(
            counts if kind == "counts" else weights, Backbone("left", None, vertical), kind
        )
        heard = [tree.sentence().words[:4] for tree in trees]
        ambiguous += agrees(
            grammar, [(w, derivations(weights, w, oracle.Symbol("S"))) for w in heard]
        )
    assert ambiguous > 5


def test_a_rule_without_ancestors_joins_those_with_them():
    def noun(word):
        return Tree("NP", (Tree("N", (word,)),))

    tree = Tree("S", (noun("owls"), Tree("VP", (Tree("V", ("eat",)), noun("mice")))))
    grammar = induce([tree], "pcfg", vertical=2)
    sentence = Sentence(("owls", "mice", "eat", "mice", "mice"))
    assert not Parser(grammar).parse(sentence).complete
    edited = oracle.with_lines(grammar, {read_rule("NP -> N N"): 1.0})
    assert str(Parser(edited).parse(sentence).tree) == (
        "(S (NP (N owls) (N mice)) (VP (V eat) (NP (N mice) (N mice))))"
    )


def conditions_at(node, start, end, words):
    """The texts of some patterns that hold at a node of a binarized tree."""
    if node.is_tag:
        return []

    def word(i):
        return words[i] if 0 <= i < len(words) else ""

    subject = node.label.label + "{...}" * bool(node.label.siblings)
    children = " ".join("(...)" if c.label.siblings else c.label.label for c in node.children)
    tests = [
        f"length='{end - start}'",
        f"before2='{word(start - 2)}'",
        f"before='{word(start - 1)}' and last='{word(end - 1)}'",
        f"first='{word(start)}' and after='{word(end)}'",
        f"after2='{word(end + 1)}'",
    ]
    found = [f"{subject} {{if {test}}}" for test in tests]
    if len(node.children) == 2:
        split = start + oracle.width(node.children[0])
        tests += [f"split='{word(split - 1)}'", f"second='{word(split)}'"]
    return found + [f"{subject} -> {children} {{if {test}}}" for test in tests]


@pytest.mark.parametrize("backbone", MARKOVIZED[1::2], ids=str)
def test_weak_patterns_on_steps(backbone):
    def holding(derivation, words):
        return [c for span in oracle.spans(derivation.tree) for c in conditions_at(*span, words)]

    rng = Random(0)
    counts, cases = treebank_cases(1, backbone, 2)
    met = sorted({c for words, found in cases for d in found for c in holding(d, words)})
    logs = {condition: rng.uniform(-1, 1) for condition in rng.sample(met, len(met) // 2)}
    factors = {read_rule(text): math.exp(log) for text, log in logs.items()}
    grammar = oracle.with_lines(as_grammar(counts, backbone, "counts"), factors)

    def weighed(d, words):
        return d._replace(log=d.log + sum(logs.get(c, 0) for c in holding(d, words)))

    assert agrees(grammar, [(words, [weighed(d, words) for d in found]) for words, found in cases])


def test_a_consensus_averages_the_posteriors_of_its_voices():
    backbones = [Backbone("right", 1, 1), Backbone("left", 0, 2), Backbone("left", None, 1)]
    disagreements = 0
    for seed in range(4):
        counts, cases = zip(*(treebank_cases(seed, b, 2) for b in backbones), strict=True)
        own = [{oracle.rule(f): n for f, n in voice.items()} for voice in counts]
        rules = tuple(sorted({rule for voice in own for rule in voice}, key=str))
        table = np.array([[voice.get(rule, np.nan) for rule in rules] for voice in own])
        grammar = replace(
            as_grammar({}, kind="counts"),
            rules=RuleTable.of(rules, table),
            voices=tuple(map(Voice, "abc", backbones)),
        )
        parser = Parser(grammar, beam=ALL)
        for heard in zip(*cases, strict=True):
            words = heard[0][0]
            voices = [
                [d._replace(tree=oracle.unbinarize(d.tree)) for d in found]
                for _, found in heard
                if found
            ]
            if not voices:
                continue
            each = [expected(found, lambda d: brackets(d.tree)) for found in voices]
            mean = {b: np.mean([one.get(b, 0) for one in each]) for one in each for b in one}
            analyses, pooled = analyse(parser, words), {}
            for analysis, uses in zip(analyses, posteriors(analyses), strict=True):
                pooled |= oracle.engine_posteriors(analysis, uses)
            assert pooled == approx(mean)
            best = max(gain(d.tree, mean) for found in voices for d in found)
            assert gain(parser.parse(Sentence(words)).tree, mean) == approx(best)
            disagreements += each[0] != approx(mean)
    assert disagreements > 5


def total_by_iteration(weights, words):
    """The least solution of the inside equations of a flat grammar, cycles included."""
    inside = {}

    def run(items, i, j):
        if len(items) > 1:
            return sum(run(items[:1], i, k) * run(items[1:], k, j) for k in range(i + 1, j))
        if isinstance(items[0], str):
            return float(words[i:j] == items)
        return inside.get((items[0].label, i, j), 0.0)

    for width in range(1, len(words) + 1):
        for i in [*range(len(words) - width + 1)] * 40:
            for label in "SABC":
                inside[label, i, i + width] = sum(
                    weight * run(rule.children, i, i + width)
                    for rule, weight in weights.items()
                    if rule.label == label
                )
    return inside["S", 0, len(words)]


def test_unary_cycles():
    parsed = 0
    for seed in range(25):
        rng = Random(seed)
        weights = {r: w / 2 for r, w in oracle.random_grammar(rng, cycles=True).items()}
        parser = Parser(as_grammar(weights), "viterbi")
        for words in oracle.sentences(rng, 3, longest=3):
            best = derivations(weights, words, beam=1e-9)
            parse = parser.parse(Sentence(words))
            assert parse.complete == bool(best)
            if best:
                assert parse.tree in {d.tree for d in best}
                found = analyse(parser, words, 30.0)[0].expectations.total
                assert found == approx(math.log(total_by_iteration(weights, words)), abs=1e-4)
                parsed += 1
    assert parsed > 20

"""Counts, k-best lists, tree weights and confidences, against brute force."""

import math
from collections import Counter

import numpy as np
import pytest
from brute_force import SENTENCES, all_trees, random_grammar
from pipelines import grammar_of

from grammarlab.counting import TreeCounter
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.treebank import parse_trees
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.parser import Parser, rivals
from grammarlab.ranking import Ranking, phrase_spans
from grammarlab.tree import Sentence

KINDS = pytest.mark.parametrize(
    ("fragments", "forbid"), [(False, False), (False, True), (True, True)]
)
TREEBANK = """
(S (NP (N a)) (VP (V b) (NP (NP (N a)) (PP (P c) (NP (N a))))))
(S (NP (N a)) (VP (V b) (NP (N a)) (PP (P c) (NP (N a) (N a)))))
(S (NP (N a) (N a)) (VP (V b) (NP (N a)) (PP (P c) (NP (N a))) (PP (P c) (NP (N b)))))
(S (NP (NP (N a)) (PP (P c) (NP (N a)))) (VP (V b) (NP (NP (N a)) (PP (P c) (NP (N a))))))
"""


def sentence(text):
    return Sentence(tuple(text.split()))


def cases(fragments, forbid):
    ambiguous = 0
    for seed in range(5):
        grammar = random_grammar(seed, fragments, forbid)
        parser = Parser(grammar)
        for one in SENTENCES:
            trees = all_trees(grammar, one.words)
            ambiguous += len(trees) > 5
            yield parser, one, trees
    assert ambiguous > 5


@KINDS
def test_counts_are_of_distinct_trees(fragments, forbid):
    for parser, one, trees in cases(fragments, forbid):
        assert TreeCounter(parser).count(one) == len(trees)


@KINDS
def test_kbest_totals_and_confidences(fragments, forbid):
    for parser, one, trees in cases(fragments, forbid):
        ranked = Ranking(parser, one)
        best = ranked.kbest(5)
        assert ranked.parse.complete == bool(trees)
        assert len({scored.tree for scored in best}) == min(5, len(trees))
        if not trees:
            continue
        assert ranked.parse.tree in trees
        weights = [weight for weight, _ in trees.values()]
        assert ranked.logprob == pytest.approx(math.log(sum(weights)))
        assert [math.exp(scored.logprob) for scored in best] == pytest.approx(weights[:5])
        for tree, _, share in best:
            assert share == pytest.approx(trees[tree][0] / sum(weights))
        expected = Counter()
        for tree, (weight, _) in trees.items():
            for span in phrase_spans(tree):
                expected[span] += weight / sum(weights)
        for span, confidence in ranked.confidences(ranked.parse.tree):
            assert confidence == pytest.approx(expected[span])


@KINDS
def test_rule_uses_are_expected_counts(fragments, forbid):
    for parser, one, trees in cases(fragments, forbid):
        tagged = parser.read(one)
        some = list(trees)[:3]
        for tree, analyses in zip(some, parser.scorer.weigh(some, tagged), strict=True):
            uses = {str(r): n for r, n in parser.scorer.mean_uses(analyses, tagged).items()}
            assert uses == pytest.approx(trees[tree][1])


def test_the_beam_widens_until_the_list_is_exact(monkeypatch):
    monkeypatch.setattr(rivals, "SMALL_GRAMMAR", 0)
    grammar = read_rules("%weights counts\nS -> S S [1] | S S S [1e-9] | 'a' S [1e-30] | 'a' [1]")
    trees = all_trees(grammar, ("a",) * 4)
    best = Ranking(Parser(grammar), sentence("a a a a")).kbest(1000)
    assert [one.logprob for one in best] == pytest.approx([math.log(w) for w, _ in trees.values()])


@pytest.mark.parametrize("model", ["pcfg", "fragments"])
@pytest.mark.parametrize(("horizontal", "vertical"), [(0, 1), (1, 2), (2, 1)])
def test_markovized_trees_add_up(model, horizontal, vertical):
    grammar = grammar_of(
        list(parse_trees(TREEBANK)), model, horizontal=horizontal, vertical=vertical
    )
    parser, one = Parser(grammar.with_settings(unknown=None)), sentence("a b a c a c a")
    best = Ranking(parser, one).kbest(10_000)
    assert TreeCounter(parser).count(one) == len(best) > 1
    assert sum(scored.share for scored in best) == pytest.approx(1)


def test_a_consensus_averages_its_voices():
    text = (
        "%weights counts\n%voice a left\n%voice b right\nS -> X [a: 3, b: 1] | Y [1] | Z [b: 2]\n"
    )
    parser = Parser(read_rules(text + "X -> 'w' [1]\nY -> 'w' [1]\nZ -> 'w' [1]"))
    best = Ranking(parser, sentence("w")).kbest(3)
    shares = {one.tree.children[0].label: one.share for one in best}
    assert shares == pytest.approx({"X": 0.5, "Y": 0.25, "Z": 0.25})
    assert best[0].tree == read_tree("(S (X w))")


def test_posteriors_sum_to_1_at_most_where_the_voices_beams_differ(monkeypatch):
    monkeypatch.setattr(rivals, "SMALL_GRAMMAR", 0)
    text = "%weights counts\n%voice a left\n%voice b right\nS -> X [a: 2, b: 1] | Y [a: 1, b: 2]\n"
    parser = Parser(read_rules(text + "X -> 'w' [1]\nY -> 'w' [1]"), beam=0.1)
    assert [one.share for one in Ranking(parser, "w").kbest(3)] == pytest.approx([0.5, 0.5])
    # A tree outside the beam is weighed against those within it and itself.
    (outside,) = Ranking(Parser(parser.grammar.solo(0), beam=0.1), "w").score(
        [read_tree("(S (Y w))")]
    )
    assert outside.share == pytest.approx(1 / 3)


def test_the_best_brackets_never_make_a_tree_outside_the_grammar():
    three = ("(P (A 'a')) (P (A 'a')) (P 'a')", "(P (A 'a')) (P 'a') (P (A 'a'))")
    rules = f"S -> {' | '.join(three)} | (P 'a') (P (A 'a')) (P (A 'a'))"
    tree = Parser(read_rules(rules)).parse(sentence("a a a")).tree
    assert str(tree).count("(A a)") == 2


def test_patterns_count_in_weights_and_uses():
    parser = Parser(
        read_rules(
            "%weights counts\nS -> P P [1]\nP -> T T [1] | T [1]\nT -> 'a' [1] | 'b' [1]\n"
            "P {if first='a'} [* 3]\nS -> P P {if second='b'} [* 5]\nP {if first='c'} [* 7]"
        )
    )
    tree = read_tree("(S (P (T a) (T a)) (P (T b)))")
    uses = parser.rule_uses(tree)
    assert {rule: use for rule, use in uses.items() if "{" in rule} == {
        "P {if first='a'}": 1,
        "S -> P P {if second='b'}": 1,
    }
    assert uses["T -> 'a'"] == pytest.approx(2)
    assert Ranking(parser, tree.sentence()).score([tree])[0].logprob == pytest.approx(
        np.log(15 / 4)
    )
    assert parser.rule_uses(read_tree("(S (P (T a)))")) == {}


def test_counts_are_exact_far_beyond_a_machine_word():
    counter = TreeCounter(Parser(read_rules("S -> S S | 'a'")))
    assert counter.count(Sentence(("a",) * 81)) == math.comb(160, 80) // 81


def test_only_a_cycle_within_a_parse_makes_the_count_infinite():
    rules = "S -> 'a' 'b' | C 'c'\nC -> D | 'a'\nD -> E\nE -> C"
    counter = TreeCounter(Parser(read_rules(rules)))
    assert [counter.count(sentence(text)) for text in ("a b", "a c", "a a")] == [1, math.inf, 0]
    assert TreeCounter(Parser(read_rules(rules + "\n%forbid D -> E"))).count(sentence("a c")) == 1


def test_a_tree_as_deep_as_the_longest_sentence():
    parser = Parser(read_rules("S -> 'tick' S [1e-3] | 'tick' [0.999]"))
    (best,) = Ranking(parser, Sentence(("tick",) * 1000)).kbest(2)
    assert best.logprob == pytest.approx(999 * math.log(1e-3) + math.log(0.999))

from dataclasses import replace

import pytest
from brute_force import SENTENCES, all_trees, random_grammar

from grammarlab.coverage import missing_rules, needs_unseen_rule
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.formats.treebank import read_treebank
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce

RULES = "S -> NP VP\nNP -> N\nVP -> V | V NP\nN -> 'owls'\nV -> 'hoot'\n"
HOOT = "(S (NP (N owls)) (VP (V hoot)))"


def missing(rules, *trees):
    return missing_rules(read_rules(rules, warn=print), [read_tree(tree) for tree in trees])


def test_plain_grammars_lack_just_the_rules_that_they_do_not_list():
    needed = 0
    for seed in range(6):
        grammar, other = random_grammar(seed), random_grammar(seed + 1)
        trees = [tree for one in SENTENCES for tree in all_trees(other, one.words)][:300]
        for tree, rules in zip(trees, missing_rules(grammar, trees), strict=True):
            assert set(rules) == set(map(str, {*map(Rule.at, tree.subtrees())} - {*grammar.rules}))
            needed += len(rules)
    assert needed


def test_a_treebanks_root_stands_for_the_start_symbol():
    assert missing(RULES, HOOT, f"(TOP {HOOT})", "(TOP (NP (N owls)))") == [[], [], ["S -> NP"]]


def test_words_are_missing_but_not_unseen_rules():
    grammar, tree = read_rules(RULES), read_tree(HOOT.replace("owls", "bats"))
    assert missing_rules(grammar, [tree]) == [["N -> 'bats'"]]
    assert needs_unseen_rule(grammar, [tree]) == [False]


def test_a_forbidden_rule_is_missing():
    assert missing(RULES + "%forbid S -> ... (VP V)", HOOT) == [["S -> NP VP"]]


def test_a_step_inside_a_fragment_holds_only_there():
    rules = RULES.replace("VP -> V | V NP", "VP -> (V 'hoot')\nV -> 'nap'")
    assert missing(rules, HOOT, HOOT.replace("hoot", "nap")) == [[], ["VP -> V"]]


def test_a_markovized_voice_builds_rules_that_it_never_saw():
    def flat(length):
        return read_tree(f"(TOP (NP{' (N x)' * length}))")

    plain, markov = (induce([flat(4)], "pcfg", horizontal=h) for h in (None, 1))
    assert needs_unseen_rule(plain, [flat(4), flat(6)]) == [False, True]
    assert needs_unseen_rule(markov, [flat(4), flat(6), flat(2)]) == [False, False, True]
    assert needs_unseen_rule(replace(markov, forbidden=(read_rule("NP -> N ..."),)), [flat(4)]) == [
        True
    ]


@pytest.mark.parametrize(("counts", "lacks"), [("a: 1", []), ("a: 0", ["VP -> V"])])
def test_one_voice_is_enough(counts, lacks):
    voices = "%weights counts\n%voice a left\n%voice b right\n"
    assert missing(voices + RULES.replace("V |", f"V [{counts}] |"), HOOT) == [lacks]


def test_the_worst_case_set_of_the_small_corpus(shared):
    train, dev = (read_treebank([shared / f"corpora/small/{n}.mrg"]) for n in ("train", "dev"))
    assert sum(needs_unseen_rule(induce(train, "pcfg"), dev)) == 231

"""`generate --cover`: its trees use every rule that any sentence can."""

from random import Random

import pytest

import grammarlab as gl
from grammarlab.formats.rulefile import read_rules
from grammarlab.grammar.rules import Rule

OWLS = """
S -> NP VP
NP -> 'owls' | 'voles' | 'she' | 'her' | NP 'and' NP
VP -> 'hoot' | 'see' NP
"""


def used(trees):
    return {Rule.at(node) for tree in trees for node in tree.subtrees()}


@pytest.mark.filterwarnings("ignore:.*has no rules")
@pytest.mark.parametrize("seed", range(30))
def test_the_rules_are_all_that_a_short_sentence_can_have(seed):
    import nltk

    rng, lines = Random(seed), ["S -> 'a'"]
    for label in rng.choices("SABC", k=9):
        children = rng.choices(["S", "A", "B", "C", "'a'", "'b'"], k=rng.randint(1, 3))
        lines.append(f"{label} -> {' '.join(children)}")
    text = "\n".join(dict.fromkeys(lines))
    # The slow way: every length that a symbol can have, and that the words around it can.
    productions = nltk.CFG.fromstring(text).productions()
    sizes = {symbol: {1} for rule in productions for symbol in rule.rhs() if symbol in ("a", "b")}

    def lengths(symbols):
        found = {0}
        for symbol in symbols:
            found = {n + m for n in found for m in sizes.get(symbol, ()) if n + m <= 6}
        return found

    around = {productions[0].lhs(): {0}}
    for rule in productions * 40:
        sizes[rule.lhs()] = sizes.get(rule.lhs(), set()) | lengths(rule.rhs())
        for i, child in enumerate(rule.rhs()):
            others = lengths(rule.rhs()[:i] + rule.rhs()[i + 1 :])
            more = {n + m for n in around.get(rule.lhs(), ()) for m in others if n + m <= 6}
            around[child] = around.get(child, set()) | more
    usable = {
        str(rule)
        for rule in productions
        if any(n + m <= 6 for n in around.get(rule.lhs(), ()) for m in lengths(rule.rhs()))
    }
    messages = []
    trees = gl.generate(read_rules(text), cover=True, max_words=6, notice=messages.append)
    assert set(map(str, used(trees))) == usable
    assert bool(messages) == (len(usable) < len(productions))
    assert all(len(tree.sentence().words) <= 6 for tree in trees)
    assert all(used(trees[:n] + trees[n + 1 :]) < used(trees) for n in range(len(trees)))


def test_shorthand_is_used_in_each_of_its_ways():
    grammar = read_rules("S -> 'the'? Adj* 'owls'\nAdj -> 'old'")
    trees = gl.generate(grammar, cover=True)
    assert {node.label for tree in trees for node in tree.subtrees()} == {"S", "Adj"}
    sentences = {" ".join(tree.sentence().words) for tree in trees}
    assert {"owls", "the owls", "old owls"} < sentences and any("old old" in s for s in sentences)


def test_a_feature_grammar_has_each_combination_used_and_does_not_grow(run, tmp_path):
    text = "% start S\nS[N=?n] -> A[N=?n] B[N=?n]\nA[N=1] -> 'a'\nA[N=2] -> 'aa'\nB -> 'b'"
    (path := tmp_path / "g.fcfg").write_text(text)
    (words := tmp_path / "s.txt").write_text("b a\n")
    trees = run("generate", path, "--cover", "--format", "trees").stdout.splitlines()
    assert sorted(tree.split()[0] for tree in trees) == ["(S[N=1]", "(S[N=2]"]
    assert "cannot grow" in run("mutate", path, "--text", words).stderr


def test_it_finds_a_way_round_bans(run):
    text = OWLS + "%forbid S -> (NP 'her') VP\n%forbid VP -> 'see' (NP 'she')\n"
    grammar = read_rules(text)
    for seed in range(10):
        trees = gl.generate(grammar, cover=True, seed=seed)
        assert used(trees) == set(grammar.rules) and len(trees) <= 3
        assert not any(any(gl.search(ban, trees)) for ban in grammar.forbidden)
    sentences = run("generate", "-", "--cover", stdin=text).stdout.splitlines()
    assert all(gl.Parser(grammar).parse(sentence).complete for sentence in sentences)
    assert "leave out --number" in run("generate", "-", "--cover", "-n", 3, stdin=text).stderr

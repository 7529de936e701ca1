from dataclasses import replace
from itertools import product

import owls
import pytest
from pipelines import pipe

import grammarlab as gl
from grammarlab.formats.load import loads
from grammarlab.formats.rulefile import read_rule, read_rules, write_rules
from grammarlab.formats.suite import parse_suite
from grammarlab.parser import Parse
from grammarlab.parser.judging import Outcome
from grammarlab.suite_learning.conflicts import contradictions

LOW, HIGH = "owls put [NP the feathers on water]", "*owls put [NP the feathers on mice]"
PCFG = """\
S -> NP VP [1]
NP -> 'owls' [.4] | 'mice' [.3] | 'barns' [.2] | NP PP [.1]
VP -> 'catch' NP [.6] | VP PP [.4]
PP -> 'in' NP [.5] | 'from' NP [.5]
"""
PLAIN = "S -> NP VP\nNP -> 'owls' | 'mice' | NP PP\nVP -> 'catch' NP | VP PP\nPP -> 'in' NP\n"


def owls_with(*lines):
    return read_rules("\n".join((owls.RULES + owls.PATTERNS, *lines, owls.END)))


def learn(grammar, *cases):
    """The result as it reads back from its file, which cases pass, and what was told."""
    told = []
    result = read_rules(write_rules(gl.evolve(grammar, suite=cases, notice=told.append)))
    return result, [one.passed for one in gl.test(result, cases).outcomes], "\n".join(told)


@pytest.mark.parametrize(
    "cases",
    [
        [LOW],
        [LOW, HIGH, "*mice put [NP the feathers on water]"],
        ["*owls catch [NP the feathers of water]"],
        ["owls feathers/VB the mice"],
        [owls.LOW.replace("catch", "put").replace(" of", " on")],
        ["(S (NP (NN owls)) (VP (VB catch) (JJ grey)))"],
    ],
)
def test_failing_cases_pass_and_passing_ones_still_do(cases):
    grammar = owls_with()
    assert not gl.test(grammar, cases)
    result, passed, _ = learn(grammar, *cases)
    assert all(passed) and len(gl.diff(grammar, result).rules) <= 4


@pytest.mark.parametrize("text", [PCFG, PLAIN])
def test_a_hand_written_grammar_learns_too_and_gains_no_rule(text):
    cases = "owls catch [NP mice in owls]", "owls [VP catch owls] in mice", "catch owls"
    grammar = read_rules(text)
    result, passed, told = learn(grammar, *cases)
    assert passed == [True, True, False] and "line 3: not learned: it needs a rule" in told
    assert {*result.rules.take(~result.rules.is_pattern)} == {*grammar.rules}


def test_nothing_changes_where_all_cases_pass():
    grammar = owls_with()
    assert gl.evolve(grammar, suite=[HIGH], notice=print) is grammar


def test_a_pinned_line_holds():
    line = "VP -> ... PP ... {if PP.before='feathers' and PP.first='on'}"
    result, passed, _ = learn(owls_with(f"{line} [* 3 pinned]"), LOW)
    assert all(passed) and result.rules.factors[0, result.rules.position(read_rule(line))] == 3


@pytest.mark.parametrize("ban", ["%forbid NP -> ... PP ...", "NP -> ... PP ... [* 0]"])
def test_a_case_against_a_ban_is_named_and_the_rest_are_learned(ban):
    result, passed, told = learn(owls_with(ban), LOW, "owls feathers/VB the mice")
    assert passed == [False, True] and result.bans == (read_rule("NP -> ... PP ..."),)
    assert "line 1: not learned: it contradicts a ban" in told and "NP -> ... PP ..." in told


def test_of_two_cases_that_contradict_the_passing_one_is_kept():
    _, passed, told = learn(owls_with(), LOW, f"*{LOW}", "mice put [NP owls on water]")
    assert passed == [False, True, True] and "line 1: not learned: it contradicts line 2" in told


def test_a_case_that_no_parse_reconciles_with_another_names_it():
    cases = "owls catch [NP mice in owls]", "*owls catch [NP [NP mice] [PP in owls]]"
    _, passed, told = learn(read_rules(PCFG), *cases)
    assert passed == [False, True] and "no parse was found that suits line 2 too" in told


def test_a_new_rule_may_not_let_in_a_starred_sentence():
    tree = "(S (NP (NN owls)) (VP (VB catch) (JJ grey)))"
    result, passed, told = learn(owls_with(), tree, "*mice catch grey", LOW)
    assert passed == [False, True, True] and "line 2, which passes now, would fail" in told
    assert read_rule("VP -> VB JJ") not in result.rules


def test_no_tree_passes_two_cases_that_are_said_to_contradict():
    grammar = read_rules("S -> S S | S A | 'a'\nA -> 'a'")
    trees = [one.tree for one in gl.Parser(grammar).kbest("a a a", 100)]
    lines = ["[S a a] a", "a [S a a]", "a [? a a]", "a a a/A", "a a a/S", "[S a a] a/A"]
    cases = parse_suite([*lines, *map(str, trees[:3])], grammar)
    cases = [replace(case, starred=star) for case in cases for star in (False, True)]
    said = set(contradictions(cases))
    for pair in product(cases, repeat=2):
        is_possible = any(all(Outcome(c, Parse(tree)).passed for c in pair) for tree in trees)
        assert not (pair in said and is_possible)
    named = {(str(one), str(other)) for one, other in said}
    assert named >= {(lines[0], lines[1]), (lines[3], lines[4]), (f"*{lines[0]}", lines[5])}


def test_the_command_goes_into_select(run, tmp_path):
    rules, suite, taught = (tmp_path / name for name in ("a.rules", "my.suite", "b.rules"))
    rules.write_text(owls.AFTER)
    suite.write_text(f"{LOW}\n{HIGH}\n")
    done = run("evolve", rules, "--suite", suite)
    assert "2 of 2 cases pass, where 1 did" in done.stderr
    assert run("select", "-o", taught, stdin=done.data).code == run("test", taught, suite).code == 0
    assert f"# for: {LOW}" in taught.read_text()
    assert "in two steps" in run("evolve", rules, "--suite", suite, "--treebank", suite).stderr


@pytest.mark.parametrize("stage", ["evolve", "mutate"])
def test_a_society_passes_its_trees_on(run, tmp_path, stage):
    (suite := tmp_path / "my.suite").write_text(f"{owls.LOW}\n")
    society = pipe(run, "induce --model pcfg | distribute", f"{owls.LOW}\n{owls.HIGH}\n")
    assert len(loads(pipe(run, f"{stage} --suite {suite}", society)).trees) == 2

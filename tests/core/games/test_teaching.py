"""The default model learns from plain text, and from another parser's trees."""

import re
from dataclasses import replace

import numpy as np
import pytest
from pipelines import TEST_TREES, TREES, counts_of, pipe, text_of

import grammarlab as gl
from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rule
from grammarlab.formats.treebank import parse_trees
from grammarlab.grammar.table import RuleTable
from grammarlab.running import Run
from grammarlab.workers import Workers

OWN = TREES[:15]
NOUNS = "tent", "kayak", "parka", "sledge", "rope", "flask"


def attached(preposition, is_high, nouns=NOUNS):
    """Sentences in which only the preposition tells where its phrase belongs."""
    frame = "(TOP (S (NP (PRP She)) (VP (VBD saw) {}) (. .)))\n"
    pairs = [(a, b) for a in nouns for b in nouns]
    objects = [
        f"(NP (DT the) (NN {a})) (PP (IN {preposition}) (NP (DT the) (NN {b})))" for a, b in pairs
    ]
    text = "".join(frame.format(o if is_high else f"(NP {o})") for o in objects)
    return parse_trees(text, "parses.mrg")


@pytest.fixture(scope="module")
def society():
    trees = [*OWN, *attached("near", True, NOUNS[:3]), *attached("of", False, NOUNS[:3])]
    return replace(gl.distribute(gl.induce(trees), agents=2), held_out=np.zeros(len(trees), bool))


@pytest.fixture(scope="module")
def shipped(society):
    return gl.select(gl.evolve(society, 2))


def parse_of(grammar, tree):
    return gl.Parser(grammar).parse(tree.sentence().words).tree


def test_parses_teach_what_the_treebank_does_not_show(society, run):
    parses = attached("past", True) + attached("atop", False)
    taught = loads(dump(gl.evolve(society, 2, parses=parses)))
    assert [*taught.lessons] == parses
    assert re.search(r"lessons from text +72\n", run("inspect", stdin=dump(taught)).stdout)
    grammar = gl.select(taught)
    for tree in attached("past", True, ["canoe"]) + attached("atop", False, ["canoe"]):
        assert parse_of(grammar, tree) == tree
    assert counts_of(grammar.rules)["IN -> 'past'"] == 36 / 4
    room = len(society.grammar.rules) + 40
    assert gl.select(taught, max_rules=room).rules.is_pattern.sum() >= 25
    assert b"She saw" not in dump(grammar) and not grammar.trees


def test_text_gives_lessons_and_words_on_any_number_of_threads(society):
    trees = attached("near", True) + attached("of", False)
    text = [tree.sentence().words for tree in trees] + [["the"] * 5000]
    one, two = (gl.evolve(society, 2, text=iter(text), run=Run(Workers(jobs))) for jobs in (1, 2))
    assert dump(one) == dump(two)
    assert len(set(one.lessons) & set(trees)) > 0.8 * len(trees)
    assert "flask" in gl.select(one).words - society.grammar.words


def test_bans_and_pins_hold_against_parses(society):
    rules = map(read_rule, ("NN -> 'rope'", "DT -> 'the'"))
    typed = RuleTable.of(rules, [0, 7], pinned=[False, True])
    edited = replace(society.grammar, rules=society.grammar.rules.updated(typed))
    taught = gl.evolve(replace(society, grammar=edited), 1, parses=attached("near", True))
    counts = counts_of(gl.select(taught).rules)
    assert (counts["NN -> 'rope'"], counts["DT -> 'the'"], counts["NN -> 'flask'"]) == (0, 7, 3)


def test_parses_add_counts_but_undo_no_edit(society):
    table = society.grammar.rules.updated(RuleTable.of([read_rule("PP -> IN NP")], [1]))
    edited = replace(society.grammar, rules=table.take(~table.among([read_rule("NN -> 'tent'")])))
    short = parse_trees(4 * "(TOP (NP (NN flask) (PRP She)))" + "(TOP (ADVP (NN rope)))", "short")
    taught = gl.evolve(replace(society, grammar=edited), 1, parses=attached("near", True) + short)
    before, after = counts_of(edited.rules), counts_of(gl.select(taught).rules)
    assert after["NP -> DT NN"] == before["NP -> DT NN"] + 72 / 4
    assert after["PP -> IN NP"] == after["NP -> NN PRP"] == 1
    assert "NN -> 'tent'" not in after and after.get("ADVP -> NN", 0) < 0.25


def test_parses_that_do_harm_are_dropped(society):
    right = attached("near", True, NOUNS[3:]) + attached("of", False, NOUNS[3:])
    wrong, notes = 3 * (attached("near", False) + attached("of", True)), []
    taught = gl.evolve(society, 2, parses=wrong, validation=right, notice=notes.append)
    assert not taught.lessons and taught.mutants.is_mutant.all()
    assert notes[0].startswith("nothing is kept of the text: F1 on 18 validation trees is 100.00")
    assert parse_of(gl.select(taught), right[0]) == right[0]


def test_held_out_trees_tell_wrong_parses_from_right_ones():
    trees = [*OWN, *attached("near", True, NOUNS[:4]), *attached("of", False, NOUNS[:4])]
    held_out = (np.arange(len(trees)) >= len(OWN)) & (np.arange(len(trees)) % 4 > 0)
    society = replace(gl.distribute(gl.induce(trees), agents=1), held_out=held_out)
    for is_right in True, False:
        parses = attached("near", is_right) + attached("of", not is_right)
        assert bool(gl.evolve(society, 1, parses=2 * parses).lessons) == is_right


def test_a_grammar_without_trees_learns_words_from_text_and_all_from_parses(shipped, run, tmp_path):
    (tmp_path / "text").write_text("She saw the canoe near the tent .\n" * 4)
    after = loads(pipe(run, f"evolve --text {tmp_path / 'text'} | select", dump(shipped)))
    assert after.words - shipped.words == {"canoe"} and shipped.rules.among(after.rules).all()

    (tmp_path / "parses").write_text(text_of(TEST_TREES))
    after = loads(pipe(run, f"evolve --parses {tmp_path / 'parses'}", dump(shipped)))
    assert [*after.grammar.trees] == TEST_TREES

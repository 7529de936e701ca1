import json
from importlib.resources import files

import owls
import pytest
from owls import AFTER, BEFORE, END, HIGH, LOW

from grammarlab.formats.rulefile import write_rules
from grammarlab.formats.treebank import read_treebank
from grammarlab.induction import induce

TOY = files("grammarlab.examples") / "bear-hugs.mrg"
COMPOUND, DOUBLE = "NP -> DT NN NNS", "VP -> VBD NP NP"


@pytest.fixture(scope="module")
def rules():
    return write_rules(induce(read_treebank([str(TOY)]), "pcfg"))


@pytest.fixture
def diff_on_toy(run, tmp_path):
    def diff(before, after, *options):
        (tmp_path / "before.rules").write_text(before)
        return run("diff", tmp_path / "before.rules", "-", "--on", TOY, *options, stdin=after)

    return diff


def causes(found):
    return {tuple(cause["rule"] for cause in one["causes"]) for one in found["sentences"]}


def test_the_edit_that_moved_a_parse_is_named_and_no_other(diff_on_toy, rules):
    after = rules.replace(f"{COMPOUND} [1]", f"{COMPOUND} [1 * 50]")
    after = after.replace("S -> NP VP [7]", "S -> NP VP [7 * 9]")
    found = json.loads(diff_on_toy(rules, after, "--json").stdout)
    assert found["reweighted"] == 2
    on = found["on"]
    assert (on["better"], on["worse"], on["unchanged"]) == (1, 4, 2)
    assert causes(on) == {(COMPOUND,)}
    (better,) = (one for one in on["sentences"] if one["outcome"] == "better")
    assert (better["number"], better["after"]["f1"]) == (1, 100)
    assert better["gained"] == [{"label": "NP", "start": 2, "end": 5, "right": True}]
    assert [bracket["right"] for bracket in better["lost"]] == [False, False]


def test_removed_and_added_rules_are_responsible(diff_on_toy, rules):
    without = rules.replace(f"{DOUBLE} [4]\n", "")
    for pair in ((rules, without), (without, rules)):
        assert causes(json.loads(diff_on_toy(*pair, "--json").stdout)["on"]) == {(DOUBLE,)}


def test_a_forbid_is_responsible(diff_on_toy, rules):
    after = rules.replace("%start TOP", f"%start TOP\n%forbid {DOUBLE}\n%forbid NP -> JJ NN")
    text = diff_on_toy(rules, after).stdout
    assert "Sentences: 4 worse, 1 better, 2 unchanged" in text
    assert text.partition("Sentence 1, better: F1 66.7 => 100.0\n")[2].splitlines() == [
        "  I offered some bear hugs",
        "  - wrong [NP some bear]",
        "  - wrong [NP hugs]",
        "  + right [NP some bear hugs]",
        "  because of",
        f"    + %forbid {DOUBLE}",
    ]


def test_the_same_grammar_changes_no_parse(diff_on_toy, rules):
    result = diff_on_toy(rules, rules)
    assert result.code == 0
    assert "Sentences: 7 unchanged" in result.stdout


@pytest.mark.parametrize("ban", [f"{DOUBLE} [0]", "VP -> ... NP NP [* 0]"])
def test_a_weight_of_0_is_responsible(diff_on_toy, rules, ban):
    line = f"{DOUBLE} [4]"
    after = rules.replace(line, ban if DOUBLE in ban else f"{line}\n{ban}")
    found = json.loads(diff_on_toy(rules, after, "--json").stdout)
    assert causes(found["on"]) == {(ban.partition(" [")[0],)}


def test_changes_are_ranked_by_the_parses_that_they_move(run, tmp_path):
    edit = "PP {if last='mice'}"
    (tmp_path / "before.rules").write_text(BEFORE)
    (tmp_path / "dev.mrg").write_text(f"{LOW}\n{HIGH}\n{LOW}\n")
    after = AFTER.replace(END, f"{edit} [* 50]\n{END}")
    command = "diff", tmp_path / "before.rules", "-"
    assert json.loads(run(*command, "--json", stdin=after).stdout)["rules"][0]["rule"] == edit
    command += "--on", tmp_path / "dev.mrg"
    first, *rest = json.loads(run(*command, "--json", stdin=after).stdout)["rules"]
    assert (first["rule"], first["moved"]) == ("NP -> ... PP ... {if PP.first='of'}", {"better": 2})
    assert [rule["moved"] for rule in rest if rule["rule"] == edit] == [{}]
    assert "6.2 times (moved 2 parses: 2 better)" in run(*command, stdin=after).stdout


def test_plain_sentences_rank_changes_too(run, tmp_path):
    (tmp_path / "before.rules").write_text(BEFORE)
    (tmp_path / "text.txt").write_text("owls put\n\nowls catch the feathers of water\n")
    command = "diff", tmp_path / "before.rules", "-", "--on", tmp_path / "text.txt"
    found = json.loads(run(*command, "--json", stdin=AFTER).stdout)
    assert (found["on"]["changed"], found["on"]["before"]) == (1, None)
    assert found["rules"][0]["moved"] == {"changed": 1}
    text = run(*command, stdin=AFTER).stdout
    assert "6.2 times (moved 1 parse)" in text
    assert "Sentence 3, changed\n  owls catch the feathers of water\n  + [NP the feathers" in text


def test_the_trees_that_a_grammar_carries_rank_many_changes(run, tmp_path):
    idle = "".join(f"NP {{if first='x{n}'}} [* 9]  # 900 uses\n" for n in range(3))
    (tmp_path / "before.rules").write_text(f"{BEFORE}%trees\n{LOW}\n{HIGH}\n%end trees\n")
    command, after = ("diff", tmp_path / "before.rules", "-"), AFTER.replace(END, idle + END)
    found = json.loads(run(*command, "--json", stdin=after).stdout)
    assert found["rules"][0]["rule"] == "NP -> ... PP ... {if PP.first='of'}" and "on" not in found
    assert "counted on 2 of the grammar's own sentences" in run(*command, stdin=after).stdout
    found = json.loads(run(*command, "--json", "--estimate", stdin=after).stdout)
    assert found["rules"][0]["rule"] == "NP {if first='x0'}"


@pytest.mark.parametrize(
    ("subject", "factor", "example"),
    [
        ("NP", 3, "now: owls catch [NP [NP the feathers] [PP of water]]"),
        ("VP", 0.3, "no longer: owls [VP catch [NP the feathers] [PP of water]]"),
    ],
)
def test_restatements_move_a_parse_once_and_show_it(run, tmp_path, subject, factor, example):
    line = f"{subject} -> ... {{}}PP ... {{{{if PP.first='of'}}}} [* {factor}]  # 9 uses\n"
    (tmp_path / "before.rules").write_text(BEFORE)
    (tmp_path / "dev.mrg").write_text(LOW)
    after = BEFORE.replace(END, line.format("") + line.format("NP ") + END)
    text = run("diff", tmp_path / "before.rules", "-", "--on", tmp_path / "dev.mrg", stdin=after)
    assert f"(2 lines together; moved 1 parse: 1 better)\n      {example}\n" in text.stdout
    assert len(text.stdout.partition("because of\n")[2].splitlines()) == 1


def test_sentences_are_read_as_parse_reads_them(run, tmp_path):
    (after := tmp_path / "after.rules").write_text(owls.AFTER)
    (text := tmp_path / "text").write_text("owls catch [NP the feathers] of water\n")
    result = run("diff", "-", after, "--on", text, "--input", "annotated", stdin=owls.BEFORE)
    assert result.code == 1 and "Sentences: 1 " in result.stdout, result.stderr

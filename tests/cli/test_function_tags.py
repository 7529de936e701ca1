"""A grammar with function tags uses them in every command, and none drops them in silence."""

import json
from pathlib import Path

import pytest
from pipelines import pipe

from grammarlab.formats.load import load
from grammarlab.formats.rulefile import read_rules


def tree(noun, role):
    return (
        "(TOP (S (NP-SBJ (NNS Owls)) "
        f"(VP (VB-D left) (NP-{role} (NN {noun})) (ADVP (RB early)))))\n"
    )


OBJECT, TIME = tree("town", "OBJ"), tree("today", "TMP")
TREES = 6 * OBJECT + 4 * TIME
SWAP = "NP-TMP {if first='today'} [* 100]\n"


@pytest.fixture(params=["recorded", "unrecorded"])
def cli(run, tmp_path, monkeypatch, request):
    """In a folder with trees and grammars. A typed or imported grammar has no %cleaned line."""
    monkeypatch.chdir(tmp_path)
    rules = pipe(run, "induce --keep-functions", TREES).decode()
    assert "%cleaned keep-functions\n" in rules
    if request.param == "unrecorded":
        rules = rules.replace("%cleaned keep-functions\n", "")
    for name, text in {
        "gold.mrg": OBJECT + TIME,
        "bare.mrg": pipe(run, "trees", OBJECT + TIME).decode(),
        "tagged.rules": rules,
        "edited.rules": rules + SWAP,
        "bare.rules": pipe(run, "induce", TREES).decode(),
    }.items():
        (tmp_path / name).write_text(text)
    return lambda line, *more: run(*line.split(), *more)


@pytest.mark.parametrize(
    ("rules", "has"),
    [
        ("S -> NP-SBJ\nNP-SBJ -> 'a' 'b'", True),
        ("S -> VB-D\nVB-D -> 'left'\nVB-D {if first='left'} [* 2]", False),
        ("S -> grup-nom\ngrup-nom -> N N", False),
        ("S -> A S\\|<-LRB-,B>\nS\\|<-LRB-,B> -> -LRB- B", False),
    ],
)
def test_only_a_phrase_has_a_function_tag(rules, has):
    assert read_rules(rules).has_function_tags == has


def test_check_derives_the_trees_with_their_tags(cli):
    result = cli("check tagged.rules --treebank gold.mrg")
    assert "derives 2 (100.0%)" in result.stdout and not result.stderr
    assert "these trees have none" in cli("check tagged.rules --treebank bare.mrg").stderr
    assert "removed function tags" in cli("check bare.rules --treebank gold.mrg").stderr


def test_diff_scores_a_change_of_function(cli):
    on = json.loads(cli("diff tagged.rules edited.rules --on gold.mrg --json").stdout)["on"]
    assert (on["functions"], on["better"], on["after"]["f1"]) == (True, 1, 100)
    assert on["before"]["f1"] == pytest.approx(90)
    text = cli("diff edited.rules tagged.rules --on gold.mrg").stdout
    assert "On gold.mrg, with function tags" in text and "+ wrong [NP-OBJ today]" in text


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("bare.rules tagged.rules --on gold.mrg", "only tagged.rules has function tags"),
        ("tagged.rules bare.rules --on gold.mrg", "only tagged.rules has function tags"),
        ("tagged.rules edited.rules --on bare.mrg", "these trees have none"),
    ],
)
def test_diff_says_so_where_one_side_has_none(cli, line, says):
    result = cli(f"diff {line} --json")
    on = json.loads(result.stdout)["on"]
    assert (on["functions"], on["unchanged"], on["before"]["f1"]) == (False, 2, 100)
    assert says in result.stderr


def test_explain_cleans_the_intended_tree_as_the_grammar_s_were(cli):
    raw = TIME.replace("-SBJ", "-SBJ-1")
    assert "with [NP-TMP today]" in cli("explain tagged.rules --input trees", raw).stdout
    assert "removed function tags" in cli("explain bare.rules", raw).stderr
    bare = Path("bare.mrg").read_text().splitlines()[0]
    assert "the intended tree has none" in cli("explain tagged.rules", bare).stderr
    assert not cli("explain tagged.rules", TIME).stderr


def test_inspect_finds_examples(cli):
    assert "[today]" in cli("inspect edited.rules --patterns --treebank gold.mrg").stdout
    assert "--keep-functions" in cli("inspect tagged.rules").stdout
    assert "--keep-functions" not in cli("inspect bare.rules").stdout


def test_only_unseen_goes_by_the_grammar(cli):
    for options in "tagged.rules", "bare.rules --keep-functions":
        assert (
            "0 of 2" in cli(f"evaluate gold.mrg gold.mrg --only-unseen --grammar {options}").stderr
        )


@pytest.mark.parametrize("cli", ["unrecorded"], indirect=True)
def test_the_stages_and_the_report_keep_them(cli, tmp_path):
    assert cli("evolve edited.rules --agents 2 --generations 1 -o run.parquet").code == 0
    assert cli("select run.parquet -o best.rules").code == 0
    assert load(tmp_path / "best.rules").cleaning == ("keep-functions",)
    parsed = cli("parse best.rules gold.mrg --input trees")
    assert (parsed.stdout, parsed.stderr) == (OBJECT + TIME, "")
    assert "F1 with function tags" in cli("report run.parquet --treebank gold.mrg").stdout


@pytest.mark.parametrize(
    ("pattern", "found", "stripped"),
    [
        ("NP-TMP", "(NP-TMP (NN today))\n", False),
        ("NNS {if parent='NP-SBJ'}", 2 * "(NNS Owls)\n", False),
        ("NP {if first='today'}", "(NP (NN today))\n", True),
        ("VP -> VB-D NP ... {if NP.first='town'}", "(VP (VB-D left) (NP (NN town))", True),
    ],
)
def test_search_keeps_them_if_the_pattern_names_one(run, pattern, found, stripped):
    result = run("search", pattern, "--phrase", stdin=OBJECT + TIME)
    assert result.stdout.startswith(found)
    assert ("removed function tags" in result.stderr) == stripped

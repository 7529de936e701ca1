import re
import shutil
from collections import Counter
from importlib.resources import files

import pytest
from shell_blocks import Block, run_blocks

from grammarlab import search
from grammarlab.examples import NAMES, copy_examples
from grammarlab.examples.highlights import edit, mended
from grammarlab.formats.load import load
from grammarlab.formats.rulefile import read_rule
from grammarlab.formats.treebank import read_treebank
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.workbench.parse_diff import diff_parses

EXAMPLES = files("grammarlab.examples")


def trees(name):
    return read_treebank([str(EXAMPLES / name)])


def small_treebank(folder):
    """A tenth of the training trees, which is enough to see every stage run."""
    folder.mkdir(exist_ok=True)
    for name in "train.mrg", "pairs.mrg":
        (folder / name).write_text("".join(f"{tree}\n" for tree in trees(name)[::10]))


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith(".mrg")])
def test_treebanks_are_clean_and_say_who_wrote_them(name):
    lines = (EXAMPLES / name).read_text().splitlines()
    assert lines[0].startswith("# Model-written")
    assert [str(tree) for tree in trees(name)] == [line for line in lines if line[0] != "#"]


def test_no_sentence_stands_twice():
    parts = [trees(f"{name}.mrg") for name in ("train", "pairs", "dev", "test")]
    assert [*map(len, parts)] == [302, 144, 50, 50]
    assert len({tree.sentence().words for part in parts for tree in part}) == sum(map(len, parts))


def test_with_attaches_both_ways():
    hosts = Counter(
        node.label
        for tree in trees("train.mrg")
        for node in tree.subtrees()
        if not node.is_tag
        for child in node.children
        if child.label == "PP" and child.sentence().words[0] == "with"
    )
    assert min(hosts["NP"], hosts["VP"]) >= 30


@pytest.mark.parametrize("name", ["pairs.mrg", "dev.mrg"])
@pytest.mark.parametrize(
    "pattern",
    [
        "NP -> (NP NP PP) CC NP",
        "NP -> NP (PP IN (NP NP CC NP))",
        "NP -> JJ NNS CC NNS",
        "NP -> (NP JJ NN) CC (NP NNS)",
        "SBAR -> WHNP (S (VP VP CC VP))",
        "VP -> (VP VBD (NP NP SBAR)) CC VP",
    ],
)
def test_coordination_has_wide_and_narrow_scope(name, pattern):
    assert any(search(pattern, trees(name)))


def test_the_toy_misleads_a_hearer():
    gold, *known = trees("bear-hugs.mrg")
    parse = Parser(induce(known, "pcfg")).parse(gold.sentence())
    assert "(NP (DT some) (NN bear) (NNS hugs))" in str(gold)
    assert "(NP (DT some) (NN bear)) (NP (NNS hugs))" in str(parse.tree)


def test_copying_keeps_changed_files(tmp_path):
    assert copy_examples(tmp_path) == []
    (tmp_path / "sentences.txt").write_text("Mine .\n")
    (tmp_path / "test.mrg").unlink()
    assert copy_examples(tmp_path) == [tmp_path / "sentences.txt"]
    assert (tmp_path / "sentences.txt").read_text() == "Mine .\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(NAMES)


def test_command_shows_what_its_files_bear_out_and_spares_earlier_results(run, tmp_path):
    (tmp_path / "sentences.txt").write_text("We ate .\n")
    (tmp_path / "edited.rules").write_text("mine")
    result, folder = run("example", tmp_path), tmp_path / "run-2"
    assert result.code == 0, result.stderr
    assert "sentences.txt differs" in result.stderr
    assert "$ grammarlab induce train.mrg pairs.mrg -o run-2/before.rules" in result.stdout
    assert (tmp_path / "edited.rules").read_text() == "mine" and (folder / "report.html").exists()

    gold = trees("dev.mrg")
    before, after = (read_treebank(folder / f"{stage}.mrg") for stage in ("before", "after"))
    f1 = [score(gold, parses).f1 for parses in (before, after)]
    assert re.findall(r"evolution: F1 +([\d.]+)", result.stdout) == [f"{one:.2f}" for one in f1]
    assert f1[1] > f1[0] + 6

    place = int(re.search(r"--sentence (\d+)", result.stdout)[1]) - 1
    assert before[place] != gold[place] == after[place]
    evolved = load(folder / "after.rules").rules
    causes = re.findall(r"^  (\w.*?)  \[", result.stdout, re.M)
    assert causes and all(read_rule(cause) in evolved for cause in causes)

    (line,) = (folder / "edited.rules").read_text().split((folder / "after.rules").read_text())[1:]
    assert line in result.stdout
    words = re.search(r'"(.*)" is still misparsed', result.stdout)[1].split()
    (place,) = (n for n, tree in enumerate(gold) if [*tree.sentence().words] == words)
    edited = Parser(load(folder / "edited.rules")).parse(gold[place].sentence())
    assert after[place] != gold[place] == edited.tree


def test_nothing_is_pointed_out_where_all_is_right():
    known = trees("bear-hugs.mrg")[1:]
    grammar = induce(known)
    assert mended(diff_parses(grammar, grammar, known)) is None and edit(grammar, known) is None


def test_command_stops_at_the_first_trouble(run, tmp_path):
    (tmp_path / "train.mrg").write_text("(TOP (NN broken)\n")
    result = run("example", tmp_path)
    assert result.code == 2 and "train.mrg, line 1" in result.stderr
    assert result.stdout.count("$ grammarlab") == 1
    assert "is a file" in run("example", tmp_path / "train.mrg").stderr


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_shell_script(tmp_path, monkeypatch):
    small_treebank(tmp_path)
    copy_examples(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (printed,) = run_blocks([Block("sh run.sh")], tmp_path)
    scores = re.findall(r"^F1 +([\d.]+)", printed, re.M)
    assert len(scores) == 2 and min(map(float, scores)) > 70

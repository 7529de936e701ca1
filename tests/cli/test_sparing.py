"""An output may replace an input of its own kind, and no other."""

import subprocess
import sys
from pathlib import Path

import pytest
from dependency_trees import SIMPLE

TREE = "(TOP (S (N owls) (V hoot)))\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bank").mkdir()
    Path("bank/a.mrg").write_text(TREE)
    Path("t.mrg").write_text(TREE)
    Path("ud.conllu").write_text(SIMPLE, "utf-8")
    Path("text").write_text("owls hoot\n")
    Path("link").hardlink_to("text")
    Path("g.rules").write_text("TOP -> S\nS -> N V\nN -> 'owls'\nV -> 'hoot'\n")
    Path("mine.rules").write_text("%include g.rules\n")


@pytest.mark.parametrize(
    "line",
    [
        "evolve g.rules --suite text -o text",
        "select g.rules --treebank t.mrg -o t.mrg",
        "induce t.mrg -o ./t.mrg",
        "induce bank -o bank/a.mrg",
        "parse g.rules text -o link",
        "parse g.rules text -o g.rules",
        "parse mine.rules text -o g.rules",
        "parse g.rules t.mrg --input trees -o t.mrg",
        "parse g.rules t.mrg --input trees --format jsonl -o t.mrg",
        "search S t.mrg --count -o t.mrg",
        "trees ud.conllu -o ud.conllu",
        "diff mine.rules g.rules -o mine.rules",
        "convert g.rules --to bitpar -o g.gram --write-lexicon g.rules",
    ],
)
def test_an_input_of_another_kind_is_spared(run, line):
    target = Path(line.split()[-1])
    before, result = target.read_bytes(), run(*line.split())
    assert result.code == 2 and "would overwrite the input" in result.stderr
    assert target.read_bytes() == before


def test_so_is_a_file_on_standard_input():
    with open("t.mrg") as trees:
        command = [sys.executable, "-m", "grammarlab", "induce", "-o", "t.mrg"]
        assert subprocess.run(command, stdin=trees, capture_output=True).returncode == 2
    assert Path("t.mrg").read_text() == TREE


@pytest.mark.parametrize(
    "line",
    [
        "evolve g.rules --suite text -o g.rules",
        "select g.rules -o g.rules",
        "convert g.rules -o g.rules",
        "merge g.rules g.rules g.rules -o g.rules",
        "trees t.mrg -o t.mrg",
        "induce bank -o bank/g.rules",
    ],
)
def test_a_result_may_replace_its_own_kind(run, line):
    for _ in range(2):
        result = run(*line.split())
        assert result.code == 0, result.stderr

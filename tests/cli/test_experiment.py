"""`grammarlab experiment`."""

from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest
from paths import EXAMPLES

from grammarlab.coverage import needs_unseen_rule
from grammarlab.formats.treebank import read_treebank
from grammarlab.induction import induce
from grammarlab.paper.experiment import cross_validation
from grammarlab.paper.systems import SYSTEMS
from grammarlab.parser import Parser
from grammarlab.scoring import score

TREES = read_treebank([EXAMPLES / "train.mrg"])[:30]


@pytest.fixture
def split(tmp_path):
    for name, trees in (("train", TREES[:15]), ("test", TREES[15:])):
        (tmp_path / name).write_text("".join(f"{tree}\n" for tree in trees))
    return tmp_path / "train", "--test", tmp_path / "test", "-o", tmp_path / "out"


def rows_in(folder):
    rows = pq.read_table(folder / "tables.parquet").to_pylist()
    return {(row["name"], row["subset"]): row for row in rows}


def test_folds_test_each_tree_once_and_never_train_on_it():
    splits = cross_validation(range(23), 5, np.random.default_rng(0))
    assert Counter(tree for split in splits for tree in split.test) == Counter(range(23))
    assert all(sorted(train + test) == list(range(23)) for train, test in splits)
    assert {len(split.test) for split in splits} == {4, 5}


def test_every_system_gets_its_rows_and_the_plot_shows_both_phases(run, split):
    result, folder = run("experiment", *split, "--agents", "2,3", "--generations", 2), split[-1]
    assert result.code == 0 and result.stdout == (folder / "tables.md").read_text()
    rows = rows_in(folder)
    assert {row["system"] for row in rows.values()} == set(SYSTEMS) and len(rows) == 2 * 10
    for row in rows.values():
        assert row["f1_low"] <= row["f1"] <= row["f1_high"]
        assert f"{row['f1']:.1f} (" in result.stdout or row["agents"] == 2
        if row["system"] != "baseline":
            assert row["gain"] == pytest.approx(
                row["f1"] - rows["Baseline PMPG", row["subset"]]["f1"]
            )
    texts = {text.strip() for text in ElementTree.parse(folder / "games.svg").getroot().itertext()}
    assert {"2 agents", "GRAEL-2", "GRAEL-2+1, 3 agents"} <= texts

    parser = Parser(induce(TREES[:15], "pmpg"), "viterbi")
    scores = score(TREES[15:], [parser.parse(tree.sentence()).tree for tree in TREES[15:]])
    worst = scores.subset(needs_unseen_rule(induce(TREES[:15], "pcfg"), TREES[15:]))
    for subset, expected in (("all", scores), ("worst case", worst)):
        row = rows["Baseline PMPG", subset]
        figures = row["f1"], row["exact_match"], row["sentences"]
        assert figures == pytest.approx((expected.f1, expected.exact_match, expected.sentences))


def test_an_experiment_goes_on_where_it_stopped(run, split):
    train, folder = split[0], split[-1]
    command = "experiment", train, "-o", folder, "--folds", 2, "--seeds", 2, "--agents", 2
    command += "--systems", "baseline,grael-1", "--plot", "png"
    whole = run(*command, "--generations", 2, "--jobs", 2)
    assert rows_in(folder)["Baseline PMPG", "all"]["sentences"] == 15
    assert (folder / "games.png").read_bytes().startswith(b"\x89PNG")
    *kept, lost, damaged = sorted((folder / "cells").iterdir())
    lost.unlink()
    damaged.write_text(damaged.read_text().replace("[[", "[[1", 1))
    files = [path.stat().st_ino for path in kept]
    again = run(*command, "--generations", 2, "--jobs", 1)
    assert again.stdout == whole.stdout and "6 of 8 cells are done" in again.stderr
    assert [path.stat().st_ino for path in kept] == files
    assert "are done" not in run(*command, "--generations", 1).stderr


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--systems grael", "choose from baseline"),
        ("--agents 5,many", "such as 5,10,20"),
        ("--agents 50", "from 2 to 15 agents"),
        ("--folds 3", "not both"),
    ],
)
def test_a_design_that_cannot_run_is_refused_before_any_work(run, split, options, remedy):
    result = run("experiment", *split, *options.split())
    assert result.code == 2 and remedy in result.stderr and not split[-1].exists()

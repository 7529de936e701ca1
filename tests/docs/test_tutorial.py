"""The tutorial's commands run, and what it claims happens. Its figures may vary."""

import re

import pytest
from shell_blocks import ROOT, run_blocks, shell_blocks

from grammarlab.examples import copy_examples


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial") / "demo"
    copy_examples(folder)
    return folder


@pytest.fixture(scope="module")
def printed(demo):
    """The output of the one block of the page whose commands hold a text."""
    first, *blocks = shell_blocks("docs/tutorial.md")
    # `example` has a test of its own, and its run of the whole pipeline is slow.
    assert first.commands == "grammarlab example demo\ncd demo\n"
    outputs = dict(zip(blocks, run_blocks(blocks, demo, figures=False), strict=True))

    def printed(text):
        (output,) = (output for block, output in outputs.items() if text in block.commands)
        return output

    return printed


def test_the_wrong_parse_fails_one_case_and_a_line_by_hand_mends_it(printed):
    report = printed("test learned.rules my.suite")
    assert report.endswith("2 passed, 1 failed\nThe exit code is 1.\n")
    assert re.search(r"^ +line \d+ ", report, re.M)
    assert "The suite: fixes 1 (line 1), breaks 0" in printed("grammarlab explain")
    assert printed("cat > mine.rules").endswith("3 passed, 0 failed\n")


def test_teaching_fixes_both_cases_with_a_few_lines(printed):
    diff = printed("evolve old.rules --suite")
    assert "0 broken, 2 fixed" in diff and "Rules: no changes" in diff
    assert 1 <= len(re.findall(r"^  [+~] .*\[\* ", diff, re.M)) <= 4


def test_the_work_outlasts_retraining(printed, demo):
    assert re.search(r"^On dev.mrg: F1 ", printed("--treebank all.mrg"), re.M)
    assert printed("evaluate test.mrg").count("4 passed, 0 failed\n") == 1
    assert (demo / "mine.rules").read_text().count("\n") == 2


def test_the_python_example_of_the_parsing_page():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/parsing.md").read_text(), re.S)
    names = {}
    exec(code, names)
    assert names["parse"].complete and len(names["best"]) == 2

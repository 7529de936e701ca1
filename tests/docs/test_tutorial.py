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


def f1_rises(diff):
    before, after = re.search(r"On \S+: F1 (\S+) => ([\d.]+)", diff).groups()
    return float(after) > float(before)


def test_the_edits_mend_both_sentences_and_break_none(printed):
    assert printed("grammarlab search") == "0\n"
    assert "NPP has no rules" in printed("grammarlab check")
    diff = printed("diff induced.rules edited.rules")
    assert f1_rises(diff) and "worse" not in re.search(r"^Sentences: .*", diff, re.M)[0]
    for number in 1, 50:
        assert re.search(rf"^Sentence {number}, better: F1 \S+ => 100", diff, re.M)


def test_evolution_gains_by_patterns_that_the_diff_shows(printed):
    diff = printed("diff edited.rules evolved.rules")
    assert f1_rises(diff) and f1_rises(printed("--on test.mrg"))
    assert re.search(r"^ +\+ .* -> .* \{if .*\} +\[\* ", diff, re.M) and "because of" in diff


def test_the_edits_outlast_evolution(printed, demo):
    evolved = (demo / "evolved.rules").read_text()
    assert re.search(r"\[\* 0.01 pinned\] +# part of the dish$", evolved, re.M)
    assert re.search(r"^NP -> DT NNP .*# every Sunday$", evolved, re.M)
    assert re.search(r"^VP -> VBP NP ADVP NP +\[", evolved, re.M)


def test_the_python_example_of_the_parsing_page():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/parsing.md").read_text(), re.S)
    names = {}
    exec(code, names)
    assert names["parse"].complete and len(names["best"]) == 2

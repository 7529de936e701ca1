import re

from shell_blocks import ROOT, run_blocks, shell_blocks

from grammarlab.examples import copy_examples


def test_the_tutorial_does_what_it_says(tmp_path):
    first, *blocks = shell_blocks("docs/tutorial.md")
    # `example` has a test of its own, and its run of the whole pipeline is slow.
    assert first.commands == "grammarlab example demo\ncd demo\n"
    copy_examples(tmp_path / "demo")
    outputs = run_blocks(blocks, tmp_path / "demo")
    printed = "".join(outputs)
    assert "NPP has no rules" in printed
    # What evolution learns varies, so the page's claims about it are held only roughly.
    assert float(re.findall(r"^F1 +(\S+)", printed, re.M)[-1]) > 97
    assert float(re.findall(r"^Exact match +(\S+)", printed, re.M)[-1]) >= 76
    before, after = re.search(r"On test.mrg: F1 (\S+) => (\S+),", printed).groups()
    assert round(float(before)) == 95 and float(after) > 96
    assert "PP.first='of'" in printed and "first='put'" in printed
    evolved = (tmp_path / "demo" / "evolved.rules").read_text()
    assert re.search(r"\[\* 0.01 pinned\] +# part of the dish$", evolved, re.M)
    assert re.search(r"^NP -> DT NNP .*# every Sunday$", evolved, re.M)
    assert re.search(r"^VP -> VBP NP ADVP NP +\[1", evolved, re.M)


def test_the_python_example_of_the_parsing_page():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/parsing.md").read_text(), re.S)
    names = {}
    exec(code, names)
    assert names["parse"].complete and len(names["best"]) == 2

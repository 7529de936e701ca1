import re

import pytest
from pipelines import TREES, text_of
from shell_blocks import ROOT, run_blocks, shell_blocks

from grammarlab.cli.app import COMMANDS
from grammarlab.examples import copy_examples

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readme_does_what_it_says(tmp_path):
    install, *blocks = shell_blocks("README.md")
    assert install.commands.splitlines()[1] in (ROOT / ".ci/run").read_text()
    copy_examples(tmp_path / "grammarlab-example")
    printed = "".join(run_blocks(blocks, tmp_path))
    assert float(re.search(r"^F1 +(\S+)", printed, re.M)[1]) > 90
    assert "(TOP (S (NP (DT The) (NN cook))" in printed


def test_the_python_page_does_what_it_says(tmp_path, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    copy_examples(tmp_path / "example")
    monkeypatch.chdir(tmp_path / "example")
    (tmp_path / "example" / "train.mrg").write_text(text_of(TREES))
    exec("".join(blocks), {})
    tree, f1, *rest = capsys.readouterr().out.splitlines()
    assert any(line.startswith("PP -> IN NP ") for line in rest)
    assert tree.startswith("(TOP (S (NP (DT The) (NN cook))") and float(f1) > 85


def test_the_manual_lists_every_command():
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if not re.search(rf"`{name}[` ]", page)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        other = page.parent / target if target else page
        assert other.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", other.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

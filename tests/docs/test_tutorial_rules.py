"""The second tutorial's commands run, and print what it shows."""

import re

from shell_blocks import ROOT, run_blocks, shell_blocks

PAGE = "docs/tutorial-rules.md"


def test_ten_rules_grow_until_their_suite_passes(tmp_path):
    printed = "".join(run_blocks(shell_blocks(PAGE), tmp_path))
    assert re.findall(r"^\d+ passed, (\d+) failed$", printed, re.M) == ["7", "0"]
    assert (tmp_path / "owls.cfg").read_text().count("->") == 10
    assert "NP -> Det? Adj* N\n" in (tmp_path / "grown.rules").read_text()
    assert len((ROOT / PAGE).read_text().split()) <= 700

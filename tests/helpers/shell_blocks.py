"""Run the commands of a Markdown page, so that the manual cannot drift from the program."""

import os
import re
import shlex
import subprocess
import sys
from typing import NamedTuple

from markdown_it import MarkdownIt
from paths import ROOT

_BETWEEN = "\x1e"
# As with diff(1), the exit code 1 only says that two grammars differ.
_PROGRAM = f"""#!/bin/sh
{shlex.quote(sys.executable)} -m grammarlab "$@"
code=$?
[ "$1 $code" = "diff 1" ] || exit $code
"""


class Block(NamedTuple):
    """An `sh` block, and the `text` block that follows it, if any: an excerpt of its output."""

    commands: str
    excerpt: str = ""


def shell_blocks(page):
    """The blocks of a page, given by its path from the repository's root."""
    tokens = MarkdownIt().parse((ROOT / page).read_text("utf-8"))
    return [
        Block(token.content, after.content if after and after.info == "text" else "")
        for token, after in zip(tokens, [*tokens[1:], None], strict=True)
        if token.type == "fence" and token.info == "sh"
    ]


def run_blocks(blocks, folder, figures=True):
    """Run blocks in one shell that starts in `folder`, and return each one's standard output.

    Every command must succeed, and every line of an excerpt but "..." must have been printed.
    Without `figures`, any number may stand in the place of another.
    """
    program = folder / ".bin" / "grammarlab"
    program.parent.mkdir(exist_ok=True)
    program.write_text(_PROGRAM)
    program.chmod(0o755)
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", f"printf {_BETWEEN}\n".join(b.commands for b in blocks)],
        cwd=folder,
        env={**os.environ, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    outputs = done.stdout.split(_BETWEEN)
    assert done.returncode == 0, f"{blocks[len(outputs) - 1].commands}\n{done.stderr}"

    def plain(line):
        return " ".join((line if figures else re.sub(r"\d+([.,]\d+)*", "0", line)).split())

    for block, output in zip(blocks, outputs, strict=True):
        printed = {*map(plain, output.splitlines()), "", "..."}
        for line in block.excerpt.splitlines():
            assert plain(line) in printed, f"{line!r} is not in:\n{output}"
    return outputs

"""Run the commands of a Markdown page, so that the manual cannot drift from the program."""

import os
import re
import subprocess
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from commands import run
from markdown_it import MarkdownIt
from paths import ROOT

_BETWEEN = "\x1e"
# It stands in for the program, and has this process do the work. As with diff(1), the exit code 1
# only says that two grammars differ.
_PROGRAM = """#!/bin/sh
call=$(mktemp -d "$0.XXXXXX")
printf '%s\\0' "$PWD" "$@" > "$call/arguments"
cat > "$call/in"
mkfifo "$call/code"
echo "$call" > "$CALLS"
read -r code < "$call/code"
cat "$call/out"
cat "$call/err" >&2
[ "$1 $code" = "diff 1" ] || exit "$code"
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
    script = f"printf {_BETWEEN}\n".join(block.commands for block in blocks)
    reading, writing = os.pipe()
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    out, err = program.with_name("out"), program.with_name("err")
    with out.open("w") as stdout, err.open("w") as stderr:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env={**os.environ, "PATH": path, "CALLS": f"/dev/fd/{writing}"},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[writing],
        )
    os.close(writing)
    with open(reading) as calls:
        for call in calls:
            _answer(Path(call.strip()))
    code, outputs = shell.wait(), out.read_text("utf-8").split(_BETWEEN)
    assert code == 0, f"{blocks[len(outputs) - 1].commands}\n{err.read_text('utf-8')}"

    def plain(line):
        return " ".join((line if figures else re.sub(r"\d+([.,]\d+)*", "0", line)).split())

    for block, output in zip(blocks, outputs, strict=True):
        printed = {*map(plain, output.splitlines()), "", "..."}
        for line in block.excerpt.splitlines():
            assert plain(line) in printed, f"{line!r} is not in:\n{output}"
    return outputs


def _answer(call):
    folder, *arguments = (call / "arguments").read_text("utf-8").split("\0")[:-1]
    code = 70  # The caller must not be left waiting after a crash.
    try:
        with chdir(folder):
            result = run(*arguments, stdin=(call / "in").read_bytes())
        (call / "out").write_bytes(result.data)
        (call / "err").write_text(result.stderr, "utf-8")
        code = result.code
    finally:
        (call / "code").write_text(f"{code}\n")

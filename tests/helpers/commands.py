"""The program, run in this process: a new one that runs a kernel takes a second to start."""

import io
import sys
from dataclasses import dataclass
from unittest import mock

from grammarlab.cli.app import main


@dataclass(frozen=True)
class Result:
    code: int
    data: bytes  # Standard output as it was written, for piping a society on.
    stderr: str

    @property
    def stdout(self):
        return self.data.decode()


def run(*args, stdin=b""):
    """As in `run("trees", path, stdin="text or bytes")`."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    source = io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)), "utf-8")
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with mock.patch.multiple(sys, stdin=source, stdout=out, stderr=err):
        code = main([str(arg) for arg in args])
    return Result(code, out.buffer.getvalue(), err.buffer.getvalue().decode())

"""Every byte arrives or the command fails, however the streams were set up."""

import errno
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pipelines import pipe

from grammarlab.errors import GrammarlabError
from grammarlab.examples import copy_examples
from grammarlab.formats import files

resource = pytest.importorskip("resource", reason="needs POSIX limits and pipes")
PROGRAM = [sys.executable, "-m", "grammarlab"]


@pytest.fixture(scope="module")
def examples(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    copy_examples(folder)
    pipe(run, f"induce {folder}/test.mrg -o {folder}/g.rules")
    return folder


@pytest.mark.parametrize(
    ("command", "unbuffered"),
    [
        ("induce test.mrg", "1"),
        ("induce test.mrg -o /dev/stdout", ""),
        ("convert g.rules --to parquet", "1"),
        ("trees test.mrg", "1"),
        ("evaluate test.mrg test.mrg", "1"),
        ("inspect g.rules", ""),
        ("--help", "1"),
        ("--version", ""),
    ],
)
def test_a_short_write_is_an_error(examples, command, unbuffered):
    with tempfile.TemporaryFile() as cut:
        done = subprocess.run(
            [*PROGRAM, *command.split()],
            cwd=examples,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=cut,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert done.stderr.count("error: cannot write") == 1


def test_the_installed_program_pipes_parquet(examples):
    program = shlex.quote(f"{sysconfig.get_path('scripts')}/grammarlab")
    line = f"{program} convert g.rules --to parquet | {program} convert"
    written = subprocess.check_output(line, shell=True, cwd=examples)
    assert written == (examples / "g.rules").read_bytes()


def test_no_cut_example_is_left(tmp_path):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "grammarlab", "example", tmp_path],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )
    assert done.returncode == 2 and not list(tmp_path.iterdir())


def test_a_closed_standard_output_is_an_error():
    done = subprocess.run(
        [*PROGRAM, "trees"], input=b"(N a)", stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1)
    )
    assert done.returncode == 2 and b"cannot write standard output" in done.stderr


def test_pipes_that_do_not_block_lose_nothing():
    half = b"(TOP (N oak))\n" * 6000  # more than a pipe holds
    program = subprocess.Popen(
        [*PROGRAM, "trees"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: [os.set_blocking(end, False) for end in (0, 1)],
    )
    with ThreadPoolExecutor() as pool:
        printed = pool.submit(lambda: time.sleep(1) or program.stdout.read())
        with program.stdin:
            program.stdin.write(half)
            time.sleep(0.3)
            program.stdin.write(half)
    assert printed.result() == 2 * half and program.wait() == 0


@pytest.mark.parametrize(("windows", "code"), [(True, 141), (False, 2)])
def test_einval_is_a_closed_pipe_on_windows(run, monkeypatch, windows, code):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(files, "WINDOWS", windows)
    monkeypatch.setattr(files, "output", refuse)
    assert run("trees", stdin="(N a)").code == code


def test_wildcards_are_expanded_on_windows(run, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("b[1].mrg").write_text("(N b)")
    Path("a.mrg").write_text("(N a)")
    assert run("trees", "*.mrg").code == 2
    monkeypatch.setattr(files, "WINDOWS", True)
    assert run("trees", "*.mrg").stdout == "(TOP (N a))\n(TOP (N b))\n"
    assert run("trees", "b[1].*").stdout == "(TOP (N b))\n"
    assert files.read_bytes(Path("a.*")) == b"(N a)"
    with pytest.raises(GrammarlabError, match="matches 2 files"):
        files.read_bytes(Path("*.mrg"))


def test_an_unwritable_folder_is_refused_at_the_first_try(monkeypatch, tmp_path):
    """On Windows, `os.access` calls every folder writable, and tempfile then tries on and on."""
    tries = []

    def refuse(path, *args, **options):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(os, "open", refuse)
    monkeypatch.delattr(tempfile, "TemporaryFile")
    with pytest.raises(GrammarlabError, match="Access is denied"), files.output(tmp_path / "g"):
        pass
    assert len(tries) == 1

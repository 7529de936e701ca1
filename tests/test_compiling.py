"""Kernels compile once and are never stale, and no trouble with their cache stops a command."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

FILES = {
    "sizes.py": "SIZE = 3",
    "callee.py": """
from sizes import SIZE
from grammarlab.kernels.jit import inlined

@inlined
def grow(number):
    return number + SIZE
""",
    "program.py": """
import sys
from callee import grow
from grammarlab.cli.process import as_process
from grammarlab.kernels.jit import kernel

@kernel
def caller(number):
    return grow(number)

@kernel
def bystander():
    return 7

sys.exit(as_process(lambda: print(caller(1), bystander()) or 0))
""",
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def start(tmp_path):
    """Run the program, and return what its two kernels gave and its messages."""
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def start(limit=None, **settings):
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), **settings}
        command = [sys.executable, "-B", tmp_path / "program.py"]
        done = subprocess.run(
            command, env=env, capture_output=True, text=True, check=True, preexec_fn=limit
        )
        return done.stdout.strip(), done.stderr

    return start


def kept(folder):
    return sorted(folder.rglob("*.kernel"))


def test_an_edit_compiles_anew_what_depends_on_it_and_no_more(start, tmp_path):
    notice = "Compiling kernels for this machine; later runs will start at once.\n"
    assert start() == ("4 7", notice)
    (tmp_path / "callee.py").write_text(f"# A comment.\n{FILES['callee.py']}")
    assert start() == ("4 7", "")
    (tmp_path / "sizes.py").write_text("SIZE = 5")
    assert start() == ("6 7", notice)
    (tmp_path / "callee.py").write_text(FILES["callee.py"].replace("+", "-"))
    assert start() == ("-4 7", notice)
    assert [path.name.split("-")[0] for path in kept(tmp_path)] == ["bystander", *["caller"] * 3]


def test_a_damaged_cache_heals_and_old_files_go(start, tmp_path):
    start()
    cut, flipped = kept(tmp_path)
    cut.write_bytes(b"")
    data = bytearray(flipped.read_bytes())
    data[len(data) // 2] ^= 1
    flipped.write_bytes(data)
    unused = cut.with_name("unused.kernel")
    unused.touch()
    os.utime(unused, (time.time() - 40 * 86400,) * 2)
    assert start()[0] == "4 7"
    assert flipped.read_bytes() != data and kept(tmp_path) == [cut, flipped]
    assert start() == ("4 7", "")


@linux
@pytest.mark.parametrize("trouble", ["no folder", "no room"])
def test_a_cache_that_cannot_be_written_is_done_without(start, tmp_path, trouble):
    import resource

    if trouble == "no folder":  # Permissions would not stop root.
        (tmp_path / "cache").touch()
    printed, said = start(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert printed == "4 7" and said.count("cannot keep compiled kernels") == 1
    assert not kept(tmp_path)


@linux
def test_the_cache_lies_where_the_environment_says(start, tmp_path):
    start(XDG_CACHE_HOME=str(tmp_path / "xdg"))
    assert len(kept(tmp_path)) == len(kept(tmp_path / "cache")) == 2
    start(XDG_CACHE_HOME=str(tmp_path / "xdg"), NUMBA_CACHE_DIR="")
    assert len(kept(tmp_path / "xdg")) == 2


@linux
def test_a_command_whose_kernels_are_kept_imports_no_compiler():
    grammar = Path(__file__).with_name("fixtures") / "format-1" / "consensus.rules"
    command = [sys.executable, "-X", "importtime", "-m", "grammarlab", "parse", grammar]
    for _ in range(2):
        done = subprocess.run(command, input="The cook .", capture_output=True, text=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert done.stdout.startswith("(TOP") and "llvmlite" in imported
    assert not imported & {"numba", "pydantic", "rich", "scipy"}

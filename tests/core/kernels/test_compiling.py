"""Kernels compile once and are never stale, and no trouble with their cache stops a command."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from paths import FIXTURES

from grammarlab.kernels.cache import KEPT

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

number = float(sys.argv[1]) if sys.argv[1:] else 1
sys.exit(as_process(lambda: print(caller(number))))
""",
}
NOTICE = "Compiling kernels for this machine; later runs will start at once.\n"
STORED = FIXTURES / "format-1"
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def start(tmp_path):
    """Run the program, and return what its kernel gave and its messages."""
    for name in "source", "temporary":
        (tmp_path / name).mkdir()
    for name, text in FILES.items():
        (tmp_path / "source" / name).write_text(text)

    def start(*arguments, source="source", limit=None, **settings):
        env = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "temporary")}
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / source / "program.py", *arguments],
            env=os.environ | env | settings,
            capture_output=True,
            text=True,
            check=True,
            preexec_fn=limit,
        )
        return done.stdout.strip(), done.stderr

    yield start
    assert not [*(tmp_path / "temporary").iterdir()]


def kept(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*.zip")}


def test_a_copy_shares_the_cache_until_a_callee_is_edited(start, tmp_path):
    assert start() == ("4", NOTICE)
    before = kept(tmp_path / "cache")
    shutil.copytree(tmp_path / "source", tmp_path / "copy", copy_function=shutil.copy)
    assert start(source="copy") == ("4", "") and kept(tmp_path) == before
    (tmp_path / "copy" / "sizes.py").write_text("SIZE = 5")
    assert start(source="copy") == ("6", NOTICE)


def test_code_from_before_an_edit_is_not_kept(start, tmp_path):
    edit = "open(sys.path[0] + '/sizes.py', 'w').write('SIZE = 5')\nnumber ="
    (tmp_path / "source" / "program.py").write_text(FILES["program.py"].replace("number =", edit))
    assert [start()[0], start()[0]] == ["4", "6"]


def test_a_damaged_cache_heals_and_old_folders_go(start, tmp_path):
    start()
    (path,) = kept(tmp_path)
    for age in range(KEPT):
        (old := path.parent.with_name(f"old{age}")).mkdir()
        os.utime(old, (1000 - age,) * 2)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert start() == ("4", NOTICE)
    assert start() == ("4", "")
    assert not old.exists() and len([*old.parent.iterdir()]) == KEPT


def test_processes_that_compile_at_once_leave_a_sound_cache(start):
    with ThreadPoolExecutor() as pool:
        for _ in range(2):
            runs = [pool.submit(start), pool.submit(start, "0.5")]
            assert [run.result()[0] for run in runs] == ["4", "3.5"]


@linux
@pytest.mark.parametrize("trouble", ["no folder", "no room"])
def test_a_cache_that_cannot_be_written_is_done_without(start, tmp_path, trouble):
    import resource

    if trouble == "no folder":  # Permissions would not stop root.
        (tmp_path / "cache").touch()
        printed, said = start()
    else:
        printed, said = start(limit=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert printed == "4" and said.count("cannot keep compiled kernels") == 1
    assert not kept(tmp_path)


@linux
def test_the_user_s_own_numba_code_is_cached_as_ever_and_ours_in_the_user_s_cache(start, tmp_path):
    own = "caller(1)\nimport numba\ncaller = numba.njit(cache=True)(lambda n: -n)\nnumber ="
    (tmp_path / "source" / "program.py").write_text(FILES["program.py"].replace("number =", own))
    assert start(NUMBA_CACHE_DIR="", XDG_CACHE_HOME=str(tmp_path / "xdg"))[0] == "-1"
    assert len(kept(tmp_path)) == len(kept(tmp_path / "xdg")) == 1
    (index,) = (tmp_path / "source" / "__pycache__").glob("*.nbi")
    assert "lambda" in index.name


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "grammarlab", *arguments]
    done = subprocess.run(
        command, input="The cook .", cwd=STORED, capture_output=True, text=True, check=True
    )
    return {line.split()[-1] for line in done.stderr.splitlines()}


def test_only_a_command_that_runs_a_kernel_imports_numba():
    assert {"numba", "pydantic", "rich"} & imported_by("parse", "consensus.rules") == {"numba"}
    for command in "trees test.mrg", "evaluate test.mrg test.mrg", "inspect consensus.rules":
        assert "numba" not in imported_by(*command.split())


def test_importing_the_kernels_imports_no_numba():
    script = "import sys, grammarlab.parser, grammarlab.evolution; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"

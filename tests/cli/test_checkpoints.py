import os
import signal
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

from grammarlab.formats import checkpoints
from grammarlab.formats.checkpoints import FileCheckpoints

STATE = {"file": np.arange(5), "text": np.frombuffer(b"abc", np.uint8)}

# The program as it is, but for a signal that arrives just after the second checkpoint.
BROKEN_RUN = """
import os, sys, time
from signal import SIGINT, default_int_handler, signal as handle
from pathlib import Path
from grammarlab.cli.app import main
from grammarlab.formats import checkpoints

handle(SIGINT, default_int_handler)  # A shell's background job starts with it ignored.
signal, folder = int(sys.argv.pop()), Path(sys.argv.pop())
checkpoints.user_cache_path = lambda name: folder
save, saved = checkpoints.FileCheckpoints.save, []

def save_and_stop(self, state):
    saved.append(save(self, state))
    if len(saved) == 2:
        os.kill(os.getpid(), signal)
        time.sleep(600)

checkpoints.FileCheckpoints.save = save_and_stop
sys.exit(main())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "user_cache_path", lambda name: tmp_path)
    return tmp_path / "checkpoints"


def opened(key=b"run", resume=True):
    notices = []
    return FileCheckpoints(key, resume, notices.append), notices


def test_a_checkpoint_is_private_and_only_for_its_own_run(folder, monkeypatch):
    own, _ = opened()
    own.save(lambda: STATE)
    assert {name: array.tolist() for name, array in own.load().items()} == {
        "file": [0, 1, 2, 3, 4],
        "text": [97, 98, 99],
    }
    assert not (folder.stat().st_mode | own.path.stat().st_mode) & 0o077
    assert opened(b"other")[0].load() is None and opened(resume=False)[0].load() is None
    monkeypatch.setattr(checkpoints, "__version__", "0.0.0")
    assert opened()[0].load() is None


def test_damage_anywhere_is_named_or_harmless(folder):
    own, notices = opened()
    own.save(lambda: STATE)
    data = own.path.read_bytes()
    flipped = [data[:i] + bytes([data[i] ^ 0x55]) + data[i + 1 :] for i in range(len(data))]
    for damaged in (b"", data[:-30], *flipped):
        own.path.write_bytes(damaged)
        if (state := own.load()) is None:
            assert f"{own.path} is damaged" in notices[-1]
        else:
            assert all((state[name] == array).all() for name, array in STATE.items())


def test_a_failed_save_leaves_the_last_checkpoint(folder):
    own, _ = opened()
    own.save(lambda: STATE)
    with pytest.raises(ValueError, match="pickle"):
        own.save(lambda: {"object": np.array([print])})
    assert list(folder.iterdir()) == [own.path] and own.load().keys() == STATE.keys()


def test_an_unwritable_folder_is_one_notice(folder):
    folder.write_text("a file where the folder should be")
    own, notices = opened()
    own.save(lambda: STATE)
    own.save(lambda: STATE)
    own.remove()
    assert len(notices) == 1 and "going on without them" in notices[0]


def test_stale_files_go(folder):
    folder.mkdir()
    for name in ("old.npz", "old.draft", "notes.txt", "new.npz"):
        (folder / name).touch()
        os.utime(folder / name, None if name == "new.npz" else (0, 0))
    opened()
    assert sorted(path.name for path in folder.iterdir()) == ["new.npz", "notes.txt"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_resumed_run_gives_the_same_bytes(run, folder, tmp_path, stop):
    lines = (files("grammarlab.examples") / "train.mrg").read_text().splitlines()
    grammar, result = tmp_path / "in.rules", tmp_path / "out.parquet"
    run("induce", "-o", grammar, stdin="\n".join(lines[:15]))
    args = ["evolve", str(grammar), "--generations", "3"]
    unbroken = run(*args)
    assert unbroken.code == 0 and not any(folder.iterdir())

    command = [sys.executable, "-c", BROKEN_RUN, *args, "-o", result, tmp_path, str(int(stop))]
    broken = subprocess.run(command, capture_output=True, text=True)
    assert broken.returncode == (130 if stop == signal.SIGINT else -9) and not result.exists()
    assert ("--resume" in broken.stderr) == (stop == signal.SIGINT)

    resumed = run(*args, "--resume")
    assert "resuming from" in resumed.stderr and resumed.data == unbroken.data
    assert not any(folder.iterdir())

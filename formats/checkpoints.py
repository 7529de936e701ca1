"""Checkpoints as NumPy archives in the user's cache folder. They hold arrays and never a pickle."""

from __future__ import annotations

import hashlib
import os
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np
from platformdirs import user_cache_path

from grammarlab import __version__
from grammarlab.running import Checkpoints, Notice

_DAY = 24 * 60 * 60
# A draft outlives its run only if that was killed while it saved.
_KEPT_FOR = {".npz": 30 * _DAY, ".draft": _DAY}


class FileCheckpoints(Checkpoints):
    """The latest state of one run. `key` is all that bears on its result: input and settings.

    Without `resume` nothing is loaded. Trouble with the files goes to `notice` and stops nothing.
    """

    def __init__(self, key: bytes, resume: bool, notice: Notice) -> None:
        self.folder = user_cache_path("grammarlab") / "checkpoints"
        digest = hashlib.sha256(f"{__version__}\n".encode())
        digest.update(key)
        self.path = self.folder / f"{digest.hexdigest()[:32]}.npz"
        self._resume, self._notice, self._writable = resume, notice, True
        self._remove_stale()

    @property
    def exists(self) -> bool:
        return os.path.exists(self.path)

    def load(self) -> Mapping[str, np.ndarray] | None:
        if not self._resume:
            return None
        if not self.exists:
            self._notice("no checkpoint has this input and these settings; starting afresh")
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                state = _read(archive)
        # Besides BadZipFile, a damaged header can raise almost anything.
        except Exception:
            self._notice(f"the checkpoint {self.path} is damaged; starting afresh")
            return None
        self._notice(f"resuming from {self.path}")
        return state

    def save(self, state: Callable[[], Mapping[str, np.ndarray]]) -> None:
        if not self._writable:
            return
        arrays = state()
        try:
            self._write(arrays)
        except OSError as error:
            self._writable = False
            self._notice(
                f"cannot save checkpoints in {self.folder}: {error.strerror}; going on without them"
            )

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _write(self, arrays: Mapping[str, np.ndarray]) -> None:
        # Grammars quote their treebanks, so the folder and the files are private.
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        draft = self.folder / f"{os.urandom(6).hex()}.draft"
        try:
            with open(draft, "xb", opener=partial(os.open, mode=0o600)) as stream:
                with zipfile.ZipFile(stream, "w") as archive:
                    archive.comment = str(len(arrays)).encode()
                    for name, array in arrays.items():
                        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                            np.save(member, array, allow_pickle=False)
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _remove_stale(self) -> None:
        for suffix, seconds in _KEPT_FOR.items():
            with suppress(OSError):
                for path in self.folder.glob(f"*{suffix}"):
                    if path != self.path and time.time() - path.stat().st_mtime > seconds:
                        path.unlink()


def _read(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    """Checksums cover the members, and the count in the comment covers the list of them."""
    if archive.testzip() is not None or int(archive.comment) != len(archive.namelist()):
        raise zipfile.BadZipFile
    state = {}
    for name in archive.namelist():
        with archive.open(name) as member:
            state[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    return state

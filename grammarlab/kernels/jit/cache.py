"""A file for each compiled kernel. A damaged one is replaced; a failed write stops nothing."""

import hashlib
import logging
import os
import pickle
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from grammarlab.kernels.jit.machine import Code

_CHECKSUM = 32
_KEPT_FOR = 30 * 24 * 60 * 60
_log = logging.getLogger("grammarlab.kernels")
_warned_of: set[Path] = set()


def read(key: str) -> Code | None:
    path = _folder() / f"{key}.kernel"
    # The import fails if a class that the kernel returns has moved.
    with suppress(OSError, ImportError, AttributeError):
        data = path.read_bytes()
        if data[:_CHECKSUM] == _checksum(key, data[_CHECKSUM:]):
            with suppress(OSError):
                os.utime(path)
            return pickle.loads(data[_CHECKSUM:])
    return None


def write(key: str, code: Code) -> None:
    folder, data = _folder(), pickle.dumps(code)
    draft = folder / f"{os.urandom(6).hex()}.kernel"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_checksum(key, data) + data)
        draft.replace(folder / f"{key}.kernel")
    except OSError as error:
        if folder not in _warned_of:
            _warned_of.add(folder)
            _log.warning(
                f"cannot keep compiled kernels in {folder} ({error.strerror}), so each run "
                "compiles them anew; set NUMBA_CACHE_DIR to a folder that you can write to"
            )
    with suppress(OSError):
        draft.unlink(missing_ok=True)
        for path in folder.glob("*.kernel"):
            if time.time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


def _folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return (Path(chosen, "grammarlab") if chosen else user_cache_path("grammarlab")) / "kernels"


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()

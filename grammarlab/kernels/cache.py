"""numba's own cache, kept in a folder that is named by a digest of the kernels' source.

numba itself misses an edit to a callee, runs a damaged file, and mixes up the entries that two
processes write at once. So it works in a temporary folder of this process. A kernel's files come
from there and go back as one zip file, which has checksums and is replaced at one stroke.
"""

import atexit
import hashlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from platformdirs import user_cache_path

from grammarlab.errors import GrammarlabError

KEPT = 10  # folders, those that were last used

_log = logging.getLogger("grammarlab.kernels")


class Cache:
    """Of one kernel."""

    _has_warned = False

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._name = function, f"{function.__module__}.{function.__name__}"
        self._source = Path(function.__code__.co_filename).parent
        self._digest = _digest_at_import(self._source)
        self._files: Path | None = None

    def compiled(self, **options: Any) -> Any:
        """`numba.njit` of the function, which knows what earlier runs have compiled."""
        import numba

        if numba.config.DISABLE_JIT:
            raise GrammarlabError("grammarlab's kernels must be compiled; unset NUMBA_DISABLE_JIT")
        users_own = numba.config.CACHE_DIR
        try:
            os.makedirs(_scratch(), 0o700, exist_ok=True)  # A long run may outlive it.
            numba.config.CACHE_DIR = tempfile.mkdtemp(dir=_scratch())
            compiled = numba.njit(cache=True, **options)(self._function)
        except OSError as error:
            self.warn(error)
            return numba.njit(**options)(self._function)
        finally:
            numba.config.CACHE_DIR = users_own
        self._files = Path(compiled.stats.cache_path)
        if not self._files.is_relative_to(_scratch()):  # NUMBA_CACHE_LOCATOR_CLASSES is set
            self._files = None
            return numba.njit(**options)(self._function)
        self._restore(self._files)
        return compiled

    def _restore(self, files: Path) -> None:
        archive = self._archive()
        try:
            with ZipFile(archive) as packed:
                packed.extractall(files)
        except Exception:  # Damage can show as nearly any error.
            shutil.rmtree(files, ignore_errors=True)
            _log.info("compiling %s", self._name)
        with suppress(OSError):
            os.utime(archive.parent)

    def save(self) -> None:
        # After an edit to the source, this process may hold some old code and some new.
        if self._files is None or _digest(self._source) != self._digest:
            return
        archive = self._archive()
        draft = archive.with_name(os.urandom(6).hex())
        try:
            archive.parent.mkdir(parents=True, exist_ok=True)
            with ZipFile(draft, "w") as packed:
                for path in self._files.glob("*.nb[ic]"):
                    packed.write(path, path.name)
            draft.replace(archive)
        except OSError as error:
            self.warn(error)
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            folders = [path for path in _root().iterdir() if path.is_dir()]
            for folder in sorted(folders, key=os.path.getmtime)[:-KEPT]:
                shutil.rmtree(folder)

    def warn(self, error: OSError) -> None:
        if not Cache._has_warned:
            Cache._has_warned = True
            _log.warning(
                f"cannot keep compiled kernels in {_root()} ({error.strerror}), so each run "
                "compiles them anew; set NUMBA_CACHE_DIR and TMPDIR to folders with room that "
                "you can write to"
            )

    def _archive(self) -> Path:
        import numba

        settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
        settings.pop("NUMBA_CACHE_DIR", None)
        versions = sys.version, np.__version__, numba.__version__
        facts = repr([self._digest, versions, sorted(settings.items())])
        return _root() / hashlib.sha256(facts.encode()).hexdigest()[:16] / f"{self._name}.zip"


@atexit.register
def remove_scratch() -> None:
    if _scratch.cache_info().currsize:
        shutil.rmtree(_scratch(), ignore_errors=True)


@cache
def _scratch() -> str:
    return tempfile.mkdtemp(prefix="grammarlab-kernels-")


def _root() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return (Path(chosen, "grammarlab") if chosen else user_cache_path("grammarlab")) / "kernels"


def _digest(folder: Path) -> str:
    """Of this folder, and of another that has kernels, as the benchmarks do."""
    paths = [*sorted(Path(__file__).parent.glob("*.py")), *sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()


_digest_at_import = cache(_digest)

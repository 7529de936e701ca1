"""Streams that move every byte or raise an error, however the caller set up the descriptor."""

from __future__ import annotations

import errno
import io
import os
import select
import stat
import sys
from typing import IO, Any, BinaryIO, cast

from grammarlab.errors import GrammarlabError

WINDOWS = sys.platform == "win32"
_BUFFER = 1 << 16


def dependable(stream: IO[bytes], name: str) -> BinaryIO:
    """A buffered stream on the same file. Closing it leaves `stream` open.

    Python's own may be raw (PYTHONUNBUFFERED), and then writes only what fits and says so in a
    number. On a non-blocking descriptor, it takes a pause in the input for its end.
    """
    raw = getattr(stream, "raw", stream)
    if isinstance(raw, _Patient) or not isinstance(raw, io.RawIOBase):
        return cast(BinaryIO, stream)
    if raw.writable():
        return io.BufferedWriter(_Patient(raw, name), _BUFFER)
    return io.BufferedReader(_Patient(raw, name), _BUFFER)


class _Patient(io.RawIOBase):
    """Waits until the descriptor is ready. The buffer above it goes on after a short write."""

    def __init__(self, raw: io.RawIOBase, name: str) -> None:
        self._raw, self.name = raw, name

    def readinto(self, buffer: Any) -> int:
        while (count := self._raw.readinto(buffer)) is None:
            select.select([self], [], [])
        return count

    def write(self, data: Any) -> int:
        try:
            while (count := self._raw.write(data)) is None:
                select.select([], [self], [])
        except OSError as error:
            if self._has_no_reader(error):
                # Without its number, which typer would turn into the exit code 1.
                raise BrokenPipeError(f"nothing reads {self.name} any more") from None
            raise GrammarlabError(f"cannot write {self.name}: {error.strerror}") from None
        return count

    def _has_no_reader(self, error: OSError) -> bool:
        if WINDOWS and error.errno == errno.EINVAL:
            return not stat.S_ISREG(os.fstat(self.fileno()).st_mode)
        return isinstance(error, BrokenPipeError)

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def readable(self) -> bool:
        return not self.writable()

    def writable(self) -> bool:
        return self._raw.writable()

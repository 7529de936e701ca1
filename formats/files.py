"""Files and pipes: bytes in, text out of bytes, and output that never leaves half a file."""

from __future__ import annotations

import codecs
import errno
import glob
import gzip
import io
import json
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from grammarlab.errors import GrammarlabError, InputError

WINDOWS = sys.platform == "win32"

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1\x15"
_CHUNK = 1 << 16
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/([0-9]{1,9})")
_UNWRITTEN = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF}
_ALIASES = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


def is_standard(path: str | Path | None) -> bool:
    """Whether a path stands for standard input or output."""
    return path is None or str(path) == "-"


def is_typed(path: str | Path | None) -> bool:
    """Whether an input comes from a terminal."""
    return is_standard(path) and sys.stdin is not None and sys.stdin.isatty()


def check_one_standard(*paths: str | Path | None) -> None:
    """Of a command's inputs, among which None is one that was not given."""
    if list(map(str, paths)).count("-") > 1:
        raise GrammarlabError("only one input can be standard input; name files for the others")


def source_name(path: str | Path | None) -> str:
    """What messages call an input."""
    return "standard input" if is_standard(path) else str(path)


def expand_wildcards(names: list[str] | None) -> list[str] | None:
    """File names with `*` and `?` expanded on Windows, whose shells leave that to the program."""
    if not (names and WINDOWS):
        return names
    # Square brackets are common in names there, and no wildcards.
    return [hit for name in names for hit in sorted(glob.glob(name.replace("[", "[[]"))) or [name]]


def _only_match(path: Path) -> str:
    name, *others = expand_wildcards([str(path)]) or [str(path)]
    if others:
        raise GrammarlabError(f"{path} matches {len(others) + 1} files; name one of them")
    return name


def read_bytes(path: Path | None, wanted: str = "a file") -> bytes:
    """All of a file or of standard input, unpacked if it is gzip.

    Rather than wait at a terminal for input that nobody types, this asks for `wanted`.
    """
    if path is None and is_typed(path):
        raise GrammarlabError(f"this command needs {wanted}: name one, or pipe one in")
    with _opened(path) as stream:
        return stream.read()


def decode(data: bytes, source: str, encoding: str | None = None) -> str:
    """Text with "\\n" line ends, from UTF-8, from UTF-16 with a byte-order mark, or as told."""
    return _Decoder(data, source, encoding).decode(data, final=True)


def read_text(path: Path | None, encoding: str | None = None, wanted: str = "a file") -> str:
    return decode(read_bytes(path, wanted), source_name(path), encoding)


def read_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """The lines of `read_text`, without their ends, each as soon as it has arrived."""
    with _opened(path) as stream:
        chunk = stream.read1(_CHUNK)
        decoder = _Decoder(chunk, source_name(path), encoding)
        unfinished: list[str] = []
        while True:
            *lines, rest = decoder.decode(chunk, final=not chunk).split("\n")
            if lines:
                yield "".join((*unfinished, lines[0]))
                yield from lines[1:]
                unfinished.clear()
            unfinished.append(rest)
            if not chunk:
                break
            chunk = stream.read1(_CHUNK)
        if any(unfinished):
            yield "".join(unfinished)


@contextmanager
def _opened(path: Path | None) -> Iterator[io.BufferedIOBase]:
    with ExitStack() as stack:
        if path is not None and not is_standard(path):
            stream = stack.enter_context(open(_only_match(path), "rb"))
        elif sys.stdin is None:
            raise GrammarlabError("standard input is closed; name a file to read")
        else:
            stream = cast(io.BufferedReader, sys.stdin.buffer)
        start = stream.peek(2)[:2]
        if not start:
            # Reading again would make someone at a prompt press Ctrl-D twice.
            yield io.BytesIO()
        elif start != _GZIP:
            yield stream
        else:
            try:
                yield stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                message = f"the gzip data is damaged or cut short ({error}); get a new copy"
                raise InputError(message, source_name(path)) from None


def _declared(start: bytes) -> str | None:
    """The encoding that an XML file names. One that can be read as ASCII is not UTF-16."""
    match = re.match(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""", start)
    return match[1].decode() if match else None


class _Decoder:
    """Decodes a file piece by piece, counting lines so that bad bytes can be found."""

    def __init__(self, start: bytes, source: str, encoding: str | None) -> None:
        if start.startswith(_PARQUET):
            raise InputError(
                "this is a society or another Parquet file, not the text of a treebank or "
                "sentences; check the order of the arguments",
                source,
            )
        self.source = source
        self.encoding = encoding or _declared(start) or json.detect_encoding(start)
        self.line = 1
        try:
            "".encode(self.encoding)  # Refuses codecs that are not for text, such as base64.
            decoder = codecs.getincrementaldecoder(self.encoding)()
        except (LookupError, UnicodeError):
            raise GrammarlabError(
                f"unknown encoding {self.encoding!r}; "
                "try utf-8, latin-1, cp1252, shift_jis or gb18030"
            ) from None
        self.decoder = io.IncrementalNewlineDecoder(decoder, translate=True)

    def decode(self, data: bytes, final: bool) -> str:
        try:
            text = self.decoder.decode(data, final)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding, "replace")
            raise self._fault(before, f"the byte 0x{error.object[error.start]:02x}") from None
        except UnicodeError:
            raise self._fault("", "the file") from None
        if "\0" in text:
            raise self._fault(text.partition("\0")[0], "a zero byte")
        if self.line == 1:
            text = text.removeprefix("\ufeff")
        self.line += text.count("\n")
        # Files joined with `cat` keep their byte-order marks.
        return text.replace("\n\ufeff", "\n")

    def _fault(self, before: str, culprit: str) -> InputError:
        name = self.encoding.removesuffix("-sig").upper()
        return InputError(
            f"{culprit} is not {name} text; if this is a text file, name its encoding, "
            "as in --encoding latin-1",
            self.source,
            self.line + before.count("\n"),
        )


@contextmanager
def output(path: Path | None) -> Iterator[BinaryIO]:
    """A stream to standard output, or to a file that changes only if the block ends well.

    Enter it before the work starts: that is when a path that cannot be written is refused.
    A name that ends in `.gz` is compressed.
    """
    if path is None or is_standard(path):
        with writing("standard output"):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    with writing(str(path)), ExitStack() as stack:
        with _refusing(path):
            file = stack.enter_context(_in_place(path) or _replacing(path))
        yield file


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Say what could not be written, which the error of a full or closed stream does not."""
    try:
        yield
    except OSError as error:
        if error.errno in _UNWRITTEN and error.filename is None:
            raise GrammarlabError(f"cannot write {name}: {error.strerror}") from None
        raise


def _in_place(path: Path) -> BinaryIO | None:
    """Devices, pipes and files that the shell holds open cannot be replaced."""
    name = os.path.abspath(path)
    if match := _DESCRIPTOR.fullmatch(_ALIASES.get(name, name)):
        # Opened again by name, the file would get a position apart from the shell's.
        return open(os.dup(int(match[1])), "wb")
    return open(path, "wb") if path.exists() and not path.is_file() else None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    # On Windows, tempfile answers a refusal by trying two thousand million other names.
    trial = _spare_name(target)
    trial.touch(exist_ok=False)
    trial.unlink()
    # The draft has no name, so a kill during the work leaves nothing behind.
    with tempfile.TemporaryFile(dir=target.parent) as draft:
        yield draft
        with _refusing(path):
            _publish(draft, target, compress=path.suffix == ".gz")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise GrammarlabError(f"cannot write {path}: {reason}") from None


def _spare_name(target: Path) -> Path:
    return target.with_name(f".grammarlab-{os.urandom(6).hex()}")


def _publish(draft: BinaryIO, target: Path, compress: bool) -> None:
    """Copy the draft to a file beside the target, and swap that in at one stroke."""
    finished = _spare_name(target)
    draft.seek(0)
    try:
        with open(finished, "xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, finished)
            if compress:
                with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                    shutil.copyfileobj(draft, packed)
            else:
                shutil.copyfileobj(draft, stream)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(finished, target)
    finally:
        finished.unlink(missing_ok=True)

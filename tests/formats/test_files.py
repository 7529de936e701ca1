import gzip
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.files import output, read_lines, read_text
from grammarlab.formats.sentences import read_sentences

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    return tmp_path / "file"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_what_editors_write_is_read(path, encoding, end, pack):
    path.write_bytes(pack(f"\ufeffþöll{end}{end}木{end}".encode(encoding)))
    assert read_text(path) == "þöll\n\n木\n"
    assert list(read_lines(path)) == ["þöll", "", "木"]


@pytest.mark.parametrize("read", [read_text, lambda *args: "\n".join(read_lines(*args))])
def test_bad_bytes_are_found_far_into_a_file(path, read):
    path.write_bytes(b"oak\r\n" * 30_000 + "érable".encode("latin-1"))
    with pytest.raises(InputError, match=r"line 30001: .*--encoding"):
        read(path)
    assert read(path, "latin-1").endswith("oak\nérable")


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(path, name):
    with pytest.raises(GrammarlabError, match="unknown encoding"):
        read_text(path, name)


def test_truncated_gzip_is_refused(path):
    path.write_bytes(gzip.compress(b"oak\n" * 100)[:-6])
    with pytest.raises(InputError, match="cut short"):
        read_text(path)


@pytest.mark.parametrize(("kind", "line"), [("words", b"oak\n"), ("trees", b"(S\n (N oak))\n")])
@posix
def test_a_sentence_comes_while_the_pipe_is_still_open(monkeypatch, kind, line):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # A reader that waits for more then fails, and does not hang.
    with open(reading) as source, open(writing, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", source)
        sentences = read_sentences(None, kind)
        for _ in range(2):
            sink.write(line)
            assert next(sentences).words == ("oak",)


def test_an_error_leaves_the_old_file(path):
    with pytest.raises(KeyboardInterrupt), output(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == ["file"]


@pytest.mark.parametrize(
    "mishap",
    [
        "os.kill(os.getpid(), 9)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))",  # As on a full disk.
    ],
)
@posix
def test_a_kill_or_a_full_disk_leaves_the_old_file_and_no_other(path, mishap):
    script = (
        "import os, pathlib, resource, sys; from grammarlab.formats.files import output\n"
        "with output(pathlib.Path(sys.argv[1])) as stream:\n"
        f"    stream.write(b'new' * 9999); stream.flush(); {mishap}"
    )
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True)
    assert done.returncode == -9 or b"cannot write" in done.stderr
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == ["file"]


@posix
def test_the_mode_and_a_symlink_survive(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    with output(link) as stream:
        stream.write(path.read_bytes() + b"er")
    assert link.is_symlink() and path.read_bytes() == b"older"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@posix
def test_pipes_and_devices_are_written_in_place(path):
    fifo = path.with_name("fifo")
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe, open(path, "wb", 0) as log:
        log.write(b"old")
        for target in (fifo, Path(os.devnull), Path(f"/dev/fd/{log.fileno()}")):
            with output(target) as stream:
                stream.write(b"er")
        log.write(b" oak")
        assert pipe.read() == b"er"
    assert fifo.is_fifo() and path.read_bytes() == b"older oak"


def test_a_gz_name_is_compressed(tmp_path):
    with output(tmp_path / "trees.gz") as stream:
        stream.write(b"oak")
    assert gzip.decompress((tmp_path / "trees.gz").read_bytes()) == b"oak"


@pytest.mark.parametrize("name", ["missing/out", ".", "file/out"])
def test_an_unwritable_path_fails_on_entry(path, name):
    with pytest.raises(GrammarlabError, match="cannot write"):
        output(path.parent / name).__enter__()

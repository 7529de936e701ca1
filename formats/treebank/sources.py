"""Where treebanks come from: files, folders, standard input and NLTK's data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from grammarlab.errors import GrammarlabError
from grammarlab.formats.files import is_standard, read_text, source_name

SUFFIXES = (".mrg", ".psd", ".tree", ".trees", ".ptb", ".penn", ".parse")
NLTK_SAMPLE = "nltk:treebank"
_PAPERWORK = ("readme", "license", "licence", "copying")


def treebank_texts(
    source: str | Path | None, encoding: str | None, notice: Callable[[str], None]
) -> Iterator[tuple[str, str]]:
    """The name and the text of each file that a source stands for."""
    path = None if source is None else Path(source)
    if is_nltk(source):
        yield from _nltk_sample(str(source))
    elif path is not None and is_folder(path):
        for member in _members(path, notice):
            yield str(member), read_text(member, encoding)
    else:
        yield source_name(path), read_text(path, encoding, "a treebank")


def is_nltk(source: str | Path | None) -> bool:
    return str(source).startswith("nltk:")


def is_folder(path: Path | None) -> bool:
    return path is not None and not is_standard(path) and path.is_dir()


def _members(folder: Path, notice: Callable[[str], None]) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    chosen = [path for path in files if path.name.lower().removesuffix(".gz").endswith(SUFFIXES)]
    chosen = chosen or [path for path in files if not path.name.lower().startswith(_PAPERWORK)]
    if not chosen:
        raise GrammarlabError(f"the folder {folder} holds no treebank files")
    if others := sorted(set(files) - set(chosen)):
        names = ", ".join(str(path.relative_to(folder)) for path in others[:5])
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        notice(f"{folder}: left out {names}{more}; name a file to have it read")
    return chosen


def _nltk_sample(name: str) -> Iterator[tuple[str, str]]:
    if name != NLTK_SAMPLE:
        raise GrammarlabError(f"unknown corpus {name}; use {NLTK_SAMPLE}, or name a folder")
    from nltk.corpus import treebank

    try:
        files = treebank.fileids()
    except LookupError:
        raise GrammarlabError(
            "NLTK's treebank sample is not installed; run `python -m nltk.downloader treebank`, "
            "or set NLTK_DATA to the folder that holds it"
        ) from None
    for file in files:
        yield f"{name}/{file}", treebank.raw(file)

"""Where treebanks come from: files, folders, standard input and NLTK's data."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.files import is_standard, is_typed, read_lines, source_name
from grammarlab.formats.treebank.detection import is_xml_treebank
from grammarlab.running import Notice

Source = str | Path

SUFFIXES = (
    *(".mrg", ".psd", ".tree", ".trees", ".ptb", ".penn", ".parse", ".tbf", ".gld", ".bracket"),
    *(".dbr", ".discbracket", ".export", ".negra", ".conllu"),
)
NLTK_SAMPLE = "nltk:treebank"
_PAPERWORK = ("readme", "license", "licence", "copying")


def treebank_files(
    source: Source | None, encoding: str | None, notice: Notice, wanted: str = "a treebank"
) -> Iterator[tuple[str, Iterator[str]]]:
    """The name and the lines of each file that a source stands for."""
    path = None if source is None else Path(source)
    if path is None and is_typed(path):
        raise GrammarlabError(f"this command needs {wanted}: name one, or pipe one in")
    if str(source).startswith("nltk:"):
        yield from _nltk_sample(str(source))
    elif path is not None and not is_standard(path) and path.is_dir():
        for member in members(path, encoding, notice):
            yield str(member), read_lines(member, encoding)
    else:
        yield source_name(path), read_lines(path, encoding)


def is_one_text(source: Source | None) -> bool:
    """Whether a source is a file or standard input."""
    return is_standard(source) or not (
        str(source).startswith("nltk:") or Path(str(source)).is_dir()
    )


def _is_treebank(path: Path, encoding: str | None) -> bool:
    name = path.name.lower().removesuffix(".gz")
    if not name.endswith(".xml"):
        return name.endswith(SUFFIXES)
    # An XML file beside a treebank often only describes it.
    try:
        return is_xml_treebank(read_lines(path, encoding))
    except InputError:
        return True  # Reading it will report the fault.


def members(folder: Path, encoding: str | None, notice: Notice) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    chosen = [path for path in files if _is_treebank(path, encoding)]
    chosen = chosen or [path for path in files if not path.name.lower().startswith(_PAPERWORK)]
    if not chosen:
        raise GrammarlabError(f"the folder {folder} holds no treebank files")
    if others := sorted(set(files) - set(chosen)):
        names = ", ".join(str(path.relative_to(folder)) for path in others[:5])
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        notice(f"{folder}: left out {names}{more}; name a file to have it read")
    return chosen


def _nltk_sample(name: str) -> Iterator[tuple[str, Iterator[str]]]:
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
        yield f"{name}/{file}", iter(treebank.raw(file).split("\n"))

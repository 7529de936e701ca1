"""Grammars and societies in and out, whatever the format: read by content, written by name."""

from __future__ import annotations

import codecs
import re
import warnings
from collections.abc import Callable
from pathlib import Path

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files
from grammarlab.formats.kinds import EMPTY, check_notation, refusal
from grammarlab.formats.nltk_names import restore_labels
from grammarlab.formats.rulefile import read_rules, write_rules
from grammarlab.formats.rulefile.frame import check_frame
from grammarlab.grammar import Grammar
from grammarlab.society import Society

WANTED = "a grammar or a society"
_NO_RULE = (
    "no line is a rule such as NP -> DT NN; if these are sentences, check the order of "
    "the arguments, and for BitPar's files see `grammarlab convert`"
)
_NO_RULES = re.compile(r"^[^\S\n]*+[#%].*", re.M)
_LINES_TO_TELL = 50

# The magic number and the first byte of a page: a rule file may well start with a label PAR1.
_PARQUET = b"PAR1\x15"
_REENCODED = tuple("\ufeffPAR1\x15".encode(code) for code in ("utf-16-le", "utf-8"))


def load(
    path: str | Path | None,
    encoding: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
    trees: bool = True,
) -> Grammar | Society:
    """A rule file or a Parquet file; None is standard input.

    Without `trees`, a grammar's trees are not read. A society always has its own.
    """
    data = files.read_bytes(None if path is None else Path(path), WANTED)
    return loads(data, files.source_name(path), encoding, warn, trees)


def loads(
    data: bytes,
    source: str = "input",
    encoding: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
    trees: bool = True,
) -> Grammar | Society:
    """`load`, from bytes."""
    if is_parquet(data):
        from grammarlab.formats.parquet import read_parquet

        return read_parquet(data, source, trees)
    return read_rules(rule_text(data, source, encoding), source, warn, trees)


def load_grammar(
    path: str | Path | None,
    encoding: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
    trees: bool = True,
) -> Grammar:
    """As `load`, but a society is refused."""
    return only_grammar(load(path, encoding, warn, trees))


def only_grammar(value: Grammar | Society) -> Grammar:
    if isinstance(value, Society):
        raise GrammarlabError(
            "this is a society, where a grammar is needed; call select(society) to make one of it"
        )
    return value


def save(value: Grammar | Society, path: str | Path) -> None:
    """Write the bytes of `dump`. The file changes at one stroke, or not at all."""
    with files.output(Path(path)) as stream:
        stream.write(dump(value, path))


def dump(value: Grammar | Society, path: str | Path | None = None) -> bytes:
    """The bytes for a file of this name: Parquet for `.parquet`, a rule file for `.rules`.

    Under any other name, or none, a grammar is a rule file and a society Parquet.
    """
    suffix = extension(path)
    if suffix == ".parquet" or (isinstance(value, Society) and suffix != ".rules"):
        from grammarlab.formats.parquet import write_parquet

        return write_parquet(value)
    return write_rules(only_grammar(value)).encode("utf-8", "backslashreplace")


def extension(path: str | Path | None) -> str:
    """In lower case, and seeing through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix if path else ""


def is_parquet(data: bytes) -> bool:
    """Whether either end looks like Parquet, so that a damaged file is still known as one."""
    return bool(data) and (_PARQUET.startswith(data[:5]) or data.endswith(b"\0PAR1"))


def rule_text(data: bytes, source: str, encoding: str | None = None) -> str:
    """The text of what should be a rule file. Other kinds of input are refused by name."""
    if data.startswith(_REENCODED):
        message = (
            "this Parquet file was re-encoded as text, as PowerShell's | and > do; write it with -o"
        )
        raise InputError(message, source)
    if data.removeprefix(codecs.BOM_UTF8).startswith(b"%format"):
        return _own_text(data, source)
    text = files.decode(data, source, encoding)
    if not text.strip():
        raise InputError(f"expected {WANTED}, but {EMPTY}", source)
    if re.search(r"^%format\b", text, re.M):
        return text
    rules = _NO_RULES.sub("", text)
    check_notation(rules, source)
    lines = rules.strip().split("\n", _LINES_TO_TELL)[:_LINES_TO_TELL]
    if not lines[0] or re.search("->|→|=>", rules):
        problem = refusal(lines[0], "grammar")
    else:
        problem = next(filter(None, (refusal(line, "grammar") for line in lines)), _NO_RULE)
    if problem and not re.match(r"\s*%[a-z]", text):
        raise InputError(f"expected {WANTED}, but {problem}", source)
    return restore_labels(text)


def _own_text(data: bytes, source: str) -> str:
    """Our format is UTF-8, whatever encoding a command was given for its other files."""
    try:
        return files.decode(data, source, "utf-8")
    except InputError as error:
        # A cut can fall inside a character.
        lines = re.sub(r"#.*", "#", data.decode("ascii", "replace")).split("\n")
        check_frame(lines, [i for i, line in enumerate(lines) if "%" in line], source)
        cause = error.message.partition(";")[0]
        remedy = "save it as UTF-8"
        if "->".encode("utf-16-le") in data or "%forbid".encode("utf-16-le") in data:
            remedy = "PowerShell's >> appends UTF-16, so add lines in an editor"
        message = f"{cause}, which a rule file with %format must be; {remedy}"
        raise InputError(message, source, error.line) from None

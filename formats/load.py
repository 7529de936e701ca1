"""Grammars and societies in and out, whatever the format: read by content, written by name."""

from __future__ import annotations

import codecs
import os
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files
from grammarlab.formats.kinds import EMPTY, check_notation, refusal
from grammarlab.formats.nltk_names import restore_labels
from grammarlab.formats.rulefile import read_rules, write_rules
from grammarlab.formats.rulefile.frame import check_frame
from grammarlab.formats.rulefile.including import Text, has_include, included
from grammarlab.formats.rulefile.reader import has_features
from grammarlab.grammar import Grammar
from grammarlab.society import Society

WANTED = "a grammar or a society"
_NO_RULE = (
    "no line is a rule such as NP -> DT NN; if these are sentences, check the order of "
    "the arguments, and for BitPar's files see `grammarlab convert`"
)
_NO_RULES = re.compile(r"^[^\S\n]*+[#%].*", re.M)
_LINES_TO_TELL = 50
_INCLUDING = re.compile(rb"(?:^|[\r\n])[ \t\x80-\xff]*+%[ \t]*+include\b")

# The magic number and the first byte of a page: a rule file may well start with a label PAR1.
_PARQUET = b"PAR1\x15"
_REENCODED = tuple("\ufeffPAR1\x15".encode(code) for code in ("utf-16-le", "utf-8"))


def load(
    path: str | Path | None,
    encoding: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
    trees: bool = True,
    without: Sequence[str] = (),
) -> Grammar | Society:
    """A rule file or a Parquet file; None is standard input.

    Without `trees`, a grammar's trees are not read. A society always has its own. A feature grammar
    is read `without` the features named.
    """
    data = files.read_bytes(None if path is None else Path(path), WANTED)
    return loads(data, files.source_name(path), encoding, warn, trees, path, without)


def loads(
    data: bytes,
    source: str = "input",
    encoding: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
    trees: bool = True,
    path: str | Path | None = None,
    without: Sequence[str] = (),
) -> Grammar | Society:
    """`load`, from bytes. To follow an %include, it needs the `path` that they came from."""
    text = "" if is_parquet(data) else rule_text(data, source, encoding)
    if without and not has_features(text):
        raise InputError("--without names features, and this grammar has none", source)
    if is_parquet(data):
        from grammarlab.formats.parquet import read_parquet

        return read_parquet(data, source, trees)
    text += "".join(f"\n\n%without {' '.join(names.split())}" for names in without)
    return read_rules(text, source, warn, trees, included_texts(text, path, encoding))


def included_texts(text: str, path: str | Path | None, encoding: str | None = None) -> list[Text]:
    """The files that a rule file includes. A pipe lies in no folder, and so finds none."""

    def read(other: Path) -> str:
        if is_parquet(data := files.read_bytes(other.absolute())):
            message = "only a rule file can be included; `grammarlab convert` makes one of this"
            raise InputError(message, str(other))
        return rule_text(data, str(other), encoding)

    if path is None or files.is_standard(path) or not has_include(text) or not Path(path).is_file():
        return []
    return included(Text(text, str(path)), Path(path), read)


def included_paths(path: Path, encoding: str | None = None) -> list[Path]:
    """A file with a fault gives no paths. Loading it will report the fault."""
    try:
        text = rule_text(files.read_bytes(path), str(path), encoding)
        return [Path(source) for _, source in included_texts(text, path, encoding)]
    except (GrammarlabError, OSError):
        return []


def protect_including(path: str | Path | None) -> None:
    """Refuse to replace a file that has %include: it holds someone's own lines, kept apart."""
    if path is None or files.is_standard(path) or not os.path.isfile(path):
        return
    # The encoding need not be known to find a word of ASCII, and an unreadable file has none.
    with suppress(OSError, InputError):
        data = files.read_bytes(Path(path))
        if not is_parquet(data) and _INCLUDING.search(data.replace(b"\0", b"")):
            raise GrammarlabError(
                f"{path} has an %include line, and the result would replace it with one large "
                "file; name another with -o, or retrain only the included file"
            )


def load_grammar(path: str | Path | None, warn: Callable[[str], None] = warnings.warn) -> Grammar:
    """As `load`, but a society is refused."""
    return only_grammar(load(path, warn=warn))


def only_grammar(value: Grammar | Society) -> Grammar:
    if isinstance(value, Society):
        raise GrammarlabError(
            "this is a society, where a grammar is needed; call select(society) to make one of it"
        )
    return value


def save(value: Grammar | Society, path: str | Path) -> None:
    """Write the bytes of `dump`. The file changes at one stroke, or not at all."""
    protect_including(path)
    with files.output(Path(path)) as stream:
        stream.write(dump(value, path))


def dump(value: Grammar | Society, path: str | Path | None = None) -> bytes:
    """The bytes for a file of this name: Parquet for `.parquet`, a rule file for `.rules`.

    Under any other name, or none, a grammar is a rule file and a society Parquet.
    """
    suffix = extension(path)
    check_name(path)
    if suffix == ".parquet" or (isinstance(value, Society) and suffix != ".rules"):
        from grammarlab.formats.parquet import write_parquet

        return write_parquet(value)
    return write_rules(only_grammar(value)).encode("utf-8", "backslashreplace")


def check_name(path: str | Path | None) -> None:
    """Of a file to be written. It may well be the feature grammar that was read."""
    if extension(path) == ".fcfg":
        raise GrammarlabError(
            "feature grammars are read, but not written; name a .rules file, which will have a "
            "label for each combination of features"
        )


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
    if not lines[0] or re.search(r"->|→|=>|\{if |\[\*", rules):
        problem = refusal(lines[0], "grammar")
    else:
        problem = next(filter(None, (refusal(line, "grammar") for line in lines)), _NO_RULE)
    if problem and not (re.match(r"\s*%[a-z]", text) or has_include(text)):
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

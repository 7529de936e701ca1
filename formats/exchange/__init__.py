"""A grammar or a society in any format that grammarlab writes."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from grammarlab.errors import GrammarlabError
from grammarlab.formats.exchange import bitpar, nltk_text
from grammarlab.formats.load import check_name, dump, extension, only_grammar
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import ANY_START
from grammarlab.society import Society

FORMATS = ("rules", "parquet", "cfg", "pcfg", "bitpar", "discodop")
WITH_LEXICON = {"bitpar": bitpar.write_bitpar, "discodop": bitpar.write_discodop}


class Converted(NamedTuple):
    """The main file, and for BitPar and disco-dop the lexicon."""

    data: bytes
    lexicon: bytes | None = None


def format_of(path: str | Path | None) -> str:
    """The format that a file's extension names, or else "rules"."""
    name = extension(path).removeprefix(".")
    check_name(path)
    return name if name in FORMATS else "rules"


def convert(
    value: Grammar | Society,
    to: str,
    drop_weights: bool = False,
    warn: Callable[[str], None] = warnings.warn,
) -> Converted:
    """Only Parquet holds a society."""
    if to not in FORMATS:
        raise GrammarlabError(f"unknown format {to!r}; choose from {', '.join(FORMATS)}")
    if to in ("rules", "parquet"):
        return Converted(dump(value, Path(f"grammar.{to}")))
    grammar = only_grammar(value)
    if to in WITH_LEXICON:
        texts = WITH_LEXICON[to](grammar)
    elif to == "pcfg":
        texts = (nltk_text.write_pcfg(grammar), "")
    else:
        texts = (nltk_text.write_cfg(grammar, drop_weights), "")
    if grammar.helpers or grammar.start == ANY_START:
        warn("the export needs helper labels, which will show in another parser's trees")
    settings = grammar.settings
    fallbacks = {"%unknown": settings.unknown is not None, "%backoff": settings.backoff}
    if lost := " and ".join(name for name, used in fallbacks.items() if used):
        warn(f"the export has the rules alone, without {lost}: it parses only what they cover")
    data, lexicon = (text.encode("utf-8", "backslashreplace") for text in texts)
    return Converted(data, lexicon if to in WITH_LEXICON else None)

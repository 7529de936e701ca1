"""Formats that look like bracketed trees but cannot be read as such, each with its remedy."""

import re

SINICA = r"[^\s():]{1,20}\(\w{1,20}:[^\s():]{1,20}[:(]"

_FORMATS = {
    r"\s\{(?:[A-Za-z]{4,40}=[^{}]*+\}\s*+\)|\w{1,40}=[^{}]*+\}\{\w{1,40}=)": (
        "these are layered leaves, as in the Starlang treebanks, and any layer may be the word; "
        "keep one layer, so that each leaf is (TAG word)"
    ),
    r"/[A-Z]{2,3} \+ \S{1,40}/[A-Z]{2}|[\uac00-\ud7a3]/(?:NN[GPB]|N[PR]|V[VAX]|MA[GJ]|MM|IC)\b": (
        "this is the Sejong format, whose leaves are morpheme/TAG + morpheme/TAG; "
        "convert each word or each morpheme to (TAG word)"
    ),
    r'\(\w++\s++(?::[A-Z][\w-]*+\s++\(|:t\s++")': (
        "this is the CGEL format, with roles before its brackets; "
        "export the trees as Penn-style brackets"
    ),
    rf"\A(?:#\S{{0,40}}\s?)?{SINICA}": (
        "this is the Sinica format; convert it to Penn-style brackets, "
        "for instance with NLTK's sinica_treebank reader"
    ),
}
_ANY = re.compile("|".join(f"({pattern})" for pattern in _FORMATS))


def refusal(text: str) -> str | None:
    """Why a tree cannot be read, if it is in one of these formats."""
    match = _ANY.search(text)
    return list(_FORMATS.values())[match.lastindex - 1] if match and match.lastindex else None

"""The words of a sentence: NLTK's Treebank tokenizer, brought into line with a lexicon."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import accumulate, pairwise

from nltk.tokenize import NLTKWordTokenizer

from grammarlab.tree import escape_brackets

_OPENING_DOUBLE = ("``", '"', "“", "„", "«")
_CLOSING_DOUBLE = ("''", '"', "”", "»")
_DASHES = ("--", "—", "–", "-")
# For a token, the spellings to try if the lexicon lacks the one in the text.
_SPELLINGS = {
    "“": _OPENING_DOUBLE,
    "``": _OPENING_DOUBLE,
    "”": _CLOSING_DOUBLE,
    "''": _CLOSING_DOUBLE,
    "‘": ("`", "‘", "'", *_OPENING_DOUBLE),
    "'": ("'", "’", *_CLOSING_DOUBLE),
    "[": ("-LSB-", "-LRB-"),
    "]": ("-RSB-", "-RRB-"),
    "{": ("-LCB-", "-LRB-"),
    "}": ("-RCB-", "-RRB-"),
    "…": ("...",),
    "...": ("…",),
    **dict.fromkeys(("--", "—", "–"), _DASHES),
}

# NLTK sees a copy of the same length, in which each quote shows whether it opens or closes.
_OPENS = r"(?<![^\s(\[{“‘—–])"
_DISGUISES = [
    (re.compile(pattern), stand_in)
    for pattern, stand_in in (
        ("[\u200b\ufeff]", " "),
        (rf"{_OPENS}[\"“”„«»](?=\S)|[„«](?=\s)", "“"),
        (rf"[\"«»]|(?!{_OPENS})“", "”"),
        (rf"{_OPENS}'(?=[^\W\d])(?!(?:s|re|ve|ll|m|d|n|em)\b)", "‘"),
        ("’", "'"),
        (r"(?<=[A-Z])&(?=[A-Z])", "x"),
        (r"\b(?:https?://|www\.)\S*[\w/]|(?<![\w.+-])[\w.+-]+@\w[\w.-]*\w", "x"),
    )
]
_MARK = re.compile(r"[…¿¡—–]")
_MARK_OR_HYPHEN = re.compile(r"[…¿¡—–]|(?<=[^\W_])-(?=[^\W_])")
_COMPOUND = re.compile(r"[a-z]{4,}-[a-z]{4,}")
_LONGEST_JOIN = 4

_Token = tuple[str, int, int]


class WordSplitter:
    def __init__(self, lexicon: Collection[str]) -> None:
        self.lexicon = lexicon
        self.tokenizer = NLTKWordTokenizer()
        # Newer treebanks make three words of "well-known", so their lexicons have few compounds.
        compounds = sum(bool(_COMPOUND.fullmatch(word)) for word in lexicon)
        splits_compounds = "-" in lexicon and 100 * compounds < len(lexicon)
        self.marks = _MARK_OR_HYPHEN if splits_compounds else _MARK

    def __call__(self, text: str) -> list[_Token]:
        """Each word with its start and end in `text`."""
        tokens = list(self._tokens(text))
        words = []
        first = 0
        while first < len(tokens):
            last = self._last_of_word(text, tokens, first)
            token, start, end = tokens[first][0], tokens[first][1], tokens[last][2]
            word = self._spelled(text[start:end], token if first == last else "")
            if (
                text[end : end + 1] == "."
                and word not in self.lexicon
                and f"{word}." in self.lexicon
            ):
                word += "."  # One full stop ends both an abbreviation and its sentence.
            words.append((word, start, end))
            first = last + 1
        return words

    def _tokens(self, text: str) -> Iterator[_Token]:
        for pattern, stand_in in _DISGUISES:
            text = _overwritten(text, pattern, stand_in)
        tokens = self.tokenizer.tokenize(self.marks.sub(r" \g<0> ", text))
        places = [place for place, character in enumerate(text) if not character.isspace()]
        bounds = pairwise(accumulate(map(len, tokens), initial=0))
        for token, (start, end) in zip(tokens, bounds, strict=True):
            yield token, places[start], places[end - 1] + 1

    def _last_of_word(self, text: str, tokens: list[_Token], first: int) -> int:
        """Tokens that the lexicon has as one word, such as "can't" or "US$", stay one."""
        for last in range(min(first + _LONGEST_JOIN, len(tokens)) - 1, first, -1):
            word = self._spelled(text[tokens[first][1] : tokens[last][2]], "")
            if word in self.lexicon and tokens[last][0] != "." and any(map(str.isalpha, word)):
                return last
        return first

    def _spelled(self, written: str, token: str) -> str:
        word = escape_brackets(written)
        plain = unicodedata.normalize("NFC", word).replace("\u00ad", "")
        others = _SPELLINGS.get(token) or (
            plain,
            plain.replace("’", "'"),
            plain.replace("'", "’"),
            plain.replace("/", "\\/"),
        )
        return next((spelling for spelling in (word, *others) if spelling in self.lexicon), word)


def _overwritten(text: str, pattern: re.Pattern[str], stand_in: str) -> str:
    return pattern.sub(lambda match: stand_in * len(match[0]), text)

"""The words of a sentence, cut as in the Penn Treebank and brought into line with a lexicon."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterator
from itertools import pairwise

import regex

from grammarlab.tokenization.boundaries import EMOJI, ET_CETERA, LIST_NUMBER, SUPERSCRIPT, TAIL
from grammarlab.tree import escape_brackets

_OPENING_DOUBLE = ("``", '"', "“", "„", "«")
_CLOSING_DOUBLE = ("''", '"', "”", "»")
# The spellings to try if the lexicon lacks the one in the text.
_OPENING = {
    **dict.fromkeys((*_OPENING_DOUBLE, "”", "»"), _OPENING_DOUBLE),
    **dict.fromkeys("'‘‚", ("`", "‘", "'", *_OPENING_DOUBLE)),
}
_SPELLINGS = {
    **dict.fromkeys((*_CLOSING_DOUBLE, "“"), _CLOSING_DOUBLE),
    **dict.fromkeys(("``", "„", "«"), _OPENING_DOUBLE),
    **dict.fromkeys("'’‘", ("'", "’", *_CLOSING_DOUBLE)),
    **dict.fromkeys(("--", "—", "–"), ("--", "—", "–", "-")),
    "[": ("-LSB-", "-LRB-"),
    "]": ("-RSB-", "-RRB-"),
    "{": ("-LCB-", "-LRB-"),
    "}": ("-RCB-", "-RRB-"),
    "…": ("...",),
    "...": ("…",),
}
_OPENS = regex.compile(r"(?<![^\s\p{Ps}“‘\"'—–])(?<!\S[\"']).\S")

_SPACE = r"\s\x1c-\x1f\u200b\ufeff"
_FOOTNOTE = rf"(?<=\p{{L}}{{3}}|\d{{4}}|\p{{P}}){SUPERSCRIPT}+"
_LETTERS = rf"(?:(?!{EMOJI}|{_FOOTNOTE})[^{_SPACE}\p{{P}}\p{{Sc}}<>`]|_)++"
_BREAK = r"[-‐\u00ad][ \t]*\n\s*"
_TOKEN = regex.compile(
    rf"""
    \b(?:https?://|www\.)[^\s<>"]*[\w/] | (?<![\w.+-])[\w.+-]++@\w[\w.-]*\w
    | {EMOJI} | {_FOOTNOTE} | -[LR][RSC]B- | \.{{2,}} | -{{2,}} | `` | ''
    | (?i:['’](?:\d0s|\d\d(?!['’])|em|til|tis|twas|cause|s|re|ve|ll|m|d|n['’]?))(?![\w'’]|[.,]\d)
    | (?P<word>
        (?:(?<![^\s(])[-.](?=\d))? {_LETTERS}
        (?: (?: (?<=\w){_BREAK}(?!(?:and|or|und|oder)\b) | \.?[-‐‑/] | ['’.·\\׳״]
              | (?<=\d)[,:](?=\d) | (?<=\p{{Lu}})&(?=\p{{Lu}}) ) {_LETTERS} )*+
        (?: \.(?![.\[]|{SUPERSCRIPT}) | -(?![-\w]) )?
      )
    | [^{_SPACE}]\p{{M}}*
    """,
    regex.VERBOSE,
)
# Where a token is cut once more.
_ENGLISH = r"(?<=\w)(?=(?:n['’]t|['’](?:s|re|ve|ll|m|d))(?:['’]\w+)?\.?\Z)"
_FUSED = r"(?<=\Acan)(?=not\Z)|(?<=\A(?:gon|wan))(?=na\Z)|(?<=\Agot)(?=ta\Z)"
_ELISION = r"(?<=\A(?:[cdjlmnst]|un|\w*qu|\w*ll)['’])(?=\w)"
_HYPHEN = r"(?<=[^\W_])(?=-\s*[^\W_])|(?<=[^\W_]-)(?=\s*[^\W_])"

_FINAL_STOP = regex.compile(rf"(?<!\.)\.(?={TAIL}\s*\Z)")
_LIST_STOP = regex.compile(rf"\s*({LIST_NUMBER})\.\s+(\w*)")
_ABBREVIATION = regex.compile(rf"{ET_CETERA}|(?:\p{{L}}{{1,2}}\.)+\p{{L}}")
_BROKEN = regex.compile(rf"(\w+)({_BREAK})(\w+)")
_COMPOUND = regex.compile(r"[a-z]{4,}-[a-z]{4,}")
_LONGEST_JOIN = 4

Word = tuple[str, int, int]


class WordSplitter:
    def __init__(self, lexicon: Collection[str], language: str) -> None:
        self.lexicon, self.language = lexicon, language
        cuts = [_ENGLISH, _FUSED] if language == "en" else []
        if language in ("fr", "it", "ca") or "l'" in lexicon or "l’" in lexicon:
            cuts.append(_ELISION)
        # Newer treebanks make three words of "well-known", so their lexicons have few compounds.
        compounds = sum(bool(_COMPOUND.fullmatch(word)) for word in lexicon if "-" in word)
        if "-" in lexicon and 100 * compounds < len(lexicon):
            cuts.append(_HYPHEN)
        self._cut = regex.compile("|".join(cuts) or "(?!)", regex.IGNORECASE)

    def __call__(self, text: str) -> list[Word]:
        """Each word with its start and end in `text`."""
        spans = list(self._spans(text))
        words = []
        first = 0
        while first < len(spans):
            last = self._last_of_word(text, spans, first)
            start, end = spans[first][0], spans[last][1]
            word = self._spelled(text[start:end], opens=bool(_OPENS.match(text, start)))
            if text[end : end + 1] == "." and self._lacks_stop(word):
                word += "."  # One full stop ends both an abbreviation and its sentence.
            words.append((word, start, end))
            first = last + 1
        return words

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        stops = list(self._stops(text))
        for begin, limit in pairwise((0, *stops, len(text))):
            for token in _TOKEN.finditer(text, begin, limit):
                start, end = token.span()
                if not token["word"]:
                    yield start, end
                elif "\n" in token[0] and "-" not in self._spelled(token[0]):
                    yield from self._pieces(text, start, end, after=text.rindex("\n", start, end))
                else:
                    yield from self._pieces(text, start, end, after=start)

    def _pieces(self, text: str, start: int, end: int, after: int) -> Iterator[tuple[int, int]]:
        cuts = (start + cut.start() for cut in self._cut.finditer(text[start:end]))
        for left, right in pairwise((start, *(cut for cut in cuts if cut > after), end)):
            yield right - len(text[left:right].lstrip()), right

    def _stops(self, text: str) -> Iterator[int]:
        """The places of the full stops that are words: after a list's number, and at the end."""
        if item := _LIST_STOP.match(text):
            number, word = item.groups()
            is_initial = len(number) == 1 and number.isupper() and word.lower() not in self.lexicon
            is_ordinal = self.language != "en" and word.islower()
            if not is_initial and not is_ordinal:
                yield item.end(1)
        if stop := _FINAL_STOP.search(text, item.end() if item else 0):
            yield from stop.span()

    def _lacks_stop(self, word: str) -> bool:
        if _ABBREVIATION.fullmatch(word):
            return f"{word}." in self.lexicon or word not in self.lexicon
        return f"{word}." in self.lexicon and word not in self.lexicon

    def _last_of_word(self, text: str, spans: list[tuple[int, int]], first: int) -> int:
        """Tokens that the lexicon has as one word, such as "can't" or "US$", stay one."""
        for last in range(min(first + _LONGEST_JOIN, len(spans)) - 1, first, -1):
            written = text[spans[first][0] : spans[last][1]]
            if " " in written or text[slice(*spans[last])] == ".":
                continue
            if self._spelled(written) in self.lexicon and any(map(str.isalpha, written)):
                return last
        return first

    def _spelled(self, written: str, opens: bool = False) -> str:
        if "\n" in written:
            written = _BROKEN.sub(self._mended, written)
        word = escape_brackets("".join(written.split()))
        if word in self.lexicon and not (opens and word == "'"):
            return word
        plain = unicodedata.normalize("NFC", word).replace("\u00ad", "")
        others = (
            (opens and _OPENING.get(word))
            or _SPELLINGS.get(word)
            or (
                plain,
                plain.replace("’", "'"),
                plain.replace("'", "’"),
                plain.replace("/", "\\/"),
            )
        )
        return next((spelling for spelling in others if spelling in self.lexicon), word)

    def _mended(self, broken: regex.Match[str]) -> str:
        """A word that a hyphen breaks at the end of a line."""
        left, hyphen, right = broken.groups()

        def knows(word: str) -> bool:
            return word in self.lexicon or word.lower() in self.lexicon

        if hyphen[0] == "\u00ad" or (knows(left + right) and not knows(f"{left}-{right}")):
            return left + right
        is_compound = knows(f"{left}-{right}") or (knows(left) and knows(right))
        is_syllable = (
            left.isalpha() and right.isalpha() and (left.isupper() or not right[0].isupper())
        )
        return left + right if is_syllable and not is_compound else f"{left}-{right}"

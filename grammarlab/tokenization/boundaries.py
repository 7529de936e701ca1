"""Where sentences end: where sentencex says so, as far as a treebank and its lexicon agree."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import regex
from sentencex import get_sentence_boundaries

EMOJI = r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|[#*\d]\ufe0f?\u20e3)\X)"
SUPERSCRIPT = "[⁰¹²³⁴-⁹]"
# What comes after a sentence's stop and still belongs to it: closing marks, footnotes and emoji.
TAIL = (
    rf"(?:[\"'“”‘’«»‹›\p{{Pe}}*†‡]|{SUPERSCRIPT}|\[[^\[\]]{{1,30}}\]|\(\d{{1,3}}\)"
    rf"|(?<=[.\d]),?\d{{1,3}}(?<=\p{{L}}{{3}}\.[\d,]+)"
    rf"|\s+(?:[»”]|''|\[\d[\d,–-]*\])(?!\w)|\s*{EMOJI})*+"
)
LIST_NUMBER = r"(?:\d{1,3}(?:\.\d{1,2})*|[A-Za-z]|[ivx]{2,4}|[IVX]{2,4})"
ET_CETERA = r"\b(?:etc|usw|enz|ecc|osv|itd)"

# sentencex keeps a quotation or a parenthesis whole, however long it is. Treebanks do not.
_HIDDEN = regex.compile(r"[\"`“”„‘‚«»‹›\p{Ps}\p{Pe}\s]|(?<!\w)['’]|['’](?!\w)")
_STOP = regex.compile(rf"([\p{{Sentence_Terminal}}…;]++){TAIL}")
_FINAL_STOP = regex.compile(rf"{_STOP.pattern}\s*\Z")
_NEXT = regex.compile(r"\s*[\"'`“„‘«»¿¡\p{Ps}]*(\w+|\S?)")
_LIST_NUMBER = regex.compile(rf"\s*{LIST_NUMBER}\.")
# Ends that sentencex passes over: before a footnote, or in an abbreviation that closes a clause.
_SURE_END = regex.compile(
    rf"(?:{ET_CETERA}|\bno)\K\.(?=\s+\p{{Lu}})|\w\.\p{{L}}\K\.(?=\s+I['’\s])"
    rf"|\p{{Ll}}{{4}}\K\.(?=[\d,]{{1,8}}\s+\p{{Lu}})"
)
# It takes "miss." for an abbreviation too, even before a capital.
_WORD_AND_STOP = regex.compile(r"(?<!\S)(\p{Ll}{2,})\.(?=\s+\p{Lu}\p{Ll})")
# A capital after an ordinal shows nothing in German, where nouns have one. An article before does.
_GERMAN_ORDINAL = regex.compile(
    r"(?i)\b(?:[ai]m|vom|zu[mr]|beim|[ai]ns|d(?:e[mnrs]|ie|as)|(?:[dkms]?ein|ihr|unser|jed|dies)"
    r"(?:e[mnrs]?)?|bis|und|ab|seit)\s+\d{1,3}\.\Z"
)
_CONTEXT = 40  # characters


class SentenceSplitter:
    def __init__(self, lexicon: Collection[str], language: str) -> None:
        self.lexicon, self.language = lexicon, language

    def __call__(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each sentence. Together they cover the text."""
        start = 0
        for end in self._candidates(text):
            if not self._goes_on(text, start, end):
                yield start, end
                start = end
        yield start, len(text)

    def is_finished(self, text: str) -> bool:
        """Whether a text ends its last sentence, even if a name or a number should come next."""
        text = text.rstrip()[-2 * _CONTEXT :]
        return bool(_FINAL_STOP.search(text)) and all(
            any(end == len(text) for _, end in self(f"{text} {word}")) for word in ("Zzz", "5 a")
        )

    def _candidates(self, text: str) -> Iterator[int]:
        plain = _HIDDEN.sub(" ", _STOP.sub(lambda stop: stop[1].ljust(len(stop[0])), text))
        found = get_sentence_boundaries(self.language, plain)
        ends = {one["start_index"] + len(one["text"].rstrip()) for one in found}
        ends.update(match.end() for match in _SURE_END.finditer(text))
        ends.update(
            match.end()
            for match in _WORD_AND_STOP.finditer(text)
            if match[0] not in self.lexicon
            and (match[1] in self.lexicon or (self.language == "en" and len(match[1]) > 3))
        )
        for stop in _STOP.finditer(text):
            is_spaced = text[stop.end() : stop.end() + 1].isspace() or not stop[0][0].isascii()
            if is_spaced and not ends.isdisjoint(range(stop.start() + 1, stop.end() + 1)):
                yield stop.end()

    def _goes_on(self, text: str, start: int, end: int) -> bool:
        before = text[max(start, end - _CONTEXT) : end]
        last = before.split()[-1].lstrip("([\"'“‘")
        first, following = _word_at(text, start), _word_at(text, end)
        if following in ",;:.?!)]" or _LIST_NUMBER.fullmatch(text, start, end):
            return True
        if self.language == "de" and _GERMAN_ORDINAL.search(before):
            return True
        is_word = last[-1] == "." and last[:-1] in self.lexicon and last not in self.lexicon
        if following[0].islower() and not first[:1].islower():
            is_item = _LIST_NUMBER.match(text, end) and _LIST_NUMBER.match(text, start)
            return not is_item and not (is_word and len(last) > 4 and last[0].isalpha())
        is_initial = len(last) == 2 and last.isupper() and self.language != "en"
        is_known = last[0].isalpha() and last in self.lexicon and not is_word
        is_name = following.istitle() and following != "I" and following.lower() not in self.lexicon
        return last[-1] == "." and (is_initial or is_known) and is_name


def _word_at(text: str, place: int) -> str:
    match = _NEXT.match(text, place)
    return match[1] if match else ""

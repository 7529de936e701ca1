"""Text as it is written, cut into the sentences and words that a grammar expects."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from grammarlab.errors import InputError
from grammarlab.formats.prose.detection import lacks_spaces
from grammarlab.tree import Sentence

_NO_SPACES = (
    "this script is written without spaces, so its words cannot be told apart; put spaces between "
    "them with a word segmenter for the language, and use --input words"
)


class Excerpt(Sentence):
    """A sentence of a text. For each word, `offsets` has the start and end of its characters."""

    offsets: tuple[tuple[int, int], ...] = ()


def split_text(
    lines: Iterable[str],
    lexicon: Collection[str] = frozenset(),
    source: str = "text",
    *,
    wrapped: bool = True,
    line: int = 1,
    offset: int = 0,
) -> Iterator[Excerpt]:
    """The sentences in lines without their ends, with words spelled as `lexicon` spells them.

    Unless the text is `wrapped`, no sentence goes on in the next line. `line` and `offset` say
    where in their source the lines begin.
    """
    # Imported here, since NLTK takes long to load and tokenized input can do without it.
    from grammarlab.formats.prose.boundaries import SentenceSplitter
    from grammarlab.formats.prose.words import WordSplitter

    def checked() -> Iterator[str]:
        for number, text in enumerate(lines, line):
            if lacks_spaces(text, lexicon.__contains__, longest=5):
                raise InputError(_NO_SPACES, source, number)
            yield text

    split_words = WordSplitter(lexicon)
    for start, text in SentenceSplitter(lexicon)(checked(), wrapped):
        if words := split_words(text):
            excerpt = Excerpt(word for word, _, _ in words)
            start += offset
            excerpt.offsets = tuple((start + begin, start + end) for _, begin, end in words)
            yield excerpt

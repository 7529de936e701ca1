"""What a caller may give as a sentence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from grammarlab.base.frozen import abridged, counted
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.tokenization import Tokenizer
from grammarlab.tree import Sentence
from grammarlab.tree.constraints import constraints_of

# A string is read as `parse` reads a line. Pairs are of a word and its tag.
Input = Sentence | str | Sequence[str] | Sequence[tuple[str, str]]

# What separates the items of a written tree. A no-break space does not.
_SPACE = re.compile(r"\s", re.ASCII)
_FORMS = "a sentence is a string, a list of words or a list of (word, tag) pairs"


def as_sentence(given: Input, tokenizer: Tokenizer) -> Sentence:
    if isinstance(given, Sentence):
        return given
    if isinstance(given, str):
        return tokenizer.sentence(given)
    if not isinstance(given, Iterable):
        raise GrammarlabError(_FORMS)
    tokens: list[Any] = list(given)
    if all(isinstance(token, str) for token in tokens):
        return Sentence(tuple(tokens))
    if all(isinstance(token, tuple | list) and len(token) == 2 for token in tokens):
        return Sentence(*zip(*tokens, strict=True))
    raise GrammarlabError(_FORMS)


def several(sentences: Iterable[Input]) -> Iterable[Input]:
    """Refuse one sentence in the place of many, whose letters or fields would each be parsed."""
    if isinstance(sentences, str | bytes | Sentence) or not isinstance(sentences, Iterable):
        raise GrammarlabError(
            f"expected a list of sentences, not {abridged(repr(sentences), 60)}; "
            "put a single sentence in a list, or give it to `parse`"
        )
    return sentences


def well_formed(sentence: Sentence, grammar: Grammar) -> Sentence:
    """Refuse a sentence whose tree would not read back as it was written."""
    (words, tags), constraints = sentence, constraints_of(sentence)
    for word in _unwritable(words):
        if not isinstance(word, str):
            raise GrammarlabError(f"the word {word!r} is not a string; {_FORMS}")
        if not word.strip():
            raise GrammarlabError(f"word {words.index(word) + 1} is empty; leave it out")
        # A hand-written grammar may have a word such as 'New York'.
        if not any(map(_SPACE.search, grammar.words)):
            raise GrammarlabError(
                f"the word {abridged(repr(word), 60)} holds white space; split it into words, "
                "or join its parts with a no-break space (U+00A0), as treebanks are read"
            )
    if tags is not None and len(tags) != len(words):
        raise GrammarlabError(
            f"the sentence has {counted(len(words), 'word')} and {counted(len(tags), 'tag')}; "
            "give each word one tag"
        )
    marks = [tag for _, tag in constraints.tags] + [span.label for span in constraints.brackets]
    for label in _unwritable([*(tags or ()), *marks]):
        raise GrammarlabError(
            f"{abridged(repr(label), 60)} cannot be a tag or a label; "
            "give a string that is not empty and has no white space"
        )
    return sentence


def _unwritable(items: Iterable[object]) -> list[object]:
    return [item for item in items if not isinstance(item, str) or not item or _SPACE.search(item)]

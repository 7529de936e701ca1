"""Sentences in which some brackets and tags are typed: `I saw [NP the man] today/NN`.

Ordinary words hold square brackets and slashes too, so the grammar's labels and words decide what
is a mark.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

from grammarlab.errors import InputError
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Node
from grammarlab.tree import Sentence
from grammarlab.tree.constraints import ANY_LABEL, annotated
from grammarlab.tree.labels import short_names, without_features
from grammarlab.tree.morphology import part_of_speech, word_class

_ESCAPED = re.compile(r"\\([\[\]])")
_BRACKET = re.compile(r"(?<!\\)[\[\]]")
_CLOSING = re.compile(r"(?<![\\\]])\]+\Z|(?<=\\\])\]+\Z")
_LIKE_LABEL = re.compile(r"[A-Z][-A-Z$]+|[a-z][a-z:~]+-[LR]")


class AnnotationReader:
    """It looks at the grammar only once a sentence has a square bracket or a slash."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar

    @cached_property
    def _functions(self) -> bool:
        return "keep-functions" in self._grammar.cleaning

    @cached_property
    def _nodes(self) -> set[Node]:
        table = self._grammar.rules
        return {node for rule in compress(table, ~table.is_pattern) for node in rule.nodes()}

    @cached_property
    def labels(self) -> set[str]:
        labels = {name for label, _ in self._nodes for name in (label, without_features(label))}
        return labels.union([ANY_LABEL], *map(short_names, labels if self._functions else ()))

    @cached_property
    def _tags(self) -> set[str]:
        """The labels that stand over a word, or have no rules."""
        built = [node for node in self._nodes if node.children]
        tags = {label for label, children in built if [*map(type, children)] == [str]}
        tags |= set(map(part_of_speech, tags))
        return tags | {node.label for node in self._nodes} - {node.label for node in built}

    @cached_property
    def _classes(self) -> set[str]:
        """Those such as NOUN-Gen, which stand over a tag, but may be typed as one."""
        return set(map(word_class, self._tags)) - self._tags

    @cached_property
    def _entries(self) -> set[Node]:
        """The nodes, also with the part of speech or the class for a tag that has features."""
        names = str, part_of_speech, word_class
        return {Node(name(label), below) for label, below in self._nodes for name in names}

    def is_annotated(self, tokens: Sequence[str]) -> bool:
        """Whether there is a closed bracket with a label, or a word with one of its own tags.

        Anything less may be a word, as cassette/CD, S/N and a lone [A are.
        """
        closed = False
        for token in reversed([t for t in tokens if "[" in t or "]" in t or "/" in t]):
            if closed and self._opens(token) and token[1:] in self.labels:
                return True
            closed = closed or "]" in token
            word, tag = self._tagged(token.rstrip("]"))
            if tag[:1].isupper() and Node(tag, (word,)) in self._entries:
                return True
        return False

    def doubtful(self, tokens: Sequence[str]) -> str | None:
        """In a sentence that is not annotated, why what looks like a mark is none."""
        for token in tokens:
            if self._opens(token) and _LIKE_LABEL.fullmatch(token, 1):
                label = token[1:]
                why = "is not closed" if label in self.labels else "names no label of the grammar"
                return f"{token} {why}, so it is read as a word"
            if (tag := self._tagged(token)[1])[:1].isupper() and tag in self._tags:
                return f"{token[:40]} is read as one word; with --input annotated, {tag} is its tag"
        return None

    def read(self, tokens: Sequence[str]) -> Sentence:
        """The words with all their marks. Other square brackets pair off, and stay in the words."""
        words: list[str] = []
        brackets: list[list] = []
        tags = []
        # The brackets that are open, with None for one that is part of a word.
        stack: list[list | None] = []
        for token in tokens:
            if self._opens(token):
                brackets.append([token[1:], len(words), None])
                stack.append(brackets[-1])
                continue
            body = _CLOSING.sub("", token)
            for mark in _BRACKET.findall(body):
                if mark == "[":
                    stack.append(None)
                elif stack and stack[-1] is None:
                    stack.pop()
            closed: list[list] = []
            for _ in range(len(token) - len(body)):
                if not stack and token != "]" and token not in self._grammar.words:
                    raise InputError(f"{token[:40]} closes no bracket; as a word, write ] as \\]")
                if stack and (bracket := stack.pop()):
                    closed.append(bracket)
                else:
                    body += "]"
            if body:
                word, tag = self._tagged(body)
                if tag in self._classes:
                    brackets.append([tag, len(words), len(words) + 1])
                elif tag:
                    tags.append((len(words), tag))
                words.append(_ESCAPED.sub(r"\1", word))
            for bracket in closed:
                if bracket[1] == len(words):
                    raise InputError(f"[{bracket[0]} ] is empty; put its words in it")
                bracket[2] = len(words)
        for bracket in filter(None, stack):
            raise InputError(
                f"[{bracket[0]} is not closed; end its last word with ] and a space, "
                "and write a [ that is part of a word as \\["
            )
        if not brackets and not tags:
            return Sentence(words)
        return annotated(words, map(tuple, brackets), tags, self._functions)

    def _opens(self, token: str) -> bool:
        """What is spelled like a label counts too, so that a slip in one is reported."""
        return (
            token.startswith("[")
            and (token[1:] in self.labels or bool(_LIKE_LABEL.fullmatch(token, 1)))
            and token not in self._grammar.words
        )

    def _tagged(self, token: str) -> tuple[str, str]:
        """The word, and its tag or "". The Penn Treebank writes a word's own slash as \\/."""
        word, _, tag = token.rpartition("/")
        if not word or not tag or word.endswith("\\"):
            return token, ""
        is_slip = _LIKE_LABEL.fullmatch(tag) and word.islower() and word in self._grammar.words
        is_tag = part_of_speech(tag) in self._tags or tag in self._classes or is_slip
        return (word, tag) if is_tag and token not in self._grammar.words else (token, "")

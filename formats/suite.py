"""A suite: one case a line, as docs/testing.md describes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

from grammarlab.base.limits import MAX_WORDS
from grammarlab.engine.tracing import rooted
from grammarlab.errors import InputError
from grammarlab.formats.files import read_lines, source_name
from grammarlab.formats.kinds import TAGGED, TREE, UNDERSCORED, refusal
from grammarlab.formats.rulefile.frame import check_marks
from grammarlab.formats.treebank import parse_trees, read_tree
from grammarlab.grammar import Grammar
from grammarlab.grammar.annotation import AnnotationReader
from grammarlab.running import Notice, log_notice
from grammarlab.tokenization import Tokenizer, marked_tokens
from grammarlab.tree import Tree
from grammarlab.tree.cases import Case, Suite
from grammarlab.tree.constraints import Constraints, constraints_of
from grammarlab.tree.spans import spans

KNOWN = "TODO"

# After one space, # before a number is the Penn Treebank's pound sign, and #owls is a word.
_COMMENT = re.compile(r"(?:\A\s?|\s\s|\t)#|\s#(?!\S|\s+\d)")
_JUDGEMENT = re.compile(rf"\s*(?P<known>{KNOWN}(?::\s*|\s+))?(?P<star>[*∗＊]\s*)?")
_OTHER_JUDGEMENT = re.compile(r"\?+[^\s?]|\?+\s+\w|[*∗＊]|%[A-Z]")
_ESCAPE = re.compile(rf"\\(?=#)|\A\\(?=[*∗＊?%]|{KNOWN})")
_OPENING = re.compile(r"(?<!\\)[\[(]([^\s\[\]()]*)(?=\s)")
_LIKE_TAG = re.compile(r"[^\\]/([^\W\d]{2}[^\s/]*)\Z")
_WORD = re.compile(r"[^\s\[\]()/.,?!;:]+")


def read_suite(
    path: Path | None, grammar: Grammar, encoding: str | None = None, notice: Notice = log_notice
) -> Suite:
    """The grammar's labels and words decide what is a mark, and how a sentence is tokenized."""
    return parse_suite(read_lines(path, encoding), grammar, source_name(path), notice)


def parse_suite(
    lines: Iterable[str], grammar: Grammar, source: str = "the suite", notice: Notice = log_notice
) -> Suite:
    reader, suite, lines = CaseReader(grammar), Suite(source=source), list(lines)
    check_marks("\n".join(line.rstrip() for line in lines), source)
    for number, line in enumerate(lines, 1):
        if not (text := without_comment(line)).strip():
            continue
        try:
            if not suite and not TREE.signature(text):
                _check_kind(text)
            suite.append(replace(reader.read(text), line=number))
        except InputError as error:
            raise InputError(error.message, source, number) from None
        for doubt in reader.doubts(suite[-1]):
            notice(f"{source}, line {number}: {doubt}")
    if not suite:
        raise InputError("there is no case in it; write one sentence a line", source)
    return suite


def without_comment(line: str) -> str:
    return _COMMENT.split(line, maxsplit=1)[0].rstrip()


def _check_kind(text: str) -> None:
    if mistake := refusal(text, "sentences", TAGGED, UNDERSCORED):
        finding = mistake.partition(";")[0]
        raise InputError(f"{finding}; name the grammar first, then a suite with a sentence a line")


def _ignore(message: str) -> None:
    """What cleaning takes from one tree is not worth a note."""


class CaseReader:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar, self._marks = grammar, AnnotationReader(grammar)
        self._tokenizer = Tokenizer(lambda: grammar.words, annotations=self._marks)

    def read(self, text: str) -> Case:
        text = _WORD.sub(self._composed, text)
        judgement = _JUDGEMENT.match(text)
        assert judgement is not None
        if not (text := text[judgement.end() :]):
            raise InputError(f"{judgement[0].strip()} stands alone; put its sentence after it")
        if _OTHER_JUDGEMENT.match(text):
            raise InputError(
                "a case is good, or has one star before it; put # before a doubtful one, "
                f"or \\ if {text[0]} is part of the sentence"
            )
        case = self._whole(text) if self.is_tree(text) else self._partial(_ESCAPE.sub("", text))
        if len(case.words) > MAX_WORDS:
            raise InputError(
                f"{len(case.words):,} words are over the limit of {MAX_WORDS:,}; "
                "write one sentence a line"
            )
        return replace(case, starred=bool(judgement["star"]), known=bool(judgement["known"]))

    def is_tree(self, text: str) -> bool:
        opening = re.match(r"\s*\(([^\s()]+)\s", text)
        return bool(TREE.signature(text) or (opening and opening[1] in self._marks.labels))

    def doubts(self, case: Case) -> Iterator[str]:
        """A slip in a mark would let a case pass or fail for no good reason."""
        labels = self._marks.labels
        used = [span.label for span in case.marks.brackets] + [tag for _, tag in case.marks.tags]
        for label in sorted(set(used) - labels):
            yield f"the grammar has no label {label}; check its spelling"
        for place, word in enumerate(() if case.tree else case.words):
            if place and word.removeprefix("-LRB-")[:1] == "*" and word not in self._grammar.words:
                yield "this star is read as text; one that judges a case must start its line"
            tag = found[1] if (found := _LIKE_TAG.search(word)) else ""
            if (tag[:2].isupper() or tag.upper() in labels) and word not in self._grammar.words:
                yield f"{word[:40]} is read as one word, as the grammar has no tag {tag[:40]}"

    def _composed(self, typed: re.Match[str]) -> str:
        """Some systems type an accent as a character of its own."""
        word, known = normalize("NFC", typed[0]), self._grammar.words
        return word if word != typed[0] and word in known and typed[0] not in known else typed[0]

    def _whole(self, text: str) -> Case:
        if text.count("(") > text.count(")"):
            raise InputError("this tree is not closed; write a whole tree on one line")
        tree = self.tree(text.replace(" \\# ", " # "))
        nodes = list(zip(tree.subtrees(), spans(tree), strict=True))
        brackets = tuple(span for node, span in nodes[1:] if not node.is_tag)
        tags = tuple((span.start, span.label) for node, span in nodes if node.is_tag)
        return Case(tree.sentence().words, Constraints(brackets or (nodes[0][1],), tags), tree)

    def tree(self, text: str, notice: Notice = _ignore) -> Tree:
        """As it stands if the grammar knows its labels, and else cleaned as a treebank's is."""
        grammar, tree = self._grammar, None
        with suppress(InputError):
            tree = read_tree(text)
        if tree is None or any(node.label not in self._marks.labels for node in tree.subtrees()):
            trees = parse_trees(text, cleaning=grammar.cleaning, bare_words=True, notice=notice)
            if len(trees) != 1:
                raise InputError(f"found {len(trees)} trees with words; write one on each line")
            tree = trees[0]
        return rooted(tree, grammar.start)

    def _partial(self, text: str) -> Case:
        for mark in _OPENING.finditer(text):
            is_apart = mark[0][0] == "[" and not text[: mark.start()][-1:].strip()
            if not is_apart and mark[1] in self._marks.labels and mark[1][:1].isalpha():
                raise InputError(
                    f"{mark[0]} would be part of a word; write [{mark[1]} ...] with square "
                    "brackets and a space on either side, or put \\ before a word's own ["
                )
        tokens = marked_tokens(text)
        for word in self._marks.read(tokens).words:
            is_stray = word.startswith("[") and word not in self._grammar.words
            if is_stray and not any(token.startswith("\\" + word[:2]) for token in tokens):
                like = get_close_matches(word[1:], self._marks.labels, 1) or ["NP"]
                raise InputError(
                    f"{word[:40]} names no label of the grammar; write [{like[0]} the owl], or "
                    "[? the owl] for any label, and a [ that is part of a word as \\["
                )
        sentence = self._tokenizer.marked(text)
        return Case(sentence.words, constraints_of(sentence))

"""Labelled bracket scores, as EVALB defines them (Sekine and Collins).

Unlike EVALB, a sentence without a usable parse counts against recall, the gold tags alone decide
what is punctuation, and the wrapper at the root is never a bracket. By default the punctuation of
other tag sets is left out too.

Dependencies get attachment scores, as in the CoNLL 2018 shared task: every word counts, and a
relation's subtype does not.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple, Self

import numpy as np

from grammarlab.base.display import shown
from grammarlab.base.frozen import abridged, read_only
from grammarlab.errors import GrammarlabError
from grammarlab.tree import Tree, escape_brackets
from grammarlab.tree.cleaning import under_root
from grammarlab.tree.dependencies import DEPENDENCIES, as_dependencies, universal
from grammarlab.tree.labels import category, without_indices
from grammarlab.tree.morphology import part_of_speech

Bracket = tuple[str, int, int]
Status = Literal["ok", "no parse", "other words"]

# With the later additions of OntoNotes and the web treebanks. Under these, EVALB's verdict stands.
_PENN_TAGS = frozenset(
    re.findall(
        r"\S+",
        "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM TO "
        "UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB # $ -LRB- -RRB- -LCB- -RCB- -LSB- -RSB- "
        "ADD AFX GW HYPH NFP X XX",
    )
)
_BRACKET = re.compile(r"[-#*][LR][RSC]B[-#*]")
# Unicode calls these punctuation, but they are read aloud.
_SIGNS = "%‰&#@§′″％＆"


@dataclass(frozen=True)
class Params:
    """EVALB's parameters. The two mappings take a label or word to the one that it counts as.

    EVALB lacks the last two. With `functions`, brackets match only if their function tags do too.
    With `other_punctuation`, a punctuation mark is deleted if its tag is not the Penn Treebank's.
    """

    labelled: bool = True
    deleted: frozenset[str] = frozenset()
    deleted_for_length: frozenset[str] = frozenset()
    equal_labels: Mapping[str, str] = field(default_factory=dict)
    equal_words: Mapping[str, str] = field(default_factory=dict)
    cutoff: int = 40
    max_errors: int = 10
    functions: bool = False
    other_punctuation: bool = False

    def __repr__(self) -> str:
        kind = (
            "unlabelled" if not self.labelled else "labelled" + " with functions" * self.functions
        )
        deleted = abridged(" ".join(sorted(self.deleted)), 50) or "nothing"
        deleted += " and other punctuation" * self.other_punctuation
        equal = abridged(" ".join(map("=".join, self.equal_labels.items())), 40) or "none"
        return f"<Params: {kind}; deletes {deleted}; equal labels {equal}; cutoff {self.cutoff}>"

    @cached_property
    def deleted_phrases(self) -> frozenset[str]:
        """As in EVALB, a phrase goes if its label equals a deleted one, but a word does not."""
        return frozenset(self.equal_labels.get(label, label) for label in self.deleted)

    def deletes(self, tag: str, word: str) -> bool:
        if tag in self.deleted:
            return True
        return self.other_punctuation and tag not in _PENN_TAGS and is_punctuation(word)


COLLINS = Params(
    deleted=frozenset({"TOP", "-NONE-", ",", ":", "``", "''", "."}),
    deleted_for_length=frozenset({"-NONE-"}),
    equal_labels={"PRT": "ADVP"},
)
DEFAULT = replace(COLLINS, other_punctuation=True)


class Comparison(NamedTuple):
    """One parse beside its gold tree. Brackets span the `words` that are not deleted."""

    status: Status
    length: int
    words: int
    right_tags: int
    gold: Counter[Bracket]
    test: Counter[Bracket]

    @property
    def matched(self) -> Counter[Bracket]:
        return self.gold & self.test

    @property
    def crossing(self) -> int:
        """How many of the parse's brackets overlap a gold one with neither inside the other."""
        return sum(
            count
            for (_, start, end), count in (self.test - self.gold).items()
            if any(a < start < b < end or start < a < end < b for _, a, b in self.gold)
        )


class Counts(NamedTuple):
    """Numbers of brackets, and the scores from 0 to 100 that they give."""

    matched: int
    gold: int
    test: int

    @property
    def precision(self) -> float:
        return _percent(self.matched, self.test)

    @property
    def recall(self) -> float:
        return _percent(self.matched, self.gold)

    @property
    def f1(self) -> float:
        return _percent(2 * self.matched, self.gold + self.test)


class Scores:
    """The scores of a set of sentences, from 0 to 100. The arrays go by sentence."""

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self.comparisons = tuple(comparisons)
        self.sentences = len(comparisons)
        self.matched = np.array([one.matched.total() for one in comparisons], np.int64)
        self.gold = np.array([one.gold.total() for one in comparisons], np.int64)
        self.test = np.array([one.test.total() for one in comparisons], np.int64)
        self.lengths = np.array([one.length for one in comparisons], np.int64)
        self.parsed = np.array([one.status == "ok" for one in comparisons], bool)
        self.exact = self.parsed & (self.matched == self.gold) & (self.matched == self.test)
        for array in (self.matched, self.gold, self.test, self.lengths, self.parsed, self.exact):
            read_only(array)
        self.total = Counts(int(self.matched.sum()), int(self.gold.sum()), int(self.test.sum()))
        self.precision = self.total.precision
        self.recall = self.total.recall
        self.f1 = self.total.f1
        self.exact_match = _percent(int(self.exact.sum()), self.sentences)

    def __repr__(self) -> str:
        return f"<F1 {self.f1:.2f}, exact match {self.exact_match:.2f}, {self.sentences} sentences>"

    _repr_html_ = shown

    @property
    def tag_accuracy(self) -> float:
        right = sum(one.right_tags for one in self.comparisons)
        return _percent(right, sum(one.words for one in self.comparisons))

    def subset(self, keep: np.ndarray | Sequence[bool]) -> Self:
        """The scores of the sentences that a mask picks."""
        return type(self)([one for one, kept in zip(self.comparisons, keep, strict=True) if kept])

    def by_label(self) -> dict[str, Counts]:
        """The brackets of each label, commonest in the gold trees first."""
        matched, gold, test = (Counter[str]() for _ in range(3))
        for one in self.comparisons:
            for tally, brackets in ((matched, one.matched), (gold, one.gold), (test, one.test)):
                tally.update(label for label, _, _ in brackets.elements())
        labels = sorted(gold | test, key=lambda label: (-gold[label], label))
        return {label: Counts(matched[label], gold[label], test[label]) for label in labels}


class AttachmentScores(Scores):
    """Each "bracket" is an arc: a relation, a word's position, and that of its head."""

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        super().__init__(comparisons)
        arcs = ((_unlabelled(one.gold), _unlabelled(one.test)) for one in comparisons)
        self.attached = read_only(np.array([len(gold & test) for gold, test in arcs], np.int64))
        self.uas = _percent(int(self.attached.sum()), self.total.gold)
        self.las = self.recall

    def __repr__(self) -> str:
        return f"<UAS {self.uas:.2f}, LAS {self.las:.2f}, {self.sentences} sentences>"


def score(gold: Sequence[Tree], parses: Sequence[Tree | None], params: Params = DEFAULT) -> Scores:
    """Score parses against gold trees, one for one. None stands for a failed parse.

    A gold treebank that was read from CoNLL-U gives `AttachmentScores`, which have no `params`.
    """
    if len(gold) != len(parses):
        raise GrammarlabError(f"there are {len(gold)} gold trees but {len(parses)} parses")
    if DEPENDENCIES in getattr(gold, "cleaning", ()):
        return AttachmentScores([*map(_compare_arcs, gold, parses)])
    return Scores([compare(tree, parse, params) for tree, parse in zip(gold, parses, strict=True)])


def compare(gold: Tree, parse: Tree | None, params: Params = DEFAULT) -> Comparison:
    words, tags, spans = _take_apart(gold)
    counted = [not params.deletes(tag, word) for tag, word in zip(tags, words, strict=True)]
    places = [0, *accumulate(counted)]
    length = sum(tag not in params.deleted_for_length for tag in tags)
    wanted = _brackets(spans, places, params)
    if parse is None:
        return Comparison("no parse", length, places[-1], 0, wanted, Counter())
    its_words, its_tags, its_spans = _take_apart(parse)
    aligned = len(its_words) == len(words)
    if not aligned or _agreed(words, its_words, counted, params.equal_words) < places[-1]:
        return Comparison("other words", length, places[-1], 0, wanted, Counter())
    right_tags = _agreed(tags, its_tags, counted, params.equal_labels)
    found = _brackets(its_spans, places, params)
    return Comparison("ok", length, places[-1], right_tags, wanted, found)


def _compare_arcs(gold: Tree, parse: Tree | None) -> Comparison:
    words, tags, wanted = _arcs(gold)
    its_words, its_tags, found = _arcs(parse) if parse else ((), (), Counter())
    if its_words != words:
        status: Status = "other words" if parse else "no parse"
        return Comparison(status, len(words), len(words), 0, wanted, Counter())
    right_tags = sum(one == other for one, other in zip(tags, its_tags, strict=True))
    return Comparison("ok", len(words), len(words), right_tags, wanted, found)


def _arcs(tree: Tree) -> tuple[Sequence[str], Sequence[str], Counter[Bracket]]:
    """The words, their parts of speech, and the arcs."""
    words, tags, heads, relations = as_dependencies(tree)
    arcs = zip(map(universal, relations), range(len(words)), heads, strict=True)
    return [*map(escape_brackets, words)], [*map(part_of_speech, tags)], Counter(arcs)


def _unlabelled(arcs: Counter[Bracket]) -> set[tuple[int, int]]:
    return {(word, head) for _, word, head in arcs}


def is_punctuation(word: str) -> bool:
    return all(
        mark in "`´" or (unicodedata.category(mark)[0] == "P" and mark not in _SIGNS)
        for mark in _BRACKET.sub("(", word)
    )


def _take_apart(tree: Tree) -> tuple[list[str], list[str], list[Bracket]]:
    """The words, their tags, and the span of each phrase."""
    words: list[str] = []
    tags: list[str] = []
    spans: list[Bracket] = []
    tree = under_root((tree,)) or tree
    stack: list[tuple[Tree, int, Iterator[Tree | str]]] = [(tree, 0, iter(tree.children))]
    while stack:
        node, start, rest = stack[-1]
        for child in rest:
            if not isinstance(child, str):
                stack.append((child, len(words), iter(child.children)))
                break
            words.append(child)
            tags.append(node.label)
        else:
            stack.pop()
            if stack and not node.is_tag:
                spans.append((node.label, start, len(words)))
    return words, tags, spans


def _brackets(spans: list[Bracket], places: list[int], params: Params) -> Counter[Bracket]:
    brackets = []
    for label, start, end in spans:
        written = category(label)
        name = params.equal_labels.get(written, written)
        if places[start] < places[end] and name not in params.deleted_phrases:
            functions = without_indices(label)[len(written) :] if params.functions else ""
            brackets.append(
                (name + functions if params.labelled else "", places[start], places[end])
            )
    return Counter(brackets)


def _agreed(gold: list[str], test: list[str], counted: list[bool], equal: Mapping[str, str]) -> int:
    """At how many of the counted positions two sequences agree."""
    return sum(
        counts and (a == b or equal.get(a, a) == equal.get(b, b))
        for a, b, counts in zip(gold, test, counted, strict=True)
    )


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0

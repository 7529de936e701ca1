"""Bracketed trees that are not plain: other ways to write a leaf, and broken trees."""

from __future__ import annotations

import re
from collections.abc import Iterator
from sys import intern

from grammarlab.errors import InputError
from grammarlab.formats.treebank.graphs import Fault, Node, assemble
from grammarlab.formats.treebank.passages import Passage
from grammarlab.formats.treebank.reading import NO_BREAK_SPACE, Raw, Reading
from grammarlab.formats.treebank.syntax import ESCAPE, INDEXED, Bracket, brackets, located
from grammarlab.tree import Tree
from grammarlab.tree.cleaning import EMPTY_TAG, is_annotation, may_be_trace
from grammarlab.tree.labels import WRAPPERS

_WORD_NOTES = re.compile(r"lemma|exp_\w+")
_MARK = re.compile(r"[\W_]+|-[LR][RSC]B-")
_TAG = re.compile(r"[A-Z][A-Z0-9$+=_-]*")
_LEMMAS = "or use --lemmas if leaves are (TAG word lemma), as in `grammarlab trees --lemmas`"


class Dialect:
    """One passage, brought step by step to (TAG word) leaves.

    `doubt` is the fault to report unless the file turns out to have words with spaces. Two things
    tell: how many leaves are `long`, and whether long and short ones are `mixed` in one tree.
    """

    def __init__(self, passage: Passage, source: str, reading: Reading) -> None:
        self.passage, self.source, self.reading = passage, source, reading
        self.brackets = brackets(passage, source)
        self.identifiers: set[Bracket] = set()
        self.doubt: InputError | None = None
        self.long = 0
        self.mixed = self.shows_spaces = self.lemmas_apart = False
        self.changes: list[str] = []
        self._drop_features()
        self._close_notes()
        self._unwrap_words()
        self._check_leaves()
        self._join_words()

    def trees(self) -> Iterator[Raw]:
        roots = [bracket for bracket in self.brackets if bracket.parent is None]
        stray = any(root.items for root in roots)
        if stray and self.reading.parses:
            whole = Bracket("", 0, None, roots)  # The chunks of one partial parse.
            for root in roots:
                root.parent = whole
            roots = [whole]
        elif stray and (len(roots) > 1 or self.passage.text[0] != "("):
            message = "a tagged word stands outside the tree; put one pair of brackets round it all"
            raise self._fault(message, next(root for root in roots[::-1] if root.items).offset)
        for root in roots:
            nodes = [root]
            for node in nodes:
                nodes += node.children
            raw = self._by_position(nodes) or self._as_written(nodes)
            yield raw._replace(changes=tuple(dict.fromkeys([*self.changes, *raw.changes])))

    def _fault(self, message: str, offset: int) -> InputError:
        return located(message, self.passage, offset, self.source)

    def _leaves(self) -> list[Bracket]:
        return [one for one in self.brackets if not one.children and one not in self.identifiers]

    def _drop_features(self) -> None:
        """SPMRL: (NC##lem=soupe|g=f## soupe)."""
        for bracket in self.brackets:
            start = bracket.label.find("##", 1)
            if 0 < start <= len(bracket.label) - 4 and bracket.label.endswith("##"):
                bracket.label, self.lemmas_apart = bracket.label[:start], True
                self.changes.append("removed ##features##")

    def _close_notes(self) -> None:
        """Annotation may hold anything. GreynirCorpus: (no Kindur (lemma kind))."""
        gone: set[Bracket] = set()
        for bracket in self.brackets:
            below = [child.label for child in bracket.children]
            at_root = bracket.parent is not None and bracket.parent.label in WRAPPERS
            if bracket in gone:
                gone.update(bracket.children)
            elif is_annotation(bracket.label, below):
                gone.update(bracket.children)
                # Emptied, it is still what cleaning removes and counts.
                bracket.children, bracket.items = [Bracket("ID", 0, bracket, items=["_"])], []
            elif bracket.label == "ID" and at_root and bracket.items and not below:
                self.identifiers.add(bracket)
            elif bracket.items and below and all(map(_WORD_NOTES.fullmatch, below)):
                gone.update(bracket.children)
                bracket.children = []
                self.shows_spaces = self.lemmas_apart = True
                self.changes.append("removed lemmas")
        self.brackets = [bracket for bracket in self.brackets if bracket not in gone]

    def _unwrap_words(self) -> None:
        """The Indonesian treebank: (NN (padi)), (NN (kereta api)) and (SBAR (0) ...)."""
        leaves = self._leaves()
        if not _are_wrapped_words(leaves):
            return
        gone = set()
        for leaf in leaves:
            if leaf.parent is None:
                continue
            if not leaf.items and may_be_trace(leaf.parent.label, leaf.label):
                leaf.label, leaf.items = EMPTY_TAG, [leaf.label]
            elif len(leaf.parent.children) == 1:
                leaf.parent.children, leaf.parent.items = [], [leaf.label, *leaf.items]
                gone.add(leaf)
        self.brackets = [bracket for bracket in self.brackets if bracket not in gone]
        self.shows_spaces = self.lemmas_apart = True
        self.changes.append("removed the brackets round each word")

    def _check_leaves(self) -> None:
        for one in self.brackets:
            if one.items and one.children:
                message = f"{one.items[0][:40]!r} has no tag of its own; write (TAG word) {ESCAPE}"
                raise self._fault(message, one.items_offset)
            if one.items or one.children:
                continue
            if one.parent is None or not _MARK.fullmatch(one.label):
                message = f"({one.label[:40]}) lacks a tag or a word; write (TAG word) {ESCAPE}"
                raise self._fault(message, one.offset)
            one.items = [one.label]  # Floresta: (.), QuestionBank: ( -LRB-)
            self.changes.append("made bare punctuation its own tag")

    def _join_words(self) -> None:
        """A leaf of several items is a word and its lemma, or a word with spaces."""
        leaves = [leaf for leaf in self._leaves() if leaf.label != EMPTY_TAG]
        long = [leaf for leaf in leaves if len(leaf.items) > 1]
        if not long:
            return
        if self.reading.lemmas and not self.shows_spaces:
            for leaf in long:
                if len(leaf.items) > 2:
                    raise self._too_long(leaf, "or join the parts of the word and of its lemma")
                del leaf.items[1]
            self.lemmas_apart = True
            self.changes.append("removed lemmas")
            return
        if not self.shows_spaces:
            # Only a lemma repeats a punctuation mark: (Fp . .)
            marks = (leaf.items for leaf in long if _MARK.fullmatch(leaf.items[0]))
            if any(items == [items[0]] * 2 for items in marks):
                raise self._too_long(long[0], _LEMMAS)
            words = [leaf.items for leaf in leaves if not _is_mark_or_trace(leaf)]
            self.long, self.mixed = len(long), any(len(items) != 2 for items in words)
            self.doubt = self._too_long(long[0], _LEMMAS)
        self.changes.append("joined the parts of words with no-break spaces")

    def _too_long(self, leaf: Bracket, remedy: str) -> InputError:
        finding = f"this leaf holds {len(leaf.items)} items after its tag"
        return self._fault(f"{finding}; give each word a tag of its own, {remedy}", leaf.offset)

    def _as_written(self, nodes: list[Bracket]) -> Raw:
        built: dict[Bracket, Tree] = {}
        for node in reversed(nodes):
            below = tuple(built.pop(child) for child in node.children)
            built[node] = Tree(intern(node.label), below or (_word(node),))
        return Raw(built[nodes[0]], self.passage.line, len(nodes), lemmas_apart=self.lemmas_apart)

    def _by_position(self, nodes: list[Bracket]) -> Raw | None:
        """disco-dop's discbracket format, in which every word has its position: (DT 0=The)."""
        linked: dict[Bracket | None, Node] = {}
        words: list[tuple[int, Node]] = []
        for one in nodes:
            node = linked[one] = Node(one.label, parent=linked.get(one.parent))
            if one.items:
                if not (match := INDEXED.fullmatch(_word(one))):
                    return None
                node.word = match[2]
                words.append((int(match[1]), node))
        words.sort(key=lambda entry: entry[0])
        first = words[0][0]
        if len(words) == 1 and first:
            return None  # An equation, such as 1=2.
        try:
            if first > 1 or any(place != first + n for n, (place, _) in enumerate(words)):
                raise Fault("a position is missing or used twice; number the words from 0")
            raw = assemble([node for _, node in words], self.passage.line, self.reading)
        except Fault as fault:
            raise fault.within("this discbracket tree", self.source, self.passage.line) from None
        self.changes.append("removed the positions of words")
        return raw


def _word(leaf: Bracket) -> str:
    return intern(NO_BREAK_SPACE.join(leaf.items))


def _is_mark_or_trace(leaf: Bracket) -> bool:
    word = leaf.items[0]
    return len(leaf.items) == 1 and (bool(_MARK.fullmatch(word)) or may_be_trace(leaf.label, word))


def _are_wrapped_words(leaves: list[Bracket]) -> bool:
    """Whether the innermost brackets are words under tags, and not tags that lack a word."""
    if all(leaf.items for leaf in leaves):
        return False
    votes = 0
    for leaf in leaves:
        above = leaf.parent
        if above is None or above.items:
            return False
        if len(above.children) > 1:
            votes -= bool(leaf.items) or not may_be_trace(above.label, leaf.label)
        elif not _TAG.fullmatch(leaf.label):
            votes += not leaf.items or bool(_TAG.fullmatch(above.label))
        elif leaf.items:
            votes -= 1
    bare = sum(not leaf.items for leaf in leaves)
    return votes > 0 and (3 * bare >= len(leaves) or votes == len(leaves))

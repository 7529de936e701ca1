"""From trees as annotators leave them to clean trees.

A clean tree has the root TOP, no empty elements, no annotation nodes, and no function tags or
indices on its phrase labels. Tags and words stay as written. Cleaning it again changes nothing,
and no tree is cleaned differently for the trees that came before it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from grammarlab.tree import ROOT, Tree
from grammarlab.tree.labels import WRAPPERS, category, is_wrapper, without_indices

EMPTY_TAG = "-NONE-"
_ANNOTATION = frozenset({"CODE", "CODING", "METADATA"})
_SUSPECT = _ANNOTATION | {EMPTY_TAG, "ID", "LB", "META"}
_IDENTIFIER = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z]).+[,;]")
_LINE_BREAK = re.compile(r"[\W_]+|<.*>|\{.*\}")

# CorpusSearch files put an empty element right under a label, with no -NONE-. Some of them cannot
# be anything else. Others, such as (CONJ *) and (C 0), look like (NN *) and (LS 0) elsewhere.
_TRACE = re.compile(r"\*(?:[^*]+\*)?(?:[-=]\w+)*|0")
_SURE_TRACE = re.compile(r"\*(?:T|ICH|PRO|pro|con|exp|arb|0)\*.*|\*(?:[^*]+\*)?-[0-9]+")
_PHRASE = re.compile(
    r"(?:NP|PP|CP|IP|ADJP|ADVP)[-=;].+|(?:WH?(?:NP|PP|ADJP|ADVP)|NUMP)(?:[-=;].+)?"
)
_NUMERAL_OR_SYMBOL = re.compile(r"NUM(?!P\b)|CD|CARD|SYM|PU|LS|NFP|HYPH|[.,:]|Z\Z", re.IGNORECASE)
_NOUN = re.compile(r"N(?:S|N|NS|NP|PR|E)?\b", re.IGNORECASE)
_BARE_TRACE = "bare trace"


class _Pruned(NamedTuple):
    kept: tuple[Tree | str, ...]
    removed: list[str]
    relabelled: list[str]
    doubtful: bool


class Cleaner:
    """Cleans trees one by one, and counts what it takes from them."""

    def __init__(self, keep_functions: bool = False) -> None:
        self.keep_functions = keep_functions
        self.relabel = without_indices if keep_functions else category
        self.removed: Counter[str] = Counter()
        self.relabelled: Counter[str] = Counter()

    def __call__(self, tree: Tree, bare_traces: bool = False) -> Tree | None:
        """The clean tree, or None if it has no words.

        `bare_traces` says that the tree's file writes empty elements without -NONE-.
        """
        kept, removed, relabelled, doubtful = self._prune(tree, drop_doubtful=False)
        bare_traces = bare_traces or "ID" in removed or _BARE_TRACE in removed
        # A tree under TOP with nothing to remove is clean already, whatever its file is called.
        is_clean = tree.label == ROOT and not removed
        if doubtful and bare_traces and not is_clean and EMPTY_TAG not in removed:
            kept, removed, relabelled, _ = self._prune(tree, drop_doubtful=True)
        for kind in removed:
            empty = kind in (EMPTY_TAG, _BARE_TRACE)
            self.removed["empty element" if empty else f"{kind} node"] += 1
        self.relabelled.update(relabelled)
        return under_root(kept)

    def spares(self, label: str, word: str | None = None) -> bool:
        """Whether a phrase, or a tag with its word, stays as it is wherever it stands."""
        if category(label) in _SUSPECT:
            return False
        return self.relabel(label) == label if word is None else not may_be_trace(label, word)

    def _prune(self, tree: Tree, drop_doubtful: bool) -> _Pruned:
        removed: list[str] = []
        relabelled: list[str] = []
        doubtful = False
        above: list[tuple[str, Iterator[Tree | str], list[Tree | str]]] = []
        label = ""
        rest: Iterator[Tree | str] = iter((tree,))
        kept: list[Tree | str] = []
        while True:
            for node in rest:
                if isinstance(node, str):
                    kept.append(node)
                    continue
                name, children = node
                if category(name) in _SUSPECT and _is_no_text(node, label):
                    removed.append(category(name))
                elif len(children) != 1 or not isinstance(word := children[0], str):
                    above.append((label, rest, kept))
                    label, rest, kept = self.relabel(name), iter(children), []
                    if label != name:
                        relabelled.append(name)
                    break
                elif word[:1] not in "*0" or not may_be_trace(name, word):
                    kept.append(node)
                elif drop_doubtful or _SURE_TRACE.fullmatch(word) or _PHRASE.fullmatch(name):
                    removed.append(_BARE_TRACE)
                else:
                    doubtful = True
                    kept.append(node)
            else:
                if not above:
                    return _Pruned(tuple(kept), removed, relabelled, doubtful)
                phrase = Tree(label, tuple(kept))
                label, rest, kept = above.pop()
                if phrase.children:
                    kept.append(phrase)


def clean(tree: Tree, keep_functions: bool = False) -> Tree | None:
    """One tree cleaned on its own, or None if it has no words."""
    return Cleaner(keep_functions)(tree)


def under_root(nodes: tuple[Tree | str, ...]) -> Tree | None:
    while len(nodes) == 1 and isinstance(only := nodes[0], Tree) and is_wrapper(only):
        nodes = only.children
    return Tree(ROOT, nodes) if nodes else None


def may_be_trace(tag: str, word: str) -> bool:
    if not _TRACE.fullmatch(word) or (word == "0" and _NOUN.match(tag)):
        return False
    return not _NUMERAL_OR_SYMBOL.match(tag) or word.startswith(("*T*", "*ICH*"))


def is_annotation(label: str, below: Iterable[str]) -> bool:
    """Whether a node is about the text and not part of it. `below` are its children's labels."""
    if category(label) != "META":
        return category(label) in _ANNOTATION
    fields = set(map(category, below))
    return fields == {"URL"} or not fields.isdisjoint({"ID", "COMMENT"})


def _is_no_text(node: Tree, parent: str) -> bool:
    """ID and LB are also the tags of real words, and META may stand over real words."""
    kind, word = category(node.label), str(node.children[0]) if node.is_tag else ""
    if kind == "ID":
        if not parent or _IDENTIFIER.match(word):
            return True
        # A partial parse has tagged words right under its root.
        return parent in WRAPPERS and parent != ROOT and (word.isdigit() or not word.isalnum())
    if kind == "LB":
        return bool(_LINE_BREAK.fullmatch(word))
    below = (child.label for child in node.children if isinstance(child, Tree))
    return kind == EMPTY_TAG or is_annotation(node.label, below)


def map_words(tree: Tree, change: Callable[[str], str], rename: Callable[[str], str] = str) -> Tree:
    """`rename` is for the labels of phrases."""
    built: dict[int, Tree] = {}
    for node in reversed(list(tree.subtrees())):
        children = (change(c) if isinstance(c, str) else built[id(c)] for c in node.children)
        built[id(node)] = Tree(node.label if node.is_tag else rename(node.label), tuple(children))
    return built[id(tree)]


def without_lemma(word: str) -> str:
    """The word of word-lemma. A hyphen in the word recurs in its lemma, so the middle one cuts."""
    parts = word.split("-")
    half = (len(parts) + 1) // 2
    form, lemma = "-".join(parts[:half]), "-".join(parts[half:])
    return form if form and lemma else word

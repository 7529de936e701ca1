"""From trees as annotators leave them to clean trees.

A clean tree has the root TOP, no empty elements, no ID or CODE nodes, and no function tags or
indices on its phrase labels. Tags and words stay as written. Cleaning it again changes nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from sys import intern

from grammarlab.tree import ROOT, Tree

WRAPPERS = frozenset({"", "ROOT", ROOT})
_NOT_TEXT = frozenset({"-NONE-", "ID", "CODE"})

_CATEGORY = re.compile(r"-[^-]+-|.[^-=;]*|", re.DOTALL)
_INDEX = re.compile(r"(?<=.)[-=][0-9]+(?=[-=;]|\Z)")

# CorpusSearch files put an empty element right under a label, with no -NONE-. Some of them cannot
# be anything else. Others, such as (CONJ *) and (C 0), look like (NN *) and (LS 0) elsewhere.
_TRACE = re.compile(r"\*(?:[^*]+\*)?(?:[-=]\w+)*|0")
_SURE_TRACE = re.compile(r"\*(?:T|ICH|PRO|pro|con|exp|arb)\*.*|\*(?:[^*]+\*)?-[0-9]+")
_PHRASE = re.compile(r"(?:NP|PP|CP|IP|ADJP|ADVP)[-=;].+|WH?(?:NP|PP|ADJP|ADVP)(?:[-=;].+)?")
_NUMERAL = re.compile(r"NUM|CD|CARD", re.IGNORECASE)
_SYMBOL = re.compile(r"SYM|PU|LS|NFP|HYPH|[.,:]", re.IGNORECASE)


@lru_cache(maxsize=1 << 14)
def category(label: str) -> str:
    """A phrase label without function tags and indices: NP for NP-SBJ=1 or NP;*SBJ*."""
    match = _CATEGORY.match(label)
    return intern(match[0] if match else label)


@lru_cache(maxsize=1 << 14)
def without_indices(label: str) -> str:
    return intern(_INDEX.sub("", label))


class Cleaner:
    """Cleans the trees of one file in turn, noting from them how the file marks empty elements."""

    def __init__(self, keep_functions: bool = False, bare_traces: bool = False) -> None:
        self.relabel = without_indices if keep_functions else category
        self.bare_traces = bare_traces

    def __call__(self, tree: Tree) -> Tree | None:
        """The clean tree, or None if it has no words."""
        kept, removed, doubtful = self._prune(tree, drop_doubtful=False)
        if removed:
            signs = removed - {"CODE"}
            self.bare_traces = "-NONE-" not in signs and (self.bare_traces or bool(signs))
        # A tree under TOP with nothing to remove is clean already, whatever came before it.
        if doubtful and self.bare_traces and (removed or tree.label != ROOT):
            kept, _, _ = self._prune(tree, drop_doubtful=True)
        while len(kept) == 1 and isinstance(only := kept[0], Tree) and is_wrapper(only):
            kept = only.children
        return Tree(ROOT, kept) if kept else None

    def _prune(
        self, tree: Tree, drop_doubtful: bool
    ) -> tuple[tuple[Tree | str, ...], set[str], bool]:
        """What is left, the labels that were removed, and whether a doubtful trace was met."""
        removed: set[str] = set()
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
                if len(children) != 1 or not isinstance(word := children[0], str):
                    if category(name) in _NOT_TEXT:
                        removed.add(category(name))
                        continue
                    above.append((label, rest, kept))
                    label, rest, kept = name, iter(children), []
                    break
                if name in _NOT_TEXT:
                    removed.add(name)
                elif word[:1] not in "*0" or not _may_be_trace(name, word):
                    kept.append(node)
                elif drop_doubtful or _SURE_TRACE.fullmatch(word) or _PHRASE.fullmatch(name):
                    removed.add(name)
                else:
                    doubtful = True
                    kept.append(node)
            else:
                if not above:
                    return tuple(kept), removed, doubtful
                phrase = Tree(self.relabel(label), tuple(kept))
                label, rest, kept = above.pop()
                if phrase.children:
                    kept.append(phrase)


def clean(tree: Tree, keep_functions: bool = False) -> Tree | None:
    """One tree cleaned on its own, or None if it has no words."""
    return Cleaner(keep_functions)(tree)


def is_wrapper(node: Tree) -> bool:
    return node.label in WRAPPERS and not node.is_tag


def _may_be_trace(tag: str, word: str) -> bool:
    return bool(_TRACE.fullmatch(word)) and not (_NUMERAL.match(tag) or _SYMBOL.match(tag))

"""The parts of a phrase label: its category, its function tags and its indices."""

from __future__ import annotations

import re
from functools import lru_cache
from sys import intern

from grammarlab.tree import ROOT, Tree

WRAPPERS = frozenset({"", "ROOT", "VROOT", "S1", ROOT})

_HEAD = re.compile(r"-[^-]+-|[RP]-SIMPX|EN-ADD|.[^-=;*]*|", re.DOTALL)
_SUFFIX = re.compile(r"-([^-=;*]+)")
_INDEX = re.compile(r"(?<=.)[-=][0-9]+(?=[-=;*]|\Z)")
_FEATURES = re.compile(r"(?<=[\w=])\[(?:[+-]|\w+=)[^\[\]]*\]")
_RELATION = re.compile(r"([a-z]+)[:~].*-[LR]\Z")
_FUNCTION_AND_FORM = re.compile(r"[^a-z+]+\+[a-z]+")
# These are categories on their own, so whatever follows them is a function tag.
_COMMON = re.compile(
    r"(?:WH)?(?:[ACDINPQV]|AD[JV]?)P|VP(?:inf|part)|S(?:BAR|INV|[ANPQ]|adv|int|rel|sub)?"
    r"|VN|COORD|multi",
    re.IGNORECASE,
)


@lru_cache(maxsize=1 << 14)
def category(label: str) -> str:
    """A phrase label without function tags and indices: NP for NP-SBJ=1, NP*SBJ or NP;*SBJ*.

    A suffix in lower case is part of the category's name, as in grup-nom and grup-verb.
    """
    if _FUNCTION_AND_FORM.fullmatch(label):
        return label
    head = _HEAD.match(label)
    end = head.end() if head else 0
    if not _COMMON.fullmatch(label, 0, end):
        while (suffix := _SUFFIX.match(label, end)) and suffix[1].islower():
            end = suffix.end()
    return intern(label[:end])


@lru_cache(maxsize=1 << 14)
def short_names(label: str) -> tuple[str, str]:
    """The category, and that without a relation's subtype: acl:relcl and acl for acl:relcl-R."""
    name = category(label)
    relation = _RELATION.match(label)
    return name, relation[1] if relation else name


@lru_cache(maxsize=1 << 14)
def without_indices(label: str) -> str:
    return intern(_INDEX.sub("", label))


@lru_cache(maxsize=1 << 14)
def without_features(label: str) -> str:
    """NP for NP[NUM='sg'], and VP/NP for VP[+AUX]/NP[-WH]."""
    while "[" in label and (bare := _FEATURES.sub("", label)) != label:
        label = bare
    return label


def is_called(label: str, name: str) -> bool:
    return name in (label, without_features(label))


def is_wrapper(node: Tree) -> bool:
    """Whether a node at the root only holds the tree together, and so is no phrase."""
    return node.label in WRAPPERS and not node.is_tag


def has_function_tag(label: str) -> bool:
    """Of a phrase. The hyphen of a word's tag, such as VB-D, starts no function tag."""
    return category(label) != without_indices(label)


def has_function_tags(tree: Tree) -> bool:
    return any(has_function_tag(node.label) for node in tree.subtrees() if not node.is_tag)

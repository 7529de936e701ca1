"""Dependency trees as phrases, and back.

A word stands under its tag, and that under its class (see `morphology`). A word with dependents
heads a phrase, which is named after that class. Each dependent stands under its relation, with the
function tag L if it is left of its head and R if it is right of it:

    (TOP (VERBP (nsubj-L (NOUN (NOUN+Number=Plur Owls))) (VERB (VERB+_ hoot))))

The sides see to it that a rule which is put together from pieces of others has just one head.

An arc that crosses another is lifted: the word goes to its head's head, and so on upwards. Its
label then names the relation of its own head, as acl~obj-R does, and by that it is put back. This
is the "head" scheme of Nivre and Nilsson's pseudo-projective parsing.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from sys import intern
from typing import NamedTuple

from grammarlab.tree import ROOT, Sentence, Tree
from grammarlab.tree.morphology import Morphology, morphology

# The entry of `Treebank.cleaning` which says that the trees stand for dependencies.
DEPENDENCIES = "dependencies"
NO_HEAD = -1
LIFTED = "~"

_NOMINAL = {"PROPN": "NOUN", "PRON": "NOUN"}
_DEPENDENT = re.compile(r"(.+)-[LR]")


class Dependencies(NamedTuple):
    """For each word: its tag, the position of its head or `NO_HEAD`, and its relation to that."""

    words: Sequence[str]
    tags: Sequence[str]
    heads: Sequence[int]
    relations: Sequence[str]


class Converted(Tree):
    """A tree with the `dependencies` that it was made of, and the sentence as it was `given`."""

    dependencies: Dependencies
    given: Sentence


def as_phrases(dependencies: Dependencies) -> Tree:
    """There must be one root, and no cycle."""
    words, tags, own, relations = dependencies
    heads = lifted(own)
    dependents, built = _dependents(heads), dict[int, Tree]()
    for word in reversed(top_down(heads)):
        kind = morphology(tags[word]) or Morphology(tags[word], {})
        tree = built[word] = Tree(kind.word_class, (Tree(kind.tag, (words[word],)),))
        if dependents[word]:
            label = intern(f"{_NOMINAL.get(kind.pos, kind.pos)}P{kind.form}")
            tree = Tree(label, tuple(built[one] for one in sorted([word, *dependents[word]])))
        if heads[word] != NO_HEAD:
            mark = "" if heads[word] == own[word] else LIFTED + universal(relations[own[word]])
            side = "L" if word < heads[word] else "R"
            tree = Tree(intern(f"{relations[word]}{mark}-{side}"), (tree,))
        built[word] = tree
    return Tree(ROOT, (built[heads.index(NO_HEAD)],))


def as_dependencies(tree: Tree) -> Dependencies:
    """Any tree gives one root and no cycle, even the chunks of a failed parse.

    A phrase's head is its longest child that is no dependent, or failing that its longest child.
    Any other child that is no dependent gets the relation dep.
    """
    if isinstance(tree, Converted):
        return tree.dependencies
    words, tags = tree.sentence()
    heads, relations = [NO_HEAD] * len(words), [""] * len(words)
    nodes: list[Tree | str] = []
    waiting: list[Tree | str] = [tree]
    while waiting:
        nodes.append(node := waiting.pop())
        waiting += () if isinstance(node, str) else node.children
    done: list[_Part] = []
    seen = 0
    for node in reversed(nodes):  # From left to right, children first.
        if isinstance(node, str):
            done.append(_Part(seen, 1, ""))
            seen += 1
            continue
        parts = [done.pop() for _ in node.children][::-1]
        head = max(parts, key=lambda part: (not part.relation, part.size))
        for part in parts:
            heads[part.head], relations[part.head] = head.head, part.relation or "dep"
        named = _DEPENDENT.fullmatch(node.label)
        done.append(_Part(head.head, sum(part.size for part in parts), named[1] if named else ""))
    heads[done[0].head], relations[done[0].head] = NO_HEAD, "root"
    return Dependencies(words, tags or (), *restored(heads, relations))


class _Part(NamedTuple):
    """A subtree: its head word, its number of words, and the relation that its label names."""

    head: int
    size: int
    relation: str


def has_relations(tree: Tree) -> bool:
    """Whether it names some word's relation, or has only one word and so needs none."""
    nodes = [*tree.subtrees()]
    return sum(node.is_tag for node in nodes) == 1 or any(
        _DEPENDENT.fullmatch(node.label) for node in nodes
    )


def is_of_dependencies(tree: Tree) -> bool:
    """Whether it is spelled as `as_phrases` spells trees, which no other treebank is."""
    if isinstance(tree, Converted):
        return True
    tags = (node.label for node in tree.subtrees() if node.is_tag)
    return bool(morphology(next(tags, ""))) and has_relations(tree)


def universal(relation: str) -> str:
    """Without its subtype: acl for acl:relcl."""
    return relation.partition(":")[0]


def top_down(heads: Sequence[int]) -> list[int]:
    """The words, level by level. Those in a cycle, or under one, are left out."""
    dependents = _dependents(heads)
    order = list(dependents[NO_HEAD])
    for word in order:
        order += dependents[word]
    return order


def lifted(heads: Sequence[int]) -> list[int]:
    """The heads once no arcs cross. The shortest arc is lifted first."""
    heads = list(heads)
    while crossing := _crossing(heads):
        word = min(crossing, key=lambda word: abs(word - heads[word]))
        heads[word] = heads[heads[word]]
    return heads


def restored(
    heads: Sequence[int], relations: Sequence[str]
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Each lifted word goes to the highest word of the named relation below its present head.

    Of several such words it takes the nearest. If there is none, it stays.
    """
    heads, plain = list(heads), [relation.partition(LIFTED)[0] for relation in relations]
    marked = [word for word in top_down(heads) if LIFTED in relations[word]]
    for word in marked:
        wanted, dependents = relations[word].partition(LIFTED)[2], _dependents(heads)
        level = [other for other in dependents[heads[word]] if other != word]
        while level and not (found := [one for one in level if universal(plain[one]) == wanted]):
            level = [below for one in level for below in dependents[one]]
        if level:
            heads[word] = min(found, key=lambda one: abs(one - word))
    return tuple(heads), tuple(plain)


def _dependents(heads: Sequence[int]) -> list[list[int]]:
    """Of each word, from left to right. The roots come last, and so at `NO_HEAD`."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads):
        dependents[head].append(word)
    return dependents


def _crossing(heads: Sequence[int]) -> list[int]:
    """The words whose arc passes over one that is not below their head."""
    below = [1 << word for word in range(len(heads))]  # Sets of words, as bits.
    attached = top_down(heads)[1:]
    for word in reversed(attached):
        below[heads[word]] |= below[word]
    return [w for w in attached if abs((1 << w) - (1 << heads[w])) & ~below[heads[w]]]

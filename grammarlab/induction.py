"""Read a grammar off a treebank."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from grammarlab.engine.binarization import Spelling, Symbols, cut, step_keys, step_symbols
from grammarlab.engine.memory import stored_subtrees
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Backbone, Grammar, Model, Voice
from grammarlab.grammar.rules import ARROW, flat_rule, spell_label, whole_rule
from grammarlab.kernels.binarize import Nodes
from grammarlab.tree import Tree

FRAGMENT_SIZE = 3
RARE_WORD = 10
MEMORY = 0.75


def induce(
    trees: Sequence[Tree],
    model: Model = "fragments",
    *,
    horizontal: int | None = None,
    vertical: int = 1,
    size: int | None = None,
    memory: float | None = None,
) -> Grammar:
    """The grammar of some trees, carrying them.

    A "pcfg" is the plain treebank grammar unless `horizontal` or `vertical` markovize it.
    "fragments" are all subtrees of up to `size` steps that occur twice, and every step.
    A "pmpg" is the plain grammar and all complete subtrees, which cost the share `memory`.
    """
    if not trees:
        raise GrammarlabError("there are no trees to induce a grammar from")
    if size is not None and model != "fragments":
        raise GrammarlabError(f"only fragments have a size; leave it out for the model {model}")
    start, size = trees[0].label, size or FRAGMENT_SIZE
    if any(tree.label != start for tree in trees):
        raise GrammarlabError(
            "the trees have different roots; put one label, such as TOP, over all"
        )
    if model == "pmpg" and (horizontal is not None or vertical > 1):
        raise GrammarlabError("a pmpg is not markovized; leave out --horizontal and --vertical")
    if memory is not None and model != "pmpg":
        raise GrammarlabError(f"only a pmpg has a memory; leave it out for the model {model}")
    memory = MEMORY if memory is None else memory
    if not 0 < memory <= 1:
        raise GrammarlabError(f"--memory is a share above 0 and at most 1, not {memory:g}")
    if model == "fragments" and horizontal is None:
        horizontal = 1
    backbone = Backbone("left" if horizontal is None else "right", horizontal, vertical)
    if horizontal is None:
        rules, counts = _plain_rules(trees, vertical)
    else:
        spelling = Spelling([whole_rule(tree) for tree in trees], start)
        rules, counts = mine(spelling, backbone, size if model == "fragments" else 1)
    settings = [f"induce --model {model}"]
    if model == "pmpg":
        stored = stored_subtrees(trees)
        rules, counts = [*rules, *stored], np.append(counts, list(stored.values()))
        settings.append(f"--memory {memory:g}")
    settings += [f"--horizontal {horizontal}"] if horizontal is not None else []
    settings += [f"--vertical {vertical}"] if vertical > 1 else []
    settings += [f"--size {size}"] if model == "fragments" else []
    return Grammar(
        tuple(rules),
        counts[None, :],
        np.ones((1, len(rules))),
        start,
        (Voice(backbone=backbone),),
        model=model,
        fragment_size=size if model == "fragments" else None,
        memory=memory if model == "pmpg" else None,
        unknown=RARE_WORD if model == "fragments" else 0,
        backoff=model == "fragments",
        steps=(" ".join(settings),),
        trees=tuple(trees),
    )


def _plain_rules(trees: Sequence[Tree], vertical: int) -> tuple[list[str], np.ndarray]:
    tags = {node.label for tree in trees for node in tree.subtrees() if node.is_tag}
    counts: Counter[str] = Counter()
    stack: list[tuple[Tree, tuple[str, ...]]] = [(tree, ()) for tree in trees]
    while stack:
        node, above = stack.pop()
        path = (spell_label(node.label), *(() if node.label in tags else above))
        counts[flat_rule(node).replace(path[0], "^".join(path), 1)] += 1
        stack += [(c, path[: vertical - 1]) for c in node.children if isinstance(c, Tree)]
    return list(counts), np.array(list(counts.values()), float)


def mine(
    trees: Spelling, backbone: Backbone, size: int, licensed: np.ndarray | None = None
) -> tuple[list[str], np.ndarray]:
    """The texts and counts of all steps, and of all fragments up to `size` that occur twice.

    Fragments grow size by size: one that occurs twice is a step over smaller ones that do.
    Nodes that are not `licensed` (see `binarized`) count for nothing.
    """
    nodes, symbols = binarized(trees, backbone)
    keys = step_keys(nodes)
    inner = np.flatnonzero(keys >= 0 if licensed is None else (keys >= 0) & licensed)
    steps, step, counts = np.unique(keys[inner], return_inverse=True, return_counts=True)
    # Fragment 0 is an open node. `found[k]` lists, by node, the frequent fragments of size k.
    parts = [(np.arange(len(steps)), np.zeros(len(steps), int), np.zeros(len(steps), int))]
    tallies = [counts]
    everywhere = np.arange(len(keys) + 1)  # the extra node stands for a missing child
    inner, step = inner[counts[step] > 1], step[counts[step] > 1]
    found = [(everywhere, np.zeros_like(everywhere)), (inner, step + 1)]
    lefts, rights = nodes.left[inner], nodes.right[inner] % len(everywhere)
    total = len(steps) + 1
    for grown in range(2, size + 1):
        joined = [_join(found[k], lefts, found[grown - 1 - k], rights) for k in range(grown)]
        where, left, right = map(np.concatenate, zip(*joined, strict=True))
        shape = (len(steps), total, total)
        distinct, which, counts = np.unique(
            np.ravel_multi_index((step[where], left, right), shape),
            return_inverse=True,
            return_counts=True,
        )
        frequent = counts > 1
        kept = np.flatnonzero(frequent[which])
        kept = kept[np.argsort(where[kept], kind="stable")]
        found.append((inner[where[kept]], (np.cumsum(frequent) - 1 + total)[which[kept]]))
        new_step, new_left, new_right = np.unravel_index(distinct[frequent], shape)
        parts.append((new_step, new_left, new_right))
        tallies.append(counts[frequent])
        total += int(frequent.sum())
    texts = _spell(symbols, steps, *map(np.concatenate, zip(*parts, strict=True)))
    return texts, np.concatenate(tallies).astype(float)


def binarized(trees: Spelling, backbone: Backbone) -> tuple[Nodes, Symbols]:
    return cut(trees, backbone, np.arange(len(trees.head)), trees.heads, trees.head)


def _join(
    ones: tuple[np.ndarray, np.ndarray],
    lefts: np.ndarray,
    twos: tuple[np.ndarray, np.ndarray],
    rights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each i, every fragment of `ones` at `lefts[i]` with each of `twos` at `rights[i]`."""

    def runs(listed: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.bincount(listed, minlength=wanted.max(initial=0) + 1)
        return (np.cumsum(sizes) - sizes)[wanted], sizes[wanted]

    (first_one, width), (first_two, height) = runs(ones[0], lefts), runs(twos[0], rights)
    sizes = width * height
    where = np.repeat(np.arange(len(lefts)), sizes)
    row, column = np.divmod(np.arange(len(where)) - (np.cumsum(sizes) - sizes)[where], width[where])
    return where, ones[1][first_one[where] + column], twos[1][first_two[where] + row]


def _spell(
    symbols: Symbols, steps: np.ndarray, step: np.ndarray, left: np.ndarray, right: np.ndarray
) -> list[str]:
    parent, one, two = (column[step].tolist() for column in step_symbols(steps))
    child = symbols.as_child
    left_sides = {symbol: symbols.as_left_side(symbol) + ARROW for symbol in set(parent)}
    texts, nested = [], [""]
    for top, b, c, below_b, below_c in zip(
        parent, one, two, left.tolist(), right.tolist(), strict=True
    ):
        children = nested[below_b] or child[b]
        if c:
            children += " " + (nested[below_c] or child[c])
        texts.append(left_sides[top] + children)
        nested.append(children if child[top] == "..." else f"({child[top]} {children})")
    return texts

"""Trees whose words are listed apart from their phrases, so that branches may cross."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from grammarlab.errors import InputError
from grammarlab.formats.treebank.reading import Raw, Reading, spelled
from grammarlab.tree import ROOT, Tree
from grammarlab.tree.labels import WRAPPERS

# Alpino names a head by its kind: complementizer, relative or question word, conjunction, nucleus.
_HEADS = frozenset({"HD", "H", "HEAD", "CMP", "RHD", "WHD", "CRD", "NUCL"})


class Fault(Exception):
    """What is wrong with a sentence, and the line if it is not the sentence's first."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def within(self, sentence: str, source: str, line: int) -> InputError:
        return InputError(f"in {sentence[:80]}, {self}", source, self.line or line)


@dataclass(eq=False)
class Node:
    """A phrase, or a word with its tag. `function` is the label of the edge to its parent."""

    label: str
    word: str | None = None
    function: str = ""
    parent: Node | None = field(default=None, repr=False)


class _Block(NamedTuple):
    """A subtree over the words from `start` up to `end`."""

    start: int
    end: int
    tree: Tree
    head: bool


def assemble(words: list[Node], line: int, reading: Reading) -> Raw:
    """The tree over `words`, which are in sentence order. A phrase over no word is left out."""
    root = Node(ROOT)
    _hang_from(root, words)
    lowered = _lower_loose_words(root, words)
    nodes = [root]
    children = _children(words)
    for node in nodes:
        nodes += children.get(node, ())
    blocks: dict[Node, list[_Block]] = {node: [] for node in nodes}
    for place, node in enumerate(words):
        leaf = Tree(spelled(node.label), (spelled(node.word or ""),))
        blocks[node.parent or root].append(_Block(place, place + 1, leaf, _is_head(node)))
    raised = False
    for node in reversed(nodes[1:]):
        if node.word is None:
            own, others = _split(blocks.pop(node))
            if others and not reading.continuous:
                raise Fault(
                    f"branches cross: other words interrupt the {node.label[:40]}; make the trees "
                    "continuous first, as `grammarlab trees --continuous` does"
                )
            raised = raised or bool(others)
            phrase = Tree(_phrase_label(node), tuple(block.tree for block in own))
            blocks[node.parent or root] += [
                _Block(own[0].start, own[-1].end, phrase, _is_head(node)),
                *(block._replace(head=False) for block in others),
            ]
    changes = ("attached loose punctuation or words to the phrase round them",) * lowered
    changes += ("raised crossing branches",) * raised
    tree = Tree(ROOT, tuple(block.tree for block in sorted(blocks[root])))
    return Raw(tree, line, len(nodes), lemmas_apart=True, changes=changes)


def _hang_from(root: Node, words: list[Node]) -> None:
    """Put `root` above all that has no parent, in place of any wrapper that is there."""
    done = {root}
    for node in words:
        path: set[Node] = set()
        while node not in done:
            if node in path:
                raise Fault(f"the {node.label[:40]} is its own ancestor; correct its edges")
            path.add(node)
            above = node.parent
            if above is None or (above.parent is None and above.label in WRAPPERS):
                above = node.parent = root
            node = above
        done |= path


def _lower_loose_words(root: Node, words: list[Node]) -> bool:
    """These formats leave punctuation, markup and slips of the tongue at the root.

    From there a comma would cut its clause in two. It goes to the lowest phrase that holds the
    words on both sides of it.
    """
    lowered = False
    before: Node | None = None
    loose: list[Node] = []
    for node in words:
        if node.parent is root:
            loose.append(node)
            continue
        if loose and before is not None:
            shared = set(_ancestors(before))
            phrase = next(above for above in _ancestors(node) if above in shared)
            lowered = lowered or phrase is not root
            for word in loose:
                word.parent = phrase
        before, loose = node, []
    return lowered


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        yield (node := node.parent)


def _children(words: list[Node]) -> dict[Node, list[Node]]:
    children: dict[Node, list[Node]] = {}
    for node in words:
        for above in _ancestors(node):
            known = above in children
            children.setdefault(above, []).append(node)
            if known:
                break
            node = above
    return children


def _split(blocks: list[_Block]) -> tuple[list[_Block], list[_Block]]:
    """The unbroken run that a phrase keeps, which is its head's or else the longest; the rest."""
    blocks.sort()
    runs: list[list[_Block]] = []
    for block in blocks:
        if runs and runs[-1][-1].end == block.start:
            runs[-1].append(block)
        else:
            runs.append([block])
    own = max(runs, key=lambda run: (any(b.head for b in run), run[-1].end - run[0].start))
    return own, [block for run in runs if run is not own for block in run]


def _is_head(node: Node) -> bool:
    return node.function.upper() in _HEADS


def _phrase_label(node: Node) -> str:
    """In capitals, so that cleaning can tell the function from a part of the category's name."""
    function = node.function.strip("-").upper()
    return spelled(f"{node.label}-{function}" if function else node.label)

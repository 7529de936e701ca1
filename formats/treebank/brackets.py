"""Bracket notation, taken as it stands."""

from __future__ import annotations

import re
from sys import intern

from grammarlab.base.limits import MAX_DEPTH
from grammarlab.errors import InputError
from grammarlab.tree import Tree

# Only ASCII white space separates: a no-break space is part of its word.
_TOKEN = re.compile(r"\(\s*([^\s()]+)(?:\s+([^\s()]+)\s*\))?|([^\s()]+|[()])", re.ASCII)


def read_tree(
    line: str,
    source: str | None = None,
    number: int | None = None,
    known: dict[Tree, Tree] | None = None,
) -> Tree:
    """The inverse of `str(tree)`. Errors name `source` and the line's `number`.

    Trees that are read with one `known` share their tagged words, which are half of their memory.
    No node stands twice in one tree.
    """
    known, tagged = {} if known is None else known, []
    above: list[tuple[str, list[Tree | str]]] = []
    children: list[Tree | str] = []
    for label, word, other in _TOKEN.findall(line):
        if word:
            node = Tree(intern(label), (intern(word),))
            tagged.append(node := known.pop(node, node))
            children.append(node)
        elif label:
            above.append((intern(label), children))
            children = []
            if len(above) > MAX_DEPTH:
                raise InputError(f"the tree is over {MAX_DEPTH} levels deep", source, number)
        elif other == "(":
            raise InputError("a bracket of this tree has no label", source, number)
        elif other != ")":
            children.append(intern(other))
        elif above and children:
            label, siblings = above.pop()
            siblings.append(Tree(label, tuple(children)))
            children = siblings
        else:
            raise InputError("a bracket of this tree is empty or was never opened", source, number)
    if above:
        raise InputError("the tree is never closed; add the missing )", source, number)
    if len(children) != 1 or isinstance(children[0], str):
        raise InputError("expected one tree in brackets on this line", source, number)
    known.update(zip(tagged, tagged, strict=True))
    return children[0]

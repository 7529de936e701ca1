"""Feature structures as NLTK's grammars have them: their unification, and their spelling.

A structure is a graph, as a tuple of nodes with the root first. A node is a variable (None), or
its features in order. A feature's value is an atom as NLTK spells it, or the number of a node.
Nodes are numbered as they are met, so equal structures are equal tuples.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

# What stands before the brackets, what stands after a slash, and how long a list is.
TYPE, SLASH, LENGTH = "*type*", "*slash*", "*length*"

Value = str | int
Structure = tuple[tuple[tuple[str, Value], ...] | None, ...]
# The same while it is being changed. A node that has become another value holds that value.
Nodes = list[dict[str, Value] | Value | None]


class Production(NamedTuple):
    """A typed rule. Its `structure` has the left side under "", and a child under its place."""

    label: str
    # For each child a type, or None for one of the `words`.
    types: tuple[str | None, ...]
    words: tuple[str | None, ...]
    structure: Structure
    line: int


class FeatureGrammar(NamedTuple):
    """`start` is a production with no left side, whose one child is a whole sentence."""

    productions: tuple[Production, ...]
    start: Production


class Clash(Exception):
    """At a `path` of features, a rule wants one value and its child has another."""

    def __init__(self, path: tuple[str, ...], wanted: str | None, found: str | None) -> None:
        self.path, self.wanted, self.found = path, wanted, found


def frozen(nodes: Nodes, root: int) -> Structure:
    numbers, due = {root: 0}, [root]
    done: list[tuple[tuple[str, Value], ...] | None] = []
    for number in due:
        if not isinstance(node := nodes[number], dict):
            done.append(None)
            continue
        features = []
        for name in sorted(node):
            if isinstance(value := _resolved(nodes, node[name]), int):
                if value not in numbers:
                    numbers[value] = len(due)
                    due.append(value)
                value = numbers[value]
            features.append((name, value))
        done.append(tuple(features))
    return tuple(done)


def _thawed(structure: Structure, offset: int = 0) -> Nodes:
    return [
        None if node is None else {f: v + offset if isinstance(v, int) else v for f, v in node}
        for node in structure
    ]


def _resolved(nodes: Nodes, value: Value) -> Value:
    while isinstance(value, int) and isinstance(further := nodes[value], int | str):
        value = further
    return value


def with_child(rule: Structure, place: int, child: Structure) -> Structure:
    """What is left of a rule once a child has taken a place. Raises a `Clash` if it cannot."""
    nodes = _thawed(rule) + _thawed(child, len(rule))
    root = nodes[0]
    assert isinstance(root, dict)
    _unify(nodes, root.pop(str(place)), len(rule), ())
    return frozen(nodes, 0)


def _unify(nodes: Nodes, one: Value, other: Value, path: tuple[str, ...]) -> None:
    one, other = _resolved(nodes, one), _resolved(nodes, other)
    ours, theirs = (nodes[v] if isinstance(v, int) else v for v in (one, other))
    if one == other:
        return
    if isinstance(one, int) and ours is None:
        nodes[one] = other
    elif isinstance(other, int) and theirs is None:
        nodes[other] = one
    elif not (isinstance(ours, dict) and isinstance(theirs, dict) and isinstance(other, int)):
        raise Clash(path, _shown(nodes, one), _shown(nodes, other))
    else:
        # As in NLTK, a category without a slash has none, and a list is no set of features.
        for name in (SLASH, LENGTH):
            if (name in ours) != (name in theirs):
                raise Clash((*path, name), *(_shown(nodes, n.get(name)) for n in (ours, theirs)))
        nodes[other] = one
        for name, value in [*theirs.items()]:
            # In a structure that holds itself, this node may have become another meanwhile.
            merged = nodes[int(_resolved(nodes, one))]
            assert isinstance(merged, dict)
            if merged.setdefault(name, value) != value:
                _unify(nodes, merged[name], value, (*path, name))


def _shown(nodes: Nodes, value: Value | None) -> str | None:
    value = None if value is None else _resolved(nodes, value)
    return spell(frozen(nodes, value)) if isinstance(value, int) else value


def left_side(rule: Structure) -> Structure:
    """Without the features that say nothing: those whose variable stands nowhere else."""
    nodes = _thawed(rule)
    uses = _uses(rule)
    for node in nodes[1:]:
        for name, value in [*node.items()] if isinstance(node, dict) and LENGTH not in node else ():
            if isinstance(value, int) and rule[value] is None and uses[value] == 1 and name != TYPE:
                del node[name]  # type: ignore[union-attr]
    return frozen(nodes, 1)


def _uses(structure: Structure) -> Counter[Value]:
    return Counter(value for node in structure for _, value in node or ())


def atoms(structure: Structure, root: int = 0) -> dict[tuple[str, str], str]:
    """Those up to two features down, by which most clashes are seen at once."""
    found: dict[tuple[str, str], str] = {}
    for name, value in structure[root] or ():
        below = (structure[value] or ()) if isinstance(value, int) else [("", value)]
        found |= {(name, inner): atom for inner, atom in below if isinstance(atom, str)}
    return found


def deepest(structure: Structure) -> tuple[str, ...]:
    """The path to the node that is farthest from the root."""
    paths: dict[int, tuple[str, ...]] = {0: ()}
    for number, node in enumerate(structure):
        for name, value in node or ():
            if isinstance(value, int):
                paths.setdefault(value, (*paths[number], name))
    return paths[len(structure) - 1]


def spell(structure: Structure) -> str:
    """As NLTK does, but with no space and no empty brackets after a type: VP[+AUX,NUM='sg']/NP."""
    uses = _uses(structure)
    marks: dict[int, int] = {}
    variables: dict[int, str] = {}

    def value_of(value: Value) -> str:
        if isinstance(value, str):
            return value
        if value in marks:
            return f"->({marks[value]})"
        if (node := structure[value]) is None:
            return variables.setdefault(value, f"?x{len(variables) + 1 if variables else ''}")
        mark = ""
        if uses[value] > (value > 0):
            mark = f"({marks.setdefault(value, len(marks) + 1)})"
        features = dict(node)
        if LENGTH in features:
            items = (features[str(place)] for place in range(len(features) - 1))
            return f"{mark}[{','.join(map(value_of, items))}]"
        kind = value_of(features.pop(TYPE)).strip("'") if TYPE in features else ""
        slash = features.pop(SLASH, None)
        inside = ",".join(feature(*pair) for pair in features.items())
        text = mark + kind + (f"[{inside}]" if inside or not kind else "")
        return text if slash is None else f"{text}/{value_of(slash)}"

    def feature(name: str, value: Value) -> str:
        if value in ("True", "False"):
            return "-+"[value == "True"] + name
        text = value_of(value)
        return name + text if text.startswith("->") else f"{name}={text}"

    return value_of(0)

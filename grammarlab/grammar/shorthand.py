"""A right side that stands for many: `Det?`, `Adj*`, `N+`, `(A | B)`, or nothing at all.

Each choice is even: `Det?` has its Det half of the time.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from grammarlab.errors import LimitError
from grammarlab.grammar.helpers import Side, Sides
from grammarlab.grammar.rules import Child, Node, Rule, Verbatim

MAX_STATES = 2000


class Group(NamedTuple):
    """One of the `choices`, as often as the operator says: "" once, or "?", "*" or "+"."""

    choices: tuple[Items, ...]
    operator: str = ""


Items = tuple[Child | Group, ...]
# For each label that can be empty, how likely that is. At 1, it is never anything else.
Emptiness = Mapping[str, float]


class Shorthand(Verbatim):
    """The only child of a line as it was typed. Its label is the text of the right side."""

    items: Items

    @classmethod
    def of(cls, text: str, items: Items = ()) -> Shorthand:
        made = cls(text)
        made.items = items
        return made


def is_shorthand(line: Rule) -> bool:
    return bool(line.children) and isinstance(line.children[0], Shorthand)


def items_of(line: Rule) -> Items:
    first = line.children[0] if line.children else None
    return first.items if isinstance(first, Shorthand) else line.children


def spread(line: Rule) -> Rule:
    """With every child that it names in a row."""
    return line._replace(children=_named(items_of(line)))


def _named(items: Items) -> Side:
    found: Side = ()
    for item in items:
        found += _named(sum(item.choices, ())) if isinstance(item, Group) else (item,)
    return found


def allows(line: Rule, side: Side) -> bool:
    rests = _opened([items_of(line)])
    for child in side:
        rests = _opened(rest[1:] for rest in rests if rest[:1] == (child,))
    return () in rests


def chance_of_nothing(items: Items, empty: Emptiness) -> float:
    chance = 1.0
    for item in items:
        if not isinstance(item, Group):
            chance *= _emptiness(item, empty)
            continue
        once = sum(chance_of_nothing(one, empty) for one in item.choices) / len(item.choices)
        ways = {"": once, "?": (1 + once) / 2, "*": 1 / (2 - once), "+": once / (2 - once)}
        chance *= ways[item.operator]
    return chance


def _emptiness(child: Child, empty: Emptiness) -> float:
    return empty.get(child.label, 0.0) if isinstance(child, Node) and not child.children else 0.0


def size(items: Items, empty: Emptiness) -> float:
    """At most how many right sides there are."""
    total = 1.0
    for item in items:
        if not isinstance(item, Group):
            total *= 1 + (0 < _emptiness(item, empty) < 1)
        elif item.operator in ("*", "+"):
            return math.inf
        else:
            total *= sum(size(one, empty) for one in item.choices) + (item.operator == "?")
    return total


def listed(items: Items, empty: Emptiness) -> dict[Side, float]:
    """Each right side with its chance, for items that do not repeat. Empty nodes are left out."""
    sides: dict[Side, float] = {(): 1.0}
    for item in items:
        options: list[tuple[Side, float]]
        if isinstance(item, Group):
            absent = 0.5 * (item.operator == "?")
            each = (1 - absent) / len(item.choices)
            found = (pair for one in item.choices for pair in listed(one, empty).items())
            options = [(side, chance * each) for side, chance in found]
        else:
            absent = _emptiness(item, empty)
            options = [((item,), 1 - absent)]
        longer: dict[Side, float] = defaultdict(float)
        for before, chance in sides.items():
            for side, share in (*options, ((), absent)):
                if share:
                    longer[before + side] += chance * share
        sides = longer
    return sides


def flattened(items: Items, empty: Emptiness, mirrored: bool) -> Items:
    """With each label that can be empty made optional, and if `mirrored` from right to left."""
    found: list[Child | Group] = []
    for item in items[::-1] if mirrored else items:
        if isinstance(item, Group):
            choices = tuple(flattened(one, empty, mirrored) for one in item.choices)
            found.append(Group(choices, item.operator))
        elif (chance := _emptiness(item, empty)) < 1:
            found.append(Group(((item,),), "?") if chance else item)
    return tuple(found)


def automaton(items: Items, taken: Iterable[Items]) -> tuple[Sides, dict[int, float]]:
    """Reads the right sides that none of the `taken` allows. With it, the chance of each end.

    A state is what may still follow, for the items and for the others. In each, all the children
    that can come next are as likely as the end.
    """

    @cache
    def following(rests: tuple[Items, ...]) -> tuple[dict[Child, tuple[Items, ...]], bool]:
        after: dict[Child, list[Items]] = defaultdict(list)
        for rest in filter(None, rests):
            after[rest[0]].append(rest[1:])  # type: ignore[index]
        return {child: _opened(own) for child, own in after.items()}, () in rests

    sides, ends = Sides((_opened([items]), _opened(taken))), {}
    for number, (own, others) in enumerate(sides.states):  # which grow meanwhile
        if number > MAX_STATES:
            raise LimitError("this line allows too many orders of children; split it into phrases")
        (moves, may_end), (theirs, is_taken) = following(own), following(others)
        chance = 1 / (len(moves) + may_end)
        if may_end and not is_taken:
            ends[number] = chance
        for child, rests in moves.items():
            sides.add(number, child, (rests, theirs.get(child, ())), chance)
    return sides, ends


def _opened(rests: Iterable[Items]) -> tuple[Items, ...]:
    """The same right sides, none of which starts with a group, in one fixed order."""
    due = list(dict.fromkeys(rests))
    seen = set(due)
    for rest in due:
        if rest and isinstance(group := rest[0], Group):
            again = (group._replace(operator="*"),) * (group.operator in ("*", "+"))
            ways = [choice + again + rest[1:] for choice in group.choices]
            ways += [rest[1:]] * (group.operator in ("?", "*"))
            due += [way for way in dict.fromkeys(ways) if way not in seen]
            seen.update(ways)
    return tuple(sorted((one for one in due if not one or not isinstance(one[0], Group)), key=repr))

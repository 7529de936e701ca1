"""What a statement that lark has parsed means, under the directives of its file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lark import Token

from grammarlab.formats.rulefile.meaning import (
    UNTYPED,
    Dialect,
    Fault,
    aim,
    check_pattern,
    read_word,
)
from grammarlab.formats.rulefile.syntax import Syntax, child, fault_at, parse_statement, position
from grammarlab.grammar.attributes import CASELESS
from grammarlab.grammar.rules import PLACES, Child, Gap, Node, Rule, Test, in_order
from grammarlab.limits import MAX_CHILDREN, MAX_DEPTH


class Entry(NamedTuple):
    """One rule as typed. The place is that of its weight, or else of its right side."""

    rule: Rule
    # The counts by voice, and the factors.
    weights: list[tuple[float, ...]]
    pinned: bool
    line: int
    column: int


def read_statement(text: str, dialect: Dialect) -> tuple[list[Entry], str]:
    """The alternatives of a rule, and its comment."""
    statement, comment = parse_statement(text)
    return list(_entries(statement, dialect)) if statement else [], comment


def _entries(statement: Syntax, dialect: Dialect) -> Iterator[Entry]:
    left = statement.children[0]
    with _at(left):
        label, *ancestors = dialect.labels(str(left.children[0]))
    siblings = _siblings(child(left, "siblings"), dialect)
    for part in statement.children[1:] if child(statement, "alternative") else [statement]:
        right, tests, weight = (child(part, name) for name in ("children", "tests", "weight"))
        children = _children(right, dialect) if right else ()
        rule = Rule(label, children, tuple(ancestors), siblings, _tests(tests, children))
        with _at(part):
            check_pattern(rule)
        pinned = bool(weight and child(weight, "PINNED"))
        yield Entry(rule, _weights(weight, dialect), pinned, *position(weight or part))


@contextmanager
def _at(part: Syntax) -> Iterator[None]:
    """Give a place to the faults that `meaning` finds."""
    try:
        yield
    except Fault as fault:
        raise fault_at(part, fault.message) from None


def _label(token: Token, dialect: Dialect) -> str:
    with _at(token):
        label, *ancestors = dialect.labels(str(token))
    if ancestors:
        message = r"^ names an ancestor, which only a rule's left side can; in a label, write \^"
        raise fault_at(token, message)
    return label


def _children(part: Syntax, dialect: Dialect, depth: int = 1) -> tuple[Child, ...]:
    row = _row(part, dialect, depth)
    if Gap.REST in row:
        with _at(part.children[row.index(Gap.REST)]):
            dialect.check_step(row)
    return row


def _row(part: Syntax, dialect: Dialect, depth: int) -> tuple[Child, ...]:
    if depth > MAX_DEPTH:
        raise fault_at(part, f"this rule is over {MAX_DEPTH} levels deep")
    if len(part.children) > MAX_CHILDREN:
        raise fault_at(part, f"this node has over {MAX_CHILDREN} children; split the rule")
    row: list[Child] = []
    for item in part.children:
        if not isinstance(item, Token):
            label, below = item.children
            row.append(Node(_label(label, dialect), _children(below, dialect, depth + 1)))
        elif item.type == "LABEL":
            row.append(Node(_label(item, dialect)))
        elif item.type != "WORD":
            row.append(dialect.dots if item.type == "DOTS" else Gap.REST)
        elif word := _word(item):
            row.append(word)
        else:
            raise fault_at(item, r"a word cannot be empty; the closing-quote tag is written \'\'")
    return tuple(row)


def _word(token: Token) -> str:
    with _at(token):
        return read_word(str(token))


def _siblings(part: Syntax, dialect: Dialect) -> tuple[Child, ...]:
    if part is None:
        return ()
    row = _row(part.children[0], dialect._replace(dots=Gap.REST), 1)
    with _at(part):
        dialect.check_siblings(row)
    return row


def _tests(part: Syntax, children: tuple[Child, ...]) -> tuple[Test, ...]:
    tests: dict[tuple[str, str, int], Test] = {}
    for test in part.children if part else ():
        name, quoted = test.children
        with _at(name):
            place, attribute, whose = target = aim(str(name), children)
        if target in tests:
            raise fault_at(name, f"{name} is tested already; give each value a line of its own")
        value = _word(quoted)
        is_caseless = attribute in CASELESS and place in PLACES
        tests[target] = Test(place, attribute, value.lower() if is_caseless else value, whose)
    return in_order(tuple(tests.values()))


def _weights(weight: Syntax, dialect: Dialect) -> list[tuple[float, ...]]:
    named: dict[str, tuple[float, float]] = {}
    for part in weight.children if weight else ():
        if isinstance(part, Token):
            continue
        if part.data == "share":
            named = dict.fromkeys(dialect.voices, _share(part))
            continue
        token, share = part.children
        name = token[:-1].rstrip()
        if name not in dialect.voices:
            choices = ", ".join(dialect.voices)
            raise fault_at(token, f"there is no %voice {name}; this file has {choices}")
        if name in named:
            raise fault_at(token, f"the voice {name} has a weight already")
        named[name] = _share(share)
    absent = (math.nan, 1.0) if named else (UNTYPED, UNTYPED)
    return list(zip(*(named.get(name, absent) for name in dialect.voices), strict=True))


def _share(share: Syntax) -> tuple[float, float]:
    count, factor = child(share, "NUMBER"), child(share, "factor")
    return _number(count) if count else UNTYPED, _number(factor.children[0]) if factor else UNTYPED


def _number(token: Token) -> float:
    value = float(token)
    if math.isinf(value) or (value == 0 and re.match(r"[0.]*[1-9]", token)):
        raise fault_at(token, "this number is out of range; keep between 1e-300 and 1e300")
    return value

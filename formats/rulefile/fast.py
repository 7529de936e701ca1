"""The fast path: lines spelled as the writer spells them, read without lark.

Single spaces part the tokens of such a line, and no token holds one. So one regular expression
cuts all lines into their parts, and each distinct part is read once. A token is taken if the
writer would spell its value just so. Any other line, right or wrong, is left to lark.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from grammarlab.formats.rulefile.meaning import (
    UNTYPED,
    Dialect,
    Fault,
    aim,
    check_pattern,
    read_label,
    read_word,
)
from grammarlab.grammar.attributes import CASELESS
from grammarlab.grammar.rules import (
    PLACES,
    Child,
    Gap,
    Node,
    Rule,
    Test,
    in_order,
    open_node,
    spell_label,
    spell_word,
)
from grammarlab.limits import MAX_CHILDREN, MAX_DEPTH

# Groups are made atomic with (?>...): before Python 3.11.5, a possessive group can match wrongly.
_TOKEN = r" (?!-> )[^\s\[{#]\S*+"
_LINE = re.compile(
    rf"^(?:(\S++(?>(?:{_TOKEN})*))(?: ->((?>(?:{_TOKEN})+)))?(?: \{{if((?>(?:{_TOKEN})+)))?"
    r"(?: \[([^\]\n]++)\])?[ \t]*+(#.*+)?$|.*+)",
    re.M,
)
_LEFT = re.compile(r"((?>(?:\\.|[^\\{ ])+))(?:\{(.+)\})?")
_CHILD = re.compile(r"""(\(\.\.\.\)|\(?)('.*'|\$?".*"|(?>(?:\\.|[^\\()])*))(\)*)""")
_TEST = re.compile(r"""((?:\\.|[^\\'"{}#‘’“”\s])+?)=(\$?['"].*)""")
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,30})?(?:e[+-][0-9]{2})?"
_SHARE = re.compile(rf"(?:(\w+): )?(?=.)({_NUMBER})?(?: ?\* ({_NUMBER}))?")

_new = tuple.__new__


class Matches(NamedTuple):
    """A mask of the lines that were taken. Their weights have the shape (lines, 2, voices)."""

    taken: np.ndarray
    rules: list[Rule]
    weights: np.ndarray
    comments: list[str]


class _Once(dict):
    """Reads each distinct part once. One that is not in the writer's spelling gives None."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self.read = read

    def __missing__(self, part: Any) -> Any:
        try:
            value = self.read(part)
        except Fault:
            value = None
        self[part] = value
        return value

    def each(self, parts: Iterable[Any]) -> list[Any]:
        return list(map(self.__getitem__, parts))


def match_lines(lines: Sequence[str], dialect: Dialect) -> Matches:
    found = _LINE.findall("\n".join(lines)) if lines else []
    lefts, rights, tests, weights, comments = list(zip(*found, strict=True)) or [()] * 5
    parts = _Parts(dialect)
    rules = parts.rules(lefts, rights, tests)
    numbers = {text: number for number, text in enumerate(dict.fromkeys(weights))}
    distinct = np.array(list(map(parts.weight, numbers))).reshape(-1, len(dialect.voices), 2)
    values = distinct[np.fromiter(map(numbers.__getitem__, weights), np.int64, len(lines))]
    taken = np.fromiter(map(bool, rules), bool, len(lines)) & ~np.isnan(values[:, 0, 1])
    mask, values = taken.tolist(), values[taken].swapaxes(1, 2)
    return Matches(taken, list(compress(rules, mask)), values, list(compress(comments, mask)))


def _label(token: str) -> str | None:
    label = read_label(token)
    return label if label and spell_label(label) == token else None


def _word(token: str) -> str | None:
    if token[0] == "'" and token.find("'", 1) == len(token) - 1 and token.isprintable():
        return token[1:-1]
    word = read_word(token)
    return word if isinstance(word, str) and spell_word(word) == token else None


class _Parts:
    """The parts of lines, each as its text with the space before it."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.tokens, self.rights = _Once(self._token), _Once(self._right)
        self.shares, self.aims = _Once(self._share), _Once(self._aim)
        self.spelled_tests = _Once(self._test)

    def rules(
        self, lefts: Sequence[str], rights: Sequence[str], tests: Sequence[str]
    ) -> list[Rule | None]:
        sides, rows = _Once(self._left).each(lefts), self.rights.each(rights)
        checks = [self._tests(*pair) if pair[0] else () for pair in zip(tests, rights, strict=True)]
        rules: list[Rule | None] = [
            None
            if left is None or row is None or check is None
            else _new(Rule, (left[0], row, left[1], left[2], check))
            for left, row, check in zip(sides, rows, checks, strict=True)
        ]
        if self.dialect.directions or self.dialect.ancestors:
            gap = " ..." if self.dialect.dots is Gap.ANY else "\n"
            for i, (rule, right) in enumerate(zip(rules, rights, strict=True)):
                if rule and (rule.tests or not right or gap in right):
                    try:
                        check_pattern(rule)
                    except Fault:
                        rules[i] = None
        return rules

    def _left(self, text: str) -> tuple[str, tuple[str, ...], tuple[Child, ...]] | None:
        match = _LEFT.fullmatch(text)
        if match is None:
            return None
        label, *ancestors = names = self.dialect.labels(match[1])
        if "^".join(map(spell_label, names)) != match[1]:
            return None
        if not match[2]:
            return label, tuple(ancestors), ()
        tokens = match[2].split(" ")
        items = self.tokens.each("(...)" if token == "..." else token for token in tokens)
        if len(items) > MAX_CHILDREN or not all(item and item[::2] == ("", 0) for item in items):
            return None
        siblings = tuple(item[1] for item in items)
        self.dialect.check_siblings(siblings)
        return label, tuple(ancestors), siblings

    def _token(self, token: str) -> tuple[str, Child | None, int] | None:
        """The label of the node that it opens, or else the child, and how many nodes it closes."""
        match = _CHILD.fullmatch(token)
        if match is None:
            return None
        opener, name, closes = match[1], match[2], len(match[3])
        if opener == "(...)" or (name == "..." and not opener):
            return (
                None if opener and name else ("", Gap.REST if opener else self.dialect.dots, closes)
            )
        if name.startswith(("'", '"', '$"')):
            return ("", word, closes) if not opener and (word := _word(name)) else None
        if not (label := _label(name)) or (opener and closes):
            return None
        return (label, None, 0) if opener else ("", open_node(label), closes)

    def _right(self, text: str) -> tuple[Child, ...] | None:
        if text.startswith(" '") and text.count(" ") == 1:  # The lexicon: each word comes once.
            return (word,) if (word := _word(text[1:])) else None
        above: list[tuple[str, list]] = []
        row: list = []
        rows = [row]
        for token in map(self.tokens.__getitem__, text.split(" ")[1:]):
            if token is None or len(above) >= MAX_DEPTH:
                return None
            label, child, closes = token
            if label:
                above.append((label, row))
                rows.append(row := [])
                continue
            row.append(child)
            if closes > len(above):
                return None
            for _ in range(closes):
                label, outer = above.pop()
                outer.append(_new(Node, (label, tuple(row))))
                row = outer
        if above or (len(text) > MAX_CHILDREN and max(map(len, rows)) > MAX_CHILDREN):
            return None
        for each in rows if "..." in text else ():
            if Gap.REST in each:
                self.dialect.check_step(tuple(each))
        return tuple(row)

    def _tests(self, text: str, right: str) -> tuple[Test, ...] | None:
        if text[-1] != "}":
            return None
        tests = tuple(
            map(self.spelled_tests.__getitem__, zip(text[1:-1].split(" and "), repeat(right)))
        )
        if None in tests or len({(t[0], t[1], t[3]) for t in tests}) < len(tests):
            return None
        return in_order(tests)

    def _test(self, key: tuple[str, str]) -> Test | None:
        match = _TEST.fullmatch(key[0])
        target = match and self.aims[match[1], key[1]]
        if not match or not target or " " in match[2] or (value := _word(match[2])) is None:
            return None
        place, attribute, child = target
        is_caseless = attribute in CASELESS and place in PLACES
        return _new(Test, (place, attribute, value.lower() if is_caseless else value, child))

    def _aim(self, key: tuple[str, str]) -> tuple[str, str, int] | None:
        children = self.rights[key[1]]
        return None if children is None else aim(key[0], children)

    def weight(self, text: str) -> list[float]:
        """A count and a factor for each voice in turn. A factor of NaN leaves the line to lark."""
        voices = len(self.dialect.voices)
        shares = self.shares.each(text.split(", ")) if text else [(-1, UNTYPED, UNTYPED)]
        if len(shares) == 1 and shares[0] and shares[0][0] < 0:
            return [*shares[0][1:]] * voices
        numbers, last = [math.nan, 1.0] * voices, -1
        for share in shares:
            if share is None or share[0] <= last:
                return [math.nan] * (2 * voices)
            last = share[0]
            numbers[2 * last : 2 * last + 2] = share[1:]
        return numbers

    def _share(self, text: str) -> tuple[int, float, float] | None:
        """The voice's number, or -1 for all voices, the count and the factor."""
        match, voices = _SHARE.fullmatch(text), self.dialect.voices
        if match is None or (match[1] and match[1] not in voices):
            return None
        name, count, factor = match.groups()
        return voices.index(name) if name else -1, float(count or UNTYPED), float(factor or UNTYPED)

"""Lines that are spaced as the writer spaces them, read into values without lark.

No token of such a line holds a space, so `str.partition` cuts it into its parts, and each distinct
part is read once. Any other line raises a `Fault`. `syntax` then respells it, and it comes back.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache

from grammarlab.base.limits import MAX_CHILDREN, MAX_DEPTH
from grammarlab.formats.rulefile.comments import Notes, read_notes
from grammarlab.formats.rulefile.meaning import (
    BETWEEN,
    ON_LABEL_ALONE,
    UNTYPED,
    Dialect,
    Fault,
    aim,
    check_label_sets,
    check_pattern,
    check_sources,
    is_test_name,
    read_word,
    terminal,
)
from grammarlab.formats.rulefile.shorthand import ShorthandReader, check_use
from grammarlab.grammar.attributes import ATTRIBUTES, PARENT, PLACES
from grammarlab.grammar.rules import (
    PHRASE,
    Child,
    Gap,
    Node,
    Rule,
    Test,
    comparison,
    in_order,
    one_of,
    open_node,
)
from grammarlab.grammar.shorthand import Shorthand, is_shorthand, spread

# For each voice in turn a count and a factor, and last whether the line is pinned.
Weight = tuple[float, ...]
Entry = tuple[Rule, Weight, Notes]

_LABEL, _NUMBER = terminal("LABEL"), terminal("NUMBER")
_WORD = r"""'[^' ]*'|"[^" ]*"|\$"(?:[^"\\ ]|\\.)*\""""
_LEFT = re.compile(rf"({_LABEL})(?:\{{(.+)\}})?")
_CHILD = re.compile(rf"\(({_LABEL})(?!.)|(?:(\(\.\.\.\))|({_WORD})|({_LABEL}))(\)*)")
_NAME = r"""(?:\\.|[^\\'" ]|'+(?=[.\[]))+"""
_TEST = re.compile(rf"({_NAME})(?<!!)=({_WORD})")
_UNEQUAL = re.compile(rf"({_NAME}) != ({_WORD})")
_COMPARED = re.compile(rf"({_NAME}) (!?)= ({terminal('OTHER')})")
_AMONG = re.compile(
    rf"({_NAME}) (not )?in (?:({terminal('SET')})|\(((?:{_WORD})(?: (?:{_WORD}))*)\))"
)
_SHARE = re.compile(rf"(?:(\w+): )?(?=.)({_NUMBER})?(?: ?\* ({_NUMBER}))?")
_WORDS = re.compile(r"[\w-]+")
_SPACING = "expected a rule such as NP -> DT NN [12]"
_NO_EMPTY_RULES = "a right side can be empty only in a file's rules, from %format 3 on"

_new = tuple.__new__  # Several times faster than calling a NamedTuple.


class LineReader:
    def __init__(self, dialect: Dialect, lines: Sequence[str] = ()) -> None:
        """Shorthand is read only among the `lines` of a file."""
        self.dialect = dialect
        self._shorthand = ShorthandReader(lines, dialect.child_label) if lines else None
        self.unweighted: Weight = (UNTYPED, UNTYPED) * len(dialect.voices) + (False,)
        self.left, self.right = cache(self._left), cache(self._right)
        self.body, self.child = cache(self._body), cache(self._child)
        self.aim, self.test = cache(self._aim), cache(self._test)
        self.weight, self.share = cache(self._weight), cache(self._share)
        self.notes = cache(read_notes)
        # By their text, the tests whose meaning does not depend on the right side.
        self.phrase_tests: dict[str, tuple[int, Test]] = {}

    def read(self, line: str) -> Entry:
        text, _, comment = line.partition(" #")
        text, bracket, weight = text.partition(" [")
        text, brace, asked = text.rstrip(" ").partition(" {if ")
        if brace:
            sides, right, is_on_step = self.body(text, True)
            rule = _new(Rule, (*sides, self._tests(asked, right)))
            if ON_LABEL_ALONE.search(asked):
                check_sources(rule)
        else:
            sides, _, is_on_step = self._body(text, False)  # Such a line comes only once.
            rule = _new(Rule, (*sides, ()))
        if is_on_step:
            check_pattern(rule)
        return rule, self.weight(weight) if bracket else self.unweighted, self.notes(comment)

    def _body(self, text: str, has_tests: bool) -> tuple[tuple, str, bool]:
        """A rule but for its tests, its right side as typed, and if it is a pattern on a step."""
        left, _, right = text.partition(" -> ")
        is_empty = not right and left.endswith(" ->")
        label, ancestors, siblings = self.left(left[:-3] if is_empty else left)
        children: tuple[Child, ...]
        if is_empty:
            children, is_step, is_open = (self._nothing(),), False, False
        elif right[:1] == "'" and right.count("'") == 2 and right[-1] == "'" != right[1]:
            children, is_step, is_open = (right[1:-1],), False, False  # Each word comes once.
        else:
            children, is_step, is_open = self.right(right)
        sides, has_context = (label, children, ancestors, siblings), bool(ancestors or siblings)
        if children and isinstance(children[0], Shorthand):
            check_use(children[0], has_tests or has_context)
        if self.dialect.sets and ("\\" in text or self.dialect.sets.keys() & _WORDS.findall(text)):
            check_label_sets(spread(Rule(*sides)), is_shorthand(Rule(*sides)))
        return sides, right, (is_step or has_context) and (has_tests or is_open)

    def is_shorthand(self, right: str) -> bool:
        return bool(self._shorthand and self._shorthand.is_shorthand(right))

    def _nothing(self) -> Shorthand:
        if not self._shorthand:
            raise Fault(_NO_EMPTY_RULES, "->")
        return Shorthand.of("")

    def _left(self, text: str) -> tuple[str, tuple[str, ...], tuple[Child, ...]]:
        match = _matched(_LEFT, text)
        label, *ancestors = self.dialect.labels(match[1])
        siblings = self._children(match[2], Gap.REST)[0] if match[2] else ()
        if siblings:
            self.dialect.check_siblings(siblings)
        return label, tuple(ancestors), siblings

    def _right(self, text: str) -> tuple[tuple[Child, ...], bool, bool]:
        """The children, whether they are those of a step, and whether those of a pattern."""
        if not text:
            return (), False, True
        if self._shorthand and (shorthand := self._shorthand.read(text)):
            return (shorthand,), False, False
        rows = self._children(text, self.dialect.dots)
        if "..." not in text:
            return rows[0], False, False
        steps = [row for row in rows if Gap.REST in row]
        for row in steps:
            self.dialect.check_step(row)
        return rows[0], bool(steps), any(Gap.ANY in row for row in rows)

    def _children(self, text: str, dots: Gap) -> list[tuple[Child, ...]]:
        """The children at the top, then those of each node below."""
        above: list[tuple[str, list[Child]]] = []
        row: list[Child] = []
        rows = []
        for label, child, closes in map(self.child, text.split(" ")):
            if label:
                above.append((label, row))
                row = []
                if len(above) >= MAX_DEPTH:
                    raise Fault(f"this rule is over {MAX_DEPTH} levels deep; split it", "(")
                continue
            row.append(dots if child is None else child)
            if closes > len(above):
                raise Fault(_SPACING)
            for _ in range(closes):
                rows.append(tuple(row))
                label, row = above.pop()
                row.append(_new(Node, (label, rows[-1])))
        rows.insert(0, tuple(row))
        if above:
            raise Fault(_SPACING)
        if len(text) > MAX_CHILDREN and max(map(len, rows)) > MAX_CHILDREN:
            raise Fault(f"a node has over {MAX_CHILDREN} children; split the rule")
        return rows

    def _child(self, token: str) -> tuple[str, Child | None, int]:
        """The label of a node that opens, or a child (None for dots) and how many nodes end."""
        opened, rest, word, label, closes = _matched(_CHILD, token).groups("")
        if opened:
            return self.dialect.child_label(opened), None, 0
        if rest or label == "...":
            return "", Gap.REST if rest else None, len(closes)
        child = read_word(word) if word else open_node(self.dialect.child_label(label))
        if not child:
            raise Fault(r"a word cannot be empty; the closing-quote tag is written \'\'", word)
        return "", child, len(closes)

    def _tests(self, text: str, right: str) -> tuple[Test, ...]:
        """`text` is all after `{if`."""
        if text[-1:] != "}":
            raise Fault(_SPACING)
        tests, last, is_ordered = [], -math.inf, True
        for part in text[:-1].split(" and "):
            rank, test = self.phrase_tests.get(part) or self.test(part, right)
            tests.append(test)
            last, is_ordered = rank, is_ordered and rank > last
        if is_ordered:
            return tuple(tests)
        if len({test.rank if isinstance(test.value, str) else test for test in tests}) < len(tests):
            remedy = "for either value, write a set, as in {if first in ('of' 'in')}"
            raise Fault(f"one thing is tested twice; {remedy}", "and")
        return in_order(tuple(tests))

    def _test(self, text: str, right: str) -> tuple[int, Test]:
        name, _, value = text.partition("='")
        if value and value.find("'") == len(value) - 1 and " " not in name and name[-1:] != "!":
            value = value[:-1]
        elif match := _TEST.fullmatch(text):
            name, value = match[1], read_word(match[2])
        else:
            other = self._comparison(text, right) or self._among(text, right)
            return other.rank, other
        place, attribute, child, is_caseless, rank = self.aim(name, right)
        test = rank, _new(Test, (place, attribute, value.lower() if is_caseless else value, child))
        if child == PHRASE and place not in BETWEEN:
            self.phrase_tests[text] = test
        return test

    def _among(self, text: str, right: str) -> Test:
        """A test with `in`, `not in`, or != and a value."""
        if match := _UNEQUAL.fullmatch(text):
            name, negation, title, listed = match[1], "!", "", match[2]
        else:
            name, negation, title, listed = _matched(_AMONG, text).groups("")
        place, attribute, child, is_caseless, _ = self.aim(name, right)
        words = map(read_word, listed.split(" "))
        values = self.dialect.named_set(title).members if title else words
        value = one_of(map(str.lower if is_caseless else str, values), bool(negation), title)
        return Test(place, attribute, value, child)

    def _comparison(self, text: str, right: str) -> Test | None:
        if not (match := _COMPARED.fullmatch(text)):
            return None
        name, negation, second = match.groups()
        if second in self.dialect.sets and not is_test_name(second):
            operator = "not in" if negation else "in"
            raise Fault(f"{second} is a set; write {name} {operator} {second}", second)
        if "." not in second and not is_test_name(second):
            raise Fault(f"expected one = and a value in quotes, as in {name}='{second}'", second)
        aims = (self.aim(own, right) for own in (name, second))
        one, other = (Test(place, attribute, "", child) for place, attribute, child, _, _ in aims)
        kinds = {side.attribute if side.place in PLACES else side.place for side in (one, other)}
        if len(kinds) > 1 or PARENT in kinds or one == other:
            raise Fault(
                "a comparison looks at the same thing in two places, as in first.tag = last.tag "
                "or NP[1].length != NP[2].length; a value stands in quotes",
                second,
            )
        return comparison(one, other, bool(negation))

    def _aim(self, name: str, right: str) -> tuple[str, str, int, bool, int]:
        place, attribute, child = aim(name, self.right(right)[0])
        rank = _new(Test, (place, attribute, "", child)).rank
        return place, attribute, child, place in PLACES and ATTRIBUTES[attribute].caseless, rank

    def _weight(self, text: str) -> Weight:
        """`text` is all after the opening bracket."""
        text, bracket, rest = text.partition("]")
        if not bracket or rest.strip():
            raise Fault(_SPACING)
        if text == "pinned":
            return *self.unweighted[:-1], True
        voices, is_pinned = self.dialect.voices, text.endswith(" pinned")
        shares = list(map(self.share, text.removesuffix(" pinned").split(", ")))
        if len(shares) == 1 and not shares[0][0]:
            return *shares[0][1] * len(voices), is_pinned
        named = dict(shares)
        if len(named) < len(shares) or "" in named:
            raise Fault("a voice has a weight already; name each once", ",")
        return *(n for voice in voices for n in named.get(voice, (math.nan, 1.0))), is_pinned

    def _share(self, text: str) -> tuple[str, tuple[float, float]]:
        """A voice, or "" for all, with its count and its factor."""
        voice, count, factor = _matched(_SHARE, text).groups("")
        if voice and voice not in self.dialect.voices:
            choices = ", ".join(self.dialect.voices)
            raise Fault(f"there is no %voice {voice}; this file has {choices}", f"{voice}:")
        return voice, (_number(count), _number(factor))


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    if match := pattern.fullmatch(text):
        return match
    raise Fault(_SPACING, text)


def _number(text: str) -> float:
    value = float(text or UNTYPED)
    if value == math.inf or (value == 0 and re.match(r"[0.]*[1-9]", text)):
        raise Fault("this number is out of range; keep between 1e-300 and 1e300", text)
    return value

"""One statement of a rule file, parsed with `rules.lark`, and what to say when that fails."""

from __future__ import annotations

import re
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from grammarlab.formats.rulefile.meaning import Fault

# A lark tree or token. Which of the two stands where is told by `rules.lark`.
Syntax = Any

_EMPTY = "this right side is empty, and empty rules are not supported; remove it, or its |"
_NUMBER = "a weight is a finite number that is not negative"

# Each: a terminal that the parser could have taken, the text at which it stopped, and advice.
_ADVICE = (
    ("$START", r"\(", "trees belong between %trees and %end trees; a rule is A -> B C"),
    ("$START", r"\|", "to go on from the line above, end that line with a backslash"),
    ("$START", r"['\"]", r"a rule starts with a label; a quote in a label is written \'"),
    ("$START", r"", "expected a rule such as NP -> DT NN, a %directive or a # comment"),
    ("_ARROW", r"", "expected -> after one label, as in NP -> DT NN"),
    ("WORD", r"['\"]", "this quote is never closed; a quote in a label is written \\'"),
    ("WORD", r"[‘’“”]", "these curly quotes are unclear; retype the word with straight ones"),
    ("LABEL", r"->|→", "a rule has one arrow, and each rule a line of its own"),
    ("LABEL", r"%", r"a label that starts with % is written \%"),
    ("NUMBER", r"[-−–]|(?i:nan|inf)", _NUMBER),
    ("PINNED", r"[0-9]", "write numbers with a point and no commas, as in 0.5 or 2210"),
    ("NUMBER", r"", "expected a weight such as [3], [3 * 0.5], [a: 3, b: 2] or [pinned]"),
    ("VOICE", r"", "expected a voice and its weight, as in [a: 3, b: 2]"),
    ("RSQB", r"", "expected ] to end the weight, as in [3], [3 * 0.5] or [3 pinned]"),
    ("NAME", r"", "expected a test, as in {if before='of'}"),
    ("EQUAL", r"", "expected = and a quoted value, as in {if before='of'}"),
    ("AND", r"", "expected } or `and` with another test"),
)


def fault_at(part: Syntax, message: str) -> Fault:
    return Fault(message, *position(part))


def position(part: Syntax) -> tuple[int, int]:
    """The line and column of the first token that the parser kept of a part."""
    while not isinstance(part, Token):
        part = part.children[0]
    return part.line or 1, part.column or 1


def child(part: Syntax, name: str) -> Syntax:
    """The child that is the named rule or terminal of the syntax, or None."""
    for candidate in part.children:
        if (candidate.type if isinstance(candidate, Token) else candidate.data) == name:
            return candidate
    return None


@cache
def _parser() -> Lark:
    syntax = files(__package__).joinpath("rules.lark").read_text("utf-8")
    return Lark(syntax, parser="lalr", maybe_placeholders=False)


def parse_statement(text: str) -> tuple[Syntax, str]:
    """The statement's tree (None if there is only a comment) and its comment, with the #."""
    try:
        parts = list(_parser().parse(text).children)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _explain(text, error) from None
    comment = str(parts.pop()) if parts and isinstance(parts[-1], Token) else ""
    return parts[0] if parts else None, comment


def _explain(text: str, error: UnexpectedCharacters | UnexpectedToken) -> Fault:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = len(text.rstrip()) if ended else error.pos_in_stream or 0
    expected = error.interactive_parser.accepts() if text[:offset].strip() else {"$START"}
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return Fault(_advice(expected, text[:offset].rstrip(), text[offset:]), line, column)


def _advice(expected: set[str], before: str, rest: str) -> str:
    for terminal, pattern, advice in _ADVICE:
        if terminal in expected and re.match(pattern, rest):
            return advice
    if "LABEL" in expected and re.match(r"$|[#|\[]", rest) and before.endswith(("->", "→", "|")):
        return _EMPTY + (r" (the label # is written \#)" if rest.startswith("#") else "")
    if expected == {"WORD"}:
        return "expected a value in quotes, as in {if length='3'}"
    if expected == {"LABEL"}:
        return "expected a label"
    if "RPAR" in expected or "RBRACE" in expected:
        return f"expected {')' if 'RPAR' in expected else '}'} to close the bracket"
    if "LABEL" in expected and "$END" not in expected:
        return "expected a label or a quoted word; a node without children needs no brackets"
    if "LABEL" in expected or rest.startswith((")", "]", "}")):
        return f"unexpected {rest[:1]!r}; inside a label it takes a backslash before it"
    return "expected the end of the line; alternatives are parted by |, and comments start with #"

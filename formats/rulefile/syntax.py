"""A statement as typed, parsed with `rules.lark`: respelled for `lines`, or refused with advice."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from grammarlab.formats.rulefile.meaning import SYNTAX, Fault, read_word
from grammarlab.grammar.rules import spell_word

# How the writer spells a terminal, with the space that goes before it. {} is its text.
_SPELLINGS = {
    **dict.fromkeys(("LABEL", "WORD", "NAME", "NUMBER", "VOICE", "AND", "PINNED"), " {}"),
    **{"_ARROW": " ->", "_IF": " {{if", "DOTS": " ...", "REST": " (...)", "TIMES": " *"},
    **{"LPAR": " (", "LSQB": " [", "UNEQUAL": " !=", "NOT": " not", "IN": " in", "SET": " {}"},
    "OTHER": " {}",
}
_OPENERS = {"LPAR", "LSQB", "LBRACE", "EQUAL"}

_TEST = "as in {if before='of'}"
_UNBRACED = re.compile(r"""[ (]if \S+(?: ?!?= ['"]| (?:not )?in )""")
_SETS = "as in {if first in LINKS} or {if first in ('of' 'in')}"
_BREAK = re.compile(r"\s*\\[^\S\n]*\n\s*|\s+")

# Each: a terminal that the parser could have taken, the text at which it stopped, and advice.
_ADVICE = (
    ("$START", r"\(", "trees belong between %trees and %end trees; a rule is A -> B C"),
    ("$START", r"[|\[{]", "to go on from the line above, end that line with a backslash"),
    ("$START", r"['\"]", r"a rule starts with a label; a quote in a label is written \'"),
    ("$START", r"", "expected a rule such as NP -> DT NN, a %directive or a # comment"),
    ("_IF", r"\{[^}]*\|", "a choice stands in round brackets, as in (NP | PP)"),
    ("_IF", r"\{", f"tests start with the word if, {_TEST}"),
    ("_IF", r"\(if\b|if\b", f"tests stand in braces, {_TEST}"),
    ("_ARROW", r"", "expected -> after one label, as in NP -> DT NN; a comment starts with #"),
    ("WORD", r"['\"]", r"""this quote is never closed; write "n't" for a word, \' in a label"""),
    ("WORD", r"[‘’“”]", "these curly quotes are unclear; retype the word with straight ones"),
    ("LABEL", r"->|→", "a rule has one arrow, and each rule a line of its own"),
    ("LABEL", r"%", r"a comment starts with #, and a label that starts with % is written \%"),
    ("NUMBER", r"[-−–]|(?i:nan|inf)", "a weight is a finite number, not negative; [* 0.5] avoids"),
    ("PINNED", r"[0-9]", "write numbers with a point and no commas, as in 0.5 or 2210"),
    ("NUMBER", r"if\b", f"tests stand in braces, {_TEST}"),
    ("NUMBER", r"[A-Z]\w*\]", "square brackets hold a weight; an optional child is (Det) or Det?"),
    ("NUMBER", r"", "expected a weight such as [3], [3 * 0.5], [* 2] or [3 pinned]"),
    ("VOICE", r"", "expected a voice and its weight, as in [a: 3, b: 2]"),
    ("RSQB", r"", "expected ] to end the weight, as in [3], [3 * 0.5] or [3 pinned]"),
    ("NAME", r"", f"expected a test, {_TEST}"),
    ("EQUAL", r"", f"expected =, !=, `in` or `not in`, {_TEST} or {{if first not in LINKS}}"),
    ("IN", r"", "expected `in` after `not`; for one value write !=, as in {if first != 'of'}"),
    ("SET", r"", f"expected a set's name, or quoted values in round brackets, {_SETS}"),
    ("OTHER", r"[(\[{]", f"a set takes `in` or `not in`, {_SETS}"),
    ("OTHER", r"", "expected one = and a value in quotes, as in {if length='3'}"),
    ("AND", r"or\b|\|", f"there is no `or`; use a set, {_SETS}, or write two lines"),
    ("AND", r"(?<=['\"])\w", 'a word with an apostrophe takes double quotes, as in "n\'t"'),
    ("AND", r"", "expected } or `and` with another test"),
    (
        "$END",
        r"\{",
        "one pair of braces holds all tests, before the weight: {if ... and ...} [* 2]",
    ),
    ("LSQB", r"[*×0-9]|\(\s*\*", "a weight stands in square brackets, as in [12] or [* 2]"),
    (
        "$END",
        r"[\[*]|pinned",
        "one pair of brackets holds the whole weight, as in [3 * 0.5 pinned]",
    ),
)


@cache
def _parser() -> Lark:
    return Lark(SYNTAX, parser="lalr", keep_all_tokens=True, maybe_placeholders=False)


def respell(text: str, is_shorthand: Callable[[str], bool]) -> list[tuple[str, int, int]]:
    """A line for each alternative, with the offsets in `text` of its start and of its weight.

    The first line has the comment. Shorthand stays as it was typed.
    """
    try:
        parts: list = _parser().parse(text).children
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _explain(text, error) from None
    comment = f" {parts.pop()}" if parts and isinstance(parts[-1], Token) else ""
    if not parts:
        return []
    left, *rest = parts[0].children
    is_bare = not (rest and isinstance(rest[0], Token))
    lines: list[tuple[str, int, int]] = []
    opening = "" if is_bare else _spelled(_tokens(left)) + " -> "
    for sign, part in [(left, parts[0])] if is_bare else zip(rest[::2], rest[1::2], strict=True):
        tokens = _tokens(part)
        first = tokens[0] if tokens else sign
        weight = next((b for a, b in pairwise(tokens) if a.type == "LSQB"), first)
        children = (
            _tokens(part.children[0]) if tokens and part.children[0].data == "children" else []
        )
        typed = text[children[0].start_pos : children[-1].end_pos] if children else ""
        if is_shorthand(typed := _BREAK.sub(" ", typed)):
            right = f"{typed} {_spelled(tokens[len(children) :])}"
        else:
            right = _spelled(tokens)
        line = (opening + right).rstrip() + comment
        if _UNBRACED.search(line.partition(" #")[0]):
            raise Fault(f"tests stand in braces, {_TEST}", "if ")
        lines.append((line, (first.start_pos or 0) if lines else 0, weight.start_pos or 0))
        comment = ""
    return lines


def _tokens(part: Tree) -> list[Token]:
    """Found without recursion, as a line may nest brackets without end."""
    found = (c for tree in part.iter_subtrees() for c in tree.children if isinstance(c, Token))
    return sorted(found, key=lambda token: token.start_pos or 0)


def _spelled(tokens: list[Token]) -> str:
    parts: list[str] = []
    is_open = True
    for token in tokens:
        text = spell_word(read_word(token)) if token.type == "WORD" else "".join(token.split())
        if token.type in ("PINNED", "WORD") and parts[-1:] == [","]:
            parts.pop()
        if token.type == "OTHER" and parts[-1] == "=":
            parts[-1], is_open = " =", False
        part = _SPELLINGS.get(token.type, "{}").format(text)
        parts.append(part.lstrip() if is_open else part)
        is_open = token.type in _OPENERS
    return "".join(parts)


def _explain(text: str, error: UnexpectedCharacters | UnexpectedToken) -> Fault:
    ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    offset = len(text.rstrip()) if ended else error.pos_in_stream or 0
    expected = error.interactive_parser.accepts() if text[:offset].strip() else {"$START"}
    return Fault(_advice(expected, text, offset), offset=offset)


def _advice(expected: set[str], text: str, offset: int) -> str:
    rest = text[offset:]
    if "\x1b[" in text:
        return "this line has a terminal's colour codes; save it without, as by grep --color=never"
    for terminal, pattern, advice in _ADVICE:
        if terminal in expected and re.compile(pattern).match(text, offset):
            return advice
    if "WORD" in expected and "LABEL" not in expected:
        return f"expected values in quotes, and ) after the last, {_SETS}"
    if "RPAR" in expected or "RBRACE" in expected:
        return f"expected {')' if 'RPAR' in expected else '}'} to close the bracket"
    if "LABEL" in expected or rest.startswith((")", "]", "}")):
        return f"unexpected {rest[:1]!r}; inside a label it takes a backslash before it"
    return "expected the end of the line; alternatives are parted by |, and comments start with #"

"""Plain grammars in other notations, for `convert`. `kinds.NOTATIONS` tells them from rule files.

BNF                      <np> ::= <det> <noun> | "owls"
the weight first         3  NP  Det Noun          0.5 NP --> Det Noun
the weight last          NP -> Det Noun 0.5       NP -> Det Noun ; 0.5
as NLTK prints it        VP|<NP-NP> -> NP NP [1.0]
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from grammarlab.base.frozen import abridged
from grammarlab.base.limits import MAX_CHILDREN
from grammarlab.errors import InputError
from grammarlab.formats.exchange.bitpar import counted_grammar, read_frequency
from grammarlab.formats.kinds import BNF, NUMBER
from grammarlab.grammar import Directives, Grammar
from grammarlab.grammar.rules import Node, Rule

_QUOTED = re.compile(r"""'[^'\n]+'|"[^"\n]+\"""")
# Outside BNF only white space parts symbols, since labels such as NP|<,-''> may hold anything.
_TOKEN = re.compile(rf"(?!'\S*\s+'\w)(?:{_QUOTED.pattern})(?!\S)|\S+", re.ASCII)
_BNF_TOKEN = re.compile(rf"{_QUOTED.pattern}|<[^<>]+>|::?=|#.*|//.*|\w(?:[\w'-]|\.\w)*|\S")
_BNF_OPERATORS = {*"()[]{}*+?'\"", "ε"}
_ARROWS = ("->", "-->", "→", "::=", ":=")
_WEIGHT = re.compile(rf"[\[(<]?({NUMBER})[\])>]?")
_START = re.compile(r"\s*(?:Grammar with .*start state =|%\s*start)\s+(\S+?)\)?\s*")


class _Production(NamedTuple):
    line: int
    parent: str
    children: list[str]
    weight: str | None = None


def read_notation(text: str, source: str, warn: Callable[[str], None]) -> Grammar:
    """Weights become counts. Where no word has quotes, the symbols without rules are the words."""
    lines, start = dict(enumerate(text.split("\n"), 1)), None
    for number, line in lines.items():
        if named := _START.fullmatch(line):
            start, lines[number] = named[1], ""
    is_bnf = BNF.signature(re.sub(r"(?m)^\s*#.*", "", "\n".join(lines.values())))
    productions = list((_bnf if is_bnf else _weighted)(lines, source))
    if {tuple(one.children[-1:]) for one in productions} in ({(";",)}, {(":",)}):
        productions = [one._replace(children=one.children[:-1]) for one in productions]
    children = dict.fromkeys(child for one in productions for child in one.children)
    words = {child: child[1:-1] for child in children if _QUOTED.fullmatch(child)}
    parents = {one.parent for one in productions}
    bare = [child for child in children if child not in parents and child[0] != "<"]
    # A grammar whose lexicon is elsewhere ends in tags, which are in capitals.
    if not words and any(child != child.upper() or not child.isascii() for child in bare):
        words = {child: child for child in bare}
        warn(f"{source}: symbols without rules are read as words: {abridged(' '.join(bare))}")
    is_weighted = any(one.weight for one in productions)
    entries = []
    for number, parent, right, weight in productions:
        if not 0 < len(right) <= MAX_CHILDREN:
            message = f"a rule needs 1 to {MAX_CHILDREN} children; remove this one, or split it"
            raise InputError(message, source, number)
        if is_weighted and not weight:
            raise InputError("this rule has no weight, as the others do; add one", source, number)
        rule = Rule(_label(parent), tuple(words.get(one) or Node(_label(one)) for one in right))
        entries.append((rule, read_frequency(weight or "1", source, number)))
    if is_weighted:
        return counted_grammar(entries, source, start)
    grammar = counted_grammar(dict(entries).items(), source, start)
    return replace(grammar, settings=Directives(weights="none"))


def _label(symbol: str) -> str:
    return "_".join(symbol[1:-1].split()) or symbol if re.fullmatch("<.+>", symbol) else symbol


def _bnf(lines: dict[int, str], source: str) -> Iterator[_Production]:
    """A rule may go on over several lines. EBNF's commas and semicolons are passed over."""
    rule: _Production | None = None
    for number, line in lines.items():
        tokens = [one for one in _BNF_TOKEN.findall(line) if not one.startswith(("#", "//"))]
        if tokens[1:2] and tokens[1] in (*_ARROWS, "=", ":"):
            yield from [rule] if rule else ()
            rule, tokens = _Production(number, tokens[0], []), tokens[2:]
        for token in tokens:
            if rule is None or token in _BNF_OPERATORS:
                message = (
                    f"{token[:40]} cannot be converted; write out each choice, parted by |, or "
                    "retype the rules as in NP -> Det? Adj* (N | 'one')"
                )
                raise InputError(message, source, number)
            if token == "|":
                yield rule
                rule = _Production(number, rule.parent, [])
            elif token not in (",", ";", "."):
                rule.children.append(token)
    yield from [rule] if rule else ()


def _weighted(lines: dict[int, str], source: str) -> Iterator[_Production]:
    rows = {number: _TOKEN.findall(line) for number, line in lines.items()}
    # The Penn Treebank has the tag #.
    labels = {row[0] for row in rows.values() if row[1:2] == ["->"] and row[0][1:2] in "_"}
    for number, row in rows.items():
        remarks = (n for n, one in enumerate(row) if one[0] == "#" and one not in labels)
        match row[: next(remarks, None)]:
            case []:
                pass
            case [parent, arrow, *right] if arrow in _ARROWS:
                for is_bar, group in groupby(right or [""], "|".__eq__):
                    *children, last = group
                    if weight := _WEIGHT.fullmatch(last):
                        yield _Production(number, parent, children, weight[1])
                    elif not is_bar:
                        yield _Production(number, parent, [*filter(None, [*children, last])])
            case [first, parent, *right] if _WEIGHT.fullmatch(first):
                yield _Production(
                    number, parent, right[bool(right) and right[0] in _ARROWS :], first
                )
            case _:
                message = "expected a rule such as `NP -> DT NN 0.5` or `3 NP DT NN`"
                raise InputError(message, source, number)

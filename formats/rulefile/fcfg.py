"""NLTK's feature grammars (.fcfg). NLTK reads each line, so that a fault has its place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nltk.featstruct import SLASH, TYPE, FeatDict, FeatList, FeatStructReader
from nltk.grammar import FeatStructNonterminal, read_grammar
from nltk.sem.logic import Variable

from grammarlab.base.limits import MAX_CHILDREN
from grammarlab.errors import InputError
from grammarlab.grammar import Grammar, features
from grammarlab.grammar.features import FeatureGrammar, Nodes, Production, Value, frozen
from grammarlab.grammar.instantiation import endless, instantiated
from grammarlab.grammar.table import RuleTable

_STATEMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^#])*+""")
_DIRECTIVE = re.compile(r"%\s*(\w*)\s*(.*)")
# NLTK takes an arrow that touches a name for part of it. Before (1), it points to a shared value.
_ARROW = re.compile(r"(?:->|→)(?!\s*\()")
_NAMES = {TYPE: features.TYPE, SLASH: features.SLASH}
_EXAMPLE = "NP[NUM=?n] -> Det[NUM=?n] N[NUM=?n, +COUNT]"
_TYPOGRAPHY = str.maketrans({"→": "->", "‘": "'", "’": "'", "“": '"', "”": '"'})


@dataclass(frozen=True)
class _Formula:
    """What stands between < and >, in whichever of NLTK's logics. It is compared as text."""

    text: str

    @classmethod
    def parse(cls, text: str) -> _Formula:
        return cls(text)

    def __repr__(self) -> str:
        return f"<{self.text}>"


def read_fcfg(lines: list[str], source: str) -> tuple[Grammar, list[InputError], list[InputError]]:
    """The grammar in plain rules, the errors and the warnings. With an error it has no rules."""

    def placed(fault: InputError) -> InputError:
        # A %without that an option has added stands in no file.
        if not fault.line or lines[fault.line - 1].startswith("%without"):
            return InputError(fault.message, source)
        text = lines[fault.line - 1]
        return InputError(
            fault.message, source, fault.line, len(text) - len(text.lstrip()) + 1, text
        )

    reader, grammar, errors = _Reader(), Grammar(RuleTable.of()), []
    for number, text in sorted(_statements(lines), key=lambda one: "%without" not in one[1]):
        try:
            reader.read(text, number)
        except InputError as error:
            errors.append(error)
    try:
        grammar = grammar if errors else instantiated(reader.grammar())
    except InputError as error:
        errors.append(error)
    if not errors and not grammar.rules:
        errors.append(InputError("no rule here ends in words; add some, as in N[NUM=sg] -> 'owl'"))
    return grammar, [*map(placed, errors)], [] if errors else [*map(placed, reader.undefined())]


def _statements(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each with its first line. Unlike in NLTK, a comment may follow one."""
    first = 1
    parts: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        text = _STATEMENT.findall(line if "'" in line else line.translate(_TYPOGRAPHY))[0].strip()
        first = first if parts else number
        parts.append(text.removesuffix("\\").strip())
        if not text.endswith("\\"):
            if statement := " ".join(parts).strip():
                yield first, _ARROW.sub(" -> ", statement, 1)
            parts = []


class _Reader:
    def __init__(self) -> None:
        self._nltk = FeatStructReader((SLASH, TYPE), FeatStructNonterminal, logic_parser=_Formula)
        self._productions: list[Production] = []
        self._start: Production | None = None
        self._first: Any = None
        # The features to leave out, all that were met, and those that a rule computes: by line.
        self._without: dict[str, int] = {}
        self._met: set[str] = set()
        self._computed: dict[str, int] = {}

    def read(self, text: str, line: int) -> None:
        directive = _DIRECTIVE.fullmatch(text)
        try:
            if not directive:
                for one in read_grammar(text, self._nltk.read_partial)[1]:
                    self._productions.append(self._production(one.lhs(), one.rhs(), line))
                    self._first = self._first or (one.lhs(), line)
            elif directive[1] == "start":
                start = self._nltk.fromstring(directive[2])
                self._start = self._production(None, [start], line)
            elif directive[1] == "without":
                self._without |= dict.fromkeys(re.findall(r"[^\s,]+", directive[2]), line)
            else:
                message = "a feature grammar has only the directives %start and %without"
                raise InputError(message, line=line)
        except (ValueError, SyntaxError, TypeError) as error:
            wanted = re.findall(r"Expected .*|Unterminated string", str(error)) or ["NLTK fails"]
            raise InputError(
                f"{wanted[-1].lower()} in this line of a feature grammar; a rule looks like "
                f"{_EXAMPLE}, and has no weight, ?, * or group",
                line=line,
            ) from None

    def grammar(self) -> FeatureGrammar:
        for name, line in self._without.items():
            if name not in self._met:
                choices = ", ".join(sorted(self._met))
                raise InputError(f"there is no feature {name}; choose from {choices}", line=line)
        if self._computed:
            names, line = ",".join(self._computed), min(self._computed.values())
            raise endless(names, "this rule builds it from others", line)
        if not self._productions:
            raise InputError(f"there are no rules here; a rule looks like {_EXAMPLE}")
        start = self._start or self._production(None, [self._first[0]], self._first[1])
        return FeatureGrammar(tuple(self._productions), start)

    def undefined(self) -> Iterator[InputError]:
        known = {None, *(one.label for one in self._productions)}
        for production in self._productions:
            for kind in production.types:
                if kind not in known:
                    known.add(kind)
                    message = f"{kind} has no rules; if it is a word, put it in quotes"
                    yield InputError(message, line=production.line)

    def _production(self, left: Any, right: Any, line: int) -> Production:
        phrases = {str(place): one for place, one in enumerate(right) if not isinstance(one, str)}
        phrases |= {} if left is None else {"": left}
        if not all(isinstance(c, FeatDict) and type(c.get(TYPE)) is str for c in phrases.values()):
            message = "each category needs a name before its brackets, as in NP[NUM=?n]"
            raise InputError(message, line=line)
        if "" in right:
            raise InputError("a word cannot be empty; for nothing, leave it out", line=line)
        if len(right) > MAX_CHILDREN:
            raise InputError(f"this rule has over {MAX_CHILDREN} children; split it", line=line)
        nodes: Nodes = [None]
        known: dict[object, int] = {}

        def value_of(value: Any, feature: str) -> Value:
            """`feature` is the outermost one that holds the value."""
            if not isinstance(value, FeatDict | FeatList | Variable):
                if _has_variable(value):
                    self._computed.setdefault(feature, line)
                return re.sub(r"\s", r"\\x20", repr(value))
            key = value if isinstance(value, Variable) else id(value)
            if key not in known:
                known[key] = len(nodes)
                nodes.append(None)
                if not isinstance(value, Variable):
                    nodes[known[key]] = features_of(value, feature)
            return known[key]

        def features_of(value: FeatDict | FeatList, outer: str) -> dict[str, Value]:
            if isinstance(value, FeatList):
                items = {str(place): value_of(item, outer) for place, item in enumerate(value)}
                return items | {features.LENGTH: str(len(value))}
            self._met.update(name for name in value if isinstance(name, str))
            return {
                _NAMES.get(name, name): value_of(inner, outer or ("" if name in _NAMES else name))
                for name, inner in value.items()
                if name not in self._without
            }

        nodes[0] = {place: value_of(phrase, "") for place, phrase in phrases.items()}
        types = tuple(None if isinstance(one, str) else one[TYPE] for one in right)
        words = tuple(one if isinstance(one, str) else None for one in right)
        label = "" if left is None else left[TYPE]
        return Production(label, types, words, frozen(nodes, 0), line)


def _has_variable(value: Any) -> bool:
    if isinstance(value, _Formula):
        return "?" in value.text
    if isinstance(value, tuple | frozenset):
        return any(map(_has_variable, value))
    return isinstance(value, Variable | FeatDict | FeatList)

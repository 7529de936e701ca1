"""The directives of a rule file that are settings: all but %start, %forbid and %step."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, get_args

from lark import Token

from grammarlab.formats.rulefile.syntax import Fault, Syntax
from grammarlab.grammar import Backbone, Direction, Model, Voice
from grammarlab.limits import MAX_AGENTS, MAX_CHILDREN, MAX_DEPTH

FORMAT = 1

# The field of `Grammar` that each directive sets, in the order in which they are written.
FIELDS = {
    "%weights": "weights",
    "%model": "model",
    "%fragments": "fragment_size",
    "%memory": "memory",
    "%unknown": "unknown",
    "%backoff": "backoff",
}

_DIRECTIVES = ("%format", "%start", *FIELDS, "%voice", "%step", "%forbid", "%trees", "%end")
_VOICE = "%voice a right horizontal=1 vertical=2"
_LARGEST = 999_999_999


@dataclass
class Header:
    """The settings read so far."""

    fields: dict[str, Any] = field(default_factory=dict)
    voices: dict[str, Voice] = field(default_factory=dict)

    def read(self, setting: Syntax) -> str:
        """Take in one `setting`, and return the name under which its comments are kept."""
        name, *arguments = setting.children
        match name, arguments:
            case "%format", [version]:
                _integer(version, 1, FORMAT)
            case "%weights", [kind]:
                self.set(name, "weights", _choice(kind, ("counts", "probabilities", "none")))
            case "%model", [model]:
                self.set(name, "model", _choice(model, get_args(Model)))
            case "%fragments", [size]:
                self.set(name, "fragment_size", _integer(size, 1, _LARGEST))
            case "%memory", [share]:
                self.set(name, "memory", _share(share))
            case "%unknown", [count]:
                self.set(name, "unknown", _integer(count, 0, _LARGEST))
            case "%backoff", []:
                self.set(name, "backoff", True)
            case "%voice", [voice, direction, *options]:
                self._add_voice(voice, _backbone(direction, options))
                return f"%voice {voice}"
            case ("%trees", []) | ("%end", ["rules" | "trees"]):
                return "%end"
            case _:
                raise Fault.at(name, _usage(name))
        return str(name)

    def set(self, place: Token, name: str, value: object) -> None:
        if self.fields.setdefault(name, value) != value:
            message = f"an earlier line sets this to {self.fields[name]}; keep one of the two"
            raise Fault.at(place, message)

    def _add_voice(self, name: Token, backbone: Backbone) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", name):
            raise Fault.at(name, "a voice's name is a letter followed by letters or digits")
        if len(self.voices) == MAX_AGENTS:
            raise Fault.at(name, f"a grammar has at most {MAX_AGENTS} voices")
        if self.voices.setdefault(str(name), Voice(str(name), backbone)).backbone != backbone:
            raise Fault.at(name, f"there is a different voice {name} already; rename one")


def _usage(name: str) -> str:
    examples = {
        "%format": f"%format {FORMAT}",
        "%weights": "%weights counts",
        "%model": "%model pcfg",
        "%fragments": "%fragments 4",
        "%memory": "%memory 0.5",
        "%unknown": "%unknown 10",
        "%voice": _VOICE,
        "%end": "%end rules or %end trees",
    }
    if name in examples:
        return f"expected a line such as {examples[name]}"
    if name in _DIRECTIVES:
        return f"{name} stands alone on its line"
    return f"unknown directive {name}; choose from {', '.join(_DIRECTIVES)}"


def _choice(token: Token, choices: tuple[str, ...]) -> Any:
    if token not in choices:
        raise Fault.at(token, f"expected one of {', '.join(choices)}")
    return str(token)


def _integer(token: Token, least: int, most: int) -> int:
    digits = token.rpartition("=")[2].strip()
    if not re.fullmatch(r"[0-9]{1,9}", digits) or not least <= int(digits) <= most:
        raise Fault.at(token, f"expected a whole number from {least} to {most}")
    return int(digits)


def _share(token: Token) -> float:
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e-[0-9]+)?", token) or float(token) > 1:
        raise Fault.at(token, "expected a number from 0 to 1, such as 0.5")
    return float(token)


def _backbone(direction: Token, options: list[Token]) -> Backbone:
    ranges = {"horizontal": (0, MAX_CHILDREN), "vertical": (1, MAX_DEPTH)}
    given: dict[str, int] = {}
    for option in options:
        name = option.partition("=")[0].strip()
        if name not in ranges or name in given:
            raise Fault.at(option, f"expected a line such as {_VOICE}")
        given[name] = _integer(option, *ranges[name])
    return Backbone(_choice(direction, get_args(Direction)), **given)

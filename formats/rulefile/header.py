"""The directives that are settings: not %start, %set, %forbid, %step or the ledger."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from grammarlab.base.limits import MAX_AGENTS, MAX_CHILDREN, MAX_DEPTH
from grammarlab.formats.rulefile.meaning import Dialect, Fault
from grammarlab.grammar import Backbone, Direction, Grammar, Voice
from grammarlab.grammar.models import ModelName
from grammarlab.grammar.rules import Gap, NamedSet

FORMAT = 3

# Each directive as an example of its use.
_EXAMPLES = {
    "%format": f" {FORMAT}",
    "%include": " learned.rules",
    "%start": " TOP",
    "%weights": " counts",
    "%model": " pcfg",
    "%recombine": " left horizontal=1 classes",
    "%fragments": " 4",
    "%memory": " 0.2",
    "%frequency": " 0.8",
    "%unknown": " any or %unknown 10",
    "%backoff": "",
    "%beam": " 8",
    "%unsorted": "",
    "%voice": " a right horizontal=1 vertical=2",
    "%cleaned": " keep-functions",
    "%mutants": " 3000",
    "%step": " induce",
    "%set": " LINKS 'of' 'in'",
    "%forbid": " VP -> ... NP NP ...",
    "%trees": "",
    "%end": " rules or %end trees",
}
_ARGUMENT = re.compile(r"[^\s=]+(?:\s*=\s*[^\s=]+)?|=")
_LARGEST = 999_999_999
# What a file may set otherwise than one that it includes. The rest says what that one's lines mean.
_OVERRIDDEN = {"start", "backbone", "unknown", "beam", "memory", "frequency", "mutations"}


class _Word(str):
    """A word of a directive, which knows where it stands."""

    offset: int

    def fault(self, message: str) -> Fault:
        return Fault(message, offset=self.offset)


@dataclass
class Header:
    """What has been read so far. `fields` go by their names in the values."""

    fields: dict[str, Any] = field(default_factory=dict)
    # The names that included files have set.
    inherited: frozenset[str] = frozenset()
    named: dict[str, Voice] = field(default_factory=dict)
    sets: dict[str, NamedSet] = field(default_factory=dict)

    @property
    def voices(self) -> tuple[Voice, ...]:
        usual = Backbone(horizontal=1 if "recombine" in self.fields else None)
        return tuple(self.named.values()) or (Voice(backbone=self.fields.get("backbone", usual)),)

    @property
    def dialect(self) -> Dialect:
        """Without %format, a file with a use for steps is taken to spell them as format 1 did."""
        dialect = Dialect.of(self.voices, Gap.ANY)._replace(sets=self.sets)
        has_steps = dialect.directions and "recombine" not in self.fields
        is_old = self.fields.get("format", 1 if has_steps else FORMAT) == 1
        return dialect._replace(dots=Gap.REST) if is_old else dialect

    def read(self, text: str) -> str:
        """Take in a line without its comment. Return the name under which comments are kept."""
        name, *arguments = _words(text)
        match name, arguments:
            case "%format", [version]:
                self.set("format", _integer(version, 1, FORMAT), name.offset)
            case "%weights", [kind]:
                self.set("weights", _choice(kind, ("counts", "probabilities", "none")), name.offset)
            case "%model", [model]:
                self.set("model", _choice(model, get_args(ModelName)), name.offset)
            case "%recombine", options:
                self.set("recombine", True)
                if options:
                    self.set("backbone", _backbone(name, options, horizontal=1), name.offset)
            case "%fragments", [size]:
                self.set("fragment_size", _integer(size, 1, _LARGEST), name.offset)
            case "%memory" | "%frequency", [share]:
                self.set(name[1:], _number(share, 0, 1), name.offset)
            case "%unknown", ["any"]:
                self.set("unknown", "any", name.offset)
            case "%unknown", [count] if not count.isalpha():
                self.set("unknown", _integer(count, 0, _LARGEST), name.offset)
            case "%backoff" | "%unsorted", []:
                self.set(name[1:], True)
            case "%beam", [nats]:
                self.set("beam", _number(nats, 0.1, 1000), name.offset)
            case "%cleaned", [_, *_]:
                self.set("cleaning", tuple(map(str, arguments)), name.offset)
            case "%mutants", [_, *_]:
                counts = tuple(_integer(count, 0, _LARGEST) for count in arguments)
                self.set("mutations", counts, name.offset)
            case "%voice", [voice, direction, *options]:
                _choice(direction, get_args(Direction))
                self._add_voice(voice, _backbone(name, [direction, *options]))
                name = f"%voice {voice}"  # type: ignore[assignment]
            case ("%trees", []) | ("%end", ["rules" | "trees"]):
                return "%end"
            case _:
                raise name.fault(usage(name))
        if name.startswith(("%voice", "%recombine")):
            self._check_recombining()
        return str(name)

    def begin_file(self) -> None:
        self.inherited = frozenset(self.fields)

    def set(self, name: str, value: object, offset: int = 0) -> None:
        if name in self.inherited & _OVERRIDDEN:
            self.fields[name], self.inherited = value, self.inherited - {name}
        if self.fields.setdefault(name, value) != value:
            if name in self.inherited:
                message = "an included file sets this otherwise, and its lines depend on that"
                raise Fault(f"{message}; delete this line", offset=offset)
            raise Fault("an earlier line sets this otherwise; keep one of the two", offset=offset)

    def _add_voice(self, name: _Word, backbone: Backbone) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*", name):
            raise name.fault("a voice's name is a letter followed by letters or digits")
        if len(self.named) == MAX_AGENTS:
            raise name.fault(f"a grammar has at most {MAX_AGENTS} voices")
        if self.named.setdefault(str(name), Voice(str(name), backbone)).backbone != backbone:
            raise name.fault(f"there is a different voice {name} already; rename one")

    def _check_recombining(self) -> None:
        if self.named and self.fields.pop("backbone", None):
            raise Fault("where there are %voice lines, they take the options of %recombine")
        if "recombine" in self.fields and any(v.backbone.vertical > 1 for v in self.voices):
            raise Fault("%recombine cannot go with vertical; use patterns such as {if parent='S'}")


def usage(name: str) -> str:
    if name not in _EXAMPLES:
        return (
            f"unknown directive {name}; a comment starts with #; choose from {', '.join(_EXAMPLES)}"
        )
    if not _EXAMPLES[name]:
        return f"{name} stands alone on its line"
    return f"expected a line such as {name}{_EXAMPLES[name]}"


def spell_settings(grammar: Grammar) -> Iterator[tuple[str, str]]:
    """Each directive that `Header` reads, after the name under which its comments are kept."""
    settings, voices = grammar.settings, grammar.voices
    backbone = voices[0].backbone
    is_solo = voices == (Voice(backbone=backbone),)
    recombine: bool | str = settings.recombine
    if recombine and is_solo and backbone.horizontal is not None:
        recombine, voices = _spell_backbone(backbone).removeprefix("left "), ()
    elif voices == (Voice(),) and not recombine:
        voices = ()
    values = {
        "%weights": settings.weights,
        "%model": settings.model,
        "%recombine": recombine,
        "%fragments": settings.fragment_size,
        "%memory": settings.memory,
        "%frequency": settings.frequency,
        "%unknown": settings.unknown,
        "%backoff": settings.backoff,
        "%beam": settings.beam and str(settings.beam).removesuffix(".0"),
        "%unsorted": settings.unsorted,
        **{f"%voice {voice.name}": _spell_backbone(voice.backbone) for voice in voices},
        "%cleaned": " ".join(grammar.provenance.cleaning) or None,
        "%mutants": " ".join(map(str, grammar.provenance.mutations)) or None,
    }
    for name, value in values.items():
        if value is not None and value is not False:
            yield name, name if value is True else f"{name} {value}"


def mutations_in(log: tuple[str, ...]) -> tuple[int, ...]:
    """Format 1 kept `Provenance.mutations` only in its log."""
    steps = (re.fullmatch(r"mutate --method learned --mutants ([0-9]{1,9})", line) for line in log)
    return tuple(int(step[1]) for step in steps if step)


def _spell_backbone(backbone: Backbone) -> str:
    horizontal = "" if backbone.horizontal is None else f" horizontal={backbone.horizontal}"
    vertical = "" if backbone.vertical == 1 else f" vertical={backbone.vertical}"
    return backbone.direction + horizontal + vertical + " classes" * backbone.classes


def _words(text: str) -> Iterator[_Word]:
    for match in _ARGUMENT.finditer(text):
        word = _Word(match[0])
        word.offset = match.start()
        yield word


def _choice(word: _Word, choices: tuple[str, ...]) -> Any:
    if word not in choices:
        raise word.fault(f"expected one of {', '.join(choices)}")
    return str(word)


def _integer(word: _Word, least: int, most: int, prefix: str = "") -> int:
    match = re.fullmatch(prefix + r"([0-9]{1,9})", word)
    if not match or not least <= int(match[1]) <= most:
        raise word.fault(f"expected a whole number from {least} to {most}")
    return int(match[1])


def _number(word: _Word, least: float, most: float) -> float:
    is_number = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e-[0-9]+)?", word)
    if not is_number or not least <= float(word) <= most:
        raise word.fault(f"expected a number from {least} to {most}, such as 0.5")
    return float(word)


def _backbone(directive: str, options: list[_Word], **defaults: Any) -> Backbone:
    ranges = {"horizontal": (0, MAX_CHILDREN), "vertical": (1, MAX_DEPTH)}
    given: dict[str, Any] = {}
    for count, option in enumerate(options, 1):
        name = option.partition("=")[0].strip()
        if option in get_args(Direction):
            given["direction"] = str(option)
        elif option == "classes":
            given["classes"] = True
        elif name in ranges:
            given[name] = _integer(option, *ranges[name], prefix=r"\w+\s*=\s*")
        if len(given) < count:
            raise option.fault(usage(directive))
    return Backbone(**defaults | given)

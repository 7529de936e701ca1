"""The rule file, a superset of NLTK's CFG and PCFG text. Its syntax is in `rules.lark`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Sequence

from grammarlab.errors import InputError
from grammarlab.formats.kinds import refusal
from grammarlab.formats.rulefile.including import Text
from grammarlab.formats.rulefile.lines import LineReader
from grammarlab.formats.rulefile.meaning import Dialect, Fault
from grammarlab.formats.rulefile.reader import RuleFile, read_statement, scan_rules
from grammarlab.formats.rulefile.writer import write_rules
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Gap, NamedSet, Rule, spell_label
from grammarlab.grammar.symbols import undefined_symbols

__all__ = [
    "RuleFile",
    "RuleFileError",
    "locate",
    "read_alternatives",
    "read_rule",
    "read_rules",
    "read_spelled",
    "scan_rules",
    "write_rules",
]

# How many errors or warnings are shown in full. `grammarlab check` shows them all.
_SHOWN = 10
_ONE_RULE = "expected one rule or pattern, such as NP -> ... PP ..."


class RuleFileError(InputError):
    """All the errors in a rule file. As an `InputError`, it is the first of them."""

    def __init__(self, errors: Sequence[InputError]) -> None:
        first = errors[0]
        super().__init__(first.message, first.source, first.line, first.column, first.text)
        self.args = (errors,)
        self.errors = list(errors)

    def __str__(self) -> str:
        return "\n".join(_abridged(self.errors, "errors"))


def read_rules(
    text: str,
    source: str = "rules",
    warn: Callable[[str], None] = warnings.warn,
    trees: bool = True,
    included: Sequence[Text] = (),
) -> Grammar:
    """The grammar in a rule file. Without `trees`, that section is passed over unread."""
    file = scan_rules(text, source, trees, included)
    if file.errors:
        raise RuleFileError(file.errors)
    doubts = list(file.warnings)
    # Finding these takes too long in a large induced grammar, which has them only after an edit.
    if not file.grammar.model.is_induced:
        for finding in undefined_symbols(file.grammar):
            doubts.append(locate(file, finding.message, finding.rule, finding.label))
    for message in _abridged(doubts, "warnings"):
        warn(message)
    return file.grammar


def read_alternatives(text: str, sets: Iterable[NamedSet] = ()) -> list[Rule]:
    """The rules or patterns of a line as typed. Weights, a comment and `%forbid` are ignored.

    The line may name a grammar's `sets`.
    """
    text = text.strip("\r\n")
    line = re.sub(r"^\s*%forbid\b", lambda match: " " * len(match[0]), text)
    voices = tuple(re.findall(r"[\[,]\s*(\w+)\s*:", line))
    try:
        if not (entries := read_statement(line, LineReader(Dialect(voices, sets=_by_name(sets))))):
            raise Fault(_ONE_RULE)
    except Fault as fault:
        shown = text.replace("\n", " ")
        message = refusal(line, "pattern") or fault.message
        raise InputError(message, column=fault.offset + 1, text=shown) from None
    return [rule for (rule, _, _), _ in entries]


def read_rule(text: str, sets: Iterable[NamedSet] = ()) -> Rule:
    """The rule or pattern of a line without alternatives."""
    rule, *others = read_alternatives(text, sets)
    if others:
        raise InputError(_ONE_RULE, column=text.find("|") + 1, text=text)
    return rule


def read_spelled(
    texts: Sequence[str], dots: Gap = Gap.ANY, sets: Iterable[NamedSet] = ()
) -> list[Rule]:
    """Many rules from their `str`. Format 1 spelled steps with the `dots` Gap.REST."""
    read = LineReader(Dialect(dots=dots, sets=_by_name(sets))).read
    return [read(text)[0] for text in texts]


def locate(
    file: RuleFile, message: str, rule: Rule | None, label: str | None = None, line: int = 0
) -> InputError:
    """A message at a `line`, a rule, a %forbid or (for None) %start, and if it can at a label."""
    table, symbol = file.grammar.rules, label and spell_label(label)
    key, files = "%start" if rule is None else f"%forbid {rule}", (file, *file.included[::-1])
    if rule is not None and (row := table.position(rule)) >= 0:
        file = next((one for one in files if one.source == table.files[row]), file)
        line = int(table.lines[row])
    elif not line:
        file = next((one for one in files if key in one.directives), file)
        line = file.directives.get(key, 0)
    if not line:
        return InputError(message, file.source)
    text = file.lines[line - 1]
    found = symbol and re.search(rf"(?<=[\s(|>→{{]){re.escape(symbol)}(?![^\s)|\[}}#?*+])", text)
    column = found.start() if found else len(text) - len(text.lstrip())
    return InputError(message, file.source, line, column + 1, text)


def _by_name(sets: Iterable[NamedSet]) -> dict[str, NamedSet]:
    return {named.name: named for named in sets}


def _abridged(faults: Sequence[InputError], kind: str) -> list[str]:
    messages = [str(fault) for fault in faults[:_SHOWN]]
    if len(faults) > _SHOWN:
        messages.append(f"and {len(faults) - _SHOWN} more {kind}; `grammarlab check` lists them")
    return messages

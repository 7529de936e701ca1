"""The rule file, a superset of NLTK's CFG and PCFG text. Its syntax is in `rules.lark`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Sequence

from grammarlab.errors import InputError
from grammarlab.formats.rulefile.reader import RuleFile, scan_rules
from grammarlab.formats.rulefile.writer import write_rules
from grammarlab.grammar import Grammar
from grammarlab.workbench.symbols import undefined_symbols

__all__ = ["RuleFile", "RuleFileError", "locate", "read_rules", "scan_rules", "write_rules"]

# How many errors or warnings are shown in full. `grammarlab check` shows them all.
_SHOWN = 10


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
) -> Grammar:
    """The grammar in a rule file. Without `trees`, that section is passed over unread."""
    file = scan_rules(text, source, trees)
    if file.errors:
        raise RuleFileError(file.errors)
    doubts = list(file.warnings)
    # Finding these takes too long in a large induced grammar, which has them only after an edit.
    if file.grammar.model is None:
        for finding in undefined_symbols(file.grammar):
            doubts.append(locate(file, finding.message, finding.rule, finding.symbol))
    for message in _abridged(doubts, "warnings"):
        warn(message)
    return file.grammar


def locate(file: RuleFile, message: str, key: str | None, symbol: str | None = None) -> InputError:
    """A message placed at a rule or directive, and if possible at a symbol on its right side."""
    if key in file.grammar.index:
        line = int(file.places[file.grammar.index[key]])
    elif key in file.directives:
        line = file.directives[key]
    else:
        return InputError(message, file.source)
    text = file.lines[line - 1]
    found = symbol and re.search(rf"(?<=[\s(|>→{{]){re.escape(symbol)}(?![^\s)|\[}}#])", text)
    column = found.start() if found else len(text) - len(text.lstrip())
    return InputError(message, file.source, line, column + 1, text)


def _abridged(faults: Sequence[InputError], kind: str) -> list[str]:
    messages = [str(fault) for fault in faults[:_SHOWN]]
    if len(faults) > _SHOWN:
        messages.append(f"and {len(faults) - _SHOWN} more {kind}; `grammarlab check` lists them")
    return messages

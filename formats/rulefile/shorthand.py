"""A right side with `?`, `*`, `+` or groups, told apart from labels and fragments that look so."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from grammarlab.formats.rulefile.meaning import Fault, read_label, read_word, terminal
from grammarlab.grammar.rules import EMPTY, Child, open_node
from grammarlab.grammar.shorthand import Group, Items, Shorthand
from grammarlab.grammar.table import RuleTable

_MAX_NESTING = 20
_LABEL, _WORD = terminal("LABEL"), terminal("WORD")
_SIGNS = re.compile(rf"[?*+|{EMPTY}]|\(\s*[^\s()]+\s*\)")
_TOKEN = re.compile(rf"\(\s*(?:\.\.\.|…)\s*\)|(?:({_WORD})|\))[?*+]?|({_LABEL})|\S")
_OPERATED = re.compile(r"((?:\\.|[^\\])+?)([?*+])")
_DEFINED = re.compile(rf"\s*({_LABEL})\s*(?:->|→)")
_ON_PATTERNS = "a pattern or a step takes no ?, *, + or group; write a line for each choice"


class ShorthandReader:
    """For the `lines` of one file, in which a label that has rules always means itself."""

    def __init__(self, lines: Sequence[str], label: Callable[[str], str]) -> None:
        self._lines, self._label = lines, label

    @cached_property
    def _defined(self) -> set[str]:
        return {read_label(found[1]) for found in map(_DEFINED.match, self._lines) if found}

    def read(self, text: str) -> Shorthand | None:
        """None for a right side that is only itself."""
        if not self.is_shorthand(text):
            return None
        # The open groups, the outermost first. Each is its choices so far.
        groups: list[list[list[Child | Group]]] = [[[]]]
        for token in _TOKEN.finditer(text):
            sign, word, label = token[0], token[1], token[2]
            if not word and ("..." in sign or "…" in sign):
                raise Fault(_ON_PATTERNS, sign)
            if len(groups) > _MAX_NESTING:
                raise Fault(
                    f"these groups are over {_MAX_NESTING} levels deep; split the rule", "("
                )
            if sign == "(":
                groups.append([[]])
            elif sign == "|" and len(groups) > 1:
                groups[-1].append([])
            elif sign[0] == ")" and len(groups) > 1:
                group = _group(groups.pop(), sign[1:])
                groups[-1][-1].append(group)
            elif word or label:
                groups[-1][-1] += self._items(sign, word)
            else:
                raise Fault(f"unexpected {sign[0]!r}; a label takes a backslash before it", sign)
        if len(groups) > 1:
            raise Fault("expected ) to close the bracket", "(")
        return Shorthand.of(text, tuple(groups[0][0]))

    def is_shorthand(self, text: str) -> bool:
        tokens, depth = [*_TOKEN.finditer(text)] if _SIGNS.search(text) else [], 0
        for i, token in enumerate(tokens):
            sign, word, label = token[0], token[1], token[2]
            depth += (sign == "(") - (sign[0] == ")")
            if label:
                found = self._is_empty(label) or bool(self._operated(label))
            elif sign == "(":
                found = [one[0] for one in tokens[i + 2 : i + 3]] == [")"]
            else:
                found = sign[-1] in "?*+" or (sign == "|" and depth > 0)
            if found and sign != word:
                return True
        return False

    def _is_empty(self, token: str) -> bool:
        return token == EMPTY and token not in self._defined

    def _operated(self, token: str) -> re.Match[str] | None:
        """Treebanks have labels such as ++, *T* and NP;*SBJ*, which are no repeats."""
        found = _OPERATED.fullmatch(token)
        if not found or read_label(token) in self._defined:
            return None
        is_odd = re.search(r"(?<!\\)(?:\*|[?+]$)", found[1])
        return found if not is_odd or read_label(found[1]) in self._defined else None

    def _items(self, token: str, word: str | None) -> Items:
        child: Child
        if word:
            child, operator = read_word(word), token[len(word) :]
            if not child:
                raise Fault(rf"a word cannot be empty; for nothing, write {EMPTY}", word)
        elif self._is_empty(token):
            return ()
        else:
            name, operator = found.groups() if (found := self._operated(token)) else (token, "")
            child = open_node(self._label(name))
        return (Group(((child,),), operator) if operator else child,)


def _group(choices: list[list[Child | Group]], operator: str) -> Group:
    """One child alone in brackets is optional, as in the textbooks."""
    if len(choices) == 1 and not operator:
        if len(choices[0]) != 1:
            raise Fault(
                "brackets around several children are unclear here; write (A B)? if they are "
                "optional, and give a fragment a line without ?, *, + or groups",
                "(",
            )
        operator = "?"
    return Group(tuple(map(tuple, choices)), operator)


def check_use(shorthand: Shorthand, is_pattern: bool) -> None:
    if is_pattern:
        raise Fault(_ON_PATTERNS if shorthand.items else "a pattern needs no arrow: NP {if ...}")


def doubtful_empties(typed: RuleTable, lines: Sequence[str]) -> Iterator[tuple[str, int]]:
    """A warning and a row for each empty right side that may be a slip."""
    for row, rule in enumerate(typed):
        if rule.children == (Shorthand(""),):
            line, _, comment = lines[typed.lines[row] - 1].partition("#")
            finding = f"this makes the empty rule `{rule}`; if that is meant, write {EMPTY} here"
            if "|" in line:
                yield f"{finding}, and if not, remove the |", row
            elif comment and line.rstrip().endswith("->"):
                yield rf"{finding}; the label # is written \#", row

"""The %set directive: a name for some words or labels."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

import numpy as np

from grammarlab.formats.rulefile.meaning import UNTYPED, Fault, read_label, read_word, terminal
from grammarlab.grammar.rules import Gap, NamedSet
from grammarlab.grammar.table import RuleTable

_EXAMPLES = "%set LINKS 'of' 'in' or %set NOUNS NN NNS"
_NAME = re.compile(r"[^\W\d][\w-]*")
_RESERVED = ("and", "if", "in", "not", "or")
_TOKEN = re.compile(rf"\s*(?:(#.*|$)|({terminal('WORD')})|({terminal('LABEL')})|(\S))")
_ADVICE = (
    (r"['\"]", """this quote is never closed; write "n't" for a word with an apostrophe"""),
    (r"[‘’“”]", "these curly quotes are unclear; retype the word with straight ones"),
    (r"\\", "a set stands on one line, however long; remove the backslash and join the lines"),
    (r"", f"list the members with only spaces between them, as in {_EXAMPLES}"),
)


def read_set(text: str) -> tuple[NamedSet, str]:
    """The set and its comment, from a line in which `%set` has been blanked out."""
    tokens = []
    for token in _TOKEN.finditer(text):
        if token[1] is not None:
            break
        if token[4]:
            raise _fault(next(say for stray, say in _ADVICE if re.match(stray, token[4])), token)
        tokens.append(token)
    if not tokens:
        raise Fault(f"expected a name and its members, as in {_EXAMPLES}")
    first, *members = tokens
    name = first[3] or ""
    if not _NAME.fullmatch(name) or name in _RESERVED:
        raise _fault(f"a set starts with a name of letters and digits, as in {_EXAMPLES}", first)
    if not members:
        raise _fault(f"the set {name} is empty; list its members, as in {_EXAMPLES}", first)
    is_quoted = any(member[2] for member in members)
    for member in members:
        _check_member(member, is_quoted, member is members[0])
    values = (read_word(m[2]) if is_quoted else read_label(m[3]) for m in members)
    return NamedSet(name, tuple(dict.fromkeys(values)), is_quoted), token[1][1:]


def _check_member(member: re.Match[str], is_quoted: bool, is_first: bool) -> None:
    """A comma is a tag, and so a member among labels if it stands alone."""
    bare = member[3] or ""
    if (is_first and bare in ("=", ":")) or (bare.endswith(",") and (is_quoted or bare != ",")):
        raise _fault(_ADVICE[-1][1], member)
    if bare and is_quoted:
        raise _fault("a set holds words in quotes, or labels without; quote all or none", member)


def set_faults(
    sets: Mapping[str, NamedSet], typed: RuleTable, source: str
) -> Iterator[tuple[str, str, np.ndarray]]:
    """A set's name, what is wrong with it, and which of the typed lines show that."""
    if not sets:
        return
    has_factor_alone = (~(typed.counts > 0) & (typed.factors != UNTYPED)) | (typed.counts == 0)
    clashing = {name: np.zeros(len(typed), bool) for name in sets}
    for row in np.flatnonzero(typed.is_pattern & ~has_factor_alone.any(axis=0)).tolist():
        nodes = list(typed[row].nodes())
        if not typed[row].tests and not any(Gap.ANY in node.children for node in nodes):
            for name in {str(node.label) for node in nodes} & clashing.keys():
                clashing[name][row] = True
    for name, lines in clashing.items():
        inner = [member for member in sets[name].members if member in sets]
        if lines.any():
            remedy = "rename the set, or if that line is a pattern give it a factor alone: [* 2]"
            line = typed.lines[lines.argmax()]
            yield (
                name,
                f"the rule on line {line} of {source} has {name} for a label; {remedy}",
                lines,
            )
        elif inner and not sets[name].is_quoted:
            remedy = "rename the set" if inner[0] == name else "list its members instead"
            yield name, f"a set cannot hold the set {inner[0]}; {remedy}", lines


def _fault(message: str, token: re.Match[str]) -> Fault:
    return Fault(message, offset=token.end() - len(token[0].lstrip()))

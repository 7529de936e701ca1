"""The fast path: rules in canonical spelling, matched by regular expressions over the whole file.

It takes only lines that `rule_lines` would accept, and gives them the same meaning. Any other
line, right or wrong, is left to lark.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from itertools import compress, count
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from grammarlab.formats.rulefile.lines import UNCOUNTED, Dialect
from grammarlab.grammar.rules import TESTS
from grammarlab.limits import MAX_CHILDREN

# Groups are made atomic with (?>...): before Python 3.11.5, a possessive group can match wrongly.
_UNSEEN = r"\x00-\x20\x7f-\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff\ud800-\udfff"
_SPECIAL = r"""\\'"‘’“”→…#|()\[\]{}^"""
_PLAIN = rf"[^{_UNSEEN}{_SPECIAL}>]"
_USUAL_LABEL = rf"[A-Z]{_PLAIN}*+(?![\\>])"
_LABEL = rf"(?>{_USUAL_LABEL}|(?!%|\.\.\.)(?:{_PLAIN}++|\\[{_SPECIAL}]|(?<!-)>)+)"
_WORD = rf"""'[^'{_UNSEEN}]++'|"(?=[^"']*+')[^"{_UNSEEN}]++\""""
_ATOM = rf"(?:{_WORD}|{_LABEL})"
_MORE = r"\.\.\."
_LAST_MORE = rf" {_MORE}(?! [^\s\[{{#])"
_TEST = rf"([\w.]++)=(?:{_WORD}|'')"
_NUMBER = r"[0-9]{1,20}+(?:\.[0-9]{1,30}+)?(?:e[+-][0-9]{2})?"
_SHARE = rf"(?=[0-9*])({_NUMBER})?(?: ?\* ({_NUMBER}))?"

# Compiling costs several milliseconds a level, and only the memory of a PMPG goes deep.
SHALLOW, DEEP = 8, 50


class Matches(NamedTuple):
    """The lines that were taken, by index. Counts and factors have the shape (voices, lines)."""

    rows: np.ndarray
    rules: list[str]
    counts: np.ndarray
    factors: np.ndarray
    comments: list[str]


def match_lines(text: str, dialect: Dialect, depth: int, free: np.ndarray) -> Matches:
    """Read the canonical lines among those that the mask `free` allows."""
    found = _line_pattern(dialect, depth).findall(text)
    rules, firsts, seconds, weights, comments = (list(map(itemgetter(i), found)) for i in range(5))
    counts, factors, readable = _read_weights(weights, dialect.voices)
    taken = free & readable & np.fromiter(map(bool, rules), bool, len(rules))
    if any(firsts):
        tests = list(zip(firsts, seconds, strict=True))
        canonical = {pair: _in_order(*pair) for pair in set(tests)}
        taken &= np.fromiter(map(canonical.__getitem__, tests), bool, len(tests))
    mask = taken.tolist()
    return Matches(
        np.flatnonzero(taken),
        list(compress(rules, mask)),
        counts[:, taken],
        factors[:, taken],
        list(compress(comments, mask)),
    )


def _in_order(first: str, second: str) -> bool:
    return [name for name in TESTS if name in (first, second)] == [*filter(None, (first, second))]


@lru_cache(maxsize=16)
def _line_pattern(dialect: Dialect, depth: int) -> re.Pattern[str]:
    """Matches each line once. Groups: rule, names of its two tests, weight, comment."""
    before = rf"{_MORE} " if "left" in dialect.directions else "(?!)"
    after = rf" {_MORE}" if "right" in dialect.directions else "(?!)"

    # A level names the one below only once, or the pattern would double in size with each. So it
    # cannot offer `...` first and `...` last as alternatives; it looks ahead for the second.
    first = rf"(?: {_MORE}(?!.*{_LAST_MORE}))?" if "left" in dialect.directions else ""
    last = rf"(?:{after})?" if "right" in dialect.directions else ""
    children = "(?!)"
    for _ in range(depth + 1):
        item = rf"\({_LABEL}{children}\)|{_WORD}|{_LABEL}"
        children = rf"{first}(?>(?: (?:{item})){{1,{MAX_CHILDREN - 1}}}){last}"

    left = _LABEL + (rf"(?:\^{_LABEL})*" if dialect.ancestors else "")
    if dialect.directions:
        atoms = rf"{_ATOM}(?: {_ATOM}){{0,{MAX_CHILDREN - 2}}}"
        left += rf"(?:\{{(?:{atoms}{after}|{before}{atoms}|{_MORE})\}})?"

    binary = rf" -> (?:{_ATOM} {_ATOM}|{_ATOM}{after}|{before}{_ATOM})"
    other = rf"(?: -> {_ATOM})?(?= \{{if (?!.*(?:split|second)[.=]))"
    condition = rf"(?:{binary}|{other}) \{{if {_TEST}(?: and {_TEST})?\}}"
    rule = rf"{left}(?: ->{children}(?! \{{)|{condition})"
    return re.compile(rf"^(?:({rule})(?: \[([^\]\n]++)\])?(?:[ \t]++(#.*+)?)?$|.*+)", re.M)


def _read_weights(
    weights: list[str], voices: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts, factors, and which of the weights are canonical. An empty one was not typed."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    which = np.fromiter(map(numbers.__getitem__, weights), np.int64, len(weights))
    named = "".join(rf"(?:({name}): {_SHARE}(?:, (?!$)|$))?" for name in voices)
    pattern = re.compile(rf"^(?:{_SHARE}$|{named}$|(.++))", re.M)
    found = pattern.findall("\n".join(numbers))

    def column(group: int, missing: float) -> np.ndarray:
        texts = list(map(itemgetter(group), found))
        values = {text: float(text) if text else missing for text in set(texts)}
        return np.fromiter(map(values.__getitem__, texts), float, len(texts))

    def filled(group: int) -> np.ndarray:
        return np.fromiter(map(bool, map(itemgetter(group), found)), bool, len(found))

    counts = np.tile(column(0, UNCOUNTED), (len(voices), 1))
    factors = np.tile(column(1, 1.0), (len(voices), 1))
    groups = range(2, 2 + 3 * len(voices), 3)
    has = np.array([filled(group) for group in groups])
    counts[:, has.any(axis=0)] = np.nan
    for voice, group in enumerate(groups):
        if has[voice].any():
            np.copyto(counts[voice], column(group + 1, UNCOUNTED), where=has[voice])
            np.copyto(factors[voice], column(group + 2, 1.0), where=has[voice])
    return counts[:, which], factors[:, which], ~filled(-1)[which]

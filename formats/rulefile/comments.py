"""Comments in a rule file: the writer's own, the notes on a line, and the user's."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from grammarlab.base.frozen import counted
from grammarlab.grammar import Grammar
from grammarlab.grammar.table import Comment

# The keys in `Grammar.comments` of the top of the file and of its end.
OPENING, CLOSING = "", "%end"

# The writer's own lines are dropped on reading, so that they do not pile up. A text that a release
# has written must stay known here. None holds an arrow, so that a search finds only real rules.
_WEIGHTS = {
    "counts": "Rules     A phrase, an arrow and its children. [12] is how often that was seen.",
    "probabilities": "Rules     A phrase, an arrow and its children. [0.3] is its probability.",
    "none": "Rules     A phrase, an arrow and its children. A phrase's rules weigh the same.",
}
_FACTORS = "Factors   [* 2] makes a parse twice as likely each time the line applies; [* 0.5] half."
_PATTERNS = (
    "Patterns  A factor on every phrase that matches; ... is any children, or none. Tests look",
    "          at the phrase (first='of': it starts with \"of\") or at a child (PP.first='of'),",
    "          and .tag at that word's tag. Uses are the matches in the trees that taught it.",
)
_EDITS = "Editing   Change, delete or add any line. [0] bans a rule, and [* 0] a pattern."
_FRAGMENTS = "Brackets  Round ones show a child's own children; (...) is the rest of a long phrase."
_VOICES = "Voices    Several parse together. [a: 3, b: 2] gives each its own numbers."
_FORMAT_1 = (
    "RULE [count * factor]: weight = count / counts of the same left side * factor",
    "RULE [probability * factor]: weight = probability * factor",
    "The rules have no counts: those of one left side weigh the same.",
)
# Compared by their words, as an editor may change quotes and spaces.
_OWN = {
    tuple(re.findall(r"\w+", text))
    for text in (*_WEIGHTS.values(), _FACTORS, *_PATTERNS, _EDITS, _FRAGMENTS, _VOICES, *_FORMAT_1)
}
LEDGER = "The trees that have been counted, as digests; leave these lines alone"
CORE = "The core: recurring rules, and the patterns that matter most"
DETAIL = "The detail: small corrections to the core, which `select --core` leaves out"
RARE = "Rare rules: seen once, or guessed"
_TITLES = "|".join((CORE, DETAIL, RARE, "Patterns on tags", "Lexicon", LEDGER))
_HEADING = re.compile(rf"--- (?:\S+: (?:rules|patterns|detail)|{_TITLES}) ---")
RECOMBINE = "Long rules may be recombined from neighbouring children."
# Written where the text goes beyond ASCII: whatever re-encodes them harms this letter too.
CANARY = "UTF-8 check: æ"

_MUTANT = "mutant of: "
_ORIGIN = re.compile(rf"(?:^|#)\s*{_MUTANT}(.*?)(?:(?<=\))\s+#(.*))?$")
_USES = re.compile(
    r"(?:^|#)\s*([0-9]{1,15}|[0-9]{1,3}(?:,[0-9]{3}){1,4}) uses?(, detail)?\s*(?:#|$)"
)
_NONE = Comment()


class Notes(NamedTuple):
    """What the end of a rule's line holds."""

    comment: Comment = Comment()
    uses: int = -1
    origin: str = ""
    is_detail: bool = False


def legend(grammar: Grammar) -> list[str]:
    """How to read the file. It goes by the settings alone, so that no stage changes it."""
    model = grammar.model
    return [
        _WEIGHTS[grammar.settings.weights],
        _FACTORS,
        *_PATTERNS * (model.learns_patterns or model.is_retired),
        *[_FRAGMENTS] * model.has_fragments,
        *[_VOICES] * (len(grammar.voices) > 1),
        *[_EDITS] * (not model.has_fragments and grammar.settings.weights == "counts"),
    ]


def spell_heading(title: str) -> str:
    return f"# --- {title} ---"


def is_own(line: str) -> bool:
    words = tuple(re.findall(r"\w+", line))
    return words in _OWN or bool(_HEADING.fullmatch(" ".join(content(line).split())))


def read_notes(text: str) -> Notes:
    """`text` is all after the first # of a rule's line."""
    if match := _USES.fullmatch(text):  # Most are just that.
        return Notes(_NONE, int(match[1].replace(",", "")), "", bool(match[2]))
    parts, uses, origin, is_detail = [text.rstrip()], -1, "", False
    if match := _ORIGIN.search(parts[0]):
        parts, origin = [text[: match.start()], match[2] or ""], match[1]
    if match := _USES.search(parts[0]):
        uses, is_detail = int(match[1].replace(",", "")), bool(match[2])
        parts[:1] = parts[0][: match.start()], parts[0][match.end() :]
    return Notes(Comment(_joined(map(str.strip, parts))), uses, origin, is_detail)


def read_beside(text: str) -> Comment:
    """What the user has written after the first # of a directive."""
    parts = re.split(rf"(?:^|#)\s*(?:{re.escape(RECOMBINE)}|{CANARY})\s*#?", text)
    return Comment(_joined(map(str.strip, parts)))


def merged(first: Comment, second: Comment) -> Comment:
    return Comment(_joined((first.beside, second.beside)), first.above + second.above)


def _joined(texts: Iterable[str]) -> str:
    return " # ".join(dict.fromkeys(filter(None, texts)))


def content(comment: str) -> str:
    return re.sub(r"^#\s?", "", comment.strip())


def with_notes(
    line: str, comment: Comment, uses: int = -1, origin: str = "", is_detail: bool = False
) -> str:
    learned = counted(uses, "use") + ", detail" * is_detail
    beside = (learned * (uses >= 0), comment.beside, origin and _MUTANT + origin)
    line = "  ".join([line, *(spell_comment(text) for text in beside if text)]).rstrip()
    return "\n".join([*map(spell_comment, comment.above), line])


def spell_comment(text: str) -> str:
    text = one_line(text)
    return f"#{text}" if text.startswith("#") else f"# {text}".rstrip()


def one_line(text: str) -> str:
    return re.sub(r"[\r\n\0]", " ", text)

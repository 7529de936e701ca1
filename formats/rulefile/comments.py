"""Comments in a rule file: what each belongs to, and the note on where a mutant came from."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

# The writer's own line, by kind of weights. It is dropped on reading, so it does not pile up.
LEGENDS = {
    "counts": "RULE [count * factor]: weight = count / counts of the same left side * factor",
    "probabilities": "RULE [probability * factor]: weight = probability * factor",
    "none": "The rules have no counts: those of one left side weigh the same.",
}
OPENING = ""
CLOSING = "%end"

_MUTANT = "mutant of: "
_ORIGIN = re.compile(rf"#\s*{_MUTANT}(.*?)(?:(?<=\))\s+(#.*))?$")


@dataclass
class Comments:
    """Gathers the fields of `Grammar` that hold comments."""

    comments: dict[str, str] = field(default_factory=dict)
    preambles: dict[str, tuple[str, ...]] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)

    def add_above(self, key: str, lines: list[str]) -> None:
        texts = tuple(text for text in map(_content, lines) if text not in LEGENDS.values())
        if texts:
            self.preambles[key] = self.preambles.get(key, ()) + texts

    def add_beside(self, key: str, comment: str) -> None:
        parts = [comment]
        if not key.startswith("%") and (match := _ORIGIN.search(comment.rstrip())):
            self.origins[key] = match[1]
            parts = [comment[: match.start()], match[2] or ""]
        parts = [self.comments.get(key, ""), *(_content(part).strip() for part in parts)]
        if text := " # ".join(dict.fromkeys(filter(None, parts))):
            self.comments[key] = text


def _content(comment: str) -> str:
    return re.sub(r"^#\s?", "", comment.strip())


def spell_comment(text: str) -> str:
    text = one_line(text)
    return f"#{text}" if text.startswith("#") else f"# {text}".rstrip()


def spell_origin(origin: str) -> str:
    return f"# {_MUTANT}{one_line(origin)}"


def one_line(text: str) -> str:
    return re.sub(r"[\r\n\0]", " ", text)

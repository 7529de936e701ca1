"""A grammar as the text of a rule file."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.formats.rulefile import comments
from grammarlab.formats.rulefile.header import FORMAT, spell_settings
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, spell_label
from grammarlab.grammar.table import Comment

_PHRASES, _TAGS, _LEXICON = range(3)


def write_rules(grammar: Grammar) -> str:
    """One rule a line, in an order that no weight bears on."""
    table = grammar.rules
    is_held = ~np.isnan(table.counts)
    numbers = np.stack([table.counts, table.factors])[:, is_held]
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise GrammarlabError("cannot write a grammar with a negative or infinite count or factor")
    if not is_held.any(axis=0).all():
        grammar = grammar.subset(is_held.any(axis=0))
    rules, is_ascii = _rule_lines(grammar)
    trees = ["%trees", *map(str, grammar.trees), "%end trees"] if grammar.trees else []
    remarks = dict(grammar.comments)

    def directive(key: str, line: str) -> str:
        return comments.with_notes(line, remarks.pop(key, Comment()))

    # %format comes first, so that a file cut short at any point is known to be one of ours.
    canary = "" if is_ascii and all(map(str.isascii, trees)) else f"  # {comments.CANARY}"
    opening = (*comments.legend(grammar), *remarks.pop(comments.OPENING, Comment()).above)
    lines = [directive("%format", f"%format {FORMAT}{canary}")]
    lines += [*map(comments.spell_comment, opening), ""]
    lines += [directive(key, line) for key, line in _directives(grammar)]
    end = directive(comments.CLOSING, "%end rules")
    # What is left was written at a directive that the grammar no longer has, such as %fragments.
    strays = (text for c in remarks.values() for text in (*c.above, *filter(None, [c.beside])))
    return "\n".join([*lines, *rules, "", *map(comments.spell_comment, strays), end, *trees, ""])


def spell_number(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def _directives(grammar: Grammar) -> Iterator[tuple[str, str]]:
    """Each directive's key in `Grammar.comments`, and its line."""
    yield "%start", f"%start {spell_label(grammar.start)}"
    for key, line in spell_settings(grammar):
        yield key, f"{line}  # {comments.RECOMBINE}" if key == "%recombine" else line
    for step in grammar.provenance.log:
        yield f"%step {step}", f"%step {comments.one_line(step)}"
    for pattern in grammar.forbidden:
        yield f"%forbid {pattern}", f"%forbid {pattern}"


def _rule_lines(grammar: Grammar) -> tuple[list[str], bool]:
    """The lines in their order under their headings, and whether the rules are all ASCII."""
    table, texts = grammar.rules, list(map(str, grammar.rules))
    weighted = zip(texts, _weights(grammar), strict=True)
    own = [f"{text} [{weight}]" if weight else text for text, weight in weighted]
    for row in np.flatnonzero(table.is_annotated | table.is_mutant | (table.uses > 0)).tolist():
        notes = table.comments[row], int(table.uses[row]), table.origins[row]
        own[row] = comments.with_notes(own[row], *notes)
    lines, heading = [], None
    for title, rows in _paragraphs(grammar, texts):
        lines += [""] if title == heading else ["", comments.spell_heading(title)]
        lines += map(own.__getitem__, rows)
        heading = title
    return lines, all(map(str.isascii, texts))


def _paragraphs(grammar: Grammar, texts: list[str]) -> Iterator[tuple[str, list[int]]]:
    """Each paragraph's heading and rows: a phrase's rules, its patterns, and so on; then the tags'."""
    table = grammar.rules
    lefts, sides = table.left_sides
    groups: dict[tuple[int, int], list[int]] = {}
    kinds = np.where(table.kinds == Kind.FRAGMENT, Kind.PLAIN, table.kinds)
    for row, group in enumerate(zip(sides.tolist(), kinds.tolist(), strict=True)):
        groups.setdefault(group, []).append(row)
    phrases = {lefts[side].label for side, kind in groups if kind == Kind.PLAIN}
    tags = {lefts[side].label for side, kind in groups if kind == Kind.LEXICAL} - phrases

    def place(group: tuple[int, int]) -> tuple:
        left, kind = lefts[group[0]], group[1]
        part = _LEXICON if kind == Kind.LEXICAL else _TAGS if left.label in tags else _PHRASES
        context = left.ancestors, bool(left.siblings), str(left)
        return part, left.label != grammar.start, left.label, kind, context

    def rank(row: int) -> tuple:
        """Smaller lines first. The text then brings patterns on the same children together."""
        return bool(table[row].children), texts[row].replace("(...)", "").count(" ("), texts[row]

    for group in sorted(groups, key=place):
        part, _, label, kind, _ = place(group)
        title = f"{spell_label(label)}: {'patterns' if kind == Kind.PATTERN else 'rules'}"
        yield (title, "Patterns on tags", "Lexicon")[part], sorted(groups[group], key=rank)


def _weights(grammar: Grammar) -> list[str]:
    """For each rule, what stands between its square brackets."""
    table = grammar.rules
    counts, factors = table.counts, table.factors
    uncounted = table.is_pattern | (grammar.settings.weights == "none")
    shares = [_shares(*voice, uncounted) for voice in zip(counts, factors, strict=True)]
    weights = shares[0].copy()
    alike = ((counts == counts[0]) & (factors == factors[0])).all(axis=0)
    weights[alike & (factors[0] == 1) & uncounted & ~table.is_pattern] = ""
    weights[~alike] = ""
    begun = np.zeros(len(weights), bool)
    for voice, own, share in zip(grammar.voices, counts, shares, strict=True):
        has = ~alike & ~np.isnan(own)
        weights[has & begun] += f", {voice.name}: " + share[has & begun]
        weights[has & ~begun] = f"{voice.name}: " + share[has & ~begun]
        begun |= has
    for row in np.flatnonzero(table.pinned).tolist():
        weights[row] = f"{weights[row]} pinned".lstrip()
    return weights.tolist()


def _shares(counts: np.ndarray, factors: np.ndarray, uncounted: np.ndarray) -> np.ndarray:
    """One voice's `count`, `count * factor` or `* factor` for each rule, as an array of strings."""
    shares = _spelled(counts, "")
    both = (factors != 1) & ~uncounted
    shares[both] += _spelled(factors[both], " * ")
    shares[uncounted] = _spelled(factors[uncounted], "* ")
    return shares


def _spelled(numbers: np.ndarray, prefix: str) -> np.ndarray:
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.array([prefix + spell_number(n) for n in distinct.tolist()], object)[which]

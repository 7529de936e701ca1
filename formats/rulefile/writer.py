"""A grammar as the text of a rule file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.formats.rulefile import comments
from grammarlab.formats.rulefile.header import FORMAT, spell_settings
from grammarlab.formats.rulefile.ledger import spell_ledger
from grammarlab.grammar import Grammar
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import Child, Gap, Kind, spell_children, spell_label
from grammarlab.grammar.table import Comment

_CORE, _DETAIL, _RARE, _TAGS, _LEXICON = range(5)
_PARTS = comments.CORE, comments.DETAIL, comments.RARE, "Patterns on tags", "Lexicon"
# In a file of whole rules and patterns, the room for a line's rule and for its weight. It is
# fixed, so that a new line never shifts the others.
_WIDTHS = {Kind.PLAIN: 40, Kind.FRAGMENT: 40, Kind.LEXICAL: 24, Kind.PATTERN: 68}
_WEIGHT_WIDTH = 9


def write_rules(grammar: Grammar) -> str:
    """One rule a line. Neither a line's place nor its spacing depends on other lines' factors."""
    grammar = as_written(grammar)
    table = grammar.rules
    is_held = ~np.isnan(table.counts)
    numbers = np.stack([table.counts, table.factors])[:, is_held]
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise GrammarlabError("cannot write a grammar with a negative or infinite count or factor")
    if not is_held.any(axis=0).all():
        grammar = grammar.subset(is_held.any(axis=0))
    trees = ["%trees", *map(str, grammar.trees), "%end trees"] if grammar.trees else []
    remarks = dict(grammar.comments)

    def directive(key: str, line: str) -> str:
        return comments.with_notes(line, remarks.pop(key, Comment()))

    first = remarks.pop("%format", Comment())
    opening = (*comments.legend(grammar), *remarks.pop(comments.OPENING, Comment()).above)
    lines = [*map(comments.spell_comment, opening), ""]
    lines += [directive(key, line) for key, line in _directives(grammar)]
    end = directive(comments.CLOSING, "%end rules")
    # What is left was written at a directive that the grammar no longer has, such as %fragments.
    strays = (text for c in remarks.values() for text in (*c.above, *filter(None, [c.beside])))
    lines += [*_rule_lines(grammar), *spell_ledger(grammar.ledger), ""]
    lines += [*map(comments.spell_comment, strays), end, *trees, ""]
    body = "\n".join(lines)
    # %format comes first, so that a file cut short at any point is known to be one of ours.
    canary = "" if body.isascii() else f"  # {comments.CANARY}"
    return f"{comments.with_notes(f'%format {FORMAT}{canary}', first)}\n{body}"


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
    for named in grammar.sets:
        yield f"%set {named.name}", str(named)
    for pattern in grammar.forbidden:
        yield f"%forbid {pattern}", f"%forbid {pattern}"


def _rule_lines(grammar: Grammar) -> Iterator[str]:
    """The lines in their order, under their headings."""
    table, texts = grammar.rules, list(map(str, grammar.rules))
    is_aligned = grammar.model.learns_patterns
    widths = [_WIDTHS[kind] * is_aligned for kind in table.kinds.tolist()]
    weights = [weight and f"[{weight}]" for weight in _weights(grammar)]
    rows = zip(texts, widths, weights, strict=True)
    own = [f"{text:{width}} {weight}" if weight else text for text, width, weight in rows]
    for row in np.flatnonzero(table.is_annotated | table.is_mutant | table.is_learned).tolist():
        notes = (
            table.comments[row],
            int(table.uses[row]),
            table.origins[row],
            bool(table.is_detail[row]),
        )
        padding = " " * (_WEIGHT_WIDTH - len(weights[row])) * is_aligned
        own[row] = comments.with_notes(own[row] + padding, *notes)
    if grammar.settings.unsorted:
        for row, line in enumerate(own):
            yield from ["", line] if not row or table.comments[row].above else [line]
        return
    shown = {""}
    for titles, members in _paragraphs(grammar, texts):
        new = [title for title in titles if title not in shown]
        for title in new:
            yield from ("", comments.spell_heading(title))
        yield from [""] * (not new)
        yield from map(own.__getitem__, members)
        shown.update(new)


def _paragraphs(grammar: Grammar, texts: list[str]) -> Iterator[tuple[tuple[str, str], list[int]]]:
    """Each paragraph's rows, after the headings of its part and of its phrase."""
    table, has_core = grammar.rules, grammar.model.learns_patterns
    lefts, sides = table.left_sides
    groups: dict[tuple[int, int, int], list[int]] = {}
    kinds = np.where(table.kinds == Kind.FRAGMENT, Kind.PLAIN, table.kinds)
    is_rare = (np.nanmax(table.counts, axis=0) < 2) & ~table.is_zero & ~table.is_annotated
    parts = np.where(is_rare & (kinds == Kind.PLAIN) & has_core, _RARE, _DETAIL * table.is_detail)
    for row, group in enumerate(zip(sides.tolist(), kinds.tolist(), parts.tolist(), strict=True)):
        groups.setdefault(group, []).append(row)
    phrases = {lefts[side].label for side, kind, _ in groups if kind == Kind.PLAIN}
    tags = {lefts[side].label for side, kind, _ in groups if kind == Kind.LEXICAL} - phrases

    def place(group: tuple[int, int, int]) -> tuple:
        left, kind = lefts[group[0]], group[1]
        part = _LEXICON if kind == Kind.LEXICAL else _TAGS if left.label in tags else group[2]
        context = left.ancestors, bool(left.siblings), str(left)
        return part, left.label != grammar.start, left.label, kind, context

    counts = np.nansum(table.counts, axis=0).tolist()

    def by_count(row: int) -> tuple:
        """Plain rules come before ever larger fragments."""
        return texts[row].replace("(...)", "").count(" ("), -counts[row], texts[row]

    def by_shape(row: int) -> tuple:
        """Patterns on the same children lie together, and among them those that ask the same."""
        rule = table[row]
        return _shape(rule.children), len(rule.tests), [t.rank for t in rule.tests], texts[row]

    orders: dict[Kind, Callable] = {Kind.PLAIN: by_count, Kind.PATTERN: by_shape}
    orders[Kind.LEXICAL] = texts.__getitem__
    for group in sorted(groups, key=place):
        part, _, label, kind, _ = place(group)
        what = "detail" if part == _DETAIL else "patterns" if kind == Kind.PATTERN else "rules"
        outer = _PARTS[part] if has_core or part != _CORE else ""
        inner = f"{spell_label(label)}: {what}" if part <= _DETAIL else ""
        yield (outer, inner), sorted(groups[group], key=orders[Kind(kind)])


@lru_cache(maxsize=1 << 12)
def _shape(children: tuple[Child, ...]) -> tuple[str, int, str]:
    named = tuple(child for child in children if child is not Gap.ANY)
    return spell_children(named), len(named) - len(children), spell_children(children)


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

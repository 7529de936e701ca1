"""A grammar as the text of a rule file."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.formats.rulefile.comments import (
    CLOSING,
    LEGENDS,
    OPENING,
    one_line,
    spell_comment,
    spell_origin,
)
from grammarlab.formats.rulefile.header import FIELDS, FORMAT
from grammarlab.grammar import Grammar, Voice
from grammarlab.grammar.rules import ARROW, Rule, is_word, spell_label


def write_rules(grammar: Grammar) -> str:
    """One rule a line, in an order that depends on nothing but the rules' texts."""
    numbers = np.stack([grammar.counts, grammar.factors])[:, ~np.isnan(grammar.counts)]
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise GrammarlabError("cannot write a grammar with a negative or infinite count or factor")
    opening = map(spell_comment, (LEGENDS[grammar.weights], *grammar.preambles.get(OPENING, ())))
    # %format comes first, so that a file cut short at any point is known to be one of ours.
    lines = [_commented(grammar, "%format", f"%format {FORMAT}"), *opening, ""]
    written = {"%format", CLOSING}
    for key, line in _directives(grammar):
        lines.append(line if key in written else _commented(grammar, key, line))
        written.add(key)
    lines += _rule_lines(grammar)
    lines += ["", *_stray_comments(grammar, written)]
    lines.append(_commented(grammar, CLOSING, "%end rules"))
    if grammar.trees:
        lines += ["%trees", *map(str, grammar.trees), "%end trees"]
    return "\n".join(lines) + "\n"


def spell_number(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def _directives(grammar: Grammar) -> Iterator[tuple[str, str]]:
    """Each directive's key in `Grammar.comments`, and its line."""
    yield "%start", f"%start {spell_label(grammar.start)}"
    for name, field in FIELDS.items():
        value = getattr(grammar, field)
        if value is not None and value is not False:
            yield name, name if value is True else f"{name} {value}"
    if grammar.voices != (Voice(),):
        for voice in grammar.voices:
            backbone = voice.backbone
            options = "" if backbone.horizontal is None else f" horizontal={backbone.horizontal}"
            options += "" if backbone.vertical == 1 else f" vertical={backbone.vertical}"
            yield f"%voice {voice.name}", f"%voice {voice.name} {backbone.direction}{options}"
    for step in grammar.steps:
        yield f"%step {step}", f"%step {one_line(step)}"
    for pattern in grammar.forbidden:
        yield f"%forbid {pattern}", f"%forbid {pattern}"


def _commented(grammar: Grammar, key: str, line: str) -> str:
    beside = [spell_comment(grammar.comments[key])] if grammar.comments.get(key) else []
    if key in grammar.origins:
        beside.append(spell_origin(grammar.origins[key]))
    above = map(spell_comment, grammar.preambles.get(key, ()))
    return "\n".join([*above, "  ".join([line, *beside])])


def _stray_comments(grammar: Grammar, written: set[str]) -> Iterator[str]:
    """Comments at a directive that the grammar no longer has, such as %fragments."""
    for key in sorted({*grammar.preambles, *grammar.comments} - written):
        if key.startswith("%"):
            yield from map(spell_comment, grammar.preambles.get(key, ()))
            if key in grammar.comments:
                yield spell_comment(grammar.comments[key])


def _rule_lines(grammar: Grammar) -> list[str]:
    grammar = _held(grammar)
    lines = [
        f"{rule} [{weight}]" if weight else rule
        for rule, weight in zip(grammar.rules, _weights(grammar), strict=True)
    ]
    for rule in {*grammar.comments, *grammar.preambles, *grammar.origins}:
        if rule in grammar.index:
            lines[grammar.index[rule]] = _commented(grammar, rule, lines[grammar.index[rule]])
    order, groups = _order(grammar)
    for first in order[np.flatnonzero(np.diff(groups[order], prepend=-1))].tolist():
        lines[first] = "\n" + lines[first]
    return list(map(lines.__getitem__, order.tolist()))


def _held(grammar: Grammar) -> Grammar:
    """Without the rules that no voice has."""
    held = ~np.isnan(grammar.counts).all(axis=0)
    return grammar if held.all() else grammar.subset(held)


def _order(grammar: Grammar) -> tuple[np.ndarray, np.ndarray]:
    """The rules' positions in the order of the file, and for each rule its paragraph's number."""
    rules = grammar.rules
    names, sides = grammar.left_sides
    lefts = [Rule.parse(name) for name in names]
    keys = [
        (left.label != grammar.start, left.label, left.ancestors, bool(left.siblings), name)
        for left, name in zip(lefts, names, strict=True)
    ]
    side_ranks = np.argsort(sorted(range(len(names)), key=keys.__getitem__))
    rights = (rule.partition(ARROW)[2] for rule in rules)
    lexical = np.fromiter((" " not in right and is_word(right) for right in rights), bool)
    groups = side_ranks[sides] + lexical * len(names)
    sizes = np.array([rule.count(" (") for rule in rules], np.int64)
    by_text = np.array(sorted(range(len(rules)), key=rules.__getitem__), np.int64)
    ranks = np.lexsort((sizes[by_text], grammar.conditions[by_text], groups[by_text]))
    return by_text[ranks], groups


def _weights(grammar: Grammar) -> list[str]:
    """For each rule, what stands between its square brackets."""
    counts, factors = grammar.counts, grammar.factors
    uncounted = grammar.conditions | (grammar.weights == "none")
    shares = [_shares(*voice, uncounted) for voice in zip(counts, factors, strict=True)]
    weights = shares[0].copy()
    alike = ((counts == counts[0]) & (factors == factors[0])).all(axis=0)
    weights[alike & (factors[0] == 1) & uncounted & ~grammar.conditions] = ""
    weights[~alike] = ""
    begun = np.zeros(len(weights), bool)
    for voice, own, share in zip(grammar.voices, counts, shares, strict=True):
        has = ~alike & ~np.isnan(own)
        weights[has & begun] += f", {voice.name}: " + share[has & begun]
        weights[has & ~begun] = f"{voice.name}: " + share[has & ~begun]
        begun |= has
    for rule in grammar.pinned:
        if rule in grammar.index:
            weights[grammar.index[rule]] = f"{weights[grammar.index[rule]]} pinned".lstrip()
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

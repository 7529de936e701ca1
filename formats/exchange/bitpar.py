"""The two files, rules and lexicon, of BitPar and of disco-dop.

    BitPar rule       FREQUENCY PARENT CHILD...
    disco-dop rule    PARENT CHILD [CHILD] YIELD-FUNCTION FREQUENCY
    lexicon entry     WORD <tab> TAG FREQUENCY <tab> TAG FREQUENCY...

Both programs divide a frequency by the total of its parent, as we do with counts.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from grammarlab.base.limits import MAX_CHILDREN
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.exchange.nltk_text import plain_number
from grammarlab.grammar import Grammar
from grammarlab.grammar.normalization import probabilities, require_plain
from grammarlab.grammar.rules import Kind, Node, Rule, spell_label
from grammarlab.grammar.table import RuleTable

# A parent, its children, and the frequency.
_Production = tuple[str, tuple[str, ...], float]

_FIELD = re.compile(r"\S+", re.ASCII)
_YIELD = re.compile(r"[01]+(,[01]+)*")


def write_bitpar(grammar: Grammar) -> tuple[str, str]:
    """The rules, the start symbol's first, and the lexicon."""
    productions, lexicon = _split(grammar, "BitPar")
    lines = ("\t".join((plain_number(n), parent, *right)) for parent, right, n in productions)
    return "".join(f"{line}\n" for line in lines), lexicon


def write_discodop(grammar: Grammar) -> tuple[str, str]:
    """As `write_bitpar`, but with long rules cut in the way that disco-dop's parser undoes."""
    productions, lexicon = _split(grammar, "disco-dop")
    _check_discodop(grammar, {child for _, right, _ in productions for child in right})
    lines = (
        "\t".join((parent, *right, "01"[: len(right)], plain_number(n)))
        for parent, right, n in sorted(_binarized(productions), key=lambda rule: rule[0])
    )
    return "".join(f"{line}\n" for line in lines), lexicon


def _check_discodop(grammar: Grammar, children: set[str]) -> None:
    if grammar.start in children:
        raise GrammarlabError(
            f"disco-dop cannot hold the start symbol {grammar.start} on a right side; "
            f"add %start TOP and the rule TOP -> {spell_label(grammar.start)}"
        )
    parents = {rule.label for rule in grammar.rules}
    if "Epsilon" in parents:
        raise GrammarlabError("disco-dop keeps the label Epsilon for itself; rename it")
    if missing := children - parents:
        raise GrammarlabError(
            f"disco-dop cannot hold a label without rules, such as {min(missing)}; give it a word"
        )


def _split(grammar: Grammar, target: str) -> tuple[list[_Production], str]:
    require_plain(grammar, target)
    productions = []
    entries = defaultdict(list)
    for rule, frequency in zip(grammar.rules, _frequencies(grammar).tolist(), strict=True):
        if not frequency:
            continue
        right = tuple(c.label if isinstance(c, Node) else str(c) for c in rule.children)
        # In BitPar's lexicon a tab ends the word, so it may hold blanks.
        may_hold_blanks = rule.kind is Kind.LEXICAL and target == "BitPar"
        fields = right[0].split(" ") if may_hold_blanks else right
        if not all(map(_FIELD.fullmatch, (rule.label, *fields))):
            raise GrammarlabError(f"{target} cannot hold the white space in {rule}; respell it")
        if rule.kind is Kind.LEXICAL:
            entries[right[0]].append(f"\t{rule.label} {plain_number(frequency)}")
        elif all(isinstance(child, Node) for child in rule.children):
            productions.append((rule.label, right, frequency))
        else:
            raise GrammarlabError(
                f"{target} cannot hold a word beside other children, as in {rule}; "
                "give the word a tag of its own"
            )
    productions.sort(key=lambda rule: (rule[0] != grammar.start, rule))
    return productions, "".join(f"{w}{''.join(sorted(entries[w]))}\n" for w in sorted(entries))


def _frequencies(grammar: Grammar) -> np.ndarray:
    """The counts if there is nothing else; otherwise the same totals, shared out anew."""
    counts = np.nan_to_num(grammar.rules.counts[0])
    if grammar.settings.weights != "probabilities" and (grammar.rules.factors == 1).all():
        return counts
    _, sides = grammar.rules.left_sides
    return probabilities(grammar) * np.bincount(sides, counts)[sides]


def _binarized(productions: list[_Production]) -> Iterator[_Production]:
    """Each rest of a right side gets a symbol with one rule, so no probability changes."""
    # A label in use is no name for a rest.
    rests: dict[str, object] = {
        name: None for top, right, _ in productions for name in (top, *right)
    }
    for label, right, frequency in productions:
        parent, known = label, False
        while len(right) > 2 and not known:
            rest, name = (label, right[1:]), f"{label}|<{','.join(right[1:])}>"
            # Commas in labels can make two rests look alike.
            while rests.get(name, rest) != rest:
                name = name[:-1] + ",>"
            yield parent, (right[0], name), frequency
            known = name in rests
            rests[name] = rest
            parent, right, frequency = name, right[1:], 1.0
        if not known:
            yield parent, right, frequency


def read_bitpar(
    rules: str,
    lexicon: str,
    sources: tuple[str, str] = ("rules", "lexicon"),
    start: str | None = None,
) -> Grammar:
    """Either program's files."""
    entries = (*_read_rules(rules, sources[0]), *_read_lexicon(lexicon, sources[1]))
    return counted_grammar(entries, sources[0], start)


def counted_grammar(
    entries: Iterable[tuple[Rule, float]], source: str, start: str | None
) -> Grammar:
    """The default start is a root TOP or ROOT, or else the first parent."""
    counts: dict[Rule, float] = defaultdict(float)
    parents: dict[str, None] = {}
    for rule, frequency in entries:
        counts[rule] += frequency
        parents[rule.label] = None
    if not counts:
        raise InputError("there are no rules here", source)
    # disco-dop sorts its rules. A label on a right side, such as TOP for a topic, is no such root.
    roots = parents.keys() - {node.label for rule in counts for node in [*rule.nodes()][1:]}
    first = next(iter(parents))
    start = start or next((label for label in ("TOP", "ROOT") if label in roots), first)
    if start not in parents:
        raise InputError(f"the start symbol {spell_label(start)} has no rules", source)
    return Grammar(RuleTable.of(counts, [*counts.values()]), start)


def _read_rules(text: str, source: str) -> Iterator[tuple[Rule, float]]:
    lines = [(n, _FIELD.findall(line)) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(number, fields) for number, fields in lines if fields]
    bitpar = bool(lines) and re.match(r"[-+.]?[0-9]", lines[0][1][0])
    for number, fields in lines:
        if bitpar and 3 <= len(fields) <= MAX_CHILDREN + 2:
            frequency, parent, *right = fields
        elif not bitpar and len(fields) in (4, 5) and _YIELD.fullmatch(fields[-2]):
            parent, *right, order, frequency = fields
            if order == "10" and len(right) == 2:
                right.reverse()
            elif order != "01"[: len(right)]:
                message = "this rule is discontinuous; only a context-free grammar can be read"
                raise InputError(message, source, number)
        else:
            message = (
                "expected a rule such as `12 NP DT NN` (BitPar) or `NP DT NN 01 12` (disco-dop)"
            )
            raise InputError(message, source, number)
        yield Rule(parent, tuple(map(Node, right))), read_frequency(frequency, source, number)


def _read_lexicon(text: str, source: str) -> Iterator[tuple[Rule, float]]:
    for number, line in enumerate(text.split("\n"), 1):
        word, _, rest = line.partition("\t")
        fields = _FIELD.findall(rest)
        if _FIELD.search(line) and not (word and fields and len(fields) % 2 == 0):
            message = "expected a word, a tab, and pairs of a tag and its frequency"
            raise InputError(message, source, number)
        for tag, frequency in zip(fields[::2], fields[1::2], strict=True):
            yield Rule(tag, (word,)), read_frequency(frequency, source, number)


def read_frequency(text: str, source: str, line: int) -> float:
    """disco-dop has also written fractions and hexadecimal floats."""
    above, slash, below = text.partition("/")
    try:
        value = float.fromhex(above) if above.startswith("0x") else float(above)
        value /= float(below) if slash else 1
    except (ValueError, ArithmeticError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"expected a frequency such as 12 or 0.5, not {text}", source, line)
    return value

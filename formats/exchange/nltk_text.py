"""A grammar as the text that `nltk.CFG.fromstring` and `nltk.PCFG.fromstring` read.

The way in needs nothing of its own: such text is a rule file.
"""

from __future__ import annotations

import re

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.formats.nltk_names import NOTE, nltk_name
from grammarlab.grammar import Grammar
from grammarlab.grammar.normalization import probabilities, require_plain
from grammarlab.grammar.rules import Child, Node, Rule, spell_word


def write_pcfg(grammar: Grammar) -> str:
    """Rules that can be part of no parse are left out; see `normalization`."""
    require_plain(grammar, "NLTK's PCFG")
    weighted = zip(grammar.rules, probabilities(grammar).tolist(), strict=True)
    return _text(grammar.start, [(rule, f" [{plain_number(p)}]") for rule, p in weighted if p])


def write_cfg(grammar: Grammar, drop_weights: bool = False) -> str:
    require_plain(grammar, "NLTK's CFG")
    if not drop_weights and has_weights(grammar):
        raise GrammarlabError(
            "NLTK's CFG cannot hold weights; convert --to pcfg, or give --drop-weights"
        )
    weighted = zip(grammar.rules, grammar.relative_frequencies()[0].tolist(), strict=True)
    return _text(grammar.start, [(rule, "") for rule, weight in weighted if weight > 0])


def has_weights(grammar: Grammar) -> bool:
    return grammar.settings.weights != "none" or bool((grammar.rules.factors != 1).any())


def plain_number(number: float) -> str:
    """Exact, and without the exponent that NLTK cannot read."""
    return np.format_float_positional(number, trim="-")


def _text(start: str, rules: list[tuple[Rule, str]]) -> str:
    if not rules:
        raise GrammarlabError("no rule of this grammar can be part of a parse; see `check`")
    lines = [f"%start {nltk_name(start)}"]
    for rule, weight in rules:
        lines.append(f"{nltk_name(rule.label)} -> {' '.join(map(_spell, rule.children))}{weight}")
    body = "\n".join(lines) + "\n"
    return f"{NOTE}\n{body}" if "_x" in body else body


def _spell(child: Child) -> str:
    if isinstance(child, Node):
        return nltk_name(child.label)
    word = str(child)
    if ("'" in word and '"' in word) or re.search("[\0\r\n\ud800-\udfff]", word):
        raise GrammarlabError(
            f"NLTK's text cannot hold the word {spell_word(word)}, as its quotes know no escapes; "
            "respell it, or use `grammarlab.formats.interop.to_nltk_grammar`"
        )
    return f'"{word}"' if "'" in word else f"'{word}'"

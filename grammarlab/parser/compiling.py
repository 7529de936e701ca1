"""Share out a grammar's rules and patterns among its voices and its tagger."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np

from grammarlab.engine.chart_patterns import ChartPatterns
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import Encoding
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.forest_patterns import ForestPatterns
from grammarlab.engine.keys import subject_of
from grammarlab.engine.lexicon import Lexicon
from grammarlab.engine.tagging import LexicalRules, Tagger
from grammarlab.engine.voice import VoiceParser
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import log_of


def compile_grammar(
    grammar: Grammar, encoding: Encoding, features: FeatureIndex
) -> tuple[list[VoiceParser], Tagger]:
    """The voices share one tagger, with the mean of their lexical weights and tag patterns."""
    is_hashed = grammar.rules.is_pattern.copy()
    keys = features.encode(list(compress(grammar.rules, is_hashed.tolist())))
    is_hashed[is_hashed], keys = keys >= 0, keys[keys >= 0]
    present = ~np.isnan(grammar.rules.counts[:, is_hashed])
    logs = log_of(np.where(present, grammar.rules.factors[:, is_hashed], 1.0))
    voices = []
    for voice, own in enumerate(present):
        engine = Engine(grammar, voice, encoding)
        in_chart = ChartPatterns(grammar, voice, engine, is_hashed)
        # The tagger applies the strong patterns on tags too, as it has a beam of its own.
        weak = own & ~in_chart.taken[is_hashed]
        on_tags = features.number_subjects(map(Rule, engine.left_to_tagger()))
        weak &= ~np.isin(subject_of(keys), on_tags)
        patterns = ForestPatterns(features, engine.symbols, keys[weak], logs[voice, weak])
        voices.append(VoiceParser(engine, in_chart, patterns))
    lexicon = _lexicon(grammar, encoding, voices)
    return voices, Tagger(lexicon, encoding.number, features, keys, logs.mean(axis=0))


def _lexicon(grammar: Grammar, encoding: Encoding, voices: Sequence[VoiceParser]) -> Lexicon:
    lexical = LexicalRules.of(grammar, encoding)
    tags, words = encoding.label, encoding.tokens.name[encoding.tokens.first[:-1]]
    pairs = tags[encoding.is_lexical], words[encoding.is_lexical]
    weights = np.mean([voice.engine.lexical_weights(*pairs) for voice in voices], axis=0)
    counts = np.nan_to_num(grammar.rules.counts[:, lexical.position]).mean(axis=0)
    return lexical.lexicon(counts, weights, grammar.settings.unknown, grammar.bans)


def usable_names(voices: Sequence[VoiceParser], encoding: Encoding) -> np.ndarray:
    """Which names a parse can hold: the start symbol, and the children of rules."""
    usable = np.zeros(len(encoding.names), bool)
    for voice in voices:
        children = np.append(voice.engine.left, voice.engine.right)
        usable[children[(children > 0) & (children < len(encoding.names))]] = True
    usable[encoding.start] = True
    return usable

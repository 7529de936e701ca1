"""Share out a grammar's rules and patterns among its voices and its tagger."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grammarlab.engine.chart_patterns import ChartPatterns
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import Encoding
from grammarlab.engine.features import FeatureIndex
from grammarlab.engine.forest_patterns import ForestPatterns
from grammarlab.engine.keyed_lines import KeyedLines
from grammarlab.engine.keys import subject_of
from grammarlab.engine.lexicon import Lexicon
from grammarlab.engine.tagging import LexicalRules, Tagger
from grammarlab.engine.voice import VoiceParser
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import Source
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import log_of


def compile_grammar(
    grammar: Grammar, encoding: Encoding, features: FeatureIndex
) -> tuple[list[VoiceParser], Tagger]:
    """The voices share one tagger, with the mean of their lexical weights and tag patterns."""
    table = grammar.rules
    keyed = KeyedLines.of(features, table.rows, table.is_pattern)
    on_phrases = keyed.blind_to(features, Source.USUAL_TAG)
    present = ~np.isnan(table.counts)
    logs = log_of(np.where(present, table.factors, 1.0))
    voices = []
    for voice, own in enumerate(present):
        engine = Engine(grammar, voice, encoding)
        in_chart = ChartPatterns(grammar, voice, engine, keyed.has_keys)
        # The tagger applies the strong patterns on tags too, as it has a beam of its own.
        is_weak = (own & ~in_chart.taken)[on_phrases.line]
        on_tags = features.number_subjects(map(Rule, engine.left_to_tagger()))
        weak = on_phrases.take(is_weak & ~np.isin(subject_of(on_phrases.key), on_tags))
        patterns = ForestPatterns(features, engine.symbols, *weak.summed(logs[voice]))
        voices.append(VoiceParser(engine, in_chart, patterns, weak))
    lexicon = _lexicon(grammar, encoding, voices)
    return voices, Tagger(lexicon, encoding.number, features, keyed, logs.mean(axis=0))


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

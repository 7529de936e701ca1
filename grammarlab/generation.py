"""Generation: a grammar speaks.

A tree is drawn in proportion to the weight of its rules, among all trees of the lengths wanted.
One that is banned, or that fails a test of the line to be used, is thrown away and drawn anew,
which leaves the others' rates exact. Patterns then choose among several such candidates.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.base.limits import MAX_GENERATED_WORDS
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.productions import productions_of, shortest, through
from grammarlab.engine.sampling import Sampler
from grammarlab.engine.tagging import lexicon_of, usual_tags
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import Source
from grammarlab.grammar.automaton import Shape
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import ANY_START, Node, Rule, spell_label
from grammarlab.grammar.sets import labellings
from grammarlab.tree import Tree
from grammarlab.tree.labels import is_called

LONGEST = 40
CANDIDATES = 16
# Draws for one sentence: until the first candidate, and for each further one.
_TRIES, _MORE_TRIES = 20_000, 50


def speak(
    grammar: Grammar,
    *,
    seed: int = 0,
    start: str | None = None,
    min_words: int = 1,
    max_words: int = LONGEST,
    using: Rule | None = None,
    candidates: int = CANDIDATES,
) -> Iterator[Tree]:
    """Random trees without end, each of which holds a match of `using`."""
    if not 1 <= min_words <= max_words <= MAX_GENERATED_WORDS:
        raise GrammarlabError(
            f"cannot generate from {min_words} to {max_words} words; give a least and a greatest "
            f"length between 1 and {MAX_GENERATED_WORDS} (--min-words, --max-words)"
        )
    if candidates < 1 or seed < 0:
        raise GrammarlabError("give at least 1 candidate, and a seed of 0 or more")
    if using is not None and Shape.of(using) is None:
        raise GrammarlabError(f"{using} speaks of a voice's steps or ancestors; give a whole rule")
    encoding, start = encode(grammar), grammar.start if start is None else start
    if not start or not any(is_called(label, start) for label in encoding.labels):
        lefts = list(dict.fromkeys(rule.label for rule in grammar.rules))
        raise GrammarlabError(
            f"the grammar has no label {spell_label(start)}; start from one such as "
            f"{', '.join(map(spell_label, lefts[:8]))}"
        )
    rng, speakers, silences = np.random.default_rng(seed), [], []
    for voice in range(len(grammar.voices)):
        engine = Engine(grammar, voice, encoding)
        try:
            sampler = _sampler(engine, start, bool(grammar.words), min_words, max_words, using)
            speakers.append(_Speaker(grammar, voice, engine, sampler, min_words, using))
        except GrammarlabError as silence:
            silences.append(silence)
    if not speakers:
        raise silences[0]
    return iter(lambda: speakers[rng.integers(len(speakers))].say(candidates, rng), None)


def _sampler(
    engine: Engine, start: str, has_words: bool, min_words: int, max_words: int, using: Rule | None
) -> Sampler:
    """Raises the reason if there is no tree to draw."""
    productions, subject = productions_of(engine, start, has_words), spell_label(start)
    subject = "sentence" if start == ANY_START else subject
    if (fewest := shortest(productions)) == np.inf:
        raise GrammarlabError(
            f"{subject} never ends in words: each of its rules is banned, leads back to itself or "
            "needs a label without rules; `grammarlab check` shows where"
        )
    if using is not None:
        productions = through(productions, engine, [Node(*own[:2]) for own in labellings(using)])
        if (fewest := shortest(productions)) == np.inf:
            raise GrammarlabError(
                f"no {subject} of this grammar holds {using}; check its spelling, that it is not "
                "banned, and that other rules lead to it (or give another --start)"
            )
        subject += f" that holds {using}"
    if fewest > max_words:
        raise GrammarlabError(
            f"the shortest {subject} has {counted(int(fewest), 'word')}; raise --max-words"
        )
    sampler = Sampler(productions, engine.symbols, max_words)
    if not sampler.by_length[min_words:].any():
        raise GrammarlabError(
            f"no {subject} has from {min_words} to {max_words} words; lower --min-words"
        )
    return sampler


class _Speaker:
    def __init__(
        self,
        grammar: Grammar,
        voice: int,
        engine: Engine,
        sampler: Sampler,
        min_words: int,
        using: Rule | None,
    ) -> None:
        table, factors = grammar.rules, grammar.rules.factors[voice]
        self._sampler, self._using = sampler, using
        self._lengths = sampler.by_length * (np.arange(len(sampler.by_length)) >= min_words)
        self._lengths /= self._lengths.sum()
        acts = (table.is_pattern | engine.is_set_apart) & ~np.isnan(table.counts[voice])
        self._bans = Matcher([*grammar.bans, *table.take(acts & (factors == 0))])
        acts &= (factors != 0) & (factors != 1)
        self._patterns, self._logs = Matcher(table.take(acts)), np.log(factors[acts]).tolist()
        # A learned factor compares trees over the same words. Across lengths, the sum of thousands
        # of them would just pick the longest.
        self._keeps_length = bool(table.is_learned[acts].any())
        self._wanted = Matcher([using._replace(tests=()), using] if using else [])
        lines = *self._bans.patterns, *self._patterns.patterns, *self._wanted.patterns
        tests_usual_tags = any(line.reads(Source.USUAL_TAG) for line in lines)
        self._lexicon = lexicon_of(grammar) if tests_usual_tags else None

    def _usual(self, tree: Tree) -> list[str]:
        return usual_tags(self._lexicon, tree.sentence().words) if self._lexicon else []

    def say(self, candidates: int, rng: np.random.Generator) -> Tree:
        first = next(self._allowed(_TRIES, None, rng), None)
        if first is None:
            cause, remedy = "was banned", "narrow the bans"
            if self._using and self._using.tests:
                cause, remedy = f"was banned or failed a test of {self._using}", "leave out a test"
            raise GrammarlabError(
                f"each of {_TRIES:,} trees in a row {cause}; {remedy}, or lower --max-words"
            )
        if not self._logs:
            return first
        words = len(first.sentence().words) if self._keeps_length else None
        more = self._allowed(_MORE_TRIES * candidates, words, rng)
        trees = [first, *islice(more, candidates - 1)]
        matches = (self._patterns.matches(tree, usual=self._usual(tree)) for tree in trees)
        logs = [sum(self._logs[m.pattern] * m.ways for m in own) for own in matches]
        return trees[int(np.argmax(logs + rng.gumbel(size=len(trees))))]

    def _allowed(self, tries: int, words: int | None, rng: np.random.Generator) -> Iterator[Tree]:
        for _ in range(tries):
            length = words or int(rng.choice(len(self._lengths), p=self._lengths))
            tree = self._sampler.draw(length, rng)
            ways, usual = [0, 0], self._usual(tree)
            for match in self._wanted.matches(tree, usual=usual):
                ways[match.pattern] += match.ways
            # The sampler offers a tree once for each way in which it holds the line, tests apart.
            if self._using and (not ways[1] or rng.random() * ways[0] >= 1):
                continue
            if not any(self._bans.matches(tree, usual=usual)):
                yield tree

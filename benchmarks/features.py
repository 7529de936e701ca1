"""Parsing with a feature grammar, beside NLTK's FeatureChartParser, in one process on one core.

Without GRAMMAR, one of a few hundred rules is made, with case, gender, number, person, valency and
gaps. The sentences are drawn from the grammar, and every second one has a word replaced.
"""

import argparse
import random
import time
from itertools import islice, pairwise, product
from pathlib import Path

import nltk

from grammarlab.formats.rulefile import read_rules
from grammarlab.generation import speak
from grammarlab.parser import Parser

_PHRASES = """\
%start S
S -> NP[CASE=nom, AGR=?a] VP[AGR=?a, +FIN]
S -> Wh[CASE=?c] Aux[AGR=?a] NP[CASE=nom, AGR=?a] VP[-FIN]/NP[CASE=?c]
S -> Aux[AGR=?a] NP[CASE=nom, AGR=?a] VP[-FIN]
NP[CASE=?c, AGR=?a] -> Pro[CASE=?c, AGR=?a] | Det[CASE=?c, AGR=?a] Nom[CASE=?c, AGR=?a]
NP[CASE=?c, AGR=[NUM=pl, PER=3]] -> NP[CASE=?c] 'and' NP[CASE=?c]
NP[CASE=?c]/NP[CASE=?c] ->
Nom[CASE=?c, AGR=?a] -> N[CASE=?c, AGR=?a] | Adj[CASE=?c, AGR=?a] Nom[CASE=?c, AGR=?a]
Nom[CASE=?c, AGR=?a] -> Nom[CASE=?c, AGR=?a] PP | Nom[CASE=?c, AGR=?a] Rel
Rel -> Wh[CASE=?c] NP[CASE=nom, AGR=?a] VP[AGR=?a, +FIN]/NP[CASE=?c]
PP -> P[OBJ=?c] NP[CASE=?c]
VP[AGR=?a, FIN=?f] -> V[AGR=?a, FIN=?f, VAL=none] | VP[AGR=?a, FIN=?f] PP
VP[AGR=?a, FIN=?f] -> V[AGR=?a, FIN=?f, VAL=clause] 'that' S
VP[AGR=?a, FIN=?f] -> V[AGR=?a, FIN=?f, VAL=[OBJ=?c]] NP[CASE=?c]
VP[AGR=?a, FIN=?f]/?x -> V[AGR=?a, FIN=?f, VAL=[OBJ=?c]] NP[CASE=?c]/?x
VP[AGR=?a, FIN=?f] -> V[AGR=?a, FIN=?f, VAL=two] NP[CASE=dat] NP[CASE=acc]
VP[AGR=?a, +FIN] -> Aux[AGR=?a] VP[-FIN]
VP[AGR=?a, +FIN]/?x -> Aux[AGR=?a] VP[-FIN]/?x
"""


def made_grammar(words: int) -> str:
    """With so many nouns, adjectives and verbs of each form."""
    cases, numbers, lines = ("nom", "acc", "dat"), ("sg", "pl"), []

    def add(category: str, name: str, count: int = 1) -> None:
        lines.extend(f"{category} -> '{name}{n}'" for n in range(count))

    for case, gender, number in product(cases, "mfn", numbers):
        features = f"[CASE={case}, AGR=[GND={gender}, NUM={number}, PER=3]]"
        add(f"Det{features}", f"the-{case}-{gender}-{number}")
        # As in a real language, these forms leave some of their features open.
        add(f"N{features}", f"noun-{gender}-{number}", words)
        add(f"Adj{features}", f"adj-{case}-{number}", words)
    valencies = {"i": "none", "c": "clause", "d": "two", "a": "[OBJ=acc]", "o": "[OBJ=dat]"}
    for number, person in product(numbers, "123"):
        agreement = f"AGR=[NUM={number}, PER={person}]"
        add(f"Aux[{agreement}]", f"aux-{person}{number}")
        for case in cases:
            add(f"Pro[CASE={case}, {agreement}]", f"pro-{case}-{person}{number}")
        for name, valency in valencies.items():
            add(f"V[{agreement}, +FIN, VAL={valency}]", f"verb-{name}-{person}{number}", words)
    for name, valency in valencies.items():
        add(f"V[-FIN, VAL={valency}]", f"verb-{name}", words)
    for case in cases[1:]:
        add(f"P[OBJ={case}]", f"prep-{case}", words)
        add(f"Wh[CASE={case}]", f"who-{case}")
    return _PHRASES + "\n".join(lines)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("grammar", nargs="?", type=Path)
    options.add_argument("--sentences", type=int, default=200)
    options.add_argument("--words", type=int, default=4, help="of each form, in the made grammar")
    given = options.parse_args()
    text = given.grammar.read_text("utf-8") if given.grammar else made_grammar(given.words)
    grammar, rng = read_rules(text), random.Random(0)
    trees = islice(speak(grammar, min_words=4, max_words=15), given.sentences)
    sentences, words = [list(tree.sentence().words) for tree in trees], sorted(grammar.words)
    for sentence in sentences[1::2]:
        sentence[rng.randrange(len(sentence))] = rng.choice(words)
    warm = Parser(grammar)  # which loads the kernels
    for sentence in sentences[:10]:
        warm.parse(sentence)

    marks = [time.process_time()]
    parser = Parser(read_rules(text))
    marks.append(time.process_time())
    ours = [parser.parse(sentence).complete for sentence in sentences]
    marks.append(time.process_time())
    peer = nltk.FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text), max_time=None)
    marks.append(time.process_time())
    theirs = [next(peer.parse(sentence), None) is not None for sentence in sentences]
    marks.append(time.process_time())

    load, parse, peer_load, peer_parse = (b - a for a, b in pairwise(marks))
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    mean = sum(map(len, sentences)) / len(sentences)
    print(f"{len(peer.grammar().productions()):,} rules, spelled out as {len(grammar.rules):,}")
    print(f"{len(ours)} sentences of {mean:.1f} words: {sum(ours)} parse, NLTK agrees on {same}")
    print(f"grammarlab: {load:.2f} CPU s to load, {parse:.2f} to parse")
    print(f"NLTK: {peer_load:.2f} CPU s to load, {peer_parse:.2f} to parse")
    print(
        f"{peer_parse / parse:.0f} times as fast; "
        f"{(peer_load + peer_parse) / (load + parse):.0f} times with loading"
    )


if __name__ == "__main__":
    main()

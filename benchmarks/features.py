"""Parsing with a feature grammar, beside NLTK's FeatureChartParser, in one process on one core.

Without GRAMMAR, one of a few hundred rules is made, with case, gender, number, person, valency and
gaps. The sentences are drawn from the grammar, and then spoiled by replacing one word.
"""

import argparse
import random
import time
from collections.abc import Callable
from itertools import islice, product
from operator import ne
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


def timed(task: Callable, items: list) -> tuple[list, float]:
    began = time.process_time()
    return [*map(task, items)], time.process_time() - began


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("grammar", nargs="?", type=Path)
    options.add_argument("--sentences", type=int, default=30, help="for each row")
    options.add_argument("--words", type=int, default=4, help="of each form, in the made grammar")
    options.add_argument("--lengths", type=int, nargs="+", default=[5, 10, 20])
    given = options.parse_args()
    text = given.grammar.read_text("utf-8") if given.grammar else made_grammar(given.words)
    grammar, rng = read_rules(text), random.Random(0)
    words = sorted(grammar.words)
    for sentence in (words[:3], next(speak(grammar)).sentence().words):
        Parser(grammar).parse(list(sentence))  # which loads the kernels

    (parser,), load = timed(lambda text: Parser(read_rules(text)), [text])
    (theirs,), peer_load = timed(nltk.grammar.FeatureGrammar.fromstring, [text])
    peer = nltk.FeatureChartParser(theirs, max_time=None)
    print(f"{len(theirs.productions()):,} rules, spelled out as {len(grammar.rules):,}")
    print(f"loading takes {load:.2f} CPU s, and {peer_load:.2f} in NLTK")
    totals = [0.0, 0.0]
    for length in given.lengths:
        trees = islice(speak(grammar, min_words=length, max_words=length), given.sentences)
        drawn = [list(tree.sentence().words) for tree in trees]
        spoiled = [sentence.copy() for sentence in drawn]
        for sentence in spoiled:
            sentence[rng.randrange(length)] = rng.choice(words)
        for name, sentences in ("drawn", drawn), ("spoiled", spoiled):
            ours, own = timed(lambda one: parser.parse(one).complete, sentences)
            others, other = timed(lambda one: next(peer.parse(one), None) is not None, sentences)
            totals = [totals[0] + own, totals[1] + other]
            print(
                f"{length} words, {name}: {sum(ours)} of {len(ours)} parse, NLTK differs on "
                f"{sum(map(ne, ours, others))}; {1e3 * own / len(ours):.1f} ms each against "
                f"{1e3 * other / len(ours):.1f}, {other / own:.0f} times as fast"
            )
    with_loading = (totals[1] + peer_load) / (totals[0] + load)
    print(f"in all {totals[1] / totals[0]:.0f} times as fast, and {with_loading:.0f} with loading")


if __name__ == "__main__":
    main()

"""What each part of the default pipeline adds: F1 and exact match on DEV, as means over seeds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import measure
import numpy as np

from grammarlab.distribution import distribute
from grammarlab.evolution import evolve
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.running import Run
from grammarlab.scoring import score
from grammarlab.selection import select
from grammarlab.tree import Sentence, Tree
from grammarlab.workers import Workers

PARTS = ("voices",)


def systems(
    induced: Grammar, seed: int, parts: Sequence[str], jobs: int | None
) -> Iterator[tuple[str, Grammar]]:
    run, society = Run(Workers(jobs)), distribute(induced, seed=seed)
    evolved = evolve(society, seed=seed, run=run)
    default = select(evolved, seed=seed, jobs=jobs)
    yield "default", default
    yield "default, from words", default
    yield "--core", select(default, core=True)
    if "voices" in parts:
        yield "--voices 3", select(evolved, voices=3, seed=seed, jobs=jobs)


def figures(name: str, grammar: Grammar, dev: Sequence[Tree], jobs: int | None) -> list[float]:
    sentences = [tree.sentence() for tree in dev]
    if name.endswith("from words"):
        sentences = [Sentence(sentence.words) for sentence in sentences]
    parses = list(Parser(grammar).parse_all(sentences, jobs))
    scores = score(dev, [parse.tree for parse in parses])
    full = 100 * np.mean([parse.complete for parse in parses])
    lines = np.count_nonzero(grammar.rules.kinds != Kind.LEXICAL)
    return [scores.f1, scores.exact_match, full, lines]


def main() -> None:
    options = measure.options(__doc__, "train", "dev")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--every", type=int, default=1, metavar="N", help="every Nth of DEV")
    options.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    options.add_argument("--jobs", type=int)
    given = options.parse_args()
    train, dev = read_treebank([given.train]), read_treebank([given.dev])[:: given.every]
    induced, rows = induce(train), defaultdict(list)
    for name, grammar in ("plain PCFG", induce(train, "pcfg")), ("induced", induced):
        rows[name].append(figures(name, grammar, dev, given.jobs))
    for seed in range(given.seeds):
        for name, grammar in systems(induced, seed, given.parts, given.jobs):
            rows[name].append(figures(name, grammar, dev, given.jobs))
    print_table(rows)


def print_table(rows: dict[str, list[list[float]]]) -> None:
    """For each system, its `figures` by seed."""
    print(
        "| System | F1 | Exact | Full parses | Lines beside the lexicon | F1 by seed |\n"
        + "| --- " * 6
        + "|"
    )
    for name, runs in rows.items():
        f1, exact, full, rules = np.mean(runs, axis=0)
        each = ", ".join(f"{run[0]:.2f}" for run in runs)
        print(f"| {name} | {f1:.2f} | {exact:.1f} | {full:.1f}% | {rules:,.0f} | {each} |")


if __name__ == "__main__":
    main()

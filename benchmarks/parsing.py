"""The rate at which each GRAMMAR parses TEST, from tags or words, on one core, loading included.

The peer is a shell command that parses {test}, a file of clean trees, or {words}, their sentences.
Without one, the baseline is NLTK with the plain PCFG of --train, on a few short sentences.
"""

import json
import re
from pathlib import Path

import baseline
import measure

_WORD = re.compile(r" ([^ ()]+)\)")


def main() -> None:
    options = measure.options(__doc__, "test")
    options.add_argument("grammars", type=Path, nargs="+", metavar="grammar")
    rival = options.add_mutually_exclusive_group(required=True)
    rival.add_argument("--peer", metavar="COMMAND")
    rival.add_argument("--train", type=Path, metavar="TREEBANK")
    options.add_argument("--words", action="store_true", help="without the tags")
    options.add_argument("--times", type=int, default=1, metavar="N", help="TEST, N times over")
    given = options.parse_args()
    with measure.scratch() as folder:
        trees = measure.clean_trees(given.test, folder)
        trees = trees * given.times if given.peer else baseline.affordable(trees)
        test, parses = measure.write(folder / "test.mrg", trees), folder / "parses.mrg"
        words = measure.write(folder / "words.txt", [" ".join(_WORD.findall(t)) for t in trees])

        def parse(grammar: Path, count: int | None = None) -> measure.Command:
            lines = (words if given.words else test).read_text("utf-8").splitlines()[:count]
            source, kind = (
                measure.write(folder / "input", lines),
                "words" if given.words else "trees",
            )
            return measure.grammarlab("parse", grammar, source, "--input", kind, "--jobs", 1)

        if given.peer:
            name, theirs = "peer", measure.run(measure.peer(given.peer, test=test, words=words)).cpu
        else:
            train = measure.write(folder / "train.mrg", measure.clean_trees(given.train, folder))
            name, theirs = measure.BASELINE, measure.run(measure.nltk(train, test)).cpu
        print(f"{len(trees):,} sentences\n{name}: {len(trees) / theirs:,.1f} sentences a CPU s")
        for grammar in given.grammars:
            measure.run(parse(grammar, 200))  # compiles whatever these sentences need
            loading = measure.run(parse(grammar, 1))
            ours = measure.run(parse(grammar), output=parses).cpu
            measure.run(
                measure.grammarlab("evaluate", test, parses, "--json"), output=folder / "f1"
            )
            f1 = json.loads((folder / "f1").read_text())["f1"]
            print(
                f"{grammar.name}: {len(trees) / ours:,.1f} sentences a CPU s, {theirs / ours:,.1f} "
                f"times; {ours:.2f} CPU s, of which loading {loading.cpu:.2f}; F1 {f1:.2f}"
            )


if __name__ == "__main__":
    main()

"""Train on one CoNLL-U file and parse another, from tags and from words, on one core.

The peers are shell commands. --peer-training learns from {train}, and --peer writes its parses of
{test}, whose heads are blanked, to standard output. Both may keep files in {folder}. udpipe.py is
such a peer. Times include loading.
"""

import json
from pathlib import Path

import measure


def without_heads(line: str) -> str:
    cells = line.split("\t")
    return "\t".join([*cells[:6], "_", "_", *cells[8:]]) if cells[0].isdigit() else line


def main() -> None:
    options = measure.options(__doc__, "train", "test")
    options.add_argument("--grammar", type=Path, help="made of TRAIN, to skip our training")
    options.add_argument("--peer", metavar="COMMAND")
    options.add_argument("--peer-training", metavar="COMMAND")
    given = options.parse_args()
    with measure.scratch() as folder:
        lines = given.test.read_text("utf-8").split("\n")
        test = measure.write(folder / "test.conllu", [*map(without_heads, lines)])
        paths = {"train": given.train, "test": test, "folder": folder}

        def report(name: str, command: measure.Command) -> float:
            parses, scores = folder / "parses.conllu", folder / "scores.json"
            seconds = measure.run(command, output=parses).cpu
            measure.run(measure.grammarlab("evaluate", given.test, parses, "--json"), output=scores)
            found = json.loads(scores.read_text())
            rate = found["sentences"] / seconds
            print(
                f"{name}: UAS {found['uas']:.2f}, LAS {found['las']:.2f}, tags "
                f"{found['tag_accuracy']:.2f}; {rate:,.1f} sentences a CPU s"
            )
            return seconds

        grammar = given.grammar or folder / "best.rules"
        if not given.grammar:
            measure.compile_kernels(measure.clean_trees(given.train, folder), folder)
            print(f"training: {measure.train(given.train, grammar, 1)}")
        parse = measure.grammarlab("parse", grammar, test, "--format", "conllu", "--jobs", 1)
        report("from words", [*parse, "--input", "conll"])
        ours = report("from tags", parse)
        if given.peer_training:
            print(f"the peer's training: {measure.run(measure.peer(given.peer_training, **paths))}")
        if given.peer:
            theirs = report("the peer", measure.peer(given.peer, **paths))
            print(f"from tags, grammarlab parses at {theirs / ours:.2f} times the peer's rate")


if __name__ == "__main__":
    main()

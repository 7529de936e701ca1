"""Whether the sentences of TEST that `audit --grammar GRAMMAR` lists first are parsed worse."""

import measure

import grammarlab as gl


def main() -> None:
    options = measure.options(__doc__, "grammar", "test")
    options.add_argument("--top", type=int, default=40, help="how many come first")
    given = options.parse_args()
    trees = gl.read_treebank(given.test)
    ranked = gl.worth_annotating(gl.load(given.grammar), [t.sentence().words for t in trees])
    for name, part in ("first", ranked[: given.top]), ("other", ranked[given.top :]):
        f1 = gl.score([trees[one.number] for one in part], [one.parse.tree for one in part]).f1
        words = sum(len(one.sentence.words) for one in part)
        print(f"the {name} {len(part)} sentences: {words:,} words, F1 {f1:.1f}")


if __name__ == "__main__":
    main()

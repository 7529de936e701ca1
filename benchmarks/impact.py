"""How many parses of TEST move when the changes that lead `diff BEFORE AFTER` are undone."""

from dataclasses import replace

import measure
import numpy as np

import grammarlab as gl


def main() -> None:
    options = measure.options(__doc__, "before", "after", "test")
    options.add_argument("--top", type=int, nargs="+", default=[12, 100], help="how many to undo")
    given = options.parse_args()
    before, after = gl.load(given.before), gl.load(given.after)
    sentences = [tree.sentence() for tree in gl.read_treebank(given.test)]
    ranked = [change.subject for change in gl.diff(before, after).rules]
    shuffled = [ranked[i] for i in np.random.default_rng(0).permutation(len(ranked))]

    def parses(undone: list) -> list:
        old = before.rules.take(before.rules.among(undone))
        rules = after.rules.take(~after.rules.among(undone)).followed_by(old)
        return [parse.tree for parse in gl.Parser(replace(after, rules=rules)).parse_all(sentences)]

    whole = parses([])
    for top in given.top:
        first, chance = (
            sum(a != b for a, b in zip(whole, parses(order[:top]), strict=True))
            for order in (ranked, shuffled)
        )
        print(f"the first {top} move {first} of {len(whole)} parses; {top} at random, {chance}")


if __name__ == "__main__":
    main()

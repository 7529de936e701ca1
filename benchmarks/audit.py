"""How many trees of TREEBANK, each with one phrase label spoiled, `audit` puts near the top."""

import random
import time
from collections import Counter

import measure

import grammarlab as gl
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans
from grammarlab.workbench.audit.relabelling import relabelled


def spoil(trees: list[Tree], how_many: int, rng: random.Random) -> dict[int, tuple[Tree, Span]]:
    """By number, a tree and its spoiled phrase. A new label is as likely as it is common."""
    phrases = [
        [place for place, node in enumerate(tree.subtrees()) if place and not node.is_tag]
        for tree in trees
    ]
    labels = Counter(n.label for tree in trees for n in [*tree.subtrees()][1:] if not n.is_tag)
    spoiled = {}
    for number in rng.sample([n for n, own in enumerate(phrases) if own], how_many):
        place = rng.choice(phrases[number])
        span = spans(trees[number])[place]
        others = [label for label in labels if label != span.label]
        (label,) = rng.choices(others, [labels[label] for label in others])
        spoiled[number] = relabelled(trees[number], place, label), span._replace(label=label)
    return spoiled


def main() -> None:
    options = measure.options(__doc__, "treebank")
    options.add_argument("--spoil", type=int, default=60, help="how many trees")
    options.add_argument("--seeds", type=int, nargs="+", default=[0], help="one trial for each")
    given = options.parse_args()
    clean = gl.read_treebank(given.treebank)
    for seed in given.seeds:
        spoiled = spoil(clean, given.spoil, random.Random(seed))
        trees = [spoiled[n][0] if n in spoiled else tree for n, tree in enumerate(clean)]
        began = time.process_time()
        suspects = gl.audit(trees)
        seconds = time.process_time() - began
        first, top = suspects[: given.spoil], suspects[: 2 * given.spoil]
        found = [one for one in top if one.number in spoiled]
        print(
            f"seed {seed}: of {given.spoil} spoiled trees, {len(found)} are in the top {len(top)} "
            f"and {sum(one.number in spoiled for one in first)} in the top {len(first)}; "
            f"{sum(one.phrase == spoiled[one.number][1] for one in found)} name the spoiled phrase "
            f"and {sum(one.preferred == clean[one.number] for one in found)} restore the tree; "
            f"{seconds:.0f} CPU seconds"
        )


if __name__ == "__main__":
    main()

"""What the first proposal for each of some misparsed trees of TEST does to other sentences.

They come from every second short tree, and with --tried those are also the treebank that proposals
are tried on. Harm is counted on all the other trees.
"""

import time
from statistics import median

import measure

import grammarlab as gl
from grammarlab.grammar.rules import Kind
from grammarlab.workbench.trial import Trial, edited, is_right


def main() -> None:
    options = measure.options(__doc__, "grammar", "test")
    options.add_argument("--sentences", type=int, default=24, help="how many to mend")
    options.add_argument("--words", type=int, default=17, help="the most that a short tree has")
    options.add_argument("--tried", action="store_true", help="try the proposals on trees")
    given = options.parse_args()
    parser = gl.Parser(gl.load(given.grammar))
    trees = gl.read_treebank(given.test)
    own = [tree for tree in trees if len(tree.sentence().words) <= given.words][::2]
    others = Trial(parser, [tree for tree in trees if tree not in own], jobs=1)
    wrong = [t for t in own if not is_right(parser.parse(t.sentence().words), t)][: given.sentences]
    mended, factors, effects, seconds = 0, [], [], []
    for tree in wrong:
        began = time.process_time()
        proposals = gl.propose(parser, tree, own if given.tried else (), jobs=1)
        seconds.append(time.process_time() - began)
        for first in proposals[:1]:
            mended += is_right(edited(parser, first.lines).parse(tree.sentence().words), tree)
            weights = [weight or 1 for rule, weight in first.lines if rule.kind is Kind.PATTERN]
            factors.append(max((max(weight, 1 / weight) for weight in weights), default=1))
            effects.append(others.effect(first.lines))
            print(f"harms {effects[-1].harm}: {first!r}", flush=True)
    print(f"{mended} of {len(wrong)} mended, in a median of {median(seconds):.1f} CPU s")
    print(f"strongest factor: median {median(factors):,.0f}, greatest {max(factors):,.0f}")
    harm, gain = sum(one.harm for one in effects), sum(one.gain for one in effects)
    harmful = sum(one.harm > 0 for one in effects)
    print(f"of {len(others.trees)} other sentences, {harmful} proposals harm some")
    print(f"in all {harm} parses are harmed and {gain + harm} are helped")


if __name__ == "__main__":
    main()

"""What `evolve --suite` learns from one right bracket in each of some misparsed sentences of NEW.

F1 is from words, on the other sentences of NEW, and on OLD, which is like the grammar's treebank.
"""

import random
import time

import measure

import grammarlab as gl
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.cases import Case
from grammarlab.tree.constraints import Constraints
from grammarlab.tree.spans import spans


def f1(grammar: object, trees: list[Tree]) -> float:
    sentences = [Sentence(tree.sentence().words) for tree in trees]
    return gl.score(trees, gl.Parser(grammar).parse_all(sentences, 1)).f1


def failing_cases(parser: gl.Parser, trees: list[Tree], rng: random.Random) -> dict[Tree, Case]:
    """Each has a random one of the brackets that its parse lacks."""
    cases = {}
    for tree in rng.sample(trees, len(trees)):
        words = tree.sentence().words
        nodes = zip(tree.subtrees(), spans(tree), strict=True)
        marks = [Constraints((span,)) for node, span in nodes if not node.is_tag]
        parse = parser.parse(words).tree
        if lacking := [one for one in marks if not one.hold_in(parse)]:
            cases[tree] = Case(words, rng.choice(lacking), line=len(cases) + 1)
    return cases


def main() -> None:
    options = measure.options(__doc__, "grammar", "new", "old")
    options.add_argument("--cases", type=int, default=20, help="how many sentences to correct")
    options.add_argument("--seeds", type=int, default=3, help="how many times to draw them")
    given = options.parse_args()
    grammar, new, old = gl.load(given.grammar), *map(gl.read_treebank, (given.new, given.old))
    old_f1 = f1(grammar, old)
    for seed in range(given.seeds):
        drawn = [*failing_cases(gl.Parser(grammar), new, random.Random(seed)).items()]
        cases = dict(drawn[: given.cases])
        others = [tree for tree in new if tree not in cases]
        began = time.process_time()
        after = gl.evolve(grammar, suite=[*cases.values()], notice=lambda message: None)
        seconds = time.process_time() - began
        passed = sum(one.passed for one in gl.test(after, [*cases.values()]).outcomes)
        print(
            f"{passed} of {len(cases)} pass, {len(gl.diff(grammar, after).rules)} lines changed, "
            f"{seconds:.1f} CPU s; F1 on the other new sentences {f1(grammar, others):.2f} => "
            f"{f1(after, others):.2f}, on the old {old_f1:.2f} => {f1(after, old):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()

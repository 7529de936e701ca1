"""How many times slower a hundred strong patterns and bans make parsing, loading apart.

Two sets are added to GRAMMAR. One is as people type them, on the commonest words of TEST. The other
is drawn from the grammar's most used patterns on phrases, with their factors made strong.
"""

import time
from collections import Counter
from dataclasses import replace
from itertools import cycle, pairwise
from random import Random

import measure
import numpy as np

import grammarlab
from grammarlab.grammar import Grammar
from grammarlab.grammar.attributes import PARENT
from grammarlab.grammar.rules import Gap, Node, Rule, Test
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Sentence, Tree
from grammarlab.workbench.outline import tags_of


def typed(trees: list[Tree], count: int) -> dict[Rule, float]:
    seen: Counter[Rule] = Counter()
    for parent in (node for tree in trees for node in tree.subtrees() if not node.is_tag):
        phrases = [child for child in parent.children if not child.is_tag]
        for child in phrases:
            first, node = Test("first", "", child.sentence().words[0].lower()), Node(child.label)
            seen[Rule(child.label, tests=(first,))] += 1
            seen[
                Rule(parent.label, (Gap.ANY, node, Gap.ANY), tests=(first._replace(child=1),))
            ] += 1
            seen[Rule(child.label, tests=(Test(PARENT, "", parent.label), first))] += 1
        for one, two in pairwise(parent.children):
            last = Test("last", "", one.sentence().words[-1].lower(), 1)
            children = Gap.ANY, Node(one.label), Node(two.label), Gap.ANY
            seen[Rule(parent.label, children, tests=(last,))] += 1
    common = [rule for rule, _ in seen.most_common(count)]
    return dict(zip(common, cycle((30, 0.03, 30, 0.03, 30, 0.03, 30, 0.03, 30, 0))))


def strengthened(grammar: Grammar, count: int) -> dict[Rule, float]:
    table, tags = grammar.rules, tags_of(grammar)
    rows = [row for row in np.argsort(-table.uses, kind="stable") if table[row].label not in tags]
    most_used = [row for row in rows if table.is_learned[row]][: 10 * count]
    drawn = Random(0).sample(most_used, min(count, len(most_used)))
    return {table[row]: 25 if table.factors[0, row] > 1 else 0.04 for row in drawn}


def seconds(grammar: Grammar, sentences: list[Sentence]) -> float:
    parser = grammarlab.Parser(grammar)
    began = time.process_time()
    for sentence in sentences:
        parser.parse(sentence)
    return time.process_time() - began


def main() -> None:
    options = measure.options(__doc__, "grammar", "test")
    options.add_argument("--patterns", type=int, default=100)
    given = options.parse_args()
    grammar, trees = grammarlab.load(given.grammar), list(grammarlab.read_treebank(given.test))
    sentences = [Sentence(tree.sentence().words) for tree in trees]
    seconds(grammar, sentences[:3])  # This loads the kernels.
    plain = seconds(grammar, sentences)
    print(f"as it is: {plain:.2f} CPU s for {len(sentences):,} sentences")
    sets = {
        "typed": typed(trees, given.patterns),
        "strengthened": strengthened(grammar, given.patterns),
    }
    for name, factors in sets.items():
        lines = RuleTable.of(factors, factors=[[*factors.values()]] * len(grammar.voices))
        edited = seconds(replace(grammar, rules=grammar.rules.updated(lines)), sentences)
        print(f"with {len(lines)} patterns, {name}: {edited / plain:.1f} times")


if __name__ == "__main__":
    main()

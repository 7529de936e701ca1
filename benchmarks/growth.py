"""Delete rules that some SENTENCES need from GRAMMAR, and let `mutate --text` restore them.

SENTENCES has one a line. Lines with # first are skipped, and so is a count and a colon before a
sentence, as in NLTK's test sets. Only sentences that the whole grammar parses are used. A rule is
needed if one of them has no parse without it.
"""

import random
import re
import time
from statistics import geometric_mean

import measure

import grammarlab as gl
from grammarlab.counting import TreeCounter
from grammarlab.formats.files import read_lines
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Kind, Rule


def without(grammar: Grammar, rules: list[Rule]) -> Grammar:
    return grammar.subset(~grammar.rules.among(rules))


def counts(grammar: Grammar, sentences: list[list[str]]) -> list[float]:
    return list(map(TreeCounter(gl.Parser(grammar)).count, sentences))


def needed(grammar: Grammar, sentences: list[list[str]], how_many: int, seed: int) -> list[Rule]:
    """Drawn from the phrase rules of the best parses."""
    parser, users = gl.Parser(grammar, "viterbi"), {}
    for sentence in sentences:
        for rule in map(Rule.at, parser.parse(sentence).tree.subtrees()):
            if rule.kind is Kind.PLAIN:
                users.setdefault(rule, []).append(sentence)
    found = []
    for rule in random.Random(seed).sample([*users], len(users)):
        if len(found) < how_many:
            parser = gl.Parser(without(grammar, [rule]))
            found += [rule] * any(not parser.parse(one).complete for one in users[rule])
    return found


def main() -> None:
    options = measure.options(__doc__, "grammar", "sentences")
    options.add_argument("--rules", type=int, default=10, help="how many to delete")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--encoding", help="of both files")
    options.add_argument("--show", action="store_true", help="list the deleted and the new lines")
    given = options.parse_args()
    grammar = gl.load(given.grammar, given.encoding)
    lines = (line for line in read_lines(given.sentences, given.encoding) if line[:1] != "#")
    sentences = [re.sub(r"^\d+ *:", "", line).split() for line in lines]
    sentences = [one for one, n in zip(sentences, counts(grammar, sentences), strict=True) if n]
    before = counts(grammar, sentences)
    for seed in range(given.seeds):
        deleted = needed(grammar, sentences, given.rules, seed)
        damaged = without(grammar, deleted)
        began = time.process_time()
        grown = gl.mutate(damaged, text=sentences, notice=lambda _: None)
        seconds = time.process_time() - began
        new, after = [r for r in grown.rules if r not in damaged.rules], counts(grown, sentences)
        ratios = [ours / theirs for ours, theirs in zip(after, before, strict=True) if ours]
        print(
            f"seed {seed}: without {len(deleted)} rules, {counts(damaged, sentences).count(0)} of "
            f"{len(sentences)} sentences fail; with {len(new)} new lines, {after.count(0)} do; "
            f"{len({*new} & {*deleted})} lines are deleted ones; parses: {sum(after):,} for "
            f"{sum(before):,}, or {geometric_mean(ratios):.2f} times as many a sentence (geometric "
            f"mean) and {max(ratios):.1f} at most; {seconds:.1f} CPU s",
            flush=True,
        )
        for mark, rules in (("-", deleted), ("+", new)) * given.show:
            print(*(f"  {mark} {rule}" for rule in sorted(map(str, rules))), sep="\n")


if __name__ == "__main__":
    main()

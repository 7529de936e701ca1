"""Whether a grammar lasts: the lines that two seeds share, and those that updates leave alone."""

import time

import measure
from ablation import figures

from grammarlab.distribution import distribute
from grammarlab.evolution import evolve
from grammarlab.formats.rulefile import write_rules
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar import Grammar
from grammarlab.induction import induce
from grammarlab.running import Run
from grammarlab.selection import select
from grammarlab.workers import Workers


def pattern_lines(grammar: Grammar) -> set[str]:
    return {line for line in write_rules(grammar).splitlines() if "[* " in line and line[0] != "#"}


def core_lines(grammar: Grammar) -> set[str]:
    tags = {rule.label for rule in grammar.rules if rule.children and not rule.tests}
    tags -= {rule.label for rule in grammar.rules if len([*rule.nodes()]) > 1}
    on_phrases = [rule.label not in tags for rule in grammar.rules]
    return pattern_lines(grammar.subset(~grammar.rules.is_detail & on_phrases))


def shared(old: set[str], new: set[str]) -> str:
    return f"{len(old & new) / max(len(old), 1):.1%} of {len(old):,}"


def main() -> None:
    options = measure.options(__doc__, "train", "dev")
    options.add_argument("--updates", type=int, default=1, help="each adds a thirteenth")
    given = options.parse_args()
    train, dev, run = read_treebank([given.train]), read_treebank([given.dev]), Run(Workers(1))

    def trained(name: str, grammar: Grammar, trees: list, seed: int = 0) -> Grammar:
        began = time.process_time()
        society = distribute(grammar, seed=seed, trees=trees, notice=lambda _: None)
        result = select(evolve(society, seed=seed, run=run), run=run)
        spent = time.process_time() - began
        f1, exact, *_ = figures(name, result, dev, 1)
        print(f"{name}: {f1:.2f} F1, {exact:.1f} exact, {spent:.0f} CPU s", flush=True)
        return result

    one, other = (core_lines(trained(f"seed {n}", induce(train), [], n)) for n in (0, 1))
    patterns = ({line.partition("[* ")[0] for line in own} for own in (one, other))
    print(f"the cores share {shared(*patterns)} patterns, and {shared(one, other)} lines")
    sizes = [round(len(train) * (12 / 13) ** n) for n in range(given.updates, -1, -1)]
    grammar = trained(f"{sizes[0]:,} trees", induce(train[: sizes[0]]), [])
    for size in sizes[1:]:
        before = pattern_lines(grammar)
        grammar = trained(f"updated to {size:,}", grammar, train[:size])
        print(f"  it keeps {shared(before, pattern_lines(grammar))} pattern lines", flush=True)


if __name__ == "__main__":
    main()

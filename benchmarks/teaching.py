"""What sentences without trees add to the default grammar: F1 on DEV, as means over seeds."""

import time
from collections import defaultdict

import measure
from ablation import figures, print_table

from grammarlab.distribution import distribute
from grammarlab.formats.treebank import read_treebank
from grammarlab.induction import induce
from grammarlab.running import Run
from grammarlab.selection import select
from grammarlab.text_learning import learn_from_text
from grammarlab.workers import Workers


def main() -> None:
    options = measure.options(__doc__, "train", "dev", "text")
    options.add_argument("--teacher", metavar="MODEL", help="in place of the consensus")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--jobs", type=int)
    given = options.parse_args()
    induced, dev = induce(read_treebank([given.train])), read_treebank([given.dev])
    run, rows = Run(Workers(given.jobs)), defaultdict(list)
    for seed in range(given.seeds):
        began, society = time.process_time(), distribute(induced, seed=seed)
        with given.text.open(encoding="utf-8") as text:
            society = learn_from_text(society, text, teacher=given.teacher, seed=seed, run=run)
        grammar = select(society, seed=seed, jobs=given.jobs)
        seconds = time.process_time() - began
        print(f"seed {seed}: {len(society.lessons):,} lessons, {seconds:.0f} CPU s", flush=True)
        for name in "taught", "taught, from words":
            rows[name].append(figures(name, grammar, dev, given.jobs))
    print_table(rows)


if __name__ == "__main__":
    main()

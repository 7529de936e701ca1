"""How often a parse in a cached forest is not the one in the agent's own chart.

python benchmarks/paper_forests.py train.mrg --model pmpg --agents 20
"""

from pathlib import Path
from time import process_time
from typing import Literal

import numpy as np
import typer

from grammarlab.distribution import distribute
from grammarlab.formats.treebank import read_treebank
from grammarlab.induction import induce
from grammarlab.kernels.game import LESSONS, forest_at
from grammarlab.kernels.substructure import brackets, wrong_nodes
from grammarlab.paper.evolution import Evolution
from grammarlab.paper.games import Listener, draw_games, reading_of
from grammarlab.paper.settings import Settings
from grammarlab.running import Run
from grammarlab.scoring import Counts


def main(
    treebank: Path,
    model: Literal["fragments", "pcfg", "pmpg"] = "pmpg",
    agents: int = 20,
    sentences: int = 200,
) -> None:
    society = distribute(induce(read_treebank([treebank]), model), agents)
    settings, rng = Settings(), np.random.default_rng(0)
    phase = Evolution(society, settings, 0, Run(), None)
    stock = phase.begin().stocks[0]
    assert phase.forests
    arena, trees, forests = (s.future.result() for s in (phase.arena, phase.trees, phase.forests))
    print("| Games heard | Another parse | Only its chart has one | F1, cached | F1, own chart |")
    heard, spent = 0, 0.0
    for games in (0, 1000, 4000):
        hearer, drawn = Listener(arena, forests, stock), draw_games(phase.shares, 0, games, rng)
        began, luck = process_time(), np.ones((games, settings.attempts))
        hearer.hear(trees, drawn, reading_of(settings), luck)
        stock, heard, spent = hearer.stock(), heard + games, spent + process_time() - began
        own, differ, lost, tallies = Listener(arena, None, stock), 0, 0, np.zeros((2, LESSONS), int)
        for i in draw_games(phase.shares, 0, sentences, rng).tolist():
            cached, exhaustive = parses = [listener.parse(i)[0] for listener in (hearer, own)]
            differ += len(cached.step) != len(exhaustive.step) or wrong_nodes(*parses).any()
            lost += len(cached.step) == 0 < len(exhaustive.step)
            tallies += [brackets(forest_at(trees, i), parse, arena.book.shown) for parse in parses]
        f1 = " | ".join(f"{Counts(*tally).f1:.1f}" for tally in tallies)
        print(f"| {heard:,} | {differ / sentences:.1%} | {lost / sentences:.1%} | {f1} |")
    print(f"{1000 * spent / heard:.3f} CPU ms a game; {forests.edges[-1]:,} edges in the forests")


if __name__ == "__main__":
    typer.run(main)

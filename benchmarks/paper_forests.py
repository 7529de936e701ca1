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
from grammarlab.kernels.substructure import COVERING, brackets, wrong_nodes
from grammarlab.paper.games.lesson import PaperLesson, Play
from grammarlab.paper.games.player import Player, draw_games
from grammarlab.scoring import Counts
from grammarlab.workers import Workers


def main(
    treebank: Path,
    model: Literal["fragments", "pcfg", "pmpg"] = "pmpg",
    agents: int = 20,
    sentences: int = 200,
) -> None:
    society = distribute(induce(read_treebank([treebank]), model), agents)
    how = Play(None, 3, COVERING, exhaustive=False)
    lesson = PaperLesson(society, how, 0, Workers())
    known = lesson.founders().states[0]
    assert lesson.forests
    shared = lesson.common, lesson.gold, lesson.forests
    common, trees, forests = (value.future.result() for value in shared)
    print("| Games heard | Another parse | Only its chart has one | F1, cached | F1, own chart |")
    heard, spent = 0, 0.0
    for games in (0, 1000, 4000):
        hearer, drawn = (
            Player(common, forests, known),
            draw_games(lesson.shares, 0, range(heard, heard + games), [0]),
        )
        began, luck = process_time(), np.ones((games, how.attempts))
        hearer.hear(trees, drawn, how.reading, luck)
        known, heard, spent = hearer.knowledge(), heard + games, spent + process_time() - began
        own, differ, lost, tallies = Player(common, None, known), 0, 0, np.zeros((2, LESSONS), int)
        for i in draw_games(lesson.shares, 0, range(sentences), [1]).tolist():
            cached, exhaustive = parses = [player.parse(i)[0] for player in (hearer, own)]
            differ += len(cached.step) != len(exhaustive.step) or wrong_nodes(*parses).any()
            lost += len(cached.step) == 0 < len(exhaustive.step)
            tallies += [
                brackets(forest_at(trees, i), parse, common.arrays.shown) for parse in parses
            ]
        f1 = " | ".join(f"{Counts(*tally).f1:.1f}" for tally in tallies)
        print(f"| {heard:,} | {differ / sentences:.1%} | {lost / sentences:.1%} | {f1} |")
    print(f"{1000 * spent / heard:.3f} CPU ms a game; {forests.edges[-1]:,} edges in the forests")


if __name__ == "__main__":
    typer.run(main)

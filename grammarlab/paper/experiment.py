"""Run the paper's systems, and ours beside them, over splits and seeds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, field

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.base.limits import MAX_AGENTS
from grammarlab.errors import GrammarlabError
from grammarlab.paper.settings import Settings
from grammarlab.paper.systems import SYSTEMS, Cell, Result, Split, run_cell
from grammarlab.running import Run
from grammarlab.tree import Tree

SIZES = (5, 10, 20, 50, 100)
# The size of the society in the paper's second table.
DISCOVERY_SIZE = 20

Results = Mapping[Cell, Sequence[Result]]


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """GRAEL-1 runs at each of the `sizes`, and GRAEL-2 at the one nearest to the paper's."""

    splits: Sequence[Split]
    systems: Sequence[str] = tuple(SYSTEMS)
    sizes: Sequence[int] = SIZES
    seeds: Sequence[int] = (0,)
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        for system in self.systems:
            if system not in SYSTEMS:
                raise GrammarlabError(
                    f"there is no system {system!r}; choose from {', '.join(SYSTEMS)}"
                )
        if not all((self.splits, self.systems, self.sizes, self.seeds)):
            raise GrammarlabError("an experiment needs a split, a system, a size and a seed")
        if not all(map(all, self.splits)):
            raise GrammarlabError("an experiment needs both training trees and test trees")
        most = min(MAX_AGENTS, *(len(split.train) for split in self.splits))
        for cell in self.cells():
            if cell.system.startswith("grael") and not 2 <= cell.agents <= most:
                raise GrammarlabError(
                    f"a society for these trees has from 2 to {most} agents, not {cell.agents}; "
                    "give other sizes with --agents"
                )

    def __repr__(self) -> str:
        return f"<Design: {counted(len(self.cells()), 'cell')} of {', '.join(self.systems)}>"

    @property
    def discovery_size(self) -> int:
        return min(self.sizes, key=lambda size: abs(size - DISCOVERY_SIZE))

    def cells(self) -> list[Cell]:
        """In the order of the tables' rows."""
        sizes = {"grael-1": sorted(set(self.sizes)), "grael-2": [self.discovery_size]}
        return [
            Cell(system, agents, fold, seed)
            for system in SYSTEMS
            if system in self.systems
            for agents in sizes.get(system, [0])
            for seed in dict.fromkeys(self.seeds)
            for fold in range(len(self.splits))
        ]


def cross_validation(trees: Sequence[Tree], folds: int, rng: np.random.Generator) -> list[Split]:
    """Each tree is tested once. Training trees keep their order."""
    if not 2 <= folds <= len(trees):
        raise GrammarlabError(
            f"{len(trees)} trees cannot be cut into {folds} folds; there must be two or more, "
            "and a tree for each"
        )
    placed = list(zip(trees, (rng.permutation(len(trees)) % folds).tolist(), strict=True))
    return [
        Split(*(tuple(t for t, own in placed if (own == fold) == test) for test in (False, True)))
        for fold in range(folds)
    ]


def experiment(
    design: Design,
    *,
    done: Results | None = None,
    save: Callable[[Cell, Sequence[Result]], None] | None = None,
    run: Run | None = None,
) -> Results:
    """The results of all cells. Those that are `done` are not run; `save` gets each new one."""
    run, cells, results = run or Run(), design.cells(), dict(done or {})
    splits = [run.workers.share(split) for split in design.splits]
    running = {
        run.workers.submit(run_cell, cell, splits[cell.fold], design.settings): cell
        for cell in cells
        if cell not in results
    }
    for finished, future in enumerate(as_completed(running), len(cells) - len(running) + 1):
        cell = running[future]
        results[cell] = future.result()
        if save:
            save(cell, results[cell])
        run.report(finished / len(cells), f"{finished} of {len(cells)} cells")
    return {cell: results[cell] for cell in cells}

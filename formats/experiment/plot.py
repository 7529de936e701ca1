"""The paper's plot: the F-score in games over time."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from grammarlab.paper.experiment import Results
from grammarlab.paper.systems import Result
from grammarlab.paper.tables import by_name

_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "games",
}
_GAMES, _VALIDATION = range(2)


def plot(results: Results, kind: Literal["svg", "png"] = "svg") -> bytes | None:
    """GRAEL-1 by the society's size, and both phases of GRAEL-2+1. None if neither was run."""
    named = by_name(results)
    sizes = {name: runs for name, runs in named.items() if name.startswith("GRAEL-1")}
    phases = {name: runs for name, runs in named.items() if name.startswith("GRAEL-2+1")}
    panels = bool(sizes) + len(phases)
    if not panels:
        return None
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure((5.2 * panels, 3.8), layout="constrained")
        row = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
        for number, (name, runs) in enumerate(sizes.items()):
            games = _curves(runs, "evolve")[:, :, _GAMES]
            _draw(row[0], games, f"C{number}", name.partition(", ")[2])
            row[0].set(title="GRAEL-1, in games")
        for name, runs in phases.items():
            discovery = _curves(runs, "mutate")
            both = np.concatenate((discovery, _curves(runs, "evolve")), axis=1)
            _draw(row[-1], both[:, :, _GAMES], "black", "in games")
            _draw(row[-1], both[:, :, _VALIDATION], "C9", "on validation")
            row[-1].axvspan(0.5, discovery.shape[1] + 0.5, color="0.93", zorder=0, label="GRAEL-2")
            row[-1].set(title=name)
        row[0].set(ylabel="mean F-score")
        for axes in row:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            axes.set(xlabel="generation")
            axes.grid(axis="y", alpha=0.3)
            axes.legend(loc="lower right")
        data = io.BytesIO()
        figure.savefig(data, format=kind, dpi=130, metadata={"Date": None, "Creator": None})
    return data.getvalue()


def _curves(runs: Sequence[Result], phase: str) -> np.ndarray:
    """One phase as (runs, generations, 2). A run that has halted stays at its last scores."""
    curves = [[scores for own, *scores in run.curve if own == phase] for run in runs]
    longest = max(map(len, curves))
    return np.array([curve + curve[-1:] * (longest - len(curve)) for curve in curves])


def _draw(axes: Axes, scores: np.ndarray, colour: str, label: str) -> None:
    """The mean of the runs, in a band from the lowest to the highest."""
    steps = np.arange(scores.shape[1]) + 1
    low, high = scores.min(axis=0), scores.max(axis=0)
    axes.fill_between(steps, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.plot(steps, scores.mean(axis=0), ".-", c=colour, label=label)

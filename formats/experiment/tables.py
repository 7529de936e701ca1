"""An experiment's tables as Markdown, beside the paper's figures, and as Parquet."""

from __future__ import annotations

import io
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from grammarlab.paper.experiment import Design
from grammarlab.paper.tables import ALL, WORST_CASE, Row
from grammarlab.significance import CONFIDENCE, Estimate

# De Pauw's exact match and F1 on ATIS, on its worst case, and on WSJ section 23.
_PUBLISHED = {
    "Baseline PMPG": ("70.7 / 89.3", "0 / 69.8", "16.0 / 80.5"),
    "GRAEL-1, 5 agents": ("72.4 / 90.9", "", ""),
    "GRAEL-1, 10 agents": ("77.6 / 92.1", "", ""),
    "GRAEL-1, 20 agents": ("77.6 / 92.1", "0 / 73.8", ""),
    "GRAEL-1, 50 agents": ("75.9 / 92.2", "", "22.2 / 80.7"),
    "GRAEL-1, 100 agents": ("75.9 / 92.0", "", "22.8 / 81.1"),
    "Bagging (15)": ("75.9 / 91.8", "", "20.0 / 81.4"),
    "Boosting (15)": ("75.9 / 91.7", "", "21.0 / 81.0"),
    "GRAEL-2": ("", "7.2 / 83.0", "19.3 / 76.5"),
    "GRAEL-2+1": ("", "11.3 / 85.7", "23.4 / 81.6"),
}
_FIGURES = ("exact_match", "f1", "gain")


def markdown(design: Design, rows: Sequence[Row]) -> str:
    """The first table is for optimization, the second for rule discovery."""
    everything = [row for row in rows if row.subset == ALL]
    worst = {row.name: row for row in rows if row.subset == WORST_CASE}
    folds, seeds = len(design.splits), len(set(design.seeds))
    lines = [
        f"{everything[0].sentences:,} test sentences{f' in {folds} folds' * (folds > 1)}, parsed "
        f"from gold tags; {f'the mean of {seeds} seeds' if seeds > 1 else 'one seed'}. "
        f"Intervals are {CONFIDENCE}%, from resampling",
        "the sentences. A gain is in F1 over the baseline.",
        "The paper's figures are exact match / F1.",
        "",
        "## All sentences",
        "",
    ]
    first = [[row.name, row.decoding, *_figures(row), *_published(row)[::2]] for row in everything]
    lines += _table(["System", "Decoding", "Exact match", "F1", "Gain", "ATIS", "WSJ"], first)
    lines += ["", "## Worst case", ""]
    if not worst:
        return "\n".join([*lines, "No test sentence needs a rule that its training trees lack.\n"])
    second = [
        [row.name, *_figures(row), _published(row)[1]]
        for row in worst.values()
        if row.agents in (0, design.discovery_size)
    ]
    sentences = next(iter(worst.values())).sentences
    lines += [f"The {sentences:,} sentences that need a rule which their training trees lack.", ""]
    lines += _table(["System", "Exact match", "F1", "Gain", "ATIS"], second)
    return "\n".join(lines) + "\n"


def _published(row: Row) -> tuple[str, str, str]:
    return _PUBLISHED.get(row.name) or _PUBLISHED.get(row.name.partition(",")[0], ("", "", ""))


def _figures(row: Row) -> list[str]:
    def spelled(estimate: Estimate | None, sign: str = "") -> str:
        value, low, high = (f"{x:{sign}z.1f}" for x in estimate or (0, 0, 0))
        return f"{value} ({low}, {high})" if estimate else ""

    return [spelled(row.exact_match), spelled(row.f1), spelled(row.gain, "+")]


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    header = [f"Paper, {name}" if name in ("ATIS", "WSJ") else name for name in header]
    return [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]


def parquet(rows: Sequence[Row]) -> bytes:
    """A row for each system and subset. A figure has the columns NAME, NAME_low and NAME_high."""
    columns = {
        name: pa.array([getattr(row, name) for row in rows])
        for name in Row._fields
        if name not in _FIGURES
    }
    for name in _FIGURES:
        estimates = [getattr(row, name) or (None, None, None) for row in rows]
        for suffix, values in zip(("", "_low", "_high"), zip(*estimates, strict=True), strict=True):
            columns[name + suffix] = pa.array(values, pa.float64())
    data = io.BytesIO()
    pq.write_table(pa.table(columns), data, write_page_checksum=True)
    return data.getvalue()

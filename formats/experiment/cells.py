"""An experiment's finished cells, a JSON file each, so that a later run can go on from them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from grammarlab import __version__
from grammarlab.formats import files
from grammarlab.paper.experiment import Design, Results
from grammarlab.paper.systems import Cell, Result


class CellFiles:
    """A file's name holds a digest of its split, the settings and the program's version.

    So a cell is never taken from an experiment that would have given it another result.
    """

    def __init__(self, folder: Path, design: Design) -> None:
        self._folder, self._design = folder, design
        self._digests = [_digest(__version__, design.settings, split) for split in design.splits]
        folder.mkdir(parents=True, exist_ok=True)

    def _path(self, cell: Cell) -> Path:
        size = f"-agents{cell.agents}" if cell.agents else ""
        name = f"{cell.system}{size}-fold{cell.fold}-seed{cell.seed}-{self._digests[cell.fold]}"
        return self._folder / f"{name}.json"

    def save(self, cell: Cell, results: Sequence[Result]) -> None:
        rows = [result._asdict() for result in results]
        with files.output(self._path(cell)) as stream:
            stream.write(json.dumps({"digest": _digest(json.dumps(rows)), "rows": rows}).encode())

    def load(self) -> Results:
        """A cell whose file is missing or damaged is left out, and will be run again."""
        results = {}
        for cell in self._design.cells():
            try:
                saved = json.loads(self._path(cell).read_bytes())
                if saved["digest"] == _digest(json.dumps(saved["rows"])):
                    results[cell] = [Result(**row) for row in saved["rows"]]
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                continue
        return results


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]

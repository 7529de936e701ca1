import gc
import os
from pathlib import Path

import commands
import pytest

from grammarlab.workers import memory

# Or each process that a test starts would compile our source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# As in the program's own process: see `cli/process.py`.
gc.set_threshold(500_000, 50, 50)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# After one large treebank, each trim of this process's heap would take longer than most tasks.
memory._trim = None


@pytest.fixture(autouse=True)
def _spare_the_collector():
    """Each stage sweeps the heap, which would hold all that earlier tests have imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and reference results that may lie beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "corpora").is_dir():
        pytest.skip("needs the corpora in ../shared, which are not part of the repository")
    return folder


@pytest.fixture(scope="session")
def run():
    return commands.run

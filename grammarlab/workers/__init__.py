"""Who does a stage's work: local threads or a Dask cluster. The result is the same."""

from __future__ import annotations

from grammarlab.errors import GrammarlabError
from grammarlab.workers.threads import Shared, Workers, cores, stream

__all__ = ["Shared", "Workers", "cores", "open_workers", "stream"]


def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Workers:
    """Local threads, or the workers of the Dask scheduler at an address."""
    if scheduler is None:
        return Workers(jobs)
    try:
        from grammarlab.workers.cluster import ClusterWorkers
    except ImportError:
        raise GrammarlabError(
            "a scheduler needs Dask; in grammarlab's source folder, run `pip install '.[cluster]'`"
        ) from None
    return ClusterWorkers(scheduler)

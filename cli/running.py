"""Workers, checkpoints and a progress bar for a long command, from its options."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console

if TYPE_CHECKING:
    from grammarlab.running import Run

Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on this Dask cluster, such as tcp://head:8786, and not on local threads.",
    ),
]
Resume = Annotated[
    bool, typer.Option("--resume", help="Go on from the checkpoint of an interrupted run.")
]


@contextmanager
def running(
    name: str,
    jobs: int | None = None,
    scheduler: str | None = None,
    *,
    resume: bool = False,
    key: bytes | None = None,
) -> Iterator[Run]:
    """`key` is the input and the settings that bear on the result; without it nothing is saved.

    The checkpoint is removed when the block ends well, so write the result inside the block.
    """
    from grammarlab.formats.checkpoints import FileCheckpoints
    from grammarlab.running import Checkpoints, Run
    from grammarlab.workers import open_workers

    saved = None
    if key is not None:
        saved = FileCheckpoints(f"{name}\n".encode() + key, resume, console.notice)
    try:
        with open_workers(jobs, scheduler) as workers, console.progress(name, 1.0) as report:
            yield Run(workers, saved or Checkpoints(), report)
    except KeyboardInterrupt:
        if saved and saved.exists:
            console.notice(f"{name} was interrupted; run it again with --resume to go on")
        raise
    if saved:
        saved.remove()

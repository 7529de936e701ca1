"""Spread work over threads. Results never depend on how many there are."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from queue import Queue
from typing import Any, Generic, Self, TypeVar

from grammarlab.workers.memory import give_back_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 32  # items a thread


def cores(jobs: int | None = None) -> int:
    if jobs is None and hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return jobs or os.cpu_count() or 1


@dataclass(frozen=True)
class Shared(Generic[Item]):
    """A value that the workers hold. As an argument of a task, it arrives as the value itself."""

    future: Future[Item]


class Workers:
    """Threads, unless a subclass submits elsewhere. Tasks must not change their arguments."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = cores(jobs)
        self._pool = ThreadPoolExecutor(self.jobs)

    def submit(self, task: Callable[..., Result], *arguments: Any) -> Future[Result]:
        # The pool starts tasks in order, so whatever a task waits for is already running.
        return self._pool.submit(_run, task, arguments)

    def keep(self, task: Callable[..., Result], *arguments: Any) -> Shared[Result]:
        """Compute a value once and leave it with the workers."""
        give_back_memory()
        return Shared(self.submit(task, *arguments))

    def share(self, value: Item) -> Shared[Item]:
        """Send a value to the workers once."""
        future: Future[Item] = Future()
        future.set_result(value)
        return Shared(future)

    def map(self, task: Callable[..., Result], calls: Iterable[tuple]) -> Iterator[Result]:
        """The task's result for each tuple of arguments, in order."""
        futures = deque(self.submit(task, *arguments) for arguments in calls)
        while futures:
            yield futures.popleft().result()

    def stream(
        self, task: Callable[[Any, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """`task(shared value, item)` for each item, in the manner of the function `stream`."""
        return stream(partial(task, shared.future.result()), items, self.jobs)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _run(task: Callable[..., Result], arguments: tuple) -> Result:
    return task(*(a.future.result() if isinstance(a, Shared) else a for a in arguments))


def stream(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """`map` with bounded memory, in which a result never waits for a later item to arrive."""
    if cores(jobs) == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cores(jobs))
    try:
        yield from in_order(lambda item: pool.submit(work, item), items, _AHEAD * cores(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    """The results of the items, of which up to `ahead` are submitted before their turn."""
    with closing(_ReadAhead(map(submit, items), ahead)) as futures:
        for future in futures:
            yield future.result()


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Up to `size` items at a time: those that have arrived, so that none waits for company."""
    with closing(_ReadAhead(items, 2 * size)) as arrivals:
        for first in arrivals:
            yield [first, *islice(arrivals, min(size - 1, arrivals.ready))]


class _ReadAhead(Generic[Item]):
    """Iterates on a thread of its own, as the next item may block. An error keeps its turn."""

    def __init__(self, items: Iterable[Item], ahead: int) -> None:
        self._queue: Queue[tuple[Item] | BaseException] = Queue(ahead)
        self._stopped = False
        self._fed = self._taken = 0
        threading.Thread(target=self._feed, args=(items,), daemon=True).start()

    def _feed(self, items: Iterable[Item]) -> None:
        try:
            for item in items:
                self._queue.put((item,))
                self._fed += 1
                if self._stopped:
                    return
            self._queue.put(StopIteration())
        except BaseException as error:
            self._queue.put(error)

    @property
    def ready(self) -> int:
        """How many items can be had without waiting."""
        return max(self._fed - self._taken, 0)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        entry = self._queue.get()
        if isinstance(entry, BaseException):
            raise entry
        self._taken += 1
        return entry[0]

    def close(self) -> None:
        self._stopped = True
        while not self._queue.empty():
            self._queue.get()

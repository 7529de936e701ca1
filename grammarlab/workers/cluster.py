"""Workers on a Dask cluster. Importing this needs the `cluster` extra.

Dask looks inside tuples, lists and arrays, and may hand them on in another form. Tasks and values
therefore travel sealed, so that a task sees exactly what it would see on a local thread.
"""

from __future__ import annotations

import pickle
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import closing, contextmanager, suppress
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import distributed
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError, get_address_host_port
from distributed.utils import import_term

from grammarlab import __version__
from grammarlab.errors import GrammarlabError
from grammarlab.workers.threads import Item, Result, Shared, Workers, batches, in_order

PATIENCE = 5.0  # seconds to wait for the scheduler, and then for its first worker
_BATCH = 16
_AHEAD = 4  # batches a thread
_SAME_DASK = "install the same versions of Dask and Python here and on the whole cluster"


class ClusterWorkers(Workers):
    """The workers of a running scheduler. This starts none and listens on no port."""

    def __init__(self, address: str, patience: float = PATIENCE) -> None:
        self.address = address
        self._client = _connect(address, patience)
        try:
            self._check_workers(patience)
        except BaseException:
            self.close()
            raise
        self.jobs = sum(self._client.nthreads().values())

    def _check_workers(self, patience: float) -> None:
        try:
            self._client.wait_for_workers(1, timeout=patience)
        except TimeoutError:
            raise GrammarlabError(
                f"the scheduler at {self.address} has no workers; "
                f"start some with `dask worker {self.address}`"
            ) from None
        _check_dask(self._client.get_versions(), self.address)
        # This function of Dask's own runs even where grammarlab is not installed.
        wanted = "grammarlab.__version__"
        versions = self._client.run(import_term, wanted, on_error="return")
        try:
            versions[self.address] = self._client.run_on_scheduler(import_term, wanted)
        except (ImportError, AttributeError):
            versions[self.address] = None
        if others := [place for place, version in versions.items() if version != __version__]:
            raise GrammarlabError(
                f"{', '.join(others)}: grammarlab {__version__} is not installed there; "
                "the scheduler and all workers need the same version as this machine"
            )

    def submit(self, task: Callable[..., Result], *arguments: Any) -> Future[Result]:
        remote: _Remote[Result] = self._start(task, arguments)
        local: Future[Result] = Future()
        local.set_running_or_notify_cancel()
        remote.task.add_done_callback(lambda _: _settle(local, remote))
        return local

    def keep(self, task: Callable[..., Result], *arguments: Any) -> Shared[Result]:
        return Shared(self._start(task, arguments))

    def share(self, value: Item) -> Shared[Item]:
        # Unlike scattered data, a task stays with the scheduler, which runs it anew after a loss.
        return self.keep(_itself, value)

    def stream(
        self, task: Callable[[Any, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        def submit(batch: list[Item]) -> Future[list[Result]]:
            return self.submit(_each, task, shared, batch)

        with closing(in_order(submit, batches(items, _BATCH), _AHEAD * self.jobs)) as done:
            for results in done:
                yield from results

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()

    def _start(self, task: Callable[..., Result], arguments: tuple) -> _Remote[Result]:
        places = [i for i, argument in enumerate(arguments) if isinstance(argument, Shared)]
        plain = [None if isinstance(argument, Shared) else argument for argument in arguments]
        call = cloudpickle.dumps((task, plain, places))
        held = [arguments[i].future.task for i in places]
        with _translated(self._client, self.address), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            remote = self._client.submit(_run, call, *held, pure=False)
        return _Remote(remote, self.address)


def _connect(address: str, patience: float) -> Client:
    # Without an address, Dask would start a cluster of its own.
    if not address.strip():
        raise GrammarlabError("the scheduler's address is empty; write it as tcp://HOST:8786")
    well_formed = False
    try:
        get_address_host_port(address)
        well_formed = True
        return Client(address, timeout=patience, set_as_default=False)
    except Exception as error:  # Two versions of Dask can fall out in any way.
        no_answer = isinstance(error, OSError) and not isinstance(error, CommClosedError)
        if not well_formed or no_answer or re.search("TLS|encryption", str(error)):
            raise GrammarlabError(
                f"cannot reach a Dask scheduler at {address} ({error}); check that "
                "`dask scheduler` runs there, and write its address as tcp://HOST:8786"
            ) from None
        raise GrammarlabError(
            f"{address} answers, but not as a scheduler of Dask {distributed.__version__} does "
            f"({error}); {_SAME_DASK}"
        ) from None


def _check_dask(versions: Any, address: str) -> None:
    """Dask itself only warns, and then loses tasks or connections."""

    def describe(report: Any) -> str:
        python = ".".join(report["packages"]["python"].split(".")[:2])
        return f"Dask {report['packages']['distributed']} on Python {python}"

    ours = describe(versions["client"])
    for place, report in {address: versions["scheduler"], **versions["workers"]}.items():
        if (theirs := describe(report)) != ours:
            raise GrammarlabError(f"{place} runs {theirs}, and this machine {ours}; {_SAME_DASK}")


class _Remote(Future[Result]):
    """A value on the cluster, fetched only if someone asks for it."""

    def __init__(self, task: Any, address: str) -> None:
        super().__init__()
        self.task, self._address = task, address

    def result(self, timeout: float | None = None) -> Result:
        with _translated(self.task.client, self._address):
            return self.task.result(timeout).value


class _Sealed:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple:
        return _unseal, (cloudpickle.dumps(self.value),)


def _unseal(data: bytes) -> _Sealed:
    return _Sealed(pickle.loads(data))


def _run(call: bytes, *held: _Sealed) -> _Sealed:
    task, arguments, places = pickle.loads(call)
    for place, sealed in zip(places, held, strict=True):
        arguments[place] = sealed.value
    return _Sealed(task(*arguments))


def _itself(value: Item) -> Item:
    return value


def _each(task: Callable[[Any, Item], Result], held: Any, items: list[Item]) -> list[Result]:
    return [task(held, item) for item in items]


def _settle(local: Future[Result], remote: _Remote[Result]) -> None:
    try:
        local.set_result(remote.result())
    except BaseException as error:
        local.set_exception(error)


@contextmanager
def _translated(client: Client, address: str) -> Iterator[None]:
    """The cluster's own failures as ours. Those of a task pass as they are."""
    try:
        yield
    except KilledWorker:
        raise GrammarlabError(
            "several workers died on the same task; give them more memory or fewer threads"
        ) from None
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise GrammarlabError(
                f"lost the scheduler at {address}; start it again and repeat the command"
            ) from None
        raise

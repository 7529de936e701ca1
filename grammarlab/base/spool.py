"""Items that arrive once, kept on disk so that they can be gone through many times."""

from __future__ import annotations

import hashlib
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

from grammarlab.errors import GrammarlabError

Item = TypeVar("Item")

BATCH = 128
_IN_MEMORY = 1 << 20  # bytes


class Spool(Generic[Item]):
    """Threads may read one at the same time. `digest` is that of the items as `spell` gives them.

    The file has no name, and goes with the spool.
    """

    def __init__(self, items: Iterable[Item] = (), spell: Callable[[Item], str] = str) -> None:
        self._open()
        self._starts, self._size = [0], 0
        digest, rest = hashlib.sha256(), iter(items)
        while batch := list(islice(rest, BATCH)):
            digest.update(ascii([*map(spell, batch)]).encode())
            try:
                self._starts.append(self._starts[-1] + self._file.write(pickle.dumps(batch)))
                self._file.flush()
            except OSError as error:
                raise GrammarlabError(
                    f"cannot keep the text in {tempfile.gettempdir()}: {error.strerror}; "
                    "set TMPDIR to a folder with room"
                ) from None
            self._size += len(batch)
        self._digest = digest.hexdigest()

    def _open(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __getstate__(self) -> tuple:
        with self._lock:
            self._file.seek(0)
            return self._file.read(), self._starts, self._size, self._digest

    def __setstate__(self, state: tuple) -> None:
        self._open()
        data, self._starts, self._size, self._digest = state
        self._file.write(data)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(map(self.batch, range(self.batches)))

    def __repr__(self) -> str:
        return f"<Spool of {len(self):,}: {self._digest}>"

    @property
    def digest(self) -> str:
        return self._digest

    @property
    def batches(self) -> int:
        return len(self._starts) - 1

    def batch(self, number: int) -> list[Item]:
        """Each holds `BATCH` items but the last."""
        with self._lock:
            self._file.seek(self._starts[number])
            data = self._file.read(self._starts[number + 1] - self._starts[number])
        return pickle.loads(data)

    def sample(self, batches: int = 8) -> list[Item]:
        """The items of up to so many batches, spread evenly."""
        numbers = range(0, self.batches, max(-(-self.batches // batches), 1))
        return [item for number in numbers for item in self.batch(number)]

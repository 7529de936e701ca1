"""A kernel gives what its Python function gives, holds no GIL, and frees its memory."""

import pickle
import sys
import threading
import tracemalloc
import weakref
from typing import NamedTuple

import numpy as np
import pytest

from grammarlab.kernels.jit import build, kernel


class Pair(NamedTuple):
    first: object
    second: object


class Reversed(NamedTuple):
    second: object
    first: object


SCALE = 2


@kernel
def echo(value):
    return value


@kernel
def first_of(pair):
    return pair.first


@kernel
def make(size, fill=1.5):
    whole = np.full(size, fill)
    return Pair(whole, whole[1:])


@kernel
def ranks(values):
    order = [0]
    for place in np.argsort(values):
        order.append(place)
    return np.array(order[1:])


@kernel
def scaled(number):
    return number * SCALE


@kernel
def meet(flags):
    """Ends only if another thread runs meanwhile. Allocating makes it read the flag anew."""
    flags[0] = 1
    for _ in range(10**8):
        if np.sort(flags)[0]:
            break
    return flags[1] == 1


def test_arrays_of_each_kind_pass_in_and_out_uncopied():
    grid = np.arange(12, dtype=np.int32).reshape(3, 4)
    fixed = np.frombuffer(grid.tobytes(), np.int32).reshape(3, 4)
    kinds = [grid, grid.T, grid[::-1, ::2], fixed, grid[0], grid.view(np.float32), grid > 3]
    for array in [*kinds, *kinds, np.array(3)]:
        result = echo(array)
        assert result.__array_interface__ == array.__array_interface__


def test_numbers_and_tuples_pass_in_and_out():
    values = (-3, np.int8(-4), np.uint64(2**63), 0.1, np.float32(0.5), True, np.False_, None, ())
    assert echo(values) == values
    assert [*map(type, echo(values))][:7] == [int, int, int, float, float, bool, bool]
    assert [first_of(Pair(1, 2)), first_of(Reversed(1, 2)), first_of(Pair(0.5, 2))] == [1, 2, 0.5]
    assert make(fill=1.5, size=2).second.tolist() == make(2).second.tolist() == [1.5]
    assert pickle.loads(pickle.dumps(echo)) is echo


def test_what_cannot_pass_is_refused():
    assert echo(np.arange(2)).tolist() == [0, 1]
    for value in ["text", [1], np.arange(2, dtype=np.dtype(int).newbyteorder())]:
        with pytest.raises(TypeError, match="a kernel takes"):
            echo(value)
    with pytest.raises(OverflowError):
        make(2**70)


def test_a_failure_in_a_kernel_is_an_exception():
    with pytest.raises(MemoryError if sys.platform == "linux" else RuntimeError):
        make(2**58)
    with pytest.raises(RuntimeError, match="make"):
        make(-1)


def test_memory_lives_as_long_as_a_view_of_it():
    values = np.random.default_rng(0).random(10_000)
    assert (ranks(values) == np.argsort(values)).all() and make(2)
    tracemalloc.start()
    try:
        view = make(10**6).second
        assert tracemalloc.get_traced_memory()[0] > 8e6 and view.sum() == 1.5 * len(view)
        del view
        for _ in range(3000):
            make(2), ranks(values[:9])
        assert tracemalloc.get_traced_memory()[0] < 20_000
    finally:
        tracemalloc.stop()
    watch, view = weakref.ref(values), echo(values)
    del values
    assert watch() is not None
    del view
    assert watch() is None


def test_other_threads_run_beside_a_kernel():
    flags, ended = np.zeros(2, np.int64), []
    thread = threading.Thread(target=lambda: ended.append(meet(flags)))
    thread.start()
    while not flags[0] and thread.is_alive():
        thread.join(0.01)
    flags[1] = 1
    thread.join()
    assert ended == [True]


def test_a_constant_changed_between_two_compilations_is_seen(monkeypatch):
    assert scaled(3) == 6
    monkeypatch.setitem(globals(), "SCALE", 5)
    assert scaled(3.0) == 15


def test_numba_lends_its_library_where_ours_will_not_do(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(build, "_memory_is_as_expected", lambda: False)
    assert make(3, 2).second.tolist() == [2, 2]
    (path,) = tmp_path.rglob("*.kernel")
    assert not pickle.loads(path.read_bytes()[32:]).self_contained

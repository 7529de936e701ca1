"""A real scheduler and two worker processes, all on loopback.

A worker takes seconds to start, so the tests that kill one follow those that need two.
"""

import json
import os
import socket
import subprocess
import sys
import time
from importlib.resources import files
from unittest import mock

import pytest
from distributed import Client
from pipelines import TREES, text_of

from grammarlab.errors import GrammarlabError
from grammarlab.workers import cluster as module
from grammarlab.workers.cluster import ClusterWorkers

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
EXAMPLES = files("grammarlab.examples")


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, {}
        self._start_scheduler()

    def _start_scheduler(self):
        contact = self.folder / "scheduler.json"
        contact.unlink(missing_ok=True)
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    def _start(self, *args):
        command = [sys.executable, "-m", "dask", *args, *LOOPBACK]
        env = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        env["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
        return subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)

    def fill(self, size=2):
        if self.scheduler.poll() is not None:
            self._start_scheduler()
        while len(self.workers) > size:
            self.kill()
        while len(self.workers) < size:
            worker = self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
            self.workers[worker.pid] = worker
        with Client(self.address) as client:
            while size and set(client.run(os.getpid, on_error="ignore").values()) != set(
                self.workers
            ):
                assert all(worker.poll() is None for worker in self.workers.values())
                time.sleep(0.1)
        return self

    def kill(self, pid=None):
        worker = self.workers.pop(pid or next(iter(self.workers)))
        worker.kill()
        worker.wait()

    def close(self):
        self.scheduler.kill()
        self.scheduler.wait()
        while self.workers:
            self.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture(scope="module")
def grammar(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "small.rules"
    trees = [line for line in (EXAMPLES / "train.mrg").read_text().splitlines() if line[:1] == "("]
    assert run("induce", "-o", path, stdin="\n".join(trees[:20])).code == 0
    return path


def test_a_scheduler_without_workers(cluster):
    with pytest.raises(GrammarlabError, match="has no workers"):
        ClusterWorkers(cluster.fill(0).address, patience=0.5)


def test_offsets_come_back_from_the_workers(run, cluster, grammar):
    args = "parse", grammar, "--format", "jsonl", "--scheduler", cluster.fill().address
    result = run(*args, "--input", "text", stdin=" Stir it.")
    assert json.loads(result.stdout)["offsets"] == [[1, 5], [6, 8], [8, 9]]


@pytest.mark.parametrize(
    "command",
    [("parse", EXAMPLES / "test.mrg", "--input", "trees"), ("mutate", "--mutants", 50)],
    ids=lambda command: command[0],
)
def test_the_same_bytes(run, cluster, grammar, command):
    args = command[0], grammar, *command[1:]
    local = run(*args)
    assert local.code == 0
    assert run(*args, "--scheduler", cluster.fill().address) == local


def test_inside_outside_gives_the_same_bytes(run, cluster, tmp_path):
    (tmp_path / "text").write_text("a\na a\nb a b\nc\n" * 9)
    (tmp_path / "dev.mrg").write_text("(S (S a) (S b))")
    args = "evolve", "--text", tmp_path / "text", "--validation", tmp_path / "dev.mrg"
    args, rules = (*args, "--generations", 1), "S -> S S | 'a' | 'b'"
    local = run(*args, stdin=rules)
    assert "the log-likelihood rose" in local.stderr
    assert run(*args, "--scheduler", cluster.fill().address, stdin=rules) == local


def test_lessons_from_text_give_the_same_bytes(run, cluster, tmp_path):
    (tmp_path / "text").write_text("".join(f"{' '.join(t.sentence().words)}\n" for t in TREES[:5]))
    rules = run("induce", stdin=text_of(TREES[5:15])).data
    args = "evolve", "--text", tmp_path / "text", "--generations", 1, "--agents", 2
    local = run(*args, stdin=rules)
    assert local.code == 0
    assert run(*args, "--scheduler", cluster.fill().address, stdin=rules) == local


def test_the_same_bytes_even_if_a_worker_dies(run, cluster, grammar, monkeypatch):
    args, settle = (
        ("evolve", grammar, "--generations", 2, "--trace", "--keep-games"),
        module._settle,
    )

    def kill_at_the_first_result(*futures):
        if len(cluster.workers) == 2:
            cluster.kill()
        settle(*futures)

    local = run(*args)
    monkeypatch.setattr(module, "_settle", kill_at_the_first_result)
    assert local.code == 0 and run(*args, "--scheduler", cluster.fill().address) == local
    assert len(cluster.workers) == 1


def test_a_shared_value_reaches_a_worker_once_and_outlives_it(cluster):
    with ClusterWorkers(cluster.fill().address) as workers:
        value, home = workers.share([1, ("a", 2)]), workers.keep(os.getpid)
        seen = list(workers.map(lambda held: (os.getpid(), id(held), held), [(value,)] * 20))
        assert all(held == [1, ("a", 2)] for _, _, held in seen)
        assert len({place[:2] for place in seen}) == len({place[0] for place in seen})
        first = home.future.result()
        cluster.kill(first)
        assert workers.submit(lambda pid, held: (pid, held[0]), home, value).result() == (
            *cluster.workers,
            1,
        )
        with pytest.raises(ZeroDivisionError):
            workers.submit(divmod, 1, 0).result()
        assert list(workers.stream(list.__getitem__, value, [0] * 40)) == [1] * 40


def test_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(module, "__version__", "0.0.0")
    with pytest.raises(GrammarlabError, match="need the same version"):
        ClusterWorkers(cluster.fill(1).address)


@pytest.mark.parametrize(
    ("package", "version", "says"),
    [("distributed", "2024.8.0", "Dask 2024.8.0"), ("python", "3.9.1.final.0", "Python 3.9,")],
)
def test_a_worker_with_another_dask_is_named(cluster, monkeypatch, package, version, says):
    with Client(cluster.fill(1).address) as client:
        versions = client.get_versions()
    ((place, report),) = versions["workers"].items()
    report["packages"][package] = version
    monkeypatch.setattr(Client, "get_versions", lambda _: versions)
    with pytest.raises(GrammarlabError, match=f"{place} runs .*{says}"):
        ClusterWorkers(cluster.address)


@pytest.mark.parametrize(
    "failure",
    [
        TypeError("Scheduler.identity() got an unexpected keyword argument 'n_workers'"),
        ValueError("Your Dask versions may not be in sync."),
        ImportError("No module named 'dask._task_spec'"),
    ],
)
def test_a_scheduler_with_another_dask_is_no_network_fault(monkeypatch, failure):
    monkeypatch.setattr(module, "Client", mock.Mock(side_effect=failure))
    with pytest.raises(GrammarlabError, match=r"answers, but .* same versions of Dask"):
        ClusterWorkers("tcp://127.0.0.1:8786")
    with pytest.raises(GrammarlabError, match="cannot reach"):
        ClusterWorkers("tcp://127.0.0.1:port")


def test_a_lost_scheduler(cluster):
    with ClusterWorkers(cluster.fill(1).address) as workers:
        pending = workers.submit(time.sleep, 600)
        cluster.close()
        for future in (lambda: pending, lambda: workers.submit(abs, 1)):
            with pytest.raises(GrammarlabError, match="lost the scheduler"):
                future().result(120)


def test_an_unreachable_scheduler(run, grammar):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(GrammarlabError, match="cannot reach a Dask scheduler"):
            ClusterWorkers(f"tcp://127.0.0.1:{deaf.getsockname()[1]}", patience=0.2)
    result = run("parse", grammar, "--scheduler", "", stdin="a")
    assert result.code == 2 and "address is empty" in result.stderr


def test_dask_is_needed_only_with_a_scheduler(run, grammar, monkeypatch):
    monkeypatch.delitem(sys.modules, "grammarlab.workers.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("parse", grammar, stdin="the cook").code == 0
    result = run("parse", grammar, "--scheduler", "", stdin="the cook")
    assert result.code == 2 and "pip install '.[cluster]'" in result.stderr

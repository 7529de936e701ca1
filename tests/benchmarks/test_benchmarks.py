"""The benchmarks run on the bundled example. Their figures and wording are not judged here."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import owls
import pytest
from dependency_trees import TREEBANK
from paths import ROOT

import grammarlab as gl


@pytest.fixture
def bench(monkeypatch, capsys, tmp_path, run):
    """Run a script, with its grammarlab commands in this process, which saves their start-up."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    monkeypatch.chdir(tmp_path)
    for name, source, count in ("train", "train", 20), ("few", "train", 5), ("test", "test", 3):
        trees = run("trees", ROOT / "examples" / f"{source}.mrg").stdout.splitlines(keepends=True)
        Path(f"{name}.mrg").write_text("".join(trees[:count]), "utf-8")
    import measure

    spawn = measure.run

    def in_process(*stages, output=None, codes=(0,)):
        if stages[0][:3] != measure.grammarlab():
            return spawn(*stages, output=output, codes=codes)
        data = b""
        for stage in stages:
            result = run(*stage[3:], stdin=data)
            assert result.code in codes, result.stderr
            data = result.data
        if output:
            output.write_bytes(data)
        return measure.Usage(1.0, 1.0, 1.0)

    def bench(script, *arguments):
        monkeypatch.setattr(measure, "run", in_process)
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(ROOT / "benchmarks" / f"{script}.py"), run_name="__main__")
        return capsys.readouterr().out

    return bench


@pytest.mark.parametrize(
    "command",
    [
        "ablation few.mrg test.mrg --seeds 1 --parts voices",
        "adapting few.mrg test.mrg test.mrg test.mrg --seeds 1",
        "annotating g.rules test.mrg --top 1",
        "audit train.mrg --spoil 4",
        "features --sentences 2 --words 1 --lengths 4",
        "lasting few.mrg test.mrg",
        "latency g.rules g.rules test.mrg --repeats 1",
        "parsing test.mrg g.rules --peer 'cat {test}'",
        "proposals g.rules train.mrg --sentences 1 --tried",
        "scale few.mrg --shares 0.5",
        "streaming g.rules test.mrg --copies 2",
        "suites g.rules train.mrg test.mrg --cases 2 --seeds 1",
        "strong_patterns g.rules test.mrg --patterns 2",
        "teaching few.mrg test.mrg text --seeds 1",
        "threads few.mrg test.mrg --copies 2",
        "viterbi train.mrg test.mrg",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_benchmark_runs_and_gives_figures(bench, run, command):
    Path("text").write_text("The cook left .\n")
    assert run("induce", "train.mrg", "-o", "g.rules").code == 0
    report = bench(*shlex.split(command))
    assert re.search(r"\d", report) and not re.search(r"\b(nan|inf)\b", report)


def test_a_peer_gets_the_same_trees(bench):
    copy = "cp {train} {folder}/copy && cp {folder}/copy heard.mrg"
    bench("training", "few.mrg", "--peer", copy, "--keep", "g.rules")
    assert Path("heard.mrg").read_text("utf-8") == Path("few.mrg").read_text("utf-8")
    assert Path("g.rules").exists()


def test_a_peer_for_dependencies_is_scored_and_shown_no_heads(bench):
    Path("ud.conllu").write_text(TREEBANK, "utf-8")
    gl.save(gl.induce("ud.conllu"), "g.rules")
    peer = "--peer", "cp {test} heard.conllu; cat {train}"
    report = bench("dependencies", "ud.conllu", "ud.conllu", "--grammar", "g.rules", *peer)
    assert "the peer: UAS 100.00" in report
    heard = Path("heard.conllu").read_text("utf-8")
    assert "Eule" in heard and "nsubj" not in heard


def test_a_peer_that_fails_gives_no_ratio(bench):
    with pytest.raises(SystemExit, match=r"ended with 3\nno grammar"):
        bench("parsing", "test.mrg", "g.rules", "--peer", "echo no grammar >&2; exit 3")


def test_a_pipeline_is_measured_as_a_whole(bench):
    import measure

    holder = [sys.executable, "-c", "print(len(b'x' * 200_000_000))"]
    used = measure.run(holder, ["cat"], output=Path("out"))
    assert Path("out").read_text() == "200000000\n"
    assert used.megabytes > 200 and used.cpu > 0


def test_undoing_every_change_moves_the_same_parses_in_any_order(bench):
    Path("before.rules").write_text(owls.BEFORE)
    Path("after.rules").write_text(owls.AFTER)
    Path("owls.mrg").write_text(f"{owls.LOW}\n{owls.HIGH}\n")
    report = bench("impact", "before.rules", "after.rules", "owls.mrg", "--top", "99")
    assert report.count(": 1 of 2 parses\n") == 2

import io
import os
import subprocess
import sys

import pytest
from rich.table import Table

from grammarlab import __version__
from grammarlab.cli import app, console
from grammarlab.formats.views.display import line

PROGRAM = [sys.executable, "-m", "grammarlab"]


class Terminal(io.BytesIO):
    def isatty(self):
        return True


def test_version(run):
    assert run("--version").stdout == f"grammarlab {__version__}\n"


@pytest.mark.parametrize("name", app.COMMANDS)
def test_each_help_has_an_example(run, name):
    result = run(name, "--help")
    assert result.code == 0
    assert f"grammarlab {name}" in result.stdout.partition("Example")[2]


def test_help_lists_the_stages_together_and_in_order(run):
    stages = run("--help").stdout.partition("The stages:\n")[2].partition("\n\n")[0]
    names = [line.split()[0] for line in stages.splitlines()]
    assert names == ["induce", "distribute", "mutate", "evolve", "select", "parse", "evaluate"]


def test_help_imports_nothing_heavy():
    script = "import sys; from grammarlab.cli.app import main; main(['-h']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"lark", "networkx", "nltk", "numba", "numpy", "pyarrow"} & set(loaded)


def test_shell_completion(run, monkeypatch):
    monkeypatch.setenv("_GRAMMARLAB_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "grammarlab eva")
    monkeypatch.setenv("COMP_CWORD", "1")
    assert run().stdout.split() == ["evaluate"]


@pytest.mark.parametrize(
    ("failure", "code", "says"),
    [
        (MemoryError(), 2, "error: out of memory"),
        (FileNotFoundError(2, "No such file", "a.mrg"), 2, "error: a.mrg: No such file"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_failures_become_exit_codes(run, monkeypatch, failure, code, says):
    def fail(*args, **options):
        raise failure

    monkeypatch.setattr("grammarlab.formats.treebank.read_treebank", fail)
    result = run("trees")
    assert result.code == code and result.stderr.startswith(says)


def test_a_command_does_not_wait_at_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Terminal()))
    assert app.main(["trees"]) == 2
    assert "needs a treebank" in capsys.readouterr().err


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*PROGRAM, "trees"], input=b"(N oak)", stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_output_is_utf8_in_any_locale():
    env = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [*PROGRAM, "trees", "--skip-bad"],
        input="(N 木)\n(森)".encode(),
        env=env,
        capture_output=True,
    )
    assert done.stdout.decode() == "(TOP (N 木))\n" and "(森)" in done.stderr.decode()


def test_arguments_are_utf8_in_the_c_locale(tmp_path):
    (tmp_path / "木.mrg").write_text("(S (N café) (V thé))", "utf-8")
    env = {**os.environ, "LC_ALL": "C"}

    def run(*args):
        return subprocess.check_output([*PROGRAM, *args], env=env, cwd=tmp_path, encoding="utf-8")

    run("induce", "木.mrg", "-o", "森.rules")
    assert "café" in run("inspect", "森.rules", "--word", "café")


def test_users_text_is_shown_and_not_obeyed(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    word = "[bold]\x1b[2J:smile:"
    table = Table("Word")
    table.add_row(line(word, "red"))
    terminal, pipe = Terminal(), io.BytesIO()
    console.show(terminal, table, word)
    console.write_lines(terminal, [word])
    console.write_lines(pipe, [word])
    assert terminal.getvalue().count(rb"[bold]\x1b[2J:smile:") == 3
    assert b"\x1b" not in terminal.getvalue()
    assert pipe.getvalue() == f"{word}\n".encode()


@pytest.mark.parametrize("device", [Terminal, io.BytesIO])
def test_progress_shows_on_a_terminal_only(monkeypatch, device):
    monkeypatch.setenv("TERM", "xterm")
    screen = device()
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(screen, "utf-8", write_through=True))
    with console.progress("games", 2) as report:
        report(1, "fitness 80")
    assert (b"fitness 80" in screen.getvalue()) == screen.isatty()

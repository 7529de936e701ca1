"""The stages together, as commands: what goes in and out, and that it can be repeated."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import chdir, suppress

import numpy as np
import pytest
from pipelines import TEST_TREES, TREES, counts_of, pipe, result_of, text_of, unjudged

from grammarlab.coverage import missing_rules
from grammarlab.distribution import distribute
from grammarlab.formats.load import load, loads
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.society import Society
from grammarlab.tree import Sentence
from grammarlab.workers import Workers

PROGRAM = [sys.executable, "-m", "grammarlab"]
FEW = text_of(TREES[:12])
EVOLVE = "evolve --generations 2"
PAPER = "--method paper --generations 2"
INDUCE = "induce"
STAGES = [INDUCE, "distribute --agents 3", "mutate --mutants 100", EVOLVE, "select"]
MODELS = [
    "patterns",
    "pcfg --vertical 3",
    "pcfg --horizontal 0 --vertical 2",
    "pmpg",
]
# Labels and words that mean something in a rule file, and labels that are both tag and phrase.
ODD = r"""
(TOP (S^X (A|B (... ...) (-> ->)) (VBP (VBP 'peck') (%end %trees) (VBP "6'2")) ({if {if)))
(TOP (S^X (A|B (... and) ('' '')) (VBP (A|B (VBP \) (# #))) ([1] a}b) (TOP (X y))))
(TOP (A|B (A|B (A|B (PRP$ $"x") (-LRB- -LRB-))) (X (S^X (X {...}) (X =))) (, ,)))
(TOP (VBP cluck))
"""


@pytest.fixture(scope="module")
def induced(run):
    return pipe(run, INDUCE, FEW)


@pytest.fixture(scope="module")
def piped(run):
    return pipe(run, " | ".join(STAGES), FEW)


def test_a_plain_grammar_has_the_counts_of_its_trees():
    grammar = induce(TREES, "pcfg")
    counts = Counter(str(Rule.at(node)) for tree in TREES for node in tree.subtrees())
    assert counts_of(grammar.rules) == counts


def test_shares_are_even_and_add_up_to_what_is_not_held_out():
    society = distribute(induce(TREES, "pcfg"), 7)
    assert set(np.bincount(society.owners)) == {8, 9}
    pooled = Counter()
    for agent in society.agents:
        pooled.update(counts_of(agent.knowledge))
    spoken = [tree for tree, out in zip(TREES, society.held_out, strict=True) if not out]
    assert pooled == Counter(str(Rule.at(node)) for tree in spoken for node in tree.subtrees())


@pytest.mark.parametrize("grammar_as", ["rules", "parquet"])
def test_files_give_what_pipes_give(run, tmp_path, piped, grammar_as):
    (source := tmp_path / "train.mrg").write_text(FEW)
    for number, stage in enumerate(STAGES):
        kind = {INDUCE: grammar_as, "select": "rules"}.get(stage, "parquet")
        target = tmp_path / f"{number}.{kind}"
        assert pipe(run, f"{stage} {source} -o {target}") == b""
        source = target
    assert source.read_bytes() == piped


def test_the_seed_alone_decides_the_bytes(run, induced):
    line = "mutate --mutants 100 {0} | evolve --generations 2 {0}"
    society = pipe(run, line.format("--jobs 1"), induced)
    assert pipe(run, line.format("--jobs 3"), induced) == society
    one, three = (pipe(run, f"select --voices 2 --jobs {n}", unjudged(society)) for n in (1, 3))
    assert one == three and loads(one).rules.is_learned.any()
    other = loads(pipe(run, line.format("--seed 1"), induced))
    assert other.history != loads(society).history
    owners = [loads(pipe(run, f"distribute --seed {n}", induced)).owners for n in (0, 1)]
    assert (owners[0] != owners[1]).any()


def test_the_hash_seed_has_no_say(run, tmp_path):
    """With edits, as those are kept in sets."""
    edits = "".join(f"NP -> {tag} JJ [2 pinned]  # why not\n" for tag in ("NN", "CD", "IN", "TO"))
    edits += "%forbid VP -> ... (NP PRP) PP\n%forbid NN -> 'bread'\n%forbid NP -> CD ... NNS\n"
    texts, lines = {}, []
    for name, model in ("a", "patterns"), ("b", "pcfg --horizontal 1"):
        induced = pipe(run, f"induce --model {model}", text_of(TREES[:30])).decode()
        texts[name] = induced.replace("NP{DT ...} -> JJ NN [", "NP{DT ...} -> JJ JJ [") + edits
        lines += [f"mutate {name} --mutants 100 -o {name}1", f"{EVOLVE} {name}1 -o {name}2"]
        lines.append(f"select {name}2 --max-rules 450 -o {name}3")
    script = (
        "import sys; from grammarlab.cli.app import main\n"
        "sys.exit(any(main(line.split()) for line in sys.argv[1:]))"
    )
    own, other = tmp_path / "own", tmp_path / "other"
    for folder in own, other:
        folder.mkdir()
        for name, text in texts.items():
            (folder / name).write_text(text)
    env = {**os.environ, "PYTHONHASHSEED": "2" if os.getenv("PYTHONHASHSEED") == "1" else "1"}
    subprocess.run([sys.executable, "-c", script, *lines], cwd=other, env=env, check=True)
    with chdir(own):
        pipe(run, " | ".join(lines))
    one, two = ({p.name: p.read_bytes() for p in folder.iterdir()} for folder in (own, other))
    assert one == two and "NP{DT ...} -> JJ JJ [" in texts["b"]


def test_a_missing_stage_happens_with_its_defaults(run, induced, tmp_path):
    society = pipe(run, EVOLVE, induced)
    assert pipe(run, f"distribute | {EVOLVE}", induced) == society
    grammar = pipe(run, "select", society)
    pipe(run, f"{EVOLVE} -o {tmp_path / 'after.rules'}", induced)
    assert (tmp_path / "after.rules").read_bytes() == grammar
    again = pipe(run, "select --keep-trees | distribute | select", society)
    assert pipe(run, "distribute | select", society) == again
    assert loads(pipe(run, "select", induced)).rules.rows == loads(induced).rules.rows


@pytest.mark.parametrize(
    "command",
    [
        "parse {} --input trees",
        "explain {} soup",
        "check {}",
        "inspect {}",
        "convert {}",
        "diff {} {}",
    ],
)
def test_what_takes_a_grammar_takes_a_society(run, tmp_path, command):
    path = tmp_path / "society.parquet"
    pipe(run, f"induce --model pcfg | mutate --mutants 9 -o {path}", FEW)
    result = run(*command.replace("{}", str(path)).split(), stdin=text_of(TREES[:2]))
    assert result.code == 0 and result.data, result.stderr


@pytest.mark.parametrize(
    ("model", "stages"),
    [
        ("pcfg --horizontal 1", f"{EVOLVE} | {EVOLVE} | mutate --mutants 50"),
        ("patterns", f"{EVOLVE} | mutate {PAPER} | mutate --mutants 50 | evolve {PAPER}"),
        ("pcfg", f"evolve {PAPER} | mutate --mutants 50 | {EVOLVE}"),
        ("pmpg", f"{EVOLVE} | mutate {PAPER} | mutate --mutants 50 | evolve {PAPER}"),
    ],
)
def test_stages_go_in_any_order(run, model, stages):
    grammar = result_of(
        run, f"induce --model {model} | {stages} | select --fittest", text_of(TREES)
    )
    done = [line.split()[0] for line in grammar.provenance.log]
    assert done == ["induce", "distribute", *(s.split()[0] for s in stages.split("|")), "select"]
    parses = Parser(grammar).parse_all([tree.sentence() for tree in TEST_TREES], 1)
    assert grammar.rules.is_mutant.any()
    assert score(TEST_TREES, [parse.tree for parse in parses]).f1 > 75


def knows_its_trees(grammar, trees):
    parser = Parser(grammar)
    sentences = [tree.sentence() for tree in trees]
    sentences += [Sentence(sentence.words, None) for sentence in sentences]
    parses = [*map(parser.parse, sentences)]
    assert all(parse.complete and not parse.backed_off for parse in parses)
    assert [parse.tree.sentence().words for parse in parses] == [s.words for s in sentences]
    assert not any(missing_rules(grammar, trees))


@pytest.mark.parametrize(
    ("model", "trees", "agents"),
    [
        *((model, size, size) for model in ("patterns", "pcfg", "pmpg") for size in (1, 2)),
        ("patterns", 8, 8),
        ("pcfg", 12, 1),
    ],
)
def test_few_trees_and_many_agents(run, model, trees, agents):
    line = f"induce --model {model} | mutate --mutants 50 --agents {agents} | {EVOLVE} | select"
    knows_its_trees(result_of(run, line, text_of(TREES[:trees])), TREES[:trees])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("text", [ODD * 2, "(TOP (UH Oh))"], ids=["odd", "one word"])
def test_any_label_and_word_goes_through(run, tmp_path, model, text):
    (path := tmp_path / "train.mrg").write_text(text)
    society = pipe(run, f"induce {path} --model {model} | mutate --mutants 50 | {EVOLVE}")
    grammar, trees = result_of(run, "select --fittest --keep-trees", society), read_treebank([path])
    assert list(grammar.trees) == trees
    knows_its_trees(grammar, trees)


@pytest.mark.parametrize("options", ["", "--keep-functions --model pcfg --vertical 2"])
def test_the_shared_cases_go_through(run, shared, options):
    names = sorted(path.stem for path in (shared / "cases").glob("*.expected"))
    paths = [p for p in sorted((shared / "cases").glob("*.[mp][rs][gd]")) if p.stem in names]
    paths = [path for path in paths if path.stem != "latin1"]
    induced = run("induce", *paths, *options.split()).data
    grammar = result_of(run, f"mutate --mutants 50 | {EVOLVE} | select --keep-trees", induced)
    trees = read_treebank(paths, keep_functions="functions" in options, notice=len)
    assert list(grammar.trees) == trees and len(trees) > 20
    knows_its_trees(grammar, trees)


@pytest.mark.parametrize(
    ("given", "command", "remedy"),
    [
        ("select", "evolve", "--treebank FILE"),
        ("select --keep-trees", "distribute --agents 13", "--agents 12 or fewer"),
        ("select --keep-trees", "mutate --replace", "add --treebank"),
        ("distribute", "select --treebank {other}", "to the first stage"),
        ("distribute", "evolve --agents 9", "give --agents to `distribute`"),
    ],
)
def test_a_refusal_says_what_to_do(run, induced, tmp_path, given, command, remedy):
    (other := tmp_path / "other.mrg").write_text(text_of(TREES[:9]))
    result = run(*command.format(other=other).split(), stdin=pipe(run, given, induced))
    assert (result.code, result.data) == (2, b"") and remedy in result.stderr


@pytest.mark.parametrize("saved_as", ["rules", "parquet"])
def test_later_trees_are_cleaned_as_the_first_were(run, tmp_path, saved_as):
    text = text_of(TREES[:20]).replace("(S (NP ", "(S (NP-SBJ ")
    (trees := tmp_path / "trees.mrg").write_text(text)
    expected, grammar = (
        tuple(read_treebank([trees], keep_functions=True)),
        tmp_path / f"g.{saved_as}",
    )
    assert expected != tuple(read_treebank([trees]))
    pipe(run, f"induce {trees} --model pcfg --keep-functions | select -o {grammar}")
    society = pipe(run, f"mutate {grammar} --mutants 9 --treebank {trees}")
    assert loads(society).grammar.trees == expected
    society = pipe(run, f"{EVOLVE} --validation {trees}", society)
    assert loads(society).validation == expected
    again = pipe(run, f"select --fittest | distribute --treebank {trees}", society)
    assert loads(again).grammar.trees == expected


@pytest.mark.parametrize(
    "command",
    [
        "distribute {society}",
        "mutate {society} --mutants 9 -o {folder}/g.rules",
        "evolve {society} --generations 1 -o {folder}/g.rules",
        "parse {society} --input trees",
    ],
)
def test_a_select_that_goes_unsaid_keeps_to_the_jobs(run, tmp_path, monkeypatch, command):
    society, asked, start = tmp_path / "society.parquet", [], Workers.__init__
    pipe(run, f"induce --model pcfg | mutate --mutants 9 -o {society}", FEW)

    def watched(workers, jobs=None):
        asked.append(jobs)
        start(workers, jobs)

    monkeypatch.setattr(Workers, "__init__", watched)
    pipe(run, command.format(society=society, folder=tmp_path) + " --jobs 3", text_of(TREES[:2]))
    assert set(asked) == {3}


def at_a_terminal(arguments, folder):
    """What a command shows when both of its outputs are a terminal."""
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([*PROGRAM, *arguments], cwd=folder, env=env, **streams) as process:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends with EIO.
            while chunk := stream.read(4096):
                shown += chunk
    assert process.returncode == 0, shown
    return shown.decode()


def test_at_a_terminal_progress_shows_and_a_society_is_saved(run, induced, tmp_path):
    (tmp_path / "before.rules").write_bytes(induced)
    (tmp_path / "society.parquet").write_text("mine")
    shown = at_a_terminal([*EVOLVE.split(), "before.rules"], tmp_path)
    assert "generation 2, best fitness" in shown and "Saved as society-2.parquet" in shown
    assert (tmp_path / "society.parquet").read_text() == "mine"
    assert isinstance(load(tmp_path / "society-2.parquet"), Society)
    elsewhere = run(*EVOLVE.split(), stdin=induced)
    assert (elsewhere.data, elsewhere.stderr) == ((tmp_path / "society-2.parquet").read_bytes(), "")

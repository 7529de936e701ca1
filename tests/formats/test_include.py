"""A person's own lines live in a small file that includes the learned one."""

import gzip
import os
import re
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from paths import ROOT
from pipelines import TREES, numbers, pipe, text_of

import grammarlab as gl
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rule
from grammarlab.workbench.remedies import Proposal
from grammarlab.workbench.trial import Line, with_lines

LEARNED = """%start S
%weights counts
%unknown 3
S -> NP VP [10]
NP -> N [8 * 0.5]
NP -> NP PP [3]
VP -> V NP [7]
VP -> V NP PP [3]
PP -> P NP [6]
NP -> ... PP ... {if PP.first='of'} [* 4]  # 9 uses
N -> 'owls' [4] | 'mice' [4]
V -> 'eat' [10]
P -> 'of' [6]
"""
OF = "NP -> ... PP ... {if PP.first='of'}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    write("learned.rules", LEARNED)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, "utf-8")
    return name


def mine(text):
    return write("mine.rules", f"%include learned.rules\n{text}\n")


def strictly(path):
    return gl.load(path, warn=pytest.fail)


@pytest.mark.parametrize(
    ("rule", "weight", "due"),
    [
        (OF, "[* 2]", (1, 2)),
        (OF, "[* 0]", (1, 0)),
        (OF, "[pinned]", (1, 4)),
        ("NP -> N", "[20]", (20, 1)),
        ("NP -> N", "[* 3]", (8, 3)),
        ("NP -> N", "[0]", (0, 1)),
        ("NP -> N", "# only a note", (8, 0.5)),
        ("N -> 'voles'", "[1]", (1, 1)),
    ],
)
def test_ones_own_line_wins(rule, weight, due):
    grammar = strictly(mine(f"{rule} {weight}"))
    assert numbers(grammar, rule) == {due}
    assert grammar.rules.place(read_rule(rule)) == "mine.rules:2"
    assert grammar.rules.place(read_rule("PP -> P NP")) == "learned.rules:9"
    assert not grammar.rules.is_learned[grammar.rules.position(read_rule(rule))]


@pytest.mark.parametrize(
    ("test", "due"),
    [
        ("='in'", {"='in'": 2, "='on'": 3, "='at'": 5}),
        (" in ('at' 'in')", {" in ('at' 'in')": 2, "='on'": 3}),
        (" in ('in' 'on')", {" in ('in' 'on')": 2, "='at'": 5}),
    ],
)
def test_ones_own_word_wins_however_training_has_grouped_it(test, due):
    lines = "PP {if first in ('in' 'on')} [* 3] # 4 uses\nPP {if first='at'} [* 5] # 1 use\n"
    write("learned.rules", LEARNED + lines)
    table = strictly(mine(f"PP {{if first{test}}} [* 2]")).rules
    found = {str(rule): factor for rule, factor in zip(table, table.factors[0], strict=True)}
    found = {text[12:-1]: factor for text, factor in found.items() if text.startswith("PP {")}
    assert found == due


def test_directives():
    grammar = strictly(mine("%start NP\n%unknown 0\n%backoff\n%forbid VP -> V NP PP"))
    assert (grammar.start, grammar.settings.unknown, grammar.settings.backoff) == ("NP", 0, True)
    assert grammar.forbidden == (read_rule("VP -> V NP PP"),)
    with pytest.raises(InputError, match=r"mine.rules, line 2.*an included file sets this"):
        gl.load(mine("%weights probabilities"))
    with pytest.raises(InputError, match=r"line 3.*an earlier line"):
        gl.load(mine("%unknown 1\n%unknown 2"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_hand_written_grammar_may_lie_in_several_files(order):
    top, other = ["S -> N V [1.0]\nN -> 'owls' [0.5]\n", "N -> 'mice' [0.5]\nV -> 'eat' [1]\n"][
        ::order
    ]
    write("my words.cfg", other)
    grammar = strictly(write("top.cfg", f"# Owls\n%include 'my words.cfg'  # more\n{top}"))
    assert grammar.start == "S" and gl.Parser(grammar).parse("mice eat").complete
    with pytest.raises(InputError, match=r"my words.cfg, line .*sum to 1.5"):
        gl.load(write("top.cfg", f"%include my words.cfg\n{top}N -> 'voles' [0.5]"))


def test_a_file_is_read_once_and_a_later_one_wins():
    write("a.rules", f"%include learned.rules\n{OF} [* 2]\nNP -> N [2]")
    write("b.rules", "%include learned.rules\n%include more/c.rules\nNP -> N [3]")
    write("more/c.rules", "%include d.rules.gz")
    Path("more/d.rules.gz").write_bytes(gzip.compress(b"# patterns\nNP {if first='owls'} [* 5]"))
    os.chdir("..")
    grammar = strictly(write("project/top.rules", "%include a.rules\n%include b.rules"))
    found = [numbers(grammar, rule) for rule in (OF, "NP -> N", "NP {if first='owls'}")]
    assert found == [{(1, 2)}, {(3, 1)}, {(1, 5)}]


@pytest.mark.parametrize("name", ["format-2/edited", "format-2/voices", "format-1/fragments"])
def test_an_included_file_keeps_its_format(name):
    stored = ROOT / f"tests/fixtures/{name}.rules"
    Path("learned.rules").write_bytes(stored.read_bytes())
    ban = "%forbid NP -> ... PP PP ...\n"
    alone = loads(dump(gl.load(stored, warn=len)) + ban.encode(), warn=len)
    assert dump(gl.load(mine(ban), warn=len)) == dump(alone)


def test_messages_name_the_right_file(run):
    write("learned.rules", LEARNED + "VP -> V ADVP [1]\n")
    report = run("check", mine("\nNP -> NPP [2]\nNP -> NP PP [0]")).stdout
    assert re.search(r"mine.rules, line 3, .*NPP has no rules.*\n +NP -> NPP", report)
    assert re.search(r"learned.rules, line 14, .*ADVP has no rules.*\n +VP -> V ADVP", report)
    write("learned.rules", LEARNED + "VP -> V [1\n")
    failure = run("parse", mine("NP -> N [x]"), stdin="owls eat mice")
    assert re.search(r"mine.rules, line 2.*learned.rules, line 14", failure.stderr, re.S)


def test_explain_and_test_name_the_right_file_and_a_proposal_works_as_pasted(run):
    write("learned.rules", LEARNED.replace("[* 4]", "[* 0.1]"))
    mine("V -> 'eat' [* 2]\nN -> 'voles' [1]\nVP -> V NP PP [5]")
    write("my.suite", "owls eat [NP mice of owls]\n")
    told = run("test", "mine.rules", "my.suite").stdout
    assert "mine.rules:3: N -> 'voles'" in told and re.search(r"learned.rules:10 .*PP.first", told)
    assert re.search(r"mine.rules:4 .*VP -> V NP PP", told)
    grammar = gl.load("mine.rules")
    for rule, due in (OF, (1, 0.3)), ("NP -> N", (11, 7 / 11)), ("N -> 'voles'", (4, 1)):
        proposal = Proposal((Line(read_rule(rule), 3),), grammar=grammar)
        pasted = gl.load(write("b.rules", f"{Path('mine.rules').read_text()}{proposal}"), warn=len)
        for one in pasted, with_lines(grammar, proposal.lines):
            assert [*numbers(one, rule)] == [pytest.approx(due)]


def test_watching_covers_the_included_file(run):
    steps = iter([lambda: write("learned.rules", f"{LEARNED}N -> 'voles' [1]"), list, list])

    def sleep(seconds):
        if not (step := next(steps, None)):
            raise KeyboardInterrupt
        step()

    with mock.patch("grammarlab.cli.test.time.sleep", sleep):
        done = run("test", mine("%start NP"), write("my.suite", "voles/N"), "--watch")
    assert len(re.findall(r"\d passed", done.stdout)) == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "expected one file"),
        ("missing.rules", "there is no file missing.rules"),
        ("sub", "there is no file sub"),
        ("x" * 5000, "there is no file"),
        ("../outside.rules", "in this file's folder or below"),
        ("sub/../../outside.rules", "in this file's folder or below"),
        ("..\\outside.rules", "in this file's folder or below"),
        ("{outside}", "in this file's folder or below"),
        ("link.rules", "leads out of"),
        ("up/outside.rules", "leads out of"),
        ("loop", "there is no file"),
        ("mine.rules", "in a circle (mine.rules -> mine.rules)"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.skipif(os.name == "nt", reason="makes symbolic links")
def test_bad_includes_are_refused(run, name, cause):
    outside = Path(write("../outside.rules", "S -> 'private'\n")).resolve()
    Path("sub").mkdir()
    for link, target in ("link.rules", outside), ("up", outside.parent), ("loop", "loop"):
        Path(link).symlink_to(target)
    write("mine.rules", f"# mine\n%include {name.format(outside=outside)}\n")
    for result in run("convert", "mine.rules"), run("check", "mine.rules"):
        told = result.stdout + result.stderr
        assert result.code and "mine.rules, line 2" in told and cause in told
        assert "private" not in told


def test_the_spelling_of_c_is_not_passed_over(run):
    assert "write %include" in run("check", stdin="#include learned.rules\nS -> 'a'").stdout


def test_a_longer_circle_and_a_pipe(run):
    write("learned.rules", "%include other.rules")
    write("other.rules", "\n%include learned.rules")
    told = run("convert", mine("")).stderr
    assert "other.rules, line 2" in told and "learned.rules -> other.rules -> learned.rules" in told
    piped = run("convert", stdin="%include learned.rules\n")
    assert piped.code == 2 and "by its name" in piped.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_nothing_overwrites_the_including_file(run, encoding):
    data = "%include learned.rules\r\nN -> 'æ' [1]\r\n".encode(encoding)
    Path("mine.rules").write_bytes(data)
    whole = pipe(run, "convert mine.rules")
    assert b"%include" not in whole and len(loads(whole).rules) == 12
    for line in "select", "convert", "select mine.rules", "merge" + 3 * " learned.rules":
        result = run(*line.split(), "-o", "./mine.rules", stdin=whole)
        assert result.code == 2 and "has an %include line" in result.stderr
    with pytest.raises(GrammarlabError, match=r"has an %include line"):
        gl.save(gl.load("mine.rules"), "mine.rules")
    assert Path("mine.rules").read_bytes() == data


def test_retraining_never_touches_ones_own_lines(run):
    gl.save(gl.select(gl.induce(TREES[:15])), "learned.rules")
    write("all.mrg", text_of(trees := TREES[:20]))
    own = {
        "NP -> PRP": "[0]",
        "NP -> NNP": "[7 pinned]",
        "NP -> DT NN": "[* 2]",
        OF: "[* 3 pinned]",
    }
    mine("".join(f"{rule} {weight}\n" for rule, weight in own.items()))
    (count, _), *_ = numbers(gl.induce(trees), "NP -> DT NN")
    evolve = "evolve {}.rules --treebank all.mrg --generations 1 --agents 1 | select -o {}.rules"
    pipe(run, evolve.format("mine", "whole"))
    pipe(run, evolve.format("learned", "learned"))
    for name in "mine.rules", "whole.rules":
        found = [numbers(strictly(name), rule) for rule in own]
        assert found == [{(0, 1)}, {(7, 1)}, {(count, 2)}, {(1, 3)}]
        assert len(strictly(name).ledger.trees) == len(trees)
    assert numbers(gl.load("learned.rules"), "NP -> PRP") != {(0, 1)}


SCRAPS = ["%include ", "a", "b", "learned.rules", "\n", "\n", " ", "/", "..", "'", '"', "#", "\\"]
SCRAPS += ["%include a\n", "%include b\n", "%include learned.rules\n", "\r", "é", "-", "=" * 7]
SCRAPS += ["%start NP\n", "%weights none\n", "%format 2\n%end rules\n", "%voice b right\n", "\0"]
SCRAPS += ["\nNP -> N", f"\n{OF}", " [* 2]", " [0]", " [pinned]", " [0.5]", " [b: 2]", " | PP"]
texts = st.lists(st.sampled_from(SCRAPS), max_size=7).map("".join)


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck])
@given(texts, texts, texts)
def test_fuzz(top, a, b):
    from grammarlab.cli.check import check_file

    write("a", a), write("b", b), mine(top)
    check_file(Path("mine.rules").read_bytes(), "mine.rules", path=Path("mine.rules"))
    with suppress(InputError):
        grammar = gl.load("mine.rules", warn=len)
        assert set(loads(dump(grammar), warn=len).rules) == set(grammar.rules)

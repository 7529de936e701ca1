import json
import re
from unittest import mock

import owls
import pytest
from owls import line_of

import grammarlab as gl
from grammarlab.formats.rulefile import read_rules
from grammarlab.workbench.trial import with_lines

GOOD, BAD = "owls catch [NP the feathers of water]", "owls put [NP the feathers on water]"
KEPT = "*owls put [NP the mice on water]"
HAND = """\
S -> NP VP
NP -> 'owls' | 'mice' | NP PP
VP -> 'hoot' | 'catch' NP | VP PP
PP -> 'near' NP
%forbid VP -> VP PP
%forbid NP -> NP PP {if first='owls'}
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, *lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    write("owls.rules", owls.AFTER)
    return write


def edited(*lines):
    return "\n".join((owls.RULES + owls.PATTERNS + "\n".join(lines), owls.END))


def test_a_failure_tells_its_place_both_parses_and_the_lines_that_decided(run, write):
    write("my.suite", "# owls", GOOD, BAD)
    done = run("test", "owls.rules", "my.suite")
    assert done.code == 1 and done.stdout.startswith(f"my.suite, line 3: {BAD}\n")
    assert "came    [VP put [NP the feathers] [PP on water]]" in done.stdout
    assert "wanted  [VP put [NP [NP the feathers] [PP on water]]]" in done.stdout
    number = line_of(owls.AFTER, "VP -> ... PP")
    assert re.search(rf"More in the parse\n(.*\n)*? +line {number} +\* 4 ", done.stdout)
    assert done.stdout.endswith("1 passed, 1 failed\n")


def test_known_failures_do_not_fail_the_run(run, write):
    write("my.suite", GOOD, f"TODO {BAD}", "TODO owls catch mice")
    done = run("test", "owls.rules", "my.suite")
    assert done.code == 0 and "line 3: owls catch mice: passes now" in done.stdout
    found = json.loads(run("test", "owls.rules", "my.suite", "--json").stdout)
    assert (found["passed"], found["failed"], found["known"]) == (2, 0, 1)
    assert [(one["line"], one["passed"]) for one in found["cases"]] == [
        (1, True),
        (2, False),
        (3, True),
    ]


def test_python_takes_paths_and_lines(write):
    assert gl.test("owls.rules", write("my.suite", GOOD))
    report = gl.test(gl.Parser("owls.rules"), [GOOD, BAD])
    assert not report and [one.case.line for one in report.failed] == [2]
    assert "line 2" in repr(report) and "wanted" in report._repr_html_()


def test_a_ban_in_the_way_is_named(run, write):
    write("banned.rules", edited("NP -> ... PP ... {if PP.first='on'} [* 0]"))
    told = run("test", "banned.rules", write("my.suite", BAD)).stdout
    assert re.search(r"banned by\n +line \d+: NP -> \.\.\. PP .*'on'", told)


def test_only_a_treebank_grammar_gets_the_note_on_stars(run, write):
    note, suite = "accepts nearly any string", write("my.suite", "*owls catch mice")
    assert note in run("test", "owls.rules", suite).stdout
    told = run("test", write("hand.rules", HAND), suite).stdout
    assert note not in told and "VP -> 'catch' NP" in told
    assert note not in run("test", "owls.rules", write("my.suite", f"*{GOOD}")).stdout


def test_lines_that_act_on_no_case_are_listed():
    def idle(text, *cases):
        return {str(one.subject) for one in gl.test(read_rules(text), cases).unexercised}

    nearby = "NP -> NP PP {if first='owls'}"
    assert idle(HAND, "owls catch mice near owls", "*owls hoot near mice") == {
        "VP -> 'hoot'",
        nearby,
    }
    assert nearby not in idle(HAND, "*owls near mice hoot")
    lowering = "VP -> ... PP ... {if PP.first='on'}"
    text = edited(f"{lowering} [* 0.001]", "NP {if first='grey'} [* 2]")
    assert idle(text, BAD) == {"NP {if first='grey'}"}
    assert idle(text, "grey small owls catch") == {lowering}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_update_records_plain_sentences_and_keeps_all_else(run, write, encoding):
    path, plain = write("my.suite"), "owls put the feathers on water"
    lines = ["# é", f"{plain}  # why", "", KEPT, GOOD, "the the", owls.LOW]
    path.write_bytes("\r\n".join(lines).encode(encoding))
    assert run("test", "owls.rules", path, "--update").code == 0
    new = path.read_bytes().decode(encoding).split("\r\n")
    assert re.fullmatch(rf"{re.escape(owls.HIGH)}  # recorded \w+  # why", new[1])
    assert new == [lines[0], new[1], *lines[2:5], "TODO the the", owls.LOW]
    assert "0 lines changed" in run("test", "owls.rules", path, "--update").stderr


def test_update_renews_a_recorded_tree_but_never_a_corrected_one(run, write):
    path = write("my.suite", "owls put the feathers on water", "mice put the feathers on water")
    run("test", "owls.rules", path, "--update")
    first, second = path.read_text().splitlines()
    write("my.suite", first, corrected := second.replace("(NN mice)", "(NN water)"))
    write("low.rules", edited("NP -> NP PP {if PP.first='on'} [* 1000]"))
    assert run("test", "low.rules", path).stdout.endswith("0 passed, 2 failed\n")
    assert run("test", "low.rules", path, "--update").stdout.endswith("1 passed, 1 failed\n")
    assert path.read_text().splitlines()[1] == corrected


def test_watch_runs_after_each_save_and_outlives_a_bad_file(run, write):
    saves = [
        lambda: write("my.suite", "owls [VP catch"),
        lambda: write("my.suite", BAD),
        lambda: write("owls.rules", edited("NP -> NP PP {if PP.first='on'} [* 1000]")),
        lambda: write("owls.rules", "%include later.rules"),
        lambda: write("later.rules", owls.AFTER),
    ]
    steps = iter([step for save in saves for step in (save, list, list)])

    def sleep(seconds):
        if not (step := next(steps, None)):
            raise KeyboardInterrupt
        step()

    with mock.patch("grammarlab.cli.test.time.sleep", sleep):
        done = run("test", "owls.rules", write("my.suite", GOOD, KEPT), "--watch")
    assert re.findall(r"(\d) passed, (\d) failed", done.stdout) == [
        *zip("2010", "0101", strict=True)
    ]
    assert done.code == 130 and "my.suite, line 1: [VP is not closed" in done.stderr


def test_the_report_never_takes_the_place_of_the_suite(run, write):
    path = write("my.suite", GOOD)
    assert run("test", "owls.rules", path, "-o", "my.suite").code == 2
    assert path.read_text() == f"{GOOD}\n"


@pytest.mark.parametrize("case", [BAD, f"*{GOOD}", "owls catch/NN"])
def test_each_proposal_for_partial_brackets_makes_the_case_pass(case):
    grammar = read_rules(edited("S -> NN NN [1]"))
    assert not gl.test(grammar, [case])
    explanation = gl.explain(grammar, intended=case)
    assert explanation.proposals
    for proposal in explanation.proposals:
        assert gl.test(with_lines(grammar, proposal.lines), [case])


def test_explain_takes_marks_as_the_intended_parse(run, write):
    told = run("explain", "owls.rules", BAD).stdout
    assert owls.HIGH in told and "The intended tree lost" in told and "Proposal 1" in told
    words = "owls put the feathers on water"
    assert run("explain", "owls.rules", words, "--intended", BAD).stdout == told
    assert "The parse is as intended" in run("explain", "owls.rules", GOOD).stdout
    assert "other words" in run("explain", "owls.rules", words, "--intended", GOOD).stderr
    assert "no parse has [PP owls]" in run("explain", "owls.rules", "[PP owls] catch").stderr


def test_proposals_say_what_they_fix_and_break_in_a_suite(run, write):
    lines = [GOOD, BAD, "*mice put [NP owls on water]", "mice put [NP the feathers on mice]"]
    grammar = read_rules(owls.AFTER)
    found = gl.explain(grammar, BAD, suite=lines, proposals=6).proposals
    for proposal in found:
        passed = {
            one.case.line - 1 for one in gl.test(with_lines(grammar, proposal.lines), lines).passed
        }
        assert set(proposal.on_suite.fixed) == passed - {0, 2}
        assert set(proposal.on_suite.broken) == {0, 2} - passed
    assert not found[0].on_suite.broken and any(one.on_suite.broken for one in found)
    suite = write("my.suite", *lines)
    told = run("explain", "owls.rules", BAD, "--suite", suite).stdout
    assert "The suite: fixes 2 (lines 2, 4), breaks 0" in told
    assert run("explain", "owls.rules", "--suite", suite).stdout.count("To make the case pass") == 2


def test_diff_says_which_cases_changed_and_why(run, write):
    write("low.rules", edited(line := "NP -> NP PP {if PP.first='on'} [* 1000]"))
    write("my.suite", GOOD, BAD, KEPT, "mice put the mice on water")
    told = run("diff", "owls.rules", "low.rules", "--suite", "my.suite").stdout
    broken, fixed = told.partition("Broken: ")[2].split("Fixed: ")
    assert broken.startswith("my.suite, line 3") and fixed.startswith("my.suite, line 2")
    assert line.partition(" [")[0] in broken.partition("because of")[2]
    found = json.loads(
        run("diff", "owls.rules", "low.rules", "--suite", "my.suite", "--json").stdout
    )
    assert found["suite"] == {"broken": [3], "fixed": [2], "moved": [4]}

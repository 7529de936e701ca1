import io
import json
import math

import numpy as np
import pytest
from owls import AFTER, BEFORE, END

from grammarlab.cli.listing import write_listing
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.views.diff_text import diff_lines
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.grammar.rules import Node, Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.workbench.diff import diff_grammars, match_voices

RULES = """\
%start S
%weights counts
S -> NP VP [100]
NP -> DT NN [60]
NP -> NP PP [30]
NP -> PRP [10]
VP -> VBD NP [70]
VP -> (VBD 'ate') NP PP [30]
PP -> IN NP [60]
"""
CONSENSUS = """\
%start S
%weights counts
%voice a right horizontal=1 vertical=2
%voice b right horizontal=1
S -> NP VP [100]
NP -> DT NN [b: 60 * 2]
NP^S -> DT NN [a: 40]
"""


def grammar(text):
    return read_rules(text, warn=lambda message: None)


def changes(before, after):
    diff = diff_grammars(grammar(before), grammar(after))
    return [(change.kind, change.rule) for change in diff.rules]


@pytest.fixture
def diff(run, tmp_path):
    def diff(before, after, *options):
        (tmp_path / "before.rules").write_text(before)
        return run("diff", tmp_path / "before.rules", "-", *options, stdin=after)

    return diff


def test_order_comments_and_steps_are_no_difference(diff):
    lines = RULES.splitlines()
    shuffled = "\n".join([*lines[:2], "%step by hand", *(f"{x} # note" for x in lines[:1:-1])])
    result = diff(RULES, shuffled, "--json")
    assert result.code == 0
    assert json.loads(result.stdout)["same"]


def test_one_edited_count_is_one_change():
    (change,) = diff_grammars(grammar(RULES), grammar(RULES.replace("[10]", "[110]"))).rules
    ((_, before, after),) = change.voices
    assert (change.kind, change.rule) == ("reweighted", "NP -> PRP")
    assert (before.weight, after.weight) == pytest.approx((0.1, 0.55))
    assert change.shift == pytest.approx(math.log(5.5))


def test_a_lost_rule_leads_and_a_faint_factor_comes_last():
    after = RULES.replace("NP -> PRP [10]\n", "NP -> NNS [2]\n").replace("[100]", "[100 * 0.99]")
    after = after.replace("VBD NP [70]", "VBD NP [70 * 0.5]")
    assert changes(RULES, after) == [
        ("removed", "NP -> PRP"),
        ("reweighted", "VP -> VBD NP"),
        ("added", "NP -> NNS"),
        ("reweighted", "S -> NP VP"),
    ]


def test_a_new_pattern_is_measured_from_the_factor_1():
    after = RULES + "NP -> NP PP {if second='of'} [* 0.8]\n"
    (change,) = diff_grammars(grammar(RULES), grammar(after)).rules
    assert (change.kind, change.shift) == ("added", pytest.approx(math.log(0.8)))


def test_counts_and_probabilities_are_compared_by_weight():
    counts = "%weights counts\nS -> A [3]\nS -> B [1]\nA -> C [5]\n"
    assert changes(counts, "S -> A [0.75] | B [0.25]\nA -> C [1.0]\n") == []
    assert len(changes(counts, "S -> A [0.5] | B [0.5]\nA -> C [1.0]\n")) == 2


def test_directives_pins_and_forbids_are_differences(diff):
    after = RULES.replace("[10]", "[10 pinned]") + "%forbid NP -> NP PP\n%unknown 3\n"
    result = diff(RULES, after)
    assert result.code == 1
    assert result.stdout.splitlines()[2:] == [
        "~ %unknown off => 3",
        "+ %forbid NP -> NP PP",
        "      an NP made of an NP and a PP never occurs",
        "+ pinned NP -> PRP",
        "Rules: no changes",
    ]
    back = json.loads(diff(after, RULES, "--json").stdout)
    assert back["pinned"] == {"added": [], "removed": ["NP -> PRP"]}
    assert back["directives"] == [{"name": "unknown", "before": 3, "after": None}]


def test_one_voice_meets_the_voice_with_its_backbone(diff):
    alone = "%start S\n%weights counts\n%voice a right horizontal=1\nS -> NP VP [100]\n"
    found = json.loads(diff(alone + "NP -> DT NN [60]\n", CONSENSUS, "--json").stdout)
    assert [(rule["kind"], rule["rule"]) for rule in found["rules"]] == [
        ("reweighted", "NP -> DT NN")
    ]
    assert "Rules of voice b (was a): 1 added" in diff(alone, CONSENSUS).stdout
    assert found["voices"]["compared"] == [["a", "b"]]
    assert [(voice["name"], voice["rules"]) for voice in found["voices"]["added"]] == [("a", 2)]


def test_an_edit_in_one_voice_names_it(diff):
    result = diff(CONSENSUS, CONSENSUS.replace("[100]", "[a: 100]"))
    assert " ".join(result.stdout.splitlines()[-2].split()) == "~ S -> NP VP b: was [100]"


def test_voices_pair_by_backbone_then_name():
    left, right = Backbone("left", 1), Backbone("right", 1)
    twins = [Voice("a", left), Voice("b", left)]
    assert match_voices(twins, [Voice("c", right), *twins[::-1]]) == [(0, 2), (1, 1)]
    assert match_voices(twins, [Voice("a", right)]) == [(0, 0)]


def test_changes_are_grouped_and_filtered(diff):
    after = RULES.replace("NN [60]", "NN [60 * 3]").replace("[30]", "[30 * 2]") + "NP -> CD [1]\n"
    starts = [line.split("[")[0].strip() for line in diff(RULES, after).stdout.splitlines()[2:]]
    assert [" ".join(start.split()) for start in starts if start and not start[0].islower()] == [
        "Rules: 1 added, 3 re-weighted",
        "NP: 1 added, 2 re-weighted",
        "~ NP -> DT NN",
        "+ NP -> CD",
        "~ NP -> NP PP",
        "VP: 1 re-weighted",
        "~ VP -> (VBD 'ate') NP PP",
    ]

    def listed(*options):
        result = diff(RULES, after, "--json", *options)
        assert result.code == 1
        return [rule["rule"] for rule in json.loads(result.stdout)["rules"]]

    assert listed("--word", "ATE") == ["VP -> (VBD 'ate') NP PP"]
    assert listed("--symbol", "DT") == ["NP -> DT NN"]
    assert (listed("--kind", "added"), listed("--top", 1)) == (["NP -> CD"], ["NP -> DT NN"])
    assert listed("--kind", "removed") == []


def test_what_decides_parses_leads_in_words(diff):
    lines = [" ".join(line.split()) for line in diff(BEFORE, AFTER, "--top", 2).stdout.splitlines()]
    assert [*filter(None, lines[2:-1])] == [
        "Rules: no changes. Patterns: 11 added",
        "NP: 8 added",
        "+ NP -> ... PP ... {if PP.first='of'} [* 6.2] # 8 uses",
        'a PP that starts with "of" prefers an NP parent: 6.2 times',
        "VP: 1 added",
        "+ VP -> ... PP ... {if first='put' and PP.first='on'} [* 4] # 7 uses",
        'a PP that starts with "on" prefers a VP parent that starts with "put": 4 times',
    ]
    found = json.loads(diff(BEFORE, AFTER, "--json").stdout)
    assert (found["before"]["rules"], found["removed"]) == (27, 0)
    assert found["rules"][0]["wording"] == lines[6]
    order = [rule["rule"] for rule in found["rules"]]
    assert order[-1] == "NP {if length='3'}"


def test_changes_about_words_follow_the_first_screenful(diff):
    general = "".join(f"NP {{if first.suffix1='{c}'}} [* 2]  # 900 uses\n" for c in "abcdefghijkl")
    text = diff(BEFORE, AFTER.replace(END, general + END)).stdout
    lines = text.partition("About particular words\n")[2].splitlines()
    assert [line.split("  ")[1] for line in lines[:-2:2]] == [
        "+ NP -> ... PP ... {if PP.first='of'}",
        "+ VP -> ... PP ... {if first='put' and PP.first='on'}",
        "+ NP -> NP PP {if NP.last='mice'}",
    ]
    assert lines[-1].startswith("8 more")


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("NP -> NP SBAR [2]\n", "", "NP -> NP SBAR"),
        ("JJ JJ NN [2]", "JJ JJ NN [0]", "NP -> JJ JJ NN"),
        ("[* 2.5]", "[* 0]", "SBAR -> ... S ... {if parent='NP'}"),
        (END, f"PP {{if last='mice'}} [* 1e30]\n{END}", "PP {if last='mice'}"),
    ],
)
def test_a_decisive_edit_comes_before_what_was_learned(old, new, rule):
    assert changes(BEFORE, AFTER.replace(old, new))[0][1] == rule


def test_patterns_without_uses_go_by_how_common_their_parts_are():
    rare, common = ["SBAR {if first='the'}", "NP {if first='small'}"], "NP {if first='the'}"
    added = "".join(f"{pattern} [* 3]\n" for pattern in (*rare, common))
    assert [rule for _, rule in changes(BEFORE, BEFORE.replace(END, added + END))] == [
        common,
        *rare[::-1],
    ]


def test_without_counts_a_likely_rule_leads_one_that_became_rare():
    before = "S -> " + " | ".join(f"X{n} Y" for n in range(50))
    after = "S -> X0 Y [0.52] | X1 Y [1e-6] | " + " | ".join(f"X{n} Y [0.01]" for n in range(2, 50))
    rules = [change.rule for change in diff_grammars(grammar(before), grammar(after)).rules]
    assert rules[:2] == ["S -> X0 Y", "S -> X1 Y"]


def test_another_way_to_recombine_is_one_directive_in_words(diff):
    result = diff(AFTER, AFTER.replace("horizontal=1", "right horizontal=0 classes"))
    assert result.stdout.splitlines()[2:] == [
        "~ %recombine left horizontal=1 => right horizontal=0 classes",
        "      a long phrase is now built from its first child on, and each child depends on none "
        "of the children before it, with tags counted by their class",
        "Rules: no changes",
    ]
    listed = AFTER.replace("%recombine horizontal=1\n", "")
    assert "built only if its rule is listed" in diff(AFTER, listed).stdout
    assert "last child on, and each child depends on the child after" in diff(listed, AFTER).stdout


def test_a_hundred_thousand_changes_fit_a_screen():
    size = 100_000
    rules = [Rule(f"X{number % 500}", (Node(f"Y{number}"),)) for number in range(size)]
    before = Grammar(RuleTable.of(rules, np.arange(1.0, size + 1)))
    diff = diff_grammars(before, before.with_columns(factors=before.rules.factors * 2))
    assert repr(diff) == "<GrammarDiff: 0 added, 0 removed, 100,000 reweighted, 0 directives>"
    lines = [line.plain for line in diff_lines(diff, "AB", top=12)]
    assert len(lines) == 3 + 12 * 4 + 2
    assert "Y99999" in lines[5] and lines[-1].startswith("99,988 more")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_only_on_a_terminal(monkeypatch, no_color):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    diff = diff_grammars(grammar(RULES), grammar(RULES + "NP -> '[bold]\u202e' [1]\n"))
    terminal, pipe = Terminal(), io.BytesIO()
    for stream in (terminal, pipe):
        write_listing(stream, diff_lines(diff, ["a\x1b[2J", "b"]))
        assert rb'$"[bold]\u202e"' in stream.getvalue() and rb"a\x1b[2J" in stream.getvalue()
    assert (b"\x1b[32m  + NP" in terminal.getvalue()) == (not no_color)
    assert b"\x1b" not in pipe.getvalue()


def test_trouble_exits_with_2(diff, run):
    for result, message in [
        (diff(RULES, "S -> NP [\n"), "line 1"),
        (diff(RULES, "(S (NN dog))"), "treebank"),
        (run("diff", "-", stdin=RULES), "name two grammars"),
        (run("diff", "-", "-", stdin=RULES), "only one input"),
    ]:
        assert (result.code, result.stdout) == (2, "")
        assert message in result.stderr


OF = """\
NP -> ... NP PP ... {if PP.first='of'} [* 5]  # 95 uses
NP -> NP PP {if NP.after='of'} [* 0.5]  # 90 uses
NP -> ... PP ... {if PP.first='of'} [* 4]  # 100 uses
"""


def entries(patterns):
    found = diff_grammars(grammar(BEFORE), grammar(BEFORE.replace(END, patterns + END)))
    return [[change.rule for change in entry] for entry in found.rules.entries()]


@pytest.mark.parametrize(
    ("wider", "narrower", "uses", "restates"),
    [
        ("NP {if first.tag='DT'}", "NP {if first='the'}", (100, 90), True),
        ("NP {if first.tag='DT'}", "NP {if first='the'}", (100, 70), False),
        ("NP {if first='the'}", "NP {if first.tag='DT'}", (0, 0), True),  # The only DT.
        ("NP {if first.tag='JJ'}", "NP {if first='grey'}", (4, 4), False),  # Too few to tell.
        ("NP {if first.tag='NN'}", "NP {if first='water'}", (100, 100), False),  # Also a verb.
        ("NP {if first.tag='JJ'}", "NP -> JJ ...", (100, 100), True),
        ("NP {if first.tag='JJ'}", "NP -> ... JJ ...", (100, 100), False),
        ("NP {if last='mice'}", "NP -> DT NN {if NN.first='mice'}", (100, 100), True),
        ("NP {if last='mice'}", "NP -> NP PP {if PP.first='mice'}", (100, 100), False),
        ("NP {if before='of'}", "NP {if after='of'}", (100, 100), False),
        ("NP {if before='of'}", "VP {if before='of'}", (100, 100), False),
        ("NP -> ... NP PP ...", "NP -> NP ... PP", (100, 100), False),
    ],
)
def test_a_pattern_restates_one_that_it_implies_and_nearly_equals_in_uses(
    wider, narrower, uses, restates
):
    found = entries(f"{narrower} [* 9]  # {uses[1]} uses\n{wider} [* 2]  # {uses[0]} uses\n")
    assert sorted(found) == ([[wider, narrower]] if restates else sorted([[wider], [narrower]]))


def test_two_patterns_that_a_third_restates_are_one_entry():
    first, last = (
        "NP {if first='the'} [* 2]  # 100 uses\n",
        "NP {if last='mice'} [* 2]  # 99 uses\n",
    )
    both = "NP {if first='the' and last='mice'} [* 2]  # 90 uses\n"
    assert [len(entries(first + last)), len(entries(first + last + both))] == [2, 1]


@pytest.mark.parametrize("edit", ["[* 0]  # 95 uses", "[* 5]"], ids=["ban", "typed"])
def test_a_line_by_hand_stands_alone(edit):
    assert sorted(map(len, entries(OF.replace("[* 5]  # 95 uses", edit)))) == [1, 2]


def test_restatements_are_one_entry_with_the_product_of_their_factors(diff):
    after = BEFORE.replace(END, f"{OF}VP [* 1.1]  # 40 uses\n{END}")

    def listed(*options):
        lines = diff(BEFORE, after, *options).stdout.partition("NP: 3 added")[2].splitlines()
        return [" ".join(line.split()) for line in lines if line]

    lead = "+ NP -> ... PP ... {if PP.first='of'} [* 4] # 100 uses"
    meaning = 'a PP that starts with "of" prefers an NP parent: 10 times (3 lines together)'
    *brief, rest = listed("--top", 1)
    assert brief == [f"{lead}, and 2 lines like it", meaning] and rest.startswith("1 more")
    others = [f"+ {' '.join(line.split())}" for line in OF.splitlines()[:2]]
    for options in [], ["--all"], ["--top", 1, "--symbol", "PP"]:
        assert listed(*options)[:4] == [lead, *others, meaning]
    found = json.loads(diff(BEFORE, after, "--json").stdout)["rules"]
    wider = "NP -> ... PP ... {if PP.first='of'}"
    assert [rule["restates"] for rule in found] == [wider, None, wider, None]
    assert "no longer prefers an NP parent (3 lines together)" in diff(after, BEFORE).stdout

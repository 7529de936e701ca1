"""What `inspect --symbol` tells of a label, and how the core goes before the detail."""

import json

import pytest

from grammarlab.formats.rulefile import read_rules
from grammarlab.workbench.diff import diff_grammars
from grammarlab.workbench.profile import Profiler

RULES = """\
%start S
%weights counts
S -> NP VP STOP [100]
NP -> N [200]
NP -> NP PP [60]
VP -> V NP [70]
VP -> V NP PP [20]
VP -> V PP PP [10]
PP -> P NP [90]
PP -> P S [10]
N -> 'owls' [150]
N -> 'prey' [50]
V -> 'hunt' [100]
P -> 'of' [50]
P -> 'at' [30]
P -> 'in' [20]
STOP -> '。' [100]
"""
CORE = """\
NP -> ... PP ... {if PP.first='of'} [* 4]  # 50 uses
NP -> NP PP {if PP.first='of'} [* 2]  # 50 uses
PP {if parent='NP' and first='of'} [* 1.5]  # 50 uses
VP -> ... PP ... {if PP.after.tag='STOP'} [* 10]  # 50 uses
VP -> ... PP ... {if PP.first in ('at' 'in')} [* 3]  # 20 uses
VP -> V PP PP {if PP[1].first='at'} [* 2]  # 2 uses
VP -> ... PP ... {if PP.first='of'} [* 0.2]  # 2 uses
PP -> ... P ... {if P.first='in'} [* 2]  # 20 uses
PP {if first='in'} [* 0.5]  # 20 uses
PP -> P S {if S.first='owls'} [* 5]  # 5 uses
"""
DETAIL = "NP -> ... PP ... {if PP.first='at'} [* 0.1]  # 5,000 uses, detail\n"
GRAMMAR = RULES + CORE + DETAIL
TREE = "(S (NP (NP (N owls)) (PP (P of) (NP (N prey)))) (VP (V hunt) (NP (N prey))) (STOP 。))\n"


def grammar(text):
    return read_rules(text, warn=lambda message: None)


def effects(group):
    return [(str(one.pattern), one.factor, len(one.lines)) for one in group]


@pytest.fixture(scope="module")
def profile():
    return Profiler(grammar(GRAMMAR))("PP")


def test_shares_come_from_the_counts(profile):
    assert profile.shares == {"NP": 0.6, "VP": 0.4}
    rules = [(str(rule), share) for rule, share in profile.rules]
    assert rules == [("PP -> P NP", 0.9), ("PP -> P S", 0.1)]


def test_lines_of_the_core_that_say_the_same_have_one_net_effect(profile):
    assert effects(profile.parents[0].effects) == [("NP -> ... PP ... {if PP.first='of'}", 12, 3)]


def test_lines_that_cancel_say_nothing_and_rare_children_are_named(profile):
    assert effects(profile.inside) == [("PP -> P S {if S.first='owls'}", 5, 1)]


def test_punctuation_of_any_tag_set_comes_after_what_else_draws_a_phrase(profile):
    assert effects(profile.parents[1].effects) == [
        ("VP -> ... PP ... {if PP.first in ('at' 'in')}", 3, 1),
        ("VP -> ... PP ... {if PP.after.tag='STOP'}", 10, 1),
        ("VP -> ... PP ... {if PP.first='of'}", 0.2, 1),
    ]


def test_one_word_of_a_set_is_netted_with_its_own_lines():
    more = "PP {if parent='VP' and first='in'} [* 2]  # 10 uses\n"
    under_vp = effects(Profiler(grammar(GRAMMAR + more))("PP").parents[1].effects)
    assert under_vp[:2] == [
        ("VP -> ... PP ... {if PP.first='in'}", 6, 2),
        ("VP -> ... PP ... {if PP.first='at'}", 3, 1),
    ]


def test_a_ban_is_not_widened():
    ban = "%forbid NP -> NP PP {if PP.first='in'}\n"
    under_np = effects(Profiler(grammar(GRAMMAR + ban))("PP").parents[0].effects)
    assert ("NP -> NP PP {if PP.first='in'}", 0, 1) in under_np


def test_the_text_has_sentences_lines_and_examples(run):
    text = run("inspect", "--symbol", "PP", stdin=f"{GRAMMAR}%trees\n{TREE}%end trees\n").stdout
    assert text.splitlines()[:7] == [
        "PP was counted 100 times. Its parents: NP 60%, VP 40%.",
        "",
        "Under NP: 60%",
        "  most often in NP -> NP PP",
        "      [NP [NP owls] [PP of prey]] hunt prey",
        '  a PP that starts with "of" prefers an NP parent: 12 times  (lines 18, 19, 20)',
        "      [NP [NP owls] [PP of prey]] hunt prey",
    ]


def test_a_tag_is_made_of_words(run):
    found = run("inspect", "--symbol", "P", stdin=GRAMMAR)
    assert "Its parents: PP 100%." in found.stdout
    assert "'of' 50%, 'at' 30%, 'in' 20%" in found.stdout
    assert "--treebank FILE" in found.stderr


def test_all_lines_can_be_listed_with_the_detail_last(run):
    found = json.loads(run("inspect", "--symbol", "PP", "--json", stdin=GRAMMAR).stdout)
    assert [entry["detail"] for entry in found["rules"]] == [False] * 15 + [True]
    assert found["profile"]["parents"][0]["effects"][0]["factor"] == 12
    lines = run("inspect", "--symbol", "PP", "--all", stdin=GRAMMAR).stdout.splitlines()
    assert lines[0] == "16 lines" and lines[-2].endswith("# 5,000 uses, detail")


@pytest.mark.parametrize(("text", "label"), [("S -> 'a' S | 'b'\n", "S"), (GRAMMAR, "XP")])
def test_without_counts_the_lines_are_listed(run, text, label):
    assert run("inspect", "--symbol", label, stdin=text).stdout.split()[1] == "lines"


def test_the_sizes_of_core_and_detail(run):
    text = run("inspect", stdin=f"{GRAMMAR}N {{if before='of'}} [* 2]  # 5 uses\n").stdout
    assert "12 (10 in the core, 1 in the detail, 1 on tags)" in text


def test_diff_leads_with_the_core(run, tmp_path):
    before = tmp_path / "before.rules"
    before.write_text(RULES)
    found = json.loads(run("diff", before, "-", "--json", stdin=GRAMMAR).stdout)["rules"]
    assert [one["detail"] for one in found] == [False] * 10 + [True]
    assert found[-1]["impact"] == max(one["impact"] for one in found)
    text = run("diff", before, "-", "--top", 2, stdin=GRAMMAR).stdout
    assert "Rules: no changes. Patterns: 10 added. Detail: 1 added" in text
    assert "(1 in the detail)" in text and "5,000" not in text
    assert "NP, detail: 1 added" in run("diff", before, "-", "--all", stdin=GRAMMAR).stdout


def test_a_line_that_leaves_the_core_is_a_change_to_the_core():
    core = DETAIL.replace("0.1", "0.5").replace(", detail", "")
    (change,) = diff_grammars(grammar(RULES + core), grammar(RULES + DETAIL)).rules
    assert not change.is_detail


def test_equal_rounded_uses_do_not_make_a_further_test_say_the_same():
    lines = "NP -> ... PP ... [* 0.5]  # 50 uses\n" + CORE
    entries = diff_grammars(grammar(RULES), grammar(RULES + lines)).rules.entries()
    sizes = {entry[0].rule: len(entry) for entry in entries}
    assert (sizes["NP -> ... PP ..."], sizes["NP -> ... PP ... {if PP.first='of'}"]) == (1, 2)

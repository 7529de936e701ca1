"""Two people's versions of a rule file merge by what their lines mean."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from paths import ROOT
from pipelines import TEST_TREES, TREES, counts_of, numbers, without
from shell_blocks import Block, run_blocks, shell_blocks

import grammarlab as gl
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.load import dump
from grammarlab.formats.rulefile import read_rules
from grammarlab.games.counting import count_in

A, B, C = TREES[:40], TREES[40:], TEST_TREES[:20]
OF = "NP -> ... PP ... {if PP.first='of'}"
CLASH = None


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(*texts):
    for name, text in zip(["base", "ours", "theirs"], texts, strict=True):
        Path(name).write_bytes(text.encode())
    return "base", "ours", "theirs"


def merged(*texts):
    return gl.merge(*written(*texts))


def shipped(grammar):
    return dump(replace(grammar, trees=())).decode()


BASE = shipped(gl.induce(A))


def updated(text, trees, counting="new"):
    grammar = count_in(read_rules(text, warn=len), trees, counting, len)[0]
    return shipped(grammar.logged("evolve"))


def assert_counts(grammar, trees):
    anew = gl.induce(trees)
    assert counts_of(grammar.rules) == counts_of(anew.rules) and grammar.ledger == anew.ledger


@pytest.mark.parametrize(
    ("ours", "theirs", "whole"),
    [
        (A + B, A + C, A + B + C),
        (A + B, A + B, A + B),
        (A + B, A + B + C, A + B + C),
        (A[5:] + B, A[:-5] + C, A[5:-5] + B + C),
        (A[5:] + B, A[5:], A[5:] + B),
        (A + B + A[:1], A + C + A[:1], A + B + C + 2 * A[:1]),
    ],
)
def test_each_tree_counts_once(ours, theirs, whole):
    sides = [updated(BASE, trees, "replace") for trees in (ours, theirs)]
    for order in 1, -1:
        result = merged(BASE, *sides[::order])
        assert_counts(result.grammar, whole)
        assert count_in(result.grammar, whole, "replace", len)[1] == 0


def test_partly_the_same_trees_count_once_or_clash_once():
    ours, theirs, whole = A[3:] + B + C[:5], A[2:-4] + C, A[3:-4] + B + C
    assert_counts(gl.merge(*map(gl.induce, (A, ours, theirs))).grammar, whole)
    result = merged(BASE, *(updated(BASE, trees, "replace") for trees in (ours, theirs)))
    assert result.clashes == ("the counted trees",) and "7 trees that the other" in result.text
    resolved = re.sub(r"<<<<<<<.*>>>>>>> theirs", "", result.text, flags=re.S)
    assert_counts(read_rules(resolved), ours)
    assert_counts(read_rules(updated(resolved, whole, "replace")), whole)


@pytest.mark.parametrize("theirs", [C, B[:1]])
def test_a_mutant_gives_way_to_the_trees_of_both(theirs):
    known = gl.induce(A).rules
    new = [rule for rule in gl.induce(B).rules if rule not in known]
    base = BASE + "".join(f"{rule} [0.4]  # mutant of: X -> Y (a guess)\n" for rule in new)
    result = merged(base, updated(base, B), updated(base, theirs))
    assert_counts(result.grammar, [*{*A, *B, *theirs}])


def test_grammars_that_were_begun_apart_or_have_no_record():
    assert_counts(merged("", BASE, shipped(gl.induce(B))).grammar, A + B)
    texts = [shipped(gl.induce(trees)) for trees in (A, A + B, A + C)]
    base, ours, theirs = (re.sub(r"%(counted|checksum) .*\n", "", text) for text in texts)
    assert counts_of(merged(base, ours, theirs).grammar.rules) == counts_of(
        gl.induce(A + B + C).rules
    )
    assert merged(base, ours, ours).text == dump(read_rules(ours)).decode()


@pytest.mark.parametrize("theirs", [C, B])
def test_hand_edits_outlive_a_merge_and_the_next_update(theirs):
    def ours_by_hand(text):
        text = without(without(text, "NP -> PRP"), "NP -> NNP")
        return f"{text}NP -> NNP [7 pinned]\nNN -> 'vole' [1]\nNP -> DT NN [5]\n"

    def theirs_by_hand(text):
        return f"{without(text, 'NP -> NP PP')}NP -> NP PP [0]\nNN -> 'vole' [1]\nNN -> 'yak' [2]\n"

    sides = ours_by_hand(updated(BASE, B)), theirs_by_hand(updated(BASE, theirs))
    result = merged(BASE, *sides)
    for text, trees in (result.text, {*A, *B, *theirs}), (updated(result.text, A, "replace"), A):
        due = counts_of(gl.induce([*trees]).rules)
        del due["NP -> PRP"]
        due["NP -> DT NN"] += 5
        due |= {"NP -> NNP": 7, "NN -> 'vole'": 1, "NN -> 'yak'": 2, "NP -> NP PP": 0}
        assert counts_of(read_rules(text).rules) == due


def with_line(text, weight, rule=OF, step=None):
    return text + f"{rule} {weight}\n" * bool(weight) + f"%step {step}\n" * bool(step)


def learned(factor):
    return f"[* {factor}]  # 5 uses" * bool(factor)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "due"),
    [
        *[(2, 3, 4, 3), (2, 1.5, 4, 2), (2, 2, 4, 4)],
        *[(2, 0, 4, 2), (2, 0, 1.5, 1.5), (2, 0, 2, 0)],  # 0: the file lacks the line
        *[(0, 2, 3, 2), (0, 0.5, 2, 0), (0, 0, 2, 2)],
    ],
)
def test_learned_factors_never_clash(base, ours, theirs, due):
    sides = [with_line(BASE, learned(factor), step="evolve") for factor in (ours, theirs)]
    for order in 1, -1:
        text = merged(with_line(BASE, learned(base)), *sides[::order]).text
        assert re.findall(r"PP.first='of'} +\[\* (.*)\]", text) == [str(due)] * bool(due)


def test_learned_words_merge_however_training_has_grouped_them():
    def side(words, step=None):
        return with_line(BASE, "[* 2]  # 6 uses", f"PP {{if first in ({words})}}", step)

    text = merged(side("'a' 'b'"), side("'a' 'b' 'c'", "evolve"), side("'b' 'd'", "evolve")).text
    assert re.findall(r"^PP \{if first(.*)} +\[\* 2", text, re.M) == [" in ('b' 'c' 'd')"]


@pytest.mark.parametrize("start", [BASE, "S -> NP\n"], ids=["made", "typed"])
def test_a_line_is_the_same_when_its_set_has_grown(start):
    base = f"{start}%set W 'a'\nNP {{if first in W}} [* 2]\n%forbid NP {{if last in W}}\n"
    ours, theirs = base.replace("W 'a'", "W 'a' 'b'"), base.replace("[* 2]", "[* 3]")
    due = read_rules(ours.replace("[* 2]", "[* 3]"))
    assert dump(merged(base, ours, theirs).grammar) == dump(due)


@pytest.mark.parametrize("edit", [learned(0.3), "[* 0]", "[* 2 pinned]  # 5 uses", ""])
@pytest.mark.parametrize("factor", [0, 4])
def test_an_edit_wins_over_training(edit, factor):
    sides = with_line(BASE, edit), with_line(BASE, learned(factor), step="evolve")
    due = dump(read_rules(with_line(BASE, edit, step="evolve"))).decode()
    for order in 1, -1:
        assert merged(with_line(BASE, learned(2)), *sides[::order]).text == due


HAND_EDITS = [
    (OF, "", "[* 2]", "[* 2]", "[* 2]"),
    (OF, "", "[* 2]", "[* 3]", CLASH),
    (OF, "[* 2]", "[* 3]", "[* 4]", CLASH),
    (OF, "[* 2]", "[* 3]", "", CLASH),
    (OF, "[* 2]", "[* 0]", "[* 4]", CLASH),
    (OF, "[* 2]", "[* 0]", "", "[* 0]"),
    (OF, "[* 2]", "[* 2]", "", ""),
    (OF, "[* 0]", "[* 2]", "[* 3]", CLASH),
    (OF, "[* 0]", "[* 2]", "[* 0] # why", "[* 2] # why"),
    (OF, "[* 2]", "[* 3]", "[* 2 pinned] # why", "[* 3 pinned] # why"),
    (OF, "[* 2] # old", "[* 2] # one", "[* 2] # two", "[* 2] # one # two"),
    ("NP -> X", "[5]", "[7]", "[8]", "[10]"),
    ("NP -> X", "[5]", "[7]", "[7] # why", "[7] # why"),
    ("NP -> X", "[5]", "[7]", "[5 * 2]", "[7 * 2]"),
    ("NP -> X", "[5]", "[1]", "[2]", CLASH),
    ("NP -> X", "[5]", "[0]", "[5 * 2]", CLASH),
    ("NP -> X", "[5]", "[0]", "[5] # why", "[0] # why"),
    ("NP -> X", "[5]", "[6 pinned]", "[7 pinned]", CLASH),
    ("NP -> X", "[5]", "", "[7]", CLASH),
    ("NP -> X", "", "[0]", "[7]", CLASH),
    ("NP -> X", "[0]", "[3]", "[4]", CLASH),
    ("%memory", "0.1", "0.2", "0.3", CLASH),
    ("%memory", "0.1", "0.2", "", CLASH),
    ("%memory", "", "", "0.3", "0.3"),
    ("%set W", "'a' 'b'", "'a' 'b' 'c'", "'b'", "'b' 'c'"),
    ("%set W", "'a' 'b'", "'a'", "'b'", CLASH),
    ("%set W", "", "'a'", "NN", CLASH),
    ("%set W", "'a'", "'a'", "", ""),
    ("%forbid", "NP -> X", "NP -> X", "NP -> Y", "NP -> Y"),
]


@pytest.mark.parametrize("start", [BASE, "%weights counts\nS -> NP [1]\n"], ids=["made", "typed"])
@pytest.mark.parametrize(("rule", "base", "ours", "theirs", "due"), HAND_EDITS)
def test_hand_edits(run, start, rule, base, ours, theirs, due):
    def meaning(text):
        return dump(read_rules(text, warn=len))

    for first, second in (ours, theirs), (theirs, ours):
        texts = [with_line(start, weight, rule) for weight in (base, first, second)]
        result = run("merge", *written(*texts))
        assert result.code == (due is CLASH), result.stderr
        if due is not CLASH:
            due_here = due.replace("one # two", "two # one") if first == theirs else due
            assert meaning(result.stdout) == meaning(with_line(start, due_here, rule))
            continue
        marks = re.compile(r"<<<<<<< ours\n(.*)=======\n(.*)>>>>>>> theirs\n", re.S)
        for side in 1, 2:
            assert meaning(marks.sub(rf"\{side}", result.stdout)) == meaning(texts[side])
        report = run("check", stdin=result.data)
        assert report.code == 1 and "delete the marks" in report.stdout


def test_typed_files_keep_their_order_and_spacing():
    base = "# Mine\n%include gone.rules\n\n# Words\nN→'owl' | 'bat'   # beasts\n\nVP->V \\\n  NP\n"
    ours = base.replace("'bat'", "'bat' | 'yak'") + "\n# Bans\nVP -> V V [0]\n"
    theirs = base.replace("'owl' | ", "'elk' | ") + "\n%forbid  NP -> N N\nX {if first in W} [*2]\n"
    due = (
        "# Mine\n%include gone.rules\n\n# Words\nN -> 'elk' | 'bat' | 'yak'  # beasts\n\n"
        "VP->V \\\n  NP\n\n# Bans\nVP -> V V [0]\n\n%forbid  NP -> N N\nX {if first in W} [*2]\n"
    )
    assert merged(base, ours, theirs).text == due
    assert merged(base, ours.replace("\n", "\r\n"), theirs).text == due.replace("\n", "\r\n")
    counts = (f"%include x\nN -> 'owl' [{count}]\n" for count in (1, 2, 3))
    assert merged(*counts).clashes == ("N -> 'owl'",)


def test_changes_that_are_unsound_together_clash():
    side = "S -> 'a' [0.8] | '{}' [0.2]\n".format
    result = merged("S -> 'a' [1]\n", side("b"), side("c"))
    assert result.clashes == ("the probabilities of S sum to 1.2",)
    assert result.text.startswith("<<<<<<<") and result.text.endswith("'b' [0.2] | 'c' [0.2]\n")


def test_a_set_that_one_deletes_and_the_other_starts_to_use_clashes():
    base = "%include x\n%set W 'a'\nX {if first in W} [* 2]\n"
    renamed = base.replace("W", "V")
    assert merged(base, renamed, base + "Y {if last in W} [* 3]\n").clashes == ("%set W",)
    assert not merged(base, renamed, base + "# W is small\nY {if last='W'} [* 3]\n").clashes


def test_a_feature_grammars_alternatives_merge():
    side = "% start NP\nNP[NUM=sg] -> {}\n".format
    texts = side("'he' | 'she'"), side("'he' | 'she' | 'it'"), side("'she'")
    assert merged(*texts).text == side("'she' | 'it'")


@pytest.mark.parametrize("opening", ["", "%step evolve\n"])
def test_shorthand_stays_as_it_was_typed(opening):
    base = f"{opening}%weights counts\nNP -> Det? Adj* N' [4] | N [2]\nN' -> N [1]\n"
    text = merged(base, base.replace("[4]", "[6]"), base.replace("[4]", "[5 * 2]")).text
    assert "NP -> Det? Adj* N' [7 * 2]" in text


@pytest.mark.parametrize("seed", range(20))
def test_a_change_on_one_side_comes_through_as_typed(seed):
    rng = Random(seed)
    pool = ["", "# a", "# b", "A -> B", "A->C | D # c", "A -> B [* 2]", "A -> D | E", "%backoff"]
    pool += ["A -> [", "%include y", "A {if first='#'} [* 3] # d", "B -> C \\\n | D"]
    base, new = ("\n".join([*rng.choices(pool, k=7), "%include x\n"]) for _ in range(2))
    for sides in (base, new), (new, base), (new, new):
        assert merged(base, *sides).text == new


@pytest.mark.parametrize("name", ["format-1/consensus", "format-1/pmpg", "format-2/voices"])
def test_stored_grammars_merge_whole(name):
    text = (ROOT / f"tests/fixtures/{name}.rules").read_text("utf-8")
    one, two = "NN -> 'vole' [1]\n", "NN -> 'yak' [2]\n"
    assert merged(text, text + one, text + two).text == dump(read_rules(text + one + two)).decode()


def test_two_people_who_each_retrained():
    def trained(grammar, trees=()):
        return gl.select(gl.evolve(gl.distribute(grammar, 1, trees=trees), 1), agent=0)

    old, mine, other = A[:12], B[:6], C[:6]
    base = trained(gl.induce(old))
    ours, theirs = trained(base, old + mine), trained(base, old + other)
    result = gl.merge(base, ours, theirs).grammar
    assert result.ledger.trees == gl.induce(old + mine + other).ledger.trees
    assert not result.ledger.edits(result.rules, result.rules).any()
    patterns = result.rules.take(result.rules.is_pattern)
    assert len(patterns) > 0
    for rule in patterns:
        known = [numbers(side, str(rule)) for side in (base, ours, theirs) if rule in side.rules]
        assert numbers(result, str(rule)) in known


def test_what_cannot_be_merged_is_named():
    with pytest.raises(GrammarlabError, match="differ in %model"):
        merged(BASE, BASE, shipped(gl.induce(A, "pcfg")))
    with pytest.raises(InputError, match="theirs, line 2"):
        merged("S -> A", "S -> B", "S -> A\nS -> [")
    with pytest.raises(InputError, match="ours, line 2: a merge has marked"):
        merged("", "%include x\n<<<<<<< HEAD\n=======\n>>>>>>> topic\n", "S -> A")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_merges_and_diffs_with_the_manuals_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    (settings,) = (b for b in shell_blocks("docs/updating.md") if "git config" in b.commands)
    written(BASE, updated(BASE, B), updated(BASE, C))
    script = f"""
git config --global user.name Tester; git config --global user.email tester@example.org
git init -qb main work; cd work
{settings.commands}
cp ../base learned.rules; echo '%include learned.rules' > mine.rules
git add .; git commit -qm base; git branch other
cp ../ours learned.rules; echo "{OF} [* 2]" >> mine.rules
git diff; git commit -qam ours; git checkout -q other
cp ../theirs learned.rules; echo "{OF} [* 3]" >> mine.rules; echo "NP -> PRP [0]" >> mine.rules
git commit -qam theirs; git checkout -q main
git merge other || git status --short
"""
    (printed,) = run_blocks([Block(script)], tmp_path)
    assert "a/learned.rules" in printed and "reweighted" in printed.replace("-", "")
    assert f"+{OF} [* 2]" in printed
    assert "M  learned.rules\nUU mine.rules" in printed
    assert_counts(gl.load("work/learned.rules"), A + B + C)
    assert Path("work/mine.rules").read_text() == (
        f"%include learned.rules\n<<<<<<< ours\n{OF} [* 2]\n=======\n{OF} [* 3]\n>>>>>>> theirs\n"
        "NP -> PRP [0]\n"
    )

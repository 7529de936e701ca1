"""A grammar that is given trees counts each of them once, and keeps its hand edits."""

import re
from random import Random

import pytest
from pipelines import TEST_TREES, TREES, counts_of, pipe, result_of, text_of, without

import grammarlab as gl
from grammarlab.formats.load import dump, loads
from grammarlab.formats.treebank import parse_trees
from grammarlab.grammar.ledger import Ledger
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable

NEW = parse_trees(
    "".join(
        f"(TOP (S (VP (VB {verb}) (NP (DT the) (NN {noun})) (PRT (RP up))) (. !)))\n"
        for verb in ("zip", "wrap", "pack")
        for noun in ("tent", "kayak", "parka", "sledge")
    ),
    "new.mrg",
)
MORE = TEST_TREES[:20]


@pytest.fixture(scope="module")
def shipped():
    society = gl.evolve(gl.distribute(gl.induce(TREES), agents=1), generations=1)
    return dump(gl.select(society, agent=0)).decode()


@pytest.fixture
def treebank(tmp_path):
    def option(trees):
        (tmp_path / "trees.mrg").write_text(text_of(trees))
        return f"--treebank {tmp_path / 'trees.mrg'}"

    return option


def rule_counts(grammar):
    return counts_of(grammar.rules.take(~grammar.rules.is_pattern & ~grammar.rules.is_mutant))


def unrecorded(text):
    return re.sub(r"^%(counted|checksum) .*\n", "", text, flags=re.M)


def edited(text):
    for rule in "NP -> PRP", "NN -> 'waiter'", "NP -> DT NN", "NP -> NNP", "NP -> NP PP":
        text = without(text, rule)
    return text + "NP -> NN JJ JJ JJ [2]\nNP -> DT NN [5]\nNP -> NNP [7 pinned]\nNP -> NP PP [0]\n"


@pytest.mark.parametrize(
    ("given", "option", "whole", "notice"),
    [
        (TREES, "", TREES, "0 of 60 trees are new"),
        (TREES[:20], "", TREES, "0 of 20 trees are new"),
        ([*TREES, MORE[0]], "", [*TREES, MORE[0]], "1 of 61 trees is new"),
        ([*MORE, *TREES], "", [*TREES, *MORE], "20 of 80 trees are new"),
        (MORE, "", [*TREES, *MORE], "20 of 20 trees are new"),
        (3 * [TREES[0]], "", [*TREES, TREES[0], TREES[0]], "2 of 3 trees are new"),
        (TREES[:5], "--add", [*TREES, *TREES[:5]], "5 of 5 trees are new"),
        ([*TREES[9:], *MORE], "--replace", [*TREES[9:], *MORE], "and 9 counted out"),
    ],
)
def test_each_tree_counts_once(run, shipped, treebank, given, option, whole, notice):
    stage = "evolve --generations 1" if option == "--replace" else "distribute"
    line = f"{stage} --agents 1 {treebank(given)} {option}"
    evolved = run(*line.split(), stdin=shipped)
    assert notice in evolved.stderr
    grammar, anew = result_of(run, "select", evolved.data), gl.induce(whole)
    assert rule_counts(grammar) == rule_counts(anew) and grammar.ledger == anew.ledger


@pytest.mark.parametrize("model", ["", "pcfg", "pcfg --horizontal 1 --vertical 2"])
@pytest.mark.parametrize("keeps", ["", "--keep-trees"])
def test_any_induced_grammar_counts_trees_in(run, treebank, model, keeps):
    induce = f"induce --model {model or 'patterns'}"
    line = f"{induce} | select {keeps} | distribute {treebank([*TREES[30:], *MORE])} | select"
    anew = loads(pipe(run, induce, text_of([*TREES, *MORE])))
    assert rule_counts(result_of(run, line, text_of(TREES))) == rule_counts(anew)


@pytest.mark.parametrize(
    ("given", "option", "whole"),
    [
        (MORE, "", [*TREES, *MORE]),
        ([*TREES, *MORE], "", [*TREES, *MORE]),
        ([*TREES[9:], *MORE], "--replace", [*TREES[9:], *MORE]),
    ],
)
def test_hand_edits_outlive_updates(run, shipped, treebank, given, option, whole):
    before, anew = rule_counts(gl.induce(TREES)), rule_counts(gl.induce(whole))
    del anew["NP -> PRP"], anew["NN -> 'waiter'"]
    anew["NP -> DT NN"] += 5 - before["NP -> DT NN"]
    anew |= {"NP -> NN JJ JJ JJ": 2, "NP -> NNP": 7, "NP -> NP PP": 0}
    text = pipe(run, f"distribute {treebank(given)} {option} | select", edited(shipped))
    assert rule_counts(loads(text)) == anew
    again = f"distribute {treebank([*whole, *NEW])} | select"
    again = pipe(run, f"distribute {treebank(whole)} --replace | select", pipe(run, again, text))
    assert rule_counts(loads(again)) == anew


@pytest.mark.parametrize("whole", [[*TREES, *MORE], [*TREES[9:], *MORE]])
def test_replacing_makes_up_for_a_pin_that_was_lifted(run, shipped, treebank, whole):
    pinned = re.sub(r"^(NP -> DT NN +\[\d+)", r"\1 pinned", shipped, flags=re.M)
    lifted = pipe(run, f"distribute {treebank(MORE)} | select", pinned).replace(b" pinned]", b"]")
    assert rule_counts(loads(lifted))["NP -> DT NN"] == rule_counts(gl.induce(TREES))["NP -> DT NN"]
    grammar = result_of(run, f"distribute {treebank(whole)} --replace | select", lifted)
    assert rule_counts(grammar) == rule_counts(gl.induce(whole))


def test_a_commented_line_outlives_its_trees_but_their_count_does_not(run, treebank):
    text = pipe(run, "induce | select", text_of([*TREES, *NEW]))
    text = re.sub(rb"^(VB -> 'zip' .*)", rb"\1  # mine", text, flags=re.M)
    for trees, count in (TREES, 0.5), ([*TREES[1:], *NEW], 4):
        text = pipe(run, f"distribute {treebank(trees)} --replace | select", text)
        assert rule_counts(loads(text))["VB -> 'zip'"] == count and b"# mine" in text


@pytest.mark.parametrize("whole", [TREES, TREES[9:]])
def test_words_from_text_outlive_a_replaced_treebank(run, shipped, treebank, whole):
    heard = gl.evolve(loads(shipped.encode()), text=2 * ["The cook nibbled the bread ."])
    grammar = result_of(run, f"distribute {treebank(whole)} --replace | select", dump(heard))
    assert rule_counts(grammar)["VBD -> 'nibbled'"] == 0.5


def test_a_hand_written_grammar_counts_only_its_own_rules(run, treebank):
    typed = "S -> NP VP .\nNP -> DT NN | 'nobody'\nVP -> VBD NP\n"
    typed += "DT -> 'the'\nNN -> 'soup'\nVBD -> 'ate'\n. -> '.'\n"
    first = pipe(run, f"distribute {treebank(TREES)} | select", typed)
    for trees, option in ([*TREES, *MORE], ""), (MORE, "--replace"):
        anew = loads(pipe(run, f"distribute {treebank(trees)} | select", typed))
        updated = loads(pipe(run, f"distribute {treebank(trees)} {option} | select", first))
        assert rule_counts(updated) == rule_counts(anew) and updated.settings.model is None


def test_without_a_record_doubtful_trees_are_refused(run, shipped, treebank):
    old, anew = unrecorded(shipped) + "NP -> NN JJ JJ JJ [2]\n", gl.induce([*TREES, *MORE])
    refusal = run("evolve", *treebank([*TREES, *MORE]).split(), stdin=old)
    assert refusal.code == 2 and "--replace" in refusal.stderr and "--add" in refusal.stderr
    for trees, option in ([*TREES, *MORE], "--replace"), (MORE, "--add"):
        text = pipe(run, f"distribute {treebank(trees)} {option} | select", old)
        assert rule_counts(loads(text)) == rule_counts(anew) | {"NP -> NN JJ JJ JJ": 2}
        again = run("distribute", *treebank(TREES).split(), stdin=text)
        assert again.code == (2 if option == "--add" else 0)
    assert "12 of 12" in run("distribute", *treebank(NEW).split(), stdin=old).stderr


@pytest.mark.parametrize("has_record", [True, False])
def test_text_undoes_no_edit_of_a_selected_grammar(run, shipped, tmp_path, has_record):
    (tmp_path / "text").write_text("The waiter sliced the bread .\nThe cook nibbled the bread .\n")
    text = without(without(shipped, "NN -> 'waiter'"), "NN -> 'bread'") + "NN -> 'bread' [1]\n"
    text = text if has_record else unrecorded(text)
    for _ in range(2):
        text = pipe(run, f"evolve --text {tmp_path / 'text'} | select", text)
    counts = rule_counts(loads(text))
    assert "NN -> 'waiter'" not in counts
    assert (counts["NN -> 'bread'"], counts["VBD -> 'nibbled'"]) == (1, 0.5)


def test_new_trees_add_their_rules_words_and_patterns(shipped):
    before = loads(shipped.encode())
    after = gl.select(gl.evolve(gl.distribute(before, agents=1, trees=NEW), 1), agent=0)
    assert gl.Parser(after).parse("zip the kayak up !").tree == NEW[1]
    assert gl.Parser(before).parse("zip the kayak up !").tree != NEW[1]
    assert before.rules.among(after.rules).mean() > 0.98
    assert (after.rules.is_learned & ~after.rules.among(before.rules)).any()


@pytest.mark.parametrize("edits", [0, 1, 30, 200, 900])
def test_the_checksum_tells_each_edit_or_says_that_it_cannot(edits):
    rng, rules = Random(edits), [Rule("N", (str(word),)) for word in range(2000)]
    counts = [rng.choice([0, 0.25, 1, 2, 90_000]) for _ in rules]
    ledger, changed = Ledger.of([], RuleTable.of(rules, counts)), counts.copy()
    for row in rng.sample(range(len(rules)), edits):
        changed[row] = rng.choice([0, 0.07, 3, 10**6])
    table = RuleTable.of(rules, changed)
    found = ledger.edits(table.take(table.counts[0] > 0), rules)
    due = [now - was for now, was in zip(changed, counts, strict=True)]
    assert found is None if edits == 900 else found == pytest.approx(due)


def test_the_record_holds_no_text_and_survives_shuffling(shipped):
    lines = re.findall(r"^%(?:counted|checksum) .*\n", shipped, re.M)
    assert all(re.fullmatch(r"%counted [0-9a-f]{12}\n", line) for line in lines[:60])
    shuffled = unrecorded(shipped) + "".join(lines[::-1])
    assert loads(shuffled.encode()).ledger == loads(shipped.encode()).ledger


@pytest.mark.parametrize("damage", [r"^%checksum 07 .*\n", r"(?<=^%counted )\w"])
def test_a_damaged_record_is_named(run, shipped, damage):
    result = run("select", stdin=re.sub(damage, "", shipped, count=1, flags=re.M))
    assert result.code == 2 and "--replace" in result.stderr

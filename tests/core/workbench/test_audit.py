import json

import owls
import pytest
from paths import EXAMPLES

import grammarlab as gl
from grammarlab.formats.rulefile import read_rules
from grammarlab.ranking import Ranking
from grammarlab.running import Run
from grammarlab.tree.spans import spans
from grammarlab.workbench.audit.judges import Panel
from grammarlab.workbench.audit.relabelling import relabelled
from grammarlab.workers import Workers

TRAIN = EXAMPLES / "train.mrg"


@pytest.fixture(scope="module")
def clean():
    return [*dict.fromkeys(gl.read_treebank(TRAIN))][:150]


def with_label(tree, old, new):
    return relabelled(tree, [span.label for span in spans(tree)].index(old), new)


def test_spoiled_labels_come_first_and_are_put_right(clean):
    trees = clean.copy()
    for number, old, new in (5, "NP", "VP"), (60, "VP", "PP"), (110, "NP", "PN"):
        trees[number] = with_label(trees[number], old, new)
    top = {one.number: one for one in gl.audit(trees)[:5]}
    for number, label in (5, "VP"), (60, "PP"), (110, "PN"):
        one = top[number]
        assert (one.phrase.label, one.is_lacking, one.mistake.kind) == (label, False, "label")
        assert one.preferred == clean[number] and one.confidence > 0.99


def test_a_lost_bracket_is_found(clean):
    number = next(n for n, t in enumerate(clean) if "(PP (IN in) (NP (DT the) (NN " in str(t))
    tree = clean[number]

    def flat(node):
        if isinstance(node, str):
            return node
        if node.label == "PP" and node.children[0].children == ("in",):
            return node._replace(children=(node.children[0], *node.children[1].children))
        return node._replace(children=tuple(map(flat, node.children)))

    top = gl.audit([*clean[:number], flat(tree), *clean[number + 1 :]])[:5]
    (one,) = (one for one in top if one.number == number)
    assert one.is_lacking and one.phrase.label == "NP" and one.preferred == tree


def test_copies_do_not_vouch_for_each_other(clean):
    trees = clean.copy()
    for place in range(0, 150, 15):
        trees.insert(place, with_label(clean[5], "NP", "VP"))
    assert {one.number for one in gl.audit(trees)[:13]} >= {*range(0, 150, 15)}


def test_no_judge_has_heard_the_tree(clean, monkeypatch):
    from grammarlab.workbench.audit import judges

    heard, learn, taught = [], judges.learn, judges._taught

    def listening(forests, corpus, *rest):
        heard.append({tree for fold in corpus.folds for tree in fold.tolist()})
        return learn(forests, corpus, *rest)

    def named(*arguments):
        taught(*arguments)
        return heard[-1]

    monkeypatch.setattr(judges, "learn", listening)
    monkeypatch.setattr(judges, "_taught", named)
    panel = Panel(clean[:40], 0, Run(Workers(1)))
    for number in range(40):
        own = panel._judges[panel._fold[number]]
        assert len(own) == 2 and all(trees and number not in trees for trees in own)


def test_the_command_gives_files_and_lines(run, clean, tmp_path):
    first, second = tmp_path / "a.mrg", tmp_path / "b.mrg"
    first.write_text("".join(f"{tree}\n" for tree in clean[:100]))
    spoiled = with_label(clean[102], "NP", "P\x1b[2JN")
    texts = [str(t).replace(" (VP", "\n (VP", 1) for t in (*clean[100:102], spoiled, *clean[103:])]
    second.write_text("\n\n".join(texts))
    results = [run("audit", first, second, "--top", 2, "--json", "-j", jobs) for jobs in (1, 2)]
    assert results[0].data == results[1].data
    found = json.loads(results[0].stdout)
    odds = [one["odds"] for one in found["suspects"]]
    assert found["trees"] == 150 and len(odds) == 2 and odds == sorted(odds, reverse=True)
    (one,) = (one for one in found["suspects"] if one["tree"] == str(spoiled))
    assert (one["file"], one["line"], one["preferred"]) == (str(second), 7, str(clean[102]))
    text = run("audit", first, second, "--top", 4).stdout
    assert f"{second}:7: doubted [P\\x1b[2JN " in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ((), owls.LOW * 30, "20 different trees or more, not 1"),
        ((), "owls catch mice\n", "--grammar"),
        (("--input", "words"), "owls\n", "add --grammar"),
        (("--grammar", "-"), owls.AFTER, "only one input"),
        (("a", "b", "--grammar", "g"), "", "one file"),
    ],
)
def test_misuse_gets_a_remedy(run, arguments, stdin, message):
    result = run("audit", *arguments, stdin=stdin)
    assert result.code == 2 and message in result.stderr


SENTENCES = ["owls catch mice", "", "owls catch mice on water", "the the", "owls catch mice"]


def test_unparsed_and_then_ambiguous_sentences_are_worth_annotating():
    found = gl.worth_annotating(read_rules(owls.BEFORE), SENTENCES)
    assert [(one.number, one.needs_rules) for one in found] == [(3, True), (2, False), (0, False)]
    _, low = Ranking(gl.Parser(read_rules(owls.BEFORE)), SENTENCES[2]).kbest(2)
    assert found[1].errors == pytest.approx(low.share) and found[2].errors == pytest.approx(0)


def test_a_sentence_that_has_a_tree_is_not_worth_annotating(clean):
    found = gl.worth_annotating(gl.induce(clean[:30]), [t.sentence().words for t in clean[28:32]])
    assert {one.number for one in found} == {2, 3}


def test_the_command_ranks_sentences(run, tmp_path):
    (tmp_path / "g.rules").write_text(owls.BEFORE)
    arguments = "audit", "--grammar", tmp_path / "g.rules", "--top", 2
    found = json.loads(run(*arguments, "--json", stdin="\n".join(SENTENCES)).stdout)
    assert [one["line"] for one in found["sentences"]] == [4, 3] and found["new"] == 3
    assert ":4: no parse: no rules join" in run(*arguments, stdin="\n".join(SENTENCES)).stdout


def test_a_large_treebank_is_judged_whole(clean, monkeypatch):
    monkeypatch.setattr("grammarlab.games.contrastive.forests._PART", 10)
    assert all(map(Panel(clean[:30], 0, Run(Workers(1))).has_parsed, range(30)))

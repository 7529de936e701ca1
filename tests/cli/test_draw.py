import re
from importlib.resources import files
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from grammarlab.base.limits import MAX_DEPTH
from grammarlab.formats.drawing import draw_svg, draw_text
from grammarlab.formats.figures import Figure, contrast
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, unmatched

ONE = "(TOP (S (NP (PRP I)) (VP (VBD offered) (NP (DT some) (NN bear) (NNS hugs)))))"
TWO = "(TOP (S (NP (PRP I)) (VP (VBD offered) (NP (DT some) (NN bear)) (NP (NNS hugs)))))"
HOSTILE = ("<script>alert&</script>", "[bold]", "\x1b[31m", "\u202eright", "\uffff", "\U000f0000")


def plain(figure, width=None):
    return [line.plain for line in draw_text(figure, width)]


def svg_texts(svg):
    return list(ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))


def flat(words):
    return Tree("S", tuple(Tree("X", (word,)) for word in words))


def test_unmatched_nodes_go_by_their_place():
    assert unmatched(read_tree(TWO), read_tree(ONE)) == {6: Span("NP", 2, 4), 9: Span("NP", 4, 5)}
    doubled = read_tree("(NP (NP (NN dog)))")
    assert list(unmatched(doubled, read_tree("(NP (NN dog))")).values()) == [Span("NP", 0, 1)]


def test_text_marks_only_what_differs():
    first, second = map(plain, contrast(read_tree(ONE), read_tree(TWO), ("one", "two")))
    assert re.findall(r"\*\w+\*", "\n".join(first)) == ["*NP*"]
    assert re.findall(r"\*\w+\*", "\n".join(second)) == ["*NP*", "*NP*"]
    assert (first[0], first[-1].split()) == ("one", ["I", "offered", "some", "bear", "hugs"])


def test_wide_and_combining_characters_stay_under_their_tags():
    words = ["京都大学附属図書館", "e\u0301te\u0301s", "は", "end"]
    *_, stems, leaves = plain(Figure(flat(words)))
    columns = [stem.start() for stem in re.finditer("│", stems)]
    for word, column in zip(words, columns, strict=True):
        start = cell_len(leaves[: leaves.index(word)])
        assert start <= column < start + cell_len(word)


def test_a_wide_tree_is_cut_between_words():
    words = [f"word{number}" for number in range(30)]
    lines = plain(Figure(flat(words)), 40)
    assert max(map(cell_len, lines)) <= 40
    assert re.findall(r"word\d+", "\n".join(lines)) == words
    assert "x" * 60 in "".join(plain(Figure(flat(["a", "x" * 60, "b"])), 40))


def test_words_stay_text():
    shown = [*HOSTILE[:2], r"\x1b[31m", r"\u202eright", r"\uffff", HOSTILE[-1]]
    assert plain(Figure(flat(HOSTILE)))[-1].split() == shown
    svg = draw_svg([Figure(flat(HOSTILE), "<b>")])
    assert [t.text for t in svg_texts(svg) if t.text not in "SX"] == ["<b>", *shown]


def test_svg_underlines_what_differs():
    svg = draw_svg(contrast(read_tree(ONE), read_tree(TWO), ("one", "two")))
    holders = ElementTree.fromstring(svg).iterfind(".//*[@text-decoration='underline']")
    assert ["".join(holder.itertext()) for holder in holders] == ["NP"] * 3


@pytest.mark.parametrize("form", ["text", "svg"])
def test_the_deepest_tree_allowed(run, form):
    depth = MAX_DEPTH - 1
    result = run("draw", "--format", form, stdin="(TOP " + "(A " * depth + "w" + ")" * (depth + 1))
    assert result.code == 0
    assert len(re.findall(r"\bA\b", result.stdout)) == depth


def test_command_picks_sentences_and_the_format_by_name(run, tmp_path):
    toy = files("grammarlab.examples") / "bear-hugs.mrg"
    assert run("draw", toy, "-s", 6, "-o", tmp_path / "tree.svg").code == 0
    texts = [text.text for text in svg_texts((tmp_path / "tree.svg").read_text())]
    assert texts[0] == "Sentence 6"
    assert "saw" in texts and "offered" not in texts


def test_command_compares_two_files(run, tmp_path):
    (tmp_path / "gold.mrg").write_text(f"{ONE}\n{ONE}\n")
    arguments = ("draw", "--against", tmp_path / "gold.mrg")
    assert "Sentence 1, the same in both" in run(*arguments, stdin=f"{ONE}\n{TWO}\n").stdout
    different = run(*arguments, "--different", stdin=f"{ONE}\n{TWO}\n").stdout
    assert "Sentence 1" not in different and different.count("*NP*") == 3


def test_words_beside_phrases_are_drawn(run):
    result = run("draw", stdin="(S (NP the (N dog)) barks)\n")
    assert result.stdout.splitlines()[-1].split() == ["the", "dog", "barks"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ((), "", "empty"),
        ((), f"{ONE}\n{ONE[:-1]}\n", "line 2"),
        (("-s", 2), ONE, "choose from 1 to 1"),
        (("--different",), ONE, "--against"),
        (("-o", "tree.png"), ONE, ".svg"),
        (("--against", "gold.mrg"), f"{ONE}\n{ONE}", "has 2 trees and gold.mrg has 1"),
        (("--against", "gold.mrg"), ONE.replace("hugs", "cubs"), "sentence 1 has other words"),
    ],
)
def test_trouble(run, tmp_path, monkeypatch, arguments, stdin, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gold.mrg").write_text(ONE)
    result = run("draw", *arguments, stdin=stdin)
    assert (result.code, result.stdout) == (2, "")
    assert message in result.stderr


def test_function_tags_are_drawn_unless_only_one_side_has_them(run, tmp_path):
    tagged, bare = "(S (NP-SBJ-1 (N we)) (V go))", tmp_path / "bare.mrg"
    bare.write_text("(S (NP (N we)) (V go))")
    assert "NP-SBJ " in run("draw", stdin=tagged).stdout
    compared = run("draw", "--against", bare, stdin=tagged)
    assert "*" not in compared.stdout and "function tags are left out" in compared.stderr
    assert "*NP-SBJ*" in run("draw", "--against", bare, "--keep-functions", stdin=tagged).stdout

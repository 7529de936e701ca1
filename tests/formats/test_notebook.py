"""What Jupyter gets from `_repr_svg_` and `_repr_html_`."""

import subprocess
import sys
from xml.etree.ElementTree import fromstring

import pytest

import grammarlab as gl
from grammarlab.formats.rulefile import read_rules
from grammarlab.tree import Tree, Treebank

WORD, LABEL = "<script>alert&amp;$x$</script>", "<b>"
GRAMMAR = read_rules(f"S -> {LABEL} V\n{LABEL} -> '{WORD}' | 'owls'  # <i>note</i>\nV -> 'hoot'")
TREE = Tree("S", (Tree(LABEL, (WORD,)), Tree("V", ("hoot",))))


def text_of(markup):
    """What a reader sees. The markup must be well formed, and hold no element of the user's."""
    root = fromstring(markup)
    tags = {element.tag.rpartition("}")[2] for element in root.iter()}
    assert not tags & {"script", "b", "i", "a"} and "mathjax_ignore" in root.get("class")
    return " ".join(" ".join(root.itertext()).split())


def test_trees_and_parses_are_drawn():
    parser = gl.Parser(GRAMMAR)
    for value in (TREE, parser.parse([WORD, "hoot"])):
        assert text_of(value._repr_svg_()) == f"S {LABEL} {WORD} V hoot"
    failed = text_of(parser.parse(["<i>\x1b", "hoot"])._repr_svg_())
    assert failed.startswith("No full parse: unknown word: <i>\\x1b")


def test_a_treebank_shows_its_first_trees():
    text = text_of(Treebank([TREE] * 1200)._repr_svg_())
    assert text.count(WORD) == 5 and "Tree 5 of 1,200" in text


def test_what_cannot_be_drawn_is_left_to_repr():
    deep = TREE
    for _ in range(2000):
        deep = Tree("S", (deep,))
    for value in (deep, Treebank(), gl.Parser(GRAMMAR).parse("")):
        assert value._repr_svg_() is None


def test_a_grammar_shows_its_lines_but_not_thousands():
    text = text_of(GRAMMAR._repr_html_())
    assert f"{LABEL} -> '{WORD}'" in text and "hand-written" in text
    large = read_rules("S -> " + " | ".join(f"'w{n}'" for n in range(3000)))._repr_html_()
    assert len(large) < 5000 and "3,000" in large and "--" not in text_of(large)


def test_a_diff_shows_its_changes():
    after = read_rules(f"S -> {LABEL} V\n{LABEL} -> 'owls'\nV -> 'hoot'")
    assert f"- {LABEL} -> '{WORD}'" in text_of(gl.diff(GRAMMAR, after)._repr_html_())
    assert "the same" in text_of(gl.diff(after, after)._repr_html_())


@pytest.mark.parametrize(("parses", "f1"), [([TREE, None], "66.67"), ([], "0.00")])
def test_scores_show_their_table(parses, f1):
    assert f"F1 {f1}" in text_of(gl.score([TREE] * len(parses), parses)._repr_html_())


def test_a_value_needs_no_other_import_to_show_and_loads_no_view_before():
    script = (
        "import sys; from grammarlab.tree import Tree\n"
        "assert 'rich' not in sys.modules\n"
        "assert 'hoot' in Tree('V', ('hoot',))._repr_svg_()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

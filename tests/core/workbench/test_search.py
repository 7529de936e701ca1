import io

import pytest
from owls import HIGH, LOW

import grammarlab as gl
from grammarlab.cli.listing import write_listing
from grammarlab.formats.rulefile import read_rule
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.views.search_text import highlighted
from grammarlab.workbench.search import Query

RAW = """\
( (S (NP-SBJ (NN Owls))
     (VP (VB catch) (NP (-NONE- *)) (NP (NN mice)))) )

( (S (NP-SBJ (NN Mice)) (VP (VB hide))) )
"""


def top(tree):
    return f"(TOP {tree})\n"


@pytest.fixture
def found(run):
    def found(*args, trees=f"{LOW}\n{HIGH}\n"):
        result = run("search", *args, stdin=trees)
        assert result.code == 0, result.stderr
        return result.stdout

    return found


@pytest.mark.parametrize(
    ("line", "trees"),
    [
        ("NP -> ... PP ... {if PP.first='OF'} [* 6.2]  # 8 uses", [LOW]),
        ("VP -> VB NP PP [10 * 0.7 pinned]", [HIGH]),
        ("%forbid VP -> ... PP", [HIGH]),
        ("VB -> 'catch' [20]", [LOW]),
        ("PP -> (IN 'on') NP [a: 3]", [HIGH]),
        ("NP^VP -> DT NN [3]", [HIGH]),
        ("VB -> 'put' [0.5] | 'hide' [0.25] | 'catch' [0.25]", [LOW, HIGH]),
        ("PP", [LOW, HIGH]),
    ],
)
def test_any_line_of_a_grammar_is_a_query(found, line, trees):
    assert found(line) == "".join(map(top, trees))


def test_counts_and_phrases(found):
    assert found("NP -> NN", "--count") == "2\n"
    assert found("NP -> NN", "--count", "--phrase") == "4\n"
    assert found("NP {if first='the'}", "--phrase", trees=LOW).splitlines() == [
        "(NP (NP (DT the) (NN feathers)) (PP (IN of) (NP (NN water))))",
        "(NP (DT the) (NN feathers))",
    ]


def test_trees_are_cleaned_and_located(found, tmp_path):
    path = tmp_path / "raw.mrg"
    path.write_text(RAW)
    assert found("VP -> VB NP", path, "--phrase") == "(VP (VB catch) (NP (NN mice)))\n"
    assert found("NP-SBJ", path, path, "--keep-functions", "--phrase", "-n").splitlines() == 2 * [
        f"{path}:1:(NP-SBJ (NN Owls))",
        f"{path}:4:(NP-SBJ (NN Mice))",
    ]


def test_no_match_is_no_failure(run):
    result = run("search", "NP-TMP -> NN", stdin=RAW)
    assert (result.code, result.stdout) == (0, "")
    assert "no tree matches" in result.stderr


@pytest.mark.parametrize(
    ("line", "stdin", "says"),
    [
        ("NP -> DT (...) [3]", LOW, "write ... for children"),
        ("NP {if length='7'}", LOW, "write '6-10'"),
        ("NP -> {if", LOW, "column"),
        ("NP", "owls catch mice\n", "plain sentences"),
        ("NP", "", "empty"),
    ],
)
def test_trouble(run, line, stdin, says):
    result = run("search", line, stdin=stdin)
    assert (result.code, result.stdout) == (2, "") and says in result.stderr


def test_from_python():
    (hit,) = gl.search("VP -> ... PP | VB NP PP", map(read_tree, [LOW, HIGH]))
    assert (hit.number, [(match.start, match.end) for match in hit.matches]) == (1, [(1, 6)])


def test_colour_marks_only_the_match(monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    tag = read_tree("(A \x1b)")
    tree = tag._replace(label="S", children=(tag, tag))
    text = highlighted(tree, Query(read_rule("A {if after=''}"))(tree))
    write_listing(terminal := Terminal(), [text])
    assert text.plain == r"(S (A \x1b) (A \x1b))"
    assert terminal.getvalue().startswith(b"(S (A \\x1b) \x1b[1;31m")

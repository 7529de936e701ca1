"""Layouts that are read, or named with a remedy. Each remedy is carried out."""

import re
import shutil
import subprocess

import pytest

from grammarlab.errors import InputError
from grammarlab.formats.load import loads
from grammarlab.formats.treebank import parse_trees

OWLS = "(TOP (S (NP (N Owls)) (VP (V hoot))))"
CLAUSE = OWLS[5:-1]


def cleaned(text, **options):
    return [str(tree) for tree in parse_trees(text, **options)]


def obeyed(message, program, path):
    """The output of the command that a message gives."""
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    script = re.search(rf"{program} (-\w) '(.*)' FILE", message).groups()
    return subprocess.run([program, *script, path], capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "text",
    [
        "[S [NP [N Owls] ] [VP [V hoot] ] ]",
        "# a remark\n[S[NP[N Owls]][VP[V hoot]]]",
        "[ [S\n  [NP-SBJ [N Owls]]\n  [VP [V hoot]]] ]",
        "[ROOT\n  [S [NP [N Owls]] [VP [V hoot]]]]",
        "[_S [_NP [_N Owls]] [_VP [_V hoot]]]",
        "% qtree\n\\Tree [.S [.NP [.N Owls ] ] [.VP [.V hoot ] ] ]",
        "\\begin{forest}\n[S [NP [N [Owls]]] [VP [V [hoot]]]]\n\\end{forest}",
    ],
)
def test_square_brackets(text):
    assert cleaned(f"{text}\n{text}\n") == [OWLS] * 2


def test_round_brackets_and_stops_are_words_in_square_ones():
    assert cleaned("[s [p (] [n x] [. .]]") == ["(TOP (s (p -LRB-) (n x) (. .)))"]


@pytest.mark.parametrize("mark", ["-LRB-", "-RSB-", "-LCB-", ",", "``"])
def test_a_mark_without_a_tag_is_its_own(mark):
    assert cleaned(f"(NP (N a)( {mark})(N b))") == [f"(TOP (NP (N a) ({mark} {mark}) (N b)))"]


@pytest.mark.parametrize(
    ("text", "says", "program"),
    [
        ('["S", ["NP", ["N", "Owls"]], ["VP", ["V", "hoot"]]]', "JSON", "jq"),
        (f'{{"id": 1, "tree": "{OWLS}"}}', "JSON", "jq"),
        (f'[\n {{\n  "tree": "{OWLS}"\n }}\n]', "JSON", "jq"),
        (f"-0.41\t( {CLAUSE} )", "scores", "sed"),
        (f"1 -4.1e-02 {OWLS}", "scores", "sed"),
        (f"prob=0.25 {OWLS}", "scores", "sed"),
        (f"-41.5\n{OWLS}", "scores", "sed"),
        (f"-41.5 (TOP\n  {CLAUSE})", "scores", "sed"),
        (f"{OWLS}\t-41.5", "scores", "sed"),
    ],
)
def test_other_trees_are_named_and_the_remedy_works(run, tmp_path, text, says, program):
    (gold := tmp_path / "gold").write_text(OWLS)
    (path := tmp_path / "given").write_text(f"{text}\n")
    for result in (run("trees", path, "--skip-bad"), run("evaluate", gold, path)):
        assert result.code == 2 and says in result.stderr and "line 1" in result.stderr
    mended = obeyed(result.stderr, program, path)
    assert run("trees", stdin=mended).stdout == f"{OWLS}\n"
    assert '"f1": 100' in run("evaluate", gold, "--json", stdin=mended).stdout


def test_columns_are_not_called_plain_sentences(run):
    result = run("trees", stdin="1\tOwls\towl\tNOUN\t2\n")
    assert result.code == 2 and "CoNLL columns" in result.stderr


def test_a_stray_line_in_a_treebank_can_be_skipped():
    assert cleaned(f"{OWLS}\n-41.5\n{OWLS}", skip_bad=True) == [OWLS] * 2


@pytest.mark.parametrize(
    "query",
    [
        *("NP<N", "NP < N", "S<<V", "NP>S", "NP$VP", "NP $+ VP", "NP !< N", "@NP", "/^N/"),
        *("NP.VP", "S < (NP < N)", "__ < N", "NP<,N", "NP=a < N"),
    ],
)
def test_tregex_is_named(run, query):
    result = run("search", query, "--count", stdin=OWLS)
    assert (result.code, result.stdout) == (2, "") and "Tregex" in result.stderr


def test_the_patterns_offered_for_tregex_work(run):
    tree = "(S (VP (V put) (NP (NP (N jars)) (PP (P of) (N jam))) (PP (P on) (N it))) (NP (N we)))"
    offered = re.findall(r" is (\w+ [-{].*?)(?:,|$)", run("search", "NP<PP", stdin=tree).stderr)
    assert [run("search", one, "-c", stdin=tree).stdout for one in offered] == ["1\n"] * 3


def test_a_label_that_no_tree_has_is_named(run):
    result = run("search", "NP -> PRP$ N", stdin=OWLS)
    assert result.code == 0 and "no tree has the label PRP$\n" in result.stderr
    assert run("search", "A<B", "-c", stdin="(A<B (N x))").stdout == "1\n"


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('<s> ::= <n> <v p>\n<n> ::= "owls"\n  | "bats"\n<v p>::="hoot"', "BNF"),
        ("# bare words\n<s> ::= <n> hoot\n<n> ::= owls | bats", "BNF"),
        ("s = n, 'hoot';\nn = 'owls' | 'bats';", "BNF"),
        ("1\tS\tN V # a remark\n2\tN\towls\n1\tN\tbats\n1\tV\thoot", "weight first"),
        ("1.0 S --> N V\n.5 N --> owls\n.5 N --> bats\n1 V --> hoot", "weight first"),
        ("1 S -> N 'hoot'\n2 N -> 'owls'", "weight first"),
        ("S -> N V 1.0\nN -> 'owls' 0.5 | 'bats' 5E-1\nV -> 'hoot' 1.0", "square brackets"),
        ("S -> N V 12\nN -> owls 3 # a remark\nV -> hoot 3", "square brackets"),
        ("S -> N V ; 1\nN -> owls ; 1\nV -> hoot ; 1", "square brackets"),
        ("%start S\nN -> 'owls' (1.0)\nS -> N 'hoot' (1.0)", "square brackets"),
        ("S -> N S|<V-''> [1.0]\nS|<V-''> -> 'hoot' [1.0]\nN -> 'owls' [1.0]", "chomsky"),
        ("S -> # S|<-RRB->\nS|<-RRB-> -> 'hoot'\n# -> 'owls'", "chomsky"),
        (
            "Grammar with 2 productions (start state = S)\n  N -> 'owls'\n  S -> N 'hoot'",
            "NLTK prints",
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_other_grammars_are_named_and_convert_reads_them(run, tmp_path, text, says, newline):
    (path := tmp_path / "given").write_text(f"{text}\n", newline=newline)
    result = run("check", path)
    assert result.code == 1 and says in result.stdout and "grammarlab convert" in result.stdout
    assert run("convert", path, "-o", tmp_path / "new.rules").code == 0
    assert run("parse", "--count", tmp_path / "new.rules", stdin="owls hoot\n").stdout == "1\n"


def test_convert_keeps_weights_and_takes_capitals_for_tags(run):
    converted = run("convert", stdin="S_0 -> NP_0 0.75\nS_0 -> NP_0 ._0 0.25\n").data
    rules = loads(converted).rules
    assert dict(zip(map(str, rules), rules.counts[0], strict=True)) == {
        "S_0 -> NP_0": 0.75,
        "S_0 -> NP_0 ._0": 0.25,
    }


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("<s> ::= <a>\n<a> ::= 'x' [ 'y' ]", "line 2: [ cannot be converted"),
        ("<s> ::= 'x'\n |", "line 2: a rule needs 1"),
        ("S -> A 0.5\nS -> B", "line 2: this rule has no weight"),
        ("S -> A -0.5", "line 1: expected a frequency"),
        ("s --> np, vp.\nnp --> [owls].", "Prolog"),
    ],
)
def test_convert_guesses_at_nothing_else(run, text, says):
    result = run("convert", stdin=text)
    assert result.code == 2 and says in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "0 -> 1 2\n1 -> 'a'\n2 -> 'b'",
        "S -> 'a' # seen 12\nS -> 'b 1'",
        "<s> -> <a>|<b>\n<a> -> 'a'\n<b> -> 'b'",
        "S -> S\\|<A>\nS\\|<A> -> 'a'",
    ],
)
def test_rule_files_that_resemble_other_notations_load(text):
    assert loads(text.encode()).rules


def test_the_line_of_a_bare_number_is_given():
    with pytest.raises(InputError, match=r"line 4: .* square brackets"):
        loads(b"# rules\n\nS -> A [0.5]\nS -> B 0.5\n")

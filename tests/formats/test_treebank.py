import gzip

import pytest

from grammarlab.base.limits import MAX_CHILDREN, MAX_DEPTH, MAX_WORDS
from grammarlab.errors import InputError, LimitError
from grammarlab.formats.treebank import parse_trees, read_tree, read_treebank

OAK = "(TOP (NP (JJ old) (NN oak)))"
ELM = "(TOP (NP (NN elm)))"


def cleaned(text, **options):
    return [str(tree) for tree in parse_trees(text, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "( (NP (JJ old) (NN oak)) )",
        "((NP(JJ old)(NN oak)))",
        "(ROOT (NP (JJ old) (NN oak)))",
        "( (ROOT (NP (JJ old) (NN oak))) (ID wood,1) )",
        "(NP (JJ old) (NN oak))",
        "(\n(NP\n(JJ old)\n\n(NN\noak)\n)\n)",
        "\t( TOP ( NP ( JJ old ) ( NN oak ) ) )  ",
        "# 1) first (\n(NP (JJ old) (NN oak))\n# last",
        "*x* (C) *x*\n<S ID=1>\n(NP (JJ old) (NN oak))\n</S>\n( END_OF_TEXT_UNIT )",
        "/*\nquery: (NP idoms JJ\n*/\n/~*\nold oak\n*~/\n(NP (JJ old) (NN oak))",
        "(NP-SBJ=2 (JJ old) (NN oak) (SBAR (-NONE- 0) (S (-NONE- *T*-1))))",
        "(NP;*OB1* (CODE <p>) (JJ old) (CODE (X y)) (NN oak))",
        "( (NP (JJ old) (NN oak) (CP-REL (WNP-1 0) (C 0) (IP (NP *T*-1) (VB *)))) )",
        "( (NP (CONJ *) (JJ old) (NN oak) (NP *が*)) (ID wood;2))",
    ],
)
def test_many_spellings_give_one_clean_tree(text):
    assert cleaned(text) == [OAK]


@pytest.mark.parametrize(
    "tree",
    [
        "(TOP (UH Ah))",
        "(TOP (INTJ (UH Ah)) (. !))",
        "(TOP (NP (NP (-LRB- -LRB-) (PRP$ its) (N-D-2 ash-ash) (# #) (NN #elm))))",
        "(TOP (ADVP|PRT (SYM \\) (CD 1\\/2) (NN 5'3\") (SYM ->) (N ID) (N CODE)))",
        "(TOP (NP (CD 3\u00a0000) (NN \u2009g\u2028) (N 木（き）)))",
        "(TOP (NP (SYM *) (NN *) (RB *so*) (CD 0) (NN 0) (NN *p)))",
    ],
)
def test_clean_trees_stay_as_they_are(tree):
    assert cleaned(tree) == [tree]
    assert str(read_tree(tree)) == tree


def test_stars_and_zeros_are_words_unless_the_tree_or_the_name_shows_bare_traces():
    doubtful = "( (X (N *) (NUM 0) (C 0)) )"
    whole, pruned = "(TOP (X (N *) (NUM 0) (C 0)))", "(TOP (X (NUM 0)))"
    assert cleaned(doubtful) == [whole]
    assert cleaned(f"( (X (N a) (-NONE- *)) )\n{doubtful}")[1] == whole
    assert cleaned(f"( (X (N a)) (ID 1) )\n{doubtful}\n{whole}")[1:] == [whole, whole]
    assert cleaned("( (X (P *) (NUM 0) (C 0)) (ID 1) )") == [pruned]
    assert cleaned(doubtful, source="saga.psd") == [pruned]


def test_a_tree_without_words_is_named():
    notices = []
    assert cleaned(f"{OAK}\n( (S (-NONE- *)) )\n{ELM}", notice=notices.append) == [OAK, ELM]
    assert "line 2" in notices[0]


def test_function_tags_can_stay_but_indices_go():
    tree = "(S=2 (NP-SBJ-1 (N-1 we)) (VP-3-PRD (V go)))"
    assert cleaned(tree, keep_functions=True) == ["(TOP (S (NP-SBJ (N-1 we)) (VP-PRD (V go))))"]


def test_lemmas_are_dropped_when_asked():
    assert cleaned("(sn (n robles roble) (f .))", lemmas=True) == ["(TOP (sn (n robles) (f .)))"]


@pytest.mark.parametrize(
    ("broken", "line", "says"),
    [
        ("( (S (NP (NN ash))\n  (VP (VB falls)) )", 2, "never closed"),
        ("(S (NP (NN ash)) (VP (VB falls))", 2, "never closed"),
        ("( (S (NP (NN ash))))\n  (VP (VB falls))) )", 3, "closes nothing"),
        ("(S (NN ash)\n  (RB))", 3, "lacks a tag or a word"),
        ("(S\n  (n robles roble))", 3, "--lemmas"),
        ("(S (DT the)\n  (NN grey ash))", 3, "a tag of its own"),
        ("(S (NN ash)\n  (-LRB- () (NN grey) (-RRB- )))", 3, "-LRB- or -RRB-"),
        ("(S (NN ash(es)))", 2, "-LRB- or -RRB-"),
        ("(S (NN ash) falls)", 2, "no tag of its own"),
        ("(DT the) (NN ash)", 2, "outside the tree"),
        ("(S (NN ash))\n  (. .)", 3, "outside the tree"),
        ("(S (NN ash)) 0.5", 2, "with scores"),
        ("Chapter two", 2, "expected a tree"),
        ("()", 2, "lacks a tag or a word"),
    ],
)
@pytest.mark.parametrize("after", [ELM, "(NP (NN elm))"])
def test_a_broken_tree_is_named_and_spoils_no_other(broken, line, says, after):
    text = f"{OAK}\n{broken}\n{after}\n"
    with pytest.raises(InputError, match=says) as caught:
        parse_trees(text, "wood.mrg")
    assert (caught.value.source, caught.value.line) == ("wood.mrg", line)
    notices = []
    assert cleaned(text, skip_bad=True, notice=notices.append) == [OAK, ELM]
    assert len(notices) == 1 and f"line {line}" in notices[0]


def test_a_missing_and_a_spare_bracket_do_not_cancel():
    with pytest.raises(InputError, match="line 1: the tree that opens here"):
        parse_trees("(S (NN ash)\n(S (NN elm)))")


def test_an_unclosed_comment_swallows_no_trees():
    with pytest.raises(InputError, match="line 2: this comment must close"):
        parse_trees(f"{OAK}\n/* note\n{ELM}")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda n: "(TOP " + "(A " * (n - 1) + "a" + ")" * n, MAX_DEPTH),
        (lambda n: "(S " + "(A a)" * n + ")", MAX_CHILDREN),
        (lambda n: "(S " + "(X (A a) (A a) (A a))" * 300 + "(A a)" * (n - 900) + ")", MAX_WORDS),
    ],
)
def test_limits(make, limit):
    assert len(parse_trees(make(limit))) == 1
    with pytest.raises(LimitError, match=f"line 2: .* limit is {limit}"):
        parse_trees(f"{OAK}\n{make(limit + 1)}")
    assert cleaned(f"{make(limit + 1)}\n{OAK}", skip_bad=True) == [OAK]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "earlier command"),
        (b"# nothing\n", "no tree"),
        (b"Oaks grow slowly .\n", "plain sentences"),
        (f"# rules\n%start TOP\nTOP -> NP [1]\n{OAK}\n".encode(), "a grammar"),
        (b"S->NP VP\n", "a grammar"),
        (b"PAR1\x15\x04\x00\xff", "a society"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--skip-bad"]])
def test_other_kinds_of_file_are_called_by_name(run, data, says, options):
    result = run("trees", *options, stdin=data)
    assert (result.code, result.stdout) == (2, "")
    assert says in result.stderr and "standard input" in result.stderr


def test_folders_files_and_gzip(run, tmp_path):
    (tmp_path / "02").mkdir()
    (tmp_path / "02" / "b.mrg.gz").write_bytes(gzip.compress(ELM.encode()))
    (tmp_path / "01.mrg").write_text(OAK)
    (tmp_path / "._01.mrg").write_bytes(b"\0\5")
    (tmp_path / "README").write_text("Trees.")
    result = run("trees", tmp_path, tmp_path / "01.mrg")
    assert result.stdout.splitlines() == [OAK, ELM, OAK]
    assert "left out README" in result.stderr


def test_read_tree_does_not_clean():
    assert str(read_tree("(S-1 saw (-NONE- *) it)")) == "(S-1 saw (-NONE- *) it)"


@pytest.mark.parametrize("line", ["", "oak", "(A)", "(A a", "(A a))", "( (A a))", "(A a) (A a)"])
def test_read_tree_wants_exactly_one_tree(line):
    with pytest.raises(InputError, match="line 7"):
        read_tree(line, "g.rules", 7)


def test_reference_cases(shared, run):
    faults = {"two_words_in_leaf": 2, "leaf_without_word": 3, "missing_close": 2, "raw_brackets": 2}
    cases = [*shared.glob("cases/*.mrg"), *shared.glob("cases/*.psd")]
    assert len(cases) > len(faults)
    for case in cases:
        result = run("trees", case, *(["--encoding", "latin-1"] if case.stem == "latin1" else []))
        if case.stem in faults:
            assert result.code == 2 and f"line {faults[case.stem]}" in result.stderr
        else:
            assert result.data == case.with_suffix(".expected").read_bytes()


def test_the_nltk_sample_cleans_to_the_reference(shared, run, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(shared / "corpora/raw/nltk_data")])
    parts = (shared / f"corpora/wsj-sample/{part}.mrg" for part in ("train", "dev"))
    assert run("trees", "nltk:treebank").data == b"".join(part.read_bytes() for part in parts)


@pytest.mark.parametrize("corpus", ["craft", "keyaki"])
def test_published_files_clean_to_the_reference(shared, corpus):
    reference = b"".join(path.read_bytes() for path in shared.glob(f"corpora/{corpus}/*.mrg"))
    trees = read_treebank(sorted(shared.glob(f"corpora/raw/{corpus}-*")))
    assert {str(tree).encode() for tree in trees} <= set(reference.splitlines())


def test_icelandic_loses_its_traces(shared):
    trees = read_treebank(sorted(shared.glob("corpora/raw/icepahc-*")))
    words = {word for tree in trees for word in tree.sentence().words}
    assert len(trees) == 130
    assert not [word for word in words if word == "0" or word.startswith("*")]

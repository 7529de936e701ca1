"""Bracketed treebanks that depart from the Penn Treebank's habits. All sentences are invented."""

from itertools import permutations

import pytest

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.treebank import parse_trees, read_treebank, stream_treebank
from grammarlab.tree.labels import category

TIDE = "(TOP (S (NP (D the) (N tide)) (V turns)))"


def cleaned(text, **options):
    return [str(tree) for tree in parse_trees(text, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "(S1 (S (NP (D the) (N tide)) (V turns)))",
        "(VROOT (S*MAT (NP*SBJ (D the) (N tide)) (V turns)))",
        "( (METADATA (DATE 1590) (TO A_B:_)) (S (NP (D the) (N tide)) (V turns)) (ID A,1))",
        "(S (CODING-S a:b) (NP (CODING x) (D the) (LB /) (N tide)) (V turns) (ID SEA,4.2))",
        "(S (NP (NUMP *ICH*-2) (NUMP 0) (D the) (N tide)) (NP.e *0*) (V turns))",
        "(S (NP##_## (D##lem=the|n=s## the) (N##lem=ebb-tide## tide)) (V##_## turns))",
        "(S (V 2=turns) (NP (D 0=the) (N 1=tide)))",
        "(S (NP (D 1=the) (N 2=tide)) (V 3=turns))\tcounted from one",
        "7b\t(S (NP (D (the)) (N (tide))) (NP (*-1)) (SBAR (0)) (V (turns)))",
        "( (META (ID-LOCAL a,.1) (COMMENT ) (URL a.b/c))\n"
        "  (S (NP (D the (lemma the)) (N tide (lemma tide) (exp_seg ti-de))) (V turns)))",
    ],
)
def test_annotation_never_becomes_words_or_labels(text):
    assert cleaned(text) == [TIDE]


@pytest.mark.parametrize(
    "tree",
    [
        "(TOP (NP (ID k9) (ID row_2) (N valve)))",
        "(TOP (ID k9) (N valve))",
        "(TOP (VP (LB 被) (IP (NN 风) (VV 吹))))",
        "(TOP (META (NP (N Chapter) (NUM 0))))",
        "(TOP (NP (SYM 1=2) (N holds)))",
        "(TOP (NP (SYM ##) (N C##) (N {a=b})))",
        "(TOP (S (grup-nom (n mar)) (grup-verb (v sube)) (SUBJ+np (H+v-fin sobe))))",
    ],
)
def test_what_only_looks_like_annotation_stays(tree):
    assert cleaned(tree) == [tree]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("IP-MAT=2", "IP"),
        ("NP-subj", "NP"),
        ("Ssub-obj", "Ssub"),
        ("sn-SUJ", "sn"),
        ("grup-nom-SUJ-1", "grup-nom"),
        ("R-SIMPX-MOD", "R-SIMPX"),
        ("ADJP*OC", "ADJP"),
    ],
)
def test_categories(label, expected):
    assert category(label) == expected


def test_an_id_under_a_parser_s_root_is_a_word_unless_it_looks_like_an_identifier():
    assert cleaned("(S1 (ID k9) (N valve))") == ["(TOP (ID k9) (N valve))"]
    assert cleaned("(ROOT (NP (N valve)) (ID 12))") == ["(TOP (NP (N valve)))"]


def test_no_tree_depends_on_its_neighbours():
    texts = [
        "(S (N gauge) (N 0) (C 0) (X *))",
        "( (S (NP *T*-1) (C 0) (V rises)) (ID SEA,1))",
        "(S (NP (-NONE- *)) (ID k9))",
        "(S (grup (n mar)) (grup-nom (n sal)))",
    ]
    alone = {text: cleaned(text)[0] for text in texts}
    for order in permutations(texts):
        assert cleaned("\n".join(order)) == [alone[text] for text in order]


def test_words_with_spaces_are_told_from_the_whole_file():
    texts = ["(S (N thủy triều) (V dâng lên))", "(S (N mặt trăng) (V mọc))"]
    trees = [
        "(TOP (S (N thủy\u00a0triều) (V dâng\u00a0lên)))",
        "(TOP (S (N mặt\u00a0trăng) (V mọc)))",
    ]
    assert cleaned("\n".join(texts)) == trees
    assert cleaned("\n".join(texts[::-1])) == trees[::-1]
    with pytest.raises(InputError, match="--lemmas"):
        parse_trees(texts[0])
    with pytest.raises(InputError, match="--lemmas"):
        parse_trees("(S (n olas ola) (v suben subir) (r ya) (f . .))")


def test_a_few_long_leaves_among_many_trees_are_slips():
    text = "(S (D the) (N high tide))\n" * 2 + f"{TIDE}\n" * 60
    with pytest.raises(InputError, match=r"line 1.*a tag of its own"):
        parse_trees(text)
    assert cleaned(text, skip_bad=True) == [TIDE] * 60


def test_bare_punctuation_is_its_own_tag():
    assert cleaned("(UTT+np (H+n Maré) (!) (»))") == ["(TOP (UTT+np (H+n Maré) (! !) (» »)))"]


LEMMAS = "( (IP (N Öldur-alda) (N a-hluti-a-hluti) (N sjó--sjór) (, -) (. .-.)) (ID SJOR,.1))"
WITHOUT = "(TOP (IP (N Öldur) (N a-hluti) (N sjó-) (, -) (. .)))"


def test_lemmas_after_a_hyphen_are_pointed_out_or_removed():
    notices = []
    (with_lemmas,) = cleaned(LEMMAS, notice=notices.append)
    assert "Öldur-alda" in with_lemmas and "--lemmas" in notices[-1]
    assert cleaned(f"{LEMMAS}\n{with_lemmas}", lemmas=True) == [WITHOUT] * 2


@pytest.mark.parametrize("tree", [WITHOUT, "(TOP (NP (JJ sea-green) (N foam)))"])
def test_lemmas_are_not_removed_twice(tree):
    assert cleaned(tree, lemmas=True) == [tree]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("( (S (NP {turkish=Deniz}{english=sea})) )", "layered leaves.*one layer"),
        ("; 파도\n(NP\t(NP_SBJ 파도/NNG + 가/JKS))", "Sejong.*convert"),
        ('# text = Ebb\n(NP\n    :Head (N :t "ebb"))', "CGEL.*Penn"),
        ("#9:9.[7] NP(Head:Nab:海浪)#。(PERIODCATEGORY)", "Sinica.*NLTK"),
    ],
)
@pytest.mark.parametrize("skip_bad", [False, True])
def test_formats_that_cannot_be_read_are_named(text, says, skip_bad):
    with pytest.raises(InputError, match=says):
        parse_trees(text, skip_bad=skip_bad)


@pytest.mark.parametrize("between", ["\n", "\n\n", "\n#2 The next one\n", "\n#2 a (b\n\n"])
@pytest.mark.parametrize("indent", ["", "   "])
def test_an_unclosed_tree_swallows_no_other(between, indent):
    whole = f"{indent}( (S (NP (D the) (N tide))\n{indent}     (V turns)))"
    notices = []
    text = between.join(["( (NP (N ebb)", whole, whole, whole])
    assert cleaned(text, skip_bad=True, notice=notices.append) == [TIDE] * 3
    assert len(notices) == 1 and "line 1:" in notices[0]


def test_cleaning_is_reported_once_for_all_files(run, tmp_path):
    for name in ("a.mrg", "b.mrg"):
        (tmp_path / name).write_text("( (S (NP-SBJ (-NONE- *)) (V ebb)) (ID 1))")
    assert run("trees", tmp_path).stderr.splitlines() == [
        "cleaning removed 2 empty elements, 2 ID nodes, "
        "function tags and indices from 2 labels (NP-SBJ)"
    ]
    assert run("trees", stdin=TIDE).stderr == ""


def test_other_trees_can_be_read_alike(tmp_path):
    path = tmp_path / "sea.mrg"
    path.write_text("(S (NP-SBJ (n olas ola)) (v suben subir))\n" * 2)
    trees = read_treebank(path, keep_functions=True, lemmas=True, skip_bad=True)
    assert trees.cleaning == trees[:1].cleaning == ("keep-functions", "lemmas")
    assert repr(trees) == "<Treebank of 2 trees, read with keep-functions, lemmas>"
    assert read_treebank([str(path)], cleaning=trees.cleaning) == trees
    with pytest.raises(GrammarlabError, match="'shiny' is no cleaning option"):
        read_treebank(path, cleaning=["shiny"])


def test_trees_stream_with_their_places(tmp_path):
    path = tmp_path / "sea.mrg"
    path.write_text(f"# Tides\n{TIDE}\n\n(NP\n  (N ebb))\n(NP (N")
    stream = stream_treebank(path)
    assert [next(stream)[1:], next(stream)[1:]] == [(str(path), 2), (str(path), 4)]
    with pytest.raises(InputError, match="line 6"):
        next(stream)


def test_reference_dialects(shared, run):
    folder = shared / "cases/dialects"
    options = dict(line.split("\t") for line in (folder / "options.tsv").read_text().splitlines())
    refused = {
        "indexed_leaves_crossing.dbr": "line 2: in this discbracket tree",
        "layered_leaves.train": "line 1: these are layered leaves",
        "sejong.txt": "Sejong",
        "roles_before_brackets.cgel": "CGEL",
        "hash_numbered_sinica.txt": "Sinica",
    }
    assert len(options) + len(refused) == 23
    for name, flags in options.items():
        expected = (folder / name).with_suffix(".expected").read_bytes()
        assert run("trees", folder / name, *flags.split()).data == expected
    for name, says in refused.items():
        result = run("trees", folder / name)
        assert result.code == 2 and says in result.stderr

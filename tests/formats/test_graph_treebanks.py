"""NEGRA export, TIGER-XML and Alpino XML. All sentences are invented."""

import gzip

import pytest
from graph_treebanks import WRITERS, alpino, export, tiger
from hypothesis import given, settings
from hypothesis import strategies as st

from grammarlab.errors import InputError
from grammarlab.formats.treebank import parse_trees, read_treebank
from grammarlab.tree.spans import spans

PLAIN = [
    ("S", [("*V", (2, "tönt")), ("NP", [("N", (1, "A&(B)")), ("D", (0, "Das"))])]),
    ("$.", (3, ".")),
]
PLAIN_TREE = "(TOP (S (NP (D Das) (N A&-LRB-B-RRB-)) (V tönt)) ($. .))"
CROSSING = [
    (
        "S",
        [("VP", [("N", (0, "Tee")), ("*V", (3, "holen"))]), ("*V", (1, "will")), ("N", (2, "er"))],
    )
]

each_format = pytest.mark.parametrize("write", WRITERS)


def cleaned(text, **options):
    return [str(tree) for tree in parse_trees(text, **options)]


@each_format
def test_words_come_in_sentence_order(write):
    assert cleaned(write(PLAIN, 1) + write(PLAIN, 2)) == [PLAIN_TREE] * 2


@each_format
def test_crossing_branches_are_named_skipped_or_raised(write, run):
    text = write(PLAIN, 11) + write(CROSSING, 12)
    line = write(PLAIN, 11).count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}: in sentence 12, .* VP; .*--continuous"):
        parse_trees(text)
    assert cleaned(text, skip_bad=True) == [PLAIN_TREE]
    result = run("trees", "--continuous", stdin=text)
    assert result.stdout.splitlines()[1] == "(TOP (S (N Tee) (V will) (N er) (VP (V holen))))"
    assert "raised crossing branches in 1 tree" in result.stderr


@each_format
def test_a_comma_at_the_root_is_no_crossing(write):
    analysis = [("NP", [("N", (0, "Tee")), ("N", (2, "Brot"))]), ("$,", (1, ","))]
    assert cleaned(write(analysis, 1)) == ["(TOP (NP (N Tee) ($, ,) (N Brot)))"]


@each_format
def test_edge_labels_are_function_tags(write):
    analysis = [("S", [("*VP", [("V", (0, "Geh"))])])]
    assert cleaned(write(analysis, 1), keep_functions=True) == ["(TOP (S (VP-HD (V Geh))))"]


@st.composite
def analyses(draw):
    """Any grouping of the words, with the set of places under each phrase."""
    size = draw(st.integers(1, 7))
    nodes = [(("T", (place, f"w{place}")), {place}) for place in range(size)]
    covered = {}
    for label in "ABCDE"[: draw(st.integers(0, 5))]:
        nodes = draw(st.permutations(nodes))
        taken = nodes[: draw(st.integers(1, 3))]
        covered[label] = set().union(*(places for _, places in taken))
        nodes[: len(taken)] = [((label, [node for node, _ in taken]), covered[label])]
    return [node for node, _ in nodes], covered, size


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(analyses())
def test_raising_keeps_every_word_and_phrase_and_moves_only_what_it_must(case):
    nodes, covered, size = case
    analysis = [("S", nodes)]  # A word at the root would be attached, and cross nothing.
    (tree,), *others = (parse_trees(write(analysis, 1), continuous=True) for write in WRITERS)
    assert others == [[tree]] * len(others)
    assert tree.sentence().words == tuple(f"w{place}" for place in range(size))
    found = {label: set(range(start, end)) for label, start, end in spans(tree)}
    for label, places in covered.items():
        unbroken = max(places) - min(places) < len(places)
        assert found[label] == places if unbroken else found[label] < places


def test_export_headers_comments_and_secondary_edges():
    text = (
        "%% A sample\n#FORMAT 4\n#BOT WORDTAG\n1\tN\tY\tnoun (common\n#EOT WORDTAG\n"
        "#BOS 1 %% first\n7   7   CARD  --  NK  500  SB  501\n#   #   XY  --  NK  500 %% a sign\n"
        "#500  --  NP  --  --  0\n#EOS 1\n"
    )
    assert cleaned(text) == ["(TOP (NP (CARD 7) (XY #)))"]


@pytest.mark.parametrize(
    ("write", "old", "new", "says"),
    [
        (export, "#EOS 2\n", "", "#EOS is missing"),
        (export, "--\t501", "--\t509", "#509 has no line"),
        (export, "D\t--\t--", "D", "lacks a column"),
        (export, "--\t--\t0\n#501", "--\t--\t501\n#501", "its own ancestor"),
        (tiger, 'idref="n2"', 'idref="n9"', "no node's id"),
        (tiger, 'idref="n2"', 'idref="n1"', "two edges"),
        (tiger, ' pos="V"', "", "has no pos"),
        (tiger, "&amp;", "&", "not well-formed"),
        (alpino, 'begin="2"', 'begin="1"', "no position of its own"),
        (alpino, ' cat="NP"', "", "has no cat"),
    ],
)
def test_a_broken_sentence_is_named_and_spoils_no_other(write, old, new, says):
    text = write(PLAIN, 1) + write(PLAIN, 2).replace(old, new) + write(PLAIN, 3)
    with pytest.raises(InputError, match=rf"line \d+.*{says}"):
        parse_trees(text)
    assert cleaned(text, skip_bad=True) == [PLAIN_TREE] * 2


def test_a_bracket_in_an_xml_header_does_not_hide_the_format():
    text = f"<corpus><head>\n(second release)\n</head>\n{tiger(PLAIN, 1)}</corpus>"
    assert cleaned(text) == [PLAIN_TREE]


def test_xml_that_is_cut_short_is_a_fault():
    with pytest.raises(InputError, match="cut short"):
        parse_trees("<corpus><body>\n" + tiger(PLAIN, 1))


@pytest.mark.parametrize("entity", ['"Das"', 'SYSTEM "{}"'])
def test_entities_are_not_expanded(tmp_path, entity):
    other = tmp_path / "other.txt"
    other.write_text("Das")
    head = f"<!DOCTYPE s [<!ENTITY e {entity.format(other.as_uri())}>]>\n"
    with pytest.raises(InputError, match="entities are not expanded"):
        parse_trees(head + tiger(PLAIN, 1).replace("Das", "&e;"))


def test_an_unknown_entity_does_not_vanish_from_its_word():
    text = '<!DOCTYPE s SYSTEM "tiger.dtd">\n' + tiger(PLAIN, 1)
    assert cleaned(text) == [PLAIN_TREE]
    with pytest.raises(InputError, match="undefined entity"):
        parse_trees(text.replace("ö", "&ouml;"))


def test_a_folder_of_xml_in_the_encodings_that_it_declares(tmp_path):
    for name, encoding in (("1.xml", "ISO-8859-1"), ("2.xml", "UTF-16"), ("3.xml.gz", "UTF-8")):
        data = f'<?xml version="1.0" encoding="{encoding}"?>\n{alpino(PLAIN, 1)}'.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    (tmp_path / "about.xml").write_text('<?xml version="1.0"?>\n<about/>')
    assert list(map(str, read_treebank(tmp_path))) == [PLAIN_TREE] * 3
    with pytest.raises(InputError, match="no trees in TIGER-XML or Alpino XML"):
        read_treebank(tmp_path / "about.xml")


@each_format
@pytest.mark.parametrize("word", ["<b>", "äh", "1"])
def test_any_word_at_the_root_leaves_the_phrase_round_it_whole(write, word):
    analysis = [("NP", [("D", (0, "der")), ("N", (2, "Tee"))]), ("X", (1, word))]
    assert cleaned(write(analysis, 1)) == [f"(TOP (NP (D der) (X {word}) (N Tee)))"]


@pytest.mark.parametrize("head", ["hd", "cmp", "rhd", "whd", "crd", "nucl"])
def test_a_raised_alpino_phrase_keeps_its_head(head):
    phrase = ("XP", [("*H", (0, "a")), ("N", (2, "c")), ("N", (3, "d"))])
    text = alpino([("S", [phrase, ("V", (1, "b"))])], 1).replace('"hd"', f'"{head}"')
    assert cleaned(text, continuous=True) == ["(TOP (S (XP (H a)) (V b) (N c) (N d)))"]


def test_alpino_tags_come_from_pt_where_there_is_one():
    text = alpino([("pp", [("pp", (0, "daarmee"))])], 1).replace(" pos=", ' pt="bw" pos=')
    assert cleaned(text) == ["(TOP (pp (bw daarmee)))"]

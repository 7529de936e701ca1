import pytest
from owls import AFTER, HIGH, LOW

from grammarlab.errors import InputError
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.suite import parse_suite, read_suite
from grammarlab.parser import Parser
from grammarlab.parser.judging import judge_all

GRAMMAR = read_rules(AFTER, "owls.rules")


def case(line):
    (found,) = parse_suite([line], GRAMMAR)
    return found


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("owls [VP catch [NP mice]]", "owls [VP catch [NP mice]]"),
        ("  owls\twater/VB  mice ", "owls water/VB mice"),
        ("* the owls", "*the owls"),
        ("∗the owls", "*the owls"),
        ("owls catch mice # as they should", "owls catch mice"),
        ("owls catch mice  #12", "owls catch mice"),
        ("owls cost # 12", "owls cost # 12"),
        (r"\# owls \# mice", "# owls # mice"),
        ("owls catch mice.", "owls catch mice ."),
        ("owls, mice catch [NP the mice].", "owls , mice catch [NP the mice] ."),
        ("[NP owls, mice] catch/VB the water/NN.", "[NP owls , mice] catch/VB the water/NN ."),
        ("[S owls catch mice.]", "[S owls catch mice .]"),
        (
            "owls (grey) catch [NP mice (small)].",
            "owls -LRB- grey -RRB- catch [NP mice -LRB- small -RRB-] .",
        ),
        ("owls [? catch mice ]", "owls [? catch mice]"),
        (r"owls \[sic\] catch", "owls [sic] catch"),
        ("( (S (NP-SBJ (NN owls)) (VP (VB catch))) )", "(S (NP (NN owls)) (VP (VB catch)))"),
        (f"*{LOW}", f"*{LOW}"),
    ],
)
def test_a_line_is_read_as_it_is_meant(typed, meant):
    assert str(case(typed)) == meant


def test_an_escaped_judgement_is_a_word():
    assert (case(r"\* owls").words, case(r"\* owls").starred) == (("*", "owls"), False)
    assert (case(r"\TODO owls").words, case(r"\TODO owls").known) == (("TODO", "owls"), False)
    assert case("TODO *owls").known and case("TODO: *owls").starred


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_keep_their_numbers(tmp_path, encoding):
    path = tmp_path / "owls.suite"
    path.write_bytes("# owls\r\n\r\nowls catch\r\n  # more\r\n*catch".encode(encoding))
    found = [(one.line, str(one)) for one in read_suite(path, GRAMMAR)]
    assert found == [(3, "owls catch"), (5, "*catch")]


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("owls [VP catch mice", "is not closed"),
        ("owls catch mice]", "closes no bracket"),
        ("owls catch [the mice]", r"\[\? the owl\]"),
        ("owls catch [ the mice ]", "names no label"),
        ("owls catch [Np the mice]", r"write \[NP the owl\]"),
        ("owls catch[NP the mice]", "a space on either side"),
        ("owls catch (NP the mice)", "square brackets"),
        ("<<<<<<< HEAD", "delete the marks"),
        ("*", "put its sentence after it"),
        ("?owls catch", "put # before a doubtful one"),
        ("**owls catch", "one star"),
        ("(S (NP (NN owls))", "on one line"),
        (f"{LOW} {LOW}", "one on each line"),
        ("owls " * 2000, "one sentence a line"),
    ],
)
def test_a_bad_line_gets_its_place_and_a_remedy(line, remedy):
    with pytest.raises(InputError, match=f"^my.suite, line 2: .*{remedy}"):
        parse_suite(["owls catch", line], GRAMMAR, "my.suite")


def test_a_file_without_cases_or_of_another_kind_is_refused():
    with pytest.raises(InputError, match="no case"):
        parse_suite(["# owls", ""], GRAMMAR)
    with pytest.raises(InputError, match="line 1: this is a grammar; name the grammar first"):
        parse_suite(AFTER.splitlines(), GRAMMAR)


def test_a_label_that_the_grammar_lacks_is_told():
    told = []
    parse_suite(["*[NPP owls] catch"], GRAMMAR, notice=told.append)
    assert told == ["the suite, line 1: the grammar has no label NPP; check its spelling"]


@pytest.mark.parametrize(
    ("line", "passes"),
    [
        ("owls catch mice", True),
        ("the catch owls the", False),
        ("owls catch [NP the feathers of water]", True),
        ("owls put [NP the feathers on water]", False),
        ("owls water/VB mice", True),
        ("owls catch water/VB", False),
        (HIGH, True),
        (HIGH.replace("put", "catch").replace(" on", " of"), False),
    ],
)
def test_a_star_asks_for_the_opposite(line, passes):
    parser = Parser(GRAMMAR)
    good, starred = judge_all(parser, [case(line), case(f"*{line}")], jobs=1)
    assert good.passed is passes
    assert starred.passed is not passes


@pytest.mark.parametrize(("word", "doubts"), [("water/vb", 1), ("Owls/NNX", 1), ("and/or", 0)])
def test_a_slip_in_a_tag_is_told(word, doubts):
    told = []
    parse_suite([f"*owls {word} mice"], GRAMMAR, notice=told.append)
    assert len(told) == doubts and all("is read as one word" in one for one in told)


@pytest.mark.parametrize("line", ["(2) *owls catch .", "b. *owls catch.", "owls (*the) catch ."])
def test_a_star_inside_a_line_is_told(line):
    told = []
    parse_suite([line, r"\* owls"], GRAMMAR, notice=told.append)
    assert len(told) == 1 and "line 1: this star is read as text" in told[0]


def test_an_accent_may_be_typed_apart():
    grammar = read_rules("S -> N N\nN -> 'caf\u00e9' | 'the\u0301'")
    (found,) = parse_suite(["[S cafe\u0301/N the\u0301]"], grammar)
    assert found.words == ("caf\u00e9", "the\u0301")

import pytest

from grammarlab.errors import InputError
from grammarlab.formats.sentences import read_sentences
from grammarlab.formats.treebank import read_treebank
from grammarlab.tree import Sentence, Tree


@pytest.fixture
def read(tmp_path):
    def read(text, kind="words"):
        (tmp_path / "input").write_bytes(text.encode())
        return list(read_sentences(tmp_path / "input", kind))

    return read


def test_words_go_line_for_line(read):
    sentences = read("Oaks\t grow  .\r\n\r\n \nf(x) 3\u00a0000\u2028g")
    assert [sentence.words for sentence in sentences] == [
        ("Oaks", "grow", "."),
        (),
        (),
        ("f-LRB-x-RRB-", "3\u00a0000\u2028g"),
    ]


def test_a_no_break_space_is_pointed_out_once(read, caplog):
    read("oaks grow\nelms\u00a0fall\nash\u00a0too\n")
    assert len(caplog.messages) == 1 and "line 2: the space U+00A0" in caplog.text


def test_tags_are_split_at_the_last_slash(read):
    assert read("1/2/CD //SYM (/(\n\n", "tagged") == [
        Sentence(("1/2", "/", "-LRB-"), ("CD", "SYM", "-LRB-")),
        Sentence((), ()),
    ]


def test_trees_line_up_with_the_treebank(read, tmp_path):
    text = "( (S (N oaks)\n     (V grow) (-NONE- *)) )\n\n( (CODE <p>) )\n# note\n(NP (N elm))\n"
    sentences = read(text, "trees")
    assert sentences == [Sentence(("oaks", "grow"), ("N", "V")), Sentence(("elm",), ("N",))]
    assert sentences == [tree.sentence() for tree in read_treebank([tmp_path / "input"])]


def test_sentences_past_the_limits_are_still_given(read):
    assert len(read("a " * 5000)[0].words) == 5000
    assert len(read("(S (A a) " * 5000 + ")" * 5000, "trees")[0].words) == 5000


@pytest.mark.parametrize(
    "line", ["( see above )", "(a) (b) or both", "( ( a ) b )", "and/or 1/2", "TCP/IP", "# of oaks"]
)
def test_odd_sentences_are_not_taken_for_another_kind(read, line):
    assert len(read(line)[0].words) == len(line.split())


@pytest.mark.parametrize(
    ("text", "kind", "says"),
    [
        ("(TOP (N oak))\n", "words", "line 1.*--input trees"),
        ("# a corpus\n( (S \n  (N oak)))\n", "words", "line 2.*--input trees"),
        ("(ROOT\n  (N oak))\n", "tagged", "--input trees"),
        ("\nOaks/NNS grow/VBP\n", "words", "line 2.*--input tagged"),
        ("Oaks/NNS\nelms grow/VBP\n", "tagged", "line 2.*--input words"),
        ("# a grammar\nS -> NP VP\n", "words", "a grammar"),
        ("%start S\n", "tagged", "a grammar"),
        ("PAR1\x15\x04", "words", "a society"),
        ("Oaks grow\n", "trees", "plain sentences"),
        ("", "words", "earlier command"),
        ("\n", "trees", "earlier command"),
    ],
)
def test_the_wrong_kind_is_named(read, text, kind, says):
    with pytest.raises(InputError, match=says):
        read(text, kind)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000"])
def test_a_line_with_no_plain_space_is_split_at_the_others(read, space):
    assert read(f"Oaks{space}grow{space}.\n3{space}000") == [
        Sentence("Oaks grow ."),
        Sentence([f"3{space}000"]),
    ]
    assert read(f"Oaks/N{space}grow/V\nNew{space}York/N", "tagged") == [
        Sentence("Oaks grow", "N V"),
        Sentence([f"New{space}York"], ["N"]),
    ]


def test_a_string_is_split_into_words_and_values_print_briefly(read):
    assert Sentence("Oaks  grow").words == ("Oaks", "grow")
    assert repr(Sentence("Oaks grow", "N V")) == "<Sentence of 2 tagged words: Oaks grow>"
    assert len(repr(Sentence("oak " * 900))) < 200
    assert len(repr(Tree("S", (Tree("N", ("oak",)),) * 900))) < 200


@pytest.mark.parametrize(
    "text",
    [
        "# text = x\n1-2\tx" + "\t_" * 8 + "\n1\tOaks\toak\tNOUN\n2\tgrow\tgrow\tVERB\n",
        "1\tOaks\t_\tNNS\n2\tgrow\t_\tVBP\n",
        "1 Oaks oak NNS _\n2 grow grow VBP _\n",
        "-DOCSTART- -X- O O\n\nOaks NNS B-NP O\ngrow VBP B-VP O\n",
        "Oaks NNS B-NP\ngrow VBP B-VP\n",
        "<s>\nOaks\tNNS\ngrow\tVBP\n</s>\n",
        "a/b 0 0 Oaks NNS (S* - - - - * -\na/b 0 1 grow VBP *) - - - - * -\n",
    ],
)
def test_columns_are_named_and_read(read, text):
    with pytest.raises(InputError, match=r"CoNLL columns.*--input conll"):
        read(text, "auto")
    assert read(f"{text}\n{text}", "conll") == [Sentence("Oaks grow")] * 2


def test_a_line_that_lacks_columns_is_reported(read):
    with pytest.raises(InputError, match=r"line 2.*other columns"):
        read("1\tOaks\t_\tNNS\ngrow\n", "conll")


@pytest.mark.parametrize(
    "line", ["Oaks_NNS grow_VBP ._.", "Oaks|N grow|V .|.", "Oaks_n grow_v ._."]
)
def test_other_separators_are_named_and_read(read, line):
    with pytest.raises(InputError, match=r"word_TAG.*--input tagged"):
        read(line, "auto")
    assert read(line, "tagged")[0].words == ("Oaks", "grow", ".")
    assert read(line, "words")[0].words == tuple(line.split())


@pytest.mark.parametrize("kind", ["auto", "tagged"])
@pytest.mark.parametrize("opening", ["", "In/IN\n", "\n" + "=" * 38 + "\n"])
def test_chunked_text_is_named(read, kind, opening):
    with pytest.raises(InputError, match="chunked text"):
        read(opening + "[ old/JJ oaks/NNS ]\ngrow/VBP\n", kind)

"""Reading --text and --parses, and refusing what a grammar cannot learn from."""

import gzip
import os
import pickle
import tracemalloc
from pathlib import Path

import pytest
from paths import EXAMPLES

import grammarlab as gl
from grammarlab.base.spool import Spool
from grammarlab.cli.games import TextFiles
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import dump
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.treebank import parse_trees
from grammarlab.games.text import gather
from grammarlab.tree import Sentence

COOK = "(S (NP (DT The) (NN cook)) (VP (VBD left)) (. .))"
DUTCH = "De man is in het huis en de kinderen spelen in de tuin , want het was een mooie dag ."
GERMAN = "Die Regierung hat am Montag in Berlin ein neues Gesetz beschlossen , so sagte er ."
GENES = "The mutant allele was expressed in the retina and in the cortex of transgenic embryos ."


@pytest.fixture(scope="module")
def grammar():
    return gl.induce(gl.read_treebank(EXAMPLES / "train.mrg"))


def test_a_spool_gives_its_items_again_and_again_in_flat_memory():
    def lines():
        return (f"{number:0500}" for number in range(20_000))

    tracemalloc.start()
    spool = Spool(lines())
    assert all(a == b == c for a, b, c in zip(spool, spool, lines(), strict=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(spool) == 20_000 and peak < 3_000_000
    assert int(spool.sample()[-1]) > 17_000 and len(spool.sample()) <= 1024


def test_a_spool_travels():
    assert [*pickle.loads(pickle.dumps(Spool(range(1024))))] == [*range(1024)]


def test_python_gives_sentences_as_it_does_to_the_parser(grammar):
    given = ["The cook left .\n", "", ["We", "ate"], [("We", "PRP")], "[NP The cook] left"]
    sentences = [*gather(grammar, iter(given), None).sentences]
    assert sentences == [
        Sentence("The cook left ."),
        Sentence("We ate"),
        Sentence("We", "PRP"),
        gl.annotated("The cook left", [("NP", 0, 2)]),
    ]
    for wrong in ({"text": "text.txt"}, {"parses": Path("a.mrg")}, {"parses": [1]}):
        with pytest.raises(GrammarlabError, match=r"= takes|cannot be read|expected a tree"):
            gl.evolve(grammar, **wrong)


def test_the_key_of_a_checkpoint_follows_the_content(grammar, tmp_path):
    def key(data, kind="auto"):
        (tmp_path / "text").write_bytes(data)
        return repr(TextFiles(tmp_path / "text", kind).read(grammar, None))

    plain = key(b"The cook left .\nWe ate .\n")
    assert plain == key(gzip.compress(b"The cook left .\r\n\r\nWe ate ."))
    assert plain == key(b"The cook left. We\nate.\n", "text")
    assert plain != key(b"The cook left .\nWe left .\n")
    assert plain != key(b"[NP The cook] left .\nWe ate .\n")
    assert plain != key(b"The/DT cook/NN left/VBD ./.\nWe/PRP ate/VBD ./.\n", "tagged")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe_can_be_gone_through_twice(grammar):
    reading, writing = os.pipe()
    os.write(writing, b"The cook left .\n")
    os.close(writing)
    text = TextFiles(Path(f"/dev/fd/{reading}")).read(grammar, None)["text"]
    os.close(reading)
    assert [*text] == [*text] == [Sentence("The cook left .")]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f"(ROOT {COOK})\n(())\n\n( {COOK} )\n()\n{COOK}\n\n", "left out 3 of 6 parses"),
        (f"(TOP {COOK})\n\n(S1 {COOK})\n\n{COOK.replace('NP', 'NP-SBJ')}\n", "function tags"),
    ],
)
def test_other_parsers_habits(grammar, tmp_path, capsys, content, note):
    (tmp_path / "parses").write_text(content)
    parses = TextFiles(parses=tmp_path / "parses").read(grammar, None)["parses"]
    assert [*map(str, parses)] == [f"(TOP {COOK})"] * 3
    (said,) = capsys.readouterr().err.splitlines()
    assert note in said


@pytest.mark.parametrize("text", [DUTCH, GERMAN, "猫 が 寝る 。", "Кошка спит ."])
def test_another_language_is_refused(grammar, text):
    with pytest.raises(GrammarlabError, match="another language"):
        gather(grammar, [text], None)


def test_another_domain_and_a_small_grammar_are_not(grammar):
    small = gl.induce(parse_trees(COOK))
    typed = read_rules("S -> 'snails' 'creep'")
    for own, text in [
        (grammar, [GENES]),
        (grammar, [GENES.upper()]),
        (grammar, ["Gene expression profiling"]),
        (small, [GENES]),
        (typed, [GENES] * 50 + ["snails creep"]),
    ]:
        assert len(gather(own, text, None).sentences) == len(text)


def test_languages_and_domains_of_real_corpora(shared):
    def trees(name):
        lines = (shared / "corpora" / name / "dev.mrg").read_text().split("\n")
        return parse_trees("\n".join(lines[:100]))

    news = gl.induce(trees("wsj-sample"), "pcfg")
    for name in ("craft", "small", "travel"):
        assert gather(news, [tree.sentence() for tree in trees(name)], trees(name))
    for name in ("icelandic", "keyaki"):
        with pytest.raises(GrammarlabError, match="another language"):
            gather(news, None, trees(name))


@pytest.mark.parametrize(
    ("options", "content", "message"),
    [
        (["--text"], "", "given: the input is empty"),
        (["--text"], "\n \n", "given: there is no sentence"),
        (["--text"], GERMAN, "given: this seems to be another language"),
        (["--text"], COOK, "use --input trees"),
        (["--input", "tagged", "--text"], "The/DET cook/NOUN", "the tags are not the grammar's"),
        (["--parses"], "(())\n\n", "given: there is no tree"),
        (["--parses"], "(IP (DP (DT The) (NN cook)) (VP (VBD left)))", "lacks 67% of them (IP DP)"),
        (["--parses"], "(S (NP (XX The) (XX cook)) (VP (XX left)))", "the tags are not"),
        (["--method", "paper", "--text"], GENES, "leave out --text, or `--method paper`"),
        (["--method", "paper", "--parses"], COOK, "leave out --parses"),
        (["--input", "words", "--parses"], COOK, "add --text"),
        (["--text", "-", "--parses"], COOK, "only one of"),
    ],
)
def test_what_cannot_be_learned_from_gets_a_message(
    run, grammar, tmp_path, options, content, message
):
    (tmp_path / "given").write_text(content)
    rules = dump(grammar)
    result = run("evolve", *options, tmp_path / "given", stdin=rules)
    assert result.code and not result.data and message in result.stderr


def test_parses_must_have_function_tags_if_the_grammar_does():
    trees = parse_trees(COOK.replace("NP", "NP-SBJ"), keep_functions=True)
    assert gather(gl.induce(trees), None, trees)
    with pytest.raises(GrammarlabError, match="function tags"):
        gather(gl.induce(trees), None, parse_trees(COOK))

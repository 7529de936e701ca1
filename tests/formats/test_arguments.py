"""Each public function takes trees and grammars in the forms that a caller has at hand."""

import pickle

import nltk
import pytest
from pipelines import TREES, text_of

import grammarlab as gl
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import dump
from grammarlab.parser import Parser

SOME = TREES[:30]
RAW = "( (S (NP-SBJ-1 (NNS Oaks)) (VP (VBP grow) (NP (-NONE- *-1)))) )"


@pytest.fixture(scope="module")
def grammar():
    return gl.induce(SOME, "pcfg")


@pytest.fixture(params=["path", "name", "names", "iterator", "nltk", "strings"])
def given(request, tmp_path):
    """Gives the trees anew, in one form."""
    (path := tmp_path / "some.mrg").write_text(text_of(SOME))
    return {
        "path": lambda: path,
        "name": lambda: str(path),
        "names": lambda: [str(path)],
        "iterator": lambda: iter(SOME),
        "nltk": lambda: (nltk.Tree.fromstring(str(tree)) for tree in SOME),
        "strings": lambda: [str(tree) for tree in SOME],
    }[request.param]


def test_trees_in_any_form(given, grammar):
    assert dump(gl.induce(given(), "pcfg")) == dump(grammar)
    assert gl.score(given(), given()).exact_match == 100
    assert [*gl.search("NP -> DT NN", given())] == [*gl.search("NP -> DT NN", SOME)] != []
    bare = gl.select(grammar)
    assert not bare.trees and gl.distribute(bare, trees=given()).grammar.trees == tuple(SOME)


def test_a_stage_takes_validation_trees_from_a_file(grammar, tmp_path):
    (path := tmp_path / "dev.mrg").write_text(text_of(TREES[30:40]))
    one, other = (gl.evolve(grammar, 1, validation=trees) for trees in (path, TREES[30:40]))
    assert dump(one) == dump(other)


def test_nltk_trees_are_cleaned_as_a_file_is(tmp_path):
    (path := tmp_path / "raw.mrg").write_text(RAW)
    tree = nltk.Tree.fromstring(RAW)
    assert dump(gl.induce([tree])) == dump(gl.induce(tree)) == dump(gl.induce(path))
    assert len([*gl.search("NP-SBJ", [tree])]) == 1
    odd = nltk.Tree("NP", [nltk.Tree("N", ["New York"]), nltk.Tree("P", ["("])])
    assert gl.induce([odd]).words == {"New\u00a0York", "-LRB-"}


def test_trees_are_cleaned_as_the_grammars_were(tmp_path):
    (path := tmp_path / "raw.mrg").write_text(f"{RAW}\n" * 8)
    trees = gl.read_treebank(path, keep_functions=True)
    bare = gl.select(gl.induce(trees, "pcfg"))
    assert gl.distribute(bare, trees=path).grammar.trees == tuple(trees)


def test_parses_are_scored_as_they_come(grammar, tmp_path):
    parses = [*gl.Parser(grammar).parse_all(tree.sentence() for tree in SOME)]
    expected = gl.score(SOME, [parse.tree for parse in parses]).total
    assert gl.score(SOME, parses).total == gl.score(SOME, iter(parses)).total == expected
    assert gl.score(SOME[0], parses[0]).sentences == 1
    (path := tmp_path / "parses.mrg").write_text(f"()\n{SOME[1]}\n")
    for failed in (path, [None, SOME[1]], ["()", str(SOME[1])]):
        assert gl.score(SOME[:2], failed).parsed.tolist() == [False, True]


def test_a_grammar_as_a_path_or_a_parser(grammar, tmp_path):
    gl.save(grammar, path := tmp_path / "some.rules")
    sentence, parser = SOME[0].sentence(), gl.Parser(grammar)
    for other in (path, str(path), parser):
        assert gl.Parser(other).parse(sentence).tree == parser.parse(sentence).tree
        assert not gl.diff(other, grammar).rules
        assert len(gl.check(other)) == len(gl.check(grammar))
        assert len(gl.generate(other, 2)) == 2
        assert set(gl.select(other).rules) == set(grammar.rules)
    assert gl.propose(path, str(SOME[0])) == gl.propose(parser, SOME[0])


def test_a_grammar_of_nltk():
    parser = gl.Parser(nltk.CFG.fromstring("S -> 'owls' V\nV -> 'hoot'"))
    assert str(parser.parse("owls hoot").tree) == "(S owls (V hoot))"


def test_the_parser_is_a_class_and_all_can_be_pickled(grammar):
    assert gl.Parser is Parser
    assert isinstance(pickle.loads(pickle.dumps(gl.Parser(grammar))), gl.Parser)
    assert all(pickle.loads(pickle.dumps(getattr(gl, n))) is getattr(gl, n) for n in gl.__all__)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda grammar: gl.Parser(SOME), "induce"),
        (lambda grammar: gl.Parser(None), "a grammar"),
        (lambda grammar: gl.Parser("nowhere.rules"), "nowhere.rules"),
        (lambda grammar: gl.Parser(gl.distribute(grammar)), "select"),
        (lambda grammar: gl.check(gl.distribute(grammar)), "select"),
        (lambda grammar: gl.evolve(SOME), "induce"),
        (lambda grammar: gl.induce(grammar), "a tree"),
        (lambda grammar: gl.induce(["Oaks grow ."]), "taken for a path"),
        (lambda grammar: gl.induce([SOME[0], None]), "item 2"),
        (lambda grammar: gl.induce([["Oaks", "grow"]]), "item 1"),
        (lambda grammar: gl.induce([RAW, "(S (N a)"]), "tree 2.*never closed"),
        (lambda grammar: gl.audit([SOME[0].sentence()]), "a tree"),
        (lambda grammar: gl.propose(grammar, SOME), "one tree"),
        (lambda grammar: gl.worth_annotating(grammar, "text.txt"), "list of sentences"),
        (lambda grammar: gl.score(SOME, None), "30 gold trees"),
        (lambda grammar: gl.load(grammar), "a path"),
        (lambda grammar: gl.save("some.rules", grammar), "a path"),
        (lambda grammar: [*gl.search("NP<PP", SOME)], "Tregex"),
    ],
)
def test_what_cannot_work_gets_a_remedy(grammar, call, says):
    with pytest.raises(GrammarlabError, match=says):
        call(grammar)

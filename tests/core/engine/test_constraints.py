"""Parsing with some brackets and tags given, against brute force: every tree, then a filter."""

import json
import pickle
from collections import defaultdict
from random import Random

import oracle
import pytest
from oracle import as_grammar, derivations, random_pattern, ways, with_lines
from pipelines import TEST_TREES, TREES, grammar_of
from pytest import approx

import grammarlab as gl
from grammarlab.counting import TreeCounter
from grammarlab.errors import GrammarlabError
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.treebank import parse_trees
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Kind
from grammarlab.parser import Parser
from grammarlab.ranking import Ranking
from grammarlab.tree import Sentence
from grammarlab.tree.constraints import annotated, constraints_of
from grammarlab.workbench.explanation import explain

HATS = """
S -> NP VP [1.0]
VP -> V NP [0.3] | VP PP [0.5] | VP NN [0.2]
NP -> 'I' [0.3] | DT NN [0.6] | NP PP [0.1]
PP -> P NP [1.0]
V -> 'saw' [1.0]
DT -> 'the' [0.5] | 'a' [0.5]
NN -> 'man' [0.3] | 'hat' [0.3] | 'today' [0.2] | 'saw' [0.1] | 'w/NN' [0.1]
P -> 'with' [1.0]
"""
LOW = "(NP (NP (DT the) (NN man)) (PP (P with) (NP (DT a) (NN hat))))"


@pytest.fixture(scope="module")
def parser():
    return Parser(read_rules(HATS))


@pytest.fixture
def hats(tmp_path):
    (tmp_path / "hats.rules").write_text(HATS)
    return tmp_path / "hats.rules"


def obeys(tree, brackets, tags=()):
    nodes = list(oracle.spans(tree))
    for span in {(i, j) for _, i, j in brackets}:
        chain = iter([node.label for node, i, j in nodes if (i, j) == span])
        wanted = [label for label, i, j in brackets if (i, j) == span]
        if not all(any(want in ("?", label) for label in chain) for want in wanted):
            return False
    return set(tags) <= {(i, node.label) for node, i, _ in nodes if node.is_tag}


def random_brackets(rng, tree, labels):
    """Some of a tree's own, now and then under another label or over other words."""
    nodes = [(node.label, i, j) for node, i, j in oracle.spans(tree) if rng.random() < 0.35]
    if rng.random() < 0.2:
        return [("?", *sorted(rng.sample(range(oracle.width(tree) + 1), 2)))]
    return [(rng.choice(labels) if rng.random() < 0.15 else own, i, j) for own, i, j in nodes]


def agrees(rng, grammar, words, found, labels):
    """Whether the brackets ruled out some trees and left others."""
    brackets = random_brackets(rng, rng.choice(found).tree, labels)
    sentence, kept = annotated(words, brackets), [d for d in found if obeys(d.tree, brackets)]
    wide, narrow = Parser(grammar, beam=200), Parser(grammar, "viterbi")
    ranking = Ranking(wide, sentence)
    assert obeys(ranking.parse.tree, brackets), sentence
    assert ranking.parse.complete == bool(kept), sentence
    assert TreeCounter(wide).count(sentence) == len({d.tree for d in kept}), sentence
    if not kept:
        assert ranking.parse.failure.startswith("impossible as annotated")
        return False
    assert ranking.logprob == approx(oracle.total(kept), abs=1e-6), sentence
    assert {one.tree for one in ranking.kbest(4)} <= {d.tree for d in kept}
    if narrow.is_plain:
        best = narrow.parse(sentence).tree
        assert max(d.log for d in kept if d.tree == best) == approx(max(d.log for d in kept))
    return len(kept) < len(found)


@pytest.mark.parametrize("deep", [False, True], ids=["rules", "fragments"])
def test_brackets_keep_just_the_trees_that_have_them(deep):
    narrowed = 0
    for seed in range(30):
        rng = Random(seed)
        weights = oracle.random_grammar(rng, deep)
        grammar = as_grammar(weights, Backbone(rng.choice(["left", "right"])))
        for words in oracle.sentences(rng, 4):
            if not (found := derivations(weights, words)):
                continue
            ban = random_pattern(rng, rng.choice(found).tree)
            allowed = [d for d in found if not ways(ban, d.tree)]
            narrowed += agrees(rng, grammar, words, found, "SABC?")
            if allowed and ban.kind is Kind.PATTERN:
                narrowed += agrees(rng, with_lines(grammar, {ban: 0}), words, allowed, "SABC?")
    assert narrowed > 8


@pytest.mark.parametrize("backbone", [Backbone("left", 0), Backbone("right", 1, 2)], ids=str)
def test_a_step_of_a_backbone_is_no_bracket(backbone):
    narrowed = 0
    for seed in range(15):
        rng = Random(seed)
        trees = [oracle.random_tree(rng) for _ in range(6)]
        counts = oracle.count_fragments(trees, backbone, 1 + seed % 2)
        for words in sorted({tree.sentence().words[:4] for tree in trees})[-3:]:
            found = derivations(oracle.relative(counts), words, oracle.Symbol("S"))
            if 0 < len(found) < 400:
                found = [d._replace(tree=oracle.unbinarize(d.tree)) for d in found]
                grammar = as_grammar(counts, backbone, "counts")
                narrowed += agrees(rng, grammar, words, found, "SAB?")
    assert narrowed > 5


def test_a_given_tag_weighs_one_over_any_word():
    compared = 0
    for seed in range(40):
        rng = Random(seed)
        weights = oracle.random_grammar(rng)
        words, tag = oracle.sentences(rng, 1)[0], rng.choice("BC")
        place = rng.randrange(len(words))
        # To brute force, the tagged word is a new word that only this tag has.
        marked = (*words[:place], "z", *words[place + 1 :])
        found = derivations(weights | {oracle.Tree(tag, ("z",)): 1.0}, marked)
        ranking = Ranking(Parser(as_grammar(weights)), annotated(words, (), [(place, tag)]))
        assert ranking.logprob == (approx(oracle.total(found), abs=1e-6) if found else None)
        assert obeys(ranking.parse.tree, (), [(place, tag)])
        compared += bool(found)
    assert compared > 8


@pytest.mark.parametrize("model", ["patterns", "fragments", "pcfg"])
def test_marks_hold_also_in_backing_off_and_in_chunks(model):
    parser, rng, outcomes = Parser(grammar_of(TREES, model)), Random(0), defaultdict(int)
    for tree in TEST_TREES[:20]:
        words = tree.sentence().words[:9]
        start = rng.randrange(len(words) - 3)
        brackets = [(rng.choice(["NP", "VP", "?"]), start, start + rng.choice([1, 2, 3, 4]))]
        tags = [(rng.randrange(len(words)), rng.choice(["NN", "VBD", "IN"]))]
        parse = parser.parse(annotated(words, brackets, tags))
        assert parse.tree.sentence().words == words and obeys(parse.tree, brackets, tags)
        outcomes[parse.complete, parse.backed_off] += 1
    assert outcomes[True, True] + outcomes[False, False] > 10
    assert outcomes[True, True] or not parser.grammar.settings.backoff


def test_a_bracket_brings_back_a_tree_from_far_outside_the_beam():
    grammar = read_rules("%weights counts\nS -> A [1e12] | B [1]\nA -> 'x' 'y' [1]\nB -> A [1]")
    assert str(Parser(grammar).parse("[B x y]").tree) == "(S (B (A x y)))"


@pytest.mark.parametrize(
    ("line", "beam", "label"), [("%beam 1", None, "A"), ("%beam 3", None, "B"), ("%beam 1", 3, "B")]
)
def test_a_file_s_beam_holds_unless_another_is_given(line, beam, label):
    """B lies 2.2 nats behind, and a weak pattern that acts after the beam puts it ahead."""
    rules = "S -> A [0.9] | B [0.1]\nA -> 'x' [1.0]\nB -> 'x' [1.0]\nS -> B {if first='x'} [* 15]"
    parser = Parser(read_rules(f"{line}\n{rules}"), beam=beam)
    assert str(parser.parse("x").tree) == f"(S ({label} x))"


def test_a_cycle_stays_if_a_bracket_lies_on_it():
    parser = Parser(read_rules("S -> A [1.0]\nA -> B [0.1] | 'x' 'y' [0.9]\nB -> A [1.0]"))
    assert str(parser.parse("[B x y]").tree) == "(S (A (B (A x y))))"
    assert str(parser.parse("[A [A x y]]").tree) == "(S (A (B (A x y))))"


def test_a_bare_label_is_met_with_any_function_tag():
    text = "(S (NP-SBJ (N owls)) (VP (V hoot)))"
    parser = Parser(gl.induce(parse_trees(text, keep_functions=True), "pcfg"))
    for label, fits in (("NP", True), ("NP-SBJ", True), ("VP", False)):
        assert parser.parse(f"[{label} owls] hoot").complete == fits


@pytest.mark.parametrize(
    ("text", "words", "brackets", "tags"),
    [
        ("I saw [NP the man] today/NN", "I saw the man today", [("NP", 2, 4)], [(4, "NN")]),
        ("[S [? I ] saw/V]", "I saw", [("S", 0, 2), ("?", 0, 1)], [(1, "V")]),
        ("[VP [NP a hat/NN]]", "a hat", [("VP", 0, 2), ("NP", 0, 2)], [(1, "NN")]),
        ("[NP a [ sic ] hat [1]] and/or", "a [ sic ] hat [1] and/or", [("NP", 0, 6)], []),
        (r"[NP \[NP 1\/2 \]] w/NN a/b/NN", r"[NP 1\/2 ] w/NN a/b", [("NP", 0, 3)], [(4, "NN")]),
    ],
)
def test_reading_marks(parser, text, words, brackets, tags):
    sentence = parser.sentence(text)
    assert sentence == annotated(words, brackets, tags) != Sentence(words)
    assert constraints_of(pickle.loads(pickle.dumps(sentence))) == sentence.constraints


@pytest.mark.parametrize(
    "text",
    [
        "the man [ sic ] saw [1] and [2,3]",
        "[see the man] and/or a [NP] hat",
        r"1/2 1\/NN S/P A/V km/h w/NN http://a.b/c a/P //NN hat",
        "[NP the man",
        "[DNA of a man]",
    ],
)
def test_mere_brackets_and_slashes_stay_words(parser, run, hats, text):
    assert parser.sentence(text) == Sentence(text)
    done = run("parse", hats, "--format", "jsonl", stdin=text)
    assert json.loads(done.stdout)["words"] == text.split()


def test_only_a_string_is_read_for_marks(parser, run, hats):
    words = ["[NP", "the", "man/NN]"]
    assert parser.parse(words).tree.sentence().words == (*words,)
    done = run("parse", hats, "--input", "words", "--format", "jsonl", stdin=" ".join(words))
    assert json.loads(done.stdout)["words"] == words


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        ("I [NP saw the] man", "no parse has [NP saw the]"),
        ("I saw/NN [NP the man]", "no parse has saw/NN"),
        ("[NP I] saw [NPP the man] today/NNN", "the grammar has no NNN NPP"),
        ("I saw [NP [NP the man]]", "no parse has them all"),
        ("I saw [NP the yak]", "unknown word: yak"),
    ],
)
def test_what_is_impossible_is_named(parser, text, failure):
    parse = parser.parse(text)
    assert parse.failure.endswith(failure)
    assert obeys(parse.tree, *constraints_of(parser.sentence(text))[:2])


def test_marks_are_not_blamed_where_backing_off_meets_them(run, hats):
    hats.write_text(HATS + "%backoff\n")
    done = run("parse", hats, "--count", stdin="[NP the man] I saw")
    assert done.stdout == "0\n" and "no rules join" in done.stderr


def test_parse_and_explain_take_marks(run, hats, parser):
    text = "I saw [NP the man with a hat] today/NN"
    done = run("parse", hats, stdin=f"I saw the man with a hat today\n{text}\nI [PP saw] a hat\n")
    plain, marked, _ = done.stdout.splitlines()
    assert LOW not in plain and LOW in marked and marked == str(parser.parse(text).tree)
    assert "line 2: [LABEL ...]" in done.stderr and "line 3: impossible" in done.stderr
    assert run("parse", hats, "--count", "--input", "annotated", stdin=text).stdout == "1\n"
    assert "[NP the man with a hat]" in run("explain", hats, text, "--input", "annotated").stdout
    assert "always kept" in run("explain", hats, text, "--intended", plain).stderr
    rules = {use.rule for use in explain(parser, parser.sentence(text)).uses}
    assert "NN -> 'hat'" in rules and "NN -> 'today'" not in rules


@pytest.mark.parametrize(
    ("text", "message"),
    [("[NP the man", "not closed"), ("the man]", "closes no bracket"), ("[NP ] a", "is empty")],
)
def test_bad_marks_get_their_line(run, hats, text, message):
    done = run("parse", hats, "--input", "annotated", stdin=f"I saw a hat\n{text}\n")
    assert done.code == 2 and "line 2" in done.stderr and message in done.stderr


def test_a_doubtful_mark_gets_a_notice(run, hats):
    assert "[NPP names no label" in run("parse", hats, stdin="I saw [NPP the man]").stderr
    assert "A/DT is read as one word" in run("parse", hats, stdin="I saw A/DT man").stderr
    assert "(DT A)" in run("parse", hats, "--input", "annotated", stdin="I saw A/DT man").stdout


@pytest.mark.parametrize("brackets", [[("A", 0, 2), ("B", 1, 3)], [("A", 2, 4)], [("A", 1, 1)]])
def test_brackets_that_no_tree_can_have_are_refused(brackets):
    with pytest.raises(GrammarlabError, match="A from"):
        annotated("a b c", brackets)

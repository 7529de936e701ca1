import math
import random

import networkx as nx
import nltk
import numpy as np
import pytest
from grammar_strategies import contents, in_text_order, names, seeded, texts, trees
from hypothesis import given

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import interop
from grammarlab.formats.exchange import convert
from grammarlab.formats.exchange.bitpar import read_bitpar, write_bitpar, write_discodop
from grammarlab.formats.exchange.nltk_text import write_pcfg
from grammarlab.formats.load import loads
from grammarlab.formats.nltk_names import original_label
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar import Grammar
from grammarlab.grammar.normalization import probabilities
from grammarlab.grammar.rules import Node, Rule
from grammarlab.grammar.table import RuleTable

PLAIN = """\
%weights counts
TOP -> NP VP . [4]
NP -> PRP$ NN [6] | NP PP [2] | NN [3]
VP -> VB NP [3] | VB NP PP [1] | VB NP PP PP [1] | VP PP [1]
PP -> IN NP [3]
PRP$ -> 'my' [6]
NN -> 'owl' [5] | 'saw' [4]
VB -> 'saw' [4]
IN -> 'with' [3]
. -> '.' [4]
"""
SENTENCE = ["my", "owl", "saw", "owl", "with", "my", "saw", "with", "owl", "."]


def grammar_of(text):
    return loads(text.encode(), warn=lambda message: None)


def evolved(seed, spread):
    grammar = grammar_of(PLAIN)
    rng = random.Random(seed)
    factors = [math.exp(rng.gauss(spread / 2, spread)) for _ in grammar.rules]
    return grammar.with_columns(factors=np.array([factors]))


def log_weight(grammar, tree):
    weights = grammar.relative_frequencies()[0]
    return sum(math.log(weights[grammar.rules.position(Rule.at(node))]) for node in tree.subtrees())


def parses():
    cfg = interop.to_nltk_grammar(grammar_of(PLAIN))
    return [interop.from_nltk_tree(tree) for tree in nltk.ChartParser(cfg).parse(SENTENCE)]


@pytest.mark.parametrize("spread", [0.1, 1, 8])
@pytest.mark.parametrize("seed", range(3))
def test_exports_keep_the_odds_between_all_parses(seed, spread):
    grammar, candidates = evolved(seed, spread), parses()
    text = write_pcfg(grammar)
    for exported in (grammar_of(text), read_bitpar(*write_bitpar(grammar))):
        shifts = [log_weight(exported, tree) - log_weight(grammar, tree) for tree in candidates]
        assert len(shifts) > 5 and np.ptp(shifts) < 1e-9
        sums = np.bincount(exported.rules.left_sides[1], exported.relative_frequencies()[0])
        assert sums == pytest.approx(1)

    best = next(nltk.ViterbiParser(nltk.PCFG.fromstring(text)).parse(SENTENCE))
    found = read_tree(original_label(best.pformat(margin=999)))
    top = max(log_weight(grammar, tree) for tree in candidates)
    assert log_weight(grammar, found) == pytest.approx(top)


def test_renormalization_by_the_least_solution():
    # Z = 0.1 Z² + 1.6 has the roots 2 and 8.
    grammar = grammar_of(
        "%weights counts\nS -> S S [1 * 0.2] | 'a' [1 * 3.2] | X [0]\nX -> X X [1]"
    )
    assert probabilities(grammar) == pytest.approx([0.2, 0.8, 0, 0])


def test_a_divergent_unary_cycle_has_no_pcfg():
    with pytest.raises(GrammarlabError, match="cycle of unary rules"):
        probabilities(grammar_of("S -> S [* 2] | 'a'"))


@seeded(50)
@given(names, names)
def test_any_label_goes_through_nltk_text_and_back(top, below):
    rules = (Rule(top, (Node(below), "_x24_")), Rule(top, ("a",)))
    grammar = Grammar(RuleTable.of(rules, [1e-30, 1]), top)
    text = write_pcfg(grammar)
    assert original_label(nltk.PCFG.fromstring(text).start().symbol()) == top
    again = grammar_of(text)
    assert (again.start, again.rules.rows, again.rules.counts.tolist()) == (
        top,
        rules,
        [[1e-30, 1]],
    )


@pytest.mark.parametrize(
    ("text", "to", "named"),
    [
        ("%voice a left\n%voice b right", "pcfg", "consensus of 2 voices"),
        ("%voice a left horizontal=1 vertical=2", "bitpar", "horizontal .*; vertical"),
        ("%memory 0.5", "pcfg", "memory"),
        ("NP -> (NN 'owl') [1]", "discodop", "fragments such as NP"),
        ("NP {if first='my'} [* 2]", "pcfg", "patterns such as NP"),
        ("%recombine", "pcfg", "%recombine"),
        ("%forbid NP -> NN", "cfg", "%forbid NP -> NN"),
        ("", "cfg", "weights"),
        ('NN -> $"6\'2\\"" [1]', "pcfg", "the word"),
        ("NP -> 'the' NN [1]", "bitpar", "a word beside"),
        ("NN -> 'barn owl' [1]", "discodop", "white space"),
        ("NN -> 'barn\towl' [1]", "bitpar", "white space"),
        ("NP -> TOP [1]", "discodop", "start symbol"),
        ("NP -> DT [1]", "discodop", "without rules, such as DT"),
    ],
)
def test_what_a_format_cannot_hold_is_named(text, to, named):
    with pytest.raises(GrammarlabError, match=f"cannot hold.*{named}"):
        convert(grammar_of(PLAIN + text), to)


def test_bitpar_and_discodop_lines():
    grammar = grammar_of(
        "%weights counts\nS -> A B A [2] | B B A [1]\nA -> 'x' [3]\nB -> 'x' [1] | 'y' [0.5]"
    )
    lexicon = "x\tA 3\tB 1\ny\tB 0.5\n"
    assert write_bitpar(grammar) == ("2\tS\tA\tB\tA\n1\tS\tB\tB\tA\n", lexicon)
    assert write_discodop(grammar) == (
        "S\tA\tS|<B,A>\t01\t2\nS\tB\tS|<B,A>\t01\t1\nS|<B,A>\tB\tA\t01\t1\n",
        lexicon,
    )
    again = read_bitpar(*write_bitpar(grammar))
    assert contents(in_text_order(again)) == contents(in_text_order(grammar))


def test_bitpar_files_as_its_manual_describes_them():
    """White space parts a rule's symbols. A tag has a tab before it, and a blank or a tab after."""
    rules = "2.5 S  TOP\tVP\n1e1\tTOP NN\n\n1 VP VB\n"
    grammar = read_bitpar(rules, "barn owl\tNN 2\tVB\t0.5\n#\tNN 1\n")
    assert grammar.start == "S"
    assert grammar.rules.counts.tolist() == [[2.5, 10, 1, 2, 0.5, 1]]
    assert write_bitpar(grammar) == (
        "2.5\tS\tTOP\tVP\n10\tTOP\tNN\n1\tVP\tVB\n",
        "#\tNN 1\nbarn owl\tNN 2\tVB 0.5\n",
    )


def test_discodop_files_are_read_with_their_fractions():
    rules = "NP\tNN\t0\t1/4\nROOT\tVB\tNP\t10\t0x1.8p+1\n"
    grammar = read_bitpar(rules, "barn owl\tNN\t2\tVB\t1/2\n")
    assert grammar.start == "ROOT"
    assert texts(grammar)[:3] == ["NP -> NN", "ROOT -> NP VB", 'NN -> $"barn\\u0020owl"']
    assert grammar.rules.counts.tolist() == [[0.25, 3, 2, 0.5]]


@pytest.mark.parametrize(
    ("rules", "lexicon", "message"),
    [
        ("S\tA\tB\t01\t1\nS\tA\tB\t010\t1", "", "rules, line 2: .*discontinuous"),
        ("1 S A\n1 S", "", "rules, line 2: expected a rule"),
        ("1 S A\nnan S B", "", "rules, line 2: expected a frequency"),
        ("1 S A", "a\tA 1\nb A 1", "lexicon, line 2"),
        ("", "", "no rules"),
    ],
)
def test_faulty_bitpar_files(rules, lexicon, message):
    with pytest.raises(InputError, match=message):
        read_bitpar(rules, lexicon)


def test_the_command_goes_round_all_formats(run, tmp_path):
    gram, lex = tmp_path / "g.gram", tmp_path / "g.lex"
    canonical = run("convert", stdin=PLAIN).stdout
    assert run("convert", stdin=run("convert", "--to", "parquet", stdin=PLAIN).data).stdout == (
        canonical
    )
    run("convert", "--to", "bitpar", "-o", gram, "--write-lexicon", lex, stdin=PLAIN)
    assert run("convert", gram, "--lexicon", lex).stdout == canonical

    result = run("convert", "-o", tmp_path / "g.pcfg", stdin=PLAIN + "%unknown 10")
    assert "without %unknown" in result.stderr
    assert "NP -> PRP$ NN [0.5454545454545454]" in run("convert", tmp_path / "g.pcfg").stdout
    cfg = run("convert", "--to", "cfg", "--drop-weights", stdin=PLAIN).stdout
    assert len(nltk.CFG.fromstring(cfg).productions()) == 15
    assert "--write-lexicon" in run("convert", "--to", "bitpar", stdin=PLAIN).stderr


def test_nltk_grammar_objects():
    grammar = grammar_of(PLAIN)
    again = interop.from_nltk_grammar(interop.to_nltk_grammar(grammar))
    assert again.rules.rows == grammar.rules.rows
    assert again.relative_frequencies() == pytest.approx(grammar.relative_frequencies())
    assert type(interop.to_nltk_grammar(grammar_of("S -> 'a'"))) is nltk.CFG
    with_empty = interop.from_nltk_grammar(nltk.CFG.fromstring("S -> 'a' S |"))
    assert {*map(str, with_empty.rules)} == {"S -> 'a' S", "S -> 'a'"}


@seeded(30)
@given(trees)
def test_trees_go_through_nltk_and_networkx(tree):
    assert interop.to_nltk_tree(tree).leaves() == list(tree.sentence().words)
    assert interop.from_nltk_tree(interop.to_nltk_tree(tree)) == tree
    graph = interop.to_networkx(tree)
    assert graph.nodes[0]["end"] == len(tree.sentence().words)
    shuffled = nx.DiGraph(list(graph.edges)[::-1])
    shuffled.add_nodes_from(graph.nodes(data=True))
    assert interop.from_networkx(shuffled) == tree


def test_what_is_no_tree_is_refused():
    with pytest.raises(GrammarlabError, match="one root"):
        interop.from_networkx(nx.DiGraph([(0, 1), (1, 0)]))
    with pytest.raises(GrammarlabError, match="must be a word"):
        interop.from_nltk_tree(nltk.Tree("NP", [("owl", "NN")]))

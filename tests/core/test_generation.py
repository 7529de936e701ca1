"""Generation against brute force: every tree of every short sentence, with its weight."""

import math
from collections import Counter
from dataclasses import replace
from itertools import product
from random import Random

import oracle
import pytest
from oracle import as_grammar, derivations, random_pattern, ways
from pipelines import TREES, grammar_of
from pytest import approx
from shell_blocks import run_blocks, shell_blocks

import grammarlab as gl
from grammarlab.coverage import missing_rules
from grammarlab.engine.compiled import Engine
from grammarlab.engine.productions import productions_of, through
from grammarlab.engine.sampling import Sampler
from grammarlab.errors import GrammarlabError
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Node, Rule
from grammarlab.ranking import Ranking
from grammarlab.tree import Sentence

OWLS = """
S -> NP VP [1.0]
NP -> 'owls' [0.5] | 'voles' [0.3] | NP 'and' NP [0.2]
VP -> 'hoot' [0.6] | 'see' NP [0.4]
"""


def all_trees(weights, longest, start="S"):
    found = Counter()
    for size in range(1, longest + 1):
        for words in product("ab", repeat=size):
            for derivation in derivations(weights, words, start):
                found[oracle.unbinarize(derivation.tree)] += math.exp(derivation.log)
    return found


def assert_rates(trees, weights):
    """By a chi-square test at five standard deviations, with the rare trees in one cell."""
    seen, whole = Counter(trees), sum(weights.values())
    assert seen.keys() <= {tree for tree, weight in weights.items() if weight}
    cells = [(seen[tree], len(trees) * weight / whole) for tree, weight in weights.items()]
    rare = [cell for cell in cells if cell[1] < 10]
    cells = [cell for cell in cells if cell[1] >= 10]
    chi = sum((found - due) ** 2 / due for found, due in cells)
    found, due = (sum(cell[side] for cell in rare) for side in (0, 1))
    assert chi + (found - due) ** 2 / (due + 5) < len(cells) + 5 * math.sqrt(2 * len(cells)) + 5


def cases(kind, seeds):
    for seed in range(seeds):
        rng = Random(seed)
        if kind == "markovized":
            backbone = Backbone(rng.choice(["left", "right"]), seed % 2, 1 + seed % 3 // 2)
            trees = [oracle.random_tree(rng) for _ in range(3)]
            counts = oracle.count_fragments(trees, backbone, 1 + seed % 2)
            found = all_trees(oracle.relative(counts), 3, oracle.Symbol("S"))
            grammar = as_grammar(counts, backbone, "counts")
        else:
            weights = oracle.random_grammar(rng, deep=kind == "fragments")
            grammar, found = as_grammar(weights), all_trees(weights, 4)
        if len(found) > 2:
            yield rng, grammar, found


KINDS = ["plain", "fragments", "markovized"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_weight_of_each_length_is_exact_also_through_a_pattern(kind):
    compared = 0
    for rng, grammar, found in cases(kind, 14):
        engine, longest = Engine(grammar), max(map(oracle.width, found))
        plain = productions_of(engine, "S", True)
        for pattern in (None, *(random_pattern(rng, rng.choice([*found])) for _ in range(3))):
            due, productions = [0.0] * (longest + 1), plain
            for tree, weight in found.items():
                times = ways(pattern._replace(tests=()), tree) if pattern else 1
                due[oracle.width(tree)] += weight * times
            if pattern:
                productions = through(plain, engine, [Node(pattern.label, pattern.children)])
            assert Sampler(productions, engine.symbols, longest).by_length == approx(due), pattern
        compared += 1
    assert compared > 5


@pytest.mark.parametrize("kind", KINDS)
def test_trees_come_at_their_rates_under_a_ban_and_with_a_line_to_use(kind):
    compared = 0
    for rng, grammar, found in cases(kind, 5):
        longest = max(map(oracle.width, found))
        assert_rates(gl.generate(grammar, 1000, max_words=longest), found)
        ban, using = (random_pattern(rng, rng.choice([*found])) for _ in range(2))
        kept = {t: w for t, w in found.items() if ways(using, t) and not ways(ban, t)}
        if sum(kept.values()) > 0.05 * sum(w for t, w in found.items() if ways(using, t)):
            grammar = replace(grammar, forbidden=(ban,))
            assert_rates(gl.generate(grammar, 300, max_words=longest, using=using), kept)
            compared += 1
    assert compared


def test_a_rule_used_twice_makes_a_tree_no_likelier():
    grammar = read_rules("S -> A A [1.0]\nA -> 'a' [0.5] | 'b' [0.5]")
    said = [" ".join(t.sentence().words) for t in gl.generate(grammar, 1500, using="A -> 'a'")]
    assert_rates(said, {"a a": 1, "a b": 1, "b a": 1})


def test_unary_cycles_and_grammars_that_tend_to_grow_have_exact_rates():
    trees = gl.generate(read_rules("S -> S [0.5] | 'a' [0.5]"), 1000)
    assert_rates([str(tree).count("S") for tree in trees], {n: 0.5**n for n in range(1, 40)})
    trees = gl.generate(read_rules("S -> S S [0.9] | 'a' [0.1]"), 1000, min_words=2, max_words=4)
    assert_rates([*map(oracle.width, trees)], {2: 0.09, 3: 2 * 0.09**2, 4: 5 * 0.09**3})


def test_a_recombined_rule_comes_at_the_weight_that_the_parser_gives_it():
    grammar = read_rules(
        "%weights counts\n%recombine classes\nS -> D JJ JJ JJR N [2] | D JJ N [3] | D N [1]\n"
        "D -> 'a' [1]\nJJ -> 'big' [1]\nJJR -> 'older' [1]\nN -> 'owl' [1]"
    )
    middles = [words for size in range(4) for words in product(["big", "older"], repeat=size)]
    parser, sentences = gl.Parser(grammar), [Sentence(("a", *words, "owl")) for words in middles]
    weights = {one.words: math.exp(Ranking(parser, one).logprob) for one in sentences}
    assert_rates([t.sentence().words for t in gl.generate(grammar, 1500, max_words=5)], weights)
    (tree,) = set(gl.generate(grammar, using="S -> D JJR JJ N"))
    assert tree.sentence().words == ("a", "older", "big", "owl")


@pytest.mark.parametrize("line", ["S {if first='b'} [* 4]", "S -> B B B [* 4]"])
def test_factors_choose_among_the_candidates(line):
    grammar = read_rules(
        f"%weights counts\n%recombine horizontal=3\nS -> 'a' [1] | B B B [1]\nB -> 'b' [1]\n{line}",
        warn=lambda message: None,
    )
    lengths = [[*map(oracle.width, gl.generate(grammar, 200, candidates=k))] for k in (1, 32)]
    assert_rates(lengths[0], {1: 1, 3: 1})
    assert_rates(lengths[1], {1: 1, 3: 4})


def test_learned_patterns_leave_the_lengths_alone():
    grammar = read_rules("S -> 'a' | 'b' 'b' | 'c' 'c'\nS {if first='b'} [* 19]  # 3 uses")
    said = Counter(tree.children[0] for tree in gl.generate(grammar, 300))
    assert 70 < said["a"] < 130 and said["b"] > 8 * said["c"]


@pytest.mark.parametrize(
    "options",
    [{"model": m} for m in ("patterns", "fragments", "pmpg")] + [{"model": "pcfg", "vertical": 2}],
    ids=str,
)
def test_every_model_speaks_its_own_language(options):
    ban, using = read_rule("VP -> ... PP ..."), read_rule("NP -> DT JJ NN")
    grammar = replace(grammar_of(TREES, **options), forbidden=(ban,))
    trees = gl.generate(grammar, 20, using=using, max_words=12)
    assert missing_rules(grammar, trees) == [[]] * 20 and len(set(trees)) > 15
    assert all(ways(using, t) and not ways(ban, t) and oracle.width(t) <= 12 for t in trees)
    assert {tree.label for tree in gl.generate(grammar, start="NP")} == {"NP"}


def test_each_voice_of_a_consensus_speaks():
    grammar = read_rules(
        "%weights counts\n%voice a left\n%voice b left\nS -> 'x' [a: 9]\nS -> 'y' [b: 1]"
    )
    assert_rates([tree.children[0] for tree in gl.generate(grammar, 300)], {"x": 1, "y": 1})
    assert {Rule.at(t) for t in gl.generate(grammar, using="S -> 'y'")} == {Rule("S", ("y",))}


def test_a_grammar_without_words_gives_tags():
    assert str(gl.generate(read_rules("S -> DT NN"), 1)[0]) == "(S (DT DT) (NN NN))"


def test_the_command_is_the_function_and_a_seed_repeats(run):
    trees = gl.generate(read_rules(OWLS), 30, seed=3, max_words=6)
    line = "generate", "-", "--max-words", 6, "--seed"
    assert run(*line, 3, "-n", 30, "--format", "trees", stdin=OWLS).stdout.splitlines() == [
        *map(str, trees)
    ]
    words = run(*line, 3, stdin=OWLS).stdout
    assert words.splitlines() == [" ".join(tree.sentence().words) for tree in trees[:10]]
    assert words != run(*line, 4, stdin=OWLS).stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("S -> 'a' S", [], "never ends"),
        ("S -> 'a' | A\nA -> 'b' A", ["--start", "A"], "A never ends"),
        (OWLS, ["--start", "PP"], "no label PP"),
        (OWLS, ["--max-words", 1], "the shortest S has 2 words"),
        (OWLS, ["--using", "VP -> 'see' NP", "--max-words", 2], "has 3 words"),
        (OWLS, ["--using", "VP -> 'sea' NP"], "no S of this grammar holds"),
        (OWLS, ["--using", "VP -> 'see' (...)"], "give a whole rule"),
        (OWLS, ["--min-words", 50], "from 50 to 40"),
        ("S -> 'a'", ["--min-words", 2], "lower --min-words"),
        ("S -> 'a'\n%forbid S {if first='a'}", [], "was banned"),
        ("%weights counts\nS -> S [1 * 3] | 'a' [1]", [], "a cycle of unary rules"),
    ],
)
def test_what_cannot_be_generated_gets_a_message(run, monkeypatch, text, options, message):
    monkeypatch.setattr("grammarlab.generation._TRIES", 100)
    done = run("generate", "-", *options, stdin=text)
    assert (done.code, done.stdout) == (2, "") and message in done.stderr


def test_the_manuals_commands_give_what_it_shows(tmp_path):
    assert len(run_blocks(shell_blocks("docs/generating.md"), tmp_path)) > 1


def test_the_function_refuses_a_bad_number_of_candidates():
    with pytest.raises(GrammarlabError, match="candidate"):
        gl.generate(read_rules(OWLS), candidates=0)

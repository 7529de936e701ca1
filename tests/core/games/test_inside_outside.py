"""Weights for a grammar's own rules from plain sentences, against enumeration of all trees."""

import math
from collections import Counter

import pytest
from brute_force import SENTENCES, all_trees, random_grammar
from pipelines import Kept
from shell_blocks import run_blocks, shell_blocks

import grammarlab as gl
from grammarlab.base.spool import Spool
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.treebank import parse_trees, read_tree
from grammarlab.games.inside_outside.expectation import expected_counts
from grammarlab.games.inside_outside.maximization import PRIOR
from grammarlab.running import Run
from grammarlab.tree import Sentence
from grammarlab.workers import Workers

RUN = Run(Workers(1))
TOY = """\
# Owls.

S -> NP VP
VP -> V NP | VP PP  # attach high
NP -> Det N | NP PP | 'we'
PP -> 'in' NP
# The words
V -> 'saw'
Det -> 'the'
N -> 'owl' | 'lamp' | 'barn'
"""
TEXT = ["we saw the owl", "we saw the owl in the barn", *["the owl in the barn saw the owl"] * 3]
HIGH = "(S (NP we) (VP (VP (V saw) (NP (Det the) (N owl))) (PP in (NP (Det the) (N barn)))))"
# No weight tells A from B, and only if they differ can "a b" be likelier than "a a".
SYMMETRIC = "S -> A A | A B | B A | B B\nA -> 'a' | 'b'\nB -> 'a' | 'b'"


def evolve(grammar, text=None, **options):
    grammar = read_rules(grammar) if isinstance(grammar, str) else grammar
    return gl.evolve(grammar, text=text, **{"run": RUN, "notice": lambda _: None} | options)


def weights(grammar):
    return dict(zip(map(str, grammar.rules), grammar.relative_frequencies()[0], strict=True))


def enumerated(grammar, sentences):
    """The log-likelihood of those that have a tree, and each rule's expected count."""
    likelihood, counts = 0.0, Counter()
    for sentence in sentences:
        trees = all_trees(grammar, Sentence(sentence).words).values()
        total = sum(weight for weight, _ in trees)
        likelihood += math.log(total or 1)
        for weight, uses in trees:
            counts.update({rule: use * weight / total for rule, use in uses.items()})
    return likelihood, [counts[str(rule)] for rule in grammar.rules]


@pytest.mark.parametrize("seed", range(6))
def test_expected_counts_are_those_of_all_trees(seed):
    grammar = random_grammar(seed, fragments=seed % 3 == 1, forbid=seed % 3 == 2)
    likelihood, counts = enumerated(grammar, [sentence.words for sentence in SENTENCES])
    found = expected_counts(grammar, Spool(SENTENCES), RUN)
    assert found.sentences and found.likelihood == pytest.approx(likelihood, rel=1e-9)
    assert found.counts == pytest.approx(counts, rel=1e-9, abs=1e-12)


def test_a_unary_cycle_counts_as_its_series_does():
    grammar = read_rules("S -> A [0.6] | 'x' [0.4]\nA -> S [0.5] | 'x' [0.2] | 'y' [0.3]")
    found = expected_counts(grammar, Spool([Sentence("x")]), RUN)
    # Any number of rounds at 0.3 each, and then one of two ways out.
    rounds, by_a = 0.3 / 0.7, 0.12 / 0.52
    assert found.likelihood == pytest.approx(math.log(0.52 / 0.7), rel=1e-12)
    assert found.counts == pytest.approx([rounds + by_a, 1 - by_a, rounds, by_a, 0], rel=1e-12)


def test_a_large_forest_is_not_narrowed():
    labels, words = "ABCDEF", 12
    rules = [f"{a} -> {b} {c}" for a in labels for b in labels for c in labels]
    grammar = read_rules("\n".join([*rules, *(f"{a} -> 'x'" for a in labels)]))
    found = expected_counts(grammar, Spool([Sentence("x " * words)]), RUN)
    trees = math.comb(2 * words - 2, words - 1) // words * 36 ** (words - 1)
    assert found.likelihood == pytest.approx(math.log(trees / 37 ** (2 * words - 1)), rel=1e-9)


def test_a_generation_is_one_step_from_the_expected_counts():
    grammar = read_rules(TOY)
    counts = enumerated(grammar, TEXT)[1] + PRIOR * grammar.relative_frequencies()[0]
    expected = weights(grammar.with_columns(counts=counts[None]))
    assert weights(evolve(grammar, TEXT, generations=1)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_never_falls(seed):
    grammar, text = random_grammar(seed), [sentence.words for sentence in SENTENCES]
    after = [grammar, *(evolve(grammar, text, generations=n) for n in (1, 2, 4))]
    likelihoods = [enumerated(one, text)[0] for one in after]
    assert likelihoods == sorted(likelihoods) and likelihoods[0] < likelihoods[1]


def test_the_weights_of_a_grammar_come_back_from_its_sentences():
    rules = "S -> A [0.8] | 'x' B B [0.2]\nA -> 'x' [0.5] | 'x' 'x' [0.5]\nB -> 'x' [1]"
    text = ["x"] * 40 + ["x x"] * 40 + ["x x x"] * 20
    bare = "S -> A | 'x' B B\nA -> 'x' | 'x' 'x'\nB -> 'x'"
    assert weights(evolve(bare, text)) == pytest.approx(weights(read_rules(rules)), abs=5e-3)


def test_a_symmetric_start_is_broken_by_the_seed_and_no_other_is():
    text = ["a b", "b a"] * 15
    results = [evolve(SYMMETRIC, text, seed=seed) for seed in range(3)]
    assert all(enumerated(one, text)[0] > 30 * math.log(0.45) for one in results)
    assert weights(results[0]) != weights(results[1])
    # Here the text is as likely either way, so the rules stay equal.
    even = weights(evolve("S -> A | B | 'b'\nA -> 'a'\nB -> 'a'", ["a"], seed=1))
    assert even["S -> A"] == even["S -> B"] > 0.4


@pytest.mark.parametrize(
    ("kind", "numbers"), [("counts", (2, 0, 3, 1, 4)), ("probabilities", (0.2, 0, 0.3, 0.1, 0.4))]
)
def test_pins_zeros_and_bans_hold_and_an_unused_rule_stays(kind, numbers):
    rules = "S -> 'a' [{} pinned] | 'b' [{}] | 'c' [{}] | 'd' [{}] | 'e' 'e' [{} * 2]"
    grammar = read_rules(f"%weights {kind}\n%forbid S -> 'd'\n" + rules.format(*numbers))
    notes = []
    after = evolve(grammar, [*"aaabdccccc"], notice=notes.append)
    assert "left out 2 of 10 sentences" in notes[0]
    counts, found = after.rules.counts[0], weights(after)
    assert [*counts[:2]] == [numbers[0], 0] and found["S -> 'a'"] == pytest.approx(0.2, abs=1e-3)
    assert found["S -> 'c'"] > 0.45 and 0 < counts[4] < numbers[4]
    assert after.bans == grammar.bans and (after.rules.factors == grammar.rules.factors).all()


def test_tags_count_their_words_too():
    after = evolve("S -> X | Y\nX -> 'a' | 'b'\nY -> 'a' | 'b'", [[("a", "X")], [("b", "Y")]] * 5)
    assert weights(after)["X -> 'a'"] == weights(after)["Y -> 'b'"] > 0.9


def test_the_file_keeps_its_rules_order_and_comments(run, tmp_path):
    (tmp_path / "toy.cfg").write_text(TOY)
    (tmp_path / "text").write_text("\n".join([*TEXT, "we saw the vole"]))
    args = "evolve", tmp_path / "toy.cfg", "--text", tmp_path / "text", "--generations", 3
    result = run(*args, "-j", 1)
    assert "left out 1 of 6 sentences" in result.stderr and "unknown word: vole" in result.stderr
    assert run("select", stdin=result.data).data == run(*args, "-j", 3).data == result.data
    assert run(*args, "-o", tmp_path / "out.parquet").code == 0
    assert run("select", tmp_path / "out.parquet").data == result.data
    before, after = read_rules(TOY), loads(result.data)
    assert after.rules.rows == before.rules.rows and after.comments == before.comments
    assert after.rules.comments == before.rules.comments and not gl.check(after)
    assert weights(after)["NP -> NP PP"] > 0.2 > 0.05 > weights(after)["N -> 'lamp'"] > 0


def test_weights_that_fit_already_stay():
    grammar, notes = read_rules("S -> 'a' [0.75] | 'b' [0.25]"), []
    assert weights(evolve(grammar, [*"aaab"], notice=notes.append)) == weights(grammar)
    assert notes == ["the weights stay as they came in: no others make the text likelier"]


def test_an_interrupted_run_goes_on_to_the_same_bytes():
    def result(kept):
        return dump(evolve(SYMMETRIC, ["a b", "b a"] * 4, run=Run(RUN.workers, kept)))

    whole = result(first := Kept())
    for done in (1, len(first.saved) - 2):
        assert result(second := Kept(first.saved[done - 1])) == whole
        assert len(second.saved) == len(first.saved) - done


def test_validation_keeps_the_better_weights(run, tmp_path):
    (tmp_path / "dev.mrg").write_text(HIGH)
    (tmp_path / "text").write_text("\n".join(TEXT * 2 + ["we saw the owl"] * 9))
    args = "evolve", "--text", tmp_path / "text", "-j", 1, "--generations", 2
    unguarded = loads(run(*args, stdin=TOY).data)
    assert gl.Parser(unguarded).parse(TEXT[1]).tree != read_tree(HIGH)
    result = run(*args, "--validation", tmp_path / "dev.mrg", stdin=TOY)
    assert "stay as they came in: their F1 on 1 validation tree is 100.00" in result.stderr
    assert weights(loads(result.data)) == weights(read_rules(TOY))
    low = gl.Parser(unguarded).parse(TEXT[1]).tree
    assert gl.Parser(evolve(TOY, TEXT, generations=2, validation=[low])).parse(TEXT[1]).tree == low


def test_parses_are_counted(run, tmp_path):
    other = "(ROOT (S (NP we) (VP (V saw) (NP (Det the) (N vole)))))"
    (tmp_path / "parses").write_text(f"{HIGH}\n(())\n{other}\n")
    result = run("evolve", "--parses", tmp_path / "parses", stdin=TOY)
    assert "such as N -> 'vole', stand in 1 of 2 parses" in result.stderr
    found = weights(loads(result.data))
    assert found["VP -> VP PP"] == pytest.approx((1 + PRIOR / 2) / (3 + PRIOR), rel=1e-3)
    assert found["NP -> Det N"] == pytest.approx((3 + PRIOR / 3) / (5 + PRIOR), rel=1e-3)


def test_a_treebanks_counts_are_the_prior_and_its_games_follow():
    trees = parse_trees("(S (N owls) (V hoot))\n" * 15 + "(S (N voles) (V run) (N home))\n" * 5)
    grammar, text = gl.induce(trees, "pcfg"), ["voles hoot"] * 4
    for after in (
        evolve(gl.select(grammar, notice=lambda _: None), text),
        evolve(grammar, text, generations=1).grammar,
    ):
        counts = dict(zip(map(str, after.rules), after.rules.counts[0], strict=True))
        assert (counts["S -> N V"], counts["N -> 'voles'"], counts["V -> 'run'"]) == (19, 9, 5)


def test_refusals_name_a_remedy():
    trees = parse_trees("(S (N owls) (V hoot))\n" * 5)
    played = evolve(gl.induce(trees, "pcfg"), generations=1)
    for grammar, options, message in [
        (TOY, {"text": ["the owl saw"]}, "no sentence .* `grammarlab parse` names each cause"),
        (TOY, {"text": ["the owl " * 600]}, "over the limit"),
        (TOY, {"parses": parse_trees("(S (V owl) (N saw))")}, "no rule of the grammar occurs"),
        (TOY, {"text": TEXT, "births": 2}, "add --treebank"),
        (TOY, {}, "`evolve --text FILE` needs only sentences"),
        ("S -> N V", {"text": ["owls hoot"]}, "--input tagged"),
        (gl.induce(trees, "pmpg"), {"text": ["owls hoot"]}, "induce the default model"),
        (played, {"text": ["owls hoot"]}, "select --keep-trees"),
    ]:
        with pytest.raises(GrammarlabError, match=message):
            evolve(grammar, **options)


def test_the_manuals_example_runs(tmp_path):
    (block,) = (one for one in shell_blocks("docs/text.md") if "toy.cfg" in one.commands)
    assert block.excerpt and run_blocks([block], tmp_path)

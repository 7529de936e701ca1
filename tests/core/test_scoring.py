import numpy as np
import pytest

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.exchange.evalb import parse_params, read_params
from grammarlab.formats.treebank import read_tree
from grammarlab.scoring import COLLINS, Params, score
from grammarlab.significance import interval, paired_bootstrap

GOLD = read_tree("(TOP (S (NP (D the) (N oak)) (VP (V fell) (PRT (R down))) (. .)))")
WRONG = read_tree("(TOP (S (D the) (VP (N oak) (V fell)) (PRT (R down)) (. .)))")


@pytest.mark.parametrize(
    ("parse", "counts"),
    [
        ("(ROOT (S-1 (NP (D the) (N oak)) (VP (V fell) (ADVP (R down) (. .)))))", (4, 4, 4)),
        ("(S (NP (D the) (, oak)) (VP (V fell) (PRT (R down))) (NP (N .)))", (4, 4, 4)),
        ("(TOP (S (NP (NP (D the) (N oak))) (VP (V fell) (PRT (R down))) (. .)))", (4, 4, 5)),
        ("(TOP (S (VP (D the) (N oak)) (V fell) (R down) (. .)))", (1, 4, 2)),
        ("(TOP (S (NP (D the) (N elm)) (VP (V fell) (PRT (R down))) (. .)))", (0, 4, 0)),
    ],
)
def test_bracket_counts(parse, counts):
    assert score([GOLD], [read_tree(parse)]).total == counts


def test_a_failed_parse_counts_against_recall():
    scores = score([GOLD, GOLD], [GOLD, None])
    assert (scores.precision, scores.recall, scores.exact_match) == (100, 50, 50)
    assert scores.f1 == pytest.approx(200 / 3)


def test_crossing_and_labels():
    scores = score([GOLD], [WRONG])
    assert scores.comparisons[0].crossing == 1
    assert scores.by_label() == {
        "ADVP": (1, 1, 1),
        "NP": (0, 1, 0),
        "S": (1, 1, 1),
        "VP": (0, 1, 1),
    }


def test_unlabelled_scores_still_leave_out_the_root():
    parse = read_tree("(ROOT (X (X (D the) (N oak)) (V fell) (R down) (. .)))")
    assert score([GOLD], [parse], Params(labelled=False)).total == (2, 4, 2)


def test_different_lengths_are_an_error():
    with pytest.raises(GrammarlabError, match="2 gold trees but 1"):
        score([GOLD, GOLD], [GOLD])


def test_parameter_files():
    params = parse_params("# ours\nLABELED 0\nDELETE_LABEL #\nEQ_LABEL B C\nEQ_LABEL A B\n")
    assert params == Params(False, frozenset("#"), equal_labels={"B": "A", "C": "A"})


@pytest.mark.parametrize("line", ["LABELLED 1", "CUTOFF_LEN forty", "EQ_LABEL A", "DELETE_LABEL"])
def test_a_bad_parameter_is_named(line):
    with pytest.raises(InputError, match=f"line 2: .*{line.split()[0]}"):
        parse_params(f"DEBUG 0\n{line}")


def test_the_default_is_collins_prm(shared):
    assert read_params(shared / "evalb/COLLINS.prm") == COLLINS


def system(right, wrong):
    return score([GOLD] * (right + wrong), [GOLD] * right + [WRONG] * wrong)


def test_the_interval_is_that_of_a_proportion():
    estimate = interval(system(200, 200), np.random.default_rng(0), "exact_match", 2000)
    assert estimate == pytest.approx((50, 50 - 1.96 * 2.5, 50 + 1.96 * 2.5), abs=0.5)


@pytest.mark.parametrize(("gain", "low", "high"), [(0, 1, 1), (1, 0.2, 0.9), (12, 0, 0.01)])
def test_pairing_finds_a_steady_gain_inside_overlapping_intervals(gain, low, high):
    first, second = system(100 + gain, 100 - gain), system(100, 100)
    contrast = paired_bootstrap(first, second, np.random.default_rng(0), samples=1000)
    assert contrast.first.low < contrast.second.high
    assert contrast.difference.value == first.f1 - second.f1
    assert low <= contrast.p_value <= high


def attached(leaf):
    """A gold tree and a parse that differ only in where one leaf hangs."""
    trees = (f"(S (NP (N a) {leaf}) (VP (V b)))", f"(S (NP (N a)) (VP {leaf} (V b)))")
    return [[read_tree(tree)] for tree in trees]


@pytest.mark.parametrize(
    "leaf",
    [
        *("($, ,)", "($. ?)", "($-LRB- ``)", "($-LRB- -LRB-)", "($*LRB* *RRB*)", "(punct ,)"),
        *("(let ...)", "(PUNCT –)", "(PONCT «)", "(PU 、)", "(Fia ¿)", '(" ")', "(PUNC ،)"),
    ],
)
def test_the_punctuation_of_any_tag_set_is_left_out(leaf):
    scores = score(*attached(leaf))
    assert (scores.f1, scores.comparisons[0].words, scores.lengths[0]) == (100, 2, 3)
    assert score(*attached(leaf), COLLINS).total == (1, 3, 3)


@pytest.mark.parametrize(
    "leaf",
    ["(HYPH -)", "(-LRB- -LRB-)", "(POS ')", "(NFP ...)", "(KON &)", "(N %)", "(let let)"],
)
def test_words_signs_and_penn_tags_count_as_in_evalb(leaf):
    assert score(*attached(leaf)).total == score(*attached(leaf), COLLINS).total == (1, 3, 3)

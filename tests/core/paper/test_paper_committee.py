"""Bagging, boosting and constituent voting."""

from collections import Counter

import numpy as np
import pytest
from test_paper_games import random_trees

from grammarlab.paper.committee import bag, boost, constituents, reweigh, viterbi_parses, vote
from grammarlab.tree import Tree


def bracketing(words, rng):
    """Any tree over some words, with unary chains that may repeat a label."""
    if len(words) == 1 and rng.random() < 0.7:
        return Tree("t", words)
    cuts = np.unique([0, *rng.integers(0, len(words), 2), len(words)])
    children = (bracketing(words[a:b], rng) for a, b in zip(cuts, cuts[1:], strict=False))  # noqa: RUF007
    return Tree(str(rng.choice(["A", "B"])), tuple(children))


@pytest.mark.parametrize("seed", range(30))
def test_the_vote_holds_the_majority_s_constituents_and_no_others(seed):
    rng = np.random.default_rng(seed)
    parses = [Tree("TOP", (bracketing(tuple("abcd"), rng),)) for _ in range(4)]
    weights, votes = rng.integers(1, 4, 4).tolist(), Counter()
    for parse, weight in zip(parses, weights, strict=True):
        votes.update(dict.fromkeys(constituents(parse), weight))
    tree = vote(parses, weights)
    assert constituents(tree).keys() == {c for c in votes if 2 * votes[c] > sum(weights)}
    assert tree.sentence() == parses[0].sentence()
    assert vote(parses, [5, 1, 1, 1]) == parses[0]


def test_boosting_moves_the_chances_to_the_trees_that_went_wrong():
    chances, weight = reweigh(np.full(4, 0.25), np.array([1.0, 0, 0, 0]))
    assert chances == pytest.approx([1 / 2, 1 / 6, 1 / 6, 1 / 6])
    assert weight == pytest.approx(np.log(3))
    for wrong in (0.0, 1.0):
        chances, weight = reweigh(np.full(4, 0.25), np.full(4, wrong))
        assert chances == pytest.approx(0.25) and 0 < weight < np.inf


@pytest.mark.parametrize("train", [bag, boost])
def test_a_committee_is_the_vote_of_grammars_from_different_samples(train):
    trees = random_trees(0, 20)
    sentences = [tree.sentence() for tree in trees]
    committee = train(trees, np.random.default_rng(0), 3)
    samples = {grammar.trees for grammar in committee.grammars}
    assert len(samples) == 3 and all(len(s) == 20 and set(s) < set(trees) for s in samples)
    ballots = zip(*(viterbi_parses(g, sentences) for g in committee.grammars), strict=True)
    assert committee.parse(sentences) == [vote(ballot, committee.weights) for ballot in ballots]
    assert train(trees, np.random.default_rng(0), 3).weights == committee.weights

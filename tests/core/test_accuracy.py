"""The default grammar on real treebanks."""

from functools import cache

import numpy as np
import pytest
from pipelines import pipe

import grammarlab as gl
from grammarlab.formats.load import loads


@pytest.fixture(scope="module")
def parsed(run, shared):
    """A corpus's development trees, and their parses by the default grammar of its others."""

    @cache
    def trained(corpus):
        return loads(pipe(run, f"induce {shared}/corpora/{corpus}/train.mrg | evolve | select"))

    def parsed(corpus, decoder="brackets"):
        gold = gl.read_treebank(shared / "corpora" / corpus / "dev.mrg")
        parser = gl.Parser(trained(corpus), decoder)
        return gold, [*parser.parse_all(tree.sentence() for tree in gold)]

    return parsed


@pytest.mark.parametrize(("corpus", "least"), [("wsj-sample", 88.1), ("small", 87.0)])
def test_the_defaults_keep_their_accuracy(parsed, corpus, least):
    gold, parses = parsed(corpus)
    assert sum(parse.complete for parse in parses) >= 0.99 * len(gold)
    assert gl.score(gold, parses).f1 >= least


def test_brackets_keep_up_with_the_best_derivation_among_mutants(parsed):
    f1, exact = {}, {}
    for decoder in ("brackets", "viterbi"):
        gold, parses = parsed("small", decoder)
        f1[decoder] = gl.score(gold, parses).f1
        exact[decoder] = 100 * np.mean([p.tree == t for p, t in zip(parses, gold, strict=True)])
    assert f1["brackets"] > f1["viterbi"] - 0.7
    assert exact["brackets"] > exact["viterbi"] - 2

"""The default decoder finds the best sum of brackets, also where one-child rules make cycles."""

from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest

import grammarlab as gl
from grammarlab.formats.rulefile import read_rules
from grammarlab.kernels.brackets import decode, walk
from grammarlab.tree import Sentence

THRESHOLD = 0.4


def trees_of(forest, node):
    """Each as a tuple of edges."""
    for edge in range(forest.first[node], forest.first[node + 1]):
        children = (forest.left[edge], forest.right[edge]) if forest.left[edge] >= 0 else ()
        for below in product(*(trees_of(forest, child) for child in children if child >= 0)):
            yield sum(below, (edge,))


def gain(keys, posteriors):
    """A likely bracket earns its expected count once in all. Any other is a loss each time."""
    total = 0.0
    for key, times in Counter(key for key in keys if key >= 0).items():
        posterior = posteriors[key]
        total += min(posterior, times) if posterior > THRESHOLD else posterior * times
        total -= THRESHOLD * times
    return total


def cyclic_grammar(rng):
    lines = ["%weights counts"]
    for label in "SAB":
        sides = ["'w'", " ".join(rng.choices("SAB", k=2)), *rng.sample("SAB", 2)]
        lines += [f"{label} -> {side} [{rng.randint(1, 4)}]" for side in sides]
    return read_rules("\n".join(lines))


@pytest.mark.parametrize(("words", "beam"), [("w", 8.0), ("w w", 4.0)])
def test_the_best_sum_is_that_of_brute_force(words, beam):
    repeating = 0
    for seed in range(40):
        rng = Random(seed)
        parser = gl.Parser(cyclic_grammar(rng))
        (analysis,) = parser.analyses(parser.read(Sentence(words)), beam)
        forest, keys = analysis.forest, analysis.brackets
        posteriors = {key: rng.uniform(0, rng.choice((1, 2.5))) for key in sorted({*keys})}
        by_edge = np.array([posteriors[key] for key in keys])
        found, choice = decode(forest, keys, by_edge, analysis.use, THRESHOLD)
        trees = trees_of(forest, len(forest.symbol) - 1)
        best = max(gain(keys[list(tree)], posteriors) for tree in trees)
        chosen = [key for key in keys[walk(forest, choice)[:, 2]] if key >= 0]
        assert found == pytest.approx(best, abs=1e-6)
        assert gain(chosen, posteriors) == pytest.approx(best, abs=1e-6)
        repeating += len(set(chosen)) < len(chosen)
    assert repeating > 5


IMPERATIVES = """
%weights counts
TOP -> S '.' [100]
S -> VP [100]
VP -> 'list' 'flights' [100]
VP -> S [1]
"""


@pytest.mark.parametrize("detour", ["", "S -> X [1]\nX -> VP [1]\n"], ids=["cycle", "detour"])
@pytest.mark.parametrize("pattern", ["", "VP {if first='list'} [* 1.5]"], ids=["plain", "pattern"])
def test_a_rare_one_child_rule_does_not_take_a_bracket_from_its_parent(detour, pattern):
    parse = gl.Parser(read_rules(IMPERATIVES + detour + pattern)).parse("list flights .")
    assert str(parse.tree) == "(TOP (S (VP list flights)) .)"


def test_a_label_repeats_where_the_grammar_prefers_that():
    rules = "TOP -> NP [1]\nNP -> NP [0.1] | 'owls' [0.9]\nNP -> NP {if parent='TOP'} [* 19]"
    assert str(gl.Parser(read_rules(rules)).parse("owls").tree) == "(TOP (NP (NP owls)))"

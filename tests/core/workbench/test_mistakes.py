import random
from collections import Counter

import pytest

from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.views.mistake_text import contrast_lines
from grammarlab.tree import Tree
from grammarlab.tree.spans import spans
from grammarlab.workbench.candidates import candidates
from grammarlab.workbench.mistakes import mistakes


def random_tree(rng, words):
    if len(words) == 1:
        tree = Tree(rng.choice("xxxy"), (words[0],))
    else:
        cuts = [
            0,
            *sorted(rng.sample(range(1, len(words)), min(len(words) - 1, rng.randint(1, 2)))),
        ]
        parts = zip(cuts, [*cuts[1:], None], strict=True)
        tree = Tree(rng.choice("AAB"), tuple(random_tree(rng, words[i:j]) for i, j in parts))
    while rng.random() < 0.2:
        tree = Tree(rng.choice("AB"), (tree,))
    return tree


@pytest.mark.parametrize("seed", range(2))
def test_mending_each_mistake_in_turn_gives_the_right_tree(seed):
    rng = random.Random(seed)
    for _ in range(30):
        words = "abcdefg"[: rng.randint(1, 7)]
        wrong, right = (Tree("TOP", (random_tree(rng, words),)) for _ in range(2))
        while found := mistakes(wrong, right):
            one = rng.choice(found)
            assert Counter([*spans(wrong), *one.missing]) == Counter(
                [*spans(one.mended), *one.extra]
            )
            assert len(mistakes(one.mended, right)) == len(found) - 1
            assert candidates(one, words)
            assert len({line.plain for line in contrast_lines(one, ("", ""), 0)}) == 2
            wrong = one.mended
        assert wrong == right


@pytest.mark.parametrize(
    ("kind", "wrong", "right"),
    [
        ("tag", "(S (N time) (N flies))", "(S (N time) (V flies))"),
        ("label", "(S (V is) (ADVP (A well)))", "(S (V is) (ADJP (A well)))"),
        (
            "attachment",
            "(VP (V eat) (NP (N pie)) (PP (P with) (N jam)))",
            "(VP (V eat) (NP (NP (N pie)) (PP (P with) (N jam))))",
        ),
        (
            "coordination",
            "(NP (NP (A old) (N men)) (CC and) (N women))",
            "(NP (A old) (NP (N men) (CC and) (N women)))",
        ),
        (
            "coordination",
            "(NP (NP (A alte) (N Männer)) (KON und) (N Frauen))",
            "(NP (A alte) (N Männer) (KON und) (N Frauen))",
        ),
        ("bracketing", "(NP (QP (R about) (C 5)) (N owls))", "(NP (R about) (C 5) (N owls))"),
    ],
)
def test_kinds(kind, wrong, right):
    for pair in (wrong, right), (right, wrong):
        assert [one.kind for one in mistakes(*map(read_tree, pair))] == [kind]

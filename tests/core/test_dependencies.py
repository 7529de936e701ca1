"""The mapping between dependencies and phrases, on random trees."""

from hypothesis import given, settings
from hypothesis import strategies as st

from grammarlab.formats.treebank import read_tree
from grammarlab.tree import Tree
from grammarlab.tree.dependencies import (
    NO_HEAD,
    Dependencies,
    as_dependencies,
    as_phrases,
    lifted,
)

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
TAGS = ("NOUN+Case=Gen+Number=Sing", "PRON+_", "VERB+VerbForm=Part+Case=Nom", "X+_")


@st.composite
def trees(draw):
    """Each word has a relation of its own."""
    order = draw(st.permutations(range(draw(st.integers(1, 9)))))
    heads = [NO_HEAD] * len(order)
    for rank, word in enumerate(order[1:], 1):
        heads[word] = draw(st.sampled_from(order[:rank]))
    relations = tuple("root" if h == NO_HEAD else f"r{n}:sub" for n, h in enumerate(heads))
    tags = tuple(draw(st.sampled_from(TAGS)) for _ in heads)
    return Dependencies(tuple(f"w{n}" for n in range(len(heads))), tags, tuple(heads), relations)


def ancestors(heads, word):
    found = []
    while word != NO_HEAD:
        assert len(found) <= len(heads), "a cycle"
        found.append(word := heads[word])
    return found


def crosses(heads):
    arcs = [sorted(arc) for arc in enumerate(heads)]
    return any(a < c < b < d for a, b in arcs for c, d in arcs)


@quick
@given(trees())
def test_lifting_ends_all_crossing_and_moves_words_only_upwards(tree):
    heads = lifted(tree.heads)
    assert not crosses(heads)
    assert all(head in ancestors(tree.heads, word) for word, head in enumerate(heads))
    assert (tuple(heads) == tree.heads) == (not crosses(tree.heads))


@quick
@given(trees())
def test_the_round_trip_keeps_all_but_some_lifted_arcs(tree):
    back = as_dependencies(read_tree(str(as_phrases(tree))))
    assert back._replace(heads=tree.heads) == tree
    moved = [word for word, head in enumerate(lifted(tree.heads)) if head != tree.heads[word]]
    lost = [word for word, head in enumerate(back.heads) if head != tree.heads[word]]
    assert set(lost) <= set(moved)
    assert not lost or len(moved) > 1


labels = st.sampled_from(("VERBP", "obj-R", "obj~obj-L", "acl~obj-R", "X"))
subtrees = st.recursive(
    st.just(Tree("X+_", ("w",))) | st.just("bare"),
    lambda below: st.builds(Tree, labels, st.lists(below, min_size=1, max_size=4).map(tuple)),
    max_leaves=10,
)


@quick
@given(st.lists(subtrees, min_size=1, max_size=3))
def test_any_phrases_give_one_root_and_no_cycle(chunks):
    _, _, heads, relations = as_dependencies(Tree("TOP", tuple(chunks)))
    assert heads.count(NO_HEAD) == 1
    assert [head == NO_HEAD for head in heads] == [name == "root" for name in relations]
    assert all(ancestors(heads, word)[-1] == NO_HEAD for word in range(len(heads)))
    assert set(relations) <= {"root", "obj", "acl", "dep"}

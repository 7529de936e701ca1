"""Any treebank, sentences, suite or parameters give a value or our own error, at a bounded cost.

Set GRAMMARLAB_FUZZ_SECONDS to go on with fresh random input for that long, in all.
"""

import os
import time
import tracemalloc
from contextlib import contextmanager, suppress

import owls
import pytest
from graph_treebanks import WRITERS
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grammarlab.errors import GrammarlabError
from grammarlab.formats.exchange.evalb import parse_params
from grammarlab.formats.files import decode
from grammarlab.formats.prose import split_text
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.sentences import parse_sentences
from grammarlab.formats.suite import parse_suite
from grammarlab.formats.treebank import parse_trees, read_tree
from grammarlab.scoring import score
from grammarlab.tree import ROOT, Tree

SECONDS = float(os.environ.get("GRAMMARLAB_FUZZ_SECONDS", "0"))

ODD = ["TOP", "ROOT", "ID", "CODE", "-NONE-", "NP-SBJ-1", "NUM", "*", "0", "*T*-1", "#", "/*", "*/"]
ODD += ["S1", "LB", "META", "METADATA", "lemma", "0=a", "1=b", "N##a##", "a-a", ".", "{a=b}"]
items = (
    st.sampled_from(ODD)
    | st.text("AB-=;1*0\\\u00a0\u2028\x1c", min_size=1, max_size=5)
    | st.text(st.characters(codec="utf-8", exclude_characters="() \t\n\r\f\v"), min_size=1)
)
trees = st.recursive(
    st.builds(Tree, items, st.tuples(items)),
    lambda below: st.builds(Tree, items, st.lists(below, min_size=1, max_size=3).map(tuple)),
    max_leaves=8,
)
scraps = st.sampled_from(["(", ")", "( (", "))", " ", "\n", "\n  ", "\n(", "\r", "->"]) | items


@st.composite
def damaged(draw, wholes, scraps):
    text = draw(wholes)
    for scrap in draw(st.lists(scraps, max_size=3)):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + scrap + text[start + draw(st.integers(0, 6)) :]
    return text


def laid_out(trees, layout):
    return "\n".join(str(tree).replace(" (", layout) for tree in trees)


def joined(parts):
    return st.lists(parts, max_size=30).map("".join)


treebanks = st.builds(
    laid_out, st.lists(trees, max_size=3), st.sampled_from([" (", "\n  (", "\n("])
)
texts = damaged(treebanks, scraps) | joined(scraps)

ANALYSIS = [("S", [("VP", [("N", (0, "a")), ("*V", (3, "b"))]), ("V", (2, "c"))]), (",", (1, ","))]
MARKUP = ["", "\t", "\n", "<", ">", '"', "&", "0", "500", "501", "#EOS", "#BOS", "</node>", "<s>"]
graphs = {
    write.__name__: damaged(st.just(write(ANALYSIS, 1) * 2), st.sampled_from(MARKUP) | items)
    for write in WRITERS
}
lines = joined(st.sampled_from([" ", "\u00a0", "\n", "/", "/N", "(", ")", "."]) | items)
marks = st.sampled_from(["''", "``", "n't", "Mr.", "a", "B", "cannot", "www.", *"\"'“’.,?-…([@&"])
prose = joined(marks | marks | st.sampled_from([" ", " ", "\n", "\u200b"]) | items)
OWLS = read_rules(owls.AFTER)
CASES = ["*owls [VP catch/VB [NP mice]]. # a", "TODO [? owls, mice] catch", owls.LOW]
in_cases = (
    st.sampled_from(["[NP ", "[", "]", "/NN", "*", "\\", "#", "TODO", " ", " ", "\n"]) | marks
)
suites = damaged(st.sampled_from(CASES), in_cases | scraps) | joined(in_cases | items) | texts
KEYS = ["LABELED ", "CUTOFF_LEN ", "DELETE_LABEL ", "EQ_LABEL ", "EQ_WORD ", "9" * 5000]
parameters = joined(st.sampled_from([*KEYS, " ", "\n", "\n", "A ", "0", "-1", "²"]) | items)


@contextmanager
def capped(seconds=10, megabytes=64):
    """Caps far above any honest need: they catch what grows out of all proportion to its input."""
    start = time.process_time()
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert time.process_time() - start < seconds and peak < megabytes << 20


def read(text, **options):
    return parse_trees(text, notice=lambda message: None, **options)


def written_trees_read_back(tree):
    assert read_tree(str(tree)) == tree


def any_bytes_give_clean_trees_or_our_own_error(data, cleaning, skip_bad):
    try:
        found = read(decode(data, "fuzz"), cleaning=cleaning, skip_bad=skip_bad)
    except GrammarlabError as error:
        assert "line" in str(error) or "Parquet" in str(error)
        return
    assert all(tree.label == ROOT and tree.sentence().words for tree in found)
    assert [read_tree(str(tree)) for tree in found] == found


def cleaning_twice_changes_nothing(tree, keep_functions):
    found = []
    with suppress(GrammarlabError):
        found = read(str(tree), keep_functions=keep_functions)
    assert read("\n".join(map(str, found)), keep_functions=keep_functions) == found


def sentences_go_line_for_line(text, kind):
    with suppress(GrammarlabError):
        found = list(parse_sentences(text.split("\n"), kind, notice=lambda message: None))
        assert len(found) == text.count("\n") + 1
        assert all(word and "(" not in word for sentence in found for word in sentence.words)


def splitting_text_loses_no_character(text, lexicon):
    with suppress(GrammarlabError):
        found = list(split_text(text.split("\n"), lexicon))
        kept = [text[start:end] for sentence in found for start, end in sentence.offsets]
        assert "".join(kept) == "".join(text.replace("\u200b", "").replace("\ufeff", "").split())
        assert all(len(word.split()) == 1 for sentence in found for word in sentence.words)


def any_suite_gives_cases_that_fit_their_words_or_our_own_error(text):
    try:
        suite = parse_suite(text.split("\n"), OWLS, notice=lambda message: None)
    except GrammarlabError as error:
        assert "line" in str(error)
        return
    for case in suite:
        assert case.words and case.marked.words == case.words and text.split("\n")[case.line - 1]
        assert case.tree is None or case.marks.hold_in(case.tree)


def any_parameters_score_a_tree_as_itself(text, tree):
    with suppress(GrammarlabError):
        total = score([tree], [tree], parse_params(text)).total
        assert total.matched == total.gold == total.test


def files_of(texts):
    data = st.builds(str.encode, texts, st.sampled_from(["utf-8", "utf-16"]))
    cleaning = st.sets(st.sampled_from(["keep-functions", "lemmas", "continuous"]))
    return any_bytes_give_clean_trees_or_our_own_error, data, cleaning, st.booleans()


PROPERTIES = {
    "writing": (written_trees_read_back, trees),
    "bytes": (any_bytes_give_clean_trees_or_our_own_error, st.binary(), st.just(()), st.booleans()),
    "brackets": files_of(texts),
    **{name: files_of(texts) for name, texts in graphs.items()},
    "cleaning": (cleaning_twice_changes_nothing, trees, st.booleans()),
    "sentences": (sentences_go_line_for_line, lines, st.sampled_from(["words", "tagged"])),
    "text": (splitting_text_loses_no_character, prose, st.sets(marks)),
    "suites": (any_suite_gives_cases_that_fit_their_words_or_our_own_error, suites),
    "parameters": (any_parameters_score_a_tree_as_itself, parameters, trees),
}


@pytest.mark.parametrize("name", PROPERTIES)
def test_fuzz(name):
    check, *strategies = PROPERTIES[name]

    def within_caps(arguments):
        with capped():
            check(*arguments)

    configured = settings(
        max_examples=500 if SECONDS else 40,
        derandomize=not SECONDS,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    attempt = configured(given(st.tuples(*strategies))(within_caps))
    end = time.monotonic() + SECONDS / len(PROPERTIES)
    attempt()
    while time.monotonic() < end:
        attempt()


@pytest.mark.parametrize("unit", [")", "a", " ", "#", "<", "{a=", "-a", "1", "*"])
@pytest.mark.parametrize("frame", ["{}", "({} (B c))", "(A (ID x{}) (B c d))"])
def test_long_runs_cost_no_more_than_their_length(unit, frame):
    with capped(), suppress(GrammarlabError):
        found = read(frame.replace("{}", unit * 50_000), skip_bad=True, lemmas=True)
        assert len(found) <= 1

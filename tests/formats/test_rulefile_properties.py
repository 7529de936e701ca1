"""Round trips, lines with and without lark, and fuzzing. GRAMMARLAB_FUZZ_SECONDS lengthens that."""

import faulthandler
import os
import random
import re
import time
import tracemalloc

import pytest
from grammar_strategies import contents, grammars, in_text_order, seeded
from hypothesis import given, settings
from hypothesis import strategies as st

from grammarlab.cli.check import check_file
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.load import loads
from grammarlab.formats.rulefile import read_rule, read_rules, scan_rules, syntax, write_rules

HEADERS = [
    "",
    "%weights counts\n",
    "%format 2\n%end rules\n%weights counts\n%model patterns\n%recombine\n",
    "%weights counts\n%voice a right horizontal=1 vertical=2\n",
    "%weights counts\n%voice a left horizontal=0\n",
    "%weights counts\n%voice a right horizontal=1\n%voice b left horizontal=1 vertical=2\n",
]
LINES = [
    "A -> B 'c' [2 * 0.5]  # note",
    'A^B{C ...} -> (D (E "\'s") ...) ... [a: 1, b: 2e-05 * 3]',
    "A{... 'c'} -> ... (D ... \\'\\') E [b: 1]  # mutant of: A -> B (x)",
    "A -> B C {if length='3' and split.tag=''} [* 1.5]",
    "A{...} -> ... B {if second='x'} [a: * 2 pinned]",
    "A {if before='of'} [* 2]",
    'A -> B [0.5] | $"c\\u0020" [.5] \\',
    "%forbid A -> ... (B 'c') ...",
    "%start A",
    "A -> ... B B {if parent='A' and B[2].first.tag='B'}   [* 6.2]   # 1,662 uses  # mine",
    "A -> B (...) [0]",
    "%set B C 'd'",
    "%set L 'c' \"'s\"  # note",
    "%set K A C\nK -> ... (K 'c') {if parent not in K and K.first != last} [* 2]",
    "A -> B B {if B[1].length = B[2].length and first in ('a' 'b') and last != 'c'} [* 2]",
    "B -> 'c'",
    "%trees",
    "(A (B c))",
]
INSERTS = [
    *"()[]{}|^#%'\"\\*,:.$>-= \t\n\r\xa0\u2003\x1c\x00\ufeff‘’“”→…01eAab",
    *(" ...", "... ", " -> ", " (A", " B)", " 'c'", " [1]", "a: ", ", b: 1", "e+999", " and "),
    *(" {if first='x'}", "after=''", "split", "%format 1\n", "\n%end rules", "%voice ", "%step"),
    *("%set ", " in ", " not ", "!", "!=", "≠", " L"),
]


def outcome(text):
    try:
        file = scan_rules(text, "fuzz")
    except InputError as error:
        return error.line, error.message
    faults = [[(f.line, f.message) for f in group] for group in (file.errors, file.warnings)]
    return contents(file.grammar), file.grammar.rules.lines.tolist(), faults


def outcome_by_lark(text):
    """A tab after a line's first label means nothing, and only lark takes it."""
    return outcome(re.sub(r"(?m)^([^%#(\s][^\s'\"‘’“”#]*) ", "\\1\t ", text))


@seeded(50)
@given(grammars())
def test_a_grammar_survives_writing_and_reading_on_both_paths(grammar):
    text = write_rules(grammar)
    again = read_rules(text, warn=lambda message: None)
    assert contents(in_text_order(again)) == contents(in_text_order(grammar))
    assert write_rules(again) == text
    assert outcome(text) == outcome_by_lark(text)


@seeded(40)
@given(grammars())
def test_what_we_write_needs_no_lark_and_each_line_can_be_pasted(grammar):
    text = write_rules(grammar)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(syntax, "respell")
        file = scan_rules(text, "file")
    table = file.grammar.rules
    assert len(table) == len(grammar.rules) and not file.errors
    assert [read_rule(file.lines[line - 1]) for line in table.lines] == list(table)


@st.composite
def damaged_files(draw):
    # One drawn seed is far cheaper than a draw for each edit, so many more files get tried.
    rng = random.Random(draw(st.integers(0, 2**64)))
    lines = rng.choices(LINES, k=rng.randint(1, 3))
    text = "\n".join(lines)
    for _ in range(rng.randint(0, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *INSERTS]) + text[at + rng.choice([0, 0, 1, 2, 4]) :]
    return rng.choice(HEADERS) + text + draw(st.sampled_from(["", "\n"]) | st.text(max_size=3))


def fuzz(text):
    assert outcome(text) == outcome_by_lark(text)
    check_file(text.encode(), "fuzz")
    try:
        grammar = read_rules(text, warn=lambda message: None)
    except InputError:
        return
    again = read_rules(write_rules(grammar), warn=lambda message: None)
    assert set(again.rules) == set(grammar.rules)


def test_damaged_files_give_our_own_errors_and_the_same_on_both_paths():
    end = time.monotonic() + float(os.environ.get("GRAMMARLAB_FUZZ_SECONDS", "0"))
    seeded(200)(given(damaged_files())(fuzz))()
    while time.monotonic() < end:
        settings(seeded(2000), derandomize=False)(given(damaged_files())(fuzz))()


def survives(data):
    """A hang ends the test run with a traceback, as no timer can break into a regex."""
    faulthandler.dump_traceback_later(120, exit=True, file=2)
    tracemalloc.start()
    try:
        assert len(loads(data, warn=lambda message: None).rules) > 0
    except GrammarlabError as error:
        assert str(error).startswith("input")
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        faulthandler.cancel_dump_traceback_later()
    assert peak < 30_000_000 + 1000 * len(data)


@seeded(150)
@given(
    st.sampled_from(HEADERS),
    st.binary(max_size=30)
    | st.lists(st.sampled_from(INSERTS + LINES) | st.characters(codec="utf-8"))
    .map("".join)
    .map(str.encode),
)
def test_any_bytes_give_a_grammar_or_our_own_error(header, data):
    survives(header.encode() + data)


@pytest.mark.parametrize("opening", ["A -> ", "A -> B [", "A {if ", "A -> B # ", "%recombine "])
def test_long_runs_of_one_thing_stay_within_the_caps(opening):
    for run in ("(A ", "\\", "'", "a.", "=", "1", "#", " ", "^", "a: 1, ", "... ", "B \\\n"):
        survives((HEADERS[-1] + opening + run * 3000).encode())

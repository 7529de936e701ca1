"""Round trips, the fast path against lark, and fuzzing. GRAMMARLAB_FUZZ_SECONDS lengthens that."""

import os
import random
import time

from grammar_strategies import contents, grammars, in_text_order, seeded
from hypothesis import given, settings
from hypothesis import strategies as st

from grammarlab.errors import InputError
from grammarlab.formats.rulefile import read_rules, scan_rules, write_rules
from grammarlab.formats.rulefile import reader as rule_reader
from grammarlab.formats.views.checkup import check_file

HEADERS = [
    "",
    "%weights counts\n",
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
    "%trees",
    "(A (B c))",
]
PIECES = [
    *"()[]{}|^#%'\"\\*,:.$>-= \t\n\r\xa0\u2003\x1c\x00\ufeff‘’“”→…01eAab",
    *(" ...", "... ", " -> ", " (A", " B)", " 'c'", " [1]", "a: ", ", b: 1", "e+999", " and "),
    *(" {if first='x'}", "after=''", "split", "%format 1\n", "\n%end rules", "%voice ", "%step"),
]


def outcome(text, fast):
    try:
        file = scan_rules(text, "fuzz", fast=fast)
    except InputError as error:
        return str(error)
    faults = [[(f.line, f.message) for f in group] for group in (file.errors, file.warnings)]
    return contents(file.grammar), file.places.tolist(), faults


@seeded(80)
@given(grammars())
def test_a_grammar_survives_writing_and_reading_on_both_paths(grammar):
    text = write_rules(grammar)
    again = read_rules(text, warn=lambda message: None)
    assert contents(in_text_order(again)) == contents(in_text_order(grammar))
    assert write_rules(again) == text
    assert outcome(text, fast=True) == outcome(text, fast=False)


def test_what_we_write_needs_no_lark_for_its_rules(monkeypatch):
    text = HEADERS[-1] + "\n".join(LINES[:4]) + "\nA -> ADVP\\|PRT \\# PRP$ -LRB- , 'é' [1]  \n"
    parsed = []
    parse = rule_reader.parse_statement
    monkeypatch.setattr(rule_reader, "parse_statement", lambda s: parsed.append(s) or parse(s))
    assert len(scan_rules(text, "file").grammar.rules) == 5
    assert parsed == HEADERS[-1].splitlines()


@st.composite
def damaged_files(draw):
    # One drawn seed is far cheaper than a draw for each edit, so many more files get tried.
    rng = random.Random(draw(st.integers(0, 2**64)))
    lines = rng.choices(LINES, k=rng.randint(1, 3))
    text = "\n".join(lines)
    for _ in range(rng.randint(0, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 2, 4]) :]
    return rng.choice(HEADERS) + text + draw(st.sampled_from(["", "\n"]) | st.text(max_size=3))


def fuzz(text):
    assert outcome(text, fast=True) == outcome(text, fast=False)
    check_file(text.encode(), "fuzz")
    try:
        grammar = read_rules(text, warn=lambda message: None)
    except InputError:
        return
    again = read_rules(write_rules(grammar), warn=lambda message: None)
    assert sorted(again.rules) == sorted(grammar.rules)


def test_damaged_files_give_our_own_errors_and_the_same_on_both_paths():
    end = time.monotonic() + float(os.environ.get("GRAMMARLAB_FUZZ_SECONDS", "0"))
    seeded(400)(given(damaged_files())(fuzz))()
    while time.monotonic() < end:
        settings(seeded(2000), derandomize=False)(given(damaged_files())(fuzz))()

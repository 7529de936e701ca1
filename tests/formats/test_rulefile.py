import difflib
import subprocess
import sys
from dataclasses import replace

import nltk
import numpy as np
import pytest
from grammar_strategies import texts
from paths import ROOT

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.interop import from_nltk_grammar
from grammarlab.formats.load import dump, load, loads
from grammarlab.formats.rulefile import RuleFileError, read_rule, read_rules, write_rules
from grammarlab.grammar.table import Comment

VOICES = """\
%format 3
%end rules
%weights counts
%voice a right horizontal=1 vertical=2
%voice b left
"""

PATTERNS = """\
%format 3
%weights counts
%model patterns
%recombine
%end rules
S -> NP [5]
NP -> NP PP [2 * 0.71] | DT NN [9] | NN [2]
PP -> IN NP [2]
IN -> 'of' [2]
NN -> 'owl' [11]
DT -> 'a' [9]
"""
WHOLE = """\
%format 3
%start TOP
%weights counts
TOP -> NN [2]
NN -> 'café' [2 * 0.5]
%end rules
%trees
(TOP (NN café))
(TOP (NN café))
%end trees
"""


def read(text):
    warnings = []
    return read_rules(text, "g.rules", warnings.append), warnings


def weights(grammar):
    return dict(zip(texts(grammar), grammar.relative_frequencies()[0].tolist(), strict=True))


def errors(text):
    with pytest.raises(RuleFileError) as caught:
        read(text)
    return caught.value.errors


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            nltk.CFG,
            "S -> NP^S VP/NP | 'a'\"b\"X\n%start NP^S\nNP^S -> 'New York' \\\n | \"o'er\"\n",
        ),
        (nltk.CFG, "# a comment \\\n  S ->X<a> 3 |'#'|'|'\n\n3 -> '\\' '->' '[1]'\r\n"),
        (nltk.CFG, "A -> 'a'\n% start S\nS -> A"),
        (nltk.CFG, "A -> 'a'\nS -> A\n  %\tstart\t S \n"),
        (nltk.PCFG, "S -> A S [.5] | A[0.50]\nA -> 'tick' [1.]\n"),
    ],
)
def test_nltk_text_means_what_it_does_to_nltk(kind, text):
    ours, theirs = read(text)[0], from_nltk_grammar(kind.fromstring(text))
    assert (ours.start, ours.settings) == (theirs.start, theirs.settings)
    assert weights(ours) == weights(theirs)


@pytest.mark.parametrize(
    "typed",
    [
        "VP → (V ‘said’) (…) [3 × 0.5]",
        "\tVP->(V “said”)( ... )[ 3*.5 ]  \r\n",
        'VP\xa0->\xa0( V "said" ) \\\n  (...) [3.0 * 5e-1]',
        "VP -> (V 'said') (...) [b: 3 * 0.5, a: 3 * 0.5]",
    ],
)
def test_ways_of_typing_one_rule(typed):
    grammar, _ = read(VOICES + typed)
    assert texts(grammar) == ["VP -> (V 'said') (...)"]
    assert grammar.rules.counts.tolist() == [[3], [3]]
    assert grammar.rules.factors.tolist() == [[0.5], [0.5]]


def test_a_caret_is_an_ancestor_only_where_a_voice_remembers_any():
    assert read("NP^S -> 'it'")[0].rules[0].label == "NP^S"
    assert read(VOICES + "NP^S -> 'it' [1]")[0].rules[0].ancestors == ("S",)


def test_voices_pins_patterns_and_bans():
    grammar, _ = read(
        VOICES + "A -> B [b: 4 pinned]\nA{if last.tag='NN' and before=\"Of\"} [a: * 1.3]\n"
        '%forbid A -> ... (B "of") ... B'
    )
    assert texts(grammar) == ["A -> B", "A {if before='of' and last.tag='NN'}"]
    np.testing.assert_equal(grammar.relative_frequencies(), [[np.nan, 1.3], [1, np.nan]])
    assert grammar.rules.pinned.tolist() == [True, False]
    assert list(map(str, grammar.forbidden)) == ["A -> ... (B 'of') ... B"]


def test_dots_are_a_step_in_format_1_and_any_children_since():
    text = (
        "%weights counts\n%voice a right horizontal=1\nS -> A ... [* 2]\nS -> A [1]\n%end rules\n"
    )
    for first, is_step in (("%format 1\n", True), ("", True), ("%format 2\n", False)):
        assert read(first + text)[0].rules[0].is_step == is_step


def test_a_test_names_a_child_by_its_label_and_a_repeated_one_by_its_number():
    rule = read_rule(
        "NP -> NP ... CC NP {if NP[2].first='The' and CC.last.tag='CC' and parent='S'}"
    )
    assert rule.tests == (
        ("parent", "", "S", -1),
        ("last", "tag", "CC", 2),
        ("first", "", "the", 3),
    )


@pytest.mark.parametrize(
    "pasted",
    [
        "NP -> ... PP {if PP.first='of'}      [* 6.2]    # 1,662 uses  # mine\n",
        "  NP→…PP{if PP.first=“Of”}[b: * 2, c2: * 3 pinned]\r\n",
        "%forbid NP -> ... PP {if PP.first='of'}  # never",
    ],
)
def test_any_line_of_a_grammar_can_be_pasted(pasted):
    assert str(read_rule(pasted)) == "NP -> ... PP {if PP.first='of'}"


@pytest.mark.parametrize("text", ["", "# NP", "A -> B | C", "A -> B\nC -> D", "A -> (B"])
def test_what_is_not_one_rule_is_refused(text):
    with pytest.raises(InputError, match="column"):
        read_rule(text)


@pytest.mark.parametrize(
    ("line", "column", "advice"),
    [
        ("A -> B [0,5]", 11, "a point and no commas"),
        ("A -> B [-1]", 9, "not negative"),
        ("A -> B [nan]", 9, "finite"),
        ("A -> B [1e999]", 9, "out of range"),
        ("A -> B [1e-999]", 9, "out of range"),
        ("A -> B [1] C [1]", 12, "parted by |"),
        ("A -> B [c: 1]", 9, "no %voice c"),
        ("A -> B [a: 1, a: 2]", 13, "already"),
        ("A -> B ''", 8, r"\'\'"),
        ("A -> 'dog", 6, "never closed"),
        ("A -> “o’er”", 6, "curly"),
        ("A -> (B C [1]", 11, "expected )"),
        ("A => B", 3, "expected ->"),
        ("| B", 1, "backslash"),
        ("A -> B^C [1]", 6, "left side"),
        ("A -> (...) B [1]", 6, "last for a right voice"),
        ("A -> (B (...)) C [1]", 9, "beside at least one"),
        ("A {first='a'} [* 2]", 3, "the word if"),
        ("A {if colour='red'} [* 2]", 7, "unknown test"),
        ("A {if length=3} [* 2]", 14, "in quotes"),
        ("A {if split='of'} [* 2]", 7, "two children"),
        ("A^S -> B C D {if first='a'} [* 2]", 1, "one step"),
        ("A {if first='a' and first='b'} [* 2]", 17, "tested twice"),
        ("A {if first='a' or first='b'} [* 2]", 17, "use a set"),
        ("A {if length>='3'} [* 2]", 7, "a test has ="),
        ("A {if first='n't'} [* 2]", 16, "double quotes"),
        ("A {if B.first='a'} [* 2]", 7, "no child B"),
        ("A -> B B {if B.first='a'} [* 2]", 14, "as in B[1]"),
        ("A -> B {if B[2].first='a'} [* 2]", 12, "from 1 to 1"),
        ("A -> B {if B.parent='A'} [* 2]", 12, "on the phrase"),
        ("A -> ...B... [* 2]", 6, "a space on each side"),
        ("A -> ... B if first='a' [* 2]", 12, "in braces"),
        ("A -> ... B {first='a'} [* 2]", 12, "the word if"),
        ("A [* 2] {if first='a'}", 9, "before the weight"),
        ("A {if first='a'} * 2", 18, "square brackets"),
        ("A -> B [1] [* 2]", 12, "one pair of brackets"),
        ("\x1b[31mA\x1b[0m -> B [1]", 1, "colour codes"),
        ("A -> B? (C D) [1]", 9, "optional"),
        ("A -> ... B", 1, "needs a factor"),
        ("%forbid A -> B [0]", 9, "%forbid VP"),
        ("A {if first='a'} [2]", 19, "no count"),
        ("%voice c up", 10, "left, right"),
        ("%voice a left", 8, "different voice"),
        ("%weights none", 1, "earlier line"),
        ("%memory 2", 9, "from 0 to 1"),
        ("%begin S", 1, "unknown directive"),
        ("(S (NN tree))", 1, "%trees"),
        pytest.param("A -> " + "B " * 501, 1, "over 500 children", id="wide"),
        pytest.param("A -> " + "(B " * 2000 + "C" + ")" * 2000, 6, "levels deep", id="deep"),
    ],
)
def test_a_fault_has_its_place_and_advice(line, column, advice):
    (error,) = errors(VOICES + "S -> A [1]\n" + line)
    assert (error.line, error.column) == (7, column)
    assert advice in error.message


def test_all_errors_come_in_one_pass_with_carets():
    with pytest.raises(InputError) as caught:
        read("S -> A \\\n  | (B C\nA -> 'a'\n%nope\nB -> 'b' ]\n")
    assert [error.line for error in caught.value.errors] == [2, 4, 5]
    assert "g.rules, line 2, column 9: expected )" in str(caught.value)
    assert "\n      | (B C\n            ^\n" in str(caught.value)


def test_probabilities_must_all_be_there_and_sum_to_one():
    (error,) = errors("S -> A [1]\nA -> 'a' | 'b' [1]")
    assert error.line == 2 and "no probability" in error.message
    unbalanced = "S -> A [0.995]\nA -> 'a' [0.6]\nA -> 'b' [0.6]\n"
    (error,) = errors(unbalanced)
    assert error.line == 2 and "of A sum to 1.2" in error.message
    grammar, (warning,) = read(unbalanced + "%weights probabilities")
    assert "of A sum to 1.2" in warning and weights(grammar)["A -> 'a'"] == 0.6


def test_a_rule_without_a_count_gets_one_and_repeats_add_up():
    grammar, warnings = read("%weights counts\nS -> 'a' [3 * 0.5]\nS -> 'b'\nS -> \"a\" [1]")
    assert weights(grammar) == {"S -> 'a'": pytest.approx((3 * 0.5 + 1) / 5), "S -> 'b'": 1 / 5}
    assert "line 3" in warnings[0] and "gets 1" in warnings[0]
    assert "line 4" in warnings[1] and "also on line 2" in warnings[1]
    assert weights(read("S -> 'a' | 'b' | 'a'")[0]) == {"S -> 'a'": 0.5, "S -> 'b'": 0.5}


def test_an_unquoted_word_is_a_warning_but_tags_alone_are_not():
    (warning,) = read("S -> N V\nN -> 'owls' | bats\nV -> 'fly'")[1]
    assert warning.startswith("g.rules, line 2, column 15: bats has no rules")
    assert read("S -> NN VB")[1] == []


def test_a_dangling_backslash_loses_nothing():
    grammar, (warning,) = read(WHOLE.replace("0.5]", "0.5] \\"))
    assert len(grammar.rules) == 2 and "line 5" in warning


@pytest.mark.parametrize(
    ("appended", "count", "factor"),
    [("[0]", 0, 0.71), ("[* 0]", 2, 0), ("[* 2]", 2, 1.42), ("[2 * 0.71]", 4, 0.71)],
)
def test_an_appended_line_amends_the_rule_that_it_repeats(appended, count, factor):
    grammar, (warning,) = read(f"{PATTERNS}NP -> NP PP {appended}")
    table = grammar.rules.take([1])
    assert (table.counts.item(), table.factors.item()) == pytest.approx((count, factor))
    assert "also on line 7" in warning and (table[0] in grammar.bans) == (0 in (count, factor))


def test_the_written_file_is_grouped_and_keeps_comments():
    grammar, _ = read(
        "# My grammar\n\n%weights counts # not probabilities\n%start S\n"
        "N -> 'owl' [2]\nNP {if first='a'} [* 2]\nNP -> (N 'owl') [9]\n# Common\nNP -> N [3.0]\n"
        "S -> NP [0.4 * 1e-7]  # mutant of: S -> NP \\# (delete #) # looks right\n# The end\n"
    )
    assert grammar.rules.origins[-1] == "S -> NP \\# (delete #)"
    assert write_rules(grammar).splitlines()[4:] == [
        *("# My grammar", "", "%start S", "%weights counts  # not probabilities"),
        *("", "# --- S: rules ---"),
        "S -> NP [0.4 * 1e-07]  # looks right  # mutant of: S -> NP \\# (delete #)",
        *("", "# --- NP: rules ---", "# Common", "NP -> N [3]", "NP -> (N 'owl') [9]"),
        *("", "# --- NP: patterns ---", "NP {if first='a'} [* 2]"),
        *("", "# --- Lexicon ---", "N -> 'owl' [2]", "", "# The end", "%end rules"),
    ]
    assert write_rules(grammar.subset([4, 2, 0, 3, 1])) == write_rules(grammar)


LEARNED = """\
NP {if before='of'}                                                  [* 1.3]    # 1 use
NP {if after='.'}                                                    [* 0.512]  # 20 uses
NP {if before='a' and last.tag='NN'}                                 [* 2]
NP -> DT ...                                                         [* 0.4]    # 0 uses
NP -> ... PP ... {if PP.first='of'}                                  [* 6.2]    # 1,662 uses  # good
""".splitlines()


def test_evolution_shows_in_a_diff_as_changed_factors_and_added_patterns_only():
    before = read(PATTERNS)[0]
    after = read(PATTERNS.replace("[9] |", "[9 * 0.001] |") + "\n".join(LEARNED[::-1]))[0]
    lines = [write_rules(grammar).splitlines() for grammar in (before, after)]
    changes = [line for line in difflib.ndiff(*lines) if line[0] in "+-" and line[2:]]
    assert changes == [
        "- NP -> DT NN                              [9]",
        "+ NP -> DT NN                              [9 * 0.001]",
        *(f"+ {line}" for line in ("# --- NP: patterns ---", *LEARNED)),
    ]
    rules = [line.partition("  ")[0] for line in lines[0] if line.startswith("NP ->")]
    assert rules == ["NP -> DT NN", "NP -> NN", "NP -> NP PP"]


@pytest.mark.parametrize("typed", ["# 12 uses # mine", "# mine # 12 uses", "#12 uses#mine"])
def test_a_comment_beside_a_learned_pattern_outlives_its_uses(typed):
    grammar, _ = read(f"{PATTERNS}NP {{if before='of'}} [* 2] {typed}")
    assert (grammar.rules.uses[-1], grammar.rules.comments[-1]) == (12, Comment("mine"))
    recounted = grammar.with_columns(uses=np.where(grammar.rules.is_learned, 1200, -1))
    assert "# 1,200 uses  # mine\n" in write_rules(loads(dump(recounted, "g.parquet")))


def test_the_explanation_does_not_pile_up_after_an_editor_has_curled_its_quotes():
    text = write_rules(read(PATTERNS)[0])
    assert write_rules(read(text.replace("'", "’"))[0]) == text


def test_a_clean_file_loads_without_the_heavy_libraries():
    program = (
        "import sys; from grammarlab.formats.load import load; "
        "print(len(load(None).rules), {'lark', 'nltk', 'pyarrow', 'numba'} & {*sys.modules})"
    )
    data = dump(read(PATTERNS + "\n".join(LEARNED))[0])
    output = subprocess.check_output([sys.executable, "-c", program], input=data)
    assert output.strip() == b"13 set()"


def test_weights_that_could_not_be_read_back_are_not_written():
    with pytest.raises(GrammarlabError, match="infinite"):
        write_rules(read("S -> A")[0].with_columns(factors=np.full((1, 1), np.inf)))


def through_powershell(data, console, encoding):
    """Version 5.1 decodes a program's output by the console's code page, and encodes it anew."""
    text = data.decode(console, "replace").replace("\n", "\r\n").removesuffix("\r\n")
    return f"{text}\r\n".encode(encoding, "replace")


@pytest.mark.parametrize("console", ["cp437", "cp850", "cp1252", "cp932", "utf-8"])
@pytest.mark.parametrize("encoding", ["ascii", "utf-16", "utf-8-sig"], ids=["|", ">", "Out-File"])
def test_powershell_gives_the_same_grammar_or_the_advice_to_name_a_file(console, encoding):
    plain = read(WHOLE.replace("é", "e"))[0]
    assert dump(loads(through_powershell(dump(plain), console, encoding))) == dump(plain)
    remarked = replace(plain, comments=(("%start", Comment("é")),))
    for data in (dump(read(WHOLE)[0]), dump(remarked)):
        if console == "utf-8" and encoding != "ascii":
            assert dump(loads(through_powershell(data, console, encoding))) == data
            continue
        with pytest.raises(InputError, match=r"line 1: .*PowerShell.* -o"):
            loads(through_powershell(data, console, encoding))
    with pytest.raises(InputError, match=r"PowerShell.* -o"):
        loads(through_powershell(dump(plain, "g.parquet"), console, encoding))


@pytest.mark.parametrize(
    "rule", ["NP[NUM=?n] -> N[NUM=?n]", "V[+AUX] -> 'can'", "NP -> Det[AGR=[PER=3]] N"]
)
def test_a_feature_grammar_is_known_by_any_of_its_signs(rule):
    text = f"% start S\nS -> NP\n{rule}\nN[NUM=sg] -> 'owl'\n"
    assert len(nltk.grammar.FeatureGrammar.fromstring(text).productions()) == 3
    assert len(loads(text.encode(), warn=print).features.productions) == 3


def test_a_cut_anywhere_is_refused_unless_it_only_drops_all_the_trees():
    data = dump(loads(WHOLE.encode()))
    whole = {data.index(b"\n%trees") + 1, len(data)}
    for size in range(1, len(data)):
        if size in whole or size + 1 in whole:
            assert len(loads(data[:size]).rules) == 2
        else:
            with pytest.raises(InputError, match="cut short"):
                loads(data[:size])


@pytest.mark.parametrize("before", ["%format", "%end rules", "%trees", "(TOP", "%end trees", None])
def test_a_line_counts_wherever_it_is_added(before):
    added = "NN -> 'tea' [2]\n%forbid TOP -> NN NN\n"
    grammar, _ = read(WHOLE.replace(before, added + before, 1) if before else WHOLE + added)
    assert weights(grammar)["NN -> 'tea'"] == 0.5
    assert (len(grammar.forbidden), len(grammar.trees)) == (1, 2)


def test_trees_can_be_left_unread():
    broken = WHOLE.replace("café))", "café)", 1)
    assert read_rules(broken, trees=False).trees == ()
    assert [error.line for error in errors(broken)] == [8]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"%format 4\nnew syntax", "format 4, newer"),
        (b" \n", "is empty"),
        (b"# only this\n", "no rules"),
        (b"# header\n( (S (SYM ->)))\n", "a tree; `grammarlab induce`"),
        (b"owls hoot\n", "sentences"),
        ("\ufeffPAR1\x15".encode("utf-16-le"), "PowerShell"),
        (WHOLE.encode("latin-1"), "line 5: .* save it as UTF-8"),
        (dump(loads(WHOLE.encode())).decode().encode("cp1252"), "line 1: .* save it as UTF-8"),
        (WHOLE.encode() + "NN -> 'tea' [1]".encode("utf-16-le"), "line 11: .*PowerShell's >>"),
        (b"S -> 'caf\xe9'", "--encoding"),
    ],
)
def test_other_input_is_refused_by_name(data, message):
    with pytest.raises(InputError, match=message):
        loads(data)


def test_our_own_files_are_utf8_whatever_the_other_inputs_are():
    assert read_rule("NN -> 'café'") in loads(WHOLE.encode(), encoding="latin-1").rules
    assert read_rule("NN -> 'café'") in loads(WHOLE.replace("\n", "\r\n").encode("utf-16")).rules
    assert texts(loads(b"PAR1 -> 'caf\xe9'", encoding="latin-1")) == ["PAR1 -> 'café'"]


def test_the_atis_grammar_reads_as_in_nltk(shared):
    path = shared / "grammars" / "atis.cfg"
    theirs = from_nltk_grammar(nltk.CFG.fromstring(path.read_text("latin-1")))
    ours = load(path, "latin-1")
    assert (ours.start, ours.rules.rows) == ("SIGMA", theirs.rules.rows)


def test_the_manuals_example_is_a_sound_grammar(run):
    page = (ROOT / "docs" / "rule-files.md").read_text("utf-8")
    example = page.split("```rules\n")[1].split("```")[0]
    assert run("check", stdin=example).stdout == "standard input is usable: 9 rules, 1 pattern\n"
    statements = [line for line in example.splitlines() if line[:1].isalpha()]
    assert set(statements) < set(run("convert", stdin=example).stdout.splitlines())


def test_a_word_that_turns_the_text_around_is_spelled_so_that_it_can_be_pasted():
    rule = read_rule('NN -> $"a\\u202eb"')
    assert rule.children == ("a\u202eb",)
    assert str(rule).isascii() and read_rule(str(rule)) == rule

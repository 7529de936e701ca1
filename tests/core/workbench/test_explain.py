from xml.etree.ElementTree import fromstring

import owls
import pytest

from grammarlab import explain
from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.parser import Parser

RULES = """%weights counts
S -> NP VP [1]
NP -> N [8] | NP PP [2]
VP -> V NP [6] | VP PP [4]
PP -> P NP [1]
N -> 'owls' [2] | 'mice' [1] | 'tails' [1]
V -> 'catch' [1]
P -> 'with' [1]
"""
WORDS = "owls catch mice with tails"
HIGH = "(S (NP (N owls)) (VP (VP (V catch) (NP (N mice))) (PP (P with) (NP (N tails)))))"
LOW = "(S (NP (N owls)) (VP (V catch) (NP (NP (N mice)) (PP (P with) (NP (N tails))))))"


def judged(rules, tree, **options):
    intended = read_tree(tree)
    sentence = intended.sentence()._replace(tags=None)
    return explain(Parser(read_rules(rules), **options), sentence, intended).intended


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture
def explained(run, tmp_path):
    def explained(*args, rules=RULES):
        (tmp_path / "owls.rules").write_text(rules)
        return run("explain", tmp_path / "owls.rules", *args)

    return explained


def test_the_parse_its_rules_and_its_rival(explained):
    text = explained(WORDS).stdout
    assert "Parse (66.7% of the sentence" in text and HIGH in text
    assert "[VP catch mice with tails]|line 4 0.4 VP -> VP PP|" in "|".join(rows(text))
    assert "Rival 1 (33.3%" in text and "with [NP mice with tails]" in text


def test_a_lighter_tree_is_told_by_the_rules_that_differ(explained):
    intended = judged(RULES, LOW)
    assert intended.verdict == "outweighed"
    assert [(use.rule, *use[1:4]) for use in intended.rival.own] == [("NP -> NP PP", 1, 0.2, 3)]
    assert [use.rule for use in intended.rival.of_parse] == ["VP -> VP PP"]
    text = explained(WORDS, "--intended", LOW).stdout
    assert "the parse weighs 2 times as much" in text
    assert explained(f"( {LOW.replace('(NP', '(NP-SBJ', 1)} )").stdout == text


def test_a_pattern_is_named():
    intended = judged(RULES + "NP -> NP PP {if second='with'} [* 9]", HIGH)
    use = intended.rival.of_parse[0]
    assert (use.rule, use.times, use.weight) == ("NP -> NP PP {if second='with'}", 1, 9)


@pytest.mark.parametrize(
    ("rules", "tree", "verdict", "causes"),
    [
        (RULES, HIGH, "chosen", ()),
        (RULES.replace(" | NP PP [2]", ""), LOW, "lacking", ("NP -> NP PP",)),
        (RULES, LOW.replace("owls", "bats"), "lacking", ("N -> 'bats'",)),
        (RULES + "%forbid NP -> ... PP\n%forbid S -> N", LOW, "forbidden", ("NP -> ... PP",)),
        (
            "%voice a left\n%voice b left\n"
            + RULES.replace("NP PP [2]", "NP PP [a: 2]").replace("P NP [1]", "P NP [b: 1]"),
            LOW,
            "scattered",
            (),
        ),
        (
            RULES + "%unknown 0\nQ -> 'x' [1]\nN {if first='bats'} [* 1e-9]",
            LOW.replace("owls", "bats"),
            "lacking",
            ("N -> 'bats'",),
        ),
        (
            RULES + "V -> 'owls' [1]\nN {if first='owls'} [* 1e-9]",
            LOW,
            "untagged",
            ("N -> 'owls'",),
        ),
    ],
)
def test_verdicts(explained, rules, tree, verdict, causes):
    intended = judged(rules, tree)
    assert intended.verdict == verdict
    assert tuple(str(cause.subject) for cause in intended.causes) == causes
    text = explained(tree, rules=rules).stdout.partition("The intended tree")[2]
    assert text and all(cause in text for cause in causes)


ATTACHING = owls.AFTER.replace("[* 6.2]", "[* 12.4]")


def test_each_phrase_has_its_lines(explained):
    def row(start, rest):
        return f"line {owls.line_of(owls.AFTER, start)} {rest}"

    text = explained("owls catch grey small mice and mice of water", rules=ATTACHING).stdout
    lines = rows(text)
    at = lines.index("[NP grey small mice and mice of water]")
    assert lines[at + 1 : at + 6] == [
        row("NP -> NP PP [", "0.112 NP -> NP PP"),
        row("NP -> ... PP", "* 12.4 NP -> ... PP ... {if PP.first='of'}"),
        row("NP -> NP PP {", "* 0.5 NP -> NP PP {if NP.last='mice'}"),
        "[NP grey small mice and mice]",
        "NP -> JJ JJ NN CC NN (recombined)",
    ]
    assert set(lines[at + 6 : at + 8]) == {
        row("NP -> DT JJ NN CC", "0.028 NP -> DT JJ NN CC NN (a source)"),
        row("NP -> JJ JJ NN", "0.0187 NP -> JJ JJ NN (a source)"),
    }
    assert row("NN {", "* 9 NN {if first.suffix2='er'}") in lines
    assert row("VP -> VB NP PP", "0.25 VP -> VB NP PP") in rows(text.partition("Rival 1")[2])
    assert not any(sign in text for sign in ("(...)", "...}", "^", "voice")) and len(lines) < 60


def test_weaker_patterns_are_summed_up(explained):
    text = explained("owls catch the mice of water", "--patterns", 1, rules=ATTACHING).stdout
    assert "[NP the mice of water]  1 of 2 patterns, together * 6.2\n" in text


@pytest.mark.parametrize(
    ("old", "new", "ban"),
    [
        ("PP [12]", "PP [0]", "NP -> NP PP [0]"),
        ("[* 6.2]", "[* 0]", "NP -> ... PP ... {if PP.first='of'} [* 0]"),
    ],
)
def test_a_ban_is_named_by_its_line(explained, old, new, ban):
    rules = owls.AFTER.replace(old, new)
    text = explained(owls.LOW, rules=rules).stdout
    assert f"is banned by\n  line {owls.line_of(rules, ban)}: {ban}\n" in text


def test_fragments_are_listed_for_the_whole_parse(explained):
    text = explained(WORDS, rules=RULES + "VP -> (V 'catch') NP [10]").stdout
    assert "rests on" in text and "line 9 0.5 VP -> (V 'catch') NP (0.625 times)" in rows(text)


def test_an_explanation_prints_in_a_line():
    sentence = read_tree(LOW).sentence()
    text = repr(explain(Parser(read_rules(RULES)), sentence, read_tree(LOW)))
    assert text == f"<Explanation of {HIGH}: 1 rival, intended tree outweighed>"


def test_python_gets_what_the_command_prints(explained):
    grammar, low = read_rules(RULES), read_tree(LOW)
    explanation = explain(grammar, low, treebank=[read_tree(HIGH.replace("mice", "owls"))])
    assert explanation.intended.verdict == "outweighed"
    assert [explanation.proposals[n].effect.broken for n in (0, -1)] == [(), (0,)]
    page = fromstring(explain(grammar, WORDS, low)._repr_html_())
    assert rows("".join(page.itertext())) == rows(explained(LOW).stdout)
    assert explain(grammar, WORDS).proposals is None


def test_the_beam_is_blamed_and_a_wider_one_helps():
    tests = "length='3'", "last='tails'", "after=''"
    rules = RULES.replace("NP PP [2]", "NP PP [1e-3]")
    rules += "".join(f"NP {{if first='mice' and {test}}} [* 19]\n" for test in tests)
    assert judged(rules, LOW).verdict == "pruned"
    assert judged(rules, LOW, beam=20).verdict == "chosen"


def test_too_few_voices_are_blamed():
    voices = "%backoff\n%voice a right horizontal=1\n%voice b right horizontal=1\n"
    assert judged(voices + RULES.replace("P NP [1]", "P NP [b: 1]"), LOW).verdict == "outvoted"


def test_the_decoder_is_blamed():
    rules = "%weights counts\nS -> A [3.5] | B [6]\nA -> X [1]\nB -> X [1] | C [1]\nC -> X [1]\n"
    assert judged(rules + "X -> 'x' [1]", "(S (A (X x)))").verdict == "decoded"


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (("",), "the sentence is empty"),
        (("owls", "--intended", LOW), "over other words"),
        (("owls", "--intended", "(S (N owls)"), "never closed"),
        (("owls " * 1001,), "over the limit"),
    ],
)
def test_bad_input(explained, args, says):
    result = explained(*args)
    assert result.code == 2 and says in result.stderr


def test_a_failure_is_explained_and_text_stays_text(explained):
    text = explained("owls [bold]\x1b[2J").stdout
    assert r"No full parse: unknown word: [bold]\x1b[2J" in text and "\x1b" not in text


def test_a_treebank_may_have_the_bare_words_of_the_grammar(run, tmp_path):
    (trees := tmp_path / "ticks.mrg").write_text("(S tick (S tock))\n")
    result = run("explain", "-", "--treebank", trees, stdin="S -> 'tick' S | 'tock'")
    assert "1 parsed just right" in result.stdout, result.stderr

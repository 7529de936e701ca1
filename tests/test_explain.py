import pytest

from grammarlab.formats.rulefile import read_rules
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.parser import Parser
from grammarlab.workbench.explanation import explain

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


@pytest.fixture
def explained(run, tmp_path):
    def explained(*args, rules=RULES):
        (tmp_path / "owls.rules").write_text(rules)
        return run("explain", tmp_path / "owls.rules", *args)

    return explained


def test_the_parse_its_rules_and_its_rival(explained):
    text = explained(WORDS).stdout
    assert "Parse (66.7% of the sentence" in text and HIGH in text
    assert "3.00        0.8  NP -> N\n" in text
    assert "Rival 1 (33.3%" in text and "with [NP mice with tails]" in text


def test_a_lighter_tree_is_told_by_the_rules_that_differ(explained):
    intended = judged(RULES, LOW)
    assert intended.verdict == "outweighed"
    assert [use[:3] for use in intended.rival.own] == [("NP -> NP PP", pytest.approx(1), 0.2)]
    assert [use.rule for use in intended.rival.of_parse] == ["VP -> VP PP"]
    text = explained(WORDS, "--intended", LOW).stdout
    assert "the parse weighs 2 times as much" in text
    assert explained(f"( {LOW.replace('(NP', '(NP-SBJ', 1)} )").stdout == text


def test_a_condition_is_named():
    intended = judged(RULES + "NP -> NP PP {if second='with'} [* 9]", HIGH)
    assert intended.rival.of_parse[0][:3] == ("NP -> NP PP {if second='with'}", 1, 9)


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
    assert (intended.verdict, intended.causes) == (verdict, causes)
    text = explained(tree, rules=rules).stdout.partition("The intended tree")[2]
    assert text and all(cause in text for cause in causes)


def test_the_beam_is_blamed_and_a_wider_one_helps():
    rules = RULES.replace("NP PP [2]", "NP PP [1e-5]") + "NP {if length='3'} [* 1e9]"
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

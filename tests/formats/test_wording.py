import pytest
from owls import AFTER, END
from paths import FIXTURES

from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.formats.views.wording import change_wording, line_wording
from grammarlab.grammar.attributes import PLACES, ROWS
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.rules import Test as PatternTest
from grammarlab.workbench.diff import diff_grammars

SENTENCES = """\
NP -> ... PP ... {if PP.first='of'} | 6.2
a PP that starts with "of" prefers an NP parent: 6.2 times
VP -> ... PP ... {if first='put' and PP.first='on'} | 0.2
a PP that starts with "on" avoids a VP parent that starts with "put": 5 times less likely
SBAR -> ... S ... {if parent='NP'} | 0
an S never has an SBAR parent that stands under an NP
NP {if before.tag='IN' and first.tag='DT'} | 1.3
an NP is 1.3 times more likely when it follows an IN and starts with a DT
FRAG {if length='6-10' and after=''} | 0.01
a FRAG is 100 times less likely when it is 6 to 10 words long and ends the sentence
UCP {if first.shape='Xx' and last.suffix3='ing' and after.tag=','} | 0
a UCP never occurs when it starts with a capitalized word, ends with a word ending in "-ing" and \
is followed by a ","
ADJP -> RB ... | 1.01
an ADJP with an RB as its first child is slightly more likely
NP -> ... NN CC ... {if CC.after.tag='DT'} | 0.5
a CC that is followed by a DT and has an NN as its left sister avoids an NP parent: 2 times less \
likely
NP -> NP PP {if NP.last='x'} | 1e30
an NP that ends with "x" and precedes its only sister, a PP, prefers an NP parent: 10^30 times
NP -> NP PP {if NP.last='x' and PP.first='y'} | 2
an NP made of an NP and a PP is 2 times more likely when the inner NP ends with "x" and the PP \
starts with "y"
S -> ... NP VP ... {if before=''} | 3
an S with an NP right before a VP is 3 times more likely when it opens the sentence
VP | 0.5
a VP is 2 times less likely, wherever it stands
VP -> ... NP NP {if NP[2].length='1'} | 3
a VP with an NP and an NP as its last children is 3 times more likely when the second NP is one \
word long
VP -> (VBD 'said') ... (SBAR ... S) ... | 2
a VP with the VBD "said" as its first child and an SBAR (with an S as its last child) further on \
is 2 times more likely
"""
LINES = SENTENCES.splitlines()


@pytest.mark.parametrize(("line", "sentence"), [*zip(LINES[::2], LINES[1::2], strict=True)])
def test_patterns(line, sentence):
    pattern, factor = line.split(" | ")
    assert line_wording(read_rule(pattern), float(factor)) == sentence


def test_a_pattern_on_a_tag_speaks_of_the_word():
    suffix, word = map(
        read_rule, ("NN {if first.suffix2='er'}", "VB {if before='to' and first='x'}")
    )
    assert line_wording(suffix, 0, {"NN"}) == 'a word is never tagged NN when it ends in "-er"'
    expected = 'the word "x" is 4 times more likely to be tagged VB when it follows "to"'
    assert line_wording(word, 4, {"VB"}) == expected
    expected = 'the IN "on" prefers a PP parent: 2 times'
    assert line_wording(read_rule("PP -> ... IN ... {if IN.first='on'}"), 2, {"IN"}) == expected


@pytest.mark.parametrize("on_tag", [False, True])
def test_no_two_tests_read_alike(on_tag):
    places = [place for place in PLACES if not (on_tag and place == "last")]
    attributes = set(ROWS) - {"suffix2", "suffix3"}
    tests = [PatternTest(place, attribute, "q") for place in places for attribute in attributes]
    sentences = {line_wording(Rule("A", tests=(test,)), 2, ["A"] * on_tag) for test in tests}
    assert len(sentences) == len(tests)


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        ("NN [30]", "NN [30 * 0.1]", "an NP made of a DT and an NN is 10 times less likely"),
        ("NN [30]", "NN [0]", "an NP made of a DT and an NN never occurs"),
        ("VP -> VB [6]", "", "there is no longer a rule for a VP made of just a VB"),
        (END, f"NN -> 'bats' [2]\n{END}", 'the word "bats" is now listed as an NN'),
        (
            "NP {if before='of'} [* 1.3]",
            "",
            'an NP is no longer favoured when it follows "of"',
        ),
        (
            "[* 6.2]",
            "[* 3]",
            'a PP that starts with "of" prefers an NP parent: 3 times '
            "(it was 6.2 times more likely)",
        ),
    ],
)
def test_changes(old, new, sentence):
    (change,) = diff_grammars(read_rules(AFTER), read_rules(AFTER.replace(old, new))).rules
    assert change_wording(change) == sentence


def test_every_line_of_a_grammar_of_fragments_has_a_wording():
    text = (FIXTURES / "format-1/consensus.rules").read_text()
    # Past the sentence's edge, a word and its tag are the same thing.
    rules = [r for r in read_rules(text, trees=False).rules if "tag=''" not in str(r)]
    sentences = {line_wording(rule, 2) for rule in rules}
    assert any(rule.siblings for rule in rules) and len(sentences) == len(rules)

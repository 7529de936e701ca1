import random
from dataclasses import replace
from itertools import accumulate, compress, product
from pathlib import Path

import pytest
from owls import AFTER, END, RULES, line_of
from paths import FIXTURES
from pipelines import TREES, grammar_of

from grammarlab.coverage import missing_rules
from grammarlab.formats.load import dump
from grammarlab.formats.rulefile import read_rules, scan_rules
from grammarlab.grammar.matching import FIELDS, Surroundings
from grammarlab.grammar.rules import PHRASE, Gap, Node, Rule, in_order
from grammarlab.grammar.rules import Test as PatternTest
from grammarlab.grammar.table import RuleTable
from grammarlab.induction import induce
from grammarlab.tree import Tree
from grammarlab.tree.spans import spans
from grammarlab.workbench.checking import check

ONLY_ALONE = ("usual_", "settled_")
MARKOV = "%weights counts\n%voice a right horizontal=1 vertical=2\n%start S\n"


def faults(text):
    file = scan_rules(text, "file")
    assert not file.errors
    return check(file.grammar)


def findings(text):
    return [(f.severity, f.kind, str(f.subject or "%start")) for f in faults(text)]


@pytest.mark.parametrize(
    "text",
    [
        "S -> NP VP\nNP -> 'owls' | NP 'and' NP\nVP -> 'hoot'",
        "S -> NP VB\nNP -> DT NN",
        MARKOV
        + "S -> NP ...\nS{NP ...} -> V NP\nNP^S -> (N 'it')\nV -> 'is'\nNP {if first='it'} [* 2]",
        MARKOV + "S -> V V N | V ...\nN -> 'it'\nV -> 'go'\n%forbid S -> ... V",
    ],
)
def test_sound_grammars_have_no_findings(text):
    assert findings(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("S -> 'a' | (X B)", ("warning", "undefined", "S -> (X B)")),
        ("%start T\nS -> 'a'", ("error", "undefined", "%start")),
        ("S -> 'a'\nB -> 'b' | 'c'", ("warning", "unreachable", "B -> 'b'")),
        ("S -> (B 'a')\nB -> 'b'", ("warning", "unreachable", "B -> 'b'")),
        ("S -> 'a' | B\nB -> B 'b'", ("warning", "unproductive", "B -> B 'b'")),
        ("S -> S 'a'", ("error", "unproductive", "S -> S 'a'")),
        ("S -> 'a' [* 0]", ("error", "unproductive", "S -> 'a'")),
        ("S -> 'a'\n%forbid S -> NPP", ("warning", "idle", "S -> NPP")),
        ("S -> 'a'\nT {if first='a'} [* 2]", ("warning", "idle", "T {if first='a'}")),
        ("S -> 'a' | (B S)", ("remark", "cycle", "S -> (B S)")),
        ("S -> 'a' | B [* 4]\nB -> S | 'b'", ("warning", "cycle", "B -> S")),
        (MARKOV + "S -> A\nA -> 'a'\nA^A -> 'b'", ("warning", "unreachable", "A^A -> 'b'")),
        (MARKOV + "S -> A A\nA^S^S -> 'a'", ("warning", "unreachable", "A^S^S -> 'a'")),
        (MARKOV + "S -> A A\nS{B ...} -> A A", ("warning", "unreachable", "S{B ...} -> A A")),
        (MARKOV + "S -> A | A ...", ("warning", "unproductive", "S -> A (...)")),
    ],
)
def test_each_kind_of_fault_is_found_alone(text, expected):
    assert findings(text) == [expected]


@pytest.mark.parametrize("model", ["patterns", "fragments", "pcfg", "pmpg"])
def test_an_induced_grammar_gets_no_finding(model):
    assert check(grammar_of(TREES, model)) == []


@pytest.mark.parametrize("name", ["consensus", "fragments", "pmpg"])
def test_an_evolved_grammar_of_format_1_has_no_idle_line(name):
    text = (FIXTURES / f"format-1/{name}.rules").read_text()
    assert [f for f in check(read_rules(text)) if f.kind == "idle"] == []


@pytest.mark.parametrize(
    "line",
    [
        "",
        "NP -> JJ JJ NN CC NN {if after='x'} [* 2]",
        "NP -> DT ... NN {if length='2' and DT.after='owls' and last='owls'} [* 2]",
        "NP {if first='owls' and first.suffix2='ls' and first.shape='Xx'} [* 2]",
        "NP {if before2='' and before='the' and last.suffix3='of'} [* 2]",
        "NN {if first.usual_tag='VB' and after.class='IN'} [* 2]",
        "S {if parent=''} [* 2]",
        "NP -> ... (NN 'bats') [* 2]",
        "NP {if first='x'} [* 1 pinned]",
        "%forbid NP -> ... PP ... {if PP.first='on'}",
        "%backoff\n%forbid VP -> ... NP NP ...",
    ],
)
def test_lines_that_can_act_raise_no_alarm(line):
    assert findings(AFTER.replace(END, f"{line}\n{END}")) == []


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("NP {if length='7'}", "write '6-10'"),
        ("NP {if length='long'}", "a length is one of"),
        ("NP {if first.tag='dt'}", "no such tag; did you mean DT?"),
        ("NP {if first.tag='PP'}", "no such tag"),
        ("NPP {if first='a'}", "no rule has the label NPP; did you mean"),
        ("NP {if parent='QQ'}", "no such phrase; choose from"),
        ("SBAR {if parent='VP'}", "no rule has SBAR under VP"),
        ("NP {if parent=''}", "only the root, S,"),
        ("NP {if first.shape='Xxxx'}", "has the shape 'Xx'"),
        ("NP {if first.class='QQ'}", "no such class"),
        ("NN {if before.usual_tag='dt'}", "no such tag; did you mean DT?"),
        ("NP {if first.usual_tag='DT'}", "only patterns on tags see usual tags"),
        ("NN {if before.settled_tag='DT'}", "only phrases see settled tags"),
        ("NN {if first.tag='VB'}", "write first.usual_tag='VB'"),
        ("PP -> ... VB ...", "no rule has VB under PP"),
        ("NP -> JJ NN {if first='a'}", "the rule NP -> JJ NN is not listed"),
        ("NP -> ... NN DT ...", "in this order"),
        ("NP -> PP ...", "in this order"),
        ("NP -> DT ... {if first='a' and DT.last='the'}", "cannot both hold"),
        ("NP -> NP PP {if length='3' and PP.length='3'}", "the children have more words"),
        ("NP -> NP PP {if before2='a' and NP.before=''}", "cannot both hold"),
        ("NP {if after='' and after2='a'}", "cannot both hold"),
        ("NP {if first='owls' and first.suffix1='x'}", "cannot both hold"),
        ("NP {if length='1' and first='a' and last='b'}", "cannot both hold"),
        ("NP -> NP PP {if NP.after='of' and PP.first='on'}", "cannot both hold"),
        ("NP {if before='' and before2='a'}", "cannot both hold"),
        ("NP -> NP PP {if PP.before=''}", "lies inside the phrase"),
        ("NP -> NP PP {if length='1'}", "the children have more words"),
        ("NP -> DT NN {if length='3'}", "there are fewer words"),
        ("NP -> DT ... {if DT.length='2'}", "a tag has one word"),
        ("NP {if last.suffix2='ing'}", "write 'ng', or test suffix3"),
        ("NP {if before='out of'}", "holds no space"),
        ("NP {if first=''}", "past the edge"),
    ],
)
def test_a_line_that_can_never_act_is_named(run, line, says):
    text = AFTER.replace(END, f"{line} [* 2]\n{END}")
    first, *_, last = run("check", stdin=text).stdout.splitlines()
    assert first.startswith(f"warning: standard input, line {line_of(text, f'{line} [')}, ")
    assert says in first and last.endswith("27 rules, 12 patterns, 1 warning")


def test_a_factor_of_1_and_a_word_outside_a_closed_lexicon():
    (finding,) = faults(AFTER.replace("[* 1.3]", "[* 1]"))
    assert "a factor of 1" in finding.message
    (finding,) = faults(AFTER.replace("%unknown 1\n", "").replace("='put'", "='putt'"))
    assert "'putt' is not in the lexicon" in finding.message


@pytest.mark.parametrize(
    ("ban", "shadowed"),
    [
        (
            "%forbid NP -> ... PP ...",
            [
                "NP -> NP PP",
                "NP -> ... PP ... {if PP.first='of'}",
                "NP -> NP PP {if NP.last='mice'}",
            ],
        ),
        ("%forbid NP -> ... PP", ["NP -> NP PP", "NP -> NP PP {if NP.last='mice'}"]),
        (
            "VP -> ... PP ... {if PP.first='on'} [* 0]",
            ["VP -> ... PP ... {if first='put' and PP.first='on'}"],
        ),
        ("VP -> ... PP ... {if first='on'} [* 0]", []),
    ],
)
def test_a_ban_shadows_what_it_takes_in(ban, shadowed):
    expected = [("warning", "idle", rule) for rule in shadowed]
    assert findings(AFTER.replace(END, f"{ban}\n{END}")) == expected


def test_a_ban_is_named_by_its_line():
    (finding,) = faults(AFTER.replace("PP [12]", "PP [0]"))
    assert f"NP -> NP PP on line {line_of(AFTER, 'NP -> NP PP [')} bans" in finding.message


def test_recombined_rules_can_end_in_words():
    rules = "%start S\nS -> A B B X | X B B A\nX -> X A\nA -> 'a'\nB -> 'b'\n"
    assert ("error", "unproductive", "S -> A B B X") in findings(rules)
    assert findings(f"%recombine\n{rules}") == [("warning", "unproductive", "X -> X A")]


def test_a_tag_is_reached_through_its_class():
    rules = "%start S\nS -> V N-A V\nV -> 'v'\nN-A -> 'a'\nN-B -> 'b'\nS -> ... N-B ... [* 2]\n"
    assert [kind for _, kind, _ in findings(f"%recombine\n{rules}")] == ["unreachable", "idle"]
    assert findings(f"%recombine classes\n{rules}") == []


@pytest.mark.parametrize("direction", ["left", "right"])
@pytest.mark.parametrize("rest", ["horizontal=0", "horizontal=1", "horizontal=2", "classes"])
def test_a_phrase_is_called_unbuilt_just_if_the_parser_lacks_it(direction, rest):
    rules = RULES.replace("horizontal=1", f"{direction} {rest}").replace("CC", "NNC")
    words = {"DT": "the", "JJ": "grey", "NN": "owls", "NNC": "and"}
    sides = [side for size in range(1, 6) for side in product(words, repeat=size)]
    patterns = "".join(f"NP -> {' '.join(side)} {{if after='x'}} [* 2]\n" for side in sides)
    idle = {tuple(c.label for c in f.subject.children) for f in faults(rules + patterns + END)}
    verb = Tree("VP", (Tree("VB", ("put",)),))
    phrases = [Tree("NP", tuple(Tree(tag, (words[tag],)) for tag in side)) for side in sides]
    missing = missing_rules(read_rules(rules + END), [Tree("S", (np, verb)) for np in phrases])
    assert idle == set(compress(sides, missing)) and len(idle) < len(sides) - 4


def test_a_pattern_that_matches_in_the_treebank_is_never_called_idle():
    rng, patterns = random.Random(0), set()
    for tree in TREES:
        around, extents = Surroundings(*tree.sentence()), spans(tree)
        for at, node in enumerate(tree.subtrees()):
            if node.is_tag:
                continue
            sizes = [len(list(child.subtrees())) for child in node.children]
            below = [extents[i] for i in accumulate(sizes[:-1], initial=at + 1)]
            for _ in range(6):
                children, looks = [], [(PHRASE, extents[at])]
                for span in below:
                    if rng.random() < 0.6:
                        looks.append((len(children), span))
                        children.append(Node(span.label))
                    elif Gap.ANY not in children[-1:]:
                        children.append(Gap.ANY)
                true = [
                    PatternTest(*field, value, child)
                    for child, (_, start, end) in looks
                    for field, value in zip(FIELDS[:-1], around.view(start, end, ""), strict=False)
                ]
                true = [test for test in true if not test.attribute.startswith(ONLY_ALONE)]
                true += [test for test in true if test.place == "length"] * 20
                tests = in_order(tuple(set(rng.sample(true, 4))))
                patterns.add(Rule(node.label, tuple(children), tests=tests))
    grammar = induce(TREES, "patterns")
    rules = grammar.rules.followed_by(RuleTable.of(patterns, factors=2.0))
    assert len(patterns) > 2000 and check(replace(grammar, rules=rules)) == []


def test_ancestors_can_break_a_cycle():
    assert findings(MARKOV + "S -> A\nA^S -> A [1 * 9]\nA^A -> B B") == []


def test_a_fault_of_one_voice_names_it():
    text = "%weights counts\n%voice a left\n%voice b right\nS -> S 'a' [1]\nS -> 'a' [a: 1]"
    (finding,) = check(scan_rules(text, "file").grammar)
    assert finding.message.endswith("(in voice b)")


def test_the_command_reports_everything_in_one_pass(run):
    result = run("check", stdin="S -> N V\nN -> 'owls' | bats | 'owls'\nV -> 'fly\nX -> 'x'\n")
    assert result.code == 1
    for expected in (
        "error: standard input, line 3, column 6: this quote is never closed",
        "line 2, column 15: bats has no rules",
        "line 2, column 22: N -> 'owls' is also on line 2",
        "line 4, column 1: X is never used",
        "    V -> 'fly\n         ^\n",
    ):
        assert expected in result.stdout
    assert result.stdout.endswith("is not usable: 4 rules, 1 error, 4 warnings\n")


def test_exit_codes(run, tmp_path):
    cyclic = "S -> S | 'a'"
    assert run("check", stdin=cyclic).code == 0
    packed = run("check", stdin=dump(scan_rules(cyclic, "file").grammar, Path("g.parquet")))
    assert packed.code == 0 and "\n    S -> S\n" in packed.stdout
    assert run("check", stdin="%format 1\nS -> 'a'\n").code == 1
    assert run("check", tmp_path / "absent.rules").code == 2


def test_coverage_ranks_the_missing_rules(run, tmp_path):
    treebank = tmp_path / "dev.mrg"
    treebank.write_text(
        "(S (N owls) (V fly))\n(S (N bats) (V fly))\n(S (V fly))\n(S (S (V fly)) (S (V fly)))\n"
    )
    rules = "TOP -> S\nS -> N V\nN -> 'owls'\nV -> 'fly'"
    assert run("check", "--treebank", treebank, stdin=rules).stdout.splitlines()[1:] == [
        "of 4 trees it derives 1 (25.0%), and with the tags given 2 (50.0%)",
        "it lacks 2 rules; the most needed, by number of trees:",
        "      2  S -> V",
        "      1  S -> S S",
        "it lacks 1 tagged word; the most needed, by number of trees:",
        "      1  N -> 'bats'",
    ]

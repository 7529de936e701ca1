"""Growth from sentences: the chart against brute force, and the lines as a linguist reads them."""

import re
import runpy
from functools import cache
from itertools import combinations, pairwise, product
from random import Random

import pytest
from paths import ROOT

import grammarlab as gl
from grammarlab.errors import GrammarlabError
from grammarlab.formats.rulefile import read_rules, write_rules
from grammarlab.grammar.rules import Kind, Node, Rule
from grammarlab.mutation.growth import style_of
from grammarlab.mutation.growth.mutants import mutants
from grammarlab.mutation.growth.repairs import Goal, chart_of

TOY = """\
# Sentences
S -> NP VP
VP -> V | V NP | Cop Adj | VP PP
NP -> Det N | Name  # no pronouns yet
PP -> P NP
Det -> 'the' | 'a'
N -> 'owl' | 'vole' | 'barn' | 'owls' | 'voles'
Name -> 'Ada' | 'Bo'
V -> 'sees' | 'sleeps' | 'gave' | 'thinks' | 'hunt' | 'sleep'
Cop -> 'is'
Adj -> 'old' | 'grey'
P -> 'in'
Adv -> 'softly'
Conj -> 'and'
Aux -> 'will'
Comp -> 'that'
"""
NATURAL = {
    "the old owl sleeps": ["NP -> Det Adj N"],
    "owls hunt voles": ["NP -> N"],
    "Ada gave the owl a vole": ["VP -> V NP NP"],
    "the owl in the barn sleeps": ["NP -> NP PP"],
    "Ada and Bo sleep": ["NP -> NP Conj NP"],
    "Ada sleeps and Bo sees the owl": ["S -> S Conj S"],
    "the owl sleeps softly": ["VP -> VP Adv"],
    "Ada will sleep": ["VP -> Aux VP"],
    "will Ada sleep": ["S -> Aux NP VP"],
    "Ada thinks Bo sleeps": ["VP -> V S"],
    "Ada thinks that Bo sleeps": ["VP -> V Comp S"],
    "the owl is in the barn": ["VP -> Cop PP"],
    "Cy sees the mouse": ["N -> 'mouse'", "Name -> 'Cy'"],
    "the hunt is old": ["N -> 'hunt'"],
    "the owl is too old": ["Adv -> 'too'", "VP -> Cop Adv Adj"],
}


def grown(text, *suite):
    """The new lines, sorted, and the messages."""
    before, messages = read_rules(text), []
    after = gl.mutate(before, suite=suite, notice=messages.append)
    return sorted(str(rule) for rule in after.rules if rule not in before.rules), messages


def derives(rules, words, new=None, uses=0):
    """Whether S derives the words, with the `new` rule used so many times. No rule is cyclic."""

    @cache
    def counts(child, i, j):
        if isinstance(child, str):
            return {0} if words[i:j] == (child,) else set()
        found = set()
        for rule in (*rules, new) if new else rules:
            cuts = combinations(range(i + 1, j), len(rule.children) - 1)
            for cut in cuts if rule.label == child.label else ():
                spans = zip(rule.children, pairwise((i, *cut, j)), strict=True)
                parts = product(*(counts(below, *span) for below, span in spans))
                found |= {sum(part) + (rule is new) for part in parts}
        return found

    return uses in counts(Node("S"), 0, len(words))


def random_case(seed):
    """A unary rule leads to a later label."""
    rng, lines = Random(seed), ["X -> 'x'", "Y -> 'y'"]
    for place, label in enumerate("SAB"):
        for size in rng.choices([1, 2, 2, 3, 4], k=2):
            children = rng.choices("SABXYXY"[place + 1 if size == 1 else 0 :], k=size)
            lines.append(f"{label} -> {' '.join(children)}")
    grammar = read_rules("%start S\n" + "\n".join(dict.fromkeys(lines)))
    return grammar, tuple(rng.choices("xy", k=rng.randint(2, 5)))


def is_acyclic(rule):
    return len(rule.children) > 1 or "SABXY".find(rule.children[0].label) > "SABXY".find(rule.label)


@pytest.mark.parametrize("seed", range(25))
def test_the_chart_offers_exactly_the_edits_and_joins_that_mend_a_sentence(seed):
    grammar, words = random_case(seed)
    style, rules = style_of(gl.Parser(grammar)), tuple(grammar.rules)
    chart = chart_of(style.slots, Goal(Node("S"), words))
    assert chart.reaches() == derives(rules, words)
    if chart.reaches():
        return
    labels = [*map(Node, "SABXY")]
    possible = {Rule(a, row) for a in "SAB" for n in (1, 2) for row in product(labels, repeat=n)}
    for label, children, *_ in (rule for rule in rules if rule.kind is Kind.PLAIN):
        for at, skipped, new in product(range(len(children) + 1), (0, 1), [(), *zip(labels)]):
            possible.add(Rule(label, children[:at] + new + children[at + skipped :]))
    possible = {rule for rule in possible - {*rules} if rule.children and is_acyclic(rule)}
    offered = set(mutants(chart, style, 0))
    assert offered & possible == {rule for rule in possible if derives(rules, words, rule, 1)}


@pytest.mark.parametrize("seed", range(8))
def test_a_grown_grammar_takes_the_good_keeps_out_the_starred_and_has_no_idle_line(seed):
    grammar, _ = random_case(seed)
    strings = [words for size in range(2, 6) for words in product("xy", repeat=size)]
    failing = [words for words in strings if not derives(tuple(grammar.rules), words)]
    *good, bad, worse = Random(seed).sample(failing, 5)
    suite = [*map(" ".join, good), f"*{' '.join(bad)}", f"*{' '.join(worse)}"]
    after = gl.mutate(grammar, suite=suite, notice=lambda _: None)

    def parsed(grammar):
        return [words for words in (*good, bad, worse) if gl.Parser(grammar).parse(words).complete]

    assert parsed(after) == good
    for line in set(after.rules) - set(grammar.rules):
        assert parsed(after.subset(~after.rules.among([line]))) != good


@pytest.mark.parametrize("sentence", NATURAL)
def test_one_sentence_gets_the_lines_that_a_person_would_write(sentence):
    assert grown(TOY, sentence)[0] == NATURAL[sentence]


def test_many_sentences_get_no_shortcut_that_serves_them_by_accident():
    assert grown(TOY, *NATURAL)[0] == sorted(line for own in NATURAL.values() for line in own)


def test_words_that_fit_no_tag_get_a_new_one():
    text = "S -> NP VP\nNP -> Det N\nVP -> V | V S\nDet -> 'the'\nN -> 'owl'\nV -> 'hoots'"
    lines, _ = grown(text, "the old owl hoots", "the grey owl hoots", "the owl and the owl hoots")
    assert lines == [
        "Conj -> 'and'",
        "NP -> Det X1 N",
        "NP -> NP Conj NP",
        "X1 -> 'grey'",
        "X1 -> 'old'",
    ]


def test_one_line_for_several_sentences_beats_one_for_each():
    assert grown(TOY, "the old owl sleeps", "the old grey owl sleeps")[0] == ["N -> Adj N"]


def test_a_sentence_may_need_several_rules():
    lines, _ = grown(TOY, "the old owl and Ada sleep softly")
    assert lines == ["NP -> Det Adj N", "NP -> NP Conj NP", "VP -> VP Adv"]


@pytest.mark.parametrize(
    ("ban", "case"),
    [
        ("", "*Ada sleeps softly softly"),
        ("%forbid VP -> VP Adv", "Ada sleeps"),
        ("VP -> VP Adv [* 0]", "Ada sleeps"),
        ("%forbid VP -> VP ... {if last='softly'}", "Ada sleeps"),
    ],
)
def test_a_star_or_a_ban_turns_it_to_the_next_best_line(ban, case):
    assert grown(TOY + ban, "Ada sleeps softly", case)[0] == ["VP -> V Adv"]


def test_brackets_and_trees_say_where_the_lines_go():
    assert grown(TOY, "Ada is [ADJP softly grey]")[0] == ["ADJP -> Adv Adj", "VP -> Cop ADJP"]
    tree = "(S (NP (Name Ada)) (VP (V sleeps)) (Adv softly))"
    assert grown(TOY, tree)[0] == ["S -> NP VP Adv"]
    assert grown(TOY, "Ada sees hoot/Name")[0] == ["Name -> 'hoot'"]


def test_what_cannot_be_mended_is_named_with_its_cause():
    lines, messages = grown(TOY, "Ada will sleep", "*Ada will sleep", "*Bo sleeps", "Ada " * 51)
    assert not lines and messages[0] == "added 0 rules and 0 words, for 0 of 3 failing sentences"
    for message, cause in zip(messages[1:], ["another case", "allows it", "50 words"], strict=True):
        assert cause in message


def test_the_file_keeps_its_order_and_comments_and_gains_no_weights(run, tmp_path):
    (text := tmp_path / "s.txt").write_text("the old owl sleeps\nAda sleeps\nthe mouse sleeps\n")
    mutated = run("mutate", "--text", text, stdin=TOY)
    assert "added 1 rule and 1 word, for 2 of 2" in mutated.stderr
    lines = run("select", stdin=mutated.data).stdout.splitlines()
    at = next(n for n, line in enumerate(lines) if line.startswith("NP -> Name"))
    assert lines[at + 1] == (
        'NP -> Det Adj N  # for "the old owl sleeps"  # mutant of: NP -> Det N (insert Adj)'
    )
    after, before = read_rules("\n".join(lines)), read_rules(TOY)
    assert after.settings.weights == "none" and "# Sentences" in lines
    assert sum(line.endswith("# no pronouns yet") for line in lines) == 1
    assert [rule for rule in after.rules if rule in before.rules] == [*before.rules]
    assert run("mutate", "--text", text, stdin=mutated.data).data == mutated.data


@pytest.mark.parametrize(("kind", "weight"), [("counts", "[1]"), ("probabilities", "[0.001]")])
def test_the_authors_weights_stay(kind, weight):
    text = f"%weights {kind}\nS -> N V [1]\nN -> 'owls' [0.3] | 'voles' [0.7]\nV -> 'hoot' [1]"
    written = write_rules(gl.mutate(read_rules(text), text=["mice hoot"], notice=lambda _: None))
    assert f"N -> 'owls' [0.3]\nN -> 'voles' [0.7]\nN -> 'mice' {weight}" in written
    assert gl.Parser(read_rules(written)).parse("mice hoot").complete


def test_a_grammar_without_words_grows_from_tags():
    grammar = read_rules("S -> NP VP\nNP -> DT NN\nVP -> VBD")
    tagged = [("the", "DT"), ("old", "JJ"), ("owl", "NN"), ("slept", "VBD")]
    after = gl.mutate(grammar, text=[tagged], notice=lambda _: None)
    assert [str(rule) for rule in after.rules if rule not in grammar.rules] == ["NP -> DT JJ NN"]


def test_shorthand_stays_as_it_was_typed_and_no_new_line_names_a_helper():
    text = TOY.replace("NP -> Det N |", "NP -> Det? Adj* N |")
    sentences = ["the old grey old owl in the barn sleeps", "old owls sleep softly"]
    after = gl.mutate(read_rules(text), text=sentences, notice=lambda _: None)
    lines = [line.partition("  #")[0] for line in write_rules(after).splitlines()]
    assert [line for line in lines if line.startswith("NP")] == [
        "NP -> Det? Adj* N",
        "NP -> Name",
        "NP -> NP PP",
    ]
    assert "VP -> VP Adv" in lines and all(gl.Parser(after).parse(s).complete for s in sentences)


def test_a_new_line_lets_no_star_in_by_a_child_that_can_be_empty():
    text = "S -> N V\nN -> 'owls'\nV -> 'hoot'\nAux -> 'do' | ε"
    after = gl.mutate(read_rules(text), suite=["hoot owls do", "*hoot owls"], notice=lambda _: None)
    assert not gl.Parser(read_rules(write_rules(after))).parse("hoot owls").complete


def test_stars_in_a_text_and_options_for_trees_are_refused(run, tmp_path):
    for line in "*sleeps Ada", "# the owl":
        with pytest.raises(GrammarlabError, match="--suite"):
            gl.mutate(read_rules(TOY), text=["Ada sleeps", line])
    result = run("mutate", "--suite", tmp_path / "none", "--agents", 2, stdin=TOY)
    assert result.code and "--agents is for learning from trees" in result.stderr


def test_explain_proposes_the_same_lines_and_heeds_a_suite(run, tmp_path):
    (suite := tmp_path / "s.suite").write_text("*Ada sleeps softly softly\nowls hunt\n")
    assert run("explain", "-", "Ada sleeps softly", stdin=TOY).stdout.endswith(
        ":\n  VP -> VP Adv\n"
    )
    heeding = run("explain", "-", "Ada sleeps softly", "--suite", suite, stdin=TOY)
    assert heeding.stdout.endswith(":\n  VP -> V Adv\n")
    marked = run("explain", "-", "Ada [VP will sleep]", stdin=TOY)
    assert marked.stdout.endswith("such a parse, add to the grammar:\n  VP -> Aux VP\n")
    assert gl.explain(read_rules(TOY), "Ada sleeps").growth is None


@pytest.mark.parametrize("option", ["--text", "--suite"])
def test_explain_ranks_what_blocks_the_most(run, tmp_path, option):
    sentences = "Cy will sleep\nthe old mouse sleeps\nAda sees the old mouse\nthe grey owl sleeps\n"
    (text := tmp_path / "s.txt").write_text(sentences)
    printed = run("explain", "-", option, text, stdin=TOY).stdout
    assert re.findall(r"^  (.* -> .*?) +# (\d) sentence", printed, re.M) == [
        ("N -> 'mouse'", "2"),
        ("Name -> 'Cy'", "1"),
        ("NP -> Det Adj N", "3"),
        ("VP -> Aux VP", "1"),
    ]


def test_the_benchmark_restores_what_a_deleted_rule_covered(tmp_path, monkeypatch, capsys):
    (grammar := tmp_path / "g.cfg").write_text(TOY)
    (text := tmp_path / "s.txt").write_text("# Two\n1 : Ada sees the owl\nBo sleeps in a barn\n")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    monkeypatch.setattr("sys.argv", ["growth", str(grammar), str(text), "--rules=1", "--seeds=1"])
    runpy.run_path(str(ROOT / "benchmarks/growth.py"), run_name="__main__")
    assert re.search(r"[12] of 2 sentences fail; with 1 new lines, 0 do", capsys.readouterr().out)


def test_evolve_names_the_rules_that_the_trees_need_and_a_command_that_adds_them(run, tmp_path):
    (grammar := tmp_path / "toy.cfg").write_text(TOY)
    tree = "(S (NP (Det the) (Adj old) (N owl)) (VP (V sleeps)))\n"
    (trees := tmp_path / "t.mrg").write_text(tree + "(S (NP (Name Bo)) (VP (V sleeps)))\n" * 3)
    said = run("evolve", grammar, "--treebank", trees).stderr
    assert "need 1 rule that the grammar lacks: NP -> Det Adj N\n" in said
    command = said.partition("run: grammarlab ")[2].partition(" | ")[0]
    evolved = run("evolve", stdin=run(*command.split()).data)
    after = read_rules(run("select", stdin=evolved.data).stdout)
    assert "lacks" not in evolved.stderr
    assert [*map(str, set(after.rules) - set(read_rules(TOY).rules))] == ["NP -> Det Adj N"]
    messages = []
    gl.evolve(grammar, 1, trees=trees, notice=messages.append)
    assert any("NP -> Det Adj N" in message for message in messages)

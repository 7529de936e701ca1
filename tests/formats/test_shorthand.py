"""Lines with ?, *, +, groups, primes and empty right sides, against a slow and obvious parser."""

import math
import random
import re
from functools import cache
from itertools import product

import nltk
import pytest

from grammarlab.counting import TreeCounter
from grammarlab.errors import InputError
from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rule, read_rules, write_rules
from grammarlab.grammar.matching import Matcher
from grammarlab.parser import Parser
from grammarlab.tree import Tree

PHRASES = """\
S -> NP VP
NP -> Det? Adj* N'  # a noun phrase
NP -> NP (Conj NP)+
N' -> N+ (PP)
PP -> P NP
VP -> V (NP|PP)* Tail
Tail -> 'too' Tail
Tail -> ε
"""
WORDS = """\
Det -> 'the'
Adj -> 'old'
N -> 'mule' | 'hat'
V -> 'saw'
P -> 'with'
Conj -> 'and'
"""


def read(text):
    return read_rules(text, warn=lambda message: None)


def rules(text):
    return {str(rule) for rule in read(text).rules}


def random_side(rng, depth=0):
    """As it is typed, and as a regular expression over one letter for each child."""
    typed, expression = [], ""
    for _ in range(rng.choice([0, 1, 1, 2, 2, 3])):
        operator = rng.choice(["", "", "", "?", "*", "+"])
        if depth < 2 and rng.random() < 0.2:
            texts, inner = zip(*(random_side(rng, depth + 1) for _ in "12"), strict=True)
            typed.append(f"({' | '.join(texts)}){operator}")
            expression += f"(?:{'|'.join(inner)}){operator}"
        else:
            letter = rng.choice("XYabab" if depth else "SXYab")
            typed.append((f"'{letter}'" if letter.islower() else letter) + operator)
            expression += letter + operator
    return " ".join(typed), expression


def all_trees(lines, words):
    """Raises RecursionError where a unary cycle may give trees without end."""
    empty = ""

    def allows(label, children):
        gap = f"[{empty}]{{0,6}}" if empty else ""
        names = [child if isinstance(child, str) else child.label for child in children]
        return any(
            fits(expression, "".join(names), gap) for own, expression in lines if own == label
        )

    def fits(expression, names, gap):
        return re.fullmatch(
            re.sub(f"[{empty}]", r"(?:\g<0>|)", expression) if gap else expression, names
        )

    for _ in "SXY":
        empty = "".join(label for label in "SXY" if allows(label, ()))
    busy = set()

    @cache
    def rows(i, j):
        """All rows of two or more children."""
        return [
            (first, *rest)
            for k in range(i + 1, j)
            for first in items(i, k)
            for rest in [*((one,) for one in items(k, j)), *rows(k, j)]
        ]

    def items(i, j):
        return [words[i]] * (j == i + 1) + [t for label in "SXY" for t in trees(label, i, j)]

    @cache
    def trees(label, i, j):
        if (label, i, j) in busy:
            raise RecursionError
        busy.add((label, i, j))
        below = [c for c in "SXY" if c != label and allows(label, [Tree(c, ())])]
        only = [words[i]] * (j == i + 1) + [t for c in below for t in trees(c, i, j)]
        sides = [*((one,) for one in only), *rows(i, j)]
        return [Tree(label, side) for side in sides if allows(label, side)]

    return trees("S", 0, len(words))


def test_random_grammars_give_the_trees_that_a_person_would_draw():
    compared = with_helpers = 0
    for seed in range(40):
        rng = random.Random(seed)
        sides = [(label, *random_side(rng)) for label in "SSXXY"] + [("Y", "'b'", "b")]
        text = "".join(f"{label} -> {typed}\n" for label, typed, _ in sides)
        if any(typed == label for label, typed, _ in sides):
            continue
        header = "%voice a right\n" * (seed % 3 == 0) + "%format 3\n"
        grammar = read(f"{header}{text}%end rules\n")
        assert {*read(write_rules(grammar)).rules} == {*grammar.rules}
        parser = Parser(grammar)
        counter, lines = TreeCounter(parser), [(label, regex) for label, _, regex in sides]
        for words in [*product("ab", repeat=2), *(rng.choices("ab", k=n) for n in (1, 3, 3, 4))]:
            try:
                expected = all_trees(lines, words)
            except RecursionError:
                break
            assert counter.count(list(words)) == len(expected), (text, words)
            if 0 < len(expected) <= 30:
                assert {one.tree for one in parser.kbest(list(words), 40)} == {*expected}, text
                compared, with_helpers = compared + 1, with_helpers + bool(grammar.helpers)
    assert compared > 30 and with_helpers > 20


@pytest.mark.parametrize("voice", ["left", "right"])
@pytest.mark.parametrize(
    "pattern",
    [
        "VP -> ... PP ... [* 3]",
        "VP -> ... NP PP ... [* 0.5]",
        "VP -> V NP PP ... [* 2]",
        "VP -> ... PP [* 2]",
        "VP -> ... PP PP ... [* 50]",
        "PP {if parent='VP'} [* 2]",
        "VP -> ... PP ... {if PP.last='hat'} [* 3]",
        "NP -> ... N' {if N'.length='1'} [* 2]",
    ],
)
def test_patterns_see_no_helper(pattern, voice):
    sentence = "the old old mule saw hat with hat with mule with the old hat"
    text = f"%voice a {voice}\n{PHRASES}{WORDS}"
    plain, weighed = Parser(read(text)), Parser(read(text + pattern))
    factor, trees = float(pattern.split()[-1][:-1]), plain.kbest(sentence, 100)
    ways = [sum(m.ways for m in Matcher([read_rule(pattern)]).matches(one.tree)) for one in trees]
    weights = [math.exp(one.logprob) * factor**n for one, n in zip(trees, ways, strict=True)]
    expected = {one.tree: w / sum(weights) for one, w in zip(trees, weights, strict=True)}
    assert len(set(ways)) > 1
    assert {one.tree: one.share for one in weighed.kbest(sentence, 100)} == pytest.approx(expected)
    total = weighed.analyses(weighed.read(weighed.sentence(sentence)), math.inf)[0].total
    assert total == pytest.approx(math.log(sum(weights)), abs=1e-4)


def test_empty_rules_keep_the_probabilities_of_nltks_trees():
    text = "S -> A 'x' A [1.0]\nA -> 'x' B [0.7] | [0.3]\nB -> 'x' [0.4] | [0.6]"
    theirs, ours = nltk.PCFG.fromstring(text), Parser(read(text))
    chance = {(p.lhs(), p.rhs()): p.prob() for p in theirs.productions()}
    for words in (["x"] * n for n in range(1, 6)):
        trees = nltk.ChartParser(theirs).parse(words)
        total = sum(math.prod(chance[p.lhs(), p.rhs()] for p in t.productions()) for t in trees)
        assert sum(math.exp(one.logprob) for one in ours.kbest(words, 20)) == pytest.approx(total)


def test_many_optional_children_and_long_repeats():
    parser = Parser(read("S -> " + " ".join(f"'{n}'?" for n in range(30)) + " 'x'+"))
    words = ("3", "17", "29", *"x" * 300)
    assert len(parser.grammar.rules) < 3000
    assert [one.tree for one in parser.kbest(list(words), 2)] == [Tree("S", words)]
    assert not parser.parse(["17", "3", "x"]).complete


@pytest.mark.parametrize("name", ["g.rules", "g.parquet"])
def test_lines_are_written_as_they_were_typed(name):
    grammar = read(f"%unsorted\n{PHRASES}{WORDS}")
    assert PHRASES in write_rules(loads(dump(grammar, name)))


def test_a_line_that_lost_a_rule_is_written_out():
    grammar = read("S -> 'a'? 'b'? 'c'")
    fewer = grammar.subset(~grammar.rules.among([read_rule("S -> 'c'")]))
    assert {*read(write_rules(fewer)).rules} == {*fewer.rules}


def test_one_of_a_lines_rules_can_be_banned():
    parser = Parser(read("S -> 'a'* 'b'\nS -> 'a' 'a' 'b' [* 0]"))
    assert [parser.parse(["a"] * n + ["b"]).complete for n in range(4)] == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("text", "children"),
    [
        (
            "S -> Q+N ? PRP$ \\'\\' ++ *T* NP;*SBJ*",
            ["Q+N", "?", "PRP$", "''", "++", "*T*", "NP;*SBJ*"],
        ),
        ("S -> MD* N+ ε\nMD* -> 'a'\nN+ -> 'b'\nε -> 'c'", ["MD*", "N+", "ε"]),
        ("%format 2\nS -> A? B* C+ ε\n%end rules", ["A?", "B*", "C+", "ε"]),
        ("S -> A\\? V' N'' N’", ["A?", "V'", "N''", "N'"]),
    ],
)
def test_labels_keep_their_meaning(text, children):
    for grammar in (read(text), read(write_rules(read(text)))):
        (rule,) = (rule for rule in grammar.rules if rule.label == "S")
        assert [child.label for child in rule.children] == children


def test_words_and_fragments_are_no_primes_or_groups():
    assert rules("S -> A'x'B'?' | (A 'y') B") == {"S -> A 'x' B '?'", "S -> (A 'y') B"}
    assert rules("S->(N'|V') '!'? \\\n | N''") == {
        *("S -> N'", "S -> V'", "S -> N' '!'", "S -> V' '!'", "S -> N''")
    }


@pytest.mark.parametrize(("line", "remedy"), [("A -> 'a' |", "remove the |"), ("A -> # B", r"\#")])
def test_an_empty_rule_that_may_be_a_slip_gets_a_warning(line, remedy):
    warnings = []
    read_rules(f"S -> 'x' A B\n{line}\nB -> 'b' | ε\nB ->", warn=warnings.append)
    assert sum(remedy in warning and "line 2" in warning for warning in warnings) == 1


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("A -> ... B? ... [* 2]", "a pattern"),
        ("A -> B* {if first='a'} [* 2]", "a pattern"),
        ("A -> (B | C", "close the bracket"),
        ("A -> {B | C}", "round brackets"),
        ("A -> B [C]", "optional child"),
        ("A -> [* 2]", "no factor"),
        ("S -> 'a' 'a' [* 0.5]", "line 1 allows"),
        ("A -> " + "(" * 40 + "B" + ")?" * 40, "levels deep"),
        ("A -> (B | C)* B" + " (B | C)" * 14, "too many"),
    ],
)
def test_a_fault_names_its_line(line, advice):
    with pytest.raises(InputError, match=f"line 2.*{advice}"):
        read(f"S -> 'a'+\n{line}")


def test_the_commands_speak_of_typed_lines(run, tmp_path):
    (grammar := tmp_path / "g.cfg").write_text(PHRASES + WORDS, "utf-8")
    (other := tmp_path / "h.cfg").write_text(PHRASES.replace("Det?", "Det") + WORDS, "utf-8")
    (text := tmp_path / "text").write_text("the old old mule saw hat too\nhat saw\n")
    assert run("check", grammar).stdout.count("\n") == 1
    for command, expected in [
        (("evolve", grammar, "--text", text), "NP -> Det? Adj* N' [0.875]  # a noun phrase"),
        (("inspect", grammar, "--symbol", "Adj"), "NP -> Det? Adj* N'"),
        (("diff", grammar, other), "+ NP -> Det Adj* N'"),
        (("explain", grammar, "the old old mule saw"), "0.0208  NP -> Det Adj Adj N'"),
        (("test", grammar, text), "line 3: NP -> NP (Conj NP)+\n  line 5: PP -> P NP"),
    ]:
        printed = run(*command).stdout
        assert expected in printed and "u0001" not in printed

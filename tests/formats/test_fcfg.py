"""Feature grammars, against NLTK's FeatureChartParser."""

import random
from contextlib import suppress
from itertools import islice, product

import nltk
import pytest

from grammarlab.counting import TreeCounter
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats.interop import from_nltk_grammar
from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.generation import speak
from grammarlab.grammar import instantiation
from grammarlab.grammar.rules import Node, Rule
from grammarlab.parser import Parser
from grammarlab.workbench.checking import check
from grammarlab.workbench.explanation import explain

OWLS = """\
% start S
S[-WH] -> NP[AGR=?a] VP[AGR=?a]
S[+WH] -> 'what' S/NP
S/?x -> NP[AGR=?a] VP[AGR=?a]/?x
NP[AGR=?a] -> Det[AGR=?a] N[AGR=?a]  # they agree
VP[AGR=?a] -> V[AGR=?a] NP
VP[AGR=?a]/?x -> V[AGR=?a] \\
    NP/?x
NP/NP ->
Det[AGR=[NUM=sg]] -> 'an'
Det -> 'the'
N[AGR=[NUM=sg, PER=3]] -> 'owl'
N[AGR=[NUM=pl, PER=3]] -> 'owls'
V[AGR=[NUM=sg]] -> 'hunts'
V[AGR=[NUM=pl]] -> 'hunt'
"""


def read(text, **options):
    return loads(text.encode(), "g.fcfg", warn=lambda message: None, **options)


def accepted_by_nltk(parser, words):
    """By the chart, as listing the trees can take long."""
    start, chart = parser.grammar().start(), parser.chart_parse(words)
    edges = chart.select(start=0, end=len(words), is_complete=True, lhs=start)
    return any(edge.lhs().unify(start) is not None for edge in edges)


class SmallChart(nltk.parse.featurechart.FeatureChart):
    """NLTK can go round a unary cycle for ever, with new names for its variables."""

    def _append_edge(self, edge):
        if self.num_edges() > 150:
            raise OverflowError
        super()._append_edge(edge)


def random_grammar(rng):
    def category(kinds, variables, slash):
        atoms = ["p", "q", *(["?x", "?x", "?y"] if variables else [])]
        nested = [f"[U={rng.choice(atoms)}]", f"[V={rng.choice(atoms)}]", *["?z"] * 2 * variables]
        features = [f"F={rng.choice(atoms)}", f"G={rng.choice(nested)}", rng.choice(["+H", "-H"])]
        chosen = [one for one in features if rng.random() < 0.45]
        return f"{rng.choice(kinds)}[{', '.join(chosen)}]{slash}"

    lines = ["%start S", "B/B ->", f"{category('A', False, '')} ->" * (rng.random() < 0.4)]
    for kinds in ("S", "S", "S", "AB", "AB", "SAB"):
        slash = rng.choice(["", "", "", "/?s"])
        slashes = [slash or rng.choice(["", "", "", "/B"]), *[""] * rng.choice([0, 1, 1, 2])]
        children = [category("AABBS", True, one) for one in slashes[::-1]]
        children += ["'a'"] * (rng.random() < 0.15)
        lines.append(f"{category(kinds, True, slash)} -> {' '.join(children)}")
    pairs = zip("AABB", "abab", strict=True)
    return "\n".join([*lines, *(f"{category(k, False, '')} -> '{word}'" for k, word in pairs)])


def test_random_grammars_accept_what_nltk_does():
    verdicts = []
    for seed in range(10):
        text = random_grammar(random.Random(seed))
        ours = Parser(read(text))
        grammar = nltk.grammar.FeatureGrammar.fromstring(text)
        theirs = nltk.FeatureChartParser(grammar, chart_class=SmallChart, max_time=None)
        with suppress(OverflowError):
            for words in (list(row) for n in (1, 2, 3) for row in product("ab", repeat=n)):
                verdicts.append(accepted_by_nltk(theirs, words))
                assert ours.parse(words).complete == verdicts[-1], (text, words)
    assert len(verdicts) > 80 and 0.15 < sum(verdicts) / len(verdicts) < 0.85


@pytest.mark.parametrize("name", ["feat0", "feat1", "german"])
def test_the_book_grammars_accept_what_nltk_does(shared, name):
    text, rng = (shared / "grammars" / f"{name}.fcfg").read_text(), random.Random(0)
    theirs = nltk.FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text), max_time=None)
    ours, verdicts = Parser(read(text)), set()
    for tree in islice(speak(ours.grammar, max_words=6), 15):
        words = list(tree.sentence().words)
        assert accepted_by_nltk(theirs, words) and ours.parse(words).complete
        words[rng.randrange(len(words))] = rng.choice(sorted(ours.grammar.words))
        verdicts.add(verdict := accepted_by_nltk(theirs, words))
        assert ours.parse(words).complete == verdict
    assert False in verdicts


@pytest.mark.parametrize("name", [None, "g.rules", "g.parquet"])
def test_parses_show_features_and_no_helper(name):
    grammar = loads(dump(read(OWLS), name)) if name else read(OWLS)
    (found,) = Parser(grammar).kbest("what the owls hunt", 3)
    plural = "[AGR=[NUM='pl',PER=3]]"
    assert str(found.tree) == (
        f"(S[+WH] what (S/NP (NP{plural} (Det the) (N{plural} owls)) "
        "(VP[AGR=[NUM='pl']]/NP (V[AGR=[NUM='pl']] hunt))))"
    )
    assert found.share == pytest.approx(1)


def test_brackets_may_leave_out_the_features():
    parser = Parser(read(OWLS))
    assert parser.parse("[S [NP an owl] hunts the owls]").complete
    assert not parser.parse("an [NP owl hunts] the owls").complete


def test_a_start_may_leave_out_the_features():
    labels = {tree.label for tree in islice(speak(read(OWLS), start="NP"), 30)}
    assert labels == {"NP[AGR=[NUM='sg',PER=3]]", "NP[AGR=[NUM='pl',PER=3]]"}


@pytest.mark.parametrize("label", ["A[+B,C=[D='e']]/F[-G]", "A[B=?x,C=?x]", "S[dcl]", "A[B='c d']"])
def test_a_label_with_features_reads_back(label):
    rule = Rule(label, (Node(label), "x", Node(label)))
    assert read_rule(str(rule)) == rule == read_rule(str(rule).replace(" -> ", "  ->"))
    assert ("\\" in str(rule)) == ("/" not in label)


@pytest.mark.parametrize("change", [(" ->", "->"), ("->", "→"), ("\n", "\r\n"), ("'", "’")])
def test_a_file_may_be_typed_loosely(change):
    assert {*read(OWLS.replace(*change)).rules} == {*read(OWLS).rules}


def test_nltks_own_object_is_taken():
    text = OWLS.replace("# they agree", "")
    grammar = from_nltk_grammar(nltk.grammar.FeatureGrammar.fromstring(text))
    assert {*grammar.rules} == {*read(OWLS).rules}


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [
        ("an owls hunt the owl", "AGR.NUM clashes on line 5: it is 'pl' in [N owls], but [NP an"),
        ("the owls hunts the owl", "AGR.NUM clashes on line 2: it is 'sg' in [VP hunts the owl]"),
        ("what the owl hunt", "AGR.NUM clashes on line 4"),
        ("what the owl hunts the owl", "slash clashes on line 3"),
        ("owl the hunts", "no rules join"),
    ],
)
def test_explain_names_the_feature_and_the_line(sentence, cause):
    assert explain(read(OWLS), sentence).parse.failure.startswith(cause)


def test_children_that_do_not_agree_do_not_multiply():
    words = "\n".join(f"N[F={n}] -> 'w{n}'" for n in range(30))
    grammar = read(f"S -> N N N N N\nS -> N[F=?x] N N N N[F=?x]\n{words}")
    assert len(grammar.rules) < 10_000
    sentence = ["w1", "w2", "w3", "w4", "w1"]
    assert TreeCounter(Parser(grammar)).count(sentence) == 1
    (found,) = Parser(grammar).kbest(sentence, 2)
    assert [child.label for child in found.tree.children] == [f"N[F={w[1]}]" for w in sentence]


@pytest.mark.parametrize("value", ["<?n(?v)>", "(?n + ?v)", "[CORE={?n, ?v}]"])
def test_a_computed_feature_is_named_and_can_be_left_out(value):
    text = f"S[SEM={value}] -> N[SEM=?n, F=?f] V[SEM=?v, F=?f]\n"
    text += "N[SEM=<owl>, F=a] -> 'owls'\nV[SEM=<\\x.hoot(x)>, F=a] -> 'hoot'"
    with pytest.raises(InputError, match=r"line 1.*feature SEM.*--without SEM"):
        read(text)
    for grammar in (read(text, without=["SEM"]), read(f"{text}\n%without SEM")):
        assert str(Parser(grammar).parse("owls hoot").tree) == "(S (N[F='a'] owls) (V[F='a'] hoot))"
    with pytest.raises(InputError, match="no feature sem; choose from F, SEM"):
        read(text.replace("[CORE={?n, ?v}]", "?n"), without=["sem"])


@pytest.mark.parametrize(
    "rule", ["A[N=[S=?n]] -> A[N=?n] 'a'", "A[N=[L=?l, R=?r]] -> A[N=?l] A[N=?r]"]
)
def test_a_feature_that_grows_without_end_is_named(rule, monkeypatch):
    monkeypatch.setattr(instantiation, "MAX_WORK", 3000)
    with pytest.raises(InputError, match=r"line 2.*feature N has no finite"):
        read(f"S -> A\n{rule}\nA[N=0] -> 'a'")


def test_an_explosion_names_its_rule(monkeypatch):
    monkeypatch.setattr(instantiation, "MAX_WORK", 3000)
    words = "\n".join(f"N[F={n}] -> 'w{n}'" for n in range(30))
    with pytest.raises(InputError, match=r"line 2.*too many combinations.*%without F"):
        read(f"S -> A\nA[A=?a, B=?b, C=?c, D=?d] -> N[F=?a] N[F=?b] N[F=?c] N[F=?d]\n{words}")


def test_check_finds_the_lines_that_no_sentence_uses():
    assert check(read(OWLS)) == []
    findings = check(read(OWLS + "NP -> N[AGR=[PER=1]]\nDet[AGR=[NUM=du]] -> 'both'"))
    assert [(one.line, "no words" in one.message) for one in findings] == [(16, 1), (17, 0)]


def test_all_faults_come_with_their_lines():
    with pytest.raises(InputError) as caught:
        read("S -> A[F=?x\nA[F=a] -> 'a'\nA[F=b] 'b'\n%weights counts\n?x[F=a] -> A\nA[+F] -> 'c")
    assert [error.line for error in caught.value.errors] == [1, 3, 4, 5, 6]
    with pytest.raises(GrammarlabError, match="not written"):
        dump(read(OWLS), "g.fcfg")


def test_features_in_words_and_comments_make_no_feature_grammar():
    assert read_rules("S -> 'a[b=c]' | 'x/?y'  # as in NP[NUM=sg]").features is None

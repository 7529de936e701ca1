"""Sets, negation and comparison as a linguist types them, in every place that reads a pattern."""

import pickle

import pytest
from grammar_strategies import contents, in_text_order
from pipelines import TREES, pipe, result_of, text_of

import grammarlab
from grammarlab.formats.load import loads
from grammarlab.formats.parquet import write_parquet
from grammarlab.formats.rulefile import read_rule, read_rules, scan_rules, write_rules
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.views.wording import line_wording
from grammarlab.workbench.checking import check
from grammarlab.workbench.diff import diff_grammars

HATS = """%weights counts
%set LINKS 'of' 'In'  # mine
%set NOMINAL NP PRO
S -> NP VP [3] | PRO VP [1]
VP -> V NP [5] | V NP PP [4]
NP -> N [8] | NP PP [2] | NP CC NP [1]
PP -> P NP [1]
PRO -> 'we' [1]
N -> 'owls' [1] | 'hats' [1] | 'Ada' [1]
V -> 'saw' [1]
P -> 'of' [1] | 'in' [1] | 'with' [1]
CC -> 'and' [1]
"""
SETS = read_rules(HATS).sets
NEXT = HATS.count("\n") + 1


@pytest.mark.parametrize(
    ("typed", "spelled"),
    [
        ("PP {if first  in LINKS}", "PP {if first in LINKS}"),
        ("PP{if first not in LINKS}", "PP {if first not in LINKS}"),
        ("PP {if first!='Of'}", "PP {if first != 'of'}"),
        ("PP {if first ≠ ‘of’}", "PP {if first != 'of'}"),
        ("PP {if first in('of', 'IN','of')}", "PP {if first in ('in' 'of')}"),
        ("PP {if first in ( 'of' )}", "PP {if first='of'}"),
        ("PP {if first not in ('of')}", "PP {if first != 'of'}"),
        ("PP {if last in ('and' ')' '#' \"'s\")}", "PP {if last in ('#' \"'s\" ')' 'and')}"),
        ("PP {if first!='of' and first!='in'}", "PP {if first != 'in' and first != 'of'}"),
        ("PP {if last.tag=first.tag}", "PP {if first.tag = last.tag}"),
        ("A -> B B {if B[2].length!=B[1].length }", "A -> B B {if B[1].length != B[2].length}"),
        ("A -> B=2 C {if B=2.first  in LINKS}", "A -> B=2 C {if B=2.first in LINKS}"),
        ("A -> C B=2 {if C.last=B=2.first}", "A -> C B=2 {if C.last = B=2.first}"),
        ("A -> N' N'' {if N'.last!=N''.last}", r"A -> N' N'' {if N'.last != N''.last}"),
        ("S → NOMINAL … {if NOMINAL.first='we'}", "S -> NOMINAL ... {if NOMINAL.first='we'}"),
    ],
)
def test_each_line_has_one_spelling(typed, spelled):
    rule = read_rule(typed, SETS)
    assert str(rule) == spelled and read_rule(spelled, SETS) == rule


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("%set", "expected a name"),
        ("%set X", "is empty"),
        ("%set X # 'a'", "is empty"),
        ("%set 'a' 'b'", "starts with a name"),
        ("%set in 'a'", "starts with a name"),
        ("%set X 'a' 'b", "never closed"),
        ("%set X 'a', 'b'", "only spaces"),
        ("%set X A, B", "only spaces"),
        ("%set X = A B", "only spaces"),
        ("%set X ('a' 'b')", "only spaces"),
        ("%set X 'a' b", "quote all or none"),
        ("%set X 'a' \\", "one line"),
        ("%set X NOMINAL N", "list its members"),
        ("%set LINKS 'at'", "other members"),
        ("%set PP NP VP", "rule on line 5 of my.rules has PP for a label; rename the set"),
        ("S -> NOMINAL+ VP [1]", "only a pattern"),
        ("%start NOMINAL", "%start TOP"),
        ("PP {if first in LINK} [* 2]", "did you mean LINKS?"),
        ("%forbid PP {if first in COLOURS}", "%set COLOURS"),
        ("PP {if first = LINKS} [* 2]", "first in LINKS"),
        ("PP {if first != of} [* 2]", "in quotes"),
        ("PP {if first = ('a' 'b')} [* 2]", "takes `in`"),
        ("PP {if first in 'of'} [* 2]", "round brackets"),
        ("PP {if first in ()} [* 2]", "in quotes"),
        ("PP {if parent in (NP VP)} [* 2]", "in quotes"),
        ("PP {if first not 'of'} [* 2]", "write !="),
        ("PP {if first.tag = last} [* 2]", "same thing in two places"),
        ("PP {if first = first} [* 2]", "same thing in two places"),
        ("PP {if first = NP.last} [* 2]", "no child NP"),
        ("PP {if first != 'a' and first != 'a'} [* 2]", "tested twice"),
        ("S -> " + "NOMINAL " * 13 + "[* 2]", "smaller sets"),
    ],
)
def test_a_fault_gets_its_line_and_a_remedy(line, remedy):
    (error,) = scan_rules(HATS + line, "my.rules").errors
    assert (error.source, error.line) == ("my.rules", NEXT) and remedy in error.message


def test_sets_survive_both_formats_and_pickling():
    lines = "NOMINAL -> NP PP {if PP.first in LINKS} [* 2]\n%forbid PP {if parent in NOMINAL}\n"
    grammar = in_text_order(read_rules(lines + "%start S\n" + HATS))
    text = write_rules(grammar)
    assert "%set LINKS 'of' 'In'  # mine\n%set NOMINAL NP PRO\n" in text
    for again in (
        read_rules(text),
        loads(write_parquet(grammar)),
        pickle.loads(pickle.dumps(grammar)),
    ):
        assert contents(in_text_order(again)) == contents(grammar)


def test_an_including_file_shares_the_sets_and_its_own_win(tmp_path):
    (tmp_path / "learned.rules").write_text(HATS + "%forbid PP {if first in LINKS}")
    own = "%include learned.rules\n%set LINKS 'with'\nNOMINAL {if first in LINKS} [* 2]"
    (tmp_path / "my.rules").write_text(own)
    grammar = grammarlab.load(tmp_path / "my.rules")
    assert [rule.tests[0].values for rule in (*grammar.forbidden, grammar.rules[-1])] == [
        ("with",)
    ] * 2


@pytest.mark.parametrize("factor", [5, 500])
@pytest.mark.parametrize(
    ("test", "words"),
    [("in LINKS", {"of", "in"}), ("not in LINKS", {"with"}), ("!= 'of'", {"in", "with"})],
)
def test_a_set_decides_where_a_phrase_attaches(test, words, factor):
    grammar = read_rules(HATS + f"NOMINAL -> ... PP ... {{if PP.first {test}}} [* {factor}]")
    parser = grammarlab.Parser(grammar)
    trees = {word: parser.parse(f"we saw owls {word} hats").tree for word in ("of", "in", "with")}
    assert {word for word, tree in trees.items() if "(NP (NP" in str(tree)} == words


@pytest.mark.parametrize("weight", ["[* 0.1]", "[* 0]"])
def test_patterns_on_tags_take_negations_and_comparisons(weight):
    rules = "%weights counts\nS -> X X [1]\nX -> A [1] | B [1]\nB -> 'v' [1] | 'w' [1] | 'u' [2]\n"
    rules += "A -> 'v' [1] | 'w' [1]\n"

    def tags(test, sentence):
        parser = grammarlab.Parser(read_rules(f"{rules}A {{if {test}}} {weight}"))
        return "".join(parser.parse(sentence).tree.sentence().tags)

    assert tags("before.usual_tag != 'A'", "v w") == "BA"
    assert tags("first not in ('v' 'u')", "v w") == "AB"
    assert [tags("first = after", words) for words in ("v v", "v w")] == ["BA", "AA"]


def test_weak_sets_and_comparisons_are_looked_up_by_key_and_count_as_their_lines():
    lines = ["NOMINAL -> ... PP ... {if PP.first != 'of'}", "PP -> P NP {if before = NP.last}"]
    lines += ["NP -> ... PP ... {if PP.first in LINKS}", "NP {if first != last}"]
    parser = grammarlab.Parser(read_rules(HATS + "".join(f"{line} [* 3]\n" for line in lines)))
    assert not parser.voices[0].in_chart
    for sentence, times in (
        ("we saw owls in owls", [1, 1, 1, 0]),
        ("we saw Ada of owls", [0, 0, 1, 1]),
    ):
        uses = parser.rule_uses(parser.parse(sentence).tree)
        assert [uses.get(str(read_rule(line, SETS)), 0) for line in lines] == times


def test_lines_with_sets_pass_through_the_stages(run, tmp_path):
    lines = [
        "%set LINKS 'of' 'in'\n%set PHRASES NP VP",
        "PHRASES -> ... PP ... {if PP.first in LINKS} [* 2]",
        "PP {if first in ('at' 'on')} [* 3]",
        "NP {if before != 'the'} [* 1.5]",
        "NP -> NP CC NP {if NP[1].first.tag != NP[2].first.tag} [* 0.5]",
        "%forbid PP {if parent in PHRASES and first = last}",
    ]
    induced = pipe(run, "induce", text_of(TREES[:20]).encode()).decode()
    typed = induced.replace("%end rules", "\n".join([*lines, "%end rules"]))
    before, after = read_rules(typed), result_of(run, "evolve | select", typed.encode())
    own = before.rules.take(before.rules.is_pattern)
    assert len(own) == 4 and (after.sets, after.forbidden) == (before.sets, before.forbidden)
    assert after.rules.rows_for(own).factors.tolist() == own.factors.tolist()
    (tmp_path / "g.rules").write_text(write_rules(after))
    said = run("explain", tmp_path / "g.rules", " ".join(TREES[0].sentence().words)).stdout
    assert "NP {if before != 'the'}" in said


def test_search_and_generate_know_a_grammars_sets():
    grammar = read_rules(HATS + "%forbid NP -> NP CC NP {if NP[1].first = NP[2].first}")
    line = "NOMINAL -> ... PP {if PP.first not in LINKS}"
    trees = grammarlab.generate(grammar, 30, using=line, max_words=12)
    assert len(list(grammarlab.search(line, trees, grammar))) == 30
    assert all("with" in tree.sentence().words for tree in trees)
    assert not list(grammarlab.search(grammar.forbidden[0], trees))
    assert list(grammarlab.search("NP -> NP CC NP {if NP[1].first != NP[2].first}", trees))


def test_a_set_of_labels_finds_function_tags():
    trees = [read_tree("(TOP (S (NP-SBJ (N a)) (VP (V b) (NP (N c)) (NP-TMP (N d)))))")]
    (hit,) = grammarlab.search("BOTH", trees, read_rules("%set BOTH NP NP-SBJ\nS -> 'a'"))
    assert [match.node.label for match in hit.matches] == ["NP-SBJ", "NP"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("NOMINAL -> ... PP {if PP.first in LINKS and first != last} [* 2]", None),
        ("NP {if parent in ('S' 'PRO') and before in ('' 'of')} [* 2]", None),
        ("%set X NP NPP\nX {if first='owls'} [* 2]", "no rule has the label NPP; did you mean"),
        ("PP {if first.tag in ('P' 'PX')} [* 2]", "first.tag='PX' never holds"),
        ("PP {if length not in ('1' '7')} [* 2]", "write '6-10'"),
        ("PP {if first in LINKS and first not in ('of' 'in')} [* 2]", "cannot both hold"),
        ("PP {if first in LINKS and first.suffix1='h'} [* 2]", "cannot both hold"),
        ("PP {if first = last and first != last} [* 2]", "cannot both hold"),
        ("PP -> P NP {if P.after != NP.first} [* 2]", "one word"),
        ("PP -> P NP {if length in ('1' '2') and P.length != '1'} [* 2]", "one word"),
        ("PP -> NOMINAL ... [* 2]", "in this order"),
        ("%forbid NOMINAL {if last in LINKS}\nNP {if last='of'} [* 2]", "bans all that"),
    ],
)
def test_check_sees_into_sets(lines, message):
    found = [one.message for one in check(read_rules(HATS + lines)) if one.kind == "idle"]
    assert [message in text for text in found] == ([True] if message else [])


def test_diff_names_a_changed_set_and_not_a_reordered_one():
    before = read_rules(HATS + "PP {if first in LINKS} [* 2]")
    reordered, wider = (
        read_rules(write_rules(before).replace("'of' 'In'", members))
        for members in ("'In' 'of'", "'of' 'In' 'with'")
    )
    assert diff_grammars(before, reordered).same
    assert diff_grammars(before, wider).directives == (
        ("set LINKS", "'of' 'In'", "'of' 'In' 'with'"),
    )


@pytest.mark.parametrize(
    ("line", "wording"),
    [
        ("PP {if first in LINKS}", 'when it starts with "in" or "of"'),
        ("PP {if before not in LINKS}", 'when it does not follow "in" or "of"'),
        ("PP {if parent != 'NP'}", "when it does not stand under an NP"),
        ("PP {if after not in ('' 'a')}", 'does not end the sentence and is not followed by "a"'),
        ("N {if first.suffix1 != 's'}", 'tagged N when it does not end in "-s"'),
        ("NOMINAL {if first.tag = last.tag}", "an NP or PRO is 2 times more likely when its first"),
        ("A -> B B {if B[1].length != B[2].length}", "first B and the second B differ in length"),
        ("PP {if first in ('a' 'b' 'c' 'd' 'e' 'f' 'g')}", '"d" or "e" (or 2 more)'),
    ],
)
def test_the_wording(line, wording):
    assert wording in line_wording(read_rule(line, SETS), 2, {"N"})

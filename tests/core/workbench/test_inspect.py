import json
import math

import numpy as np
import owls
import pytest

from grammarlab.formats.load import dump
from grammarlab.formats.rulefile import read_rule
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar import Backbone, Grammar, Provenance
from grammarlab.grammar.table import RuleTable
from grammarlab.society import Agent, Genes, Record, Society
from grammarlab.workbench.inspection import describe_society, lineage
from grammarlab.workbench.rule_search import mentioning

RULES = """\
%start S
%weights counts
%voice a right horizontal=1
%voice b left horizontal=1 vertical=2
%step induce --model fragments
%step evolve --seed 7
%forbid NP -> NP NP
S -> NP VP [9 pinned]  # the <only> [bold] clause
NP -> NN [a: 12 * 1.5]
NP^S -> NN [b: 9]
VP -> (VBD 'ate') NP [3]
VBD -> 'Ate' [1]
NN -> 'NP' [12]
NP {if before='ate'} [* 2]
"""


@pytest.fixture(scope="module")
def society():
    """0, 1 and 2 are founders. 3 is the child of 0 and 1, and 4 of 3 and 0."""

    def knows(**factors):
        rules = [read_rule(f"TOP -> {label}") for label in factors]
        return RuleTable.of(rules, factors=list(factors.values()), usage=1.0)

    plain, other = Genes(Backbone()), Genes(Backbone("right", 1))
    trees = tuple(read_tree(f"(TOP ({tag} w))") for tag in "ABCA")
    return Society(
        Grammar(knows(A=1), provenance=Provenance(("induce",)), trees=trees),
        owners=np.array([0, 1, 2, 0]),
        held_out=np.array([False, False, False, True]),
        agents=(
            Agent(0, 0, plain, knows(A=1, B=1)),
            Agent(3, 2, plain, knows(A=math.e**3, C=1), (0, 1), born=1),
            Agent(4, 1, other, knows(A=1), (3, 0), born=2),
        ),
        departed=(Agent(1, 1, other, died=2), Agent(2, 2, plain, died=1)),
        method="contrastive",
        history=tuple(
            Record(generation, "evolve", agent, 10, fitness - 5, fitness + 5, fitness)
            for generation, scores in ((1, {0: 70, 1: 80, 2: 60}), (2, {0: 75, 1: 74, 3: 85}))
            for agent, fitness in scores.items()
        ),
        provenance=Provenance(("evolve --seed 7",)),
    )


def test_a_grammars_facts(run):
    facts = json.loads(run("inspect", "--json", stdin=RULES).stdout)
    sizes = [facts[key] for key in ("rules", "plain", "lexical", "fragments", "conditions")]
    assert (facts["kind"], sizes) == ("grammar", [7, 3, 2, 1, 1])
    assert [(voice["rules"], voice["reweighted"]) for voice in facts["voices"]] == [(6, 2), (6, 1)]
    text = run("inspect", stdin=RULES).stdout
    assert all(part in text for part in ("evolve --seed 7", "left h=1 v=2", "NP -> NP NP"))


def test_rules_are_listed_most_used_first(run):
    lines = run("inspect", "--symbol", "NP", "--top", 3, stdin=RULES).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "5 lines; the 3 most used (--top N or --all for more)",
        "NP -> NN [a: 12 * 1.5]",
        "S -> NP VP [a: 9, b: 9] pinned # the <only> [bold] clause",
        "NP^S -> NN [b: 9]",
    ]
    found = json.loads(run("inspect", "--word", "ate", "--json", stdin=RULES).stdout)
    assert found["matches"] == len(found["rules"]) == 3
    assert run("inspect", "--word", "absent", stdin=RULES).stdout == "0 lines\n"


def test_patterns_come_with_uses_words_and_examples(run, tmp_path):
    (tmp_path / "trees.mrg").write_text(f"{owls.LOW}\n{owls.HIGH}\n")
    line = "NP {if before='OF'} [* 1.3]  # 10 uses"
    expected = [
        "1 line",
        "  NP {if before='of'}  [* 1.3]  # 10 uses",
        '      an NP is 1.3 times more likely when it follows "of"',
        "        feathers of [water]",
    ]
    given = run("inspect", "--rule", line, "--treebank", tmp_path / "trees.mrg", stdin=owls.AFTER)
    carried = run("inspect", "--rule", line, stdin=f"{owls.AFTER}%trees\n{owls.LOW}\n%end trees\n")
    assert given.stdout.splitlines() == carried.stdout.splitlines() == expected
    bare = run("inspect", "--rule", line, stdin=owls.AFTER)
    assert bare.stdout.splitlines() == expected[:3]
    assert "--treebank FILE" in bare.stderr and not carried.stderr
    absent = run("inspect", "--rule", "NP {if before='off'}", stdin=owls.AFTER)
    assert absent.code == 2 and "has no line NP {if before='off'}" in absent.stderr


def test_patterns_are_listed_by_their_uses(run):
    trees = "".join(f"(S (NP (NN {word})) (VP (VB put)))\n" for word in ("as", "as", "bs", "cs"))
    grammar = f"{owls.AFTER}%trees\n{trees}%end trees\n"
    found = json.loads(
        run("inspect", "--patterns", "--examples", 2, "--json", stdin=grammar).stdout
    )
    first, second, *_ = found["rules"]
    assert (found["matches"], first["uses"], second["uses"]) == (11, 2000, 30)
    assert [example["words"] for example in first["examples"]] == [["as"], ["bs"]]
    assert (
        second["wording"] == 'a word is 9 times more likely to be tagged NN when it ends in "-er"'
    )
    assert second["line"] == owls.line_of(grammar, "NN {")


@pytest.mark.parametrize(
    ("rule", "symbols", "words", "found"),
    [
        ("NNP -> NPS", ["NP"], [], False),
        ("X -> '(NP)'", ["NP"], [], False),
        ("X^NP -> A", ["NP"], [], True),
        ("X{NP ...} -> A B", ["NP"], [], True),
        ("X -> (A (B NP))", ["NP", "B"], [], True),
        ("X -> (A (B NP))", ["NP", "C"], [], False),
        (r"X -> \'\' PRP$", ["''", "PRP$"], [], True),
        ("X {if before.tag='IN'}", ["IN"], [], True),
        ("X {if before.tag='IN'}", [], ["in"], False),
        ("X {if parent='S'}", ["S"], [], True),
        ("X {if before='in'}", [], ["In"], True),
        ("X {if before='in'}", ["if"], [], False),
        ("X -> \"o'in'\"", [], ["in"], False),
        ('X -> (POS "\'s")', ["POS"], ["'s"], True),
    ],
)
def test_symbols_and_words_match_whole(rule, symbols, words, found):
    assert mentioning([read_rule(rule)], symbols, words).tolist() == [found]


def test_lineage_and_fitness(society):
    assert sorted(lineage(society).edges) == [(0, 3), (0, 4), (1, 3), (3, 4)]
    facts = describe_society(society)
    assert [agent.founders for agent in facts.agents] == [(0,), (0, 1), (0, 1)]
    assert [agent.fitness for agent in facts.agents] == [75, 85, None]
    rows = [(g.games, g.worst_fitness, g.mean_fitness, g.fittest) for g in facts.generations]
    assert rows == [(30, 60, 70, 1), (30, 74, 78, 3)]


def test_diversity(society):
    diversity = describe_society(society).diversity
    assert (diversity.backbones, diversity.gene_sets, diversity.founders) == (2, 2, 2)
    # Three of the five rules held are A, which both others know. Its log-factors are 0, 3 and 0.
    assert diversity.shared_rules == pytest.approx(3 / 5)
    assert diversity.factor_spread == pytest.approx(np.std([0, 3, 0]))


def test_a_society_through_a_pipe(run, society):
    text = run("inspect", stdin=dump(society)).stdout
    rows = [line.split() for line in text.splitlines()]
    assert ["2", "evolve", "30", "73.0", "83.0", "74.0", "78.0", "85.0", "3"] in rows
    assert ["4", "2", "3", "+", "0", "0,", "1"] in rows
    facts = json.loads(run("inspect", "--json", stdin=dump(society)).stdout)
    assert (facts["kind"], facts["steps"]) == ("society", ["induce", "evolve --seed 7"])
    assert facts["agents"][0]["genes"]["step"] == 0.5
    assert repr(describe_society(society)) == "<SocietyFacts: 3 agents, 2 generations>"


def test_agents_by_id(run, society):
    data = dump(society)
    listing = json.loads(run("inspect", "--agent", 3, "--all", "--json", stdin=data).stdout)
    assert [entry["rule"] for entry in listing["rules"]] == ["TOP -> A", "TOP -> C"]
    diff = json.loads(run("diff", "-", "--agents", 0, 3, "--json", stdin=data).stdout)
    assert (diff["added"], diff["removed"], diff["reweighted"]) == (1, 1, 1)
    assert diff["after"]["name"] == "standard input, agent 3"
    gone = run("diff", "-", "--agents", 0, 2, stdin=data)
    assert gone.code == 2 and "choose from 0, 3, 4" in gone.stderr

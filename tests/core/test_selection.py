"""`select`: which grammar comes out of a society, and how much of it."""

from dataclasses import replace

import nltk
import numpy as np
import pytest
from pipelines import (
    TEST_TREES,
    TREES,
    counts_of,
    pipe,
    result_of,
    rules_in_parses,
    spelled,
    text_of,
    unjudged,
    without,
)

from grammarlab.formats.interop import from_nltk_tree
from grammarlab.formats.load import loads
from grammarlab.formats.nltk_names import original_label
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.selection import select
from grammarlab.selection.compaction import compact, derives_a_sentence
from grammarlab.tree import Sentence

INDUCE = "induce"
EVOLVE = "evolve --generations 2"
MUTATE = "mutate --mutants 200"
PAPER = "--method paper --generations 2"


@pytest.fixture(scope="module")
def evolved(run):
    return pipe(run, f"{INDUCE} | mutate --mutants 50 | {EVOLVE}", text_of(TREES[:20]))


def f1(grammar, trees):
    parses = Parser(grammar).parse_all([tree.sentence() for tree in trees], 1)
    return score(trees, [parse.tree for parse in parses]).f1


@pytest.mark.parametrize("model", ["patterns", "pcfg"])
def test_the_held_out_trees_are_counted_in_the_result(run, model):
    induced = counts_of(induce(TREES, model).rules)
    society = pipe(run, f"induce --model {model} | {EVOLVE} --agents 1", text_of(TREES))
    assert loads(society).held_out.sum() == 12
    counts = counts_of(result_of(run, "select --fittest", society).rules)
    assert {rule: counts[rule] for rule in induced} == induced


@pytest.mark.parametrize(
    "stages", ["induce --model pcfg | evolve {paper}", "mutate {paper} --treebank {treebank}"]
)
def test_the_papers_result_knows_what_only_held_out_trees_show(run, tmp_path, stages):
    (treebank := tmp_path / "train.mrg").write_text(text_of(TREES))
    given = text_of(TREES) if "induce" in stages else "TOP -> S\nS -> NP VP ."
    society = pipe(run, stages.format(paper=PAPER, treebank=treebank), given)
    known = {rule for agent in loads(society).agents for rule in agent.knowledge}
    held_out = loads(society).validation_trees
    unheard = {Rule.at(node) for tree in held_out for node in tree.subtrees()} - known
    assert unheard and unheard <= {*result_of(run, "select --fittest", society).rules}


@pytest.mark.parametrize(
    ("model", "stages"),
    [
        ("patterns", f"{EVOLVE} {{}} | {MUTATE}"),
        ("pcfg", "mutate {}"),
        ("pcfg", f"mutate {PAPER} {{}}"),
        ("pmpg", f"evolve {PAPER} {{}}"),
        ("pmpg", f"{MUTATE} | {EVOLVE} {{}}"),
    ],
)
def test_no_result_is_worse_on_validation(run, tmp_path, model, stages):
    (path := tmp_path / "validation.mrg").write_text(text_of(TEST_TREES))
    line = f"induce --model {model} | {stages.format(f'--validation {path}')} | select"
    result = result_of(run, line, text_of(TREES))
    assert f1(result, TEST_TREES) >= f1(induce(TREES, model), TEST_TREES)


@pytest.mark.parametrize("validation", [(), tuple(TEST_TREES)], ids=["held out", "given"])
def test_a_society_that_went_astray_gives_back_the_grammar_that_came_in(run, validation):
    evolved = pipe(run, f"induce --model pcfg | {EVOLVE}", text_of(TREES))
    society, agents = replace(loads(evolved), validation=validation), []
    for agent in society.agents:
        known = agent.knowledge
        without_np = known.counts * (known.is_pattern | ["NP" not in str(rule) for rule in known])
        agents.append(replace(agent, knowledge=known.with_columns(counts=without_np)))
    notices = []
    result = select(replace(society, agents=tuple(agents)), notice=notices.append)
    assert len(notices) == 1 and "the result is the grammar that came in: its F1" in notices[0]
    assert result.provenance.log[-1] == "select: the grammar that came in"
    assert counts_of(result.rules) == counts_of(society.grammar.rules)
    assert (result.rules.factors == 1).all()


def test_one_agent_by_fitness_or_by_number(run, evolved):
    society = loads(evolved)
    living = {agent.id for agent in society.agents}
    best = max((r for r in society.history if r.agent in living), key=lambda r: r.fitness)
    fittest = result_of(run, "select --fittest", evolved)
    assert fittest.provenance.log[-1] == f"select --fittest: agent {best.agent}"
    last = society.ranked()[-1]
    chosen = result_of(run, f"select --agent {last.id}", evolved)
    assert [voice.backbone for voice in chosen.voices] == [last.genes.backbone]
    assert chosen.rules.is_learned.any() and not chosen.trees


def test_the_number_of_voices(run, evolved):
    society = unjudged(evolved)
    most = pipe(run, "select --voices 9 --seed 7", society)
    assert "--seed 7" in loads(most).provenance.log[-1]
    assert len(loads(most).voices) == 3
    assert len(result_of(run, "select --voices 2", most).voices) == 2


@pytest.mark.parametrize(
    "line",
    [
        f"{INDUCE} | {EVOLVE} | select | select",
        f"{INDUCE} | {MUTATE} | select | select",
        f"induce --model pcfg | evolve {PAPER} | select --fittest",
        "induce --model pmpg | select",
    ],
)
def test_max_rules_is_a_limit(run, line):
    grammar = result_of(run, f"{line} --max-rules 120", text_of(TREES))
    assert len(grammar.rules) == 120 and f1(grammar, TEST_TREES) > 60


@pytest.mark.parametrize("stages", ["select", f"{EVOLVE} | select"])
def test_max_rules_spares_edits_and_pinned_mutants(run, stages):
    text = pipe(run, INDUCE, text_of(TREES)).decode()
    text += "NP -> JJ JJ [0.01]\nNP -> CC CC [0.01 pinned]  # mutant of: NP -> CC (insert CC)\n"
    grammar = result_of(run, f"{stages} --max-rules 100", text)
    assert {"NP -> JJ JJ", "NP -> CC CC"} <= spelled(grammar.rules)


@pytest.mark.parametrize(
    ("ban", "stages"),
    [
        ("NP -> NP PP [0]", "select --max-rules 120"),
        ("NP -> NP PP [9 * 0]", "select --max-rules 120"),
        ("NP -> ... PP [* 0]", "select --max-rules 120"),
        ("NP -> NP PP [9 * 0]", f"{EVOLVE} | select --max-rules 120"),
        ("NP -> ... PP [* 0]", f"{EVOLVE} | select --max-rules 120"),
        ("NP -> NP PP [0]", f"evolve {PAPER} | select --fittest"),
        ("NP -> ... PP [* 0]", f"evolve {PAPER} | select --fittest"),
        ("NP -> NP PP [0]", "distribute | select --agent 0"),
    ],
)
def test_no_selection_drops_a_ban(run, ban, stages):
    text = without(pipe(run, INDUCE, text_of(TREES)).decode(), "NP -> NP PP") + ban + "\n"
    grammar = result_of(run, stages, text)
    assert read_rule(ban) in grammar.bans
    assert "NP -> NP PP" not in spelled(
        rules_in_parses(grammar, [t.sentence() for t in TEST_TREES])
    )


@pytest.mark.parametrize(
    ("text", "derives"),
    [
        ("S -> 'a'", True),
        ("S -> A B C", True),
        ("S -> S S | A\nA -> 'a' 'b'", True),
        ("S -> S S | A\nA -> A 'b'", False),
        ("%start T\nS -> 'a'", False),
        ("%weights counts\nS -> S S [1] | A [0]", False),
        ("%voice a right horizontal=1\nS -> A (...)", False),
        ("%voice a right horizontal=1\nS -> A (...)\nS{A ...} -> B C", True),
    ],
)
def test_whether_rules_derive_a_sentence(text, derives):
    assert derives_a_sentence(read_rules(text, warn=len)) == derives


def test_compaction_changes_no_weight():
    grammar = read_rules(
        "%weights counts\nS -> A B [6] | (A C) B [2 * 1.5] | A (B D) [1.5] | A (B E) [0.5]"
    )
    smaller = compact(grammar, 2, {read_rule("S -> A B")})
    assert smaller.rules.rows == grammar.rules.rows[:2]
    np.testing.assert_allclose(smaller.relative_frequencies(), [[0.6, 0.3]])


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("select --agent 99", "choose from"),
        ("select --agent 0 --fittest", "not both"),
        ("select --max-rules 1", "raise --max-rules"),
        ("select | select --max-rules 1", "raise --max-rules"),
        ("distribute | select --fittest", "run `evolve` first"),
    ],
)
def test_what_cannot_be_selected(run, evolved, line, remedy):
    before, _, last = line.rpartition("|")
    given = pipe(run, f"{INDUCE} | {before}", text_of(TREES[:5])) if before else evolved
    result = run(*last.split(), stdin=given)
    assert (result.code, result.data) == (2, b"") and remedy in result.stderr


def test_nltk_finds_equally_good_trees_with_an_evolved_pcfg(run):
    line = f"induce --model pcfg | mutate --mutants 30 | {EVOLVE} | select --fittest"
    written = pipe(run, line, text_of(TREES))
    grammar = loads(written)
    assert (grammar.rules.factors != 1).sum() > 10
    weight = dict(zip(grammar.rules, grammar.relative_frequencies()[0], strict=True))
    exported = nltk.PCFG.fromstring(pipe(run, "convert --to pcfg", written).decode())
    ours, theirs = Parser(grammar, "viterbi"), nltk.ViterbiParser(exported)
    sentences = [words for tree in TREES if len(words := tree.sentence().words) <= 8][:10]
    assert len(sentences) == 10
    for words in sentences:
        found = next(theirs.parse(words))
        for node in found.subtrees():
            node.set_label(original_label(node.label()))
        restored = from_nltk_tree(found)
        tree = ours.parse(Sentence(words, None)).tree
        logs = [sum(np.log(weight[Rule.at(n)]) for n in t.subtrees()) for t in (tree, restored)]
        assert logs[0] == pytest.approx(logs[1])

"""`select`: which grammar comes out of a society, and how much of it."""

from dataclasses import replace

import nltk
import numpy as np
import pytest
from pipelines import TEST_TREES, TREES, pipe, result_of, text_of, unjudged

from grammarlab.formats.interop import from_nltk_tree
from grammarlab.formats.load import loads
from grammarlab.formats.nltk_names import original_label
from grammarlab.formats.rulefile import read_rules
from grammarlab.grammar.rules import flat_rule
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.selection import ranked, select
from grammarlab.selection.compaction import compact
from grammarlab.tree import Sentence

EVOLVE = "evolve --generations 2"
MUTATE = "mutate --mutants 200"
PAPER = "--method paper --generations 2"


@pytest.fixture(scope="module")
def evolved(run):
    return pipe(run, f"induce | mutate --mutants 50 | {EVOLVE}", text_of(TREES))


def f1(grammar, trees):
    parses = Parser(grammar).parse_all([tree.sentence() for tree in trees], 1)
    return score(trees, [parse.tree for parse in parses]).f1


def counts_of(grammar):
    return dict(zip(grammar.rules, np.nanmax(grammar.counts, axis=0).tolist(), strict=True))


@pytest.mark.parametrize("model", ["pcfg", "fragments"])
def test_the_held_out_trees_are_counted_in_the_result(run, model):
    induced = counts_of(induce(TREES, model))
    society = pipe(run, f"induce --model {model} | {EVOLVE} --agents 1", text_of(TREES))
    assert loads(society).held_out.sum() == 12
    counts = counts_of(result_of(run, "select --fittest", society))
    assert {rule: counts[rule] for rule in induced} == induced


@pytest.mark.parametrize(
    "stages", ["induce --model pcfg | evolve {paper}", "mutate {paper} --treebank {treebank}"]
)
def test_the_papers_result_knows_what_only_held_out_trees_show(run, tmp_path, stages):
    (treebank := tmp_path / "train.mrg").write_text(text_of(TREES))
    given = text_of(TREES) if "induce" in stages else "TOP -> S\nS -> NP VP ."
    society = pipe(run, stages.format(paper=PAPER, treebank=treebank), given)
    known = {rule for agent in loads(society).agents for rule in agent.knowledge.rules}
    held_out = loads(society).validation_trees
    unheard = {flat_rule(node) for tree in held_out for node in tree.subtrees()} - known
    assert unheard and unheard <= result_of(run, "select --fittest", society).index.keys()


@pytest.mark.parametrize(
    ("model", "stages"),
    [
        ("fragments", f"{EVOLVE} {{}} | {MUTATE}"),
        ("pcfg", "mutate {}"),
        ("pcfg", f"mutate {PAPER} {{}}"),
        ("pmpg", f"evolve {PAPER} | evolve {PAPER} {{}}"),
        ("pmpg", f"{MUTATE} | {EVOLVE} {{}}"),
    ],
)
def test_no_result_is_worse_on_validation(run, tmp_path, model, stages):
    (path := tmp_path / "validation.mrg").write_text(text_of(TEST_TREES))
    line = f"induce --model {model} | {stages.format(f'--validation {path}')} | select"
    result = result_of(run, line, text_of(TREES))
    assert f1(result, TEST_TREES) >= f1(induce(TREES, model), TEST_TREES)


@pytest.mark.parametrize("validation", [(), tuple(TEST_TREES)], ids=["held out", "given"])
def test_a_society_that_went_astray_gives_back_the_grammar_that_came_in(evolved, validation):
    society, agents = replace(loads(evolved), validation=validation), []
    for agent in society.agents:
        known = agent.knowledge
        without_np = known.counts * ["NP" not in rule for rule in known.rules]
        agents.append(replace(agent, knowledge=replace(known, counts=without_np)))
    result = select(replace(society, agents=tuple(agents)))
    assert result.steps[-1] == "select: the grammar that came in"
    assert counts_of(result) == counts_of(society.grammar) and (result.factors == 1).all()


def test_one_agent_by_fitness_or_by_number(run, evolved):
    society = loads(evolved)
    living = {agent.id for agent in society.agents}
    best = max((r for r in society.history if r.agent in living), key=lambda r: r.fitness)
    fittest = result_of(run, "select --fittest", evolved)
    assert fittest.steps[-1] == f"select --fittest: agent {best.agent}"
    last = ranked(society)[-1]
    chosen = result_of(run, f"select --agent {last.id}", evolved)
    assert [voice.backbone for voice in chosen.voices] == [last.genes.backbone]
    assert set(chosen.rules) == set(last.knowledge.rules) and not chosen.trees


def test_the_number_of_voices(run, evolved):
    society = unjudged(evolved)
    sizes = [len(loads(pipe(run, f"select --voices {n}", society)).voices) for n in (1, 2, 9)]
    assert sizes == [1, 2, 3]
    assert len(result_of(run, "select | select --voices 2", society).voices) == 2


@pytest.mark.parametrize(
    "line",
    [
        f"induce | {MUTATE} | {EVOLVE} | select",
        f"induce | {EVOLVE} | select | select",
        f"induce | {MUTATE} | select | select",
        f"induce --model pcfg | evolve {PAPER} | select --fittest",
        "induce --model pmpg | select",
    ],
)
def test_max_rules_is_a_limit(run, line):
    grammar = result_of(run, f"{line} --max-rules 120", text_of(TREES))
    assert len(grammar.rules) == 120 and f1(grammar, TEST_TREES) > 60


@pytest.mark.parametrize("stages", ["select", f"{EVOLVE} | select"])
def test_max_rules_spares_edits_and_pinned_mutants(run, stages):
    text = pipe(run, "induce", text_of(TREES)).decode()
    text += "NP -> JJ JJ [0.01]\nNP -> CC CC [0.01 pinned]  # mutant of: NP -> CC (insert CC)\n"
    grammar = result_of(run, f"{stages} --max-rules 100", text)
    assert {"NP -> JJ JJ", "NP -> CC CC"} <= grammar.index.keys()


def test_compaction_changes_no_weight():
    grammar = read_rules("%weights counts\nS -> A B [6] | (A C) B [2 * 1.5] | A (B D) [2]")
    usage = np.array([[0.0, 9.0, 1.0]])
    smaller = compact(grammar, usage, {"S -> A B"}, most=2)
    assert smaller.rules == grammar.rules[:2]
    np.testing.assert_allclose(smaller.rule_weights(), [[0.6, 0.3]])


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("select --agent 99", "choose from"),
        ("select --agent 4 --fittest", "not both"),
        ("select --max-rules 1", "raise --max-rules"),
        ("distribute | select --fittest", "run `evolve` first"),
        ("select | select --max-rules 1", "raise --max-rules"),
    ],
)
def test_what_cannot_be_selected(run, evolved, line, remedy):
    before, _, last = line.rpartition("|")
    result = run(*last.split(), stdin=pipe(run, before, evolved) if before else evolved)
    assert (result.code, result.data) == (2, b"") and remedy in result.stderr


def test_nltk_finds_equally_good_trees_with_an_evolved_pcfg(run):
    line = f"induce --model pcfg | mutate --mutants 30 | {EVOLVE} | select --fittest"
    written = pipe(run, line, text_of(TREES))
    grammar = loads(written)
    assert (grammar.factors != 1).sum() > 10
    weight = dict(zip(grammar.rules, grammar.rule_weights()[0], strict=True))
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
        logs = [sum(np.log(weight[flat_rule(n)]) for n in t.subtrees()) for t in (tree, restored)]
        assert logs[0] == pytest.approx(logs[1])

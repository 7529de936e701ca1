"""Files of format 1, as its first release wrote them. Never change them: later ones must cope."""

from pathlib import Path

import numpy as np
import pytest
from pipelines import result_of, rules_in_parses, tagged

from grammarlab.formats.load import load
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar import Backbone, Voice

RULES, SOCIETY = (
    Path(__file__).parent / "fixtures" / f"format-1.{kind}" for kind in ("rules", "parquet")
)
MUTANT, ORIGIN = "NP -> CD NN", "NP -> DT NN (replace DT with CD at the start)"


def numbers(grammar, rule):
    place = grammar.index[rule]
    return grammar.counts[:, place].tolist(), grammar.factors[:, place].tolist()


@pytest.mark.parametrize("path", [RULES, SOCIETY], ids=lambda path: path.name)
def test_settings_and_edits(path):
    grammar = getattr(loaded := load(path), "grammar", loaded)
    assert (grammar.start, grammar.weights, grammar.model) == ("TOP", "counts", "fragments")
    assert (grammar.unknown, grammar.backoff) == (10, True)
    assert grammar.forbidden == ("VP -> ... NP NP",)
    assert grammar.pinned == {"NP -> NP PP", "PP {if first='with'}"}
    assert [row[0] for row in numbers(grammar, "NP -> NP PP")] == [6, 0.8]
    assert [row[0] for row in numbers(grammar, "PP {if first='with'}")] == [1, 1.25]
    assert grammar.comments == {
        "NP -> NNP": "raised by hand",
        "%forbid VP -> ... NP NP": "no double objects",
    }
    assert grammar.preambles["NP -> NNP"] == ("Names stand alone.",)
    assert grammar.preambles[""][0].startswith("From the model-written example")
    assert 'NN -> $"6\'2\\""' in grammar.index
    assert len(grammar.trees) == 16 and grammar.trees[0].sentence().words[:2] == ("The", "waiter")


def test_the_rule_file_has_its_voices_and_mutants():
    grammar = load(RULES)
    assert grammar.voices == (Voice("a", Backbone("right", 1)), Voice("b", Backbone("left", 0)))
    assert len(grammar.rules) == 448
    assert numbers(grammar, "TOP -> S") == ([16, 16], [1.02, 1.02])
    np.testing.assert_equal(numbers(grammar, "TOP -> (S ... .)"), ([np.nan, 16], [1, 0.982]))
    assert numbers(grammar, "IN {if after='the'}") == ([1, 1], [1.15, 1.15])
    assert len(grammar.origins) == 5 and grammar.origins[MUTANT] == ORIGIN
    assert grammar.steps[-1] == "select: consensus of agents 3, 2"


def test_the_society_has_its_agents_and_history():
    society = load(SOCIETY)
    assert (society.method, society.generation) == ("contrastive", 2)
    assert np.bincount(society.owners).tolist() == [8, 8] and society.held_out.sum() == 3
    assert [(agent.id, agent.died) for agent in society.departed] == [(1, 2), (0, 2)]
    agent = society.agent(3)
    assert (agent.parents, agent.born, len(agent.knowledge.rules)) == ((0, 1), 2, 402)
    assert (agent.genes.backbone, agent.genes.step) == (Backbone("right", 1), 0.358)
    assert agent.knowledge.factors[agent.knowledge.rules.index("TOP -> S")] == 1.02
    assert max(record.fitness for record in society.history) == pytest.approx(49.6, abs=0.05)
    assert society.origins[MUTANT] == ORIGIN
    assert society.mutants.counts[society.mutants.rules.index(MUTANT)] == 1.7


@pytest.mark.parametrize("path", [RULES, SOCIETY], ids=lambda path: path.name)
def test_they_parse_and_evolve_further(run, path):
    assert run("parse", path, stdin="Marta served the soup with a ladle .").stdout == (
        "(TOP (S (NP (NNP Marta)) (VP (VBD served) (NP (DT the) (NN soup)) "
        "(PP (IN with) (NP (DT a) (NN ladle)))) (. .)))\n"
    )
    grammar = result_of(run, "evolve --generations 1 | select --fittest", path.read_bytes())
    assert MUTANT in rules_in_parses(grammar, [tagged("Marta/NNP sliced/VBD one/CD pear/NN ./.")])


STORED = Path(__file__).parent / "fixtures" / "format-1"


@pytest.mark.parametrize(
    "name",
    [
        "fragments.rules",
        "consensus.rules",
        "pmpg.rules",
        "grammar.parquet",
        "society.parquet",
        "paper-society.parquet",
    ],
)
def test_stored_files_give_their_stored_parses(run, name):
    """First from the tags of the test trees, then from their words."""
    path, trees = STORED / name, STORED / "test.mrg"
    words = "".join(" ".join(tree.sentence().words) + "\n" for tree in read_treebank([trees]))
    parses = run("parse", path, trees, "--input", "trees"), run("parse", path, stdin=words)
    assert "".join(one.stdout for one in parses) == path.with_suffix(".parses").read_text()

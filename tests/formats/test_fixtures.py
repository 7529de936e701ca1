"""Files as released versions wrote them. Never change them: later versions must cope."""

from dataclasses import replace

import numpy as np
import pytest
from grammar_strategies import contents, in_text_order
from paths import FIXTURES
from pipelines import result_of, rules_in_parses, tagged

from grammarlab.formats.load import dump, load, loads
from grammarlab.formats.rulefile import read_rule
from grammarlab.formats.treebank import read_treebank
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar import Backbone, Directives, Voice
from grammarlab.grammar.table import Comment
from grammarlab.scoring import score
from grammarlab.society import Society

RULES, SOCIETY = (FIXTURES / f"format-1.{kind}" for kind in ("rules", "parquet"))
MUTANT, ORIGIN = read_rule("NP -> CD NN"), "NP -> DT NN (replace DT with CD at the start)"


def numbers(table, text):
    place = table.rows.index(read_rule(text))
    return table.counts[:, place].tolist(), table.factors[:, place].tolist()


def origins(table):
    return {rule: origin for rule, origin in zip(table, table.origins, strict=True) if origin}


@pytest.mark.parametrize("path", [RULES, SOCIETY], ids=lambda path: path.name)
def test_settings_and_edits(path):
    grammar = getattr(loaded := load(path), "grammar", loaded)
    table, remarks = grammar.rules, dict(grammar.comments)
    assert grammar.start == "TOP"
    assert replace(grammar.settings, fragment_size=None) == Directives(
        "counts", "fragments", unknown=10, backoff=True
    )
    assert grammar.forbidden == (read_rule("VP -> ... NP NP"),)
    assert set(map(str, table.take(table.pinned))) == {"NP -> NP PP", "PP {if first='with'}"}
    assert [row[0] for row in numbers(table, "NP -> NP PP")] == [6, 0.8]
    assert [row[0] for row in numbers(table, "PP {if first='with'}")] == [1, 1.25]
    assert {str(rule): c for rule, c in zip(table, table.comments, strict=True) if c} == {
        "NP -> NNP": Comment("raised by hand", ("Names stand alone.",))
    }
    assert remarks["%forbid VP -> ... NP NP"] == Comment("no double objects")
    assert remarks[""].above[0].startswith("From the model-written example")
    assert read_rule('NN -> $"6\'2\\""') in table
    assert len(grammar.trees) == 16 and grammar.trees[0].sentence().words[:2] == ("The", "waiter")


def test_the_rule_file_has_its_voices_and_mutants():
    grammar = load(RULES)
    assert grammar.voices == (Voice("a", Backbone("right", 1)), Voice("b", Backbone("left", 0)))
    assert len(grammar.rules) == 448
    assert numbers(grammar.rules, "TOP -> S") == ([16, 16], [1.02, 1.02])
    np.testing.assert_equal(
        numbers(grammar.rules, "TOP -> (S (...) .)"), ([np.nan, 16], [1, 0.982])
    )
    assert numbers(grammar.rules, "IN {if after='the'}") == ([1, 1], [1.15, 1.15])
    assert len(origins(grammar.rules)) == 5 and origins(grammar.rules)[MUTANT] == ORIGIN
    assert grammar.provenance.log[-1] == "select: consensus of agents 3, 2"
    assert grammar.provenance.mutations == (5,)


def test_the_society_has_its_agents_and_history():
    society = load(SOCIETY)
    assert (society.method, society.generation) == ("contrastive", 2)
    assert np.bincount(society.owners).tolist() == [8, 8] and society.held_out.sum() == 3
    assert [(agent.id, agent.died) for agent in society.departed] == [(1, 2), (0, 2)]
    agent = society.agent(3)
    assert (agent.parents, agent.born, len(agent.knowledge)) == ((0, 1), 2, 402)
    assert (agent.genes.backbone, agent.genes.rate) == (Backbone("right", 1), 0.358)
    assert numbers(agent.knowledge, "TOP -> S")[1] == [1.02]
    assert max(record.fitness for record in society.history) == pytest.approx(49.6, abs=0.05)
    assert origins(society.mutants)[MUTANT] == ORIGIN
    assert numbers(society.mutants, str(MUTANT))[0] == [1.7]
    assert society.provenance.mutations == (5,)


@pytest.mark.parametrize("path", [RULES, SOCIETY], ids=lambda path: path.name)
def test_they_parse(run, path):
    assert run("parse", path, stdin="Marta served the soup with a ladle .").stdout == (
        "(TOP (S (NP (NNP Marta)) (VP (VBD served) (NP (DT the) (NN soup)) "
        "(PP (IN with) (NP (DT a) (NN ladle)))) (. .)))\n"
    )
    grammar = result_of(run, "select --fittest" if path == SOCIETY else "select", path.read_bytes())
    assert MUTANT in rules_in_parses(grammar, [tagged("Marta/NNP sliced/VBD one/CD pear/NN ./.")])


@pytest.mark.parametrize(
    "line", [f"evolve {RULES}", f"evolve {SOCIETY} --method paper", "induce --model fragments"]
)
def test_fragments_are_no_longer_trained(run, line):
    result = run(*line.split())
    assert (result.code, result.data) == (2, b"") and "select --voices 3" in result.stderr


STORED = sorted(path for path in FIXTURES.glob("*/*") if path.suffix in (".rules", ".parquet"))


def name_of(path):
    return str(path.relative_to(FIXTURES))


def test_format_2_has_its_hand_edits():
    grammar = load(FIXTURES / "format-2" / "edited.rules")
    table = grammar.rules
    assert set(map(str, grammar.bans)) == {
        "VP -> ... NP NP ...",
        "NP -> NN NN",
        "NP -> ... SBAR ... {if SBAR.first.tag='IN'}",
    }
    assert set(map(str, table.take(table.pinned))) == {"NP -> NP PP"}
    assert numbers(table, "NP -> NP PP") == ([23], [0.8])
    assert numbers(table, "NN -> 'café'") == ([1], [1])
    assert table.comments[table.position(read_rule("NP -> NNP"))].beside == "raised by hand"
    assert read_rule("NP -> JJR NN") not in table


@pytest.mark.parametrize("path", [RULES, SOCIETY, *STORED], ids=name_of)
def test_writing_them_in_the_current_format_loses_nothing(path):
    old = load(path)
    assert contents(loads(dump(old, "new.parquet"))) == contents(old)
    grammar = getattr(old, "grammar", old)
    assert contents(in_text_order(loads(dump(grammar)))) == contents(in_text_order(grammar))


@pytest.mark.parametrize("path", STORED, ids=name_of)
def test_stored_files_give_their_stored_parses(run, tmp_path, path):
    """First from the tags of the test trees, then from their words."""
    trees = FIXTURES / "format-1" / "test.mrg"
    words = "".join(" ".join(tree.sentence().words) + "\n" for tree in read_treebank([trees]))
    value, grammar = load(path), path
    if isinstance(value, Society):  # `parse` would select anew each time.
        grammar = tmp_path / "selected.parquet"
        assert run("select", path, "-o", grammar).code == 0
    parses = run("parse", grammar, trees, "--input", "trees"), run("parse", grammar, stdin=words)
    found = "".join(one.stdout for one in parses).splitlines()
    stored = path.with_suffix(".parses").read_text().splitlines()
    if isinstance(value, Society) and value.grammar.model.learns_patterns:
        # Such a society holds proposals, and its grammar is what today's `select` makes of them.
        assert score([*map(read_tree, stored)], [*map(read_tree, found)]).f1 > 88
    else:
        assert found == stored

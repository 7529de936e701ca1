"""`import grammarlab as gl`, and the calls that the manual has shown."""

import pickle
import re
import subprocess
import sys
from dataclasses import FrozenInstanceError, fields, is_dataclass
from importlib import import_module
from inspect import signature
from typing import get_args, get_type_hints

import numpy as np
import pytest
from pipelines import TEST_TREES, TREES, pipe, text_of

import grammarlab as gl
from grammarlab.base.spool import Spool
from grammarlab.formats.load import dump, loads
from grammarlab.grammar import Grammar
from grammarlab.paper.committee import bag
from grammarlab.paper.experiment import Design, cross_validation
from grammarlab.society import Society

# Each public function, with the arguments that the manual has named. Users' programs rely on them.
PUBLIC = """
counting.TreeCounter coverage.missing_rules distribution.distribute(grammar,agents,seed,trees)
distribution.with_validation(society,trees) errors.GrammarlabError errors.InputError
errors.LimitError evolution.evolve(society,generations,births,patience,game_weight,seed,run)
formats.drawing.draw_svg formats.drawing.draw_text formats.figures.Figure formats.figures.contrast
formats.interop.from_networkx formats.interop.from_nltk_grammar formats.interop.from_nltk_tree
formats.interop.to_networkx formats.interop.to_nltk_grammar formats.interop.to_nltk_tree
formats.load.dump(value,path) formats.load.load(path) formats.load.load_grammar(path)
formats.nltk_names.original_label formats.nltk_parser.NltkParser(kbest)
formats.report.render_report(title) formats.rulefile.read_rules formats.rulefile.write_rules
formats.sentences.read_sentences formats.treebank.parse_trees
formats.treebank.read_treebank(sources,skip_bad,notice)
induction.induce(trees,model,horizontal,vertical) mutation.mutate(society,mutants,run)
paper.committee.bag paper.committee.boost paper.discovery.mutate paper.evolution.evolve
paper.experiment.experiment paper.settings.Settings parser.Parser ranking.Ranking running.Run
scoring.score selection.select(society,fittest,agent,voices,max_rules,keep_trees)
significance.paired_bootstrap tree.Sentence workbench.checking.check
workbench.diff.diff_grammars(before,after) workbench.explanation.explain(intended)
workbench.inspection.describe_grammar(grammar) workbench.inspection.describe_society(society)
workbench.inspection.lineage(society) workbench.parse_diff.diff_parses(before,after)
workbench.review.review(society) workbench.rule_search.find_rules(grammar,symbols,words)
workers.Workers(jobs) workers.open_workers(jobs,scheduler)
"""


@pytest.fixture(scope="module")
def grammar():
    return gl.induce(TREES[:20])


@pytest.fixture(scope="module")
def society(grammar):
    return gl.evolve(gl.mutate(grammar, 20), generations=2)


@pytest.fixture(scope="module")
def result(society):
    return gl.select(society)


@pytest.mark.parametrize("call", PUBLIC.split())
def test_a_public_function_keeps_its_place_and_its_arguments(call):
    path, *arguments = re.findall(r"[\w.]+", call)
    module, _, name = path.rpartition(".")
    function = getattr(import_module(f"grammarlab.{module}"), name)
    assert callable(function)
    known = {*signature(function).parameters} if arguments else set()
    if "options" in known:  # Keywords that a TypedDict lists.
        known |= {*get_type_hints(get_args(get_type_hints(function)["options"])[0])}
    assert known >= {*arguments}


def test_names_are_imported_when_they_are_asked_for():
    script = (
        "import sys, grammarlab as gl\n"
        "assert {*gl.__all__} <= {*dir(gl)} and 'numpy' not in sys.modules\n"
        "assert all(callable(getattr(gl, name)) for name in gl.__all__ * 2)\n"
        "assert not hasattr(gl, 'evlove')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_functions_are_the_commands(run, result):
    line = "induce | mutate --mutants 20 | evolve --generations 2 | select"
    assert dump(result) == pipe(run, line, text_of(TREES[:20]))


@pytest.mark.parametrize("stage", ["distribute", "mutate", "evolve", "select"])
def test_a_stage_takes_a_grammar_or_a_society(stage):
    grammar = gl.induce(TREES[:10], "pcfg")
    results = [getattr(gl, stage)(value) for value in (grammar, gl.distribute(grammar))]
    assert {*map(type, results)} == {Grammar if stage == "select" else Society}
    one, other = (gl.select(result).rules for result in results)
    assert set(one) == set(other) and (one.factors == other.factors[:, other.positions(one)]).all()


def test_a_sentence_is_a_string_or_a_list_of_words(grammar):
    parser, words = gl.Parser(grammar), ["The", "cook", "stirred", "the", "sauce", "."]
    assert parser.parse(" ".join(words)).tree == parser.parse(words).tree
    assert parser.parse(words).tree.sentence().words == (*words,)


def test_every_value_prints_in_a_line_or_two(grammar, society, result):
    parser = gl.Parser(result)
    parses = [*parser.parse_all(tree.sentence() for tree in TEST_TREES)]
    values = [grammar, result, society, parser, *parses, gl.diff(grammar, result)]
    values += [result.rules, result.provenance, result.settings, result.rules[0]]
    values += [society.agents[0], society.history[0], society.grammar.ledger, society.mutants]
    values += [gl.score(TEST_TREES, [parse.tree for parse in parses])]
    values += [bag(TREES, np.random.default_rng(0), 2)]
    values += [Design(cross_validation(TREES, 10, np.random.default_rng(0)), sizes=[5])]
    assert not [repr(value)[:300] for value in values if len(repr(value)) > 200]


def mutable_parts(value, path="value"):
    if isinstance(value, np.ndarray):
        yield from [path] * value.flags.writeable
    elif is_dataclass(value):
        for field in fields(value):
            with pytest.raises(FrozenInstanceError):
                setattr(value, field.name, None)
            yield from mutable_parts(getattr(value, field.name), f"{path}.{field.name}")
    elif isinstance(value, tuple):
        yield from (part for item in value[:5] for part in mutable_parts(item, f"{path}[]"))
    elif not isinstance(
        value, str | bytes | int | float | Spool | None
    ):  # a spool gives out copies
        yield path


def test_values_cannot_be_changed(grammar, society, result):
    values = [grammar, society, result]
    values += [loads(dump(value)) for value in values]
    values += [pickle.loads(pickle.dumps(value)) for value in values]
    assert not {part for value in values for part in mutable_parts(value)}

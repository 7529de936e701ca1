"""GRAEL-1 and GRAEL-2 as the paper has them."""

import copy
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from paths import EXAMPLES
from pipelines import Kept, counts_of, origins_of, row, spelled

from grammarlab import evolution, mutation
from grammarlab.distribution import distribute
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rule
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import RuleTable
from grammarlab.induction import induce
from grammarlab.paper.discovery import mutate
from grammarlab.paper.evolution import evolve
from grammarlab.paper.games.channel import Noise
from grammarlab.paper.settings import Settings
from grammarlab.parser import Parser
from grammarlab.running import Run
from grammarlab.scoring import score
from grammarlab.selection import select
from grammarlab.workers import Shared, Workers

TRAIN = EXAMPLES / "train.mrg"
TREES = read_treebank([TRAIN])[:100]
SHORT = Settings(generations=4, patience=0, games=30)
STAGES = pytest.mark.parametrize("stage", [evolve, mutate])


@pytest.fixture(scope="module")
def society():
    return distribute(induce(TREES, "pmpg"), 4)


def known(agent):
    return counts_of(agent.knowledge)


class Distant(Workers):
    """As on a cluster, a task gets copies of what is not shared."""

    def submit(self, task, *arguments):
        sent = (a if isinstance(a, Shared) else copy.deepcopy(a) for a in arguments)
        return super().submit(task, *sent)


@STAGES
def test_the_seed_alone_decides_the_bytes(society, stage):
    settings, kept = replace(SHORT, patience=2, generations=5), Kept()
    whole = dump(stage(society, settings, run=Run(Workers(1), kept)))
    assert dump(stage(society, settings, run=Run(Distant(3)))) == whole
    for saved in (kept.saved[1], kept.saved[-1]):
        assert dump(stage(society, settings, run=Run(checkpoints=Kept(saved)))) == whole
    assert dump(stage(society, settings, seed=1)) != whole


@pytest.mark.parametrize("model", ["pcfg", "pmpg"])
@pytest.mark.parametrize("exhaustive", [False, True])
def test_agents_learn_from_each_other_and_never_from_validation(model, exhaustive):
    before = distribute(induce(TREES, model), 8)
    after = evolve(before, replace(SHORT, exhaustive=exhaustive, generations=3, games=15))
    first, last = (np.mean([r.game_f1 for r in after.history if r.generation == g]) for g in (1, 3))
    assert last > first
    shared = {rule for agent in before.agents for rule in known(agent)}
    assert shared < spelled(before.grammar.rules)
    for old, new in zip(before.agents, after.agents, strict=True):
        assert known(old).keys() < known(new).keys() <= shared
        assert new.knowledge.usage.sum() > 0


def test_counts_stay_in_proportion_to_the_treebank(society):
    """However often the trees were heard, the held-out ones are added at their true weight."""
    before = counts_of(society.grammar.rules)

    def drift(store):
        evolved = evolve(society, replace(SHORT, games=100, store=store))
        after = counts_of(select(evolved, fittest=True).rules)
        assert sum(after.values()) <= sum(before.values()) * 1.001
        return np.mean([abs(after[rule] / n - 1) for rule, n in before.items() if n >= 20])

    assert drift("parse") < min(0.15, drift("lesson"))


def test_the_weak_give_way_to_children_of_the_fit(society):
    after = evolve(society, replace(SHORT, game_weight=0.25))
    everyone = {agent.id: agent for agent in (*after.agents, *after.departed)}
    assert after.method == "paper" and len(everyone) == 4 + 3 and len(after.history) == 4 * 4
    for record in after.history:
        assert record.fitness == pytest.approx(record.game_f1 / 4 + record.validation_f1 * 3 / 4)
    for gone in after.departed:
        records = [record for record in after.history if record.generation == gone.died - 1]
        ranks = [record.agent for record in sorted(records, key=lambda r: -r.fitness)]
        (child,) = (agent for agent in everyone.values() if agent.born == gone.died)
        assert (ranks[-1], set(ranks[:2]), gone.share) == (gone.id, {*child.parents}, child.share)


def test_the_society_halts_at_its_best_fitness(society):
    reports = []
    settings = replace(SHORT, generations=40, patience=2)
    halted = evolve(society, settings, run=Run(report=lambda *report: reports.append(report)))
    assert max(halted.history, key=lambda record: record.fitness).generation == halted.generation
    assert reports[-1][1].startswith(f"generation {halted.generation + 2},") and reports[-1][0] < 1
    stopped = evolve(society, replace(SHORT, generations=halted.generation))
    assert [*map(known, stopped.agents)] == [*map(known, halted.agents)]


@pytest.mark.parametrize("model", ["pcfg", "pmpg"])
def test_mutants_that_are_used_spread_and_the_rest_die(model):
    before = distribute(induce(TREES, model), 8)
    settings = replace(SHORT, noise=1.0, lifespan=1, births=0)
    after, lasting = mutate(before, settings), mutate(before, replace(settings, lifespan=9))
    tables, mutants = [agent.knowledge for agent in after.agents], origins_of(after.mutants).keys()
    used = {rule for table in tables for rule in spelled(table.take(table.usage[0] > 0))}
    assert set() < mutants == spelled(after.mutants) <= used
    assert len(lasting.mutants) > 2 * len(mutants)
    assert not mutants & spelled(before.grammar.rules)
    holders = Counter(rule for agent in after.agents for rule in known(agent))
    assert max(holders[rule] for rule in mutants) > 1
    assert not mutate(before, replace(settings, noise=0.0)).mutants


def test_the_channel_makes_one_edit_and_names_it():
    channel, rng = Noise(induce(TREES, "pcfg"), TREES), np.random.default_rng(0)
    source, children, kinds = read_rule("NP -> DT JJ NN"), ["DT", "JJ", "NN"], set()
    for rule, origin in filter(None, (channel.garble(source, rng) for _ in range(200))):
        kind, *labels = origin.removeprefix("NP -> DT JJ NN (").removesuffix(")").split()
        edited = Counter(child.label for child in rule.children)
        assert [*Counter(children) - edited] == ([] if kind == "add" else labels[:1])
        assert [*edited - Counter(children)] == ([] if kind == "delete" else labels[-1:])
        kinds.add(kind)
    assert kinds == {"add", "delete", "replace"}


@pytest.mark.parametrize("model", ["pcfg", "pmpg"])
def test_hand_edits_hold_through_both_phases(model):
    grammar = induce(TREES, model)
    deleted, added, pinned, lowered = "NP -> NN", "NP -> DT DT", "PP -> IN NP", "NP -> DT NN"
    table, counts = grammar.rules, grammar.rules.counts.copy()
    counts[0, row(table, lowered)] /= 1000
    rules = (read_rule(added) if str(rule) == deleted else rule for rule in table)
    table = RuleTable.of(rules, counts, pinned=table.among([read_rule(pinned)]))
    grammar = replace(grammar, rules=table, forbidden=(read_rule("VP -> ... PP"),))
    settings = replace(SHORT, noise=1.0)
    after = evolve(mutate(distribute(grammar, 4), settings), settings)
    assert after.mutants
    for agent in map(known, after.agents):
        assert deleted not in agent and added in agent and agent[lowered] < 1
        assert agent[pinned] == counts[0, row(table, pinned)]
        assert not [rule for rule in agent if rule.startswith("VP ->") and rule.endswith(" PP")]
    parser = Parser(select(after, fittest=True))
    for node in (n for t in TREES[:20] for n in parser.parse(t.sentence()).tree.subtrees()):
        assert not (node.label == "VP" and str(Rule.at(node)).endswith(" PP"))


def test_a_hand_written_grammar_gets_weights_and_then_the_rules_that_it_lacks():
    text = (
        "TOP -> S\nS -> NP VP .\nNP -> DT NN | PRP | NP PP\nVP -> VBD NP | VBD NP PP\nPP -> IN NP"
    )
    before = distribute(loads(text.encode()), 4, trees=TREES)
    evolved, mutated = evolve(before, SHORT), mutate(before, SHORT)
    assert known(evolved.agents[0]).keys() == spelled(before.grammar.rules)
    assert known(evolved.agents[0]) != known(before.agents[0])
    assert mutated.history[-1].validation_f1 > evolved.history[-1].validation_f1 + 10


@STAGES
def test_the_methods_follow_each_other(stage):
    def f1(society):
        parser = Parser(select(loads(dump(society)), fittest=True))
        return score(TREES[:20], [parser.parse(tree.sentence()).tree for tree in TREES[:20]]).f1

    first = evolution.evolve(mutation.mutate(distribute(induce(TREES[:30])), 20), 1)
    second = stage(first, SHORT)
    assert [record.generation for record in second.history[::3]] == [1, 2, 3, 4, 5]
    assert set() < origins_of(first.mutants).keys() <= known(second.agents[0]).keys()
    assert f1(second) > 80 and f1(evolution.evolve(second, 1)) > 80


def test_too_few_trees_or_agents():
    tiny = mutate(distribute(induce(TREES[:2], "pmpg"), 2), SHORT)
    assert all(record.fitness == record.game_f1 for record in tiny.history)
    with pytest.raises(GrammarlabError, match="two agents"):
        evolve(distribute(induce(TREES[:2], "pmpg"), 1))


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("mutate --trace", "--method paper"),
        ("mutate --keep-games", "--method paper"),
        ("mutate --noise 0", "--method paper"),
        ("mutate --method paper --mutants 5", "--method learned"),
        ("mutate --method paper --noise nan", "--noise must be from 0 to 1"),
        ("evolve --method paper --attempts 0", "--attempts must be from 1"),
    ],
)
def test_commands_say_what_to_type(run, command, remedy):
    result = run(*command.split())
    assert result.code == 2 and remedy in result.stderr


def test_the_commands_are_the_functions(run, society):
    options = ["--method", "paper", "--generations", 4, "--patience", 0, "--games", 30]
    mutated = run("mutate", *options, stdin=dump(society)).data
    assert run("evolve", *options, stdin=mutated).data == dump(
        evolve(mutate(society, SHORT), SHORT)
    )

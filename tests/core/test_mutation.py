"""The learned channel, and what `mutate` makes of its rules."""

import re
from collections import Counter

import numpy as np
import pytest
from pipelines import TREES, counts_of, origins_of, pipe, result_of, row, spelled, text_of, without

from grammarlab.coverage import missing_nodes, needs_unseen_rule
from grammarlab.distribution import distribute
from grammarlab.engine.memory import rule_weights
from grammarlab.evolution import evolve
from grammarlab.formats.load import dump, loads
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce
from grammarlab.mutation import mutate
from grammarlab.mutation.channel import LearnedChannel
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.selection import select


@pytest.fixture(scope="module")
def society():
    return distribute(induce(TREES, "pcfg"))


def test_an_edit_that_has_paid_is_tried_on_other_rules():
    """Each speaker has an A before some noun that the others lack. So it may go before N too."""
    nouns = [f"N{number}" for number in range(20)]
    common = Counter({("NP", "D", noun): 1 for noun in [*nouns, "N"]})
    shares = [common + Counter({("NP", "D", "A", noun): 1}) for noun in nouns]
    best = next(mutant for mutant in LearnedChannel(shares, {}).mutants(10) if "N" in mutant.rule)
    assert best.rule == ("NP", "D", "A", "N")
    assert (best.source, best.edit) == (("NP", "D", "N"), "insert A after D")


def test_each_mutant_is_new_and_is_what_its_origin_says(society):
    origins = origins_of(mutate(society, 200).mutants)
    assert len(origins) == 200 and not origins.keys() & spelled(society.grammar.rules)
    for rule, origin in origins.items():
        pattern = r"(.*) \((?:insert (\S+)|delete (\S+)|replace (\S+) with (\S+)) (?:after|at) .*\)"
        source, inserted, deleted, old, new = re.fullmatch(pattern, origin).groups()
        assert source in spelled(society.grammar.rules)
        before, after = (Counter(text.split()) for text in (source, rule))
        assert [*(after - before)] == [*filter(None, [inserted or new])]
        assert [*(before - after)] == [*filter(None, [deleted or old])]
        assert rule.split()[0] == source.split()[0]


def test_a_second_mutation_goes_on_where_the_first_stopped(society):
    once = mutate(society, 100)
    first, both = once.mutants, mutate(once, 100).mutants
    assert len(origins_of(both)) == 200
    counts = counts_of(both)
    assert counts_of(first).items() <= counts.items()
    later = origins_of(both).keys() - origins_of(first).keys()
    assert sum(map(counts.get, later)) < sum(map(counts.get, origins_of(first))) / 2


def test_a_tiny_treebank_gets_few_mutants_unless_more_are_asked_for():
    society = distribute(induce(TREES[:20], "pcfg"))
    usual, more = (len(origins_of(mutate(society, asked).mutants)) for asked in (3000, 6000))
    assert usual < 1000 and more == 2 * usual


@pytest.mark.parametrize("model", ["pcfg", "patterns"])
def test_a_deleted_mutant_stays_out(run, model):
    line = "mutate --mutants 50 | evolve --generations 1 | select --fittest --keep-trees"
    text = pipe(run, f"induce --model {model} | {line}", text_of(TREES[:20])).decode()
    deleted = sorted(origins_of(loads(text.encode()).rules))[::2]
    text = re.sub("^%step .*\n", "", text, flags=re.M)  # the log is only for people
    for rule in deleted:
        text = without(text, rule)
    grammar = result_of(run, line, text)
    assert grammar.rules.is_mutant.sum() > len(deleted)
    assert spelled(grammar.rules).isdisjoint(deleted)


def test_mutation_leaves_typed_counts_alone(society):
    """A rule that only held-out trees show gets a mutant's count on top, unless it was edited."""
    topped_up = spelled(mutate(society).mutants) & spelled(society.grammar.rules)
    grammar = society.grammar.with_columns(counts=society.grammar.rules.counts * 3)
    assert topped_up and not topped_up & spelled(mutate(grammar).mutants)


@pytest.mark.parametrize("model", ["pcfg", "pmpg"])
def test_the_papers_mutants_outlive_contrastive_games(run, model):
    line = f"induce --model {model} | mutate --method paper --generations 3 --patience 0"
    mutated = pipe(run, line, text_of(TREES))
    grammar = result_of(run, "evolve --generations 2 | select --fittest", mutated)
    origins = origins_of(loads(mutated).mutants)
    assert origins and origins_of(grammar.rules) == origins
    assert np.nanmin(rule_weights(grammar)[:, [row(grammar.rules, rule) for rule in origins]]) > 0


def test_mutation_finds_the_rules_that_a_small_treebank_lacks(shared):
    train, dev = (read_treebank([shared / f"corpora/small/{n}.mrg"]) for n in ("train", "dev"))
    induced = induce(train, "pcfg")
    society = distribute(induced)
    plain, mutated = (loads(dump(select(evolve(s)))) for s in (society, mutate(society)))

    def scores(grammar, trees):
        parses = Parser(grammar).parse_all([tree.sentence() for tree in trees])
        return score(trees, [parse.tree for parse in parses])

    hard = [tree for tree, needs in zip(dev, needs_unseen_rule(induced, dev), strict=True) if needs]
    on_hard = scores(mutated, hard)
    assert on_hard.f1 >= 73 and on_hard.exact_match >= 14
    nodes = (node for own in missing_nodes(induced, dev) for node in own)
    missing = {Rule.at(node) for node in nodes if not node.is_tag}
    new = {*mutated.rules} - {*induced.rules}
    assert len(new) <= 3000 and len(missing & new) >= len(missing) / 2
    assert scores(mutated, dev).f1 > scores(plain, dev).f1

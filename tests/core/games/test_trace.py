"""Games told and kept, and the agents' disagreement, for both kinds of games."""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import permutations

import numpy as np
import pytest
from paths import FIXTURES
from pipelines import EXAMPLES, TREES, Kept, text_of

from grammarlab import search
from grammarlab.distribution import distribute
from grammarlab.evolution import evolve
from grammarlab.formats.load import dump, loads
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.games.disagreement import bracket_numbers, disagreements
from grammarlab.games.trace import Change, Game, most_telling
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce
from grammarlab.paper import discovery, evolution
from grammarlab.paper.settings import Settings
from grammarlab.running import Run
from grammarlab.scoring import Counts, Params, score
from grammarlab.workers import Workers

SHORT = Settings(generations=2, patience=0, games=20)
STAGES = {
    "patterns": ("patterns", partial(evolve, generations=2, births=1)),
    "pmpg": ("pmpg", partial(evolve, generations=2)),
    "pcfg": ("pcfg", partial(evolve, generations=2, births=0)),
    "paper": ("pmpg", partial(evolution.evolve, settings=SHORT)),
    "noisy": ("pmpg", partial(discovery.mutate, settings=SHORT)),
}
RIGHT = read_tree("(TOP (S (V see) (NP (N bear) (N hugs))))")
WRONG = read_tree("(TOP (S (VP (V see) (N bear)) (N hugs)))")


@cache
def watched(name):
    """The stage on its input, and what it leaves, tells and saves on one thread."""
    model, stage = STAGES[name]
    stage, told, saves = partial(stage, distribute(induce(TREES[:30], model), 3)), [], Kept()
    stage = partial(stage, validation=TREES[20:])
    society = stage(trace=told.append, keep_games=True, run=Run(Workers(1), saves))
    return stage, society, told, saves.saved


@pytest.mark.parametrize("name", STAGES)
def test_watching_changes_nothing(name):
    stage, society, told, _ = watched(name)
    assert told and dump(stage(run=Run(Workers(3)))) == dump(replace(society, kept_games=()))
    assert all(0 <= record.disagreement < 100 for record in society.history)
    assert any(record.disagreement for record in society.history) or name in ("pcfg", "pmpg")


@pytest.mark.parametrize("name", ["patterns", "paper"])
def test_a_resumed_run_has_all_games_and_tells_its_own_first(name):
    stage, society, _, saved = watched(name)
    told = []
    resumed = stage(trace=told.append, keep_games=True, run=Run(Workers(3), Kept(saved[0])))
    assert dump(resumed) == dump(society)
    assert told and {game.record(2) for game in told} <= set(society.kept_games)


@pytest.mark.parametrize("name", STAGES)
def test_the_table_has_each_game_with_the_holder_of_its_tree(name):
    _, society, told, _ = watched(name)
    games = loads(dump(society)).kept_games
    heard = Counter((game.generation, game.hearer) for game in games)
    assert heard == {(record.generation, record.agent): record.games for record in society.history}
    agents = {agent.id: agent for agent in society.agents + society.departed}
    sentences = (" ".join(tree.sentence().words) for tree in society.grammar.trees)
    shares = dict(zip(sentences, society.owners.tolist(), strict=True))
    for game in games:
        assert agents[game.speaker].share == shares[game.sentence]
        assert (game.generation, game.speaker) in heard
    assert {game.record(1) for game in told} <= set(games)
    assert min(game.game_f1 for game in games) < max(game.game_f1 for game in games) == 100


@pytest.mark.parametrize("name", ["patterns", "pcfg"])
def test_a_lesson_is_lines_of_a_rule_file(name):
    _, society, told, _ = watched(name)
    changes = [change for game in told for change in game.lessons[0]]
    assert {change.after > (change.before or 1) for change in changes} == {True, False}
    for change in changes:
        text = f"%weights counts\nA -> 'a' [1]\n{change}\n"
        table = loads(text.encode(), warn=lambda message: None).rules
        row = table.position(change.rule)
        assert row >= 0 and table.factors[0, row] == pytest.approx(change.after, rel=0.01)
        if change.total is not None:
            given = society.grammar.rules
            assert table.counts[0, row] == given.counts[0, given.position(change.rule)]


@pytest.mark.parametrize("name", STAGES)
def test_the_parse_that_is_told_is_the_one_that_was_scored(name):
    for game in watched(name)[2]:
        scores = score([game.told], game.parses[:1], Params())
        assert game.parses[0] != game.told and scores.total == game.brackets


@pytest.mark.parametrize("name", ["patterns", "pcfg"])
def test_what_a_lesson_raises_is_in_the_speakers_tree(name):
    _, society, _, _ = watched(name)
    trees = {" ".join(tree.sentence().words): tree for tree in society.grammar.trees}
    raised = [
        (line, trees[game.sentence])
        for game in society.kept_games[:40]
        for line in re.findall(r"^(.*?)  \[.*# raised", game.lesson, re.M)
    ]
    assert len(raised) > 10
    assert [line for line, tree in raised if not any(search(line, [tree]))] == []


def test_a_game_in_words():
    changes = (
        Change(Rule("NP"), None, None, 1.2),
        Change(Rule.at(RIGHT.children[0]), 4.0, 1.0, 1.0004),
        Change(Rule("VP"), None, 1.5, 0.25),
    )
    game = Game("the consensus", 2, RIGHT, Counts(1, 2, 2), (WRONG,), (changes,), 7)
    lesson = [
        "NP  [* 1.2]  # adopted",
        "S -> V NP  [4 * 1.0004]  # raised from 1",
        "VP  [* 0.25]  # lowered from 1.5",
        "# and 7 other lines",
    ]
    assert str(game).split("\n") == [
        "the consensus to agent 2: see bear hugs",
        f"  wrong   {WRONG}",
        "  missed  [NP bear hugs]",
        "  extra   [VP see bear]",
        f"  lesson  {lesson[0]}",
        *(" " * 10 + line for line in lesson[1:]),
    ]
    assert game.record(3) == (3, None, 2, "see bear hugs", 50.0, "\n".join(lesson))


def test_mistakes_are_told_before_games_that_went_well():
    well = Game(0, 1, RIGHT, Counts(2, 2, 2), (RIGHT,), ())
    own = Game(1, 1, RIGHT, Counts(1, 2, 2), (WRONG,), ((RIGHT,),))
    other = own._replace(speaker=0)
    assert most_telling([well, own, other]) == [other]
    assert most_telling([well, well._replace(hearer=2)]) == [well]


@pytest.mark.parametrize("seed", range(5))
def test_disagreement_is_that_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    brackets = [rng.integers(20, size=rng.integers(25)) for _ in range(2 + seed)]
    shared, sizes = np.zeros((2, len(brackets)))
    for (seat, own), (_, other) in permutations(enumerate(map(set, brackets)), 2):
        shared[seat] += len(own & other)
        sizes[seat] += len(own) + len(other)
    assert disagreements(brackets) == pytest.approx(100 - 200 * shared / sizes)


def test_disagreement_tells_sentences_apart_and_needs_something_to_compare():
    parses = [RIGHT, WRONG], [WRONG, RIGHT], [None, None]
    one, other, none = (bracket_numbers(score([RIGHT, RIGHT], own)) for own in parses)
    assert disagreements([one, other]) == [50, 50] and disagreements([one, one]) == [0, 0]
    assert disagreements([one, none]) == [100, 100]
    assert disagreements([one]) == [None] and disagreements([none, none]) == [None, None]


def test_the_command_tells_text_as_text_and_inspect_counts_the_games(run):
    trees = text_of(TREES[:20]).replace("(. .)", "(. [bold]\x1b[2J)")
    result = run("evolve", "--trace", "--keep-games", stdin=run("induce", stdin=trees).data)
    assert "[bold]\\x1b[2J" in result.stderr and "\x1b" not in result.stderr
    assert 1 <= result.stderr.count("\n  lesson  ") <= 5
    facts = json.loads(run("inspect", "--json", stdin=result.data).stdout)
    assert facts["kept_games"] == sum(one["games"] for one in facts["generations"]) > 0
    last = loads(result.data).history[-3:]
    apart = facts["generations"][-1]["disagreement"]
    assert apart == pytest.approx(np.mean([record.disagreement for record in last]))
    assert f"{apart:.1f}% of brackets" in run("inspect", stdin=result.data).stdout


def test_games_are_not_kept_for_a_file_that_cannot_hold_them(run, tmp_path):
    result = run("evolve", EXAMPLES / "train.mrg", "--keep-games", "-o", tmp_path / "best.rules")
    assert result.code == 2 and "-o NAME.parquet" in result.stderr


@pytest.mark.parametrize("name", ["society", "paper-society"])
def test_a_society_of_format_1_has_neither(run, name):
    path = FIXTURES / "format-1" / f"{name}.parquet"
    facts = json.loads(run("inspect", path, "--json").stdout)
    assert {one["disagreement"] for one in facts["generations"]} == {None}
    assert facts["kept_games"] == 0

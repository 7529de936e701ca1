"""Whole rules and patterns from `induce` to `select`: what the file shows, and that edits hold."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
import pytest
from oracle import engine_posteriors, random_pattern, ways
from pipelines import (
    TEST_TREES,
    TREES,
    counts_of,
    numbers,
    pipe,
    result_of,
    rules_in_parses,
    text_of,
    unjudged,
    without,
)

from grammarlab.formats.load import loads
from grammarlab.formats.rulefile import read_rule
from grammarlab.grammar import Backbone
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule, open_node
from grammarlab.grammar.table import Comment
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.tree import Sentence

EVOLVE = "evolve --generations 2"
MUTATE = "mutate --mutants 100"
PAPER = "--method paper --generations 2"
PHRASES = Counter(Rule.at(node) for tree in TREES for node in tree.subtrees() if not node.is_tag)
TAGS = sorted({tag for tree in TREES for tag in tree.sentence().tags})


@pytest.fixture(scope="module")
def induced(run):
    return pipe(run, "induce", text_of(TREES)).decode()


@pytest.fixture(scope="module")
def society(run, induced):
    return unjudged(pipe(run, EVOLVE, induced))


@pytest.fixture(scope="module")
def evolved(run, society):
    return pipe(run, "select --keep-trees", society).decode()


@pytest.fixture(scope="module")
def selected(run, society):
    """What `select` writes with some options, made once for all tests."""
    return cache(lambda options="": pipe(run, f"select {options}", society).decode())


def read(text):
    return loads(text.encode(), warn=lambda message: None)


def f1(grammar, trees):
    parses = Parser(grammar).parse_all([tree.sentence() for tree in trees], 1)
    return score(trees, [parse.tree for parse in parses]).f1


def test_evolution_only_adds_lines(induced, evolved):
    before, after = induced.splitlines(), evolved.splitlines()
    assert {line.split()[0] for line in set(before) - set(after)} <= {"%recombine"}
    old, new = read(induced).rules, read(evolved).rules
    assert {rule: old.counts[0, old.position(rule)] for rule in PHRASES} == PHRASES
    added = new.take(~new.among(old))
    assert len(added) > 100 and (added.is_mutant | added.is_learned).all()
    assert f1(read(evolved), TEST_TREES) > f1(read(induced), TEST_TREES)


def test_the_file_shows_no_voice_step_or_sentence(selected):
    text = selected()
    assert not re.findall(r"%voice|%trees|\^|\(\.\.\.\)|\w\{|\[\w: ", text)
    assert set(read(text).rules.kinds) == {Kind.PLAIN, Kind.LEXICAL, Kind.PATTERN}
    lines = [line for line in text.splitlines() if not line.startswith(("#", "%"))]
    assert max(line.count(" and ") for line in lines) in (1, 2)  # two tests, and the parent's
    assert not [tree for tree in TREES if " ".join(tree.sentence().words) in text]


@pytest.mark.parametrize("options", ["", "--max-rules 500", "--voices 3"])
def test_a_patterns_uses_are_about_its_matches_in_the_trees(selected, options):
    table = read(selected(options)).rules
    learned = table.take(table.is_learned & ~np.isin([rule.label for rule in table], TAGS))
    matcher, times = Matcher(learned), np.zeros(len(learned), int)
    for tree in TREES:
        for match in matcher.matches(tree):
            times[match.pattern] += match.ways
    wrong = zip(map(str, learned), learned.uses.tolist(), times.tolist(), strict=True)
    assert not [row for row in wrong if not row[2] / 2.5 <= row[1] <= 2.5 * row[2]]
    assert times.max() > 20


@pytest.mark.parametrize(("spare", "voices"), [(-60, 1), (80, 2)])
def test_max_rules_counts_the_lexicon(run, induced, society, evolved, spare, voices):
    rules, whole = read(induced).rules, read(evolved).rules
    most = len(rules) + spare + (spare > 0) * int(whole.is_mutant.sum())
    grammar = result_of(run, f"select --max-rules {most} --voices {voices}", society)
    assert 0.9 * most < len(grammar.rules) <= most and grammar.rules.is_learned.any()
    assert (set(rules) <= set(grammar.rules)) == (spare > 0)
    assert f1(grammar, TEST_TREES) > 75


def test_three_voices_share_the_rules_and_differ_in_their_patterns(run, induced, selected):
    grammar = result_of(run, "convert", selected("--voices 3"))
    assert len({voice.backbone for voice in grammar.voices}) == 3
    table, rules = grammar.rules, read(induced).rules
    assert (table.counts[:, table.positions(rules)] == rules.counts).all()
    assert len({own.tobytes() for own in table.factors}) == 3
    assert f1(grammar, TEST_TREES) > f1(read(induced), TEST_TREES)


def test_the_order_of_the_lines_has_no_say(run, induced, society):
    lines = induced.splitlines()
    rows = [i for i, line in enumerate(lines) if " -> " in line]
    other = dict(zip(rows, reversed(rows), strict=True))
    text = "".join(f"{lines[other.get(i, i)]}\n" for i in range(len(lines)))
    assert loads(pipe(run, EVOLVE, text)).history == loads(society).history


@pytest.mark.parametrize("stage", ["evolve", "mutate"])
def test_the_papers_games_count_whole_rules(run, induced, stage):
    """So they go as with the plain grammar, and the result may still be recombined."""
    plain = pipe(run, "induce --model pcfg", text_of(TREES))
    ours, theirs = (
        loads(pipe(run, f"{stage} {PAPER} --agents 4", given)) for given in (induced, plain)
    )
    assert ours.history == theirs.history
    for one, other in zip(ours.agents, theirs.agents, strict=True):
        assert counts_of(one.knowledge) == counts_of(other.knowledge)
    grammar = result_of(run, f"{stage} {PAPER} | select --fittest", induced)
    assert grammar.settings.recombine and grammar.voices == read(induced).voices


def test_convert_names_what_another_format_cannot_hold(run, induced, evolved):
    assert pipe(run, "convert --to parquet | convert", evolved).decode() == evolved
    for text, extra in (induced, "%recombine"), (evolved, "patterns such as"):
        result = run("convert", "--to", "pcfg", stdin=text)
        assert result.code == 2 and extra in result.stderr and "--model pcfg" in result.stderr
    plain = pipe(run, "induce --model pcfg | convert --to pcfg", text_of(TREES))
    converted = pipe(run, "convert --to pcfg", re.sub("%recombine.*\n", "", induced))
    assert sorted(converted.splitlines()) == sorted(plain.splitlines())


@pytest.mark.parametrize(
    ("line", "backbone"),
    [
        ("%recombine right horizontal=2", Backbone("right", 2)),
        ("%recombine horizontal=0 classes", Backbone("left", 0, classes=True)),
        ("", Backbone()),
    ],
)
def test_a_hand_chosen_way_of_recombining_holds(run, line, backbone):
    text = re.sub("%recombine.*", line, pipe(run, "induce", text_of(TREES[:15])).decode())
    society = unjudged(pipe(run, f"{MUTATE} | {EVOLVE}", text))
    assert {agent.genes.backbone for agent in loads(society).agents} == {backbone}
    grammar = result_of(run, "select --voices 3", society)
    assert [voice.backbone for voice in grammar.voices] == [backbone]
    assert grammar.settings.recombine == bool(line) and grammar.rules.is_learned.any()


@dataclass
class Edited:
    """A rule file after one random edit of each kind, and what must hold from then on."""

    text: str
    gone: list[Rule]
    banned: list[Rule]
    fixed: dict[Rule, tuple[float, float]]
    pinned: set[Rule]
    counted: dict[Rule, float]
    comments: dict[Rule, Comment]
    # A pattern with a large factor, and a sentence in which it can match.
    forced: tuple[Rule, Sentence] | None = None


def edit(rng, text):
    table = read(text).rules
    # Without one of the commonest rules, hardly a sentence would parse but by backing off.
    rules = [rule for rule, count in PHRASES.items() if rule.label != "TOP" and count < 20]
    rng.shuffle(rules)
    short = [rule for rule in rules if len(rule.children) < 3 and PHRASES[rule] > 1]
    long = [rule for rule in rules if len(rule.children) > 2]
    deleted, zeroed, pinned, recounted, wrapped = short[:5]
    zeroed_long, scaled, remarked = long[:3]

    def new_rule(children):
        while (rule := Rule("NP", tuple(map(open_node, rng.sample(TAGS, children))))) in table:
            pass
        return rule

    def new_pattern():
        """One with few matches, so that a ban leaves most sentences their parses."""
        while True:
            pattern = random_pattern(rng, rng.choice(TREES), ("", "tag"))
            is_new = pattern.kind is Kind.PATTERN and pattern not in table and pattern not in drawn
            is_new &= all(test.child < 0 for test in pattern.tests if test.place == "parent")
            if is_new and pattern.label != "TOP" and sum(ways(pattern, t) for t in TREES) < 15:
                drawn.append(pattern)
                return pattern

    drawn, added = [], {new_rule(2): 2, new_rule(4): 0.25, recounted: 77}
    # So that some phrase is possible, but far from the best.
    added |= {Rule("ODD", wrapped.children): 1, Rule(wrapped.label, (open_node("ODD"),)): 1e-7}
    banned, faint, held, weak = (new_pattern() for _ in range(4))
    learned = table.take(table.is_learned).rows
    *dropped, reweighed = rng.sample(learned, 31) if learned else [new_pattern()]
    for rule in deleted, zeroed, pinned, recounted, scaled, remarked, *dropped:
        text = without(text, str(rule))
    text = without(text, str(reweighed)) if learned else text
    text += "".join(f"{rule} [{count}]\n" for rule, count in added.items())
    text += f"""
{zeroed} [0]
{zeroed_long} [0]
{banned} [* 0]
{pinned} [7.5 * 0.123456 pinned]
{scaled} [3 * 50]
{faint} [* 1e-9]
{reweighed} [* 25]
{held} [* 2.34567 pinned]
# why not?
{weak} [* 1.01]  # just a hunch
{remarked} [{PHRASES[remarked]}]  # see "Marta"
"""
    fixed = {pinned: (7.5, 0.123456), scaled: (3, 50), faint: (1, 1e-9), held: (1, 2.34567)}
    comments = {weak: Comment("just a hunch", ("why not?",)), remarked: Comment('see "Marta"')}
    fixed[reweighed], gone = (1, 25), [deleted, *dropped]
    edited = Edited(
        text, gone, [deleted, zeroed, zeroed_long, banned], fixed, {pinned, held}, added, comments
    )
    return with_large_factor(rng, edited)


def with_large_factor(rng, edited):
    """On a phrase that the rules allow, but that lies outside the parser's beam."""
    parser = Parser(read(edited.text))
    for tree in rng.sample(TREES, len(TREES)):
        sentence = tree.sentence()
        near, far = (
            {
                b
                for one in parser.analyses(parser.read(sentence), beam)
                for b in engine_posteriors(one)
            }
            for beam in (parser.beam, 30.0)
        )
        for label, _, i, j in sorted(far - near):
            first, last = sentence.words[i], sentence.words[j - 1]
            pattern = read_rule(f"{label} {{if first={first!r} and last={last!r}}}")
            if not ways(pattern, parser.parse(sentence).tree):
                text, fixed = f"{edited.text}{pattern} [* 1e30]\n", {pattern: (1, 1e30)}
                forced = pattern, sentence
                return replace(edited, text=text, fixed=edited.fixed | fixed, forced=forced)
    raise AssertionError("no phrase is so unlikely")


def assert_holds(edited, grammar):
    table = grammar.rules
    assert not [str(rule) for rule in edited.gone if rule in table]
    assert {rule: numbers(grammar, str(rule)) for rule in edited.fixed} == {
        rule: {pair} for rule, pair in edited.fixed.items()
    }
    assert {rule: numbers(grammar, str(rule)) for rule in edited.counted} == {
        rule: {(count, 1)} for rule, count in edited.counted.items()
    }
    assert set(table.take(table.pinned)) == edited.pinned
    remarks = zip(table, table.comments, strict=True)
    assert {rule: comment for rule, comment in remarks if comment} == edited.comments
    assert not table.is_mutant[table.positions(edited.counted)].any()

    parser, sentences = Parser(grammar), []
    for ban in edited.banned:
        for tree in [tree for tree in TREES if ways(ban, tree)][:4]:
            words, tags = tree.sentence()
            sentences += [Sentence(words, tags), Sentence(words), Sentence(words[::-1], tags[::-1])]
    parses = [parse for parse in map(parser.parse, sentences) if parse.complete]
    assert not [(str(b), str(p.tree)) for b in edited.banned for p in parses if ways(b, p.tree)]
    assert len(parses) > len(sentences) / 2
    pattern, sentence = edited.forced
    assert ways(pattern, parser.parse(sentence).tree), str(pattern)


@pytest.mark.parametrize(
    ("stages", "options", "start", "seed"),
    [
        (MUTATE, "", "induced", 1),
        (EVOLVE, "", "evolved", 0),
        (f"{MUTATE} | {EVOLVE}", "--voices 3", "induced", 1),
        (f"{EVOLVE} | {MUTATE} | {EVOLVE}", "--max-rules 1000", "evolved", 0),
    ],
)
def test_random_edits_hold(run, request, stages, options, start, seed):
    edited = edit(Random(f"{stages} {seed}"), request.getfixturevalue(start))
    assert_holds(edited, read(edited.text))
    society = unjudged(pipe(run, stages, edited.text))
    grammar = read(pipe(run, f"select {options}", society).decode())
    assert_holds(edited, grammar)
    assert grammar.rules.is_mutant.any()
    assert grammar.rules.is_learned.any() == ("evolve" in stages or start == "evolved")


@pytest.mark.parametrize("line", ["", "PP -> IN NP [0]\n"], ids=["deleted", "zero"])
def test_even_a_common_rule_stays_out(run, induced, line):
    society = unjudged(pipe(run, f"{MUTATE} | {EVOLVE}", without(induced, "PP -> IN NP") + line))
    grammar, rule = read(pipe(run, "select", society).decode()), read_rule("PP -> IN NP")
    sentences = [tree.sentence() for tree in TREES if ways(rule, tree)]
    assert len(sentences) > 15 and rule not in rules_in_parses(grammar, sentences)


def test_a_pattern_that_was_typed_is_tuned_but_not_called_learned(run, induced):
    pattern = "NP -> ... PP ... {if PP.first='of'}"
    grammar = result_of(run, f"{EVOLVE} | select --fittest", induced + f"{pattern} [* 0.1]\n")
    [(_, factor)] = numbers(grammar, pattern)
    assert factor > 0.1 and not grammar.rules.is_learned[grammar.rules.position(read_rule(pattern))]


def test_the_core_comes_first_and_is_the_same_without_the_detail(run, selected):
    whole, core = selected(), selected("--core")
    parts = re.findall(
        r"^# --- (The core|The detail|Rare rules|Patterns on tags|Lexicon)", whole, re.M
    )
    assert parts == ["The core", "The detail", "Rare rules", "Patterns on tags", "Lexicon"]

    def lines(text):
        return [line for line in text.splitlines() if line and line[0] not in "#%"]

    assert lines(core) == [line for line in lines(whole) if not line.endswith(", detail")]
    assert lines(core) == lines(pipe(run, "select --core", whole).decode()) != lines(whole)
    table = read(core).rules
    table = table.take(table.is_learned & ~np.isin([rule.label for rule in table], TAGS))
    assert len(table) > 20 and (np.maximum(table.factors, 1 / table.factors) > 1.5).all()
    assert not [
        line
        for line in map(str, table)
        if re.search(r" (\S+) .*first.tag='\1'", line.partition("->")[2])
    ]


def test_the_core_owes_nothing_to_the_seed(run, induced, selected):
    other = pipe(run, "distribute --seed 5 | evolve --seed 5", induced)
    one, two = selected("--core"), pipe(run, "select --core", other).decode()
    assert re.findall(r".*\[\* .*", one) == re.findall(r".*\[\* .*", two) != []


def test_with_nothing_new_nothing_changes(run, evolved):
    assert pipe(run, "evolve | select --keep-trees", evolved).decode() == evolved


def test_a_few_more_trees_change_few_lines(run, evolved, tmp_path):
    (tmp_path / "all.mrg").write_text(text_of([*TREES, *TEST_TREES[:5]]))
    updated = pipe(run, f"evolve --treebank {tmp_path / 'all.mrg'} | select", evolved).decode()
    before, after = ({*re.findall(r".*\[\* .*", text)} for text in (evolved, updated))
    assert len(before & after) > 0.9 * len(before) and after - before


def test_a_smaller_treebank_gives_fewer_patterns(run, evolved):
    smaller = loads(pipe(run, "induce | evolve | select", text_of(TREES[:20])))
    assert 0 < smaller.rules.is_learned.sum() < read(evolved).rules.is_learned.sum()


def test_founders_divide_a_large_treebank_and_the_result_hears_it_all(run, induced, monkeypatch):
    monkeypatch.setattr("grammarlab.games.contrastive.forests._PART", 20)
    data = pipe(run, "evolve --generations 1 --keep-games", induced.encode())
    society = loads(data)
    told = (tree for tree, out in zip(TREES, society.held_out, strict=True) if not out)
    heard = Counter(game.sentence for game in society.kept_games)
    assert heard == Counter(" ".join(tree.sentence().words) for tree in told)
    assert len({game.hearer for game in society.kept_games}) == 3

    grammar = result_of(run, "select", unjudged(data))
    fittest = society.agents[0].knowledge
    assert not grammar.rules.among(fittest).all()
    parses = Parser(grammar).parse_all([tree.sentence() for tree in TEST_TREES], 1)
    assert score(TEST_TREES, [parse.tree for parse in parses]).f1 > 85

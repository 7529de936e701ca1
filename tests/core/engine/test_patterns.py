"""Patterns, bans and recombined rules against brute force: every tree, and every way to match."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from random import Random

import numpy as np
import oracle
import pytest
from oracle import Derivation, as_grammar, derivations, random_pattern, ways, with_lines, with_sets
from pipelines import TEST_TREES, TREES, grammar_of, tagged
from pytest import approx

from grammarlab.counting import TreeCounter
from grammarlab.engine import chart_patterns, refinement
from grammarlab.engine.backoff import loosen
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.grammar import Backbone, Voice
from grammarlab.grammar.attributes import tag_class
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.sets import members
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.ranking import Ranking
from grammarlab.tree import Sentence, Tree

DIRECTIONS = ("left", "right")
ANY_ATTRIBUTE = ("", "tag", "class", "suffix1")


@pytest.mark.parametrize("sets", [False, True], ids=["values", "sets"])
def test_the_matcher_counts_every_way(sets):
    several = 0
    for seed in range(60):
        rng = Random(seed)
        trees = [oracle.random_tree(rng, "SA", "x") for _ in range(6)]
        patterns = [random_pattern(rng, rng.choice(trees), ANY_ATTRIBUTE) for _ in range(12)]
        patterns = [with_sets(rng, one, trees[0]) if sets else one for one in patterns]
        matcher = Matcher(patterns)
        for tree in trees:
            found = Counter()
            for match in matcher.matches(tree):
                found[match.pattern] += match.ways
                several += match.ways > 1
            assert [found[i] for i in range(12)] == [ways(pattern, tree) for pattern in patterns]
    assert several > 50


def edited(rng, grammar, cases, seen):
    """With random bans, strong patterns and weak ones. Also each one's factor."""
    trees = [d.tree for _, found in cases for d in found[:30]]
    factors, forbidden = {}, []
    for _ in range(rng.randint(2, 6) if trees else 0):
        pattern = random_pattern(rng, rng.choice(trees), seen)
        if rng.random() < 0.5:
            pattern = with_sets(rng, pattern, rng.choice(trees))
        factor = rng.choice([0, 0, 1e-3, 30, 500, 0.1, 0.5, 3, 7])
        # Given tags weigh nothing, and the tagger's beam is not the chart's concern.
        labels = members(pattern.label)
        is_on_tag = any(n.is_tag and n.label in labels for t in trees for n in t.subtrees())
        if pattern in factors or (factor and is_on_tag and not pattern.children):
            continue
        if pattern.kind is Kind.PATTERN or not factor:
            factors[pattern] = factor
            is_line = pattern.kind is Kind.PATTERN and (factor or rng.random() < 0.5)
            forbidden += [] if is_line else [pattern]
    lines = {pattern: factor for pattern, factor in factors.items() if pattern not in forbidden}
    return replace(with_lines(grammar, lines), forbidden=tuple(forbidden)), factors


def agrees(grammar, factors, cases):
    """Check totals, tree weights, counts and best parses; return how many of these changed."""
    narrow, wide, changed = Parser(grammar, "viterbi"), Parser(grammar, "viterbi", 200), 0
    for sentence, found in cases:
        gains = {
            tree: math.prod(factor ** ways(pattern, tree) for pattern, factor in factors.items())
            for tree in {d.tree for d in found}
        }
        kept = [d._replace(log=d.log + math.log(gains[d.tree])) for d in found if gains[d.tree]]
        parse, said = wide.parse(sentence), (sentence, factors)
        assert parse.complete == bool(kept), said
        assert TreeCounter(wide).count(sentence) == len({d.tree for d in kept}), said
        if not kept:
            changed += bool(found)
            continue
        best = max(d.log for d in kept)
        for tree in (parse.tree, narrow.parse(sentence).tree)[: 1 + narrow.is_plain]:
            assert max(d.log for d in kept if d.tree == tree) == approx(best, abs=1e-6), said
        ranking, by_tree = Ranking(wide, sentence), defaultdict(list)
        assert ranking.logprob == approx(oracle.total(kept), abs=1e-6), said
        for derivation in kept:
            by_tree[derivation.tree].append(derivation)
        for tree, log, _ in ranking.score(sorted(gains, key=str)[:6]):
            assert log == (approx(oracle.total(by_tree[tree]), abs=1e-6) if gains[tree] else None)
        changed += len(set(gains.values())) > 1
    return changed


@pytest.mark.parametrize("deep", [False, True], ids=["rules", "fragments"])
def test_patterns_on_hand_written_grammars(deep):
    changed = 0
    for seed in range(20):
        rng = Random(seed)
        weights = oracle.random_grammar(rng, deep)
        cases = [(Sentence(w), derivations(weights, w)) for w in oracle.sentences(rng, 6)]
        grammar = as_grammar(weights, Backbone(DIRECTIONS[seed % 2]))
        changed += agrees(*edited(rng, grammar, cases, ("", "suffix1")), cases)
    assert changed > 5


@pytest.mark.parametrize(
    ("direction", "horizontal", "vertical"),
    [("left", 0, 1), ("right", 1, 1), ("right", 0, 2), ("left", None, 2)],
)
def test_patterns_mean_the_same_under_any_backbone(direction, horizontal, vertical):
    changed, backbone = 0, Backbone(direction, horizontal, vertical)
    for seed in range(12):
        rng = Random(seed)
        trees = [oracle.random_tree(rng) for _ in range(6)]
        counts = oracle.count_fragments(trees, backbone, 1 + seed % 2)
        weights, cases = oracle.relative(counts), []
        for words in sorted({tree.sentence().words[:4] for tree in trees})[-3:]:
            found = derivations(weights, words, oracle.Symbol("S"))
            found = [d._replace(tree=oracle.unbinarize(d.tree)) for d in found]
            cases += [(Sentence(words), found)] * (len(found) < 400)
        grammar = as_grammar(counts, backbone, "counts")
        changed += agrees(*edited(rng, grammar, cases, ("", "suffix1")), cases)
    assert changed > 3


def recombined(trees, backbone, sentence):
    """Each tree over tagged words, with its weight in the model of whole rules."""
    tags = {tag for tree in trees for tag in tree.sentence().tags}
    kin = {tag: [other for other in tags if tag_class(other) == tag_class(tag)] for tag in tags}
    shared = {tag for tag in tags if backbone.classes and len(kin[tag]) > 1}

    def wrapped(node):
        if node.is_tag:
            return Tree(node.label, (node.label,))
        children = tuple(map(wrapped, node.children))
        if len(children) > 2:
            children = tuple(
                Tree("class " + tag_class(c.label), (c,)) if c.label in shared else c
                for c in children
            )
        return Tree(node.label, children)

    def plain(node, words):
        if node.is_tag:
            return Tree(node.label, (next(words),))
        children = tuple(plain(child, words) for child in node.children)
        return children[0] if node.label.startswith("class ") else Tree(node.label, children)

    counts = Counter(oracle.count_fragments(list(map(wrapped, trees)), backbone, 1))
    for tag in shared:
        counts[Tree(oracle.Symbol("class " + tag_class(tag)), (Tree(oracle.Symbol(tag), ()),))] += (
            0.5
        )
    found = derivations(oracle.relative(counts), sentence.tags, oracle.Symbol("S"))
    return [
        Derivation(d.log, plain(oracle.unbinarize(d.tree), iter(sentence.words))) for d in found
    ]


@pytest.mark.parametrize(
    ("direction", "horizontal", "classes"),
    [("left", 1, False), ("right", 0, True), ("left", 2, True)],
)
def test_whole_rules_are_recombined_and_their_edits_hold(direction, horizontal, classes):
    backbone, changed, unlisted = Backbone(direction, horizontal, classes=classes), 0, 0
    for seed in range(12):
        rng = Random(seed)
        trees = [oracle.random_tree(rng, tags=["x-1", "x-2", "y"]) for _ in range(12)]
        grammar = replace(induce(trees, "patterns"), voices=(Voice(backbone=backbone),))
        sentences = [tree.sentence() for tree in trees[:5]]
        cases = [(one, recombined(trees, backbone, one)) for one in sentences]
        cases = [(one, found) for one, found in cases if len(found) < 400]
        used = {Rule.at(n) for _, found in cases for d in found for n in d.tree.subtrees()}
        new = [rule for rule in used if rule not in grammar.rules]
        assert all(len(rule.children) > 2 for rule in new)
        unlisted += len(new)
        long = [rule for rule in grammar.rules if len(rule.children) > 2 and rule in used]
        own = {rule: rng.choice([0, 0.5, 100]) for rule in long[:2]}
        grammar = grammar.with_columns(factors=np.array([[own.get(r, 1.0) for r in grammar.rules]]))
        grammar, factors = edited(rng, grammar.with_settings(backoff=False), cases, ANY_ATTRIBUTE)
        for rule, factor in own.items():
            factors[rule] = factors.get(rule, 1) * factor
        changed += agrees(grammar, factors, cases)
    assert changed > 5 and (unlisted or horizontal == 2)


def scrambled(rng, tree):
    pairs = list(zip(*tree.sentence(), strict=True))
    return Sentence(*zip(*rng.sample(pairs, len(pairs)), strict=True))


@pytest.mark.parametrize(("direction", "classes"), [("left", False), ("right", True)])
def test_bans_and_deletions_hold_in_backing_off(direction, classes):
    rng, backed_off = Random(3), 0
    voices = (Voice(backbone=Backbone(direction, 1, classes=classes)),)
    grammar = replace(induce(TREES, "patterns"), voices=voices)
    before = Parser(grammar)
    for tree in TEST_TREES[:10]:
        sentence = scrambled(rng, tree)
        first = before.parse(sentence).tree
        bans = [random_pattern(rng, first, ANY_ATTRIBUTE) for _ in range(2)]
        rules = [Rule.at(node) for node in first.subtrees() if not node.is_tag]
        kept = grammar.subset(~grammar.rules.among([rng.choice(rules[1:])]))
        parse = Parser(with_lines(kept, dict.fromkeys(bans, 0.0))).parse(sentence)
        if parse.complete:
            assert not any(ways(ban, parse.tree) for ban in bans)
            short = [n for n in parse.tree.subtrees() if not n.is_tag and len(n.children) < 3]
            assert all(Rule.at(node) in kept.rules for node in short)
            backed_off += parse.backed_off
    assert backed_off > 4


ADVERBS = """%weights counts
S -> NP V [1e9] | ADVP V [1]
NP -> D N [9] | ADVP [1]
ADVP -> D N [1] | NP [1] | ADVP [1]
D -> 'The' [1]
N -> 'owl' [1]
V -> 'hoots' [1]
"""


@pytest.mark.parametrize("decode", ["brackets", "viterbi"])
def test_a_strong_factor_acts_before_the_beam_and_once_in_a_unary_chain(decode):
    rules = ADVERBS.replace(" | ADVP [1]\nADVP", " | ADVP [1e-9]\nADVP")
    assert "ADVP" not in str(Parser(read_rules(rules), decode).parse("The owl hoots").tree)
    parser = Parser(read_rules(rules + "ADVP {if first='the'} [* 1e30]"), decode)
    assert str(parser.parse("The owl hoots").tree).count("(ADVP") == 1


@pytest.mark.parametrize("decode", ["brackets", "viterbi"])
def test_a_strong_factor_on_a_unary_rule_acts_once_in_a_chain(decode):
    rules = ADVERBS.replace("| NP [1] |", "| NP [1 * 1e30] |") + "%recombine"
    tree = str(Parser(read_rules(rules), decode).parse("The owl hoots").tree)
    assert tree.startswith("(S (NP (ADVP") and tree.count("(ADVP (NP") == 1


def test_gates_weigh_unary_cycles_as_split_symbols_do(monkeypatch):
    gated = 0
    for seed in range(16):
        rng, direction = Random(seed), DIRECTIONS[seed % 2]
        grammar = as_grammar(oracle.random_grammar(rng, cycles=True), Backbone(direction))
        plain = Parser(grammar)
        trees = [p.tree for p in map(plain.parse, oracle.sentences(rng, 6)) if p.complete]
        lines = (random_pattern(rng, tree) for tree in trees * 3)
        factors = {p: rng.choice([0.01, 30, 1e6]) for p in lines if p.kind is Kind.PATTERN}
        grammar = with_lines(grammar, factors)
        with monkeypatch.context() as patch:
            patch.setattr(chart_patterns, "anchored", lambda *_: None)
            split = Parser(grammar, "viterbi")
        own = Parser(grammar, "viterbi")
        gated += not own.voices[0].in_chart.is_exact
        for sentence in (Sentence(tree.sentence().words) for tree in trees):
            best = [parser.parse(sentence).tree for parser in (own, split)]
            one, other = (Ranking(own, sentence).score([tree])[0].logprob for tree in best)
            assert one == approx(other), (seed, sentence)
    assert gated > 5


def test_anchored_patterns_need_one_refinement_for_all_sentences():
    lines = [
        "NP -> NP CC NP {if NP[1].first.tag != NP[2].first.tag}",
        "NP -> ... PP ... {if first.tag='DT' and PP.first in ('of' 'in')}",
        "VP -> ... VBD NP ... {if VBD.first='saw' and parent != 'VP'}",
        "NP {if before='the' and length='2'}",
    ]
    grammar = with_lines(induce(TREES, "patterns"), dict.fromkeys(map(read_rule, lines), 30))
    parser = Parser(grammar)
    tagged = (parser.read(tree.sentence()) for tree in TEST_TREES[:20])
    charts = {parser.voices[0].grammar_for(one).chart for one in tagged}
    assert len(charts - {parser.voices[0].engine.chart}) == 1


def test_a_ban_on_a_tag_test_holds_for_the_tags_that_the_parse_has():
    rules = "S -> X V [1]\nX -> A [0.01] | B [0.99]\nV -> 'v' [1]\n"
    rules += "A -> 'w' [1]\nB -> 'w' [0.5] | 'u' [0.5]\n"
    assert "(B w)" in str(Parser(read_rules(rules)).parse("w v").tree)
    parse = Parser(read_rules(rules + "%forbid X {if first.tag='B'}")).parse("w v")
    assert parse.complete and "(A w)" in str(parse.tree)


def test_the_only_pattern_may_have_many_tests():
    pattern = "ADVP {if first='the' and last='owl' and after='hoots'} [* 10]"
    parser = Parser(read_rules(ADVERBS.replace("1e9", "1") + pattern))
    assert "(ADVP" in str(parser.parse("The owl hoots").tree)


def test_a_word_banned_under_a_tag_is_so_with_given_tags_too():
    parser = Parser(read_rules("%weights counts\nS -> N [1]\nN -> 'owl' [1] | 'bat' [0]"))
    assert [parser.parse(tagged(f"{w}/N")).complete for w in ("owl", "bat", "cat")] == [1, 0, 1]


def test_patterns_past_the_limit_fail_only_the_sentences_that_they_apply_to(monkeypatch):
    monkeypatch.setattr(refinement, "MAX_REFINED_STEPS", 3)
    parser = Parser(read_rules(ADVERBS + "D -> 'A' [1]\nNP {if first='the'} [* 99]"))
    assert "strong patterns that apply here" in parser.parse("The owl hoots").failure
    assert parser.parse("A owl hoots").complete


@pytest.mark.parametrize("model", ["patterns", "fragments"])
def test_backing_off_grows_no_faster_than_the_grammar(model):
    def sizes(labels):
        tags = [Tree(f"T{i}", ("w",)) for i in range(labels)]
        trees = [Tree("TOP", (Tree(f"P{i}", (tags[i], tags[i - 1])),)) for i in range(labels)]
        grammar = grammar_of(trees, model)
        return grammar, len(grammar.rules), len(loosen(grammar).rules)

    (_, few, loose_few), (grammar, many, loose_many) = sizes(400), sizes(1200)
    assert loose_many / loose_few <= 1.05 * many / few
    assert Parser(grammar).parse(tagged("w/T5 w/T900 w/T77")).backed_off

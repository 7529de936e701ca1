"""The PMPG and the single game, against slow and obvious versions of both."""

from collections import Counter
from itertools import chain, product
from math import log

import numpy as np
import pytest
from paths import EXAMPLES
from pipelines import grammar_of

from grammarlab.engine.memory import rule_weights
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import dump, loads
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce
from grammarlab.kernels import substructure
from grammarlab.kernels.fragments import match
from grammarlab.kernels.game import LESSONS, forest_at
from grammarlab.kernels.inside import viterbi
from grammarlab.paper.games.common import CommonGrammar, grow_forests, pack_trees
from grammarlab.paper.games.knowledge import Knowledge
from grammarlab.paper.games.player import Player, draw_games, new_outcomes
from grammarlab.paper.games.trace import substructures
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.tree import Tree
from grammarlab.tree.spans import spans

TOY = EXAMPLES / "bear-hugs.mrg"


def random_trees(seed, count=14):
    """Few labels, so that sentences are ambiguous; unary rules stand only over tags."""
    rng = np.random.default_rng(seed)

    def grow(words):
        if words == 1:
            tag = Tree(str(rng.choice(["x", "y"])), (str(rng.choice(["u", "v"])),))
            return tag if rng.random() < 0.8 else Tree("A", (tag,))
        cuts = np.unique(rng.integers(1, words, 2))
        return Tree(str(rng.choice(["A", "B"])), (*map(grow, np.diff([0, *cuts, words])),))

    return [Tree("TOP", (grow(rng.integers(2, 6)),)) for _ in range(count)]


def parts(node):
    """Each connected part that a phrase tops: its shape, its phrases, and the nodes left open."""
    below = [[(c.label, [], [c]), *(() if c.is_tag else parts(c))] for c in node.children]
    for chosen in product(*below):
        shapes, phrases, rest = zip(*chosen, strict=True)
        yield (node.label, *shapes), [node, *chain(*phrases)], [*chain(*rest)]


class SlowPMPG:
    def __init__(self, trees, memory, frequency, listed=None):
        """Of the parts in its trees, it knows those that a PMPG of the `listed` trees has."""
        nodes, listed = (
            [n for t in own for n in t.subtrees() if not n.is_tag]
            for own in (trees, listed or trees)
        )
        self.memory, self.frequency = memory, frequency
        self.rules, self.totals = Counter(map(Rule.at, nodes)), Counter(n.label for n in nodes)
        self.stored = Counter(shape for node in nodes for shape, _, _ in parts(node))
        self.listed = Counter(shape for node in listed for shape, _, _ in parts(node))

    def rule(self, node):
        return log(self.rules[Rule.at(node)] / self.totals[node.label])

    def score(self, tree):
        if tree.is_tag:
            return 0.0
        scores = [self.rule(tree) + sum(map(self.score, tree.children))]
        for shape, phrases, rest in parts(tree):
            is_complete = all(node.is_tag for node in rest)
            recurs = self.listed[shape] > 1 and (is_complete or len(phrases) <= 3)
            is_kept = (recurs and len(phrases) > 1) or (is_complete and len(phrases) <= 2)
            if self.stored[shape] and is_kept:
                own = self.frequency * log(self.stored[shape] / self.totals[tree.label])
                own += self.memory * sum(map(self.rule, phrases))
                scores.append(own + sum(map(self.score, rest)))
        return max(scores)

    def trees(self, label, tags):
        if len(tags) == 1 and tags[0].label == label:
            yield tags[0]
        for rule in self.rules:
            left, right = rule.label, [child.label for child in rule.children]
            for cuts in (
                product(range(1, len(tags)), repeat=len(right) - 1) if left == label else ()
            ):
                spans = [tags[a:b] for a, b in zip((0, *cuts), (*cuts, None), strict=True)]
                if all(spans):
                    yield from (Tree(label, c) for c in product(*map(self.trees, right, spans)))

    def best(self, tree):
        tags = [node for node in tree.subtrees() if node.is_tag]
        return max(map(self.score, self.trees("TOP", tags)), default=None)


class Table:
    """A hearer who knows some of the trees, and all that its games need."""

    def __init__(self, grammar, known, cached=False, stores_parse=True):
        self.grammar, self.trees = grammar, grammar.trees
        self.common = CommonGrammar(grammar, self.trees, np.zeros(0, int), stores_parse)
        everything = range(len(self.trees))
        self.told = pack_trees(self.common, everything)
        forests = grow_forests(self.common, grammar.rules.counts[0], len(self.trees), everything)
        counts = self.common.counts_in(np.array(known))
        self.hearer = Player(
            self.common, forests if cached else None, Knowledge.of(counts, 0 * counts)
        )

    def parse(self, i):
        found = substructures(self.common, self.hearer.parse(i)[0], self.trees[i].sentence().words)
        return found[0] if found else None

    def counts(self):
        rules, counts, _ = self.hearer.knowledge()
        return Counter({str(self.grammar.rules[i]): n for i, n in zip(rules, counts, strict=True)})


@pytest.mark.parametrize(
    ("seed", "memory", "frequency"),
    [(2, None, None), (2, 0.2, 0.8), (3, 0.2, 0.8), (2, 0.6, None), (3, None, 0.9)],
)
def test_hearer_and_parser_find_the_best_of_all_trees(seed, memory, frequency):
    trees, has_memory = random_trees(seed), memory or frequency
    heard = trees[:9] + trees[:4]  # so that large parts recur
    trees, powers = heard + trees[9:], (memory or 0, frequency or 0) if has_memory else (1, 0)
    common, own = (
        induce(some, "pmpg" if has_memory else "pcfg").with_settings(
            memory=memory, frequency=frequency
        )
        for some in (trees, heard)
    )
    table, parser = Table(common, range(len(heard))), Parser(loads(dump(own)), "viterbi", 99.0)
    table.common.beam = 99.0
    hearer, slow = SlowPMPG(heard, *powers, listed=trees), SlowPMPG(heard, *powers)
    for i, tree in [*enumerate(trees)][4:]:
        best, parse = slow.best(tree), parser.parse(tree.sentence())
        if best is None:
            assert table.parse(i) is None and not parse.complete
        else:
            assert hearer.score(table.parse(i)) == pytest.approx(hearer.best(tree))
            assert slow.score(parse.tree) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(3))
def test_hearer_weighs_fragments_as_the_engine_does(seed):
    table = Table(grammar_of(random_trees(seed), "fragments"), range(14), cached=True)
    engine = table.common.engine
    for i in range(14):
        forest = table.hearer.forest(i)
        found, none = match(engine.fragments, forest), np.zeros(len(forest.step))
        best, _ = viterbi(forest, found, engine.weights, none)
        _, used = table.hearer.parse(i)
        assert np.log(engine.weights[used[used > 0]]).sum() == pytest.approx(best)


@pytest.mark.parametrize("model", ["pcfg", "pmpg", "fragments"])
@pytest.mark.parametrize("reading", range(3))
def test_compiled_games_match_games_played_step_by_step(model, reading):
    grammar, rng = grammar_of(random_trees(1), model), np.random.default_rng(0)
    fast, slow = (Table(grammar, range(5), cached=True) for _ in range(2))
    sentences, luck = rng.integers(5, 14, 30), 3 * rng.random((30, 2))
    outcomes, expected = (
        fast.hearer.hear(fast.told, sentences, reading, luck)[0],
        new_outcomes(luck),
    )
    for game, i in enumerate(sentences):
        scores = score([grammar.trees[i]], [slow.parse(i)])
        assert tuple(outcomes[game, :LESSONS]) == scores.total
        list(slow.hearer.attempts(forest_at(slow.told, i), i, reading, luck[game], expected[game]))
    assert outcomes[:, LESSONS].max() == 2
    assert (outcomes == expected).all() and fast.counts() == slow.counts()


WORDS = ["DT -> 'some'", "NN -> 'bear'", "NNS -> 'hugs'"]
BOTH = ["VP -> VBD NP", "NP -> DT NN NNS", "VBD -> 'offered'", *WORDS]


def hugs(model, reading, luck=1.0, stores_parse=False):
    """What one lesson adds, for a hearer who knows all other sentences of the toy."""
    trees = [*read_treebank([TOY])]
    table = Table(induce([*trees, trees[0]], model), range(1, 7), stores_parse=stores_parse)
    before = table.counts()
    table.hearer.hear(table.told, np.array([0]), reading, np.array([[luck]]))
    return table.counts() - before


@pytest.mark.parametrize(
    ("model", "reading", "learned"),
    [
        ("pmpg", substructure.SMALLEST, ["NP -> DT NN NNS", *WORDS]),
        ("pmpg", substructure.COVERING, [*BOTH, "VP -> VBD (NP DT NN NNS)"]),
        ("pcfg", substructure.COVERING, BOTH),
        ("pcfg", substructure.DIFFERENCE, BOTH),
    ],
)
def test_a_lesson_adds_its_substructure_and_nothing_else(model, reading, learned):
    assert hugs(model, reading) == Counter(learned)


@pytest.mark.parametrize("cached", [False, True])
def test_validation_gives_the_brackets_of_its_parses(cached):
    trees = random_trees(0)
    table, sentences = (
        Table(induce(trees, "pmpg"), range(len(trees)), cached),
        np.arange(len(trees)),
    )
    _, found = table.hearer.hear(table.told, sentences, 0, np.zeros((len(trees), 0)))
    brackets = set()
    for number in range(len(trees)):
        parse = table.parse(number)
        nodes = zip(parse.subtrees(), spans(parse), strict=True)
        brackets |= {
            (number, span) for node, span in nodes if node is not parse and not node.is_tag
        }
    assert len(set(found.tolist())) == len(brackets) > 20


def test_a_garbled_phrase_is_not_stored_at_any_level():
    assert hugs("pmpg", substructure.COVERING, 0.1) == Counter(["VP -> VBD NP", BOTH[2]])
    assert hugs("pmpg", substructure.COVERING, 0.9) == Counter(["NP -> DT NN NNS", *WORDS])


@pytest.mark.parametrize("reading", [substructure.COVERING, substructure.DIFFERENCE])
def test_a_mended_parse_counts_as_the_tree_does_in_a_treebank(reading):
    once = induce(read_treebank([TOY])[:1] * 2, "pmpg").rules
    assert hugs("pmpg", reading, stores_parse=True) == Counter(map(str, once))
    garbled = hugs("pmpg", reading, 0.1, stores_parse=True)
    assert "S -> NP VP" in garbled and not [rule for rule in garbled if "DT NN NNS" in rule]


def test_a_hearer_hears_every_sentence_before_any_comes_again():
    shares = np.split(np.arange(12), [3, 5])
    heard = np.concatenate([draw_games(shares, 1, range(i, i + 4), [0]) for i in range(0, 20, 4)])
    assert sorted(heard[:10]) == sorted(heard[10:]) == [0, 1, 2, *range(5, 12)]
    assert (heard[:10] != heard[10:]).any()


def test_trace_tells_the_bear_hugs_game(run):
    grammar = run("induce", TOY, "--model", "pmpg").data
    options = "--method", "paper", "--trace"
    result = run("evolve", *options, stdin=grammar)
    (game,) = [text for text in result.stderr.split("\n\n") if "I offered some bear hugs" in text]
    sentence = "(TOP (S (NP (PRP I)) (VP (VBD offered) (NP (DT some) (NN bear){}(NNS hugs)))))"
    attempt = [
        "  wrong   " + sentence.format(") (NP "),
        "  lesson  (VP (VBD offered) (NP (DT some) (NN bear) (NNS hugs)))",
    ]
    assert game.split("\n")[1:] == [*attempt, *attempt, "  right   " + sentence.format(" ")]
    assert run("evolve", *options[:-1], stdin=grammar).data == result.data


def test_edits_to_a_rule_reach_the_fragments_that_hold_it():
    grammar = induce(read_treebank([TOY]), "pmpg")
    texts = np.array([*map(str, grammar.rules)])
    factors = np.where(texts == "NP -> DT NN", 0.1, 1.0)[None, :]
    grammar = grammar.with_columns(factors=factors).subset(texts != "NP -> NNS")
    weights = dict(zip(map(str, grammar.rules), rule_weights(grammar)[0], strict=True))
    assert weights["VP -> VBD NP (NP NNS)"] == 0
    expected = (4 / 7 * 5 / 13) ** 0.2 * (4 / 7) ** 0.8 * 0.1
    assert weights["VP -> VBD (NP DT NN) NP"] == pytest.approx(expected)
    table = Table(grammar, range(7))
    assert table.parse(5) and table.parse(6) is None


@pytest.mark.parametrize(
    ("model", "options"),
    [("pmpg", {"vertical": 2}), ("pmpg", {"memory": 0}), ("pcfg", {"memory": 1})],
)
def test_settings_that_make_no_pmpg_are_refused(model, options):
    with pytest.raises(GrammarlabError, match=next(iter(options))):
        induce(random_trees(0), model, **options)

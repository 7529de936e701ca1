"""Charts and forests: pruning, chunks, long sentences, outside oracles, and the lesson."""

import math
from collections import Counter
from itertools import compress, pairwise
from random import Random

import nltk
import numpy as np
import oracle
import pytest
from oracle import as_grammar, derivations, expected, spans
from pytest import approx

from grammarlab.engine import chart
from grammarlab.engine.compiled import Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.features import FeatureIndex, hashable
from grammarlab.engine.layout import lookup_for, templates_for
from grammarlab.formats.load import load_grammar
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.formats.treebank import read_treebank
from grammarlab.games.contrastive.objective import Objective, table_of
from grammarlab.grammar import Backbone
from grammarlab.grammar.table import log_of
from grammarlab.induction import induce
from grammarlab.kernels import lesson
from grammarlab.kernels.cky import best_chunks
from grammarlab.kernels.objective import Game, doubtful
from grammarlab.kernels.sites import find_sites
from grammarlab.kernels.table import new_table
from grammarlab.parser import Parser
from grammarlab.tree import Sentence, Tree
from grammarlab.workers import Workers


def analysis_of(parser, words, beam=30.0):
    return parser.analyses(parser.read(Sentence(tuple(words))), beam)[0]


def binary_grammar(rng, cycles=True):
    """Each of its rules is one edge of a forest."""
    weights = oracle.random_grammar(rng, cycles=cycles)
    return {
        rule: weight
        for rule, weight in weights.items()
        if rule.is_tag or (len(rule.children) < 3 and not {"a", "b"} & {*rule.children})
    }


def edges_of_tree(tree, start=0, depth=0):
    """Each node as its label, span and the unary steps above it, with its children as such."""
    own = tree.label, start, start + oracle.width(tree), depth
    children, edges = [], set()
    for child in () if tree.is_tag else tree.children:
        below = depth + 1 if len(tree.children) == 1 else 0
        children.append((child.label, start, start + oracle.width(child), below))
        edges |= edges_of_tree(child, start, below)
        start += oracle.width(child)
    return edges | {(own, *children)}


def edges_of_forest(forest, labels):
    nodes, edges = {len(forest.symbol) - 1: 0}, []

    def name(n):
        return labels[forest.symbol[n]], forest.start[n], forest.end[n], nodes[n]

    for n in reversed(range(len(forest.symbol))):
        for e in range(forest.first[n], forest.first[n + 1]):
            children = [c for c in (forest.left[e], forest.right[e]) if min(c, forest.left[e]) >= 0]
            nodes |= dict.fromkeys(children, nodes[n] + 1 if len(children) == 1 else 0)
            edges.append((name(n), *map(name, children)))
    return sorted(edges)


@pytest.mark.parametrize(("beam", "room"), [(0.001, 1 << 23), (1.0, 1), (2.5, 1 << 23)])
@pytest.mark.parametrize("least", [99, 1], ids=["no hooks", "hooks"])
def test_a_forest_has_exactly_the_edges_within_the_beam(beam, room, least, monkeypatch):
    monkeypatch.setattr(chart, "_LEAST_IN_A_HOOK", least)
    monkeypatch.setattr(chart, "_scratch", type(chart._scratch)())
    monkeypatch.setattr(chart, "_SCRATCH", room)
    checked = 0
    for seed in range(40):
        rng = Random(seed)
        weights = binary_grammar(rng)
        parser = Parser(as_grammar(weights))
        for words in oracle.sentences(rng, 3, longest=4):
            if found := derivations(weights, words, beam=beam, chain=8):
                analysis = analysis_of(parser, words, beam)
                wanted = sorted({edge for d in found for edge in edges_of_tree(d.tree)})
                assert edges_of_forest(analysis.forest, analysis.symbols.bracket_labels) == wanted
                checked += 1
    assert checked > 25


def hinted(tree, gain, start=0):
    """A word's own rule takes no hint, and a unary one only a loss."""
    if tree.is_tag:
        return 0.0
    own = gain(tree.label, start, oracle.width(tree))
    total = own if len(tree.children) > 1 else min(own, 0.0)
    for child in tree.children:
        total, start = total + hinted(child, gain, start), start + oracle.width(child)
    return total


def test_patterns_on_a_phrase_alone_steer_the_beam():
    moved = 0
    for seed in range(20):
        rng = Random(seed)
        weights, words = binary_grammar(rng, cycles=False), tuple(rng.choices("ab", k=4))
        for parent, left, right in ("SBC", "SCB", "SAS", "SSB", "ABB", "ACC", "ACS"):
            weights[Tree(parent, (Tree(left, ()), Tree(right, ())))] = rng.uniform(0.1, 0.5)
        if not (found := derivations(weights, words)):
            continue
        tests = [f"{{if {place}='{word}'}}" for place in ("first", "after") for word in "ab"]
        tests += ["{if length='2'}", "{if first='a' and last='b'}"]
        phrases = sorted({*"SAB"} - {rule.label for rule in weights if rule.is_tag})
        factors = {(label, test): rng.uniform(-2.9, 2.9) for label in phrases for test in tests}
        lines = {read_rule(" ".join(line)): math.exp(log) for line, log in factors.items()}
        grammar = oracle.with_lines(as_grammar(weights, model="patterns"), lines)

        def gain(label, start, width, words=words, tests=tests, factors=factors):
            first, last, after = words[start], words[start + width - 1], words[start + width :][:1]
            holds = first == "a", first == "b", after == ("a",), after == ("b",), width == 2
            holding = compress(tests, (*holds, first + last == "ab"))
            logs = (factors.get((label, test), 0.0) for test in holding)
            return sum(log * (0.3 if log > 0 else 0.15) for log in logs)

        def within(logs, found=found):
            near = [d for d, log in zip(found, logs, strict=True) if log >= max(logs) - 1.5]
            return {edge for d in near for edge in edges_of_tree(d.tree)}

        analysis = analysis_of(Parser(grammar), words, 1.5)
        wanted = within([d.log + hinted(d.tree, gain) for d in found])
        assert {*edges_of_forest(analysis.forest, analysis.symbols.bracket_labels)} == wanted
        moved += wanted != within([d.log for d in found])
    assert moved > 2


def best_by_cky(weights, words):
    best = {label: np.full((len(words) + 1,) * 2, -np.inf) for label in "SABC"}
    for width in range(1, len(words) + 1):
        i = np.arange(len(words) - width + 1)
        k = i[:, None] + np.arange(1, width)
        for rule in [*weights] + [r for r in weights if len(r.children) == 1] * 3:
            if rule.is_tag:
                below = np.where(
                    (np.array(words)[i] == rule.children[0]) & (width == 1), 0, -np.inf
                )
            elif len(rule.children) == 1:
                below = best[rule.children[0].label][i, i + width]
            else:
                one, two = (best[child.label] for child in rule.children)
                below = (one[i[:, None], k] + two[k, i[:, None] + width]).max(1, initial=-np.inf)
            own = best[rule.label]
            own[i, i + width] = np.maximum(own[i, i + width], below + math.log(weights[rule]))
    return best


@pytest.mark.parametrize("length", [7, 8, 9, 16, 17, 25, 32, 33, 65, 70])
def test_every_cell_at_the_edges_of_the_vectors_whatever_the_buffers_held(length, monkeypatch):
    monkeypatch.setattr(chart, "_LEAST_IN_A_HOOK", 2)
    rng = Random(length)
    weights = binary_grammar(rng)
    for parent, left, right in ("SSS", "SBC", "SCB", "ASB", "SCA", "BBB", "SAC"):
        weights[Tree(parent, (Tree(left, ()), Tree(right, ())))] = rng.uniform(0.1, 0.5)
    words, parser = tuple(rng.choices("ab", k=length)), Parser(as_grammar(weights))
    voice, wanted = parser.voices[0], best_by_cky(weights, words)
    assert voice.engine.chart.rules.hooks
    leaves = voice.leaves(parser.read(Sentence(words)))[0]
    filled = voice.engine.chart.fill(voice.chart_weights, leaves)
    for litter in (np.nan, np.inf, 5.0):
        filled.scores[:200_000] = filled.joined[:200_000] = litter
        filled = voice.engine.chart.fill(voice.chart_weights, leaves)
        for number, symbol in enumerate(voice.engine.chart.rules.symbol):
            for width in range(1, length + 1):
                row = filled.scores[filled.rows[number, width] :][: length - width + 1]
                label = voice.engine.symbols.bracket_labels[symbol]
                assert np.allclose(row, wanted[label].diagonal(width), atol=1e-3)


def test_chunks_are_the_best_cover():
    def covers(cells, start, end):
        if start == end:
            return [0.0]
        chunks = [(start + 1, -1e4), *((j, s) for (_, i, j), s in cells.items() if i == start)]
        return [score + max(covers(cells, j, end)) for j, score in chunks if score > -np.inf]

    for seed in range(20):
        rng = Random(seed)
        weights = binary_grammar(rng)
        words, parser = tuple(rng.choices("aabbc", k=6)), Parser(as_grammar(weights))
        voice, best = parser.voices[0], best_by_cky(weights, words)
        grammar, labels = voice.engine.chart, voice.engine.symbols.bracket_labels
        priors = np.array([rng.uniform(-4, -1) for _ in grammar.rules.symbol])
        cells = {
            (number, i, j): score + priors[number]
            for number, symbol in enumerate(grammar.rules.symbol)
            for (i, j), score in np.ndenumerate(best[labels[symbol]])
            if i < j
        }
        leaves = voice.leaves(parser.read(Sentence(words)))[0]
        chunks = best_chunks(grammar.fill(voice.chart_weights, leaves), priors).tolist()
        assert [chunks[0][0], chunks[-1][1]] == [0, 6]
        assert all(one[1] == two[0] for one, two in pairwise(chunks))
        found = sum(cells[symbol, i, j] if symbol >= 0 else -1e4 for i, j, symbol in chunks)
        assert found == approx(max(covers(cells, 0, 6)), abs=1e-3)


def test_a_failed_parse_keeps_its_best_chunks():
    grammar = read_rules("S -> NP V\nNP -> D A N\nD -> 'the'\nA -> 'old'\nN -> 'owl'\nV -> 'hoots'")
    parse = Parser(grammar).parse(Sentence(("the", "old", "hm", "the", "old", "owl")))
    assert str(parse.tree) == "(S (D the) (A old) (X hm) (NP (D the) (A old) (N owl)))"
    assert parse.failure == "unknown word: hm"


@pytest.mark.parametrize("decode", ["viterbi", "brackets"])
def test_no_underflow_at_a_thousand_words(decode):
    rules = "S -> A S [.25] | (A 'a') S [.25] | A [.5]\nA -> 'a' [1e-12] | 'b' [0.999999999999]"
    parser, words = Parser(read_rules(rules), decode), ("a",) * 1000
    analysis = analysis_of(parser, words)
    last = math.log(0.5e-12)
    assert analysis.expectations.total == approx(999 * math.log(0.25 + 0.25e-12) + last)
    assert analysis.best_derivation()[0] == approx(999 * math.log(0.25) + last)
    assert list(oracle.engine_posteriors(analysis).values()) == approx([1.0] * 2000)
    parse = parser.parse(Sentence(words))
    assert parse.complete and parse.tree.sentence().words == words


@pytest.mark.parametrize("decode", ["viterbi", "brackets"])
def test_a_long_sentence_whose_trees_all_tie(decode):
    parse = Parser(read_rules("S -> S S | 'a'"), decode).parse(Sentence(("a",) * 200))
    assert parse.complete and len(list(parse.tree.subtrees())) == 399


@pytest.mark.parametrize("weight", [1.0, 2.0])
def test_a_cycle_that_loses_nothing_ends(weight):
    weights = {
        Tree("S", (Tree("A", ()),)): 1.0,
        Tree("A", (Tree("S", ()),)): weight,
        Tree("A", ("a",)): 0.5,
    }
    parse = Parser(as_grammar(weights), "viterbi").parse(Sentence(("a",)))
    assert str(parse.tree) == "(S (A a))"


def test_a_chart_past_the_limit_fails_one_sentence(monkeypatch):
    monkeypatch.setattr(chart, "_scratch", type(chart._scratch)())
    monkeypatch.setattr(chart, "_SCRATCH", 1000)
    monkeypatch.setattr(chart, "_MOST", 10_000)
    parser = Parser(read_rules("S -> 'a' S | 'a'"))
    refused = parser.parse(Sentence(("a",) * 300))
    assert "300 words needs a chart of over" in refused.failure
    assert len(refused.tree.children) == 300
    assert parser.parse(Sentence(("a",) * 100)).complete


def log_probability(tree, weights):
    def top(node):
        return Tree(
            node.label, tuple(c if isinstance(c, str) else Tree(c.label, ()) for c in node.children)
        )

    return sum(math.log(weights[top(node)]) for node in tree.subtrees())


def test_nltk_finds_no_better_tree():
    parsed = 0
    for seed in range(30):
        rng = Random(seed)
        weights = oracle.relative(oracle.random_grammar(rng, cycles=True))
        text = "\n".join(f"{oracle.rule(rule)} [{p:.15f}]" for rule, p in weights.items())
        theirs = nltk.ViterbiParser(nltk.PCFG.fromstring("%start S\n" + text))
        ours = Parser(read_rules("%start S\n" + text), "viterbi")
        for words in oracle.sentences(rng, 3, longest=9):
            tree, parse = next(theirs.parse(words), None), ours.parse(Sentence(words))
            assert parse.complete == (tree is not None)
            if parse.complete:
                assert log_probability(parse.tree, weights) == approx(math.log(tree.prob()))
                parsed += 1
    assert parsed > 30


def test_viterbi_is_exact_on_the_wsj_sample(shared):
    def rules(tree):
        phrases = [node for node in tree.subtrees() if not node.is_tag]
        return [Tree(node.label, tuple(c.label for c in node.children)) for node in phrases]

    folder = shared / "corpora" / "wsj-sample"
    train, dev = (read_treebank([folder / name]) for name in ("train.mrg", "dev.mrg"))
    weights = oracle.relative(Counter(rule for tree in train for rule in rules(tree)))
    parser = Parser(induce(train, "pcfg"), "viterbi")
    parses = [parser.parse(tree.sentence()).tree for tree in dev]
    assert [tree.sentence() for tree in parses] == [tree.sentence() for tree in dev]
    found = [sum(math.log(weights[rule]) for rule in rules(tree)) for tree in parses]
    wanted = np.loadtxt(folder / "dev.viterbi-logprob.txt")
    assert len(wanted) == 433
    assert found == approx(wanted, rel=1e-5)


def test_reference_rule_files(shared):
    def parser(name, decode="viterbi"):
        return Parser(load_grammar(shared / "cases" / name, warn=lambda _: None), decode)

    def best(name, text):
        own, words = parser(name), tuple(text.split())
        return str(own.parse(Sentence(words)).tree), analysis_of(own, words).best_derivation()[0]

    assert best("treebank_symbols.pcfg", "my fee , my fee .") == (
        "(S (NP (PRP$ my) (NN fee)) (, ,) (NP (PRP$ my) (NN fee)) (. .))",
        approx(math.log(0.25)),
    )
    assert best("tiny_probabilities.pcfg", "tick " * 30)[1] == approx(-849.725, abs=1e-3)
    assert best("unary_cycle.pcfg", "dust") == ("(S (NP dust))", approx(math.log(0.5)))
    cyclic = parser("unary_cycle.pcfg", "brackets")
    assert str(cyclic.parse(Sentence(("dust",))).tree) == "(S (NP dust))"
    assert analysis_of(cyclic, ["dust"]).expectations.total == approx(0, abs=1e-6)
    assert best("start_and_continuation.cfg", "sleet lifts")[0] == "(S (N sleet) (V lifts))"
    assert best("quoted_words.cfg", "only 's")[0] == "(S only 's)"
    for word in ("o'er", '"', "#", "|", "->", "5\\/8", "\\"):
        assert best("quoted_words.cfg", f"only {word}")[0] == f"(S (only only) (W {word}))"
    undefined = parser("undefined_symbol.cfg")
    assert undefined.parse(Sentence(("snails", "creep"))).complete
    assert undefined.parse(Sentence(("slugs", "creep"))).failure == "unknown word: slugs"


def compiled_with_trees(seed, backbone):
    rng = Random(seed)
    trees = [oracle.random_tree(rng, words="a") for _ in range(8)]
    counts = oracle.count_fragments(trees, backbone, 3)
    grammar = as_grammar(counts, backbone, "counts")
    engine = Engine(grammar, 0, encode(grammar, trees))
    return trees, counts, engine


def told_forest(engine, number, beam):
    weights, leaves = (
        engine.chart_weights(engine.counts, engine.weights),
        engine.tree_leaves(number),
    )
    filled, root = engine.chart.fill(weights, leaves), engine.gold.nodes.roots[number]
    return engine.chart.forest(weights, leaves, filled, beam, gold=engine.gold, gold_root=root)


def test_the_narrowest_forest_holds_the_speakers_tree():
    for seed in range(10):
        trees, _, engine = compiled_with_trees(seed, Backbone("right", 0, 1))
        for number, tree in enumerate(trees):
            forest, labels = told_forest(engine, number, 0.0), engine.symbols.bracket_labels
            marked = [
                (labels[forest.symbol[n]], forest.start[n], forest.end[n])
                for n in np.flatnonzero(forest.gold >= 0)
                if labels[forest.symbol[n]]
            ]
            assert sorted(marked) == sorted((node.label, i, j) for node, i, j in spans(tree))


def games_on(seed):
    """A voice, and for each short tree its number, its forest, and all derivations of its tags."""
    backbone, rng = Backbone("right", 0, 1), Random(seed)
    trees = [oracle.random_tree(rng, words="a") for _ in range(12)]
    counts = oracle.count_fragments(trees, backbone, 1)
    grammar = as_grammar(counts, backbone, "counts")
    engine, games = Engine(grammar, 0, encode(grammar, trees)), []
    for number, tree in enumerate(trees):
        if len((sentence := tree.sentence()).words) <= 4:
            found = derivations(oracle.relative(counts), sentence.words, oracle.Symbol("S"))
            heard = [d for d in found if oracle.unbinarize(d.tree).sentence() == sentence]
            games.append((tree, told_forest(engine, number, 60.0), heard))
    return engine, counts, games


@pytest.mark.parametrize("seed", range(3))
def test_a_lesson_follows_the_gradient_of_the_speakers_tree(seed):
    def factors(size):
        # With so large a sum of squares, a move is the gradient times step / 1e6.
        books = np.zeros((size, lesson.COLUMNS))
        books[:, lesson.SQUARES] = 1e12
        return lesson.Factors(np.zeros(size), books)

    (engine, counts, games), book, taught = games_on(seed), FeatureIndex(), 0
    lookup = lookup_for(book, engine.symbols, templates_for(book, np.zeros(0, np.int64)))
    for tree, forest, heard in games:
        own = factors(len(engine.weights))
        learned = lesson.Learned(
            factors(1), np.zeros(1, np.int64), new_table(1), new_table(1), np.zeros(3, np.int64)
        )
        lesson.play_patterns(
            forest,
            engine.symbols.shown,
            lookup,
            book.describe(*tree.sentence()),
            log_of(engine.weights),
            own,
            np.zeros(len(engine.weights), bool),
            learned,
            0,
            lesson.Learning(rate=1.0, pattern_rate=0.0, margin=0.0, surprise=1.0),
        )
        told = [d for d in heard if oracle.unbinarize(d.tree) == tree]
        more, less = (expected(ds, lambda d: d.used) for ds in (told, heard))
        gradient = np.array([more.get(f, 0) - less.get(f, 0) for f in counts])[engine.entry_rule]
        moves = 1e6 * own.logs[engine.entry_fragment]
        assert moves == approx(np.where(abs(gradient) < 0.01, 0, gradient), abs=1e-3)
        taught += np.count_nonzero(moves)
    assert taught > 3


@pytest.mark.parametrize("seed", range(3))
def test_the_objective_is_the_loss_over_all_trees(seed):
    (engine, _, games), book, rng = games_on(seed), FeatureIndex(), Random(seed)
    drawn = (oracle.random_pattern(rng, rng.choice(games)[0], ("", "tag")) for _ in range(150))
    phrases = {node.label for tree, _, _ in games for node in tree.subtrees() if not node.is_tag}
    patterns = [one for one in dict.fromkeys(drawn) if one.label in phrases]
    patterns = [one for one, fits in zip(patterns, hashable(patterns), strict=True) if fits]
    keys, logs = book.encode(patterns), np.array([rng.gauss(0, 1) for _ in patterns])
    lookup = lookup_for(book, engine.symbols, templates_for(book, keys))

    class Share:
        weight, templates = 1.0, lookup.templates

        def games(self):
            for tree, forest, _ in games:
                values = book.describe(*tree.sentence())
                rest = log_of(engine.weights), 0.0, table_of(keys), -logs, -1.0
                split, scores = doubtful(forest, engine.symbols.shown, lookup, values, *rest)
                yield Game(split.forest, find_sites(split, *lookup), *scores.astype(float), values)

    due, gradient, uses = 0.0, np.zeros(len(logs)), np.zeros(len(logs))
    for tree, _, heard in games:
        trees = [oracle.unbinarize(d.tree) for d in heard]
        times = np.array([[oracle.ways(one, other) for one in patterns] for other in trees])
        scores = np.array([d.log for d in heard]) + times @ logs
        total, told = np.logaddexp.reduce(scores), trees.index(tree)
        due += total - scores[told]
        gradient += np.exp(scores - total) @ times - times[told]
        uses += times[told]
    workers = Workers(1)
    loss = Objective(workers, [workers.share(Share())]).over(keys)
    found = loss(logs)
    assert found[0] == approx(due, abs=1e-4) and found[1] == approx(gradient, abs=1e-4)
    assert loss.uses() == approx(uses) and np.count_nonzero(gradient.round(3)) > 3

"""Words and tags that the grammar has not seen, and backing off."""

import pickle
import zlib

import pytest
from pipelines import TEST_TREES, TREES, grammar_of, tagged

from grammarlab.distribution import distribute
from grammarlab.evolution import evolve
from grammarlab.formats.load import load, save
from grammarlab.formats.rulefile import read_rules
from grammarlab.induction import induce
from grammarlab.mutation import mutate
from grammarlab.parser import Parser
from grammarlab.scoring import score
from grammarlab.selection import select
from grammarlab.tree import Sentence, Tree

RULES = """
%weights counts
%unknown 1
S -> W [1]
W -> N [1] | V [1] | Name [1] | Number [1]
N -> 'hestur' [1] | 'hundur' [1] | 'fiskur' [1] | 'sól' [9]
V -> 'kalla' [1] | 'tala' [1] | 'borða' [1]
Name -> 'Anna' [1] | 'Óli' [1] | 'Björk' [1]
Number -> '12' [1] | '7' [1] | '350' [1]
"""
ANY = RULES.replace("%unknown 1", "%unknown any")
# Some of its nouns are verbs too, and no determiner is anything else.
MARKET = """
%weights counts
%unknown any
S -> Pro Aux VP [50]
VP -> V NP [1000] | N NP [1] | Det NP [1]
NP -> Det N [50]
Pro -> 'they' [50]
Aux -> 'will' [50]
Det -> 'the' [60] | 'a' [40] | 'this' [30] | 'that' [30] | 'each' [20] | 'some' [20] | 'no' [20]
N -> 'market' [30] | 'drug' [20] | 'ship' [4] | 'fund' [3] | 'price' [5]
V -> 'sell' [40] | 'buy' [30] | 'ship' [1] | 'fund' [1] | 'price' [1]
"""


def tag_of(word, text=RULES):
    parse = Parser(read_rules(text)).parse(Sentence((word,), None))
    return parse.tree.sentence().tags[0] if parse.complete else None


@pytest.mark.parametrize(
    ("word", "tag"),
    [("bátur", "N"), ("skrifa", "V"), ("Þóra", "Name"), ("1874", "Number"), ("SÓL", "N")],
)
def test_an_unknown_word_takes_the_tag_of_words_that_look_like_it(word, tag):
    assert tag_of(word) == tag_of(word, ANY) == tag
    assert tag_of(word, RULES.replace("%unknown 1", "")) is None


def test_only_a_rare_word_may_take_a_new_tag():
    only_verbs = RULES.replace("W -> N [1] | V [1] | Name [1] | Number [1]", "W -> V [1]")
    assert (tag_of("hestur", only_verbs), tag_of("sól", only_verbs)) == ("V", None)


def verb_in(text):
    return Parser(read_rules(text)).parse("they will market the drug").tree.sentence().tags[2]


def test_a_common_noun_may_be_a_verb_unless_that_is_banned():
    assert verb_in(MARKET) == "V"
    assert verb_in(MARKET.replace("any", "10")) == "N"
    assert verb_in(MARKET + "V -> 'market' [0]") == "N"


def test_a_word_of_a_closed_class_is_slower_to_take_a_new_tag():
    lexicon = Parser(read_rules(MARKET)).tagger.lexicon

    def as_verb(word):
        return dict(zip(*lexicon.choices(word), strict=True))[lexicon.tags.index("V")]

    assert as_verb("market") > as_verb("this") + 1


def test_an_unknown_word_takes_after_the_word_that_shares_its_stem():
    text = """
    %weights counts
    %unknown any
    S -> N [1] | V [1]
    N -> 'hestur' [1] | 'hesti' [1] | 'hundur' [1] | 'hundi' [1] | 'fiskur' [1]
    V -> 'kallur' [1] | 'kalli' [1] | 'talur' [1] | 'tali' [1] | 'borður' [1]
    """
    assert (tag_of("fiski", text), tag_of("borði", text)) == ("N", "V")


def test_a_new_sign_is_taken_for_a_sign():
    text = ANY + "W -> Sign [1]\nSign -> '+' [5] | '%' [5]"
    assert tag_of("=", text) == "Sign"


@pytest.mark.parametrize("name", ["g.rules", "g.parquet"])
def test_an_induced_grammar_records_that_any_word_may_take_a_new_tag(name, tmp_path):
    save(induce(TREES[:20]), tmp_path / name)
    assert load(tmp_path / name).settings.unknown == "any"


@pytest.mark.parametrize("rules", [RULES, ANY], ids=["rare", "any"])
@pytest.mark.parametrize("word", ["bátur", "hestur", "sól"])
@pytest.mark.parametrize("pattern", ["'{}'", "..."])
def test_a_word_whose_tag_is_forbidden_gets_another(rules, word, pattern):
    text = f"{rules}%forbid N -> {pattern.format(word)}"
    assert tag_of(word, text) in ("V", "Name", "Number")
    copy = pickle.loads(pickle.dumps(Parser(read_rules(text)).tagger.lexicon))  # As to a worker.
    assert copy.tags.index("N") not in copy.choices(word)[0]


def test_an_unseen_tag_parses_as_its_nearest_and_is_kept():
    parse = Parser(induce(TREES)).parse(tagged("The/DT cook/NN-F sliced/VBD-3 a/DT pear/NN ./."))
    assert parse.complete and parse.backed_off
    assert str(parse.tree) == (
        "(TOP (S (NP (DT The) (NN-F cook)) (VP (VBD-3 sliced) (NP (DT a) (NN pear))) (. .)))"
    )


@pytest.mark.parametrize(("model", "stop"), [("patterns", " (. .))"), ("fragments", ")")])
def test_an_unseen_order_of_tags_gets_a_real_parse(model, stop):
    """No rule has a place for the full stop, and the models put it in different ones."""
    sentence = tagged("Sliced/VBD the/DT cook/NN ./. with/IN a/DT knife/NN the/DT")
    parse = Parser(grammar_of(TREES, model)).parse(sentence)
    assert parse.complete and parse.backed_off
    assert f"(NP (DT the) (NN cook){stop}" in str(parse.tree)
    assert not Parser(induce(TREES, "pcfg")).parse(sentence).complete


def inflected(tree):
    """Each tag refined by its word, as a morphological tag set would have it."""
    if tree.is_tag:
        form = zlib.crc32(tree.children[0].encode()) % 60 if tree.label.isalpha() else None
        return tree if form is None else tree._replace(label=f"{tree.label}-{form}")
    return Tree(tree.label, tuple(map(inflected, tree.children)))


def test_a_large_tag_set_gets_real_parses():
    """The default builds no pair of tags that it has not listed, and here most pairs are new."""
    train, test = ([*map(inflected, trees)] for trees in (TREES, TEST_TREES))
    known, needed = ({tag for t in trees for tag in t.sentence().tags} for trees in (train, test))
    assert len(known) > 150 and len(needed - known) > 30
    society = evolve(mutate(distribute(induce(train)), 200), 2)
    assert any(".class=" in str(rule) for rule in society.agents[0].knowledge)
    parses = list(Parser(select(society)).parse_all([tree.sentence() for tree in test], 1))
    assert all(parse.complete for parse in parses)
    assert score(test, [parse.tree for parse in parses]).f1 > 65

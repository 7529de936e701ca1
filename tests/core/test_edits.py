"""Hand edits hold through the stages, in the file and in the parses."""

import re

import numpy as np
import pytest
from pipelines import (
    TREES,
    numbers,
    pipe,
    result_of,
    row,
    rules_in_parses,
    spelled,
    tagged,
    text_of,
    unjudged,
    without,
)

from grammarlab.coverage import missing_rules
from grammarlab.formats.load import loads
from grammarlab.grammar.table import Comment
from grammarlab.parser import Parser
from grammarlab.tree import Sentence

EVOLVE = "evolve --generations 2"
MUTATE = "mutate --mutants 200"
PAPER = "--method paper --generations 2"
SENTENCES = [tree.sentence() for tree in TREES]
HAND_WRITTEN = """
S -> S . | NP VP | NP VP .  # clauses
NP -> DT NN | DT NNS | NP PP | NNP | PRP | NN | 'nobody'
VP -> VBD NP | VBD NP PP | 'yawned'
PP -> IN NP | 'ago' NP
"""


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("edits") / "train.mrg"
    path.write_text(text_of(TREES))
    return path


@pytest.fixture(scope="module")
def files(run, treebank):
    lines = {
        "pcfg": "induce --model pcfg",
        "markovized": "induce --model pcfg --horizontal 1",
        "parents": "induce --model pcfg --horizontal 1 --vertical 2",
        "patterns": "induce",
    }
    texts = {name: pipe(run, line, treebank.read_text()).decode() for name, line in lines.items()}
    society = unjudged(pipe(run, EVOLVE, texts["patterns"]))
    return texts | {"evolved": pipe(run, "select --voices 2 --keep-trees", society).decode()}


def comments_of(grammar):
    """On rules and on directives."""
    on_rules = zip(map(str, grammar.rules), grammar.rules.comments, strict=True)
    return {line: comment for line, comment in (*on_rules, *grammar.comments) if comment}


def erase(text, children):
    """Delete each line that has these children under an NP, whatever the NP's parent."""
    edited, lines = re.subn(
        rf"^(NP(\^\w+)? -> |.*\(NP ){children}( +[\[{{]|\)).*\n", "", text, flags=re.M
    )
    assert lines
    return edited


def edited(text):
    for children in (r"(PRP|\(PRP '\w+'\))", "NNP", "DT NNS"):
        text = erase(text, children)
    return text + (
        "# after the noun\n"
        "NP -> NN JJ [2]  # as in French\n"
        "NP -> NNP [7.5 * 0.123456 pinned]\n"
        "NP -> DT NNS [3]\n"
        "NN -> 'zest' [4]\n"
        "%forbid VP -> ... NP PP  # attach low\n"
        "%forbid NN -> 'bread'\n"
    )


@pytest.mark.parametrize(
    ("kind", "stages", "options"),
    [
        *((kind, f"{MUTATE} | {EVOLVE}", "") for kind in ("markovized", "patterns")),
        ("pcfg", f"distribute --agents 3 | {EVOLVE} | {MUTATE} | {MUTATE}", "--fittest"),
        ("parents", f"{EVOLVE} | {MUTATE}", ""),
        ("patterns", f"mutate {PAPER} | {EVOLVE}", "--fittest"),
        ("evolved", f"{MUTATE} | distribute | {EVOLVE}", ""),
    ],
)
def test_every_kind_of_edit_holds(run, files, kind, stages, options):
    society = pipe(run, stages, edited(files[kind]))
    grammar = result_of(run, f"select {options}", unjudged(society))

    table, lines = grammar.rules, spelled(grammar.rules)
    assert not [line for line in lines if re.fullmatch(r"NP(\^\w+)? -> PRP", line)]
    assert numbers(grammar, "NP -> NNP") == {(7.5, 0.123456)}
    assert spelled(table.take(table.pinned)) == {"NP -> NNP"}
    for rule, count in ("NP -> NN JJ", 2), ("NP -> DT NNS", 3), ("NN -> 'zest'", 4):
        assert {count for count, _ in numbers(grammar, rule)} == {count}
        assert not table.is_mutant[row(table, rule)]
    assert not [line for line in lines if line.startswith("NP -> NNP {if")]
    assert comments_of(grammar) == {
        "NP -> NN JJ": Comment("as in French", ("after the noun",)),
        "%forbid VP -> ... NP PP": Comment("attach low"),
    }
    banned = re.compile(r"(^VP(\^\w+)? ->|\(VP)( \w+)* NP PP($|\))|NN( ->)? 'bread'")
    assert not [*filter(banned.search, lines)]

    words = [Sentence(sentence.words, None) for sentence in SENTENCES[:20]]
    used = spelled(rules_in_parses(grammar, [*SENTENCES[2::2], *words]))
    assert not [rule for rule in used if banned.search(rule) and "bread" not in rule]
    assert "NN -> 'bread'" not in spelled(rules_in_parses(grammar, words))
    pronouns = [sentence for sentence in SENTENCES if "PRP" in sentence.tags][:5]
    assert "NP -> PRP" in spelled(rules_in_parses(loads(files[kind].encode()), pronouns))
    # Backing off may put any children together, unless they are banned.
    strict = grammar.with_settings(backoff=False)
    assert "NP -> PRP" not in spelled(rules_in_parses(strict, pronouns))
    odd = tagged("Marta/NNP sliced/VBD zest/NN aplenty/JJ ./.")
    assert "NP -> NN JJ" in spelled(rules_in_parses(grammar.subset(~table.is_mutant), [odd]))


def test_edits_to_fragments_steps_and_patterns_hold(run, files):
    text = without(without(files["markovized"], "NP{DT ...} -> NN NN"), "NP -> DT (...)")
    text += (
        "VP -> (VBD 'sliced') (NP DT JJ NN) [0.25]\n"
        "NP -> DT (...) [11 * 0.5 pinned]\n"
        "NP {if first='zest'} [* 1.01]  # faint\n"
        "PP {if first='with' and length='3'} [* 2.34567 pinned]\n"
        "NN {if first.suffix3='ter'} [* 0.54321 pinned]\n"
    )
    society = unjudged(pipe(run, f"{MUTATE} | {EVOLVE}", text))
    grammar = result_of(run, "select", society)
    assert "NP{DT ...} -> NN NN" not in spelled(grammar.rules)
    assert {c for c, _ in numbers(grammar, "VP -> (VBD 'sliced') (NP DT JJ NN)")} == {0.25}
    assert numbers(grammar, "NP -> DT (...)") == {(11, 0.5)}
    assert numbers(grammar, "NP {if first='zest'}") == {(1, 1.01)}
    assert numbers(grammar, "PP {if length='3' and first='with'}") == {(1, 2.34567)}
    assert numbers(grammar, "NN {if first.suffix3='ter'}") == {(1, 0.54321)}


def test_a_voice_taken_alone_leaves_behind_what_it_cannot_say(run, treebank):
    text = "%format 2\n%voice a left horizontal=0\n%voice b right horizontal=1 vertical=2\n"
    text += "%weights counts\nS -> NP VP . [9]\nNP -> DT NN [5]\nVP -> VBD NP [5]\n"
    text += "NP^S -> PRP [2]\nNP -> DT (...) [1]\nNP{DT ...} -> JJ NN [1]\n"
    text += "NP -> DT (...) {if first='a'} [* 2]\n%end rules\n"
    for line in (
        "select --voices 1",
        f"evolve --generations 1 --treebank {treebank} | select --agent 0",
    ):
        assert len(result_of(run, line, text).rules) == 3


def test_voices_that_share_a_backbone_stay_apart(run, treebank):
    text = "%voice a left horizontal=1\n%voice b left horizontal=1\n%weights counts\n"
    text += "S -> NP VP . [9]\nNP -> DT NN [a: 5, b: 7] | PRP [a: 2] | NNP [b: 3]\nVP -> VBD NP [5]"
    society = pipe(run, f"{EVOLVE} --treebank {treebank}", text)
    grammar = result_of(run, "select", unjudged(society))
    assert grammar.voices == loads(text.encode(), warn=len).voices
    rows = [row(grammar.rules, f"NP -> {children}") for children in ("DT NN", "PRP", "NNP")]
    np.testing.assert_equal(grammar.rules.counts[:, rows], [[5, 2, np.nan], [7, np.nan, 3]])


def test_a_deleted_pattern_is_not_learned_again(run, files):
    learned = loads(files["evolved"].encode())
    deleted = [rule for rule in spelled(learned.rules) if " {if " in rule and "='with'" in rule]
    text = files["evolved"]
    for rule in deleted:
        text = without(text, rule)
    grammar = result_of(run, f"{EVOLVE} | select --fittest", text)
    assert deleted and spelled(grammar.rules).isdisjoint(deleted)


def test_no_mutant_holds_a_deleted_step(run, files):
    text = without(files["markovized"], "NP{DT ...} -> JJ NN")
    mutants = spelled(loads(pipe(run, "mutate --mutants 600", text)).mutants)
    assert mutants and not [rule for rule in mutants if re.fullmatch("NP ->.* DT JJ NN", rule)]


@pytest.mark.parametrize(("kind", "weight"), [("pcfg", "0"), ("patterns", "26 * 0")])
def test_a_weight_of_zero_stays_zero(run, files, kind, weight):
    text = without(files[kind], "NP -> NP PP") + f"NP -> NP PP [{weight}]\n"
    text += "PP {if first='with'} [* 0]\n"
    grammar = result_of(run, "evolve --generations 1 --agents 1 | select --fittest", text)
    for rule in "NP -> NP PP", "PP {if first='with'}":
        assert {count * factor for count, factor in numbers(grammar, rule)} == {0}


def test_a_second_round_keeps_the_voices_and_drops_no_added_rule(run, files, treebank):
    before = loads(files["evolved"].encode())
    lines = files["evolved"].partition("%trees")[0].splitlines(keepends=True)
    others = [line for line in lines if line.split("[")[0].split() != ["NP", "->", "JJ", "JJ"]]
    text = "".join(others) + "NP -> JJ JJ [b: 1]\n"  # In place of the mutant of that shape.
    society = pipe(run, f"{EVOLVE} --seed 3 --treebank {treebank}", text)
    grammar = result_of(run, "select", unjudged(society))
    assert grammar.voices == before.voices
    counts = grammar.rules.counts[:, row(grammar.rules, "NP -> JJ JJ")]
    np.testing.assert_equal(counts, [np.nan, 1])


@pytest.mark.parametrize("stages", ["select", f"{EVOLVE} | select --fittest"])
def test_backing_off_does_not_undo_a_ban(run, files, stages):
    """The ban leaves no rule with this tag, and other tags must not stand in for it."""
    text = files["patterns"] + "%forbid NP -> ... CD ...\n%forbid NP -> ... XX ...\n"
    grammar = result_of(run, stages, text)
    sentences = [tagged(f"Marta/NNP sliced/VBD two/{tag} loaves/NNS ./.") for tag in ("CD", "XX")]
    used = spelled(rules_in_parses(grammar, sentences))
    assert not [rule for rule in used if re.match("NP ->.* (CD|XX)", rule)]


def test_guessing_does_not_undo_a_ban(run, files):
    grammar = result_of(run, "select", files["patterns"] + "%forbid NN -> 'waiter'\n")
    sentences = [Sentence(("The", "waiter", "arrived", "."), None), Sentence(("waiter",), None)]
    assert "NN -> 'waiter'" not in spelled(rules_in_parses(grammar, sentences))
    assert Parser(grammar).parse(sentences[0]).complete


@pytest.mark.parametrize(
    ("stages", "weighted"),
    [
        (f"{MUTATE} {{}} | {EVOLVE} {{}}", False),
        (f"{EVOLVE} {{}} | {MUTATE}", True),
        (f"mutate {PAPER} {{}}", False),
        (f"mutate {PAPER} {{}}", True),
    ],
)
def test_a_hand_written_grammar_gets_weights_and_the_rules_it_lacks(
    run, treebank, stages, weighted
):
    text = HAND_WRITTEN + "%forbid VP -> ... NP NP\nADJP -> RB JJ [pinned]\n"
    if weighted:
        text = "S -> NP VP . [0.9] | NP VP [0.1]\nNP -> DT NN [0.75] | 'nobody' [0.25]\n"
        text += "VP -> VBD NP [0.5] | 'yawned' [0.5]\n"
        text += "%forbid VP -> ... NP NP\nADJP -> RB JJ [1 pinned]\n"
    stages = stages.replace("{}", f"--treebank {treebank}")
    grammar = result_of(run, f"{stages} | select", text)
    assert (grammar.start, grammar.settings.weights) == ("S", "counts")
    assert set(loads(text.encode(), warn=len).rules) <= set(grammar.rules)
    assert {"NP -> DT JJ NN", "NN -> 'bread'"} <= spelled(grammar.rules)
    assert (
        "VP -> VBD NP NP" not in spelled(grammar.rules)
        and len(numbers(grammar, "ADJP -> RB JJ")) == 1
    )
    assert weighted or comments_of(grammar) == {"S -> S .": Comment("clauses")}
    missing = {rule for rules in missing_rules(grammar, TREES) for rule in rules}
    assert missing == {"VP -> VBD NP NP", "VP -> VBZ NP NP"}
    assert Parser(grammar).parse(Sentence(("nobody", "yawned"), None)).complete


def test_evolving_alone_adds_no_rule_to_a_hand_written_grammar(run, treebank):
    grammar = result_of(run, f"{EVOLVE} --treebank {treebank} | select --fittest", HAND_WRITTEN)
    assert set(grammar.rules) == set(loads(HAND_WRITTEN.encode(), warn=len).rules)
    weights = dict(zip(map(str, grammar.rules), grammar.relative_frequencies()[0], strict=True))
    assert weights["NP -> DT NN"] > weights["NP -> PRP"] > weights["NP -> 'nobody'"] > 0


def test_a_rule_deleted_from_a_filled_in_grammar_stays_out(run, treebank):
    text = pipe(run, f"{MUTATE} --treebank {treebank} | select --keep-trees", HAND_WRITTEN).decode()
    text = without(text, "NP -> DT JJ NN")
    grammar = result_of(run, f"{MUTATE} --treebank {treebank} | {EVOLVE} | select --fittest", text)
    assert "NP -> DT JJ NN" not in spelled(grammar.rules)

"""`.tag` is a word's tag in the sentence, and `.usual_tag` the likeliest by the lexicon alone."""

import json
from collections import Counter

import pytest
from paths import EXAMPLES, FIXTURES

import grammarlab as gl
from grammarlab.engine.tagging import lexicon_of, usual_tags
from grammarlab.errors import InputError
from grammarlab.formats.load import dump, load, loads
from grammarlab.formats.rulefile import read_rule, read_rules
from grammarlab.grammar.attributes import Source
from grammarlab.parser import Parser
from grammarlab.selection.fitting import roughly
from grammarlab.tree import Tree
from grammarlab.workbench.accounting import Accountant
from grammarlab.workbench.search import Query

TRAIN = EXAMPLES / "train.mrg"
# "can" is usually an NN, and so is "fish". "will" is only an MD.
RULES = """%weights counts
S -> PRP X X [1]
X -> MD [1] | NN [2] | VB [1]
PRP -> 'they' [1]
MD -> 'can' [2] | 'will' [2]
NN -> 'can' [4] | 'fish' [4]
VB -> 'fish' [2] | 'go' [2]
"""
MODAL = "MD {if before='they'} [* 5]\n"
TREES = """(S (PRP they) (X (MD will)) (X (VB fish)))
(S (PRP they) (X (MD can)) (X (VB fish)))
(S (PRP they) (X (NN can)) (X (NN fish)))
(S (NN can) (NN fish) (NN fish) (NN can))
"""


def grammar_with(lines, version=3):
    return read_rules(f"%format {version}\n{RULES}{lines}\n%end rules\n")


def tags(grammar, sentence):
    return " ".join(Parser(grammar).parse(sentence).tree.sentence().tags[1:])


@pytest.mark.parametrize(
    ("line", "after_can", "after_will"),
    [
        ("", "MD NN", "MD NN"),
        ("VB {if before.tag='MD'} [* 5]", "MD VB", "MD VB"),
        ("VB {if before.class='MD'} [* 1e9]", "MD VB", "MD VB"),
        ("NN {if before.tag='MD'} [* 0]", "MD VB", "MD VB"),
        ("VB {if before.usual_tag='MD'} [* 5]", "MD NN", "MD VB"),
        ("VB {if before.usual_class='NN' and first.usual_tag='NN'} [* 5]", "MD VB", "MD NN"),
        ("NN {if before.usual_tag='MD'} [* 0]", "MD NN", "MD VB"),
        ("%forbid NN {if before.usual_tag='MD'}", "MD NN", "MD VB"),
        ("VB {if before.settled_tag='MD'} [* 1e9]", "MD NN", "MD NN"),
    ],
)
def test_each_spelling_sees_its_own_tag(line, after_can, after_will):
    grammar = grammar_with(MODAL + line)
    assert tags(grammar, "they can fish") == after_can
    assert tags(grammar, "they will fish") == after_will


def test_a_ban_leaves_no_tag_to_a_word_that_has_no_other():
    parser = Parser(grammar_with("VB {if before.usual_tag='MD'} [* 0]"))
    assert parser.parse("they can go").complete and not parser.parse("they will go").complete


@pytest.mark.parametrize("sentence", ["they can fish", "they will fish", "they can/MD fish"])
def test_explain_counts_what_the_tagger_applied(sentence):
    lines = (
        "VB {if before.tag='MD'}",
        "VB {if before.usual_tag='MD'}",
        "VB {if first.usual_tag='NN'}",
    )
    parser = Parser(grammar_with("".join(f"{line} [* 3]\n" for line in lines)))
    plain, read = Parser(grammar_with("")), parser.sentence(sentence)
    tree = Tree("S", (Tree("PRP", ("they",)), *map(under_x, ("MD", "VB"), read.words[1:])))
    with_them, without = (Accountant(one).tags(tree, read)[-1][-1] for one in (parser, plain))
    tagged = parser.read(read)
    by_engine = parser.scorer.mean_uses(next(parser.scorer.weigh([tree], tagged)), tagged)
    for counts in Accountant(parser).counts(tree, read), by_engine:
        held = sum(counts.get(read_rule(line), 0) for line in lines)
        assert held == (1 if sentence == "they can fish" else 3)
        assert with_them / without == pytest.approx(3**held)


def under_x(tag, word):
    return Tree("X", (Tree(tag, (word,)),))


def test_search_and_inspect_find_usual_tags(run, tmp_path):
    line = "VB {if before.usual_tag='MD' and first.usual_tag='NN'}"
    (trees := tmp_path / "trees.mrg").write_text(TREES)
    assert run("search", line, trees, "--count").stdout == "1\n"
    assert run("search", "VB {if before.tag='MD'}", trees, "--count").stdout == "2\n"
    assert len(list(gl.search(line, iter(gl.read_treebank(trees))))) == 1
    gl.save(grammar_with(f"{line} [* 2]"), path := tmp_path / "g.rules")
    listed = json.loads(run("inspect", path, "--rule", line, "--treebank", trees, "--json").stdout)
    assert len(listed["rules"][0]["examples"]) == 1
    path.write_text(RULES.replace("'can' [2]", "'can' [20]"))
    assert run("search", line, trees, "--count", "--grammar", path).stdout == "2\n"
    old = run("search", "VB {if before.tag='MD' and first.tag='NN'}", trees)
    assert not old.stdout and "write first.usual_tag='NN'" in old.stderr


def test_generate_sees_usual_tags():
    line = "VB {if first.usual_tag='NN'}"
    for tree in gl.generate(grammar_with(""), 20, using=line):
        assert "(VB fish)" in str(tree)
    said = " ".join(map(str, gl.generate(grammar_with(f"%forbid {line}"), 50)))
    assert "(VB go)" in said and "(VB fish)" not in said


def test_the_uses_of_learned_patterns_on_tags_are_what_search_finds():
    trees = gl.read_treebank(TRAIN)[:60]
    grammar = gl.select(gl.evolve(gl.induce(trees), generations=1))
    table = grammar.rules
    lines = [rule for rule in table if rule.reads(Source.USUAL_TAG)]
    uses = table.uses[table.positions(lines)].tolist()
    assert any(n for rule, n in zip(lines, uses, strict=True) if "first.usual_tag" in str(rule))
    queries = (Query(line, grammar=grammar) for line in lines[::10])
    found = [sum(len(hit.matches) for hit in one.hits(trees)) for one in queries]
    assert roughly(found).tolist() == uses[::10]


@pytest.mark.parametrize("name", ["1/consensus", "1/pmpg", "2/voices", "2/edited"])
def test_the_workbench_has_the_parsers_usual_tags(name):
    grammar = load(FIXTURES / f"format-{name}.rules")
    words = [*sorted(grammar.words), "Zyzzyvas", "unheard"]
    assert usual_tags(lexicon_of(grammar), words) == Parser(grammar).tagger.usual(words, {})


@pytest.mark.parametrize(
    "line",
    [
        "X -> VB {if first.usual_tag='NN'}",
        "VB {if parent='X' and first.usual_class='NN'}",
        "X {if before='a' and after='b' and first.settled_tag='NN'}",
    ],
)
def test_only_a_label_alone_tests_usual_and_settled_tags(line):
    with pytest.raises(InputError, match="is for a label alone"):
        read_rule(line)


@pytest.mark.parametrize("version", [1, 2])
def test_older_files_are_respelled(version):
    old = """VB {if before.tag='MD' and first.class='NN'} [* 3]  # 7 uses  # mine
    VB {if before.usual_tag='MD' and first.usual_class='NN'} [* 2]
    MD {if after.tag='MD'} [* 0]
    NN -> NN NN [1]
    NN {if before.tag='PRP'} [* 4]
    X {if first.tag='VB'} [* 5]
    VB {if parent='X' and before.tag='MD'} [* 7]"""
    grammar = grammar_with(old, version)
    for one in grammar, loads(dump(grammar)), loads(dump(grammar, "new.parquet")):
        table = one.rules.take(one.rules.is_pattern)
        assert dict(zip(map(str, table), table.factors[0].tolist(), strict=True)) == {
            "VB {if before.usual_tag='MD' and first.usual_class='NN'}": 6,
            "MD {if after.usual_tag='MD'}": 0,
            "NN {if before.usual_tag='PRP'}": 4,
            "NN {if before.settled_tag='PRP'}": 4,
            "X {if first.tag='VB'}": 5,
            "VB {if parent='X' and before.tag='MD'}": 7,
        }
        assert one.forbidden == (read_rule("MD {if after.tag='MD'}"),)
        assert (
            Counter(table.uses.tolist())[7] == [c.beside for c in table.comments].count("mine") == 1
        )


@pytest.mark.parametrize("name", ["1/society", "1/grammar", "2/society", "2/grammar"])
def test_older_parquet_files_are_respelled(name):
    value = load(FIXTURES / f"format-{name}.parquet")
    tables = [agent.knowledge for agent in value.agents] if "society" in name else [value.rules]
    on_tags = [rule for table in tables for rule in table if rule.label in ("NN", "VBD", "JJ")]
    assert any(rule.reads(Source.USUAL_TAG) for rule in on_tags)
    assert not any(rule.reads(Source.TAG) for rule in on_tags)


def test_diff_shows_the_word_that_a_usual_tag_moved(run, tmp_path):
    before, after, trees = (tmp_path / name for name in ("a.rules", "b.rules", "trees.mrg"))
    before.write_text(RULES)
    after.write_text(RULES + "VB {if before.usual_tag='MD'} [* 5]")
    trees.write_text("they will fish\n")
    shown = run("diff", before, after, "--on", trees).stdout
    assert "follows a word usually tagged MD" in shown and "they will [VB fish]" in shown

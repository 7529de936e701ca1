import re

import owls
import pytest
from pipelines import grammar_of
from shell_blocks import ROOT, run_blocks, shell_blocks

import grammarlab as gl
from grammarlab.examples import copy_examples
from grammarlab.formats.rulefile import read_rules, write_rules
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar.rules import Kind, spell_word
from grammarlab.tree.spans import unmatched
from grammarlab.workbench.trial import Trial

EXAMPLES = ROOT / "examples"
LOW = read_tree(owls.LOW.replace("of", "on"))
BARE = "S -> NP VP\nNP -> NN | DT NN | NP PP\nVP -> VB NP | VB NP PP\nPP -> IN NP\n"
LEXICON = (
    "NN -> 'owls' [.5] | 'feathers' [.5]\nDT -> 'the' [1]\nVB -> 'catch' [1]\nIN -> 'on' [1]\n"
)
PCFG = (
    "S -> NP VP [1]\nNP -> NN [.5] | DT NN [.5]\nVP -> VB NP [.3] | VB NP PP [.7]\n"
    f"PP -> IN NP [1]\n{LEXICON}"
)


def pasted(text, *lines):
    return gl.Parser(read_rules("\n".join(map(str, (text, *lines))), warn=lambda _: None))


def parsed(parser, tree, tagged=False):
    return parser.parse(tree.sentence() if tagged else tree.sentence().words).tree


@pytest.fixture(scope="module")
def train():
    return gl.read_treebank(EXAMPLES / "train.mrg")[:120]


@pytest.fixture(scope="module")
def dev():
    return gl.read_treebank(EXAMPLES / "test.mrg")[:30]


@pytest.fixture(scope="module")
def text(train):
    return write_rules(gl.induce(train))


@pytest.mark.parametrize(
    ("rules", "tree"),
    [
        (owls.BEFORE, LOW),
        (owls.AFTER, read_tree(owls.LOW.replace("catch", "put").replace("of", "on"))),
        (owls.AFTER + "NP -> ... PP ... {if PP.first='on'} [* 0.001]", LOW),
        (owls.AFTER.replace("[* 9]", "[* 1e9]"), read_tree("(S (NP (NN owls)) (VP (VB water)))")),
        (owls.BEFORE, read_tree("(S (VP (VB catch) (NP (NN mice))))")),
        (PCFG, LOW),
        (BARE + "NN -> 'owls' | 'feathers'\nDT -> 'the'\nVB -> 'catch'\nIN -> 'on'", LOW),
        ("S -> S 'and' S [.4] | 'la' [.6]", read_tree("(S (S la) and (S (S la) and (S la)))")),
        ("S -> S 'and' S [.4] | 'la' [.6]", read_tree("(S (S (S la) and (S la)) and (S la))")),
    ],
)
def test_a_pasted_proposal_gives_the_tree_and_has_no_line_to_spare(rules, tree):
    before = pasted(rules)
    proposals, parse = gl.propose(before, tree), before.parse(tree.sentence().words)
    assert bool(proposals) == (parse.tree != tree or not parse.complete)
    for proposal in proposals:
        assert parsed(pasted(rules, proposal), tree) == tree
        for line in proposal.lines:
            rest = pasted(rules, *(other for other in proposal.lines if other != line))
            parse = rest.parse(tree.sentence().words)
            assert parse.tree != tree or not parse.complete


@pytest.mark.parametrize("model", ["patterns", "pcfg", "fragments", "pmpg"])
def test_the_wrong_parses_of_each_model_get_a_fix(train, dev, model):
    text = write_rules(grammar_of(train[:60], model)).partition("%trees")[0]
    parser = pasted(text)
    wrong = [tree for tree in dev if parsed(parser, tree) != tree][:3]
    assert len(wrong) == 3
    for tree in wrong:
        (proposal,) = gl.propose(parser, tree, most=1)
        assert parsed(pasted(text, proposal), tree) == tree


def test_one_wrong_attachment_takes_one_mild_line():
    first, second, third = gl.propose(read_rules(owls.BEFORE), LOW)
    assert str(first) == "VP -> ... PP ... {if PP.before='feathers' and PP.first='on'} [* 0.2]"
    assert str(second) == "NP -> ... PP ... {if PP.first='on'} [* 5]"
    assert len(third.lines) == 1


THAT = """%weights counts
S -> NP VP [1]
NP -> PRP [9] | DT NN [9] | NP SBAR [2]
VP -> VB NP [1] | VB [1]
SBAR -> IN S [9] | WDT S [1]
PRP -> 'i' [9] | 'we' [9]
VB -> 'like' [9] | 'saw' [9]
NN -> 'idea' [9] | 'owl' [1]
DT -> 'the' [9] | 'that' [2]
IN -> 'that' [9]
WDT -> 'that' [1]
WDT {if first='that'} [* 1e-5]
"""
RELATIVE = read_tree(
    "(S (NP (PRP i)) (VP (VB like) (NP (NP (DT the) (NN owl)) "
    "(SBAR (WDT that) (S (NP (PRP we)) (VP (VB saw)))))))"
)


@pytest.mark.parametrize("treebank", [(), (RELATIVE,)])
def test_a_strong_proposal_leaves_other_uses_of_its_word_alone(treebank):
    before, proposals = pasted(THAT), gl.propose(pasted(THAT), RELATIVE, treebank)
    assert proposals
    for proposal in proposals:
        after = pasted(THAT, proposal)
        assert parsed(after, RELATIVE) == RELATIVE
        for other in "i like that idea", "we like the idea that i saw":
            assert after.parse(other).tree == before.parse(other).tree


def test_no_milder_factor_would_do(text, dev):
    parser = pasted(text)
    cases = [(text, tree) for tree in dev if parsed(parser, tree) != tree][:4]
    for rules, tree in (*cases, (THAT, RELATIVE)):
        (proposal,) = gl.propose(pasted(rules), tree, most=1)
        for line in (line for line in proposal.lines if line.rule.kind is Kind.PATTERN):
            rest = [other for other in proposal.lines if other != line]
            tenth = max(line.weight / 10, 1) if line.weight > 1 else min(line.weight * 10, 1)
            assert parsed(pasted(rules, *rest, line._replace(weight=tenth)), tree) != tree


def test_no_line_undoes_a_ban():
    assert gl.propose(pasted(owls.BEFORE, "NP -> NP PP [0]"), LOW) == []


def changes(before, after, trees, tagged):
    """By parsing every sentence with both."""
    found = {"fixed": (), "broken": (), "better": (), "worse": ()}
    for n, tree in enumerate(trees):
        parses = (parsed(parser, tree, tagged) for parser in (before, after))
        old, new = (len(unmatched(p, tree)) + len(unmatched(tree, p)) for p in parses)
        if old != new:
            name = ("better" if new else "fixed") if new < old else "worse" if old else "broken"
            found[name] += (n,)
    return found


@pytest.mark.parametrize("tagged", [False, True])
def test_effects_are_those_of_parsing_everything(text, dev, tagged):
    parser = pasted(text)
    attaching = [n for n, tree in enumerate(dev) if ")) (PP (IN with)" in str(tree)]
    number = next(n for n in attaching if parsed(parser, dev[n], True) != dev[n])
    proposals = gl.propose(parser, dev[number], dev, tagged=tagged)
    gains = [proposal.effect.gain for proposal in proposals]
    assert proposals[0].effect.harm == min(proposal.effect.harm for proposal in proposals)
    assert gains[1:] == sorted(gains[1:], reverse=True) and max(gains) > 0
    assert len(Trial(parser, dev).within_reach(proposals[0].lines[0].rule)) < len(dev) / 2
    for proposal in proposals:
        expected = changes(parser, pasted(text, proposal), dev, tagged)
        assert number in expected["fixed"]
        for name, numbers in expected.items():
            assert getattr(proposal.effect, name) == tuple(n for n in numbers if n != number)


def test_a_survey_ranks_the_kinds_and_proposes_what_helps(text, dev):
    parser = pasted(text)
    survey = gl.survey_errors(parser, dev)
    assert survey.right == sum(parsed(parser, tree) == tree for tree in dev)
    sizes = [len(kind.examples) for kind in survey.kinds]
    assert sizes == sorted(sizes, reverse=True)
    helped = [kind for kind in survey.kinds if kind.proposal]
    assert {"attachment", "tag"} <= {kind.kind for kind in helped}
    for kind in helped:
        effect, expected = (
            kind.proposal.effect,
            changes(parser, pasted(text, kind.proposal), dev, False),
        )
        assert expected == {name: getattr(effect, name) for name in expected} and effect.gain > 0
        assert kind.examples[0].number in effect.fixed + effect.better
    given = gl.survey_errors(parser, dev, tagged=True, proposals=False)
    assert given.kinds and all(kind.kind != "tag" and not kind.proposal for kind in given.kinds)


@pytest.fixture
def files(tmp_path):
    (tmp_path / "g.rules").write_text(owls.BEFORE)
    (tmp_path / "dev.mrg").write_text(f"{LOW}\n\n{owls.HIGH}\n{owls.LOW}\n(S (DT the) (DT the))\n")
    return tmp_path / "g.rules", tmp_path / "dev.mrg"


def test_explain_prints_proposals_that_can_be_pasted_whole(run, files):
    output = run("explain", files[0], LOW, "--treebank", files[1], "--proposals", 6).stdout
    blocks = output.partition("to the grammar:\n\n")[2].split("\n\n")
    assert len(blocks) == 6 and all(parsed(pasted(owls.BEFORE, b), LOW) == LOW for b in blocks)
    assert "Proposal 1. Other sentences: fixes 0, breaks 0\n" in output
    assert "fixes 1, breaks 1 (line 3)\n  NP -> ... PP ... [* 5]" in output
    assert "Proposal" not in run("explain", files[0], LOW, "--proposals", 0).stdout
    assert "Proposal" not in run("explain", files[0], owls.HIGH).stdout


def test_explain_lists_the_errors_on_a_treebank(run, files):
    output = run("explain", files[0], "--treebank", files[1]).stdout
    assert output.startswith("4 sentences: 1 parsed just right, 2 errors\n")
    assert "no errors counted: 1 (line 5)" in output
    assert "Attachment: 2 errors (100%) in 2 sentences" in output
    assert "treebank  [VP catch [NP [NP the feathers] [PP of water]]]" in output
    assert "Best proposal: mends 2 of these. Sentences: fixes 2, breaks 0" in output


def test_explain_says_what_it_lacks(run, files):
    assert "give a sentence" in run("explain", files[0]).stderr
    assert "add --intended" in run("explain", files[0], "owls", "--treebank", files[1]).stderr


def test_the_manual_does_what_it_says(tmp_path, monkeypatch, capsys):
    copy_examples(tmp_path / "demo")
    run_blocks(shell_blocks("docs/errors.md"), tmp_path / "demo")
    monkeypatch.chdir(tmp_path / "demo")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/errors.md").read_text(), re.S)
    exec(code, {})
    assert "\nattachment " in capsys.readouterr().out


@pytest.mark.parametrize("word", ["o'er", "5'2\"", "#1", "İLE", "می\u200cرود", "-LRB-", "a\x1bb"])
def test_a_printed_proposal_holds_any_word(run, tmp_path, word):
    rules, tree = f"{owls.BEFORE}IN -> {spell_word(word)} [9]\n", owls.LOW.replace("of", word)
    (tmp_path / "g.rules").write_text(rules, "utf-8")
    output = run("explain", tmp_path / "g.rules", tree, "--proposals", 1).stdout
    block = output.partition("to the grammar:\n\n")[2].split("\n\n")[0]
    assert "PP.first=" in block and str(parsed(pasted(rules, block), read_tree(tree))) == tree

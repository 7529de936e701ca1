"""From CoNLL-U to a grammar and back, judged by the official tools of Universal Dependencies."""

import io
import json
import random
import re
from pathlib import Path

import pytest
from dependency_trees import AWKWARD, CROSSING, OTHER, SIMPLE, TREEBANK, conllu
from udtools import Validator, udeval

import grammarlab as gl
from grammarlab.errors import InputError
from grammarlab.suite_learning.conflicts import contradictions


@pytest.fixture(autouse=True)
def files(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ud.conllu").write_text(TREEBANK, "utf-8")
    assert run("induce", "ud.conllu", "-o", "ud.rules").code == 0


def parsed(run, text, *options):
    result = run("parse", "ud.rules", "--format", "conllu", *options, stdin=text)
    assert result.code == 0, result.stderr
    return result.stdout


def is_valid(text):
    Path("checked.conllu").write_text(text, "utf-8")
    return Validator(level=2, output=None).validate_files(["checked.conllu"]).passed()


def column(text, number):
    return [line.split("\t")[number] for line in text.split("\n") if "\t" in line]


def blanked(text, *columns):
    rows = [line.split("\t") for line in text.split("\n")]
    return "\n".join("\t".join("_" if i in columns else c for i, c in enumerate(r)) for r in rows)


def test_the_rules_name_relations_and_the_file_says_what_it_is():
    text = Path("ud.rules").read_text("utf-8")
    assert "\n%cleaned dependencies\n" in text
    assert "\nVERBP-Fin -> nsubj-L VERB-Fin obj-R punct-R " in text
    assert "\nNOUNP-Nom -> det-L NOUN-Nom " in text
    assert "\nacl:relcl~nsubj-R -> VERBP-Fin " in text


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TREEBANK.replace("\n", "\r\n"),
        TREEBANK.rstrip(),
        "\n# a title\n\n" + TREEBANK.replace("\n\n", "\n" + "\t" * 9 + "\n\n"),
        TREEBANK.replace("\n", " \n"),
        SIMPLE.replace("\t", " ") + AWKWARD + CROSSING.replace("\t", "   ") + OTHER,
    ],
)
def test_files_as_people_save_them_give_the_same_trees(run, saved):
    assert run("trees", stdin=saved).stdout == run("trees", "ud.conllu").stdout != ""


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("3\tnsubj", "1\tnsubj", "[34]", "lead back to it"),
        ("0\troot", "3\troot", 5, "'ruft' lead back to it"),
        ("3\tnsubj", "_\tnsubj", 4, "'Eule' has the head _"),
        ("3\tnsubj", "7\tnsubj", 4, "from 1 to 4"),
        ("3\tnsubj", "3\t_", 4, "has the relation _"),
        ("3\tpunct", "0\tpunct", 6, "second root, beside word 3"),
        ("\tnsubj\t_", "\tnsubj", 4, "10 columns, but this has 9"),
        ("4\t.", "1\t.", 6, "expected word 4, not 1"),
    ],
)
def test_a_broken_sentence_gets_its_line_or_is_skipped(run, old, new, line, message):
    Path("bad.conllu").write_text(SIMPLE.replace(old, new) + OTHER, "utf-8")
    with pytest.raises(InputError, match=f"bad.conllu, line {line}: .*{message}"):
        gl.read_treebank("bad.conllu")
    assert run("trees", "bad.conllu", "--skip-bad").stdout == run("trees", stdin=OTHER).stdout


@pytest.mark.parametrize("kind", ["auto", "trees"])
def test_parsing_keeps_every_other_column_and_comment(run, kind):
    given = TREEBANK if kind == "trees" else blanked(TREEBANK, 6, 7)
    assert parsed(run, given, "--input", kind) == TREEBANK


def test_the_parser_never_sees_heads(run):
    assert parsed(run, SIMPLE.replace("2\tdet", "1\tobj")) == SIMPLE


def test_tags_are_predicted_where_they_are_lacking_or_set_aside(run):
    assert parsed(run, blanked(SIMPLE, 3, 5, 6, 7)) == SIMPLE
    assert parsed(run, SIMPLE.replace("NOUN", "ADV"), "--input", "conll") == SIMPLE


def test_a_part_of_speech_needs_no_features_or_may_have_new_ones(run):
    for given in blanked(OTHER, 5), OTHER.replace("Masc", "Neut"):
        result = run("parse", "ud.rules", "--format", "conllu", stdin=given)
        assert (result.stdout, result.stderr) == (given, "")
    tagged = "Der/DET Kauz/NOUN sieht/VERB den/DET Turm/NOUN ./PUNCT"
    assert column(parsed(run, tagged, "--input", "tagged"), 7) == column(OTHER, 7)


def test_text_gets_its_comments_and_spacing(run):
    assert parsed(run, "Die Eule ruft.", "--input", "text") == SIMPLE.replace("= a", "= 1")


def test_words_come_out_as_typed_and_not_as_the_lexicon_spells_them(run):
    known = TREEBANK.replace("\tzu\t", '\t"\t').replace("\tdem\t", "\tgeht's\t")
    assert run("induce", "-o", "ud.rules", stdin=known).code == 0
    text = "Die „Eule“ [ruft], geht’s."
    found = parsed(run, text, "--language", "de")
    assert column(found, 1) == ["Die", "„", "Eule", "“", "[", "ruft", "]", ",", "geht’s", "."]
    assert f"# text = {text}\n" in found and is_valid(found)


def test_any_words_get_a_valid_tree(run):
    lines = "Die Eule ruft . Die Eule ruft .\n\n. . zu ( zu\nTurm\n# 10\u00a0000 _ Ka\u0308uze\n"
    assert is_valid(parsed(run, lines, "--input", "words"))
    grammar = gl.load("ud.rules")
    seen = grammar.subset(~grammar.rules.is_mutant)
    gl.save(seen.with_settings(unknown=None, backoff=False), "ud.rules")
    chunked = parsed(run, lines, "--input", "words")
    assert is_valid(chunked) and "dep" in column(chunked, 7)
    assert not is_valid(chunked.replace("\t0\troot", "\t1\tdep"))


def random_treebank(rng):
    """The same words, whatever the generator."""
    rows = []
    for size in range(1, 14):
        order = rng.sample(range(1, size + 1), size)
        heads = {word: rng.choice(order[:rank] or [0]) for rank, word in enumerate(order)}
        for n in range(1, size + 1):
            relation = rng.choice(["obl", "obl:arg", "punct"]) if heads[n] else "root"
            rows.append(f"{n} w{n} {rng.choice(['X', 'PUNCT'])} _ {heads[n]} {relation}")
        rows.append("")
    return conllu("\n".join(rows))


@pytest.mark.parametrize("seed", range(3))
def test_the_scores_are_those_of_the_official_scorer(run, seed):
    rng = random.Random(seed)
    gold, parses = (random_treebank(rng) + AWKWARD for _ in range(2))
    Path("gold.conllu").write_text(gold, "utf-8")
    ours = json.loads(run("evaluate", "gold.conllu", "--json", stdin=parses).stdout)
    loaded = (udeval.load_conllu(io.StringIO(text), "", {}) for text in (gold, parses))
    theirs = udeval.evaluate(*loaded)
    for key, name in ("uas", "UAS"), ("las", "LAS"), ("tag_accuracy", "UPOS"):
        assert ours[key] == pytest.approx(100 * theirs[name].f1)
    assert 0 < ours["las"] < ours["uas"] < 100


def test_scores_by_relation_by_sentence_and_against_other_parses(run):
    Path("other.conllu").write_text(TREEBANK.replace("3\tobj", "3\tobl"), "utf-8")
    options = "ud.conllu", "other.conllu", "--by-label", "--by-sentence", "--against", "ud.conllu"
    report = json.loads(run("evaluate", *options, "--json").stdout)
    assert [row["las"] for row in report["by_sentence"]] == pytest.approx([100, 100, 100, 500 / 6])
    assert {row["label"]: row["precision"] for row in report["by_label"]}["obl"] == 50
    assert report["against"]["uas"]["difference"]["value"] == 0
    assert report["against"]["las"]["difference"]["value"] == pytest.approx(-100 / 23)
    shown = run("evaluate", *options)
    assert "LAS" in shown.stdout and not shown.stderr


def test_parses_in_brackets_are_scored_and_counted_as_dependencies(run):
    trees = run("trees", "ud.conllu").stdout
    assert json.loads(run("evaluate", "ud.conllu", "--json", stdin=trees).stdout)["las"] == 100
    Path("ud.mrg").write_text(trees, "utf-8")
    for name in "ud.conllu", "ud.mrg":
        society = gl.distribute("ud.rules", trees=name)
        assert set(society.grammar.rules) == set(gl.load("ud.rules").rules)


def test_diff_gives_the_las_that_evaluate_gives(run):
    Path("other.rules").write_text("%include ud.rules\n%forbid obj-R -> ...\n")
    Path("bare.conllu").write_text(re.sub("#.*\n", "", OTHER + SIMPLE), "utf-8")
    parses = run("parse", "other.rules", "bare.conllu", "--format", "conllu").stdout
    las = json.loads(run("evaluate", "bare.conllu", "--json", stdin=parses).stdout)["las"]
    diff = "diff", "ud.rules", "other.rules", "--on", "bare.conllu"
    assert las < 100 and f"On bare.conllu: LAS 100.00 => {las:.2f}," in run(*diff).stdout
    assert "Sentence 1, worse: LAS 100.0 => " in run(*diff).stdout
    assert json.loads(run(*diff, "--json").stdout)["on"]["after"]["las"] == pytest.approx(las)


def test_phrases_and_dependencies_are_not_mixed(run):
    Path("owls.mrg").write_text("(S (NP (NNS Owls)) (VP (VBP hoot)))")
    assert "treebanks of one kind" in run("induce", "owls.mrg", "ud.conllu").stderr
    run("induce", "owls.mrg", "-o", "owls.rules")
    for command in (
        ("distribute", "owls.rules", "--treebank", "ud.conllu"),
        ("parse", "owls.rules", "ud.conllu", "--format", "conllu"),
    ):
        result = run(*command)
        assert result.code == 2 and "not one of dependencies" in result.stderr
    result = run("distribute", "ud.rules", "--treebank", "owls.mrg")
    assert result.code == 2 and "name no relations" in result.stderr
    with pytest.raises(InputError, match="name no relations"):
        gl.distribute("ud.rules", trees=gl.read_treebank("owls.mrg"))


def test_dependencies_stay_so_in_brackets_and_in_a_list(run):
    trees = run("trees", "ud.conllu").stdout
    assert run("induce", stdin=trees).stdout == Path("ud.rules").read_text("utf-8")
    assert run("search", "nsubj -> NOUNP", "-c", stdin=trees).stdout == "3\n"
    listed = [*gl.read_treebank("ud.conllu")]
    for given in listed, trees.splitlines():
        assert set(gl.induce(given).rules) == set(gl.load("ud.rules").rules)
        assert "dependencies" in gl.induce(given).cleaning
        assert gl.score(given, listed).las == 100


def test_no_word_of_dependencies_in_brackets_is_taken_for_a_trace(run):
    trees = run("trees", stdin=SIMPLE.replace("Eule", "*pro*")).stdout
    assert run("trees", stdin=trees).stdout == trees and "*pro*" in trees


def test_python_keeps_the_record():
    grammar = gl.induce("ud.conllu")
    assert "dependencies" in grammar.cleaning
    parse = gl.Parser(grammar).parse("Die Eule ruft .")
    assert gl.as_dependencies(parse.tree).heads == (1, 2, -1, 2)
    assert gl.score("ud.conllu", [parse, None, None, None]).las == pytest.approx(400 / 23)


def test_search_needs_no_sides_and_points_to_the_line(run):
    found = run("search", "VERBP -> nsubj VERB obj ...", "ud.conllu", "-n").stdout
    line = TREEBANK.split("\n").index("# sent_id = d") + 1
    assert found.startswith(f"ud.conllu:{line}:") and found.count("\n") == 1
    assert run("search", "NOUNP-Nom -> det-L NOUN-Nom", "ud.conllu", "-c").stdout == "3\n"


def test_what_a_search_finds_is_still_dependencies(run):
    found = run("search", "obj", "ud.conllu")
    assert found.stdout == run("trees", stdin=OTHER).stdout and "function" not in found.stderr
    assert run("search", "obj", "ud.conllu", "--phrase").stdout.startswith("(obj-R (NOUNP-Acc ")
    assert [hit.matches[0].node.label for hit in gl.search("obj", "ud.conllu")] == ["obj-R"]


@pytest.mark.parametrize(
    ("query", "remedy"),
    [("VERBP -> ... nsubj-L ...", "try VERBP-Fin"), ("obj {if first.tag='DET'}", "first.class")],
)
def test_a_search_that_cannot_match_says_why(run, query, remedy):
    assert remedy in run("search", query, "ud.conllu").stderr


def test_mutate_makes_no_label_of_a_short_mark():
    grammar, told = gl.load("ud.rules").with_settings(unknown=None, backoff=False), []
    cases = [
        "[obj den Turm] sieht Der Kauz .",
        "Der Kauz schläft/VERB-Fin .",
        "Die Eule ruft/VERB Eule Die",
    ]
    grown = gl.mutate(grammar, suite=cases, notice=told.append)
    assert {rule.label for rule in grown.rules} == {rule.label for rule in grammar.rules}
    assert "schläft" in grown.words and "for obj, write one such as obj-R" in "".join(told)
    assert gl.test(gl.mutate(grammar, suite=(whole := ["[obj-L den Turm] sieht ."])), whole)


def test_a_file_in_the_wrong_place_is_named(run):
    for command in "convert", "evolve":
        assert "this is CoNLL-U; `grammarlab induce`" in run(command, "ud.conllu").stderr
    assert "is a file; put --suite, --treebank" in run("explain", "ud.rules", "ud.conllu").stderr


def test_a_drawing_stacks_the_features(run):
    rows = [row.split() for row in run("draw", stdin=SIMPLE).stdout.splitlines()]
    below = rows[rows.index(["DET", "NOUN", "VERB", "PUNCT+_"]) + 1]
    assert below[:3] == ["+Case=Nom", "+Case=Nom", "+VerbForm=Fin"]
    assert ">+Gender=Fem<" in run("draw", "--format", "svg", stdin=SIMPLE).stdout


def test_marks_need_no_sides_and_no_features(run):
    Path("suite").write_text(
        "[nsubj Der Kauz] sieht/VERB [NOUNP den Turm] .\n*Der Kauz sieht [nsubj den Turm] .\n"
        "*Die Eule/VERB ruft .\n"
    )
    assert json.loads(run("test", "ud.rules", "suite", "--json").stdout)["passed"] == 3
    assert column(parsed(run, "Die Eule ruft/VERB ."), 7) == column(SIMPLE, 7)


@pytest.mark.parametrize("line", ["[nsubj Die Eule] ruft.", "Die Eule ruft/VERB."])
def test_a_line_with_marks_is_tokenized_as_in_a_suite(run, line):
    found = parsed(run, line)
    assert column(found, 1) == ["Die", "Eule", "ruft", "."] and is_valid(found)
    assert column(parsed(run, "Sie ruft, [obj Die Eule]."), 7)[4] == "obj"


def test_a_relation_stands_for_its_subtypes(run):
    for query, count in ("obl", 1), ("obl:arg", 1), ("acl", 1), ("obl:tmod", 0):
        found = run("search", query, "ud.conllu", "-c")
        assert int(found.stdout) == count and ("no tree" in found.stderr) == (not count)
    assert gl.test(gl.load("ud.rules"), ["Die Eule ruft [acl die wacht]"])
    assert "(acl:relcl~nsubj-R" in run("parse", "ud.rules", stdin="Sie ruft [acl die wacht]").stdout


def test_a_tag_may_be_typed_as_its_class_or_in_full(run):
    tags = "NOUN", "NOUN-Nom", "NOUN+Case=Nom+Gender=Fem", "NOUN-Acc"
    report = gl.test("ud.rules", [f"Die Eule/{tag} ruft/VERB-Fin." for tag in tags])
    assert [one.passed for one in report.outcomes] == [True, True, True, False]
    assert not [*contradictions([one.case for one in report.outcomes[:3]])]


AMBIGUOUS = conllu("""
1 Kauz NOUN Gender=Masc|Number=Sing 0 root
2 klein ADJ Gender=Masc 1 amod
3 Eule NOUN Gender=Fem|Number=Sing 1 appos

1 Kauz NOUN Gender=Masc|Number=Sing 0 root
2 klein ADJ Gender=Fem 3 amod
3 Eule NOUN Gender=Fem|Number=Sing 1 appos
""")


@pytest.mark.parametrize("factor", [0, 0.001, 0.2])
def test_one_line_makes_an_adjective_agree_with_its_noun(run, factor):
    """A ban, a strong factor and a weak one each take another way through the parser."""
    rules = run("induce", stdin=AMBIGUOUS + AMBIGUOUS.replace("Fem", "Neut")).stdout
    Path("ud.rules").write_text(rules, "utf-8")
    # The last has features that no word of the treebank has.
    given = AMBIGUOUS + AMBIGUOUS.replace("Gender=Fem", "Degree=Pos|Gender=Com")
    assert column(parsed(run, given), 6)[1::3] == ["1"] * 4
    line = f"amod-R {{if first.Gender != before.Gender}} [* {factor}]\n"
    Path("ud.rules").write_text(rules.replace("%end rules", line + "%end rules"), "utf-8")
    assert parsed(run, given) == given


def test_features_can_be_searched_for(run):
    def count(pattern):
        return int(run("search", pattern, "ud.conllu", "-c", "--phrase").stdout)

    assert count("det-L {if first.Case='Nom'}") == 3
    assert count("det {if first.Case in ('Dat' 'Acc')}") == 2
    assert count("NOUNP -> ... det NOUN ... {if det.first.Gender = NOUN.first.Gender}") == 4
    assert count("case {if first.Case='_' and after.Case != '_'}") == 1


def test_games_find_agreement():
    rng = random.Random(0)

    def sentence(genders):
        """Between two nouns of different gender, an adjective goes with that of its own."""
        one, other = rng.sample(genders, 2)
        own, head = rng.choice([(one, 1), (other, 3)])
        return conllu(
            f"1 n NOUN Gender={one} 0 root\n2 a ADJ Gender={own} {head} amod\n"
            f"3 n NOUN Gender={other} 1 appos"
        )

    Path("train.conllu").write_text("".join(sentence("ABCD") for _ in range(80)))
    Path("test.conllu").write_text("".join(sentence("ABCDEF") for _ in range(20)))
    before, test = gl.induce("train.conllu"), gl.read_treebank("test.conllu")

    def las(grammar):
        return gl.score(test, gl.Parser(grammar).parse_all(t.sentence() for t in test)).las

    after = gl.select(gl.evolve(before))
    assert any(re.search(r"Gender !?= \S+Gender", str(rule)) for rule in after.rules)
    assert las(before) < 90 < las(after)

import json
import re

import pytest

OAK = "(TOP (S (NP (N oaks)) (VP (V grow))))"
ELM = "(TOP (S (NP (A élms)) (VP (V fall) (NP (N here)))))"
FLAT = "(TOP (S (A élms) (V fall) (N here)))"

EVALB_NAMES = {
    "Bracketing Recall": "recall",
    "Bracketing Precision": "precision",
    "Bracketing FMeasure": "f1",
    "Complete match": "exact_match",
    "Average crossing": "average_crossing",
    "No crossing": "no_crossing",
    "2 or less crossing": "at_most_two_crossing",
    "Tagging accuracy": "tag_accuracy",
    "Number of sentence": "sentences",
}


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.mrg").write_bytes(f"{OAK}\n\n{ELM}\n".encode())
    return tmp_path / "gold.mrg"


def figures(run, *args, stdin=""):
    result = run("evaluate", *args, "--json", stdin=stdin)
    assert result.code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("failure", ["", "()", "(())", "(TOP)"])
def test_a_failed_parse_keeps_its_place(run, gold, failure):
    report = figures(run, gold, stdin=f"{failure}\n{ELM}\n\n")
    assert (report["sentences"], report["failed"], report["precision"]) == (2, 1, 100)
    assert report["recall"] == pytest.approx(400 / 7)


def test_layout_and_wrappers_do_not_matter(run, gold):
    parses = f"\n{OAK.replace('TOP', '')}\n\n{ELM.replace('TOP', 'ROOT')}".replace(" (V", "\n  (V")
    assert figures(run, gold, stdin=parses)["exact_match"] == 100


def test_piped_parses_are_utf8_whatever_the_gold_is(run, gold):
    gold.write_bytes(ELM.encode("latin-1"))
    assert figures(run, gold, "--encoding", "latin-1", stdin=ELM)["f1"] == 100


@pytest.mark.parametrize(
    ("parses", "says"),
    [
        (f"{OAK}\n", "1 parses for 2 gold trees"),
        (f"{OAK}\n{ELM}\n{OAK}\n", "3 parses for 2 gold trees"),
        (f"{ELM}\n{OAK}\n", "same sentences"),
        ("", "earlier command"),
        ("oaks grow\nelms fall\n", "plain sentences"),
    ],
)
def test_parses_that_do_not_fit_are_refused(run, gold, parses, says):
    result = run("evaluate", gold, stdin=parses)
    assert (result.code, result.stdout) == (2, "") and says in result.stderr


def test_one_sentence_with_other_words_is_a_warning(run, gold):
    result = run("evaluate", gold, stdin=f"{OAK}\n{OAK}\n")
    assert result.code == 0 and "in sentence 2" in result.stderr


def test_tables(run, gold):
    parses = f"{OAK}\n{FLAT}".replace("VP", "[bold]\x1b")
    result = run("evaluate", gold, "--by-label", "--by-sentence", "--against", gold, stdin=parses)
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "2 3 25.00 100.00 40.00 1 4 1 0 ok" in rows
    assert "NP 33.33 100.00 50.00 1 3 1" in rows
    assert r"[bold]\x1b 0.00 0.00 0.00 0 0 1" in rows
    assert "F1 54.55 54.55" in rows
    assert any(row.startswith("F1 54.55 [40.0, 66.7] 100.00 [100.0, 100.0] -45.45") for row in rows)


def test_only_unseen(run, gold, tmp_path):
    grammar = tmp_path / "oak.rules"
    grammar.write_text("TOP -> S\nS -> NP VP\nNP -> N\nVP -> V\nN -> 'oaks'\nV -> 'grow'\n")
    options = ["--grammar", grammar, "--only-unseen", "--by-sentence"]
    report = figures(run, gold, *options, stdin=f"{OAK}\n{FLAT}")
    assert [row["sentence"] for row in report["by_sentence"]] == [2]
    assert report["f1"] == 40


def test_only_unseen_needs_a_grammar(run, gold):
    result = run("evaluate", gold, gold, "--only-unseen")
    assert result.code == 2 and "--grammar" in result.stderr


def assert_sentences_agree(report, results):
    rows = [line.split() for line in results.splitlines() if re.match(r"( +[\d.]+){12}$", line)]
    keys = ["sentence", "length", "recall", "precision", "matched", "gold", "test", "crossing"]
    keys += ["words", "right_tags"]
    for row, ours in zip(rows, report["by_sentence"], strict=True):
        assert ours["status"] == {"0": "ok", "1": "other words", "2": "no parse"}[row.pop(2)]
        if ours["status"] == "ok":
            assert [round(ours[key], 2) for key in keys] == [float(value) for value in row[:-1]]


def test_evalb_figures_on_real_parses(run, shared):
    gold, parses = shared / "corpora/wsj-sample/dev.mrg", shared / "evalb/wsj-dev.tst"
    report = figures(run, gold, parses, "--by-sentence")
    results = (shared / "evalb/wsj-dev.rsl").read_text()
    assert_sentences_agree(report, results)
    for name, key in EVALB_NAMES.items():
        theirs = [float(value) for value in re.findall(rf"{name} += +(\S+)", results)]
        assert [round(report[key], 2), round(report["short"][key], 2)] == theirs


def test_evalb_own_sample(run, shared):
    gold, parses, params, results = (
        shared / f"evalb/sample.{suffix}" for suffix in ("gld", "tst", "prm", "rsl")
    )
    report = figures(run, gold, parses, "--params", params, "--by-sentence")
    assert_sentences_agree(report, results.read_text())


@pytest.fixture
def evaluate_texts(run, tmp_path):
    def evaluate_texts(gold, parses, *options, params=None):
        (tmp_path / "gold").write_text(gold)
        if params is not None:
            (tmp_path / "params").write_text(params)
            options += ("--params", tmp_path / "params")
        result = run("evaluate", tmp_path / "gold", "--json", *options, stdin=parses)
        return json.loads(result.stdout), result.stderr

    return evaluate_texts


def test_function_tags_count_when_asked_and_are_never_ignored_in_silence(evaluate_texts):
    gold = "(S (NP-SBJ-1 (N cats)) (V chase) (NP-OBJ (N mice)))"
    swapped = "(S (NP-OBJ (N cats)) (V chase) (NP-SBJ (N mice)))"
    bare = "(S (NP (N cats)) (V chase) (NP (N mice)))"
    scores, notes = evaluate_texts(gold, swapped)
    assert scores["matched"] == 3 and "--keep-functions" in notes
    assert evaluate_texts(gold, swapped, "--keep-functions")[0]["matched"] == 1
    assert evaluate_texts(gold, gold.replace("-1", "-2"), "--keep-functions")[0]["matched"] == 3
    assert "--keep-functions" not in evaluate_texts(gold, bare)[1]
    assert "the parses have none" in evaluate_texts(gold, bare, "--keep-functions")[1]


@pytest.mark.parametrize("root", ["S1", "VROOT", "ROOT", ""])
def test_no_root_is_a_bracket(evaluate_texts, root):
    scores, _ = evaluate_texts(f"({root} (NP (N a) (N b)))", f"({root} (VP (N a) (N b)))")
    assert (scores["gold"], scores["test"], scores["matched"]) == (1, 1, 0)


def test_categories_with_a_hyphen_stay_apart(evaluate_texts):
    scores, _ = evaluate_texts("(S (grup-nom (N a)) (V b))", "(S (grup-verb (N a)) (V b))")
    assert scores["f1"] == 50


def test_parameter_lines_may_end_in_a_comment(evaluate_texts):
    params = "LABELED 0 # spans alone\nCUTOFF_LEN 7# words\nDELETE_LABEL X  ## why not\n--\n"
    scores, _ = evaluate_texts("(S (X (N a)) (N b))", "(VP (N a) (N b))", params=params)
    assert (scores["f1"], scores["short"]["max_words"]) == (100, 7)


def test_an_equal_label_is_deleted_on_phrases_but_not_on_words(evaluate_texts):
    params = "DELETE_LABEL X\nEQ_LABEL X Y # the same\n"
    gold, parse = "(S (Y (N a)) (A (N b) (Y c)))", "(S (N a) (A (N b)) (Y c))"
    scores, _ = evaluate_texts(gold, parse, params=params)
    assert (scores["gold"], scores["test"], scores["matched"]) == (2, 2, 1)


def test_parses_lose_their_lemmas_with_the_gold_trees(evaluate_texts):
    gold = "( (IP (N Öldur-alda) (V rísa-rísa)) (ID A,1))"
    for parse in ("(TOP (IP (N Öldur) (V rísa)))", "(TOP (IP (N Öldur-alda) (V rísa-rísa)))"):
        assert evaluate_texts(gold, parse, "--lemmas")[0]["f1"] == 100

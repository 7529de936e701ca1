import json
import math
import os
import signal
import subprocess
import sys
import threading
from itertools import count, islice

import nltk
import pytest

from grammarlab.cli import console, waiting
from grammarlab.errors import GrammarlabError
from grammarlab.formats.nltk_parser import NltkParser
from grammarlab.formats.rulefile import read_rules
from grammarlab.parser import Parser
from grammarlab.ranking import Ranking
from grammarlab.tree import Sentence
from grammarlab.tree.constraints import annotated
from grammarlab.workers.threads import batches, stream

RULES = """\
S -> NP VP [1.0]
NP -> N [0.8] | NP PP [0.2]
VP -> V NP [0.6] | VP PP [0.4]
PP -> P NP [1.0]
N -> 'owls' [0.5] | 'mice' [0.25] | 'talons' [0.25]
V -> 'catch' [1.0]
P -> 'with' [1.0]
"""
SHORT, LONG = "owls catch mice", "owls catch mice with talons"
TREE = "(S (NP (N owls)) (VP (V catch) (NP (N mice))))"


@pytest.fixture
def grammar(tmp_path):
    (tmp_path / "owls.pcfg").write_text(RULES)
    return tmp_path / "owls.pcfg"


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("jobs", [1, 3])
def test_line_for_line(run, grammar, jobs):
    lines = [SHORT, "", "owls catch bats", "owls " * 1001, "mice mice", SHORT]
    result = run("parse", grammar, "--jobs", jobs, stdin="\n".join(lines))
    trees = result.stdout.splitlines()
    assert result.code == 0 and len(trees) == 6
    assert (trees[0], trees[1], trees[5]) == (TREE, "", TREE)
    assert "(X bats)" in trees[2] and trees[3].count("owls") == 1001
    assert "3 of 6 lines had no full parse" in result.stderr
    assert "line 3: unknown word: bats" in result.stderr
    assert "line 4: 1,001 words are over the limit" in result.stderr


def test_only_the_first_causes_are_listed(run, grammar):
    messages = run("parse", grammar, stdin="bats\n" * 9).stderr
    assert messages.count("unknown word") == 5 and "and 4 more" in messages


def test_backing_off_is_counted_and_has_no_probability(run, grammar):
    grammar.write_text(RULES + "%backoff")
    text = "catch/V owls/N\nowls/N catch/VBP mice/N\nowls/N catch/V mice/N"
    result = run(
        "parse", grammar, "--input", "tagged", "--format", "jsonl", "--kbest", 2, stdin=text
    )
    assert "2 of 3 lines got a parse only by backing off" in result.stderr
    found = records(result)
    assert [one["logprob"] is None for one in found] == [True, True, False]
    assert "(VBP catch)" in found[1]["tree"] and all(one["kbest"] for one in found)


def test_misplaced_input_is_named(run, grammar, tmp_path):
    (tmp_path / "text").write_text(SHORT)
    for args, says in [
        ((tmp_path / "text", grammar), "order of the arguments"),
        ((grammar, grammar), "name the grammar first"),
        (("-",), "cannot both come from standard input"),
        ((grammar, "--count", "--kbest", 2), "leave out --kbest"),
    ]:
        result = run("parse", *args, stdin=RULES)
        assert (result.code, result.stdout) == (2, "") and says in result.stderr


def test_a_grammars_brackets_fit_a_sentences(run, grammar):
    grammar.write_text("E -> '(' E ')' | 'x'")
    (record,) = records(run("parse", grammar, "--format", "jsonl", stdin="( x )"))
    assert record["tree"] == "(E -LRB- (E x) -RRB-)" and record["posterior"] == 1


def test_kbest_and_count(run, grammar):
    blocks = run("parse", grammar, "--kbest", 5, stdin=f"{LONG}\n{SHORT}\n").stdout.split("\n\n")
    assert [len(block.splitlines()) for block in blocks] == [2, 1, 0]
    assert blocks[0].startswith("(S (NP (N owls)) (VP (VP")
    text = f"{LONG}\n\nbats\n{'owls ' * 1001}"
    assert run("parse", grammar, "--count", stdin=text).stdout == "2\n\n0\n?\n"


def test_jsonl(run, grammar):
    text = f"{LONG}\n\nbats"
    good, blank, bad = records(run("parse", grammar, "--format", "jsonl", stdin=text))
    assert [good["tree"], "", bad["tree"]] == run("parse", grammar, stdin=text).stdout.splitlines()
    common = 0.8**3 * 0.6 * 0.5 * 0.25**2
    assert good["logprob"] == pytest.approx(math.log(0.4 * common))
    assert good["sentence_logprob"] == pytest.approx(math.log(0.6 * common))
    assert {"label": "VP", "start": 1, "end": 3, "confidence": 0.666667} in good["brackets"]
    assert blank["tree"] is None and blank["failure"] is None
    assert (bad["failure"], bad["logprob"]) == ("unknown word: bats", None)


def test_given_tags_leave_out_the_words_probabilities(run, grammar):
    result = run("parse", grammar, "--input", "trees", "--format", "jsonl", stdin=TREE)
    assert records(result)[0]["logprob"] == pytest.approx(math.log(0.8 * 0.6 * 0.8), abs=1e-6)


def test_a_unary_cycle(run, grammar):
    grammar.write_text("S -> A [1.0]\nA -> A [0.3] | S [0.3] | 'ash' [0.4]")
    (record,) = records(run("parse", grammar, "--format", "jsonl", "--kbest", 40, stdin="ash"))
    assert (record["tree"], record["posterior"]) == ("(S (A ash))", 0.4)
    assert record["sentence_logprob"] == 0 and len(record["kbest"]) == 40
    assert run("parse", grammar, "--count", stdin="ash").stdout == "inf\n"


def test_the_published_counts_of_atis(run, shared):
    lines = (shared / "grammars/atis_sentences.txt").read_text("latin-1").splitlines()
    counts, texts = zip(*(line.split(" : ") for line in lines if line[:1].isdigit()), strict=True)
    args = shared / "grammars/atis.cfg", "--count", "--encoding", "latin-1"
    assert len(counts) == 98
    assert run("parse", *args, stdin="\n".join(texts)).stdout.split() == list(counts)


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_trees_come_at_once_and_the_end_is_clean(run, grammar, ending):
    run("parse", grammar, stdin=SHORT)  # Compiles the kernels, which would print a notice.
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "grammarlab", "parse", grammar, "--jobs", "2"]
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        print(SHORT, file=process.stdin)
        assert process.stdout.readline() == TREE + "\n"
        if ending == "interrupt":
            os.kill(process.pid, signal.SIGINT)
        else:
            process.stdout.close()
            print(SHORT, file=process.stdin)
        assert process.wait(120) == (130 if ending == "interrupt" else 141)
        assert not process.stderr.read().strip()


def test_streams_read_only_so_far_ahead():
    numbers = count()
    assert list(islice(stream(abs, numbers, jobs=2), 500)) == list(range(500))
    assert next(numbers) < 600


def test_batches_keep_the_order_and_an_error_its_turn():
    def items():
        yield from range(100)
        raise GrammarlabError("bad line")

    found = []
    with pytest.raises(GrammarlabError):
        for batch in batches(items(), 8):
            assert 1 <= len(batch) <= 8
            found += batch
    assert found == list(range(100))


def test_the_nltk_interface_agrees_with_nltks_own_parser():
    pcfg = nltk.PCFG.fromstring(RULES)
    parser, theirs = NltkParser(pcfg, kbest=5), nltk.InsideChartParser(pcfg).parse_all(LONG.split())
    ours = parser.parse_all(LONG.split())
    assert isinstance(parser, nltk.parse.ParserI) and parser.grammar() is pcfg
    assert list(map(nltk.Tree.convert, ours)) == list(map(nltk.Tree.convert, theirs))
    assert [tree.prob() for tree in ours] == pytest.approx([tree.prob() for tree in theirs])
    assert NltkParser(pcfg).parse_one(["bats"]) is None
    tagged = [("bats", "N"), ("eat", "V"), ("moths", "N")]
    assert NltkParser(pcfg).parse_one(tagged).pos() == tagged
    assert parser.parse_all(LONG) == ours
    with pytest.raises(GrammarlabError, match="list of words"):
        parser.parse(["bats", ("eat", "V")])


def test_a_sentence_is_a_string_or_a_list_and_values_print_briefly():
    parser = Parser(read_rules(RULES))
    given = [SHORT, SHORT.split(), list(zip(SHORT.split(), "NVN", strict=True))]
    assert [str(parser.parse(sentence).tree) for sentence in given] == [TREE] * 3
    long = SHORT + " with talons" * 30
    values = parser, parser.parse(long), Ranking(parser, long), Ranking(parser, long).kbest(1)
    assert all(len(repr(value)) < 250 for value in values)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["a b", ""], "'a b' holds white space; split it"),
        (["owls", "mice\n"], "holds white space"),
        (["owls", ""], "word 2 is empty"),
        (Sentence([" ", "owls"]), "word 1 is empty"),
        ([("owls", "")], "'' cannot be a tag"),
        ([("owls", "N N")], "'N N' cannot be a tag"),
        ([("owls", None)], "None cannot be a tag"),
        ([(3, "N")], "3 is not a string"),
        (Sentence("owls catch", "N"), "2 words and 1 tag"),
        (annotated(["owls"], [("N P", 0, 1)]), "'N P' cannot be a tag or a label"),
        (None, "a sentence is a string"),
        (b"owls", "a sentence is a string"),
    ],
)
def test_a_sentence_that_would_write_a_broken_tree_is_refused(given, cause):
    with pytest.raises(GrammarlabError, match=cause):
        Parser(read_rules(RULES)).parse(given)


def test_a_word_may_hold_the_spaces_that_treebanks_and_grammars_give_it():
    assert Parser(read_rules("S -> 'New York' 'wakes'")).parse(["New York", "wakes"]).complete
    tagged = [("barn\u00a0owls", "N"), ("catch", "V"), ("mice", "N")]
    assert str(Parser(read_rules(RULES)).parse(tagged).tree) == TREE.replace("owls", tagged[0][0])


@pytest.mark.parametrize("given", [SHORT, SHORT.encode(), Sentence(SHORT), None])
def test_one_sentence_is_not_taken_for_many(given):
    with pytest.raises(GrammarlabError, match="put a single sentence in a list"):
        Parser(read_rules(RULES)).parse_all(given)


def test_the_parser_gives_the_same_best_trees_as_the_command(run, grammar):
    parser, sentence = Parser(read_rules(RULES)), SHORT + " with talons"
    best = parser.kbest(sentence, 5)
    assert len(best) == 2 and sum(one.share for one in best) == pytest.approx(1)
    written = run("parse", grammar, "--kbest", "5", stdin=sentence).stdout
    assert written == "".join(f"{one.tree}\n" for one in best) + "\n"
    with pytest.raises(GrammarlabError, match="1 or more"):
        parser.kbest(sentence, 0)


@pytest.mark.parametrize("directive", ["", "%backoff"])
def test_another_tag_set_is_named(run, grammar, directive):
    grammar.write_text(RULES + directive)
    result = run("parse", grammar, "--input", "tagged", stdin="owls/NOUN catch/VERB mice/NOUN")
    assert result.stdout == "(S (NOUN owls) (VERB catch) (NOUN mice))\n"
    assert (
        "line 1: the tags (NOUN VERB) are of another tag set than the grammar's (N "
        in result.stderr
    )


def test_a_long_sentence_shows_that_it_is_being_parsed(run, grammar, monkeypatch):
    """Its parse waits for the second notice, so no clock decides."""
    notices, heard, parse = [], threading.Semaphore(0), Parser.parse

    def slow(parser, sentence):
        assert len(sentence.words) < 100 or all(heard.acquire(timeout=60) for _ in range(2))
        return parse(parser, sentence)

    monkeypatch.setattr(Parser, "parse", slow)
    monkeypatch.setattr(console, "notice", lambda text: (notices.append(text), heard.release()))
    monkeypatch.setattr(waiting, "PATIENCE", 0.01)
    monkeypatch.setattr(waiting, "INTERVAL", 0.01)
    result = run("parse", grammar, stdin=f"{SHORT}\n{SHORT}{' with talons' * 60}\n")
    assert len(result.stdout.splitlines()) == 2 and len(notices) >= 2
    assert all(text.startswith("line 2: still parsing 123 words") for text in notices)

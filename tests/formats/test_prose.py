import json
import subprocess
import sys
import textwrap
import threading
from difflib import SequenceMatcher

import pytest

import grammarlab as gl
from grammarlab.errors import InputError
from grammarlab.formats.prose import split_text
from grammarlab.formats.sentences import parse_sentences
from grammarlab.formats.treebank import read_treebank
from grammarlab.tokenization.detection import is_untokenized

PENN = frozenset(
    [
        "``",
        "''",
        "`",
        "'",
        "n't",
        "'s",
        "-LCB-",
        "-RCB-",
        "--",
        "...",
        "Calif.",
        "No.",
        "1\\/2",
        "US$",
        "long-eared",
        "-",
        "it",
    ]
)
GRAMMAR = """S -> V NEG V N C ADV P | N V P
V -> 'Do' | 'touch' | 'hoot'
NEG -> "n't"
N -> 'it' | 'Owls'
C -> ','
ADV -> 'please'
P -> '.'
"""


def split(text, lexicon=PENN, **options):
    return [" ".join(one.words) for one in split_text(text.split("\n"), lexicon, **options)]


@pytest.mark.parametrize(
    ("text", "lexicon", "words"),
    [
        ('"Don’t," she said (twice).', PENN, "`` Do n't , '' she said -LRB- twice -RRB- ."),
        ("“Go”—or ‘stay’…", PENN, "`` Go '' -- or ` stay ' ..."),
        ("“Go” [now]", {'"', "[", "]"}, '" Go " [ now ]'),
        ('"Go" {now}', {"“", "”", "-LCB-", "-RCB-"}, "“ Go ” -LCB- now -RCB-"),
        ("„Geh“ «va»", PENN, "`` Geh '' `` va ''"),
        ('"Go" [now]', (), '" Go " [ now ]'),
        ("I can’t pay US$5, or 1/2.", PENN | {"can't"}, "I can't pay US$ 5 , or 1\\/2 ."),
        ("The owls' well-known wood", PENN, "The owls ' well-known wood"),
        ("Owls of Calif.", PENN, "Owls of Calif. ."),
        ("A well-known e-mail", {"-", "e-mail"}, "A well - known e-mail"),
        (
            "Ask R&D (a@b.org, http://b.org/?a).",
            (),
            "Ask R&D -LRB- a@b.org , http://b.org/?a -RRB- .",
        ),
        ("cafe\u0301 wo\u00adod\u200bowl", {"café", "wood"}, "café wood owl"),
    ],
)
def test_words_are_spelled_as_the_lexicon_spells_them(text, lexicon, words):
    assert split(text, lexicon) == [words]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. Oak left Calif. Monday.", "Did he?", '"Yes!"', "He paid 3.50 (a lot!)."],
        ["See No. 5 and fig. 2, resp. the map.", "I said no.", "Owls hoot."],
        ["Owls live in the U.S.", "They hoot."],
        ["owls hoot.", "mice hide."],
    ],
)
@pytest.mark.parametrize("between", [" ", "\n", "\n\n"])
def test_sentence_ends(sentences, between):
    text = between.join(sentences)
    found = split_text(text.split("\n"), PENN)
    assert [text[one.offsets[0][0] : one.offsets[-1][1]] for one in found] == sentences


def test_a_sentence_runs_over_lines_but_not_out_of_a_heading_or_over_a_blank_line():
    text = "Owls\nThe owls of the wood met Dr.\nOak and old\nfriends. They left\n\nand slept"
    assert split(text) == [
        "Owls",
        "The owls of the wood met Dr. Oak and old friends .",
        "They left",
        "and slept",
    ]
    assert split("They left\nand slept", wrapped=False) == ["They left", "and slept"]


def test_a_finished_sentence_does_not_wait_for_the_next_line():
    lines = iter(["Owls hoot.", "Mice hide."])
    assert next(split_text(lines)).words == ("Owls", "hoot", ".")
    assert next(lines) == "Mice hide."


@pytest.mark.parametrize(
    "line", ["Don't touch it", "Yes, please", "I saw Mary.", "Why not?", 'Say "when"']
)
def test_plainly_untokenized_text_is_split_with_one_note(line):
    notices = []
    found = list(parse_sentences([line, line], "auto", "a", notices.append, lambda: PENN))
    assert [" ".join(one.words) for one in found] == split(line) * 2
    assert len(notices) == 1 and "--input words" in notices[0]
    assert next(parse_sentences([line], "words")).words == tuple(line.split())


@pytest.mark.parametrize(
    "lines",
    [
        ["Owls of Calif.", "", "Acme Inc.", "3,000 owls at 9 a.m.", "rock 'n' roll", "f(x) 1."],
        ["Yahoo! fell , sadly, today"],
        ["亀 が 眠る 。", "インターナショナル"],
    ],
)
def test_tokenized_input_is_never_changed(lines):
    assert list(parse_sentences(lines, "auto", lexicon=lambda: PENN)) == list(
        parse_sentences(lines)
    )


def test_a_word_that_the_grammar_has_is_no_sign_of_text():
    assert is_untokenized("Ask Yahoo!", lambda word: False)
    assert not is_untokenized("Ask Yahoo!", {"Yahoo!"}.__contains__)


@pytest.mark.parametrize("kind", ["text", "auto"])
@pytest.mark.parametrize("line", ["亀が池で眠る。", "เต่าตัวนั้นนอนหลับอยู่ในสระน้ำทั้งวัน"])
def test_a_script_without_spaces_gets_a_message(line, kind):
    with pytest.raises(InputError, match=r"line 2: .*without spaces.*segmenter"):
        list(parse_sentences(["", line], kind))
    assert split("We saw Kyoto (京都).") == ["We saw Kyoto -LRB- 京都 -RRB- ."]


@pytest.fixture
def grammar(tmp_path):
    (tmp_path / "owls.cfg").write_text(GRAMMAR)
    return tmp_path / "owls.cfg"


@pytest.mark.parametrize("options", [[], ["--input", "text"]])
def test_parse_gives_offsets_and_explain_takes_text(run, grammar, options):
    text = "Owls hoot.\n\n                    Don't touch it,\nplease. Owls please."
    result = run("parse", grammar, "--format", "jsonl", *options, stdin=text)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["complete"] for record in records] == [True, True, False]
    for record in records:
        assert [text[start:end] for start, end in record["offsets"]] == record["words"]
    assert result.stderr.count("not tokenized") == (not options)
    assert "sentence 3" in result.stderr
    explained = run("explain", grammar, "Owls hoot.", *options)
    assert explained.stdout == run("explain", grammar, "Owls hoot .").stdout != ""
    assert "2 sentences" in run("explain", grammar, "Owls hoot. Owls hoot.", *options).stderr


def test_tokenized_input_does_not_load_the_splitters():
    program = (
        "import sys; from grammarlab.formats.sentences import parse_sentences;"
        "list(parse_sentences(['Owls hoot .'], 'auto')); sys.exit('sentencex' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Pay €40, ₹1,000 or 5¢.", "Pay € 40 , ₹ 1,000 or 5 ¢ ."),
        (
            "Warm😋👍🏽🇫🇷 1️⃣👩\u200d🍳 bread! 😋 Eat.",
            "Warm 😋 👍🏽 🇫🇷 1️⃣ 👩\u200d🍳 bread ! 😋|Eat .",
        ),
        ("1. Open it.\n2. Wait. 3. Go.", "1 . Open it .|2 . Wait .|3 . Go ."),
        ("a) Open\nb) shut\niv. go\n• sit", "a -RRB- Open|b -RRB- shut|iv . go|• sit"),
        ("It shut.[4][a] It ran.¹ In 5 m².", "It shut . [ 4 ] [ a ]|It ran . ¹|In 5 m² ."),
        ("वह है। یہ ہے۔ Նա եկավ։", "वह है ।|یہ ہے ۔|Նա եկավ ։"),
        ("Buy rope, etc. I did at 5 p.m. I ran.", "Buy rope , etc. .|I did at 5 p.m. .|I ran ."),
        ("The '90s had 'em, 'odd' or not.", "The '90s had 'em , ` odd ' or not ."),
        ('"Go. Now." It is 5" long. Do.', "`` Go .|Now . ''|It is 5 '' long .|Do ."),
        ("Do not miss. Cheap too.", "Do not miss .|Cheap too ."),
        ("An invest-\nment, long-\neared.", "An investment , long-eared ."),
        ("An it-\nit Anglo-\nSaxon pre-\nand so.", "An it-it Anglo-Saxon pre- and so ."),
    ],
)
def test_text_as_people_write_it(text, sentences):
    assert split(text, PENN - {"-"}) == sentences.split("|")


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", "Es war am 3. Oktober im 19. Jahrhundert .|Er ist 25 .|Sie nicht ."),
        ("de-AT", "Der 2. Zug fährt z.B. heute ."),
        ("cs", "Přišel 3. října .|To je ."),
        ("fr", "M. Roy voit l' homme .|Oui ."),
    ],
)
def test_other_languages(language, sentences):
    text = sentences.replace(" .", ".").replace("' ", "'").replace("|", " ")
    assert split(text, (), language=language) == sentences.split("|")


def test_the_commands_take_a_language(run, grammar):
    text = "Das war am 3. Oktober."
    assert run("parse", grammar, "--count", stdin=text).stdout == "0\n0\n"
    assert run("parse", grammar, "--count", "--language", "de", stdin=text).stdout == "0\n"
    assert "2 sentences" not in run("explain", grammar, text, "--language", "de").stderr
    assert "no language code" in run("parse", grammar, "--language", "German", stdin=text).stderr


def guessed(lines):
    found = parse_sentences(lines, "auto", lexicon=lambda: PENN | {".", "what"})
    return [" ".join(one.words) for one in found]


QUERIES = [
    "find me a quiet hotel",
    "I need a double room with a view of the sea for two nights",
    "which of the museums near the old harbour are open today",
    "",
    "It sells a cassette/CD player .",
]


@pytest.mark.parametrize("place", range(len(QUERIES)))
@pytest.mark.parametrize("odd", ["what's the nearest station", "Well, what's that"])
def test_one_odd_line_leaves_the_others_alone(place, odd):
    before, after = QUERIES[:place], QUERIES[place:] * 200
    assert guessed([*before, odd, *after]) == [*before, *split(odd), *after]


@pytest.mark.parametrize("width", [60, 72, 100])
def test_wrapped_prose_is_joined_without_being_told(width):
    text = (
        "The council said last week that the new bridge over the river would need more money than "
        "the town could raise. Nobody in New York or anywhere else was surprised by that, it seems."
    )
    assert guessed([*textwrap.wrap(text, width), "", "It fell."]) == [*split(text), "It fell ."]


@pytest.mark.parametrize("line", ["what's the nearest station", "Owls hoot.", "owls hoot " * 7])
def test_a_guess_answers_before_the_next_line_arrives(line):
    lines = iter([line, "next"])
    next(parse_sentences(lines, "auto", lexicon=lambda: PENN | {"."}))
    assert next(lines) == "next"


def test_a_sender_who_waits_for_a_held_line_is_told_why(monkeypatch):
    monkeypatch.setattr("grammarlab.formats.sentences.PATIENCE", 0)
    told = threading.Event()

    def lines():
        yield QUERIES[1]
        assert told.wait(30)

    def notice(message):
        if "line 1: this may be wrapped" in message:
            told.set()

    (found,) = parse_sentences(lines(), "auto", notice=notice, lexicon=lambda: {"."})
    assert " ".join(found.words) == QUERIES[1]


def test_a_guess_takes_a_tag_only_from_the_lexicon_and_python_reads_as_the_command(run, grammar):
    parser = gl.Parser(gl.load(grammar))
    lines = ["Don't touch it, please.", "Owls hoot.", "Owls hoot/ADV .", "Owls hoot/V ."]
    trees = [str(parser.parse(line).tree) for line in lines]
    assert trees == run("parse", grammar, stdin="\n".join(lines)).stdout.splitlines()
    assert "(NEG n't)" in trees[0] and "hoot/ADV" in trees[2] and "(V hoot)" in trees[3]


def words_of(path):
    return [tree.sentence().words for tree in read_treebank(path)]


def test_travel_guides_are_split_as_their_treebank_is(shared):
    lexicon = set().union(*words_of(shared / "corpora/wsj-sample/train.mrg"))
    gold = [word for words in words_of(shared / "corpora/travel/dev.mrg") for word in words]
    lines = (shared / "corpora/travel/dev.untokenized.txt").read_text("utf-8").split("\n")
    found = [
        word
        for one in parse_sentences(lines, "auto", lexicon=lambda: lexicon)
        for word in one.words
    ]
    assert SequenceMatcher(None, gold, found, autojunk=False).ratio() >= 0.97  # This ratio is F1.


def test_no_sentence_of_a_treebank_is_taken_for_text(shared):
    for path in shared.glob("corpora/*/dev.mrg"):
        sentences = words_of(path)
        knows = set().union(*sentences).__contains__
        assert not [words for words in sentences if is_untokenized(" ".join(words), knows)]

"""`evolve --teacher`, over a tiny encoder with random weights. Nothing is downloaded."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from pipelines import TREES

import grammarlab as gl
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import dump, loads
from grammarlab.games.text import gather
from grammarlab.running import Run
from grammarlab.teacher import Teacher
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.constraints import constraints_of
from grammarlab.workers import Workers

OWN = TREES[:40]
TEXT = [" ".join(tree.sentence().words) for tree in OWN]
WINDOW = 24

pytestmark = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")),
    reason="needs torch and transformers: pip install -e '.[teacher]'",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It knows the treebank's words, and spells others letter by letter."""
    import torch  # Not at the top, where each test process would pay for it.
    import transformers

    letters = [*map(chr, range(33, 127))]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    tokens += sorted(set(" ".join(TEXT).lower().split()) - set(tokens))
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=WINDOW + 2,
    )
    folder = tmp_path_factory.mktemp("private") / "tiny"
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={t: n for n, t in enumerate(tokens)}).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def narrow_network(monkeypatch):
    monkeypatch.setattr("grammarlab.teacher.network._WIDTH", 64)
    monkeypatch.setattr("grammarlab.teacher.network._SPAN_WIDTH", 64)


@pytest.fixture(scope="module")
def society():
    return gl.distribute(gl.induce(OWN), agents=2)


def parses_of(text, society, folder, seed=0, jobs=1, parses=None):
    heard, run, notices = gather(society.grammar, text, parses), Run(Workers(jobs)), []
    teacher = Teacher(folder, society.grammar, (), heard, run)
    return [*teacher.parse(heard, society, seed, run, notices.append).parses], notices


def test_the_teacher_s_trees_become_lessons_and_the_grammar_needs_no_model(
    run, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr("grammarlab.teacher.scorer.EPOCHS", (24, 24))
    # So tiny a teacher would fail the trial on validation, which has tests of its own.
    monkeypatch.setattr("grammarlab.text_learning._has_gained", lambda *_: True)
    gl.save(gl.induce(OWN), tmp_path / "in.rules")
    (tmp_path / "text.txt").write_text("\n".join(TEXT))
    options = "--text", tmp_path / "text.txt", "--teacher", folder, "--generations", 1
    (tmp_path / "dev.mrg").write_text(f"{OWN[0]}\n{OWN[1]}")
    result = run("evolve", tmp_path / "in.rules", *options, "--validation", tmp_path / "dev.mrg")
    assert result.code == 0 and "the teacher's F1 on 2 validation trees is" in result.stderr
    society = loads(result.data)
    assert gl.score(OWN, [*society.lessons]).f1 > 65
    rules = dump(gl.select(society, keep_trees=True)).decode()
    assert "--text (40 sentences) --teacher tiny\n" in rules and "private" not in rules
    (tmp_path / "out.rules").write_text(rules)
    program = (
        "import sys, grammarlab as gl; grammar = gl.load(sys.argv[1]); gl.evolve;"
        "print(gl.Parser(grammar).parse(sys.argv[2]).complete, 'torch' in sys.modules,"
        "'transformers' in sys.modules)"
    )
    command = sys.executable, "-c", program, tmp_path / "out.rules", TEXT[0]
    assert subprocess.check_output(command, text=True) == "True False False\n"


def test_a_seed_gives_the_same_parses_on_any_number_of_threads(society, folder, monkeypatch):
    monkeypatch.setattr("grammarlab.teacher.batching._CHUNK", 150)
    monkeypatch.setattr("grammarlab.teacher.scorer.EPOCHS", (3, 3))
    one, two, other = (parses_of(TEXT, society, folder, *how) for how in ((0, 1), (0, 2), (1, 1)))
    assert one == two != other
    assert [" ".join(tree.sentence().words) for tree in one[0]] == TEXT


def test_no_held_out_tree_is_learned_from(society, folder, monkeypatch):
    monkeypatch.setattr("grammarlab.teacher.scorer.EPOCHS", (10, 10))
    secret = Tree("TOP", (Tree("SECRET", (Tree("HIDDEN", ("hush",)),)),))
    grammar = replace(society.grammar, trees=(secret,) * 10 + society.grammar.trees[:10])
    for is_held_out in True, False:
        own = replace(society, grammar=grammar, held_out=np.arange(20) < 10 * is_held_out)
        (tree,), _ = parses_of(["hush"], own, folder)
        assert (tree == secret) != is_held_out


def test_odd_sentences(society, folder, monkeypatch):
    monkeypatch.setattr("grammarlab.teacher.scorer.EPOCHS", (1, 1))
    odd = [
        Sentence(["\u200b"]),
        Sentence(["cafe\u0301", "\ud800", "\0", "🦉", "亀", "[SEP]", "(", "a\xa0b", "x" * 10**5]),
        Sentence(["the", "cook"] * 75),
        Sentence("the cook left", "DT VBD NN"),
        gl.annotated("the cook left .", [("PP", 1, 3)], [(0, "NN")]),
    ]
    unfit = [Sentence(["the"] * 151), gl.annotated("the cook", [("NOSUCH", 0, 2)])]
    (given, *trees), notices = parses_of(unfit + odd + TEXT, society, folder, parses=OWN[:1])
    assert given == OWN[0] and "left out 2 sentences with over 150 words" in notices[-1]
    for sentence, tree in zip(odd, trees, strict=False):
        assert tree.sentence().words == sentence.words and len(tree.children) == 1
        assert sentence.tags in (None, tree.sentence().tags)
        assert constraints_of(sentence).hold_in(tree)


def test_words_past_the_window_have_vectors(folder):
    from grammarlab.teacher.encoder import Encoder

    encoder, words = Encoder(folder), ["the"] * (WINDOW - 2)
    whole, rest, dropped = encoder.encode([[*words, "a", "cook"], ["a", "cook"], ["a", "\u200b"]])
    assert whole.any(1).all() and dropped.any(1).tolist() == [True, False]
    assert whole[-2:] == pytest.approx(rest, abs=0.05)


def refusal(source, **options):
    """The message, which must come before any work is reported."""
    statuses = set()
    options = {"text": TEXT, "run": Run(report=lambda _, s: statuses.add(s))} | options
    with pytest.raises(GrammarlabError) as caught:
        gl.evolve(source, **options)
    assert statuses <= {"loading the teacher's encoder"}
    return str(caught.value)


def test_what_a_teacher_cannot_go_with(run, society, folder, monkeypatch):
    assert "add --text" in run("evolve", "--teacher", folder).stderr
    assert "add --text" in refusal(society, teacher=folder, text=None, parses=OWN)
    assert "the text has none" in refusal(society, teacher=folder, text=[["the"] * 151])
    assert "--treebank" in refusal(replace(society.grammar, trees=()), teacher=folder)
    for model in "pcfg", "pmpg":
        assert "only the default model" in refusal(gl.induce(OWN, model=model), teacher=folder)
    monkeypatch.delitem(sys.modules, "grammarlab.teacher.encoder", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install '.[teacher]'" in refusal(society, teacher=folder)


def test_a_checkpoint_is_one_teacher_s(run, society, tmp_path, monkeypatch):
    keys = []
    monkeypatch.setattr(
        "grammarlab.formats.checkpoints.FileCheckpoints", lambda key, *_: keys.append(key)
    )
    (tmp_path / "text.txt").write_text("\n".join(TEXT))
    for name in "./one", "./two", "./one":
        run("evolve", "--text", tmp_path / "text.txt", "--teacher", name, stdin=dump(society))
    assert keys[0] == keys[2] != keys[1]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(
    ("removed", "config", "message"),
    [
        ("config.json", None, "no config.json"),
        ("tokenizer.json", {}, "cannot read 100% of the treebank's words"),
        ("model.safetensors", {}, "holds more than numbers"),
        (None, {"model_type": "gpt2"}, "gpt2 model is no text encoder"),
        (None, {"num_hidden_layers": 9}, "its weights lack encoder.layer.3"),
        (None, {"quantization_config": {"quant_method": "fp8"}}, "quantized"),
        (None, {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}}, "never run"),
    ],
)
def test_a_folder_that_is_no_encoder(society, folder, tmp_path, capfd, removed, config, message):
    broken, trap = shutil.copytree(folder, tmp_path / "broken"), tmp_path / "trap"
    (broken / "own.py").write_text(f"import os; os.mkdir({str(trap)!r})")
    (broken / "pytorch_model.bin").write_bytes(pickle.dumps(Trap(trap), 2))
    settings = json.loads((folder / "config.json").read_text()) | (config or {})
    (broken / "config.json").write_text(json.dumps(settings))
    if removed:
        (broken / removed).unlink()
    assert message in refusal(society, teacher=str(broken))
    assert not trap.exists() and capfd.readouterr() == ("", "")


def test_a_path_is_not_taken_for_a_name_on_the_hub(society, folder):
    for path in "./absent", "", folder / "absent":
        assert "there is no such folder; " in refusal(society, teacher=path)
    assert "it is a file" in refusal(society, teacher=folder / "config.json")


def test_a_hub_that_is_out_of_reach(society, tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "check the name and the connection" in refusal(society, teacher="nobody/nothing")

"""What the tests of the pipeline's stages share: a few trees, and commands joined as by a shell."""

import re
import shlex
from dataclasses import replace

import numpy as np
import oracle
from paths import EXAMPLES

from grammarlab.formats.load import dump, loads
from grammarlab.formats.rulefile import read_rule, write_rules
from grammarlab.formats.treebank import read_treebank
from grammarlab.grammar import Backbone
from grammarlab.grammar.rules import Rule
from grammarlab.induction import induce
from grammarlab.parser import Parser
from grammarlab.running import Checkpoints
from grammarlab.tree import Sentence

TREES = read_treebank([EXAMPLES / "train.mrg"])[:60]
TEST_TREES = read_treebank([EXAMPLES / "test.mrg"])


def grammar_of(trees, model="patterns", **options):
    """As `induce`, which no longer makes the grammars of fragments that people have stored."""
    if model != "fragments":
        return induce(trees, model, **options)
    backbone = Backbone("right", **{"horizontal": 1} | options)
    counts = oracle.count_fragments(trees, backbone, 3)
    grammar = oracle.as_grammar(counts, backbone, "counts", model=model, unknown=10, backoff=True)
    return replace(grammar, start=trees[0].label, trees=tuple(trees))


class Kept(Checkpoints):
    """Resumes from `start`, and lists all that is saved."""

    def __init__(self, start=None):
        self.start, self.saved = start, []

    def load(self):
        return self.start

    def save(self, state):
        self.saved.append(state())


def text_of(trees):
    return "".join(f"{tree}\n" for tree in trees)


def pipe(run, line, data=b""):
    """The output of the last command, where all succeed."""
    for command in line.split("|"):
        result = run(*shlex.split(command), stdin=data)
        assert result.code == 0, result.stderr
        data = result.data
    return data


def unjudged(data):
    """A society with nothing to validate on, so that `select` takes its favourite.

    On so few trees validation is a toss-up, and the grammar that came in would prove nothing.
    """
    society = loads(data)
    return dump(replace(society, held_out=np.zeros_like(society.held_out)))


def result_of(run, line, data):
    """The grammar that a pipeline ends in. Its file must pass `check` and read back the same."""
    written = pipe(run, line, data)
    report = run("check", stdin=written)
    assert report.code == 0, report.stdout + report.stderr
    grammar = loads(written, warn=lambda message: None)
    assert write_rules(grammar).encode() == written
    return grammar


def without(text, rule):
    """A rule file with one rule's line deleted."""
    edited, lines = re.subn(rf"^{re.escape(rule)} +\[.*\n", "", text, flags=re.M)
    assert lines == 1, rule
    return edited


def spelled(table):
    return {str(rule) for rule in table}


def counts_of(table):
    """Each rule's count in the voice that has most of it."""
    return dict(zip(map(str, table), np.nanmax(table.counts, axis=0).tolist(), strict=True))


def origins_of(table):
    return {str(rule): origin for rule, origin in zip(table, table.origins, strict=True) if origin}


def row(table, text):
    position = table.position(read_rule(text))
    assert position >= 0, text
    return position


def numbers(grammar, text):
    """The distinct pairs of count and factor among the voices that have a rule."""
    table, place = grammar.rules, row(grammar.rules, text)
    pairs = zip(table.counts[:, place].tolist(), table.factors[:, place].tolist(), strict=True)
    return {pair for pair in pairs if not np.isnan(pair[0])}


def tagged(text):
    words, tags = zip(*(token.rsplit("/", 1) for token in text.split()), strict=True)
    return Sentence(words, tags)


def rules_in_parses(grammar, sentences):
    parses = Parser(grammar).parse_all(sentences, 1)
    return {Rule.at(node) for parse in parses for node in parse.tree.subtrees()}

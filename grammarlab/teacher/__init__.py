"""A neural parser that learns from a society's trees, and parses the text for its agents.

Only making a `Teacher` imports torch and transformers, which are in the `teacher` extra.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from os import PathLike

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.base.spool import Spool
from grammarlab.errors import GrammarlabError
from grammarlab.games.teaching import LONGEST
from grammarlab.games.text import Text
from grammarlab.grammar import Grammar
from grammarlab.running import Notice, Run
from grammarlab.scoring import score
from grammarlab.society import Society
from grammarlab.tree import Sentence, Tree
from grammarlab.workers import cores

NEEDS_TEXT = "--teacher parses plain sentences; add --text FILE, or leave --teacher out"

_SAMPLE = 500  # trees, whose words the model must be able to spell


class Teacher:
    """Making one loads the pretrained model, and refuses all that would fail after long work."""

    def __init__(
        self, model: str | PathLike, grammar: Grammar, trees: Sequence[Tree], heard: Text, run: Run
    ) -> None:
        trees = trees or grammar.trees
        _check(grammar, trees, heard)
        run.report(0.0, "loading the teacher's encoder")
        try:
            from grammarlab.teacher.encoder import Encoder
        except ImportError as error:
            raise GrammarlabError(
                f"--teacher needs torch and transformers ({error}); "
                "in grammarlab's source folder, run `pip install '.[teacher]'`"
            ) from None
        self._encoder = Encoder(model)
        self._encoder.check([tree.sentence().words for tree in trees[:: len(trees) // _SAMPLE + 1]])
        self.flag = f" --teacher {self._encoder.name}"  # for the log

    def parse(self, heard: Text, society: Society, seed: int, run: Run, notice: Notice) -> Text:
        """The text with parses in the place of its sentences. No held-out tree is learned from."""
        from grammarlab.teacher.scorer import SpanParser
        from grammarlab.teacher.threads import one_thread

        jobs = min(run.workers.jobs, cores())  # even with a cluster, this machine does the work
        trees = _short(compress(society.grammar.trees, ~society.held_out))
        with one_thread():
            parser = SpanParser(trees, self._encoder, np.random.default_rng(seed), jobs, run.report)
            if gold := _short(society.validation_trees):
                run.report(0.0, "validating the teacher")
                found = parser.parse(Sentence(tree.sentence().words) for tree in gold)
                notice(
                    f"the teacher's F1 on {counted(len(gold), 'validation tree')} "
                    f"is {score(gold, [*found]).f1:.2f} from words"
                )

            def parsed() -> Iterator[Tree]:
                run.report(0.0, "the teacher parses the text")
                for done, tree in enumerate(parser.parse(filter(_is_short, heard.sentences)), 1):
                    run.report(done / len(heard.sentences), "the teacher parses the text")
                    if tree:
                        yield tree

            parses = Spool(chain(heard.parses, parsed()))
        if left := len(heard.sentences) + len(heard.parses) - len(parses):
            notice(
                f"the teacher left out {counted(left, 'sentence')} with over {LONGEST} words, "
                "or with brackets that the treebank's labels cannot meet"
            )
        return Text(Spool(), parses)


def _check(grammar: Grammar, trees: Sequence[Tree], heard: Text) -> None:
    if not heard.sentences:
        raise GrammarlabError(NEEDS_TEXT)
    if not grammar.model.learns_patterns:
        raise GrammarlabError(
            "only the default model learns from --teacher; "
            "make the grammar with `induce` and no --model, or leave --teacher out"
        )
    if not trees:
        raise GrammarlabError(
            "--teacher learns from trees, and the grammar carries none; "
            "give some with --treebank FILE, or keep them with `select --keep-trees`"
        )
    for name, sentences in ("text", heard.sentences), ("treebank", map(Tree.sentence, trees)):
        if not any(map(_is_short, sentences)):
            raise GrammarlabError(
                f"--teacher takes sentences of up to {LONGEST} words, and the {name} has none; "
                "split them"
            )


def _is_short(sentence: Sentence) -> bool:
    return len(sentence.words) <= LONGEST


def _short(trees: Iterable[Tree]) -> list[Tree]:
    return [tree for tree in trees if _is_short(tree.sentence())]

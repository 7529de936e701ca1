"""Learn from sentences that have no trees, or from another parser's trees."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress
from os import PathLike
from typing import Any

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.base.spool import Spool
from grammarlab.errors import GrammarlabError
from grammarlab.evolution import evolve
from grammarlab.games.counting import Counting
from grammarlab.games.dealing import as_society
from grammarlab.games.inside_outside import reweigh, reweigh_society
from grammarlab.games.teaching import lessons_from
from grammarlab.games.text import Text, gather
from grammarlab.games.trial import is_no_worse, without_held_out
from grammarlab.grammar import Grammar
from grammarlab.parser import Input
from grammarlab.running import Checkpoints, Notice, Run, log_notice
from grammarlab.selection import select
from grammarlab.society import Society
from grammarlab.teacher import Teacher
from grammarlab.tree import Tree

_VOICES = 2  # of the speaker of a text. A third costs half as much again, and teaches no more.


def learn_from_text(
    society: Grammar | Society,
    text: Iterable[Input] | None = None,
    *,
    parses: Iterable[Tree | None] | None = None,
    teacher: str | PathLike | None = None,
    generations: int | None = None,
    trees: Sequence[Tree] = (),
    validation: Sequence[Tree] | None = None,
    seed: int = 0,
    run: Run | None = None,
    notice: Notice = log_notice,
    **games: Any,
) -> Society | Grammar:
    """`evolve`, which takes the options in `games`, and lessons from `text` and `parses`.

    Each is gone through once. A society of the default model keeps the lessons, and `select` learns
    from them. A plain grammar learns by inside-outside, before the games. With no trees to play
    games with, the result is a grammar. `teacher` names a pretrained encoder, over which a parser
    is trained to parse the `text`.
    """
    grammar, run = society if isinstance(society, Grammar) else society.grammar, run or Run()
    grammar.model.require_trainable()
    heard, learns_patterns = gather(grammar, text, parses), grammar.model.learns_patterns
    flags = heard.flags
    if heard.parses and learns_patterns and not (trees or grammar.trees):
        counting: Counting = "new" if grammar.ledger.is_whole else "add"
        society = as_society(society, None, [*heard.parses], None, counting, notice)
        grammar, heard = society.grammar, replace(heard, parses=Spool())
    neural = None if teacher is None else Teacher(teacher, grammar, trees, heard, run)
    if not flags:
        raise GrammarlabError("there is nothing to learn from; give text= or parses=")
    if not (trees or grammar.trees):
        if any(games.values()):
            raise GrammarlabError(
                "without trees there are no games; add --treebank, "
                "or leave out --births, --patience, --game-weight, --trace and --keep-games"
            )
        if learns_patterns:
            return _with_words(grammar, heard, validation or (), run, notice)
        return reweigh(grammar, heard, validation or (), generations, seed, run, notice)
    society = as_society(society, trees=trees, validation=validation, notice=notice)
    if not learns_patterns:
        society = reweigh_society(society, heard, seed, run, notice)
    society = evolve(society, generations, seed=seed, run=run, **games)
    *log, call = society.provenance.log
    if heard and learns_patterns:
        # A run that is resumed has the games above, and goes through the text again.
        run = replace(run, checkpoints=Checkpoints())
        if neural:
            heard, flags = neural.parse(heard, society, seed, run, notice), flags + neural.flag
        taught = _with_lessons(society, heard, run, notice)
        # The society's own consensus has heard the held-out trees, so they cannot judge it.
        is_judged = heard.parses or society.validation
        if not is_judged or _has_gained(society, taught, seed, run, notice):
            society = taught
    return replace(society, provenance=society.provenance._replace(log=(*log, call + flags)))


def _with_lessons(society: Society, heard: Text, run: Run, notice: Notice) -> Society:
    """The speaker is a consensus of the society's own voices."""
    speaker = None
    if heard.sentences:
        run.report(0.0, "making the consensus")
        speaker = select(society, voices=_VOICES, run=run, notice=lambda _: None)
    lessons, counts = lessons_from(society.with_mutants(), speaker, heard, run, notice)
    lessons = Spool(chain(society.lessons, lessons)) if society.lessons else lessons
    return replace(
        society, lessons=lessons, mutants=society.mutants.without_mutants(counts).plus(counts)
    )


def _has_gained(before: Society, after: Society, seed: int, run: Run, notice: Notice) -> bool:
    """The results with the lessons and without, both settled on the trees that are not held out."""
    if not (trees := before.validation_trees):
        return True
    run.report(1.0, "trying the lessons on validation")
    # The result goes on to learn from held-out trees, so there only a clear loss counts.
    rng = None if before.validation else np.random.default_rng(seed)
    return is_no_worse(_for_trial(before, run), _for_trial(after, run), trees, run, notice, rng)


def _for_trial(society: Society, run: Run) -> Grammar:
    grammar, heard = without_held_out(society.grammar, society), ~society.held_out
    grammar = replace(grammar, trees=tuple(compress(grammar.trees, heard)))
    dealt = society.owners[heard], society.held_out[heard]
    society = replace(society, grammar=grammar, owners=dealt[0], held_out=dealt[1], validation=())
    return select(society, run=run, notice=lambda _: None)


def _with_words(
    grammar: Grammar, heard: Text, validation: Sequence[Tree], run: Run, notice: Notice
) -> Grammar:
    """A lone grammar has no one to teach it but itself, so it learns the words and no more."""
    _, words = lessons_from(grammar, grammar, heard, run, notice)
    after = grammar.recounted(grammar.rules.plus(words))
    if not is_no_worse(grammar, after, validation, run, notice):
        return grammar
    notice(
        f"the lexicon has {counted(len(after.words - grammar.words), 'new word')}; "
        "to learn patterns from text, agents need trees: add --treebank"
    )
    return after.logged(f"evolve{heard.flags}")

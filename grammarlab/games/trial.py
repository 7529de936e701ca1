"""Whether a grammar is the worse for what it has learned."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.games.occurrences import discount, occurrences
from grammarlab.grammar import Grammar
from grammarlab.parser import Parser
from grammarlab.running import Notice, Run
from grammarlab.scoring import Scores, score
from grammarlab.significance import paired_bootstrap
from grammarlab.society import Society
from grammarlab.tree import Sentence, Tree

_CHANCE = 0.2


def validate(grammar: Grammar, trees: Sequence[Tree], run: Run) -> np.ndarray:
    """F1 from the trees' tags, and from their words alone."""
    return _f1([*_scores(grammar, trees, run)]) if trees else np.zeros(2)


def in_words(f1: np.ndarray) -> str:
    return f"{f1[1]:.2f} from words ({f1[0]:.2f} from tags)"


def is_no_worse(
    before: Grammar,
    after: Grammar,
    trees: Sequence[Tree],
    run: Run,
    notice: Notice,
    rng: np.random.Generator | None = None,
) -> bool:
    """From tags and from words. If it is worse, `notice` is told.

    With `rng`, both ways count together, and a loss that chance explains is forgiven.
    """
    if not trees:
        return True
    was, now = ([*_scores(grammar, trees, run)] for grammar in (before, after))
    if (_f1(now) >= _f1(was)).all():
        return True
    if rng is not None:
        both = (Scores([*tagged.comparisons, *plain.comparisons]) for tagged, plain in (now, was))
        gain = paired_bootstrap(next(both), next(both), rng, samples=1000)
        if gain.difference.value >= 0 or gain.p_value > _CHANCE:
            return True
    notice(
        f"nothing is kept of the text: F1 on {counted(len(trees), 'validation tree')} "
        f"is {in_words(_f1(was))} without it, and {in_words(_f1(now))} with it"
    )
    return False


def scores_on(grammar: Grammar, trees: Sequence[Tree], run: Run) -> Scores:
    """From the trees' tags."""
    return next(_scores(grammar, trees, run))


def without_held_out(grammar: Grammar, society: Society) -> Grammar:
    """As validation must meet it: without the counts of the trees that judge it."""
    if society.validation:
        return grammar
    groups = np.arange(len(society.held_out)), np.flatnonzero(society.held_out)
    return discount(grammar, *occurrences(grammar, society.grammar.trees, groups))


def _scores(grammar: Grammar, trees: Sequence[Tree], run: Run) -> Iterator[Scores]:
    parser, tagged = run.workers.keep(Parser, grammar), [tree.sentence() for tree in trees]
    for sentences in tagged, [Sentence(sentence.words) for sentence in tagged]:
        yield score(trees, [p.tree for p in run.workers.stream(Parser.parse, parser, sentences)])


def _f1(scores: Sequence[Scores]) -> np.ndarray:
    return np.array([own.f1 for own in scores])

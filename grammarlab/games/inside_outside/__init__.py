"""New weights for a grammar's own rules, from sentences without trees: inside-outside.

A generation counts how often the present weights expect each rule in the parses of the text, and
makes the next weights of those counts and a prior. Pins, factors and patterns stay as they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError
from grammarlab.games.inside_outside.expectation import (
    count_parses,
    expected_counts,
    report_failures,
)
from grammarlab.games.inside_outside.maximization import Estimate
from grammarlab.games.text import Text
from grammarlab.games.trial import in_words, validate, without_held_out
from grammarlab.grammar import Grammar
from grammarlab.grammar.table import significant
from grammarlab.running import Notice, Run
from grammarlab.society import Society
from grammarlab.tree import Tree

# For a hand-written grammar, and for a treebank's.
GENERATIONS = 100, 1
# In nats a word: a gain under which the weights have settled, and one that a new start must bring.
_SETTLED, _WORTH_A_SHAKE = 1e-5, 1e-3


class _State(NamedTuple):
    """The weights after a `generation`, and the `best` so far. F1 is as `validate` gives it."""

    generation: int
    counts: np.ndarray
    best: np.ndarray
    first_f1: np.ndarray
    best_f1: np.ndarray
    last_f1: np.ndarray
    # Likelihoods: of the weights that came in, of the best, of the last, and the one to beat.
    first: float = -np.inf
    at_best: float = -np.inf
    last: float = -np.inf
    bar: float = -np.inf
    is_shaken: bool = False

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(value) for name, value in self._asdict().items()}

    def judged(self, counts: np.ndarray, likelihood: float, f1: np.ndarray) -> _State:
        now = self._replace(bar=likelihood, last_f1=f1)
        if (f1 < self.first_f1).any() or f1.sum() < self.best_f1.sum():
            return now
        return now._replace(best=counts, best_f1=f1, at_best=likelihood)


def reweigh(
    grammar: Grammar,
    heard: Text,
    validation: Sequence[Tree],
    generations: int | None,
    seed: int,
    run: Run,
    notice: Notice,
) -> Grammar:
    """The likeliest weights met in up to `generations`, or of those the best on `validation`.

    If none are as good there as those that came in, these stay. Weights that settle with ties are
    shaken once, with the `seed`.
    """
    _require_rules_alone(grammar)
    settings, is_induced = grammar.settings, grammar.model.is_induced
    grammar = grammar.with_settings(unsorted=not is_induced)
    generations = generations or GENERATIONS[is_induced]
    estimate, in_parses = Estimate(grammar), count_parses(grammar, heard, notice)
    # A guess at a word weighs less as the counts grow, so there likelihoods cannot be compared.
    guesses = settings.unknown is not None

    def weighted(counts: np.ndarray) -> Grammar:
        kind = "counts" if settings.weights == "counts" else "probabilities"
        return grammar.with_columns(counts=counts[None]).with_settings(weights=kind)

    if saved := run.checkpoints.load():
        fields: dict[str, Any] = {name: a if a.ndim else a.item() for name, a in saved.items()}
        now = _State(**fields)
    else:
        f1 = validate(grammar, validation, run)
        now = _State(0, estimate.start, estimate.start, f1, f1, f1)
    found = expected_counts(weighted(now.counts), heard.sentences, run)
    report_failures(grammar, found, len(heard.sentences), notice)
    words = found.words + in_parses.sum() / 2
    likelihood = found.likelihood + estimate.likelihood(now.counts, in_parses)
    if not now.generation:
        now = now._replace(first=likelihood, bar=likelihood + _SETTLED * words)
    while now.generation < generations:
        run.report(now.generation / generations, f"inside-outside, generation {now.generation + 1}")
        if abs(likelihood - now.last) >= _SETTLED * words:
            now = now._replace(counts=estimate(found.counts + in_parses), last=likelihood)
        elif not now.is_shaken and estimate.has_ties(found.counts):
            counts, bar = estimate.shaken(now.counts, seed), now.bar + _WORTH_A_SHAKE * words
            now = now._replace(counts=counts, last=-np.inf, bar=bar, is_shaken=True)
        else:
            break
        now = now._replace(generation=now.generation + 1)
        if now.generation < generations or not guesses:
            found = expected_counts(weighted(now.counts), heard.sentences, run)
            likelihood = found.likelihood + estimate.likelihood(now.counts, in_parses)
        # Weights that were just shaken owe nothing to the prior, and so are no result.
        if now.last > -np.inf and (likelihood >= now.bar or (guesses and not now.is_shaken)):
            counts = estimate.rounded(now.counts)
            now = now.judged(counts, likelihood, validate(weighted(counts), validation, run))
        run.checkpoints.save(now.arrays)
    if (now.best == estimate.start).all():
        notice(f"the weights stay as they came in: {_why_not(now, len(validation))}")
        return grammar
    outcome = f"inside-outside took {counted(now.generation, 'generation')}"
    if not guesses:
        outcome += f"; the log-likelihood rose from {now.first:.2f} to {now.at_best:.2f}"
    if validation:
        outcome += (
            f"; F1 on validation was {in_words(now.first_f1)}, and is {in_words(now.best_f1)}"
        )
    notice(outcome)
    if is_induced and heard.sentences and not validation:
        notice("plain text seldom improves a treebank's counts; --validation TREEBANK checks that")
    call = f"evolve --generations {generations} --seed {seed}{heard.flags}"
    best = weighted(now.best)
    return replace(best, ledger=grammar.recounted(best.rules).ledger).logged(f"{call}: {outcome}")


def reweigh_society(society: Society, heard: Text, seed: int, run: Run, notice: Notice) -> Society:
    """Before the games. The held-out trees judge the grammar without their own counts."""
    full = society.grammar
    _require_rules_alone(full)
    if society.games.has_played:
        raise GrammarlabError(
            "these agents have played already, and inside-outside comes before the games; "
            "put `select --keep-trees` before this command"
        )
    grammar = without_held_out(full, society)
    # The checkpoints and the progress are the games'.
    trees, run = society.validation_trees, Run(run.workers)
    after = reweigh(replace(grammar, trees=()), heard, trees, None, seed, run, notice)
    counts = full.rules.counts.copy()
    counts[:, full.rules.positions(grammar.rules)] += after.rules.counts - grammar.rules.counts
    counts = np.where(counts == full.rules.counts, counts, significant(counts, 12))
    full = replace(
        full.recounted(full.rules.with_columns(counts=counts)), provenance=after.provenance
    )
    return replace(society, grammar=full)


def _require_rules_alone(grammar: Grammar) -> None:
    if grammar.model.has_fragments:
        raise GrammarlabError(
            f"a grammar of --model {grammar.settings.model} learns only from a treebank; leave out "
            "--text and --parses, or induce the default model or --model pcfg"
        )
    if len(grammar.voices) > 1:
        raise GrammarlabError(
            "inside-outside weighs one voice, and this grammar has several; "
            "put `select --voices 1` before this command"
        )


def _why_not(now: _State, trees: int) -> str:
    if (now.last_f1 >= now.first_f1).all():
        return "no others make the text likelier"
    return (
        f"their F1 on {counted(trees, 'validation tree')} is {in_words(now.first_f1)}, "
        f"and inside-outside gives {in_words(now.last_f1)}"
    )

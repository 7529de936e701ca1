"""GRAEL-2 as the paper has it: noisy lessons, from speakers who present their own parses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from grammarlab.games.dealing import as_society
from grammarlab.games.occurrences import lacking_rules
from grammarlab.games.trace import Audience, Trace
from grammarlab.grammar import Grammar
from grammarlab.paper.evolution import play_phase
from grammarlab.paper.settings import Settings
from grammarlab.running import Run
from grammarlab.society import Society
from grammarlab.tree import Tree


def mutate(
    society: Grammar | Society,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    *,
    trees: Sequence[Tree] = (),
    validation: Sequence[Tree] | None = None,
    seed: int = 0,
    run: Run | None = None,
    trace: Trace | None = None,
    keep_games: bool = False,
) -> Society:
    """As `evolution.evolve`, with the new rules and their origins in the society's `mutants`."""
    society = as_society(society, trees=trees, validation=validation)
    if society.with_mutants().has_gaps:
        # Agents know the trees that they hold, also where a hand-written grammar falls short.
        spoken = [*compress(society.grammar.trees, ~society.held_out)]
        lacking = lacking_rules(society.with_mutants(), spoken)
        done = society.provenance._replace(mutations=(0,))  # with no mutants of the learned channel
        society = replace(society, mutants=society.mutants.plus(lacking), provenance=done)
    return play_phase(
        society, settings, seed, run or Run(), Audience(trace, keep_games), noisy=True
    )

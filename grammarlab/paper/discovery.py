"""GRAEL-2 as the paper has it: noisy lessons, from speakers who present their own parses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from grammarlab.games.dealing import as_society
from grammarlab.games.occurrences import plain_rules
from grammarlab.games.paper.channel import NoisyChannel
from grammarlab.games.paper.lesson import PaperLesson
from grammarlab.games.paper.trace import Trace
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.table import RuleTable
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
) -> Society:
    """As `evolution.evolve`, with the new rules and their origins in the society's `mutants`."""
    society, run = as_society(society, trees=trees, validation=validation), run or Run()
    if society.grammar.settings.model is None:
        society = _with_own_rules(society)
    run.report(0.0, "growing forests")
    how = settings.play()._replace(noise=settings.noise, own_parses=True)
    lesson = PaperLesson(society, how, seed, run.workers, trace)
    channel = NoisyChannel(lesson, society.grammar.trees, settings.lifespan)
    return play_phase(society, lesson, channel, settings, run)


def _with_own_rules(society: Society) -> Society:
    """Agents know the trees that they hold, also where a hand-written grammar falls short."""
    grammar = society.with_mutants()
    seen = plain_rules([*compress(grammar.trees, ~society.held_out)])
    allows = Matcher(grammar.bans).allows
    lacking = {rule: n for rule, n in seen.items() if rule not in grammar.rules and allows(rule)}
    table = RuleTable.of(lacking, [*lacking.values()])
    return replace(society, mutants=society.mutants.followed_by(table))

"""From a society to the one grammar that is its result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from grammarlab.engine.chart import forget_charts
from grammarlab.errors import GrammarlabError
from grammarlab.games.contrastive.procreation import VOICES, leaders
from grammarlab.games.dealing import as_society
from grammarlab.games.edits import edited
from grammarlab.games.occurrences import discount, occurrences
from grammarlab.games.trial import is_no_worse
from grammarlab.grammar import Grammar
from grammarlab.grammar.table import RuleTable
from grammarlab.parser import Parser
from grammarlab.running import Notice, Run, log_notice
from grammarlab.scoring import Scores, score
from grammarlab.selection.compaction import compact, derives_a_sentence
from grammarlab.selection.consensus import consensus, first_voices, held_out_counts, pooled
from grammarlab.selection.refitting import refitted
from grammarlab.significance import paired_bootstrap
from grammarlab.society import Agent, Society
from grammarlab.tree import Tree
from grammarlab.workers import Workers

# Validation sets are small: a rival displaces the favourite only if chance explains its lead
# less often than this.
_CHANCE = 0.2
_CLEAR = 0.02  # the same for a newly induced grammar of patterns against its fittest agent
_INCOMING = "the grammar that came in"
_NO_GAMES = "no games have been played; `evolve` plays them"


def select(
    society: Grammar | Society,
    *,
    fittest: bool = False,
    agent: int | None = None,
    voices: int | None = None,
    max_rules: int | None = None,
    keep_trees: bool = False,
    trees: Sequence[Tree] = (),
    seed: int = 0,
    jobs: int | None = None,
    notice: Notice = log_notice,
) -> Grammar:
    """The best on validation of the fittest agent and a consensus of up to `voices` agents.

    A grammar of patterns has one voice by default. Its best patterns are kept, and learned anew
    from all the trees. Other models have three, and their agents may also be pooled.

    If the grammar that came in does better on validation, it is the result, and `notice` is told
    why. On held-out trees, a newly induced grammar of patterns must lead by more than chance would.
    `fittest` and `agent` ask for one agent's grammar, and get it whatever it scores. `seed` orders
    the games, and the resampling that tells a lead from chance.
    """
    if fittest and agent is not None:
        raise GrammarlabError("ask for the fittest agent or for one by its number, not both")
    if isinstance(society, Grammar) and not (fittest or agent is not None or trees):
        return _trim(society, voices, max_rules, keep_trees, notice)
    society = as_society(society, trees=trees, notice=notice)
    if fittest and not society.history:
        raise GrammarlabError("no agent is fittest before any games; run `evolve` first")
    selector = _Selector(society, max_rules, seed, jobs, notice)
    if fittest or agent is not None:
        chosen = society.ranked()[0] if agent is None else society.agent(agent)
        name, grammar = f"agent {chosen.id}", selector.result([chosen])
    else:
        usual = 1 if society.grammar.model.learns_patterns else VOICES
        name, grammar = selector.best(voices or max(usual, len(society.grammar.voices)))
    if max_rules or agent is not None:
        _require_usable(grammar, max_rules)
    given = {"agent": agent, "voices": voices, "max-rules": max_rules, "seed": seed or None}
    flags = "".join(f" --{flag} {value}" for flag, value in given.items() if value is not None)
    log = (*society.grammar.provenance.log, *society.provenance.log)
    return replace(
        grammar,
        provenance=grammar.provenance._replace(log=log),
        trees=society.grammar.trees if keep_trees else (),
    ).logged(f"select{' --fittest' * fittest}{flags}: {name}")


def for_trial(society: Society, seed: int) -> Grammar:
    """What `select` would make of the fittest agent if there were no held-out trees."""
    fittest = refitted(society, society.ranked()[:1], None, seed, jobs=1)
    return _uncounted(consensus(society, fittest), society)


def _uncounted(grammar: Grammar, society: Society) -> Grammar:
    if society.validation:
        return grammar
    groups = np.arange(len(society.held_out)), np.flatnonzero(society.held_out)
    return discount(grammar, *occurrences(grammar, society.grammar.trees, groups))


def _trim(
    grammar: Grammar, voices: int | None, max_rules: int | None, keep_trees: bool, notice: Notice
) -> Grammar:
    """With no games to go by, counts stand for use, and the first voices for the best."""
    flags = ""
    if voices and voices < len(grammar.voices):
        grammar, flags = first_voices(grammar, voices), f" --voices {voices}"
    if max_rules:
        grammar = compact(grammar, max_rules, edited(grammar))
        _require_usable(grammar, max_rules)
        flags += f" --max-rules {max_rules}"
    if flags:
        grammar = grammar.logged(f"select{flags}")
    else:
        notice(f"select passes on {_INCOMING}: only a society offers a choice")
    return replace(grammar, trees=grammar.trees if keep_trees else ())


def _require_usable(grammar: Grammar, max_rules: int | None) -> None:
    if not derives_a_sentence(grammar):
        raise GrammarlabError(
            f"the best {max_rules:,} rules derive no sentence; raise --max-rules"
            if max_rules
            else "this agent knows too few rules to derive a sentence; choose another"
        )


class _Selector:
    def __init__(
        self, society: Society, max_rules: int | None, seed: int, jobs: int | None, notice: Notice
    ) -> None:
        self._society, self._max_rules, self._jobs, self._notice = society, max_rules, jobs, notice
        self._seed = seed
        self._refits = society.games.shares_counts and society.grammar.model.learns_patterns
        self._keep = edited(society.grammar) if max_rules else frozenset()

    def _limited(self, grammar: Grammar) -> Grammar:
        return compact(grammar, self._max_rules, self._keep)

    def _consensus(self, members: Sequence[Agent]) -> Grammar:
        grammar = consensus(self._society, members)
        return self._limited(grammar.with_columns(usage=np.zeros_like(grammar.rules.usage)))

    @cached_property
    def _held_out_counts(self) -> RuleTable:
        return held_out_counts(self._society)

    def result(self, members: Sequence[Agent]) -> Grammar:
        """With the counts of the held-out trees, also where the agents never had them."""
        if self._society.games.lacks_held_out:
            rest = self._held_out_counts
            members = [replace(agent, knowledge=agent.knowledge.plus(rest)) for agent in members]
        if self._refits:
            hears_all = replace(self._society, held_out=np.zeros_like(self._society.held_out))
            members = refitted(hears_all, members, self._max_rules, self._seed, self._jobs)
        return self._consensus(members)

    def _candidates(self, voices: int) -> Iterator[tuple[str, list[Agent]]]:
        """The favourite first."""
        agents = self._society.ranked()
        best = leaders(agents, voices)
        if len(best) > 1:
            yield "consensus of agents " + ", ".join(str(agent.id) for agent in best), best
            if self._refits:  # a consensus was asked for
                return
        kin = [agent for agent in agents if agent.genes.voice == agents[0].genes.voice]
        if len(kin) > 1 and len(best) == 1 and not self._refits:
            yield "pooled society", [pooled(self._society, kin)]
        yield f"agent {agents[0].id}", agents[:1]

    def _draft(self, members: Sequence[Agent]) -> Grammar:
        """What agents know before the held-out trees have had their say."""
        return consensus(self._society, members) if self._refits else self._consensus(members)

    def _validate(self, grammar: Grammar, counted: bool) -> Scores:
        society = self._society
        grammar = _uncounted(grammar, society) if counted else grammar
        trees = society.validation_trees
        parses = Parser(grammar).parse_all([tree.sentence() for tree in trees], self._jobs)
        scores = score(trees, [parse.tree for parse in parses])
        forget_charts()
        return scores

    def best(self, voices: int) -> tuple[str, Grammar]:
        society = self._society
        incoming = self._limited(first_voices(society.grammar, voices))
        # Held-out trees judge agents who lack them as they are, and only then add their counts.
        uncounted = society.games.lacks_held_out and not society.validation
        is_draft = uncounted or (self._refits and not society.validation)
        if society.games.has_played:
            names, teams = zip(*self._candidates(voices), strict=True)
            grammars = [] if is_draft else [*map(self.result, teams)]
        elif society.mutants:
            mutated = first_voices(society.with_mutants(), voices)
            names, grammars = ("with mutants",), [self._limited(mutated)]
        else:
            self._notice(f"the result is {_INCOMING}: {_NO_GAMES}")
            return _INCOMING, incoming
        winner = 0
        if society.validation_trees:
            before = self._validate(incoming, True)
            standing = society.standing()
            floor, rng = before.f1, np.random.default_rng(self._seed)
            # A refitted agent goes on to learn from these very trees, so only a clear loss counts.
            is_unfinished = is_draft and self._refits
            if is_unfinished and all(standing[a.id].validation_f1 > floor for a in teams[0]):
                return names[0], self.result(teams[0])
            judged = grammars or map(self._draft, teams)
            scores = [self._validate(grammar, not uncounted) for grammar in judged]
            top = max(range(len(scores)), key=lambda i: scores[i].f1)
            if scores[top].f1 < floor and not (
                is_unfinished
                and not society.grammar.rules.is_learned.any()
                and paired_bootstrap(before, scores[top], rng, samples=1000).p_value > _CLEAR
            ):
                self._notice(
                    f"the result is {_INCOMING}: its F1 on the {len(society.validation_trees):,} "
                    f"validation trees is {floor:.2f}, and the society's best ({names[top]}) has "
                    f"{scores[top].f1:.2f}"
                )
                return _INCOMING, incoming
            lead = paired_bootstrap(scores[top], scores[0], rng, samples=1000)
            winner = top if lead.p_value < _CHANCE or scores[0].f1 < floor else 0
        result = self.result(teams[winner]) if is_draft else grammars[winner]
        if society.lessons and society.validation:  # what text taught of words shows without tags
            run = Run(Workers(self._jobs))
            if not is_no_worse(incoming, result, society.validation, run, self._notice):
                return _INCOMING, incoming
        return names[winner], result

"""From a society to the one grammar that is its result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.games import procreation
from grammarlab.games.edits import edited, is_fresh
from grammarlab.games.procreation import VOICES
from grammarlab.games.sightings import discount, occurrences
from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import whole_rule
from grammarlab.parser import Parser
from grammarlab.scoring import Scores, score
from grammarlab.selection.compaction import LEAST_WORTH, compact
from grammarlab.selection.consensus import consensus, first_voices, held_out_counts, pooled
from grammarlab.significance import paired_bootstrap
from grammarlab.society import Agent, Society

# Validation sets are small: a rival displaces the favourite only if chance explains its lead
# less often than this.
_CHANCE = 0.2
_INCOMING = "the grammar that came in"


def select(
    society: Society,
    *,
    fittest: bool = False,
    agent: int | None = None,
    voices: int | None = None,
    max_rules: int | None = None,
    keep_trees: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> Grammar:
    """The best on validation of the consensus, the pooled society and the fittest agent.

    It is never worse there than the grammar that came in, which is the result otherwise.
    `fittest` and `agent` ask for one agent's grammar, and get it whatever it scores.
    `seed` is for the resampling that tells a lead from chance.
    """
    if fittest and agent is not None:
        raise GrammarlabError("ask for the fittest agent or for one by its number, not both")
    if fittest and not society.history:
        raise GrammarlabError("no agent is fittest before any games; run `evolve` first")
    selector = _Selector(society, max_rules, jobs)
    if fittest or agent is not None:
        chosen = ranked(society)[0] if agent is None else society.agent(agent)
        name, grammar = f"agent {chosen.id}", selector.result([chosen])
    else:
        name, grammar = selector.best(voices or max(VOICES, len(society.grammar.voices)), seed)
    if max_rules or agent is not None:
        _require_usable(grammar, max_rules)
    given = {"agent": agent, "voices": None if voices == VOICES else voices, "max-rules": max_rules}
    flags = "".join(f" --{flag} {value}" for flag, value in given.items() if value is not None)
    flags = " --fittest" * fittest + flags
    steps = (*society.grammar.steps, *society.steps, f"select{flags}: {name}")
    return replace(grammar, steps=steps, trees=society.grammar.trees if keep_trees else ())


def trim(
    grammar: Grammar,
    max_rules: int | None = None,
    keep_trees: bool = False,
    voices: int | None = None,
) -> Grammar:
    """`select` for a grammar that is in no society. With no games to go by, counts stand for use,
    and the first voices for the best."""
    flags = ""
    if voices and voices < len(grammar.voices):
        grammar, flags = first_voices(grammar, voices), f" --voices {voices}"
    if max_rules:
        smaller = compact(grammar, np.nan_to_num(grammar.counts), edited(grammar), max_rules)
        _require_usable(smaller, max_rules)
        grammar, flags = replace(smaller, fragment_size=None), f"{flags} --max-rules {max_rules}"
    steps = (*grammar.steps, f"select{flags}") if flags else grammar.steps
    return replace(grammar, steps=steps, trees=grammar.trees if keep_trees else ())


def _require_usable(grammar: Grammar, max_rules: int | None) -> None:
    from grammarlab.workbench.checking import check

    if any(finding.severity == "error" for finding in check(grammar)):
        raise GrammarlabError(
            f"the best {max_rules:,} rules derive no sentence; raise --max-rules"
            if max_rules
            else "this agent knows too few rules to derive a sentence; choose another"
        )


def ranked(society: Society) -> list[Agent]:
    """The living agents, fittest first, by the fitness of what they now know."""
    fitness: dict[int, float] = {}
    for record in society.history:
        # Contrastive evolution leaves an agent at its best; the paper's, at its latest.
        floor = fitness.get(record.agent, 0.0) if society.method == "contrastive" else 0.0
        fitness[record.agent] = max(record.fitness, floor)
    return sorted(society.agents, key=lambda agent: -fitness.get(agent.id, 0.0))


class _Selector:
    def __init__(self, society: Society, max_rules: int | None, jobs: int | None) -> None:
        self._society, self._max_rules, self._jobs = society, max_rules, jobs
        self._has_usage = society.method == "contrastive" and society.grammar.model == "fragments"
        # In a grammar that has been through this before, a rule of little use may be a typed one.
        self._by_worth = self._has_usage and is_fresh(society.grammar)
        self._texts = [whole_rule(tree) for tree in society.grammar.trees]
        self._keep = edited(society.grammar) if self._by_worth or max_rules else frozenset()

    def _compact(self, grammar: Grammar, usage: np.ndarray, by_worth: bool) -> Grammar:
        if not by_worth and not self._max_rules:
            return grammar
        if self._max_rules:
            smaller = compact(grammar, usage, self._keep, self._max_rules)
        else:
            keep = self._keep | grammar.origins.keys()
            smaller = compact(grammar, usage, keep, least_worth=LEAST_WORTH)
        return replace(smaller, fragment_size=None)

    def _consensus(self, members: Sequence[Agent]) -> Grammar:
        grammar, usage = consensus(self._society, members)
        worth = usage if self._has_usage else np.nan_to_num(grammar.counts)
        return self._compact(grammar, worth, self._by_worth)

    def result(self, members: Sequence[Agent]) -> Grammar:
        """With the counts of the held-out trees, which the paper's agents never had."""
        if self._society.method == "paper":
            rest = held_out_counts(self._society, self._texts)
            members = [replace(agent, knowledge=agent.knowledge.plus(rest)) for agent in members]
        return self._consensus(members)

    def _candidates(self, voices: int) -> Iterator[tuple[str, list[Agent]]]:
        """The favourite first."""
        agents = ranked(self._society)
        leaders = procreation.leaders(agents, voices)
        if len(leaders) > 1:
            yield "consensus of agents " + ", ".join(str(a.id) for a in leaders), leaders
        kin = [agent for agent in agents if agent.genes.backbone == agents[0].genes.backbone]
        if len(kin) > 1 and len(leaders) == 1:
            yield "pooled society", [pooled(self._society, kin)]
        yield f"agent {agents[0].id}", agents[:1]

    def _untaught(self, grammar: Grammar) -> Grammar:
        return self._compact(grammar, np.nan_to_num(grammar.counts), False)

    def _validate(self, grammar: Grammar, counted: bool) -> Scores:
        society = self._society
        if counted and not society.validation:
            groups = np.arange(len(self._texts)), np.flatnonzero(society.held_out)
            grammar = discount(grammar, *occurrences(grammar, self._texts, groups))
        trees = society.validation_trees
        parses = Parser(grammar).parse_all([tree.sentence() for tree in trees], self._jobs)
        return score(trees, [parse.tree for parse in parses])

    def best(self, voices: int, seed: int) -> tuple[str, Grammar]:
        society = self._society
        incoming = self._untaught(first_voices(society.grammar, voices))
        # Held-out trees judge the paper's agents as they are, and only then add their counts.
        uncounted = society.method == "paper" and not society.validation
        if society.method is not None:
            names, teams = zip(*self._candidates(voices), strict=True)
            grammars = [*map(self._consensus if uncounted else self.result, teams)]
        elif society.mutants.rules:
            mutated = first_voices(society.with_mutants(), voices)
            names, grammars = ("with mutants",), [self._untaught(mutated)]
        else:
            return _INCOMING, incoming
        winner = 0
        if society.validation_trees:
            scores = [self._validate(grammar, not uncounted) for grammar in grammars]
            floor = self._validate(incoming, True).f1
            top = max(range(len(scores)), key=lambda i: scores[i].f1)
            if scores[top].f1 < floor:
                return _INCOMING, incoming
            lead = paired_bootstrap(
                scores[top], scores[0], np.random.default_rng(seed), samples=1000
            )
            winner = top if lead.p_value < _CHANCE or scores[0].f1 < floor else 0
        return names[winner], self.result(teams[winner]) if uncounted else grammars[winner]

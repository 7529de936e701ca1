"""GRAEL-2 with a channel that learns: find the rules that a grammar is missing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from grammarlab.coverage import missing_rules
from grammarlab.engine.forbidding import Automaton
from grammarlab.games.edits import annotated, deleted_steps, holds_step
from grammarlab.grammar import Backbone, Grammar, significant
from grammarlab.grammar.rules import ARROW, flat_rule, is_condition, is_word
from grammarlab.mutation.channel import Channel, Flat, Mutant
from grammarlab.running import Run
from grammarlab.society import Knowledge, Society
from grammarlab.tree import Tree

MUTANTS = 3000
_MUTANTS_A_SINGLETON = 30
_TURNS = 10
_STEP = "mutate --method learned --mutants "


def mutate(society: Society, mutants: int = MUTANTS, *, run: Run | None = None) -> Society:
    """Give every agent up to `mutants` new rules.

    Together they count as much as the rules that were seen once: by Good and Turing, that is how
    often new text needs a new rule. A hand-written grammar first gets the rules of the trees that
    it lacks. From an induced one such rules were deleted, and they stay out. A later call
    goes on down the ranking where the last one stopped, so deleted mutants stay out too.
    """
    run = run or Run()
    grammar = society.with_mutants()
    run.report(0.0, "trying edits")
    added, origins = lacking_rules(grammar) if grammar.model is None else ({}, {})
    everything = np.ones(len(grammar.trees), bool)
    shared = run.workers.share(replace(society, agents=(), departed=()))
    rounds, deleted = [*_earlier_rounds(society), mutants], deleted_steps(grammar)
    calls = [(shared, rounds, deleted, heard) for heard in (everything, ~society.held_out)]
    drawn, drawn_blind = run.workers.map(_draw, calls)
    for mutant in drawn:
        added[_text(mutant.rule)] = mutant.promise
        origins[_text(mutant.rule)] = f"{_text(mutant.source)} ({mutant.edit})"
    # Validation forgets the held-out trees' counts. A rule that only they show must not lose its
    # chance as a mutant with them, or mutation could only ever seem to do harm.
    seen, spared = _phrase_rules(grammar.trees), annotated(grammar)
    for mutant in drawn_blind:
        rule = _text(mutant.rule)
        as_counted = rule in grammar.index and (
            seen[mutant.rule] in grammar.counts[:, grammar.index[rule]]
        )
        if as_counted and mutant.rule in seen and rule not in spared:
            added[rule] = mutant.promise
    size = len(added)
    new = Knowledge(tuple(added), np.array([*added.values()], float), np.ones(size), np.zeros(size))
    each = (
        new
        if society.method == "contrastive"
        else replace(new, counts=new.counts / len(society.agents))
    )
    return replace(
        society,
        agents=tuple(
            replace(agent, knowledge=agent.knowledge.plus(each)) for agent in society.agents
        ),
        mutants=society.mutants.plus(new),
        origins={**society.origins, **origins},
        steps=(*society.steps, f"{_STEP}{mutants}"),
    )


def _earlier_rounds(society: Society) -> list[int]:
    """How many mutants each earlier call was asked for, if any of them are left."""
    if not (society.origins or society.grammar.origins):
        return []
    steps = (*society.grammar.steps, *society.steps)
    return [int(m[1]) for step in steps if (m := re.fullmatch(_STEP + r"(\d{1,9})", step))]


def _text(rule: Flat) -> str:
    return rule[0] + ARROW + " ".join(rule[1:])


def _phrase_rules(trees: Iterable[Tree]) -> Counter[Flat]:
    texts = Counter(
        flat_rule(node) for tree in trees for node in tree.subtrees() if not node.is_tag
    )
    return Counter({_flat(text): count for text, count in texts.items()})


def _flat(text: str) -> Flat:
    return tuple(text.replace(ARROW, " ").split(" "))


def lacking_rules(grammar: Grammar) -> tuple[dict[str, float], dict[str, str]]:
    """The counts of the rules that a grammar needs for its trees, and the phrase rules' origins."""
    allows = Automaton(grammar.forbidden).allows
    lacking = {
        rule for rules in missing_rules(grammar, grammar.trees) for rule in rules if allows(rule)
    }
    told = (flat_rule(node) for tree in grammar.trees for node in tree.subtrees())
    counts = Counter(rule for rule in told if rule in lacking)
    phrasal = (rule for rule in counts if not is_word(_flat(rule)[1]))
    return dict(counts), dict.fromkeys(phrasal, "no rule (told by a speaker)")


def _draw(
    society: Society, rounds: Sequence[int], deleted: Mapping[Backbone, set[str]], heard: np.ndarray
) -> list[Mutant]:
    """The last round's mutants by the `heard` trees, with counts in place of their promises."""
    grammar = society.with_mutants()
    order = np.argsort(society.owners, kind="stable")
    turns = np.array_split(order[heard[order]], max(_TURNS, society.owners.max() + 1))
    shares = [_phrase_rules(grammar.trees[i] for i in turn) for turn in turns]
    from_trees = _phrase_rules(grammar.trees)
    plain = (
        r
        for r in grammar.rules
        if not is_condition(r) and " (" not in r and "..." not in r and "^" not in r
    )
    typed = {
        rule: 1.0
        for rule in map(_flat, plain)
        if rule not in from_trees
        and not any(map(is_word, rule))
        and _text(rule) not in grammar.origins
    }
    channel = Channel(shares, typed)
    allows = Automaton(grammar.forbidden).allows
    usable = {name for rule in grammar.rules if not is_condition(rule) for name in _flat(rule)}
    usable |= {name for rule in from_trees for name in rule if grammar.model is None}

    def is_known(rule: Flat) -> bool:
        return rule not in from_trees and _text(rule) in grammar.index

    def fits(rule: Flat) -> bool:
        text = _text(rule)
        return (
            usable.issuperset(rule)
            and (text in grammar.origins or not is_known(rule))
            and allows(text)
            and not holds_step(text, deleted, grammar.start)
        )

    singletons = max(channel.singletons, 1)
    offered: dict[Flat, float] = {}
    for asked in rounds:
        wanted = min(asked, _MUTANTS_A_SINGLETON * singletons)
        ranking = channel.mutants(len(offered) + wanted)
        drawn = [*islice((m for m in ranking if m.rule not in offered and fits(m.rule)), wanted)]
        offered.update((mutant.rule, mutant.promise) for mutant in drawn)
    promises = np.array([mutant.promise for mutant in drawn])
    counts = significant(promises / np.sum([*offered.values()]) * singletons, 2)
    return [
        mutant._replace(promise=count)
        for mutant, count in zip(drawn, counts.tolist(), strict=True)
        if not is_known(mutant.rule)
    ]

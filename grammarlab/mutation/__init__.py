"""GRAEL-2 with a channel that learns: find the rules that a grammar is missing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from grammarlab.engine.mining import whole_rules
from grammarlab.games.dealing import as_society, even_folds
from grammarlab.games.edits import holds_deleted_step
from grammarlab.games.occurrences import lacking_rules
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import HELPER, HIDDEN, Kind, Node, Rule, open_node
from grammarlab.grammar.table import RuleTable, significant
from grammarlab.mutation.channel import Flat, LearnedChannel
from grammarlab.running import Run
from grammarlab.society import Society
from grammarlab.tree import Tree

MUTANTS = 3000
# A tiny treebank gets fewer. Asking for more than `MUTANTS` raises this limit in proportion.
_MUTANTS_A_SINGLETON = 30


def mutate(
    society: Grammar | Society,
    mutants: int = MUTANTS,
    *,
    trees: Sequence[Tree] = (),
    validation: Sequence[Tree] | None = None,
    run: Run | None = None,
) -> Society:
    """Give every agent up to `mutants` new rules.

    Together they count as much as the rules that were seen once: by Good and Turing, that is how
    often new text needs a new rule. A hand-written grammar first gets the rules of the trees that
    it lacks. From an induced one such rules were deleted, and they stay out. A later call
    goes on down the ranking where the last one stopped, so deleted mutants stay out too.
    """
    society, run = as_society(society, trees=trees, validation=validation), run or Run()
    grammar = society.with_mutants()
    table = grammar.rules
    run.report(0.0, "trying edits")
    new = lacking_rules(grammar, grammar.trees) if grammar.has_gaps else RuleTable.of()
    shared = run.workers.share(replace(society, agents=(), departed=()))
    # With no mutant left, the ranking starts again from its top.
    rounds = (*(grammar.provenance.mutations if table.is_mutant.any() else ()), mutants)
    everything = np.ones(len(grammar.trees), bool)
    calls = [(shared, rounds, heard) for heard in (everything, ~society.held_out)]
    drawn, blind = run.workers.map(_draw, calls)
    # Validation forgets the held-out trees' counts. A rule that only they show must not lose its
    # chance as a mutant with them, or mutation could only ever seem to do harm.
    seen, places = whole_rules(grammar.trees), table.positions(blind)
    times = np.array([seen[rule] for rule in blind], float)
    as_counted = (table.counts[:, places] == times).any(axis=0) & (times > 0) & (places >= 0)
    blind = blind.take(as_counted & ~table.is_annotated[places])
    new = new.updated(drawn).updated(RuleTable.of(blind, blind.counts))

    parts = 1 if society.games.shares_counts else len(society.agents)
    each = RuleTable.of(new, significant(new.counts / parts, 12))
    done = (*society.provenance.mutations, mutants)
    return replace(
        society,
        agents=tuple(replace(a, knowledge=a.knowledge.plus(each)) for a in society.agents),
        mutants=society.mutants.plus(new),
        provenance=society.provenance._replace(mutations=done),
    ).logged(f"mutate --method learned --mutants {mutants}")


def with_usual_mutants(society: Society) -> Society:
    """What the default games do unasked, unless the grammar has evolved or mutated before."""
    grammar = society.with_mutants()
    is_new = not (grammar.provenance.mutations or grammar.rules.is_learned.any())
    if not (is_new and grammar.model.learns_patterns) or society.games.has_played:
        return society
    drawn = _draw(society, [MUTANTS], np.ones(len(grammar.trees), bool))
    done = society.provenance._replace(mutations=(MUTANTS,))
    return replace(society, mutants=society.mutants.plus(drawn), provenance=done)


def _flat(rule: Rule) -> Flat | None:
    """Only a rule of labels alone, which holds in any context, can mutate."""
    labels = [c.label for c in rule.children if isinstance(c, Node) and not c.children]
    is_bare = len(labels) == len(rule.children) and not (rule.ancestors or rule.siblings)
    is_bare &= not any(label.startswith((HIDDEN, HELPER)) for label in (rule.label, *labels))
    return (rule.label, *labels) if is_bare else None


def _rule(flat: Flat) -> Rule:
    return Rule(flat[0], tuple(map(open_node, flat[1:])))


def _phrase_rules(trees: Iterable[Tree]) -> Counter[Flat]:
    phrases = (node for tree in trees for node in tree.subtrees() if not node.is_tag)
    counts = Counter(map(Rule.at, phrases))
    return Counter({flat: count for rule, count in counts.items() if (flat := _flat(rule))})


def _draw(society: Society, rounds: Sequence[int], heard: np.ndarray) -> RuleTable:
    """The last round's mutants by the `heard` trees, with their counts and origins."""
    grammar = society.with_mutants()
    table, folds = grammar.rules, [fold[heard[fold]] for fold in even_folds(len(heard))]
    shares = [_phrase_rules(grammar.trees[i] for i in fold) for fold in folds]
    from_trees = _phrase_rules(grammar.trees)
    plain = map(_flat, table.take((table.kinds == Kind.PLAIN) & ~table.is_mutant))
    channel = LearnedChannel(
        shares, {rule: 1.0 for rule in plain if rule and rule not in from_trees}
    )
    allows = Matcher(grammar.bans).allows
    is_deleted = holds_deleted_step(grammar)
    rules = table.take(~table.is_pattern)
    usable = {rule.label for rule in rules}
    usable |= {c.label for rule in rules for c in rule.children if isinstance(c, Node)}
    usable |= {label for rule in from_trees for label in rule if grammar.has_gaps}

    def is_known(flat: Flat) -> bool:
        return flat not in from_trees and _rule(flat) in table

    def fits(flat: Flat) -> bool:
        rule = _rule(flat)
        is_open = not is_known(flat) or table.is_mutant[table.position(rule)]
        is_open &= len(grammar.helpers.derivation(rule)) == 1
        return usable.issuperset(flat) and is_open and allows(rule) and not is_deleted(rule)

    singletons = max(channel.singletons, 1)
    offered: dict[Flat, float] = {}
    for asked in rounds:
        wanted = min(asked, _MUTANTS_A_SINGLETON * singletons * max(asked, MUTANTS) // MUTANTS)
        ranking = channel.mutants(len(offered) + wanted)
        drawn = [*islice((m for m in ranking if m.rule not in offered and fits(m.rule)), wanted)]
        offered.update((mutant.rule, mutant.promise) for mutant in drawn)
    drawn = [mutant for mutant in drawn if not is_known(mutant.rule)]
    promises = np.array([mutant.promise for mutant in drawn])
    counts = significant(promises / np.sum([*offered.values()]) * singletons, 2)
    origins = [f"{_rule(mutant.source)} ({mutant.edit})" for mutant in drawn]
    return RuleTable.of((_rule(mutant.rule) for mutant in drawn), counts, origins=origins)

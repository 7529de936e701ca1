"""Deal a grammar and its trees to a society of agents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.engine.forbidding import Automaton
from grammarlab.engine.tracing import rooted
from grammarlab.errors import GrammarlabError, LimitError
from grammarlab.games.edits import by_voice
from grammarlab.games.sightings import count_rules, occurrences
from grammarlab.grammar import Grammar, significant
from grammarlab.grammar.rules import whole_rule
from grammarlab.limits import MAX_AGENTS
from grammarlab.society import Agent, Genes, Knowledge, Society
from grammarlab.tree import Tree

AGENTS = 4
_RUNS_A_SHARE = 24
_UNSEEN_COUNT = 0.5  # added to each rule of a grammar that had no weights


def distribute(
    grammar: Grammar, agents: int | None = None, *, seed: int = 0, trees: Sequence[Tree] = ()
) -> Society:
    """Each agent gets an even, random share of the trees, and the counts that come from it.

    Trees go in short runs of neighbours, so that a share, like new text, has topics of its own.
    A tenth are held out for validation. `trees` are for a grammar that carries none.
    """
    grammar = by_voice(_with_trees(grammar, trees))
    total = len(grammar.trees)
    if agents is None:
        agents = min(max(AGENTS, len(grammar.voices)), total)
    if not 1 <= agents <= MAX_AGENTS:
        raise LimitError(f"a society has from 1 to {MAX_AGENTS:,} agents, not {agents:,}")
    if agents > total:
        raise GrammarlabError(f"{agents} agents need a tree each; use --agents {total} or fewer")
    if grammar.forbidden:
        grammar = grammar.subset(
            np.array([*map(Automaton(grammar.forbidden).allows, grammar.rules)], bool)
        )
    texts = [whole_rule(tree) for tree in grammar.trees]
    if grammar.weights != "counts":
        grammar = _with_counts(grammar, occurrences(grammar, texts, [np.arange(total)])[0])
    owners, held_out = _deal(total, agents, np.random.default_rng(seed))
    step = f"distribute --agents {agents} --seed {seed}"
    return Society(
        grammar, owners, held_out, _members(grammar, texts, owners, held_out), steps=(step,)
    )


def with_validation(society: Society, trees: Sequence[Tree]) -> Society:
    """Judge agents on these trees. Held-out ones return, unless the paper's agents lack them."""
    if not trees:
        raise GrammarlabError("the validation treebank holds no trees")
    grammar = society.grammar
    society = replace(society, validation=tuple(rooted(tree, grammar.start) for tree in trees))
    if society.method == "paper":
        return society
    society = replace(society, held_out=np.zeros_like(society.held_out))
    if society.method is None:
        texts = [whole_rule(tree) for tree in grammar.trees]
        agents = _members(society.with_mutants(), texts, society.owners, society.held_out)
        society = replace(society, agents=agents)
    return society


def _members(
    grammar: Grammar, texts: Sequence[str], owners: np.ndarray, held_out: np.ndarray
) -> tuple[Agent, ...]:
    agents = int(owners.max()) + 1
    groups = [np.flatnonzero((owners == share) & ~held_out) for share in range(agents)]
    found = count_rules(grammar, texts, [*groups, np.arange(len(texts))])
    members = []
    for share in range(agents):
        voice = share % len(grammar.voices)
        knowledge = _share_of(grammar, voice, found[voice][share], found[voice][-1], agents)
        members.append(Agent(share, share, Genes(grammar.voices[voice].backbone), knowledge))
    return tuple(members)


def are_other_trees(grammar: Grammar, trees: Sequence[Tree]) -> bool:
    """Whether both the grammar and a treebank have trees, and not the same."""
    if not (trees and grammar.trees):
        return False
    own, given = ([rooted(t, grammar.start) for t in some] for some in (grammar.trees, trees))
    return own != given


def _with_trees(grammar: Grammar, trees: Sequence[Tree]) -> Grammar:
    if are_other_trees(grammar, trees):
        raise GrammarlabError(
            "the grammar carries trees of its own; "
            "leave out --treebank, or delete its %trees section"
        )
    if not trees and not grammar.trees:
        raise GrammarlabError(
            "the grammar carries no trees to play games with; give some with --treebank FILE, "
            "or keep them with `select --keep-trees`"
        )
    return replace(grammar, trees=tuple(rooted(t, grammar.start) for t in trees or grammar.trees))


def _with_counts(grammar: Grammar, seen: np.ndarray) -> Grammar:
    """No weights become the trees' counts; probabilities keep their ratios, on the trees' scale."""
    if grammar.weights == "none":
        counts = grammar.counts * (seen + _UNSEEN_COUNT)
    else:
        names, sides = grammar.left_sides
        totals = np.stack([np.bincount(sides, row, len(names))[sides] for row in seen])
        counts = significant(grammar.counts * np.maximum(totals, 1), 12)
    return replace(
        grammar, weights="counts", counts=np.where(grammar.conditions, grammar.counts, counts)
    )


def _deal(total: int, agents: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    def shuffled_runs(length: int) -> np.ndarray:
        runs = np.arange(total) // max(length, 1)
        return np.argsort(rng.permutation(runs[-1] + 1)[runs], kind="stable")

    owners, held_out = np.empty(total, np.int32), np.zeros(total, bool)
    owners[shuffled_runs(total // (agents * _RUNS_A_SHARE))] = np.arange(total) * agents // total
    wanted = min(max(total // 10, min(total // 5, 100)), 400)
    held_out[shuffled_runs(wanted // _RUNS_A_SHARE)[:wanted]] = True
    return owners, held_out


def _share_of(
    grammar: Grammar,
    voice: int,
    own: tuple[np.ndarray, np.ndarray],
    everywhere: tuple[np.ndarray, np.ndarray],
    agents: int,
) -> Knowledge:
    """What no tree shows is shared evenly; all agents know pinned rules and conditions in full."""
    counts = np.nan_to_num(grammar.counts[voice])
    seen = np.zeros(len(counts))
    seen[everywhere[0]] = everywhere[1]
    share = np.where(seen > 0, 0.0, counts / agents)
    share[own[0]] = own[1] * (counts / np.maximum(seen, 1))[own[0]]
    whole = grammar.conditions.copy()
    whole[[grammar.index[rule] for rule in grammar.pinned if rule in grammar.index]] = True
    share[whole] = counts[whole]
    known = np.flatnonzero(share)
    rules = tuple(grammar.rules[i] for i in known.tolist())
    return Knowledge(rules, share[known], grammar.factors[voice, known], np.zeros(len(known)))

"""How a grammar enters a society: its trees are counted, and dealt to agents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.base.limits import MAX_AGENTS
from grammarlab.engine.tracing import rooted
from grammarlab.errors import GrammarlabError, LimitError
from grammarlab.games.counting import Counting, count_in
from grammarlab.games.edits import by_voice
from grammarlab.games.occurrences import count_rules
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.table import RuleTable
from grammarlab.running import Notice, log_notice
from grammarlab.society import Agent, Society, genes_by_voice
from grammarlab.tree import Tree

AGENTS = 4  # and one fewer for the default model, whose fourth backbone adds nothing
_RUNS_A_SHARE = 24
_HELD_OUT = 400
FOLDS, _RUNS_A_FOLD = 10, 8


def as_society(
    value: Grammar | Society,
    agents: int | None = None,
    trees: Sequence[Tree] = (),
    validation: Sequence[Tree] | None = None,
    counting: Counting = "new",
    notice: Notice = log_notice,
) -> Society:
    """What a stage works on. A grammar is dealt first, with the default seed.

    A grammar counts `trees` in; see `games.counting`. With `validation`, agents are judged on that.
    """
    if isinstance(value, Grammar):
        value = deal(value, agents, 0, trees, counting, notice)
    elif counting != "new" or _are_other_trees(value.grammar, trees):
        raise GrammarlabError("a society has trees of its own; give --treebank to the first stage")
    elif agents not in (None, len(value.agents)):
        raise GrammarlabError(
            f"this society has {len(value.agents)} agents; give --agents to `distribute`"
        )
    return value if validation is None else _judged_on(value, validation)


def deal(
    grammar: Grammar,
    agents: int | None,
    seed: int,
    trees: Sequence[Tree] = (),
    counting: Counting = "new",
    notice: Notice = log_notice,
) -> Society:
    """Trees go in short runs of neighbours, so that a share, like new text, has topics of its own.

    A tenth are held out for validation.
    """
    if not trees and not grammar.trees:
        raise GrammarlabError(
            "the grammar carries no trees to play games with; give some with --treebank FILE, "
            "or keep them with `select --keep-trees`"
            + "; `evolve --text FILE` needs only sentences"
            * (not grammar.model.is_induced)
        )
    grammar = by_voice(grammar)
    if grammar.forbidden:
        allowed = np.fromiter(map(Matcher(grammar.forbidden).allows, grammar.rules), bool)
        grammar = grammar.recounted(grammar.rules.take(allowed | grammar.rules.is_pattern))
    grammar, recounted = count_in(grammar, trees, counting, notice)
    # The order of rules decides ties in the games, and that of a file's lines must have no say.
    texts = [*map(str, grammar.rules)]
    grammar = grammar.subset(sorted(range(len(texts)), key=texts.__getitem__))
    grammar = grammar.with_settings(unsorted=False)
    total = len(grammar.trees)
    if agents is None:
        usual = AGENTS - 1 if grammar.model.learns_patterns else AGENTS
        agents = min(max(usual, len(grammar.voices)), total)
    if not 1 <= agents <= MAX_AGENTS:
        raise LimitError(f"a society has from 1 to {MAX_AGENTS:,} agents, not {agents:,}")
    if agents > total:
        raise GrammarlabError(f"{agents} agents need a tree each; use --agents {total} or fewer")
    # Backbones differ by less than a few hundred trees can tell.
    most = max(_HELD_OUT, total // 15)
    owners, held_out = _shares(total, agents, most, np.random.default_rng(seed))
    members = _members(grammar, owners, held_out)
    society = Society(grammar, owners, held_out, members, recounted=recounted)
    return society.logged(f"distribute --agents {agents} --seed {seed}")


def even_folds(trees: int) -> list[np.ndarray]:
    """Runs of neighbours, dealt in turn. They owe nothing to a seed."""
    runs = np.arange(trees) // max(trees // (FOLDS * _RUNS_A_FOLD), 1)
    return [np.flatnonzero(runs % FOLDS == fold) for fold in range(FOLDS)]


def _judged_on(society: Society, trees: Sequence[Tree]) -> Society:
    """Held-out trees return to the games, unless agents who have played lack their counts."""
    if not trees:
        raise GrammarlabError("the validation treebank holds no trees")
    start = society.grammar.start
    society = replace(society, validation=tuple(rooted(tree, start) for tree in trees))
    if society.games.lacks_held_out:
        return society
    society = replace(society, held_out=np.zeros_like(society.held_out))
    if society.games.has_played:
        return society
    agents = _members(society.with_mutants(), society.owners, society.held_out)
    return replace(society, agents=agents)


def _members(grammar: Grammar, owners: np.ndarray, held_out: np.ndarray) -> tuple[Agent, ...]:
    agents, genes = int(owners.max()) + 1, genes_by_voice(grammar)
    groups = [np.flatnonzero((owners == share) & ~held_out) for share in range(agents)]
    found = count_rules(grammar, grammar.trees, [*groups, np.arange(len(owners))])
    members = []
    for share in range(agents):
        voice = share % len(genes)
        knowledge = _share_of(grammar.rules, voice, found[voice][share], found[voice][-1], agents)
        members.append(Agent(share, share, genes[voice], knowledge))
    return tuple(members)


def _are_other_trees(grammar: Grammar, trees: Sequence[Tree]) -> bool:
    """Whether both the grammar and a treebank have trees, and not the same."""
    if not (trees and grammar.trees):
        return False
    own, given = ([rooted(t, grammar.start) for t in some] for some in (grammar.trees, trees))
    return own != given


def _shares(
    total: int, agents: int, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    def shuffled_runs(length: int) -> np.ndarray:
        runs = np.arange(total) // max(length, 1)
        return np.argsort(rng.permutation(runs[-1] + 1)[runs], kind="stable")

    owners, held_out = np.empty(total, np.int32), np.zeros(total, bool)
    owners[shuffled_runs(total // (agents * _RUNS_A_SHARE))] = np.arange(total) * agents // total
    wanted = min(max(total // 10, min(total // 5, 100)), most)
    held_out[shuffled_runs(wanted // _RUNS_A_SHARE)[:wanted]] = True
    return owners, held_out


def _share_of(
    table: RuleTable,
    voice: int,
    own: tuple[np.ndarray, np.ndarray],
    everywhere: tuple[np.ndarray, np.ndarray],
    agents: int,
) -> RuleTable:
    """What no tree shows is shared evenly; all agents know pinned rules and patterns in full."""
    counts = np.nan_to_num(table.counts[voice])
    seen = np.zeros(len(counts))
    seen[everywhere[0]] = everywhere[1]
    share = np.where(seen > 0, 0.0, counts / agents)
    share[own[0]] = own[1] * (counts / np.maximum(seen, 1))[own[0]]
    whole = table.is_pattern | table.pinned
    share[whole] = counts[whole]
    known = np.flatnonzero(share)
    rules = map(table.__getitem__, known.tolist())
    return RuleTable.of(rules, share[known], factors=table.factors[voice, known])

"""Deal a grammar and its trees to a society of agents."""

from __future__ import annotations

from collections.abc import Sequence

from grammarlab.games.counting import counting_of
from grammarlab.games.dealing import as_society, deal
from grammarlab.grammar import Grammar
from grammarlab.running import Notice, log_notice
from grammarlab.selection import select
from grammarlab.society import Society
from grammarlab.tree import Tree


def distribute(
    grammar: Grammar | Society,
    agents: int | None = None,
    *,
    seed: int = 0,
    trees: Sequence[Tree] = (),
    add: bool = False,
    replace: bool = False,
    jobs: int | None = None,
    notice: Notice = log_notice,
) -> Society:
    """Each agent gets an even, random share of the trees, and the counts that come from it.

    The grammar counts in those of `trees` that it has not counted, or with `add` all of them. With
    `replace` they are the whole treebank, and others are counted out. A society is dealt anew, from
    what `select` makes of it with these `jobs`.
    """
    if isinstance(grammar, Society):
        grammar = select(grammar, keep_trees=not trees, jobs=jobs, notice=notice)
    return deal(grammar, agents, seed, trees, counting_of(add, replace), notice)


def with_validation(society: Society, trees: Sequence[Tree]) -> Society:
    """Judge agents on these trees, and not on held-out ones."""
    return as_society(society, validation=trees)

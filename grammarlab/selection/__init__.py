"""From a society to the one grammar that is its result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.errors import GrammarlabError
from grammarlab.games.contrastive.procreation import VOICES, leaders
from grammarlab.games.dealing import as_society
from grammarlab.games.edits import edited
from grammarlab.games.trial import is_no_worse, scores_on, without_held_out
from grammarlab.grammar import Grammar
from grammarlab.running import Notice, Run, log_notice
from grammarlab.selection.compaction import compact, derives_a_sentence
from grammarlab.selection.consensus import consensus, first_voices, held_out_counts, pooled
from grammarlab.selection.refitting import refitted
from grammarlab.society import Agent, Society
from grammarlab.tree import Tree
from grammarlab.workers import Workers

_INCOMING = "the grammar that came in"
_NO_GAMES = "no games have been played; `evolve` plays them"


def select(
    society: Grammar | Society,
    *,
    fittest: bool = False,
    agent: int | None = None,
    voices: int | None = None,
    core: bool = False,
    max_rules: int | None = None,
    keep_trees: bool = False,
    trees: Sequence[Tree] = (),
    seed: int = 0,
    jobs: int | None = None,
    run: Run | None = None,
    notice: Notice = log_notice,
) -> Grammar:
    """The society's result, with up to `voices` voices. With `core`, it has no detail.

    The default model's patterns are settled on all the trees. Agents of a plain grammar are pooled.
    If the grammar that came in does better on validation, it is the result, and `notice` is told
    why. `fittest` and `agent` ask for one agent's grammar, and get it whatever it scores. The
    `seed` is only logged.
    """
    if fittest and agent is not None:
        raise GrammarlabError("ask for the fittest agent or for one by its number, not both")
    if isinstance(society, Grammar) and not (fittest or agent is not None or trees):
        return _trim(society, voices, core, max_rules, keep_trees, notice)
    society = as_society(society, trees=trees, notice=notice)
    if fittest and not society.history:
        raise GrammarlabError("no agent is fittest before any games; run `evolve` first")
    is_asked = fittest or agent is not None
    if society.is_settled and society.games.shares_counts and not (is_asked or society.mutants):
        notice("there is no new tree to learn from")
        grammar = society.grammar
        return _trim(grammar, voices, core, max_rules, keep_trees, lambda _: None)
    with Workers(jobs) as workers:
        run = run or Run(workers)
        if is_asked:
            chosen = society.ranked()[0] if agent is None else society.agent(agent)
            name, grammar = f"agent {chosen.id}", _result(society, [chosen], max_rules, run)
        else:
            name, grammar = _best(society, voices, max_rules, run, notice)
    grammar = _core(grammar) if core else grammar
    if max_rules or agent is not None:
        _require_usable(grammar, max_rules)
    given = {"agent": agent, "voices": voices, "max-rules": max_rules, "seed": seed or None}
    flags = "".join(f" --{flag} {value}" for flag, value in given.items() if value is not None)
    log = (*society.grammar.provenance.log, *society.provenance.log)
    return replace(
        grammar,
        provenance=grammar.provenance._replace(log=log),
        trees=society.grammar.trees if keep_trees else (),
    ).logged(f"select{' --fittest' * fittest}{' --core' * core}{flags}: {name}")


def _core(grammar: Grammar) -> Grammar:
    return grammar.subset(~grammar.rules.is_detail | grammar.rules.is_annotated)


def _trim(
    grammar: Grammar,
    voices: int | None,
    core: bool,
    max_rules: int | None,
    keep_trees: bool,
    notice: Notice,
) -> Grammar:
    """With no games to go by, counts stand for use, and the first voices for the best."""
    flags = ""
    if voices and voices < len(grammar.voices):
        grammar, flags = first_voices(grammar, voices), f" --voices {voices}"
    if core:
        if not grammar.rules.is_detail.any():
            notice("this grammar has no detail, so all of it is its core")
        grammar, flags = _core(grammar), flags + " --core"
    if max_rules:
        grammar = compact(grammar, max_rules, edited(grammar))
        _require_usable(grammar, max_rules)
        flags += f" --max-rules {max_rules}"
    if flags:
        grammar = grammar.logged(f"select{flags}")
    else:
        notice("select passes the grammar on as it is: only a society offers a choice")
    return replace(grammar, trees=grammar.trees if keep_trees else ())


def _require_usable(grammar: Grammar, max_rules: int | None) -> None:
    if not derives_a_sentence(grammar):
        raise GrammarlabError(
            f"the best {max_rules:,} rules derive no sentence; raise --max-rules"
            if max_rules
            else "this agent knows too few rules to derive a sentence; choose another"
        )


def _best(
    society: Society, voices: int | None, max_rules: int | None, run: Run, notice: Notice
) -> tuple[str, Grammar]:
    """The result and its name, unless validation prefers the grammar that came in."""
    usual = 1 if society.grammar.model.learns_patterns else VOICES
    voices = voices or max(usual, len(society.grammar.voices))
    incoming = _limited(society, first_voices(society.grammar, voices), max_rules)
    if society.games.has_played:
        name, members = _team(society, voices)
        result = _result(society, members, max_rules, run)
    elif society.mutants:
        mutated = first_voices(society.with_mutants(), voices)
        name, result = "with mutants", _limited(society, mutated, max_rules)
    else:
        notice(f"the result is {_INCOMING}: {_NO_GAMES}")
        return _INCOMING, incoming
    # Settled patterns have heard the held-out trees, which thus cannot judge them.
    trees = society.validation if _settles(society) else society.validation_trees
    if not trees:
        return name, result
    before, after = (
        scores_on(without_held_out(own, society), trees, run) for own in (incoming, result)
    )
    if after.f1 < before.f1:
        notice(
            f"the result is {_INCOMING}: its F1 on the {len(trees):,} validation trees is "
            f"{before.f1:.2f}, and the society's best ({name}) has {after.f1:.2f}"
        )
        return _INCOMING, incoming
    # What text taught of words shows only without tags.
    if society.lessons and not is_no_worse(incoming, result, trees, run, notice):
        return _INCOMING, incoming
    return name, result


def _settles(society: Society) -> bool:
    return society.games.shares_counts and society.grammar.model.learns_patterns


def _team(society: Society, voices: int) -> tuple[str, list[Agent]]:
    """Backbones differ by less than validation can tell, so settling takes them in one order."""
    agents = (
        sorted(society.agents, key=lambda one: one.share) if _settles(society) else society.ranked()
    )
    if len(best := leaders(agents, voices)) > 1:
        return "consensus of agents " + ", ".join(str(agent.id) for agent in best), best
    kin = [agent for agent in agents if agent.genes.voice == best[0].genes.voice]
    if _settles(society):
        return "settled", best
    return (
        ("pooled society", [pooled(society, kin)]) if len(kin) > 1 else (f"agent {kin[0].id}", kin)
    )


def _result(society: Society, members: Sequence[Agent], max_rules: int | None, run: Run) -> Grammar:
    """With the counts of the held-out trees, also where the agents never had them."""
    if society.games.lacks_held_out:
        rest = held_out_counts(society)
        members = [replace(agent, knowledge=agent.knowledge.plus(rest)) for agent in members]
    if _settles(society):
        members = refitted(society, members, max_rules, run)
    grammar = consensus(society, members)
    return _limited(
        society, grammar.with_columns(usage=np.zeros_like(grammar.rules.usage)), max_rules
    )


def _limited(society: Society, grammar: Grammar, max_rules: int | None) -> Grammar:
    return compact(grammar, max_rules, edited(society.grammar)) if max_rules else grammar

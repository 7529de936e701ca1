"""The facts about a grammar or a society that fit on one screen."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.grammar import Backbone, Grammar
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.rules import Kind, Rule
from grammarlab.grammar.table import log_of
from grammarlab.society import Agent, Genes, Record, Society
from grammarlab.workbench.outline import tags_of

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class VoiceFacts:
    """`reweighted` counts the rules whose factor is not 1."""

    name: str
    backbone: Backbone
    rules: int
    reweighted: int


@dataclass(frozen=True, repr=False)
class GrammarFacts:
    """Each of the `rules` is `plain`, `lexical`, a fragment or a pattern.

    Patterns on phrases are in the `core` or in the `detail`; the others are on tags.
    As keys of `inspect --json`, patterns are `conditions` and the log is `steps`.
    """

    model: str | None
    start: str
    weights: str
    recombine: bool
    rules: int
    plain: int
    lexical: int
    fragments: int
    conditions: int
    core: int
    detail: int
    left_sides: int
    mutants: int
    pinned: int
    forbidden: tuple[str, ...]
    trees: int
    cleaning: tuple[str, ...]
    voices: tuple[VoiceFacts, ...]
    steps: tuple[str, ...]

    def __repr__(self) -> str:
        rules, patterns = counted(self.rules, "rule"), counted(self.conditions, "pattern")
        return f"<GrammarFacts ({self.model or 'hand-written'}): {rules}, with {patterns}>"


@dataclass(frozen=True)
class AgentFacts:
    """The scores are those of what the agent now knows, and None before it has played."""

    id: int
    parents: tuple[int, ...]
    founders: tuple[int, ...]
    born: int
    died: int | None
    genes: Genes
    rules: int
    game_f1: float | None
    validation_f1: float | None
    fitness: float | None


@dataclass(frozen=True)
class GenerationFacts:
    """The two F-scores and the disagreement, where it is known, are means over the agents."""

    generation: int
    phase: str
    games: int
    game_f1: float
    validation_f1: float
    worst_fitness: float
    mean_fitness: float
    best_fitness: float
    fittest: int
    disagreement: float | None


@dataclass(frozen=True)
class Diversity:
    """How far the living agents are from having converged.

    `shared_rules` is the chance that a rule of one agent is known to another. `factor_spread` is
    the root mean square distance of a log-factor from its mean among the agents that know its
    rule. Both are None where there is nothing to compare.
    """

    backbones: int
    gene_sets: int
    founders: int
    shared_rules: float | None
    factor_spread: float | None


@dataclass(frozen=True, repr=False)
class SocietyFacts:
    """`grammar` is the one that came in."""

    grammar: GrammarFacts
    method: str | None
    generation: int
    kept_games: int
    validation_trees: int
    lessons: int
    mutants: int
    agents: tuple[AgentFacts, ...]
    departed: tuple[AgentFacts, ...]
    generations: tuple[GenerationFacts, ...]
    diversity: Diversity
    steps: tuple[str, ...]

    def __repr__(self) -> str:
        generations = counted(self.generation, "generation")
        return f"<SocietyFacts: {counted(len(self.agents), 'agent')}, {generations}>"


def describe_grammar(grammar: Grammar) -> GrammarFacts:
    grammar = as_written(grammar)
    table, settings = grammar.rules, grammar.settings
    kinds = np.bincount(table.kinds, minlength=len(Kind)).tolist()
    known, tags = ~np.isnan(table.counts), tags_of(grammar)
    sizes = zip(known.sum(axis=1), (known & (table.factors != 1)).sum(axis=1), strict=True)
    return GrammarFacts(
        model=settings.model,
        start=grammar.start,
        weights=settings.weights,
        recombine=settings.recombine,
        rules=len(table),
        plain=kinds[Kind.PLAIN],
        lexical=kinds[Kind.LEXICAL],
        fragments=kinds[Kind.FRAGMENT],
        conditions=kinds[Kind.PATTERN],
        core=sum(one.label not in tags for one in table.take(table.is_pattern & ~table.is_detail)),
        detail=int(table.is_detail.sum()),
        left_sides=len(np.unique(table.left_sides[1][~table.is_pattern])),
        mutants=int(table.is_mutant.sum()),
        pinned=int(table.pinned.sum()),
        forbidden=tuple(map(str, grammar.forbidden)),
        trees=len(grammar.trees),
        voices=tuple(
            VoiceFacts(voice.name, voice.backbone, int(size), int(reweighted))
            for voice, (size, reweighted) in zip(grammar.voices, sizes, strict=True)
        ),
        cleaning=grammar.cleaning,
        steps=grammar.provenance.log,
    )


def describe_society(society: Society) -> SocietyFacts:
    records = society.standing()
    founders: dict[int, tuple[int, ...]] = {}
    # A child's id is greater than its parents'. An agent without parents is its own founder.
    for one in sorted((*society.agents, *society.departed), key=lambda agent: agent.id):
        inherited = {number for parent in one.parents for number in founders.get(parent, [parent])}
        founders[one.id] = tuple(sorted(inherited)) or (one.id,)

    def describe(agent: Agent) -> AgentFacts:
        record = records.get(agent.id)
        return AgentFacts(
            id=agent.id,
            parents=agent.parents,
            founders=founders[agent.id],
            born=agent.born,
            died=agent.died,
            genes=agent.genes,
            rules=len(agent.knowledge),
            game_f1=record.game_f1 if record else None,
            validation_f1=record.validation_f1 if record else None,
            fitness=record.fitness if record else None,
        )

    shared_rules, factor_spread = _agreement(society.agents)
    return SocietyFacts(
        grammar=describe_grammar(society.grammar),
        method=society.method,
        generation=society.generation,
        kept_games=len(society.kept_games),
        validation_trees=len(society.validation_trees),
        lessons=len(society.lessons),
        mutants=int(society.mutants.is_mutant.sum()),
        agents=tuple(map(describe, society.agents)),
        departed=tuple(map(describe, society.departed)),
        generations=_generations(society.history),
        diversity=Diversity(
            backbones=len({agent.genes.backbone for agent in society.agents}),
            gene_sets=len({agent.genes for agent in society.agents}),
            founders=len({number for agent in society.agents for number in founders[agent.id]}),
            shared_rules=shared_rules,
            factor_spread=factor_spread,
        ),
        steps=society.grammar.provenance.log + society.provenance.log,
    )


def agent_grammar(value: Grammar | Society, number: int) -> Grammar:
    """What a living agent knows, all of it. A grammar is distributed first, with the defaults."""
    if isinstance(value, Grammar):
        from grammarlab.distribution import distribute

        value = distribute(value)
    return value.grammar_of(value.agent(number))


def lineage(society: Society) -> nx.DiGraph:
    """Edges from parents to children. Nodes are ids, each with its `agent`, living or departed."""
    import networkx as nx

    graph = nx.DiGraph()
    for agent in sorted((*society.agents, *society.departed), key=lambda agent: agent.id):
        graph.add_node(agent.id, agent=agent)
        graph.add_edges_from((parent, agent.id) for parent in agent.parents)
    return graph


def _generations(history: tuple[Record, ...]) -> tuple[GenerationFacts, ...]:
    rounds = defaultdict(list)
    for record in history:
        rounds[record.generation, record.phase].append(record)
    return tuple(
        GenerationFacts(
            generation=generation,
            phase=phase,
            games=sum(record.games for record in records),
            game_f1=fmean(record.game_f1 for record in records),
            validation_f1=fmean(record.validation_f1 for record in records),
            worst_fitness=min(record.fitness for record in records),
            mean_fitness=fmean(record.fitness for record in records),
            best_fitness=max(record.fitness for record in records),
            fittest=max(records, key=lambda record: record.fitness).agent,
            disagreement=_mean([record.disagreement for record in records]),
        )
        for (generation, phase), records in rounds.items()
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _agreement(agents: tuple[Agent, ...]) -> tuple[float | None, float | None]:
    """Sums over rules, which give the means over pairs of agents without visiting the pairs."""
    numbers: dict[Rule, int] = {}
    known = [numbers.setdefault(rule, len(numbers)) for a in agents for rule in a.knowledge]
    if len(agents) < 2 or not known:
        return None, None
    rules = np.array(known)
    knowers = np.bincount(rules)
    shared = float((knowers[rules] - 1).mean() / (len(agents) - 1))
    logs = log_of(np.concatenate([agent.knowledge.factors[0] for agent in agents]))
    distances = (logs - (np.bincount(rules, logs) / knowers)[rules])[knowers[rules] > 1]
    return shared, float(np.sqrt(np.mean(distances**2))) if len(distances) else None

"""A society: a grammar, its trees dealt into shares, and the agents who own them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from grammarlab.base.frozen import counted, freeze
from grammarlab.base.spool import Spool
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Backbone, Grammar, Provenance, Voice
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Tree


@dataclass(frozen=True)
class Genes:
    """The settings that an agent hands down."""

    backbone: Backbone
    # How far a lesson moves a factor. Files call this gene `step`.
    rate: float = 0.5
    fragment_size: int = 3  # only a stored society of fragments has another
    # The share of its parents' patterns, the most useful, that a child inherits.
    keep: float = 0.7
    # Where several of the grammar's voices have this backbone, which of them is the agent's.
    twin: int = 0

    @property
    def voice(self) -> tuple[Backbone, int]:
        """Agents with the same voice share their rules and counts, and differ in their factors."""
        return self.backbone, self.twin


def genes_by_voice(grammar: Grammar) -> list[Genes]:
    """For each of a grammar's voices, the genes of an agent who speaks in it."""
    backbones = [voice.backbone for voice in grammar.voices]
    return [Genes(own, twin=backbones[:i].count(own)) for i, own in enumerate(backbones)]


def in_voice(grammar: Grammar, genes: Genes) -> Grammar:
    """The voice that has these genes, or else the first with their backbone."""
    voices = [own.voice for own in genes_by_voice(grammar)]
    grammar = grammar.solo(voices.index(genes.voice) if genes.voice in voices else 0)
    return replace(grammar, voices=(Voice(backbone=genes.backbone),))


@dataclass(frozen=True, eq=False, repr=False)
class Agent:
    """A member of the society. A child takes over the share of the agent that it replaces."""

    id: int
    share: int
    genes: Genes
    # One voice's counts, factors and usage. Pins and comments stay with the society's grammar.
    knowledge: RuleTable = field(default_factory=RuleTable.of)
    parents: tuple[int, ...] = ()
    born: int = 0
    died: int | None = None

    def __repr__(self) -> str:
        return f"<Agent {self.id}: {repr(self.knowledge)[1:-1]}>"


@dataclass(frozen=True)
class Record:
    """How one agent did in one generation. Scores run from 0 to 100."""

    generation: int
    phase: str  # "evolve" or "mutate"
    agent: int
    games: int
    game_f1: float
    validation_f1: float
    fitness: float
    # See `games.disagreement`. None with no other agent or no validation, and in format 1.
    disagreement: float | None = None


class GameRecord(NamedTuple):
    """One game, with the F-score of the hearer's first parse. A speaker of None is no agent."""

    generation: int
    speaker: int | None
    hearer: int
    sentence: str
    game_f1: float
    lesson: str


class Method(NamedTuple):
    """What later stages need to know of the kind of games that a society last played."""

    has_played: bool = True
    # Each agent has the counts of all trees, and genes and factors of its own. Otherwise it has
    # counted only what it held or heard.
    shares_counts: bool = False
    # Agents lack the counts of the held-out trees, until `select` adds them.
    lacks_held_out: bool = False
    # An agent is left as it was at its own best fitness, and not at its latest.
    keeps_best: bool = False


METHODS: dict[str | None, Method] = {
    None: Method(has_played=False),
    "contrastive": Method(shares_counts=True, keeps_best=True),
    "paper": Method(lacks_held_out=True),
}


@dataclass(frozen=True, eq=False, repr=False)
class Society:
    """`grammar` is the one that came in, with the trees; `owners` and `held_out` go by tree."""

    grammar: Grammar
    owners: np.ndarray
    held_out: np.ndarray
    agents: tuple[Agent, ...]
    # Agents that have gone, without their knowledge, kept for the lineage.
    departed: tuple[Agent, ...] = ()
    # Validation trees from outside. With these, no tree is held out.
    validation: tuple[Tree, ...] = ()
    # Counts to add to the grammar's: those of `mutate`, with their origins, and those of text.
    mutants: RuleTable = field(default_factory=RuleTable.of)
    # How many trees were counted in or out when the grammar was dealt.
    recounted: int = 0
    # The kind of games last played, a key of METHODS. Before any, agents know their shares.
    method: str | None = None
    history: tuple[Record, ...] = ()
    # How many generations there were before the latest stage of games.
    earlier_generations: int = 0
    # What has been done since the grammar came in.
    provenance: Provenance = Provenance()  # noqa: RUF009 (immutable)
    # Every game of the stages that were asked to keep theirs.
    kept_games: tuple[GameRecord, ...] = ()
    # Trees that a consensus or another parser gave to plain text, for `select`.
    lessons: Spool[Tree] = field(default_factory=Spool)

    def __post_init__(self) -> None:
        freeze(self)

    def __reduce__(self) -> tuple:
        return Society, tuple(vars(self).values())

    def __repr__(self) -> str:
        agents, trees = counted(len(self.agents), "agent"), counted(len(self.owners), "tree")
        return f"<Society: {agents}, {trees}, {counted(self.generation, 'generation')}>"

    @property
    def generation(self) -> int:
        return max((record.generation for record in self.history), default=0)

    @property
    def games(self) -> Method:
        return METHODS[self.method]

    def standing(self) -> dict[int, Record]:
        """For each agent that has played, by number, the record of what it now knows."""
        records, earlier = list(self.history), self.earlier_generations
        if self.games.keeps_best:
            records.sort(key=lambda record: (record.generation > earlier, record.fitness))
        return {record.agent: record for record in records}

    def ranked(self) -> list[Agent]:
        """The living agents, fittest first."""
        fitness = {agent: record.fitness for agent, record in self.standing().items()}
        return sorted(self.agents, key=lambda agent: -fitness.get(agent.id, 0.0))

    @property
    def validation_trees(self) -> tuple[Tree, ...]:
        held_out = np.flatnonzero(self.held_out).tolist()
        return self.validation or tuple(self.grammar.trees[i] for i in held_out)

    def logged(self, line: str) -> Society:
        log = (*self.provenance.log, line)
        return replace(self, provenance=self.provenance._replace(log=log))

    def with_mutants(self) -> Grammar:
        """The grammar that came in, with the mutants' counts added in every voice."""
        grammar, own = self.grammar, self.provenance
        log, cleaning, mutations = grammar.provenance
        provenance = Provenance(log + own.log, cleaning, mutations + own.mutations)
        if self.mutants:
            grammar = grammar.recounted(grammar.rules.plus(self.mutants))
        return replace(grammar, provenance=provenance)

    def agent(self, number: int) -> Agent:
        for agent in self.agents:
            if agent.id == number:
                return agent
        living = ", ".join(str(agent.id) for agent in self.agents)
        raise GrammarlabError(f"the society has no living agent {number}; choose from {living}")

    @property
    def is_settled(self) -> bool:
        """Whether an evolved grammar came in, and has met no new tree and no text."""
        is_evolved = bool(self.grammar.rules.is_learned.any())
        return is_evolved and not (self.recounted or self.lessons)

    def grammar_of(self, agent: Agent) -> Grammar:
        """What an agent knows, as a grammar without trees."""
        return self.grammar_with(agent.knowledge, (Voice(backbone=agent.genes.backbone),))

    def grammar_with(self, known: RuleTable, voices: tuple[Voice, ...]) -> Grammar:
        """Some agents' numbers, with the society's bans, pins, comments and origins."""
        grammar = self.with_mutants()
        bans = grammar.rules.take(grammar.rules.is_zero & ~grammar.rules.among(known))
        factors = np.nanmin(bans.factors, axis=0)
        known = known.followed_by(RuleTable.of(bans, np.nanmax(bans.counts, 0), factors=factors))
        notes = grammar.rules.rows_for(known)
        rules = known.with_columns(
            pinned=notes.pinned, comments=notes.comments, origins=notes.origins
        )
        grammar = grammar.with_settings(weights="counts", fragment_size=None)
        return replace(grammar.recounted(rules), voices=voices, trees=())

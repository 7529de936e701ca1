"""GRAEL-1 with contrastive games: generations of lessons, fitness, procreation and halting."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from grammarlab.games import hearer, procreation
from grammarlab.games.census import Census
from grammarlab.games.classroom import Classroom
from grammarlab.games.mind import Mind
from grammarlab.games.syllabus import plan
from grammarlab.games.tag_games import learn_tags
from grammarlab.running import Run
from grammarlab.society import Agent, Knowledge, Record, Society

GAME_WEIGHT = 0.1
PATIENCE = 2
_TAG_PASSES = 3


def default_generations(trees: int) -> int:
    """A generation is one pass over the trees, and a larger treebank needs fewer."""
    return int(np.clip(round(230 / trees**0.5), 2, 8))


def evolve(
    society: Society,
    generations: int | None = None,
    *,
    births: int | None = None,
    patience: int = PATIENCE,
    game_weight: float = GAME_WEIGHT,
    seed: int = 0,
    run: Run | None = None,
) -> Society:
    """Play up to `generations`, and leave each agent as it was at its best fitness.

    Fitness is `game_weight` of the F-score in games and the rest of that on validation. The
    society stalls when its best fitness has not risen for `patience` generations (0: never).
    Halfway, or when it stalls, the `births` weakest agents (by default all) give way to the
    children of fit ones. When it stalls again, it halts.
    """
    generations = generations or default_generations(len(society.grammar.trees))
    size = len(society.agents)
    births = 0 if size < 2 else size if births is None else min(births, size)
    school = _School(society, generations, seed, run or Run())
    census, first = school.census, society.generation + 1

    def is_stalled(generation: int) -> bool:
        """Later generations can only put this off."""
        peak = census.peak_generation()
        return peak is not None and 0 < patience < generation - peak

    def breeds(generation: int) -> bool:
        is_due = is_stalled(generation) or 2 * (generation - first) >= generations
        return is_due and births > 0 and not census.departed

    for generation in range(school.next_generation, first + generations):
        if breeds(generation):
            school.breed(generation, births)
        elif is_stalled(generation):
            break
        after = generation + 1
        goes_on = after < first + generations and not (breeds(after) or is_stalled(after))
        school.play(generation, game_weight, goes_on)
    step = (
        f"evolve --method contrastive --generations {generations} --births {births} "
        f"--patience {patience} --game-weight {game_weight:g} --seed {seed}"
    )
    return replace(
        society,
        agents=school.write_up(),
        departed=(*society.departed, *census.departed),
        method="contrastive",
        history=(*society.history, *census.history),
        steps=(*society.steps, step),
    )


class _School:
    """Hands each agent's work to the workers. One agent's games run in order, so any number of
    workers gives the same result."""

    def __init__(self, society: Society, generations: int, seed: int, run: Run) -> None:
        self._society, self._generations, self._seed, self._run = society, generations, seed, run
        workers, syllabus = run.workers, plan(society)
        schooled = society.method == "contrastive"
        known = [agent.knowledge if schooled else None for agent in society.agents]
        agents = [replace(agent, knowledge=Knowledge()) for agent in society.agents]
        if not schooled:
            rng = np.random.default_rng(seed)
            agents = procreation.found(agents, syllabus.grammar, syllabus.edits, rng)
        saved = run.checkpoints.load()
        self.census = census = Census.load(saved) if saved else Census(agents)
        self.next_generation = (census.history[-1].generation if saved else society.generation) + 1

        self._ahead: list[Future[hearer.Outcome]] = []

        run.report(0.0, "growing forests")
        self._syllabus = shared = workers.share(syllabus)
        backbones = dict.fromkeys(agent.genes.backbone for agent in census.agents)
        self._rooms = {
            backbone: workers.keep(Classroom, shared, backbone) for backbone in backbones
        }
        passes = min(generations, _TAG_PASSES)
        self._tagging = workers.keep(learn_tags, shared, known[0] or Knowledge(), passes, seed)
        if not saved:
            calls = [
                (self._rooms[a.genes.backbone], a.genes, k)
                for a, k in zip(agents, known, strict=True)
            ]
            for agent, mind in zip(agents, workers.map(hearer.recall, calls), strict=True):
                census.minds[agent.id] = mind

    def _learn(self, agent: Agent, generation: int, mind: Mind) -> Future[hearer.Outcome]:
        room, seed = self._rooms[agent.genes.backbone], [self._seed, generation, agent.id]
        return self._run.workers.submit(hearer.learn, room, self._syllabus, agent, mind, seed)

    def play(self, generation: int, game_weight: float, goes_on: bool) -> None:
        """If the same agents are sure to go on, none waits for the slowest to finish."""
        census, run = self.census, self._run
        weight = game_weight if self._society.validation_trees else 1.0
        playing = self._ahead or [
            self._learn(a, generation, census.minds[a.id]) for a in census.agents
        ]
        self._ahead = []
        for seat, (agent, future) in enumerate(zip(census.agents, playing, strict=True)):
            mind, games, game_f1, validation_f1 = future.result()
            if goes_on:
                self._ahead.append(self._learn(agent, generation + 1, mind))
            fitness = weight * game_f1 + (1 - weight) * validation_f1
            record = Record(generation, "evolve", agent.id, games, game_f1, validation_f1, fitness)
            census.enter(agent, record, mind)
            done = generation - self._society.generation - 1 + (seat + 1) / len(playing)
            best = max(record.fitness for record in census.history)
            run.report(
                done / self._generations, f"generation {generation}, best fitness {best:.2f}"
            )
        run.checkpoints.save(census.save)

    def breed(self, generation: int, births: int) -> None:
        census, rng = self.census, np.random.default_rng([self._seed, generation])
        ranked, children, calls = census.ranked(), [], []
        going = ranked[len(ranked) - births :]
        first = max(agent.id for agent in (*ranked, *self._society.departed)) + 1
        for seat, (mother, father) in enumerate(procreation.couples(ranked, births, rng)):
            genes = procreation.cross(mother.genes, father.genes, seat, rng)
            parents = mother.id, father.id
            children.append(
                Agent(first + seat, going[seat].share, genes, parents=parents, born=generation)
            )
            his = census.best[father.id] if father.genes.backbone == genes.backbone else None
            room = self._rooms[genes.backbone]
            calls.append((room, self._syllabus, genes, census.best[mother.id], his))
        minds = list(self._run.workers.map(hearer.inherit, calls))
        for gone, child, mind in zip(going, children, minds, strict=True):
            census.agents[census.agents.index(gone)], census.minds[child.id] = child, mind
            census.departed.append(replace(gone, died=generation))
            del census.minds[gone.id], census.best[gone.id]
        self._rooms = {a.genes.backbone: self._rooms[a.genes.backbone] for a in census.agents}

    def write_up(self) -> tuple[Agent, ...]:
        agents, best = self.census.agents, self.census.best
        calls = [
            (self._rooms[a.genes.backbone], self._syllabus, best[a.id], self._tagging)
            for a in agents
        ]
        written = zip(agents, self._run.workers.map(hearer.write_up, calls), strict=True)
        return tuple(replace(agent, knowledge=knowledge) for agent, knowledge in written)

"""The noisy channel of GRAEL-2: it deletes, adds or replaces a node in a lesson."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grammarlab.engine.mining import whole_rules
from grammarlab.games.generations import Channel, Outcome
from grammarlab.games.population import Mutant, Population
from grammarlab.grammar import Grammar
from grammarlab.grammar.matching import Matcher
from grammarlab.grammar.rules import Child, Rule, open_node, spell_children
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.game import PackedForests, forest_at
from grammarlab.paper.games.common import CommonGrammar
from grammarlab.paper.games.knowledge import Knowledge, pooled, with_mutants
from grammarlab.paper.games.lesson import NOISE, PaperLesson
from grammarlab.tree import Tree

_DELETE, _ADD, _REPLACE = range(3)


class Noise:
    """It is blind: a new node's label is drawn as often as it occurs in the spoken trees."""

    def __init__(self, grammar: Grammar, spoken: Sequence[Tree]) -> None:
        labels = Counter(node.label for tree in spoken for node in tree.subtrees())
        del labels[grammar.start]
        self._labels, self._bounds = [*map(open_node, labels)], np.cumsum([*labels.values()])
        self._bans = Matcher(grammar.bans)
        # An induced grammar had each plain rule of its trees, until someone deleted it.
        told = whole_rules(() if grammar.has_gaps else grammar.trees)
        self._deleted = {rule for rule in told if rule not in grammar.rules}

    def garble(self, rule: Rule, rng: np.random.Generator) -> tuple[Rule, str] | None:
        """A mutant and its origin, or None if the edit leaves nothing that may be a rule."""
        if not self._labels:
            return None
        kind, draw = rng.integers((3, self._bounds[-1])).tolist()
        start = int(rng.integers(len(rule.children) + (kind == _ADD)))
        end = start + (kind != _ADD)
        new = () if kind == _DELETE else (self._labels[self._bounds.searchsorted(draw, "right")],)
        mutant = Rule(rule.label, rule.children[:start] + new + rule.children[end:])
        is_idle = mutant.children in ((), (open_node(rule.label),), rule.children)
        if is_idle or mutant in self._deleted or not self._bans.allows(mutant):
            return None
        was, now = spell_children(rule.children[start:end]), spell_children(new)
        edit = (f"delete {was}", f"add {now}", f"replace {was} with {now}")[kind]
        return mutant, f"{rule} ({edit})"


class NoisyChannel(Channel[Knowledge]):
    """Rules are compiled between generations, so a mutant comes into play in the next one."""

    phase = "mutate"

    def __init__(self, lesson: PaperLesson, trees: tuple[Tree, ...], lifespan: int) -> None:
        self._lesson, self._lifespan = lesson, lifespan
        noise = Noise(replace(lesson.grammar, trees=trees), lesson.spoken)
        self._noise = lesson.workers.share(noise)

    def renew(self, population: Population[Knowledge]) -> None:
        self._lesson.compile(with_mutants(self._lesson.grammar, population))
        self._lesson.grow_forests(population)

    def deliver(
        self, population: Population[Knowledge], outcomes: Sequence[Outcome], generation: int
    ) -> tuple[Population[Knowledge], Population[Knowledge]]:
        lesson, judged = self._lesson, self._without_unused(population, generation)
        rngs = np.random.default_rng([lesson.seed, generation, NOISE]).spawn(len(outcomes))
        calls = [
            (lesson.common, self._noise, lesson.told, outcome.garbled, rng)
            for outcome, rng in zip(outcomes, rngs, strict=True)
        ]
        return judged, self._with_heard(judged, [*lesson.workers.map(_transmit, calls)], generation)

    def _without_unused(self, population: Population, generation: int) -> Population[Knowledge]:
        """A mutant dies once its lifespan is over, unless it has been in a parse."""
        dying = np.zeros(self._lesson.rules, bool)
        age = generation - np.array([mutant.born for mutant in population.mutants], int)
        dying[len(self._lesson.grammar.rules) :] = age >= self._lifespan
        for known in population.states:
            dying[known.rules[known.usage > 0]] = False
        states = (Knowledge(*(column[~dying[k.rules]] for column in k)) for k in population.states)
        return replace(population, states=tuple(states))

    def _with_heard(
        self, population: Population, heard: list[list[tuple[Rule, str]]], generation: int
    ) -> Population[Knowledge]:
        """Each hearer stores what the channel made of its lessons."""
        table, mutants, states = self._lesson.grammar.rules, list(population.mutants), []
        first = len(table)
        numbers = {mutant.rule: number for number, mutant in enumerate(mutants)}
        alive = set(np.flatnonzero(pooled(population.states, self._lesson.rules)[first:]).tolist())
        for known, got in zip(population.states, heard, strict=True):
            counts, usage = known.dense(first + len(mutants) + len(got))
            for rule, origin in got:
                if (number := table.position(rule)) >= 0:
                    # The noise has hit on a rule of the grammar. A hand edit to that one holds.
                    counts[number] += 0 if table.pinned[number] else min(table.counts[0, number], 1)
                    continue
                number = numbers.setdefault(rule, len(mutants))
                if number not in alive:
                    mutants[number : number + 1] = [Mutant(rule, origin, generation)]
                    alive.add(number)
                counts[first + number] += 1
            states.append(Knowledge.of(counts, usage))
        return replace(population, states=tuple(states), mutants=tuple(mutants))


def _transmit(
    common: CommonGrammar,
    noise: Noise,
    told: PackedForests,
    garbled: np.ndarray,
    rng: np.random.Generator,
) -> list[tuple[Rule, str]]:
    """What a hearer got in place of the phrases that were garbled."""
    symbols, heard = common.engine.symbols, []

    def children(tree: Forest, node: int) -> tuple[Child, ...]:
        found: tuple[Child, ...] = ()
        for child in (tree.left[node], tree.right[node]):
            if child >= 0:
                symbol = tree.symbol[child]
                is_part = symbols.is_intermediate[symbol]
                found += children(tree, child) if is_part else (symbols.as_child[symbol],)
        return found

    for sentence, node in garbled.tolist():
        tree = forest_at(told, sentence)
        rule = Rule(symbols.bracket_labels[tree.symbol[node]], children(tree, node))
        heard.append(noise.garble(rule, rng))
    return [mutant for mutant in heard if mutant]

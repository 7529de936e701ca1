"""The paper's language game: parse, compare, take the lesson, try again.

A tree is a forest with one edge a node, so `match` finds the rules in a lesson just as it finds
those in a forest. The hearer's Viterbi score for the rule of fragment s is

    log(counts[s] * factor[s] / totals[side[s]])

unless s is `remembered`. Then it is as `engine.memory` has it, with the powers `memory` and
`frequency`, from the plain rules within s: `plain[p]` is the one that step p tops, 0 if there is
none, or -1 if p ends no phrase. Without a memory, `memory` is negative. A fragment of the side 0
counts towards no total.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import Fragments, Matches, match
from grammarlab.kernels.jit import inlined, kernel
from grammarlab.kernels.substructure import (
    DIFFERENCE,
    UNLISTED,
    blank,
    brackets,
    choose,
    garble,
    numbered_brackets,
    wrong_nodes,
)

# The columns of an outcome. Brackets are those of the first attempt.
MATCHED, TOLD, FOUND, LESSONS, PARSED, GARBLED = range(6)


class RuleArrays(NamedTuple):
    """What all agents share. A lesson adds `gain[s]` to each fragment that occurs in it."""

    fragments: Fragments
    side: np.ndarray
    log_factor: np.ndarray
    gain: np.ndarray
    remembered: np.ndarray
    memory: float
    frequency: float
    plain: np.ndarray
    shown: np.ndarray
    is_intermediate: np.ndarray
    # Whether a hearer stores its parse as the lesson mends it, and not the lesson alone.
    stores_parse: bool


class Memory(NamedTuple):
    """One agent, by fragment. `logs` holds log(count * factor), `log_totals` goes by left side."""

    counts: np.ndarray
    logs: np.ndarray
    usage: np.ndarray
    totals: np.ndarray
    log_totals: np.ndarray


class PackedForests(NamedTuple):
    """Forests end to end. Forest i has the nodes from `nodes[i]` and the edges from `edges[i]`."""

    nodes: np.ndarray
    edges: np.ndarray
    forests: Forest


@kernel
def forest_at(packed: PackedForests, i: int) -> Forest:
    a, b, c, d = packed.nodes[i], packed.nodes[i + 1], packed.edges[i], packed.edges[i + 1]
    f = packed.forests
    first = f.first[a + i : b + i + 1]
    spans = f.start[a:b], f.end[a:b], f.symbol[a:b], f.gold[a:b]
    return Forest(*spans, first, f.step[c:d], f.left[c:d], f.right[c:d])


@kernel
def _inside(rules: RuleArrays, weights: Memory, forest: Forest, matches: Matches) -> tuple:
    """Each item's best score, and at each node the item whose rule is the best."""
    first_item, fragment, first_link, item, left, right = matches
    logs, log_totals, side, has_memory = (
        weights.logs,
        weights.log_totals,
        rules.side,
        rules.memory >= 0,
    )
    best, whole = np.full(len(fragment), -np.inf), np.zeros(len(forest.symbol), np.uint32)
    within, some_link = np.zeros(len(fragment) * has_memory), np.empty(len(fragment), np.uint32)
    best[0] = 0.0
    for node in range(len(whole)):
        # No back-pointers: this loop has no branch, and `best_parse` finds the few that it needs.
        for link in range(first_link[forest.first[node]], first_link[forest.first[node + 1]]):
            i = item[link]
            best[i], some_link[i] = max(best[i], best[left[link]] + best[right[link]]), link
        top, winner = -np.inf, whole[node]
        for i in range(first_item[node] + np.uint32(1), first_item[node + 1]):
            s = fragment[i]
            score = logs[s] - log_totals[side[s]]
            if has_memory:
                plain = rules.plain[rules.fragments.step[s]]
                within[i] = within[left[some_link[i]]] + within[right[some_link[i]]]
                if plain >= 0:
                    total = log_totals[side[plain]]
                    if logs[plain] > -np.inf:
                        within[i] += rules.memory * (logs[plain] - total)
                        within[i] += rules.frequency * rules.log_factor[plain]
                    else:
                        within[i] = -np.inf
                    if rules.remembered[s] and score > -np.inf:
                        score = within[i] + rules.frequency * (
                            logs[s] - rules.log_factor[s] - total
                        )
                        score += 0.0 if side[s] else rules.log_factor[s]
            # Tags are given, so a word that the agent has not met costs all parses alike.
            if left[some_link[i]] == 0 and score == -np.inf:
                score = 0.0
            if best[i] + score > top:
                top, winner = best[i] + score, i
        best[first_item[node]], whole[node] = top, winner
    return best, whole


@inlined
def _best_link(forest: Forest, matches: Matches, best: np.ndarray, node: int, i: int) -> tuple:
    for edge in range(forest.first[node], forest.first[node + 1]):
        for link in range(matches.first_link[edge], matches.first_link[edge + 1]):
            score = best[matches.left[link]] + best[matches.right[link]]
            if matches.item[link] == i and score == best[i]:
                return edge, np.int64(link)
    return -1, -1


@kernel
def best_parse(
    rules: RuleArrays, weights: Memory, forest: Forest, matches: Matches
) -> tuple[Forest, np.ndarray]:
    """The best derivation's tree, empty if there is none, and the fragments that it is made of."""
    best, whole = _inside(rules, weights, forest, matches)
    nodes = len(whole)
    # The derivation's items, root first, with their nodes and edges.
    taken, size = np.empty((nodes, 3), np.int32), 0
    if nodes and whole[-1]:
        taken[0, 0], taken[0, 1], size = matches.first_item[nodes - 1], nodes - 1, 1
    n = 0
    while n < size:
        i, node = taken[n, 0], taken[n, 1]
        i = whole[node] if i == matches.first_item[node] else i
        edge, link = _best_link(forest, matches, best, node, i)
        taken[n, 2] = edge
        if forest.left[edge] >= 0:
            taken[size, 0], taken[size, 1] = matches.left[link], forest.left[edge]
            size += 1
            if forest.right[edge] >= 0:
                taken[size, 0], taken[size, 1] = matches.right[link], forest.right[edge]
                size += 1
        n += 1
    tree, used, child = blank(size), np.zeros(size, np.int32), size - 2
    for n in range(size - 1, -1, -1):
        i, node, edge = taken[size - 1 - n]
        tree.start[n], tree.end[n] = forest.start[node], forest.end[node]
        tree.symbol[n], tree.step[n] = forest.symbol[node], forest.step[edge]
        if forest.left[edge] >= 0:
            tree.left[n] = child
            tree.right[n] = child - 1 if forest.right[edge] >= 0 else -1
            child -= 1 + (forest.right[edge] >= 0)
        if i == matches.first_item[node]:
            used[n] = matches.fragment[whole[node]]
    return tree, used


@kernel
def _unknown_nodes(rules: RuleArrays, weights: Memory, told: Forest) -> np.ndarray:
    """Where the hearer has no rule for the speaker's tree."""
    found = match(rules.fragments, told)
    unknown = np.zeros(len(told.step), np.bool_)
    for node in range(len(unknown)):
        if told.left[node] >= 0 and rules.plain[told.step[node]] >= 0:
            unknown[node] = told.step[node] != UNLISTED
            for i in range(found.first_item[node], found.first_item[node + 1]):
                unknown[node] &= weights.counts[found.fragment[i]] == 0
    return unknown


@kernel
def _store(rules: RuleArrays, weights: Memory, told: Forest, lesson: np.ndarray) -> None:
    step = told.step.copy()
    for node in range(len(step)):
        if not lesson[node]:
            step[node] = UNLISTED
    heard = Forest(
        told.start, told.end, told.symbol, told.gold, told.first, step, told.left, told.right
    )
    for fragment in match(rules.fragments, heard).fragment:
        if rules.gain[fragment]:
            weights.counts[fragment] += rules.gain[fragment]
            weights.logs[fragment] = np.log(weights.counts[fragment]) + rules.log_factor[fragment]
            side = rules.side[fragment]
            if side > 0:
                weights.totals[side] += rules.gain[fragment]
                weights.log_totals[side] = np.log(weights.totals[side])


@kernel
def attempt(
    rules: RuleArrays,
    weights: Memory,
    told: Forest,
    forest: Forest,
    matches: Matches,
    reading: int,
    luck: np.ndarray,
    outcome: np.ndarray,
) -> tuple[Forest, np.ndarray]:
    """One parse and the lesson on it, as a mask of the speaker's nodes. With none, the game ends.

    A game has `len(luck)` lessons at most. One whose luck is below 1 is garbled at some phrase,
    which the hearer then does not store; the outcome lists these nodes from GARBLED on. With
    `stores_parse`, the phrases that its first parse had right are stored along with the lesson.
    """
    parse, used = best_parse(rules, weights, forest, matches)
    taught = outcome[LESSONS]
    if taught == 0:
        outcome[MATCHED], outcome[TOLD], outcome[FOUND] = brackets(told, parse, rules.shown)
    wrong = wrong_nodes(told, parse) if len(parse.step) else _unknown_nodes(rules, weights, told)
    lesson = np.zeros_like(wrong)
    if taught < len(luck) and wrong.any():
        lesson = choose(told, wrong, rules.is_intermediate, reading)
        outcome[LESSONS] += 1
    else:
        for fragment in used:
            weights.usage[fragment] += 1
    heard = lesson.copy()
    if outcome[LESSONS] > taught and luck[taught] < 1:
        outcome[GARBLED + taught] = garble(told, heard, rules.is_intermediate, luck[taught])
    if rules.stores_parse and len(luck) and len(parse.step) and not outcome[PARSED]:
        # For a bare constant, numba would compile `choose` a second time.
        missed = choose(told, wrong, rules.is_intermediate, int(np.int64(DIFFERENCE)))
        for node in range(len(heard)):
            heard[node] |= not (missed[node] or lesson[node])
        outcome[PARSED] = 1
    if heard.any():
        _store(rules, weights, told, heard)
    return parse, lesson


@kernel
def play(
    rules: RuleArrays,
    weights: Memory,
    trees: PackedForests,
    forests: PackedForests,
    sentences: np.ndarray,
    reading: int,
    luck: np.ndarray,
    outcomes: np.ndarray,
) -> np.ndarray:
    """One hearer's games, in order. `luck` and `outcomes` have a row for each.

    Games with no lessons, as on validation, give the `numbered_brackets` of their parses.
    """
    is_test, room, count = luck.shape[1] == 0, 0, 0
    for sentence in sentences:
        room += is_test * (forests.nodes[sentence + 1] - forests.nodes[sentence])
    found = np.empty(room, np.int64)
    for game, sentence in enumerate(sentences):
        told, forest = forest_at(trees, sentence), forest_at(forests, sentence)
        matches = match(rules.fragments, forest)
        while True:
            parse, lesson = attempt(
                rules, weights, told, forest, matches, reading, luck[game], outcomes[game]
            )
            if not lesson.any():
                break
        if is_test:
            for key in numbered_brackets(parse, rules.shown, game):
                found[count] = key
                count += 1
    return found[:count].copy()

"""The games' loss, as a function of the patterns' log-factors.

    loss = log of the summed weights of the forest's trees - log weight of the speaker's tree

An edge's log-weight is its `base`, which has the rules' weights and the handicap, plus the
log-factors of the patterns at its sites. So a pattern's gradient is its expected use in the forest,
less its use in the speaker's tree.

The loss is taken many times over, so each game is first cut down to `PARTS` arrays of integers:
the forest's `first`, `left`, `right` and `gold`; its sites' `first` and `links`; and for each site,
where its patterns begin in the last array, which lists them by number.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.contexts import Contexts
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.inside import edge_uses
from grammarlab.kernels.jit import kernel
from grammarlab.kernels.lesson import handicapped
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.sites import (
    Lookup,
    Sites,
    Templates,
    find_sites,
    pattern_keys,
    score_edges,
    score_forest,
    score_sites,
    sum_by_site,
)
from grammarlab.kernels.table import enter, new_table, peek

PARTS = 8
_FAINT = 1e-3  # an edge's gradient, under which it does not count towards a proposal


class Game(NamedTuple):
    forest: Forest
    sites: Sites
    base: np.ndarray
    values: np.ndarray


class Games(NamedTuple):
    """End to end. Game g has its arrays from `bounds[PARTS * g]` on."""

    numbers: np.ndarray
    bounds: np.ndarray
    base: np.ndarray


@kernel
def doubtful(
    whole: Forest,
    labels: np.ndarray,
    lookup: Lookup,
    values: np.ndarray,
    step_logs: np.ndarray,
    handicap: float,
    table: np.ndarray,
    logs: np.ndarray,
    doubt: float,
) -> Game:
    """The speaker's tree, and the edges that these patterns leave an expected use above `doubt`."""
    split, _, scores = score_forest(whole, lookup, values, table, logs)
    forest, base = split.forest, np.empty(len(scores))
    for edge in range(len(base)):
        base[edge] = step_logs[forest.step[edge]]
    in_gold = handicapped(forest, labels, base, handicap).in_gold
    for edge in range(len(base)):
        scores[edge] += base[edge]
    uses, wanted = edge_uses(forest, scores)[1], np.empty(len(base), np.bool_)
    for edge in range(len(base)):
        wanted[edge] = uses[edge] + in_gold[edge] > doubt
    narrowed, kept = narrow(forest, wanted)
    context, node = np.empty((len(narrowed.symbol), split.context.shape[1]), np.int32), 0
    for place in range(len(context)):
        while forest.first[node + 1] <= kept[narrowed.first[place]]:
            node += 1
        for column in range(context.shape[1]):
            context[place, column] = split.context[node, column]
    for edge in range(len(kept)):
        base[edge] = base[kept[edge]]
    sites = find_sites(Contexts(narrowed, context, kept), lookup.naming, lookup.templates)
    return Game(narrowed, sites, base[: len(kept)], values)


@kernel
def tag_chain(position: np.ndarray, right: np.ndarray, keys: np.ndarray) -> tuple[Forest, Sites]:
    """Tags on offer as a forest: each word's node is built on the one before, by an edge a tag.

    The first node and edge stand for no word. All tags have equally many of the sites' `keys`.
    """
    edges, each = len(position) + 1, len(keys) // len(position)
    first, gold = np.zeros(edges + 1, np.int32), np.zeros(edges, np.int32)
    left, none, nodes = np.full(edges, -1, np.int32), np.full(edges, -1, np.int32), 1
    for tag in range(len(position)):
        if tag == 0 or position[tag] != position[tag - 1]:
            first[nodes] = tag + 1
            nodes += 1
        left[tag + 1] = nodes - 2
        if right[tag]:
            gold[nodes - 1] = tag + 1
    first[nodes], gold = edges, gold[:nodes]
    starts, links = np.zeros(nodes + edges + 1, np.uint32), np.empty(len(keys), np.uint32)
    for edge in range(edges):
        starts[nodes + edge + 1] = edge * each
    for link in range(len(links)):
        links[link] = link
    forest = Forest(gold, gold, gold, gold, first[: nodes + 1], none, left, none)
    return forest, Sites(keys, starts, links)


@kernel
def _by_site(
    forest: Forest, sites: Sites, scores: np.ndarray, heard: float, least: float
) -> tuple[float, np.ndarray]:
    """The loss, and at each site `heard` times the expected use, less the speaker's."""
    loss, uses = edge_uses(forest, scores)
    for edge in range(len(uses)):
        uses[edge] *= heard
    for edge in forest.gold:
        if edge >= 0:
            loss -= scores[edge]
            uses[edge] -= 1.0
    return loss, sum_by_site(forest, sites, uses, least)


@kernel
def errors(
    game: Game, templates: Templates, table: np.ndarray, logs: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """The key of every pattern at each site whose gradient is over `least`, and that gradient."""
    forest, sites, base, values = game
    scores = score_edges(forest, sites, score_sites(sites.keys, templates, values, table, logs))
    for edge in range(len(scores)):
        scores[edge] += base[edge]
    gradients, wrong, count = _by_site(forest, sites, scores, 1.0, _FAINT)[1], sites.keys.copy(), 0
    for site in range(len(gradients)):
        if abs(gradients[site]) > least:
            wrong[count], gradients[count] = wrong[site], gradients[site]
            count += 1
    keys, where = pattern_keys(wrong[:count], templates, values)
    pulls = np.empty(len(keys))
    for i in range(len(keys)):
        pulls[i] = gradients[where[i]]
    return keys, pulls


@kernel
def pooled(
    keys: np.ndarray, bounds: np.ndarray, gradients: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, with the sums of their gradients in each game and of those squared."""
    table, distinct, count = new_table(len(keys)), np.empty(len(keys), np.int64), 0
    sums, squares, own = np.zeros(len(keys)), np.zeros(len(keys)), np.zeros(len(keys))
    places = np.empty(len(keys), np.int64)
    for game in range(len(bounds) - 1):
        for i in range(bounds[game], bounds[game + 1]):
            places[i] = place = enter(table, keys[i], count) if keys[i] >= 0 else -1
            if place >= 0:
                distinct[place] = keys[i]
                count += place == count
                own[place] += gradients[i]
        for place in places[bounds[game] : bounds[game + 1]]:
            if place >= 0:
                sums[place] += own[place]
                squares[place] += own[place] ** 2
                own[place] = 0.0
    return distinct[:count], sums[:count], squares[:count]


@kernel
def patterns_at(game: Game, templates: Templates, table: np.ndarray) -> tuple:
    """The last four of a game's arrays. Sites with no pattern are left out."""
    keys, where = pattern_keys(game.sites.keys, templates, game.values)
    number = np.full(len(game.sites.keys), -1, np.int32)
    starts, patterns = np.empty(len(number) + 1, np.int32), np.empty(len(keys), np.int32)
    sites = count = 0
    for i in range(len(keys)):
        patterns[count] = peek(table, keys[i])
        if patterns[count] >= 0:
            if number[where[i]] < 0:
                number[where[i]], starts[sites] = sites, count
                sites += 1
            count += 1
    starts[sites] = count
    _, old_first, old_links = game.sites
    first, links, made = np.zeros(len(old_first), np.int32), np.empty(len(old_links), np.int32), 0
    for place in range(len(first) - 1):
        for link in range(old_first[place], old_first[place + 1]):
            links[made] = number[old_links[link]]
            made += links[made] >= 0
        first[place + 1] = made
    return first, links[:made], starts[: sites + 1], patterns[:count]


@kernel
def loss_of(games: Games, logs: np.ndarray, heard: float, gradients: np.ndarray) -> float:
    """Adds each game's gradient to a row of `gradients`, taking the rows in turn.

    With `heard` at 0 and not 1, the gradient is minus the uses in the speakers' trees.
    """
    numbers, total, edges = games.numbers, 0.0, 0
    unsigned = numbers.view(np.uint32)
    for game in range(len(games.bounds) // PARTS):
        at = games.bounds[PARTS * game :]
        first, left, right = numbers[at[0] : at[1]], numbers[at[1] : at[2]], numbers[at[2] : at[3]]
        gold, starts = numbers[at[3] : at[4]], unsigned[at[6] : at[7]]
        patterns, gradient = unsigned[at[7] : at[8]], gradients[game % len(gradients)]
        # Only the shape of the forest matters here, and the number of the sites.
        forest = Forest(gold, gold, gold, gold, first, left, left, right)
        unnamed = np.empty(len(starts) - 1, np.int64)
        sites = Sites(unnamed, unsigned[at[4] : at[5]], unsigned[at[5] : at[6]])
        by_site = np.zeros(len(unnamed))
        for site in range(len(by_site)):
            for i in range(starts[site], starts[site + 1]):
                by_site[site] += logs[patterns[i]]
        scores = score_edges(forest, sites, by_site)
        for edge in range(len(scores)):
            scores[edge] += games.base[edges + edge]
        edges += len(scores)
        loss, by_site = _by_site(forest, sites, scores, heard, 0.0)
        total += loss
        for site in range(len(by_site)):
            for i in range(starts[site], starts[site + 1]):
                gradient[patterns[i]] += by_site[site]
    return total

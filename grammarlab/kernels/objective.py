"""The games' loss, as a function of the patterns' log-factors.

    loss = log of the summed weights of the forest's trees - log weight of the speaker's tree

An edge's log-weight is its `base`, which has the rules' weights and the handicap, plus the
log-factors of the patterns at its sites. So a pattern's gradient is its expected use in the forest,
less its use in the speaker's tree.

The loss is taken many times over, so the games are first cut down to a `Batch`. Most sites say the
same as another: each tree has both or neither. These become one, and a site that all trees have
goes.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.contexts import Contexts
from grammarlab.kernels.forest import Forest
from grammarlab.kernels.inside import edge_uses
from grammarlab.kernels.jit import int64, kernel
from grammarlab.kernels.lesson import handicapped
from grammarlab.kernels.narrowing import narrow
from grammarlab.kernels.sites import (
    Lookup,
    Sites,
    Templates,
    pattern_keys,
    score_forest,
    sum_by_site,
)
from grammarlab.kernels.table import enter, new_table, peek

_FAINT = 1e-3  # an edge's gradient, under which it does not count towards a proposal
_SAME = 2.0**-40  # gradients are told apart so finely


class Game(NamedTuple):
    """`heard` is `base` with the log-factors of the patterns that the hearer knows."""

    forest: Forest
    sites: Sites
    base: np.ndarray
    heard: np.ndarray
    values: np.ndarray


class Batch(NamedTuple):
    """Games end to end, with their edges and sites numbered through.

    From `bounds[4 * g]` on, `shapes` has the `first`, `left`, `right` and `gold` of game g.
    A column of `links` is an edge and one of its sites. The pattern `patterns[i]` holds at the
    `sites` from `starts[i]` on. `game` goes by site.
    """

    shapes: np.ndarray
    bounds: np.ndarray
    base: np.ndarray
    links: np.ndarray
    game: np.ndarray
    patterns: np.ndarray
    starts: np.ndarray
    sites: np.ndarray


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
) -> tuple[Contexts, np.ndarray]:
    """The speaker's tree, and the edges that these patterns leave an expected use above `doubt`.

    With them come two rows: `base` and `heard`.
    """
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
    rows = np.empty((2, len(kept)), np.float32)
    for edge in range(len(kept)):
        rows[0, edge], rows[1, edge] = base[kept[edge]], scores[kept[edge]]
    return Contexts(narrowed, context, kept), rows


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
def _by_edge(forest: Forest, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss, and its gradient at each edge."""
    loss, uses = edge_uses(forest, scores)
    for edge in forest.gold:
        if edge >= 0:
            loss -= scores[edge]
            uses[edge] -= 1.0
    return loss, uses


@kernel
def errors(game: Game, templates: Templates, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The key of every pattern at each site whose gradient is over `least`, and that gradient."""
    forest, sites, _, heard, values = game
    gradients = sum_by_site(forest, sites, _by_edge(forest, heard)[1], _FAINT)
    wrong, count = sites.keys.copy(), 0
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
def _leaders(game: Game) -> np.ndarray:
    """For each site, the one with fewest links of those that say the same, or -1 if all trees do.

    Once the edges' weights are shaken, only sites that say the same have the same gradient.
    """
    forest, sites, _, heard, _ = game
    shaken, links = np.empty(len(heard)), np.zeros(len(sites.keys), np.int64)
    for edge in range(len(heard)):
        shaken[edge] = heard[edge] + np.sin(edge * (edge + 0.5))
    for site in sites.links:
        links[site] += 1
    gradients = sum_by_site(forest, sites, _by_edge(forest, shaken)[1], 0.0)
    table, kinds, best = new_table(len(links)), np.full(len(links), -1), np.arange(len(links))
    for site in range(len(links)):
        mark = round(gradients[site] / _SAME)
        if mark:
            kinds[site] = kind = enter(table, 2 * abs(mark) + (mark < 0), site)
            if links[site] < links[best[kind]]:
                best[kind] = site
    for site in range(len(links)):
        if kinds[site] >= 0:
            kinds[site] = best[kinds[site]]
    return kinds


@kernel
def patterns_at(
    game: Game, templates: Templates, table: np.ndarray, uses: np.ndarray
) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of sites; columns of an edge and a site; and of a pattern and a site.

    The patterns' uses in the speaker's tree are added to `uses`.
    """
    forest, (_, first, old_links), _, heard, values = game
    in_gold = np.zeros(len(heard))
    for edge in forest.gold:
        if edge >= 0:
            in_gold[edge] = 1.0
    told, leaders = sum_by_site(forest, game.sites, in_gold, 0.0), _leaders(game)
    keys, where = pattern_keys(game.sites.keys, templates, values)
    number, held = np.full(len(told), -1), np.empty((2, len(keys)), np.int64)
    sites = count = 0
    for i in range(len(keys)):
        pattern, leader = peek(table, keys[i]), leaders[where[i]]
        if pattern >= 0:
            uses[pattern] += told[where[i]]
            if leader >= 0:
                if number[leader] < 0:
                    number[leader] = sites
                    sites += 1
                held[0, count], held[1, count] = pattern, number[leader]
                count += 1
    nodes, room, made = len(forest.gold), len(old_links) + 1, 0
    for node in range(nodes):
        room += int64(first[node + 1] - first[node]) * (forest.first[node + 1] - forest.first[node])
    links = np.empty((2, room), np.int64)
    for node in range(nodes):
        for edge in range(forest.first[node], forest.first[node + 1]):
            for place in (node, nodes + edge):
                for link in range(first[place], first[place + 1]):
                    links[0, made], links[1, made] = edge, number[old_links[link]]
                    made += links[1, made] >= 0 and forest.left[edge] >= 0
    return sites, links[:, :made], held[:, :count]


@kernel
def loss_of(batch: Batch, logs: np.ndarray, gradient: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss, and its gradient by site. That by pattern is added to `gradient`."""
    shapes, bounds, base, links, _, patterns, starts, sites = batch
    by_site, by_edge = np.zeros(len(batch.game), np.float32), np.empty(len(base))
    for i in range(len(patterns)):
        log = np.float32(logs[patterns[i]])
        if log:
            for at in range(starts[i], starts[i + 1]):
                by_site[sites[at]] += log
    for edge in range(len(base)):
        by_edge[edge] = base[edge]
    for link in range(links.shape[1]):
        by_edge[links[0, link]] += by_site[links[1, link]]
    total, edges = 0.0, 0
    for game in range(len(bounds) // 4):
        a, b, c, d, e = bounds[4 * game : 4 * game + 5]
        first, left, right, gold = shapes[a:b], shapes[b:c], shapes[c:d], shapes[d:e]
        # Only the shape of the forest matters here.
        forest = Forest(gold, gold, gold, gold, first, left, left, right)
        loss, own = _by_edge(forest, by_edge[edges : edges + len(left)])
        for edge in range(len(own)):
            by_edge[edges + edge] = own[edge]
        total, edges = total + loss, edges + len(own)
    pulls = np.zeros(len(by_site), np.float32)
    for link in range(links.shape[1]):
        pulls[links[1, link]] += by_edge[links[0, link]]
    for i in range(len(patterns)):
        pull = np.float32(0)
        for at in range(starts[i], starts[i + 1]):
            pull += pulls[sites[at]]
        gradient[patterns[i]] += pull
    return total, pulls

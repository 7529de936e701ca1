"""Inside-outside and Viterbi over the fragments matched on a forest.

    value[item]      = sum over its links of edge factor * value[left] * value[right]
    value[open item] = sum over the node's other items of weights[fragment] * value[item]

A node's values are held relative to exp(scale[node]), so nothing underflows however long the
sentence. `scores` holds each edge's log-factor; minus infinity takes the edge out.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.fragments import Matches
from grammarlab.kernels.jit import kernel


class Expectations(NamedTuple):
    """The log of the total weight, and the expected use of each node, edge and item."""

    total: float
    node: np.ndarray
    edge: np.ndarray
    item: np.ndarray


@kernel
def expect(
    forest: Forest, matches: Matches, weights: np.ndarray, scores: np.ndarray
) -> Expectations:
    """An item is used where its fragment is a whole rule, not a part of a larger one."""
    first_item, fragment, first_link, item, left, right = matches
    nodes = len(forest.symbol)
    value, scale, factor = np.zeros(len(fragment)), np.empty(nodes), np.zeros(len(scores))
    value[0] = 1.0
    for node in range(nodes):
        edges = range(forest.first[node], forest.first[node + 1])
        top = -np.inf
        for edge in edges:
            factor[edge] = scores[edge]
            if forest.left[edge] >= 0:
                factor[edge] += scale[forest.left[edge]]
                if forest.right[edge] >= 0:
                    factor[edge] += scale[forest.right[edge]]
            top = max(top, factor[edge])
        scale[node] = top
        if top == -np.inf:
            continue
        for edge in edges:
            factor[edge] = own = np.exp(factor[edge] - top)
            for link in range(first_link[edge], first_link[edge + 1] if own else np.uint32(0)):
                value[item[link]] += own * value[left[link]] * value[right[link]]
        total = largest = 0.0
        for i in range(first_item[node] + np.uint32(1), first_item[node + 1]):
            total += weights[fragment[i]] * value[i]
            largest = max(largest, value[i])
        value[first_item[node]] = total
        # The open value sets the scale, as most links build on it.
        largest = total if total > 1e-100 * largest else largest
        scale[node] += np.log(largest)
        shrink = 1 / largest if largest else 0.0
        for i in range(first_item[node], first_item[node + 1]):
            value[i] *= shrink
        for edge in edges:
            factor[edge] *= shrink

    node_use, edge_use, item_use = np.zeros(nodes), np.zeros(len(scores)), np.zeros(len(fragment))
    root = first_item[nodes - 1]
    if value[root] == 0:
        return Expectations(-np.inf, node_use, edge_use, item_use)
    outside = np.zeros(len(fragment))
    outside[root] = 1 / value[root]
    for node in range(nodes - 1, -1, -1):
        if scale[node] == -np.inf:
            continue
        above = outside[first_item[node]]
        for i in range(first_item[node] + np.uint32(1), first_item[node + 1]):
            whole = above * weights[fragment[i]]
            item_use[i] = whole * value[i]
            outside[i] += whole
        for edge in range(forest.first[node], forest.first[node + 1]):
            own, use = factor[edge], 0.0
            for link in range(first_link[edge], first_link[edge + 1] if own else np.uint32(0)):
                flow = own * outside[item[link]]
                one, two = value[left[link]], value[right[link]]
                outside[left[link]] += flow * two
                outside[right[link]] += flow * one
                use += flow * one * two
            edge_use[edge] = use
            node_use[node] += use
    return Expectations(scale[nodes - 1] + np.log(value[root]), node_use, edge_use, item_use)


@kernel
def viterbi(
    forest: Forest, matches: Matches, weights: np.ndarray, scores: np.ndarray
) -> tuple[float, np.ndarray]:
    """The best derivation's log-weight, and its edge at each node that it passes."""
    first_item, fragment, first_link, item, left, right = matches
    nodes = len(forest.symbol)
    best = np.full(len(fragment), -np.inf)
    best[0] = 0.0
    best_edge, best_link = np.empty(len(fragment), np.int32), np.empty(len(fragment), np.int32)
    whole = np.empty(nodes, np.uint32)
    for node in range(nodes):
        for edge in range(forest.first[node], forest.first[node + 1]):
            for link in range(first_link[edge], first_link[edge + 1]):
                score = scores[edge] + best[left[link]] + best[right[link]]
                built = item[link]
                if score > best[built]:
                    best[built], best_edge[built], best_link[built] = score, edge, link
        for i in range(first_item[node] + np.uint32(1), first_item[node + 1]):
            score = best[i] + np.log(weights[fragment[i]])
            if score > best[first_item[node]]:
                best[first_item[node]], whole[node] = score, i
    choice = np.full(nodes, -1, np.int32)
    wanted = np.zeros(nodes, np.uint32)
    total = best[first_item[nodes - 1]]
    if total > -np.inf:
        wanted[-1] = first_item[nodes - 1]
    for node in range(nodes - 1, -1, -1):
        if wanted[node]:
            i = whole[node] if wanted[node] == first_item[node] else wanted[node]
            choice[node] = edge = best_edge[i]
            if forest.left[edge] >= 0:
                wanted[forest.left[edge]] = left[best_link[i]]
                if forest.right[edge] >= 0:
                    wanted[forest.right[edge]] = right[best_link[i]]
    return total, choice


@kernel
def edge_uses(forest: Forest, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """Inside-outside with no fragments: the log of the total, and each edge's expected use."""
    nodes = len(forest.symbol)
    # The last place stands for a child that is not there.
    inside, use, share = np.zeros(nodes + 1), np.zeros(nodes + 1), np.zeros(len(scores))
    for node in range(nodes):
        low, high, top = np.uint32(forest.first[node]), np.uint32(forest.first[node + 1]), -np.inf
        for edge in range(low, high):
            one = forest.left[edge]
            two = forest.right[edge] if one >= 0 else -1
            share[edge] = scores[edge] + inside[one] + inside[two]
            top = max(top, share[edge])
        total = 0.0
        for edge in range(low, high):
            below = share[edge] - top
            share[edge] = 1.0 if below == 0 else np.exp(below) if top > -np.inf else 0.0
            total += share[edge]
        inside[node] = top
        if total > 1:
            inside[node] += np.log(total)
            for edge in range(low, high):
                share[edge] /= total
    use[nodes - 1] = 1.0
    for node in range(nodes - 1, -1, -1):
        for edge in range(np.uint32(forest.first[node]), np.uint32(forest.first[node + 1])):
            one = forest.left[edge]
            share[edge] *= use[node]
            use[one] += share[edge]
            use[forest.right[edge] if one >= 0 else -1] += share[edge]
    return inside[nodes - 1], share

"""Keep some edges of a forest."""

import numpy as np

from grammarlab.kernels.forest import Forest
from grammarlab.kernels.jit import kernel


@kernel
def narrow(forest: Forest, wanted: np.ndarray) -> tuple[Forest, np.ndarray]:
    """The wanted edges whose children are left, and each one's old place. Empty with no root."""
    nodes = len(forest.symbol)
    number, count, made = np.full(nodes + 1, -1, np.int32), 0, 0
    rows, edges = np.zeros((5, nodes + 1), np.int32), np.empty((4, len(wanted)), np.int32)
    for node in range(nodes):
        rows[3, count] = -1
        for edge in range(forest.first[node], forest.first[node + 1]):
            one, two = forest.left[edge], forest.right[edge]
            if not wanted[edge]:
                continue
            if one >= 0:
                if number[one] < 0 or (two >= 0 and number[two] < 0):
                    continue
                one, two = number[one], number[two]
            if edge == forest.gold[node]:
                rows[3, count] = made
            edges[0, made], edges[1, made], edges[2, made] = forest.step[edge], one, two
            edges[3, made] = edge
            made += 1
        if made > rows[4, count]:
            rows[0, count], rows[1, count] = forest.start[node], forest.end[node]
            rows[2, count], rows[4, count + 1], number[node] = forest.symbol[node], made, count
            count += 1
    if number[nodes - 1] < 0:
        count = made = 0
    spans = rows[0, :count], rows[1, :count], rows[2, :count], rows[3, :count]
    links = edges[0, :made], edges[1, :made], edges[2, :made]
    return Forest(*spans, rows[4, : count + 1], *links), edges[3, :made]

"""Exhaustive max-plus CKY.

    joined[B C, w][i] = max over k of best[B, k][i] + best[C, w - k][i + k]
    best[A, w][i]     = max over A -> B C of weight + joined[B C, w][i]

closed under unary rules at each width w. A row holds all starts i of one symbol or pair at one
width, so both recurrences run on eight starts at once. Row (A, w) begins at `scores[rows[A, w]]`,
and that of pair p at `joined[pair_rows[w, p]]`. Rows are made when they get a finite score; the
others share row 0, which is all minus infinity. `shortest` and `longest` bound a symbol's live
widths, which leaves one split where a child is a tag.

The pairs' rows are kept for `kernels.forest` while there is room. After that, and for the pair 0,
a row of plus infinity stands in for them.
"""

from typing import NamedTuple

import numpy as np

from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.simd import LANES, add, any_greater, best_sum, load, maximum, splat, store
from grammarlab.kernels.trim import Rules, Trimmed, trim

NEVER = np.float32(-np.inf)
_STREAMS = 4
_SETTLED = 12  # the width from which the number of live rows hardly changes


class Leaves(NamedTuple):
    """What each word may be: word i has the entries from `first[i]` on."""

    first: np.ndarray
    symbol: np.ndarray
    step: np.ndarray
    weight: np.ndarray


class Guards(NamedTuple):
    """Symbol A with `of_symbol[A]` = g >= 0 stands only where `allowed[g, width, start]` is true.

    `of_symbol` is int32. `allowed` is boolean, and shaped (guards, words + 1, words) or larger.
    """

    of_symbol: np.ndarray
    allowed: np.ndarray


NO_GUARDS = Guards(np.zeros(0, np.int32), np.zeros((0, 0, 0), np.bool_))


class Chart(NamedTuple):
    scores: np.ndarray
    rows: np.ndarray
    shortest: np.ndarray
    longest: np.ndarray
    joined: np.ndarray
    pair_rows: np.ndarray
    trimmed: Trimmed


@inlined
def _over_splits(
    chart: Chart, b: int, c: int, width: int, low: int, high: int, size: int, target: int, old: int
) -> None:
    """The best of the row at `old` and the splits from `low` to `high`, four vectors at a time."""
    scores, rows, joined = chart.scores, chart.rows, chart.joined
    for at in range(0, size, 4 * LANES):
        one, two = load(joined, old + at), load(joined, old + at + LANES)
        three, four = load(joined, old + at + 2 * LANES), load(joined, old + at + 3 * LANES)
        for k in range(low, high + 1):
            x, y = rows[b, np.uint32(k)] + at, rows[c, np.uint32(width - k)] + k + at
            one = best_sum(scores, x, y, one)
            if at + LANES < size:
                two = best_sum(scores, x + LANES, y + LANES, two)
                if at + 2 * LANES < size:
                    three = best_sum(scores, x + 2 * LANES, y + 2 * LANES, three)
                    if at + 3 * LANES < size:
                        four = best_sum(scores, x + 3 * LANES, y + 3 * LANES, four)
        store(joined, target + at, one)
        store(joined, target + at + LANES, two)
        store(joined, target + at + 2 * LANES, three)
        store(joined, target + at + 3 * LANES, four)


@kernel
def _join(chart: Chart, width: int, beyond: np.ndarray, work: np.ndarray, used: int) -> int:
    """Fill the pairs' rows from `joined[used]` on. `beyond` blanks lanes past the last start."""
    scores, rows, shortest, longest, joined, pair_rows, trimmed = chart
    lefts, rights, size = trimmed.pair_left, trimmed.pair_right, len(beyond)
    # Pairs with one split go apart from the others, which makes the loops' lengths predictable.
    singles = several = 0
    for pair in range(1, len(lefts)):
        b, c = lefts[pair], rights[pair]
        low, high = max(shortest[b], width - longest[c]), min(longest[b], width - shortest[c])
        work[0, np.uint32(singles)] = work[1, np.uint32(several)] = pair
        singles += low == high
        several += low < high
    never = splat(NEVER)
    # A long sentence's chart is past the caches: read few rows at a time, from end to end.
    group = _STREAMS if size > 8 * LANES else width
    for i in range(singles + several):
        pair = work[0, i] if i < singles else work[1, np.uint32(i - singles)]
        b, c = lefts[pair], rights[pair]
        low, high = max(shortest[b], width - longest[c]), min(longest[b], width - shortest[c])
        seen = never
        if i < singles:
            x, y = rows[b, np.uint32(low)], rows[c, np.uint32(width - low)] + low
            for at in range(0, size, LANES):
                one = maximum(add(best_sum(scores, x + at, y + at, never), load(beyond, at)), never)
                store(joined, used + at, one)
                seen = maximum(one, seen)
        else:
            old = int64(0)
            while low <= high:
                _over_splits(chart, b, c, width, low, min(low + group - 1, high), size, used, old)
                low, old = low + group, used
            for at in range(0, size, LANES):
                one = maximum(add(load(joined, used + at), load(beyond, at)), never)
                store(joined, used + at, one)
                seen = maximum(one, seen)
        live = any_greater(seen, never)
        pair_rows[np.uint32(width), pair] = used * live
        used += size * live
    return used


@kernel
def _apply(chart: Chart, width: int, size: int, work: np.ndarray, used: int) -> int:
    """Fill the symbols' rows from `scores[used]` on."""
    scores, rows, shortest, longest, joined, pair_rows, trimmed = chart
    w, count = np.uint32(width), 0
    for rule in range(len(trimmed.pair)):
        work[0, np.uint32(count)] = rule
        count += pair_rows[w, trimmed.pair[rule]] != 0
    previous = -1
    for i in range(count):
        rule = work[0, i]
        parent = trimmed.parent[rule]
        fresh, previous = parent != previous, int64(parent)
        used += size * fresh
        target = rows[parent, w] = used - size
        shortest[parent], longest[parent] = min(shortest[parent], width), width
        source, weight = pair_rows[w, trimmed.pair[rule]], splat(trimmed.weight[rule])
        old = 0 if fresh else target
        for at in range(0, size, LANES):
            new = add(load(joined, source + at), weight)
            store(scores, target + at, maximum(new, load(scores, old + at)))
    return used


@inlined
def _blank(
    scores: np.ndarray, row: int, guards: Guards, symbol: int, width: int, starts: int
) -> None:
    guard = guards.of_symbol[symbol]
    for start in range(starts if guard >= 0 and row else 0):
        if not guards.allowed[guard, width, start]:
            scores[row + start] = NEVER


@kernel
def _close_unary(
    rules: Rules,
    weights: np.ndarray,
    guards: Guards,
    chart: Chart,
    width: int,
    size: int,
    due: np.ndarray,
    used: int,
) -> int:
    """Go round the unary rules until none is due: a rise of its child makes it so for one round."""
    scores, rows, shortest, longest, _, _, trimmed = chart
    w, count = np.uint32(width), len(trimmed.unary)
    clock = width * count * (count + 2)
    first_round = last = clock + count
    starts = rows.shape[1] - width
    for symbol in range(len(guards.of_symbol)):
        _blank(scores, rows[symbol, w], guards, symbol, width, starts)
    for _ in range(count + 1):
        for rule in trimmed.unary:
            clock += 1
            child, parent = rules.left[rule], rules.parent[rule]
            if clock > max(first_round, due[child]) or rows[child, w] == 0:
                continue
            source, old, weight = rows[child, w], rows[parent, w], splat(weights[rule])
            target = rows[parent, w] = old if old else used
            used += 0 if old else size
            shortest[parent], longest[parent] = min(shortest[parent], width), width
            if len(guards.of_symbol) and guards.of_symbol[parent] >= 0:
                for at in range(0, size, LANES):
                    store(scores, used + at, load(scores, source + at))
                source = used
                _blank(scores, source, guards, parent, width, starts)
            rose = False
            for at in range(0, size, LANES):
                new, before = add(load(scores, source + at), weight), load(scores, old + at)
                rose |= any_greater(new, before)
                store(scores, target + at, maximum(new, before))
            due[parent] = clock + count if rose else due[parent]
            last = max(last, due[parent])
        if clock >= last:
            break
    return used


@kernel
def fill_chart(
    rules: Rules,
    weights: np.ndarray,
    leaves: Leaves,
    guards: Guards,
    scores: np.ndarray,
    joined: np.ndarray,
) -> tuple[Chart, int]:
    """The chart and 0, or as soon as `scores` proves too short, a guess at the length it needs.

    Both buffers may hold anything. `joined` needs words + 5 * LANES floats for each pair, and
    for three more.
    """
    words, symbols = len(leaves.first) - 1, len(rules.symbol)
    trimmed = trim(rules, weights, leaves.symbol)
    rows = np.zeros((symbols, words + 1), np.uint32)
    pair_rows = np.zeros((words + 1, len(trimmed.pair_left)), np.uint32)
    shortest, longest = np.full(symbols, words + 1, np.int32), np.zeros(symbols, np.int32)
    chart = Chart(scores, rows, shortest, longest, joined, pair_rows, trimmed)
    work, due = np.empty((2, len(trimmed.rule) + 1), np.uint32), np.zeros(symbols, np.int64)
    used = always = -(-words // LANES) * LANES + 4 * LANES
    kept = 2 * always
    beyond = np.empty(used, np.float32)
    if used * (symbols + 2) > len(scores):
        return chart, used * (symbols + 2)
    for at in range(always):
        scores[at], joined[at], joined[always + at] = NEVER, NEVER, np.inf
    for width in range(1, words + 1):
        starts = words - width + 1
        size, before = -(-starts // LANES) * LANES, used
        if used + (symbols + 1) * size > len(scores):
            return chart, 2 * len(scores)
        if width == 1:
            for word in range(words):
                for leaf in range(leaves.first[word], leaves.first[word + 1]):
                    symbol = leaves.symbol[leaf]
                    if rows[symbol, 1] == 0:
                        rows[symbol, 1], shortest[symbol], longest[symbol] = used, 1, 1
                        for at in range(size):
                            scores[used + at] = NEVER
                        used += size
                    cell = rows[symbol, 1] + word
                    scores[cell] = max(scores[cell], leaves.weight[leaf])
        else:
            for at in range(size):
                beyond[at] = 0 if at < starts else NEVER
            end = _join(chart, width, beyond[:size], work, kept)
            used = _apply(chart, width, size, work, used)
            if end + pair_rows.shape[1] * always <= len(joined):
                kept = end
            else:
                for pair in range(pair_rows.shape[1]):
                    pair_rows[width, pair] = min(pair_rows[width, pair], always)
        pair_rows[width, 0] = always
        used = _close_unary(rules, weights, guards, chart, width, size, due, used)
        expected = used + (used - before) * starts // 2
        if width >= _SETTLED and expected > len(scores):
            return chart, expected
    return chart, 0


@kernel
def best_chunks(chart: Chart, priors: np.ndarray) -> np.ndarray:
    """The best cover of the words by symbols, as rows of start, end, symbol (-1: a bare word).

    A chunk scores its chart entry plus its symbol's prior.
    """
    words = chart.rows.shape[1] - 1
    best = np.zeros(words + 1)
    last = np.empty((words + 1, 3), np.int32)
    for end in range(1, words + 1):
        best[end] = best[end - 1] - 1e4
        last[end, 0], last[end, 1], last[end, 2] = end - 1, end, -1
        for symbol in range(len(priors)):
            for start in range(max(end - chart.longest[symbol], 0), end):
                inside = chart.scores[chart.rows[symbol, end - start] + start]
                if best[start] + inside + priors[symbol] > best[end]:
                    best[end] = best[start] + inside + priors[symbol]
                    last[end, 0], last[end, 2] = start, symbol
    used = np.zeros(words + 1, np.bool_)
    while words:
        used[words] = True
        words = last[words, 0]
    return last[used]

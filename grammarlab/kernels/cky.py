"""Exhaustive max-plus CKY.

    joined[B C, w][i] = max over k of best[B, k][i] + best[C, w - k][i + k]
    best[A, w][i]     = max over A -> B C of weight + joined[B C, w][i] + hint[A, w][i]

closed under unary rules at each width w. A row holds all starts i of one symbol or pair at one
width, so both recurrences run on a block of starts at once, in registers. Row (A, w) begins at
`scores[rows[A, w]]`. It is made when it gets a finite score; the others share row 0, which is all
minus infinity. `shortest` and `longest` bound a symbol's live widths, and so the splits.

Long rules often end alike: many B stand in A -> B C for one A and one C. These share a hook H, and
so one search over splits. H has rows as a symbol has, and A -> H C weighs nothing:

    best[H, w][i]     = max over those B of weight + best[B, w][i]

The row of pair p begins at `joined[pair_rows[w, 0] + p * pair_rows[w, 1]]`. These rows are kept for
`kernels.forest` while there is room, and after that one row of plus infinity stands in for them.

No store's address is computed from scores. Many virtual machines let no load overtake a store
whose address is unknown, and such a loop is five times slower there.
"""

from typing import Any, NamedTuple

import numpy as np

from grammarlab.kernels.jit import inlined, int64, kernel
from grammarlab.kernels.simd import (
    BLOCK,
    LANES,
    VECTORS,
    add,
    any_greater,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
)
from grammarlab.kernels.trim import Rules, Trimmed, trim

NEVER = np.float32(-np.inf)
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


class Hints(NamedTuple):
    """Symbol A gains `logs[width, start, of_symbol[A]]` wherever a rule builds it.

    Column 0 is all 0. A unary rule takes only the losses, so that no cycle gains.
    """

    of_symbol: np.ndarray
    logs: np.ndarray


NO_HINTS = Hints(np.zeros(0, np.uint32), np.zeros((0, 0, 1), np.float32))


class Chart(NamedTuple):
    scores: np.ndarray
    rows: np.ndarray
    shortest: np.ndarray
    longest: np.ndarray
    joined: np.ndarray
    pair_rows: np.ndarray
    trimmed: Trimmed
    hints: Hints


class _Block(NamedTuple):
    """The lanes at work: `vectors` vectors from start `at` on, in the rows of one width.

    Those rows have `size` floats. The pairs' begin at `joined[base]`.
    """

    vectors: int
    at: int
    width: int
    size: int
    base: int


class _Caps(NamedTuple):
    """For one width, from `values[row[A]]` on: infinity where A may start, else minus infinity.

    Its hints stand from `values[hint_row[A]]` on. `due` has a bit for each child of unary rules,
    which is set while its scores have risen and they have not passed that on.
    """

    row: np.ndarray
    hint_row: np.ndarray
    values: np.ndarray
    due: np.ndarray


@kernel
def as_leaves(
    words: int, position: np.ndarray, symbol: np.ndarray, step: np.ndarray, weight: np.ndarray
) -> tuple[Leaves, np.ndarray]:
    """Of entries in the order of their positions, those with a symbol, and which they are."""
    first, entries, count = np.zeros(words + 1, np.int32), np.empty(len(symbol), np.int32), 0
    for entry in range(len(symbol)):
        if symbol[entry] >= 0:
            entries[count], count = entry, count + 1
            first[position[entry] + 1] = count
    for word in range(words):
        first[word + 1] = max(first[word + 1], first[word])
    kept = entries[:count]
    return Leaves(first, symbol[kept], step[kept], weight[kept]), kept


@inlined
def splits(chart: Chart, b: int, c: int | np.uint32, width: int) -> tuple[int, int]:
    """The least and the greatest width that b may have before c."""
    shortest, longest = chart.shortest, chart.longest
    return max(shortest[b], width - longest[c]), min(longest[b], width - shortest[c])


@inlined
def _split(chart: Chart, b: int, c: int, k: int, width: int, at: int) -> Any:
    one, two = chart.rows[b, np.uint32(k)], chart.rows[c, np.uint32(width - k)]
    return add(load(chart.scores, one + at), load(chart.scores, two + k + at))


@inlined
def _join(chart: Chart, block: _Block) -> None:
    vectors, at, width, size, base = block
    lefts, rights, kinds = chart.trimmed.pair_left, chart.trimmed.pair_right, chart.trimmed.kinds
    for kind, k in enumerate((width - 1, 1)):
        for pair in range(kinds[kind], kinds[kind + 1]):
            best = _split(chart, lefts[pair], rights[pair], k, width, at)
            store(chart.joined, base + pair * size + at, best, vectors)
    for pair in range(kinds[2], kinds[3]):
        b, c, best = lefts[pair], rights[pair], splat(NEVER)
        low, high = splits(chart, b, c, width)
        # From both ends at once. A plainer loop gets unrolled, with a mispredicted remainder.
        if np.uint32(high - low) < width:
            while True:
                best = maximum(_split(chart, b, c, low, width, at), best)
                best = maximum(_split(chart, b, c, high, width, at), best)
                low, high = low + 1, high - 1
                if low > high:
                    break
        store(chart.joined, base + pair * size + at, best, vectors)


@inlined
def _new_row(chart: Chart, symbol: int, width: int, row: int, blanks: int) -> None:
    chart.rows[symbol, np.uint32(width)], chart.longest[symbol] = row, width
    chart.shortest[symbol] = min(chart.shortest[symbol], width)
    for at in range(0, blanks, BLOCK):
        store(chart.scores, row + at, splat(NEVER), VECTORS)


@inlined
def _offer(chart: Chart, caps: _Caps, block: _Block, symbol: int, scores: Any, used: int) -> int:
    """Raise a symbol's scores, in a new row at `used` if need be."""
    vectors, at, width, size, _ = block
    row = int64(chart.rows[symbol, np.uint32(width)])
    new = minimum(scores, load(caps.values, caps.row[symbol] + at))
    old = load(chart.scores, row + at)
    rose = any_greater(new, old, vectors)
    if row == 0:
        if not rose:
            return used
        row, used = used, used + size
        _new_row(chart, symbol, width, row, size if size > BLOCK else 0)
    store(chart.scores, row + at, maximum(new, old), vectors)
    _mark(chart, caps, symbol, rose)
    return used


@inlined
def _mark(chart: Chart, caps: _Caps, symbol: int, is_due: bool) -> None:
    bit = int64(chart.trimmed.as_child[symbol])
    caps.due[np.uint64(bit >> 6)] |= int64(is_due) << (bit & 63)


@inlined
def _apply(chart: Chart, caps: _Caps, block: _Block, used: int) -> int:
    (parents, first, pair, weight), lanes = chart.trimmed.parents, block.base + block.at
    for i in range(len(parents)):
        best, rule, parent = splat(NEVER), first[i], parents[i]
        while True:
            below = load(chart.joined, lanes + pair[rule] * block.size)
            best = maximum(add(below, splat(weight[rule])), best)
            rule += np.uint32(1)
            if rule >= first[i + 1]:
                break
        best = add(best, load(caps.values, caps.hint_row[parent] + block.at))
        used = _offer(chart, caps, block, parent, best, used)
    return used


@inlined
def _fill_hooks(chart: Chart, caps: _Caps, block: _Block, used: int) -> int:
    hooks, first, left, weight = chart.trimmed.hooks
    for i in range(len(hooks)):
        best, rule = splat(NEVER), first[i]
        while True:
            row = chart.rows[left[rule], np.uint32(block.width)]
            best = maximum(add(load(chart.scores, row + block.at), splat(weight[rule])), best)
            rule += np.uint32(1)
            if rule >= first[i + 1]:
                break
        used = _offer(chart, caps, block, hooks[i], best, used)
    return used


@inlined
def _pass_on(chart: Chart, caps: _Caps, block: _Block, i: int, used: int) -> int:
    """Apply the unary rules over one child."""
    children, first, parents, weight = chart.trimmed.unary
    below = load(chart.scores, chart.rows[children[i], np.uint32(block.width)] + block.at)
    for rule in range(first[i], first[i + 1]):
        hint = load(caps.values, caps.hint_row[parents[rule]] + block.at)
        best = add(add(below, splat(weight[rule])), minimum(hint, splat(np.float32(0))))
        used = _offer(chart, caps, block, parents[rule], best, used)
    return used


@inlined
def _close_unary(chart: Chart, caps: _Caps, block: _Block, used: int) -> int:
    """Go round the children until none is due. The last word of `due` is for other symbols."""
    due = caps.due
    for _ in range(len(chart.trimmed.unary.symbol)):
        is_done = True
        for word in range(len(due) - 1):
            onward = -1
            while due[word] & onward:
                bit = lowest_bit(due[word] & onward)
                due[word], onward, is_done = due[word] ^ 1 << bit, -2 << bit, False
                used = _pass_on(chart, caps, block, word * 64 + bit, used)
        if is_done:
            break
    return used


@inlined
def _fill_block(block: _Block, chart: Chart, caps: _Caps, used: int) -> int:
    """New rows go from `scores[used]` on; return where they end."""
    if block.width > 1:
        _join(chart, block)
        used = _apply(chart, caps, block, used)
    else:
        for child in chart.trimmed.unary.symbol:
            _mark(chart, caps, child, chart.rows[child, 1] != 0)
    return _fill_hooks(chart, caps, block, _close_unary(chart, caps, block, used))


@kernel
def fill_chart(
    rules: Rules,
    weights: np.ndarray,
    leaves: Leaves,
    guards: Guards,
    hints: Hints,
    scores: np.ndarray,
    joined: np.ndarray,
) -> tuple[Chart, int]:
    """The chart and 0, or as soon as `scores` proves too short, a guess at the length it needs.

    Both buffers may hold anything. `joined` needs words + 5 * LANES floats for each pair, and
    for three more.
    """
    words, symbols = len(leaves.first) - 1, len(rules.symbol) + rules.hooks
    trimmed = trim(rules, weights, leaves.first, leaves.symbol)
    rows, pair_rows = np.zeros((symbols, words + 1), np.uint32), np.zeros((words + 1, 2), np.int64)
    shortest, longest = np.full(symbols, words + 1, np.int32), np.zeros(symbols, np.int32)
    chart = Chart(scores, rows, shortest, longest, joined, pair_rows, trimmed, hints)
    used = stride = -(-words // LANES) * LANES + BLOCK
    if stride * (symbols + 2) > len(scores):
        return chart, stride * (symbols + 2)
    for at in range(stride):
        scores[at], joined[at], joined[stride + at] = NEVER, NEVER, np.inf
    hinted = hints.logs.shape[2]
    values = np.zeros((hinted + len(guards.allowed) + 1) * stride, np.float32)
    cap_rows = np.full(symbols, hinted * stride, np.uint32), np.zeros(symbols, np.uint32)
    caps = _Caps(*cap_rows, values, np.zeros(len(trimmed.unary.symbol) // 64 + 2, np.int64))
    for symbol, guard in enumerate(guards.of_symbol):
        caps.row[symbol] = (hinted + guard + 1) * stride
    for symbol, column in enumerate(hints.of_symbol):
        caps.hint_row[symbol] = column * stride
    base, pairs = 2 * stride, len(trimmed.pair_left)
    for width in range(1, words + 1):
        starts, before = words - width + 1, used
        size = -(-starts // LANES) * LANES
        if used + symbols * size + BLOCK > len(scores):
            return chart, 2 * len(scores)
        for guard in range(-1, len(guards.allowed)):
            for at in range(size):
                allowed = at < starts and (guard < 0 or guards.allowed[guard, width, at])
                values[(hinted + guard + 1) * stride + at] = np.inf if allowed else NEVER
        for column in range(1, hinted):
            for at in range(starts):
                values[np.uint64(column * stride + at)] = hints.logs[width, at, column]
        for word in range(words if width == 1 else 0):
            for leaf in range(leaves.first[word], leaves.first[word + 1]):
                tag = leaves.symbol[leaf]
                if rows[tag, 1] == 0:
                    _new_row(chart, tag, width, used, size)
                    used += size
                best = max(scores[rows[tag, 1] + word], leaves.weight[leaf])
                scores[rows[tag, 1] + word] = min(best, caps.values[caps.row[tag] + word])
        for at in range(0, size, BLOCK):
            # Each call is compiled for its own number of vectors.
            place, given = (at, width, size, base), (chart, caps, used)
            if size - at == LANES:
                used = _fill_block(_Block(int64(1), *place), *given)
            elif size - at == 2 * LANES:
                used = _fill_block(_Block(int64(2), *place), *given)
            elif size - at == 3 * LANES:
                used = _fill_block(_Block(int64(3), *place), *given)
            else:
                used = _fill_block(_Block(int64(VECTORS), *place), *given)
        if width > 1 and base + pairs * (size + stride) <= len(joined):
            pair_rows[width, 0], pair_rows[width, 1] = base, size
            base += pairs * size
        elif width > 1:
            pair_rows[width, 0] = stride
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

"""One voice as a weighted grammar of one or two children a production, from which to draw trees.

A production's *nonterminal* is a symbol of the backbone, or a copy of one that is bound to
something: to be one part of a fragment, or to hold a match of a pattern.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import Numbering
from grammarlab.grammar.rules import Child, Gap, Node
from grammarlab.tree.labels import is_called


class Productions(NamedTuple):
    """In the order of `parent`; `right` is -1 for none. Nonterminal A stands for `symbol[A]`.

    Nonterminal 0 is the root, which shows in no tree. A leaf is one word.
    """

    parent: np.ndarray
    left: np.ndarray
    right: np.ndarray
    weight: np.ndarray
    symbol: np.ndarray
    is_leaf: np.ndarray

    def bounds(self) -> np.ndarray:
        """Nonterminal A has the productions from `bounds[A]` on."""
        return np.searchsorted(self.parent, np.arange(len(self.symbol) + 1))


def productions_of(engine: Engine, start: str, has_words: bool) -> Productions:
    """In a grammar without words, the labels that have no rules stand for themselves."""
    symbols, (step, left, right) = engine.symbols, engine.fragments[:3]
    size, fragments = len(symbols), np.arange(UNLISTED + 1, len(step))
    left = np.where(left > 0, size + left, engine.left[step])
    right = np.where(right > 0, size + right, np.where(engine.right > 0, engine.right, -1)[step])
    rules = fragments[engine.weights[fragments] > 0]
    # Where phrases remember their ancestors, a label is many symbols. Each gets its share.
    names = [n for n, label in enumerate(engine.encoding.labels) if is_called(label, start)]
    tops = np.flatnonzero(np.isin(symbols.shown, names))
    tops = np.array([engine.encoding.start]) if engine.encoding.start in names else tops
    mass = np.bincount(engine.fragment_symbol, engine.counts, size)[tops] + 1e-9
    columns = zip(
        (0 * tops, tops, 0 * tops - 1, mass / mass.sum()),
        (engine.fragment_symbol[rules], left[rules], right[rules], engine.weights[rules]),
        (size + fragments, left[fragments], right[fragments], np.ones(len(fragments))),
        strict=True,
    )
    is_leaf = engine.encoding.is_word[symbols.label]
    if not has_words:
        is_leaf = (symbols.shown >= 0) & (np.bincount(engine.parent, minlength=size) == 0)
    symbol = np.append(np.arange(size), engine.fragment_symbol)
    is_leaf = np.append(is_leaf, np.zeros(len(step), bool))
    return _reached(*map(np.concatenate, columns), symbol, is_leaf)


def _reached(*columns: np.ndarray) -> Productions:
    """Those that the root leads to, from columns in any order of rows."""
    parent, left, right, weight, symbol, is_leaf = columns
    reached = np.arange(len(symbol) + 1) == 0  # the last is for "no child"
    while True:
        kept, before = np.flatnonzero(reached[parent]), reached.sum()
        reached[left[kept]] = reached[right[kept]] = True
        if reached.sum() == before:
            break
    number = np.append(np.cumsum(reached[:-1]) - 1, -1)
    kept = kept[np.argsort(parent[kept], kind="stable")]
    parent, left, right = (number[side[kept]] for side in (parent, left, right))
    return Productions(
        parent, left, right, weight[kept], symbol[reached[:-1]], is_leaf[reached[:-1]]
    )


def shortest(productions: Productions) -> float:
    """The fewest words that the root can end in; infinity if it never ends."""
    words = np.append(np.where(productions.is_leaf, 1.0, np.inf), 0.0)
    while True:
        before = words.copy()
        np.minimum.at(words, productions.parent, words[productions.left] + words[productions.right])
        if (words == before).all():
            return float(words[0])


def through(plain: Productions, engine: Engine, wanted: list[Node]) -> Productions:
    """Each tree once for each way in which a `wanted` node matches, at its weight in `plain`.

    Nonterminal A of these has the match at or under it, and A + size is the plain one.
    """
    parent, left, right, weight, symbol, is_leaf = plain
    size, match = len(symbol), _Match(plain, engine)
    free_right, binary = np.where(right < 0, -1, right + size), right >= 0
    shown, number = engine.symbols.shown[symbol], engine.encoding.number
    sites = [
        (site, node)
        for node in wanted
        for site in np.flatnonzero(shown == number.get(Node(node.label), -2)).tolist()
    ]
    own = np.array([*match.productions(sites)], float).reshape(-1, 4).T
    columns = zip(
        (parent, left, free_right, weight),
        (parent[binary], left[binary] + size, right[binary], weight[binary]),
        (parent + size, left + size, free_right, weight),
        (*own[:3].astype(int), own[3]),
        strict=True,
    )
    copied = np.array([nonterminal for nonterminal, *_ in match.bound], int)
    symbol = np.concatenate((symbol, symbol, symbol[copied]))
    is_leaf = np.concatenate((np.zeros(size, bool), is_leaf, np.zeros(len(copied), bool)))
    return _reached(*map(np.concatenate, columns), symbol, is_leaf)


class _Row(NamedTuple):
    """A pattern's named children, and for each place between them whether `...` stands there."""

    named: tuple[Child, ...]
    gaps: tuple[bool, ...]

    @classmethod
    def of(cls, node: Node) -> _Row:
        named, gaps = [], [not node.children]
        for child in node.children:
            if child is Gap.ANY:
                gaps[-1] = True
            else:
                named.append(child)
                gaps.append(False)
        return cls(tuple(named), tuple(gaps))


class _Match:
    """`bound` numbers each (A, row, i, j): an A whose children match from place i to place j."""

    def __init__(self, plain: Productions, engine: Engine) -> None:
        symbols, self._size = engine.symbols, len(plain.symbol)
        self._plain, self._bounds = plain, plain.bounds().tolist()
        is_part = symbols.is_intermediate | engine.encoding.is_hidden[symbols.label]
        self._is_part = is_part[plain.symbol].tolist()
        self._names = [symbols.as_child[symbol] for symbol in plain.symbol.tolist()]
        self.bound = Numbering(2 * self._size)
        self._due: list[tuple[int, int, _Row, int, int]] = []

    def productions(self, sites: list[tuple[int, Node]]) -> Iterator[tuple[int, int, int, float]]:
        rows = ((site, _Row.of(wanted)) for site, wanted in sites)
        self._due += [(site, site, row, 0, len(row.named)) for site, row in rows]
        for number, nonterminal, row, i, j in self._due:  # which grows meanwhile
            own = slice(*self._bounds[nonterminal : nonterminal + 2])
            for left, right, weight in zip(
                *(c[own].tolist() for c in self._plain[1:4]), strict=True
            ):
                for k in range(j if right < 0 else i, j + 1):
                    one = self._child(left, row, i, k)
                    two = -1 if right < 0 or not one else self._child(right, row, k, j)
                    if one and two:
                        yield number, one, two, weight

    def _child(self, nonterminal: int, row: _Row, i: int, j: int) -> int:
        """The copy that leads from place i to place j, or 0 if there is none."""
        if self._is_part[nonterminal]:
            return self._bind(nonterminal, row, i, j) if i < j or row.gaps[i] else 0
        if j != i + 1:
            return nonterminal + self._size if i == j and row.gaps[i] else 0
        item, name = row.named[i], self._names[nonterminal]
        if isinstance(item, Node) and item.children and name == Node(item.label):
            inner = _Row.of(item)
            return self._bind(nonterminal, inner, 0, len(inner.named))
        return nonterminal + self._size if item == name else 0

    def _bind(self, nonterminal: int, row: _Row, i: int, j: int) -> int:
        if (key := (nonterminal, row, i, j)) not in self.bound:
            self._due.append((self.bound[key], *key))
        return self.bound[key]

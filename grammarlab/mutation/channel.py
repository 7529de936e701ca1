"""A noisy channel that learns which edits pay.

An edit pays when it turns a rule that the hearer knows into one that the speaker has and the hearer
lacks. Its rate is estimated for each context (the left side and the neighbouring children), backed
off to less context. A mutant's promise is the sum over all the edits that lead to it, tempered by
how well its children follow one another.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from grammarlab.grammar.rules import spell_label

# A plain rule as its left side and then its children's labels.
Flat = tuple[str, ...]
_NOTHING = ""
_ANY = " "  # no treebank has a label with a space
_FREQUENCY_POWER = 0.5  # a common rule has more offspring, but not in proportion
_PRIOR_HITS = 2.0  # the hits that it takes to outweigh the wider context
_EDIT_POWER, _FLUENCY_POWER = 0.8, 0.3
_CACHED_RATES = 1 << 23  # With a large tag set, a row of rates for every site would take gigabytes.


class Site(NamedTuple):
    """A place where `old` may give way to a new symbol. Either may be nothing, but not both."""

    parent: str
    before: str
    old: str
    after: str

    def wider(self) -> list[Site]:
        """The contexts that this one backs off to."""
        parent, before, old, after = self
        if before != _ANY and after != _ANY:
            return [Site(parent, _ANY, old, after), Site(parent, before, old, _ANY)]
        if before != after:
            return [Site(parent, _ANY, old, _ANY)]
        return [Site(_ANY, _ANY, old, _ANY)] if parent != _ANY else []

    def all_wider(self) -> list[Site]:
        """This context and all that it backs off to, directly or not."""
        wider = self.wider()
        return [self, *wider[1:], *(wider[0].all_wider() if wider else ())]


class Promising(NamedTuple):
    rule: Flat
    promise: float
    source: Flat
    edit: str


def _sites(rule: Flat) -> Iterator[tuple[Site, Flat, Flat]]:
    """Each site, with what stands before and after it in the rule."""
    padded = (_NOTHING, *rule[1:], _NOTHING)
    for i in range(1, len(rule) + 1):
        yield Site(rule[0], padded[i - 1], _NOTHING, padded[i]), rule[:i], rule[i:]
        if i < len(rule):
            yield Site(rule[0], padded[i - 1], rule[i], padded[i + 1]), rule[:i], rule[i + 1 :]


def _describe(site: Site, new: str) -> str:
    old, new, before = map(spell_label, (site.old, new, site.before))
    edit = f"delete {old}" if not new else f"replace {old} with {new}" if old else f"insert {new}"
    return f"{edit} after {before}" if before else f"{edit} at the start"


class _Fluency:
    """A bigram model of the children under each left side, with Witten-Bell smoothing."""

    def __init__(self, weights: Mapping[Flat, float]) -> None:
        # Keys are (parent, child before, child), with _ANY for a sum.
        self._mass: dict[tuple[str, str, str], float] = defaultdict(float)
        self._followers: dict[tuple[str, str], set[str]] = defaultdict(set)
        for rule, weight in weights.items():
            for before, child in pairwise((_NOTHING, *rule[1:], _NOTHING)):
                self._followers[rule[0], before].add(child)
                for context in ((rule[0], before), (rule[0], _ANY), (_ANY, _ANY)):
                    self._mass[*context, child] += weight
                    self._mass[*context, _ANY] += weight
        self._next = cache(self._chance)

    def _chance(self, parent: str, before: str, child: str) -> float:
        mass = self._mass
        chance = mass[_ANY, _ANY, child] / mass[_ANY, _ANY, _ANY]
        for last, doubt in (_ANY, 2), (before, 1 + len(self._followers[parent, before])):
            chance = (mass[parent, last, child] + doubt * chance) / (
                mass[parent, last, _ANY] + doubt
            )
        return chance

    def of(self, rule: Flat) -> float:
        pairs = pairwise((_NOTHING, *rule[1:], _NOTHING))
        return self._mass[rule[0], _NOTHING, _ANY] * prod(
            self._next(rule[0], *pair) for pair in pairs
        )


class LearnedChannel:
    """`shares` holds each speaker's rules with their counts; `others` are rules that all know."""

    def __init__(self, shares: Sequence[Counter[Flat]], others: Mapping[Flat, float]) -> None:
        self.known: Counter[Flat] = sum(shares, Counter())
        tellers = Counter(rule for share in shares for rule in share)
        self._lacked = [rule for rule in tellers if tellers[rule] == 1 and rule not in others]
        self.singletons = sum(self.known[rule] == 1 for rule in self._lacked)
        self._weight = {
            rule: count**_FREQUENCY_POWER for rule, count in {**others, **self.known}.items()
        }
        self._symbols = [_NOTHING, *sorted({child for rule in self._weight for child in rule[1:]})]
        self._trials: dict[Site, float] = defaultdict(float)
        self._hits: dict[Site, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._play()
        self._rates = lru_cache(_CACHED_RATES // len(self._symbols))(self._estimate)

    def _play(self) -> None:
        gaps: dict[tuple[Flat, Flat], list[tuple[Site, Flat]]] = defaultdict(list)
        trials: dict[Site, float] = defaultdict(float)
        for rule, weight in self._weight.items():
            for site, front, back in _sites(rule):
                gaps[front, back].append((site, rule))
                trials[site] += weight
        for site, weight in trials.items():
            for context in site.all_wider():
                self._trials[context] += weight
        number = {symbol: i for i, symbol in enumerate(self._symbols)}
        for rule in self._lacked:
            # Two rules with the same gap are one edit apart. A hit is shared among its sources.
            ways = [
                (site, filled.old, self._weight[source])
                for filled, front, back in _sites(rule)
                for site, source in gaps[front, back]
                if source != rule
            ]
            total = sum(weight for _, _, weight in ways)
            for site, new, weight in ways:
                for context in site.all_wider():
                    self._hits[context][number[new]] += weight / total
        self._base = np.zeros(len(self._symbols))
        for rule in self._weight:
            np.add.at(self._base, [0, *(number[child] for child in rule[1:])], 1)
        self._base *= max(len(self._lacked), 1) / max(self._base.sum() * sum(trials.values()), 1)

    def _estimate(self, site: Site) -> np.ndarray:
        """Hits for each unit of weight, by the new symbol."""
        wider = [self._rates(context) for context in site.wider()]
        prior = np.mean(wider, axis=0) if wider else self._base
        doubt = _PRIOR_HITS / max(prior.sum(), 1e-12)
        hits = doubt * prior
        for new, share in self._hits.get(site, {}).items():
            hits[new] += share
        return hits / (self._trials[site] + doubt)

    def mutants(self, wanted: int) -> Iterator[Promising]:
        """New rules, the most promising first; enough of them to choose `wanted` from."""
        tries = int(np.clip(10 * wanted // max(len(self._weight), 1), 4, 30))

        @cache
        def likeliest(site: Site) -> list[tuple[str, float]]:
            rates = self._estimate(site)
            best = np.argsort(-rates, kind="stable")[:tries].tolist()
            return [(self._symbols[i], float(rates[i])) for i in best]

        promise: dict[Flat, float] = defaultdict(float)
        best: dict[Flat, tuple[float, Flat, Site, str]] = {}
        for source, weight in self._weight.items():
            for site, front, back in _sites(source):
                for new, rate in likeliest(site):
                    rule = (*front, new, *back) if new else front + back
                    if rule not in self._weight and rule[1:] not in ((), rule[:1]):
                        promise[rule] += weight * rate
                        if rule not in best or weight * rate > best[rule][0]:
                            best[rule] = weight * rate, source, site, new
        fluency = _Fluency(self._weight)
        for rule, rate in promise.items():
            promise[rule] = rate**_EDIT_POWER * fluency.of(rule) ** _FLUENCY_POWER
        for rule in sorted(promise, key=lambda rule: (-promise[rule], rule)):
            _, source, site, new = best[rule]
            yield Promising(rule, promise[rule], source, _describe(site, new))

"""A feature grammar as plain rules, with a label for each category that words can reach.

An item is a production with some children found. From the words up, each item meets each category
of the type that it wants next, until nothing new comes of it. An item forgets what the rest of its
production does not ask about, so children that do not agree with each other do not multiply.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from grammarlab.errors import InputError
from grammarlab.grammar import Directives, Grammar
from grammarlab.grammar.features import (
    TYPE,
    Clash,
    FeatureGrammar,
    Production,
    Structure,
    atoms,
    deepest,
    left_side,
    spell,
    with_child,
)
from grammarlab.grammar.helpers import Sides
from grammarlab.grammar.rules import ANY_START, Child, Rule, open_node
from grammarlab.grammar.table import RuleTable

# The work after which a grammar is refused, in unifications, and what other steps count as.
MAX_WORK = 80_000
_GLANCE, _MOVE = 0.02, 0.2
# How much deeper than any typed structure a category may be.
_GROWTH = 8


class Category(NamedTuple):
    """A category that can be empty is there twice: with words, and without."""

    type: str
    structure: Structure
    has_words: bool


class Item(NamedTuple):
    production: int
    found: int
    structure: Structure
    has_words: bool


def endless(feature: str, cause: str, line: int) -> InputError:
    return InputError(
        f"the feature {feature} has no finite set of values, as {cause}; to do without it, give "
        f"`parse` the option --without {feature}, or for any command add the line "
        f"%without {feature}",
        line=line,
    )


def instantiated(features: FeatureGrammar) -> Grammar:
    """Raises an `InputError` with the line that makes too many categories, if one does."""
    closure, start = Closure(features), features.start
    weights: dict[Rule, float] = {}
    lines: dict[Rule, int] = {}
    for kind in closure.first:
        for rule, weight, line in closure.rules(kind):
            weights[rule], lines[rule] = weight, line
    tops = [closure.labels[one] for one in closure.tops()] or [str(start.types[0])]
    if len(tops) > 1:
        for top in tops:
            rule = Rule(ANY_START, (open_node(top),))
            weights[rule], lines[rule] = 1.0, start.line
    order = sorted(weights, key=lines.__getitem__)
    table = RuleTable.of(order, [weights[r] for r in order], lines=[lines[r] for r in order])
    root = ANY_START if len(tops) > 1 else tops[0]
    return Grammar(table, root, settings=Directives(weights="none"), features=features)


class Closure:
    """All items and categories. The start is the last of the `productions`."""

    def __init__(self, features: FeatureGrammar) -> None:
        self.productions = (*features.productions, features.start)
        # By type, the items that have found nothing yet.
        self.first: dict[str, list[int]] = defaultdict(list)
        self.items: list[Item] = []
        # For each item, the children that it can take next, and the items that come of them.
        self.moves: list[list[tuple[Category | str, int]]] = []
        # What each finished item builds.
        self.built: dict[int, Category] = {}
        self.labels: dict[Category, str] = {}
        self._numbers: dict[Item, int] = {}
        self._waiting: dict[str, list[tuple[int, dict]]] = defaultdict(list)
        self._offered: dict[str, list[tuple[Category, dict]]] = defaultdict(list)
        self._work: dict[int, float] = defaultdict(float)
        self._spent = 0.0
        self._typed_depth = max(len(deepest(one.structure)) for one in self.productions) - 1
        for number, production in enumerate(self.productions):
            first = self._number(Item(number, 0, production.structure, False))
            self.first[production.label].append(first)
        (self._start,) = self.first.pop("")
        for number, item in enumerate(self.items):  # which grow meanwhile
            self._visit(number, item)

    def _number(self, item: Item) -> int:
        number = self._numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
            self.moves.append([])
        return number

    def _visit(self, number: int, item: Item) -> None:
        production = self.productions[item.production]
        if item.found == len(production.types):
            if production.label:
                self._finish(number, item, production)
        elif (kind := production.types[item.found]) is None:
            after = self._number(item._replace(found=item.found + 1, has_words=True))
            self.moves[number].append((str(production.words[item.found]), after))
        else:
            place = dict(item.structure[0] or ())[str(item.found)]
            wanted = atoms(item.structure, int(place))
            self._waiting[kind].append((number, wanted))
            for category, offered in self._offered[kind]:
                self._meet(number, wanted, category, offered)

    def _finish(self, number: int, item: Item, production: Production) -> None:
        category = Category(production.label, left_side(item.structure), item.has_words)
        self.built[number] = category
        if category in self.labels:
            return
        if len(deepest(category.structure)) > 2 * self._typed_depth + _GROWTH:
            raise self._refusal()
        self.labels[category], offered = spell(category.structure), atoms(category.structure)
        self._offered[category.type].append((category, offered))
        for waiting, wanted in self._waiting[category.type]:
            self._meet(waiting, wanted, category, offered)

    def _meet(self, number: int, wanted: dict, category: Category, offered: dict) -> None:
        production, found, structure, has_words = self.items[number]
        if any(offered.get(path, atom) != atom for path, atom in wanted.items()):
            self._spend(production, _GLANCE)
            return
        self._spend(production, 1 + (len(structure) + len(category.structure)) // 16)
        try:
            structure = with_child(structure, found, category.structure)
        except Clash:
            return
        after = Item(production, found + 1, structure, has_words or category.has_words)
        self.moves[number].append((category, self._number(after)))

    def _spend(self, production: int, work: float) -> None:
        self._work[production] += work
        self._spent += work
        if self._spent > MAX_WORK + len(self.productions):
            raise self._refusal()

    def _refusal(self) -> InputError:
        paths = {number: deepest(one.structure) for number, one in self.built.items()}
        number = max(paths, key=lambda one: len(paths[one]))
        if len(paths[number]) > self._typed_depth + 1:
            line = self.productions[self.items[number].production].line
            return endless(paths[number][0], "this rule nests it ever deeper", line)
        production = self.productions[max(self._work, key=self._work.__getitem__)]
        values = {pair for one in self.labels for pair in atoms(one.structure).items()}
        richest = Counter(name for (name, _), _ in sorted(values) if name != TYPE).most_common(1)
        return InputError(
            "this rule has too many combinations of features to spell out; let it pass on fewer "
            "of them" + "".join(f", or add the line %without {name}" for name, _ in richest),
            line=production.line,
        )

    def tops(self) -> list[Category]:
        """The categories of whole sentences."""
        taken = (child for child, _ in self.moves[self._start])
        return [one for one in taken if isinstance(one, Category) and one.has_words]

    def past_empties(self, items: Iterable[int]) -> tuple[int, ...]:
        due = list(dict.fromkeys(items))
        for item in due:
            for child, after in self.moves[item]:
                if isinstance(child, Category) and not child.has_words and after not in due:
                    due.append(after)
        return tuple(sorted(due))

    def rules(self, kind: str) -> Iterator[tuple[Rule, float, int]]:
        """Those of one type, each with a weight and a line. Empty children are left out.

        All its productions are read at once, so that a tree which two of them allow counts once.
        """
        sides = Sides(self.past_empties(self.first[kind]))
        ends: dict[int, dict[str, int]] = defaultdict(dict)
        for number, state in enumerate(sides.states):  # which grow meanwhile
            following: dict[Child, list[int]] = defaultdict(list)
            for item in state:
                production = self.items[item].production
                if number and item in self.built:
                    line = self.productions[production].line
                    ends[number].setdefault(self.labels[self.built[item]], line)
                self._spend(production, _MOVE * len(self.moves[item]))
                for child, after in self.moves[item]:
                    if isinstance(child, str):
                        following[child].append(after)
                    elif child.has_words:
                        following[open_node(self.labels[child])].append(after)
            for name, items in following.items():
                sides.add(number, name, self.past_empties(items))
        phrases, parts = sides.rules(ends, (f"{kind}-{n}" for n in count(1)))
        for end, labels in ends.items():
            for label, line in labels.items():
                for side, weight in phrases[end].items():
                    if side != (open_node(label),):
                        yield Rule(label, side), weight, line
        line = self.productions[self.items[self.first[kind][0]].production].line
        yield from ((rule, weight, line) for rule, weight in parts.items())

    def unused(self) -> Iterator[tuple[Production, bool]]:
        """The productions that no sentence uses, and whether each can be finished at all."""
        sources: dict[int | Category, list[int | Category]] = defaultdict(list)
        for item, moves in enumerate(self.moves):
            for child, after in moves:
                sources[after] += [item] if isinstance(child, str) else [item, child]
        for item, category in self.built.items():
            sources[category].append(item)
        due: list[int | Category] = [*self.tops()]
        seen = set(due)
        for one in due:
            due += set(sources[one]) - seen
            seen.update(sources[one])
        used = {self.items[item].production for item in self.built if item in seen}
        finished = {self.items[item].production for item in self.built}
        for number, production in enumerate(self.productions[:-1]):
            if number not in used:
                yield production, number in finished

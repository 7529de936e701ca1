"""Few lines for many sentences: a greedy cover, in which each choice is then thought over."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations

from grammarlab.grammar.rules import Kind, Rule, open_node
from grammarlab.mutation.growth.repairs import (
    Goal,
    Repair,
    Repairer,
    chart_of,
    reaches,
)
from grammarlab.mutation.growth.slots import Slots

# Says whether the grammar may have these new lines, which are meant to reach those goals.
Judge = Callable[[Sequence[Rule], Sequence[Goal]], bool]

_TINY = 1e-9
# How many repairs of a sentence the judge may refuse, and of a line that is thought over.
_TRIES, _SECOND_TRIES = 60, 5


class Economy:
    """`lines` are the new ones so far. `served` has, for each goal, those that its parses use."""

    def __init__(self, slots: Slots, repairer: Repairer, judge: Judge) -> None:
        self._base, self._slots, self._repairer, self._judge = slots, slots, repairer, judge
        self.lines: list[Rule] = []
        self.served: dict[Goal, set[Rule]] = {}
        # The goals that had repairs, all of which the judge refused.
        self.refused: set[Goal] = set()

    def cover(self, goals: Sequence[Goal], report: Callable[[float], None]) -> None:
        def still_open() -> list[Goal]:
            report(len(self.served) / (len(goals) + 1))
            return [goal for goal in goals if not self._is_served(goal)]

        goals = sorted(goals, key=lambda goal: len(goal.leaves))
        for goal in goals:
            if goal.line:
                self._serve(goal)
        while self._share(still_open()):
            pass
        for done, goal in enumerate(left := still_open()):
            report((len(goals) - len(left) + done) / (len(goals) + 1))
            self._serve(goal)
        still_open()
        while self._think_over():
            pass
        still_open()

    def needing(self, line: Rule) -> list[Goal]:
        """The goals that would be lost without a line."""
        users = [goal for goal, used in self.served.items() if line in used]
        slots = self._without([line])
        return [goal for goal in users if not reaches(slots, goal)]

    def _serve(self, goal: Goal) -> None:
        """By the cheapest repair that the judge allows, which may be one with a rule more."""
        if self._is_served(goal) or not (repairs := self._repairer.cheapest(self._slots, goal)):
            return
        if not any(self._adopt(repair, [goal]) for repair in repairs[:_TRIES]):
            longer = [
                one for one in self._repairer.repairs(self._slots, goal, 2) if one not in repairs
            ]
            if not any(self._adopt(repair, [goal]) for repair in longer[:_TRIES]):
                self.refused.add(goal)

    def _is_served(self, goal: Goal) -> bool:
        if goal not in self.served and reaches(self._slots, goal):
            self._record(goal)
        return goal in self.served

    def _record(self, goal: Goal) -> None:
        chart, used = chart_of(self._slots, goal), 0
        chart.fill(0)
        for i, j in chart.spans():
            used |= chart.done[0][i][j] & chart.rest[0][i][j]
        used &= self._slots.ends ^ self._base.ends
        self.served[goal] = {rule for rule, _ in self._slots.each(used)} | {
            Rule(tag.label, (word,))  # type: ignore[union-attr]
            for word in goal.leaves
            for tag in self._slots.new_tags.get(word, ())
        }

    def _adopt(self, repair: Repair, goals: list[Goal], dropped: Iterable[Rule] = ()) -> bool:
        """In the place of the `dropped` lines, if no goal is lost and the judge agrees."""
        dropped = set(dropped)
        lines = list(dict.fromkeys([*(one for one in self.lines if one not in dropped), *repair]))
        goals = [*goals, *(one for one, used in self.served.items() if used & dropped)]
        slots = self._base.plus(lines)
        if not all(reaches(slots, one) for one in goals) or _has_new_cycle(slots, repair):
            return False
        if not self._judge(lines, goals):
            return False
        self.lines, self._slots = lines, slots
        for one in dict.fromkeys(goals):
            self._record(one)
        return True

    def _share(self, goals: Sequence[Goal]) -> bool:
        """Adopt repairs of one rule, first those with the line that saves the most. Any at all?"""
        repairer, known, new_class = self._repairer, len(self.lines), self._new_class()
        offers: dict[Rule, dict[Goal, list[Repair]]] = defaultdict(lambda: defaultdict(list))
        alone: dict[Goal, float] = {}
        for goal in goals:
            repairs = repairer.repairs(self._slots, goal)
            ceiling = repairer.ceiling(self._slots, goal, 1)
            alone[goal] = min([ceiling, *map(repairer.price, repairs[:1])])
            for repair in repairs:
                for line in repair:
                    offers[line][goal].append(repair)

        def saving(line: Rule) -> float:
            """Only the line's place in the file is shared. Each sentence pays for its oddities."""
            gains = (
                alone[goal] - repairer.price(repairs[0]) + 1
                for goal, repairs in offers[line].items()
                if goal in alone
            )
            return round(sum(gain for gain in gains if gain > 0) - 1, 6)

        queue = [(-saving(line), repairer.price((line,)), n, line) for n, line in enumerate(offers)]
        heapify(queue)
        refusals: dict[Goal, int] = defaultdict(int)
        while queue and queue[0][0] <= 0:
            promised, price, number, line = heappop(queue)
            if (now := -saving(line)) > promised:
                heappush(queue, (now, price, number, line))
                continue
            choices = [(goal, own[0]) for goal, own in offers[line].items() if goal in alone]
            goal, repair = min(choices, key=lambda one: repairer.price(one[1]) - alone[one[0]])
            is_stale = self._new_class() != new_class and any(
                new_class in (open_node(one.label), *one.children) for one in repair
            )
            if is_stale or self._is_served(goal):
                del alone[goal]
                heappush(queue, (promised, price, number, line))
            elif self._adopt(repair, [goal]):
                # Where a word has just got its tag, the other repairs are out of date.
                for one in repair:
                    for other in [*filter(alone.__contains__, offers[one])]:
                        if one.kind is Kind.LEXICAL or self._is_served(other):
                            del alone[other]
            else:
                refusals[goal] += 1
                if refusals[goal] == _TRIES:
                    del alone[goal]
        return len(self.lines) > known

    def _new_class(self) -> object:
        return self._repairer.new_class(self._slots)

    def _without(self, lines: Collection[Rule]) -> Slots:
        return self._base.plus(other for other in self.lines if other not in lines)

    def _think_over(self) -> bool:
        """Lines were chosen before others were known. Did that change anything?"""
        before = list(self.lines)
        needs = {line: self.needing(line) for line in before}
        rivals = {}
        for line in before:
            if not needs[line]:
                self._adopt((), [], [line])
            elif line in self.lines:
                rivals[line] = self._repairer.repairs(self._without([line]), needs[line][0])
                self._replace([line], rivals[line])
        rules = [line for line in rivals if line.kind is not Kind.LEXICAL]
        for line in rules:
            # The lines that serve no other sentences than this one does.
            party = [one for one in rivals if set(needs[one]) <= set(needs[line])]
            if len(party) > 1 and set(party) <= set(self.lines):
                repairs = self._repairer.cheapest(self._without(party), needs[line][0])
                self._replace(party, repairs)
        for one, other in combinations(rules, 2):
            self._replace([one, other], [*filter(set(rivals[one]).__contains__, rivals[other])])
        return self.lines != before

    def _replace(self, lines: Sequence[Rule], repairs: Sequence[Repair]) -> None:
        """By the first repair that is cheaper and will do. A merged line's oddities count twice."""
        price = self._repairer.price
        for repair in repairs[:_SECOND_TRIES] if set(lines) <= set(self.lines) else ():
            oddities = (price(repair) - len(repair)) * (len(repair) < len(lines))
            if price(repair) + oddities < price(lines) - _TINY and self._adopt(repair, [], lines):
                return


def _has_new_cycle(slots: Slots, repair: Repair) -> bool:
    unary = (line for line in repair if len(line.children) == 1)
    return any(line.children[0] in slots.above(open_node(line.label)) for line in unary)

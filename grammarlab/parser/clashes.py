"""Which features keep a sentence from a parse that it would have without any."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from grammarlab.base.frozen import abridged
from grammarlab.engine.kbest import best_first
from grammarlab.grammar import Directives, Grammar
from grammarlab.grammar.expansion import expanded
from grammarlab.grammar.features import (
    LENGTH,
    SLASH,
    TYPE,
    Clash,
    FeatureGrammar,
    Production,
    Structure,
    left_side,
    with_child,
)
from grammarlab.grammar.instantiation import Closure
from grammarlab.grammar.rules import Child, Rule, open_node
from grammarlab.grammar.shorthand import Group, Shorthand, allows
from grammarlab.grammar.table import RuleTable
from grammarlab.parser.analyser import Analyser
from grammarlab.tree import Sentence, Tree

_TREES, _SHOWN = 12, 2
_NAMES = {TYPE: "category", LENGTH: "length", SLASH: "slash"}


class _Failure(NamedTuple):
    """How far unification got, and what stopped it. A slash in the way tells least."""

    progress: tuple[int, ...]
    clash: Clash
    line: int
    phrase: Tree
    # A child of the phrase, or the type of one that is empty.
    child: Tree | str

    def __str__(self) -> str:
        feature = ".".join(_NAMES.get(name, name) for name in self.clash.path)
        wanted, found = (value or "absent" for value in (self.clash.wanted, self.clash.found))
        whole = _bracket(self.phrase) if self.phrase.label else "a sentence"
        part = _bracket(self.child) if isinstance(self.child, Tree) else f"an empty {self.child}"
        return (
            f"{feature} clashes on line {self.line}: it is {found} in {part}, "
            f"but {whole} needs {wanted} there"
        )


def clashes(grammar: Grammar, sentence: Sentence) -> str | None:
    """None if it is not the features that are at fault."""
    return _finder(grammar).find(Sentence(sentence.words)) if grammar.features else None


@lru_cache(maxsize=2)
def _finder(grammar: Grammar) -> _Finder:
    assert grammar.features
    return _Finder(grammar.features)


class _Finder:
    """Parses with the types alone, and then unifies from the words up in each tree."""

    def __init__(self, features: FeatureGrammar) -> None:
        wordless = tuple(one for one in features.productions if not any(one.words))
        self._empty: dict[str, list[Structure]] = defaultdict(list)
        for category in Closure(features._replace(productions=wordless)).labels:
            self._empty[category.type].append(category.structure)
        # By a rule of types alone, the productions that it stands for.
        self._productions: dict[Rule, list[Production]] = defaultdict(list)
        for one in (*features.productions, features.start):
            self._productions[Rule(one.label, self._children(one))].append(one)
        self._fitting = lru_cache(maxsize=1 << 12)(self._fitting_of)
        table = RuleTable.of(rule for rule in self._productions if rule.label)
        start = str(features.start.types[0])
        self._analyser = Analyser(expanded(Grammar(table, start, settings=Directives("none"))))

    def _children(self, production: Production) -> tuple[Child, ...]:
        pairs = zip(production.types, production.words, strict=True)
        children = tuple(word or open_node(str(kind)) for kind, word in pairs)
        if children and not any(kind in self._empty for kind in production.types):
            return children
        items = (
            Group(((child,),), "?") if kind in self._empty else child
            for kind, child in zip(production.types, children, strict=True)
        )
        return (Shorthand.of(repr(children), tuple(items)),)

    def _fitting_of(self, phrase: Rule) -> list[Production]:
        found = [*self._productions.get(phrase, ())]
        for rule, own in self._productions.items() if self._empty else ():
            if rule.label == phrase.label and rule != phrase and allows(rule, phrase.children):
                found += own
        return found

    def find(self, sentence: Sentence) -> str | None:
        """Of all the trees, the one that comes nearest to a parse is likeliest to be meant."""
        analyser = self._analyser
        failures: list[_Failure] = []
        for analysis in analyser.analyses(analyser.read(sentence), analyser.beam):
            for _, tree in islice(best_first(analysis, sentence), _TREES):
                failures += self._failures(Tree("", (tree,)))
        farthest = max((one.progress for one in failures), default=None)
        distinct: dict[tuple, _Failure] = {}
        for one in failures:
            if one.progress == farthest:
                distinct.setdefault((one.clash.args, one.child), one)
        return "; or ".join(map(str, islice(distinct.values(), _SHOWN))) or None

    def _failures(self, tree: Tree) -> list[_Failure]:
        """Those at the first node that gets no category. All others that can, count as progress."""
        categories: dict[int, list[Structure]] = {}
        first: list[_Failure] = []
        for node in reversed([*tree.subtrees()]):
            if all(isinstance(child, str) or id(child) in categories for child in node.children):
                stops: list[_Failure] = []
                ways = (
                    self._fill(one, node, categories, stops) for one in self._fitting(Rule.at(node))
                )
                if built := [*dict.fromkeys(structure for way in ways for structure in way)]:
                    categories[id(node)] = built
                else:
                    first = stops
        return [one._replace(progress=(len(categories), *one.progress)) for one in first]

    def _fill(
        self,
        production: Production,
        node: Tree,
        categories: dict[int, list[Structure]],
        stops: list[_Failure],
    ) -> list[Structure]:
        """The categories that a production gives a node. Each clash is added to `stops`."""
        states = [(0, production.structure)]  # each with how many of the node's children it has
        for place, (kind, word) in enumerate(zip(production.types, production.words, strict=True)):
            before, states = states, []
            for taken, structure in dict.fromkeys(before):
                child = node.children[taken] if taken < len(node.children) else None
                if kind is None:
                    states += [(taken + 1, structure)] * (child == word)
                    continue
                offers = [(0, one) for one in self._empty.get(kind, ())]
                if isinstance(child, Tree) and child.label == kind:
                    offers = [*((1, one) for one in categories[id(child)]), *offers]
                for step, category in offers:
                    if isinstance(outcome := _outcome(structure, place, category), Clash):
                        progress = taken + step, outcome.path != (SLASH,)
                        culprit = child if isinstance(child, Tree) and step else kind
                        stops.append(_Failure(progress, outcome, production.line, node, culprit))
                    else:
                        states.append((taken + step, outcome))
        done = (structure for taken, structure in states if taken == len(node.children))
        return [_left_side(one) if production.label else one for one in done]


@lru_cache(maxsize=1 << 14)
def _outcome(rule: Structure, place: int, child: Structure) -> Structure | Clash:
    try:
        return with_child(rule, place, child)
    except Clash as clash:
        return clash.with_traceback(None)


_left_side = lru_cache(maxsize=1 << 12)(left_side)


def _bracket(node: Tree) -> str:
    return f"[{node.label} {abridged(' '.join(node.sentence().words), 40)}]"

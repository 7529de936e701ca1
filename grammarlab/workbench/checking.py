"""The faults of a grammar that reads well: symbols that lead nowhere, cycles, and coverage."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import networkx as nx
import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.grammar import Grammar
from grammarlab.grammar.features import FeatureGrammar
from grammarlab.grammar.instantiation import Closure
from grammarlab.grammar.rules import Gap, Kind, Node, Rule, is_helper, spell_children, spell_label
from grammarlab.grammar.symbols import undefined_symbols
from grammarlab.tree import Tree
from grammarlab.workbench.idle import idle_lines
from grammarlab.workbench.outline import Outline


class Finding(NamedTuple):
    """Something to know about a grammar. Only an error makes it unusable."""

    severity: Literal["error", "warning", "remark"]
    kind: str
    message: str
    # The line that it is about, which may be a %forbid line. None is the %start line.
    subject: Rule | None = None
    # The label to point at in that line.
    label: str | None = None
    # In a feature grammar, the number of a line that gave no rule to point at.
    line: int = 0


def check(grammar: Grammar) -> list[Finding]:
    """Undefined, unreachable and unproductive symbols, idle lines, and unary cycles."""
    findings = [
        Finding("warning" if rule else "error", "undefined", message, rule, label)
        for message, rule, label in undefined_symbols(grammar)
    ]
    outline = Outline(grammar)
    if not outline.rules:
        return findings
    findings += _unused(grammar.features) if grammar.features else _unreachable(outline)
    for rule, (message, label, is_certain) in idle_lines(outline):
        findings.append(
            Finding("warning" if is_certain else "remark", "idle", message, rule, label)
        )

    voices: dict[Finding, list[str]] = defaultdict(list)
    weights = np.nan_to_num(grammar.relative_frequencies()[:, ~grammar.rules.is_pattern])
    for number, voice in enumerate(grammar.voices):
        cycles = _cycles(outline, weights[number], voice.backbone.vertical)
        for finding in (*_unproductive(outline, number), *cycles):
            voices[finding].append(voice.name)
    for finding, names in voices.items():
        whose = "" if len(names) == len(grammar.voices) else f" (in voice {', '.join(names)})"
        findings.append(finding._replace(message=finding.message + whose))
    # What is wrong with a helper is wrong with its phrase too.
    return [
        one for one in findings if one.label or not (one.subject and is_helper(one.subject.label))
    ]


def _unused(features: FeatureGrammar) -> Iterator[Finding]:
    """Once for a line, though it may have several alternatives."""
    for line, is_built in {one.line: built for one, built in Closure(features).unused()}.items():
        cause = "no words give children with these features"
        if is_built:
            cause = "no rule that leads to a sentence takes what it builds"
        message = f"a rule on this line is never used: {cause}"
        yield Finding("warning", "unreachable", message, line=line)


def _unreachable(outline: Outline) -> Iterator[Finding]:
    grammar, table = outline.grammar, outline.rules
    if grammar.start not in outline.phrases:
        return
    # A node inside a fragment has its children already, so it leads to no rule of its label.
    edges = {(r.label, n.label) for r in table for n in r.nodes() if not n.children}
    if grammar.settings.recombine:
        edges |= {
            (a, c.label) for a, own in outline.children.items() for c in own if isinstance(c, Node)
        }
    graph = nx.DiGraph(edges)
    graph.add_node(grammar.start)
    reached = nx.descendants(graph, grammar.start) | {grammar.start}

    lefts, sides = table.left_sides
    reported = set()
    for left, first in zip(lefts, np.unique(sides, return_index=True)[1].tolist(), strict=True):
        if left.label in reached:
            subject, reason = left, _impossible_context(left, outline)
        else:
            subject = Rule(left.label)
            reason = f"no rule leads to it from {spell_label(grammar.start)}"
        if reason and subject not in reported:
            reported.add(subject)
            yield Finding(
                "warning", "unreachable", f"{subject} is never used: {reason}", table[first]
            )


def _impossible_context(left: Rule, outline: Outline) -> str | None:
    line = [Node(label) for label in (left.label, *left.ancestors)]
    siblings = [child for child in left.siblings if child is not Gap.REST]
    backbones = [voice.backbone for voice in outline.grammar.voices]
    if all(len(line) > b.vertical or len(siblings) > (b.horizontal or 0) for b in backbones):
        return "no voice remembers that many ancestors or siblings"
    for child, parent in (*pairwise(line), *((sibling, line[0]) for sibling in siblings)):
        if child not in outline.children.get(parent.label, ()):
            return f"no rule has {spell_children((child,))} under {spell_label(parent.label)}"
    return None


def _unproductive(outline: Outline, voice: int) -> Iterator[Finding]:
    grammar, table = outline.grammar, outline.rules
    waiting = {(symbol, frozenset(needs)) for symbol, needs in outline.productions(voice)}
    # A label without any rule is taken for a tag.
    done: set[Hashable] = set(outline.labels - {rule.label for rule in table if not rule.siblings})
    wanted = {grammar.start}.union(*({symbol, *needs} for symbol, needs in waiting))
    while ready := {symbol for symbol, needs in waiting if needs <= done}:
        done |= ready
        waiting = {production for production in waiting if production[0] not in done}
    stuck = wanted - done
    if not stuck:
        return
    firsts: dict[Hashable, Rule] = {}
    for rule in table:
        firsts.setdefault((rule.label,) if rule.siblings else rule.label, rule)
    for rule in table:
        for label, children in rule.nodes():
            if Gap.REST in children:
                firsts.setdefault((label,), rule)
    for symbol, rule in firsts.items():
        if symbol in stuck:
            name = "the rest of " * isinstance(symbol, tuple)
            name += spell_label(symbol[0] if isinstance(symbol, tuple) else str(symbol))
            message = (
                f"{name} never ends in words: it needs a rule with a weight above 0 "
                "whose children all do"
            )
            yield Finding(
                "error" if symbol == grammar.start else "warning", "unproductive", message, rule
            )


def _cycles(outline: Outline, weights: np.ndarray, vertical: int) -> Iterator[Finding]:
    """Between left sides, since a cycle's weight depends on the ancestors that they name."""
    table = outline.rules
    lefts, sides = table.left_sides
    held = {lefts[side] for side in np.unique(sides[weights > 0]).tolist()}
    graph = nx.DiGraph()
    for rule, weight in zip(table, weights.tolist(), strict=True):
        if not weight or not (chain := _chain(rule)):
            continue
        label, *ancestors = [*chain[::-1], *rule.ancestors][:vertical]
        targets = (Rule(label, (), (*ancestors[:n],)) for n in range(len(ancestors), -1, -1))
        if target := next((left for left in targets if left in held), None):
            if not graph.has_edge(rule.left, target):
                graph.add_edge(rule.left, target, weight=0.0, rule=rule)
            graph[rule.left][target]["weight"] += weight

    components = (sorted(one, key=str) for one in nx.strongly_connected_components(graph))
    for component in sorted(components, key=lambda one: str(one[0])):
        cycle = graph.subgraph(component)
        if not cycle.number_of_edges():
            continue
        labels = sorted({spell_label(left.label) for left in component})
        through = ", ".join(labels[:8]) + (f" and {len(labels) - 8} more" * (len(labels) > 8))
        rule = min((rule for _, _, rule in cycle.edges(data="rule")), key=str)
        if _diverges(nx.to_numpy_array(cycle)):
            message = (
                f"unary rules cycle through {through} and weigh 1 or more, so going round is "
                "never worse; lower a weight among them"
            )
            yield Finding("warning", "cycle", message, rule)
        elif not outline.grammar.model.is_induced:  # Nearly every treebank has such cycles.
            message = f"unary rules cycle through {through}: a sentence may have endless parses"
            yield Finding("remark", "cycle", message, rule)


def _chain(rule: Rule) -> list[str]:
    """The labels from the top, if the rule is a chain of only children down to an open label."""
    labels, children = [rule.label], rule.children
    while len(children) == 1 and isinstance(children[0], Node):
        label, children = children[0]
        labels.append(label)
    return [] if children else labels


def _diverges(matrix: np.ndarray) -> bool:
    """The total weight of the paths from each node solves this system, if it is finite."""
    try:
        paths = np.linalg.solve(np.eye(len(matrix)) - matrix, np.ones(len(matrix)))
    except np.linalg.LinAlgError:
        return True
    return not ((paths > 0) & (paths < 1e12)).all()


@dataclass(frozen=True, repr=False)
class Coverage:
    """How many trees a grammar derives, and the rules it lacks with the trees that need each."""

    trees: int
    covered: int
    covered_but_for_words: int
    rules: list[tuple[str, int]]
    words: list[tuple[str, int]]

    def __repr__(self) -> str:
        return f"<Coverage: {self.covered:,} of {counted(self.trees, 'tree')}>"


def coverage(grammar: Grammar, trees: Sequence[Tree]) -> Coverage:
    """The missing rules come most needed first."""
    from grammarlab.coverage import missing_nodes

    missing = [set(map(Rule.at, nodes)) for nodes in missing_nodes(grammar, trees)]
    needs = Counter(rule for rules in missing for rule in rules)
    lexical = {rule for rule in needs if rule.kind is Kind.LEXICAL}

    def ranked(rules: set[Rule]) -> list[tuple[str, int]]:
        return sorted(((str(r), needs[r]) for r in rules), key=lambda need: (-need[1], need[0]))

    return Coverage(
        len(trees),
        sum(not rules for rules in missing),
        sum(map(lexical.issuperset, missing)),
        ranked(set(needs) - lexical),
        ranked(lexical),
    )

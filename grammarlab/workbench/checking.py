"""The faults of a grammar that reads well: symbols that lead nowhere, cycles, and coverage."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np

from grammarlab.grammar import Grammar
from grammarlab.grammar.rules import Rule, left_side, spell_children, spell_label
from grammarlab.tree import Tree
from grammarlab.workbench.outline import REST, Outline
from grammarlab.workbench.symbols import Finding, undefined_symbols


def check(grammar: Grammar) -> list[Finding]:
    """Undefined, unreachable and unproductive symbols, idle lines, and unary cycles."""
    plain = grammar.subset(~grammar.conditions) if grammar.conditions.any() else grammar
    if not plain.rules:
        return list(undefined_symbols(plain))
    outline = Outline.of(plain)
    findings = [
        *undefined_symbols(plain),
        *_unreachable(plain, outline),
        *_idle(grammar, outline),
    ]

    voices: dict[Finding, list[str]] = defaultdict(list)
    for voice, weights in zip(plain.voices, np.nan_to_num(plain.rule_weights()), strict=True):
        for finding in _unproductive(plain, outline, weights > 0):
            voices[finding].append(voice.name)
        for finding in _cycles(plain, outline, weights, voice.backbone.vertical):
            voices[finding].append(voice.name)
    for finding, names in voices.items():
        whose = "" if len(names) == len(plain.voices) else f" (in voice {', '.join(names)})"
        findings.append(finding._replace(message=finding.message + whose))
    return findings


def _first_rules(grammar: Grammar, groups: np.ndarray) -> dict[int, str]:
    distinct, firsts = np.unique(groups, return_index=True)
    return {g: grammar.rules[i] for g, i in zip(distinct.tolist(), firsts.tolist(), strict=True)}


def _unreachable(grammar: Grammar, outline: Outline) -> Iterator[Finding]:
    start = spell_label(grammar.start)
    labels = [symbol.removesuffix(REST) for symbol in outline.symbols]
    if start not in labels:
        return
    pairs = np.unique(outline.offers[outline.user] * len(labels) + outline.needed).tolist()
    graph = nx.DiGraph((labels[p // len(labels)], labels[p % len(labels)]) for p in pairs)
    graph.add_node(start)
    reached = nx.descendants(graph, start) | {start}

    names, sides = grammar.left_sides
    reported = set()
    for side, rule in _first_rules(grammar, sides).items():
        left = Rule.parse(names[side])
        label = spell_label(left.label)
        if label in reached:
            subject, reason = names[side], _impossible_context(left, grammar, outline)
        else:
            subject, reason = label, f"no rule leads to it from {start}"
        if reason and subject not in reported:
            reported.add(subject)
            yield Finding("warning", "unreachable", f"{subject} is never used: {reason}", rule)


def _impossible_context(left: Rule, grammar: Grammar, outline: Outline) -> str | None:
    line = [spell_label(label) for label in (left.label, *left.ancestors)]
    siblings = [spell_children((child,)) for child in left.siblings if child is not ...]
    backbones = [voice.backbone for voice in grammar.voices]
    if all(len(line) > b.vertical or len(siblings) > (b.horizontal or 0) for b in backbones):
        return "no voice remembers that many ancestors or siblings"
    for child, parent in (*pairwise(line), *((sibling, line[0]) for sibling in siblings)):
        if (parent, child) not in outline.family:
            return f"no rule has {child} under {parent}"
    return None


def _idle(grammar: Grammar, outline: Outline) -> Iterator[Finding]:
    """Conditions and bans on a label that the rules never name, which is likely misspelled."""
    known = {*outline.symbols, *(name for pair in outline.family for name in pair)}
    bodies = {}
    for number in np.flatnonzero(grammar.conditions)[::-1].tolist():
        bodies[grammar.rules[number].partition(" {if ")[0]] = grammar.rules[number]
    keys = [*bodies.items(), *((pattern, f"%forbid {pattern}") for pattern in grammar.forbidden)]
    for body, key in keys:
        for label in dict.fromkeys(spell_label(node.label) for node in Rule.parse(body).nodes()):
            if label not in known:
                message = f"no rule has the label {label}, so this line has no effect"
                yield Finding("warning", "idle", message, key, label)


def _unproductive(grammar: Grammar, outline: Outline, held: np.ndarray) -> Iterator[Finding]:
    productive = outline.productive(held)
    start = spell_label(grammar.start)
    wanted = np.zeros(len(productive), bool)
    wanted[outline.needed[held[outline.user]]] = wanted[outline.offers[held]] = True
    wanted |= np.array(outline.symbols) == start
    for number in np.flatnonzero(wanted & ~productive).tolist():
        symbol = outline.symbols[number]
        own = [*np.flatnonzero(outline.offers == number), *outline.user[outline.needed == number]]
        message = (
            f"{symbol} never ends in words: it needs a rule with a weight above 0 "
            "whose children all do"
        )
        rule = grammar.rules[own[0]]
        yield Finding("error" if symbol == start else "warning", "unproductive", message, rule)


def _cycles(
    grammar: Grammar, outline: Outline, weights: np.ndarray, vertical: int
) -> Iterator[Finding]:
    """Between left sides, since a cycle's weight depends on the ancestors that they name."""
    names, sides = grammar.left_sides
    held = {names[side] for side in np.unique(sides[weights > 0]).tolist()}
    graph = nx.DiGraph()
    for number, chain in outline.chains.items():
        rule = grammar.rules[number]
        left = Rule.parse(left_side(rule))
        line = [*chain[::-1], *map(spell_label, (left.label, *left.ancestors))][:vertical]
        targets = ("^".join(line[:size]) for size in range(len(line), 0, -1))
        target = next((name for name in targets if name in held), None)
        if target and weights[number] > 0:
            if not graph.has_edge(left.left, target):
                graph.add_edge(left.left, target, weight=0.0, rule=rule)
            graph[left.left][target]["weight"] += weights[number]

    for component in sorted(map(sorted, nx.strongly_connected_components(graph))):
        cycle = graph.subgraph(component)
        if not cycle.number_of_edges():
            continue
        labels = sorted({spell_label(Rule.parse(name).label) for name in component})
        through = ", ".join(labels[:8]) + (f" and {len(labels) - 8} more" * (len(labels) > 8))
        rule = min(rule for _, _, rule in cycle.edges(data="rule"))
        if _diverges(nx.to_numpy_array(cycle)):
            message = (
                f"unary rules cycle through {through} and weigh 1 or more, so going round is "
                "never worse; lower a weight among them"
            )
            yield Finding("warning", "cycle", message, rule)
        else:
            message = f"unary rules cycle through {through}: a sentence may have endless parses"
            yield Finding("remark", "cycle", message, rule)


def _diverges(matrix: np.ndarray) -> bool:
    """The total weight of the paths from each node solves this system, if it is finite."""
    try:
        paths = np.linalg.solve(np.eye(len(matrix)) - matrix, np.ones(len(matrix)))
    except np.linalg.LinAlgError:
        return True
    return not ((paths > 0) & (paths < 1e12)).all()


@dataclass(frozen=True)
class Coverage:
    """How many trees a grammar derives, and the rules it lacks with the trees that need each."""

    trees: int
    covered: int
    covered_but_for_words: int
    rules: list[tuple[str, int]]
    words: list[tuple[str, int]]


def coverage(grammar: Grammar, trees: Sequence[Tree]) -> Coverage:
    """The missing rules come most needed first."""
    from grammarlab.coverage import missing_rules

    missing = missing_rules(grammar, trees)
    needs = Counter(rule for rules in missing for rule in set(rules))
    lexical = {rule for rule in needs if Rule.parse(rule).is_lexical}
    ranked = sorted(needs.items(), key=lambda need: (-need[1], need[0]))
    return Coverage(
        len(trees),
        sum(not rules for rules in missing),
        sum(map(lexical.issuperset, missing)),
        [need for need in ranked if need[0] not in lexical],
        [need for need in ranked if need[0] in lexical],
    )

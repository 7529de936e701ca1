"""Trees and grammars to and from the objects of NLTK and networkx."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

import networkx as nx
import nltk

from grammarlab.base.limits import MAX_DEPTH
from grammarlab.errors import GrammarlabError, LimitError
from grammarlab.formats.exchange.nltk_text import has_weights
from grammarlab.formats.rulefile import read_rules
from grammarlab.grammar import Directives, Grammar
from grammarlab.grammar.expansion import expanded
from grammarlab.grammar.normalization import probabilities, require_plain
from grammarlab.grammar.rules import Child, Node, Rule
from grammarlab.grammar.shorthand import Shorthand
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import ROOT, Tree


def to_nltk_tree(tree: Tree) -> nltk.Tree:
    children = [child if isinstance(child, str) else to_nltk_tree(child) for child in tree.children]
    return nltk.Tree(tree.label, children)


def from_nltk_tree(tree: nltk.Tree) -> Tree:
    """The tree as it stands, with nothing cleaned away. A root without a label becomes TOP."""

    def convert(node: nltk.Tree, label: str, depth: int) -> Tree:
        _check_depth(depth)
        if not label or not len(node):
            raise GrammarlabError(f"the node ({label} ...) needs both a label and children")
        children: list[Tree | str] = []
        for child in node:
            if isinstance(child, nltk.Tree):
                children.append(convert(child, str(child.label()), depth + 1))
            elif isinstance(child, str) and child:
                children.append(child)
            else:
                raise GrammarlabError(f"a leaf must be a word, not {child!r}; write (TAG word)")
        return Tree(label, tuple(children))

    return convert(tree, str(tree.label()) or ROOT, 1)


def to_nltk_grammar(grammar: Grammar) -> nltk.CFG:
    """An `nltk.PCFG` that ranks parses alike, or an `nltk.CFG` if there are no weights."""
    require_plain(grammar, "an NLTK grammar")
    weighted = has_weights(grammar)
    weights = probabilities(grammar) if weighted else grammar.relative_frequencies()[0]
    productions = []
    for rule, weight in zip(grammar.rules, weights.tolist(), strict=True):
        if weight > 0:
            right = [nltk.Nonterminal(c.label) if isinstance(c, Node) else c for c in rule.children]
            left = nltk.Nonterminal(rule.label)
            productions.append(
                nltk.ProbabilisticProduction(left, right, prob=weight)
                if weighted
                else nltk.Production(left, right)
            )
    if not productions:
        raise GrammarlabError("no rule of this grammar can be part of a parse; see `check`")
    return (nltk.PCFG if weighted else nltk.CFG)(nltk.Nonterminal(grammar.start), productions)


def from_nltk_grammar(grammar: nltk.CFG) -> Grammar:
    """From a `CFG`, `PCFG` or `FeatureGrammar`. The probabilities of a repeated rule add up."""
    if isinstance(grammar, nltk.grammar.FeatureGrammar):
        lines = [f"%start {grammar.start()!r}", *map(str, grammar.productions())]
        return read_rules("\n".join(lines), "the feature grammar")
    weighted = isinstance(grammar, nltk.PCFG)
    counts: dict[Rule, float] = defaultdict(float)
    for production in grammar.productions():
        children = tuple(map(_child, production.rhs())) or (Shorthand.of(""),)
        rule = Rule(_label(production.lhs()), children)
        counts[rule] = counts[rule] + production.prob() if weighted else 1.0
    table = RuleTable.of(counts, [*counts.values()])
    settings = Directives(weights="probabilities" if weighted else "none")
    return expanded(Grammar(table, _label(grammar.start()), settings=settings))


def _label(nonterminal: nltk.Nonterminal) -> str:
    symbol = nonterminal.symbol()
    if not isinstance(symbol, str) or not symbol:
        raise GrammarlabError(f"a label must be a plain string, without features, not {symbol!r}")
    return symbol


def _child(item: object) -> Child:
    if isinstance(item, nltk.Nonterminal):
        return Node(_label(item))
    if not isinstance(item, str) or not item:
        raise GrammarlabError(f"a word must be a string that is not empty, not {item!r}")
    return item


def to_networkx(tree: Tree) -> nx.DiGraph:
    """Nodes are numbered from 0, parents first and left to right; words are nodes too.

    Each has a `label`, and `start` and `end`: the positions of the words under it, as in a slice.
    """
    graph = nx.DiGraph()

    def add(node: Tree | str, start: int) -> int:
        number, end = len(graph), start + isinstance(node, str)
        graph.add_node(number, label=node if isinstance(node, str) else node.label, start=start)
        for child in () if isinstance(node, str) else node.children:
            graph.add_edge(number, below := add(child, end))
            end = graph.nodes[below]["end"]
        graph.nodes[number]["end"] = end
        return number

    add(tree, 0)
    return graph


def from_networkx(graph: nx.DiGraph) -> Tree:
    """Leaves are words. Children stand in the order of `start`, or else of their edges."""
    if len(graph) < 2 or not graph.is_directed() or not nx.is_arborescence(graph):
        raise GrammarlabError("expected a directed tree with one root and at least one word")

    def convert(node: Hashable, depth: int) -> Tree | str:
        label = str(graph.nodes[node].get("label", node))
        children = list(graph.successors(node))
        if not children:
            return label
        _check_depth(depth)
        if all("start" in graph.nodes[child] for child in children):
            children.sort(key=lambda child: graph.nodes[child]["start"])
        return Tree(label, tuple([convert(child, depth + 1) for child in children]))

    tree = convert(next(node for node, above in graph.in_degree if not above), 1)
    assert isinstance(tree, Tree)
    return tree


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise LimitError(f"the tree is over {MAX_DEPTH} levels deep")

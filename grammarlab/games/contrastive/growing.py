"""Grow the forest in which a hearer meets a speaker's sentence, and keep it small."""

from __future__ import annotations

import numpy as np

from grammarlab.base.limits import MAX_WORDS
from grammarlab.engine.binarization import Symbols
from grammarlab.engine.compiled import UNLISTED, Engine
from grammarlab.engine.encoding import encode
from grammarlab.engine.forest_patterns import in_gold
from grammarlab.errors import LimitError
from grammarlab.games.contrastive.corpus import Corpus
from grammarlab.games.occurrences import remaining
from grammarlab.grammar.rules import open_node
from grammarlab.grammar.table import log_of
from grammarlab.kernels.brackets import bracket_keys, decode, edge_brackets, walk
from grammarlab.kernels.cky import Leaves
from grammarlab.kernels.forest import Forest
from grammarlab.society import Genes, in_voice
from grammarlab.tree import Tree
from grammarlab.tree.spans import spans

VALIDATION = -1  # as the number of a fold
_FORGOTTEN = 0.2  # the count of a step that the hearer knows only from the present fold
_EDGES_A_WORD = 150
_UNTOLD_BEAM, _LESSON_BEAM = 9.0, 7.5


class Grower:
    """One voice's rules, with the steps' weights that a hearer has during each fold.

    Rules' factors are left out, or patterns would be learned that undo those edits.
    """

    def __init__(self, corpus: Corpus, genes: Genes) -> None:
        self.grammar = grammar = in_voice(corpus.grammar, genes)
        self.engine = engine = Engine(grammar, 0, encode(grammar, corpus.trees))
        self.seen_in = [engine.occurrences(trees) for trees in (*corpus.folds, corpus.held_out)]
        seen, by_fold = np.sum(self.seen_in, axis=0), []
        for here in self.seen_in:
            least = np.minimum(engine.counts, _FORGOTTEN * (here is not self.seen_in[VALIDATION]))
            counts = np.maximum(remaining(engine.counts, seen, here), least)
            by_fold.append(engine.step_weights(counts, engine.normalize(counts, counts)))
        self.step_logs = log_of(np.where(engine.is_lexical, 1.0, by_fold))
        self._weights = [engine.chart.weigh(own) for own in by_fold]

    def told(self, fold: int, number: int, tree: Tree, beam: float) -> Forest | None:
        """With the speaker's tree, or the nearest one if a rule is gone. None with no parse."""
        engine, root = self.engine, int(self.engine.gold.nodes.roots[number])
        forest = _forest(engine, self._weights[fold], engine.tree_leaves(number), beam, root)
        if forest and (forest.left[in_gold(forest)] < 0).sum() < forest.end[-1]:
            return with_nearest_tree(forest, engine.symbols, tree)
        return forest

    def untold(self, number: int) -> Forest | None:
        """For a validation tree."""
        leaves = self.engine.tree_leaves(number)
        return _forest(self.engine, self._weights[VALIDATION], leaves, _UNTOLD_BEAM, -1)

    def lesson(self, tree: Tree) -> Forest | None:
        """For a tree that the engine does not hold. The nearest one in the forest stands for it."""
        engine, tags = self.engine, tree.sentence().tags
        if not tags or len(tags) > MAX_WORDS:
            return None
        names = np.array([engine.encoding.number.get(open_node(tag), 0) for tag in tags])
        entries = np.arange(len(tags)), names, np.full(len(tags), UNLISTED), np.zeros(len(tags))
        leaves = engine.chart.leaves(len(tags), *entries)[0]
        forest = _forest(engine, self._weights[VALIDATION], leaves, _LESSON_BEAM, -1)
        return forest and with_nearest_tree(forest, engine.symbols, tree)


def _forest(
    engine: Engine, weights: np.ndarray, leaves: Leaves, beam: float, root: int
) -> Forest | None:
    try:
        chart = engine.chart.fill(weights, leaves)
    except LimitError:
        return None
    return engine.chart.forest(
        weights,
        leaves,
        chart,
        beam,
        gold=engine.gold,
        gold_root=root,
        edges_per_word=_EDGES_A_WORD * (3 if root < 0 else 1),
    )


def with_nearest_tree(forest: Forest, symbols: Symbols, tree: Tree) -> Forest:
    """The speaker's tree becomes the one in the forest that is most like `tree`."""
    number, keys = symbols.encoding.number, edge_brackets(forest, symbols.shown)
    own = [(number.get(open_node(label), 0), start, end) for label, start, end in spans(tree)]
    right = np.isin(keys, bracket_keys(np.array(own))).astype(float)
    edges = walk(forest, decode(forest, keys, right, np.ones(len(keys)), 0.5)[1])[:, 2]
    gold = np.full(len(forest.symbol), -1, np.int32)
    gold[np.searchsorted(forest.first, edges, "right") - 1] = edges
    return forest._replace(gold=gold)


class Packed:
    """Forests by the number of their tree. They are most of the memory, and few need 32 bits."""

    def __init__(self) -> None:
        self._forests: dict[int, tuple[int, np.ndarray]] = {}

    def put(self, tree: int, forest: Forest) -> None:
        if len(forest.step):
            whole = np.concatenate(forest)
            small = whole.astype(np.int16) if whole.max() < 1 << 15 else whole
            self._forests[tree] = len(forest.symbol), small

    def get(self, tree: int) -> Forest | None:
        if tree not in self._forests:
            return None
        n, small = self._forests[tree]
        whole = small.astype(np.int32)
        by_node, by_edge = whole[: 4 * n].reshape(4, n), whole[5 * n + 1 :].reshape(3, -1)
        return Forest._make((*by_node, whole[4 * n : 5 * n + 1], *by_edge))

"""Likely annotation errors: each tree is judged by agents who have not seen it.

A parser that disagrees with a treebank is mostly wrong itself, and then often about much of the
tree, whereas an annotator slips in one place. So the judges look for the one small change that
they are surest of.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grammarlab.base.frozen import counted
from grammarlab.engine.analysis import by_brackets
from grammarlab.errors import GrammarlabError
from grammarlab.ranking import expected_counts
from grammarlab.running import Notice, Run, log_notice
from grammarlab.tree import Tree
from grammarlab.tree.spans import Span, spans
from grammarlab.workbench.audit.judges import Panel
from grammarlab.workbench.audit.relabelling import Relabeller
from grammarlab.workbench.mistakes import Mistake, mistakes

_LEAST_TREES = 20
_LEAST_CHANCE = 1e-12  # below this, one less a sum of chances is only rounding


@dataclass(frozen=True, eq=False, repr=False)
class Suspect:
    """The tree of this `number`, from 0, at the place where its judges are surest that it errs.

    They doubt `phrase`, or if it `is_lacking`, they want it and the tree has no such phrase.
    `odds` are theirs against the treebank on that point. The `mistake` has what they prefer.
    """

    number: int
    phrase: Span
    is_lacking: bool
    odds: float
    mistake: Mistake

    @property
    def tree(self) -> Tree:
        return self.mistake.wrong

    @property
    def preferred(self) -> Tree:
        """The tree with this one place changed."""
        return self.mistake.mended

    @property
    def confidence(self) -> float:
        return self.odds / (1 + self.odds)

    def __repr__(self) -> str:
        return f"<Suspect: tree {self.number}, {self.phrase.label}, odds {self.odds:.3g}>"


def audit(
    trees: Sequence[Tree], *, seed: int = 0, run: Run | None = None, notice: Notice = log_notice
) -> list[Suspect]:
    """The trees that their judges would change, the likeliest error first.

    Copies of a tree count once and share a verdict, or each would vouch for the others.
    """
    copies: dict[Tree, list[int]] = {}
    for number, tree in enumerate(trees):
        copies.setdefault(tree, []).append(number)
    if len(copies) < _LEAST_TREES:
        raise GrammarlabError(
            f"each tree is judged by what the others teach, which takes {_LEAST_TREES} different "
            f"trees or more, not {len(copies)}; name the rest of the treebank too"
        )
    run, distinct = run or Run(), list(copies)
    panel, relabeller = Panel(distinct, seed, run), Relabeller(distinct)
    suspects, unjudged = [], 0
    for own, (tree, numbers) in enumerate(copies.items()):
        if not panel.has_parsed(own):
            unjudged += len(numbers)
            continue
        doubts = [*_on_brackets(panel, own, tree), *_on_labels(panel, own, tree, relabeller)]
        if doubts and (gravest := max(doubts, key=lambda doubt: doubt[2]))[2] > 1:
            suspects += [Suspect(number, *gravest) for number in numbers]
        run.report(0.7 + 0.3 * (own + 1) / len(distinct), "judging")
    if unjudged:
        notice(f"{counted(unjudged, 'tree')} could not be parsed, and so went unjudged")
    return sorted(suspects, key=lambda suspect: (-suspect.odds, suspect.number))


# The fields of a `Suspect` after its number.
_Doubt = tuple[Span, bool, float, Mistake]


def _on_brackets(panel: Panel, number: int, tree: Tree) -> Iterator[_Doubt]:
    """The phrases that the judges' best tree drops, and those that it adds in the place of none."""
    analyses = panel.analyses(number)
    preferred = by_brackets(analyses, tree.sentence())
    if not isinstance(preferred, Tree) or preferred == tree:
        return
    times = Counter(spans(tree))
    for mistake in mistakes(tree, preferred):
        disputed, is_lacking = mistake.extra or mistake.missing, not mistake.extra
        expected = np.array([expected_counts(analysis, disputed) for analysis in analyses]).T
        for span, counts in zip(disputed, expected, strict=True):
            # A chain of single children can hold a label twice, of which one is in dispute.
            beyond = counts - times[span]
            chance = (1 - beyond if is_lacking else 1 + beyond).clip(_LEAST_CHANCE, 1 - 1e-6)
            yield span, is_lacking, float(np.exp(np.log(1 / chance - 1).mean())), mistake


def _on_labels(panel: Panel, number: int, tree: Tree, relabeller: Relabeller) -> Iterator[_Doubt]:
    """A forest is pruned, so where a tree is unusual it may lack the same with a better label."""
    if rivals := relabeller.rivals(tree):
        own = panel.log_weight(number, tree)
        weight, span, rival = max(
            ((panel.log_weight(number, rival), span, rival) for span, rival in rivals),
            key=lambda weighed: weighed[0],
        )
        if weight > own > -np.inf:
            yield span, False, float(np.exp(weight - own)), mistakes(tree, rival)[0]

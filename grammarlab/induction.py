"""Read a grammar off a treebank."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from grammarlab.engine.memory import stored_fragments
from grammarlab.engine.mining import read_off
from grammarlab.errors import GrammarlabError
from grammarlab.grammar import Backbone, Directives, Grammar, Provenance, Voice
from grammarlab.grammar.ledger import Ledger
from grammarlab.grammar.models import MODELS, ModelName
from grammarlab.grammar.table import RuleTable
from grammarlab.tree import Tree

MEMORY = 0.2


def induce(
    trees: Sequence[Tree],
    model: ModelName = "patterns",
    *,
    horizontal: int | None = None,
    vertical: int = 1,
    memory: float | None = None,
) -> Grammar:
    """The grammar of some trees, carrying them.

    "patterns" starts as the trees' whole rules, of which the long ones may be recombined.
    A "pcfg" is the plain treebank grammar unless `horizontal` or `vertical` markovize it.
    A "pmpg" is the plain grammar and the fragments of `engine.memory`. Their probability under
    that grammar has the share `memory` in their weight, and their frequency has the rest.
    The grammar records how a treebank was cleaned, so that later stages read their trees alike.
    """
    if model not in MODELS or not model:
        raise GrammarlabError(f"there is no model {model!r}; choose patterns, pcfg or pmpg")
    MODELS[model].require_trainable()
    if not trees:
        raise GrammarlabError("there are no trees to induce a grammar from")
    start, kind = trees[0].label, MODELS[model]
    if any(tree.label != start for tree in trees):
        raise GrammarlabError(
            "the trees have different roots; put one label, such as TOP, over all"
        )
    if kind.has_fragments and (horizontal is not None or vertical > 1):
        raise GrammarlabError("a pmpg is not markovized; leave out --horizontal and --vertical")
    if memory is not None and not kind.has_fragments:
        raise GrammarlabError(f"only a pmpg has a memory; leave it out for the model {model}")
    memory = MEMORY if memory is None else memory
    if not 0 < memory <= 1:
        raise GrammarlabError(f"--memory is a share above 0 and at most 1, not {memory:g}")
    if kind.learns_patterns and vertical > 1:
        raise GrammarlabError("patterns see a phrase's parent themselves; leave out --vertical")
    if kind.learns_patterns and horizontal is None:
        horizontal = 1
    is_whole = kind.learns_patterns or horizontal is None
    backbone = Backbone("left" if is_whole else "right", horizontal, vertical)
    counts, options = read_off(trees, backbone, kind.learns_patterns), [f"induce --model {model}"]
    settings = Directives(model=model, unknown=0)
    if kind.learns_patterns:
        settings = Directives(model=model, recombine=True, unknown="any", backoff=True, beam=8.0)
    if kind.has_fragments:
        counts.update(stored_fragments(trees))
        settings = replace(settings, memory=memory, frequency=round(1 - memory, 12))
        options.append(f"--memory {memory:g}")
    options += [f"--horizontal {horizontal}"] if horizontal is not None else []
    options += [f"--vertical {vertical}"] if vertical > 1 else []
    rules = RuleTable.of(counts, [*counts.values()])
    return Grammar(
        rules,
        start,
        (Voice(backbone=backbone),),
        settings,
        provenance=Provenance((" ".join(options),), getattr(trees, "cleaning", ())),
        trees=tuple(trees),
        ledger=Ledger.of(trees, rules),
    )

"""`grammarlab evaluate`: parses against gold trees."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import DEFAULT_SEED, Continuous, Encoding, Json, Lemmas, Output, Seed
from grammarlab.cli.stages import read_grammar
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files

if TYPE_CHECKING:
    from grammarlab.scoring import Params, Scores
    from grammarlab.tree import Treebank


def command(
    gold: Annotated[
        Path, typer.Argument(metavar="GOLD", help="The treebank with the right trees.")
    ],
    parses: Annotated[
        Path | None,
        typer.Argument(metavar="PARSES", help="One for each tree. [default: standard input]"),
    ] = None,
    params: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="An EVALB parameter file. [default: as COLLINS.prm, for any tag set]",
        ),
    ] = None,
    by_label: Annotated[bool, typer.Option("--by-label", help="Add each label's scores.")] = False,
    by_sentence: Annotated[
        bool, typer.Option("--by-sentence", help="Add each sentence's scores.")
    ] = False,
    against: Annotated[
        Path | None,
        typer.Option(metavar="OTHER", help="Other parses to compare with, by paired bootstrap."),
    ] = None,
    grammar: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The grammar for --only-unseen.")
    ] = None,
    only_unseen: Annotated[
        bool,
        typer.Option("--only-unseen", help="Score only trees that need a rule the grammar lacks."),
    ] = False,
    keep_functions: Annotated[
        bool, typer.Option("--keep-functions", help="Function tags count: NP-SBJ is not NP.")
    ] = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    as_json: Json = False,
    seed: Seed = DEFAULT_SEED,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Score parses against gold trees, as EVALB does, or by UAS and LAS for dependencies.

    A blank line or () among the parses is a failed parse, and counts against recall.

    Example:
      grammarlab parse best.rules test.mrg --input trees | grammarlab evaluate test.mrg
      grammarlab evaluate test.mrg after.mrg --against before.mrg --by-label
      grammarlab evaluate test.conllu parsed.conllu
    """
    import numpy as np

    from grammarlab.formats.exchange.evalb import read_params
    from grammarlab.formats.treebank import read_treebank
    from grammarlab.formats.views import score_report
    from grammarlab.scoring import DEFAULT
    from grammarlab.significance import ATTACHMENT_METRICS, METRICS, paired_bootstrap
    from grammarlab.tree.dependencies import DEPENDENCIES

    if only_unseen != (grammar is not None):
        raise GrammarlabError("--only-unseen and --grammar go together; give both or neither")
    files.check_one_standard(gold, parses or "-", against, grammar, params)
    with files.output(output) as stream:
        settings = DEFAULT if params is None else read_params(params, encoding)
        settings = replace(settings, functions=keep_functions)
        # Function tags are read in any case, to tell whether the score ignores some.
        trees = read_treebank(
            gold,
            encoding=encoding,
            keep_functions=True,
            lemmas=lemmas,
            continuous=continuous,
            check_limits=False,
            notice=console.notice,
        )
        has_arcs = DEPENDENCIES in trees.cleaning
        if has_arcs and (params or keep_functions):
            raise GrammarlabError("UAS and LAS have no options; leave out those for brackets")
        chosen = [True] * len(trees)
        if grammar is not None:
            chosen = _unseen(grammar, trees, encoding)
        scores = _score_file(parses, trees, settings, encoding).subset(chosen)
        report = score_report.report(scores, settings.cutoff)
        if by_label:
            report["by_label"] = score_report.by_label(scores)
        if by_sentence:
            numbers = [number for number, kept in enumerate(chosen, 1) if kept]
            report["by_sentence"] = score_report.by_sentence(scores, numbers)
        if against is not None:
            other = _score_file(against, trees, settings, encoding).subset(chosen)
            rng = np.random.default_rng(seed)
            metrics = ATTACHMENT_METRICS if has_arcs else METRICS
            contrasts = {metric: paired_bootstrap(scores, other, rng, metric) for metric in metrics}
            report["against"] = score_report.against(contrasts)
        if as_json:
            console.write_lines(stream, [json.dumps(report, indent=2)])
        else:
            spaced = [part for table in score_report.tables(report) for part in ("", table)]
            console.show(stream, *spaced[1:])


def _score_file(path: Path | None, gold: Treebank, params: Params, encoding: str | None) -> Scores:
    from grammarlab.formats.treebank.parses import read_parses
    from grammarlab.scoring import score
    from grammarlab.tree.dependencies import DEPENDENCIES
    from grammarlab.tree.labels import has_function_tags

    # Piped parses come from `parse`, which writes UTF-8 whatever it has read.
    parses = read_parses(
        path,
        len(gold),
        encoding=None if files.is_standard(path) else encoding,
        cleaning=gold.cleaning,
        notice=console.notice,
    )
    source = files.source_name(path)
    if DEPENDENCIES not in gold.cleaning and any(map(has_function_tags, gold)):
        on_both_sides = any(map(has_function_tags, filter(None, parses)))
        if on_both_sides and not params.functions:
            console.notice(
                f"{source}: the parses and the gold trees have function tags, which the score "
                "ignores; use --keep-functions to have them count"
            )
        elif params.functions and not on_both_sides:
            console.warning(f"{source}: function tags count, but the parses have none")
    scores = score(gold, parses, params)
    strays = [n for n, one in enumerate(scores.comparisons, 1) if one.status == "other words"]
    if strays:
        named = ", ".join(map(str, strays[:10])) + (", ..." if len(strays) > 10 else "")
        finding = f"the words differ from the gold tree's in sentence {named}"
        if len(strays) > params.max_errors or not scores.parsed.any():
            remedy = "both files must hold the same sentences, in the same order and encoding"
            raise InputError(f"{finding} ({len(strays)} of {len(gold)}); {remedy}", source)
        console.warning(f"{source}: {finding}; each counts as a failed parse")
    return scores


def _unseen(grammar: Path, gold: Treebank, encoding: str | None) -> list[bool]:
    from grammarlab.coverage import needs_unseen_rule
    from grammarlab.tree.cleaning import clean

    rules = read_grammar(grammar, encoding, None)
    trees = [clean(tree, rules.has_function_tags) or tree for tree in gold]
    chosen = needs_unseen_rule(rules, trees)
    console.notice(f"{sum(chosen)} of {len(gold)} gold trees need a rule that {grammar} lacks")
    return chosen

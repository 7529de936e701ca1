"""`grammarlab inspect`: the facts about a grammar or a society, or some of its rules."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import All, Symbols, Top, Words, limit, write_json, write_listing
from grammarlab.cli.options import Encoding, Json, Output

_RULES = 25


def command(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[GRAMMAR]", help="A grammar or society. [default: standard input]"),
    ] = None,
    symbols: Symbols = None,
    words: Words = None,
    agent: Annotated[
        int | None, typer.Option(metavar="ID", help="Look at what this agent knows.")
    ] = None,
    top: Top = None,
    everything: All = False,
    as_json: Json = False,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Describe a grammar or a society, or list its rules.

    Shows sizes, voices and the commands that made it; for a society also its agents, fitness by
    generation, lineage and diversity. With --symbol, --word, --top or --all it lists rules
    instead, the most used first.

    Example:
      grammarlab inspect run.parquet
      grammarlab inspect best.rules --symbol VP --word with
    """
    from grammarlab.formats import files
    from grammarlab.formats.load import as_grammar, load
    from grammarlab.formats.views import inspect_text as text
    from grammarlab.society import Society
    from grammarlab.workbench.inspection import agent_grammar, describe_grammar, describe_society
    from grammarlab.workbench.rule_search import find_rules

    with files.output(output) as stream:
        value = load(source, encoding, console.warning)
        if agent is not None:
            value = agent_grammar(value, agent)
        if symbols or words or everything or top is not None:
            most = limit(top, everything or as_json, _RULES)
            listing = find_rules(as_grammar(value), symbols or (), words or (), most)
            kind, facts, tables = "rules", asdict(listing), [text.rule_table(listing)]
        elif isinstance(value, Society):
            society = describe_society(value)
            kind, facts, tables = "society", asdict(society), text.society_tables(society)
        else:
            grammar = describe_grammar(value)
            kind, facts, tables = "grammar", asdict(grammar), text.grammar_tables(grammar)
        if as_json:
            write_json(stream, {"kind": kind, **facts})
        else:
            write_listing(stream, text.table_lines(tables))

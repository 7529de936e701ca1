"""`grammarlab inspect`: the facts about a grammar or a society, or some of its rules."""

from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import All, Symbols, Top, Words, limit, write_json, write_listing
from grammarlab.cli.options import Encoding, Json, Output
from grammarlab.cli.stages import as_grammar, read_with_trees

_RULES, _PATTERNS = 25, 10


def command(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[GRAMMAR]", help="A grammar or society. [default: standard input]"),
    ] = None,
    symbols: Symbols = None,
    words: Words = None,
    patterns: Annotated[bool, typer.Option("--patterns", help="Only patterns.")] = False,
    rule: Annotated[
        str | None, typer.Option(metavar="LINE", help="Only this line of the grammar.")
    ] = None,
    treebank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Trees to take examples from. [default: the grammar's]"),
    ] = None,
    examples: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many examples to show of each pattern.")
    ] = 3,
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
    generation, lineage and diversity. With one --symbol it tells where such a phrase attaches and
    what it is made of. With --word, --patterns, --rule, --top or --all it lists lines, the most
    used first and the detail last. A pattern is also put in words, with phrases that it matches if
    there are trees.

    Example:
      grammarlab inspect run.parquet
      grammarlab inspect best.rules --symbol PP
      grammarlab inspect best.rules --symbol VP --word with
      grammarlab inspect best.rules --patterns --treebank train.mrg
    """
    from grammarlab.formats import files
    from grammarlab.formats.rulefile import read_rule
    from grammarlab.formats.views import inspect_text as text
    from grammarlab.formats.views.profile_text import profile_json, profile_lines
    from grammarlab.society import Society
    from grammarlab.workbench.inspection import agent_grammar, describe_grammar, describe_society
    from grammarlab.workbench.profile import Profiler
    from grammarlab.workbench.rule_search import find_rules

    with files.output(output) as stream:
        value, (trees,) = read_with_trees(source, encoding, treebank)
        whole = value.grammar if isinstance(value, Society) else value
        wanted, own = None if rule is None else read_rule(rule, whole.sets), whole.trees
        if agent is not None:
            value = agent_grammar(value, agent)
        wants_lines = any((words, patterns, wanted, everything, top is not None))
        if wants_lines or symbols or treebank:
            listed, profile = as_grammar(value, None), None
            if symbols and len(symbols) == 1 and not wants_lines:
                profile = Profiler(listed, (trees or own) if examples else ())(symbols[0])
            most = 0 if profile else _PATTERNS if patterns else _RULES
            listing = find_rules(
                listed,
                symbols or (),
                words or (),
                limit(top, everything or as_json, most),
                only_patterns=patterns,
                rule=wanted,
                trees=trees or own,
                examples=examples,
            )
            kind, facts, lines = "rules", text.listing_json(listing), text.listing_lines(listing)
            if profile:
                facts["profile"] = profile_json(profile)
                lines = profile_lines(profile, listing.matches)
            if (wanted or patterns or profile) and examples and not (trees or own):
                console.notice("this file carries no trees; give --treebank FILE to see examples")
        elif isinstance(value, Society):
            society = describe_society(value)
            kind, facts = "society", text.facts_json(society)
            lines = text.table_lines(text.society_tables(society))
        else:
            grammar = describe_grammar(value)
            kind, facts = "grammar", text.facts_json(grammar)
            lines = text.table_lines(text.grammar_tables(grammar))
        if as_json:
            write_json(stream, {"kind": kind, **facts})
        else:
            write_listing(stream, lines)

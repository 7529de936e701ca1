"""The facts about a grammar or a society as tables of text, or as values for JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.cells import cell_len
from rich.text import Text

from grammarlab.base.frozen import counted
from grammarlab.formats.text import visible
from grammarlab.formats.views.display import (
    backbone_text,
    line,
    phrase_text,
    recombine_text,
    rounded,
    weight_text,
)
from grammarlab.formats.views.wording import line_wording
from grammarlab.grammar.rules import Kind
from grammarlab.tree.dependencies import DEPENDENCIES

if TYPE_CHECKING:
    from grammarlab.workbench.inspection import AgentFacts, GrammarFacts, SocietyFacts
    from grammarlab.workbench.rule_search import Entry, Listing

_WIDEST = 50


class Table(NamedTuple):
    """`alignment` has "l" or "r" for each column. The `header` may be empty."""

    title: str
    alignment: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def grammar_tables(facts: GrammarFacts) -> list[Table]:
    return [grammar_table(facts), voice_table(facts), log_table(facts.steps)]


def society_tables(facts: SocietyFacts) -> list[Table]:
    return [
        society_table(facts),
        grammar_table(facts.grammar)._replace(title="The grammar that came in"),
        agent_table(facts.agents),
        generation_table(facts),
        lineage_table(facts),
        log_table(facts.steps),
    ]


def grammar_table(facts: GrammarFacts) -> Table:
    sizes = {"plain": facts.plain, "lexical": facts.lexical, "fragments": facts.fragments}
    on_tags = facts.conditions - facts.core - facts.detail
    parts = {"in the core": facts.core, "in the detail": facts.detail, "on tags": on_tags}
    rows = {
        "model": facts.model or "hand-written",
        "start": facts.start,
        "weights": facts.weights,
        "recombine": facts.recombine
        and "; ".join(recombine_text(v.backbone) for v in facts.voices),
        "rules": _total(sizes),
        "patterns": facts.conditions and _total(parts),
        "left sides": f"{facts.left_sides:,}",
        "mutants": facts.mutants,
        "pinned": facts.pinned,
        "forbidden": "; ".join(facts.forbidden),
        "trees": facts.trees,
        "trees read with": " ".join(f"--{one}" for one in facts.cleaning if one != DEPENDENCIES),
        "dependencies": "yes" * (DEPENDENCIES in facts.cleaning),
    }
    return Table("Grammar", "ll", (), [row for row in rows.items() if row[1]])


def _total(sizes: dict[str, int]) -> str:
    parts = ", ".join(f"{size:,} {kind}" for kind, size in sizes.items() if size)
    return f"{sum(sizes.values()):,} ({parts})"


def voice_table(facts: GrammarFacts) -> Table:
    rows = [(v.name, backbone_text(v.backbone), v.rules, v.reweighted) for v in facts.voices]
    shows = len(rows) > 1 or not facts.recombine
    return Table(
        "Voices", "llrr", ("voice", "backbone", "rules", "with a factor"), rows if shows else []
    )


def log_table(log: Iterable[str]) -> Table:
    return Table("Made by", "l", (), [(entry,) for entry in log])


def society_table(facts: SocietyFacts) -> Table:
    diversity = facts.diversity
    shared, spread = diversity.shared_rules, diversity.factor_spread
    apart = [one for one in facts.generations[-1:] if one.disagreement is not None]
    rows = {
        "agents": f"{len(facts.agents)} living, {len(facts.departed)} departed",
        "games": f"{facts.method}, to generation {facts.generation}"
        if facts.method
        else "none yet",
        "games kept": facts.kept_games,
        "validation trees": facts.validation_trees,
        "lessons from text": facts.lessons,
        "mutants": facts.mutants,
        "diversity": (
            f"{counted(diversity.backbones, 'backbone')}, {counted(diversity.gene_sets, 'set')} "
            f"of genes, descent from {counted(diversity.founders, 'founder')}"
        ),
        "disagreement": apart
        and f"{apart[-1].disagreement:.1f}% of brackets in generation {apart[-1].generation}",
        "rules shared": shared is not None and f"{shared:.0%} between two agents",
        "factor spread": spread and f"{spread:.3f} nats",
    }
    return Table("Society", "ll", (), [row for row in rows.items() if row[1]])


def agent_table(agents: Iterable[AgentFacts]) -> Table:
    header = ("id", "backbone", "rate", "keep", "rules")
    rows = [
        (
            agent.id,
            backbone_text(agent.genes.backbone),
            f"{agent.genes.rate:.3g}",
            agent.genes.keep,
            agent.rules,
            *map(rounded, (agent.game_f1, agent.validation_f1, agent.fitness)),
        )
        for agent in agents
    ]
    return Table("Agents", "rlrrrrrr", (*header, "game F1", "valid. F1", "fitness"), rows)


def generation_table(facts: SocietyFacts) -> Table:
    header = ("gen.", "phase", "games", "game F1", "valid. F1", "worst", "mean", "best", "fittest")
    apart = ["disagr."] * any(one.disagreement is not None for one in facts.generations)
    rows = [
        (
            one.generation,
            one.phase,
            one.games,
            *map(rounded, (one.game_f1, one.validation_f1)),
            *map(rounded, (one.worst_fitness, one.mean_fitness, one.best_fitness)),
            one.fittest,
            *[rounded(one.disagreement)] * len(apart),
        )
        for one in facts.generations
    ]
    return Table("Fitness by generation", "rlrrrrrrr" + "r" * len(apart), (*header, *apart), rows)


def lineage_table(facts: SocietyFacts) -> Table:
    rows = [
        (agent.id, agent.born, _ids(agent.parents, " + "), _ids(agent.founders, ", "))
        for agent in facts.agents
        if agent.parents
    ]
    return Table("Lineage of the living", "rrll", ("id", "born", "parents", "founders"), rows)


def listing_lines(listing: Listing) -> Iterator[Text]:
    """A rule stays on one line, to copy or `grep`. What a pattern means stands below it."""
    title = counted(listing.matches, "line")
    if len(listing.rules) < listing.matches:
        title += f"; the {len(listing.rules):,} most used (--top N or --all for more)"
    yield line(title, "bold")
    texts = [visible(entry.rule) for entry in listing.rules]
    width = min(_WIDEST, max(map(cell_len, texts), default=0))
    for entry, text in zip(listing.rules, texts, strict=True):
        weights = [
            (f"{voice}: " if listing.voices > 1 else "")
            + weight_text(entry.subject, value.count, value.factor)
            for voice, value in entry.voices.items()
        ]
        notes = [] if entry.uses is None else [f"# {counted(entry.uses, 'use')}"]
        notes = [f"{note}, detail" if entry.is_detail else note for note in notes]
        notes += ["pinned"] * entry.pinned
        notes += [f"mutant of: {entry.origin}"] * bool(entry.origin)
        if entry.comment:
            notes.append(f"# {entry.comment.strip()}")
        yield line("  ".join(["", _padded(text, width, "l"), f"[{', '.join(weights)}]", *notes]))
        if wording := _wording(entry):
            yield line(f"      {wording}")
        for before, words, after, _ in entry.examples:
            yield line(f"        {' '.join((*before, phrase_text('', words, 12), *after))}", "cyan")


def listing_json(listing: Listing) -> dict[str, Any]:
    rules = [
        {
            "rule": entry.rule,
            "voices": {voice: value._asdict() for voice, value in entry.voices.items()},
            **{key: getattr(entry, key) for key in ("pinned", "origin", "comment", "uses")},
            "detail": entry.is_detail,
            "line": entry.line or None,
            **({"file": entry.file} if entry.file else {}),
            "wording": _wording(entry),
            "examples": [
                {"before": before, "words": words, "after": after}
                for before, words, after, _ in entry.examples
            ],
        }
        for entry in listing.rules
    ]
    return {"matches": listing.matches, "voices": listing.voices, "rules": rules}


def facts_json(facts: GrammarFacts | SocietyFacts) -> dict[str, Any]:
    """Files call the gene `rate` by the name `step`."""
    return asdict(
        facts, dict_factory=lambda pairs: {"step" if k == "rate" else k: v for k, v in pairs}
    )


def _wording(entry: Entry) -> str | None:
    """For a pattern, in the first voice that has it."""
    factors = [value.factor for value in entry.voices.values()]
    if entry.subject.kind is not Kind.PATTERN or not factors:
        return None
    return line_wording(entry.subject, factors[0], entry.tags)


def _ids(numbers: Iterable[int], joint: str) -> str:
    return joint.join(map(str, numbers))


def table_lines(tables: Iterable[Table]) -> Iterator[Text]:
    """Columns are padded and never wrapped, so that a rule stays one line to copy or `grep`."""
    for number, table in enumerate(table for table in tables if table.rows):
        if number:
            yield line()
        yield line(table.title, "bold")
        rows = [list(map(cell_text, row)) for row in (table.header, *table.rows) if row]
        widths = [min(_WIDEST, max(map(cell_len, column))) for column in zip(*rows, strict=True)]
        for place, row in enumerate(rows):
            cells = map(_padded, row, widths, table.alignment)
            yield line(
                "  " + "  ".join(cells).rstrip(), "dim" if table.header and not place else ""
            )


def cell_text(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else visible(str(value))


def _padded(text: str, width: int, alignment: str) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if alignment == "r" else text + padding

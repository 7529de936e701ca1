"""The facts about a grammar or a society as tables of text, for a terminal or a page."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from grammarlab.formats.text import visible
from grammarlab.formats.views.display import (
    backbone_text,
    counted,
    line,
    rounded,
    weight_text,
)
from grammarlab.workbench.inspection import AgentFacts, GrammarFacts, SocietyFacts
from grammarlab.workbench.rule_search import Listing

_WIDEST = 50


class Table(NamedTuple):
    """`alignment` has "l" or "r" for each column. The `header` may be empty."""

    title: str
    alignment: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def grammar_tables(facts: GrammarFacts) -> list[Table]:
    tables = [grammar_table(facts), voice_table(facts), step_table(facts.steps)]
    return [table for table in tables if table.rows]


def society_tables(facts: SocietyFacts) -> list[Table]:
    tables = [
        society_table(facts),
        grammar_table(facts.grammar)._replace(title="The grammar that came in"),
        agent_table(facts.agents),
        generation_table(facts),
        lineage_table(facts),
        step_table(facts.steps),
    ]
    return [table for table in tables if table.rows]


def grammar_table(facts: GrammarFacts) -> Table:
    kinds = (
        f"{facts.plain:,} plain, {facts.lexical:,} lexical, "
        f"{counted(facts.fragments, 'fragment')}, {counted(facts.conditions, 'condition')}"
    )
    rows = {
        "model": facts.model or "hand-written",
        "start": facts.start,
        "weights": facts.weights,
        "rules": f"{facts.rules:,} ({kinds})",
        "left sides": f"{facts.left_sides:,}",
        "mutants": facts.mutants,
        "pinned": facts.pinned,
        "forbidden": "; ".join(facts.forbidden),
        "trees": facts.trees,
    }
    return Table("Grammar", "ll", (), [row for row in rows.items() if row[1]])


def voice_table(facts: GrammarFacts) -> Table:
    rows = [(v.name, backbone_text(v.backbone), v.rules, v.reweighted) for v in facts.voices]
    return Table("Voices", "llrr", ("voice", "backbone", "rules", "with a factor"), rows)


def step_table(steps: Iterable[str]) -> Table:
    return Table("Made by", "l", (), [(step,) for step in steps])


def society_table(facts: SocietyFacts) -> Table:
    diversity = facts.diversity
    shared, spread = diversity.shared_rules, diversity.factor_spread
    rows = {
        "agents": f"{len(facts.agents)} living, {len(facts.departed)} departed",
        "games": f"{facts.method}, to generation {facts.generation}"
        if facts.method
        else "none yet",
        "validation trees": facts.validation_trees,
        "mutants": facts.mutants,
        "diversity": (
            f"{counted(diversity.backbones, 'backbone')}, {counted(diversity.gene_sets, 'set')} "
            f"of genes, descent from {counted(diversity.founders, 'founder')}"
        ),
        "rules shared": shared is not None and f"{shared:.0%} between two agents",
        "factor spread": spread and f"{spread:.3f} nats",
    }
    return Table("Society", "ll", (), [row for row in rows.items() if row[1]])


def agent_table(agents: Iterable[AgentFacts]) -> Table:
    header = ("id", "backbone", "step", "size", "keep", "rules")
    rows = [
        (
            agent.id,
            backbone_text(agent.genes.backbone),
            f"{agent.genes.step:.3g}",
            agent.genes.fragment_size,
            agent.genes.keep,
            agent.rules,
            *map(rounded, (agent.game_f1, agent.validation_f1, agent.fitness)),
        )
        for agent in agents
    ]
    return Table("Agents", "rlrrrrrrr", (*header, "game F1", "valid. F1", "fitness"), rows)


def generation_table(facts: SocietyFacts) -> Table:
    header = ("gen.", "phase", "games", "game F1", "valid. F1", "worst", "mean", "best", "fittest")
    rows = [
        (
            one.generation,
            one.phase,
            one.games,
            *map(rounded, (one.game_f1, one.validation_f1)),
            *map(rounded, (one.worst_fitness, one.mean_fitness, one.best_fitness)),
            one.fittest,
        )
        for one in facts.generations
    ]
    return Table("Fitness by generation", "rlrrrrrrr", header, rows)


def lineage_table(facts: SocietyFacts) -> Table:
    rows = [
        (agent.id, agent.born, _ids(agent.parents, " + "), _ids(agent.founders, ", "))
        for agent in facts.agents
        if agent.parents
    ]
    return Table("Lineage of the living", "rrll", ("id", "born", "parents", "founders"), rows)


def rule_table(listing: Listing) -> Table:
    rows = []
    for entry in listing.rules:
        weights = [
            (f"{voice}: " if listing.voices > 1 else "")
            + weight_text(entry.rule, value.count, value.factor)
            for voice, value in entry.voices.items()
        ]
        notes = ["pinned"] * entry.pinned + [f"mutant of: {entry.origin}"] * bool(entry.origin)
        if entry.comment:
            notes.append(f"# {entry.comment.strip()}")
        rows.append((entry.rule, "  ".join([f"[{', '.join(weights)}]", *notes])))
    title = counted(listing.matches, "rule")
    if len(rows) < listing.matches:
        title += f"; the {len(rows):,} most used (--top N or --all for more)"
    return Table(title, "ll", (), rows)


def _ids(numbers: Iterable[int], joint: str) -> str:
    return joint.join(map(str, numbers))


def table_lines(tables: Iterable[Table]) -> Iterator[Text]:
    """Columns are padded and never wrapped, so that a rule stays one line to copy or `grep`."""
    for number, table in enumerate(tables):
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

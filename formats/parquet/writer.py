"""A grammar or a society as the tables of one Parquet file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain, compress, count, islice
from typing import Any

import numpy as np
import pyarrow as pa

from grammarlab.formats.parquet.container import Part, write_tables
from grammarlab.formats.parquet.fields import column_types, to_columns
from grammarlab.formats.rulefile import write_rules
from grammarlab.grammar import Backbone, Directives, Grammar, Provenance, Voice
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.society import GameRecord, Genes, Record, Society
from grammarlab.tree import Tree

_LESSONS_A_PART = 4096
_COLUMNS = {
    "rule_id": pa.int32(),
    "rule": pa.string(),
    "voice": pa.string(),
    "agent": pa.int64(),
    **dict.fromkeys(("count", "factor", "usage"), pa.float64()),
    **dict.fromkeys(("name", "text"), pa.string()),
    **dict.fromkeys(("uses", "share", "parent", "born", "died"), pa.int64()),
    **dict.fromkeys(("held_out", "living"), pa.bool_()),
    **column_types(Genes),
    **column_types(Record),
    **column_types(GameRecord),
}


def write_parquet(value: Grammar | Society) -> bytes:
    """The same value gives the same bytes."""
    society = value if isinstance(value, Society) else None
    grammar = value.grammar if isinstance(value, Society) else value
    # Rules are numbered as they come, the grammar's first.
    ids: dict[Rule, int] = defaultdict(count(len(grammar.rules)).__next__)
    ids.update(zip(grammar.rules, count()))
    parts = [*_grammar_parts(grammar, society), *(_society_parts(society, ids) if society else ())]
    rules = ("rule", {"rule_id": np.arange(len(ids), dtype=np.int32), "rule": list(map(str, ids))})
    lessons = _lessons(society.lessons) if society else ()
    return write_tables(_COLUMNS, chain([_settings(grammar, society), rules], parts, lessons))


def _lessons(trees: Iterable[Tree]) -> Iterator[Part]:
    """A few at a time, as there may be any number."""
    texts = map(str, trees)
    while some := list(islice(texts, _LESSONS_A_PART)):
        yield _texts("lesson", some)


def _encoded(texts: Iterable[object]) -> list[bytes]:
    """The log can hold a file name that is not valid Unicode."""
    return [str(text).encode("utf-8", "backslashreplace") for text in texts]


def _texts(kind: str, texts: Iterable[object], **columns: Any) -> Part:
    return kind, {"text": _encoded(texts), **columns}


def _notes(kind: str, notes: Iterable[tuple[Rule | str, str]]) -> Part:
    ordered = sorted(((str(key), text) for key, text in notes), key=lambda note: note[0])
    return _texts(kind, (text for _, text in ordered), rule=[key for key, _ in ordered])


def _origins(kind: str, table: RuleTable) -> Part:
    return _notes(kind, compress(zip(table, table.origins, strict=True), table.origins))


def _settings(grammar: Grammar, society: Society | None) -> Part:
    settings = {
        "content": "society" if society else "grammar",
        "rules": len(grammar.rules),
        "start": grammar.start,
        **asdict(grammar.settings),
        **_state("", grammar.provenance),
        "checksum": grammar.ledger.checksum.hex() or None,
    }
    if society:
        settings |= _state("society_", society.provenance)
        settings |= {"method": society.method, "earlier_generations": society.earlier_generations}
        settings["recounted"] = society.recounted
    given = {name: value for name, value in settings.items() if value is not None}
    return _texts("setting", given.values(), name=list(given))


def _state(prefix: str, provenance: Provenance) -> dict[str, str | None]:
    state = {"cleaning": provenance.cleaning, "mutations": provenance.mutations}
    return {prefix + name: " ".join(map(str, values)) or None for name, values in state.items()}


def _numbers(table: RuleTable, voice: int = 0, rows: Any = slice(None)) -> dict[str, np.ndarray]:
    numbers = {"count": table.counts, "factor": table.factors, "usage": table.usage}
    return {name: row[voice, rows] for name, row in numbers.items()} | {"uses": table.uses[rows]}


def _grammar_parts(grammar: Grammar, society: Society | None) -> Iterator[Part]:
    table = grammar.rules
    backbones = to_columns(Backbone, [voice.backbone for voice in grammar.voices])
    yield "voice", {"voice": [voice.name for voice in grammar.voices], **backbones}
    for i, voice in enumerate(grammar.voices):
        held = np.flatnonzero(~np.isnan(table.counts[i]) | (table.factors[i] != 1))
        yield "weight", {"voice": voice.name, "rule_id": held, **_numbers(table, i, held)}
    yield "pinned", {"rule": sorted(map(str, compress(table, table.pinned)))}
    yield "detail", {"rule_id": np.flatnonzero(table.is_detail)}
    yield _texts("forbid", grammar.forbidden)
    yield _texts("set", grammar.sets)
    yield _texts("step", grammar.provenance.log)
    remarks: list[tuple[Rule | str, Comment]] = [
        *grammar.comments,
        *compress(zip(table, table.comments, strict=True), table.comments),
    ]
    yield _notes("comment", ((key, remark.beside) for key, remark in remarks if remark.beside))
    yield _notes("preamble", ((key, line) for key, remark in remarks for line in remark.above))
    yield _origins("origin", table)
    if grammar.written is not None:
        yield _texts("written", [write_rules(_typed_lines(grammar, grammar.written))])
    yield _texts("counted", grammar.ledger.trees)
    dealt = {"share": society.owners, "held_out": society.held_out} if society else {}
    yield _texts("tree", grammar.trees, **dealt)


def _typed_lines(grammar: Grammar, written: RuleTable) -> Grammar:
    """The lines with shorthand as a grammar of their own, whatever has become of their rules."""
    voices = tuple(Voice(f"v{number}") for number in range(len(written.counts)))
    return Grammar(written, grammar.start, voices, Directives(unsorted=True))


def _society_parts(society: Society, ids: dict[Rule, int]) -> Iterator[Part]:
    def numbered(rules: Iterable[Rule]) -> dict[str, np.ndarray]:
        return {"rule_id": np.fromiter(map(ids.__getitem__, rules), np.int32)}

    agents = society.agents + society.departed
    yield (
        "agent",
        {
            "agent": [agent.id for agent in agents],
            "living": [i < len(society.agents) for i in range(len(agents))],
            "share": [agent.share for agent in agents],
            "born": [agent.born for agent in agents],
            "died": [agent.died for agent in agents],
            **to_columns(Genes, [agent.genes for agent in agents]),
        },
    )
    children = [agent.id for agent in agents for _ in agent.parents]
    yield "lineage", {"agent": children, "parent": [p for agent in agents for p in agent.parents]}
    yield "record", to_columns(Record, society.history)
    games = to_columns(GameRecord, society.kept_games)
    yield "game", games | {name: _encoded(games[name]) for name in ("sentence", "lesson")}
    for agent in agents:
        known = agent.knowledge
        yield "knowledge", {"agent": int(agent.id), **numbered(known), **_numbers(known)}
    yield "mutant", numbered(society.mutants) | _numbers(society.mutants)
    yield _origins("mutant_origin", society.mutants)
    yield _texts("validation", society.validation)
    yield _texts("society_step", society.provenance.log)

"""Societies and grammars as Parquet. docs/societies.md lists the tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, get_type_hints

import numpy as np
import pyarrow as pa

from grammarlab.errors import InputError
from grammarlab.formats.parquet.container import Part, Tables, write_tables
from grammarlab.formats.parquet.fields import column_types, from_rows, plain_type, to_columns
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar import Backbone, Grammar, Voice
from grammarlab.society import Agent, Genes, Knowledge, Record, Society

_COLUMNS = {
    "rule_id": pa.int32(),
    "rule": pa.string(),
    "voice": pa.string(),
    "agent": pa.int64(),
    **dict.fromkeys(("count", "factor", "usage"), pa.float64()),
    **dict.fromkeys(("name", "text"), pa.string()),
    **dict.fromkeys(("share", "parent", "born", "died"), pa.int64()),
    **dict.fromkeys(("held_out", "living"), pa.bool_()),
    **column_types(Genes),
    **column_types(Record),
}

# The fields of `Grammar` that hold one plain value or None.
_SETTINGS = {
    name: plain_type(hint)
    for name, hint in get_type_hints(Grammar).items()
    if plain_type(hint) in (bool, int, float, str)
}


def write_parquet(value: Grammar | Society) -> bytes:
    """The same value gives the same bytes."""
    society = value if isinstance(value, Society) else None
    grammar = value.grammar if isinstance(value, Society) else value
    ids = _RuleIds(grammar.rules)
    parts = [*_grammar_parts(grammar, society), *(_society_parts(society, ids) if society else ())]
    rules = ("rule", {"rule_id": np.arange(len(ids), dtype=np.int32), "rule": list(ids)})
    return write_tables(_COLUMNS, [parts[0], rules, *parts[1:]])


class _RuleIds(dict[str, int]):
    """Numbers rule texts as they come, the grammar's first."""

    def __init__(self, rules: tuple[str, ...]) -> None:
        super().__init__(zip(rules, range(len(rules)), strict=True))

    def __missing__(self, rule: str) -> int:
        self[rule] = len(self)
        return self[rule]


def _texts(kind: str, texts: Iterable[str], **columns: Any) -> Part:
    # A step can hold a file name that is not valid Unicode.
    return kind, {"text": [t.encode("utf-8", "backslashreplace") for t in texts], **columns}


def _notes(kind: str, notes: Iterable[tuple[str, str]]) -> Part:
    ordered = sorted(notes, key=lambda note: note[0])
    return _texts(kind, (text for _, text in ordered), rule=[rule for rule, _ in ordered])


def _grammar_parts(grammar: Grammar, society: Society | None) -> Iterator[Part]:
    settings = {
        "content": "society" if society else "grammar",
        "method": society and society.method,
        "rules": len(grammar.rules),
        **{name: getattr(grammar, name) for name in _SETTINGS},
    }
    given = {name: str(value) for name, value in settings.items() if value is not None}
    yield _texts("setting", given.values(), name=list(given))
    backbones = to_columns(Backbone, [voice.backbone for voice in grammar.voices])
    yield "voice", {"voice": [voice.name for voice in grammar.voices], **backbones}
    for voice, counts, factors in zip(grammar.voices, grammar.counts, grammar.factors, strict=True):
        held = np.flatnonzero(~np.isnan(counts) | (factors != 1))
        columns = {"rule_id": held, "count": counts[held], "factor": factors[held]}
        yield "weight", {"voice": voice.name, **columns}
    yield "pinned", {"rule": sorted(grammar.pinned)}
    yield _texts("forbid", grammar.forbidden)
    yield _texts("step", grammar.steps)
    yield _notes("comment", grammar.comments.items())
    above = ([(key, line) for line in lines] for key, lines in grammar.preambles.items())
    yield _notes("preamble", chain.from_iterable(above))
    yield _notes("origin", grammar.origins.items())
    dealt = {"share": society.owners, "held_out": society.held_out} if society else {}
    yield _texts("tree", map(str, grammar.trees), **dealt)


def _society_parts(society: Society, ids: _RuleIds) -> Iterator[Part]:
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
    for agent in agents:
        yield "knowledge", {"agent": int(agent.id), **_knowledge_columns(agent.knowledge, ids)}
    yield "mutant", _knowledge_columns(society.mutants, ids)
    yield _notes("mutant_origin", society.origins.items())
    yield _texts("validation", map(str, society.validation))
    yield _texts("society_step", society.steps)


def _knowledge_columns(knowledge: Knowledge, ids: _RuleIds) -> dict[str, np.ndarray]:
    numbers = {"count": knowledge.counts, "factor": knowledge.factors, "usage": knowledge.usage}
    return {
        "rule_id": np.fromiter(map(ids.__getitem__, knowledge.rules), np.int32),
        **{name: column for name, column in numbers.items() if len(column)},
    }


def read_parquet(data: bytes, source: str = "Parquet", trees: bool = True) -> Grammar | Society:
    """What `write_parquet` wrote. A society keeps its trees whatever `trees` says."""
    tables = Tables(data, source)
    try:
        settings = dict(tables.pairs("setting", "name", "text"))
        # Taking from one array of strings lets all agents share them.
        texts = tables.read("rule", "rule")["rule"].to_numpy()
        if settings["content"] == "grammar":
            return _read_grammar(tables, settings, texts, trees)
        grammar = _read_grammar(tables, settings, texts, trees=True)
        return _read_society(tables, grammar, settings.get("method"), texts)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file cannot be read: {error}", source) from None


def _read_grammar(
    tables: Tables, settings: dict[str, str], texts: np.ndarray, trees: bool
) -> Grammar:
    rows = tables.rows("voice")
    voices = tuple(map(Voice, (row["voice"] for row in rows), from_rows(Backbone, rows)))
    size = int(settings["rules"])
    counts, factors = np.full((len(voices), size), np.nan), np.ones((len(voices), size))
    weights = tables.read("weight", "voice", "rule_id", "count", "factor")
    names = weights["voice"].combine_chunks().dictionary_encode()
    numbers = {voice.name: number for number, voice in enumerate(voices)}
    owners = np.array([numbers[name] for name in names.dictionary.to_pylist()], np.int64)
    cells = owners[names.indices.to_numpy()], weights["rule_id"].to_numpy()
    counts[cells], factors[cells] = weights["count"].to_numpy(), weights["factor"].to_numpy()
    preambles: dict[str, tuple[str, ...]] = {}
    for key, line in tables.pairs("preamble", "rule", "text"):
        preambles[key] = (*preambles.get(key, ()), line)
    plain: dict[str, Any] = {
        name: settings[name] == "True" if kind is bool else kind(settings[name])
        for name, kind in _SETTINGS.items()
        if name in settings
    }
    return Grammar(
        tuple(texts[:size].tolist()),
        counts,
        factors,
        voices=voices,
        forbidden=tuple(tables.values("forbid", "text")),
        pinned=frozenset(tables.values("pinned", "rule")),
        comments=dict(tables.pairs("comment", "rule", "text")),
        preambles=preambles,
        origins=dict(tables.pairs("origin", "rule", "text")),
        steps=tuple(tables.values("step", "text")),
        trees=tuple(map(read_tree, tables.values("tree", "text"))) if trees else (),
        **plain,
    )


def _read_society(
    tables: Tables, grammar: Grammar, method: str | None, texts: np.ndarray
) -> Society:
    parents: dict[int, list[int]] = {}
    for child, parent in tables.pairs("lineage", "agent", "parent"):
        parents.setdefault(child, []).append(parent)
    known = tables.read("knowledge", "agent", "rule_id", "count", "factor", "usage")
    # An agent's rows lie together.
    knowers = known["agent"].to_numpy()
    starts = np.flatnonzero(np.diff(knowers, prepend=knowers[:1] - 1)).tolist()
    knowledge = {
        int(knowers[start]): _read_knowledge(known[start:end], texts)
        for start, end in zip(starts, [*starts[1:], len(known)], strict=False)
    }
    rows = tables.rows("agent")
    agents: dict[bool, list[Agent]] = {True: [], False: []}
    for row, genes in zip(rows, from_rows(Genes, rows), strict=True):
        number = row["agent"]
        own, lineage = knowledge.get(number, Knowledge()), tuple(parents.get(number, ()))
        agent = Agent(number, row["share"], genes, own, lineage, row["born"], row["died"])
        agents[row["living"]].append(agent)
    return Society(
        grammar,
        np.array(tables.values("tree", "share"), np.int32),
        np.array(tables.values("tree", "held_out"), bool),
        tuple(agents[True]),
        departed=tuple(agents[False]),
        validation=tuple(map(read_tree, tables.values("validation", "text"))),
        mutants=_read_knowledge(
            tables.read("mutant", "rule_id", "count", "factor", "usage"), texts
        ),
        origins=dict(tables.pairs("mutant_origin", "rule", "text")),
        method=method,
        history=tuple(from_rows(Record, tables.rows("record"))),
        steps=tuple(tables.values("society_step", "text")),
    )


def _read_knowledge(table: pa.Table, texts: np.ndarray) -> Knowledge:
    # Copies, because arrow's own memory is read-only, which numba would compile for separately.
    numbers = (np.array(table[name].drop_null()) for name in ("count", "factor", "usage"))
    return Knowledge(tuple(texts[table["rule_id"].to_numpy()].tolist()), *numbers)

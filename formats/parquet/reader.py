"""A grammar or a society from the tables of a Parquet file of any released format."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any, get_type_hints

import numpy as np
import pyarrow as pa

from grammarlab.base.spool import Spool
from grammarlab.errors import InputError
from grammarlab.formats.parquet.container import Tables
from grammarlab.formats.parquet.fields import from_rows, plain_type
from grammarlab.formats.rulefile import read_spelled, scan_rules
from grammarlab.formats.rulefile.header import mutations_in
from grammarlab.formats.rulefile.meaning import Fault
from grammarlab.formats.rulefile.sets import read_set
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.upgrading import USUAL_TAGS_SINCE, upgraded_grammar, upgraded_society
from grammarlab.grammar import Backbone, Directives, Grammar, Provenance, Voice
from grammarlab.grammar.ledger import Ledger
from grammarlab.grammar.rules import Gap, Rule
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.society import METHODS, Agent, GameRecord, Genes, Record, Society

# The columns of the file that hold those of a rule table.
_NUMBERS = {"count": "counts", "factor": "factors", "usage": "usage", "uses": "uses"}


def read_parquet(data: bytes, source: str = "Parquet", trees: bool = True) -> Grammar | Society:
    """What `write_parquet` wrote. A society keeps its trees whatever `trees` says."""
    tables = Tables(data, source)
    try:
        reader = _Reader(tables)
        if (method := reader.settings.get("method")) not in METHODS:
            raise InputError(f"this Parquet file is damaged: no method is called {method}", source)
        is_old = tables.format < USUAL_TAGS_SINCE
        if reader.settings["content"] == "grammar":
            return upgraded_grammar(reader.grammar(trees)) if is_old else reader.grammar(trees)
        return upgraded_society(reader.society()) if is_old else reader.society()
    except (pa.ArrowException, OSError, Fault) as error:
        raise InputError(f"this Parquet file cannot be read: {error}", source) from None


class _Reader:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.settings: dict[str, str] = dict(tables.pairs("setting", "name", "text"))
        # By id. Taking from one list lets all agents share their rules.
        self.texts: list[str] = tables.values("rule", "rule")
        named = (text.removeprefix("%set") for text in tables.values("set", "text"))
        self.sets = tuple(read_set(text)[0] for text in named)
        dots = Gap.REST if tables.format == 1 else Gap.ANY
        self.rules = read_spelled(self.texts, dots, self.sets)

    def grammar(self, trees: bool) -> Grammar:
        tables, rows = self.tables, self.tables.rows("voice")
        voices = tuple(map(Voice, (row["voice"] for row in rows), from_rows(Backbone, rows)))
        texts = self.texts[: int(self.settings["rules"])]
        comments, blank = self._comments(), Comment()
        pinned = set(tables.values("pinned", "rule"))
        table = RuleTable.of(
            self.rules[: len(texts)],
            **self._weights(voices, len(texts)),
            is_detail=np.isin(np.arange(len(texts)), tables.values("detail", "rule_id")),
            pinned=[text in pinned for text in texts],
            comments=[comments.get(text, blank) for text in texts],
            origins=self._origins("origin", texts),
        )
        settings: dict[str, Any] = {
            name: _setting(text, plain_type(hint))
            for name, hint in get_type_hints(Directives).items()
            if (text := self.settings.get(name))
        }
        return Grammar(
            table,
            self.settings["start"],
            voices,
            Directives(**settings),
            tuple(read_spelled(tables.values("forbid", "text"), sets=self.sets)),
            tuple(sorted(item for item in comments.items() if item[0][:1] in ("", "%"))),
            self._provenance(""),
            tuple(
                map(partial(read_tree, known={}), tables.values("tree", "text") if trees else ())
            ),
            Ledger(
                tuple(tables.values("counted", "text")),
                bytes.fromhex(self.settings.get("checksum", "")),
            ),
            self._written(),
            sets=self.sets,
        )

    def _written(self) -> RuleTable | None:
        texts = self.tables.values("written", "text")
        return scan_rules(texts[0], "Parquet").grammar.written if texts else None

    def _weights(self, voices: tuple[Voice, ...], size: int) -> dict[str, Any]:
        weights = self.tables.read("weight", "voice", "rule_id", *_NUMBERS)
        numbers = {voice.name: number for number, voice in enumerate(voices)}
        owners = np.array([numbers[name] for name in weights["voice"].to_pylist()], np.int64)
        cells = owners, weights["rule_id"].to_numpy()
        blanks = {"counts": np.nan, "factors": 1.0, "usage": 0.0, "uses": -1}
        columns = {name: np.full((len(voices), size), blank) for name, blank in blanks.items()}
        for name, values in _numbers(weights).items():
            columns[name][cells] = values
        return columns | {"uses": columns["uses"].max(axis=0)}

    def _comments(self) -> dict[str, Comment]:
        """By the text of a rule, or by the key of a directive."""
        above: dict[str, list[str]] = defaultdict(list)
        for key, line in self.tables.pairs("preamble", "rule", "text"):
            above[key].append(line)
        beside = dict(self.tables.pairs("comment", "rule", "text"))
        return {key: Comment(beside.get(key, ""), tuple(above[key])) for key in {*above, *beside}}

    def _origins(self, kind: str, texts: list[str]) -> list[str]:
        origins = dict(self.tables.pairs(kind, "rule", "text"))
        return [origins.get(text, "") for text in texts]

    def _provenance(self, prefix: str) -> Provenance:
        log = tuple(self.tables.values(f"{prefix}step", "text"))
        if self.tables.format == 1:
            return Provenance(log, (), mutations_in(log))
        cleaning = self.settings.get(f"{prefix}cleaning", "").split()
        mutations = map(int, self.settings.get(f"{prefix}mutations", "").split())
        return Provenance(log, tuple(cleaning), tuple(mutations))

    def society(self) -> Society:
        tables, agents = self.tables, self._agents()
        rows, grammar = tables.read("mutant", "rule_id", *_NUMBERS), self.grammar(trees=True)
        texts = [self.texts[i] for i in rows["rule_id"].to_pylist()]
        mutants = self._table(rows, origins=self._origins("mutant_origin", texts))
        games = tables.read("game", *GameRecord._fields).to_pydict().values()
        return Society(
            grammar,
            np.array(tables.values("tree", "share"), np.int32),
            np.array(tables.values("tree", "held_out"), bool),
            tuple(agents[True]),
            departed=tuple(agents[False]),
            validation=tuple(map(read_tree, tables.values("validation", "text"))),
            mutants=mutants,
            recounted=self._recounted(grammar, mutants),
            method=self.settings.get("method"),
            history=tuple(from_rows(Record, tables.rows("record"))),
            earlier_generations=int(self.settings.get("earlier_generations", 0)),
            provenance=self._provenance("society_"),
            kept_games=tuple(map(GameRecord._make, zip(*games, strict=True))),
            lessons=Spool(map(read_tree, tables.stream("lesson", "text"))),
        )

    def _recounted(self, grammar: Grammar, mutants: RuleTable) -> int:
        """Before format 3, the counts of new trees stood among the mutants."""
        if self.tables.format >= 3:
            return int(self.settings["recounted"])
        tops = np.array([rule.label == grammar.start for rule in mutants], bool)
        return int(mutants.counts[0, tops & ~mutants.is_mutant].sum())

    def _agents(self) -> dict[bool, list[Agent]]:
        """The living and the departed."""
        parents: dict[int, list[int]] = defaultdict(list)
        for child, parent in self.tables.pairs("lineage", "agent", "parent"):
            parents[child].append(parent)
        known = self.tables.read("knowledge", "agent", "rule_id", *_NUMBERS)
        # An agent's rows lie together.
        knowers = known["agent"].to_numpy()
        starts = np.flatnonzero(np.diff(knowers, prepend=knowers[:1] - 1)).tolist()
        knowledge = {
            int(knowers[start]): self._table(known[start:end])
            for start, end in zip(starts, [*starts[1:], len(known)], strict=False)
        }
        rows = self.tables.rows("agent")
        agents: dict[bool, list[Agent]] = {True: [], False: []}
        for row, genes in zip(rows, from_rows(Genes, rows), strict=True):
            number = row["agent"]
            own, lineage = knowledge.get(number) or RuleTable.of(), tuple(parents[number])
            agent = Agent(number, row["share"], genes, own, lineage, row["born"], row["died"])
            agents[row["living"]].append(agent)
        return agents

    def _named(self, rows: pa.Table) -> tuple[Rule, ...]:
        return tuple(map(self.rules.__getitem__, rows["rule_id"].to_numpy().tolist()))

    def _table(self, rows: pa.Table, **columns: Any) -> RuleTable:
        return RuleTable.of(self._named(rows), **_numbers(rows), **columns)


def _numbers(rows: pa.Table) -> dict[str, np.ndarray]:
    """Format 1 has no uses, and usage only after games."""
    given = [name for name in _NUMBERS if name in rows.column_names and not rows[name].null_count]
    return {_NUMBERS[name]: rows[name].to_numpy() for name in given}


def _setting(text: str, kind: type) -> Any:
    """A count may be "any", as that of %unknown."""
    if kind is bool:
        return text == "True"
    return text if kind is int and text == "any" else kind(text)

"""One pass over a rule file, which gathers its grammar and everything that is wrong with it."""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import count
from operator import itemgetter

import numpy as np

from grammarlab.errors import InputError
from grammarlab.formats.rulefile import comments
from grammarlab.formats.rulefile.frame import check_frame
from grammarlab.formats.rulefile.header import Header, mutations_in, usage
from grammarlab.formats.rulefile.ledger import OPENING, read_ledger
from grammarlab.formats.rulefile.lines import Entry, LineReader, Weight
from grammarlab.formats.rulefile.meaning import Fault
from grammarlab.formats.rulefile.weights import Report, Weigher, check_sums, infer_weights
from grammarlab.formats.upgrading import USUAL_TAGS_SINCE, upgraded_grammar
from grammarlab.grammar import Directives, Grammar, Provenance
from grammarlab.grammar.rules import Gap, Rule
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.tree import ROOT, Tree

# Past this many the text is hardly a rule file, and reading on would only take long.
MAX_SYNTAX_ERRORS = 200

_CONTINUED = re.compile(r"""(?>(?:'[^']*'|\$"(?:[^"\\]|\\.)*"|"[^"]*"|\\\S|[^\\#'"])*)\\\s*""")
# NLTK allows a space in `% start`.
_DIRECTIVE = re.compile(r"\s*%(\s*start\b|forbid\b|step\b)?")
_FEATURES = re.compile(r"\w\[\s*(?:[+-][A-Za-z]|\w+\s*=|\]\s*->)")


@dataclass(frozen=True)
class RuleFile:
    """What could be read of a file. With any error, the grammar lacks the faulty lines."""

    source: str
    lines: list[str]
    grammar: Grammar
    # The line of each directive, by its key in `Grammar.comments`.
    directives: dict[str, int]
    errors: list[InputError]
    warnings: list[InputError]


def scan_rules(text: str, source: str, trees: bool = True) -> RuleFile:
    """Read all that can be read.

    Only a file that is too new, cut, re-encoded or a feature grammar raises an error.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _Reader(text.removeprefix("\ufeff"), source).read(trees)


def read_statement(text: str, reader: LineReader) -> list[tuple[Entry, int]]:
    """Each alternative, however it is typed, with the offset of its weight or its right side."""
    if "\n" not in text:
        with suppress(Fault):
            return [(reader.read(text.strip()), 0)]
    # Importing lark and building its parser takes longer than reading a whole clean file.
    from grammarlab.formats.rulefile.syntax import respell

    entries, start = [], 0
    try:
        for line, start, offset in respell(text):  # noqa: B007 (a fault is placed after `start`)
            entries.append((reader.read(line), offset))
    except Fault as fault:
        fault.offset = fault.offset or max(start, text.find(fault.token, start))
        raise
    return entries


class _Reader:
    """A row is the index of a line, and a key names a directive in `Grammar.comments`."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.lines = text.split("\n")
        self.header = Header()
        self.errors: list[InputError] = []
        self.warnings: list[InputError] = []
        self.keys: dict[int, str] = {}
        self.comments: dict[str, Comment] = defaultdict(Comment)
        self.forbidden: list[Rule] = []
        self.log: list[str] = []
        # By its place among the typed rules, the column of a rule that is not alone on its line.
        self.columns: dict[int, int] = {}

    def read(self, with_trees: bool) -> RuleFile:
        rows: dict[str, list[int]] = {"": [], "#": [], "%": [], "(": []}
        statements: list[int] = []
        for row, line in enumerate(self.lines):
            rows.get(line.lstrip()[:1], statements).append(row)
        recorded = {row: self.lines[row] for row in rows["%"] if OPENING.match(self.lines[row])}
        rows["%"] = [row for row in rows["%"] if row not in recorded]
        first_tree = bisect(rows["("], check_frame(self.lines, rows["%"], self.source))
        self._read_directives(rows["%"])
        typed = self._read_rules(sorted(statements + rows["("][:first_tree]))
        grammar = self._assemble(self._read_comments(rows["#"], typed))
        ledger = read_ledger(recorded, lambda text, row: self.errors.append(self._at(text, row, 0)))
        grammar = replace(grammar, ledger=ledger)
        if self.header.fields.get("format", USUAL_TAGS_SINCE) < USUAL_TAGS_SINCE:
            grammar = upgraded_grammar(grammar)
        if with_trees:
            grammar = replace(grammar, trees=self._read_trees(rows["("][first_tree:]))
        for faults in (self.errors, self.warnings):
            faults.sort(key=lambda fault: (fault.line or 0, fault.column or 0))
        places = {key: row + 1 for row, key in self.keys.items()}
        return RuleFile(self.source, self.lines, grammar, places, self.errors, self.warnings)

    def _at(self, message: str, row: int, offset: int) -> InputError:
        row, offset = self._place(row, offset)
        return InputError(message, self.source, row + 1, offset + 1, self.lines[row])

    def _place(self, row: int, offset: int) -> tuple[int, int]:
        """The row and the offset in it of an offset in a statement of several lines."""
        while offset > len(self.lines[row]):
            row, offset = row + 1, offset - len(self.lines[row]) - 1
        return row, offset

    def _read_directives(self, rows: list[int]) -> None:
        """Settings come first, wherever they stand: the voices decide how labels are read."""
        openings = {row: _DIRECTIVE.findall(self.lines[row])[0] for row in rows}
        for row in sorted(rows, key=lambda row: bool(openings[row])):
            line, name = self.lines[row], openings[row]
            try:
                if name == "step":
                    self.log.append(line.partition(name)[2].strip())
                    key, comment = f"%step {self.log[-1]}", Comment()
                elif name:
                    text = line.partition(name)[2].rjust(len(line))
                    key, comment = self._read_labels(f"%{name.strip()}", text)
                else:
                    text, _, remark = line.partition("#")
                    key, comment = self.header.read(text), comments.read_beside(remark)
            except Fault as fault:
                self.errors.append(self._at(fault.message, row, fault.offset))
                continue
            self.keys[row] = key
            self.comments[key] = comments.merged(self.comments[key], comment)

    def _read_labels(self, name: str, text: str) -> tuple[str, Comment]:
        """The key and the comment of a %start or a %forbid."""
        offset = len(text) - len(text.lstrip())
        reader = LineReader(self.header.dialect._replace(dots=Gap.ANY))
        entries = [entry for entry, _ in read_statement(text, reader)]
        rules = [rule for rule, weight, _ in entries if weight == reader.unweighted]
        if name == "%start":
            rules = [rule for rule in rules if rule == Rule(rule.label)]
        if not rules or len(rules) < len(entries):
            raise Fault(usage(name), offset=offset)
        if any(rule.ancestors or rule.is_step for rule in rules):
            raise Fault("a ban is on whole phrases; remove ^, siblings and (...)", offset=offset)
        if name == "%start":
            self.header.set("start", rules[0].label, offset)
            return name, entries[0][2].comment
        self.forbidden += rules
        return f"%forbid {rules[0]}", entries[0][2].comment

    def _read_rules(self, rows: list[int]) -> RuleTable:
        """The rules as they were typed, in their order."""
        reader, lines = LineReader(self.header.dialect), self.lines
        read, rest = reader.read, iter(rows)
        entries: list[Entry] = []
        places = []
        for row in rest:
            try:
                entries.append(read(lines[row]))
                places.append(row)
                continue
            except Fault:
                text = self._joined(row, rest, rows)
            for entry, offset in self._read_statement(text, row, reader):
                place, self.columns[len(entries)] = self._place(row, offset)
                entries.append(entry)
                places.append(place)
            if len(self.errors) >= MAX_SYNTAX_ERRORS:
                self.errors.append(self._at("too many errors; the rest was not read", row, 0))
                break
        return _table(entries, len(reader.dialect.voices), np.array(places, int) + 1)

    def _joined(self, row: int, rest: Iterator[int], rows: list[int]) -> str:
        """A line with those that final backslashes join to it, which are taken out of `rest`."""
        last = row
        while _CONTINUED.fullmatch(self.lines[last]):
            if rows[bisect(rows, last + 1) - 1] == last:
                message = "this backslash continues the rule, but nothing follows; remove it"
                self.warnings.append(self._at(message, last, len(self.lines[last].rstrip()) - 1))
                break
            last = next(rest)
        return "\n".join(self.lines[row : last + 1])

    def _read_statement(self, text: str, row: int, reader: LineReader) -> list[tuple[Entry, int]]:
        try:
            return read_statement(text, reader)
        except Fault as fault:
            if "format" not in self.header.fields and (found := _FEATURES.search(text)):
                message = (
                    "this is a feature grammar (NLTK's .fcfg), and grammarlab has no features; "
                    "spell them out in the labels, as in NP_sg -> Det_sg N_sg"
                )
                raise self._at(message, row, found.start() + 1) from None
            self.errors.append(self._at(fault.message, row, fault.offset))
            return []

    def _read_comments(self, rows: list[int], typed: RuleTable) -> RuleTable:
        """Give each comment line to the statement below it, or to the file's opening or end."""
        rows = [row for row in rows if not comments.is_own(self.lines[row])]
        if not rows:
            return typed
        others = [row for row, key in self.keys.items() if key != "%format"]
        owners = sorted([*(typed.lines - 1).tolist(), *others])
        opening = owners[0] if owners else 0
        while opening and self.lines[opening - 1].lstrip().startswith("#"):
            opening -= 1
        blocks: dict[str | int, list[str]] = defaultdict(list)
        for row, below in zip(rows, np.searchsorted(owners, rows).tolist(), strict=True):
            key: str | int = comments.OPENING if row < opening else comments.CLOSING
            if row >= opening and below < len(owners):
                owner = owners[below]
                key = self.keys.get(owner) or int(typed.lines.searchsorted(owner + 1))
            blocks[key].append(comments.content(self.lines[row]))
            if re.match(r"\s*# -> '", self.lines[row]):
                message = r"this line is a comment; the label # is written \#"
                self.warnings.append(self._at(message, row, 0))
        column = list(typed.comments)
        for key, block in blocks.items():
            if isinstance(key, str):
                self.comments[key] = self.comments[key]._replace(above=tuple(block))
            else:
                column[key] = column[key]._replace(above=tuple(block))
        return typed.with_columns(comments=tuple(column))

    def _read_trees(self, rows: list[int]) -> tuple[Tree, ...]:
        from grammarlab.formats.treebank.brackets import read_tree

        trees, read = [], partial(read_tree, known={})
        for row in rows:
            try:
                trees.append(read(self.lines[row], self.source, row + 1))
            except InputError as error:
                self.errors.append(error)
        return tuple(trees)

    def _assemble(self, typed: RuleTable) -> Grammar:
        def reporter(faults: list[InputError]) -> Report:
            def report(message: str, place: int) -> None:
                row = int(typed.lines[place]) - 1
                bracket = self.lines[row].partition(" #")[0].find(" [")
                offset = self.columns.get(place) or (bracket + 2 if bracket > 0 else 0)
                faults.append(self._at(message, row, offset))

            return report

        given, log = self.header.fields, tuple(self.log)
        is_declared, is_old = "weights" in given, given.get("format") == 1
        kind = given["weights"] = given.get("weights") or infer_weights(typed)
        error, warn = reporter(self.errors), reporter(self.warnings)
        table = Weigher(typed, kind, not is_old, error, warn).table()
        if self.errors:
            is_faulty = np.isin(table.lines, [fault.line or 0 for fault in self.errors])
            table = table.take(~(is_faulty & table.is_pattern))
        elif not table:
            message = "there are no rules here; a rule looks like NP -> DT NN"
            self.errors.append(InputError(message, self.source))
        mutations = given.get("mutations", mutations_in(log) if is_old else ())
        grammar = Grammar(
            table,
            given.get("start") or (table[int(table.is_pattern.argmin())].label if table else ROOT),
            self.header.voices,
            Directives(**{f.name: given[f.name] for f in fields(Directives) if f.name in given}),
            tuple(dict.fromkeys(self.forbidden)),
            tuple(sorted(item for item in self.comments.items() if item[1])),
            Provenance(log, given.get("cleaning", ()), mutations),
        )
        # A line that could not be read would make the sum of its left side look wrong too.
        if kind == "probabilities" and not self.errors:
            remedy = "make that 1, or if these are counts add the line %weights counts"
            report, remedy = (warn, "they are used as they are") if is_declared else (error, remedy)
            check_sums(grammar, lambda text, rule: report(text, typed.position(rule)), remedy)
        return grammar


def _table(entries: list[Entry], voices: int, lines: np.ndarray) -> RuleTable:
    rules, weights, notes = (list(map(itemgetter(i), entries)) for i in range(3))
    distinct: dict[Weight, int] = defaultdict(count().__next__)
    which = np.fromiter(map(distinct.__getitem__, weights), int)
    numbers = np.array([*distinct], float).reshape(-1, 2 * voices + 1)[which].T
    remarks, uses, origins = (list(map(itemgetter(i), notes)) for i in range(3))
    return RuleTable.of(
        rules,
        numbers[:-1:2],
        factors=numbers[1::2],
        pinned=numbers[-1] > 0,
        uses=uses,
        lines=lines,
        comments=remarks,
        origins=origins,
    )

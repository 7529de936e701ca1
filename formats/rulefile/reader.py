"""One pass over a rule file, which gathers its grammar and everything that is wrong with it."""

from __future__ import annotations

import re
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from grammarlab.errors import InputError
from grammarlab.formats.rulefile import columns as rule_table
from grammarlab.formats.rulefile import fast as rule_fast
from grammarlab.formats.rulefile.columns import Table
from grammarlab.formats.rulefile.comments import CLOSING, OPENING, Comments
from grammarlab.formats.rulefile.frame import check_frame
from grammarlab.formats.rulefile.header import Header
from grammarlab.formats.rulefile.lines import (
    Dialect,
    Entry,
    plain_label,
    read_entries,
    read_patterns,
)
from grammarlab.formats.rulefile.syntax import Fault, Syntax, parse_statement
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.grammar import Grammar, Voice
from grammarlab.grammar.rules import Rule
from grammarlab.tree import ROOT, Tree

# Past this many the text is hardly a rule file, and reading on would only take long.
MAX_SYNTAX_ERRORS = 200

_CONTINUED = re.compile(r"""(?>(?:'[^']*'|\$"(?:[^"\\]|\\.)*"|"[^"]*"|\\\S|[^\\#'"])*)\\\s*""")


@dataclass(frozen=True)
class RuleFile:
    """What could be read of a file. With any error, the grammar lacks the faulty lines."""

    source: str
    lines: list[str]
    grammar: Grammar
    # By rule, its line, counted from 1.
    places: np.ndarray
    # The line of each directive, by its key in `Grammar.comments`.
    directives: dict[str, int]
    errors: list[InputError]
    warnings: list[InputError]


def scan_rules(text: str, source: str, trees: bool = True, fast: bool = True) -> RuleFile:
    """Read all that can be read. Only a file that is too new or cut short raises an error.

    Without `fast` every line goes through lark, which is what the fast path is tested against.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _Reader(text.removeprefix("\ufeff"), source).read(trees, fast)


class _Reader:
    """A row is the index of a line; a key is a rule's text, or a directive such as "%voice a"."""

    def __init__(self, text: str, source: str) -> None:
        self.text = text
        self.source = source
        self.lines = text.split("\n")
        self.header = Header()
        self.notes = Comments()
        self.errors: list[InputError] = []
        self.warnings: list[InputError] = []
        self.keys: dict[int, str] = {}
        # The row, key and text of the comments that end a line.
        self.beside: list[tuple[int, str, str]] = []
        self.pinned: set[str] = set()
        self.forbidden: list[str] = []
        self.steps: list[str] = []

    def read(self, with_trees: bool, fast: bool) -> RuleFile:
        openers = np.array([line.lstrip()[:1] for line in self.lines])
        directives = np.flatnonzero(openers == "%").tolist()
        tree_rows = openers == "("
        tree_rows[: check_frame(self.lines, directives, self.source)] = False
        voices, dialect = self._read_directives(directives)
        rule_rows = ~np.isin(openers, ("", "#", "%")) & ~tree_rows
        table = self._read_rules(rule_rows, dialect, fast)
        self._read_comments(np.flatnonzero(openers == "#").tolist(), table)
        trees = self._read_trees(np.flatnonzero(tree_rows).tolist()) if with_trees else ()
        grammar, places = self._assemble(table, voices)
        for faults in (self.errors, self.warnings):
            faults.sort(key=lambda fault: (fault.line or 0, fault.column or 0))
        return RuleFile(
            self.source,
            self.lines,
            replace(grammar, trees=trees),
            places[0],
            {key: row + 1 for row, key in self.keys.items() if key.startswith("%")},
            self.errors,
            self.warnings,
        )

    def error(self, message: str, line: int, column: int) -> None:
        self.errors.append(InputError(message, self.source, line, column, self.lines[line - 1]))

    def warn(self, message: str, line: int, column: int) -> None:
        self.warnings.append(InputError(message, self.source, line, column, self.lines[line - 1]))

    def _fail(self, fault: Fault, row: int) -> None:
        self.error(fault.message, row + fault.line, fault.column)

    def _read_directives(self, rows: list[int]) -> tuple[tuple[Voice, ...], Dialect]:
        """Settings come first, wherever they stand: the voices decide how labels are read."""
        parsed = []
        for row in rows:
            try:
                statement, comment = parse_statement(self.lines[row])
                if statement.data == "setting":
                    self.keys[row] = self.header.read(statement)
                parsed.append((row, statement, comment))
            except Fault as fault:
                self._fail(fault, row)
        voices = tuple(self.header.voices.values()) or (Voice(),)
        dialect = Dialect.of(voices)
        for row, statement, comment in parsed:
            try:
                if row not in self.keys:
                    self.keys[row] = self._read_directive(statement, dialect)
                self.beside.append((row, self.keys[row], comment))
            except Fault as fault:
                self._fail(fault, row)
        return voices, dialect

    def _read_directive(self, statement: Syntax, dialect: Dialect) -> str:
        first = statement.children[0]
        if statement.data == "start_symbol":
            self.header.set(first, "start", plain_label(first, dialect))
            return "%start"
        if statement.data == "step":
            self.steps.append(first.removeprefix("%step").strip())
            return f"%step {self.steps[-1]}"
        patterns = read_patterns(statement, dialect)
        self.forbidden += patterns
        return f"%forbid {patterns[0]}"

    def _read_rules(self, rows: np.ndarray, dialect: Dialect, fast: bool) -> Table:
        """The rules on the lines of a mask, in the order of the file."""
        spans = self._continued(rows)
        free = rows.copy() if fast else np.zeros_like(rows)
        for first, last in spans.items():
            free[first : last + 1] = rows[first + 1 : last + 1] = False
        deep = self.header.fields.get("model") == "pmpg"
        depth = rule_fast.DEEP if deep else rule_fast.SHALLOW
        matches = rule_fast.match_lines(self.text, dialect, depth, free)
        if any(matches.comments):
            beside = zip(matches.rows.tolist(), matches.rules, matches.comments, strict=True)
            self.beside += (entry for entry in beside if entry[2])
        columns = np.fromiter(map(len, matches.rules), np.int64, len(matches.rules)) + 3
        places = np.stack([matches.rows + 1, columns])
        table = Table(matches.rules, matches.counts, matches.factors, places)

        rows[matches.rows] = False
        entries: list[Entry] = []
        for row in np.flatnonzero(rows).tolist():
            if len(self.errors) >= MAX_SYNTAX_ERRORS:
                self.error("too many errors; the rest of the file was not read", row + 1, 1)
                break
            entries += self._read_statement(row, spans.get(row, row), dialect)
        return _joined(table, entries) if entries else table

    def _continued(self, rows: np.ndarray) -> dict[int, int]:
        """The first and last row of each statement that has a line with a final backslash."""
        spans: dict[int, int] = {}
        if not re.search(r"\\[^\S\n]*$", self.text, re.M):
            return spans
        first = None
        for row in np.flatnonzero(rows).tolist():
            if first is not None:
                spans[first] = row
            if not _CONTINUED.fullmatch(self.lines[row]):
                first = None
            elif row + 1 < len(rows) and rows[row + 1]:
                first = row if first is None else first
            else:
                first = None
                message = "this backslash continues the rule, but nothing follows; remove it"
                self.warn(message, row + 1, len(self.lines[row].rstrip()))
        return spans

    def _read_statement(self, first: int, last: int, dialect: Dialect) -> list[Entry]:
        try:
            statement, comment = parse_statement("\n".join(self.lines[first : last + 1]))
            if statement is None:
                return []
            if statement.data not in ("rule", "condition"):
                raise Fault.at(statement, "a directive starts its line")
            entries = list(read_entries(statement, dialect))
        except Fault as fault:
            self._fail(fault, first)
            return []
        self.keys[first] = entries[0].rule
        self.beside.append((first, entries[0].rule, comment))
        self.pinned.update(entry.rule for entry in entries if entry.pinned)
        return [entry._replace(line=first + entry.line) for entry in entries]

    def _read_comments(self, rows: list[int], table: Table) -> None:
        """Give each comment line to the statement below it, or to the file's opening or end."""
        for _, key, comment in sorted(self.beside):
            self.notes.add_beside(key, comment)
        if not rows:
            return
        rule_rows = table.places[0] - 1
        others = [row for row, key in self.keys.items() if key != "%format"]
        owners = sorted([*rule_rows.tolist(), *others])
        opening = owners[0] if owners else 0
        while opening and self.lines[opening - 1].lstrip().startswith("#"):
            opening -= 1
        blocks: dict[str, list[str]] = {}
        for row in rows:
            below = bisect_left(owners, row)
            if below == len(owners):
                key = CLOSING
            else:
                owner = owners[below]
                key = self.keys.get(owner) or table.rules[rule_rows.searchsorted(owner)]
            blocks.setdefault(OPENING if row < opening else key, []).append(self.lines[row])
            if re.match(r"\s*# -> '", self.lines[row]):
                self.warn(r"this line is a comment; the label # is written \#", row + 1, 1)
        for key, block in blocks.items():
            self.notes.add_above(key, block)

    def _read_trees(self, rows: list[int]) -> tuple[Tree, ...]:
        trees = []
        for row in rows:
            try:
                trees.append(read_tree(self.lines[row], self.source, row + 1))
            except InputError as error:
                self.errors.append(error)
        return tuple(trees)

    def _assemble(self, table: Table, voices: tuple[Voice, ...]) -> tuple[Grammar, np.ndarray]:
        fields = self.header.fields
        declared = "weights" in fields
        if not declared:
            fields["weights"] = rule_table.infer_weights(table)
        weights = fields["weights"]
        rule_table.fill_counts(table, weights, self.error, self.warn)
        table = rule_table.merge_repeats(table, weights, self.error, self.warn)
        if not table.rules and not self.errors:
            message = "there are no rules here; a rule looks like NP -> DT NN"
            self.errors.append(InputError(message, self.source))
        fields.setdefault("start", Rule.parse(table.rules[0]).label if table.rules else ROOT)
        grammar = Grammar(
            tuple(table.rules),
            table.counts,
            table.factors,
            voices=voices,
            forbidden=tuple(dict.fromkeys(self.forbidden)),
            pinned=frozenset(self.pinned),
            steps=tuple(self.steps),
            **vars(self.notes),
            **fields,
        )
        # A line that could not be read would make the sum of its left side look wrong too.
        if weights == "probabilities" and not self.errors:
            if declared:
                rule_table.check_sums(grammar, table.places, self.warn, "they are used as they are")
            else:
                remedy = "make that 1, or if these are counts add the line %weights counts"
                rule_table.check_sums(grammar, table.places, self.error, remedy)
        return grammar, table.places


def _joined(table: Table, entries: list[Entry]) -> Table:
    rules, counts, factors, _, lines, columns = zip(*entries, strict=True)
    both = Table(
        [*table.rules, *rules],
        np.hstack([table.counts, np.transpose(counts)]),
        np.hstack([table.factors, np.transpose(factors)]),
        np.hstack([table.places, [lines, columns]]),
    )
    return both.take(np.argsort(both.places[0], kind="stable"))

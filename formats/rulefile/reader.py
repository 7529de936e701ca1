"""One pass over a rule file, which gathers its grammar and everything that is wrong with it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import Any

import numpy as np

from grammarlab.errors import InputError
from grammarlab.formats.rulefile import comments
from grammarlab.formats.rulefile.fast import match_lines
from grammarlab.formats.rulefile.frame import check_frame
from grammarlab.formats.rulefile.header import FORMAT, Header, mutations_in, usage
from grammarlab.formats.rulefile.meaning import UNTYPED, Dialect, Fault
from grammarlab.formats.rulefile.weights import Report, Weigher, check_sums, infer_weights
from grammarlab.grammar import Grammar, Provenance, Settings
from grammarlab.grammar.rules import Gap, Rule
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.tree import ROOT, Tree

# Past this many the text is hardly a rule file, and reading on would only take long.
MAX_SYNTAX_ERRORS = 200

_CONTINUED = re.compile(r"""(?>(?:'[^']*'|\$"(?:[^"\\]|\\.)*"|"[^"]*"|\\\S|[^\\#'"])*)\\\s*""")
# NLTK allows a space in `% start`.
_DIRECTIVE = re.compile(r"\s*%(\s*start\b|forbid\b|step\b)?")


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


def scan_rules(text: str, source: str, trees: bool = True, fast: bool = True) -> RuleFile:
    """Read all that can be read. Only a file that is too new, cut or re-encoded raises an error.

    Without `fast` every line goes through lark, which is what the fast path is tested against.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _Reader(text.removeprefix("\ufeff"), source, fast).read(trees)


def read_line(text: str, dialect: Dialect, fast: bool = True) -> tuple[list[Rule], bool, str]:
    """A line's alternatives, whether it has a weight, and its comment."""
    if fast and "\n" not in text and (matches := match_lines([text.lstrip()], dialect)).rules:
        return matches.rules, bool((matches.weights != UNTYPED).any()), matches.comments[0]
    from grammarlab.formats.rulefile.lines import read_statement

    entries, comment = read_statement(text, dialect)
    is_weighted = any(e.pinned or (np.array(e.weights) != UNTYPED).any() for e in entries)
    return [entry.rule for entry in entries], is_weighted, comment


class _Reader:
    """A row is the index of a line, and a key names a directive in `Grammar.comments`."""

    def __init__(self, text: str, source: str, fast: bool) -> None:
        self.source, self.fast = source, fast
        self.lines = text.split("\n")
        self.header = Header()
        self.errors: list[InputError] = []
        self.warnings: list[InputError] = []
        self.keys: dict[int, str] = {}
        self.comments: dict[str, Comment] = defaultdict(Comment)
        self.forbidden: list[Rule] = []
        self.log: list[str] = []

    def read(self, with_trees: bool) -> RuleFile:
        openers = np.array([line.lstrip()[:1] for line in self.lines])
        directives = np.flatnonzero(openers == "%").tolist()
        is_tree = openers == "("
        is_tree[: check_frame(self.lines, directives, self.source)] = False
        self._read_directives(directives)
        is_rule = (openers != "") & (openers != "#") & (openers != "%") & ~is_tree
        typed, columns = self._read_rules(is_rule)
        typed = self._read_comments(np.flatnonzero(openers == "#").tolist(), typed)
        grammar = self._assemble(typed, columns)
        if with_trees:
            grammar = replace(grammar, trees=self._read_trees(np.flatnonzero(is_tree).tolist()))
        for faults in (self.errors, self.warnings):
            faults.sort(key=lambda fault: (fault.line or 0, fault.column or 0))
        places = {key: row + 1 for row, key in self.keys.items()}
        return RuleFile(self.source, self.lines, grammar, places, self.errors, self.warnings)

    def _at(self, message: str, line: int, column: int) -> InputError:
        """The column 0 stands for the weight on a line that the fast path took."""
        text = self.lines[line - 1]
        column = column or (text.index(" [") + 3 if " [" in text.partition(" #")[0] else 1)
        return InputError(message, self.source, line, column, text)

    def _fail(self, fault: Fault, row: int) -> None:
        self.errors.append(self._at(fault.message, row + fault.line, fault.column))

    def _read_directives(self, rows: list[int]) -> None:
        """Settings come first, wherever they stand: the voices decide how labels are read."""
        openings = {row: _DIRECTIVE.match(self.lines[row]) for row in rows}
        for row in sorted(rows, key=lambda row: bool(openings[row][1])):
            line, name, end = self.lines[row], openings[row][1], openings[row].end()
            try:
                if name == "step":
                    self.log.append(line[end:].strip())
                    key, comment = f"%step {self.log[-1]}", ""
                elif name:
                    key, comment = self._read_labels(
                        f"%{name.strip()}", line[end:].rjust(len(line))
                    )
                else:
                    text, mark, comment = line.partition("#")
                    key, comment = self.header.read(text), mark + comment
            except Fault as fault:
                self._fail(fault, row)
                continue
            self.keys[row] = key
            self.comments[key] = comments.merged(self.comments[key], comments.read_beside(comment))

    def _read_labels(self, name: str, text: str) -> tuple[str, str]:
        """The key and the comment of a %start or a %forbid."""
        column = len(text) - len(text.lstrip()) + 1
        dialect = self.header.dialect._replace(dots=Gap.ANY)
        rules, is_weighted, comment = read_line(text, dialect, self.fast)
        if not rules or is_weighted or (name == "%start" and rules != [Rule(rules[0].label)]):
            raise Fault(usage(name), 1, column)
        if any(rule.ancestors or rule.is_step for rule in rules):
            raise Fault(r"a ban is on whole phrases, without ^, siblings or (...)", 1, column)
        if name == "%start":
            self.header.set("start", rules[0].label, column)
            return name, comment
        self.forbidden += rules
        return f"%forbid {rules[0]}", comment

    def _read_rules(self, is_rule: np.ndarray) -> tuple[RuleTable, np.ndarray]:
        """The lines of a mask as they were typed, in their order, and the column of each."""
        dialect, spans = self.header.dialect, self._continued(is_rule)
        is_free = is_rule & self.fast
        for first, last in spans.items():
            is_free[first : last + 1] = is_rule[first + 1 : last + 1] = False
        matches = match_lines(list(compress(self.lines, is_free.tolist())), dialect)
        rows = np.flatnonzero(is_free)[matches.taken]
        table = _table(matches.rules, matches.weights, matches.comments, lines=rows + 1)
        is_rule[rows] = False
        if not is_rule.any():
            return table, np.zeros(len(table), int)
        others, columns = self._read_statements(np.flatnonzero(is_rule).tolist(), spans, dialect)
        both = table.followed_by(others)
        order = np.argsort(both.lines, kind="stable")
        return both.take(order), np.array([0] * len(table) + columns, int)[order]

    def _read_statements(
        self, rows: list[int], spans: dict[int, int], dialect: Dialect
    ) -> tuple[RuleTable, list[int]]:
        # Importing lark and building its parser takes longer than the fast path does for a file.
        from grammarlab.formats.rulefile.lines import read_statement

        entries, beside = [], []
        for row in rows:
            if len(self.errors) >= MAX_SYNTAX_ERRORS:
                self._fail(Fault("too many errors; the rest of the file was not read"), row)
                break
            text = "\n".join(self.lines[row : spans.get(row, row) + 1])
            try:
                found, comment = read_statement(text, dialect)
            except Fault as fault:
                self._fail(fault, row)
                continue
            entries += (entry._replace(line=row + entry.line) for entry in found)
            beside += (comment if entry is found[0] else "" for entry in found)
        rules, weights, pinned, lines, columns = list(zip(*entries, strict=True)) or [()] * 5
        numbers = np.array(weights).reshape(-1, 2, len(dialect.voices))
        return _table(rules, numbers, beside, pinned=pinned, lines=lines), list(columns)

    def _continued(self, is_rule: np.ndarray) -> dict[int, int]:
        """The first and last row of each statement that has a line with a final backslash."""
        spans: dict[int, int] = {}
        firsts: dict[int, int] = {}
        for row in [row for row, line in enumerate(self.lines) if "\\" in line]:
            if not is_rule[row] or not _CONTINUED.fullmatch(self.lines[row]):
                continue
            if row + 1 < len(is_rule) and is_rule[row + 1]:
                firsts[row + 1] = firsts.get(row, row)
                spans[firsts[row + 1]] = row + 1
            else:
                message = "this backslash continues the rule, but nothing follows; remove it"
                self.warnings.append(self._at(message, row + 1, len(self.lines[row].rstrip())))
        return spans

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
                self.warnings.append(self._at(message, row + 1, 1))
        column = list(typed.comments)
        for key, block in blocks.items():
            if isinstance(key, str):
                self.comments[key] = self.comments[key]._replace(above=tuple(block))
            else:
                column[key] = column[key]._replace(above=tuple(block))
        return typed.with_columns(comments=tuple(column))

    def _read_trees(self, rows: list[int]) -> tuple[Tree, ...]:
        from grammarlab.formats.treebank.brackets import read_tree

        trees = []
        for row in rows:
            try:
                trees.append(read_tree(self.lines[row], self.source, row + 1))
            except InputError as error:
                self.errors.append(error)
        return tuple(trees)

    def _assemble(self, typed: RuleTable, columns: np.ndarray) -> Grammar:
        def reporter(faults: list[InputError]) -> Report:
            return lambda message, row: faults.append(
                self._at(message, int(typed.lines[row]), int(columns[row]))
            )

        given, log = self.header.fields, tuple(self.log)
        is_declared, is_current = "weights" in given, given.get("format") == FORMAT
        kind = given.setdefault("weights", infer_weights(typed))
        error, warn = reporter(self.errors), reporter(self.warnings)
        table = Weigher(typed, kind, is_current, error, warn).table()
        if not table and not self.errors:
            message = "there are no rules here; a rule looks like NP -> DT NN"
            self.errors.append(InputError(message, self.source))
        mutations = given.get("mutations", () if is_current else mutations_in(log))
        grammar = Grammar(
            table,
            given.get("start") or (table[int(table.is_pattern.argmin())].label if table else ROOT),
            self.header.voices,
            Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given}),
            tuple(dict.fromkeys(self.forbidden)),
            tuple(sorted(item for item in self.comments.items() if item[1])),
            Provenance(log, given.get("cleaning", ()), mutations),
        )
        # A line that could not be read would make the sum of its left side look wrong too.
        if kind == "probabilities" and not self.errors:
            remedy = "make that 1, or if these are counts add the line %weights counts"
            report, remedy = (warn, "they are used as they are") if is_declared else (error, remedy)
            check_sums(grammar, lambda text, rule: report(text, typed.rows.index(rule)), remedy)
        return grammar


def _table(rules: Sequence[Rule], weights: np.ndarray, beside: list[str], **more: Any) -> RuleTable:
    notes = {text: comments.read_notes(text) for text in set(beside)}
    remarks, uses, origins = list(zip(*map(notes.__getitem__, beside), strict=True)) or [()] * 3
    counts, factors = weights.transpose(1, 2, 0)
    return RuleTable.of(
        rules, counts, factors=factors, comments=remarks, uses=uses, origins=origins, **more
    )

"""One pass over a rule file, which gathers its grammar and everything that is wrong with it."""

from __future__ import annotations

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import count
from operator import itemgetter

import numpy as np

from grammarlab.errors import InputError
from grammarlab.formats.rulefile import comments, including
from grammarlab.formats.rulefile.frame import check_frame, check_marks
from grammarlab.formats.rulefile.header import FORMAT, Header, mutations_in, usage
from grammarlab.formats.rulefile.ledger import OPENING, read_ledger
from grammarlab.formats.rulefile.lines import Entry, LineReader, Weight
from grammarlab.formats.rulefile.meaning import UNTYPED, Fault
from grammarlab.formats.rulefile.sets import read_set, set_faults
from grammarlab.formats.rulefile.shorthand import doubtful_empties
from grammarlab.formats.rulefile.weights import Report, Weigher, check_sums, infer_weights
from grammarlab.formats.upgrading import USUAL_TAGS_SINCE, upgraded_grammar
from grammarlab.grammar import Directives, Grammar, Provenance
from grammarlab.grammar.expansion import expanded
from grammarlab.grammar.rules import Gap, Rule
from grammarlab.grammar.sets import members
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.tree import ROOT, Tree

# Past this many the text is hardly a rule file, and reading on would only take long.
MAX_SYNTAX_ERRORS = 200
# The first format with ?, *, + and empty rules.
_SHORTHAND = 3

CONTINUED = re.compile(
    r"""(?>(?:\w'+\s|'[^']*'|\$"(?:[^"\\]|\\.)*"|"[^"]*"|\\\S|[^\\#'"])*)\\\s*"""
)
# NLTK allows a space in `% start`.
_DIRECTIVE = re.compile(r"\s*%(\s*start\b|forbid\b|step\b|set\b)?")
_FEATURES = re.compile(r"\w\[\s*(?:[+-][^\W\d]|[\w*]+\s*=|\])|[\w\]]/\?\w")
_TEXT = re.compile(r"""\\.|'[^'\n]*'|"[^"\n]*"|#.*""")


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
    # The files below it. Their lines and faults are in its own grammar and lists too.
    included: tuple[RuleFile, ...] = ()


def scan_rules(
    text: str, source: str, trees: bool = True, included: Sequence[including.Text] = ()
) -> RuleFile:
    """Read all that can be read, on top of the `included` files, which `formats.load` finds.

    Only a file that is too new, cut, re-encoded or half merged raises an error.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    header = Header()
    readers: list[_Reader] = []
    for own, name in (*included, (text.removeprefix("\ufeff"), source)):
        check_marks(own, name)
        if has_features(own):
            return _feature_file(own, name, bool(included))
        readers.append(_Reader(own, name, header, readers))
    files: list[RuleFile] = []
    for reader in readers:
        files.append(reader.read(trees, tuple(files)))
    return files[-1]


def has_features(text: str) -> bool:
    """Whether it is one of NLTK's feature grammars."""
    if text.startswith("%format") or not _FEATURES.search(text):
        return False
    return bool(_FEATURES.search(_TEXT.sub(" ", text))) and "\n%format" not in text


def _feature_file(text: str, source: str, is_among_others: bool) -> RuleFile:
    from grammarlab.formats.rulefile.fcfg import read_fcfg  # NLTK is slow to import.

    if is_among_others:
        message = "a feature grammar cannot include or be included; join the files into one"
        raise InputError(message, source)
    lines = text.split("\n")
    grammar, errors, warnings = read_fcfg(lines, source)
    places = {"%start": grammar.features.start.line} if grammar.features else {}
    return RuleFile(source, lines, grammar, places, errors, warnings)


def read_statement(text: str, reader: LineReader) -> list[tuple[Entry, int]]:
    """Each alternative, however it is typed, with the offset of its weight or its right side."""
    if "\n" not in text:
        with suppress(Fault):
            return [(reader.read(text.strip()), 0)]
    # Importing lark and building its parser takes longer than reading a whole clean file.
    from grammarlab.formats.rulefile.syntax import respell

    entries, start = [], 0
    try:
        lines = respell(text, reader.is_shorthand)
        for line, start, offset in lines:  # noqa: B007 (a fault is placed after `start`)
            entries.append((reader.read(line), offset))
    except Fault as fault:
        fault.offset = fault.offset or max(start, text.find(fault.token, start))
        raise
    return entries


class _Reader:
    """A row is the index of a line, and a key names a directive in `Grammar.comments`."""

    def __init__(self, text: str, source: str, header: Header, readers: list[_Reader]) -> None:
        """Read the directives into the `header`, which it shares with the other files' readers."""
        self.source, self.readers = source, readers
        self.lines = text.split("\n")
        self.header = header
        self.errors: list[InputError] = []
        self.warnings: list[InputError] = []
        self.keys: dict[int, str] = {}
        self.comments: dict[str, Comment] = defaultdict(Comment)
        self.forbidden: list[Rule] = []
        self.log: list[str] = []
        # By its place among the typed rules, the column of a rule that is not alone on its line.
        self.columns: dict[int, int] = {}
        self.typed = RuleTable.of()
        self.rows: dict[str, list[int]] = {"": [], "#": [], "%": [], "(": [], "rule": []}
        rows, statements = self.rows, self.rows["rule"]
        for row, line in enumerate(self.lines):
            rows.get(line.lstrip()[:1], statements).append(row)
        self.recorded = {r: self.lines[r] for r in rows["%"] if OPENING.match(self.lines[r])}
        self.includes = [row for row in rows["%"] if including.INCLUDE.match(self.lines[row])]
        if self.includes and not readers:
            raise self._at(including.NO_FOLDER, self.includes[0], 0)
        directives = sorted({*rows["%"]}.difference(self.recorded, self.includes))
        self.first_tree = bisect(rows["("], check_frame(self.lines, directives, source))
        header.begin_file()
        # A ban may name a set of any of the files, so it waits until all have been opened.
        self.bans = [row for row in directives if _DIRECTIVE.findall(self.lines[row]) == ["forbid"]]
        self._read_directives(sorted({*directives}.difference(self.bans)))
        self.version = header.fields.pop("format", FORMAT if readers else None)

    def read(self, with_trees: bool, below: tuple[RuleFile, ...]) -> RuleFile:
        version = {"format": self.version} if self.version else {}
        self.header = replace(self.header, fields=self.header.fields | version)
        rows, under = self.rows, below[-1] if below else None
        self._read_directives(self.bans)
        typed = self._read_rules(sorted(rows["rule"] + rows["("][: self.first_tree]))
        self.typed = self._read_comments(rows["#"], self._check_sets(typed))
        if under:
            rules = including.making_way(under.grammar.rules, self.typed)
            under = replace(under, grammar=replace(under.grammar, rules=rules))
        grammar = self._assemble(self.typed, under.grammar if under else None)
        damaged = self.errors.append
        ledger = read_ledger(self.recorded, lambda text, row: damaged(self._at(text, row, 0)))
        grammar = replace(grammar, ledger=ledger)
        if self.header.fields.get("format", USUAL_TAGS_SINCE) < USUAL_TAGS_SINCE:
            grammar = upgraded_grammar(grammar)
        if with_trees:
            grammar = replace(grammar, trees=self._read_trees(rows["("][self.first_tree :]))
        if len(self.readers) > 1:
            grammar = grammar.with_columns(files=(self.source,) * len(grammar.rules))
        if under:
            grammar = including.stacked(under.grammar, replace(grammar, including=self.source))
            self.errors += under.errors
            self.warnings += under.warnings
        if self is self.readers[-1]:
            grammar = self._finish(grammar)
        for faults in (self.errors, self.warnings):
            faults.sort(
                key=lambda f: (f.source != self.source, f.source, f.line or 0, f.column or 0)
            )
        places = {key: row + 1 for row, key in self.keys.items()}
        return RuleFile(self.source, self.lines, grammar, places, self.errors, self.warnings, below)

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
        for row in sorted(rows, key=lambda row: openings[row] not in ("", "set")):
            line, name = self.lines[row], openings[row]
            try:
                if name == "step":
                    self.log.append(line.partition(name)[2].strip())
                    key, comment = f"%step {self.log[-1]}", Comment()
                elif name == "set":
                    key, comment = self._read_set(line.partition(name)[2].rjust(len(line)))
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

    def _read_set(self, text: str) -> tuple[str, Comment]:
        named, remark = read_set(text)
        if f"%set {named.name}" not in self.comments:  # It replaces one of an included file.
            self.header.sets[named.name] = named
        if {*self.header.sets[named.name].members} != {*named.members}:
            message = f"an earlier line gives {named.name} other members; list all on one line"
            raise Fault(message, offset=text.find(named.name))
        return f"%set {named.name}", comments.read_beside(remark)

    def _check_sets(self, typed: RuleTable) -> RuleTable:
        """A rule that has a set's name for a label is the set's fault, and no second one."""
        places = {key: (one, row) for one in self.readers for row, key in one.keys.items()}
        for name, message, lines in set_faults(self.header.sets, typed, self.source):
            owner, row = places[f"%set {name}"]
            if owner is self or lines.any():
                self.errors.append(
                    owner._at(message, row, owner.lines[row].find(name, len("%set")))
                )
            typed = typed.with_columns(factors=np.where(lines, 1.0, typed.factors))
            typed = typed.with_columns(counts=np.where(lines, UNTYPED, typed.counts))
        return typed

    def _read_labels(self, name: str, text: str) -> tuple[str, Comment]:
        """The key and the comment of a %start or a %forbid."""
        offset = len(text) - len(text.lstrip())
        reader = LineReader(self.header.dialect._replace(dots=Gap.ANY))
        entries = [entry for entry, _ in read_statement(text, reader)]
        rules = [rule for rule, weight, _ in entries if weight == reader.unweighted]
        if name == "%start":
            rules = [rule for rule in rules if rule == Rule(str(rule.label))]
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
        lines, has_shorthand = self.lines, self.header.fields.get("format", FORMAT) >= _SHORTHAND
        all_lines = [line for one in self.readers for line in one.lines] if has_shorthand else ()
        reader = LineReader(self.header.dialect, all_lines)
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
        while CONTINUED.fullmatch(self.lines[last]):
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
            if re.fullmatch(r"\s*#include\s+\S+\s*", self.lines[row]):
                self.warnings.append(self._at("this line is a comment; write %include", row, 0))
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

    def _at_weight(self, message: str, place: int) -> InputError:
        row = int(self.typed.lines[place]) - 1
        bracket = self.lines[row].partition(" #")[0].find(" [")
        offset = self.columns.get(place) or (bracket + 2 if bracket > 0 else 0)
        return self._at(message, row, offset)

    def _assemble(self, typed: RuleTable, below: Grammar | None) -> Grammar:
        """This file's own lines."""

        def reporter(faults: list[InputError]) -> Report:
            return lambda message, place: faults.append(self._at_weight(message, place))

        given, log = self.header.fields, tuple(self.log)
        is_old = given.get("format") == 1
        kind = given.get("weights") or infer_weights(typed)
        if below and not below.rules.is_pattern.all():
            kind = below.settings.weights
        if below:
            typed = including.completed(typed, below.rules, kind != "none")
        error, warn = reporter(self.errors), reporter(self.warnings)
        for message, place in () if "format" in given else doubtful_empties(typed, self.lines):
            warn(message, place)
        table = Weigher(typed, kind, not is_old, error, warn).table()
        if self.errors:
            is_faulty = np.isin(table.lines, [fault.line or 0 for fault in self.errors])
            table = table.take(~(is_faulty & table.is_pattern))
        settings = {f.name: given[f.name] for f in fields(Directives) if f.name in given}
        settings["weights"] = kind
        mutations = given.get("mutations", mutations_in(log) if is_old else ())
        return Grammar(
            table,
            given.get("start", ROOT),
            self.header.voices,
            Directives(**settings),
            tuple(dict.fromkeys(self.forbidden)),
            tuple(sorted(item for item in self.comments.items() if item[1])),
            Provenance(log, given.get("cleaning", ()), mutations),
            sets=tuple(self.header.sets.values()),
        )

    def _finish(self, grammar: Grammar) -> Grammar:
        """What needs the lines of all the files."""
        given, table = self.header.fields, grammar.rules
        if table and "start" not in given:
            start = including.start_of([r.typed for r in self.readers])
            grammar = replace(grammar, start=members(start)[0])

        def report(message: str, rule: Rule) -> None:
            reader = next(one for one in reversed(self.readers) if rule in one.typed)
            faults.append(reader._at_weight(message, reader.typed.position(rule)))

        # A line that could not be read would make the sum of its left side look wrong too.
        if grammar.settings.weights == "probabilities" and not self.errors:
            faults = self.errors
            remedy = "make that 1, or if these are counts add the line %weights counts"
            if "weights" in given:
                faults, remedy = self.warnings, "they are used as they are"
            check_sums(grammar, report, remedy)
        try:
            grammar = expanded(grammar)
        except InputError as fault:
            reader = next((one for one in self.readers if one.source == fault.source), self)
            self.errors.append(reader._at(fault.message, (fault.line or 1) - 1, 0))
        if not grammar.rules and not self.errors:
            message = "there are no rules here; a rule looks like NP -> DT NN"
            self.errors.append(InputError(message, self.source))
        return grammar


def _table(entries: list[Entry], voices: int, lines: np.ndarray) -> RuleTable:
    rules, weights, notes = (list(map(itemgetter(i), entries)) for i in range(3))
    distinct: dict[Weight, int] = defaultdict(count().__next__)
    which = np.fromiter(map(distinct.__getitem__, weights), int)
    numbers = np.array([*distinct], float).reshape(-1, 2 * voices + 1)[which].T
    remarks, uses, origins, is_detail = (list(map(itemgetter(i), notes)) for i in range(4))
    return RuleTable.of(
        rules,
        numbers[:-1:2],
        factors=numbers[1::2],
        pinned=numbers[-1] > 0,
        uses=uses,
        is_detail=is_detail,
        lines=lines,
        comments=remarks,
        origins=origins,
    )

"""CoNLL-U, the format of Universal Dependencies: as trees, as sentences to parse, and as output."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby
from typing import NamedTuple

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_dict_value, parse_id_value, parse_int_value
from conllu.serializer import serialize_field

from grammarlab.errors import InputError
from grammarlab.formats.treebank.reading import Raw, Reading, spelled
from grammarlab.tokenization import Excerpt
from grammarlab.tree import Sentence, Tree
from grammarlab.tree.dependencies import (
    LIFTED,
    NO_HEAD,
    Converted,
    Dependencies,
    as_dependencies,
    as_phrases,
    top_down,
)
from grammarlab.tree.morphology import Morphology, morphology

_ID, _FORM, _UPOS, _FEATS, _HEAD, _DEPREL, _MISC = map(
    DEFAULT_FIELDS.index, ("id", "form", "upos", "feats", "head", "deprel", "misc")
)
_NOTHING = "_"
_UNKNOWN_POS = "X"
_FIRST_ROW = re.compile(r" *[0-9][-.0-9]*(?:(?:\t[^\t]*){6}|(?: +\S+){5} +[0-9_]+(?: +\S+){3} *\Z)")


class _Row(NamedTuple):
    """A word's line: its number in the file, and its ten columns."""

    line: int
    cells: list[str]


class Entry(Excerpt):
    """A sentence of a CoNLL-U file, with all its `lines`. Its words have one of the `rows` each."""

    lines: dict[int, str]
    rows: list[_Row]


def is_row(line: str) -> bool:
    return bool(_FIRST_ROW.match(line))


def sniffed(lines: Iterable[str]) -> tuple[bool, Iterator[str]]:
    """Whether these lines are CoNLL-U, and all of them again."""
    seen, rest = [], iter(lines)
    for line in rest:
        seen.append(line)
        if line.strip()[:1] not in "#":
            break
    return any(map(is_row, seen[-1:])), chain(seen, rest)


def read(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    for block in _blocks(lines):
        try:
            yield _raw(_entry(block, source, tagged=True), source, reading)
        except InputError as fault:
            yield fault


def read_entries(lines: Iterable[str], source: str, tagged: bool) -> Iterator[Entry]:
    """The words, and if `tagged` their tags, where a sentence has them all. Heads are not read.

    Where no word has features, the tags are bare parts of speech, and the parser guesses them.
    """
    return (_entry(block, source, tagged) for block in _blocks(lines))


def _blocks(lines: Iterable[str]) -> Iterator[dict[int, str]]:
    """Each sentence's lines by number. Comments that stand apart go with the next sentence."""
    block: dict[int, str] = {}
    for is_text, run in groupby(enumerate(lines, 1), lambda item: bool(item[1].strip())):
        if is_text:
            block |= {number: line.strip(" \t\r") for number, line in run}
        if not all(line.startswith("#") for line in block.values()):
            yield block
            block = {}


def _entry(block: dict[int, str], source: str, tagged: bool) -> Entry:
    rows: list[_Row] = []
    for number, line in block.items():
        if line.startswith("#"):
            continue
        cells = [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else line.split()
        if len(cells) != len(DEFAULT_FIELDS) or not all(cells):
            message = (
                f"a line of CoNLL-U has 10 columns, but this has {sum(map(bool, cells))}; "
                "put one tab between columns, and _ in an empty one"
            )
            raise InputError(message, source, number)
        try:
            place = parse_id_value(cells[_ID])
        except ParseException:
            place = None
        if place == len(rows) + 1:
            rows.append(_Row(number, cells))
        elif not isinstance(place, tuple):  # That is a multiword token or an empty node.
            message = (
                f"expected word {len(rows) + 1}, not {cells[_ID][:40]}; number the words from 1, "
                "and put a blank line between sentences"
            )
            raise InputError(message, source, number)
        block[number] = "\t".join(cells)
    if not rows:
        raise InputError("this sentence has no word 1; add its words", source, min(block))
    has_tags = tagged and all(row.cells[_UPOS] != _NOTHING for row in rows)
    has_features = any(row.cells[_FEATS] != _NOTHING for row in rows)
    tags = (_tag(row) if has_features else spelled(row.cells[_UPOS]) for row in rows)
    entry = Entry([spelled(row.cells[_FORM]) for row in rows], tags if has_tags else None)
    entry.line, entry.lines, entry.rows = min(block), block, rows
    return entry


def _tag(row: _Row) -> str:
    return _tag_of(row.cells[_UPOS], row.cells[_FEATS])


@lru_cache(maxsize=1 << 13)
def _tag_of(pos: str, listed: str) -> str:
    features = {name: value for name, value in (parse_dict_value(listed) or {}).items() if value}
    return spelled(Morphology(_UNKNOWN_POS if pos == _NOTHING else pos, features).tag)


def _raw(entry: Entry, source: str, reading: Reading) -> Raw:
    tags = tuple(map(_tag, entry.rows))
    relations = tuple(spelled(row.cells[_DEPREL]) for row in entry.rows)
    dependencies = Dependencies(entry.words, tags, _heads(entry.rows, source), relations)
    phrases = as_phrases(dependencies)
    tree = Converted(*phrases)
    tree.dependencies, tree.given = dependencies, entry
    changes = [f"took {_UNKNOWN_POS} for a missing part of speech"] * (not entry.tags)
    # Trees that are read without limits are not learned from, and are scored by their own arcs.
    if reading.check_limits and any(LIFTED in node.label for node in phrases.subtrees()):
        changes.append("lifted crossing arcs")
        if as_dependencies(phrases).heads != dependencies.heads:
            changes.append("lifted an arc that its label cannot put back")
    # A word brings at most its tag, its class, a phrase and a relation.
    size = 4 * len(tags) + 1
    return Raw(tree, entry.line, size, lemmas_apart=True, changes=tuple(changes))


def _heads(rows: list[_Row], source: str) -> tuple[int, ...]:
    heads: list[int] = []
    for line, cells in rows:
        try:
            head = parse_int_value(cells[_HEAD])
        except ParseException:
            head = None
        if head is None or not 0 <= head <= len(rows):
            fault = (
                f"has the head {cells[_HEAD][:40]}, which is no word of its sentence; "
                f"write a number from 1 to {len(rows)} in column 7, or 0 for the root"
            )
        elif head == 0 and NO_HEAD in heads:
            fault = f"is a second root, beside word {heads.index(NO_HEAD) + 1}; give one a head"
        elif cells[_DEPREL] == _NOTHING or LIFTED in cells[_DEPREL]:
            fault = f"has the relation {cells[_DEPREL][:40]}; name one, such as dep, in column 8"
        else:
            heads.append(head - 1)
            continue
        raise InputError(f"the word {cells[_FORM][:40]!r} {fault}", source, line)
    if loose := set(range(len(heads))) - set(top_down(heads)):
        word = min(loose)
        for _ in loose:  # It may only hang from the cycle.
            word = heads[word]
        line, cells = rows[word]
        message = (
            f"the heads of the word {cells[_FORM][:40]!r} lead back to it; correct one of them"
        )
        raise InputError(message, source, line)
    return tuple(heads)


def written(sentence: Sentence, tree: Tree) -> str:
    """A parse's lines, each with its end. An `Entry` keeps all that the parser did not choose."""
    _, tags, heads, relations = as_dependencies(tree)
    lines, rows = (sentence.lines, sentence.rows) if isinstance(sentence, Entry) else _new(sentence)
    lines = dict(lines)
    for (line, given), tag, head, relation in zip(rows, tags, heads, relations, strict=True):
        cells = list(given)
        if sentence.tags is None or not isinstance(sentence, Entry):
            pos, features = morphology(tag) or (tag, {})
            ordered = dict(sorted(features.items(), key=lambda item: item[0].lower()))
            cells[_UPOS], cells[_FEATS] = _plain(pos), _plain(serialize_field(ordered))
        cells[_HEAD], cells[_DEPREL] = str(head + 1), _plain(relation)
        lines[line] = "\t".join(cells)
    return "".join(f"{line}\n" for line in lines.values())


def _new(sentence: Sentence) -> tuple[dict[int, str], list[_Row]]:
    """The line of its text, and rows that hold its words and their spacing."""
    typed = getattr(sentence, "typed", ())
    rows, text = [], "# text = "
    for number, word in enumerate(typed or [f"{word} " for word in sentence.words], 1):
        cells, is_spaced = [_NOTHING] * len(DEFAULT_FIELDS), word.endswith(" ")
        cells[_ID], cells[_FORM] = str(number), _plain(word) or _NOTHING
        cells[_MISC] = _NOTHING if is_spaced else "SpaceAfter=No"
        rows.append(_Row(number, cells))
        text += cells[_FORM] + " " * is_spaced
    return {0: text.rstrip()}, rows


def _plain(text: str) -> str:
    """As CoNLL-U spells what stood between brackets."""
    text = text.replace("-LRB-", "(").replace("-RRB-", ")")
    return unicodedata.normalize("NFC", " ".join(text.split()))

"""Merge two grammars that were made from one base, by what their lines mean."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import chain
from typing import NamedTuple

from grammarlab.base.frozen import counted
from grammarlab.errors import GrammarlabError
from grammarlab.games.counting import with_ledger
from grammarlab.grammar import Directives, Grammar, Provenance
from grammarlab.grammar.expansion import as_written
from grammarlab.grammar.ledger import Ledger
from grammarlab.grammar.rules import NamedSet
from grammarlab.grammar.table import Comment, RuleTable
from grammarlab.tree import Tree
from grammarlab.workbench.merging.counts import tally
from grammarlab.workbench.merging.lines import Version, merge_lines
from grammarlab.workbench.merging.three_way import (
    changed,
    collide,
    merged_comment,
    merged_items,
)

_TANGLED = (
    "Each side has counted trees of its own, and {} that the other has too.",
    "A sum would count those twice, so this file has the counts of our trees only.",
    "Delete these lines, and run: grammarlab evolve FILE --treebank ALL --replace",
)


class Clash(NamedTuple):
    """Each side's version of one line or directive, as a grammar with nothing else of its own."""

    subject: str
    ours: Grammar
    theirs: Grammar
    advice: tuple[str, ...] = ()


def merge_grammars(
    base: Grammar | None, ours: Grammar, theirs: Grammar
) -> tuple[Grammar, list[Clash]]:
    """The result lacks the lines that clash, and has our side of a directive that does."""
    base = base or _nothing(ours)
    _require_comparable(base, ours, theirs)
    has_ledger = any(side.ledger.trees for side in (base, ours, theirs))
    if ours.model.is_induced:
        base, ours, theirs = map(_recorded, (base, ours, theirs))
    sides, counts, old = (base, ours, theirs), tally(base, ours, theirs), Version(base)
    mine, other = Version(ours, old), Version(theirs, old)
    table, lines = merge_lines(mine, other, counts)
    settings = [asdict(side.settings) for side in sides]
    comments = [dict(side.comments) for side in sides]
    remarks = {
        key: merged_comment(*(own.get(key, Comment()) for own in comments))
        for key in sorted({*comments[1], *comments[2]})
    }
    forbidden = {str(rule): rule for side in (theirs, ours) for rule in side.forbidden}
    bans = merged_items(*(map(str, side.forbidden) for side in sides))
    merged = replace(
        as_written(ours),
        rules=table,
        start=changed(*(side.start for side in sides)),
        voices=changed(*(side.voices for side in sides)),
        settings=Directives(
            **{key: changed(*(own[key] for own in settings)) for key in settings[0]}
        ),
        forbidden=tuple(forbidden[text] for text in bans),
        sets=_sets(*sides, chain(bans, lines, map(str, table))),
        comments=tuple(item for item in remarks.items() if item[1]),
        provenance=ours.provenance._replace(
            log=merged_items(*(side.provenance.log for side in sides)),
            mutations=merged_items(*(side.provenance.mutations for side in sides)),
        ),
        trees=_trees(*sides),
        ledger=counts.ledger if has_ledger else Ledger(),
    )
    bare = replace(merged, rules=table.take([]), comments=(), trees=(), ledger=Ledger())
    clashes = [*_directive_clashes(bare, *sides)]
    # Games choose a backbone, and patterns mean the same under any.
    if collide(*(side.voices for side in sides)) and not (mine.is_trained and other.is_trained):
        clashes.append(Clash("%recombine", bare, replace(bare, voices=theirs.voices)))
    for text, (first, second) in lines.items():
        clashes.append(Clash(text, replace(bare, rules=first), replace(bare, rules=second)))
    if counts.tangled:
        advice = tuple(text.format(counted(counts.tangled, "tree")) for text in _TANGLED)
        clashes.append(Clash("the counted trees", bare, bare, advice))
    return merged, clashes


def _directive_clashes(
    bare: Grammar, base: Grammar, ours: Grammar, theirs: Grammar
) -> Iterator[Clash]:
    if collide(base.start, ours.start, theirs.start):
        yield Clash("%start", bare, replace(bare, start=theirs.start))
    old, mine = ({named.name: named for named in side.sets} for side in (base, ours))
    for named in theirs.sets:
        own, before = mine.get(named.name, named), old.get(named.name)
        is_emptied = before and not merged_items(before.members, own.members, named.members)
        if collide(before, own, named) and (own.is_quoted != named.is_quoted or is_emptied):
            sets = tuple(named if one.name == named.name else one for one in bare.sets)
            yield Clash(f"%set {named.name}", bare, replace(bare, sets=sets))
    for name, value in asdict(theirs.settings).items():
        if collide(getattr(base.settings, name), getattr(ours.settings, name), value):
            yield Clash(f"%{name}", bare, bare.with_settings(**{name: value}))


def _sets(
    base: Grammar, ours: Grammar, theirs: Grammar, lines: Iterable[str]
) -> tuple[NamedSet, ...]:
    """Members merge as lines do. A set that one side has deleted stays while a line names it."""
    old, mine, other = ({named.name: named for named in s.sets} for s in (base, ours, theirs))
    needed = set(re.findall(r"[\w-]+", " ".join(lines))) if old else set()
    sets = []
    for name, named in (mine | other | mine).items():
        if name in mine and name in other and named.is_quoted == other[name].is_quoted:
            before = old[name].members if name in old else ()
            members = merged_items(before, named.members, other[name].members)
            named = named._replace(members=members or named.members)
        elif name in mine and name in other:
            named = changed(old.get(name, named._replace(members=())), named, other[name])
        elif named == old.get(name) and name not in needed:
            continue
        sets.append(named)
    return tuple(sets)


def _trees(base: Grammar, ours: Grammar, theirs: Grammar) -> tuple[Tree, ...]:
    """Those that it carries. If one side has left out its trees, the other's may be too few."""
    if ours.trees and theirs.trees:
        return merged_items(base.trees, ours.trees, theirs.trees)
    states = [(side.trees, side.ledger.trees) for side in (base, ours, theirs)]
    return () if collide(*states) else changed(*states)[0]


def _recorded(grammar: Grammar) -> Grammar:
    return with_ledger(grammar) if grammar.rules else grammar


def _nothing(like: Grammar) -> Grammar:
    """The base of two grammars that were begun apart."""
    settings = Directives(like.settings.weights, like.settings.model, like.settings.recombine)
    provenance = Provenance(cleaning=like.provenance.cleaning)
    empty = Grammar(like.rules.take([]), "", like.voices, settings, provenance=provenance)
    return replace(empty, ledger=Ledger.of([], RuleTable.of()))


def _require_comparable(*sides: Grammar) -> None:
    """Under these directives, the same line means something else."""

    def reading(side: Grammar) -> dict[str, object]:
        is_free = side.settings.recombine
        return {
            "%model": side.settings.model,
            "%weights": side.settings.weights,
            "%voice": [voice.name if is_free else voice for voice in side.voices],
            "%cleaned": side.provenance.cleaning,
        }

    base, ours, theirs = map(reading, sides)
    for name in base:
        if not base[name] == ours[name] == theirs[name]:
            raise GrammarlabError(
                f"the three grammars differ in {name}, so their lines cannot be merged; keep one "
                "side, and repeat the other's changes in it, which `grammarlab diff` lists"
            )

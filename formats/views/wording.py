"""A line of a grammar, or a change to one, as an English sentence.

NP -> ... PP ... {if PP.first='of'} [* 6]  a PP that starts with "of" prefers an NP parent: ...
NP -> DT ... {if before='of'} [* 0.2]      an NP with a DT as its first child is 5 times less
                                           likely when it follows "of"
NN {if first.suffix2='er'} [* 0]           a word is never tagged NN when it ends in "-er"
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container, Sequence
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, NamedTuple

from grammarlab.grammar import Backbone
from grammarlab.grammar.attributes import ATTRIBUTES, LENGTH, PARENT, PLACES, Wording
from grammarlab.grammar.rules import (
    PHRASE,
    Child,
    Gap,
    Kind,
    Labels,
    Node,
    OneOf,
    Rule,
    SameAs,
    Test,
    Verbatim,
)
from grammarlab.grammar.sets import members

if TYPE_CHECKING:
    from grammarlab.workbench.diff import RuleChange

# By right side, where T is the tested child, s its sister and a dot any children.
_POSITIONS = {
    ".T.": "",
    "T.": "is a first child",
    ".T": "is a last child",
    "T": "is an only child",
    ".sT.": "has {} as its left sister",
    ".Ts.": "has {} as its right sister",
    "sT": "follows its only sister, {},",
    "Ts": "precedes its only sister, {},",
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
# How many members of a set are named.
_NAMED = 5
# FRAG and NUM are said as words. NP, SBAR and RB are spelled out, so they start with a vowel.
_SAID_AS_WORD = re.compile(r"(?:F[LR]?|S[CHKLMNPTW]?|[HLMNR])[AEIOUY][A-Z]")


class _Effect(NamedTuple):
    """What a line does, as said of a phrase, of a word and its tag, and of a child's parent."""

    on_phrase: str
    on_tag: str
    on_parent: str
    afterword: str = ""


_BANNED = _Effect("never occurs", "is never tagged", "never has")
_ALLOWED = _Effect("is no longer banned", "may again be tagged", "may again have")


def line_wording(rule: Rule, factor: float, tags: Container[str] = (), topic: str = "") -> str:
    """What a factor on this line means, where some labels are `tags`.

    If the `topic` is the line's label and none of its children's, the sentence starts from it.
    """
    return _sentence(rule, _effect(factor), tags, topic)


def ban_wording(rule: Rule, lifted: bool = False) -> str:
    return _sentence(rule, _ALLOWED if lifted else _BANNED, ())


def recombine_wording(backbone: Backbone | None) -> str:
    """What a grammar does with long rules, now that its %recombine has changed."""
    if backbone is None or backbone.horizontal is None:
        return "a phrase of three or more children is now built only if its rule is listed"
    first, side = ("first", "before") if backbone.direction == "right" else ("last", "after")
    neighbours = {0: "none of the children", 1: "the child"}.get(
        backbone.horizontal, f"the {backbone.horizontal} children"
    )
    return (
        f"a long phrase is now built from its {first} child on, "
        f"and each child depends on {neighbours} {side} it"
        + ", with tags counted by their class"
        * backbone.classes
    )


def change_wording(change: RuleChange, *restatements: RuleChange) -> str:
    """In the voice where the change matters most, with the factors of any lines that restate it."""
    rule, tags = change.subject, change.tags
    old, new = (
        math.prod(value.weight for value in side if value) if any(side) else None
        for side in zip(*(one.voices[0][1:] for one in (change, *restatements)), strict=True)
    )
    if new == 0:
        return _sentence(rule, _BANNED, tags)
    if old == 0:
        return _sentence(rule, _ALLOWED, tags)
    if rule.kind is Kind.PATTERN:
        if new is None or (new == 1 and old is not None):
            return _sentence(rule, _lapsed(old or 1.0), tags)
        was = "" if old is None else f" (it was {_likelihood(old)})"
        return line_wording(rule, new, tags) + was
    if old and new:
        return line_wording(rule, new / old, tags)
    if rule.kind is Kind.LEXICAL:
        listed = "now" if new else "no longer"
        return f"{_child(rule.children[0])} is {listed} listed as {_a(rule.label)}"
    return f"there is {'a new' if new else 'no longer a'} rule for {_subject(rule)}"


def _effect(factor: float) -> _Effect:
    if factor == 0:
        return _BANNED
    likely = f"is {_likelihood(factor)}"
    if factor == 1:
        return _Effect(likely, f"{likely} to be tagged", f"{likely} to have")
    times = _times(max(factor, 1 / factor))
    verb, degree = ("prefers", times) if factor > 1 else ("avoids", _likelihood(factor))
    return _Effect(likely, f"{likely} to be tagged", verb, f": {degree}")


def _lapsed(factor: float) -> _Effect:
    if factor >= 1:
        return _Effect("is no longer favoured", "no longer prefers the tag", "no longer prefers")
    return _Effect("is no longer disfavoured", "no longer avoids the tag", "no longer avoids")


def _likelihood(factor: float) -> str:
    if factor == 1:
        return "neither more nor less likely"
    return f"{_times(factor)} more likely" if factor > 1 else f"{_times(1 / factor)} less likely"


def _times(ratio: float) -> str:
    if ratio < 1.05:
        return "slightly"
    if ratio >= 1e7:
        return f"10^{min(math.log10(ratio), 308):.0f} times"
    return f"{ratio:,.0f} times" if ratio >= 9.95 else f"{ratio:.2g} times"


def _sentence(rule: Rule, effect: _Effect, tags: Container[str], topic: str = "") -> str:
    compared = [test for test in rule.tests if isinstance(test.value, SameAs)]
    rule = rule._replace(tests=tuple(test for test in rule.tests if test not in compared))
    own = [test for test in rule.tests if test.child == PHRASE]
    if not rule.ancestors and not rule.siblings:
        is_topic = rule.label == topic and Node(topic) not in rule.children
        if not (compared or is_topic) and (child := _tested_child(rule, tags)):
            parent = f"{_a(rule.label)} parent{_clause(' that ', own)}"
            return f"{child} {effect.on_parent} {parent}{effect.afterword}"
        over_word = len(rule.children) == 1 and isinstance(rule.children[0], str)
        if over_word or (_is_tag(rule.label, tags) and not rule.children):
            word, predicates = _of_word(own)
            named = (*rule.children, word)[0]
            name = _child(named) if named else "a word"
            clauses = [f"it {_listed(predicates)}"] if predicates else []
            clauses += [_comparison(rule, test, is_word=True) for test in compared]
            when = f" when {' and '.join(clauses)}" if clauses else ""
            return f"{name} {effect.on_tag} {_label(rule.label)}{when}"
    clauses = [_clause("it ", own)] if own else []
    for place, tests in groupby(rule.tests, lambda test: test.child):
        if place != PHRASE:
            clauses.append(_clause(f"{_child_name(rule, place)} ", list(tests)))
    clauses += [_comparison(rule, test) for test in compared]
    when = " when " + (", and " if len(own) > 1 else " and ").join(clauses) if clauses else ""
    when = when or ", wherever it stands" * (not rule.children)
    return f"{_subject(rule)} {effect.on_phrase}{when}"


def _is_tag(label: str, tags: Container[str]) -> bool:
    return all(member in tags for member in members(label))


def _comparison(rule: Rule, test: Test, is_word: bool = False) -> str:
    def named(side: Test) -> str:
        owner = "it" if side.child == PHRASE else _child_name(rule, side.child)
        if side.place == LENGTH or (is_word and not PLACES[side.place].at_edge):
            return owner
        return re.sub(r"^the (.*) of it$", r"its \1", PLACES[side.place].noun.format(owner))

    one, other = map(named, test.sides)
    if test.place != LENGTH and not test.attribute:
        return f"{one} is {'not ' * test.is_negated}the same as {other}"
    noun = LENGTH if test.place == LENGTH else ATTRIBUTES[test.attribute].noun
    if test.is_negated:
        return f"{one} and {other} differ in {noun}"
    return f"{one} and {other} have the same {noun}"


def _tested_child(rule: Rule, tags: Container[str]) -> str | None:
    """Where the pattern is about one child's attachment, that child with its tests and sister."""
    tests = [test for test in rule.tests if test.child != PHRASE]
    places = {test.child for test in tests}
    outline = "".join(
        "." if c is Gap.ANY else "?" if not isinstance(c, Node) or c.children else "sT"[n in places]
        for n, c in enumerate(rule.children)
    )
    if (outline := outline.replace(".s.", ".T.") if not tests else outline) not in _POSITIONS:
        return None
    labels = [child.label if isinstance(child, Node) else "" for child in rule.children]
    sister = labels[outline.find("s")]
    position = _POSITIONS[outline].format(_a(sister))
    label = labels[outline.index("T")]
    word, predicates = _of_word(tests) if _is_tag(label, tags) else ("", [*map(_predicate, tests)])
    predicates += filter(None, [position])
    name = _child(Node(label, (word,) if word else ()))
    return name + (f" that {_listed(predicates)}" if predicates else "")


def _of_word(tests: list[Test]) -> tuple[str, list[str]]:
    """Under a tag, the first word and the last are one: that word if named, and what else holds."""
    word, predicates = "", []
    for test in tests:
        if test.place not in ("first", "last"):
            predicates.append(_predicate(test))
        elif test.attribute or word or not isinstance(test.value, str):
            predicates.append(_of_each(test, lambda own, value: _wording(own, value).predicate))
        else:
            word = test.value
    return word, predicates


def _clause(opening: str, tests: Sequence[Test]) -> str:
    return opening + _listed([_predicate(test) for test in tests]) if tests else ""


def _predicate(test: Test) -> str:
    return _of_each(test, _of_phrase)


def _of_each(test: Test, say: Callable[[Test, str], str]) -> str:
    """One predicate from those of a test's values, which share their opening words."""
    said = [say(test, value).split(" ") for value in test.values[:_NAMED]]
    columns = zip(*(words[:-1] for words in said), strict=False)
    shared = [words[0] for words in takewhile(lambda words: len({*words}) == 1, columns)]
    parts = [" ".join(words[len(shared) :]) for words in said]
    if more := len(test.values) - len(said):
        name = test.value.name if isinstance(test.value, OneOf) else ""
        parts[-1] += f" (or {more:,} more{f' in {name}' * bool(name)})"
    if not test.is_negated:
        return " ".join((*shared, _listed(parts, "or")))
    if shared:
        return _negated(" ".join((*shared, _listed(parts, "or"))))
    return _listed([*map(_negated, parts)])


def _negated(predicate: str) -> str:
    verb, _, rest = predicate.partition(" ")
    if verb == "is" or predicate.startswith("has been"):
        return f"{verb} not {rest}"
    return f"does not {'have' if verb == 'has' else verb.removesuffix('s')} {rest}"


def _of_phrase(test: Test, value: str) -> str:
    place = test.place
    if place == LENGTH:
        words = value.replace("-", " to ").replace("+", " or more")
        return "is one word long" if value == "1" else f"is {words} words long"
    if place == PARENT:
        return f"stands under {_a(value)}" if value else "is the root"
    if not value:
        return PLACES[place].at_edge or f"{PLACES[place].verb} nothing"
    return f"{PLACES[place].verb} {_wording(test, value).thing}"


def _wording(test: Test, value: str) -> Wording:
    """What a test says of the one word that it looks at."""
    attribute = ATTRIBUTES[test.attribute]
    hyphen = "-" * value.isalpha()
    spellings = {
        "word": _quoted(value),
        "label": _label(value),
        "a_label": _a(value),
        "beginning": _quoted(value + hyphen),
        "ending": _quoted(hyphen + value),
    }
    texts = attribute.idioms.get(value, attribute.wording)
    return Wording(*(text.format_map(spellings) for text in texts))


def _subject(rule: Rule) -> str:
    phrase = " under ".join(map(_a, (rule.label, *rule.ancestors)))
    if rule.siblings:
        side = "after" if rule.siblings[-1] is Gap.REST else "before"
        known = [_child(child) for child in rule.siblings if child is not Gap.REST]
        phrase = f"the part of {phrase} {side} {_listed(known)}" if known else f"part of {phrase}"
    return f"{phrase} {_make_up(rule.children)}".rstrip()


def _make_up(children: Sequence[Child]) -> str:
    runs = [[*run] for is_gap, run in groupby(children, lambda c: c is Gap.ANY) if not is_gap]
    if not runs:
        return ""
    if isinstance(only := children[0], Verbatim):
        return f"made of {only.label or 'nothing'}"
    if Gap.ANY not in children:
        return f"made of {'just ' * (len(children) == 1)}{_listed([*map(_child, children)])}"
    parts = []
    for number, run in enumerate(runs):
        names = [_child(child) for child in run]
        noun = "child" if len(run) == 1 else "children"
        if number == 0 and children[0] is not Gap.ANY:
            parts.append(f"{_listed(names)} as its first {noun}")
        elif number == len(runs) - 1 and children[-1] is not Gap.ANY:
            parts.append(f"{_listed(names)} as its last {noun}")
        else:
            where = " further on" if number else " among its children" * (len(run) == 1)
            parts.append((" right before ".join(names)) + where)
    return f"with {_listed(parts)}"


def _child(child: Child) -> str:
    match child:
        case str():
            return f"the word {_quoted(child)}"
        case Node(label, (str(word),)):
            return f"the {_label(label)} {_quoted(word)}"
        case Node(label, children):
            return f"{_a(label)} ({inside})" if (inside := _make_up(children)) else _a(label)
    return "further children"


def _child_name(rule: Rule, place: int) -> str:
    labels = [child.label if isinstance(child, Node) else "" for child in rule.children]
    label, nth = labels[place], labels[:place].count(labels[place])
    if labels.count(label) == 1:
        return f"the {'inner ' * (label == rule.label)}{_label(label)}"
    if nth < len(_ORDINALS):
        return f"the {_ORDINALS[nth]} {_label(label)}"
    return f"{_label(label)} number {nth + 1}"


def _a(label: str) -> str:
    said = members(label)[0].lstrip("-").upper()
    vowel = said.startswith((*"AEIO8", "UN")) or (
        said.startswith((*"FHLMNRSX",)) and not _SAID_AS_WORD.match(said)
    )
    return f"{'an' if vowel else 'a'} {_label(label)}"


def _label(label: str) -> str:
    """A tag such as the comma would be taken for the sentence's own punctuation."""
    if isinstance(label, Labels):
        more = [f"other label in {label}"] * (len(label.members) > _NAMED)
        return _listed([*map(_label, label.members[:_NAMED]), *more], "or")
    return label if any(map(str.isalnum, label)) else _quoted(label)


def _quoted(text: str) -> str:
    return f"'{text}'" if '"' in text else f'"{text}"'


def _listed(parts: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))

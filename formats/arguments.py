"""Trees and grammars in the forms that a Python caller has at hand, turned into our own values.

`grammarlab/__init__.py` wraps each public function in `accepting`.
"""

from __future__ import annotations

import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from grammarlab.base.frozen import abridged
from grammarlab.errors import GrammarlabError
from grammarlab.formats.load import load, only_grammar
from grammarlab.formats.suite import CaseReader, parse_suite, read_suite
from grammarlab.formats.treebank import check_kind, read_treebank, stream_treebank
from grammarlab.formats.treebank.cleanup import clean_trees
from grammarlab.formats.treebank.parses import read_parses, stream_parses
from grammarlab.formats.treebank.reading import NO_BREAK_SPACE, Options, Reading
from grammarlab.grammar import Grammar
from grammarlab.running import Notice, log_notice
from grammarlab.society import Society
from grammarlab.tree import Tree, Treebank
from grammarlab.tree.cases import Case, Suite
from grammarlab.tree.cleaning import map_words
from grammarlab.tree.dependencies import DEPENDENCIES, is_of_dependencies

# Scoring strips function tags itself, unless they are to count.
_FOR_SCORING: Options = {"keep_functions": True, "check_limits": False}


def accepting(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function with its arguments converted, by their names.

    Trees are read as the commands read them: cleaned as those were that the grammar came from.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        given = bound.arguments
        if not isinstance(given.get("path"), str | PathLike | None):
            raise _unexpected("a path", given["path"], "the file's name comes last")
        options: Options = {"notice": given["notice"]} if "notice" in given else {}
        for name, value in given.items():
            match name:
                case "grammar" | "society" | "before" | "after" | "value":
                    # A function may also take a society or a parser as it is.
                    kinds = re.findall(r"\w+", str(signature.parameters[name].annotation))
                    if type(value).__name__ not in kinds:
                        given[name] = value = as_grammar(value, "Society" in kinds)
                    grammar = getattr(value, "grammar", value)
                    options |= {"cleaning": grammar.cleaning, "bare_words": grammar.has_bare_words}
                case "trees" | "treebank" | "validation" if value is not None:
                    given[name] = _treebank(value, options)
                case "intended" if value is not None:
                    given[name] = _intended(value, grammar, options)
                case "suite" if value is not None:
                    given[name] = as_suite(value, grammar, given.get("notice", log_notice))
                case "gold":
                    options |= _FOR_SCORING
                    given[name] = _treebank(value, options)
                case "parses" if value is not None or "gold" in given:
                    given[name] = _parses(value, given.get("gold"), options)
        return function(*bound.args, **bound.kwargs)

    return call


def as_grammar(given: object, or_society: bool = False) -> Any:
    """From a path, a parser, or a grammar of NLTK."""
    if isinstance(given, str | PathLike):
        with _on_disk(given):
            given = load(Path(given))
    elif _is_nltk(given, "CFG"):
        from grammarlab.formats.interop import from_nltk_grammar

        given = from_nltk_grammar(given)
    elif not isinstance(given, Society):
        given = getattr(given, "grammar", given)
    if not isinstance(given, Grammar | Society):
        raise _unexpected("a grammar or its path", given, "induce(trees) makes a grammar")
    return given if or_society else only_grammar(given)


def as_suite(given: Any, grammar: Grammar, notice: Notice = log_notice) -> Suite:
    """From a path, or from a list of a suite's lines or of cases."""
    if isinstance(given, Suite):
        return given
    if isinstance(given, str | PathLike):
        with _on_disk(given):
            return read_suite(Path(given), grammar, notice=notice)
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, Tree) else [given]
    if items and all(isinstance(item, Case) for item in items):
        return Suite(items)
    if not all(isinstance(item, str | Tree) for item in items):
        raise _unexpected("a suite", given, "give its path, or a list of its lines")
    return parse_suite(map(str, items), grammar, notice=notice)


def as_trees(given: Any, **options: Unpack[Options]) -> Iterator[Tree]:
    """One by one, from paths, or from trees of ours or of NLTK, parses or strings in brackets."""
    return filter(None, _each(given, options))


def _treebank(given: Any, options: Options) -> Treebank:
    paths = given if isinstance(given, list | tuple) else [given]
    if isinstance(given, Treebank):
        trees = given
    elif paths and all(map(_is_path, paths)):
        with _on_disk(given):
            trees = read_treebank(paths, **options)
    else:
        trees = Treebank(as_trees(given, **options), Reading(**options).cleaning)
        if DEPENDENCIES not in trees.cleaning and any(map(is_of_dependencies, trees[:1])):
            trees.cleaning += (DEPENDENCIES,)
    if "cleaning" in options:
        check_kind(trees, options["cleaning"], str(given) if _is_path(given) else "the trees")
    return trees


def _intended(given: Any, grammar: Grammar, options: Options) -> Tree | Case:
    if isinstance(given, str) and _is_path(given) and " " in given and not os.path.exists(given):
        given = CaseReader(grammar).read(given)
    if isinstance(given, Case):
        return given
    if len(trees := _treebank(given, options)) != 1:
        raise GrammarlabError(f"expected one tree, not {len(trees)}; choose one of them")
    return trees[0]


def _parses(given: Any, gold: Treebank | None, options: Options) -> Iterable[Tree | None]:
    """Those to be scored keep their failures in place. Those to learn from may be millions."""
    if not _is_path(given):
        parses = _each(given, options, may_fail=True)
        return parses if gold is None else list(parses)
    if gold is None:
        return _streamed(given, options)
    with _on_disk(given):
        return read_parses(Path(given), len(gold), **options)


def _streamed(path: str | PathLike, options: Options) -> Iterator[Tree | None]:
    with _on_disk(path):
        yield from stream_parses(Path(path), **options)


def _each(given: Any, options: Options, may_fail: bool = False) -> Iterator[Tree | None]:
    """Our own trees stay as they are. All others are checked and cleaned as a file's are."""
    is_one = isinstance(given, Tree | str) or hasattr(given, "tree") or _is_nltk(given, "Tree")
    items = iter([given] if is_one or not isinstance(given, Iterable) else given)
    reading = Reading(**options)
    reading.bare_words = True  # As in the parses of S -> 'tick' S.
    for number, item in enumerate(items, 1):
        item = getattr(item, "tree", item)
        if _is_nltk(item, "Tree"):
            item = _in_brackets(item)
        if isinstance(item, Tree) or (item is None and may_fail):
            yield item
        elif _is_path(item):
            with _on_disk(item):
                yield from (located.tree for located in stream_treebank(item, **options))
        elif isinstance(item, str) and item.strip("() \n"):
            lines = item.split("\n")
            yield from (located.tree for located in clean_trees(lines, f"tree {number}", reading))
        elif isinstance(item, str) and may_fail:
            yield None
        else:
            raise _unexpected(f"a tree as item {number}", item, "give trees, or a treebank's path")
    reading.report()


@contextmanager
def _on_disk(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        finding = f"{abridged(repr(str(path)), 80)} is taken for a path, but cannot be read"
        raise GrammarlabError(f"{finding} ({error.strerror}); name a file that exists") from error


def _unexpected(wanted: str, given: object, remedy: str) -> GrammarlabError:
    finding = f"expected {wanted}, not {abridged(repr(given), 60)}"
    return GrammarlabError(f"{finding}; check the order of the arguments; {remedy}")


def _in_brackets(tree: Any) -> str:
    from grammarlab.formats.interop import from_nltk_tree

    return str(map_words(from_nltk_tree(tree), lambda word: NO_BREAK_SPACE.join(word.split())))


def _is_path(given: object) -> bool:
    if isinstance(given, str):
        return given.lstrip()[:1] not in ("", "(")
    return isinstance(given, PathLike)


def _is_nltk(given: object, kind: str) -> bool:
    """Importing NLTK takes a second, and a caller who has its objects has done so."""
    return "nltk" in sys.modules and isinstance(given, getattr(sys.modules["nltk"], kind))

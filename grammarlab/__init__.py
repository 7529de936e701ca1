"""Induce, evolve, edit and run readable treebank grammars."""

from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grammarlab.base import display, loading

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from grammarlab.distribution import distribute as distribute
    from grammarlab.formats.load import load as load
    from grammarlab.formats.load import save as save
    from grammarlab.formats.merging import merge as merge
    from grammarlab.formats.treebank import read_treebank as read_treebank
    from grammarlab.grammar import Grammar
    from grammarlab.grammar.rules import Rule
    from grammarlab.induction import induce as induce
    from grammarlab.parser import Parser as Parser
    from grammarlab.scoring import score as score
    from grammarlab.selection import select as select
    from grammarlab.society import Society
    from grammarlab.tree import Tree, Treebank
    from grammarlab.tree.constraints import annotated as annotated
    from grammarlab.tree.dependencies import as_dependencies as as_dependencies
    from grammarlab.workbench.audit import audit as audit
    from grammarlab.workbench.checking import check as check
    from grammarlab.workbench.diff import diff_grammars
    from grammarlab.workbench.explanation import explain as explain
    from grammarlab.workbench.remedies import propose as propose
    from grammarlab.workbench.search import Hit
    from grammarlab.workbench.suite_diff import diff_cases as diff_cases
    from grammarlab.workbench.survey import survey_errors as survey_errors
    from grammarlab.workbench.testing import test as test
    from grammarlab.workbench.uncertainty import worth_annotating as worth_annotating

    diff = diff_grammars

__version__ = "0.3.0"

# In a clone, `cli`, `formats` and `examples` lie beside this folder. The wheel has them inside it.
if not (Path(__file__).parent / "cli").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Each is imported when it is first asked for, so that the program starts at once.
_PUBLIC = {
    "read_treebank": "formats.treebank.read_treebank",
    "induce": "induction.induce",
    "distribute": "distribution.distribute",
    "select": "selection.select",
    "load": "formats.load.load",
    "save": "formats.load.save",
    "Parser": "parser.Parser",
    "annotated": "tree.constraints.annotated",
    "as_dependencies": "tree.dependencies.as_dependencies",
    "score": "scoring.score",
    "diff": "workbench.diff.diff_grammars",
    "test": "workbench.testing.test",
    "diff_cases": "workbench.suite_diff.diff_cases",
    "check": "workbench.checking.check",
    "merge": "formats.merging.merge",
    "audit": "workbench.audit.audit",
    "worth_annotating": "workbench.uncertainty.worth_annotating",
    "explain": "workbench.explanation.explain",
    "propose": "workbench.remedies.propose",
    "survey_errors": "workbench.survey.survey_errors",
}
__all__ = [*_PUBLIC, "mutate", "evolve", "search", "generate"]


def mutate(society: "Grammar | Society", *args: Any, **options: Any) -> "Grammar | Society":
    """As the command: `mutation.mutate`, or `mutation.growth.grow` with `text` or `suite`."""
    from grammarlab import mutation
    from grammarlab.formats.arguments import accepting
    from grammarlab.mutation.growth import grow

    heard = {name: options.pop(name, None) for name in ("text", "suite")}
    if all(given is None for given in heard.values()):
        return accepting(mutation.mutate)(society, *args, **options)
    return accepting(grow)(society, *args, **heard, **options)


def evolve(
    society: "Grammar | Society", generations: int | None = None, **options: Any
) -> "Grammar | Society":
    """As the command: `evolution.evolve`, `learn_from_text` or `learn_from_suite`."""
    from grammarlab import evolution, text_learning
    from grammarlab.formats.arguments import accepting
    from grammarlab.games.counting import report_gaps
    from grammarlab.running import log_notice
    from grammarlab.society import Society

    if (suite := options.pop("suite", None)) is not None:
        from grammarlab.suite_learning import learn_from_suite

        options.pop("seed", None)  # Nothing is drawn.
        return accepting(learn_from_suite)(society, suite, **options)
    heard = {name: options.pop(name, None) for name in ("text", "parses", "teacher")}
    if all(given is None for given in heard.values()):
        result = accepting(evolution.evolve)(society, generations, **options)
    else:
        stage = accepting(text_learning.learn_from_text)
        result = stage(society, generations=generations, **heard, **options)
    if isinstance(result, Society):
        remedy = "mutate(grammar, 0, trees=trees)"
        report_gaps(result.with_mutants(), remedy, options.get("notice", log_notice))
    return result


def search(
    pattern: "str | Rule", trees: "Iterable[Tree]", grammar: "Grammar | None" = None
) -> "Iterator[Hit]":
    """The trees that hold a pattern, which is written as in a rule file.

    Its sets and usual tags are those of the `grammar`.
    """
    from grammarlab.formats.arguments import as_trees
    from grammarlab.formats.rulefile import read_alternatives
    from grammarlab.formats.treebank.queries import watch_labels
    from grammarlab.running import log_notice
    from grammarlab.workbench.search import Query

    grammar = None if grammar is None else _grammar(grammar)
    sets = grammar.sets if grammar else ()
    lines = read_alternatives(pattern, sets) if isinstance(pattern, str) else [pattern]
    query = Query(*lines, grammar=grammar)
    trees = as_trees(trees, keep_functions=bool(query.hyphenated))
    trees = watch_labels(lines, trees, log_notice)
    return query.hits(map(query.fitted, trees))


def generate(
    grammar: "Grammar", n: int = 10, *, using: "str | Rule | None" = None, **options: Any
) -> "Treebank":
    """Random trees of a grammar, each of which holds the line `using`, written as in a rule file.

    The options are `seed`, `start`, `min_words`, `max_words` and `candidates`. With `cover=True`
    they are a few trees that use every rule, however many that takes.
    """
    from grammarlab.covering import cover
    from grammarlab.errors import GrammarlabError
    from grammarlab.formats.rulefile import read_rule
    from grammarlab.generation import speak
    from grammarlab.tree import Treebank

    grammar = _grammar(grammar)
    if options.pop("cover", False):
        if using is not None:
            raise GrammarlabError("cover= chooses its own sentences; leave out using=")
        return Treebank(cover(grammar, **options), grammar.cleaning)
    wanted = read_rule(using, grammar.sets) if isinstance(using, str) else using
    trees = speak(grammar, using=wanted, **options)
    return Treebank(islice(trees, n), grammar.cleaning)


def _view(value: object) -> str | None:
    from grammarlab.formats.notebook import view

    return view(value)


def _grammar(given: object) -> "Grammar":
    from grammarlab.formats.arguments import as_grammar

    return as_grammar(given)


display.plug_in(_view)
loading.plug_in(_grammar)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from grammarlab.formats.arguments import accepting

    module, _, attribute = _PUBLIC[name].rpartition(".")
    public = getattr(import_module(f"{__name__}.{module}"), attribute)
    if not isinstance(public, type):
        public = accepting(public)
        public.__module__, public.__qualname__ = __name__, name  # Where `pickle` looks for it.
    return globals().setdefault(name, public)


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC})

"""What `evolve` and `mutate` share: their options, and the way from input to result."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from grammarlab.cli import console
from grammarlab.cli.parse import INPUT_HELP, Input
from grammarlab.cli.running import running
from grammarlab.cli.stages import read_text, read_with_trees, result_to
from grammarlab.errors import GrammarlabError
from grammarlab.formats.files import is_standard, source_name
from grammarlab.paper.settings import Settings, Substructure, flag

if TYPE_CHECKING:
    from grammarlab.formats.sentences import Kind
    from grammarlab.grammar import Grammar
    from grammarlab.society import Society
    from grammarlab.tree import Tree

# The paper's settings that contrastive games have too.
CONTRASTIVE = ("generations", "births", "patience", "game_weight")


def _option(text: str, default: object, metavar: str | None = "N") -> Any:
    return typer.Option(metavar=metavar, help=f"{text} [default: {default}]")


Generations = Annotated[
    int | None,
    _option("The most generations.", f"by the treebank's size; paper: {Settings.generations}"),
]
Patience = Annotated[
    int | None,
    _option(
        "Halt after N generations with no new best fitness; 0: never.",
        f"2; paper: {Settings.patience}",
    ),
]
Games = Annotated[
    int | None,
    _option("Paper: games that each agent hears in a generation.", "half the trees, 1,000 at most"),
]
Attempts = Annotated[int | None, _option("Paper: the most lessons in a game.", Settings.attempts)]
Revealed = Annotated[
    Substructure | None, _option("Paper: what a lesson holds.", Settings.substructure, None)
]
Store = Annotated[
    Literal["parse", "lesson"] | None,
    _option(
        "Paper: what a hearer stores: its mended parse, or just the lesson.", Settings.store, None
    ),
]
GameWeight = Annotated[
    float | None,
    _option(
        "The games' share in fitness, beside validation.",
        f"0.1; paper: {Settings.game_weight}",
        "SHARE",
    ),
]
Births = Annotated[
    int | None,
    _option(
        "Weak agents that give way to children.",
        "none; paper: a quarter in each generation",
    ),
]
Inheritance = Annotated[
    Literal["mean", "max", "sum"] | None,
    _option("Paper: how parents' counts combine.", Settings.inheritance, None),
]
Exhaustive = Annotated[
    bool | None,
    typer.Option("--exhaustive", help="Paper: fill a chart at each attempt; no cached forests."),
]
Noise = Annotated[
    float | None, _option("Paper: the share of lessons that are garbled.", Settings.noise, "SHARE")
]
Lifespan = Annotated[
    int | None, _option("Paper: generations that an unused mutant lives.", Settings.lifespan)
]
TextKind = Annotated[Input, typer.Option("--input", help=f"What --text holds. {INPUT_HELP}")]
Trace = Annotated[
    bool | None, typer.Option("--trace", help="Tell a few games in full, on standard error.")
]
KeepGames = Annotated[
    bool | None, typer.Option("--keep-games", help="Store a table of all games in the society.")
]


def typed(context: typer.Context) -> dict[str, Any]:
    """Those of the options above that the command line gives."""
    names = [*(setting.name for setting in fields(Settings)), "trace", "keep_games"]
    return {name: context.params[name] for name in names if context.params.get(name) is not None}


def only_for(method: str, names: Iterable[str]) -> None:
    """Refuse options of another method than the chosen one, which would go unheeded."""
    for name in map(flag, names):
        raise GrammarlabError(
            f"{name} goes with `--method {method}`; add that, or leave {name} out"
        )


def take_audience(typed: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that only watch the games, and return them as a stage's arguments."""
    trace = (lambda game: console.notice(f"{game}\n")) if typed.pop("trace", False) else None
    return {"trace": trace, "keep_games": typed.pop("keep_games", False)}


def for_the_paper(typed: dict[str, Any]) -> dict[str, Any]:
    """The arguments of the paper's stages."""
    return take_audience(typed) | {"settings": Settings(**typed)}


@dataclass(frozen=True)
class TextFiles:
    """--text, --input, --parses and --language."""

    text: Path | None = None
    kind: "Kind" = "auto"
    parses: Path | None = None
    language: str = "en"

    def __post_init__(self) -> None:
        if self.text is None and (self.kind, self.language) != ("auto", "en"):
            raise GrammarlabError(
                "--input and --language say what --text holds; add --text FILE, or leave them out"
            )

    def read(self, grammar: "Grammar", encoding: str | None) -> dict[str, Any]:
        """Arguments of `learn_from_text`. The `repr` of each tells its content."""
        from grammarlab.formats.treebank.parses import stream_parses
        from grammarlab.games.text import gather

        sentences = trees = None
        if self.text:
            sentences = read_text(self.text, self.kind, self.language, encoding, grammar)
        if self.parses:
            trees = stream_parses(
                self.parses,
                encoding=encoding,
                cleaning=grammar.cleaning,
                bare_words=grammar.has_bare_words,
                notice=console.notice,
            )
        names = source_name(self.text), source_name(self.parses)
        heard = gather(grammar, sentences, trees, names)
        return {"text": heard.sentences, "parses": heard.parses}


def play(
    name: str,
    stage: Callable,
    arguments: dict[str, Any],
    files: TextFiles | None = None,
    *,
    source: Path | None,
    output: Path | None,
    agents: int | None,
    validation: Path | None,
    treebank: Path | None,
    replace: bool,
    add: bool,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    encoding: str | None,
) -> None:
    """Run a stage with its `arguments`. Only one that takes a seed has generations to save."""
    from grammarlab.formats.load import extension
    from grammarlab.games.counting import counting_of, report_gaps
    from grammarlab.games.dealing import as_society
    from grammarlab.society import Society

    if arguments.get("keep_games") and extension(output) == ".rules":
        raise GrammarlabError("a rule file has no place for --keep-games; use -o NAME.parquet")
    texts = [path for path in (files.text, files.parses) if path] if files else []
    if sum(is_standard(path) or str(path) == "/dev/stdin" for path in (source, *texts)) > 1:
        raise GrammarlabError(
            "only one of the grammar, --text and --parses can come from standard input; name a file"
        )
    counting = counting_of(add, replace)
    with result_to(output, jobs) as write:
        value, (trees, judges) = read_with_trees(source, encoding, treebank, validation)
        grammar = value.grammar if isinstance(value, Society) else value
        if "seed" in arguments:
            grammar.model.require_trainable()
        if files and texts:
            arguments = arguments | files.read(grammar, encoding)
        key = None
        if "seed" in arguments:
            settings = arguments | {
                "trace": None,
                "notice": None,
                "agents": agents,
                "counting": counting,
            }
            key = _key(value, settings, trees, judges)
        if texts and counting == "new" and not (trees or grammar.trees):  # there is nothing to deal
            if agents:
                raise GrammarlabError("agents need trees; add --treebank, or leave out --agents")
            arguments["validation"] = judges or None
        else:
            value = as_society(
                value, agents, trees, judges if validation else None, counting, console.notice
            )
            if name == "evolve":
                report_gaps(value.with_mutants(), _filling_in(source, treebank), console.notice)
        with running(name, jobs, scheduler, resume=resume, key=key) as run:
            write(stage(value, **arguments, run=run))


def _filling_in(source: Path | None, treebank: Path | None) -> str:
    """The command that gives a hand-written grammar the rules of its trees."""
    grammar = "GRAMMAR" if is_standard(source) else shlex.quote(str(source))
    trees = f" --treebank {shlex.quote(str(treebank))}" if treebank else ""
    return f"grammarlab mutate {grammar}{trees} --mutants 0 | grammarlab evolve"


def _key(value: "Grammar | Society", settings: dict[str, Any], *treebanks: "list[Tree]") -> bytes:
    """All that bears on a run. A grammar is taken before it is dealt, as text needs no pyarrow."""
    from grammarlab.formats.load import dump
    from grammarlab.society import Society

    # A checkpoint goes by the order of the rules, which a sorted file would not tell.
    exact = value if isinstance(value, Society) else value.with_settings(unsorted=True)
    return repr([settings, *([*map(str, trees)] for trees in treebanks)]).encode() + dump(exact)

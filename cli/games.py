"""The options of games and generations, which `evolve` and `mutate` share."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal

import typer

from grammarlab.cli import console
from grammarlab.errors import GrammarlabError


def _option(kind: Any, metavar: str | None, text: str, **limits: Any) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=text, **limits)]


def _flag(name: str, text: str) -> Any:
    return Annotated[bool | None, typer.Option(name, help=text)]


# Each but `trace` is the name of a field of `paper.settings.Settings`.
OPTIONS = {
    "generations": _option(
        int, "N", "The most generations. [default: by the treebank's size; paper: 40]", min=1
    ),
    "births": _option(
        int,
        "N",
        "Weak agents that give way to children. "
        "[default: all, halfway; paper: a quarter in each generation]",
        min=0,
    ),
    "patience": _option(
        int,
        "N",
        "Halt after N generations with no new best fitness; 0: never. [default: 2; paper: 5]",
        min=0,
    ),
    "game_weight": _option(
        float,
        "SHARE",
        "The games' share in fitness; validation has the rest. [default: 0.1; paper: 0.5]",
        min=0,
        max=1,
    ),
    "games": _option(
        int,
        "N",
        "Paper: games that each agent hears in a generation. "
        "[default: half the trees, 1,000 at most]",
        min=1,
        max=10_000_000,
    ),
    "attempts": _option(int, "N", "Paper: the most lessons in a game. [default: 3]"),
    "substructure": _option(
        Literal["smallest", "covering", "difference"],
        None,
        "Paper: what a lesson holds. [default: covering]",
    ),
    "inheritance": _option(
        Literal["mean", "max", "sum"], None, "Paper: how parents' counts combine. [default: mean]"
    ),
    "exhaustive": _flag("--exhaustive", "Paper: fill a chart at each attempt; no cached forests."),
    "trace": _flag("--trace", "Paper: tell a few games in full, on standard error."),
    "noise": _option(float, "SHARE", "Paper: lessons that are garbled. [default: 0.5]"),
    "lifespan": _option(int, "N", "Paper: generations that an unused mutant lives. [default: 10]"),
}
OF_ALL_GAMES = ("generations", "births", "patience", "game_weight")
OF_THE_CHANNEL = ("noise", "lifespan")


def with_options(names: Iterable[str]) -> Callable[[Callable], Callable]:
    """Gives a command these options in place of its `**options`. Help lists them before --seed."""

    def declare(command: Any) -> Callable:
        signature, wanted = inspect.signature(command), {name: OPTIONS[name] for name in names}
        own = [p.replace(kind=p.KEYWORD_ONLY) for p in signature.parameters.values()][:-1]
        at = [*signature.parameters].index("seed")
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in wanted.items()
        ]
        command.__signature__ = signature.replace(parameters=own[:at] + added + own[at:])
        command.__annotations__ |= wanted
        return command

    return declare


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed."""
    return {name: value for name, value in options.items() if value is not None}


def only_for(method: str, names: Iterable[str]) -> None:
    """Refuse options of another method than the chosen one, which would go unheeded."""
    for name in names:
        flag = "--" + name.replace("_", "-")
        raise GrammarlabError(
            f"{flag} goes with `--method {method}`; add that, or leave {flag} out"
        )


def for_the_paper(options: Mapping[str, Any]) -> tuple[Any, Callable | None]:
    """The `settings` and the `trace` that the paper's stages take."""
    from grammarlab.paper.settings import Settings

    typed = given(options)
    trace = (lambda game: console.notice(f"{game}\n")) if typed.pop("trace", False) else None
    return Settings(**typed), trace

"""No command writes over one of its inputs, unless the result is of that input's kind."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from grammarlab.errors import GrammarlabError
from grammarlab.formats import files

# Commands and parameters go by their names in Python.
_OUTPUTS = {"output": "-o", "write_lexicon": "--write-lexicon"}
_GRAMMARS = ("grammar", "source", "first", "second")


class SparingCommand(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        inputs = [p for p in self.params if p.type.name == "path" or p.name == "treebanks"]
        for output, option in _OUTPUTS.items():
            target = ctx.params.get(output)
            if files.is_standard(target) or not os.path.isfile(target):
                continue
            free = *_OUTPUTS, *_same_kind(self.name, output, ctx.params)
            for one in (one for one in inputs if one.name not in free):
                sources = _read_for(str(one.name), one.param_type_name == "argument", ctx.params)
                if any(os.path.exists(path) and os.path.samefile(path, target) for path in sources):
                    raise GrammarlabError(
                        f"the result would overwrite the input {target}; give {option} another name"
                    )
        return super().invoke(ctx)


def _same_kind(command: str | None, output: str, given: Mapping[str, Any]) -> tuple[str, ...]:
    """The inputs that this output may replace."""
    keeps_trees = ".conllu" not in Path(given[output]).suffixes
    match command:
        case "distribute" | "mutate" | "evolve" | "select":
            return ("source",)
        case "merge":
            return "base", "ours", "theirs"
        case "convert":
            return ("grammar",) if output == "output" else ("lexicon",)
        case "trees" | "search" if keeps_trees and not given.get("count"):
            return ("treebanks",)
    return ()


def _read_for(name: str, is_argument: bool, given: Mapping[str, Any]) -> Iterator[str | Path | int]:
    """The files behind a parameter. A missing argument gives the descriptor of standard input."""
    from grammarlab.formats.load import included_paths
    from grammarlab.formats.treebank.sources import members

    value, encoding = given[name], given.get("encoding")
    sources = value if isinstance(value, list | tuple) else [value] * bool(value)
    for source in sources or ["-"] * is_argument:
        if files.is_standard(source):
            with suppress(OSError, AttributeError):  # It may be closed.
                yield sys.stdin.fileno()
        elif os.path.isdir(source):
            yield from members(Path(source), encoding, lambda message: None)
        else:
            yield from files.expand_wildcards([str(source)]) or ()
            if name in _GRAMMARS and os.path.isfile(source):
                yield from included_paths(Path(source), encoding)

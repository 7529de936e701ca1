"""The kinds of grammar, and all that depends on the kind. No other module tests a model's name."""

from __future__ import annotations

from typing import Literal, NamedTuple

from grammarlab.errors import GrammarlabError

ModelName = Literal["patterns", "fragments", "pcfg", "pmpg"]


class Model(NamedTuple):
    # Its rules were read off a treebank, so one of those that it lacks was deleted.
    is_induced: bool = True
    # Games leave its rules alone, and add patterns. Otherwise they move the rules' factors.
    learns_patterns: bool = False
    # It has many ways to one tree.
    has_fragments: bool = False
    # A pattern on a tag alone never acts on a phrase with the same label.
    keeps_tags_apart: bool = False
    # Its files open and parse, but no such grammar is made or trained any more.
    is_retired: bool = False

    def require_trainable(self) -> None:
        if self.is_retired:
            raise GrammarlabError(
                "grammars of --model fragments still parse, but are no longer trained; for one "
                "that is as accurate and can be read, run `grammarlab induce TREEBANK | "
                "grammarlab evolve | grammarlab select --voices 3`"
            )


# None is a hand-written grammar.
MODELS: dict[ModelName | None, Model] = {
    None: Model(is_induced=False),
    "patterns": Model(learns_patterns=True),
    "pcfg": Model(),
    "pmpg": Model(has_fragments=True),
    "fragments": Model(has_fragments=True, keeps_tags_apart=True, is_retired=True),
}

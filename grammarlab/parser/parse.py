"""What the parser answers."""

from __future__ import annotations

from dataclasses import dataclass

from grammarlab.base.display import shown
from grammarlab.base.frozen import abridged
from grammarlab.tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class Parse:
    """A tree over all the words; None for no words. Without a full parse, `failure` says why.

    A parse is `backed_off` if it took known tags for unseen ones, or children in an unseen order.
    """

    tree: Tree | None
    failure: str | None = None
    backed_off: bool = False

    @property
    def complete(self) -> bool:
        return self.failure is None

    def __repr__(self) -> str:
        how = f" ({self.failure})" if self.failure else " (backed off)" * self.backed_off
        return f"<Parse{abridged(f'{how}: {self.tree}')}>"

    _repr_svg_ = shown

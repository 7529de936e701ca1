"""What the paper leaves to the experimenter. docs/paper.md gives the reasons for the defaults.

The commands' help quotes these defaults, so nothing slow is imported here.
"""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from grammarlab.errors import GrammarlabError

Substructure = Literal["smallest", "covering", "difference"]


def _setting(default: Any, least: float = 0, most: float = 10_000_000) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class Settings:
    """For both phases. Only GRAEL-2 has `noise` and a `lifespan`."""

    generations: int = _setting(40, 1)
    patience: int = _setting(5)
    games: int | None = _setting(None, 1)  # None: half the training trees, 1,000 at most
    attempts: int = _setting(3, 1, 100)
    substructure: Substructure = _setting("covering")  # noqa: RUF009
    store: Literal["parse", "lesson"] = _setting("parse")
    game_weight: float = _setting(0.5, 0, 1)
    births: int | None = _setting(None)  # None: a quarter of the agents, in each generation
    inheritance: Literal["mean", "max", "sum"] = _setting("mean")
    exhaustive: bool = _setting(False)
    noise: float = _setting(0.9, 0, 1)
    lifespan: int = _setting(10, 1)

    def __post_init__(self) -> None:
        for own in fields(self):
            value, (least, most) = getattr(self, own.name), own.metadata["range"]
            if get_origin(own.type) is Literal:
                holds, wanted = value in get_args(own.type), " or ".join(get_args(own.type))
            else:
                holds = value is own.default or least <= value <= most
                wanted = f"from {least} to {most:,}"
            if not holds:
                raise GrammarlabError(f"{flag(own.name)} must be {wanted}, not {value}")

    def flags(self) -> list[str]:
        """The settings that are not at their defaults, as on the command line."""
        changed = (own.name for own in fields(self) if getattr(self, own.name) != own.default)
        return [f"{flag(name)} {getattr(self, name)}".removesuffix(" True") for name in changed]

    def __repr__(self) -> str:
        return f"<Settings: {' '.join(self.flags()) or 'the defaults'}>"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")

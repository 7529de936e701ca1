"""What the paper leaves to the experimenter. docs/paper.md gives the reasons for the defaults."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Literal, get_args

from grammarlab.errors import GrammarlabError
from grammarlab.games.paper.lesson import Play

Substructure = Literal["smallest", "covering", "difference"]
Inheritance = Literal["mean", "max", "sum"]

MAX_ATTEMPTS = 100


@dataclass(frozen=True)
class Settings:
    """For both phases. Only GRAEL-2 has `noise` and a `lifespan`."""

    # The most generations; the society halts once `patience` in a row bring no better fitness.
    # With a patience of 0, it runs them all and stands as the last one leaves it.
    generations: int = 40
    patience: int = 5
    # Games that each agent hears in a generation. None: half the training trees, 1,000 at most.
    games: int | None = None
    # Lessons in one game at most, each followed by another attempt.
    attempts: int = 3
    substructure: Substructure = "covering"
    # The weight in fitness of the F-score in games. That on the validation trees has the rest.
    game_weight: float = 0.5
    # Weak agents who make way for children in each generation. None: a quarter.
    births: int | None = None
    inheritance: Inheritance = "mean"
    # Whether a hearer fills a chart of its own at each attempt, in place of a cached forest.
    exhaustive: bool = False
    # The share of the lessons that the channel garbles.
    noise: float = 0.5
    # Generations that a mutant lives without being used.
    lifespan: int = 10

    def __post_init__(self) -> None:
        demands = {
            "generations": (self.generations >= 1, "1 or more"),
            "patience": (self.patience >= 0, "0 or more"),
            "games": (self.games is None or self.games >= 1, "1 or more"),
            "attempts": (1 <= self.attempts <= MAX_ATTEMPTS, f"from 1 to {MAX_ATTEMPTS}"),
            "substructure": _one_of(self.substructure, get_args(Substructure)),
            "game_weight": (0 <= self.game_weight <= 1, "from 0 to 1"),
            "births": (self.births is None or self.births >= 0, "0 or more"),
            "inheritance": _one_of(self.inheritance, get_args(Inheritance)),
            "noise": (0 <= self.noise <= 1, "from 0 to 1"),
            "lifespan": (self.lifespan >= 1, "1 or more"),
        }
        for name, (holds, wanted) in demands.items():
            if not holds:
                raise GrammarlabError(f"{_flag(name)} must be {wanted}, not {getattr(self, name)}")

    def play(self) -> Play:
        reading = get_args(Substructure).index(self.substructure)
        return Play(self.games, self.attempts, reading, self.exhaustive)

    def flags(self) -> list[str]:
        """The settings that are not at their defaults, as on the command line."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                words.append(_flag(field.name) + ("" if value is True else f" {value}"))
        return words


def _one_of(value: str, choices: tuple[str, ...]) -> tuple[bool, str]:
    return value in choices, " or ".join(choices)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")

"""A block of four vectors of eight float32 lanes, as one value in a kernel.

Chart rows are too short for the auto-vectorizer, whose set-up and remainder loops would cost more
than the work. LLVM maps the vectors to whatever the processor has. `store` and `any_greater` use
only a block's first `vectors`; where that is a constant, LLVM drops all work on the others, loads
included. Nothing here checks bounds.

These functions work only inside kernels. `intrinsics` gives them their bodies.
"""

from typing import Any

LANES, VECTORS = 8, 4
BLOCK = LANES * VECTORS


def load(array: Any, position: Any) -> Any:
    """The block that starts at a position."""


def store(array: Any, position: Any, block: Any, vectors: Any) -> Any:
    """Write a block from a position on."""


def splat(value: Any) -> Any:
    """A block with one value in all lanes."""


def add(first: Any, second: Any) -> Any:
    """Lane by lane."""


def maximum(first: Any, second: Any) -> Any:
    """Lane by lane. Where the first is NaN, the result is the second."""


def minimum(first: Any, second: Any) -> Any:
    """Lane by lane. Where the first is NaN, the result is the second."""


def any_greater(first: Any, second: Any, vectors: Any) -> Any:
    """Whether the first block is above the second in some lane."""


def lowest_bit(bits: Any) -> Any:
    """The place of the lowest bit that is set. There must be one."""

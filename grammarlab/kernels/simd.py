"""A block of four vectors of eight float32 lanes, as one value in a kernel.

Chart rows are too short for the auto-vectorizer, whose set-up and remainder loops would cost more
than the work. LLVM maps the vectors to whatever the processor has. `store` and `any_greater` use
only a block's first `vectors`; where that is a constant, LLVM drops all work on the others, loads
included. Nothing here checks bounds.
"""

from typing import Any

from grammarlab.kernels.jit.keys import Intrinsic

LANES, VECTORS = 8, 4
BLOCK = LANES * VECTORS


def _intrinsic(name: str) -> Any:
    return Intrinsic("grammarlab.kernels.intrinsics", name, (LANES, VECTORS))


load, store, splat = map(_intrinsic, ["load", "store", "splat"])
add, maximum, minimum = map(_intrinsic, ["add", "maximum", "minimum"])
any_greater, lowest_bit = map(_intrinsic, ["any_greater", "lowest_bit"])
